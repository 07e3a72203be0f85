"""This module tracks the text sent to the synthesiser since the caller's last turn, and how much they have heard."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher
from time import monotonic

from flowkit.state.snapshot import Question

_CHARACTERS_A_SECOND = 14
_GRACE_SECONDS = 3
"""If no end of playback is reported this long after the estimated end, the report is taken to be lost."""


@dataclass(slots=True)
class Line:
    """One message to be spoken. A phrase that is not stored, such as "One moment", has a `seq` of 0."""

    seq: int = 0
    sentences: list[str] = field(default_factory=list)
    given: int = 0
    """The number of sentences that have been sent to the synthesiser."""


class Playback:
    """The progress of the bot's speech. Unless the channel reports it, it is estimated from the text's length."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.cut = False
        self._playing_on: list[Line] = []
        """Lines with the open question that kept playing during a turn, as when the caller only said "hello?"."""
        self._heard: str | None = None
        self._finished = ""
        self._until = 0.0
        self._reports = False
        self._sounding = False

    @property
    def seconds_left(self) -> float:
        left = self._until - monotonic()
        return max(0, left + _GRACE_SECONDS if self._reports and self._sounding else left)

    @property
    def is_sounding(self) -> bool:
        """Return True only if the channel has reported that speech is playing. An estimate does not count."""
        return self._reports and self._sounding and self.seconds_left > 0

    def give(self, line: Line) -> list[str]:
        fresh, line.given = line.sentences[line.given :], len(line.sentences)
        if fresh:
            self._until = max(self._until, monotonic()) + sum(map(len, fresh)) / _CHARACTERS_A_SECOND
            self._sounding = True
        return fresh

    def report(self, *, sounding: bool, finished: str = "") -> None:
        self._reports, self._sounding = True, sounding
        self._finished += f" {finished}"
        if not sounding:
            self._until = min(self._until, monotonic())
        elif not self._until > monotonic():  # Playback had only paused between sentences.
            self._until = (
                monotonic() + sum(len(one) for line in self.lines for one in line.sentences) / _CHARACTERS_A_SECOND
            )

    def stop(self, heard: str | None) -> None:
        if heard is not None or self.seconds_left:
            self.cut, self._until, self._sounding = True, 0, False
            self.set_heard(heard)

    def set_heard(self, heard: str | None) -> None:
        self._heard = self._heard if heard is None else f"{self._finished} {heard}"

    def settle(self, asked: Question | None, question: list[str]) -> tuple[dict[int, str], list[Line]]:
        """Reset for a new turn. Return what was heard of each cut-off message by `seq`, and the lines to say again.

        A statement is said again if none of it was heard, or if it was cut off while a confirmation is open. The open
        question, whose sentences are `question`, is left out, as the next turn asks it again or makes it needless.
        """
        if asked and self.cut and any(line.seq == asked.seq for line in self._playing_on):
            self.lines[:0] = self._playing_on
        if self.cut:
            self._playing_on = []
        elif asked and self.seconds_left and any(line.seq == asked.seq for line in self.lines):
            self._playing_on = self.lines
        reach = self._count_letters_heard()
        cuts, deferred = {}, []
        for line in self.lines:
            given = " ".join(line.sentences[: line.given])
            heard, reach = _cut_at(given, reach), reach - len(_letters(given))
            if not line.seq or (heard == given and line.given == len(line.sentences)):
                continue
            if asked and line.seq == asked.seq:
                before = line.sentences[: -len(question)] if line.sentences[-len(question) :] == question else []
                cuts[line.seq] = heard
                deferred += [] if heard else [Line(sentences=before)]
            elif not heard or (asked and asked.kind in ("confirm", "approval")):  # It may say what is being confirmed.
                deferred.append(Line(line.seq, line.sentences))
            else:
                cuts[line.seq] = heard
        self.lines, self.cut, self._heard, self._finished = [], False, None, ""
        self._until = self._until if self._reports else 0
        return cuts, deferred

    def _count_letters_heard(self) -> int:
        given = _letters(" ".join(one for line in self.lines for one in line.sentences[: line.given]))
        heard = _letters(self._heard or (self._finished if self.cut else ""))
        if not self.cut:
            return len(heard) if heard and given.startswith(heard) else len(given)
        if (at := given.find(heard)) >= 0:
            return at + len(heard)
        blocks = SequenceMatcher(None, given[:2000], heard[-2000:], autojunk=False).get_matching_blocks()
        return max((block.a + block.size for block in blocks if block.size > 7), default=0)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _cut_at(text: str, letters: int) -> str:
    """Return the whole words at the start of the text that fit in that many letters and digits."""
    kept = []
    for word in text.split(" "):
        if (letters := letters - len(_letters(word))) < 0:
            break
        kept.append(word)
    return " ".join(kept)
