"""The commit protocol: all that happens between taking a conversation's lease and giving it up."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from datetime import UTC, datetime
from time import monotonic

from flowkit.engine import entries
from flowkit.engine.turn import App, TurnState
from flowkit.runtime.lanes import Lane
from flowkit.runtime.observers import Observers
from flowkit.state.codec import decode, encode
from flowkit.state.events import Event
from flowkit.state.snapshot import OpenTurn, Snapshot
from flowkit.state.store import Commit, Lease, Receipt, Record, Store
from flowkit.state.views import Turn, status_of

_AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)  # Due by any process's clock.
_STOP_CHECK_SECONDS = 0.005


def snapshot_of(record: Record, conversation_id: str, store: Store) -> Snapshot:
    return decode(Snapshot, record.snapshot, f"conversation {conversation_id!r} in {store.name}")


class Tenure:
    """Runs turns under one lease, and is their `Journal`."""

    def __init__(self, app: App, store: Store, observers: Observers, lane: Lane, lease: Lease) -> None:
        self._app = app
        self._store = store
        self._observers = observers
        self._lane = lane
        self._lease = lease
        self._id = lease.conversation_id
        record = lease.record
        self.snapshot = snapshot_of(record, self._id, store) if record else Snapshot(next(iter(app.agents), ""))
        self.receipt = lease.receipt
        self._seq = record.seq if record else 0
        self._interrupts = list(record.interrupts) if record else []
        self._open = OpenTurn(0)
        self._committed = 0
        self._listener: Callable[[Event], None] | None = None
        self._stop_checked = monotonic()

    async def catch_up(self, message_id: str | None = None) -> bool:
        """Finish what another process left, as a turn of its own. True if there was anything."""
        left = self.snapshot.turn
        if not self._app.agents or not (left or self.snapshot.continuation):
            return False
        receipt = (await self._run(entries.carry_on, left or OpenTurn(self._seq + 1), release=False))[1]
        if receipt and receipt.message_id == message_id:
            self.receipt = receipt
        return True

    async def run(
        self,
        entry: Callable[[TurnState], Awaitable[None]],
        message_id: str | None = None,
        listener: Callable[[Event], None] | None = None,
    ) -> Turn:
        self._listener = listener
        return (await self._run(entry, OpenTurn(self._seq + 1, message_id), release=True))[0]

    async def replay(self, receipt: Receipt, listener: Callable[[Event], None] | None) -> Turn:
        """The result that a message id had the first time."""
        events = await self._store.events(self._id, receipt.first_seq - 1, receipt.last_seq - receipt.first_seq + 1)
        interrupts = [item for key in receipt.interrupt_ids if (item := await self._store.interrupt(key))]
        for event in events:
            if listener:
                listener(event)
        return Turn(conversation_id=self._id, status=status_of(interrupts), events=events, interrupts=interrupts)

    async def checkpoint(self, turn: TurnState) -> None:
        self._open.spoke = turn.spoke
        self.snapshot.turn = self._open
        await self._commit(turn, None, release=False)

    async def stop_requested(self) -> bool:
        # A stop from another process is looked for only once enough time has passed for one to have come.
        if not self._lane.stop and monotonic() - self._stop_checked > _STOP_CHECK_SECONDS:
            self._lane.stop |= await self._store.stop_requested(self._lease)
            self._stop_checked = monotonic()
        return self._lane.stop

    async def last_messages(self, count: int) -> list[Event]:
        return await self._store.last_messages(self._id, count)

    def publish(self, event: Event) -> None:
        if self._listener and event.type != "done":  # That one says that the turn is on disk.
            self._listener(event)

    async def _run(
        self, entry: Callable[[TurnState], Awaitable[None]], opened: OpenTurn, *, release: bool
    ) -> tuple[Turn, Receipt | None]:
        self._open, self._committed = opened, 0
        turn = TurnState(self._app, self, self._id, self.snapshot, self._seq, self._interrupts, spoke=opened.spoke)
        await entry(turn)
        turn.emit("done", "customer", status=turn.status)
        self.snapshot.turn = None
        interrupt_ids = tuple(interrupt.id for interrupt in turn.interrupts)
        receipt = Receipt(opened.message_id, opened.first_seq, turn.seq, interrupt_ids) if opened.message_id else None
        await self._commit(turn, receipt, release=release)
        self._lane.turns += 1
        if self._listener:
            self._listener(turn.events[-1])
        result = Turn(
            conversation_id=self._id,
            status=turn.status,
            events=turn.events,
            interrupts=deepcopy(turn.interrupts),
            pending=self.snapshot.continuation is not None,
        )
        return result, receipt

    async def _commit(self, turn: TurnState, receipt: Receipt | None, *, release: bool) -> None:
        snapshot, events = self.snapshot, turn.events[self._committed :]
        commit = Commit(
            snapshot=encode(snapshot),
            seq=turn.seq,
            at=self._app.clock(),
            status=turn.status,
            user_id=snapshot.user_id,
            due_at=_AT_ONCE if snapshot.turn or snapshot.continuation else None,
            events=events,
            interrupts=tuple(turn.changed.values()),
            receipt=receipt,
        )
        await self._store.commit(self._lease, commit, release=release)
        self._lane.running = not release
        self._seq, self._committed = commit.seq, self._committed + len(events)
        turn.changed.clear()
        self._observers.announce(self._id, events)
