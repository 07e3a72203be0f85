"""Server-sent events and the WebSocket, on a real `flowkit serve`."""

import json
from itertools import islice

import pytest
from websockets.exceptions import ConnectionClosedOK

from tests.support.processes import wait_for
from tests.support.serving import ANA, SSE, code_of, data_of, frames, token
from tests.support.shop import ASK_ORDER, CONFIRM


def test_a_turn_streams_and_its_last_frame_is_the_turn(server, customer):
    with server.stream("POST", f"{customer.path}/messages", {"text": "tell me a story"}, who=customer.token) as stream:
        got = [frame for frame in frames(stream.iter_lines()) if "data" in frame]
    assert [frame["event"] for frame in got] == [
        "message",
        "text_start",
        *["text_delta"] * 3,
        "text_end",
        "message",
        "done",
    ]
    done = got[-1]["data"]
    assert (done["text"], done["status"], done["interrupts"], "usage" in done) == (
        "Well now, then.",
        "active",
        [],
        False,
    )


def test_words_arrive_while_the_tool_works_and_a_disconnect_only_detaches(server, customer, hang):
    with server.stream("POST", f"{customer.path}/messages", {"text": "work hard"}, who=customer.token) as stream:
        assert next(data for data in data_of(stream.iter_lines()) if data.get("interim"))["text"] == "Working."
    hang()
    wait_for(lambda: server.get(f"{customer.path}/events")["items"][-1]["type"] == "done")
    said = [event["text"] for event in server.get(f"{customer.path}/events")["items"] if event.get("role") == "bot"]
    assert said == ["Working.", "Worked."]


def test_a_resume_and_an_answer_stream_too_and_so_does_a_repeat(server, customer):
    def streamed(path, body):
        with server.stream("POST", path, body) as stream:
            return list(data_of(stream.iter_lines()))

    customer.send("refund AB-1234, late", "I want a person")
    unfit = server.call("POST", f"{customer.path}/resume", {"continue_flow": True, "values": {"x": 1}}, headers=SSE)
    assert code_of(unfit) == (422, "invalid_value")
    events = streamed(f"{customer.path}/resume", {"continue_flow": True})
    assert (events[0]["type"], events[-1]["text"]) == ("resumed", CONFIRM)
    [item] = streamed("/v1/flows/payout/runs", {"values": {"amount": 1}})[-1]["interrupts"]
    first, again = (streamed(f"/v1/interrupts/{item['id']}/answer", {"verdict": "approve"}) for _ in range(2))
    assert ("tool_result" in [event["type"] for event in first], [event["type"] for event in again]) == (True, ["done"])


def test_a_follower_picks_up_from_its_last_event_with_no_gap_or_repeat(server, customer):
    seen = []
    for text in ("I want a refund", "ZZ-0000", "late", "AB-1234"):
        headers = {"last-event-id": seen[-1]["id"]} if seen else {}
        with server.stream("GET", f"{customer.path}/events?after=0", who=customer.token, headers=headers) as stream:
            customer.send(text)
            seen += islice((frame for frame in frames(stream.iter_lines()) if "data" in frame), 2)
    stored = server.get(f"{customer.path}/events", who=customer.token)["items"]
    assert [frame["data"] for frame in seen] == stored[:8]


def test_a_follower_hears_of_what_another_process_does_and_ends_when_it_is_forgotten(server, customer):
    customer.send("I want a person")
    with server.stream("GET", f"{customer.path}/events", who=customer.token) as stream:
        events = data_of(stream.iter_lines())
        server.shell.json("reply", customer.id, "From afar.")
        assert next(event for event in events if event.get("role") == "operator")["text"] == "From afar."
        server.shell.json("forget", customer.id)
        assert [event["type"] for event in events] == ["done"]


def test_a_follower_does_not_get_a_conversation_that_another_user_then_begins(server, customer):
    with server.stream("GET", f"{customer.path}/events", who=token(customer.id, user_id="eve")) as stream:
        server.post(f"{customer.path}/messages", {"text": "my secret", "user_id": "ann"})
        assert [(data["type"], data["error"]["code"]) for data in data_of(stream.iter_lines())] == [
            ("aborted", "forbidden")
        ]


def test_nor_one_that_another_user_then_claims(server, customer):
    customer.send("hello")
    with server.stream("GET", f"{customer.path}/events", who=token(customer.id, user_id="eve")) as stream:
        events = data_of(stream.iter_lines())
        next(event for event in events if event["type"] == "done")
        server.post(f"{customer.path}/messages", {"text": "my secret", "user_id": "ann"})
        assert [event["type"] for event in events] == ["aborted"]


