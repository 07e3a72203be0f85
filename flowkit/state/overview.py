"""How the bot is doing. Turns add to a few tallies a day as they commit, so that this never reads the log."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from flowkit.state.codec import adapter

REPLY_BOUNDS = (60, 300, 900, 3600, 14_400)
"""Seconds. They are part of the stored format."""


class Metric(NamedTuple):
    day: str
    """In UTC, as YYYY-MM-DD."""
    name: str
    flow: str = ""
    detail: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Day:
    """Of the conversations that a customer began on it."""

    day: date
    conversations: int
    resolved: int
    """A flow finished, a model's effect succeeded or knowledge had the answer, and no person has had it."""
    handed_off: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    cause: str
    """One of customer, not_understood, error, node, tool, model, guard, operator and other. An open set."""
    detail: str
    """The flow and node, or the name of the tool or guard."""
    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Replies:
    """How long holds waited for a person's first reply."""

    count: int
    mean_seconds: float | None
    bounds: tuple[int, ...]
    counts: list[int]
    """Up to each bound, and then past the last."""


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionFigures:
    flow: str
    question: str
    """A field's name, or a confirm's or an action's."""
    asked: int
    asked_again: int
    unanswered: int
    """The customer left, cancelled or turned to a person here, or has yet to answer."""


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
