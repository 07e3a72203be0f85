"""What an author writes: flows, nodes, tools, agents, field types, templates and phrases.

Everything here describes and is checked when it is defined. Nothing here runs a conversation.
"""
