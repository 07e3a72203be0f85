"""Builds the overview of how the bot is doing from daily metrics, so that it never has to read the log."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from flowkit.state.codec import adapter

REPLY_BOUNDS = (60, 300, 900, 3600, 14_400)
"""The upper bounds, in seconds, of the buckets for the time to a first reply. They are part of the stored format."""


class Metric(NamedTuple):
    day: str
    """The date in UTC, as YYYY-MM-DD."""
    name: str
    flow: str = ""
    detail: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Day:
    """Counts the conversations that customers began on one day."""

    day: date
    conversations: int
    resolved: int
    """How many needed no person, and saw a flow finish, a model's effect succeed or a question get its answer."""
    handed_off: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    cause: str
    """The cause is customer, not_understood, error, node, tool, model, guard, operator or other. The set may grow."""
    detail: str
    """The flow and node, or the name of the tool or guard, that caused the handoff."""
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Replies:
    """How long holds waited for a person's first reply."""

    count: int
    mean_seconds: float | None
    bounds: tuple[int, ...]
    counts: list[int]
    """The number of replies in each bucket of `bounds`, followed by the number that took longer."""


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionFigures:
    flow: str
    question: str
    """The name of the field, confirm or action that the question was about."""
    asked: int
    asked_again: int
    unanswered: int
    """How often the customer left, cancelled or went to a person at this question, or has yet to answer it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    days: list[Day]
    handoffs: list[Cause]
    first_reply: Replies
    questions: list[QuestionFigures]

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = adapter(Overview).dump_python(self, mode="json")
        return data


def overview_of(metrics: Iterable[tuple[Metric, int]], first: date, days: int) -> Overview:
    daily: Counter[tuple[str, str]] = Counter()
    sums: Counter[tuple[str, str, str]] = Counter()
    for metric, count in metrics:
        daily[metric.day, metric.name] += count
        sums[metric.name, metric.flow, metric.detail] += count

    def on(day: date) -> Day:
        names = ("conversations", "resolved", "handed_off")
        return Day(day=day, **{name: daily[day.isoformat(), name] for name in names})

    replies = [sums["first_reply", "", str(at)] for at in range(len(REPLY_BOUNDS) + 1)]
    return Overview(
        days=[on(first + timedelta(days=number)) for number in range(days)],
        handoffs=[
            Cause(cause=detail.partition(" ")[0], detail=detail.partition(" ")[2], count=count)
            for (name, _, detail), count in sums.most_common()
            if name == "handoff"
        ],
        first_reply=Replies(
            count=sum(replies),
            mean_seconds=sums["first_reply_seconds", "", ""] / sum(replies) if any(replies) else None,
            bounds=REPLY_BOUNDS,
            counts=replies,
        ),
        questions=[
            QuestionFigures(
                flow=flow,
                question=question,
                asked=sums["asked", flow, question],
                asked_again=sums["asked_again", flow, question],
                unanswered=sums["asked", flow, question] - sums["answered", flow, question],
            )
            for name, flow, question in sorted(sums)
            if name == "asked"
        ],
    )
