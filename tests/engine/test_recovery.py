from typing import Literal

import pytest
from pydantic import Field

from flowkit import (
    END,
    HANDOFF_TO_HUMAN_MESSAGE,
    Choices,
    Flow,
    RecoverableToolError,
    action,
    collect,
    confirm,
    decide,
    reply,
    tool,
)
from tests.support.chat import model, of_type
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE, NOT_FOUND, Claim

pytestmark = pytest.mark.anyio

ID = (str, Field(pattern=r"^[A-Z]{2}-\d{4}$"))


def fails(times=1, **options):
    calls = []

    def check() -> None:
        calls.append(1)
        if len(calls) <= times:
            raise RecoverableToolError("staff only", **options)

    return check


async def test_the_five_turn_refund(chat, shop, snapshot):
    await chat.send("I want a refund", "ZZ-0000", "damaged", "AB-1234", "yes")
    assert shop.refunds == [("AB-1234", "damaged")]
    assert await chat.transcript() == snapshot
    assert [(event.seq, event.type, event.audience) for event in await chat.events()] == snapshot


async def test_a_value_from_turns_and_a_restart_ago_is_asked_again_and_the_rest_stay(bot, shop):
    flow = Flow(
        "refund",
        collect("which", model(order_id=ID), ask=ASK_ORDER),
        collect("why", model(reason=Literal["damaged", "late"], count=int), ask={"reason": ASK_REASON}),
        action("order", shop.find_order),
        reply("done", "{{ order.id }} {{ reason }} {{ count }}"),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.send("ZZ-0000", "late")
    await chat.restart()
    assert await chat.say("2") == f"{NOT_FOUND} {ASK_ORDER}"
    assert await chat.values() == {"reason": "late", "count": 2}
    assert await chat.say("AB-1234") == "AB-1234 late 2"


async def test_without_fields_the_whole_of_the_last_collect_is_cleared(bot):
    flow = Flow(
        "f",
        collect("first", model(count=int), ask="How many?"),
        collect("claim", Claim, ask={"order_id": ASK_ORDER, "reason": ASK_REASON}),
        action("checked", fails()),
    )
    chat = await bot(flow)
    await chat.start()
    turn = await chat.send("3", "AB-1234 late")
    assert turn.text == f"That didn't work. {ASK_ORDER}"
    assert await chat.values() == {"count": 3}
    [note] = of_type(turn.events, "note")
    assert note.audience == "staff" and "'checked'" in note.text and "staff only" in note.text
    assert not of_type(turn.events, "error")
    assert await chat.say("AB-1234") == ASK_REASON


async def test_the_same_value_again_calls_the_tool_again(chat, shop):
    await chat.send("refund GH-3456, late")
    shop.totals["GH-3456"] = "5.00"
    assert await chat.say("GH-3456") == "Refund 5.00 for GH-3456?"
    assert shop.lookups == ["GH-3456", "GH-3456"]


async def test_three_bad_values_are_two_single_re_asks_and_then_a_person(chat, shop):
    for text in ("refund ZZ-0001, late", "ZZ-0002"):
        turn = await chat.send(text)
        assert [e.text for e in turn.events if e.role == "bot"] == [f"{NOT_FOUND} {ASK_ORDER}"]
    turn = await chat.send("ZZ-0003")
    assert turn.status == "held" and HANDOFF_TO_HUMAN_MESSAGE in turn.text
    assert len(of_type(turn.events, "error")) == 1


async def test_three_values_that_the_model_rejects_end_with_a_person_and_never_move_on(bot):
    seen = []
    flow = Flow(
        "f",
        collect("c", model(size=(int, Field(le=8)), name=str), ask={"size": "How many?"}),
        action("a", lambda: seen.append(1)),
    )
    chat = await bot(flow)
    await chat.start()
    assert [await chat.say("9"), await chat.say("10")] == ["It can be at most 8. How many?"] * 2
    assert (await chat.send("11")).status == "held"
    assert seen == []


async def test_starting_over_does_not_reset_the_count_but_a_success_does(chat):
    await chat.send("refund ZZ-0001, late", "ZZ-0002", "AB-1234", "cancel")
    assert (await chat.send("refund ZZ-0003, late", "cancel", "refund ZZ-0004, late")).status == "active"
    assert (await chat.send("cancel", "refund ZZ-0005, late")).status == "held"


async def test_with_no_collect_to_return_to_it_is_fatal(bot):
    chat = await bot(
        Flow("f", action("a", fails(), on_error="sorry"), reply("ok", "OK", next=END), reply("sorry", "Later."))
    )
    turn = await chat.start()
    assert turn.text == "Sorry, something went wrong on my side. Later."
    assert "staff only" in of_type(turn.events, "error")[0].text


async def test_going_forward_redoes_only_what_changed_and_confirms_again(bot):
    calls = []

    def charge(count: int) -> str:
        calls.append(f"charge {count}")
        return f"C{count}"

    @tool(read_only=True)
    def zone(order_id: str) -> str:
        calls.append(f"zone {order_id}")
        return order_id[:2]

    flow = Flow(
        "f",
        collect("c", model(order_id=ID, count=int), ask="Which, and how many?"),
        reply("noted", "{{ count }} noted."),
        action("payment", charge),
        action("area", zone),
        confirm("check", "Ship to {{ area }}?"),
        action("shipped", fails(fields=["order_id"])),
        reply("done", "{{ payment }} {{ area }}"),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.send("AB-1234", "2", "yes")
    await chat.restart()
    assert await chat.say("CD-5678") == "Ship to CD?"
    assert await chat.say("yes") == "C2 CD"
    assert calls == ["charge 2", "zone AB-1234", "zone CD-5678"]


async def test_an_effect_is_not_repeated_when_the_customer_returns_to_an_earlier_value(bot):
    charged = []
    flow = Flow(
        "f",
        collect("c", model(count=int), ask="How many?"),
        action("payment", lambda count: charged.append(count)),
        action("checked", fails(times=2)),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.send("1", "2", "1")
    assert charged == [1, 2]


async def test_fields_may_name_a_parameter_that_args_remaps(bot):
    def check(ref: str) -> None:
        raise RecoverableToolError("bad", fields=["ref"])

    flow = Flow(
        "f", collect("c", Claim, ask={"order_id": ASK_ORDER}), action("a", check, args={"ref": "order_id | lower"})
    )
    chat = await bot(flow)
    await chat.start()
    assert (await chat.say("AB-1234 late")).endswith(ASK_ORDER)
    assert await chat.values() == {"reason": "late"}


async def test_naming_a_read_only_action_runs_it_again_and_offers_what_it_now_finds(bot):
    seats = ["1A", "2B", "3C"]

    @tool(read_only=True)
    def free() -> list[str]:
        return seats

    def take(seat: str) -> None:
        if seat == "1A":
            seats.remove(seat)
            raise RecoverableToolError("taken", fields=["seats"], say="That one has just gone.")

    flow = Flow(
        "f",
        action("seats", free),
        collect("c", model(seat=str), ask="Which?", choices={"seat": Choices("seats")}),
        action("taken", take),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("1A") == "That one has just gone. Which?\n1. 2B\n2. 3C"


async def test_an_optional_field_that_was_wrong_is_asked_for(bot):
    form = model(count=int, code=(str | None, Field(None, pattern=r"^[A-Z]{2}-\d{4}$")))
    chat = await bot(
        Flow("f", collect("c", form), action("a", fails(fields=["code"])), reply("r", "Code: {{ code }}."))
    )
    await chat.start()
    assert await chat.say("2, with AB-1234") == "That didn't work. Could you tell me the code?"
    assert await chat.say("skip") == "Code: ."


async def test_results_from_a_branch_that_is_no_longer_taken_are_gone(bot):
    flow = Flow(
        "f",
        collect("c", model(count=int), ask="How many?"),
        decide("d", {"checked": "count < 10"}),
        action("discount", tool(read_only=True)(lambda: 5)),
        action("checked", fails()),
        reply("r", "Discount {{ discount | default(0) }}."),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("20", "2") == "Discount 0."


async def test_a_loop_that_the_author_drew_asks_afresh_and_runs_again(bot):
    added = []
    flow = Flow(
        "f",
        collect("c", model(count=int), ask="How many?"),
        action("add", lambda count: added.append(count)),
        confirm("more", "More?", on_no=END, next="c"),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("2", "yes") == "How many?"
    await chat.send("2", "no")
    assert added == [2, 2]


async def test_a_declined_refund_leaves_nothing_in_the_next(bot, shop):
    for options in ({}, {"on_no": END}, {"on_no": "claim"}):
        chat = await bot(shop.refund(**options))
        chat.id = str(options)
        assert await chat.say("refund AB-1234, damaged") == CONFIRM
        assert await chat.say("no", "I want a refund for CD-5678") == ASK_REASON
        assert await chat.values() == {"order_id": "CD-5678"}


async def test_the_message_that_gave_the_bad_value_is_not_read_again(chat, shop):
    assert await chat.say("refund ZZ-0000, late") == f"{NOT_FOUND} {ASK_ORDER}"
    assert shop.lookups == ["ZZ-0000"]
    assert await chat.say("AB-1234", "yes") == DONE
