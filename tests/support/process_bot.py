"""A bot for tests that need real processes. Its ledger is a file in the working folder, which outlives them.

A file named `hang` makes the payment wait until it is removed, and `die-<where>` kills the process there.
"""

import os
import signal
import time
from pathlib import Path

from flowkit import Agent, Flow, ToolContext, action, confirm, decide, reply, tool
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


@tool(read_only=True)
def look() -> None:
    record("looking")
    hang()
    record("looked")


agent = Agent(
    "support",
    flows=[
        Shop().refund(pay=pay_refund),
        Flow("book", action("booking", book), reply("done", "Booked {{ booking }}."), examples=["book it"]),
        Flow("look", action("seen", look), reply("done", "Seen."), examples=["have a look"]),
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
