"""What a whole number counts. A number of nights is no party size, and two adults and a child are three people."""

from dataclasses import replace
from functools import lru_cache

from flowkit.understanding.slots.mentions import meanings_in
from flowkit.understanding.slots.offers import MOST_VALUES, Field, Offer
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases, listed
from flowkit.understanding.text.tokens import tokens_of

_MEASURES = frozenset({"minutes", "hours", "days", "weeks", "months", "years", "distance", "weight", "percent"})
_PARTS = frozenset({"adults", "children"})
_BEFORE_UNIT = "numbers.adjectives numbers.of stance.dashes"
_LARGEST_PARTY = 100


def add_unsaid(message: Message, group: list[Field]) -> None:
    """Beside another number, "a child" is a one and "no children" a zero."""
    unsaid = [
        Offer(start, end, (value,), marked=True)
        for value, words in enumerate(("numbers.no", "numbers.articles"))
        for start, end in message.find(words)
        if message.precedes(end, "numbers.parts", "numbers.adjectives")
    ]
    for field in group:
        covered = {place for offer in field.offers for place in range(offer.start, offer.end)}
        field.offers = sorted(field.offers + [o for o in unsaid if o.start not in covered], key=lambda o: o.start)


def sort_counts(message: Message, group: list[Field], question: str) -> None:
    """Drop what counts the wrong thing, and leave marked only what a field may take without being asked."""
    asked_about = meanings_in(question, message.language)
    wanted = {f.name: f.terms.meanings or (asked_about if f.asked else frozenset()) for f in group}
    counter = _counter(group, wanted)
    for field in group:
        nouns = _nouns(question if field.asked else "", message.language)
        meanings = wanted[field.name] | (asked_about & _MEASURES if field.asked and len(group) == 1 else frozenset())
        offers = [
            replace(
                offer,
                marked=field is counter and _is_counted(message, field, offer),
                rank=_rank(message, offer, nouns),
            )
            for offer in field.offers
            if _suits(message, field, offer, meanings, nouns)
        ]
        field.offers = offers if len(meanings & _PARTS) == 1 else _totalled(message, offers)


def _counter(group: list[Field], wanted: dict[str, frozenset[str]]) -> Field | None:
    """The one field that "for two" and "4 people" can be about."""
    counters = [field for field in group if not wanted[field.name] & (_MEASURES | {"identifier", "rating"})]
    counters = (
        [field for field in group if "people" in wanted[field.name]]
        or counters
        or [field for field in group if "quantity" in wanted[field.name] and not wanted[field.name] & _MEASURES]
    )
    return counters[0] if len(counters) == 1 else None


@lru_cache(maxsize=256)
def _nouns(question: str, language: str) -> Phrases:
    words = [word for word in tokens_of(question, language) if word.isalpha()]
    words = [word for word in words if word not in listed(language, "vocabulary.small")]
    return Phrases.of((form for word in words for form in (word, word[:-1] if len(word) > 3 else word)), language)


def _suits(message: Message, field: Field, offer: Offer, meanings: frozenset[str], nouns: Phrases) -> bool:
    # "More than 4" is not four, and "2 more" is not the new total.
    relative = message.precedes(offer.end, "numbers.more") or message.follows(offer.start, "numbers.adding")
    if message.follows(offer.start, "numbers.bounds") or (field.filled and relative):
        return False
    if message.precedes(offer.end, _units(message.language, _MEASURES), _BEFORE_UNIT):
        if message.follows(offer.start, "numbers.moment_before") or message.precedes(offer.end, "numbers.moment_after"):
            return False
        return message.precedes(offer.end, _units(message.language, meanings), _BEFORE_UNIT)
    if field.name in offer.named or message.precedes(offer.end, nouns, "numbers.adjectives"):
        return True
    if message.precedes(offer.end, "numbers.uncounted", _BEFORE_UNIT):
        return False
    if message.follows(offer.start, "meanings.identifier", "mentions.links") and offer.end - offer.start > 2:
        return "identifier" in meanings
    if offer.marked and len(meanings & _PARTS) == 1 and message.precedes(offer.end, "numbers.parts"):
        return message.precedes(offer.end, _units(message.language, meanings))
    return not (offer.marked and meanings & _MEASURES and not meanings & ({"people"} | _PARTS))


@lru_cache(maxsize=256)
def _units(language: str, meanings: frozenset[str]) -> Phrases:
    return listed(language, " ".join(f"meanings.{key}" for key in sorted(meanings)))


def _is_counted(message: Message, field: Field, offer: Offer) -> bool:
    if offer.marked:
        return True
    before_noun = message.is_content(message.token_after(offer.end))
    if before_noun and "quantity" in field.terms.meanings:
        return offer.start == 0 or message.follows(offer.start, "numbers.wanting")
    small = all(0 < value <= _LARGEST_PARTY for value in offer.values)
    plain_noun = before_noun and not message.precedes(offer.end, "vocabulary.weekdays numbers.moment_words")
    return small and not plain_noun and message.follows(offer.start, "numbers.counting", "numbers.roughly")


def _rank(message: Message, offer: Offer, nouns: Phrases) -> int:
    """Best if it counts what the question names, then if it counts people, then if it follows "for"."""
    if message.precedes(offer.end, nouns, "numbers.adjectives") and not message.precedes(offer.end, "numbers.parts"):
        return 3
    if offer.marked:
        return 2
    return int(message.follows(offer.start, "numbers.counting", "numbers.roughly"))


def _totalled(message: Message, offers: list[Offer]) -> list[Offer]:
    """The offers, with the parts of a party added up."""
    parts = [o for o in offers if not o.named and message.precedes(o.end, "numbers.parts", "numbers.adjectives")]
    if not parts or len(parts) > MOST_VALUES:
        return offers
    others = [offer for offer in offers if offer not in parts]
    # In "5 people, 2 of them children", the whole is given too.
    if any(offer.rank >= 2 for offer in others):
        return others
    if len(parts) == 1:
        return offers
    if any(len(part.values) != 1 for part in parts):
        return others
    total = replace(parts[0], end=parts[-1].end, values=(sum(part.values[0] for part in parts),))
    return [*(o for o in others if o.end <= total.start), total, *(o for o in others if o.start >= total.end)]