def test_a_place_in_a_forgotten_conversation_skips_nothing_of_the_next(server, customer):
    with server.stream("GET", f"{customer.path}/events", headers={"last-event-id": "3"}) as stream:
        customer.send("hello")
        assert next(data_of(stream.iter_lines()))["seq"] == 1


class Wire:
    def __init__(self, socket):
        self.socket, self.events = socket, []

    def send(self, **frame):
        self.socket.send(json.dumps(frame))

    def until(self, wanted):
        while not wanted(frame := json.loads(self.socket.recv(30))):
            self.events.append(frame["event"])
        return frame

    def next(self):
        return self.until(lambda frame: frame["type"] != "event")

    def ask(self, **frame):
        self.send(**frame)
        return self.next()


@pytest.fixture
def wire(server, customer):
    with server.socket(customer.id, customer.token) as socket:
        yield Wire(socket)


def test_a_socket_sends_answers_and_gets_each_stored_event_once(server, customer, wire):
    assert wire.ask(type="ping", id="p") == {"type": "pong", "id": "p"}
    for key, text in enumerate(("tell me a story", "donate", "5")):
        frame = wire.ask(type="send", id=f"m{key}", text=text)
    assert wire.ask(type="send", id="m2", text="5") == frame
    answered = wire.ask(type="answer", id="a", interrupt_id=frame["turn"]["interrupts"][0]["id"], verdict="approve")
    assert (answered["id"], answered["turn"]["text"], server.ledger(customer.id)) == ("a", "Gave 5.", ["gave 5+2"])
    stored = [event for event in wire.events if not event["type"].startswith("text_")]
    assert stored == server.get(f"{customer.path}/events", who=customer.token)["items"]


def test_messages_that_are_sent_without_waiting_keep_their_order(server, customer, wire):
    for text in (texts := ["I want a refund", "AB-1234", "late"]):
        wire.send(type="send", id=text, text=text)
    assert {frame["id"]: frame["turn"]["text"] for frame in (wire.next() for _ in texts)}["late"] == CONFIRM
    assert [event["text"] for event in wire.events if event.get("role") == "customer"] == texts


def test_a_message_does_not_overtake_an_answer(server, customer, wire):
    [item] = customer.send("donate", "5")["interrupts"]
    wire.send(type="answer", interrupt_id=item["id"], verdict="deny")
    wire.send(type="send", text="yes")
    assert ([wire.next()["type"], wire.next()["type"]], server.ledger(customer.id)) == (["turn", "turn"], [])


def test_out_of_turn_messages_are_pushed_and_a_new_socket_can_catch_up(server, customer, wire):
    wire.ask(type="send", text="I want a person")
    server.post(f"{customer.path}/replies", {"text": "Ana here."})
    pushed = wire.until(lambda frame: frame["event"].get("role") == "operator")
    with server.socket(customer.id, ANA, f"?after={pushed['event']['seq'] - 1}") as socket:
        assert json.loads(socket.recv(30)) == pushed
    server.call("DELETE", customer.path)
    with pytest.raises(ConnectionClosedOK):
        wire.next()


def test_a_socket_can_stop_its_own_turn(server, customer, wire, hang):
    wire.send(type="send", id="m", text="work hard")
    wire.until(lambda frame: frame["event"].get("text") == "Working.")
    assert wire.ask(type="stop") == {"type": "stopped", "id": None, "stopped": True}
    hang()
    assert wire.next()["turn"]["text"] == "Working."


def test_a_bad_frame_gets_an_error_and_leaves_the_socket_open(server, customer, wire):
    other = server.customer().send("donate", "5")["interrupts"][0]["id"]
    bad = {
        "{": "invalid_input",
        b"\0": "invalid_input",
        "[]": "invalid_input",
        '{"type": "dance", "id": "\\ud800"}': "invalid_input",
        '{"type": "ping", "id": "\\ud800"}': "invalid_input",
        '{"type": "send"}': "invalid_input",
        '{"type": "send", "text": "hi", "id": ""}': "invalid_input",
        '{"type": "send", "text": "hi", "user_id": "vip"}': "forbidden",
        json.dumps({"type": "answer", "interrupt_id": other, "verdict": "approve"}): "forbidden",
        json.dumps({"type": "send", "text": "a" * 40_000}): "too_large",
        "[" * 1000: "too_large",
        " " * 1_000_001: "too_large",
    }
    for frame, code in bad.items():
        wire.socket.send(frame)
        assert wire.next()["error"]["code"] == code, frame[:50]
    assert wire.ask(type="send", text="I want a refund")["turn"]["text"] == ASK_ORDER
