"""Where a check reports an error, the path is played on the real engine, which must fail."""

import inspect
import runpy
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict
from typing_extensions import TypedDict

from flowkit import (
    END,
    HUMAN,
    REVIEW,
    Agent,
    Choices,
    Flow,
    action,
    call,
    collect,
    confirm,
    decide,
    handoff,
    reply,
    tool,
)
from flowkit.demo import agent as demo
from flowkit.testing.checks.bot import check_bot
from flowkit.understanding.routing.route import Route
from tests.support.chat import model, refused
from tests.support.processes import ROOT

pytestmark = pytest.mark.anyio


@pytest.fixture
def url():
    return "memory:"


@dataclass
class Line:
    sku: str


class Address(TypedDict):
    city: str


class Size(Enum):
    SMALL = "small"


class Order(BaseModel):
    total: Decimal = Decimal(5)
    day: date = date(2025, 3, 3)
    size: Size = Size.SMALL
    lines: list[Line] = [Line("a")]
    address: Address = {"city": "Oslo"}
    gift: Line | None = None
    notes: dict[str, str] = {"door": "blue"}

    @property
    def first(self) -> Line:
        return self.lines[0]


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")


def giving(annotation, value=None):
    def look_up() -> annotation:
        if isinstance(value, Exception):
            raise value
        return value

    return tool(read_only=True)(look_up)


def taking(annotation):
    def use(x: annotation) -> None: ...

    return tool(read_only=True)(use)


def pay() -> str:
    return "paid"


def is_vip(vip):
    return vip


ORDER = action("order", giving(Order, Order()))
BROKEN = giving(Order, OSError("down"))
COUPON = action("coupon", giving(str, "SAVE"))
WHO = model(vip=(bool, False), n=(int, 0), plan=(Literal["a", "b"], "a"))


def flow(*nodes, name="f", **options):
    return Flow(name, *nodes, **{"inputs": WHO, **options})


def skipping(*rest, when="not vip"):
    """`coupon` is unset where the condition holds."""
    return flow(decide("who", {rest[0].name: when}), COUPON, *rest)


async def check(*flows, **options):
    return await check_bot([Agent("support", flows=flows, **options)])


async def verdicts(*flows, **options):
    return [(found.code, found.severity) for found in await check(*flows, **options)]


def passing(given, value, wanted):
    return flow(action("x", giving(given, value)), action("use", taking(wanted)))


def saying(template):
    return flow(ORDER, reply("say", template))


