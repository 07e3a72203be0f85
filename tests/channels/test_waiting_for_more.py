"""A channel waits a moment for more messages, and those that belong together get one reply."""

import asyncio
import signal
import subprocess
import sys
import time

import pytest

from flowkit import Runtime
from flowkit.engine.entry.bursts import MAX_LENGTH, MAX_MESSAGES
from flowkit.runtime.arrivals import seconds_to_wait
from flowkit.state.arrivals import MAX_WAIT, Arrival
from tests.support.chat import refused
from tests.support.parcels import ADDRESS, ASK_ADDRESS, SEND_IT, WHOLE, Line, move
from tests.support.processes import ROOT
from tests.support.shop import CONFIRM, DONE

pytestmark = [pytest.mark.anyio, pytest.mark.each_store]


@pytest.fixture
def connect(bot, shop):
    """By default the wait is as long as it can be, so that no test depends on how fast it runs."""

    async def open_line(wait=MAX_WAIT, **attributes):
        line = Line()
        vars(line).update(wait_for_more=wait, **attributes)
        line.chat = await bot(move(), shop.refund(), channels=[line])
        line.chat.id = Line.ID
        return line

    return open_line


async def answered(line, *texts):
    await line.write(*texts)
    await line.chat.runtime.run_due()
    return line.sent[-1]


async def test_an_address_in_four_messages_is_one_answer_with_one_reply(connect):
    line = await connect(wait=Line.wait_for_more)
    await answered(line, "change my address")
    line.replied.clear()
    await line.write(*ADDRESS)
    await asyncio.wait_for(line.replied.wait(), 30)
    assert (line.sent, await line.chat.values()) == ([ASK_ADDRESS, SEND_IT], {"address": WHOLE})


async def test_parts_that_reach_two_processes_are_joined_and_neither_poll_cuts_the_wait_short(connect):
    one, other = await connect(), await connect()
    await answered(one, "change my address")
    for text, line in zip(ADDRESS, (one, other) * 2, strict=True):
        for _ in range(2):
            await line.accept(Line.ID, text, message_id=text)
        await asyncio.sleep(0.3)
    await asyncio.gather(one.chat.runtime.run_due(), other.chat.runtime.run_due())
    await one.chat.runtime.run_due()
    assert [event.text for event in await one.chat.events("message")][1:] == [ASK_ADDRESS, *ADDRESS, SEND_IT]


@pytest.mark.parametrize("stored", [1, 3])
async def test_a_kill_between_two_parts_loses_none_and_gives_one_reply(connect, url, stored):
    line = await connect()
    await answered(line, "change my address")
    await line.chat.close()
    async with Runtime(store=url, channels=[line]):
        await line.write(*ADDRESS)
    worker = [sys.executable, "-m", "tests.support.parcels", url, ADDRESS[stored]]
    assert subprocess.run(worker, cwd=ROOT, timeout=60).returncode == -signal.SIGKILL
    line.replied.clear()
    await line.chat.open()
    await asyncio.wait_for(line.replied.wait(), 60)
    assert [event.text for event in await line.chat.events("message")][1:] == [ASK_ADDRESS, *ADDRESS, SEND_IT]
    assert line.sent == [ASK_ADDRESS, SEND_IT]


@pytest.mark.parametrize("texts", [["yes", "wait, no"], ["1", "2"]])
async def test_a_typed_yes_waits_long_enough_to_be_taken_back(connect, shop, texts):
    line = await connect(numbered_choices=True)
    assert await answered(line, "refund AB-1234, late") == CONFIRM
    await line.write(texts[0])
    await asyncio.sleep(0.3)
    await answered(line, texts[1])
    assert (shop.refunds, len(line.sent)) == ([], 2)


async def test_a_button_and_a_message_to_a_person_are_stored_with_no_wait(connect, url):
    line = await connect()
    await answered(line, "get me a person")
    await line.chat.close()
    async with Runtime(store=url, channels=[line]) as runtime:
        await line.write("hello?")
        await line.accept("line:2", "Yes", message_id="m", button=True)
        await line.accept("line:3", "Yes", message_id="m")
        found = [await runtime._services.store.arrivals(f"line:{number}") for number in (1, 2, 3)]
    assert [bool(arrival.wait_until) for [arrival] in found] == [False, False, True]
    await line.chat.open()


async def test_free_text_waits_longer_than_other_answers(connect, monkeypatch):
    line = await connect(wait=2)
    await answered(line, "change my address")
    monkeypatch.setattr(time, "time", lambda: 100.0)  # It stands still, so neither wait ends.
    await line.write("Flat 2")
    await line.accept("line:2", "hello", message_id="m")
    found = [await line.chat.runtime._services.store.arrivals(f"line:{number}") for number in (1, 2)]
    assert [arrival.wait_until for [arrival] in found] == [103, 102]


async def test_closing_answers_what_was_waiting_for_more(connect):
    line = await connect()
    await answered(line, "refund AB-1234, late")
    await line.write("yes")
    await line.chat.close()
    assert line.sent[-1] == DONE
    await line.chat.open()


async def test_parts_that_came_before_the_reply_went_out_are_added_to_the_answer(connect):
    line = await connect(wait=0)
    await answered(line, "change my address")
    line.open.clear()
    line.replied.clear()
    await line.write(ADDRESS[0])
    await line.replied.wait()
    await line.write(*ADDRESS[1:])
    line.open.set()
    await line.chat.runtime.run_due()
    assert ((await line.chat.state()).status, await line.chat.values()) == ("active", {"address": WHOLE})


async def test_a_part_from_another_user_is_refused_and_the_rest_are_answered(connect):
    line = await connect()
    await line.accept(Line.ID, "change my address", message_id="a", user_id="ann")
    await line.chat.runtime.run_due()
    await line.write(*ADDRESS)
    await line.accept(Line.ID, "York", message_id="b", user_id="eve")
    await line.chat.runtime.run_due()
    assert line.sent == [ASK_ADDRESS, SEND_IT]


def test_the_wait_is_bounded_in_time_number_and_size():
    def waiting(*ends, text="hi"):
        return [Arrival(id="m", kind="message", channel="c", text=text, wait_until=time.time() + end) for end in ends]

    assert seconds_to_wait(waiting(-1, 9)) > 0
    assert seconds_to_wait(waiting(-7, 9)) == 0
    assert seconds_to_wait(waiting(*[9] * MAX_MESSAGES)) == 0
    assert seconds_to_wait(waiting(9, text="x" * MAX_LENGTH)) == 0
    assert seconds_to_wait(waiting(3600)) == 0  # The machine that stored it has a fast clock.


@pytest.mark.parametrize("wait", [-1, MAX_WAIT + 1, "1"])
async def test_a_wait_that_is_out_of_range_is_refused_at_start_up(connect, wait):
    with refused("invalid_input", "wait_for_more"):
        await connect(wait)


async def test_a_short_message_does_not_overtake_a_long_one_that_is_being_masked(connect):
    line, texts = await connect(), ["It has been 12 days since I ordered it. " * 60, "hello"]
    await asyncio.gather(*(line.accept(Line.ID, text, message_id=str(at)) for at, text in enumerate(texts)))
    await line.chat.runtime.run_due()
    assert [event.text for event in await line.chat.events() if event.role == "customer"] == texts
