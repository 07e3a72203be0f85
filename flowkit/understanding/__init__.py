"""Turns what a customer wrote into commands, with no model and no side effects.

Readers find values by a field's type, word lists find consent and requests, and a router finds the flow.
When in doubt they find nothing, and the bot asks.
"""
