"""What flowkit says happened, read from the store by its public calls, to be held against the ledger."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flowkit import Runtime
from flowkit.state.errors import NotFound

_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Stored:
    """The defaults are those of a conversation that the store does not have."""

    events: list[dict[str, Any]] = field(default_factory=list)
    seq: int = 0
    status: str = "active"
    flow: str | None = None
    in_inbox: bool = False
    in_doubt: tuple[str, ...] = ()
    """The calls that the inbox shows with an unknown outcome."""

    def of_type(self, kind: str, /, **wanted: object) -> list[dict[str, Any]]:
        return [event for event in self.events if event["type"] == kind and wanted.items() <= event.items()]


async def audit(url: str, conversations: Iterable[str]) -> dict[str, Stored]:
    found = {conversation: Stored() for conversation in conversations}
    unread = iter(list(found))
    async with Runtime(store=url) as runtime:
        inbox, after = defaultdict(list), None
        while page := await runtime.inbox(after=after, limit=1000):
            for item in page:
                inbox[item.conversation_id].append(item)
            after = page[-1].id

        async def read() -> None:
            for name in unread:
                with suppress(NotFound):
                    state = await runtime.conversation(name)
                    events = [event.to_json() for event in await runtime.events(name)]
                    doubts = tuple(item.tool_call_id for item in inbox[name] if item.unknown_outcome)
                    found[name] = Stored(events, state.seq, state.status, state.flow, bool(inbox[name]), doubts)

        await asyncio.gather(*(read() for _ in range(_AT_ONCE)))
    return found
