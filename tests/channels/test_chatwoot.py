import json

import pytest

from flowkit import HANDOFF_TO_HUMAN_MESSAGE, HELD_FOR_HUMAN_MESSAGE, Flow, Runtime, collect, handoff, reply
from flowkit.channels import Request
from flowkit.channels.chatwoot import Chatwoot
from tests.support.chat import model
from tests.support.shop import ASK_ORDER, CONFIRM, DONE
from tests.support.vendors import HANG_UP

pytestmark = pytest.mark.anyio

LARGE = "refund my order EF-9012, damaged"


@pytest.fixture
async def desk(serve, chatwoot):
    async def start(*flows, **options):
        chat = await serve(Chatwoot(**chatwoot.options), flows=flows, conversation="chatwoot:42", **options)

        async def post(*hooks):
            for hook in hooks:
                assert (await chat.http.post("/channels/chatwoot", **chatwoot.signed(hook))).status_code == 200
            await chat.runtime.run_due()

        async def settle(*texts):
            """Every webhook comes twice, the bot's own echoes too."""
            for text in texts or [None]:
                if text is not None:
                    chatwoot.customer(text)
                await chat.runtime.run_due()
                while chatwoot.hooks:
                    await post(*[chatwoot.hooks.pop(0)] * 2)

        chat.post, chat.settle = post, settle
        return chat

    return start


async def test_a_refund_with_quick_replies(desk, chatwoot, shop):
    chat = await desk()
    await chat.settle("I want a refund", "AB-1234")
    asked = chatwoot.messages[-1]
    assert (asked["content_type"], asked["content_attributes"]["items"][1]) == (
        "input_select",
        {"title": "late", "value": "late"},
    )
    for title in ("late", "Yes"):
        chatwoot.pick(chatwoot.messages[-1], title)
        await chat.settle()
    assert (chatwoot.by_bot()[2:], shop.refunds) == ([CONFIRM, DONE], [("AB-1234", "late")])


async def test_a_yes_on_an_earlier_confirm_does_not_pay_for_a_later_one(desk, chatwoot, shop):
    chat = await desk()
    await chat.settle("refund my order AB-1234, late")
    earlier = chatwoot.messages[-1]
    await chat.settle("no, CD-5678")
    chatwoot.pick(earlier, "Yes")
    await chat.settle()
    assert (chatwoot.by_bot()[-1], shop.refunds) == ("Refund 75.00 for CD-5678?", [])


async def test_a_handoff_opens_it_with_a_note_and_an_agent_takes_over_and_gives_back(desk, chatwoot):
    chat = await desk()
    await chat.settle(LARGE, "hello?")
    [note] = chatwoot.by_bot(private=True)
    assert (chatwoot.status, "large refund" in note, 'order_id = "EF-9012"' in note) == ("open", True, True)
    chatwoot.agent("They sound cross.", private=True)
    chatwoot.agent("Hi, Ana here.")
    chatwoot.agent("And Bo.", name="Bo")
    await chat.settle("thanks")
    assert chatwoot.by_bot() == [HANDOFF_TO_HUMAN_MESSAGE, HELD_FOR_HUMAN_MESSAGE]
    assert (await chat.transcript()).endswith("operator: Hi, Ana here.\noperator: And Bo.\ncustomer: thanks")
    assert (await chat.state()).interrupts[0].assignee == "Bo"
    chatwoot.set("pending")
    await chat.settle("I want a refund")
    assert (chatwoot.by_bot()[-1], chatwoot.status) == (ASK_ORDER, "pending")


async def test_a_late_or_repeated_report_of_the_handoff_gives_one_notice_and_one_turn(desk, chatwoot):
    chat = await desk()
    chatwoot.customer(LARGE)
    chatwoot.customer("anyone?")  # Written while it was still pending there.
    first, second = chatwoot.hooks
    await chat.post(first, first)
    await chat.post(second, first)
    late, chatwoot.hooks = chatwoot.hooks, []
    assert (chatwoot.by_bot(), (await chat.state()).status) == (
        [HANDOFF_TO_HUMAN_MESSAGE, HELD_FOR_HUMAN_MESSAGE],
        "held",
    )
    await chat.resume()
    await chat.settle()
    await chat.post(*late)
    await chat.settle("I want a refund")
    assert (chatwoot.by_bot()[2:], len(chatwoot.by_bot(private=True)), len(await chat.told("staff"))) == (
        [ASK_ORDER],
        1,
        1,
    )


