"""Every change to a conversation is a job: wait in its lane, take the lease, do the work, give the lease up."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from flowkit.engine.dialogue import forms
from flowkit.engine.entry import bursts, decisions
from flowkit.engine.interrupts import holds
from flowkit.engine.interrupts.verdicts import Answer, check_repeat
from flowkit.engine.interrupts.waiting import OF_A_FLOW
from flowkit.engine.turn.state import TurnState
from flowkit.runtime.arguments import Customer
from flowkit.runtime.arrivals import run_next, seconds_to_wait
from flowkit.runtime.queue import Lane, Lanes, Sent, detach, is_detached, take_lease
from flowkit.runtime.transaction import Entry, Listener, Services, Tenure, receipt_for
from flowkit.state.errors import InvalidInput, NotFound
from flowkit.state.events import Event
from flowkit.state.interrupts import Interrupt
from flowkit.state.secrets import Vault
from flowkit.state.store import Lease, Store
from flowkit.state.views import Turn

_T = TypeVar("_T")
Hear = Callable[..., Awaitable[None]]
"""`messages.hear`, or the like, with what was said."""


class Jobs:
    def __init__(self, services: Services, lanes: Lanes, vault: Vault) -> None:
        self._services = services
        self._store = services.store
        self._lanes = lanes
        self._vault = vault
        self._arriving: set[asyncio.Task[None]] = set()
        self._pauses: dict[str, asyncio.TimerHandle] = {}
        self._hurrying = 0

    def message(
        self,
        conversation_id: str,
        hear: Hear,
        message_id: str | None,
        customer: Customer,
        listener: Listener | None,
        sent: Sent | None = None,
        following: Sequence[Sent] = (),
    ) -> asyncio.Task[Turn]:
        """`sent` is given for a text that may be read together with others. Its sender may say what is `following`."""

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = Tenure(self._services, lane, lease)
            customer.check_owner(tenure.snapshot, conversation_id)
            seen = tenure.snapshot.question
            late = await tenure.catch_up(message_id, sent.key if sent else None) or overtaken
            if tenure.receipt:
                return await tenure.replay(tenure.receipt, listener)
            customer.apply(tenure.snapshot)
            silent = bool(lane.claims and lease.record)
            unseen = tenure.snapshot.question is not seen
            early = late or await tenure.question_is_undelivered()
            ends_a_burst = tenure.snapshot.burst is not None

            async def entry(turn: TurnState) -> None:
                stale = sent is not None and sent.question_id is not None and forms.is_stale(turn, sent.question_id)
                how: dict[str, Any] = {"early": early or stale, "unseen": unseen or turn.overtaken, "silent": silent}
                if sent:
                    behind = partial(self._behind, turn, lane, sent, following)
                    how["queue"] = bursts.Queue(late or stale, sent.question_id, behind, lane.screened)
                await hear(turn, message_id=message_id, **how)
                if ends_a_burst and is_detached(asyncio.current_task()):
                    tenure.reply_without_caller(turn)

            return await tenure.run(entry, message_id, listener, own=True)

        return self._submit(conversation_id, work, message_id=message_id, limited=True, sent=sent)

    def prompt(self, conversation_id: str, entry: Entry, customer: Customer, listener: Listener) -> asyncio.Task[Turn]:
        """A turn with no message, whose words go to a caller who is on the line."""

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = Tenure(self._services, lane, lease)
            customer.check_owner(tenure.snapshot, conversation_id)
            await tenure.catch_up()
            customer.apply(tenure.snapshot)
            return await tenure.run(entry, None, listener, own=True)

        return self._submit(conversation_id, work)

    def start(
        self,
        conversation_id: str,
        entry: Entry,
        customer: Customer,
        key: str | None,
        listener: Listener | None,
        *,
        later: bool,
    ) -> asyncio.Task[Turn]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = Tenure(self._services, lane, lease)
            customer.check_owner(tenure.snapshot, conversation_id)
            await tenure.catch_up(receipt_for(key))
            if tenure.receipt:
                return await tenure.replay(tenure.receipt, listener)
            customer.apply(tenure.snapshot)
            turn = await tenure.run(entry, None if later else receipt_for(key), listener)
            return replace(turn, pending=True) if later else turn

        return self._submit(conversation_id, work, message_id=receipt_for(key), limited=True)

    def staff(
        self,
        conversation_id: str,
        entry: Entry,
        *,
        claiming: bool = False,
        message_id: str | None = None,
        listener: Listener | None = None,
        interrupt_id: str | None = None,
    ) -> asyncio.Task[Turn]:
        """Never refused for a full queue: a flood of messages must not lock out the people who deal with it.

        While a job that is `claiming` the conversation waits, the messages ahead of it are stored and not acted on.
        With `interrupt_id`, the job is refused unless that is the open hold, so it has nothing to claim.
        """
        claiming = claiming and interrupt_id is None

        async def checked(turn: TurnState) -> None:
            if interrupt_id is not None:
                holds.check_current(turn, interrupt_id)
            await entry(turn)

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = self._existing(lane, lease)
            if tenure.receipt:
                return await tenure.replay(tenure.receipt)
            if not claiming:
                await tenure.catch_up()
            return await tenure.run(checked, receipt, listener)

        receipt = reply_receipt(message_id)
        return self._submit(conversation_id, work, message_id=receipt, claiming=claiming)

    def answer(self, asked: Interrupt, answer: Answer, listener: Listener | None) -> asyncio.Task[Turn]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = self._existing(lane, lease)
            await tenure.catch_up()
            if interrupt := next((item for item in tenure.interrupts if item.id == asked.id), None):
                return await tenure.run(partial(decisions.answer, interrupt=interrupt, given=answer), None, listener)
            if (closed := await self._store.interrupt(asked.id)) is None:
                raise no_conversation(asked.conversation_id, self._store)
            check_repeat(closed, answer)
            return await tenure.result([], tenure.interrupts)

        return self._submit(asked.conversation_id, work)

    def answer_many(
        self, conversation_id: str, answers: Mapping[str, Answer], default: Answer | None, listener: Listener | None
    ) -> asyncio.Task[Turn]:
        async def work(lane: Lane, lease: Lease, overtaken: bool) -> Turn:
            tenure = self._existing(lane, lease)
            await tenure.catch_up()
            waiting = [item for item in tenure.interrupts if item.kind in OF_A_FLOW]
            chosen: dict[str, Answer] = {}
            for key, answer in answers.items():
                item = next((item for item in waiting if key in (item.id, item.tool_call_id)), None)
                if item is None:
                    check_repeat(await self._closed(conversation_id, key), answer)
                elif chosen.setdefault(item.id, answer) != answer:
                    raise InvalidInput(f"interrupt {item.id!r} is given two different answers. Give it one.")
            given = [
                (item, verdict) for item in waiting if (verdict := chosen.get(item.id) or _default_for(item, default))
            ]
            if not given:
                return await tenure.result([], tenure.interrupts)
            return await tenure.run(partial(decisions.answer_many, answers=given), None, listener)

        return self._submit(conversation_id, work)

    def amend(
        self, conversation_id: str, since: list[Event], change: Callable[[TurnState], None]
    ) -> asyncio.Task[None]:
        """Does nothing if the conversation that had those events has been forgotten, even if its id is in use again."""

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> None:
            if lease.record and await self._store.events(conversation_id, since[0].seq - 1, len(since)) == since:
                await Tenure(self._services, lane, lease).amend(change)

        return self._submit(conversation_id, work)

    def with_lease(self, conversation_id: str, work: Callable[[Lease], Awaitable[_T]]) -> asyncio.Task[_T]:
        """Run work that needs the conversation's lease, but is no turn."""
        return self._submit(conversation_id, lambda lane, lease, overtaken: work(lease))

    def due(self, conversation_id: str) -> asyncio.Task[None] | None:
        """None if this process is already busy with the conversation, or is waiting for more of its messages."""

        async def work(lane: Lane, lease: Lease) -> None:
            if tenure := await self._take_in(lane, lease):
                await tenure.start_scheduled()

        async def job(lane: Lane, overtaken: bool) -> None:
            if lease := (await take_lease(self._store, conversation_id, patient=False))[0]:
                await self._holding(lane, lease, work(lane, lease))

        in_hand = conversation_id in self._lanes or conversation_id in self._pauses
        return None if in_hand else self._lanes.submit(conversation_id, job)

    def arrived(self, conversation_id: str) -> None:
        """Without waiting for the next poll."""

        async def work(lane: Lane, lease: Lease, overtaken: bool) -> None:
            await self._take_in(lane, lease)

        if pause := self._pauses.pop(conversation_id, None):
            pause.cancel()
        task = self._submit(conversation_id, work)
        self._arriving.add(task)
        task.add_done_callback(self._arriving.discard)
        detach(task, conversation_id)

    @contextmanager
    def hurrying(self) -> Iterator[None]:
        """Meanwhile, no arrival waits for more messages."""
        self._hurrying += 1
        try:
            for conversation_id in list(self._pauses):
                self.arrived(conversation_id)
            yield
        finally:
            self._hurrying -= 1

    async def finish_arrivals(self) -> None:
        while self._arriving:
            await asyncio.wait(self._arriving)

    async def _take_in(self, lane: Lane, lease: Lease) -> Tenure | None:
        """Gives the tenure if there was nothing to take in, and it still has the lease."""
        conversation_id = lease.conversation_id
        tenure, arrivals = Tenure(self._services, lane, lease), await self._store.arrivals(conversation_id)
        # The wait holds neither the lease nor the lane, so it keeps no operator waiting.
        if not (self._hurrying or tenure.snapshot.burst) and (seconds := seconds_to_wait(arrivals)):
            if conversation_id not in self._pauses:
                loop = asyncio.get_running_loop()
                self._pauses[conversation_id] = loop.call_later(seconds, self.arrived, conversation_id)
            return None
        waiting = await run_next(self._services, lane, lease, tenure, arrivals)
        if waiting > 1 and lane.jobs == 1:
            self.arrived(conversation_id)
        return None if waiting else tenure

    async def _behind(
        self, turn: TurnState, lane: Lane, first: Sent, following: Sequence[Sent]
    ) -> list[bursts.Waiting]:
        """Return the messages that are waiting behind one, without repeats and without those that will be refused."""
        queued = [(other, not is_detached(task)) for task, other in lane.queue.items()]
        waiting: dict[str, bursts.Waiting] = {}
        joinable = True
        for other, awaited in [*queued, *((other, True) for other in following)][: bursts.MAX_MESSAGES]:
            if other is None or other.customer.user_id not in (None, turn.snapshot.user_id):
                joinable = False
            elif other.key not in (first.key, *waiting) and not (
                other.message_id and await self._store.receipt(turn.conversation_id, other.message_id)
            ):
                is_alike = other.question_id == first.question_id and other.customer.locale in (
                    None,
                    turn.snapshot.locale,
                )
                joinable = joinable and is_alike and awaited
                waiting[other.key] = bursts.Waiting(other.key, other.text, joinable)
        return list(waiting.values())

    async def _closed(self, conversation_id: str, key: str) -> Interrupt:
        """By its own id or its tool call's."""
        found = await self._store.interrupt(key)
        for event in reversed(await self._store.events(conversation_id)) if found is None else ():
            if event.type == "interrupt" and event.tool_call_id == key:
                found = await self._store.interrupt(event.data["interrupt_id"])
                break
        if found is None or found.conversation_id != conversation_id or found.kind not in OF_A_FLOW:
            raise NotFound(f"conversation {conversation_id!r} has no approval, input or failure {key!r}. Check the id.")
        return found

    def _existing(self, lane: Lane, lease: Lease) -> Tenure:
        if lease.record is None:
            raise no_conversation(lease.conversation_id, self._store)
        return Tenure(self._services, lane, lease)

    def _submit(
        self,
        conversation_id: str,
        work: Callable[[Lane, Lease, bool], Awaitable[_T]],
        *,
        message_id: str | None = None,
        limited: bool = False,
        claiming: bool = False,
        sent: Sent | None = None,
    ) -> asyncio.Task[_T]:
        """`work` is told whether another turn, in any process, ended while it waited."""

        async def job(lane: Lane, overtaken: bool) -> _T:
            if claiming and not (message_id and await self._store.receipt(conversation_id, message_id)):
                await self._store.request_stop(conversation_id)
            lease, busy = await take_lease(self._store, conversation_id, message_id)
            assert lease
            moved = busy is not None and busy.seq != (lease.record.seq if lease.record else 0)
            return await self._holding(lane, lease, work(lane, lease, overtaken or moved))

        return self._lanes.submit(conversation_id, job, limited=limited, claiming=claiming, sent=sent)

    async def _holding(self, lane: Lane, lease: Lease, work: Awaitable[_T]) -> _T:
        lane.running = True
        try:
            with self._vault.serving(lease.conversation_id):
                return await work
        finally:
            held, lane.running, lane.stop = lane.running, False, False
            if held:  # A turn's last commit gives the lease up as well.
                await self._store.release(lease)


def _default_for(interrupt: Interrupt, default: Answer | None) -> Answer | None:
    """A default never speaks for the customer, and settles no unknown outcome."""
    open_to_it = interrupt.audience == "staff" and not interrupt.unknown_outcome
    return default if default and open_to_it and default.verdict in interrupt.verdicts else None


def reply_receipt(message_id: str | None) -> str | None:
    """The id of an operator's message is kept apart from customers' ids, which have no line break."""
    return message_id and f"\nreply {message_id}"


def no_conversation(conversation_id: str, store: Store) -> NotFound:
    return NotFound(f"there is no conversation {conversation_id!r} in {store.name}. Check the id and the store.")
