from typing import Literal

import pytest
from pydantic import BaseModel, SecretStr, field_validator

from flowkit import END, Agent, Flow, Runtime, action, collect, confirm, reply, tool
from tests.support.chat import model, of_type
from tests.support.shop import CONFIRM, DONE, Claim

pytestmark = pytest.mark.anyio


class Narrower(Claim):
    reason: Literal["late"]


class Stricter(Claim):
    @field_validator("order_id")
    @classmethod
    def recent(cls, value):
        raise ValueError("too old")


class Wider(Claim):
    count: int


class WithDefault(Claim):
    count: int = 1


CHANGES = {
    "node renamed": lambda shop: shop.refund(check="are_you_sure"),
    "flow removed": lambda shop: shop.balance(),
    "type narrowed": lambda shop: shop.refund(claim=Narrower),
    "validator added": lambda shop: shop.refund(claim=Stricter),
    "confirm became an action": lambda shop: Flow("refund", action("check", lambda: shop.refunds.append("!"))),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_a_flow_that_cannot_go_on_goes_to_a_person_with_a_note(chat, shop, change):
    await chat.send("refund AB-1234, damaged")
    await chat.restart(CHANGES[change](shop))
    turn = await chat.send("yes")
    assert (turn.status, shop.refunds) == ("held", [])
    assert "cannot go on" in of_type(turn.events, "note")[0].text
    assert turn.interrupts[0].values["order_id"] == "AB-1234"
    assert (await chat.resume(continue_flow=True)).status == "active"


async def test_a_new_required_field_is_asked_for_and_the_confirm_repeated(chat, shop):
    await chat.send("refund AB-1234, damaged")
    await chat.restart(shop.refund(claim=Wider))
    assert await chat.say("yes") == "Could you tell me the count?"
    assert await chat.say("2") == CONFIRM
    assert (await chat.say("yes"), shop.lookups) == (DONE, ["AB-1234"])


async def test_a_new_optional_field_changes_nothing(chat, shop):
    await chat.send("refund AB-1234, damaged")
    await chat.restart(shop.refund(claim=WithDefault))
    assert await chat.say("yes") == DONE


async def test_a_new_field_never_makes_an_effect_run_again(bot):
    paid = []

    def flow(form):
        return Flow(
            "f", collect("c", form), action("a", lambda size, count=0: paid.append(size)), confirm("more", "OK?")
        )

    chat = await bot(flow(model(size=int)))
    await chat.start()
    await chat.send("1")
    await chat.restart(flow(model(size=int, count=int)))
    assert await chat.say("yes", "5") == "OK?"
    assert paid == [1]


async def test_a_result_that_no_longer_fits_its_type_goes_to_a_person(bot):
    class New(BaseModel):
        code: int

    def old() -> str:
        return "x"

    def new() -> New: ...

    chat = await bot(Flow("f", action("a", old), confirm("c", "OK?"), reply("r", "Done.")))
    await chat.start()
    await chat.restart(Flow("f", action("a", new), confirm("c", "OK?"), reply("r", "Done.")))
    assert (await chat.send("yes")).status == "held"


async def test_a_renamed_agent_carries_on(chat, shop):
    await chat.send("refund AB-1234, damaged")
    async with Runtime(Agent("helpdesk", flows=[shop.refund()]), store=chat.url, clock=lambda: chat.now) as runtime:
        assert (await runtime.send("c1", "yes")).text == DONE
        assert (await runtime.conversation("c1")).agent == "helpdesk"


@pytest.mark.parametrize("change", ["a new field", "a lost secret"])
async def test_no_change_asks_again_for_what_staff_have_denied(bot, change):
    @tool(approval=True)
    def pay() -> None: ...

    def log(pin: SecretStr) -> None: ...

    def payout(**more):
        return Flow(
            "payout",
            collect("who", model(pin=SecretStr, **more)),
            action("paid", pay, on_denied="denied", next=END),
            reply("denied", "Turned down.", next=END if change == "a new field" else None),
            action("logged", log),
        )

    chat = await bot(payout())
    await chat.start()
    await chat.send("4821")
    await chat.restart(payout(count=int) if change == "a new field" else payout())
    assert (await chat.answer("deny")).text.startswith("Turned down.")
    await chat.send("4821")
    assert [event.data["kind"] for event in await chat.events("interrupt")].count("approval") == 1
