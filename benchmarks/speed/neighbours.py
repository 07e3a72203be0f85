"""Measures how much five senders of the longest messages slow the other customers of the same process.

Each round is quiet, loaded and quiet again. There is one for each kind of text, at each place in a conversation.
"""

import asyncio
import gc
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from itertools import count
from pathlib import Path
from statistics import mean, median, quantiles
from time import perf_counter
from typing import NamedTuple

from pydantic import create_model

from benchmarks.speed.refund import DONE, SCRIPT, refund_agent
from benchmarks.speed.targets import Target
from flowkit import Agent, Delivery, Flow, Phone, Runtime, collect, confirm
from flowkit.channels import Channel
from tests.support.postgres import Cluster

SENDERS, LENGTH, LEAST_SECONDS = 5, 32_000, 0.3
FIELDS = {"phone": Phone, "date": date, "number": int, "text": str}
PLACES = ("no question", *FIELDS, "hold", "channel", "pin")
"""At "pin", the bot also has a plain field for a PIN, which makes masking run the readers on every message."""

_random = random.Random(0)
_ids = map(str, count())
_SENTENCES = (
    "I ordered two kettles on 3 March and one came with a broken lid. ",
    "Nobody has answered my emails, and I can't find the code for the return. ",
    "Could you send the money back to my card, or is there a form for that? ",
)
FILLERS: dict[str, Callable[[], str]] = {
    "phone numbers": lambda: f"415 555 {_random.randrange(10_000):04} ",
    "digits": lambda: str(_random.randrange(10)),
    "spaced digits": lambda: f"{_random.randrange(10)} ",
    "card numbers": lambda: "4539 1488 0343 6467, ",
    "prose": lambda: _random.choice(_SENTENCES),
    "pin pin pin": lambda: "pin ",
    "one long word": lambda: _random.choice("abcdefghijklmnopqrstuvwxyz"),
    "non-ASCII": lambda: _random.choice(("größer ", "déjà ", "４２ ", "订单", "🙂 ")),
}


class Round(NamedTuple):
    """The seconds that each turn took."""

    quiet: list[float]
    loaded: list[float]
    long: list[float]

    @property
    def slowdown(self) -> float:
        return median(self.loaded) / median(self.quiet)


class Line(Channel):
    """A channel whose senders wait for the reply."""

    name = "line"

    def __init__(self) -> None:
        self.answered: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def send(self, delivery: Delivery) -> None:
        self.answered[delivery.conversation_id].set()

    async def ask(self, key: str, text: str) -> None:
        await self.accept(f"line:{key}", text, message_id=key)
        await self.answered[f"line:{key}"].wait()


async def measure(folder: Path, cluster: Cluster) -> list[Target]:
    rounds: dict[tuple[str, str], Round] = {}
    for place in PLACES:
        line, store = Line(), f"sqlite:///{folder}/neighbours {place}.db"
        async with Runtime(_agent(place), store=store, channels=[line]) as runtime:
            await _round(runtime, line, place, "warm up 415 555 0123, pin 4821 on 3 March. " * 40)
            gc.freeze()  # As `flowkit serve` does.
            for name, piece in FILLERS.items():
                rounds[name, place] = await _round(runtime, line, place, _filled(piece))
    _table("Others' median turn, x the usual", rounds, lambda one: one.slowdown)
    _table("Others' mean turn, x the usual", rounds, lambda one: mean(one.loaded) / mean(one.quiet))
    _table("Others' 99th percentile, ms", rounds, lambda one: _percentile_99(one.loaded) * 1e3)
    _table("A long message's median turn, s", rounds, lambda one: median(one.long))
    quiet = [seconds for one in rounds.values() for seconds in one.quiet]
    print(
        f"The usual turn takes {median(quiet) * 1e3:.1f} ms, and its 99th percentile {_percentile_99(quiet) * 1e3:.1f}."
    )
    worst = max(rounds, key=lambda key: rounds[key].slowdown)
    return [Target(f"Others' turn beside long messages ({', '.join(worst)})", rounds[worst].slowdown, at_most=3)]


def _agent(place: str) -> Agent:
    fields = FIELDS | ({"pin": str} if place == "pin" else {})
    flows = [
        Flow(name, collect("ask", create_model("Form", **{name: (kind, ...)})), confirm("check", "Is that all?"))
        for name, kind in fields.items()
    ]
    return Agent("support", flows=[*refund_agent().flows, *flows])


def _filled(piece: Callable[[], str]) -> str:
    return "".join(piece() for _ in range(LENGTH))[:LENGTH]


async def _round(runtime: Runtime, line: Line, place: str, text: str) -> Round:
    """Keep the load up until every sender has had a reply."""
    long: list[float] = []
    served: set[int] = set()

    async def sender(number: int) -> None:
        while len(served) < SENDERS or perf_counter() < until:
            key = next(_ids)
            if place == "hold":
                await runtime.send(key, "get me a person")
            elif place in (*FIELDS, "pin"):
                await runtime.start(key, place)
            # No two messages are the same, so that no cache can answer for one.
            message, start = f"{key} {text}"[:LENGTH], perf_counter()
            await (line.ask if place == "channel" else runtime.send)(key, message)
            long.append(perf_counter() - start)
            served.add(number)

    quiet = await _turns_until(runtime, asyncio.ensure_future(asyncio.sleep(LEAST_SECONDS)))
    until = perf_counter() + LEAST_SECONDS
    loaded = await _turns_until(runtime, asyncio.gather(*map(sender, range(SENDERS))))
    quiet += await _turns_until(runtime, asyncio.ensure_future(asyncio.sleep(LEAST_SECONDS)))
    return Round(quiet, loaded, long)


async def _turns_until(runtime: Runtime, end: asyncio.Future[object]) -> list[float]:
    """Time the turns of customers who ask for a refund, one after another."""
    seconds = []
    for key, text in _conversations():
        start = perf_counter()
        turn = await runtime.send(key, text)
        seconds.append(perf_counter() - start)
        assert text != SCRIPT[-1] or turn.text == DONE, turn.text
        if end.done() and len(seconds) > 1:
            break
    await end
    return seconds


def _conversations() -> Iterator[tuple[str, str]]:
    return ((key, text) for key in _ids for text in SCRIPT)


def _percentile_99(seconds: list[float]) -> float:
    return quantiles(seconds, n=100, method="inclusive")[-1]


def _table(title: str, rounds: dict[tuple[str, str], Round], figure: Callable[[Round], float]) -> None:
    print(f"{title:34}", *(f"{place:>11}" for place in PLACES))
    for name in FILLERS:
        print(f"{name:34}", *(f"{figure(rounds[name, place]):11.2f}" for place in PLACES))
    print()
