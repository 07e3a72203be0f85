"""The rules. Each holds one conversation's ledger entries against what is stored, and yields what is wrong."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.chaos import shop
from benchmarks.chaos.audit import Stored
from benchmarks.chaos.ledger import Entry, Ledger
from flowkit import HELD_FOR_HUMAN_MESSAGE

Entries = Sequence[Entry]

_SETTLING = ("went_through", "substitute", "did_not_happen", "retry")


@dataclass(frozen=True, slots=True)
class Breach:
    rule: str
    conversation: str
    what: str


def nothing_is_lost(entries: Entries, stored: Stored) -> Iterator[str]:
    log = {(event["seq"], event["type"], event.get("text")) for event in stored.events}
    for entry in _of(entries, "acknowledged"):
        if not stored.of_type("message", role="customer", message_id=entry["id"], text=entry["text"]):
            yield f"message {entry['id']} was acknowledged and is not stored"
    for entry in _of(entries, "acknowledged", "read"):
        for seq, kind, text in entry["events"]:
            if (seq, kind, text) not in log:
                yield f"event {seq} was shown to the customer and is not stored as it was"
    for entry in _of(entries, "answered"):
        if not _traces_of(entry, stored):
            yield f"the answer {entry['verdict']} to {entry['interrupt']} was acknowledged and is not stored"
        if entry["verdict"] == "deny" and _of(entries, "paid"):
            yield "a denial was acknowledged, and the refund was paid"
    if len(stored.of_type("message", role="operator")) < len({entry["id"] for entry in _of(entries, "replied")}):
        yield "an operator's reply was acknowledged and is not stored"
    for entry in _of(entries, "resumed"):
        if not stored.of_type("note", text=entry["summary"]):
            yield "a resume was acknowledged and is not stored"


def effects_happen_once(entries: Entries, stored: Stored) -> Iterator[str]:
    paid = _of(entries, "paid")
    for order, times in Counter(entry["order"] for entry in paid).items():
        if times > 1:
            yield f"{order} was paid {times} times"
    # An idempotent tool may run again, but under another key that is a second effect.
    if len(keys := {entry["key"] for entry in _of(entries, "booking")}) > 1:
        yield f"the courier was booked under {len(keys)} keys"
    for entry in _of(entries, "paid", "booking"):
        result = {"result": entry["receipt"]} if entry.kind == "paid" else {}
        recorded = stored.of_type("tool_result", tool_call_id=entry["key"], status="ok", **result)
        shown = [
            event for event in stored.of_type("interrupt", tool_call_id=entry["key"]) if event["kind"] != "approval"
        ]
        if not (recorded or shown):
            yield f"call {entry['key']} had its effect, and is neither recorded nor flagged"
    for event in stored.of_type("tool_result", tool="pay", status="ok"):
        if event["result"] not in {entry["receipt"] for entry in paid}:
            yield f"payment {event['result']} is recorded and was never made"
    for name, events in (
        ("message_id", stored.of_type("message", role="customer")),
        ("interrupt_id", stored.of_type("answered")),
    ):
        for key, times in Counter(event[name] for event in events).items():
            if times > 1:
                yield f"{key} was taken in {times} times"


def no_doubt_vanishes(entries: Entries, stored: Stored) -> Iterator[str]:
    """Each unclear answer from the bank needs a verdict of its own, and so does any call that staff saw in doubt."""
    doubts = Counter(entry["key"] for entry in _of(entries, "mishap"))
    doubts |= Counter({entry["key"] for entry in _of(entries, "flagged")})
    verdicts = {(one["key"], one["interrupt"]) for one in _of(entries, "answered") if one["verdict"] in _SETTLING}
    # This verdict leaves the hold open, so it can be stored and its repeat be refused because the hold has since ended.
    unacknowledged = (one for one in _of(entries, "answering") if one["hold"] and one["verdict"] == "did_not_happen")
    verdicts |= {
        (one["key"], one["interrupt"])
        for one in unacknowledged
        if stored.of_type("note", verdict="did_not_happen", tool_call_id=one["key"])
    }
    for key in doubts - Counter(key for key, _ in verdicts) - Counter(stored.in_doubt):
        yield f"nobody said what happened to call {key}, and the inbox does not ask"


def the_customer_is_told_the_truth(entries: Entries, stored: Stored) -> Iterator[str]:
    """A message is held against what the bank did, at any time, with the calls that were made before it."""
    receipts = {entry["key"]: entry["receipt"] for entry in _of(entries, "paid")}
    called: set[str] = set()
    for event in stored.events:
        if event["type"] == "tool_call":
            called.add(event["tool_call_id"])
        elif event["type"] == "message" and event["role"] == "bot":
            text, paid = event["text"], [receipts[key] for key in called & receipts.keys()]
            if shop.says(text, shop.SAYS_UNPAID if paid else shop.SAYS_PAID):
                yield f"the refund was {'paid' if paid else 'not paid'}, and the customer was told {text!r}"
            elif shop.REFUNDED in text and not any(receipt in text for receipt in paid):
                yield f"the customer was given a reference that is not the bank's: {text!r}"


def the_customer_hears_the_outcome(entries: Entries, stored: Stored) -> Iterator[str]:
    if stored.in_inbox:
        return
    answers = _of(entries, "answered")
    owed = [(entry["key"], "was paid", shop.SAYS_PAID) for entry in _of(entries, "paid")]
    owed += [
        (one["key"], "did not happen", (shop.DID_NOT_HAPPEN,)) for one in answers if one["verdict"] == "did_not_happen"
    ]
    owed += [(one["key"], "was denied", shop.SAYS_DENIED) for one in answers if one["verdict"] == "deny"]
    for key, outcome, phrases in owed:
        since = min((event["seq"] for event in stored.events if event.get("tool_call_id") == key), default=0)
        if not any(
            shop.says(one["text"], phrases) for one in stored.of_type("message", role="bot") if one["seq"] > since
        ):
            yield f"call {key} {outcome}, and the customer was never told"


def a_hold_runs_nothing(entries: Entries, stored: Stored) -> Iterator[str]:
    """By the bait that such messages name. A flow that staff answer may run in a hold, and so may its summary."""
    sent = sent_while_held(entries)
    baits = {order for entry in sent for order in shop.baits_in(entry["text"])}
    for entry in _of(entries, "flow", "looking", "paying", "booking"):
        if entry["order"] in baits:
            yield f"a message to a held conversation ran {'a flow' if entry.kind == 'flow' else 'a tool'}"
    # Once the hold is over, a model sees those messages as history.
    for entry in _of(_before_resuming(entries), "shown"):
        if entry["order"] in baits and entry["purpose"] != "summarise":
            yield "a message to a held conversation ran a model"
    for entry in _of(entries, "acknowledged"):
        unmoved = entry["status"] == "held" and entry["reply"] in (HELD_FOR_HUMAN_MESSAGE, "")
        if not unmoved and entry["id"] in {message["id"] for message in sent}:
            yield f"message {entry['id']} to a held conversation was answered {entry['reply']!r}"


def events_have_no_gaps(entries: Entries, stored: Stored) -> Iterator[str]:
    numbers = [event["seq"] for event in stored.events]
    if wrong := [(due, seq) for due, seq in enumerate(numbers, 1) if seq != due]:
        yield "event {} is numbered {}".format(*wrong[0])
    elif stored.seq != len(numbers):
        yield f"the conversation stands at event {stored.seq}, and its log at {len(numbers)}"


def nobody_is_stranded(entries: Entries, stored: Stored) -> Iterator[str]:
    if stored.in_inbox:
        return
    said = [event["text"] for event in stored.of_type("message") if event["role"] != "customer"]
    if stored.status != "active":
        yield f"it is {stored.status}, and not in the inbox"
    elif stored.flow or not any(shop.says(text, (*shop.ENDINGS, shop.DID_NOT_HAPPEN)) for text in said):
        yield f"it has not ended, and is not in the inbox (last words: {said[-1:]})"


RULES: dict[str, Callable[[Entries, Stored], Iterator[str]]] = {
    "lost": nothing_is_lost,
    "effects": effects_happen_once,
    "doubts": no_doubt_vanishes,
    "truth": the_customer_is_told_the_truth,
    "outcomes": the_customer_hears_the_outcome,
    "holds": a_hold_runs_nothing,
    "gaps": events_have_no_gaps,
    "stranded": nobody_is_stranded,
}


def judge(ledger: Ledger, stored: Mapping[str, Stored]) -> list[Breach]:
    return [
        Breach(name, conversation, what)
        for conversation, entries in ledger.conversations.items()
        for name, rule in RULES.items()
        for what in dict.fromkeys(rule(entries, stored.get(conversation, Stored())))
    ]


def sent_while_held(entries: Entries) -> list[Entry]:
    """After the customer was told of a hold, and before any operator set about ending one."""
    early = _before_resuming(entries)
    held = next((at for at, entry in enumerate(early) if entry.kind == "held"), len(early))
    return _of(early[held:], "sent")


def _traces_of(answer: Entry, stored: Stored) -> list[dict[str, Any]]:
    verdict = answer["verdict"]
    if not answer["hold"]:
        return stored.of_type("answered", interrupt_id=answer["interrupt"], verdict=verdict)
    if verdict in ("continue", "resume"):
        return stored.of_type("resumed", continue_flow=verdict == "continue")
    return stored.of_type("note" if verdict == "did_not_happen" else "resumed", verdict=verdict)


def _before_resuming(entries: Entries) -> Entries:
    return entries[: next((at for at, entry in enumerate(entries) if entry.kind == "resuming"), None)]


def _of(entries: Entries, *kinds: str) -> list[Entry]:
    return [entry for entry in entries if entry.kind in kinds]
