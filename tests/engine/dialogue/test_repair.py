"""Corrections, detours and the other repairs, which every flow has without its author doing anything."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, field_validator, model_validator

from flowkit import (
    END,
    Email,
    Flow,
    FutureDate,
    Reader,
    RecoverableToolError,
    Synonyms,
    action,
    call,
    collect,
    confirm,
    decide,
    reply,
    tool,
)
from tests.support.chat import model
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE

pytestmark = pytest.mark.anyio

STOPPED = 'Okay, I\'ve stopped "Refund".'
BOOKING = "Monday, March 10 at 7 pm for 2, table T2?"


class Booking(BaseModel):
    day: FutureDate
    at: time = Field(title="time")
    party: int = Field(ge=1, le=8, title="party size")


@pytest.fixture
def looked():
    return []


@pytest.fixture
async def table(bot, looked):
    @tool(read_only=True)
    def find(day: date, party: int) -> str:
        looked.append((day.day, party))
        return f"T{party}"

    chat = await bot(
        Flow(
            "book",
            collect("booking", Booking, ask={"day": "Which day?", "at": "What time?", "party": "How many?"}),
            action("table", find),
            confirm("check", "{{ day }} at {{ at }} for {{ party }}, table {{ table }}?"),
            action("booked", lambda: None),
            confirm("remind", "Want a reminder?", on_no=END),
            reply("done", "Booked."),
            examples=["book a table", "I'd like a reservation"],
        )
    )
    await chat.send("book a table")
    return chat


@pytest.mark.parametrize(
    "text",
    [
        "do I get shipping back",
        "ok but only half",
        "ok, and the fee?",
        "yes if it's today",
        "maybe",
        "yes?",
        "yes. why so little?",
    ],
)
async def test_what_is_not_a_clear_yes_hears_the_confirm_again(chat, shop, text):
    assert (await chat.say("refund AB-1234, damaged", text)).endswith(CONFIRM)
    assert shop.refunds == []


@pytest.mark.parametrize("text", ["yes, no problem", "why not", "ok thanks", "Yes"])
async def test_a_clear_yes_goes_ahead(chat, text):
    assert await chat.say("refund AB-1234, damaged", text) == DONE


async def test_a_question_beside_a_yes_is_not_passed_over(chat):
    said = await chat.say("refund AB-1234, damaged", "Yes, that's right. What's the address?")
    assert said == f"I can't answer your question here, but you can ask for a person. {DONE}"


@pytest.mark.parametrize(
    "text",
    [
        *("yes, I take that back", "yes, I cancel", "yes, that was a typo", "yes, the amount is off"),
        *("great, I decided against it", "great, I found it", "Great, you are useless", "fine, I give up"),
        *("I'm happy with it", "it works now", "actually it's fine", "great, that sounds awful"),
    ],
)
async def test_a_remark_that_is_not_known_to_be_friendly_makes_it_no_yes(chat, shop, text):
    await chat.send("refund AB-1234, damaged", text)
    assert shop.refunds == []


@pytest.mark.parametrize(
    "text", ["yes but for CD-5678", "no, CD-5678", "CD-5678", "sorry, I meant order cd 5678", "yes, CD-5678"]
)
async def test_another_value_at_a_confirm_is_a_correction_and_is_confirmed_again(chat, shop, text):
    assert (await chat.say("refund AB-1234, damaged", text)).endswith("Refund 75.00 for CD-5678?")
    await chat.send("yes")
    assert shop.refunds == [("CD-5678", "damaged")]


@pytest.mark.parametrize(
    "before", [[], ["I want a refund"], ["refund AB-1234, damaged"], ["refund AB-1234, damaged", "no"]]
)
async def test_a_person_can_be_asked_for_anywhere(chat, before):
    assert (await chat.send(*before, "right now I need a human")).status == "held"


@pytest.mark.parametrize("text", ["I don't need an agent, just the refund", "human resources letter"])
async def test_a_person_who_is_only_mentioned_is_not_called(chat, text):
    assert (await chat.send(text)).status == "active"


async def test_a_correction_changes_one_field_and_redoes_what_was_derived(table, looked):
    assert await table.say("March 10 at 7pm for two") == BOOKING
    assert (await table.say("no, make it Tuesday")).endswith("Tuesday, March 4 at 7 pm for 2, table T2?")
    assert (await table.say("no, make it three")).endswith("Tuesday, March 4 at 7 pm for 3, table T3?")
    assert (await table.say("actually 8pm")).endswith("Tuesday, March 4 at 8 pm for 3, table T3?")
    assert looked == [(10, 2), (4, 2), (4, 3)]


async def test_a_correction_at_a_later_question_is_acknowledged(table):
    assert await table.say("March 10", "no, Friday") == "Okay, I've changed that to Friday, March 7. What time?"


async def test_a_correction_that_the_field_rejects_gives_the_reason(table):
    assert await table.say("March 10 at 7pm for two", "make it 12 people") == "It can be at most 8. How many?"


@pytest.mark.parametrize(
    "answers", [("no", "the time", "8pm"), ("no", "time", "8pm"), ("no", "8pm"), ("the time is wrong", "8pm")]
)
async def test_a_no_asks_what_to_change(table, answers):
    assert (await table.say("March 10 at 7pm for two", *answers)).endswith(BOOKING.replace("7 pm", "8 pm"))


async def test_a_yes_after_what_to_change_is_not_consent(chat, shop):
    assert await chat.say("refund AB-1234, damaged", "no", "yes") == CONFIRM
    assert (await chat.say("no", "no"), shop.refunds) == (STOPPED, [])


@pytest.mark.parametrize("text", ["no, make it Tuesday", "go back", "start over"])
async def test_nothing_goes_back_past_an_effect(table, looked, text):
    await table.send("March 10 at 7pm for two", "yes")
    assert (await table.say(text)).endswith("can't change it here. Would you like to talk to a person?")
    assert await table.say("no") == "Okay. Want a reminder?"
    assert ((await table.send(text, "yes")).status, len(looked)) == ("held", 1)


async def test_second_thoughts_just_after_the_end_are_offered_a_person(chat):
    assert "talk to a person?" in await chat.say("refund AB-1234, damaged", "yes", "no wait, I meant CD-5678")


async def test_go_back_start_over_and_repeat(table):
    assert await table.say("go back") == "This is the first question. Which day?"
    assert await table.say("March 10", "7pm", "go back") == "What time?"
    assert await table.say("say that again") == "What time?"
    assert await table.say("8pm", "2", "go back") == "How many?"
    assert await table.say("start over") == "Okay, let's start again. Which day?"
    assert await table.values() == {}


async def test_only_an_optional_field_can_be_skipped(bot):
    form = model(count=int, note=(str, "none"), email=(Email | None, None))
    chat = await bot(
        Flow("f", collect("c", form, ask={"note": "Any note?", "email": "Email?"}), reply("r", "{{ note }}."))
    )
    await chat.start()
    assert (await chat.say("skip")).startswith("I can't go on without this.")
    assert await chat.say("2", "skip", "no thanks") == "none."


async def test_why_is_answered_from_the_fields_description(chat):
    assert await chat.say("refund", "why do you need it?") == f"It tells me which order you mean. {ASK_ORDER}"


async def test_another_flow_runs_and_the_old_question_returns_after_it(chat):
    assert await chat.say("refund AB-1234", "check my balance") == "Savings or current?"
    assert await chat.say("savings") == f"Your savings account has 12.\nBack to where we were. {ASK_REASON}"
    assert await chat.say("damaged") == CONFIRM


async def test_an_answer_to_the_old_question_is_taken_during_the_detour(chat):
    assert (await chat.say("I want a refund", "check my balance", "AB-1234")).endswith("Savings or current?")
    assert (await chat.say("savings")).endswith(ASK_REASON)


async def test_cancelling_a_detour_returns_to_the_old_question(chat):
    assert (await chat.say("refund AB-1234, damaged", "check my balance", "cancel")).endswith(CONFIRM)
    assert await chat.say("yes") == DONE


async def test_detours_nest_up_to_a_limit(bot):
    words = ["apples", "bicycles", "carpets", "dolphins", "engines", "feathers"]
    chat = await bot(*(Flow(w, collect("c", model(n=int), ask=f"{w}?"), examples=[f"order {w}"]) for w in words))
    assert await chat.say(*(f"order {word}" for word in words)) == "Let's finish this first. engines?"
    assert [(await chat.say("1")).split()[-1] for _ in range(4)] == [f"{word}?" for word in words[3::-1]]


async def test_side_questions_are_not_failed_attempts(chat):
    await chat.send("I want a refund")
    for text in ["how long does it take?", "is it free?", "do you ship to Spain?", "who are you?", "what's the fee?"]:
        assert (await chat.say(text)).endswith(ASK_ORDER)
    assert await chat.say("AB-1234") == ASK_REASON


async def test_cancel_with_an_object_is_that_flow_and_alone_drops_the_form(bot, shop):
    cancel = Flow(
        "cancel_order", reply("r", "Order cancelled."), examples=["cancel my order", "I want to cancel an order"]
    )
    chat = await bot(shop.refund(), cancel)
    assert (await chat.say("I want a refund", "cancel my order")).startswith("Order cancelled.")
    assert (await chat.say("cancel"), (await chat.state()).flow) == (STOPPED, None)
    assert await chat.say("I want a refund", "I don't want the refund any more") == STOPPED


@pytest.mark.parametrize("answer", ["the second", "track", "Track an order"])
async def test_two_close_flows_are_asked_about_and_the_values_kept(bot, answer):
    def flow(verb):
        form = model(order_id=(str, Field(pattern=r"^[A-Z]{2}-\d{4}$")))
        nodes = collect("c", form), reply("r", verb + " {{ order_id }}")
        return Flow(verb, *nodes, description=f"{verb} an order", examples=[f"{verb} my order"])

    chat = await bot(flow("Return"), flow("Track"))
    assert await chat.say("order AB-1234") == 'Did you mean "Return an order" or "Track an order"?'
    assert await chat.say(answer) == "Track AB-1234"


@pytest.mark.parametrize("answer", ["evening", "pm", "6pm", "6 pm", "the later one"])
async def test_a_bare_hour_asks_morning_or_evening(table, answer):
    assert "morning or evening" in await table.say("March 10", "at 6")
    assert await table.say(answer) == "How many?"
    assert (await table.values())["at"] == "18:00:00"


async def test_bounds_settle_a_bare_hour_and_explain_a_refusal(bot):
    chat = await bot(
        Flow("f", collect("c", model(at=(time, Field(ge=time(12), le=time(21)))), ask="When?"), reply("r", "{{ at }}"))
    )
    await chat.start()
    assert await chat.say("11pm") == "The latest I can do is 9 pm. When?"
    assert await chat.say("at 6") == "6 pm"


@pytest.mark.parametrize(
    "answers", [("tomorrow", "7", "evening"), ("7pm", "tomorrow"), ("tomorrow at 7", "pm"), ("tomorrow", "7pm")]
)
async def test_half_a_datetime_is_completed(bot, answers):
    chat = await bot(
        Flow("f", collect("c", model(when=datetime)), reply("r", "{{ when.isoformat() }}")), timezone="Europe/Paris"
    )
    await chat.start()
    assert await chat.say(*answers) == "2025-03-04T19:00:00+01:00"


async def test_a_correction_that_fits_two_fields_asks_which(bot):
    flow = Flow(
        "f",
        collect("c", model(check_in=date, check_out=date, guests=int)),
        confirm("k", "{{ check_in.day }}-{{ check_out.day }}, {{ guests }}?"),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("from the 3rd to the 7th, for two") == "3-7, 2?"
    assert await chat.say("no, the 5th") == "Which should I change: check in or check out?"
    assert (await chat.say("check out")).endswith("3-5, 2?")


async def test_a_rule_across_fields_asks_again_only_for_what_it_involves(bot):
    class Stay(BaseModel):
        arrive: date
        leave: date
        guests: int

        @model_validator(mode="after")
        def in_order(self):
            if self.guests > 99:
                raise ValueError("That is a crowd")
            if self.leave <= self.arrive:
                raise ValueError("The stay must be at least one night")
            return self

    chat = await bot(Flow("f", collect("c", Stay, ask={"leave": "Until?", "guests": "How many?"}), reply("r", "OK.")))
    await chat.start()
    assert await chat.say("March 10", "March 8", "100") == "That is a crowd. How many?"
    assert await chat.say("2") == "The stay must be at least one night. Until?"
    assert await chat.values() == {"arrive": "2025-03-10", "guests": 2}
    assert await chat.say("March 12") == "OK."


async def test_a_validator_may_look_at_a_field_that_is_still_to_come(bot):
    class Range(BaseModel):
        size: Literal["small", "large"]
        count: int

        @field_validator("count")
        @classmethod
        def fits(cls, value, info):
            if info.data["size"] == "large" and value > 1:
                raise ValueError("Only one large one fits")
            return value

    chat = await bot(Flow("f", collect("c", Range, ask={"count": "How many?"})))
    await chat.start(values={"count": 2})
    assert await chat.say("large") == "Only one large one fits. How many?"


async def test_the_date_is_read_in_the_customers_zone(table):
    table.now = datetime(2025, 3, 4, 2, tzinfo=UTC)
    await table.send("Tuesday", timezone="America/Chicago")
    assert (await table.values())["day"] == "2025-03-04"


async def test_a_date_on_the_wrong_side_of_today_gives_the_reason(table):
    assert await table.say("yesterday") == "That date has already passed. Which day?"


@pytest.mark.parametrize("text", ["may I ask something", "6005", "do you have a car"])
async def test_what_is_no_date_fills_none(table, text):
    await table.send(text)
    assert await table.values() == {}


async def test_a_party_size_takes_only_its_own_digits(table):
    assert await table.say("March 10", "7pm", "-2") == "It has to be at least 1. How many?"
    await table.send("in 18 days at 6:15 for 7")
    assert (await table.values())["party"] == 7


async def test_a_negated_choice_is_not_taken(chat, shop):
    await chat.send("refund AB-1234", "not damaged, just late", "yes")
    assert shop.refunds == [("AB-1234", "late")]


async def test_three_misunderstandings_in_a_row_bring_a_person(chat):
    assert await chat.say("refund", "blorp", "fnord", "AB-1234", "blorp") == (
        f"Sorry, I didn't catch that. {ASK_REASON} You can choose damaged, late or wrong item."
    )
    assert [(await chat.send(text)).status for text in ("fnord", "zzyzx")] == ["active", "held"]


async def test_with_nothing_open_the_bot_is_polite_and_says_what_it_can_do(chat, snapshot):
    await chat.send("hi", "sell me a boat", "what can you do?", "Balance", "current", "thanks", "ok", "cancel", "bye")
    assert await chat.transcript() == snapshot


async def test_a_flow_without_examples_is_not_started_by_a_customer(bot):
    chat = await bot(Flow("secret", reply("r", "Secret."), description="secret"))
    assert "ecret" not in await chat.say("secret")


async def test_a_choice_may_be_called_cancel(bot):
    chat = await bot(
        Flow("f", collect("c", model(what=Literal["keep", "cancel", "agent"])), reply("r", "<{{ what }}>"))
    )
    for word in ("cancel", "agent"):
        await chat.start()
        assert await chat.say(word) == f"<{word}>"


class TestFreeText:
    @pytest.fixture
    async def form(self, bot, shop):
        fields = model(order_id=(str, Field(pattern=r"^[A-Z]{2}-\d{4}$", title="order number")), story=str)
        nodes = (
            collect("c", fields, ask={"order_id": ASK_ORDER, "story": "What happened?"}),
            reply("r", "<{{ story }}>"),
        )
        chat = await bot(Flow("complain", *nodes, examples=["I want to complain"]), shop.balance())
        await chat.send("I want to complain about AB-1234")
        return chat

    @pytest.mark.parametrize(
        "text",
        [
            "It broke",
            "no",
            "the courier would not wait",
            "my balance bike came bent",
            "wrong order delivered",
            "they cancelled it twice",
        ],
    )
    async def test_it_takes_the_answer_to_its_own_question(self, form, text):
        assert await form.say(text) == f"<{text}>"

    @pytest.mark.parametrize(
        ("text", "ending"),
        [
            ("CD-5678", "What happened?"),
            ("sorry, I meant CD-5678", "What happened?"),
            ("wait, the order number is wrong", ASK_ORDER),
            ("how long will this take?", "What happened?"),
            ("check my balance", "Savings or current?"),
            ("hello?", "What happened?"),
            ("never mind", 'stopped "Complain".'),
        ],
    )
    async def test_it_does_not_swallow_a_repair(self, form, text, ending):
        assert (await form.say(text)).endswith(ending)

    async def test_a_question_is_the_answer_when_one_was_invited(self, bot):
        chat = await bot(
            Flow("f", collect("c", model(text=str), ask="What's your question?"), reply("r", "<{{ text }}>"))
        )
        await chat.start()
        assert await chat.say("Do you ship to Spain?") == "<Do you ship to Spain?>"


async def test_an_authors_own_reader_is_used_and_its_value_validated(bot):
    def stars(text):
        return text.count("*") or None

    chat = await bot(
        Flow(
            "f", collect("c", model(n=Annotated[int, Reader(stars), Field(le=5)]), ask="Stars?"), reply("r", "{{ n }}")
        )
    )
    await chat.start()
    assert [await chat.say(text) for text in ("4", "*******", "***")] == [
        "Sorry, I didn't catch that. Stars?",
        "It can be at most 5. Stars?",
        "3",
    ]


async def test_synonyms_and_lists_of_choices(bot):
    toppings = list[Annotated[Literal["ham", "cheese", "olives"], Synonyms(cheese=["mozzarella"])]]
    chat = await bot(Flow("f", collect("c", model(toppings=toppings)), reply("r", "{{ toppings }}")))
    await chat.start()
    assert await chat.say("ham and mozzarella, no olives") == "ham and cheese"


@pytest.mark.parametrize(
    "answers", [("no", "hang on", "ok"), ("let me think", "ok thanks"), ("wait", "yes"), ("no", "why?", "yes")]
)
async def test_a_yes_to_anything_but_the_confirm_is_not_consent(chat, shop, answers):
    assert (await chat.say("refund AB-1234, damaged", *answers)).endswith(CONFIRM)
    assert shop.refunds == []


async def test_the_bots_own_question_outlasts_a_pause_or_a_side_question(table):
    assert await table.say("March 10", "at 6", "hang on", "why?", "the evening one") == "How many?"
    assert (await table.values())["at"] == "18:00:00"


@pytest.mark.parametrize("text", ["no that's wrong", "wrong", "yes and also track CD-5678"])
async def test_a_word_in_passing_changes_nothing(chat, shop, text):
    await chat.send("refund AB-1234, damaged", text)
    values = await chat.values()
    assert (values["order_id"], values["reason"], shop.refunds) == ("AB-1234", "damaged", [])


async def test_an_apology_beside_a_yes_chooses_nothing(chat, shop):
    await chat.send("refund AB-1234, damaged", "yes, sorry for the late reply")
    assert shop.refunds == [("AB-1234", "damaged")]


@pytest.mark.parametrize("text", ["actually make the amount 50", "go back"])
async def test_a_recovery_opens_no_way_back_past_an_effect(bot, text):
    charged = []

    def mail(email: str) -> None:
        if email.startswith("bad"):
            raise RecoverableToolError("bounced", fields=["email"])

    form = model(amount=int, email=Email)
    chat = await bot(
        Flow("f", collect("c", form), action("a", lambda amount: charged.append(amount)), action("b", mail))
    )
    await chat.start()
    assert "already gone through" in await chat.say("40", "bad@example.com", text)
    await chat.send("good@example.com")
    assert (charged, (await chat.state()).flow) == ([40], None)


@pytest.mark.parametrize("text", ["sorry, I meant CD-5678", "refund CD-5678"])
async def test_a_callers_value_can_be_corrected_inside_a_sub_flow(bot, text):
    verify = Flow("verify", collect("c", model(pin=int), ask="PIN?"))
    form = model(order_id=(str, Field(pattern=r"^[A-Z]{2}-\d{4}$")))
    chat = await bot(
        Flow("f", collect("c", form), call("v", verify), reply("r", "{{ order_id }}"), examples=["refund"])
    )
    assert (await chat.say("refund AB-1234", text)).endswith("PIN?")
    assert await chat.say("1234") == "CD-5678"


@pytest.mark.parametrize(
    "text",
    [
        "any day but wednesday",
        "never on friday",
        "friday is impossible",
        "I won't be home on thursday",
        "before friday",
        "the Friday after Easter",
    ],
)
async def test_a_day_that_is_ruled_out_is_not_taken(table, text):
    await table.send(text)
    assert await table.values() == {}


@pytest.mark.parametrize("text", ["100 minus 20", "half of 100", "2 x 50"])
async def test_a_sum_is_not_taken_for_one_of_its_numbers(bot, text):
    chat = await bot(Flow("f", collect("c", model(amount=float, day=date))))
    await chat.start()
    await chat.send(text)
    assert await chat.values() == {}


async def test_a_bad_answer_does_not_overwrite_an_earlier_number(bot):
    chat = await bot(Flow("f", collect("c", model(size=int, day=date))))
    await chat.start()
    await chat.send("4", "6005")
    assert await chat.values() == {"size": 4}


@pytest.mark.parametrize(("text", "values"), [("transfer 50", {"amount": 50}), ("transfer to my 2 kids", {})])
async def test_a_figure_in_the_opening_is_the_amount_if_it_can_be_nothing_else(bot, text, values):
    chat = await bot(Flow("f", collect("c", model(amount=float)), confirm("k", "OK?"), examples=["transfer"]))
    await chat.send(text)
    assert ((await chat.state()).flow, await chat.values()) == ("f", values)


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        (("yes but for CD-5678",), "CD-5678 Ann Oslo?"),
        (("no", "CD-5678"), "CD-5678 Ann Oslo?"),
        (("actually my name is Bob",), "AB-1234 Bob Oslo?"),
        (("sorry, change the city to New York",), "AB-1234 Ann New York?"),
        (("no, I meant Bergen",), "AB-1234 Ann Bergen?"),
        (("the name is wrong", "Bob"), "AB-1234 Bob Oslo?"),
    ],
)
async def test_plain_text_fields_can_be_corrected(bot, answers, said):
    form = model(order_id=str, name=str, city=str)
    chat = await bot(Flow("f", collect("c", form), confirm("k", "{{ order_id }} {{ name }} {{ city }}?")))
    await chat.start()
    assert (await chat.say("?", "AB-1234", "Ann", "Oslo", *answers)).endswith(said)


async def test_a_late_yes_does_not_book_a_day_that_has_gone(table):
    await table.send("March 10 at 7pm for two")
    table.now += timedelta(days=40)
    assert (await table.say("yes")).endswith("That date has already passed. Which day?")


async def test_a_polite_no_takes_on_no(bot):
    chat = await bot(
        Flow("f", confirm("k", "Another?", on_no="bye"), reply("r", "More.", next=END), reply("bye", "Bye."))
    )
    await chat.start()
    assert await chat.say("no that's all") == "Bye."


async def test_praise_for_the_thing_is_not_a_yes_to_the_question(bot):
    chat = await bot(Flow("f", confirm("k", "Return the kettle?"), reply("r", "Returned.")))
    await chat.start()
    assert (await chat.say("the kettle is good")).endswith("Return the kettle?")
    assert await chat.say("yes return it, thanks bye") == "Returned."


async def test_a_corrected_day_stays_in_the_month_of_the_one_that_it_replaces(bot):
    chat = await bot(Flow("f", collect("c", model(day=date)), confirm("k", "{{ day }}?")))
    await chat.start()
    assert (await chat.say("April 7", "no, on the 9th")).endswith("April 9?")
    assert (await chat.say("no, March 9")).endswith("March 9?")


@pytest.mark.parametrize(
    ("text", "values"), [("transfer from savings", {}), ("transfer to savings", {"destination": "savings"})]
)
async def test_where_it_comes_from_is_not_where_it_goes(bot, text, values):
    chat = await bot(
        Flow("f", collect("c", model(destination=Literal["savings", "checking"], n=int)), examples=["transfer"])
    )
    await chat.send(text)
    assert ((await chat.state()).flow, await chat.values()) == ("f", values)


async def test_a_yes_that_contradicts_itself_fills_no_field(bot):
    chat = await bot(Flow("f", collect("c", model(insurance=bool, n=int))))
    await chat.start()
    await chat.send("yes, I don't want it")
    assert await chat.values() == {}


async def test_a_value_is_turned_down_by_the_limit_of_the_branch_that_asked(bot):
    flow = Flow(
        "book",
        decide("size", {"large": "true"}),
        collect("small", model(guests=(int, Field(le=5))), ask="How many?", next=END),
        collect("large", model(guests=(int, Field(le=20))), ask="How many?"),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("30") == "It can be at most 20. How many?"
