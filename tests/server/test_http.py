"""The routes, on a real `flowkit serve`."""

import json
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from flowkit import HELD_FOR_HUMAN_MESSAGE
from tests.support.serving import BO, SSE, code_of, token
from tests.support.shop import ASK_ORDER, CONFIRM


def test_a_message_gives_its_turn_and_a_repeated_key_runs_nothing_twice(server, customer):
    first = customer.send("refund AB-1234, late", headers={"idempotency-key": "m1"})
    assert (first["text"], first["status"], first["interrupts"]) == (CONFIRM, "active", [])
    assert customer.send("yes", headers={"idempotency-key": "m1"}) == first
    assert server.get(customer.path, who=customer.token)["question"]["text"] == CONFIRM


def test_a_customer_gets_no_usage_and_nothing_that_is_for_staff(server, customer):
    turn = customer.send("tell me a story", "explode")
    assert (turn["status"], turn["interrupts"], "usage" in turn) == ("held", [], False)
    seen = [
        turn,
        server.get(customer.path, who=customer.token),
        server.get(f"{customer.path}/events", who=customer.token),
    ]
    assert not any(word in json.dumps(seen) for word in ("hunter2", "private thought", "staff", "values"))
    assert all(word in json.dumps(server.get(f"{customer.path}/events")) for word in ("hunter2", "private thought"))
    assert server.post("/v1/conversations/usage/messages", {"text": "tell me a story"})["usage"]["calls"] == 2


def test_a_hold_from_the_inbox_to_the_resume_with_who_did_it_from_the_key(server, customer):
    customer.send("refund AB-1234", "I want a person")
    assert customer.send("hello?")["text"] == HELD_FOR_HUMAN_MESSAGE
    assert code_of(server.call("POST", "/v1/conversations/usage-none/resume")) == (404, "not_found")
    server.post(f"{customer.path}/take-over")
    assert code_of(server.call("POST", f"{customer.path}/take-over", who=BO)) == (409, "already_claimed")
    for _ in range(2):
        server.post(f"{customer.path}/replies", {"text": "Ana here."}, headers={"idempotency-key": "r1"})
    server.post(f"{customer.path}/assign", {"to": "bo", "queue": customer.id})
    [item] = server.get("/v1/inbox", params={"queue": customer.id})["items"]
    assert (item["assignee"], item["values"]) == ("bo", {"order_id": "AB-1234"})
    server.post(f"{customer.path}/release", who=BO)
    turn = server.post(f"{customer.path}/resume", {"continue_flow": True, "values": {"reason": "late"}}, who=BO)
    assert (turn["text"], turn["events"][0]["by"]) == (CONFIRM, "bo")
    assert code_of(server.call("POST", f"{customer.path}/resume")) == (409, "not_held")
    said = [
        e for e in server.get(f"{customer.path}/events", who=customer.token)["items"] if e.get("role") == "operator"
    ]
    assert [(event["text"], event["by"]) for event in said] == [("Ana here.", "ana")]


def test_the_first_answer_wins(server):
    run = server.post("/v1/flows/payout/runs", {"values": {"amount": 5}})
    assert (run["outcome"], run["result"]) == ("waiting", None)
    path = f"/v1/interrupts/{run['interrupts'][0]['id']}"
    assert code_of(server.call("POST", f"{path}/answer", {"verdict": "maybe"})) == (422, "invalid_verdict")
    turn = server.post(f"{path}/answer", {"verdict": "approve"})
    assert [event["result"] for event in turn["events"] if event["type"] == "flow_ended"] == ["P1"]
    assert server.post(f"{path}/answer", {"verdict": "approve"}, who=BO)["events"] == []
    assert code_of(server.call("POST", f"{path}/answer", {"verdict": "deny"}, who=BO)) == (409, "already_answered")
    assert (server.get(path)["answered_by"], server.ledger(run["conversation_id"])) == ("ana", ["got 5"])


