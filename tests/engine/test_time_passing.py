"""A late yes, a question that has lapsed, and reminders for a customer who is silent."""

from datetime import datetime, timedelta
from typing import Annotated

import pytest
from pydantic import Field

from flowkit import (
    END,
    Approval,
    Choices,
    Flow,
    FlowError,
    NoEffectError,
    RecoverableToolError,
    action,
    call,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)
from tests.support.chat import MONDAY, model
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE, NOT_FOUND

pytestmark = pytest.mark.anyio

CHANGED = "Some details have changed since I last checked."
RECALL = "It has been a while, so let me ask again."


class Hotel:
    def __init__(self):
        self.rate, self.quotes, self.booked = 100, 0, []

    @tool(read_only=True)
    def quote(self) -> int:
        self.quotes += 1
        return self.rate

    def book(self, price: int) -> None:
        self.booked.append(price)

    def flows(self):
        quoting, asking = action("price", self.quote), confirm("check", "Book at {{ price }}?")
        booking = action("booked", self.book)
        approved = tool(approval=Approval(audience="customer"))(self.book)
        quoted = Flow("quoted", collect("c", model(nights=int)), quoting, returns="price")
        pricing = Flow("pricing", call("price", quoted, args={"nights": "2"}), returns="price")
        return {
            "confirm": Flow("f", quoting, asking, booking),
            "approval": Flow("f", quoting, action("booked", approved)),
            "from a sub-flow": Flow("f", call("price", pricing), asking, booking),
            "in a sub-flow": Flow("f", quoting, call("c", Flow("inner", asking, booking, inputs=model(price=int)))),
            "before another effect": Flow("f", quoting, action("logged", lambda: None), asking, booking),
        }


@pytest.fixture
def hotel():
    return Hotel()


@pytest.mark.parametrize("shape", Hotel().flows())
class TestALateYes:
    @pytest.fixture
    async def chat(self, bot, hotel, shape):
        chat = await bot(hotel.flows()[shape])
        assert "100" in (await chat.start()).text
        return chat

    async def test_a_prompt_one_looks_nothing_up(self, chat, hotel):
        await chat.wait(minutes=9)
        await chat.send("ok")
        assert (hotel.booked, hotel.quotes) == ([100], 1)

    async def test_it_goes_ahead_if_nothing_has_changed(self, chat, hotel):
        await chat.wait(hours=3)
        await chat.send("ok")
        assert (hotel.booked, hotel.quotes) == ([100], 2)

    @pytest.mark.each_store
    @pytest.mark.parametrize("late", [{"minutes": 11}, {"days": 45}])
    async def test_it_is_asked_again_at_the_new_price(self, chat, hotel, late):
        hotel.rate = 180
        await chat.wait(**late)
        await chat.restart()
        said = await chat.say("ok")
        assert (CHANGED in said, "180" in said, hotel.booked) == (True, True, [])
        await chat.send("ok")
        assert hotel.booked == [180]


async def test_a_late_approval_or_form_from_the_host_is_checked_too(bot, hotel):
    for shape, key in (("approval", "a"), ("confirm", "b")):
        chat, hotel.rate = await bot(hotel.flows()[shape]), 100
        chat.id = key
        await chat.start()
        hotel.rate, asked = 180, (await chat.state()).question
        await chat.wait(hours=1)
        turn = await (chat.runtime.respond(key, asked.id, True) if asked else chat.answer("approve"))
        assert ("180" in turn.text, hotel.booked) == (True, [])


async def test_a_late_yes_passes_a_branch_that_now_goes_the_other_way(chat, shop):
    await chat.send("refund AB-1234, late")
    shop.totals["AB-1234"] = "5000"
    await chat.wait(hours=1)
    assert ((await chat.send("yes")).status, shop.refunds) == ("held", [])


async def test_a_late_yes_whose_look_up_now_fails_is_recovered_from(chat, shop):
    await chat.send("refund AB-1234, late")
    del shop.totals["AB-1234"]
    await chat.wait(hours=1)
    assert (await chat.say("yes"), shop.refunds) == (f"{NOT_FOUND} {ASK_ORDER}", [])


