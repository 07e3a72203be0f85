"""Answers messages with a language model or from help pages. A bot that has neither does not use this package.

Start at `loop`, in which a model answers and calls tools outside any flow. `fallback` asks a model about a message that
the rules are unsure of, and `knowledge` answers questions from help pages.
"""
