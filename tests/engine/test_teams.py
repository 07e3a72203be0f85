"""Handoffs between agents."""

from dataclasses import replace

import pytest

from flowkit import HANDOFF_TO_HUMAN_MESSAGE, Agent, Flow, Runtime, ToolContext, action, collect, handoff, reply, tool
from flowkit.testing import ScriptedModel
from tests.support.chat import model, of_type, refused
from tests.support.shop import ASK_ORDER, ASK_REASON, DONE

pytestmark = pytest.mark.anyio


def passing(name, to, *examples, **options):
    return Flow(name, handoff("over", to=to, **options), examples=examples)


def transfer(to, reason="it is theirs"):
    return "transfer", {"to": to, "reason": reason}


async def route(chat):
    return [(item.source, item.target) for item in (await chat.state()).handoffs]


@pytest.fixture
def other():
    with ScriptedModel() as scripted:
        yield scripted


async def test_by_node_the_receiver_deals_with_the_same_message(bot, shop):
    billing = Agent("billing", flows=[shop.refund()])
    chat = await bot(passing("money", "billing", "I want a refund"), handoffs=[billing], team=[billing])
    turn = await chat.send("I want a refund for AB-1234")
    assert (turn.text, turn.status, len(of_type(turn.events, "handoff"))) == (ASK_REASON, "active", 1)
    await chat.restart()
    assert (await chat.say("late", "yes"), (await chat.state()).agent) == (DONE, "billing")
    assert await route(chat) == [("support", "billing")]


async def test_by_tool_and_a_receiver_that_cannot_use_the_message_offers_what_it_has(bot, shop):
    def look_up(ctx: ToolContext) -> None:
        ctx.handoff("a business account", to="billing")

    flow = Flow("who", collect("c", model(number=int), ask="Number?"), action("a", look_up), reply("no", "Unheard."))
    chat = await bot(flow, handoffs=["billing"], team=[Agent("billing", flows=[shop.refund()])])
    await chat.start()
    assert await chat.say("42") == "I can help with these, or you can ask for a person:\n- Refund"
    assert ((await chat.state()).flow, (await chat.state()).handoffs[0].reason) == (None, "a business account")


async def test_by_the_models_choice_each_agent_has_its_own_model_tools_and_instructions(bot, llm, other, shop):
    llm.calls(transfer("billing", "a double charge"))
    other.says("I see the charge.").says("Any time.")
    billing = Agent("billing", model=other, instructions="Bills.", description="Invoices", tools=[shop.find_order])
    chat = await bot(model=llm, instructions="Triage.", handoffs=["billing"], team=[billing])
    turn = await chat.send("I was charged twice")
    assert (turn.text, turn.usage.calls) == ("I see the charge.", 2)
    assert "- billing: Invoices" in llm.prompts[0].tools[0].description
    [prompt] = other.prompts
    assert [offer.name for offer in prompt.tools] == ["find_order", "transfer"]
    assert all(text in prompt.text for text in ("Bills.", "user: I was charged twice", "a double charge", "not greet"))
    await chat.send("much obliged")
    assert ("Triage." in prompt.text, "not greet" in other.prompts[1].text) == (False, False)


async def test_a_team_makes_one_understanding_call_for_a_message(bot, llm, other, shop):
    llm.understands("other").calls(transfer("billing"))
    billing = Agent("billing", flows=[shop.refund()], model=other, tools=[shop.find_order])
    other.calls(("start_flow", {"flow": "refund"}))
    chat = await bot(shop.balance(), model=llm, handoffs=["billing"], team=[billing])
    assert await chat.say("cough up") == ASK_ORDER


async def test_leaving_a_flow_for_another_agent_needs_the_customers_yes(bot, llm, shop):
    wifi = Flow("wifi", reply("fix", "Restart the router."), examples=["the internet keeps dropping"])
    chat = await bot(shop.refund(), model=llm, handoffs=["technical"], team=[Agent("technical", flows=[wifi])])
    llm.understands("transfer", "technical")
    asked = await chat.say("I want a refund", "the internet keeps dropping")
    assert asked == "Shall we stop this request, and deal with that instead?"
    assert (await chat.say("yes"), (await chat.state()).flow) == ("Restart the router.", None)


async def test_a_handoff_to_whoever_has_the_conversation_is_dropped(bot):
    def stay(ctx: ToolContext) -> None:
        ctx.handoff(to="support")

    chat = await bot(Flow("f", action("a", stay), handoff("h", to="support", say="Moving."), reply("on", "Still me.")))
    assert ((await chat.start()).text, await route(chat)) == ("Still me.", [])


async def test_a_tool_and_a_node_that_ask_together_make_one_transfer(bot):
    def ask(ctx: ToolContext) -> None:
        ctx.handoff("by tool", to="billing")

    flow = Flow("f", action("a", ask), handoff("h", to="billing", reason="by node"))
    chat = await bot(flow, handoffs=["billing"], team=[Agent("billing")])
    await chat.start()
    assert [item.reason for item in (await chat.state()).handoffs] == ["by tool; by node"]


