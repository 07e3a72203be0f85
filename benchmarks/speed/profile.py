"""Where a turn's time goes, by timing its two waits on the store."""

from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

from benchmarks.speed.refund import SCRIPT, converse, refund_agent
from benchmarks.speed.targets import Target
from flowkit import Runtime
from tests.support.postgres import Cluster

ROUNDS, A_ROUND = 30, 10
WAITS = ("lock", "commit")


async def measure(folder: Path, cluster: Cluster) -> list[Target]:
    print(f"{'µs a turn':12}{'lease and load':>16}{'commits':>10}{'the rest':>10}")
    stores = {"SQLite": f"sqlite:///{folder}/profile.db", "PostgreSQL": cluster.database(), "Memory": "memory:"}
    for name, url in stores.items():
        async with Runtime(refund_agent(), store=url) as runtime:
            lease, commits, rest = await _shares(runtime)
        print(f"{name:12}{lease * 1e6:16,.0f}{commits * 1e6:10,.0f}{rest * 1e6:10,.0f}")
    return []


async def _shares(runtime: Runtime) -> list[float]:
    store, spent, rounds = runtime._services.store, Counter[str](), []

    def timed(name: str, method: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        async def call(*arguments: Any, **options: Any) -> Any:
            start = perf_counter()
            result = await method(*arguments, **options)
            spent[name] += (perf_counter() - start) / A_ROUND / len(SCRIPT)
            return result

        return call

    async def send(key: str, text: str) -> str:
        return (await runtime.send(key, text)).text

    for name in WAITS:
        setattr(store, name, timed(name, getattr(store, name)))
    for number in range(ROUNDS):
        spent.clear()
        whole = mean([await converse(send, f"{number}-{n}") for n in range(A_ROUND)])
        rounds.append([*(spent[name] for name in WAITS), whole - spent.total()])
    return list(map(median, zip(*rounds, strict=True)))
