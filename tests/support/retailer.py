"""A retailer's bot, with an identity check, lists that are looked up, and flows that are easy to confuse."""

from datetime import date
from inspect import Parameter, Signature
from typing import Annotated, Literal

from pydantic import Field

from flowkit import Approval, Choices, Email, Flow, FutureDate, PersonName, action, call, collect, confirm, reply, tool
from tests.support.chat import model

ASK_ORDER = "What's the order number?"
ASK_REASON = "What went wrong?"
ASK_ADDRESS = "What's the new address?"
ORDER = model(order_id=(str, Field(pattern=r"^[A-Z]{2}-\d{4}$", title="order number")))
LAMPS = [
    "black, 4 hours, not resistant, $49.10",
    "black, 6 hours, resistant, $55.00",
    "white, 4 hours, resistant, $52.00",
]


def lookup(name, result):
    return action(name, tool(read_only=True)(lambda: result))


class Retailer:
    def __init__(self):
        self.done = []

    def _does(self, name, *fields, **options):
        def run(**values):
            self.done.append((name, *(values[field] for field in fields)))

        run.__signature__ = Signature([Parameter(field, Parameter.KEYWORD_ONLY) for field in fields])
        run.__name__ = name
        return action("result", tool(**options)(run))

    def refund(self, **options):
        return Flow(
            "refund",
            collect("which", ORDER, ask=ASK_ORDER),
            collect("why", model(reason=Literal["damaged", "late", "wrong item"]), ask=ASK_REASON),
            confirm("check", "Refund {{ order_id }} ({{ reason }})?"),
            self._does("refund", "order_id", "reason", **options),
            reply("done", "Refunded {{ order_id }}."),
            description="Get a refund",
            examples=["I want a refund", "can I get my money back", "refund my order", "return an item"],
        )

    def approved_refund(self):
        return self.refund(approval=Approval())

    def track(self):
        return Flow(
            "track",
            collect("which", ORDER, ask=ASK_ORDER),
            reply("status", "{{ order_id }} is on its way."),
            description="Track an order",
            examples=["where is my order", "track my parcel", "has my order shipped", "where is it"],
        )

    def exchange(self):
        return Flow(
            "exchange",
            collect("which", ORDER, ask=ASK_ORDER),
            lookup("lamps", LAMPS),
            collect("new", model(lamp=str), ask="Which one instead?", choices={"lamp": Choices("lamps")}),
            lookup("methods", ["gift card"]),
            collect("pay", model(method=str), ask="How will you pay?", choices={"method": Choices("methods")}),
            reply("done", "{{ order_id }}: {{ lamp }} by {{ method }}."),
            description="Exchange an item",
            examples=["exchange an item", "I want to exchange it", "swap it for another colour"],
        )

    def address(self):
        return Flow(
            "address",
            collect("new", model(address=str), ask=ASK_ADDRESS),
            reply("done", "Moved to {{ address }}."),
            description="Change an address",
            examples=["change my address", "I have moved house", "update my delivery address"],
        )

    def orders(self):
        identify = Flow("identify", collect("who", model(email=Email), ask="Your email?"), returns="email")
        return Flow(
            "orders",
            call("customer", identify),
            reply("list", "Orders of {{ customer }}."),
            examples=["show my orders", "list my past purchases"],
        )

    def cancel(self):
        return Flow(
            "cancel_order",
            lookup("orders", ["W111", "W222"]),
            collect("which", model(order=str), ask="Which order?", choices={"order": Choices("orders")}),
            confirm("check", "Cancel order {{ order }}?"),
            self._does("cancel", "order"),
            reply("done", "Cancelled {{ order }}."),
            description="Cancel an order",
            examples=["cancel my order", "I want to cancel an order"],
        )

    def send_back(self):
        items = ["Skateboard (bamboo)", "Vacuum", "Skateboard (plastic)", "Watch", "Toaster"]
        return Flow(
            "send_back",
            lookup("items", items),
            collect("what", model(chosen=list[str]), ask="Which items?", choices={"chosen": Choices("items")}),
            confirm("check", "Return {{ chosen }}?"),
            self._does("send_back", "chosen"),
            examples=["send things back"],
        )

    def account(self):
        form = model(name=PersonName, zip=Annotated[str, Field(pattern=r"^\d{5}$")])
        return Flow(
            "account",
            collect("who", form, ask="Your name and zip code?"),
            reply("done", "{{ name }} of {{ zip }}."),
            examples=["find my account", "I can't log in to my account"],
        )

    def rebook(self):
        @tool(read_only=True)
        def find_slots(day: date) -> list[str]:
            return [f"{part} {day.day}" for part in ("Morning", "Evening")]

        slots = Choices("slots", label="{{ item.split()[0] }}")
        return Flow(
            "rebook",
            collect("which", ORDER, ask=ASK_ORDER),
            collect("new_day", model(day=FutureDate), ask="Which day?"),
            action("slots", find_slots),
            collect("new_slot", model(slot=str), ask="Which slot?", choices={"slot": slots}),
            confirm("check", "{{ day }}, {{ slot }}?"),
            self._does("rebook", "order_id", "slot"),
            reply("done", "Moved."),
            description="Change a delivery date",
            examples=["reschedule my delivery", "rebook the delivery", "deliver on another day"],
        )

    def all(self):
        flows = (self.refund, self.track, self.exchange, self.address, self.orders, self.send_back, self.account)
        return [flow() for flow in (*flows, self.rebook)]
