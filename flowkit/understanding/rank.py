"""Chooses between the interpretations of a message, and decides whether to take the best, check it, or ask again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from flowkit.understanding.commands import Command, Guess, SetValue, StartFlow, Unclear, Unusable, WhichFlow, WhichValue
from flowkit.understanding.intents.requests import Request
from flowkit.understanding.interpretation import Evidence, Interpretation

_NOTHING = Interpretation("nothing fits", Evidence.NONE, [Unclear()])


@dataclass(frozen=True, slots=True)
class Ranking:
    interpretations: Sequence[Interpretation]
    """The best interpretation comes first."""
    commands: list[Command]
    """There is at least one command. They come from the best interpretation, with a `Guess` for what is in doubt."""

    @property
    def best(self) -> Interpretation:
        return self.interpretations[0]

    @property
    def outcome(self) -> Literal["take", "check", "ask again"]:
        if isinstance(self.commands[0], Unclear | Unusable):
            return "ask again"
        return "check" if any(isinstance(one, Guess | WhichFlow | WhichValue) for one in self.commands) else "take"

    @property
    def why(self) -> str:
        if len(self.interpretations) < 2:
            return "it has no rival"
        rival = self.interpretations[1]
        if self.best.evidence > rival.evidence:
            return "its evidence is better"
        if len(self.best.unexplained) < len(rival.unexplained):
            return "it explains more words"
        return "it was proposed first"


def rank(proposals: Iterable[Interpretation]) -> Ranking:
    """Rank by evidence, then by fewer unexplained words, and then by the order of the proposers."""
    ranked = sorted(proposals, key=lambda one: (-one.evidence, len(one.unexplained))) or [_NOTHING]
    first, *rest = ranked[0].commands
    if ranked[0].doubt and (question := _check_intent(first)):
        return Ranking(ranked, [question])
    return Ranking(ranked, [_check_value(command) for command in (first, *rest)])


def _check_intent(command: Command) -> Command | None:
    if isinstance(command, StartFlow):
        return Guess("start", command.flow)
    return Guess("cancel") if command is Request.CANCEL else None


def _check_value(command: Command) -> Command:
    return Guess("value", command.field, command.value) if isinstance(command, SetValue) and command.doubt else command
