"""Finds card numbers, security codes, PINs and passwords in a text, so that they can be masked before it is stored.

Start with `finding.py`. Every search takes time in proportion to the length of the text.
"""
