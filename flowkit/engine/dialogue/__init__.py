"""Turns a message into commands, and applies them to the conversation.

Start at `context.interpret`, which gets the commands from the understanding layer, and go on to `apply.apply_commands`,
which carries them out.
"""
