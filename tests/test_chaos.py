"""The chaos harness: a short run on each store, runs with a safeguard switched off, and the judge on its own."""

import asyncio
from dataclasses import replace
from itertools import product

import pytest

from benchmarks.chaos import shop
from benchmarks.chaos.audit import Stored
from benchmarks.chaos.judge import judge
from benchmarks.chaos.ledger import Ledger
from benchmarks.chaos.plan import CUSTOMERS, MISHAPS, SLIPS, Fault, Habits, Mishap, Plan, draw, kinds_for
from benchmarks.chaos.report import report_on
from benchmarks.chaos.run import run
from flowkit import HELD_FOR_HUMAN_MESSAGE

ID = "c000001"
REFUNDED = f"{shop.REFUNDED} R1."


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_the_rules_hold_through_every_kind_of_fault(store, tmp_path):
    kinds = kinds_for(store)
    report = asyncio.run(run(draw(store, 60, len(kinds), seed=1), tmp_path, workers=2))
    assert report.passed, str(report)
    assert report.injected == dict.fromkeys(kinds, 1)
    # These are aimed, so they bite however slow the machine is.
    assert report.totals["unknown outcomes, paid"]
    assert report.retries
    assert report.hits["fill_disk"]["requests refused"] or report.hits["cut_database"]["replies lost"]
    assert report.hits["duplicate_messages"]["messages repeated"]
    assert report.hits["duplicate_answers"]["answers repeated"]
    assert report.hits["deploy"]["conversations passed to a person"]
    assert report.totals["messages to a held conversation"]


def test_the_rules_hold_through_every_mishap_whatever_the_people_do(tmp_path):
    verdicts = [("substitute", "retry"), ("went_through", "did_not_happen")]
    mixes = enumerate(product(MISHAPS, SLIPS[2:] + SLIPS[:1], CUSTOMERS, verdicts))
    habits = {
        f"c{number:06}": Habits((mishap,), slips, customer, customer != "tries_again", *said)
        for number, (mishap, slips, customer, said) in mixes
    }
    report = asyncio.run(run(Plan("sqlite", 1, dict.fromkeys(habits, "refund"), [], habits), tmp_path, workers=1))
    assert report.passed, str(report)
    assert report.totals["unknown outcomes, paid"] and report.totals["unknown outcomes, not paid"]
    assert report.totals["continue refused: conflict"] == report.totals["thoughtless continue"] > 0
    assert report.totals["customers who tried again"]


def with_and_without(safeguard, folder, *faults, habits=None):
    """One refund, side by side on flowkit as it is and with the safeguard switched off."""
    plan, workers = Plan("sqlite", 1, {ID: "refund"}, list(faults), {ID: habits or Habits()}), 1 + len(faults)

    async def both():
        (folder / "on").mkdir()
        (folder / "off").mkdir()
        return await asyncio.gather(
            run(plan, folder / "on", workers=workers),
            run(plan, folder / "off", workers=workers, sabotage=safeguard, seconds_to_settle=0),
        )

    return asyncio.run(both())


def test_without_the_journal_a_kill_after_a_payment_is_reported_as_paying_twice(tmp_path):
    sound, broken = with_and_without("journal", tmp_path, Fault("kill", ID, "paid"))
    assert sound.passed, str(sound)
    assert sound.totals["unknown outcomes, paid"] == 1
    assert not broken.passed
    assert f"effects: {ID}: SM-000001 was paid 2 times" in str(broken)


def test_without_the_fence_a_worker_that_wakes_late_is_reported_as_winding_the_conversation_back(tmp_path):
    sound, broken = with_and_without("fence", tmp_path, Fault("freeze", ID, "booking"))
    assert sound.passed, str(sound)
    assert sound.totals["lost locks"]
    assert not broken.passed
    assert f"gaps: {ID}: the conversation stands at event" in str(broken)


def test_without_the_process_check_a_retry_beside_a_frozen_worker_is_reported_as_paying_twice(tmp_path):
    sound, broken = with_and_without("process_check", tmp_path, Fault("freeze", ID, "paying"))
    assert sound.passed, str(sound)
    assert (sound.totals["waits for a running call"], sound.totals["payments"]) == (1, 1)
    assert f"effects: {ID}: SM-000001 was paid 2 times" in str(broken)


def test_without_doubts_a_dropped_connection_and_a_thoughtless_continue_break_three_rules(tmp_path):
    habits = Habits((Mishap("drop", pays=True),), slips=("continue",))
    sound, broken = with_and_without("doubts", tmp_path, habits=habits)
    assert sound.passed, str(sound)
    assert {breach.rule for breach in broken.breaches} == {"effects", "doubts", "truth"}
    assert f"effects: {ID}: SM-000001 was paid 2 times" in str(broken)


