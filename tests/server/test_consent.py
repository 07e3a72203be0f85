"""A message or an action counts only for what its sender saw, on a real `flowkit serve`."""

import json

import pytest

from tests.support.serving import BO, SSE, code_of, data_of
from tests.support.shop import CONFIRM


def questions(events):
    return [event["question_id"] for event in events if "question_id" in event]


def by_json(customer, **message):
    return customer.server.post(f"{customer.path}/messages", message, who=customer.token)["events"]


def by_stream(customer, **message):
    with customer.server.stream("POST", f"{customer.path}/messages", message, who=customer.token) as stream:
        return list(data_of(stream.iter_lines()))


def by_socket(customer, **message):
    with customer.server.socket(customer.id, customer.token) as socket:
        socket.send(json.dumps({"type": "send", **message}))
        events = []
        while (frame := json.loads(socket.recv(30)))["type"] == "event":
            events.append(frame["event"])
        assert frame["type"] == "turn", frame
        return events


def hold_of(server, customer):
    [hold] = [item for item in server.get(customer.path)["interrupts"] if item["kind"] == "handoff"]
    return hold


@pytest.mark.parametrize("send", [by_json, by_stream, by_socket])
def test_a_yes_approves_only_the_question_that_it_names(server, customer, send):
    [seen] = questions(send(customer, text="donate", question_id=""))
    [seen] = questions(send(customer, text="5", question_id=seen))
    customer.send("no", "donate", "90")
    for stale in (seen, ""):
        [again] = questions(send(customer, text="yes", question_id=stale))
        assert server.ledger(customer.id) == []
    send(customer, text="yes", question_id=again)
    assert server.ledger(customer.id) == ["gave 90+2"]


def test_a_customer_reads_the_same_question_id_on_the_event_and_on_the_conversation(server, customer):
    customer.send("refund AB-1234, late")
    question = server.get(customer.path, who=customer.token)["question"]
    assert question["text"] == CONFIRM
    assert questions(server.get(f"{customer.path}/events", who=customer.token)["items"]) == [question["id"]]


@pytest.mark.parametrize(
    ("action", "body"),
    [("resume", {}), ("take-over", {}), ("replies", {"text": "Hi."}), ("assign", {"to": "ana"}), ("release", {})],
)
def test_an_action_on_a_hold_that_has_ended_changes_nothing(server, customer, action, body):
    def act(hold, **options):
        return server.call("POST", f"{customer.path}/{action}", {**body, "interrupt_id": hold["id"]}, **options)

    customer.send("I want a person")
    first = hold_of(server, customer)
    server.post(f"{customer.path}/resume")
    assert code_of(act(first)) == (409, "not_held")
    customer.send("I want a person")
    second = hold_of(server, customer)
    assert code_of(act(first)) == code_of(act(first, headers=SSE)) == (409, "conflict")
    assert hold_of(server, customer) | {"summary": None} == second | {"summary": None}
    assert act(second, who=BO).status_code == 200


@pytest.mark.parametrize("over_socket", [False, True])
def test_a_call_that_may_still_be_running_is_given_up_only_with_force(server, customer, hang, over_socket):
    def answer(**given):
        if not over_socket:
            return server.call("POST", f"/v1/interrupts/{item['id']}/answer", given).json()
        with server.socket(customer.id, BO) as socket:
            socket.send(json.dumps({"type": "answer", "interrupt_id": item["id"], **given}))
            while (frame := json.loads(socket.recv(30)))["type"] == "event":
                pass
            return frame

    run = server.post("/v1/flows/transfer/runs", {"conversation_id": customer.id, "values": {"amount": 5}})
    [item] = run["interrupts"]
    assert answer(verdict="did_not_happen")["error"]["code"] == "still_running"
    assert "error" not in answer(verdict="did_not_happen", force=True)
    assert server.get(f"/v1/interrupts/{item['id']}")["verdict"] == "did_not_happen"


def test_a_customer_cannot_use_force(server, customer):
    [item] = customer.send("donate", "5")["interrupts"]
    body = {"verdict": "approve", "force": True}
    refused = server.call("POST", f"/v1/interrupts/{item['id']}/answer", body, who=customer.token)
    assert (code_of(refused), server.ledger(customer.id)) == ((403, "forbidden"), [])


def test_a_customer_sees_neither_withheld_words_nor_the_worker_of_a_call(server, customer, hang):
    def start(flow):
        body = {"conversation_id": customer.id, "values": {"amount": 5}}
        return server.post(f"/v1/flows/{flow}/runs", body)["interrupts"][-1]

    approval, doubt = start("payout"), start("transfer")
    server.post(f"{customer.path}/take-over")
    server.post(f"/v1/interrupts/{approval['id']}/answer", {"verdict": "approve"})
    hold = hold_of(server, customer)
    assert (hold["withheld"], doubt["worker"].split()[0]) == (["Paid."], "process")

    seen = [customer.send("hello?"), by_stream(customer, text="hello?"), by_socket(customer, text="hello?")]
    seen += [server.get(path, who=customer.token) for path in (customer.path, f"{customer.path}/events")]
    for word in ("Paid.", "withheld", "worker", doubt["worker"], doubt["tool_call_id"], "unknown_outcome"):
        assert word not in json.dumps(seen)
    for item in (hold, doubt):
        assert code_of(server.call("GET", f"/v1/interrupts/{item['id']}", who=customer.token)) == (403, "forbidden")
    assert server.post(f"{customer.path}/resume")["text"] == "Paid."