async def test_a_choice_that_has_gone_is_asked_for_again(bot):
    slots = ["early", "late"]
    flow = Flow(
        "f",
        action("free", tool(read_only=True)(lambda: slots)),
        collect("c", model(slot=str), ask="Which?", choices={"slot": Choices("free")}),
        confirm("check", "The {{ slot }} one?"),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.send("early")
    slots.remove("early")
    await chat.wait(hours=1)
    assert await chat.say("yes") == f"{CHANGED} Which?\n1. late"


async def test_a_result_that_is_never_the_same_twice_does_not_repeat_a_review(bot):
    numbers = iter(range(100))
    flow = Flow(
        "f",
        action("quote", tool(read_only=True)(lambda: next(numbers))),
        decide("d", {"review": "quote >= 0"}),
        handoff("review"),
        confirm("check", "Quote {{ quote }}?"),
        reply("done", "Done."),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.wait(hours=1)
    assert [(await chat.resume(continue_flow=True)).text, await chat.say("yes")] == ["Quote 1?", "Done."]


async def test_what_an_effect_was_made_with_is_not_looked_up_again(bot):
    paid = []

    @tool(read_only=True)
    def owed() -> int:
        if paid:
            raise RecoverableToolError("nothing is owed")
        return 40

    flow = Flow(
        "f",
        action("total", owed),
        action("paid", lambda total: paid.append(total)),
        confirm("more", "A receipt?"),
        reply("done", "You paid {{ total }}."),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.wait(hours=1)
    assert await chat.say("yes") == "You paid 40."


SURVEY = Flow(
    "survey",
    collect("c", model(rating=Annotated[int, Field(ge=1, le=5)]), ask="How did we do, from 1 to 5?"),
    reply("thanks", "You gave {{ rating }}."),
)


class TestALapsedQuestion:
    @pytest.fixture
    async def chat(self, bot, shop):
        chat = await bot(SURVEY, shop.refund())
        await chat.start()
        await chat.wait(days=5)
        return chat

    @pytest.mark.each_store
    async def test_the_next_message_is_an_opening(self, chat):
        assert await chat.say("hello, I want a refund for 2 things") == ASK_ORDER
        assert await chat.say("AB-1234", "late", "yes") == DONE

    @pytest.mark.parametrize("text", ["hello", "good morning, there is something wrong with 3 of the things I bought"])
    async def test_so_is_one_that_starts_no_flow(self, chat, text):
        assert ("I can help with these" in await chat.say(text), (await chat.state()).flow) == (True, None)

    @pytest.mark.each_store
    async def test_an_answer_is_asked_for_again(self, chat):
        assert await chat.say("4") == f'{RECALL} We were on "Survey". How did we do, from 1 to 5?'
        assert await chat.say("4") == "You gave 4."

    async def test_a_person_can_still_be_asked_for(self, chat):
        assert (await chat.send("I want a person")).interrupts[0].flow == "survey"


async def test_silence_is_counted_from_the_last_message_or_hand_back(chat):
    for text in ("I want a refund", "AB-1234"):
        await chat.wait(hours=23)
        said = await chat.say(text)
    assert said == ASK_REASON
    await chat.send("I want a person")
    await chat.wait(days=9)
    await chat.resume(continue_flow=True)
    assert await chat.say("late") == CONFIRM


async def test_the_author_can_set_another_time(bot, shop):
    chat = await bot(shop.refund(), lapse_after=timedelta(minutes=5))
    await chat.send("I want a refund")
    await chat.wait(minutes=6)
    assert (await chat.say("AB-1234")).startswith(RECALL)
    for wrong in (None, 24, timedelta()):
        with pytest.raises(FlowError, match="lapse_after"):
            await bot(shop.refund(), lapse_after=wrong)


async def test_an_old_offer_of_a_person_is_not_taken_up_by_a_yes(chat):
    await chat.send("refund AB-1234, late", "yes", "no wait")
    await chat.wait(days=2)
    assert (await chat.send("yes")).status == "active"


@pytest.mark.each_store
@pytest.mark.parametrize("gap", [timedelta(days=30), timedelta(hours=1)])
@pytest.mark.parametrize("flows", [1, 6])
async def test_reminders_go_out_on_time_to_a_customer_who_ignores_them(bot, gap, flows):
    def reminder(name):
        return Flow(name, confirm("check", "Pay instalment {{ number }}?"), inputs=model(number=int))

    chat = await bot(*(reminder(f"r{number}") for number in range(flows)))
    for number in range(6):
        await chat.start(f"r{number % flows}", values={"number": number}, at=MONDAY + gap * (number + 1))
    for number in range(6):
        await chat.wait(seconds=gap.total_seconds())
        assert (await chat.told())[number:] == [f"Pay instalment {number}?"]
    await chat.wait(days=365)
    assert (len(await chat.told()), await chat.runtime.prune(timedelta(days=90))) == (6, 1)


async def test_a_reminder_waits_for_a_customer_who_is_in_the_middle_of_something(bot, shop):
    chat = await bot(shop.refund(), Flow("remind", reply("r", "Remember.", next=END)))
    await chat.start("remind", at=MONDAY + timedelta(minutes=1))
    await chat.send("I want a refund")
    await chat.wait(minutes=9)
    assert await chat.told() == []
    await chat.wait(minutes=1)
    assert await chat.told() == ["Remember.", f"Back to where we were. {ASK_ORDER}"]


async def test_a_tool_gets_a_datetime_in_the_conversations_zone(bot):
    def week_later(when: datetime) -> str:
        return (when + timedelta(days=7)).isoformat()

    flow = Flow("f", collect("c", model(when=datetime)), action("then", week_later), reply("r", "{{ then }}"))
    chat = await bot(flow, timezone="America/New_York")
    await chat.start()
    assert await chat.say("March 5 at 3pm") == "2025-03-12T15:00:00-04:00"


@pytest.mark.parametrize("late", ["the name", "the yes"])
@pytest.mark.parametrize("where", ["reply", "question"])
async def test_a_price_that_was_told_before_the_confirm_is_told_again(bot, hotel, where, late):
    told = "The room is {{ price }}."
    flow = Flow(
        "f",
        action("price", hotel.quote),
        reply("r", told if where == "reply" else "Hello."),
        collect("c", model(guests=int), ask=f"{told * (where == 'question')} How many guests?"),
        confirm("check", "Book it?"),
        action("booked", hotel.book),
    )
    chat = await bot(flow)
    await chat.start()
    if late == "the yes":
        await chat.send("2")
    hotel.rate = 180
    await chat.wait(minutes=11)
    assert ("The room is 180." in await chat.say("yes" if late == "the yes" else "2"), hotel.booked) == (True, [])
    await chat.send(*["2"] * (where == "question"), "yes")
    assert hotel.booked == [180]


async def test_a_change_that_the_customer_cannot_see_is_put_to_them_only_once(bot):
    stamps = iter(range(100))
    chat = await bot(
        Flow("f", action("stamp", tool(read_only=True)(lambda: next(stamps))), confirm("c", "Go?"), reply("r", "Gone."))
    )
    await chat.start()
    for said in (f"{CHANGED} Go?", "Gone."):
        await chat.wait(hours=1)
        assert await chat.say("yes") == said


async def test_a_yes_does_not_cover_a_figure_that_a_deploy_has_changed(bot):
    def flow(fee):
        return Flow("f", confirm("check", f"Pay {{{{ 40 + {fee} }}}}?"), reply("r", "Paid."))

    chat = await bot(flow(2))
    await chat.start()
    await chat.restart(flow(25))
    assert [await chat.say("yes"), await chat.say("yes")] == [f"{CHANGED} Pay 65?", "Paid."]


async def test_a_quote_from_before_a_loop_is_refreshed(bot, hotel):
    flow = Flow(
        "f",
        action("price", hotel.quote),
        action("logged", lambda: None),
        confirm("more", "Another?", next="logged", on_no="check"),
        confirm("check", "Book at {{ price }}?"),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.send("yes", "no")
    hotel.rate = 180
    await chat.wait(hours=1)
    assert await chat.say("yes") == f"{CHANGED} Book at 180?"


async def test_an_effect_in_another_flow_makes_a_look_up_old_at_once(bot, hotel):
    def upgrade() -> None:
        hotel.rate = 180

    chat = await bot(hotel.flows()["confirm"], Flow("upgrade", action("a", upgrade)))
    await chat.start()
    assert (await chat.start("upgrade")).text.endswith("Book at 180?")


async def test_continuing_a_failed_call_weeks_later_asks_again_at_the_new_price(bot, hotel):
    def book(price: int) -> None:
        if price == 100:
            raise NoEffectError
        hotel.book(price)

    chat = await bot(Flow("f", action("price", hotel.quote), confirm("c", "Book at {{ price }}?"), action("b", book)))
    await chat.start()
    await chat.send("yes")
    hotel.rate = 180
    await chat.wait(days=45)
    assert ((await chat.resume(continue_flow=True)).text.endswith("Book at 180?"), hotel.booked) == (True, [])


async def test_an_order_that_is_paid_but_not_shipped_is_never_dropped(bot):
    shipped = []
    flow = Flow(
        "order",
        action("paid", lambda: None),
        collect("c", model(door=int), ask="Which door?"),
        action("shipped", lambda door: shipped.append(door)),
    )
    chat = await bot(flow)
    await chat.start()
    await chat.wait(days=3)
    assert (await chat.say("hi")).endswith("Which door?")
    await chat.start()
    await chat.send("1", "2")
    assert shipped == [1, 2]


async def test_two_reminders_that_fall_due_together_can_both_be_answered(bot):
    visit = Flow("visit", confirm("c", "Is {{ who }} coming?"), reply("r", "Noted."), inputs=model(who=str))
    chat = await bot(visit)
    for who in ("Ann", "Bob"):
        await chat.start(values={"who": who}, at=MONDAY)
    await chat.wait()
    await chat.wait(minutes=10)
    assert await chat.told() == ["Is Ann coming?", "Is Bob coming?"]
    assert (await chat.say("yes")).endswith("Is Ann coming?")


async def test_a_greeting_and_a_new_matter_are_no_answer_to_an_old_request_for_comments(bot):
    chat = await bot(Flow("f", collect("c", model(comment=str), ask="Any comments?")))
    await chat.start()
    await chat.wait(days=5)
    await chat.send("hello, there is something wrong with one of the things I bought")
    assert (await chat.state()).flow is None
