"""The demo's shop, with a flow for each other thing that can wait on staff."""

import asyncio
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field, SecretStr

from flowkit import Agent, Approval, Choices, Flow, ToolContext, action, collect, handoff, reply, tool
from flowkit.demo import agent as demo
from tests.support.process_bot import record
from tests.support.served_bot import Talker, transfer


class Credit(BaseModel):
    amount: Decimal
    account: int = 2**60 + 1
    why: str = "goodwill"


class Receipt(BaseModel):
    reference: str


class Repair(BaseModel):
    cover: Literal["warranty", "paid"]
    visit: date
    urgent: bool
    remark: str | None = None


class Seat(BaseModel):
    seat: str
    bags: int


class Share(BaseModel):
    payee: str
    amount: Decimal


class Split(BaseModel):
    fee: Decimal = Field(gt=0, le=500)
    shares: list[Share]


class Login(BaseModel):
    pin: SecretStr


@tool(approval=Approval(expires=timedelta(hours=4)))
def give_credit(amount: Decimal, account: int, why: str, ctx: ToolContext) -> None:
    """Add credit to the customer's account."""
    record(f"{ctx.conversation_id} credit {amount} {account} {why}")


@tool(approval=Approval())
def ship(ctx: ToolContext, why: str = "no reason", tip: int = 500, due: date | None = None) -> None:
    record(f"{ctx.conversation_id} ship {why!r} {tip} {due}")


@tool(timeout=0.05)
async def wire_money(amount: Decimal) -> Receipt:
    await asyncio.Event().wait()


charged = set()


def charge_card(amount: Decimal, ctx: ToolContext) -> Receipt:
    """Charge the customer's card."""
    record(f"{ctx.conversation_id} charged {amount} as {ctx.idempotency_key}")
    if ctx.conversation_id not in charged:
        charged.add(ctx.conversation_id)
        raise ConnectionResetError("the bank hung up")
    return Receipt(reference="C-2")


@tool(approval=Approval())
def pay_shares(fee: Decimal, shares: list[Share], ctx: ToolContext) -> None:
    record(f"{ctx.conversation_id} fee {fee} shares {' '.join(str(share.amount) for share in shares)}")


agent = Agent(
    "shop",
    model=Talker(),
    knowledge=demo.knowledge,
    flows=[
        *demo.flows,
        Flow("credit", action("given", give_credit), reply("done", "Added ${{ amount }}."), inputs=Credit),
        Flow("ship", action("shipped", ship), reply("done", "Shipped."), inputs=Credit),
        Flow("seat", collect("pick", Seat, choices={"seat": Choices("['1A', '2B']", label="{{ item }}")})),
        Flow("wire", action("sent", wire_money), reply("done", "Sent as {{ sent.reference }}."), inputs=Credit),
        Flow("charge", action("paid", charge_card), reply("done", "Charged as {{ paid.reference }}."), inputs=Credit),
        Flow("tip", action("paid", charge_card), reply("done", "Thanks for the tip."), inputs=Credit),
        Flow("transfer", action("sent", transfer), reply("done", "Sent as {{ sent }}."), inputs=Credit),
        Flow("split", action("paid", pay_shares), reply("done", "Split."), inputs=Split),
        Flow(
            "repair",
            collect("plan", Repair, ask="Is this repair covered, and when can we come?", audience="staff"),
            reply("done", "We'll come on {{ visit.isoformat() }}: {{ cover }}, {{ urgent }}."),
        ),
        Flow(
            "fraud",
            collect("who", Login, ask="What's your PIN?"),
            handoff("over", reason="a card may be stolen", queue="security", expires=timedelta(minutes=30)),
            examples=["my card was stolen"],
        ),
    ],
)
