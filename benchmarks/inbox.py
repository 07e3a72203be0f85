"""Whether the inbox and an idle `run_due()` slow down as the store grows. A tenth of the conversations wait.

Each store is filled by real turns, which takes a few minutes.
"""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack
from datetime import timedelta
from statistics import median
from time import perf_counter

from flowkit import Agent, Approval, Flow, Runtime, action, reply, tool

SIZES = (1_000, 100_000)
ROUNDS = 200


@tool(approval=Approval(expires=timedelta(days=7)))
def pay() -> None:
    pass


async def deliver(delivery):
    pass


async def fill(runtime, size):
    for first in range(0, size, 100):
        numbers = range(first, first + 100)
        await asyncio.gather(*(runtime.send(f"c{n}", "hello" if n % 10 else "pay") for n in numbers))
    await runtime.run_due()


async def seconds(call):
    start = perf_counter()
    await call()
    return perf_counter() - start


async def main():
    agent = Agent("shop", flows=[Flow("pay", action("paid", pay), reply("done", "Done."), examples=["pay"])])
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir="."))
        runtimes = [Runtime(agent, store=f"sqlite:///{folder}/{size}.db", deliver=deliver) for size in SIZES]
        for runtime, size in zip(runtimes, SIZES, strict=True):
            await fill(await stack.enter_async_context(runtime), size)
            assert len(await runtime.inbox(limit=10_000)) == size // 10
        print(f"{'µs at the median':20}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
        ratios = []
        for name, method in (("first inbox page", "inbox"), ("idle run_due()", "run_due")):
            rounds = [[await seconds(getattr(runtime, method)) for runtime in runtimes] for _ in range(ROUNDS)]
            small, large = map(median, zip(*rounds, strict=True))
            ratios.append(large / small)
            print(f"{name:20}{small * 1e6:10,.0f}{large * 1e6:10,.0f}{large / small:8.2f}")
    return None if max(ratios) <= 2 else "Missed: at most twice the cost."


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
