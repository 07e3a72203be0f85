"""A bot for tests that need real processes. Its ledger is a file in the working folder, which outlives them.

A file named `hang` makes the payment wait until it is removed, and `die-<where>` kills the process there.
"""

import os
import signal
import time
from itertools import count
from pathlib import Path

from flowkit import Agent, Flow, Runtime, ToolContext, action, confirm, decide, reply, tool
from flowkit.models.requests import Client, Response, ToolCall
from flowkit.stores.sqlite import SQLiteStore
from tests.support.shop import Order, Receipt, Shop


def fault(where):
    if (marker := Path(f"die-{where}")).exists():
        marker.unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def record(line):
    with open("ledger", "a") as ledger:
        ledger.write(f"{line}\n")


def hang():
    deadline = time.monotonic() + 60
    while Path("hang").exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def pay_refund(order: Order) -> Receipt:
    record(f"paid {order.id}")
    fault("paying")
    hang()
    return Receipt(id="R1")


@tool(idempotent=True)
def book(ctx: ToolContext) -> str:
    record(ctx.idempotency_key)
    fault("booking")
    return "B1"


def charge() -> str:
    record("charged")
    hang()
    return "C1"


def ship() -> None:
    record("shipped")


@tool(approval=True)
def pay_out() -> str:
    record("paid out")
    return "P1"


async def deliver(delivery):
    if delivery.audience == "customer":
        with open("channel", "a") as channel:
            channel.write(f"{delivery.text}\n")


def die_at_a_commit(point):
    """Point 0 is just before this process's first commit, 1 just after it, 2 before the second, and so on."""
    points, commit = count(), SQLiteStore.commit

    async def dying(*arguments, **options):
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)
        await commit(*arguments, **options)
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    SQLiteStore.commit = dying


if (marker := Path("die-at-commit")).exists():
    die_at_a_commit(int(marker.read_text()))
    marker.unlink()

agent = Agent(
    "support",
    flows=[
        Shop().refund(pay=pay_refund),
        Flow("book", action("booking", book), reply("done", "Booked {{ booking }}."), examples=["book it"]),
        Flow("payout", action("receipt", pay_out), reply("done", "Paid {{ receipt }}."), examples=["pay me out"]),
        Flow(
            "buy",
            confirm("check", "Buy it?"),
            action("payment", charge),
            decide("between", {"shipment": lambda: fault("between")}),
            action("shipment", ship),
            reply("done", "Bought with {{ payment }}."),
            examples=["buy it"],
        ),
    ],
)
runtime = Runtime(agent, deliver=deliver)


class Cashier(Client):
    """Pays once, and then says so. It keeps no state, as any process may be the one to carry on."""

    name = provider = "cashier"

    async def request(self, prompt, on_delta):
        if prompt.messages[-1].role == "tool":
            return Response(f"Result: {prompt.messages[-1].text}")
        return Response(calls=[ToolCall("1", "charge", {})])


def charge_and_pass_on(ctx: ToolContext) -> None:
    record("charged")
    ctx.handoff(to="cashier")


def check(text):
    fault("arriving")


cashier = Agent("cashier", model=Cashier(), tools=[charge])
team = [
    Agent("front", flows=[Flow("f", action("a", charge_and_pass_on), examples=["book it"])], handoffs=["cashier"]),
    Agent("cashier", flows=agent.flows, input_guards=[check]),
]
