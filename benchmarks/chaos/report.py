"""Counting what the faults really hit, so that a run in which nothing bit does not pass for a good one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from benchmarks.chaos.audit import Stored
from benchmarks.chaos.judge import RULES, Breach, judge, sent_while_held
from benchmarks.chaos.ledger import Entry, Ledger

_CONSEQUENCES = {"retry": "retries", "unknown_outcome": "unknown outcomes", "lost_lock": "lost locks"}
_STALLING = {"freeze", "restart_database", "cut_database", "fill_disk"}
_CAUSES = {
    "connection_lost": {"kill", "restart_database", "cut_clients", "deploy"},
    "connection_refused": {"kill", "restart_database", "deploy"},
    "timeout": {"kill", *_STALLING},
    "unknown_outcome": {"kill", *_STALLING},
}
"""The kinds of fault that can lead to each. For anything else, those that stall a worker or its store."""
_RECENT = 5
_MOST_SHOWN = 20


@dataclass(slots=True)
class Report:
    title: str
    breaches: list[Breach]
    injected: Counter[str] = field(default_factory=Counter)
    hits: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By kind of fault."""
    totals: Counter[str] = field(default_factory=Counter)
    retries: Counter[str] = field(default_factory=Counter)
    """By what the client saw."""
    trouble: Counter[str] = field(default_factory=Counter)
    """What breaks none of the rules and still should not happen, such as a 500."""

    @property
    def passed(self) -> bool:
        return not (self.breaches or self.trouble)

    def __str__(self) -> str:
        lines = [self.title, "", f"{'Fault':<20}{'Times':>5}  Hit"]
        for kind in sorted(self.injected.keys() | self.hits.keys()):
            lines.append(f"{kind:<20}{self.injected[kind]:>5}  {_listed(self.hits[kind]) or 'NOTHING'}")
        lines += ["", *(f"{name:<38}{number:>8,}" for name, number in sorted(self.totals.items()))]
        lines += ["", f"Retries: {_listed(self.retries) or 'none'}", f"Trouble: {_listed(self.trouble) or 'none'}"]
        broken = Counter(breach.rule for breach in self.breaches)
        lines.append(f"Breaches: {', '.join(f'{rule} {broken[rule]}' for rule in RULES)}")
        lines += [f"  {one.rule}: {one.conversation}: {one.what}" for one in self.breaches[:_MOST_SHOWN]]
        return "\n".join(lines)


def report_on(title: str, ledger: Ledger, stored: Mapping[str, Stored]) -> Report:
    report = Report(title, judge(ledger, stored))
    for entry in ledger.entries:
        if entry.kind == "fault":
            report.injected[entry["fault"]] += 1
        elif entry.kind == "fault_over":
            report.hits[entry["fault"]].update(entry["hits"])
        elif entry.kind == "retry":
            report.retries[entry["why"]] += 1
        elif entry.kind == "trouble":
            report.trouble[entry["what"]] += 1
        if name := _total_for(entry):
            report.totals[name] += 1
    for kind, what in (*_blame(ledger), *_direct_hits(ledger)):
        report.hits[kind][what] += 1
    report.totals["messages to a held conversation"] = sum(
        map(len, map(sent_while_held, ledger.conversations.values()))
    )
    report.totals["conversations left in the inbox"] = sum(one.in_inbox for one in stored.values())
    return report


def _total_for(entry: Entry) -> str | None:
    if entry.kind == "unknown_outcome" and entry["tool"] == "pay":
        return f"unknown outcomes, {'paid' if entry['paid'] else 'not paid'}"
    if entry.kind == "mishap":
        return f"bank: {entry['how']}, {'paid' if entry['paid'] else 'not paid'}"
    if entry.kind == "slip":
        return f"thoughtless {entry['verdict']}"
    if entry.kind == "refused":
        return f"{entry['verdict']} refused: {entry['why']}"
    names = {"began": "conversations", "sent": "messages", "answering": "answers", "paid": "payments", "hold": "holds"}
    names |= {"tried_again": "customers who tried again", "still_running": "waits for a running call"}
    return (names | {"model": "model calls", "lost_lock": "lost locks"}).get(entry.kind)


def _blame(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """Faults overlap, so this is an estimate.

    Of the kinds that could be the cause, it takes the last to catch the conversation, or else the last to strike.
    """
    caught: dict[str, list[str]] = defaultdict(list)
    struck: list[str] = []
    for entry in ledger.entries:
        if entry.kind == "fault":
            struck.append(entry["fault"])
            for conversation in entry["caught"]:
                caught[conversation].append(entry["fault"])
        elif entry.kind == "unknown_outcome" and ledger.find(entry.conversation, "mishap"):
            yield "(the bank)", _CONSEQUENCES[entry.kind]
        elif entry.kind in _CONSEQUENCES:
            possible = _CAUSES.get(entry.facts.get("why", entry.kind), _STALLING)
            suspects = reversed([*struck[-_RECENT:], *caught[entry.conversation]])
            yield next((kind for kind in suspects if kind in possible), "(none)"), _CONSEQUENCES[entry.kind]


def _direct_hits(ledger: Ledger) -> Iterator[tuple[str, str]]:
    for entry in ledger.entries:
        if entry.kind == "sent" and entry["duplicated"]:
            yield "duplicate_messages", "messages repeated"
        elif entry.kind == "answering" and entry["duplicated"]:
            yield "duplicate_answers", "answers repeated"
        elif entry.kind == "contested":
            yield "duplicate_answers", "answers contradicted"
        elif entry.kind == "hold" and entry["after_deploy"]:
            yield "deploy", "conversations passed to a person"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in sorted(counts.items()))
