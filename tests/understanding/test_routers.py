"""What both routers promise, and then what only the one with a model does. The model is the real one."""

import asyncio
import sys
import threading
import tomllib
from collections import Counter
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from flowkit import Agent, Flow, Runtime, collect, reply
from flowkit.authoring.hooks import Topic
from flowkit.authoring.locales import parse_locale
from flowkit.demo import agent as demo
from flowkit.state.errors import FlowkitError, MissingExtra
from flowkit.understanding.routing import lexical
from flowkit.understanding.routing.embedding import EmbeddingRouter
from flowkit.understanding.routing.lexical import LexicalRouter
from flowkit.understanding.routing.matching import Matcher
from flowkit.understanding.routing.route import Route, topics_of
from flowkit.understanding.text.message import Message
from flowkit.understanding.understand import warm_up

pytestmark = pytest.mark.anyio

REFUND = {"refund": Topic(("I want a refund", "can I get my money back"))}
SHOP = REFUND | {
    "cancel": Topic(("cancel my order", "I don't want my order any more", "stop my order")),
    "track": Topic(("track my order", "where is my order", "has my package shipped")),
    "balance": Topic(("what's my balance", "how much credit is left"), "Shows what is on a gift voucher"),
}
RIDES = {
    "book": Topic(("I need a ride", "call me a taxi", "book a cab", "pick me up")),
    "check": Topic(("where is my ride", "the driver is late", "status of my taxi", "how far off is the cab")),
}


@pytest.fixture(params=[LexicalRouter, EmbeddingRouter])
def router(request):
    return request.param()


async def route(router, topics, text, locale="en"):
    return await (await router.index(topics)).route(Message(text, parse_locale(locale)))


async def test_a_new_language_is_learned_once_and_off_the_event_loop(monkeypatch):
    threads = []

    def matcher(topics, locale):
        threads.append(threading.current_thread())
        return Matcher(topics, locale)

    monkeypatch.setattr(lexical, "Matcher", matcher)
    topics = {"erstattung": Topic(("ich will mein Geld zurück",))}
    routes = await asyncio.gather(*(route(LexicalRouter(), topics, "mein Geld zurück", "de") for _ in range(3)))
    assert [started(one) for one in routes] == ["erstattung"] * 3
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


async def test_a_prepared_language_is_not_learned_at_its_first_message(monkeypatch):
    flows = {"retour": Flow("retour", reply("done", "OK"), examples=["je veux un retour"])}
    index = await LexicalRouter().index(topics_of(flows))
    await warm_up(flows, index, parse_locale("fr"))
    monkeypatch.delattr(lexical, "Matcher")
    assert started(await index.route(Message("un retour", parse_locale("fr-CA")))) == "retour"


def started(route):
    return route.flows[0] if len(route.flows) == 1 and not route.weak else None


@pytest.mark.parametrize(
    "text",
    [
        "refund",
        "refund for ab-1234 please, it came damaged",
        "ok refund AB-1234, damaged",
        "hi, i'd like a refnud",
        "money back please",
        "sorry for the trouble I need a refund",
        "I don't want a voucher I want a refund",
        "I don't need an agent, just the refund",
        "refund 12345 67890 AB-1234 CD-5678 9",
        "I bought a kettle last week. The lid is cracked and the plug is bent. I'd like a refund.",
        pytest.param("The lid is cracked. " * 1600 + "I'd like a refund.", id="at the end of a long message"),
    ],
)
async def test_a_lone_flow_is_found_from_two_examples(router, text):
    assert started(await route(router, REFUND, text)) == "refund"


@pytest.mark.parametrize(
    "text",
    [
        *["I want a pizza", "hello", "yes", "can I get a taxi", "can I get", "go back", "", "?", "1234", "\ud800"],
        *["thanks for the refund", "I never asked for a refund", "my name is Refund", "write to refund@example.com"],
        *["I don't want a refund", "cancel the refund", "I don't want the refund any more"],
        pytest.param("a" * 32_000, id="one long word"),
    ],
)
async def test_a_lone_flow_does_not_take_everything(router, text):
    assert await route(router, REFUND, text) == Route()