def test_several_answers_at_once_leave_the_undecided_open(server, customer):
    customer.send("two payouts")
    first, second = server.get(customer.path)["interrupts"]
    edited = {"verdict": "approve", "value": {"amount": 9}}
    turn = server.post(f"{customer.path}/answers", {"answers": {first["tool_call_id"]: edited}})
    assert [item["id"] for item in turn["interrupts"]] == [second["id"]]
    assert server.post(f"{customer.path}/answers", {"default": "deny"})["text"] == "Well now, then."
    assert server.ledger(customer.id) == ["got 9"]


@pytest.mark.parametrize(
    ("edit", "ledger"),
    [
        ({"amount": 7, "fee": 2}, ["gave 7+2"]),
        ({"amount": 7, "fee": 0}, []),
        ({"amount": 7}, []),
        ({"amount": 101, "fee": 2}, []),
    ],
    ids=["their own answer", "what a tool worked out", "left out", "past the field's limit"],
)
def test_a_customer_can_edit_only_what_they_could_have_said(server, customer, edit, ledger):
    [item] = customer.send("donate", "5")["interrupts"]
    body = {"verdict": "approve", "value": edit}
    response = server.call("POST", f"/v1/interrupts/{item['id']}/answer", body, who=customer.token)
    assert (response.status_code, server.ledger(customer.id)) == (200 if ledger else 422, ledger)


