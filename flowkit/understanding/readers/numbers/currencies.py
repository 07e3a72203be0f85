"""Checks the currency of an amount against the one that the flow's own wording names."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from flowkit.authoring.locales import Locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.wording import parsed, title_of
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import UNKNOWN, Phrases, listed, per_language

_BESIDE = "numbers.before_a_currency"


def is_foreign(message: Message, slot: Slot, start: int, end: int) -> bool:
    """Return True if an amount, or a word beside it as in "$50 CAD", names a currency other than the flow's."""
    # A flow may name dollars in English and euros in French, so the conversation's own language comes first.
    own = [one for tag in (message.locale.tag, message.language) for one in slot.versions if one[0] == tag]
    versions = [*own, ("", slot.question, slot.wording)]
    texts = (text for _, question, wording in versions for text in (f"{title_of(slot)}\n{question}", wording))
    if not (wanted := next(filter(None, (_wanted(text, message.locale) for text in texts)), None)):
        return False
    names = _names(message.locale)
    start = start if (before := message.before(start, "currencies.codes")) is None else before
    end = message.after(end, names, _BESIDE) or end
    return any(wanted.isdisjoint(codes) for _, codes in _named(message, start, end))


def asks_for_money(slot: Slot, language: str) -> bool:
    """Return True if a field is named for a currency, or its question is one such as "How many dollars?"."""
    question = parsed(slot.question, language)
    asked = (start for start, end in question.find("numbers.currencies") if question.folded[start:end].isalpha())
    named = parsed(title_of(slot), language).holds("numbers.currencies")
    return named or any(question.follows(start, "measures.asking") for start in asked)


@lru_cache(maxsize=1024)
def _wanted(text: str, locale: Locale) -> frozenset[str]:
    """Return the codes of the currencies that an author's text names. It may be in English in any conversation."""
    named = []
    for language in {locale.language, "en"}:
        wording = parsed(text, language)
        found = _named(wording, 0, len(wording.text))
        named += [codes for start, codes in found if not wording.precedes(start, "currencies.unclear")]
    exact = {codes[0] for codes in named if len(codes) == 1}
    # A sign such as "$" stands for the currency that the text also names, or else for the region's own.
    local = (
        next((code for code in codes if code.startswith(locale.region)), codes[0])
        for codes in named
        if exact.isdisjoint(codes)
    )
    return frozenset({*exact, *local})


def _named(message: Message, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the start of each currency that is named in a span, with the codes that it can stand for."""
    names, first = _names(message.locale), bisect_left(message.starts, start)
    for phrase in names.scan(message.tokens[first : bisect_left(message.starts, end)], first):
        # "A$" is a currency, and the "a $" of "a $5 fee" is only a sign.
        apart = phrase.words[1:] == ("$",) and message.ends[phrase.at] < message.starts[phrase.at + 1]
        if phrase.tag != UNKNOWN:
            yield message.starts[phrase.at], (names.tags["$",] if apart else phrase.tag).split()


@per_language
def _names(locale: Locale) -> Phrases:
    """Tag each name of a currency with the ISO codes that it can stand for."""
    table, language = locale.table("currencies"), locale.language
    codes = [((code,), code.upper()) for code in table["codes"]]
    names = [
        (words, key.replace("_", " "))
        for key in table
        if key.isupper()
        for words in listed(language, f"currencies.{key}").tags
    ]
    return Phrases([*codes, *names, *((words, "GBP") for words in listed(language, "currencies.pence").tags)])
