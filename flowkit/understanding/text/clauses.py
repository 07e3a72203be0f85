"""Splits a message's words into clauses, and marks each clause once.

A clause ends at a punctuation mark, before a word such as "but" or "because", and where a question begins. "And" ends
one only before a new subject or request, so "Fifth and Main" and "the kettle and the mug" stay whole.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, lexicon, tags
from flowkit.understanding.text.tokens import MARKS, SENTENCE_ENDS, Token

_LINKS = ("addition", "conjunction", "contrast", "reason", "exception", "condition")


class QuestionKind(Enum):
    NOTHING = auto()
    FACT = auto()
    """The clause asks for a fact: "what does it cost?", "tell me the address"."""
    LEAVE = auto()
    """The clause asks for permission, which may also be a wish: "can I bring a dog?"."""
    FAVOUR = auto()
    """The clause is an answer or a request, put politely: "can we do 6pm?", "how about Friday?"."""


class Clause(NamedTuple):
    start: int
    end: int
    """The span leaves out the marks around the clause."""
    first: int
    words: tuple[str, ...]
    """`first` is the index of the clause's first word in the message."""
    sentence: int
    link: str
    """The link is the kind of word that opens the clause, if any: one of `_LINKS`, such as "addition" for "also"."""
    asking: QuestionKind
    negated: bool
    """The clause has a negation, other than in an idiom such as "no problem"."""
    correction: bool
    """The clause takes back something that was said before."""
    pleasantry: bool
    """The clause only greets, thanks or apologises, even if it names what for: "thanks for the refund"."""

    @property
    def is_question(self) -> bool:
        return self.asking in (QuestionKind.FACT, QuestionKind.LEAVE)


def split_clauses(tokens: Sequence[Token], language: str) -> list[Clause]:
    words, clauses = tuple([token.text for token in tokens]), []
    corrections = _corrections(words, language)
    for number, (first, last) in enumerate(sentence_spans(words)):
        asks_from, asking = find_question(words[first:last], language)
        phrases = lexicon(language, "clauses").scan(words[first:last], first)
        links = {phrase.at: phrase.tag for phrase in phrases if phrase.tag in _LINKS}
        marks = [at for at in range(first, last) if words[at] in MARKS]
        cuts = sorted({first, last, first + asks_from, *links, *marks, *[at + 1 for at in marks]})
        for start, end in pairwise(cuts):
            if words[start] in MARKS:
                continue
            own = [phrase.tag for phrase in phrases if start <= phrase.at < end]
            clause = Clause(
                tokens[start].start,
                tokens[end - 1].end,
                start,
                words[start:end],
                number,
                links.get(start, ""),
                asking if start >= first + asks_from else QuestionKind.NOTHING,
                negated="negation" in own,
                correction=not corrections.isdisjoint(range(start, end)),
                pleasantry=_is_pleasantry(own),
            )
            clauses.append(clause)
    return clauses


def sentence_spans(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Return the indexes at which each sentence starts and ends. A sentence includes all its closing marks."""
    ends = [at for at in range(1, len(words)) if words[at - 1] in SENTENCE_ENDS and words[at] not in SENTENCE_ENDS]
    return pairwise([0, *ends, len(words)] if words else [])


def find_question(words: tuple[str, ...], language: str) -> tuple[int, QuestionKind]:
    """Return the index and the kind of a sentence's question, which may start late: "yes what's the address"."""
    phrases = lexicon(language, "questions").scan(words)
    marked, opens_clause = "?" in words, True
    for position, phrase in enumerate(phrases):
        if phrase.tag != UNKNOWN and _opens_question(phrase.tag, opens_clause, marked):
            return phrase.at, _asking(phrases[position:])
        opens_clause = phrase.tag == MARK or (opens_clause and phrase.tag == "lead_in")
    return len(words), QuestionKind.NOTHING


def _opens_question(tag: str, opens_clause: bool, marked: bool) -> bool:
    if tag in ("question_word", "inversion"):
        return opens_clause or marked
    if tag in ("opener_if_marked", "fact"):
        return opens_clause and marked
    return tag in ("inquiry", "fetch", "leave", "favour")


def _asking(phrases: list[Phrase]) -> QuestionKind:
    opener, found = phrases[0].tag, tags(phrases)
    if opener == "question_word" or "inquiry" in found:
        return QuestionKind.FACT
    if opener == "fetch":
        return QuestionKind.FACT if "fact" in found and "redirect" not in found else QuestionKind.FAVOUR
    if opener == "favour" or "suits" in found:
        return QuestionKind.FAVOUR
    return QuestionKind.LEAVE if opener == "leave" else QuestionKind.FACT


def _corrections(words: tuple[str, ...], language: str) -> set[int]:
    """Return the indexes of the words that take something back. "Don't change it" has none."""
    if not (table := lexicon(language, "correcting")).tagged("change").occur_in(words):
        return set()
    phrases = [phrase for phrase in table.scan(words) if phrase.tag != "filler"]
    pairs = pairwise([Phrase(MARK, ()), *phrases])
    return {this.at for before, this in pairs if this.tag == "change" and before.tag != "negation"}


def _is_pleasantry(own: list[str]) -> bool:
    order = [tag for tag in own if tag not in ("filler", *_LINKS)]
    return order[:1] == ["gratitude"] or (UNKNOWN not in order and "pleasantry" in order)