@pytest.mark.parametrize(
    ("text", "flows"),
    [
        ("please cancel order 1234", ("cancel",)),
        ("where's my parcel", ("track",)),
        ("refund order AB-1234", ("refund",)),
        ("never mind the order, I want a refund", ("refund",)),
        ("gift voucher", ("balance",)),
        ("don't cancel my order", ()),
        ("I want a refund instead of tracking my order", ("refund",)),
        ("I no longer need the order", ("cancel",)),
    ],
)
async def test_neighbouring_flows_are_told_apart(router, text, flows):
    assert (await route(router, SHOP, text)).flows == flows


async def test_a_word_that_two_flows_share_gives_both(router):
    topics = {"cancel": Topic(("cancel my order",)), "track": Topic(("track my order",))}
    assert set((await route(router, topics, "order")).flows) == {"cancel", "track"}


@pytest.mark.parametrize("example", ["go", "hi", "start", "what is it", "42", "🚀"])
async def test_an_example_always_routes_to_its_flow(router, example):
    assert (await route(router, SHOP | {"own": Topic((example,))}, example.upper())).flows == ("own",)


@pytest.mark.parametrize("topics", [{}, {"refund": Topic((), "Gives a refund")}])
async def test_a_flow_with_no_examples_is_never_found(router, topics):
    assert await route(router, topics, "give me a refund") == Route()


@pytest.mark.parametrize(
    ("text", "strong"),
    [
        ("check my balance instead", True),
        ("where is my order?", True),
        ("I'd like a refund please", True),
        ("the order arrived late and the box was wet", False),
        ("wrong order", False),
        ("my package was damaged", False),
        ("I want a refund because the lid is cracked and the plug is bent", False),
    ],
)
async def test_only_a_plain_request_is_strong(router, text, strong):
    assert (await route(router, SHOP, text)).strong is strong


@pytest.mark.parametrize(
    ("locale", "example", "wanted", "refused"),
    [
        ("es", "quiero un reembolso", "hola, necesito la devolución del AB-1234", "no quiero un reembolso"),
        ("fr", "je veux un remboursement", "pouvez-vous me rembourser ?", "je ne veux pas de remboursement"),
        ("de", "ich möchte eine Erstattung", "bitte den Kaufpreis zurückerstatten", "ich will keine Erstattung"),
    ],
)
async def test_words_are_matched_in_the_conversations_language(locale, example, wanted, refused):
    topics = {"refund": Topic((example,))}
    assert (await route(LexicalRouter(), topics, wanted, locale)).flows == ("refund",)
    assert (await route(LexicalRouter(), topics, refused, locale)).flows == ()


async def test_a_model_finds_a_flow_that_shares_no_word():
    topics = REFUND | {"login": Topic(("reset my password", "I can't log in", "forgot password"))}
    assert (await route(EmbeddingRouter(), topics, "unable to access the account")).flows == ("login",)


async def test_a_model_loads_from_a_folder(tmp_path):
    from huggingface_hub import snapshot_download

    from flowkit.understanding.routing.encoder import cache_folder

    await EmbeddingRouter().index(REFUND)
    patterns = ["onnx/model.onnx", "config.json", "tokenizer*.json", "special_tokens_map.json"]
    source = snapshot_download(
        "Xenova/all-MiniLM-L6-v2", cache_dir=cache_folder(), allow_patterns=patterns, local_files_only=True
    )
    (tmp_path / "model").symlink_to(source)
    assert (await route(EmbeddingRouter(model=tmp_path / "model"), REFUND, "repay me")).flows == ("refund",)


