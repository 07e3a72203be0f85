"""A turn beside its peers. All of them take turns throughout, so that the machine's moods touch each alike."""

import asyncio
import gc
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from benchmarks.speed.peers import bare, with_burr, with_langgraph
from benchmarks.speed.refund import SCRIPT, SENTENCES, Send, converse, with_flowkit
from benchmarks.speed.targets import Target
from tests.support.postgres import Cluster

ROUNDS, A_ROUND, AT_ONCE = 30, 10, 100
SQLITE, POSTGRES = "SQLite", "PostgreSQL"
OURS, CROWD, RIVAL = "flowkit", f"flowkit, {AT_ONCE} conversations at once", "LangGraph"
WORDY, WORDY_CROWD = "flowkit, ordinary sentences", f"flowkit, ordinary sentences, {AT_ONCE} at once"
TUNED = 'LangGraph, durability="exit"'

Costs = dict[tuple[str, str], float]
"""Seconds a turn, by store and contender."""


async def measure(folder: Path, cluster: Cluster) -> tuple[list[Target], Costs]:
    def file(name: str) -> Path:
        return folder / f"{name}.db"

    contenders = {
        (SQLITE, "Bare sqlite3"): bare(file("Bare sqlite3")),
        (SQLITE, OURS): with_flowkit(f"sqlite:///{file(OURS)}"),
        (SQLITE, CROWD): with_flowkit(f"sqlite:///{file(CROWD)}"),
        (SQLITE, WORDY): with_flowkit(f"sqlite:///{file(WORDY)}"),
        (SQLITE, WORDY_CROWD): with_flowkit(f"sqlite:///{file(WORDY_CROWD)}"),
        (SQLITE, "Burr"): with_burr(file("Burr"), wal=False),
        (SQLITE, "Burr, WAL"): with_burr(file("Burr, WAL"), wal=True),
        (SQLITE, RIVAL): with_langgraph(file(RIVAL)),
        (SQLITE, TUNED): with_langgraph(file(TUNED), durability="exit"),
        (POSTGRES, OURS): with_flowkit(cluster.database()),
        (POSTGRES, CROWD): with_flowkit(cluster.database()),
        (POSTGRES, WORDY): with_flowkit(cluster.database()),
        (POSTGRES, RIVAL): with_langgraph(cluster.database()),
        (POSTGRES, TUNED): with_langgraph(cluster.database(), durability="exit"),
    }
    rounds: dict[tuple[str, str], list[float]] = {key: [] for key in contenders}
    async with AsyncExitStack() as stack:
        senders = {key: await stack.enter_async_context(opening) for key, opening in contenders.items()}
        gc.freeze()  # As `flowkit serve` does. Otherwise each is charged for going through the others' modules.
        for number in range(ROUNDS + 1):
            for key, send in senders.items():
                play = _together if key[1] in (CROWD, WORDY_CROWD) else _one_by_one
                rounds[key].append(await play(send, number, SENTENCES if key[1] in (WORDY, WORDY_CROWD) else SCRIPT))
    cost = {key: median(seconds[1:]) for key, seconds in rounds.items()}  # The first round warms up.
    size = {
        name: file(name).stat().st_size / (ROUNDS + 1) / A_ROUND
        for store, name in cost
        if store == SQLITE and name not in (CROWD, WORDY_CROWD)
    }
    print(f"{'':54}{'µs a turn':>10}{'x LangGraph':>13}{'bytes a conversation':>22}")
    for (store, name), seconds in cost.items():
        stored = f"{size[name]:22,.0f}" if store == SQLITE and name in size else ""
        print(f"{store:12}{name:42}{seconds * 1e6:10,.0f}{cost[store, RIVAL] / seconds:13.1f}{stored}")
    ours = cost[SQLITE, OURS]
    print(f"A turn takes {ours / cost[SQLITE, 'Bare sqlite3']:.1f} times as long as bare sqlite3's.\n")
    return [
        Target("Speed on SQLite, against LangGraph", cost[SQLITE, RIVAL] / ours, at_least=4),
        Target("Speed on SQLite, against Burr", cost[SQLITE, "Burr"] / ours, at_least=1),
        Target(f"{AT_ONCE} at once, against LangGraph's one", cost[SQLITE, RIVAL] / cost[SQLITE, CROWD], at_least=10),
        Target("Speed on PostgreSQL, against LangGraph", cost[POSTGRES, RIVAL] / cost[POSTGRES, OURS], at_least=3),
        Target("Bytes a conversation, against LangGraph", size[OURS] / size[RIVAL], at_most=1 / 4),
    ], cost


async def _one_by_one(send: Send, number: int, script: list[str]) -> float:
    return mean([await converse(send, f"{number}-{n}", script) for n in range(A_ROUND)])


async def _together(send: Send, number: int, script: list[str]) -> float:
    start = perf_counter()
    await asyncio.gather(*(converse(send, f"{number}-{n}", script) for n in range(AT_ONCE)))
    return (perf_counter() - start) / AT_ONCE / len(script)
