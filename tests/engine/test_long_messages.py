"""A long message is masked in full, in slices, while other conversations go on."""

import asyncio
import threading

import pytest

from flowkit import Flow, action, collect
from flowkit.state.secrets import MASK
from flowkit.understanding.secrets import finding, pacing
from tests.support.chat import model

pytestmark = pytest.mark.anyio

CARD = "4539 1488 0343 6467"
PROSE = "the parcel came late and nobody said why "
FILLERS = [PROSE, "ring 415 555 0123 ", "déjà\u200b vu 订单 ", "one or two three "]


def padded(filler, start, secret, length=32_000):
    """Return a message of `length` characters, with the secret in a sentence of its own that begins at `start`."""
    return f"{(filler * length)[:start]}. {secret}. {filler * length}"[:length]


def flow(got, **fields):
    (name,) = fields

    def use(value):
        got.append(value)

    return Flow("f", collect("ask", model(**fields)), action("used", use, args={"value": name}))


def stored(turn):
    return next(event.text for event in turn.events if event.role == "customer")


@pytest.fixture(autouse=True)
def sleeps(monkeypatch):
    """Record each sleep of a paced search, and skip it."""
    slept = []
    monkeypatch.setattr(pacing, "sleep", slept.append)
    return slept


@pytest.mark.parametrize("filler", FILLERS)
@pytest.mark.parametrize("start", [0, 985, 15_990, 31_940])
async def test_a_secret_is_masked_anywhere_in_the_longest_message(bot, filler, start):
    got = []
    chat = await bot(flow(got, story=str))
    await chat.start()
    message = padded(filler, start, f"card {CARD} cvv 737, my password is hunter2")
    shown = message.replace(CARD, MASK).replace("737", MASK).replace("hunter2", MASK)
    assert stored(await chat.send(message)) == shown
    assert shown.count(MASK) == 3


@pytest.mark.parametrize("start", [*range(590, 601, 2), *range(790, 801, 2), 990, 1195, 2990])
async def test_what_a_field_would_take_is_masked_across_the_border_of_a_window(bot, start):
    chat = await bot(flow([], pin=str))
    await chat.start()
    message = padded(PROSE, start - 9, "I chose 918273 for it", length=3010)
    assert stored(await chat.send(message)) == message.replace("918273", MASK)


async def test_a_long_answer_to_a_field_for_a_secret_reaches_only_the_tool(bot):
    got = []
    chat = await bot(flow(got, password=str))
    await chat.start()
    turn = await chat.send(password := "opensesame" * 3000)
    assert got == [password]
    assert "opensesame" not in str(turn.to_json())


async def test_another_conversation_is_answered_between_the_slices_of_a_long_message(bot, monkeypatch):
    chat = await bot(flow([], story=str))
    loop, sleeping, woken = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def sleep(seconds):
        loop.call_soon_threadsafe(sleeping.set)
        woken.wait(30)

    monkeypatch.setattr(pacing, "sleep", sleep)
    long = asyncio.ensure_future(chat.runtime.send("long", f"{CARD} and " * 100))
    await sleeping.wait()
    assert (await chat.runtime.send("short", "hello")).text
    assert not long.done()
    woken.set()
    assert stored(await long) == f"{MASK} and " * 100


@pytest.mark.parametrize("unit", [f"{CARD}, ", "415 555 0123 ", "pin ", "pin is 1234 or ", "four "])
async def test_a_long_search_can_rest_all_the_way_through(sleeps, monkeypatch, unit):
    monkeypatch.setattr(pacing, "_SLICE_SECONDS", -1)
    await pacing.run_paced(lambda: finding.mask_message(unit * 300, finding.Context()), 300 * len(unit))
    assert len(sleeps) >= 300


async def test_a_short_message_is_never_paced(bot, sleeps):
    chat = await bot(flow([], story=str))
    assert stored(await chat.send(f"my card is {CARD}")) == f"my card is {MASK}"
    assert sleeps == []


async def test_a_long_answer_is_not_searched_on_the_event_loop(bot, monkeypatch):
    got, threads, mask_cards = [], set(), finding.mask_cards

    def watched(text, patterns):
        if len(text) > pacing.LONG_TEXT:
            threads.add(threading.current_thread())
        return mask_cards(text, patterns)

    monkeypatch.setattr(finding, "mask_cards", watched)
    chat = await bot(flow(got, story=str))
    await chat.start()
    await chat.send(story := "415 555 0123 " * 200)
    assert got == [story.strip()]
    assert threads
    assert threading.current_thread() not in threads
