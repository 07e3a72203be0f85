"""Stands in for the tools and the model during a replay, giving the results that the transcript holds."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from datetime import UTC
from typing import Any, cast

from flowkit.authoring.shapes import describe
from flowkit.authoring.tools import NoEffectError, RecoverableToolError, Tool, ToolContext
from flowkit.models.requests import Client, Fault, ModelFailure, OnDelta, Prompt, Response, ToolCall
from flowkit.testing.sandbox import Vanished, playing
from flowkit.testing.transcripts.lines import TOOL_DETAILS, Line, moment_of

_KNOWN_ERRORS = (NoEffectError, ConnectionRefusedError, ConnectionError, ConnectionResetError, TimeoutError)


class NotInTheTranscript(Exception):
    pass


def exception_for(text: str) -> Exception:
    """Make the exception of a `raises` line. A few names also decide whether an effect may have happened."""
    name, _, message = text.partition(": ")
    if not name.isidentifier():
        return Exception(text)
    base = next((kind for kind in _KNOWN_ERRORS if kind.__name__ == name), Exception)
    error: Exception = type(name, (base,), {})(message)
    return error


class Script(Client):
    name, provider = "transcript", "flowkit"

    def __init__(self) -> None:
        self._calls: defaultdict[str, deque[list[Line]]] = defaultdict(deque)
        self._responses: deque[Line] = deque()
        self.gaps: list[str] = []
        """A hint for each result that the bot needed in this turn and the transcript lacked."""

    def load(self, lines: Sequence[Line]) -> None:
        """Load the tool results and the model responses of one turn."""
        self._calls.clear()
        self.gaps.clear()
        self._responses = deque(line for line in lines if line.kind == "model")
        call: list[Line] = []
        for line in lines:
            if line.kind == "tool":
                self._calls[line.text].append(call := [line])
            elif line.kind in TOOL_DETAILS:
                call.append(line)

    def stand_in(self, tool: Tool[..., Any]) -> Tool[..., Any]:
        lines = self._calls[tool.name].popleft() if self._calls[tool.name] else []
        return playing(tool, lambda context, arguments: self._play(tool, lines, context))

    async def request(self, prompt: Prompt, on_delta: OnDelta | None) -> Response:
        if prompt.purpose == "summarise":
            return Response()
        if not (self._responses and self._responses[0].text.split()[0] == prompt.purpose):
            self.gaps.append(f"The model was asked to {prompt.purpose}. Give its response in a 'model:' line.")
            raise ModelFailure("rejected", "the transcript has no response")
        line = self._responses.popleft()
        if line.data is None:
            raise ModelFailure(cast(Fault, line.text.split()[-1]), "the transcript says so", retry_after=0)
        if prompt.schema:
            return Response(json.dumps(line.data))
        calls = [
            ToolCall(f"call{line.number}-{place}", str(name), arguments if isinstance(arguments, dict) else None)
            for place, (name, arguments) in enumerate(line.data.get("calls", ()))
        ]
        return Response(str(line.data.get("text", "")), calls=calls)

    def _play(self, tool: Tool[..., Any], lines: list[Line], context: ToolContext) -> Any:
        if not lines:
            self.gaps.append(f"{tool.name} was called. Give its result in a 'tool:' and a 'returns:' line.")
            raise NotInTheTranscript
        for line in lines:
            match line.kind:
                case "says":
                    context.say(line.text)
                case "hands_off":
                    context.handoff(**line.data)
                case "schedules":
                    context.schedule(**{**line.data, "at": moment_of(line.data["at"], context.now.tzinfo or UTC)})
                case "unschedules":
                    context.unschedule(line.text)
                case "rejects":
                    raise RecoverableToolError(**{"message": "rejected", **line.data})
                case "raises":
                    raise exception_for(line.text)
                case "unknown":
                    raise Vanished
                case "unusable":
                    return object()
        last = lines[-1]
        try:
            return tool.result.load(last.data if last.kind == "returns" else None)
        except ValueError as error:
            self.gaps.append(f"Line {last.number} gives no result that fits {tool.name}: {describe(error)}.")
            raise NotInTheTranscript from None
