"""A conversation's open interrupts. Every change to an interrupt goes through this file.

    From    To          When
    (none)  open        A flow parks, a conversation is handed to a person, or a delivery fails for good.
    open    open        A hold is taken, assigned or summarised, or a call's late result arrives.
    open    answered    A person or the customer gives a verdict. For a hold, that is the resume.
    open    expired     Its deadline passes, which counts as the verdict that lets nothing more happen.
    open    withdrawn   Its flow is cancelled, or goes back to change what the interrupt asked about.

A closed interrupt never changes again.
"""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any, Literal

from flowkit.engine.turn.events import EventLog
from flowkit.state.interrupts import Interrupt
from flowkit.state.secrets import masked, scrub
from flowkit.state.text import storable
from flowkit.state.views import Status, hold_of, status_of


class Interrupts:
    def __init__(self, stored: Iterable[Interrupt], log: EventLog) -> None:
        self._log = log
        self.by_id = {item.id: item for item in stored}
        self.changed: dict[str, Interrupt] = {}
        """`changed` holds the interrupts that have been opened, updated or closed since the last commit."""
        self.to_notify: set[str] = set()
        """Staff get a notice of the interrupts with these ids."""

    def __iter__(self) -> Iterator[Interrupt]:
        """Go through the open interrupts, oldest first. The loop may change or close them."""
        return iter(list(self.by_id.values()))

    @property
    def hold(self) -> Interrupt | None:
        return hold_of(self.by_id.values()) if self.by_id else None

    @property
    def status(self) -> Status:
        return status_of(list(self))

    def get(self, interrupt_id: str | None) -> Interrupt | None:
        return self.by_id.get(interrupt_id or "")

    def open(
        self, kind: str, message: str, *, expires: timedelta | None = None, notify: bool = True, **details: Any
    ) -> Interrupt:
        now = self._log.now()
        item = Interrupt(
            id=f"int_{secrets.token_hex(8)}",
            conversation_id=self._log.conversation_id,
            kind=kind,
            message=scrub(storable(message)),
            created_at=now,
            expires_at=now + expires if expires else None,
            **details,
        )
        self.by_id[item.id] = self.changed[item.id] = item
        if notify and item.audience == "staff":
            self.to_notify.add(item.id)
        about = {"interrupt_id": item.id, "kind": kind, "tool_call_id": item.tool_call_id}
        self._log.emit("interrupt", item.audience, **about, text=item.message)
        return item

    def update(self, item: Interrupt, **changes: Any) -> None:
        self.by_id[item.id] = self.changed[item.id] = replace(item, **changes)

    def close(
        self,
        item: Interrupt,
        status: Literal["answered", "expired", "withdrawn"],
        *,
        by: str | None = None,
        **answer: Any,
    ) -> None:
        """Close an interrupt. `answer` may hold the `verdict`, the `value` and the `note`."""
        del self.by_id[item.id]
        now = self._log.now()
        self.changed[item.id] = replace(
            item, status=status, verdicts=(), answered_by=by, answered_at=now, **masked(answer)
        )
        if item.kind != "handoff":  # The end of a hold is logged as a `resumed` event.
            self._log.emit("answered", interrupt_id=item.id, kind=item.kind, status=status, by=by, **answer)
