import logging
import threading

import anyio
import pytest
from pydantic import BaseModel, Field, SecretStr

from flowkit import Flow, RecoverableToolError, action, collect, confirm, reply, tool
from tests.support.chat import model, refused

pytestmark = pytest.mark.anyio

PIN = "918273"
MASK = "**********"


class Session(BaseModel):
    token: SecretStr


@pytest.fixture
def seen():
    return []


@pytest.fixture
def flow(seen):
    @tool(read_only=True)
    def check(pin: SecretStr) -> None:
        if pin.get_secret_value() != PIN:
            raise RecoverableToolError(f"bad {pin.get_secret_value()}", say=f"{pin.get_secret_value()} is wrong.")

    @tool(approval=True)
    def unlock(pin: SecretStr, days: int) -> str:
        seen.append((pin.get_secret_value(), days))
        return "open"

    return Flow(
        "unlock",
        collect("c", model(pin=(SecretStr, Field(min_length=4))), ask="Your PIN?"),
        action("checked", check),
        confirm("sure", "Use {{ pin }}?"),
        action("state", unlock, args={"days": "1"}),
        reply("r", "It is {{ state }}."),
    )


async def test_a_secret_reaches_the_tool_and_nothing_else(bot, flow, seen, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    observed = []
    chat = await bot(flow, secret_key="k" * 32, on_event=observed.append)
    await chat.start()
    assert await chat.say("12") == "It needs at least 4 characters. Your PIN?"
    assert await chat.say("564738") == f"{MASK} is wrong. Your PIN?"
    assert await chat.say(f"my PIN is {PIN}") == f"Use {MASK}?"
    await chat.restart()
    [item] = (await chat.send("yes")).interrupts
    assert (item.arguments, await chat.values()) == ({"pin": MASK, "days": 1}, {"pin": MASK, "checked": None})
    on_disk = (await anyio.run_process(["cat", *tmp_path.iterdir()])).stdout
    await chat.answer("approve", value={"pin": MASK, "days": 2})
    await chat.runtime.run_due()
    assert seen == [(PIN, 2)]
    everything = f"{on_disk} {observed} {await chat.events()} {chat.delivered} {caplog.text}"
    assert PIN not in everything and "564738" not in everything


@pytest.mark.parametrize("keys", [(None, None), ("one key", "another key")])
async def test_a_secret_that_cannot_be_opened_after_a_restart_is_asked_for_again(bot, flow, seen, keys):
    chat = await bot(flow, secret_key=keys[0])
    await chat.start()
    await chat.send(PIN)
    chat.options["secret_key"] = keys[1]
    await chat.restart()
    assert await chat.say("yes") == "Your PIN?"
    await chat.send(PIN, "yes")
    assert ((await chat.answer("approve")).text, seen) == ("It is open.", [(PIN, 1)])


async def test_a_lost_secret_that_nothing_needs_is_not_asked_for(bot):
    chat = await bot(
        Flow(
            "f",
            collect("c", model(pin=SecretStr)),
            action("a", lambda pin: None),
            confirm("k", "OK?"),
            reply("r", "Done."),
        )
    )
    await chat.start()
    await chat.send(PIN)
    await chat.restart()
    assert await chat.say("yes") == "Done."


async def test_an_effect_with_a_secret_is_not_repeated_on_the_way_forward(bot, seen):
    def refuse_once(count: int) -> None:
        if count == 1:
            raise RecoverableToolError("no", fields=["count"])

    form = model(count=int, pin=SecretStr)
    chat = await bot(Flow("f", collect("c", form), action("a", lambda pin: seen.append(1)), action("b", refuse_once)))
    await chat.start()
    assert ((await chat.send("1", PIN, "2")).status, seen) == ("active", [1])


async def test_repairs_work_at_a_secret_question_and_are_masked_too(bot, flow, shop):
    chat = await bot(flow, shop.balance())
    await chat.start()
    assert (await chat.say("why do you need it?")).endswith("Your PIN?")
    assert (await chat.say("check my balance", "savings")).endswith("Your PIN?")
    assert (await chat.send("get me a person")).status == "held"
    assert [e.text for e in await chat.events("message") if e.role == "customer"] == [MASK, MASK, "savings", MASK]


@pytest.mark.parametrize("given", [PIN, SecretStr(PIN)])
async def test_secrets_in_inputs_and_results_are_sealed_too(bot, seen, tmp_path, given):
    def log_in(pin: SecretStr) -> Session:
        return Session(token=f"t0ken-{pin.get_secret_value()[::-1]}")

    flow = Flow(
        "f",
        action("session", log_in),
        confirm("k", "OK?"),
        action("a", lambda token: seen.append(token), args={"token": "session.token.get_secret_value()"}),
        inputs=model(pin=SecretStr),
    )
    chat = await bot(flow, secret_key=b"key")
    await chat.start(values={"pin": given})
    await chat.restart()
    await chat.send("yes")
    on_disk = (await anyio.run_process(["cat", *tmp_path.iterdir()])).stdout
    assert (seen, PIN.encode() in on_disk, b"t0ken" in on_disk) == (["t0ken-372819"], False, False)


@pytest.mark.parametrize("overtaken_by", ["a person", "a flow"])
async def test_a_secret_is_masked_even_if_its_question_has_just_been_overtaken(bot, flow, overtaken_by):
    chat = await bot(flow, Flow("rate", collect("c", model(stars=int))))
    await chat.start()
    await (chat.start("rate") if overtaken_by == "a flow" else chat.runtime.take_over("c1"))
    await chat.send(PIN)
    assert PIN not in f"{await chat.events()} {await chat.values()}"


async def test_a_secret_that_an_operator_supplies_is_not_kept_in_the_record(bot, flow):
    chat = await bot(flow)
    await chat.start()
    [item] = (await chat.send("get me a person")).interrupts
    assert (await chat.resume(continue_flow=True, values={"pin": PIN})).text == f"Use {MASK}?"
    assert (await chat.runtime.interrupt(item.id)).value == {"pin": MASK}


async def test_a_late_error_that_repeats_a_secret_is_masked(bot):
    release = threading.Event()

    @tool(timeout=0.02)
    def log_in(pin: SecretStr) -> Session:
        release.wait(30)
        raise ValueError(f"bad {pin.get_secret_value()}")

    chat = await bot(Flow("f", collect("c", model(pin=SecretStr)), action("a", log_in)))
    await chat.start()
    await chat.send(PIN)
    release.set()
    with anyio.fail_after(30):
        async for event in chat.runtime.watch("c1"):
            if event.data.get("late"):
                break
    [item] = await chat.runtime.inbox()
    assert (item.late_result["text"], "substitute" in item.verdicts) == (f"ValueError: bad {MASK}", False)


async def test_what_staff_type_in_place_of_a_secret_argument_is_refused_and_not_kept(bot):
    @tool(approval=True)
    def unlock(pin: SecretStr, door: int) -> None: ...

    chat = await bot(Flow("f", collect("c", model(pin=SecretStr)), action("a", unlock, args={"door": "1"})))
    await chat.start()
    [item] = (await chat.send("tulip99")).interrupts
    with refused("invalid_value", "pin"):
        await chat.runtime.answer(item.id, "approve", value={"pin": "daisy77", "door": 2})
    for _ in range(2):
        await chat.runtime.answer(item.id, "approve", value={"pin": MASK, "door": 2})
    assert "daisy77" not in repr((await chat.events(), await chat.runtime.interrupt(item.id)))


async def test_an_edit_beside_a_secret_is_refused_and_a_secret_default_is_masked(bot):
    class Payee(BaseModel):
        iban: str
        pin: SecretStr

    key = SecretStr("daisy77")

    @tool(read_only=True)
    def find() -> Payee:
        return Payee(iban="GB1", pin=PIN)

    @tool(approval=True)
    def pay(payee: Payee, key: SecretStr = key) -> None: ...

    chat = await bot(Flow("f", action("payee", find), action("a", pay)))
    [item] = (await chat.start()).interrupts
    assert item.response_schema["properties"]["key"]["default"] == MASK
    with refused("invalid_value", "payee"):
        await chat.runtime.answer(item.id, "approve", value={"payee": {"iban": "GB2", "pin": MASK}})
