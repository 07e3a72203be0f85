"""Searches a folder of Markdown and text files for the passages that answer a customer's question.

Pages are cut into passages fit to be quoted, and ranked by the words that they share with the question.
"""
