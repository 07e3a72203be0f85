"""A list of choices that is too long to show in full."""

import pytest
from pydantic import BaseModel

from flowkit import Agent, Choices, Flow, action, collect, reply, tool
from flowkit.testing import Chat


class Pick(BaseModel):
    item: str


@tool(read_only=True)
def stock() -> list[str]:
    return ["Blue kettle", *(f"Mug {number}" for number in range(1001, 1120)), "Red kettle"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("the red kettle", "Took Red kettle."),
        ("the kettle", "Did you mean Blue kettle or Red kettle?"),
        ("the last one", "Took Mug 1099."),
    ],
)
def test_an_item_that_is_not_listed_is_not_mistaken_for_one_that_is(text, answer):
    pick = collect("pick", Pick, choices={"item": Choices("items")})
    flow = Flow("buy", action("items", stock), pick, reply("done", "Took {{ item }}."))
    with Chat(Agent("shop", flows=[flow])) as chat:
        assert chat.start("buy").text.endswith("\n100. Mug 1099")
        assert chat.send(text).text == answer
