"""A fake language model for tests, which gives scripted responses in order."""

import json
import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, get_args

from flowkit.models.requests import Client, Fault, ModelFailure, OnDelta, Prompt, Response, ToolCall
from flowkit.state.views import Usage

_SPEECH = ("talk", "reply")


class ScriptedModel(Client):
    """Pass this as an agent's `model`. Each method adds one response to the script, and returns the model.

    A bot carries on when its model fails, so a call that the script does not expect would pass unnoticed. Leaving a
    `with` block, or `check()`, raises AssertionError for such a call, and for a response that nothing asked for.
    """

    name, provider = "scripted", "flowkit"

    def __init__(self) -> None:
        self.prompts: list[Prompt] = []
        """Every prompt that the model has received. Each has a `purpose`, `messages`, `tools` and `text`."""
        self._script: deque[tuple[Sequence[str], Response | ModelFailure]] = deque()
        self._summaries: deque[str] = deque()
        self._problems: list[str] = []
        self._calls = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None:
            self.check()
        elif self._problems:
            error.add_note("\n".join(self._problems))

    def understands(
        self, intent: str, target: str = "", *, values: Mapping[str, str | tuple[str, Any]] | None = None
    ) -> Self:
        """Script how a message is understood. `values` maps a field to its quoted words, or to `(words, value)`."""
        pairs = {field: (one, one) if isinstance(one, str) else one for field, one in (values or {}).items()}
        listed = [{"field": field, "quote": quote, "value": str(value)} for field, (quote, value) in pairs.items()]
        return self._add(("understand",), Response(json.dumps({"intent": intent, "target": target, "values": listed})))

    def says(self, text: str, *, reasoning: str = "") -> Self:
        """Script a text response, for free chat or for a reply's prompt. It is streamed one word at a time."""
        return self._add(_SPEECH, Response(text, reasoning))

    def calls(self, *calls: tuple[str, Mapping[str, Any]], text: str = "") -> Self:
        """Script a response that calls tools, as in `calls(("find_order", {"order_id": "AB-1234"}))`."""
        made = [
            ToolCall(f"call{self._calls + at}", tool, dict(arguments)) for at, (tool, arguments) in enumerate(calls)
        ]
        self._calls += len(made)
        return self._add(("talk",), Response(text, calls=made))

    def cites(self, text: str, *, passage: int = 1) -> Self:
        """Script the answer to a side question, citing a passage by number. Use 0 if no passage answers it."""
        return self._add(("answer",), Response(json.dumps({"passage": passage, "answer": text})))

    def fails(self, fault: Fault = "timeout") -> Self:
        """Make the next attempt fail. After "unavailable", "rate_limited" or "overflow", the bot tries once more."""
        if fault not in get_args(Fault):
            raise ValueError(f"{fault!r} is not a fault. Use one of: {', '.join(get_args(Fault))}.")
        return self._add((), ModelFailure(fault, "the script says so", retry_after=0))

    def summarises(self, text: str) -> Self:
        """Script the next summary. Summaries are optional, and are outside the order as they run between turns."""
        self._summaries.append(text)
        return self

    def check(self) -> None:
        unused = len(self._script) + len(self._summaries)
        problems = [*self._problems, *([f"{unused} scripted response(s) were never asked for."] if unused else [])]
        if problems:
            raise AssertionError("\n".join(problems))

    async def request(self, prompt: Prompt, on_delta: OnDelta | None) -> Response:
        self.prompts.append(prompt)
        if prompt.purpose == "summarise":
            return _with_words_as_tokens(prompt, Response(self._summaries.popleft() if self._summaries else ""))
        purposes, response = self._script[0] if self._script else (None, None)
        if response is None or (purposes and prompt.purpose not in purposes):
            said = next((message.text for message in reversed(prompt.messages) if message.role == "user"), "")
            expected = f"the script's next response is to {' or '.join(purposes)}" if purposes else "the script is over"
            self._problems.append(f"The model was asked to {prompt.purpose}, after {said!r:.200}, but {expected}.")
            raise ModelFailure("rejected", self._problems[-1])
        self._script.popleft()
        if isinstance(response, ModelFailure):
            raise response
        if prompt.purpose == "understand" and prompt.schema:
            intent, offered = json.loads(response.text)["intent"], prompt.schema["properties"]["intent"]["enum"]
            if intent not in offered:
                self._problems.append(f"The intent {intent!r} was not on offer. Use one of: {', '.join(offered)}.")
        if on_delta:
            for word in re.findall(r"\s*\S+", response.reasoning):
                on_delta("reasoning", word)
            for word in re.findall(r"\s*\S+", response.text):
                on_delta("text", word)
        return _with_words_as_tokens(prompt, response)

    def _add(self, purposes: Sequence[str], response: Response | ModelFailure) -> Self:
        self._script.append((purposes, response))
        return self


def _with_words_as_tokens(prompt: Prompt, response: Response) -> Response:
    thought = len(response.reasoning.split())
    written = len(response.text.split()) + thought
    usage = Usage(input_tokens=len(prompt.text.split()), output_tokens=written, reasoning_tokens=thought)
    return replace(response, usage=usage)
