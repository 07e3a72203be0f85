"""Messages that are waiting at the same time, as concurrent calls to `send`."""

import asyncio
import re
from datetime import date, datetime
from typing import Literal

import pytest
from pydantic import Field, SecretStr

from flowkit import Block, Email, Flow, PersonName, Runtime, action, collect, confirm, reply
from flowkit.engine.entry.bursts import MAX_MESSAGES
from flowkit.state.secrets import MASK
from tests.support.chat import model
from tests.support.parcels import ADDRESS, ASK_ADDRESS, SEND_IT, WHOLE, Line, move, one_field, stay, then_ask
from tests.support.shop import ASK_ORDER, ASK_REASON, CONFIRM, DONE

pytestmark = pytest.mark.anyio


async def together(chat, *texts, **options):
    return [turn.text for turn in await asyncio.gather(*(chat.send(text, **options) for text in texts))]


@pytest.fixture
async def moving(bot, shop):
    chat = await bot(move(), shop.balance())
    await chat.start()
    return chat


@pytest.fixture
def opened(bot):
    async def start(flow, **options):
        chat = await bot(flow, **options)
        await chat.start()
        return chat

    return start


@pytest.mark.each_store
async def test_the_lines_of_an_address_are_one_answer_and_the_last_turn_has_the_reply(moving):
    turns = await asyncio.gather(*(moving.send(text, message_id=text) for text in ADDRESS))
    assert [(turn.text, turn.pending) for turn in turns] == [("", True)] * 3 + [(SEND_IT, False)]
    assert [event.text for event in await moving.events("message")] == [ASK_ADDRESS, *ADDRESS, SEND_IT]
    assert await moving.say("yes") == "Moved."


@pytest.mark.each_store
async def test_a_repeat_of_any_part_does_nothing_twice(moving):
    sent = [ADDRESS[index] for index in (0, 0, 1, 2, 1, 3, 3, 0)]
    await asyncio.gather(*(moving.send(text, message_id=text) for text in sent))
    events = await moving.events()
    assert [await moving.say(text, message_id=text) for text in ADDRESS] == ["", "", "", SEND_IT]
    assert (await moving.events(), await moving.values()) == (events, {"address": WHOLE})


async def test_a_message_does_not_wait_for_the_repeat_of_an_old_one(moving):
    await moving.send("hello", message_id="old")
    turn, _ = await asyncio.gather(moving.send("Flat 2"), moving.send("Leeds", message_id="old"))
    assert turn.text == "Send it to Flat 2?"


async def test_a_caller_that_awaits_each_message_gets_a_reply_to_each(moving):
    assert all([await moving.say(text) for text in ADDRESS[:3]])


@pytest.mark.parametrize(
    ("texts", "answer"),
    [
        (["hi", "I want a refund", "AB-1234"], ASK_REASON),
        (["I want a", "refund"], ASK_ORDER),
        (["hello", "can I get", "my money back", "order AB-1234", "it was late"], CONFIRM),
        (["refund my order CD-5678", "sorry, AB-1234", "late"], CONFIRM),
        (["I want a refund", "this is so annoying"], ASK_ORDER),
    ],
)
async def test_a_request_in_parts_gets_one_reply(chat, texts, answer):
    assert await together(chat, *texts) == [""] * (len(texts) - 1) + [answer]


@pytest.mark.parametrize(
    ("kind", "texts", "value"),
    [
        (date, ["Friday", "sorry, Saturday"], "Saturday, March 8"),
        (date, ["Friday", "*Saturday"], "Saturday, March 8"),
        (date, ["Friday", "no wait", "Saturday"], "Saturday, March 8"),
        (date, ["the 5th", "of April"], "Saturday, April 5"),
        (date, ["hmm", "Friday", "thanks"], "Friday, March 7"),
        (date, ["next", "Monday"], "Monday, March 10"),
        (datetime, ["Friday", "at 6", "pm"], "Friday, March 7 at 6 pm"),
        (int, ["twenty", "five"], "25"),
        (bool, ["no", "sorry, yes"], "yes"),
        (PersonName, ["Jane", "Doe"], "Jane Doe"),
        (list[Literal["kettle", "mug", "lamp"]], ["the kettle", "and the mug"], "kettle and mug"),
        (str, ["hi", "the lid of the", "kettle came off"], "the lid of the kettle came off"),
    ],
)
async def test_a_value_in_parts_or_with_its_correction_is_used_once(opened, kind, texts, value):
    chat = await opened(one_field(kind))
    assert await together(chat, *texts) == [""] * (len(texts) - 1) + [f"Got {value}."]


