"""Shares the readers' candidates out among the fields, so that no part of a message fills two of them.

`assign` is the way in. It finds each field's matches (`matches`), sees which field the words beside a match name
(`cues`), drops what the customer does not mean (`filters`), sorts out what numbers count (`counts`), and then ranks the
fields' claims. `fields` works out what a field stands for, and `ahead` lists those that have not been asked for yet.
"""