FAILING = {
    "skipped": ("unset_name", skipping(reply("say", "{{ coupon }}"))),
    "wrong guard": ("unset_name", skipping(reply("say", "{% if n == 0 %}{{ coupon }}{% endif %}"))),
    "bare if": ("unset_name", skipping(reply("say", "{% if coupon %}x{% endif %}"))),
    "default too late": ("unset_name", skipping(reply("say", "{{ coupon.upper | default('') }}"))),
    "one language": ("unset_name", skipping(reply("say", {"en": "{{ coupon }}", "es": "Hola"}))),
    "predicate": ("unset_name", skipping(decide("d", {END: lambda coupon: True}))),
    "on_error": ("unset_name", flow(action("order", BROKEN, on_error="say"), reply("say", "{{ order.total }}"))),
    "on_fail": (
        "unset_name",
        flow(
            call("got", Flow("g", action("order", BROKEN), returns="order"), on_fail="say"), reply("say", "{{ got }}")
        ),
    ),
    "returns": (
        "unset_name",
        flow(call("got", flow(decide("d", {END: "not vip"}), COUPON, name="g", returns="coupon"))),
    ),
    "unasked field": ("unset_name", flow(collect("c", model(a=(str | None, None), b=int), ask={"b": "{{ a }}?"}))),
    "unfilled": ("unfilled_parameter", skipping(action("use", tool(read_only=True)(lambda coupon: 1)))),
    "model": ("unknown_attribute", saying("{{ order.totl }}")),
    "dataclass": ("unknown_attribute", saying("{% for line in order.lines | list %}{{ line.name }}{% endfor %}")),
    "typed dict": ("unknown_attribute", saying("{{ order.address['town'] }}")),
    "property": ("unknown_attribute", saying("{{ order.first.name }}")),
    "enum": ("unknown_attribute", saying("{{ order.size.label }}")),
    "index": ("unknown_attribute", saying("{{ order.lines[0].name }}")),
    "method": ("unknown_attribute", saying("{{ order.day.isoformat }}")),
    "no result": ("unknown_attribute", flow(action("done", giving(None)), reply("say", "{{ done.id }}"))),
    "result of a call": (
        "unknown_attribute",
        flow(call("got", Flow("g", ORDER, returns="order")), reply("say", "{{ got.id }}")),
    ),
    "label": (
        "unknown_attribute",
        flow(ORDER, collect("c", model(line=Line), choices={"line": Choices("order.lines", label="{{ item.id }}")})),
    ),
    "staff question": (
        "unknown_attribute",
        flow(ORDER, collect("c", model(ok=bool), ask="{{ order.id }}?", audience="staff")),
    ),
    "int as str": ("wrong_type", passing(int, 1, str)),
    "model as str": ("wrong_type", passing(Order, Order(), str)),
    "other record": ("wrong_type", passing(Line, Line("a"), Address)),
    "date as int": ("wrong_type", passing(date, date.min, int)),
    "items": ("wrong_type", passing(list[int], [1], list[str])),
    "None": ("wrong_type", passing(Order | None, None, Order)),
    "literal": ("wrong_type", passing(Literal["a", "b"], "b", Literal["a"])),
    "args": ("wrong_type", flow(ORDER, action("use", taking(str), args={"x": "order.lines | length"}))),
    "input": ("wrong_type", flow(call("got", Flow("g", reply("r", "x"), inputs=model(n=str))))),
    "spin": ("loop_never_waits", flow(reply("a", "x"), reply("b", "y", next="a"))),
    "spin with a way out": ("loop_never_waits", flow(ORDER, decide("d", {"order": "n < 3"}))),
}


@pytest.mark.parametrize("case", FAILING)
async def test_an_error_is_a_path_that_really_fails(bot, case):
    code, faulty = FAILING[case]
    assert await verdicts(faulty) == [(code, "error")]
    chat = await bot(faulty)
    assert (await chat.start()).status == "held"
    assert await chat.events("error")


