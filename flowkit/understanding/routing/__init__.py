"""Scores an agent's flows for a message, by shared words or by meaning."""
