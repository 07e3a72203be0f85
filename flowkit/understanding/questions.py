"""Finds where a sentence starts to ask something, and what sort of asking it is."""

from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from flowkit.authoring.locales import Locale
from flowkit.understanding.lexicon import MARK, UNKNOWN, Phrase, scan, tags


class Asking(Enum):
    NOTHING = auto()
    FACT = auto()
    """As in "what does it cost?" and "tell me the address"."""
    LEAVE = auto()
    """As in "can I bring a dog?": a real question, which may also be a wish."""
    FAVOUR = auto()
    """As in "can we do 6pm?" and "how about Friday?": an answer or a request, put politely."""


class Sentence(NamedTuple):
    statement: tuple[str, ...]
    question: tuple[str, ...]
    asking: Asking


def split_question(words: tuple[str, ...], locale: Locale) -> Sentence:
    """Cut one sentence where its question begins, as in "yes that's right what's the address"."""
    phrases = scan(words, locale, "questions")
    marked, start, opens_clause = "?" in words, 0, True
    for position, phrase in enumerate(phrases):
        if _opens_question(phrase.tag, opens_clause, marked):
            return Sentence(words[:start], words[start:], _asking(phrases[position:]))
        opens_clause = phrase.tag == MARK or (opens_clause and phrase.tag == "lead_in")
        start += len(phrase.words)
    return Sentence(words, (), Asking.NOTHING)


def split_enquiry(words: tuple[str, ...], locale: Locale) -> Sentence | None:
    """Cut off closing clauses that only ask for facts, in whatever form: "yes, and I need their address too"."""
    phrases = scan(words, locale, "enquiry")
    start, cut = len(words), None
    found: set[str] = set()
    for before, phrase in reversed(list(pairwise([Phrase(MARK, ()), *phrases]))):
        if phrase.tag == UNKNOWN and before.tag != "owner":
            break
        start -= len(phrase.words)
        found.add(phrase.tag)
        # With nothing to show that it asks, "yes, the address" could be choosing something.
        if before.tag == MARK and "fact" in found and ("asking" in found or "?" in words):
            cut = start
    if cut is None or split_question(words[:cut], locale).question:
        return None
    return Sentence(words[:cut], words[cut:], Asking.FACT)


def _opens_question(tag: str, opens_clause: bool, marked: bool) -> bool:
    if tag in ("question_word", "inversion"):
        return opens_clause or marked
    if tag in ("opener_if_marked", "fact"):
        return opens_clause and marked
    return tag in ("inquiry", "fetch", "leave", "favour")


def _asking(phrases: list[Phrase]) -> Asking:
    opener, found = phrases[0].tag, tags(phrases)
    if opener == "question_word" or "inquiry" in found:
        return Asking.FACT
    if opener == "fetch":
        return Asking.FACT if "fact" in found and "redirect" not in found else Asking.FAVOUR
    if opener == "favour" or "suits" in found:
        return Asking.FAVOUR
    return Asking.LEAVE if opener == "leave" else Asking.FACT