SOUND = {
    "defined": skipping(reply("say", "{% if coupon is defined and coupon %}{{ coupon }}{% endif %}.")),
    "else": skipping(reply("say", "{% if coupon is undefined %}-{% elif n %}{% else %}{{ coupon }}{% endif %}.")),
    "default": skipping(reply("say", "{{ coupon | default('none') }} {{ n | default(coupon) }}")),
    "default as a test": skipping(reply("say", "{{ coupon if coupon | default(false) else '-' }}")),
    "opaque test": skipping(reply("say", "{% if coupon | default('') | length %}{{ coupon }}{% endif %}.")),
    "same condition": skipping(reply("say", "{% if vip %}{{ coupon }}{% endif %}.")),
    "decide on defined": skipping(decide("d", {END: "coupon is not defined"}), reply("say", "{{ coupon }}")),
    "narrower": skipping(decide("d", {END: "n <= 100"}), reply("say", "{{ coupon }}"), when="10 > n"),
    "other choice": skipping(decide("d", {END: "plan != 'b'"}), reply("say", "{{ coupon }}"), when="plan == 'a'"),
    "same predicate": skipping(decide("d", {END: is_vip}), reply("say", "{{ coupon }}"), when=is_vip),
    "optional in a predicate": skipping(decide("d", {END: lambda coupon=None: not coupon}), reply("s", "{{ coupon }}")),
    "every choice": flow(
        decide("d", {"coupon": "plan in ['a', 'b']"}, otherwise="say"), COUPON, reply("say", "{{ coupon }}")
    ),
    "optional parameter": skipping(action("use", tool(read_only=True)(lambda coupon="": 1))),
    "local name": skipping(reply("say", "{% set coupon = 1 %}{{ coupon }}")),
    "uncalled returns": flow(decide("d", {END: "not vip"}), COUPON, returns="coupon"),
    "attributes": saying(
        "{{ order.first.sku.upper() }} {{ order.size.value }} {{ order.day.year }} {{ order.notes.door }} "
        "{{ order.address.get('x', '') }} {{ order.nope | default('') }} {{ order.gift and order.gift.sku }}"
        "{% if order.nope is defined %}{{ order.nope }}{% endif %}{% if order.gift %}{{ order.gift.sku }}{% endif %}"
        "{% for order in order.lines %}{{ loop.index }}{{ order.sku }}{{ order.x if order.x is defined else '' }}"
        "{% endfor %}"
    ),
    "None is tested": flow(
        action("x", giving(str | None)),
        reply("a", "{{ x or '' }}{% if x %}{{ x }}{% endif %}{{ x if x is not none else '-' }}"),
        decide("d", {END: "x is none"}),
        reply("b", "{{ x }}"),
    ),
    "extras": flow(action("x", giving(Loose, Loose(y=1))), reply("say", "{{ x.y }}")),
    "union": flow(action("x", giving(Line | Address, Line("a"))), reply("say", "{{ x.sku }}")),
    "unannotated": flow(action("x", tool(read_only=True)(lambda: {"y": 1})), reply("say", "{{ x.y }}")),
    "decimal as str": passing(Decimal, Decimal(1), str),
    "int as decimal": passing(int, 1, Decimal),
    "same fields": passing(Line, Line("a"), model(sku=str)),
    "record as dict": passing(Order, Order(), dict),
    "None turned away": flow(
        action("x", giving(Order | None)), decide("d", {END: "not x"}), action("use", taking(Order))
    ),
    "choice turned away": flow(
        decide("d", {END: "plan == 'b'"}), action("use", taking(Literal["a"]), args={"x": "plan"})
    ),
    "loop that asks": flow(collect("c", model(x=int)), reply("say", "{{ x }}", next="c")),
    "loop whose callee asks": flow(call("c", Flow("g", confirm("ok", "?")), next="c")),
    "skipped steps": flow(decide("d", {"ok": "vip"}), reply("hint", "x"), confirm("ok", "?")),
    "declared join": flow(decide("d", {"bye": "vip"}), reply("hint", "x", next="bye"), reply("bye", "y")),
    "own agent": flow(handoff("h", to="support"), reply("say", "x")),
}


@pytest.mark.parametrize("case", SOUND)
async def test_a_sound_flow_has_no_finding(bot, case):
    assert await verdicts(SOUND[case]) == []
    chat = await bot(SOUND[case])
    for values in ({}, {"vip": True, "n": 500, "plan": "b"}):
        assert (await chat.start(values=values)).status == "active"


DOUBTFUL = {
    "linked by a tool": (
        "unset_name",
        flow(ORDER, decide("d", {"say": "order.gift"}), COUPON, reply("say", "{{ coupon if order.total > 3 else 1 }}")),
    ),
    "optional": ("maybe_none", saying("{{ order.gift.sku }}")),
    "skip": ("maybe_none", flow(action("order", BROKEN, on_error=REVIEW), reply("say", "{{ order.total }}"))),
    "printed None": ("maybe_none", flow(action("x", giving(str | None)), reply("say", "It is {{ x }}."))),
    "printed attribute": ("maybe_none", saying("With {{ order.gift }}.")),
    "printed skip": ("maybe_none", flow(action("order", BROKEN, on_error=REVIEW), reply("say", "It is {{ order }}."))),
    "str as int": ("wrong_type", passing(str, "1", int)),
    "polling": ("loop_never_waits", flow(ORDER, decide("d", {"order": "order.total < 3"}))),
    "until it raises": ("loop_never_waits", flow(action("order", BROKEN, on_error=END, next="order"))),
    "retrying": ("loop_never_waits", flow(action("order", BROKEN, on_error="order"))),
    "no END": ("fall_through", flow(decide("d", {"review": "n > 9"}), reply("done", "x"), handoff("review"))),
    "after a hold": ("fall_through", flow(decide("d", {"b": "vip"}), handoff("a"), reply("b", "x"))),
    "effect": ("unconfirmed_effect", flow(decide("d", {"pay": "vip"}), confirm("ok", "?"), action("pay", pay))),
    "effect on a no": ("unconfirmed_effect", flow(confirm("ok", "?", on_no="pay", next=END), action("pay", pay))),
}


