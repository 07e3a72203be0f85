"""Finds card numbers, security codes, PINs and passwords in a text, so that they can be masked before it is stored.

Start with `finding.py`. A search takes time in proportion to the length of the text, and `pacing.py` keeps a long one
from slowing other conversations.

The search does not use the parsed message. It runs before the message is stored or its language is settled, so it
reads the words of all languages at once, and it keeps each character's place in the text as it was typed.
Only `taken.py` uses the readers of field values, to learn what a field would take from the message.
"""