def test_without_the_withheld_words_a_customer_is_reported_as_left_without_the_outcome(tmp_path):
    habits = Habits((Mishap("error", pays=False),), customer="leaves", takes_over=True, if_unpaid="did_not_happen")
    sound, broken = with_and_without("withheld_words", tmp_path, habits=habits)
    assert sound.passed, str(sound)
    assert "did not happen, and the customer was never told" in str(broken)


def test_a_seed_decides_the_plan():
    assert draw("sqlite", 500, 50, seed=7) == draw("sqlite", 500, 50, seed=7)
    assert draw("sqlite", 500, 50, seed=7) != draw("sqlite", 500, 50, seed=8)
    assert len({fault.conversation for fault in draw("postgres", 51, 50, seed=7).faults}) == 50


class Story:
    """A refund that broke no rule, for a test to spoil: held and continued, approved, then paid."""

    def __init__(self):
        held = {"id": "m2", "text": "refund HD-000001"}
        self.entries = [
            ("acknowledged", {"id": "m1", "text": "a person", "status": "held", "reply": "", "events": []}),
            ("held", {}),
            ("sent", {**held, "duplicated": False}),
            ("acknowledged", {**held, "status": "held", "reply": HELD_FOR_HUMAN_MESSAGE, "events": []}),
            ("shown", {"order": "HD-000001", "purpose": "summarise"}),
            ("resuming", {}),
            ("answered", {"interrupt": "hold", "verdict": "continue", "key": None, "hold": True}),
            ("shown", {"order": "HD-000001", "purpose": "understand"}),
            ("answered", {"interrupt": "approval", "verdict": "approve", "key": "k1", "hold": False}),
            ("paid", {"order": "LG-000001", "key": "k1", "receipt": "R1"}),
            ("read", {"events": [(7, "message", REFUNDED)]}),
        ]
        self.events = [
            {"type": "message", "role": "customer", "message_id": "m1", "text": "a person"},
            {"type": "message", "role": "customer", "message_id": "m2", "text": "refund HD-000001"},
            {"type": "resumed", "continue_flow": True},
            {"type": "answered", "interrupt_id": "approval", "verdict": "approve"},
            {"type": "tool_call", "tool_call_id": "k1"},
            {"type": "tool_result", "tool": "pay", "tool_call_id": "k1", "status": "ok", "result": "R1"},
            {"type": "message", "role": "bot", "text": REFUNDED},
        ]

    def breaches(self, **state):
        ledger = Ledger()
        for kind, facts in self.entries:
            ledger.write(kind, ID, **facts)
        events = [{"seq": seq, **event} for seq, event in enumerate(self.events, 1)]
        stored = replace(Stored(events, len(events)), **state)
        return [f"{breach.rule}: {breach.what}" for breach in judge(ledger, {ID: stored})]


@pytest.fixture
def story():
    story = Story()
    assert story.breaches() == []
    return story


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        (0, "message m1 was acknowledged and is not stored"),
        (2, "the answer continue to hold was acknowledged and is not stored"),
        (3, "the answer approve to approval was acknowledged and is not stored"),
    ],
)
def test_the_judge_reports_a_lost_message_or_answer(story, lost, said):
    story.events[lost] = {"type": "note"}
    assert story.breaches() == [f"lost: {said}"]


@pytest.mark.parametrize(
    ("kind", "facts", "said"),
    [
        ("read", {"events": [(7, "message", "Hi")]}, "event 7 was shown to the customer and is not stored as it was"),
        (
            "answered",
            {"interrupt": "approval", "verdict": "deny", "key": "k1", "hold": False},
            "a denial was acknowledged, and the refund was paid",
        ),
        ("replied", {"id": "hold"}, "an operator's reply was acknowledged and is not stored"),
        ("resumed", {"summary": "Done."}, "a resume was acknowledged and is not stored"),
    ],
)
def test_the_judge_reports_anything_else_that_was_acknowledged_and_did_not_stand(story, kind, facts, said):
    story.entries.append((kind, facts))
    assert f"lost: {said}" in story.breaches()


def test_the_judge_reports_a_second_payment_even_if_it_is_flagged(story):
    story.entries.append(("paid", {"order": "LG-000001", "key": "k2", "receipt": "R2"}))
    story.events.append({"type": "interrupt", "kind": "failure", "tool_call_id": "k2"})
    assert "effects: LG-000001 was paid 2 times" in story.breaches()


def test_the_judge_lets_an_idempotent_call_be_repeated_only_under_its_key(story):
    story.entries += [("booking", {"order": "LG-000001", "key": "k2"})] * 2
    story.events.append({"type": "tool_result", "tool_call_id": "k2", "status": "ok"})
    assert story.breaches() == []
    story.entries.append(("booking", {"order": "LG-000001", "key": "k3"}))
    assert "effects: the courier was booked under 2 keys" in story.breaches()


