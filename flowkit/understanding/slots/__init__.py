"""Shares the readers' candidates out among the fields, so that no part of a message fills two of them.

Start at `assign`. It finds each field's candidates (`matches`), sees which field the words beside one name (`roles`),
drops what the customer does not mean (`filters`), sorts out what numbers count (`counts`), and then ranks the fields'
claims. `fields` works out what a field stands for, and `ahead` lists the fields that are still to be asked for.
"""
