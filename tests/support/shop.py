from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from flowkit import END, Flow, RecoverableToolError, action, collect, confirm, decide, handoff, reply, tool

ASK_ORDER = "What's the order number?"
ASK_REASON = "What went wrong?"
NOT_FOUND = "I can't find that order."
CONFIRM = "Refund 40.00 for AB-1234?"
DONE = "Done. Your reference is R1."


class Claim(BaseModel):
    order_id: str = Field(pattern=r"^[A-Z]{2}-\d{4}$", description="It tells me which order you mean")
    reason: Literal["damaged", "late", "wrong item"]


class Order(BaseModel):
    id: str
    total: Decimal


class Receipt(BaseModel):
    id: str


class Shop:
    """A back end that remembers what it was asked."""

    def __init__(self):
        self.totals = {"AB-1234": "40.00", "CD-5678": "75.00", "EF-9012": "2000.00"}
        self.lookups, self.refunds = [], []

    @tool(read_only=True)
    def find_order(self, order_id: str) -> Order:
        self.lookups.append(order_id)
        if order_id not in self.totals:
            raise RecoverableToolError("no such order", fields=["order_id"], say=NOT_FOUND)
        return Order(id=order_id, total=self.totals[order_id])

    async def pay_refund(self, order: Order, reason: str) -> Receipt:
        self.refunds.append((order.id, reason))
        return Receipt(id=f"R{len(self.refunds)}")

    def refund(self, *, pay=None, claim=Claim, check="check", **confirm_options):
        return Flow(
            "refund",
            collect("claim", claim, ask={"order_id": ASK_ORDER, "reason": ASK_REASON}),
            action("order", self.find_order),
            decide("size", {"review": "order.total > 1000"}),
            confirm(check, "Refund {{ order.total }} for {{ order_id }}?", **confirm_options),
            action("receipt", pay or self.pay_refund),
            reply("done", "Done. Your reference is {{ receipt.id }}.", next=END),
            handoff("review", reason="large refund", next=check),
            examples=["I want a refund", "can I get my money back", "refund my order"],
        )

    def balance(self):
        class Account(BaseModel):
            account: Literal["savings", "current"]

        return Flow(
            "balance",
            collect("which", Account, ask="Savings or current?"),
            reply("tell", "Your {{ account }} account has 12."),
            examples=["check my balance", "what is my balance", "how much is in my account"],
        )
