"""Reads numbers in three steps.

`numerals` finds every number, in digits or in words. `quantities` keeps those that stand on their own, and `measures`
those that have a unit. `integers` and `amounts` build on these, and are the readers for whole numbers and for decimals.
"""
