"""The shop's three flows."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from flowkit.authoring.builders import action, collect, confirm, decide, reply
from flowkit.authoring.fields import Choices, FutureDate, Synonyms
from flowkit.authoring.flow import Flow
from flowkit.authoring.nodes import END
from flowkit.demo.shop import Window, find_order, find_windows, move_delivery, pay_refund


class WhichOrder(BaseModel):
    order_id: str = Field(
        pattern=r"^[A-Z]{2}-\d{4}$",
        title="order number",
        description="It lets me find your order. It's in your confirmation email, and looks like AB-1234.",
    )


class Why(BaseModel):
    reason: Annotated[
        Literal["damaged", "late", "wrong item"],
        Synonyms(
            {
                "damaged": ["broken", "broke", "cracked", "smashed", "dented", "faulty", "doesn't work"],
                "late": ["delayed", "never came", "never arrived", "too slow", "took too long"],
                "wrong item": ["not what I ordered", "wrong one", "wrong colour", "wrong color", "wrong size"],
            }
        ),
    ] = Field(description="It tells our warehouse what to put right.")


class NewDay(BaseModel):
    day: FutureDate = Field(description="I'll check which delivery times are free that day.")


class NewWindow(BaseModel):
    window: Window = Field(title="time", description="Somebody needs to be in to sign for it.")


which_order = collect("which_order", WhichOrder, ask="What's the order number?")

refund = Flow(
    "refund",
    which_order,
    action("order", find_order),
    decide("new", {"refunded": "order.refund"}),
    collect("why", Why, ask="What went wrong with the {{ order.item }}: damaged, late or wrong item?"),
    confirm("check", "Refund ${{ order.total }} for the {{ order.item }} ({{ order_id }}, {{ reason }})?"),
    action("receipt", pay_refund),
    reply("done", "Done. ${{ order.total }} is on its way back to you. Your reference is {{ receipt.id }}.", next=END),
    reply("refunded", "That order has already been refunded. The reference is {{ order.refund }}."),
    description="Refund an order",
    examples=[
        "I want a refund",
        "can I get my money back",
        "I'd like to return something",
        "my order arrived damaged",
        "it came broken and I want my money",
        "you sent the wrong item",
    ],
)

order_status = Flow(
    "order_status",
    which_order,
    action("order", find_order),
    reply(
        "status",
        "{% if order.refund %}The {{ order.item }} has been refunded (reference {{ order.refund }})."
        "{% elif order.arrives %}The {{ order.item }} is on its way, and arrives on {{ order.arrives }}."
        "{% else %}The {{ order.item }} has been delivered.{% endif %}",
    ),
    description="Track an order",
    examples=[
        "where is my order",
        "track my parcel",
        "order status",
        "when will my package arrive",
        "has it shipped yet",
        "where is it",
    ],
)

rebook = Flow(
    "rebook_delivery",
    which_order,
    action("order", find_order),
    decide("on_its_way", {"refunded": "order.refund", "delivered": "not order.arrives"}),
    collect("new_day", NewDay, ask="The {{ order.item }} is due on {{ order.arrives }}. Which day suits you better?"),
    action("windows", find_windows),
    collect(
        "new_window",
        NewWindow,
        ask="What time on {{ day }}?",
        choices={"window": Choices("windows", label="{{ item.name }} ({{ item.hours }})")},
    ),
    confirm("check", "Deliver the {{ order.item }} on {{ day }}, {{ window.hours }}?"),
    action("moved", move_delivery),
    reply("done", "Done. It will come on {{ day }}, {{ window.hours }}.", next=END),
    reply("delivered", "The {{ order.item }} has already been delivered, so there's nothing to move.", next=END),
    reply("refunded", "The {{ order.item }} has been refunded, so there's no delivery to move."),
    description="Change a delivery date",
    examples=[
        "change my delivery date",
        "reschedule the delivery",
        "rebook my delivery",
        "can you deliver on another day",
        "move my delivery",
        "move it to Friday",
        "I won't be home",
    ],
)