@pytest.mark.parametrize(
    ("locale", "texts"),
    [
        ("es", ["el viernes", "perdón, el sábado"]),
        ("fr", ["vendredi", "pardon, samedi"]),
        ("de", ["am", "Freitag", "nein, Samstag"]),
    ],
)
async def test_a_correction_is_known_in_every_language(opened, locale, texts):
    chat = await opened(stay(), locale=locale)
    await together(chat, *texts)
    assert await chat.values() == {"arrival": "2025-03-08"}


@pytest.mark.parametrize(
    "texts", [["not", "Friday"], ["I can't do", "Friday"], ["I don't want", "to talk to a person"]]
)
async def test_a_denial_is_not_parted_from_what_it_denies(opened, texts):
    chat = await opened(stay())
    await together(chat, *texts)
    assert (await chat.values(), (await chat.state()).status) == ({}, "active")


async def test_answers_to_successive_questions_are_each_taken(chat, opened):
    await chat.send("I want a refund")
    assert await together(chat, "AB-1234", "damaged") == [ASK_REASON, CONFIRM]
    await chat.runtime.forget("c1")
    hotel = await opened(stay())
    await together(hotel, "Friday", "Sunday")
    assert await hotel.values() == {"arrival": "2025-03-07", "departure": "2025-03-09"}


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (date, "Friday", "2025-03-07"),
        (int, "3", 3),
        (Email, "jo@example.com", "jo@example.com"),
        (PersonName, "Jane Doe", "Jane Doe"),
        (Literal["red", "blue"], "blue", "blue"),
    ],
)
async def test_the_answer_to_the_next_question_is_no_part_of_the_free_text_before_it(opened, kind, text, value):
    chat = await opened(then_ask(extra=kind))
    await together(chat, *ADDRESS, text)
    assert await chat.values() == {"address": WHOLE, "extra": value}


@pytest.mark.parametrize("text", ["thanks", "yes", "why do you need it?"])
async def test_a_remark_at_the_end_is_no_part_of_the_address_and_confirms_nothing(moving, text):
    await together(moving, *ADDRESS, text)
    assert (await moving.values(), (await moving.state()).node) == ({"address": WHOLE}, "check")


async def test_a_request_for_a_person_acts_and_what_came_before_it_is_kept(moving):
    await together(moving, "Flat 2", "Leeds", "get me a person")
    assert ((await moving.state()).status, await moving.values()) == ("held", {"address": "Flat 2\nLeeds"})


async def test_a_cancel_acts_before_the_answer_in_front_of_it_can(opened):
    chat = await opened(one_field(str))
    await together(chat, "Flat 2", "Leeds", "cancel")
    assert ((await chat.state()).flow, "Got" in await chat.transcript()) == (None, False)


@pytest.mark.parametrize(
    "after",
    [
        ["wait, no"],
        ["no"],
        ["oops"],
        ["cancel"],
        ["hang on"],
        ["only if it's free"],
        ["actually it's CD-5678"],
        ["please", "oh wait"],
        ["yes", "no, stop"],
        ["how long will it take?", "wait, don't"],
    ],
)
async def test_a_yes_that_is_taken_back_at_once_pays_nothing(chat, shop, after):
    await chat.send("refund AB-1234, late")
    assert (await together(chat, "yes", *after))[-1]
    assert shop.refunds == []


async def test_a_yes_is_taken_back_whatever_question_the_next_message_names(chat, shop):
    await chat.send("refund AB-1234, late")
    await asyncio.gather(chat.send("yes", question_id=(await chat.state()).question.id), chat.send("wait, no"))
    assert shop.refunds == []