@pytest.mark.parametrize("lost", [False, True])
async def test_days_after_it_is_resolved_the_bot_answers_a_hi(desk, chatwoot, lost):
    chat = await desk()
    await chat.settle(LARGE)
    chatwoot.agent("Sorted.")
    await chat.settle()
    chatwoot.set("resolved")
    await chat.wait(days=3)
    chatwoot.customer("hi")
    chatwoot.hooks = chatwoot.hooks[-1:] if lost else chatwoot.hooks
    await chat.settle()
    assert (chatwoot.by_bot()[-1].startswith("Hello!"), chatwoot.status) == (True, "pending")


async def test_an_agents_reply_that_is_reported_after_the_resolving_strands_nobody(desk, chatwoot):
    chat = await desk()
    await chat.settle(LARGE)
    chatwoot.agent("Sorted.")
    chatwoot.set("resolved")
    chatwoot.hooks.reverse()
    await chat.settle()
    assert chatwoot.status == "resolved"
    chatwoot.customer("hi")
    chatwoot.hooks.reverse()
    await chat.settle()
    assert chatwoot.by_bot()[-1].startswith("Hello!")


async def test_the_bot_keeps_out_of_a_conversation_that_people_have_opened(desk, chatwoot, shop):
    chat = await desk()
    chatwoot.set("open")
    await chat.settle("refund my order AB-1234, late")
    assert (chatwoot.by_bot(), shop.lookups, (await chat.state()).status) == ([], [], "held")


async def test_an_agent_who_writes_into_a_pending_conversation_has_it_opened(desk, chatwoot):
    chat = await desk()
    await chat.settle("I want a refund")
    chatwoot.agent("Let me do that.")
    await chat.settle("AB-1234")
    assert (chatwoot.status, chatwoot.by_bot()) == ("open", [ASK_ORDER])


async def test_a_reply_from_the_desk_reaches_chatwoot(desk, chatwoot):
    chat = await desk()
    await chat.settle(LARGE)
    await chat.runtime.operator_reply(chat.id, "From the desk.", by="cy")
    await chat.settle()
    assert (chatwoot.by_bot()[-1], (await chat.transcript()).count("From the desk.")) == ("From the desk.", 1)


async def test_an_outage_in_the_middle_of_a_handoff_repeats_nothing(desk, chatwoot):
    chat = await desk()
    chatwoot.faults = [(502, {}), None, None, HANG_UP, (429, {"retry-after": "2"})]
    await chat.settle(LARGE)
    for _ in range(3):
        await chat.wait(seconds=10)
    assert (len(chatwoot.by_bot()), len(chatwoot.by_bot(private=True)), chatwoot.status) == (1, 1, "open")


async def test_a_models_summary_is_in_a_private_note(desk, chatwoot, llm):
    llm.summarises("They want a large refund.")
    chat = await desk(model=llm)
    await chat.settle(LARGE)
    await chat.runtime.run_due()
    assert "".join(chatwoot.by_bot(private=True)).count("Summary: They want a large refund.") == 1


async def test_customer_text_is_no_template_mention_or_markup_there(desk, chatwoot):
    flow = Flow(
        "f", collect("c", model(what=str), ask="What?"), reply("r", "{{ what }}"), handoff("h"), examples=["complain"]
    )
    await (await desk(flow)).settle(
        "complain", "``` {{shop.email}} {% if %} [@all](mention://team/1/all) and so on and on and on"
    )
    [note] = chatwoot.by_bot(private=True)
    assert not [text for text in (note, chatwoot.by_bot()[1]) for mark in ("{{", "{%", "mention://") if mark in text]
    assert (note.count("```"), "shop.email" in note) == (2, True)


