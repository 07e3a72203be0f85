"""Applies a message's commands to the conversation.

`context` tells the understanding layer what is open, `dispatch` decides who deals with the message, and `apply` carries
out its commands in order. This package owns the bot's own questions and the count of misses.
"""
