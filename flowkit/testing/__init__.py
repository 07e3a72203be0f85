"""This package tests a bot with no key or network. `Chat` drives a conversation, and `ScriptedModel` fakes a model.

`plugin` is the pytest plugin. The sub-packages implement `flowkit check`, `test`, `record` and `explore`.
"""

from flowkit.testing.chat import Chat
from flowkit.testing.scripted import ScriptedModel

__all__ = ["Chat", "ScriptedModel"]
