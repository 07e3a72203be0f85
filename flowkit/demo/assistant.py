"""The shop's agent: the same flows and help pages, with a model or without."""

from pathlib import Path

from flowkit.authoring.agent import Agent
from flowkit.demo.flows import order_status, rebook, refund
from flowkit.demo.shop import find_order
from flowkit.demo.translations import TRANSLATIONS


def shop(model: str | None = None) -> Agent:
    return Agent(
        "shop",
        flows=[refund, order_status, rebook],
        knowledge=Path(__file__).with_name("help"),
        translations=TRANSLATIONS,
        model=model,
        instructions="You are the assistant of a small shop for things for the home. Talk only about the shop.",
        tools=[find_order],
    )


agent = shop()
