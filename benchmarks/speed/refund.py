"""The conversation that every measure plays, and flowkit's bot for it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Literal

from pydantic import BaseModel, Field

import flowkit

SCRIPT = ["I want a refund", "ZZ-0000", "AB-1234", "damaged", "yes"]
SENTENCES = [
    "Hi, I'd like a refund for something that I ordered",
    "I think the order number is ZZ-0000",
    "sorry, the order number is AB-1234",
    "it arrived damaged, so I can't use it",
    "yes, that sounds good, thank you",
]
SCRIPTS = {"short answers": SCRIPT, "ordinary sentences": SENTENCES}
DONE = "Done. Your reference is R1."
ORDERS = {"AB-1234": 40}

Send = Callable[[str, str], Awaitable[str]]
"""Gets a conversation's id and a message, and gives the reply."""


async def converse(send: Send, key: str, script: list[str] = SCRIPT) -> float:
    """Play one conversation, and return the seconds that a turn took."""
    start = perf_counter()
    for text in script:
        said = await send(key, text)
    assert said == DONE, said
    return (perf_counter() - start) / len(script)


def refund_agent() -> flowkit.Agent:
    class Which(BaseModel):
        order_id: str = Field(pattern=r"^[A-Z]{2}-\d{4}$")

    class Why(BaseModel):
        reason: Literal["damaged", "late", "wrong item"]

    @flowkit.tool(read_only=True)
    async def find_order(order_id: str) -> int:
        if order_id not in ORDERS:
            raise flowkit.RecoverableToolError("no such order", say="I can't find that order.")
        return ORDERS[order_id]

    async def pay_refund(order_id: str, total: int) -> str:
        return "R1"

    refund = flowkit.Flow(
        "refund",
        flowkit.collect("which", Which, ask="What's the order number?"),
        flowkit.action("total", find_order),
        flowkit.collect("why", Why, ask="What went wrong?"),
        flowkit.confirm("check", "Refund {{ total }} for {{ order_id }}?"),
        flowkit.action("receipt", pay_refund),
        flowkit.reply("done", "Done. Your reference is {{ receipt }}."),
        examples=["I'd like a refund", "can I get my money back"],
    )
    return flowkit.Agent("support", flows=[refund])


@asynccontextmanager
async def with_flowkit(store: str) -> AsyncIterator[Send]:
    async with flowkit.Runtime(refund_agent(), store=store) as runtime:

        async def send(key: str, text: str) -> str:
            return (await runtime.send(key, text)).text

        yield send