@pytest.mark.parametrize("case", DOUBTFUL)
async def test_what_is_not_proved_is_a_warning(case):
    code, doubtful = DOUBTFUL[case]
    assert await verdicts(doubtful) == [(code, "warning")]


async def test_a_finding_has_the_line_the_path_and_the_fix():
    line, last = inspect.currentframe().f_lineno, reply("say", "{{ coupon }}")
    [found] = await check(skipping(last))
    assert (found.place, found.path) == ((__file__, line), ("who [not vip]", "say"))
    assert "'coupon'" in found.fix


def test_where_a_flow_is_written_is_no_part_of_its_definition():
    first = Flow("f", reply("a", "x"))
    second = Flow("f", reply("a", "x"))
    assert first.place != second.place and first.definition == second.definition


async def test_a_name_can_be_unset_after_staff_continue(bot):
    faulty = skipping(handoff("h", next="say"), reply("say", "{{ coupon }}"))
    [found] = await check(faulty)
    assert found.error and found.path == ("who [not vip]", "h [continue]", "say")
    chat = await bot(faulty)
    await chat.start()
    with refused("conflict", "'coupon' is undefined"):
        await chat.resume(continue_flow=True)


async def test_a_customer_cannot_give_a_required_input(bot):
    faulty = Flow("f", reply("say", "{{ x }}"), inputs=model(x=int), examples=["track my order"])
    assert await verdicts(faulty) == [("unset_name", "error")]
    assert (await (await bot(faulty)).send("track my order")).status == "held"


async def test_a_branch_that_runs_into_another_says_both(bot):
    cases = flow(decide("d", {"a": "plan == 'a'", "b": "plan == 'b'"}), reply("a", "A"), reply("b", "B"))
    failure = flow(action("order", ORDER.function, on_error="b"), reply("a", "A"), reply("b", "B"))
    for faulty in (cases, failure):
        assert await verdicts(faulty) == [("fall_through", "error")]
        assert (await (await bot(faulty)).start()).text == "A\nB"


async def test_unreachable_nodes_are_told_once_with_the_reason():
    [found] = await check(flow(reply("a", "x", next=END), reply("b", "x"), reply("c", "x")))
    assert (found.code, found.node) == ("unreachable_node", "b") and "nor to 'c' after it" in found.message
    [found] = await check(flow(action("a", ORDER.function, on_denied="b", next=END), reply("b", "x")))
    assert "needs no approval" in found.message
    away = Flow("away", handoff("h", to="billing"))
    flows = [flow(handoff("h", to="billing"), reply("b", "x")), flow(call("c", away), reply("b", "x"), name="g")]
    found = await check_bot([Agent("triage", flows=flows, handoffs=["billing"]), Agent("billing"), Agent("lost")])
    assert sorted(one.code for one in found) == ["unreachable_agent", "unreachable_node", "unreachable_node"]
    assert await check(flow(decide("d", {HUMAN: "true"}), reply("continued", "x"))) == []


async def test_an_agreement_counts_across_calls():
    paying, asking = Flow("paying", action("pay", pay)), Flow("asking", confirm("ok", "?", on_no=END))
    assert await check(flow(confirm("ok", "?"), call("c", paying)), paying) == []
    assert await check(flow(call("c", asking), action("pay", pay))) == []
    assert await check(flow(action("pay", tool(approval=True)(pay)))) == []
    [found] = await check(flow(call("c", paying)))
    assert (found.flow, found.path) == ("paying", ("c [calls paying]", "pay"))
    assert await verdicts(tools=[pay], model="test") == [("unconfirmed_effect", "warning")]


