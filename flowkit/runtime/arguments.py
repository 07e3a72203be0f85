"""Checks on what a host passes in. All of them come before the store is touched."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from flowkit.authoring.agent import Agent, parse_timezone
from flowkit.authoring.locales import parse_locale
from flowkit.state.errors import FlowError, InvalidInput, WrongUser
from flowkit.state.snapshot import Snapshot
from flowkit.state.text import check_id


@dataclass(frozen=True, slots=True)
class Customer:
    """Who is writing, as far as the host has said."""

    user_id: str | None = None
    locale: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if self.user_id is not None:
            check_id("user id", self.user_id)
        if self.locale is not None:
            parse_locale(self.locale)
        if self.timezone is not None:
            parse_timezone(self.timezone)

    def check_owner(self, snapshot: Snapshot, conversation_id: str) -> None:
        if self.user_id and snapshot.user_id and self.user_id != snapshot.user_id:
            raise WrongUser(f"conversation {conversation_id!r} belongs to another user. Use a new conversation id.")

    def apply(self, snapshot: Snapshot) -> None:
        snapshot.user_id = snapshot.user_id or self.user_id
        snapshot.locale = self.locale or snapshot.locale
        snapshot.timezone = self.timezone or snapshot.timezone


def agents_by_name(agents: Agent | Iterable[Agent] | None) -> dict[str, Agent]:
    named: dict[str, Agent] = {}
    for agent in agents if isinstance(agents, Iterable) and not isinstance(agents, str) else filter(None, [agents]):
        if not isinstance(agent, Agent):
            raise FlowError(f"{agent!r:.60} is not an agent. Pass Agent('support', flows=[…]), or a list of agents.")
        if named.setdefault(agent.name, agent) is not agent:
            raise FlowError(f"two agents are named {agent.name!r}. Rename one of them.")
    return named


def checked_clock(clock: Callable[[], datetime] | None) -> Callable[[], datetime]:
    if clock is None:
        return lambda: datetime.now(UTC)
    check_callable("clock", clock)

    def now() -> datetime:
        moment = clock()
        if not isinstance(moment, datetime) or moment.utcoffset() is None:
            raise InvalidInput(f"the clock gave {moment!r}. It must give an aware datetime, as datetime.now(UTC) does.")
        return moment

    return now


def check_callable(what: str, value: object) -> None:
    if value is not None and not callable(value):
        raise InvalidInput(f"{what} must be a function, not {type(value).__name__}.")


def check_audience(audience: object) -> None:
    if audience not in (None, "customer", "staff"):
        raise InvalidInput(f"the audience must be 'customer' or 'staff', not {audience!r:.40}.")


def check_name(by: str | None) -> str | None:
    return None if by is None else check_id("operator's name", by)