@pytest.mark.parametrize("files", [None, [], ["model.onnx"]], ids=["missing", "empty", "damaged"])
async def test_a_model_that_cannot_be_loaded_is_refused_by_name(tmp_path, files):
    folder = tmp_path / "my-model"
    if files is not None:
        folder.mkdir()
        for name in files:
            (folder / name).write_text("not a model")
    with pytest.raises(FlowkitError, match="my-model") as refusal:
        await EmbeddingRouter(model=folder).index(REFUND)
    assert refusal.value.code == "model_unavailable"


async def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(MissingExtra, match=r"flowkit-agents\[router\]"):
        await EmbeddingRouter(model=tmp_path).index(REFUND)


@pytest.mark.parametrize(("text", "flow"), [("I need to pay my water bill", "pay"), ("when is my rent bill", "due")])
async def test_small_words_tell_apart_flows_about_one_thing(text, flow):
    topics = {
        "pay": Topic(("I need to pay my bill", "pay the gas bill", "I want to pay my phone bill")),
        "due": Topic(("when is my bill due", "when do I pay the water bill", "when is the gas bill to be paid")),
    }
    assert (await route(LexicalRouter(), topics, text)).flows == (flow,)


@pytest.mark.parametrize(
    "text", ["do you ship to Canada?", "do you ship to canada", "how much is delivery?", "what's your return policy"]
)
async def test_a_question_that_only_mentions_a_flow_does_not_start_it(router, text):
    assert started(await route(router, topics_of(demo.offered), text)) is None


@pytest.mark.parametrize("text", ["has AB-1234 shipped?", "has my kettle shipped?"])
async def test_a_question_about_the_customers_own_case_starts_its_flow(text):
    assert started(await route(LexicalRouter(), topics_of(demo.offered), text)) == "order_status"


@pytest.mark.parametrize("text", ["I want to cancel my order", "I no longer want my order", "cancel my delivery"])
async def test_cancelling_finds_nothing_in_a_bot_that_cancels_nothing(router, text):
    assert await route(router, topics_of(demo.offered), text) == Route()


async def test_a_look_alike_is_offered_and_not_started(router):
    found = await route(router, SHOP, "I want to order a replacement lid for the blender")
    assert found.weak and not found.strong
    assert 1 <= len(found.flows) <= 3
    assert 0 < found.score < (await route(router, SHOP, "please track the order")).score <= 1


@pytest.mark.parametrize(
    ("text", "flow"),
    [
        ("Hi, my name is noor. I need a ride from Elm Street to Victoria Station on Friday at 6pm", "book"),
        ("get me a taxi to 'the old corn exchange building' please", "book"),
        ("What a day, the trains are off and it's pouring. I need a cab, and I don't want a late driver", "book"),
        ("This is Noor Haddad, booking 5512. Where is my ride?", "check"),
    ],
)
async def test_names_places_and_stories_do_not_hide_a_request(router, text, flow):
    assert started(await route(router, RIDES, text)) == flow


async def test_a_story_does_not_start_a_flow_when_the_question_is_about_another(router):
    found = await route(router, RIDES, "I booked a taxi to pick me up. What is its status?")
    assert "check" in found.flows
    assert started(found) != "book"


async def test_a_flows_vocabulary_supports_a_match_and_never_makes_one():
    plain = {"order": Topic(("I want to order a pizza", "place an order"))}
    listed = {"order": Topic(plain["order"].examples, vocabulary=("margherita", "thin crust"))}
    scores = [(await route(LexicalRouter(), one, "order a thin crust margherita")).score for one in (plain, listed)]
    assert scores[0] < scores[1]
    assert await route(LexicalRouter(), listed, "thin crust") == Route()


def test_a_flows_vocabulary_is_its_fields_and_their_choices():
    class Pizza(BaseModel):
        base_type: Literal["thin", "deep pan"]

    flow = Flow("order", collect("pizza", Pizza), examples=["order a pizza"])
    assert topics_of({"order": flow})["order"].vocabulary == ("base type", "thin", "deep pan")


