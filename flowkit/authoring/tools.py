"""Tools: plain typed functions, and what the runtime must know to call them safely."""

import inspect
import math
from collections.abc import Awaitable, Callable, Generator, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, get_args, get_origin, overload

from flowkit.authoring.shapes import Shape
from flowkit.authoring.signatures import is_async, name_of, signature_of
from flowkit.state.errors import FlowError

DEFAULT_TIMEOUT = 30.0

_P = ParamSpec("_P")
_R = TypeVar("_R")


class RecoverableToolError(Exception):
    """Raise this from a tool when the customer can put it right. The flow goes back and asks again.

    `message` is for staff. The customer hears `say`, or a neutral phrase. `fields` names the tool parameters or
    flow values that were wrong. Without it, all that the last collect node gathered is asked for again.
    """

    def __init__(self, message: str, *, fields: Iterable[str] | None = None, say: str | None = None) -> None:
        super().__init__(message)
        self.message = str(message)
        self.fields = [fields] if isinstance(fields, str) else None if fields is None else list(map(str, fields))
        self.say = None if say is None else str(say)


class Host(Protocol):
    """The running turn, as a tool may use it. Safe to call from any thread."""

    def say(self, text: str) -> None: ...

    def handoff(self, reason: str, queue: str | None) -> None: ...


class _Done:
    """What has already happened. Awaiting it is allowed and never needed, so sync and async tools read alike."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Give a tool a parameter of this type, and it gets one."""

    conversation_id: str
    user_id: str | None
    deps: Any
    now: datetime
    """By the runtime's clock, in the conversation's zone."""
    idempotency_key: str
    """The same whenever this one call is run again, after a crash or a time-out. Pass it to your back end."""
    _host: Host = field(repr=False)

    def say(self, text: str) -> Awaitable[None]:
        """Tell the customer something while the tool works. This is text, not a template."""
        self._host.say(str(text))
        return _Done()

    def handoff(self, reason: str = "a tool asked for a person", *, queue: str | None = None) -> Awaitable[None]:
        """Pass the conversation to a person once this tool has returned."""
        self._host.handoff(str(reason), None if queue is None else str(queue))
        return _Done()


@dataclass(frozen=True, eq=False)
class Tool(Generic[_P, _R]):
    """Made by `@tool`. Calling it calls the function, as a unit test would."""

    function: Callable[_P, _R]
    read_only: bool = False
    idempotent: bool = False
    timeout: float = DEFAULT_TIMEOUT

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., _R]":
        """On a method, binds like one."""
        if instance is None or not inspect.isfunction(self.function):
            return self
        return Tool(self.function.__get__(instance, owner), self.read_only, self.idempotent, self.timeout)

    @cached_property
    def name(self) -> str:
        return name_of(self.function)

    @cached_property
    def is_async(self) -> bool:
        return is_async(self.function)

    @cached_property
    def _signature(self) -> inspect.Signature:
        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise FlowError(f"the tool {self.name!r} is a generator. Return its result instead of yielding it.")
        return signature_of(self.function)

    @cached_property
    def context_parameters(self) -> tuple[str, ...]:
        return tuple(name for name, p in self._signature.parameters.items() if _is_context(p.annotation))

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Those that the flow fills."""
        named = {name: p for name, p in self._signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        return {name: p for name, p in named.items() if name not in self.context_parameters}

    @cached_property
    def takes_any_name(self) -> bool:
        return any(p.kind is p.VAR_KEYWORD for p in self._signature.parameters.values())

    @cached_property
    def result(self) -> Shape:
        annotation = self._signature.return_annotation
        if isinstance(origin := get_origin(annotation), type) and issubclass(origin, Awaitable):
            annotation = get_args(annotation)[-1]
        return Shape(annotation)


def _is_context(annotation: object) -> bool:
    return annotation is ToolContext or ToolContext in get_args(annotation)


@overload
def tool(function: Callable[_P, _R], /) -> Tool[_P, _R]: ...
@overload
def tool(
    *, read_only: bool = False, idempotent: bool = False, timeout: float | timedelta = DEFAULT_TIMEOUT
) -> Callable[[Callable[_P, _R]], Tool[_P, _R]]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    read_only: bool = False,
    idempotent: bool = False,
    timeout: float | timedelta = DEFAULT_TIMEOUT,
) -> Any:
    """Mark a function as a tool. By default a tool has effects, and is never run a second time.

    `read_only` says that it changes nothing. `idempotent` says that running it again with the same
    `ToolContext.idempotency_key` is harmless. `timeout` is in seconds.
    """

    def decorate(function: Callable[..., Any]) -> Tool[..., Any]:
        if not callable(function):
            raise FlowError(f"@tool goes on a function, not on {function!r:.40}. Give its options by keyword.")
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
            raise FlowError(f"tool {name_of(function)!r}: timeout is {timeout!r}. Give a number of seconds above 0.")
        return Tool(function.function if isinstance(function, Tool) else function, read_only, idempotent, seconds)

    return decorate if function is None else decorate(function)
