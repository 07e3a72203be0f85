"""Flows whose answers customers tend to send in several messages, and a channel to send them by.

Run with a store's URL and a text, it is a worker that is killed just before it stores that message.
"""

import asyncio
import os
import signal
import sys
import uuid
from datetime import date

from flowkit import Agent, Flow, Runtime, collect, confirm, reply
from flowkit.channels import Channel
from tests.support.chat import MONDAY, model

ADDRESS = ["Flat 2", "5 High St", "Leeds", "LS1 4DY"]
WHOLE = "\n".join(ADDRESS)
ASK_ADDRESS, SEND_IT = "What's the new address?", f"Send it to {WHOLE}?"


def move(*then):
    """Asks for an address, and by default has it confirmed."""
    rest = then or (confirm("check", "Send it to {{ address }}?"), reply("done", "Moved."))
    return Flow("move", collect("where", model(address=str), ask=ASK_ADDRESS), *rest, examples=["change my address"])


def then_ask(**fields):
    """The address, and then a question for one more field."""
    return move(collect("more", model(**fields), ask="And then?"), confirm("check", "Right?"))


def one_field(kind):
    """Asks for one value, and acts on it with no confirm."""
    return Flow("f", collect("c", model(value=kind), ask="Which?"), reply("r", "Got {{ value }}."), examples=["go"])


def stay():
    ask = {"arrival": "From when?", "departure": "Until when?"}
    return Flow("stay", collect("c", model(arrival=date, departure=date), ask=ask), confirm("k", "Book it?"))


class Line(Channel):
    name, ID = "line", "line:1"

    def __init__(self):
        self.sent, self.replied, self.open = [], asyncio.Event(), asyncio.Event()
        self.open.set()

    async def write(self, *texts):
        for text in texts:
            await self.accept(self.ID, text, message_id=uuid.uuid4().hex)

    async def send(self, delivery):
        self.replied.set()
        await self.open.wait()
        self.sent.append(delivery.text)


async def work_until_killed(url, fatal):
    runtime = Runtime(Agent("support", flows=[move()]), store=url, clock=lambda: MONDAY)
    store = runtime._services.store
    real_commit = store.commit

    async def commit(lease, change, *, release):
        if any(event.text == fatal for event in change.events):
            os.kill(os.getpid(), signal.SIGKILL)
        await real_commit(lease, change, release=release)

    store.commit = commit
    async with runtime:
        await runtime.run_due()


if __name__ == "__main__":
    asyncio.run(work_until_killed(*sys.argv[1:]))