async def test_a_refusal_finds_a_flow_whose_examples_refuse_the_same_thing(router):
    topics = REFUND | {"opt_out": Topic(("I don't want your newsletter", "opt out"))}
    assert (await route(router, topics, "we do not want newsletters")).flows == ("opt_out",)
    assert await route(router, topics, "I don't want a refund") == Route()


async def test_a_name_is_a_topic_except_in_an_introduction():
    topics = REFUND | {"rename": Topic(("change my name", "wrong name on my account"))}
    assert await route(LexicalRouter(), topics, "hello, my name is sam") == Route()
    assert started(await route(LexicalRouter(), topics, "my name is wrong")) == "rename"


async def test_examples_in_other_languages_do_not_lower_a_score():
    others = ("quiero un reembolso", "je veux un remboursement", "ich möchte eine Erstattung", "devolver el dinero")
    mixed = {"refund": Topic((*REFUND["refund"].examples, *others))}
    alone, among = [await route(LexicalRouter(), topics, "refund for the kettle") for topics in (REFUND, mixed)]
    assert among.score == pytest.approx(alone.score)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("it leaks", (0,)),
        ("the screen is shattered", (0,)),
        ("I waited for ages", (1,)),
        *[(text, ()) for text in ("blue", "what?", "it wasn't late", "is it insured against breakage?", "", "42")],
    ],
)
async def test_a_model_suggests_the_option_that_a_message_means(text, meant):
    index, options = await EmbeddingRouter().index(REFUND), [["damaged"], ["late"], ["wrong item"]]
    assert await index.by_meaning(Message(text, parse_locale("en")), options) == meant


async def test_shared_words_suggest_no_option():
    index = await LexicalRouter().index(REFUND)
    assert await index.by_meaning(Message("it leaks", parse_locale("en")), [["damaged"], ["late"]]) == ()


async def test_the_examples_are_read_before_the_first_message(monkeypatch):
    agent = Agent("shop", flows=[Flow("refund", reply("done", "Refunded."), examples=["I want a refund"])])
    async with Runtime(agent, store="memory:") as runtime:
        monkeypatch.delattr("flowkit.understanding.routing.lexical.Matcher")
        assert "Refunded." in (await runtime.send("c", "refund please")).text


async def test_small_bots_start_what_is_meant_and_little_else(router):
    outcomes = {kind: Counter() for kind in ("meant", "alike", "unrelated")}
    for bot in tomllib.loads(Path(__file__).with_name("openings.toml").read_text(encoding="utf-8")).values():
        if isinstance(router, EmbeddingRouter) and bot["locale"] != "en":
            continue
        topics = {
            name: Topic(tuple(flow["examples"]), flow["description"], tuple(flow.get("vocabulary", ())))
            for name, flow in bot["flows"].items()
        }
        index, locale = await router.index(topics), parse_locale(bot["locale"])
        for name, flow in bot["flows"].items():
            for text in flow["meant"]:
                found = await index.route(Message(text, locale))
                assert name in found.flows, text
                outcomes["meant"][started(found) is not None] += 1
        for kind in ("alike", "unrelated"):
            outcomes[kind].update([started(await index.route(Message(text, locale))) is not None for text in bot[kind]])
    shares = {kind: counts[True] / counts.total() for kind, counts in outcomes.items()}
    assert shares["meant"] >= 0.85 and shares["alike"] <= 0.2 and shares["unrelated"] <= 0.05, shares


async def test_a_question_with_no_sign_but_its_mark_only_mentions_a_flow():
    topics = {"status": Topic(("dónde está mi envío", "estado del pedido"))}
    assert (await route(LexicalRouter(), topics, "¿hacéis envíos a Canadá?", "es")).weak
    assert started(await route(LexicalRouter(), REFUND, "refund?")) == "refund"
