"""What both routers promise, and then what only the one with a model does. The model is the real one."""

import sys

import pytest

from flowkit.authoring.locales import parse_locale
from flowkit.authoring.routing import Topic
from flowkit.state.errors import FlowkitError, MissingExtra
from flowkit.understanding.routing.embedding import EmbeddingRouter
from flowkit.understanding.routing.lexical import LexicalRouter
from flowkit.understanding.routing.route import Route
from flowkit.understanding.text.message import Message

pytestmark = pytest.mark.anyio

REFUND = {"refund": Topic(("I want a refund", "can I get my money back"))}
SHOP = REFUND | {
    "cancel": Topic(("cancel my order", "I don't want my order any more", "stop my order")),
    "track": Topic(("track my order", "where is my order", "has my package shipped")),
    "balance": Topic(("what's my balance", "how much credit is left"), "Shows what is on a gift voucher"),
}


@pytest.fixture(params=[LexicalRouter, EmbeddingRouter])
def router(request):
    return request.param()


async def route(router, topics, text, locale="en"):
    return await (await router.index(topics)).route(Message(text, parse_locale(locale)))


@pytest.mark.parametrize(
    "text",
    [
        "refund",
        "refund for ab-1234 please, it came damaged",
        "ok refund AB-1234, damaged",
        "hi, i'd like a refnud",
        "money back please",
        "I don't need an agent, just the refund",
        "refund 12345 67890 AB-1234 CD-5678 9",
        "I bought a kettle last week. The lid is cracked and the plug is bent. I'd like a refund.",
        pytest.param("The lid is cracked. " * 1600 + "I'd like a refund.", id="at the end of a long message"),
    ],
)
async def test_a_lone_flow_is_found_from_two_examples(router, text):
    assert (await route(router, REFUND, text)).flows == ("refund",)


@pytest.mark.parametrize(
    "text",
    [
        *["I want a pizza", "hello", "yes", "can I get a taxi", "can I get", "go back", "", "?", "1234", "\ud800"],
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
