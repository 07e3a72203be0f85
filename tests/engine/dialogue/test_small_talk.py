"""Remarks that are neither answers nor requests get a fitting reply, and a re-ask says what is needed."""

from typing import Literal

import pytest
from pydantic import Field

from flowkit import Flow, collect
from tests.support.chat import model
from tests.support.retailer import ASK_ADDRESS, ASK_ORDER

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("thanks for the refund", "You're welcome."),
        ("Brilliant, thank you, you have been a star", "You're welcome."),
        ("cheers, that's all I needed. Have a nice evening", "Goodbye, and take care."),
        ("well that was painless", "Is there anything else I can help with?"),
    ],
)
async def test_a_closing_remark_starts_nothing(store, text, expected):
    assert await store.say("refund AB-1234, late", "yes", text) == expected


async def test_thanks_do_not_hide_a_new_request_or_a_problem(store):
    assert await store.say("refund AB-1234, late", "yes", "thanks! where is CD-5678?") == "CD-5678 is on its way."
    assert (await store.say("thanks, but my voucher was not accepted")).startswith("Sorry, I didn't catch that.")


@pytest.mark.parametrize("before", [[], ["I want a refund"], ["refund AB-1234, late"], ["change my address"]])
async def test_a_complaint_about_the_bot_gets_an_apology_and_the_offer_of_a_person(store, before):
    said = await store.say(*before, "you are useless")
    assert said == "I'm sorry that this isn't working for you. Would you like to talk to a person?"
    assert (await store.send("yes")).status == "held"


async def test_a_complaint_that_may_be_about_the_product_answers_a_free_text_question(bot):
    chat = await bot(Flow("f", collect("c", model(problem=str, count=int), ask={"problem": "What is wrong?"})))
    await chat.start()
    await chat.send("it's useless")
    assert await chat.values() == {"problem": "it's useless"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ok so here's the thing", "Go on, I'm listening."),
        ("one sec", "Of course, go ahead when you're ready."),
        ("hang on, I'll look it up", "Of course, go ahead when you're ready."),
    ],
)
async def test_a_pause_or_a_preamble_leaves_a_free_text_question_open(store, text, expected):
    assert [await store.say("change my address"), await store.say(text)] == [ASK_ADDRESS, expected]
    assert await store.say("5 High St") == "Moved to 5 High St."


async def test_a_re_ask_says_what_is_needed_and_differs_each_time(bot):
    chat = await bot(Flow("rate", collect("c", model(stars=(int, Field(ge=1, le=5))), ask="How did we do?")))
    said = [(await chat.start()).text, *[await chat.say("great") for _ in range(3)]]
    assert len(set(said)) == 4
    assert all("I need a number from 1 to 5." in text for text in said[1:])
    assert (await chat.send("great")).status == "held"


@pytest.mark.parametrize("before", [[], ["I want a refund"], ["refund AB-1234"], ["refund AB-1234, late"]])
async def test_no_re_ask_repeats_itself(store, before):
    assert await store.say(*before, "blorp") != await store.say("blorp")


async def test_a_yes_with_harmless_words_around_it_is_a_yes(store, retailer):
    await store.send("refund AB-1234, late", "Yes, that sounds smashing. Thanks for sorting it")
    assert retailer.done == [("refund", "AB-1234", "late")]


async def test_a_general_question_with_a_flows_word_in_it_starts_nothing(store):
    assert await store.say("do you ship to Canada?") != ASK_ORDER
    assert (await store.state()).flow is None


async def test_a_question_like_an_example_about_another_thing_is_offered(store):
    assert await store.say("where's my lamp") == 'Did you mean "Track an order"?'
    assert await store.say("yes") == ASK_ORDER


async def test_an_id_with_no_request_is_kept_for_the_flow_that_is_picked(bot, retailer):
    chat = await bot(retailer.refund(), retailer.track(), retailer.address())
    assert await chat.say("cd5678") == 'Did you mean "Get a refund" or "Track an order"?'
    assert await chat.say("track") == "CD-5678 is on its way."


async def test_an_authors_own_numbered_list_takes_a_number(bot):
    size = collect("form", model(size=Literal["small", "large"]), ask="Which?\n1. small\n2. large")
    chat = await bot(Flow("order", size, collect("more", model(note=str), ask="Any note?"), examples=["order one"]))
    await chat.send("order one", "2")
    assert await chat.values() == {"size": "large"}


async def test_a_value_of_another_field_casts_no_doubt(bot):
    form = collect("form", model(colour=Literal["red", "blue"], size=Literal["M", "XL"]), ask={"colour": "Colour?"})
    chat = await bot(Flow("order", form, collect("more", model(note=str), ask="Any note?"), examples=["order one"]))
    assert await chat.say("order one", "red in XL") == "Any note?"


async def test_a_yes_to_a_choice_of_two_hears_them_again(store):
    assert (await store.say("refund AB-1234 or CD-5678", "yes")).endswith("Did you mean AB-1234 or CD-5678?")
