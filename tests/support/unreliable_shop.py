"""A shop whose prices change and whose payments go wrong on demand. It keeps the true account of what it did."""

import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple
from urllib.error import HTTPError

from pydantic import BaseModel, Field

import flowkit
from flowkit import END, Approval, Flow, NoEffectError, RecoverableToolError, ToolContext, action, reply, tool
from tests.support.shop import ASK_ORDER, ASK_REASON, NOT_FOUND, Claim

SMALL, LARGE = ["AB-1234", "AB-2345", "AB-3456"], ["CD-5678", "CD-6789", "CD-7890"]
"""A large refund needs approval."""
HUGE, REFUNDED, MISSING = "EF-9012", "GH-1111", "ZZ-0000"
ALREADY = "That order has been refunded already."
CONFIRM = re.compile(r"Refund ([\d,.]+) for (\S+), as it is (\w+)\?$")
DONE = re.compile(r"Refunded (\S+), with the reference (R\d+)\.")


def _gateway_error():
    with HTTPError("http://bank.invalid", 502, "Bad Gateway", None, None) as error:
        return error


def _recoverable_time_out():
    error = RecoverableToolError("the bank is slow", fields=["reason"])
    error.__cause__ = TimeoutError()
    return error


UNCLEAR = {
    "time-out": TimeoutError,
    "lost connection": ConnectionResetError,
    "5xx": _gateway_error,
    "recoverable time-out": _recoverable_time_out,
    "bug": KeyError,
}
"""Errors that may come before or after the money has moved."""
CLEAR = {
    "no connection": ConnectionRefusedError,
    "no effect": lambda: NoEffectError("the bank is closed"),
    "recoverable": lambda: RecoverableToolError("not for that reason", fields=["reason"]),
}


class Order(BaseModel):
    total: Decimal = Field(gt=0, le=3000, decimal_places=2)
    refunded: bool


class Terms(NamedTuple):
    order_id: str
    amount: Decimal
    reason: str

    @classmethod
    def of(cls, arguments):
        return cls(arguments["order_id"], Decimal(str(arguments["amount"])), arguments["reason"])

    @classmethod
    def shown_in(cls, text):
        match = CONFIRM.search(text)
        return match and cls(match[2], Decimal(match[1].replace(",", "")), match[3])


@dataclass
class Payment:
    key: str
    terms: Terms
    receipt: str


class UnreliableShop:
    def __init__(self, clock, on_error):
        self.clock, self.on_error = clock, on_error
        totals = dict.fromkeys([*SMALL, REFUNDED], "40.00") | dict.fromkeys(LARGE, "75.00") | {HUGE: "2000.00"}
        self.totals = {order_id: Decimal(total) for order_id, total in totals.items()}
        self.old_totals = []
        """Each is an order, a total, and the time until which it held."""
        self.lookups, self.calls, self.payments = [], [], []
        self.mishap = None
        """For the next payment: the name of an error, and whether the money moves first."""
        self.doubts = set()
        """The keys of the calls about which a person has yet to say what happened."""
        self.repeats = []
        """The calls that were made while one for the same order was in doubt."""

    def is_refunded(self, order_id):
        return order_id == REFUNDED or any(payment.terms.order_id == order_id for payment in self.payments)

    def payment(self, key):
        return next((payment for payment in self.payments if payment.key == key), None)

    def reprice(self):
        self.old_totals += [(order_id, total, self.clock()) for order_id, total in self.totals.items()]
        self.totals = {order_id: total + Decimal("0.25") for order_id, total in self.totals.items()}

    def recent_totals(self, order_id):
        since = self.clock() - timedelta(minutes=10)
        return {
            self.totals[order_id],
            *(total for one, total, until in self.old_totals if one == order_id and until >= since),
        }

    async def find_order(self, order_id: str) -> Order:
        self.lookups.append(order_id)
        if order_id not in self.totals:
            raise RecoverableToolError("no such order", fields=["order_id"], say=NOT_FOUND)
        return Order(total=self.totals[order_id], refunded=self.is_refunded(order_id))

    async def pay(self, order_id: str, amount: Decimal, reason: str, ctx: ToolContext) -> str:
        key, terms = ctx.idempotency_key, Terms(order_id, amount, reason)
        (error, pays), self.mishap = self.mishap or (None, True), None
        is_retry = any(key == earlier for earlier, _ in self.calls)
        self.repeats += [key for other, theirs in self.calls if other in self.doubts and theirs.order_id == order_id]
        self.calls.append((key, terms))
        # An author who sends errors to a node of their own has said that an ordinary one means a failure.
        unclear = error in UNCLEAR and not (error == "bug" and self.on_error)
        if error is None or (unclear and pays):
            self.payments.append(Payment(key, terms, f"R{len(self.payments) + 1}"))
        if error is None:
            return self.payments[-1].receipt
        if unclear or is_retry:
            self.doubts.add(key)
        raise (UNCLEAR | CLEAR)[error]()

    def refund(self):
        pay = tool(approval=Approval(when=lambda amount: amount > 60, expires=timedelta(hours=1)))(self.pay)
        on_error = {"on_error": self.on_error} if self.on_error else {}
        return Flow(
            "refund",
            flowkit.collect("claim", Claim, ask={"order_id": ASK_ORDER, "reason": ASK_REASON}),
            action("order", tool(read_only=True)(self.find_order)),
            flowkit.decide("kind", {"already": "order.refunded", "review": "order.total > 1000"}),
            flowkit.confirm("check", "Refund {{ order.total }} for {{ order_id }}, as it is {{ reason }}?"),
            action("receipt", pay, args={"amount": "order.total"}, **on_error),
            reply("done", "Refunded {{ order_id }}, with the reference {{ receipt }}.", next=END),
            flowkit.handoff("review", reason="large refund", next="check"),
            reply("already", ALREADY, next=END),
            *([reply("sorry", "The bank turned that down.", next=END)] if self.on_error else []),
            examples=["I want a refund", "can I get my money back", "refund my order"],
        )
