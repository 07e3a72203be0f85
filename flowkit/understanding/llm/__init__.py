"""Lets a language model propose commands for a message that the rules could not explain.

`doubts` decides whether to ask it, and `briefing` writes the prompt. `opinions` turns its answer into commands, with
only the values that are in the message. A model never gives a yes, and the customer is asked before anything that would
lose their work. `claims` is separate: it checks the text that a model writes.
"""