def test_a_flow_runs_unattended_to_its_result_or_to_what_it_waits_on(server):
    def run(flow, body=None, **options):
        return server.post(f"/v1/flows/{flow}/runs", body, **options)

    once = run("double", {"values": {"amount": 4}}, headers={"idempotency-key": "k"})
    assert (once["outcome"], once["result"]) == ("finished", "8")
    assert run("double", {"values": {"amount": 5}}, headers={"idempotency-key": "k"}) == once
    later = {"values": {"amount": 1}, "at": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
    assert [run("refund")["outcome"], run("broken")["outcome"], run("double", later)["outcome"]] == [
        "asking",
        "held",
        "scheduled",
    ]
    assert code_of(server.call("POST", "/v1/flows/double/runs", {"values": {"amount": "x"}})) == (422, "invalid_input")
    assert code_of(server.call("POST", "/v1/flows/triple/runs")) == (404, "not_found")


def test_a_runs_outcome_is_its_own_whatever_else_the_conversation_waits_on(server, customer):
    body = {"conversation_id": customer.id, "values": {"amount": 1}}
    later = body | {"at": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
    assert [server.post("/v1/flows/payout/runs", one)["outcome"] for one in (body, later)] == ["waiting", "scheduled"]


def test_agents_tools_and_flows_are_described(server):
    [agent] = server.get("/v1/agents")["items"]
    tools = {tool["name"]: tool for tool in agent["tools"]}
    assert (tools["donate"]["parameters"]["required"], tools["donate"]["approval"]) == (["amount", "fee"], "customer")
    assert (tools["find_order"]["read_only"], tools["find_order"]["by_model"]) == (True, False)
    flow = server.get("/v1/flows/refund")
    assert flow in server.get("/v1/flows")["items"]
    nodes = {node["name"]: node for node in flow["nodes"]}
    assert nodes["size"]["edges"] == [{"on": "case", "node": "review"}, {"on": "otherwise", "node": "check"}]
    assert (nodes["done"]["edges"], nodes["claim"]["fields"]) == (
        [{"on": "next", "exit": "end"}],
        ["order_id", "reason"],
    )


def test_conversations_and_events_come_in_pages_and_can_be_erased(server, customer):
    for number in range(3):
        server.post(
            f"/v1/conversations/{customer.id}-{number}/messages", {"text": "I want a person", "user_id": customer.id}
        )
    server.post(f"/v1/conversations/{customer.id}-1/resume")
    page = server.get("/v1/conversations", params={"user_id": customer.id, "limit": 2})
    assert server.call("DELETE", f"/v1/conversations/{page['next']}").status_code == 204
    rest = server.get("/v1/conversations", params={"user_id": customer.id, "limit": 2, "after": page["next"]})
    assert ([item["status"] for item in page["items"] + rest["items"]], rest["next"]) == (
        ["held", "active", "held"],
        None,
    )
    assert code_of(server.call("GET", f"/v1/conversations/{page['next']}")) == (404, "not_found")

    customer.send("refund ZZ-0000, late", "AB-1234")
    whole, paged, after = server.get(f"{customer.path}/events", who=customer.token)["items"], [], 0
    while after is not None:
        page = server.get(f"{customer.path}/events", who=customer.token, params={"limit": 2, "after": after})
        paged, after = paged + page["items"], page["next"]
    assert (paged, len(whole)) == (whole, 6)


@pytest.mark.parametrize("name", ["a/events", "50% off?", "%2F", "ünï 🙂", "+1 555#1"])
def test_any_id_fits_in_a_path(server, name):
    path = f"/v1/conversations/{quote(name, safe='')}"
    assert server.post(f"{path}/messages", {"text": "I want a refund"}, who=token(name))["conversation_id"] == name
    assert server.get(path)["question"]["text"] == ASK_ORDER


def test_every_problem_of_a_body_is_listed_and_none_of_it_quoted(server, customer):
    response = server.call("POST", f"{customer.path}/messages", {"txet": "hunter2", "locale": 5})
    assert code_of(response) == (422, "invalid_input")
    assert {problem["at"] for problem in response.json()["error"]["problems"]} == {
        "body.text",
        "body.txet",
        "body.locale",
    }
    assert "hunter2" not in response.text


@pytest.mark.parametrize(
    ("content", "status", "code"),
    [
        (b'{"text": ', 422, "invalid_input"),
        (b'{"text": "\xff"}', 422, "invalid_input"),
        ('{"text": "hi"}'.encode("utf-16"), 422, "invalid_input"),
        (b'{"\\ud800": 1}', 422, "invalid_input"),
        (b'{"text": ' + b"1" * 5000 + b"}", 422, "invalid_input"),
        (b'{"text": "hi", "locale": "tlh"}', 422, "unsupported_locale"),
        (b'{"text": "' + b"a" * 32_001 + b'"}', 413, "too_large"),
        (b"[" * 100_000, 413, "too_large"),
        (b" " * 1_000_001, 413, "too_large"),
    ],
    ids=["cut", "not UTF-8", "UTF-16", "surrogate", "long number", "locale", "long text", "deep", "big"],
)
@pytest.mark.parametrize("accept", [{}, SSE], ids=["plain", "stream"])
def test_a_bad_body_is_refused_as_json_and_stores_nothing(server, customer, content, status, code, accept):
    headers = {"content-type": "application/json", **accept}
    assert code_of(server.call("POST", f"{customer.path}/messages", content=content, headers=headers)) == (status, code)
    assert server.call("GET", customer.path).status_code == 404


def test_a_body_with_no_declared_length_is_cut_off_too(server, customer):
    assert server.call("POST", f"{customer.path}/messages", content=iter([b" " * 600_000] * 2)).status_code == 413


def test_brackets_and_odd_characters_in_a_text_are_only_text(server, customer):
    text = '[{\\"' * 200 + "\ud800\0\n\ndata: x"
    content = json.dumps({"text": text})
    turn = server.post(f"{customer.path}/messages", content=content, headers={"content-type": "application/json"})
    assert turn["events"][0]["text"] == text.replace("\ud800", "\ufffd")


def test_the_usual_slips_say_what_to_do(server, customer):
    form = server.call(
        "POST", f"{customer.path}/messages", content='{"text": "hi"}', headers={"content-type": "text/plain"}
    )
    assert "Content-Type: application/json" in form.json()["error"]["message"]
    assert code_of(server.call("GET", "/v1/nothing")) == (404, "not_found")
    assert code_of(wrong := server.call("PUT", "/v1/inbox")) == (405, "method_not_allowed")
    assert set(wrong.headers["allow"].split(", ")) - {"HEAD"} == {"GET"}
    assert str(server.shell.folder) not in server.call("GET", customer.path).text