def test_the_judge_reports_a_payment_that_is_neither_recorded_nor_flagged(story):
    story.events[5] = {"type": "interrupt", "kind": "approval", "tool_call_id": "k1"}
    assert story.breaches() == ["effects: call k1 had its effect, and is neither recorded nor flagged"]
    story.events[5]["kind"] = "failure"
    assert story.breaches() == []


def test_the_judge_reports_a_payment_that_is_recorded_and_was_never_made(story):
    story.entries = [entry for entry in story.entries if entry[0] != "paid"]
    assert story.breaches() == [
        "effects: payment R1 is recorded and was never made",
        f"truth: the refund was not paid, and the customer was told {REFUNDED!r}",
    ]


@pytest.mark.parametrize("sign", ["mishap", "flagged"])
def test_the_judge_reports_a_doubt_that_is_neither_settled_nor_in_the_inbox(story, sign):
    story.entries.append((sign, {"key": "k1"}))
    assert story.breaches() == ["doubts: nobody said what happened to call k1, and the inbox does not ask"]
    assert story.breaches(in_inbox=True, in_doubt=("k1",)) == []
    story.entries.append(("answered", {"interrupt": "doubt", "verdict": "retry", "key": "k1", "hold": True}))
    story.events.append({"type": "resumed", "verdict": "retry"})
    assert story.breaches() == []
    story.entries += [("mishap", {"key": "k1"})] * 2
    assert story.breaches()[0].startswith("doubts: ")


@pytest.mark.parametrize("text", [shop.DID_NOT_HAPPEN, shop.APOLOGY, shop.DENIED, f"{shop.REFUNDED} R2."])
def test_the_judge_reports_words_that_the_bank_belies(story, text):
    story.events.append({"type": "message", "role": "bot", "text": text})
    [breach] = story.breaches()
    assert breach.startswith("truth: ") and text in breach


def test_the_judge_reports_a_payment_of_which_the_customer_was_never_told(story):
    story.events[-1] = {"type": "message", "role": "operator", "text": shop.GOODBYE}
    del story.entries[-1]
    assert story.breaches() == ["outcomes: call k1 was paid, and the customer was never told"]


@pytest.mark.parametrize(("repeated", "name"), [(0, "m1"), (3, "approval")])
def test_the_judge_reports_a_message_or_answer_that_was_taken_in_twice(story, repeated, name):
    story.events.append(story.events[repeated])
    assert story.breaches() == [f"effects: {name} was taken in 2 times"]


@pytest.mark.parametrize(("kind", "what"), [("flow", "flow"), ("looking", "tool"), ("shown", "model")])
def test_the_judge_reports_work_that_a_message_to_a_held_conversation_set_going(story, kind, what):
    story.entries.insert(3, (kind, {"order": "HD-000001", "purpose": "understand"}))
    assert story.breaches() == [f"holds: a message to a held conversation ran a {what}"]


def test_the_judge_reports_a_bot_that_answers_in_a_hold(story):
    story.entries[3][1]["reply"] = "Which order?"
    assert story.breaches() == ["holds: message m2 to a held conversation was answered 'Which order?'"]


def test_the_judge_reports_a_gap_in_the_events_or_at_their_end(story):
    assert story.breaches(seq=8) == ["gaps: the conversation stands at event 8, and its log at 7"]
    story.events.append({"type": "done", "seq": 9})
    assert story.breaches(seq=9) == ["gaps: event 8 is numbered 9"]


def test_the_judge_reports_a_conversation_that_has_not_ended_and_is_not_in_the_inbox(story):
    assert story.breaches(status="held", in_inbox=True) == []
    assert story.breaches(status="held") == ["stranded: it is held, and not in the inbox"]
    assert story.breaches(flow="refund")[0].startswith("stranded: it has not ended")
    del story.events[-1], story.entries[-1]
    assert "stranded: it has not ended, and is not in the inbox (last words: [])" in story.breaches()


def test_the_report_shows_what_each_fault_hit_and_which_hit_nothing():
    ledger = Ledger()
    ledger.write("fault", fault="kill", caught=[ID])
    ledger.write("fault", fault="freeze", caught=[])
    ledger.write("retry", ID, why="timeout")
    ledger.write("unknown_outcome", ID, tool="pay", paid=True)
    rows = [" ".join(line.split()) for line in str(report_on("", ledger, {})).splitlines()]
    assert "kill 1 retries 1, unknown outcomes 1" in rows
    assert "freeze 1 NOTHING" in rows
