"""The shop's back end, which is made up.

Every customer has the same three orders to try things on. What happens to them is kept in the customer's working
memory, so it is in the runtime's store and outlasts a restart. A customer is a user, or else one conversation.
"""

from datetime import date, timedelta
from decimal import Decimal

from pydantic import BaseModel

from flowkit.authoring.tools import RecoverableToolError, ToolContext, tool


class Order(BaseModel):
    id: str
    item: str
    total: Decimal
    arrives: date | None = None
    """None once it has been delivered."""
    refund: str | None = None


class Receipt(BaseModel):
    id: str


class Window(BaseModel):
    name: str
    hours: str


# Item, total, and days until delivery.
STOCK = {
    "AB-1234": ("blue kettle", Decimal("42.50"), None),
    "CD-5678": ("desk lamp", Decimal("89.00"), 3),
    "EF-9012": ("oak dining table", Decimal("1250.00"), None),
}

# Name, hours, and the hour at which it ends.
_WINDOWS = [("Morning", "8 to noon", 12), ("Afternoon", "noon to 5", 17), ("Evening", "5 to 9", 21)]
_SATURDAY, _SUNDAY = 5, 6


@tool(read_only=True)
def find_order(order_id: str, ctx: ToolContext) -> Order:
    if order_id not in STOCK:
        raise RecoverableToolError("no such order", fields=["order_id"], say=f"I can't find order {order_id}.")
    item, total, days = STOCK[order_id]
    today = ctx.now.date()
    arrives = None if days is None else today + timedelta(days=days)
    if moved := ctx.memory.get(f"delivery of {order_id}"):
        arrives = day if (day := date.fromisoformat(moved)) >= today else None
    return Order(id=order_id, item=item, total=total, arrives=arrives, refund=ctx.memory.get(f"refund of {order_id}"))


@tool(approval=lambda order: order.total > 1000)
async def pay_refund(order: Order, ctx: ToolContext) -> Receipt:
    """Pay an order's total back to the customer."""
    _refuse_if_refunded(order, ctx)
    ctx.say("One moment while I send that.")
    receipt = Receipt(id=f"RF-{ctx.idempotency_key[-6:].upper()}")
    ctx.remember(f"refund of {order.id}", receipt.id, scope="user")
    return receipt


@tool(read_only=True)
def find_windows(day: date, ctx: ToolContext) -> list[Window]:
    if day.weekday() == _SUNDAY:
        raise RecoverableToolError("no deliveries on Sundays", fields=["day"], say="We don't deliver on Sundays.")
    if day > ctx.now.date() + timedelta(days=30):
        raise RecoverableToolError("too far ahead", fields=["day"], say="I can only book up to 30 days ahead.")
    windows = [
        Window(name=name, hours=hours)
        for name, hours, end in (_WINDOWS[:2] if day.weekday() == _SATURDAY else _WINDOWS)
        if (day, end) > (ctx.now.date(), ctx.now.hour)
    ]
    if not windows:
        raise RecoverableToolError("no slot is left", fields=["day"], say="That day's delivery times have passed.")
    return windows


@tool(idempotent=True)
def move_delivery(order: Order, day: date, window: Window, ctx: ToolContext) -> None:
    _refuse_if_refunded(order, ctx)
    if window not in find_windows(day, ctx):
        stale = ["day", "windows", "window"]  # Naming `windows` has the flow look them up again.
        raise RecoverableToolError("the slot has passed", fields=stale, say="That time has passed.")
    ctx.remember(f"delivery of {order.id}", day.isoformat(), scope="user")


def _refuse_if_refunded(order: Order, ctx: ToolContext) -> None:
    """Check the shop's own record, as `order` may have been looked up before the refund."""
    if reference := ctx.memory.get(f"refund of {order.id}"):
        say = f"Order {order.id} has already been refunded. The reference is {reference}."
        raise RecoverableToolError("already refunded", fields=["order_id"], say=say)
