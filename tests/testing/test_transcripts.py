"""The format, and replaying it."""

from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import bank, clinic, team
from flowkit import Agent, Flow, ToolContext, action, demo, reply
from flowkit.testing import Chat
from flowkit.testing.exploring.search import Explorer, moves_of
from flowkit.testing.transcripts.lines import Line, parse, read, text_of
from flowkit.testing.transcripts.rendering import transcript_of
from flowkit.testing.transcripts.replay import Player
from tests.support.chat import refused

REFUND = """\
# A comment.
customer: refund AB-1234, damaged
tool: find_order {"order_id": "AB-1234"}
returns: {"id": "AB-1234", "total": "40.00"}
bot: Refund 40.00 for AB-1234?

wait: 2m
customer: yes
tool: pay_refund
says: One
  | moment.
returns: {"id": "R1"}
bot: Done. ... R1.
"""


@pytest.fixture
def play(shop):
    with Player(Agent("support", flows=[shop.refund()])) as player:
        yield lambda text: player.play(parse(text, "t.chat"))


def test_a_replay_calls_no_real_tool(play, shop):
    assert play(REFUND).difference is None
    assert play("customer: refund AB-1234, damaged").gap.hints[0].startswith("find_order was called")
    assert (shop.lookups, shop.refunds) == ([], [])


def test_the_first_differing_turn_is_shown_with_its_line(play):
    difference = play(REFUND.replace('"40.00"', '"41.00"').replace("Done.", "Paid.")).difference
    assert difference.describe("t.chat").splitlines() == [
        "t.chat:5: this turn differs (- expected, + actual)",
        "    customer: refund AB-1234, damaged",
        '    tool: find_order {"order_id": "AB-1234"}',
        "  - bot: Refund 40.00 for AB-1234?",
        "  + bot: Refund 41.00 for AB-1234?",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('{"order_id": "AB-1234"}', '{"order_id": "AB-1235"}'),
        ("tool: pay_refund", 'tool: pay_refund {"reason": "late"}'),
        ("Done. ... R1.", "Done. ... R2."),
        ("Done. ... R1.", "Done. Your reference is R1. ... R1."),
        ("bot: Done. ... R1.\n", ""),
        ("bot: Done. ... R1.\n", "bot: ...\nhandoff: human\n"),
        ('returns: {"id": "R1"}', 'returns: {"number": 1}'),
        ('returns: {"id": "R1"}', "raises: OSError: down"),
        ("wait: 2m", "staff: approve"),
    ],
)
def test_any_other_outcome_is_a_difference(play, old, new):
    assert old in REFUND
    assert play(REFUND.replace(old, new)).difference


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \t\u00a0\n"),
        lambda text: text.replace("\n", "\n\t"),
        lambda text: text.replace("customer:", "Customer :").replace("bot: ", "BOT:"),
        lambda text: text.rstrip(),
    ],
)
def test_a_file_reads_the_same_from_any_editor(edit, tmp_path):
    (path := tmp_path / "t.chat").write_bytes(edit(REFUND).encode())
    assert read(path) == parse(REFUND, "t.chat")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("custmer: hi", "Did you mean 'customer'"),
        ("and so on", r"with '\|'"),
        ("tool: pay {order: 1}", "is not JSON"),
        ("tool: pay {" + '"a": {' * 5000, "is not JSON"),
        ("returns: 1", "under a 'tool:'"),
        ("wait: soon", "not a duration"),
        ("at: 01/02/2026", "not a time"),
        ("locale: es", "Move it to the top"),
        ("staff:", "needs a verdict"),
        ("model: talk", "write it as"),
        ('model: talk {"calls": 3}', "write its calls"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_line_is_named(line, said):
    with refused("invalid_transcript", rf"t\.chat:3: .*{said}"):
        parse(f"customer: hi\n\n{line}\n", "t.chat")


@pytest.mark.parametrize(
    ("content", "said"),
    [(b"", "no turns"), (b"bot: hi", "Begin with"), (b"#\ncustomer: \xe9", ":2: .*UTF-8"), (b"#" * 5_000_001, "Split")],
    ids=range(4),
)
def test_a_file_that_cannot_be_used_says_why(content, said, tmp_path):
    (path := tmp_path / "t.chat").write_bytes(content)
    with refused("invalid_transcript", said):
        read(path)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.text() | st.text('"|# \n\r\t:a\\\x1b\u2028\x85\ufeff'))
