"""People's names. Any word may be one, so the evidence is in how it is written and in what stands around it."""

import re
from dataclasses import dataclass
from enum import IntEnum

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers import find_numerals
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import Token

_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_MOST_WORDS = 5
_MOST_LOWER_CASE_WORDS = 3
_LONGEST_WORD = 30


class _Evidence(IntEnum):
    NONE = 0
    CAPITALS = 1
    """Several capitalised words, somewhere in a sentence."""
    HINTED = 2
    """After "for" or "with"."""
    OFFERED = 3
    """The whole message, or after "it's" or "under"."""
    STATED = 4
    """After "my name is"."""


@dataclass(frozen=True, slots=True)
class _Run:
    """Words in a row that could be a name."""

    start: int
    end: int
    words: tuple[str, ...]
    capitalised: bool


def find_names(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """As typed. Only those with the best evidence are given, so a place in the same sentence is left out."""
    rated = [(_evidence(message, run), run) for run in _runs(message)]
    best = max((evidence for evidence, _ in rated), default=_Evidence.NONE)
    return [
        Candidate(run.start, run.end, (" ".join(message.text[run.start : run.end].split()),), best is _Evidence.STATED)
        for evidence, run in rated
        if best and evidence is best
    ]


def _runs(message: Message) -> list[_Run]:
    numbers = {numeral.start for numeral in find_numerals(message)}
    words = [Token(message.text[slice(*match.span())], *match.span()) for match in _WORD.finditer(message.folded)]
    runs, index = [], 0
    while index < len(words):
        taken = [] if words[index].start in numbers else _take(message, words[index : index + _MOST_WORDS + 2])
        if 0 < len(taken) <= _MOST_WORDS:
            end = taken[-1].end - _possessive(message, taken[-1])
            folded = tuple(message.folded[word.start : word.end] for word in taken)
            runs.append(_Run(taken[0].start, end, folded, any(word.text[0].isupper() for word in taken)))
        index += len(taken) or 1
    return runs


def _take(message: Message, words: list[Token]) -> list[Token]:
    """As many of the words as belong to a name that starts with the first."""
    if not _can_open(message, words):
        return []
    taken = words[:1]
    for word in words[1:]:
        previous = taken[-1]
        gap = message.text[previous.end : word.start]
        abbreviated = len(previous.text) == 1 or _is(message, previous, "names.titles")
        if gap.strip(" ") not in (("", ".") if abbreviated else ("",)) or not _can_follow(message, taken, word):
            break
        taken.append(word)
    while taken and _is(message, taken[-1], "names.particles names.titles") and not _is_proper(taken[-1]):
        taken.pop()
    return taken


def _can_open(message: Message, words: list[Token]) -> bool:
    word = words[0]
    if not _is_letters(word):
        return False
    if not _is_common(message, word) or _is(message, word, "names.titles"):
        return True
    if _is(message, word, "names.also_words"):
        # "Will Smith" and "Will" are names, and "will do" is none.
        surname = len(words) > 1 and (_is_proper(words[1]) or word.text.islower()) and len(words[1].text) > 2
        alone = len(word.text) > 2 and not message.token_after(word.end).isalnum()
        short = len(word.text) <= 2 and not _is_proper(word)
        return not _is(message, word, "vocabulary.small") or alone or (surname and not short)
    if message.follows(word.start, "names.stated", "names.padding"):
        return _is_proper(word) and not _is(message, word, "vocabulary.small")
    # An initial, as in "J. Smith".
    initial = len(word.text) == 1 and word.text.isupper() and message.token_after(word.end) == "."
    return initial and len(words) > 1 and _is_proper(words[1])


def _can_follow(message: Message, taken: list[Token], word: Token) -> bool:
    if not _is_letters(word):
        return False
    if _is(message, word, "names.particles"):
        return True
    if _is_proper(word) and taken[0].text.islower() and not _is(message, taken[0], "names.particles names.titles"):
        return False
    if any(map(_is_proper, taken)):
        if len(word.text) == 1:
            return word.text.isupper() and (message.token_after(word.end) == "." or not _is_common(message, word))
        if _is_proper(word):
            # Many surnames are everyday words, and the capital tells them apart.
            return not _is(message, word, "vocabulary.small vocabulary.weekdays") or _is(
                message, word, "names.also_words"
            )
        # A phone's keyboard capitalises the first word and no other: "Ann smith".
        return len(taken) == 1 and not _is_common(message, word) and not message.token_after(word.end).isalnum()
    return not _is_common(message, word) or (
        _is(message, word, "names.also_words") and not _is(message, word, "vocabulary.small")
    )


def _evidence(message: Message, run: _Run) -> _Evidence:
    if not run.capitalised and len(run.words) > _MOST_LOWER_CASE_WORDS + 1:
        return _Evidence.NONE
    if all(word in message.listed("names.titles") or len(word) == 1 for word in run.words):
        return _Evidence.NONE
    if message.follows(run.start, "names.stated", "names.padding") or message.precedes(run.end, "names.stated_after"):
        return _Evidence.STATED
    if message.follows(run.start, "names.not_after") or message.precedes(run.end, "names.not_before"):
        return _Evidence.NONE
    opens = not message.token_before(run.start).isalnum() or message.follows(run.start, "names.openers")
    closes = not message.token_after(run.end).isalnum() or message.precedes(run.end, "names.closers")
    several_capitals = len(run.words) > 1 and run.capitalised
    plausible = several_capitals or (len(run.words) <= _MOST_LOWER_CASE_WORDS and not _is_inflected(message, run))
    # The name alone, or at the head of a list: "ann, 4 people".
    heads = run.start == 0 and message.token_after(run.end) == "," and message.token_after(run.end + 1).isdigit()
    if opens and closes and plausible and (heads or message.is_all(run.start, run.end)):
        return _Evidence.OFFERED if _could_stand_alone(message, run) else _Evidence.NONE
    if run.capitalised or (closes and plausible and not _is_only_words(message, run)):
        if message.follows(run.start, "names.offered", "names.padding"):
            return _Evidence.OFFERED
        if message.follows(run.start, "names.recipient") or message.precedes(run.end, "names.offered_after"):
            return _Evidence.HINTED
    if run.capitalised and message.follows(run.start, "names.hinted") and not _is_month(message, run):
        return _Evidence.HINTED
    return _Evidence.CAPITALS if several_capitals and not _is_only_words(message, run) else _Evidence.NONE


def _is_inflected(message: Message, run: _Run) -> bool:
    """It ends as verbs and abstract nouns do: "thinking", "cancellation"."""
    endings = tuple(message.locale.table("names")["word_endings"])
    return any(len(word) > 6 and word.endswith(endings) for word in run.words[:1])


def _is_only_words(message: Message, run: _Run) -> bool:
    return all(word in message.listed("vocabulary.small vocabulary.everyday") for word in run.words)


def _could_stand_alone(message: Message, run: _Run) -> bool:
    return not _is_only_words(message, run) or all(word in message.listed("names.also_words") for word in run.words)


def _is_month(message: Message, run: _Run) -> bool:
    return len(run.words) == 1 and run.words[0] in message.listed("vocabulary.months")


def _possessive(message: Message, word: Token) -> int:
    """The length of the ending of "Ann's", if there is one."""
    endings = message.locale.table("names")["possessives"]
    return next((len(ending) for ending in endings if word.text.endswith(ending)), 0)


def _is(message: Message, word: Token, lists: str) -> bool:
    return message.folded[word.start : word.end] in message.listed(lists)


def _is_common(message: Message, word: Token) -> bool:
    common = message.listed("vocabulary.small vocabulary.everyday vocabulary.weekdays vocabulary.months")
    return all(part in common for part in re.split("['-]", message.folded[word.start : word.end]))


def _is_proper(word: Token) -> bool:
    """Capitalised, which a word in a shouted sentence is not."""
    return word.text[0].isupper() and not word.text.isupper()


def _is_letters(word: Token) -> bool:
    return len(word.text) <= _LONGEST_WORD and not any(map(str.isnumeric, word.text))
