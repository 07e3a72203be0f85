"""What each expectation in a case file means, in terms of a turn and the conversation after it."""

import re
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from flowkit import Conversation, Turn

# The built-in phrases with which the bot asks whether it has understood.
CHECKING_PHRASES = ("which", "which_half", "which_field", "ask_cancel", "ask_switch")


def marker(key: str) -> str:
    """The runner puts this before a built-in phrase, so that a case can name the phrase without quoting it."""
    return f"⟦{key}⟧"


@dataclass
class Outcome:
    turn: Turn
    conversation: Conversation
    previous: "Outcome | None"

    @property
    def calls(self) -> list[tuple[str, dict]]:
        return [(event.tool, event.data["arguments"]) for event in self.turn.events if event.type == "tool_call"]

    @property
    def state(self) -> tuple[str | None, dict]:
        return self.conversation.flow, self.conversation.values

    def holds(self, expectation: str) -> bool:
        conversation, question = self.conversation, self.conversation.question
        match expectation.split():
            case ["not", *rest]:
                return not self.holds(" ".join(rest))
            case ["flow", name]:
                return conversation.flow == name
            case ["idle"]:
                return conversation.flow is None
            case ["stays"]:
                return self.state == (self.previous.state if self.previous else (None, {}))
            case ["asks", name]:
                return question is not None and name in question.response_schema.get("properties", ())
            case ["confirms"]:
                return question is not None and question.kind == "confirm"
            case ["checks"]:
                return any(marker(key) in self.turn.text for key in CHECKING_PHRASES)
            case ["offers", "at", "most", count]:
                return all(len(event.choices or ()) <= int(count) for event in self.turn.events)
            case ["says", key]:
                return marker(key) in self.turn.text
            case ["mentions", *words]:
                return " ".join(words).casefold() in self.turn.text.casefold()
            case ["rewords"]:
                return self.turn.text != self.previous.turn.text
            case ["handoff"]:
                return self.turn.status == "held"
            case ["waits"]:
                return self.turn.status == "waiting"
            case ["no", name]:
                return conversation.values.get(name) is None
            case ["calls", *call]:
                return self._called(" ".join(call))
            case [_, "=" | "~", _, *_]:
                return _has(conversation.values, expectation)
        raise ValueError(f"{expectation!r} is not an expectation. README.md lists them.")

    def _called(self, call: str) -> bool:
        name, wanted = re.fullmatch(r"(\w+)(?:\((.+)\))?", call).groups()
        return any(
            tool == name and all(_has(arguments, one) for one in (wanted.split(", ") if wanted else ()))
            for tool, arguments in self.calls
        )


def _has(values: dict, comparison: str) -> bool:
    name, operator, wanted = comparison.split(maxsplit=2)
    if (value := values.get(name)) is None:
        return False
    if isinstance(value, list):
        return sorted(map(_plain, value)) == sorted(map(_plain, wanted.split(" + ")))
    return _plain(wanted) in _plain(value) if operator == "~" else _plain(wanted) == _plain(value)


def _plain(value: object) -> str:
    """Write a value as a case does: a record by its id or name, a time without seconds, and in any case."""
    text = str(value.get("id") or value["name"] if isinstance(value, dict) else value).casefold()
    if re.fullmatch(r"\d\d:\d\d:00", text):
        return text[:5]
    try:
        return f"{Decimal(text).normalize():f}" if "." in text else text
    except InvalidOperation:
        return text
