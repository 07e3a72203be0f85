"""The faults. Each strikes, lasts a while, puts things right, and writes in the ledger what it hit."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from signal import SIGCONT, SIGKILL, SIGSTOP

from benchmarks.chaos import shop
from benchmarks.chaos.client import Client
from benchmarks.chaos.fleet import Fleet, Worker
from benchmarks.chaos.ledger import Ledger, until
from benchmarks.chaos.plan import Fault
from benchmarks.chaos.stores import Postgres, SQLite
from flowkit.stores.postgres.database import PATIENCE_SECONDS
from flowkit.stores.sql import LEASE_SECONDS

_DUPLICATES = 10
_SECONDS_TO_TAKE_OVER = 30
_SECONDS_TO_BITE = 20
_GOING_ON = ("sent", "answered", "still_running", "left")
"""Entries which show that another worker has finished the turn, and that staff have done what they can about it."""

Hits = dict[str, int]


@dataclass(frozen=True, slots=True)
class Scene:
    store: SQLite | Postgres
    fleet: Fleet
    client: Client
    ledger: Ledger
    folder: Path


class Strike:
    def __init__(self, fault: Fault, scene: Scene) -> None:
        self.landed = asyncio.Event()
        self._fault, self._scene, self._random = fault, scene, Random(fault.seed)
        self._store, self._fleet, self._ledger = scene.store, scene.fleet, scene.ledger
        self._gate = shop.gate(scene.folder, fault.conversation, fault.moment or "")
        self._on_target = False
        if fault.moment:
            self._gate.touch()

    async def run(self) -> None:
        fault = self._fault
        strike: Callable[[Worker], Awaitable[Hits]] = getattr(self, f"_{fault.kind}")
        hits = await strike(await self._aim())
        if hits and not any(hits.values()):
            hits = {"misses": 1}
        self._ledger.write("fault_over", fault=fault.kind, hits={what: int(n) for what, n in hits.items() if n})

    async def _aim(self) -> Worker:
        """The worker in which the moment has come. If another fault has headed the conversation off, a busy one."""
        conversation, moment = self._fault.conversation, self._fault.moment
        if moment:
            await until(lambda: self._ledger.find(conversation, moment, "left"))
        elif not self._fault.kind.startswith("duplicate"):
            await asyncio.sleep(self._random.uniform(0.05, 0.5))
        await self._fleet.ready(1)
        reached = self._ledger.find(conversation, moment or "")
        named = self._fleet.workers.get(reached[-1].facts.get("worker", "")) if reached else None
        self._on_target = named is not None and not (named.gone or named.told_to_end)
        busy = [worker for worker in self._fleet.serving if self._scene.client.wire.busy[worker]]
        return named if named and self._on_target else self._random.choice(busy or self._fleet.serving)

    def _land(self, victims: Iterable[Worker]) -> int:
        """Gives the number of requests that they have in hand."""
        requests = [request for worker in victims for request in self._scene.client.wire.busy[worker].values()]
        caught = sorted({request.conversation for request in requests} - {""})
        self._ledger.write("fault", fault=self._fault.kind, moment=self._fault.moment, caught=caught)
        self.landed.set()
        return len(requests)

    def _open_gate(self) -> None:
        self._gate.unlink(missing_ok=True)

    def _outage(self) -> float:
        """Some outlast a lease, and some the time for which the store tries a statement again."""
        return self._random.choice([0, 1] if self._fault.moment else [0, LEASE_SECONDS + 1, PATIENCE_SECONDS + 2])

    async def _kill(self, *victims: Worker) -> Hits:
        for worker in victims:
            worker.signal(SIGKILL)
        requests = self._land(victims)
        self._open_gate()
        await until(lambda: all(worker.gone for worker in victims))
        await self._fleet.ready(self._fleet.size - 1)  # Kills in a row leave somebody to serve.
        return {"requests cut off": requests}

    async def _freeze(self, worker: Worker) -> Hits:
        worker.signal(SIGSTOP)
        blocks_all = await self._is_write_locked()
        # Nobody can take a turn over from one that has SQLite's write lock, and that is what an aimed freeze is for.
        for _ in range(5):
            if blocks_all and self._on_target:
                worker.signal(SIGCONT)
                await asyncio.sleep(0.05)
                worker.signal(SIGSTOP)
                blocks_all = await self._is_write_locked()
        requests = self._land([worker])
        self._open_gate()
        conversation = self._fault.conversation
        before = len(self._ledger.find(conversation, *_GOING_ON))

        def has_moved_on() -> bool:
            return worker.gone or len(self._ledger.find(conversation, *_GOING_ON)) > before

        await asyncio.sleep(LEASE_SECONDS + self._random.uniform(0.5, 1.5))
        if self._on_target and not blocks_all:
            await until(has_moved_on, _SECONDS_TO_TAKE_OVER)
        worker.signal(SIGCONT)
        return {"requests stalled": requests, "froze with the write lock": blocks_all}

    async def _is_write_locked(self) -> bool:
        return isinstance(self._store, SQLite) and await asyncio.to_thread(self._store.is_write_locked)

    async def _restart_database(self, _: Worker) -> Hits:
        if isinstance(self._store, SQLite):  # It has no server. With every process gone, the next recovers its log.
            return await self._kill(*self._fleet.alive)
        crash = self._fault.moment is not None or self._random.random() < 0.5
        await asyncio.to_thread(self._store.cluster.stop, crash=crash)
        requests = self._land(self._fleet.alive)
        self._open_gate()
        await asyncio.sleep(self._outage())
        await asyncio.to_thread(self._store.cluster.start)
        return {"requests stalled": requests, "crashes": crash}

    async def _cut_clients(self, _: Worker) -> Hits:
        self._land(self._fleet.alive)
        cut = self._scene.client.wire.cut()
        self._open_gate()
        for _round in range(4):  # Retries are cut too.
            await asyncio.sleep(self._random.uniform(0.02, 0.2))
            cut += self._scene.client.wire.cut()
        return {"requests cut off": cut}

    async def _cut_database(self, worker: Worker) -> Hits:
        assert isinstance(self._store, Postgres)
        relay = self._store.relays[worker.slot]
        relay.go_deaf()
        self._land([worker])
        self._open_gate()
        await until(lambda: relay.has_lost_a_reply, _SECONDS_TO_BITE)
        await asyncio.sleep(0.2)
        return await relay.cut(self._outage())

    async def _fill_disk(self, _: Worker) -> Hits:
        assert isinstance(self._store, SQLite)
        await asyncio.to_thread(self._store.trim_log)
        since = len(self._ledger.entries)

        def refusals() -> int:
            return sum(e.kind == "retry" and e["why"] == "store_unavailable" for e in self._ledger.entries[since:])

        with self._store.disk.full(self._fleet.serving):
            self._land(self._fleet.alive)
            self._open_gate()
            await until(refusals, _SECONDS_TO_BITE)
            await asyncio.sleep(self._random.uniform(0.2, 2))
        return {"requests refused": refusals()}

    async def _duplicate_messages(self, _: Worker) -> Hits:
        return self._duplicate("messages")

    async def _duplicate_answers(self, _: Worker) -> Hits:
        return self._duplicate("answers")

    def _duplicate(self, what: str) -> Hits:
        self._scene.client.to_duplicate[what] += _DUPLICATES
        self._land([])
        return {}

    async def _deploy(self, _: Worker) -> Hits:
        """One worker at a time, so that the old flow and the new one serve side by side."""
        fleet = self._fleet
        fleet.version += 1
        self._land([])
        replaced = 0
        await fleet.ready(fleet.size)
        while old := [worker for worker in fleet.alive if worker.version != fleet.version]:
            await fleet.retire(old[0])
            await fleet.ready(fleet.size)
            replaced += 1
        self._open_gate()
        return {"workers replaced": replaced}