async def test_an_attachment_alone_is_acknowledged(desk, chatwoot):
    chat = await desk()
    chatwoot.customer(None, attachments=[{"file_type": "image", "data_url": "https://files.example/1.png"}])
    await chat.settle()
    assert chatwoot.by_bot() == ["I can't open attachments, but I've saved that for our team."]
    assert (await chat.events("note"))[0].data["attachment"] == "https://files.example/1.png"


async def test_what_is_stale_forged_or_malformed_is_refused(desk, chatwoot):
    chat = await desk()
    chatwoot.customer("hi")
    [hook] = chatwoot.hooks
    bad = [
        [1],
        {**hook, "account": {"id": 8}},
        {**hook, "conversation": "x"},
        {**hook, "id": None},
        {**hook, "content": "x" * 40_000},
    ]
    requests = [chatwoot.signed(hook, age=400), {**chatwoot.signed(hook), "content": "{}"}, *map(chatwoot.signed, bad)]
    statuses = [(await chat.http.post("/channels/chatwoot", **one)).status_code for one in requests]
    await chat.runtime.run_due()
    assert (statuses, await chat.runtime.conversations()) == ([403, 403, 422, 422, 422, 422, 413], [])


async def test_a_conversation_goes_on_when_its_contact_is_merged_into_another(desk, chatwoot):
    chat = await desk()
    await chat.settle("I want a refund")
    chatwoot.customer("AB-1234, late")
    chatwoot.hooks[0]["conversation"]["meta"]["sender"]["id"] = 6
    await chat.settle()
    assert chatwoot.by_bot()[-1] == CONFIRM


async def reply_and_return(chat, chatwoot):
    """An agent answers a handoff and gives it back to the bot. The reply's webhook is returned, not sent."""
    await chat.settle(LARGE)
    chatwoot.agent("Back to the bot.")
    late = chatwoot.hooks.pop()
    chatwoot.set("pending")
    return late


@pytest.mark.parametrize("lost", [False, True])
async def test_a_reply_that_is_reported_after_the_return_to_the_bot_takes_nothing_over(desk, chatwoot, lost):
    chat = await desk()
    late = await reply_and_return(chat, chatwoot)
    chatwoot.hooks = [] if lost else chatwoot.hooks
    await chat.settle("I want a refund")
    await chat.post(late, late)
    await chat.settle("AB-1234, late")
    assert (chatwoot.by_bot()[1:], chatwoot.status) == ([ASK_ORDER, CONFIRM], "pending")
    assert (await chat.transcript()).count("operator: Back to the bot.") == 1


async def test_a_late_reply_is_stored_before_it_is_acknowledged_though_a_turn_is_running(desk, chatwoot, url):
    chat = await desk()
    late = await reply_and_return(chat, chatwoot)
    await chat.settle()
    store = chat.runtime._services.store
    running = await store.lock(chat.id)
    async with Runtime(store=url, channels=[front := Chatwoot(**chatwoot.options)]):
        await front.receive(Request(url="", headers={}, body=json.dumps(late).encode()))
        stored = [arrival.text for arrival in await store.arrivals(chat.id)]
        await store.release(running)
    assert stored == ["Back to the bot."]
    await chat.post(late)
    assert ((await chat.transcript()).count("operator: Back to the bot."), (await chat.state()).status) == (1, "active")


async def test_a_reply_that_took_over_is_not_added_again_when_it_is_repeated_after_the_return(desk, chatwoot):
    chat = await desk()
    await chat.settle(LARGE)
    chatwoot.agent("Back to the bot.")
    again = chatwoot.hooks[-1]
    await chat.settle()
    chatwoot.set("pending")
    await chat.settle()
    await chat.post(again)
    assert (await chat.transcript()).count("operator: Back to the bot.") == 1


@pytest.mark.parametrize(("resolved", "status"), [(False, "held"), (True, "active")])
async def test_a_late_reply_into_a_pending_conversation_takes_over_unless_resolved(desk, chatwoot, resolved, status):
    chat = await desk()
    await chat.settle("I want a refund")
    chatwoot.agent("Let me do that.")
    late = chatwoot.hooks.pop()
    if resolved:
        chatwoot.set("resolved")
    await chat.settle("AB-1234")
    await chat.post(late)
    assert (await chat.state()).status == status