@pytest.mark.parametrize("after", ["thanks", "no rush", "go ahead", "how long will it take?", "what is my balance"])
async def test_a_yes_stands_when_nothing_after_it_objects(chat, shop, after):
    await chat.send("refund AB-1234, late")
    assert DONE in await together(chat, "yes", after)
    assert len(shop.refunds) == 1


async def test_a_yes_in_a_burst_confirms_nothing_that_was_not_seen(chat, shop):
    await together(chat, "hi", "I want a refund", "AB-1234", "late", "yes", "please")
    assert (shop.refunds, (await chat.state()).node) == ([], "check")


async def test_messages_for_different_questions_stay_apart(moving):
    asked = (await moving.state()).question.id
    await asyncio.gather(moving.send("Flat 2", question_id=asked), moving.send("Leeds", question_id=""))
    assert await moving.values() == {"address": "Flat 2"}


async def test_a_held_conversation_joins_nothing(moving):
    await moving.send("get me a person")
    assert all(await together(moving, *ADDRESS))
    assert await moving.values() == {}


@pytest.mark.parametrize(("field", "secret"), [("password", "open sesame"), ("pin", "4821")])
async def test_a_secret_that_is_typed_ahead_is_masked_and_reaches_only_its_field(opened, field, secret):
    seen = []
    chat = await opened(then_ask(**{field: SecretStr}), input_guards=[lambda text: seen.append(text)])
    await together(chat, "Flat 2", secret)
    assert (await chat.values(), seen) == ({"address": "Flat 2", field: MASK}, ["Flat 2"])
    assert secret not in await chat.transcript()


async def test_an_address_is_joined_though_a_pin_comes_next(opened):
    chat = await opened(then_ask(pin=SecretStr))
    await together(chat, *ADDRESS, "4821")
    assert await chat.values() == {"address": WHOLE, "pin": MASK}


async def test_a_card_number_is_no_part_of_the_text_before_it(moving):
    await together(moving, "Flat 2", "4111 1111 1111 1111")
    assert (await moving.values(), "4111" in await moving.transcript()) == ({"address": "Flat 2"}, False)


async def test_each_part_is_guarded_once_and_is_read_as_its_guard_left_it(opened):
    seen = []

    def shorten(text: str) -> str:
        seen.append(text)
        return text.replace("Flat", "Apt").replace("Leeds", "LDS")

    chat = await opened(move(), input_guards=[shorten])
    await together(chat, *ADDRESS)
    assert (seen, await chat.values()) == (ADDRESS, {"address": "Apt 2\n5 High St\nLDS\nLS1 4DY"})


def polite(text: str) -> Block | None:
    return Block("abuse", say="Be kind.") if "idiot" in text else None


async def test_a_blocked_last_part_costs_none_of_the_others(opened):
    chat = await opened(move(), input_guards=[polite])
    assert (await together(chat, *ADDRESS, "you idiot"))[-2:] == [SEND_IT, f"Be kind. {SEND_IT}"]


async def test_a_yes_before_a_blocked_message_pays_nothing(bot, shop):
    chat = await bot(shop.refund(), input_guards=[polite])
    await chat.send("refund AB-1234, late")
    assert "Be kind." in (await together(chat, "yes", "no you idiot"))[-1]
    assert shop.refunds == []


async def test_a_last_part_that_is_refused_costs_none_of_the_others(moving):
    sends = [moving.send(text, user_id="ann") for text in ADDRESS]
    refused = [moving.send("x" * 40_000), moving.send("York", user_id="eve")]
    *_, last, too_long, of_another = await asyncio.gather(*sends, *refused, return_exceptions=True)
    assert (last.text, too_long.code, of_another.code) == (SEND_IT, "too_large", "wrong_user")


