"""The bot behind the server's tests. Its ledger is a file, and a file named `hang` holds it up."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field, SecretStr

from flowkit import REVIEW, Agent, Approval, Block, Flow, ToolContext, action, collect, confirm, reply, tool
from flowkit.models.requests import Client, ModelFailure, Response, ToolCall
from tests.support.parcels import move
from tests.support.process_bot import hang, record
from tests.support.shop import Shop


class Gift(BaseModel):
    amount: Decimal = Field(le=100)


class Login(BaseModel):
    pin: SecretStr


class Seat(BaseModel):
    side: Literal["window", "aisle"]
    row: int = Field(ge=1, le=30)


def fee() -> int:
    return 2


@tool(approval=Approval(audience="customer"))
def donate(amount: Decimal, fee: int, ctx: ToolContext) -> str:
    """Give to charity."""
    record(f"{ctx.conversation_id} gave {amount}+{fee}")
    return "internal-ref-7"


@tool(approval=True)
def pay_out(amount: Decimal, ctx: ToolContext) -> str:
    record(f"{ctx.conversation_id} got {amount}")
    return "P1"


def work(ctx: ToolContext) -> None:
    ctx.say("Working.")
    record(f"{ctx.conversation_id} working")
    hang()


@tool(approval=Approval(audience="customer"))
def charge(ctx: ToolContext) -> str:
    work(ctx)
    raise RuntimeError("declined")


@tool(approval=Approval(audience="customer"))
def sign(pin: SecretStr, words: str, ctx: ToolContext) -> None:
    record(f"{ctx.conversation_id} signed {words} with {pin.get_secret_value()}")


@tool(timeout=0.05)
def transfer(amount: Decimal, ctx: ToolContext) -> str:
    """Send money by a slow bank."""
    record(f"{ctx.conversation_id} sending {amount} as {ctx.idempotency_key}")
    hang()
    return "T-1"


class Card(BaseModel):
    words: str


def explode() -> None:
    raise RuntimeError("hunter2")


class Talker(Client):
    name = provider = "talker"

    async def request(self, prompt, on_delta):
        last = prompt.messages[-1]
        if prompt.purpose != "talk":
            return Response('{"intent": "other"}')
        if last.text == "two gifts":
            return Response(calls=[ToolCall(str(n), "donate", {"amount": n, "fee": 0}) for n in (1, 2)])
        if last.text == "two payouts":
            return Response(calls=[ToolCall(str(n), "pay_out", {"amount": n}) for n in (1, 2)])
        on_delta("reasoning", "private thought")
        for word in (words := ["Well ", "now, ", "then."]):
            on_delta("text", word)
        if last.text == "break off":
            raise ModelFailure("cut_off", "half")
        return Response("".join(words), "private thought")


agent = Agent(
    "support",
    model=Talker(),
    tools=[donate, pay_out],
    input_guards=[lambda text: Block("rude") if "idiot" in text else None],
    flows=[
        Shop().refund(),
        move(),
        Flow(
            "gift",
            collect("how_much", Gift, ask="How much?"),
            action("fee", fee),
            action("given", donate),
            reply("done", "Gave {{ amount }}."),
            examples=["donate"],
        ),
        Flow("payout", action("receipt", pay_out), reply("done", "Paid."), inputs=Gift, returns="receipt"),
        Flow("transfer", action("sent", transfer), reply("done", "Sent as {{ sent }}."), inputs=Gift),
        Flow("double", reply("done", "Doubled."), inputs=Gift, returns="amount * 2"),
        Flow("slow", action("a", work), reply("done", "Worked."), examples=["work hard"]),
        Flow("buy", action("paid", charge, on_error=REVIEW), reply("done", "Shipped."), examples=["buy it"]),
        Flow("sign", collect("who", Login, ask="PIN?"), collect("what", Card), action("s", sign), examples=["sign it"]),
        Flow(
            "check", collect("who", Login, ask="PIN?"), action("a", tool(read_only=True)(work)), examples=["check me"]
        ),
        Flow("broken", action("a", explode), examples=["explode"]),
        Flow(
            "seat",
            collect("who", Login, ask="PIN?"),
            collect("where", Seat, ask="Which side and row?"),
            confirm("check", "{{ side }} in row {{ row }}?"),
            reply("done", "Seated."),
            examples=["pick a seat"],
        ),
    ],
)
