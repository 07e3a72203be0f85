"""A payment whose reply is lost, as an assistant sees it over MCP and a customer over AG-UI."""

import json

import pytest

from tests.server.test_agui import YES, entry, run, user, waiting
from tests.server.test_mcp import call, mcp
from tests.support.serving import served

__all__ = ["mcp", "run"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served"), app="tests.support.doubt_bot:agent") as server:
        yield server


@pytest.mark.anyio
async def test_an_assistant_is_led_to_settle_it_rather_than_to_resume(server, mcp, customer):
    customer.send("buy it")
    [step] = (await call(mcp, "send_message", conversation_id=customer.id, text="yes"))["next_steps"]
    assert (step["tool"], step["unknown_outcome"], step["running"]) == ("answer_interrupt", True, False)
    [tool] = [tool for tool in (await mcp.list_tools()).tools if tool.name == step["tool"]]
    assert [verdict for verdict in step["verdicts"] if f"`{verdict}`" not in tool.description] == []
    blind = await mcp.call_tool("resume_conversation", {"conversation_id": customer.id, "continue_flow": True})
    assert (blind.is_error, "conflict" in blind.content[0].text) == (True, True)
    turn = await call(mcp, step["tool"], **step["arguments"], verdict="went_through")
    assert ("Bought." in turn["text"], turn["next_steps"], len(server.ledger(customer.id))) == (True, [], 1)


def test_the_customer_is_told_that_it_is_unknown_and_nothing_that_is_for_staff(server, run, customer):
    [approval] = waiting(run(user("m1", "leave a tip")))
    events = run(resume=[entry(approval, YES)])
    assert [event["content"] for event in events if event["type"] == "TOOL_CALL_RESULT"] == ['{"status": "unknown"}']
    [hold] = server.get(customer.path)["interrupts"]
    sent = json.dumps([*events, *run()])
    assert [word for word in (hold["id"], "gateway", "ConnectionReset", "went_through") if word in sent] == []


def test_words_that_are_withheld_reach_the_client_only_at_the_hand_back(server, run, customer):
    run(user("m1", "pay me out"))
    [approval] = server.get(customer.path)["interrupts"]
    server.post(f"{customer.path}/take-over")
    server.post(f"/v1/interrupts/{approval['id']}/answer", {"verdict": "approve"})
    assert "P1" not in json.dumps(run(user("m2", "any news?")))
    server.post(f"{customer.path}/resume")
    assert "Paid P1." in json.dumps(run())
