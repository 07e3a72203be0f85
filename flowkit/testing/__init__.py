"""Helpers for testing a bot. They need no key, network or extra."""

from flowkit.testing.scripted import ScriptedModel

__all__ = ["ScriptedModel"]
