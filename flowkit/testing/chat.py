"""One conversation with a bot, for a test to drive."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from inspect import isawaitable
from itertools import chain, repeat
from typing import Any, Self

from flowkit.authoring.nodes import Action
from flowkit.authoring.signatures import name_of
from flowkit.authoring.tools import Tool, ToolContext
from flowkit.runtime.arguments import check_moment
from flowkit.runtime.blocking import BlockingRuntime
from flowkit.runtime.host import Customer, Probe
from flowkit.state.errors import InvalidInput, NotFound, suggest
from flowkit.state.views import Conversation, Turn, status_of, usage_in
from flowkit.testing.sandbox import ID, MONDAY, Bot, Sandbox, playing
from flowkit.testing.transcripts.lines import text_of
from flowkit.testing.transcripts.rendering import transcript_of


@dataclass
class _Stub:
    results: Iterator[Any]
    calls: list[dict[str, Any]]


class _Stubs(Probe):
    def __init__(self) -> None:
        self.by_name: dict[str, _Stub] = {}
        self.failures: list[AssertionError] = []
        """The bot takes each for a tool's error, and carries on."""

    def check(self, turn: Turn) -> Turn:
        if self.failures:
            raise self.failures.pop(0)
        return turn

    def stand_in(self, tool: Tool[..., Any]) -> Tool[..., Any]:
        if (stub := self.by_name.get(tool.name)) is None:
            return tool

        async def part(context: ToolContext, arguments: dict[str, Any]) -> Any:
            stub.calls.append(arguments)
            result = next(stub.results)
            if isinstance(result, BaseException) or (isinstance(result, type) and issubclass(result, BaseException)):
                raise result
            try:
                result = _call(result, context, arguments) if callable(result) else result
                return await result if isawaitable(result) else result
            except AssertionError as error:
                self.failures.append(error)
                raise

        return playing(tool, part)


def _call(function: Callable[..., Any], context: ToolContext, arguments: dict[str, Any]) -> Any:
    """Filled by name, like a tool."""
    wants = function if isinstance(function, Tool) else Tool(function)
    given = {name: value for name, value in arguments.items() if wants.takes_any_name or name in wants.parameters}
    contexts = [*wants.context_parameters, *({"ctx"} & wants.parameters.keys() - given.keys())]
    return function(**given, **dict.fromkeys(contexts, context))


class Chat:
    """It needs no `await`, keeps nothing on disk, and its clock moves only in `wait`.

    `app` is an agent, a list of them, or a runtime, whose store, channels and `deliver` are left alone. Tools run for
    real unless they are stubbed.
    """

    def __init__(
        self,
        app: Bot,
        *,
        now: datetime = MONDAY,
        deps: Any = None,
        user_id: str | None = None,
        locale: str | None = None,
        timezone: str | None = None,
    ) -> None:
        self._stubs = _Stubs()
        self._stage = Sandbox(app, self._stubs, deps=deps)
        self._stage.now, self._stage.customer = check_moment("now", now) or MONDAY, Customer(user_id, locale, timezone)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stage.runtime.close()

    @property
    def id(self) -> str:
        return ID

    @property
    def runtime(self) -> BlockingRuntime:
        """For all other calls, as in `chat.runtime.operator_reply(chat.id, "Hello")`."""
        return self._stage.runtime

    @property
    def now(self) -> datetime:
        return self._stage.now

    @property
    def conversation(self) -> Conversation:
        return self.runtime.conversation(ID)

    @property
    def transcript(self) -> str:
        """As `flowkit test` reads it."""
        return text_of(transcript_of(self._stage.events(), self._stage.customer))

    def send(self, *texts: str) -> Turn:
        """Each in a turn of its own. Gives the last."""
        if not texts:
            raise InvalidInput("send needs a message, as in chat.send('I want a refund').")
        return [self._stubs.check(self._stage.send(text)) for text in texts][-1]

    def start(self, flow_name: str, *, values: Mapping[str, Any] | None = None) -> Turn:
        return self._stubs.check(self._stage.start(flow_name, values))

    def answer(self, verdict: str, *, value: Any = None) -> Turn:
        """As staff, on the oldest interrupt that takes the verdict. "resume" ends a hold."""
        return self._stubs.check(self._stage.answer(verdict, value))

    def wait(self, *, days: float = 0, hours: float = 0, minutes: float = 0, seconds: float = 0) -> Turn:
        """Move the clock on. Gives all that deadlines and schedules then made happen, as one turn."""
        if (duration := timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)) < timedelta():
            raise InvalidInput("the clock only moves forward. To begin earlier, use Chat(app, now=…).")
        self._stage.news()
        self._stage.now += duration
        events, waiting = self._stage.news(), self._stage.state()[1]
        turn = Turn(
            conversation_id=ID, status=status_of(waiting), events=events, interrupts=waiting, usage=usage_in(events)
        )
        return self._stubs.check(turn)

    def stub(self, tool: str | Callable[..., Any], result: Any = None, /, *later: Any) -> list[dict[str, Any]]:
        """Stand in for a tool. Gives the list that the arguments of each call are added to.

        A result is a value, an exception to raise, or a function that is filled by name. The last one repeats.
        """
        name = tool if isinstance(tool, str) else tool.name if isinstance(tool, Tool) else name_of(tool)
        nodes = (node for flow in self._stage.app.flows.values() for node in flow.nodes.values())
        if name not in (known := {node.tool.name for node in nodes if isinstance(node, Action)}):
            raise NotFound(f"the bot has no tool {name!r}. {suggest(name, known)}")
        results = [result, *later]
        self._stubs.by_name[name] = stub = _Stub(chain(results, repeat(results[-1])), [])
        return stub.calls
