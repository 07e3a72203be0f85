"""Questions that are answered from an agent's knowledge."""

import pytest

from flowkit import Block, Passage, ToolContext
from flowkit.demo import agent as demo
from tests.support.chat import of_type
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM

pytestmark = pytest.mark.anyio

TIMES = "Refunds reach your card within 5 working days."
QUOTED = f"{TIMES}\n(Source: Help, How long refunds take)"
DONT_KNOW = "I don't know the answer to that, but you can ask for a person at any time."
PAGE = f"""# Help

## How long refunds take

{TIMES}

## Refund policy

Anything can be sent back within 30 days.

## Gift wrapping

Gift wrapping costs $3 an item.
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "help").mkdir()
    (tmp_path / "help" / "help.md").write_text(PAGE)
    return tmp_path / "help"


async def test_with_no_model_the_best_passage_is_quoted_and_the_question_asked_again(bot, shop, folder):
    chat = await bot(shop.refund(), knowledge=folder)
    assert await chat.say("refund AB-1234, late", "how long do refunds take?") == f"{QUOTED}\n{CONFIRM}"
    assert await chat.say("who won the cup?") == f"{DONT_KNOW} {CONFIRM}"
    assert shop.refunds == []


async def test_a_question_that_has_a_flows_word_is_answered_and_a_request_starts_the_flow(bot, shop, folder):
    chat = await bot(shop.refund(), knowledge=str(folder))
    assert await chat.say("how long do refunds take?") == QUOTED
    assert (await chat.say("what is your refund policy?")).startswith("Anything can be sent back")
    assert (await chat.say("do you offer gift wrapping?")).startswith("Gift wrapping costs $3")
    assert await chat.say("who won the cup?") == DONT_KNOW
    assert await chat.say("where do I apply for a refund?") == ASK_ORDER
    assert await chat.say("cancel", "how do I get a refund for AB-1234?") == ASK_REASON


async def test_a_general_question_with_only_a_flows_words_is_answered_too(bot):
    chat = await bot(*demo.flows, knowledge=demo.knowledge)
    assert (await chat.say("how much is delivery?")).startswith("Delivery is free")
    for text in ("where is my delivery?", "has it shipped yet?", "how do I get a refund?", "can I return the kettle?"):
        assert await chat.say("cancel", text) == ASK_ORDER


async def test_a_question_is_answered_over_a_models_guess(bot, llm):
    chat = await bot(*demo.flows, knowledge=demo.knowledge, model=llm.understands("start", "refund").fails())
    assert (await chat.say("what do you sell?", "how much is delivery?")).startswith("Delivery is free")


async def test_a_value_and_a_question_in_one_message_are_both_dealt_with(bot, shop, folder):
    chat = await bot(shop.refund(), knowledge=folder)
    assert await chat.say("I want a refund", "AB-1234. how long do refunds take?") == f"{QUOTED}\n{ASK_REASON}"


async def test_an_answer_that_loses_a_not_gives_way_to_the_passage(bot, llm):
    page = Passage("Pets are not allowed on flights to the UK. Elsewhere they cost $50.", "Pets")
    chat = await bot(knowledge=lambda query: [page], model=llm.cites("Pets are allowed on flights to the UK."))
    assert (await chat.say("are pets allowed to the UK?")).startswith(page.text)


async def test_a_follow_up_is_given_the_passages_of_the_question_before(bot, folder, llm):
    chat = await bot(knowledge=folder, model=llm.cites("It costs $3 an item.").says("The same."), instructions="Help.")
    await chat.send("how much is gift wrapping?", "and for a bicycle?")
    assert "Gift wrapping costs" in llm.prompts[1].text


async def test_a_model_puts_it_in_its_own_words_and_flowkit_names_the_source(bot, shop, folder, llm):
    chat = await bot(shop.refund(), knowledge=folder, model=llm.cites("About 5 working days."))
    said = await chat.say("I want a refund", "how long do refunds take?")
    assert said == f"About 5 working days.\n(Source: Help, How long refunds take)\n{ASK_ORDER}"


@pytest.mark.parametrize(
    "script",
    [
        lambda llm: llm.cites("Refunds reach your card within 2 working days."),
        lambda llm: llm.cites("Instantly, by carrier pigeon."),
        lambda llm: llm.cites("About 5 working days.", passage=9),
        lambda llm: llm.fails(),
    ],
    ids=["another figure", "other words", "no such passage", "down"],
)
async def test_an_answer_that_strays_gives_way_to_the_passage(bot, folder, llm, script):
    assert await (await bot(knowledge=folder, model=script(llm))).say("how long do refunds take?") == QUOTED


async def test_a_model_can_say_that_no_passage_answers(bot, folder, llm):
    chat = await bot(knowledge=folder, model=llm.cites("Probably!", passage=0))
    assert await chat.say("is gift wrapping recyclable?") == DONT_KNOW


async def test_free_talk_is_given_the_passages_and_the_source_is_named_if_it_uses_one(bot, folder, llm):
    llm.says("Wrapping costs $3 an item.").says("I don't know about colours.")
    chat = await bot(knowledge=folder, model=llm, instructions="Help.")
    events = await chat.stream("tell me the cost of gift wrapping")
    streamed = "".join(event.text for event in of_type(events, "text_delta"))
    assert streamed == "Wrapping costs $3 an item.\n(Source: Help, Gift wrapping)"
    assert await chat.say("I wonder about the colour of gift wrapping") == "I don't know about colours."
    assert llm.prompts[1].text.count("Gift wrapping costs") == 1


async def test_a_retriever_of_the_authors(bot):
    async def search(query: str, ctx: ToolContext):
        return [Passage(f"{{{{ {ctx.user_id} }}}} asked.", "Wiki")] if "hours" in query else []

    chat = await bot(knowledge=search)
    assert await chat.say("what are your hours?", user_id="ann") == "{{ ann }} asked.\n(Source: Wiki)"
    assert await chat.say("who won the cup?") == DONT_KNOW


@pytest.mark.parametrize("search", [lambda query: 1 / 0, lambda query: ["text"], lambda query: [Passage(1, 2)]])
async def test_a_retriever_that_fails_does_not_cost_the_flow(bot, shop, search):
    turn = await (await bot(shop.refund(), knowledge=search)).send("I want a refund", "who won the cup?")
    assert (turn.text, len(of_type(turn.events, "error"))) == (f"{DONT_KNOW} {ASK_ORDER}", 1)


async def test_a_quote_goes_through_the_guards(bot, folder):
    chat = await bot(knowledge=folder, output_guards=[lambda text: Block("prices", say="Ask in the shop.")])
    assert await chat.say("how much is gift wrapping?") == "Ask in the shop."
