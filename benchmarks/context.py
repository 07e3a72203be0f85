"""Whether a long conversation with a model stays as cheap as a short one, in prompt size and in flowkit's own time."""

import asyncio
import random
import sys
import tempfile
from statistics import mean, median
from time import perf_counter

from flowkit import Agent, Runtime, tool
from flowkit.models.requests import Client, Response, ToolCall

CONVERSATIONS = 5
SPAN = 32
"""Turns that are measured up to each point. The window fills and is folded several times in so many."""
WORDS = ["kettle", "lamp", "table", "blue", "oak", "spare", "part", "lid", "cable", "size", "colour", "price", "the"]


def sentence(rng, words):
    return " ".join(rng.choices(WORDS, k=rng.randint(words // 2, words)))


@tool(read_only=True)
def look_up(item: str) -> dict:
    return {"item": item, "stock": 3}


class Instant(Client):
    """Calls a tool in every fourth turn, and writes summaries of the longest length that is kept."""

    name = provider = "instant"

    def __init__(self):
        self.rng, self.size, self.turns = random.Random(1), 0, 0

    async def request(self, prompt, on_delta):
        if prompt.purpose == "summarise":
            return Response(sentence(self.rng, 1000))
        self.size = sum(len(said.text) for said in prompt.messages)
        if prompt.messages[-1].text.startswith("look"):
            return Response(calls=[ToolCall("1", "look_up", {"item": "lid"})])
        for word in (text := sentence(self.rng, 40)).split():
            on_delta("text", f"{word} ")
        return Response(text)


async def main():
    model, rng = Instant(), random.Random(2)

    async def turn(key, number):
        """Seconds until the reply, seconds until its summary is stored too, and characters of prompt."""
        text = f"{'look' if number % 4 == 0 else 'about'} {sentence(rng, 20)}"
        start = perf_counter()
        assert (await runtime.send(key, text)).usage.calls
        replied = perf_counter()
        await runtime.run_due()
        return replied - start, perf_counter() - start, model.size

    with tempfile.TemporaryDirectory(dir=".") as folder:
        agent = Agent("shop", model=model, instructions="You help in a shop.", tools=[look_up])
        async with Runtime(agent, store=f"sqlite:///{folder}/bot.db") as runtime:
            measured = {100: [], 1000: []}
            for conversation in range(CONVERSATIONS):
                for point in measured:
                    for number in range(1, point - SPAN + 1):
                        await turn(f"{point}-{conversation}", number)
                for back in reversed(range(SPAN)):  # The two take turns, so that both meet the same machine.
                    for point, results in measured.items():
                        results.append(await turn(f"{point}-{conversation}", point - back))

    (reply, whole, size), (late_reply, late_whole, late_size) = (zip(*rows, strict=True) for rows in measured.values())
    rows = {
        "prompt, mean characters": (mean(size), mean(late_size), 1.5),
        "prompt, at that very turn": (mean(size[SPAN - 1 :: SPAN]), mean(late_size[SPAN - 1 :: SPAN]), 1.5),
        "prompt, largest": (max(size), max(late_size), 1.5),
        "own time, median µs": (median(reply) * 1e6, median(late_reply) * 1e6, 1.2),
        "with summaries, mean µs": (mean(whole) * 1e6, mean(late_whole) * 1e6, 1.2),
    }
    print(f"{'':28}{'turn 100':>10}{'turn 1,000':>12}{'ratio':>8}")
    for name, (early, late, _) in rows.items():
        print(f"{name:28}{early:10,.0f}{late:12,.0f}{late / early:8.2f}")
    missed = [name for name, (early, late, most) in rows.items() if late / early > most]
    return f"Missed: {'; '.join(missed)}." if missed else None


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
