"""What a durable turn costs, beside bare sqlite3, Burr and LangGraph. The contenders take turns throughout."""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from benchmarks.contenders import CONTENDERS, DONE, SCRIPT

ROUNDS = 30
CONVERSATIONS_A_ROUND = 10
LONG_CONVERSATIONS = 20


async def converse(send, key):
    """Seconds a turn."""
    start = perf_counter()
    for text in SCRIPT:
        said = await send(key, text)
    assert said == DONE, said
    return (perf_counter() - start) / len(SCRIPT)


async def short_conversations(folder):
    rounds = {name: [] for name in CONTENDERS}
    async with AsyncExitStack() as stack:
        senders = {name: await stack.enter_async_context(open_(folder / name)) for name, open_ in CONTENDERS.items()}
        for number in range(ROUNDS + 1):
            for name, send in senders.items():
                rounds[name].append(mean([await converse(send, f"{number}-{n}") for n in range(CONVERSATIONS_A_ROUND)]))
    cost = {name: median(seconds[1:]) for name, seconds in rounds.items()}  # The first round warms up.
    print(f"{'':14}{'µs a turn':>10}{'x LangGraph':>13}{'bytes a conversation':>22}")
    for name, seconds in cost.items():
        size = (folder / name).stat().st_size / (ROUNDS + 1) / CONVERSATIONS_A_ROUND
        print(f"{name:14}{seconds * 1e6:10,.0f}{cost['LangGraph'] / seconds:13.1f}{size:22,.0f}")
    return cost["LangGraph"] / cost["flowkit"]


async def long_conversations(folder):
    """Turns 996 to 1,000 of one conversation, each time straight after turns 6 to 10 of another."""
    async with CONTENDERS["flowkit"](folder / "long") as send:
        for number in range(LONG_CONVERSATIONS):
            await converse(send, f"early-{number}")
            for _ in range(199):
                await converse(send, f"late-{number}")
        pairs = [
            (await converse(send, f"early-{n}"), await converse(send, f"late-{n}")) for n in range(LONG_CONVERSATIONS)
        ]
    early, late = map(median, zip(*pairs, strict=True))
    print(
        f"\nflowkit at turn 10: {early * 1e6:,.0f} µs. At turn 1,000: {late * 1e6:,.0f} µs ({late / early:.2f} times)."
    )
    return late / early


async def main():
    print(", ".join(f"{name} {version(name)}" for name in ("flowkit-agents", "apache-burr", "langgraph")), end="\n\n")
    # Here, and not in the system's temporary folder, which may be memory and never sync.
    with tempfile.TemporaryDirectory(dir=".") as folder:
        faster, growth = await short_conversations(Path(folder)), await long_conversations(Path(folder))
    return None if faster >= 2.5 and growth <= 1.2 else "Missed: 2.5 times LangGraph's speed, or at most 1.2 times."


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
