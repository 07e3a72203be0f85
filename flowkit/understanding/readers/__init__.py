"""Holds one reader for each kind of field. A reader proposes candidates, each with the span that it came from.

`slots.assign` then shares the spans out among the fields, so that no part of a message fills two of them.
"""
