"""An internet provider's triage, billing and technical agents.

Try "I was charged twice on INV-1002", then "my internet is down". With no model, flows pass the customer on. With one,
the agents also talk, look things up and choose where the customer belongs.

flowkit chat --app examples.team:team
TEAM_MODEL=ollama:llama3.2 flowkit chat --app examples.team:team
"""

import os
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, Field

from flowkit import (
    END,
    Agent,
    Briefing,
    Flow,
    RecoverableToolError,
    ToolContext,
    action,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)


class Invoice(BaseModel):
    id: str
    amount: Decimal
    charges: int


class WhichInvoice(BaseModel):
    invoice_id: str = Field(pattern=r"^INV-\d{4}$", title="invoice number")


class Address(BaseModel):
    postcode: str = Field(pattern=r"^\d{5}$")


INVOICES = [Invoice(id="INV-1001", amount="30.00", charges=1), Invoice(id="INV-1002", amount="30.00", charges=2)]


@tool(read_only=True)
def list_invoices() -> list[Invoice]:
    """The customer's recent invoices, with how many times each was charged."""
    return INVOICES


@tool(read_only=True)
def find_invoice(invoice_id: str) -> Invoice:
    for invoice in INVOICES:
        if invoice.id == invoice_id:
            return invoice
    raise RecoverableToolError("no such invoice", fields=["invoice_id"], say="I can't find that invoice.")


@tool
def reverse_charge(invoice: Invoice) -> str:
    return f"REV-{invoice.id[-4:]}"


@tool(approval=True)
def give_credit(amount: Decimal, reason: str) -> str:
    """Give a goodwill credit. A colleague approves each one."""
    return f"A credit of ${amount} is on the account."


@tool(read_only=True)
def find_outage(postcode: str, ctx: ToolContext) -> bool:
    """Whether the network is down at a five-digit postcode."""
    ctx.remember("postcode", postcode, scope="user")
    return postcode.startswith("9")


def hide_cards(text: str) -> str:
    return re.sub(r"\b(?:\d[ -]?){12,18}\d\b", "[card number]", text)


def latest_message_only(briefing: Briefing) -> Briefing:
    """The technical agent has no need to know what anybody owes."""
    return replace(briefing, reason="a technical problem", summary="", history=[])


CHARGED_TWICE = ["I was charged twice", "double charge on my card", "you billed me two times"]
NO_INTERNET = ["my internet is down", "no connection", "is there an outage"]

double_charge = Flow(
    "double_charge",
    collect("which", WhichInvoice, ask="What's the invoice number?"),
    action("invoice", find_invoice),
    decide("twice", {"once": "invoice.charges < 2"}),
    confirm(
        "check",
        "{{ invoice.id }} was charged {{ invoice.charges }} times. Shall I put ${{ invoice.amount }} back?",
    ),
    action("reference", reverse_charge),
    reply(
        "done",
        "Done. Your reference is {{ reference }}.",
        prompt="Apologise in one sentence, and say that the money is on its way with reference {{ reference }}.",
        next=END,
    ),
    reply("once", "{{ invoice.id }} was only charged once."),
    description="Reverse a double charge",
    examples=CHARGED_TWICE,
)

outage = Flow(
    "outage",
    collect("where", Address, ask="What's your postcode?"),
    action("down", find_outage),
    decide("whose", {"ours": "down"}),
    handoff("engineer", reason="no outage at {{ postcode }}, so it may be their line", queue="engineers", next=END),
    reply("ours", "The network is down in your area, and we're working on it."),
    description="Check for an outage",
    examples=NO_INTERNET,
)

to_billing = Flow("to_billing", handoff("over", to="billing"), description="Bills", examples=CHARGED_TWICE)
to_technical = Flow("to_technical", handoff("over", to="technical"), description="Connection", examples=NO_INTERNET)


def agents(model: object = None) -> list[Agent]:
    shared = {"model": model, "input_guards": [hide_cards]}
    return [
        Agent(
            "triage",
            flows=[to_billing, to_technical],
            instructions="You answer for an internet provider. Find out what the customer needs, and pass them on.",
            handoffs=["billing", "technical"],
            **shared,
        ),
        Agent(
            "billing",
            description="Invoices, charges and credits",
            flows=[double_charge, to_technical],
            instructions="You explain an internet provider's invoices. Offer a credit only if we were at fault.",
            tools=[list_invoices, give_credit],
            handoffs=["technical"],
            **shared,
        ),
        Agent(
            "technical",
            description="Outages, Wi-Fi and routers",
            flows=[outage, to_billing],
            instructions="You help with an internet provider's connections. Suggest one step at a time.",
            tools=[find_outage],
            knowledge=Path(__file__).with_name("router_help"),
            handoffs=["billing"],
            input_filter=latest_message_only,
            **shared,
        ),
    ]


team = agents(os.environ.get("TEAM_MODEL") or None)