def topic(name, *examples):
    return Flow(name, reply("say", name), examples=examples)


async def test_an_example_that_two_flows_share_starts_neither(bot):
    flows = topic("refund", "I want a refund", "my order is late"), topic("track", "track it", "My order is late!")
    assert await verdicts(*flows) == [("confusable_examples", "error")] * 2
    assert await (await bot(*flows)).say("my order is late") not in ("refund", "track")


async def test_an_example_that_belongs_elsewhere_is_a_warning():
    flows = topic("refund", "I want a refund", "track my parcel please"), topic("track", "track my parcel now", "track")
    assert set(await verdicts(*flows)) == {("confusable_examples", "warning")}


async def test_examples_are_judged_by_the_agents_own_router():
    class Router:
        def __init__(self, answer):
            self.answer = answer

        async def index(self, topics):
            return self

        async def route(self, message):
            return Route((self.answer[message.text],))

    flows = topic("a", "one"), topic("b", "two")
    [found] = await check(*flows, router=Router({"one": "b", "two": "b"}))
    assert found.error and "'one' starts flow 'b'" in found.message
    assert await verdicts(*flows, router=Router({})) == [("not_checked", "warning")]


async def test_a_missing_translation_is_heard_in_another_language(bot):
    both = reply("a", {"en": "Hello", "es": "Hola"})
    faulty = flow(both, reply("b", {"en": "Bye"}), reply("number", "{{ n }}."))
    assert await verdicts(faulty) == [("missing_translation", "error")]
    assert "Hola\nBye" in (await (await bot(faulty, locale="es")).start()).text
    assert await verdicts(flow(both, reply("b", "Bye"))) == [("missing_translation", "warning")]
    assert await verdicts(flow(both), phrases={"okay": "Fine"}) == [("missing_translation", "warning")]
    assert await verdicts(flow(both), locale="fr") == [("missing_translation", "error")]
    assert await verdicts(flow(reply("a", {"en-GB": "Colour", "en-US": "Color"}), reply("b", "Bye"))) == []


async def test_a_label_with_no_translation_is_a_warning_in_a_bot_with_several_languages():
    form = collect("form", model(cut=Literal["slim", "wide", "42"]), ask={"cut": {"en": "Cut?", "es": "¿Corte?"}})
    words = {"cut": {"es": "corte"}, "slim": {"es": "ceñido"}}
    [found] = await check(flow(form), translations=words)
    assert (found.code, found.node, found.error) == ("missing_translation", "form", False)
    assert (found.message.split(" would")[0], found.fix.split(": ", 1)[1]) == ("'wide'", "{'wide': {'es': …}}.")
    words["wide"] = {"es": "ancho"}
    assert await check(flow(form), translations=words) == []
    [found] = await check(Flow("fit", form, description="Find a fit", examples=["jeans"]), translations=words)
    assert found.message.startswith("'Find a fit' would be said in en")
    assert await verdicts(flow(reply("b", "Bye")), translations=words) == [("missing_translation", "warning")]
    assert await check(flow(collect("form", model(cut=Literal["slim"])))) == []


async def test_many_branches_in_a_row_do_not_multiply():
    steps = [(decide(f"d{n}", {f"d{n + 1}": f"v{n}"}), action(f"a{n}", COUPON.function)) for n in range(30)]
    inputs = model(**{f"v{n}": bool for n in range(30)})
    wide = flow(*(node for step in steps for node in step), reply("d30", "{{ a29 if not v29 else a0 }}"), inputs=inputs)
    [found] = await check(wide)
    assert "'a0'" in found.message


async def test_the_demo_and_the_examples_have_no_faults():
    assert await check_bot([demo]) == []
    for path in (ROOT / "examples").glob("*.py"):
        names = runpy.run_path(str(path))
        assert await check_bot(names.get("team") or [names["agent"]]) == [], path
