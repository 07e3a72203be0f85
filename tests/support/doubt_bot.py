"""A bot whose payment is made, and then loses its reply. A file named `hang` makes it outlast its time-out instead."""

from pathlib import Path

from flowkit import Agent, Approval, Flow, ToolContext, action, confirm, reply, tool
from tests.support.process_bot import hang, pay_out, record


@tool(timeout=1)
def charge(ctx: ToolContext) -> str:
    record(f"{ctx.conversation_id} {ctx.idempotency_key}")
    if Path("hang").exists():
        hang()
        return "C1"
    raise ConnectionResetError("the bank's gateway went away")


@tool(approval=Approval(audience="customer"))
def tip(ctx: ToolContext) -> str:
    return charge(ctx)


agent = Agent(
    "support",
    flows=[
        Flow("buy", confirm("check", "Buy it?"), action("paid", charge), reply("done", "Bought."), examples=["buy it"]),
        Flow("tip", action("tipped", tip), reply("done", "Tipped."), examples=["leave a tip"]),
        Flow("payout", action("receipt", pay_out), reply("done", "Paid {{ receipt }}."), examples=["pay me out"]),
    ],
)