@pytest.mark.parametrize("has_deliver", [True, False])
async def test_the_reply_is_not_lost_with_a_last_caller_that_leaves(opened, has_deliver):
    inside, release = asyncio.Event(), asyncio.Event()

    async def save() -> None:
        inside.set()
        await release.wait()

    flow = move(action("saved", save), reply("done", "Moved to {{ address }}."))
    chat = await opened(flow, **{} if has_deliver else {"deliver": None})
    *_, last = tasks = [asyncio.create_task(chat.send(text)) for text in ADDRESS]
    await inside.wait()
    last.cancel()
    await asyncio.wait(tasks)
    release.set()
    next_reply = await chat.say("thanks")
    assert f"Moved to {WHOLE}." in (await chat.told() if has_deliver else next_reply)


async def test_an_operator_who_takes_over_meanwhile_sees_every_part_and_the_bot_says_nothing(moving):
    first, *rest = [asyncio.create_task(moving.send(text)) for text in ADDRESS]
    await first
    await asyncio.gather(moving.runtime.take_over("c1", by="ana"), *rest)
    await moving.wait(minutes=1)
    assert [event.text for event in await moving.events("message")] == [ASK_ADDRESS, *ADDRESS]


async def test_only_so_many_messages_are_read_as_one(moving):
    lines = [f"Line {number}" for number in range(MAX_MESSAGES + 5)]
    replies = await together(moving, *lines)
    assert [index for index, text in enumerate(replies) if text] == [MAX_MESSAGES - 1, len(lines) - 1]
    assert await moving.values() == {"address": "\n".join(lines)}


async def test_parts_that_come_too_late_are_added_to_the_answer_and_confirmed_again(moving):
    asked = (await moving.state()).question.id
    await moving.send(*ADDRESS, question_id=asked)
    assert (await moving.values(), (await moving.state()).question.text) == ({"address": WHOLE}, SEND_IT)


async def test_a_late_part_changes_nothing_that_has_been_acted_on(opened):
    saved = []

    def save(address: str) -> None:
        saved.append(address)

    chat = await opened(move(action("saved", save), collect("more", model(day=date), ask="When?")))
    await chat.send(*ADDRESS, question_id=(await chat.state()).question.id)
    assert (saved, (await chat.state()).status) == (["Flat 2"], "active")


async def test_late_messages_are_no_misses_and_do_not_wipe_out_real_ones(chat):
    await chat.send("I want a refund")
    seen = (await chat.state()).question.id
    await chat.send("zzz", "qqq")
    assert (await chat.send("www", "xxx", "vvv", question_id=seen)).status == "active"
    assert (await chat.send("jjj")).status == "held"


async def test_a_flurry_of_nonsense_does_not_add_up_to_a_handoff(bot):
    chat = await bot(Flow("f", confirm("k", "Sure?")))
    await chat.start()
    await together(chat, *["zzz"] * 5)
    assert (await chat.state()).status == "active"


async def test_a_greeting_does_not_hide_that_the_open_question_has_lapsed(moving):
    await moving.wait(days=3)
    assert await together(moving, "hi", "what is my balance") == ["", "Savings or current?"]
    assert "address" not in await moving.say("savings")


async def test_a_model_gets_one_call_for_a_thought_in_parts(bot, llm):
    llm.says("Lovely.")
    chat = await bot(model=llm, instructions="Help.")
    assert await together(chat, "hi", "I was thinking about", "the weather") == ["", "", "Lovely."]


@pytest.mark.parametrize(
    "marked",
    [
        "my pin | is «4821»",
        "my | pin | is | «4821»",
        "«4821» | is my pin",
        "my pin is «48» | «21»",
        "my pin is «four» | «eight» | «two» | «one»",
        "my password | is «hunter2»",
        "the cvv | «737»",
        "«4539» | «1488» | «0343» | «6467»",
        "«4539 1488» | «0343 6467» | «737»",
        "mi contraseña | es «girasol»",
        "mon mot de | passe est «soleil123»",
        "meine Geheimzahl | lautet «4821»",
        "I forgot my pin | my order is AB-1234",
    ],
)
@pytest.mark.parametrize("way", ["send", "channel"])
async def test_a_secret_that_is_split_over_a_burst_is_masked_as_in_one_message(bot, shop, url, marked, way):
    seen, texts = [], re.sub("[«»]", "", marked).split(" | ")
    if way == "channel":
        async with Runtime(store=url, channels=[front := Line()], secret_key="k" * 32):
            await front.write(*texts)
    chat = await bot(
        shop.refund(), channels=[Line()], secret_key="k" * 32, input_guards=[lambda text: seen.append(text)]
    )
    if way == "channel":
        chat.id = Line.ID
        await chat.runtime.run_due()
    else:
        await together(chat, *texts)
    shown = re.sub("«.*?»", MASK, marked).split(" | ")
    assert [event.text for event in await chat.events("message") if event.role == "customer"] == shown
    assert set(seen) <= set(shown)


