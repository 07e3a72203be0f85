"""Parses a message once, into tokens, words and clauses that all keep their place in the text.

`Message` is the way in. The tokeniser, the phrase matcher, the stemmer and the treatment of negation are all here, and
the word lists that they use are in each language's file.
"""
