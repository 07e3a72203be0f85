from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, field_validator

from flowkit import (
    END,
    Choices,
    Email,
    Flow,
    FlowkitError,
    NoEffectError,
    action,
    call,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)
from tests.support.chat import model, of_type
from tests.support.shop import ASK_REASON, CONFIRM, Order

pytestmark = pytest.mark.anyio


async def test_the_opening_message_fills_every_field_that_it_can(chat):
    assert await chat.say("refund for ab-1234 please, it came damaged") == CONFIRM


async def test_only_what_is_missing_is_asked_for_with_its_choices(chat):
    turn = await chat.send("I want a refund for AB-1234")
    assert turn.text == ASK_REASON
    assert of_type(turn.events, "message")[-1].choices == ["damaged", "late", "wrong item"]


async def test_an_answer_is_used_once(bot):
    flow = Flow(
        "f", collect("a", model(count=int), ask="How many?"), collect("b", model(rating=int), ask="Your rating?")
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("9") == "Your rating?"


async def test_one_yes_answers_one_confirm(bot):
    chat = await bot(Flow("f", confirm("a", "First?"), confirm("b", "Second?"), examples=["yes go"]))
    assert [await chat.say("yes go"), await chat.say("yes")] == ["First?", "Second?"]


async def test_optional_fields_given_along_the_way_reach_the_action(bot):
    seen = []
    form = model(count=int, day=date, email=(Email | None, None), gift=(bool, False))
    chat = await bot(Flow("f", collect("c", form), action("a", lambda email, gift: seen.append((email, gift)))))
    await chat.start()
    await chat.send("2, and write to jo@example.com", "tomorrow")
    assert seen == [("jo@example.com", False)]


async def test_one_question_for_a_whole_model_is_followed_by_one_for_what_is_missing(bot):
    chat = await bot(Flow("f", collect("c", model(day=date, party_size=int), ask="When, and for how many?")))
    assert (await chat.start()).text == "When, and for how many?"
    assert await chat.say("tomorrow") == "Could you tell me the party size?"


async def test_a_question_can_use_an_earlier_answer_of_its_own_collect(bot):
    chat = await bot(Flow("f", collect("c", model(city=str, count=int), ask={"count": "How many in {{ city }}?"})))
    await chat.start()
    assert await chat.say("Oslo") == "How many in Oslo?"


async def test_values_are_the_same_with_or_without_a_restart(bot):
    class Size(Enum):
        SMALL = 1
        LARGE = 2

    class Form(BaseModel):
        model_config = ConfigDict(strict=True)
        size: Size = Field(alias="Size")
        cents: int = Field(validation_alias="in", serialization_alias="out")

        @field_validator("cents")
        @classmethod
        def scale(cls, value):
            return value * 100

    @dataclass
    class Quote:
        total: Decimal
        days: tuple[date, ...]

    def quote() -> Quote:
        return Quote(Decimal("1.10"), (date(2025, 1, 2),))

    seen = []
    flow = Flow(
        "f",
        collect("c", Form),
        action("quoted", quote),
        action("plain", lambda: {"items": (1, 2), "day": date(2025, 1, 2)}),
        confirm("check", "{{ plain.items }}?"),
        action("a", lambda size, cents, quoted, plain: seen.append((size, cents, quoted, plain))),
    )
    chat = await bot(flow)
    for restart in (False, True):
        await chat.start()
        assert await chat.say("large", "3") == "1 and 2?"
        if restart:
            await chat.restart()
        await chat.send("yes")
    assert seen == [(Size.LARGE, 300, quote(), {"items": [1, 2], "day": "2025-01-02"})] * 2


async def test_a_tool_cannot_change_what_the_flow_holds(bot):
    flow = Flow("f", action("a", lambda: [1]), action("b", lambda a: a.append(2)), reply("r", "{{ a | length }}"))
    assert (await (await bot(flow)).start()).text == "1"


async def test_choices_found_at_run_time_give_the_item(bot):
    def orders() -> list[Order]:
        return [Order(id="AB-1234", total=1), Order(id="CD-5678", total=2)]

    flow = Flow(
        "f",
        action("orders", tool(read_only=True)(orders)),
        collect("c", model(order=Order), ask="Which?", choices={"order": Choices("orders", label="{{ item.id }}")}),
        reply("r", "{{ order.total + 1 }}"),
    )
    chat = await bot(flow)
    assert (await chat.start()).text == "Which?\n1. AB-1234\n2. CD-5678"
    assert await chat.say("the second one") == "3"


async def test_an_empty_list_of_choices_goes_back_a_question(bot):
    flow = Flow(
        "f",
        collect("a", model(count=int), ask="How many?"),
        action("tables", tool(read_only=True)(lambda count: ["bar"] if count < 4 else [])),
        collect("b", model(table=str), ask="Which?", choices={"table": Choices("tables")}),
    )
    chat = await bot(flow)
    await chat.start()
    assert await chat.say("9") == "I couldn't find anything for that. How many?"


@pytest.mark.parametrize(("count", "said"), [(20, "Many."), (7, "Some."), (1, "Few.")])
async def test_decide_takes_the_first_true_branch(bot, count, said):
    flow = Flow(
        "f",
        decide("d", {"many": "count > 10", "some": lambda count: count > 5}, otherwise="few"),
        *(reply(name, f"{name.title()}.", next=END) for name in ("many", "some", "few")),
        inputs=model(count=int),
    )
    assert (await (await bot(flow)).start(values={"count": count})).text == said


async def test_nodes_may_be_called_end_and_human(bot):
    chat = await bot(Flow("f", reply("a", "A.", next="end"), handoff("human"), reply("end", "Bye.")))
    turn = await chat.start()
    assert (turn.text, turn.status) == ("A.\nBye.", "active")


@pytest.mark.parametrize(
    "node",
    [
        reply("r", "{{ data.missing }}"),
        reply("r", "{{ data.__class__.__mro__ }}"),
        decide("d", {END: "data.missing"}),
        decide("d", {END: lambda data: 1 / 0}),
        reply("r", "Again.", next="r"),
    ],
)
async def test_a_fault_in_any_node_is_an_error_and_a_person(bot, node):
    turn = await (await bot(Flow("f", action("data", lambda: {"a": 1}), node))).start()
    assert (turn.status, len(of_type(turn.events, "error"))) == ("held", 1)


@pytest.mark.parametrize(
    "values", [{}, {"count": "many"}, {"count": 1, "other": 2}, {"count": object()}, {"count": 1, "size": "x"}]
)
async def test_start_refuses_values_that_do_not_fit_and_stores_nothing(bot, values):
    chat = await bot(Flow("f", collect("c", model(size=int)), inputs=model(count=int)))
    with pytest.raises(FlowkitError) as refusal:
        await chat.start(values=values)
    assert refusal.value.code == "invalid_input"
    with pytest.raises(FlowkitError, match="no conversation"):
        await chat.state()


async def test_start_can_answer_questions_in_advance(chat):
    assert (await chat.start(values={"order_id": "AB-1234"})).text == ASK_REASON


class TestSubFlows:
    @pytest.fixture
    def checks(self):
        return []

    @pytest.fixture
    def verify(self, checks):
        def build(**options):
            def check(pin: int, account: str) -> Order:
                checks.append(pin)
                if pin == 13:
                    raise NoEffectError
                return Order(id=account, total=pin)

            return Flow(
                "verify",
                collect("c", model(pin=int), ask="Your PIN?"),
                confirm("sure", "Sure?", on_no=END),
                action("person", check, **options),
                reply("thanks", "Verified.", next=END),
                reply("handled", "No luck."),
                inputs=model(account=str),
                returns="person",
            )

        return build

    @staticmethod
    def outer(verify, **options):
        return Flow(
            "outer",
            call("who", verify, args={"account": "'A' ~ 1"}, **options),
            reply("secret", "{{ who.id }} has {{ who.total + 1 }}.", next=END),
            reply("refused", "Refused."),
        )

    async def test_the_result_appears_under_the_nodes_name_across_a_restart(self, bot, verify):
        chat = await bot(self.outer(verify()))
        await chat.start()
        await chat.restart()
        assert await chat.say("7", "yes") == "Verified.\nA1 has 8."

    @pytest.mark.parametrize("answers", [("13", "yes"), ("cancel",), ("7", "no")])
    @pytest.mark.parametrize("options", [{}, {"on_error": END}, {"on_error": "handled"}])
    async def test_an_error_a_cancellation_or_a_no_takes_on_fail(self, bot, verify, answers, options):
        chat = await bot(self.outer(verify(**options), on_fail="refused"))
        await chat.start()
        turn = await chat.send(*answers)
        assert (turn.text.endswith("Refused."), turn.status) == (True, "active")

    async def test_by_default_a_failure_goes_to_a_person_who_can_have_it_go_on(self, bot, verify):
        chat = await bot(self.outer(verify()))
        await chat.start()
        assert (await chat.send("13", "yes")).status == "held"
        assert (await chat.resume(continue_flow=True, values={"pin": 7})).text == "Sure?"
        assert await chat.say("yes") == "Verified.\nA1 has 8."

    async def test_a_failure_passes_up_to_the_first_call_that_handles_it(self, bot, verify):
        top = Flow(
            "top", call("x", self.outer(verify()), on_fail="no"), reply("ok", "OK.", next=END), reply("no", "No.")
        )
        chat = await bot(top)
        await chat.start()
        assert await chat.say("cancel") == "No."

    async def test_a_success_is_remembered_for_as_long_as_was_asked(self, bot, verify, checks):
        chat = await bot(self.outer(verify(), remember=timedelta(minutes=5)))
        await chat.start()
        await chat.send("7", "yes")
        await chat.restart()
        assert (await chat.start()).text == "A1 has 8."
        chat.now += timedelta(minutes=5)
        assert (await chat.start()).text == "Your PIN?"
        assert checks == [7]

    async def test_returns_may_be_a_model(self, bot):
        inner = Flow("inner", collect("c", model(size=Literal["s", "m"])), returns=model(size=str))
        chat = await bot(Flow("outer", call("x", inner), reply("r", "{{ x.size }}")))
        await chat.start()
        assert await chat.say("m") == "m"


async def test_choices_with_one_label_are_told_apart_by_number_and_never_asked_about_for_ever(bot):
    def cars() -> list[dict]:
        return [{"model": "Ford Focus", "id": 1}, {"model": "Ford Focus", "id": 2}]

    pick = collect("which", model(car=dict), ask="Which?", choices={"car": Choices("cars", label="{{ item.model }}")})
    chat = await bot(Flow("f", action("cars", cars), pick, reply("r", "Car {{ car.id }}.")))
    await chat.start()
    assert (await chat.say("Ford Focus")).endswith("its number. Which?\n1. Ford Focus\n2. Ford Focus")
    assert await chat.say("2") == "Car 2."
    await chat.start()
    assert (await chat.send(*["Ford Focus"] * 3)).status == "held"


async def test_the_same_doubt_again_and_again_goes_to_a_person(bot):
    chat = await bot(Flow("f", collect("which", model(drink=Literal["green tea", "black tea"])), reply("r", "Ok.")))
    await chat.start()
    assert [(await chat.send("tea")).status for _ in range(4)] == ["active"] * 3 + ["held"]