async def test_a_secret_that_is_split_over_a_burst_reaches_its_field_whole(opened):
    got = []
    ask = collect("c", model(pin=(str, Field(pattern=r"^\d{4}$"))))
    chat = await opened(Flow("f", ask, action("a", lambda pin: got.append(pin))))
    await together(chat, "48", "21")
    assert (got, re.findall("48|21", await chat.transcript())) == (["4821"], [])


@pytest.mark.parametrize("yes", ["yes", "yes, my pin is 4821", "yes, my password is hunter2"])
@pytest.mark.parametrize(
    "after",
    [["no wait"], ["cancel"], ["only if it's free"], ["please", "oh wait"], ["actually 4812"], ["my wife must agree"]],
)
async def test_a_yes_with_a_secret_in_it_is_taken_back_as_any_other(chat, shop, yes, after):
    await chat.send("refund AB-1234, late")
    assert (await together(chat, yes, *after))[-1]
    assert shop.refunds == []


async def test_a_yes_does_not_count_before_a_message_that_is_too_long_to_read(chat, shop):
    await chat.send("refund AB-1234, late")
    story = "The kettle came in a brown box. " * 20
    assert DONE not in await together(chat, "yes", f"{story} Cancel that. {story}")
    assert (await chat.send("yes")).text == DONE


async def test_a_yes_with_a_secret_in_it_stands_when_nothing_objects(chat, shop):
    await chat.send("refund AB-1234, late")
    assert DONE in await together(chat, "yes, my pin is 4821", "thanks")
    assert len(shop.refunds) == 1


@pytest.mark.parametrize(("after", "node"), [("no wait, 4821", "check"), ("4821", "again")])
async def test_a_yes_is_taken_back_though_a_secret_comes_next(opened, after, node):
    flow = move(confirm("check", "Right?"), collect("more", model(pin=SecretStr)), confirm("again", "Sure?"))
    chat = await opened(flow)
    await chat.send("Flat 2")
    await together(chat, "yes", after)
    assert (await chat.state()).node == node


async def test_a_yes_with_an_attachment_is_taken_back_as_any_other(bot, shop, url):
    chat = await bot(shop.refund(), channels=[line := Line()])
    await line.write("refund AB-1234, late")
    await chat.runtime.run_due()
    await chat.close()
    async with Runtime(store=url, channels=[front := Line()]):
        await front.accept(Line.ID, "yes", message_id="yes", attachments=["https://x.test/a.jpg"])
        await front.write("no wait")
    await chat.open()
    await chat.runtime.run_due()
    assert shop.refunds == []


STORY = "We have been customers of your shop for many years and have always been happy with the things we bought. " * 4


async def test_a_yes_does_not_count_while_a_partly_read_message_waits(chat, shop):
    await chat.send("refund AB-1234, late")
    await together(chat, "yes", f"{STORY}Wait, do not do it. {STORY}Also, what is my balance?")
    assert shop.refunds == []


async def test_a_value_is_checked_while_a_partly_read_message_waits(opened):
    paid = []

    def pay(amount: int) -> None:
        paid.append(amount)

    chat = await opened(Flow("pay", collect("c", model(amount=int)), action("paid", pay)))
    replies = await together(chat, "50", f"{STORY}Sorry, make that 20. {STORY}")
    assert (paid, "Did you mean 50?" in replies[-1]) == ([], True)
