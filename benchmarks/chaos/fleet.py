"""The `flowkit serve` processes, and a supervisor that replaces each one that ends."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks.chaos.ledger import Ledger, until

_ROOT = Path(__file__).parents[2]
_SECONDS_TO_START = _SECONDS_TO_STOP = 120


@dataclass(eq=False)
class Worker:
    """One process. Its replacement has the same slot and another name."""

    name: str
    slot: int
    version: int
    process: asyncio.subprocess.Process
    port: int = 0
    told_to_end: bool = False
    gone: bool = False
    """It has ended, and all that it wrote is in the ledger."""

    def signal(self, number: signal.Signals) -> None:
        self.told_to_end |= number in (signal.SIGKILL, signal.SIGTERM)
        # Not `send_signal`, which may reap the process behind the back of asyncio's watcher.
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, number)


class Fleet:
    def __init__(
        self, urls: Sequence[str], folder: Path, ledger: Ledger, pipe: int, variables: Mapping[str, str]
    ) -> None:
        """One worker for each of `urls`, which all lead to the same store."""
        self.version = 0
        self.workers: dict[str, Worker] = {}
        self.size = len(urls)
        self._urls, self._folder, self._ledger, self._pipe = urls, folder, ledger, pipe
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("FLOWKIT_")}
        self._variables |= {**variables, "CHAOS_FOLDER": str(folder), "CHAOS_LEDGER": str(pipe)}
        self._variables.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process compiles the package again.
        self._supervisors: list[asyncio.Task[None]] = []
        self._closing = False

    @property
    def alive(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if not worker.gone]

    @property
    def serving(self) -> list[Worker]:
        """As a load balancer would list them. It cannot tell that one is frozen."""
        return [worker for worker in self.alive if worker.port and not worker.told_to_end]

    async def __aenter__(self) -> "Fleet":
        self._supervisors = [asyncio.create_task(self._supervise(slot)) for slot in range(self.size)]
        return self

    async def __aexit__(self, *error: object) -> None:
        self._closing = True
        while not all(task.done() for task in self._supervisors):
            for worker in self.alive:
                worker.signal(signal.SIGKILL)
            await asyncio.wait(self._supervisors, timeout=0.1)
        await asyncio.gather(*self._supervisors)

    async def ready(self, least: int) -> None:
        if not await until(lambda: len(self.serving) >= least, _SECONDS_TO_START):
            logs = sorted(self._folder.glob("worker-*.log"))
            raise RuntimeError(f"the workers do not start:\n{''.join(log.read_text()[-1000:] for log in logs)}")

    async def retire(self, *workers: Worker) -> None:
        """They finish the turns that they have in hand. One that never does is killed, and the ledger says so."""
        for worker in workers:
            worker.signal(signal.SIGTERM)
        await until(lambda: all(worker.gone for worker in workers), _SECONDS_TO_STOP)
        for worker in workers:
            if not worker.gone:
                self._ledger.write("trouble", what="a worker did not stop on SIGTERM")
                worker.signal(signal.SIGKILL)

    async def stop(self) -> None:
        self._closing = True
        await self.retire(*self.alive)

    async def _supervise(self, slot: int) -> None:
        for life in count():
            if self._closing:
                return
            worker = await self._spawn(f"w{slot}.{life}", slot)
            await asyncio.gather(self._read_port(worker), self._keep_log(worker), worker.process.wait())
            self._ledger.write("ended", worker=worker.name, status=worker.process.returncode)
            worker.gone = True
            if worker.port and not worker.told_to_end:
                self._ledger.write("trouble", what="a worker ended by itself")
            if not worker.port:
                await asyncio.sleep(0.5)  # The store is away, or full.

    async def _spawn(self, name: str, slot: int) -> Worker:
        version = self.version
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "flowkit", "serve", "--json", "--port", "0"),
            *("--app", "benchmarks.chaos.bot:agent", "--store", self._urls[slot]),
            cwd=_ROOT,
            env={**self._variables, "CHAOS_WORKER": name, "CHAOS_VERSION": str(version)},
            pass_fds=[self._pipe],
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        self.workers[name] = Worker(name, slot, version, process)
        return self.workers[name]

    async def _read_port(self, worker: Worker) -> None:
        assert worker.process.stdout
        async for line in worker.process.stdout:
            if url := json.loads(line).get("url"):
                worker.port = int(url.rpartition(":")[2])

    async def _keep_log(self, worker: Worker) -> None:
        assert worker.process.stderr
        with (self._folder / f"worker-{worker.slot}.log").open("ab", buffering=0) as log:
            async for line in worker.process.stderr:
                log.write(f"{worker.name} ".encode() + line)