def test_whatever_a_customer_writes_stays_one_message(text):
    written = text_of([Line("customer", text), Line("tool", "t", {"a": text})])
    assert "\x1b" not in written
    assert [replace(line, number=0) for line in parse(written, "")] == [
        Line("customer", text),
        Line("tool", "t", {"a": text}),
    ]


@pytest.mark.parametrize("app", [demo.agent, bank.agent, clinic.agent, team.team], ids=range(4))
def test_any_conversation_replays_from_its_own_transcript(app, monkeypatch):
    explorer, typed = Explorer(app), []
    send = explorer.sandbox.send
    monkeypatch.setattr(explorer.sandbox, "send", lambda text: typed.append(text) or send(text))
    with explorer.sandbox.runtime, Player(app) as player:
        for seed in range(20):
            explorer.play(moves_of(Random(seed)))
            lines = transcript_of(explorer.sandbox.events(), explorer.sandbox.customer)
            # The log cannot tell a valid secret from one that was turned down.
            text = text_of(Line("customer", typed.pop(0)) if line.kind == "customer" else line for line in lines)
            difference = player.play(parse(text, "t")).difference
            assert difference is None, text + difference.describe("t")


def test_a_models_part_is_replayed_without_the_model(llm, shop):
    llm.calls(("find_order", {"order_id": "AB-1234"})).says("It came to 40.")
    llm.fails("timeout")
    agent = Agent("a", model=llm, tools=[shop.find_order], instructions="Help.", output_guards=[lambda text: None])
    with Chat(agent) as chat:
        chat.send("what did AB-1234 cost me", "and the weather")
        transcript = chat.transcript
    assert 'model: talk {"text": "It came to 40."}\nbot: It came to 40.' in transcript
    with Player(agent) as player:
        assert player.play(parse(transcript, "t")).difference is None
        assert "'model:' line" in player.play(parse("customer: what did it cost", "t")).gap.hints[0]
    assert shop.lookups == ["AB-1234"]


def test_a_handoff_that_a_tool_asked_for_is_replayed():
    def flag(ctx: ToolContext) -> None:
        ctx.handoff("suspicious", queue="fraud")

    agent = Agent("a", flows=[Flow("f", action("flagged", flag), reply("r", "Fine."))])
    with Chat(agent) as chat, Player(agent) as player:
        chat.start("f")
        chat.runtime.operator_reply(chat.id, "Hello.")
        chat.send("hi")
        chat.answer("continue")
        assert chat.transcript.endswith("operator: Hello.\n\ncustomer: hi\n\nstaff: continue\nbot: Fine.\n")
        assert player.play(parse(chat.transcript, "t")).difference is None


def test_what_a_tool_scheduled_falls_due_in_the_replay_too():
    def plan(ctx: ToolContext) -> None:
        ctx.schedule("remind", at=ctx.now + timedelta(days=3), key="k")

    agent = Agent("a", flows=[Flow("book", action("planned", plan)), Flow("remind", reply("r", "Remember."))])
    with Chat(agent) as chat, Player(agent) as player:
        chat.start("book")
        chat.wait(days=4)
        assert chat.transcript.endswith("returns: null\n\nat: 2026-01-09 10:00+00:00\nbot: Remember.\n")
        assert player.play(parse(chat.transcript, "t")).difference is None
        assert player.play(parse(chat.transcript.replace("2026-01-08", "2026-01-10"), "t")).difference


def test_a_rewritten_turn_keeps_its_comments(play):
    written = "customer: get me a person\n# Inside.\nbot: No.\n\n# Before the next.\ncustomer: hi\nbot: ...\n"
    assert [line.kind for line in play(written).lines] == ["customer", "#", "bot", "handoff", "#", "customer", "bot"]
    assert play("customer: get me a person\nhandoff: human\nbot: I'm ...").difference is None


@pytest.mark.parametrize(
    ("cause", "line", "verdict"),
    [
        (None, "raises: RuntimeError: no", "went_through"),
        (TimeoutError(), "raises: ConnectionError: RuntimeError: no", "did_not_happen"),
        (ConnectionRefusedError(), "raises: NoEffectError: RuntimeError: no", "resume"),
    ],
)
def test_a_replay_keeps_what_an_error_said_about_its_effect(cause, line, verdict):
    def pay() -> None:
        raise RuntimeError("no") from cause

    agent = Agent("support", flows=[Flow("f", action("a", pay), reply("r", "Done."))])
    with Chat(agent) as chat, Player(agent) as player:
        chat.start("f")
        chat.answer(verdict)
        assert line in chat.transcript and f"staff: {verdict}" in chat.transcript
        assert player.play(parse(chat.transcript, "t.chat")).difference is None
