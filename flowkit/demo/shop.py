"""The shop's back end, made up and kept in memory. Each conversation sees a shop of its own."""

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

_changed: dict[tuple[str, str], Order] = {}


@tool(read_only=True)
def find_order(order_id: str, ctx: ToolContext) -> Order:
    if order_id not in STOCK:
        raise RecoverableToolError("no such order", fields=["order_id"], say=f"I can't find order {order_id}.")
    item, total, days = STOCK[order_id]
    arrives = None if days is None else ctx.now.date() + timedelta(days=days)
    return _changed.get((ctx.conversation_id, order_id)) or Order(id=order_id, item=item, total=total, arrives=arrives)


@tool(approval=lambda order: order.total > 1000)
async def pay_refund(order: Order, ctx: ToolContext) -> Receipt:
    """Pay an order's total back to the customer."""
    ctx.say("One moment while I send that.")
    receipt = Receipt(id=f"RF-{ctx.idempotency_key[-6:].upper()}")
    _changed[ctx.conversation_id, order.id] = order.model_copy(update={"refund": receipt.id})
    return receipt


@tool(read_only=True)
def find_windows(day: date, ctx: ToolContext) -> list[Window]:
    if day.weekday() == 6:
        raise RecoverableToolError("no deliveries on Sundays", fields=["day"], say="We don't deliver on Sundays.")
    if day > ctx.now.date() + timedelta(days=30):
        raise RecoverableToolError("too far ahead", fields=["day"], say="I can only book up to 30 days ahead.")
    windows = [Window(name="Morning", hours="8 to noon"), Window(name="Afternoon", hours="noon to 5")]
    return windows if day.weekday() == 5 else [*windows, Window(name="Evening", hours="5 to 9")]


@tool(idempotent=True)
def move_delivery(order: Order, day: date, ctx: ToolContext) -> None:
    _changed[ctx.conversation_id, order.id] = order.model_copy(update={"arrives": day})
