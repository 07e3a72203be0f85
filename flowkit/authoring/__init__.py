"""The building blocks of a bot: flows, nodes, tools, agents, field types, templates and phrases.

Each of these only describes behaviour, and is validated when it is defined. Nothing here runs a conversation.
"""
