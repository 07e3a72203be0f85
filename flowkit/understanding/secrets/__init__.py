"""Finds card numbers, security codes, PINs and passwords in a text, so that they can be masked before it is stored.

Start with `finding.py`. Every search takes time in proportion to the length of the text.

The search does not use the parsed message. It runs before the message is stored or its language is settled, so it
reads the words of all languages at once, and it keeps each character's place in the text as it was typed.
Only `taken.py` uses the readers, to learn what a field would take.
"""
