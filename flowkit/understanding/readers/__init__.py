"""One reader for each kind of field. A reader proposes candidates, each with the span that it came from.

`assign` then shares the spans out among the open fields, so that no part of a message fills two of them.
"""
