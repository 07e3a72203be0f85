"""Commands that give or change values."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from flowkit.authoring.nodes import Collect
from flowkit.authoring.saying import join_words, say_value
from flowkit.authoring.shapes import plain_json
from flowkit.engine.collecting import slot_of, yes_and_no
from flowkit.engine.handoffs import out_of_patience
from flowkit.engine.outcomes import Moved, Outcome, Wait
from flowkit.engine.trail import go_back, has_effects, maker_of, reopen
from flowkit.engine.turn import TurnState
from flowkit.state.snapshot import Question, Run
from flowkit.understanding.commands import Command, HalfValue, Reopen, SetValue, WhichField, WhichValue


def take(turn: TurnState, run: Run, commands: Sequence[Command], *, opening: bool = False) -> Outcome:
    """Take the values. Of those that are in doubt, the first is asked about, and the others come up in their turn."""
    flow = turn.flow_of(run)
    changes = [command for command in commands if isinstance(command, SetValue | Reopen | WhichValue | HalfValue)]
    changes = [c for c in changes if not (isinstance(c, SetValue) and run.given.get(c.field) == plain_json(c.value))]
    passed = [index for change in changes if (index := maker_of(flow, run, change.field)) is not None]
    if passed and has_effects(run, since=min(passed)):
        return too_late(turn)
    if passed:
        go_back(flow, run, min(passed))
    for change in changes:
        if isinstance(change, SetValue):
            _set(turn, run, change)
        elif change.field in run.given:
            reopen(run, change.field)
    for command in commands:
        if question := _doubt(turn, run, command, opening=opening):
            return ask_aside(turn, question)
    return Moved()


def ask_aside(turn: TurnState, question: Question) -> Outcome:
    if transfer := out_of_patience(turn):
        return transfer
    turn.snapshot.aside = turn.ask(question)
    return Wait()


def too_late(turn: TurnState) -> Outcome:
    turn.preface(turn.phrase("too_late"))
    return ask_aside(turn, Question("person", turn.phrase("offer_person"), yes_and_no(turn)))


def collect_of(turn: TurnState, run: Run, field: str) -> Collect:
    return next(node for node in turn.flow_of(run).collects.values() if field in node.form.fields)


def _set(turn: TurnState, run: Run, command: SetValue) -> None:
    node, was = collect_of(turn, run, command.field), run.given.get(command.field)
    run.given[command.field] = plain_json(command.value)
    run.reopened = [name for name in run.reopened if name != command.field]
    if was is not None and not node.form.review(run.given, turn.now.date()).problems:
        turn.preface(turn.phrase("changed", value=_label(turn, run, command.field, command.value)))


def _doubt(turn: TurnState, run: Run, command: Command, *, opening: bool) -> Question | None:
    match command:
        case WhichValue(field, values):
            labels = [_label(turn, run, field, value) for value in values]
            clock = [value.time() if isinstance(value, datetime) else value for value in values]
            halves = (
                len(values) == 2 and all(isinstance(at, time) for at in clock) and clock[1].hour - clock[0].hour == 12
            )
            text = turn.phrase("which_half" if halves else "which", options=join_words(labels, turn.locale, "or"))
            return Question("which_value", text, labels, [field], plain_json(values))
        case HalfValue(field, values):
            dated = isinstance(values[0], date)
            said = join_words([say_value(value, turn.locale, turn.now) for value in values], turn.locale, "or")
            text = turn.phrase("ask_time", date=said) if dated else turn.phrase("ask_date")
            return Question("rest", text, [], [field], plain_json(values))
        case WhichField(fields, values) if not opening:
            labels = [collect_of(turn, run, field).form.slots[field].label for field in fields]
            text = turn.phrase("which_field", options=join_words(labels, turn.locale, "or"))
            return Question("which_field", text, labels, list(fields), plain_json(values))
    return None


def _label(turn: TurnState, run: Run, field: str, value: Any) -> str:
    node = collect_of(turn, run, field)
    slot = slot_of(turn, run, node, field) if field not in node.offers or _can_offer(run, node, field) else None
    if slot and slot.options:
        chosen = plain_json(value) if slot.many else [plain_json(value)]
        labels = [option.label for option in slot.options if plain_json(option.value) in chosen]
        return join_words(labels, turn.locale, "and")
    if isinstance(value, str):  # Picked from the options of a question, which are JSON.
        with suppress(ValueError):
            value = node.form.shapes[field].load(value)
    return say_value(value, turn.locale, turn.now)


def _can_offer(run: Run, node: Collect, field: str) -> bool:
    return node.offers[field][0].names <= run.values.keys()