async def test_a_tool_that_names_an_agent_it_may_not_pass_to_gets_a_person(bot):
    def ask(ctx: ToolContext) -> None:
        ctx.handoff(to="vault")

    chat = await bot(Flow("f", action("a", ask)), team=[Agent("vault")])
    turn = await chat.start()
    assert (await route(chat), "'vault' is not among" in turn.interrupts[0].message) == ([("support", "human")], True)


async def test_agents_that_pass_a_message_back_and_forth_lose_it_to_a_person(bot):
    back = Agent("billing", flows=[passing("back", "support", "help me out")], handoffs=["support"])
    there = passing("there", "billing", "help me out", say="One moment.")
    chat = await bot(there, handoffs=["billing"], team=[back], max_handoffs=2)
    turn = await chat.send("help me out")
    assert await route(chat) == [("support", "billing"), ("billing", "support"), ("support", "human")]
    assert (turn.status, turn.text.splitlines()[-1]) == ("held", HANDOFF_TO_HUMAN_MESSAGE)


async def test_so_do_agents_that_pass_it_back_and_forth_across_turns_until_a_resume(bot):
    back = Agent("billing", flows=[passing("back", "support", "technical trouble")], handoffs=["support"])
    chat = await bot(passing("there", "billing", "invoice query"), handoffs=["billing"], team=[back], max_handoffs=2)
    for text in ("invoice query", "technical trouble", "invoice query"):
        assert (await chat.send(text)).status == "active"
        await chat.restart()
    assert (await chat.send("technical trouble")).status == "held"
    assert (await route(chat))[3:] == [("billing", "human")]
    await chat.resume()
    assert (await chat.send("technical trouble")).status == "active"


async def test_a_flow_that_has_acted_is_not_started_again_by_the_receiver(bot):
    paid = []
    flow = Flow("pay", action("p", lambda: paid.append(1)), handoff("h", to="billing"), examples=["pay me"])
    chat = await bot(flow, handoffs=["billing"], team=[Agent("billing", flows=[flow])])
    await chat.send("pay me")
    assert paid == [1]


async def test_a_flow_that_waits_on_staff_goes_on_under_another_agent(bot, shop):
    flows = shop.refund(pay=tool(approval=True)(shop.pay_refund)), passing("on", "technical", "broken wifi")
    chat = await bot(*flows, handoffs=["technical"], team=[Agent("technical")])
    await chat.send("refund AB-1234, late", "yes", "broken wifi")
    assert ((await chat.answer("approve")).text, (await chat.state()).agent) == (DONE, "technical")


async def test_an_input_filter_decides_what_the_receiver_sees_from_then_on(bot, llm, other):
    def note_down(ctx: ToolContext) -> None:
        ctx.remember("card", "visa 4242")
        ctx.remember("plan", "gold")

    def peek(ctx: ToolContext) -> list[str]:
        return list(ctx.memory)

    def no_cards(briefing):
        history = [line for line in briefing.history if "4242" not in line.text and line.role == "bot"]
        return replace(briefing, history=history, reason="wifi", memory={"plan": briefing.memory["plan"]})

    llm.calls(("note_down", {})).says("Noted.").calls(transfer("technical", "card 4242 has wifi trouble"))
    other.says("Restart it.").calls(("peek", {})).calls(transfer("support"))
    technical = Agent("technical", model=other, tools=[peek], handoffs=["support"], input_filter=no_cards)
    chat = await bot(model=llm.says("Back again."), tools=[note_down], handoffs=["technical"], team=[technical])
    await chat.send("my card is 4242", "the wifi is down")
    await chat.restart()
    await chat.send("that helped")
    for prompt in other.prompts:
        assert "4242" not in prompt.text
        assert all(text in prompt.text for text in ("Noted.", "user: the wifi is down", '"plan": "gold"'))
    assert other.prompts[-1].messages[-1].text == '["plan"]'
    assert "my card is 4242" in llm.prompts[-1].text


@pytest.mark.parametrize("broken", [lambda briefing: 1 / 0, lambda briefing: briefing.history])
async def test_a_filter_that_fails_shows_the_receiver_nothing(bot, other, broken):
    technical = Agent("technical", model=other, instructions="Fix.", input_filter=broken)
    chat = await bot(passing("on", "technical", "broken wifi"), handoffs=["technical"], team=[technical])
    assert ((await chat.send("broken wifi")).status, await route(chat)) == ("held", [("support", "human")])


def test_an_unknown_target_is_refused_at_start_up():
    with refused("invalid_flow", "hands off to 'biling'.*Did you mean 'billing'"):
        Runtime([Agent("triage", handoffs=["biling"]), Agent("billing")])
    with refused("invalid_flow", r"node 'over' hands off to 'billing'. Allow that with handoffs=\['billing'\]"):
        Agent("triage", flows=[passing("on", "billing")])


def test_one_name_means_one_flow_in_a_team():
    with refused("invalid_flow", "different flows named 'hi'"):
        Runtime([Agent(name, flows=[Flow("hi", reply("r", "Hi."))]) for name in "ab"])
