"""Shares the readers' candidates out among the fields, so that no part of a message fills two of them."""
