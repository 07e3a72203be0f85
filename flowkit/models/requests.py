"""What is asked of a model and what comes back, in terms that no library owns."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from flowkit.state.views import Usage

Purpose = Literal["understand", "talk", "reply", "answer", "summarise"]
Fault = Literal["timeout", "rate_limited", "unavailable", "rejected", "overflow", "cut_off", "junk"]

OnDelta = Callable[[Literal["text", "reasoning", "other"], str], None]
"""Hears a response as it comes. "other" only says that it is still coming."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    tool: str
    arguments: dict[str, Any] | None
    """None if what the model wrote is not a JSON object."""


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """One message of a prompt. A "tool" message is the result of its one call."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: Sequence[ToolCall] = ()
    original: Any = None
    """The response as the provider gave it. Some refuse a tool's result without the signed reasoning before it."""


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    """A tool that the model may call."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Prompt:
    purpose: Purpose
    messages: Sequence[ChatMessage]
    tools: Sequence[ToolDefinition] = ()
    schema: dict[str, Any] | None = None
    """Of the JSON object that is wanted instead of prose. Nothing says that the answer fits it."""

    @property
    def text(self) -> str:
        """Every message, one after another."""
        return "\n".join(f"{message.role}: {message.text}" for message in self.messages)


@dataclass(frozen=True, slots=True)
class Response:
    text: str = ""
    reasoning: str = ""
    calls: Sequence[ToolCall] = ()
    usage: Usage = field(default_factory=Usage)
    original: Any = None
    model: str | None = None
    id: str | None = None

    def as_object(self) -> dict[str, Any] | None:
        """The JSON object in its text, with or without a code fence or remarks around it."""
        try:
            found = json.loads(self.text[self.text.index("{") : self.text.rindex("}") + 1])
        except (ValueError, RecursionError):
            return None
        return found if isinstance(found, dict) else None


class ModelFailure(Exception):
    """There is no response that can be used."""

    def __init__(
        self, fault: Fault, detail: str, *, retry_after: float | None = None, usage: Usage | None = None
    ) -> None:
        super().__init__(detail)
        self.fault = fault
        self.retry_after = retry_after
        self.usage = usage or Usage()


class Client(ABC):
    name: str
    provider: str

    @abstractmethod
    async def request(self, prompt: Prompt, on_delta: OnDelta | None) -> Response:
        """One attempt, streamed if there is an `on_delta`. Raises `ModelFailure`."""
