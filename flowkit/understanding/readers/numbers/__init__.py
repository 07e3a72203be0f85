"""Reads numbers, in three steps.

`numerals` finds every number in digits or in words. `quantities` keeps those that stand on their own, and `measures`
those that have a unit. `counts` and `amounts` are the readers for whole numbers and for decimals, built on those.
"""

from flowkit.understanding.readers.numbers.amounts import find_amounts
from flowkit.understanding.readers.numbers.counts import find_integers
from flowkit.understanding.readers.numbers.numerals import Numeral, find_numerals

__all__ = ["Numeral", "find_amounts", "find_integers", "find_numerals"]
