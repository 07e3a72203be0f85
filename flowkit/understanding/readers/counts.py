"""What a whole number counts. A number of nights is no party size, and two adults and a child are three people."""

from dataclasses import replace
from functools import lru_cache

from flowkit.understanding.message import fold, plain
from flowkit.understanding.readers.mentions import meanings_in
from flowkit.understanding.readers.offers import MOST_VALUES, Field, Offer
from flowkit.understanding.readers.wording import TOKEN, Phrases, Wording, listed

_MEASURES = frozenset({"minutes", "hours", "days", "weeks", "months", "years", "distance", "weight", "percent"})
_PARTS = frozenset({"adults", "children"})
_BEFORE_UNIT = "numbers.adjectives numbers.of stance.dashes"
_LARGEST_PARTY = 100


def add_unsaid(wording: Wording, group: list[Field]) -> None:
    """Beside another number, "a child" is a one and "no children" a zero."""
    unsaid = [
        Offer(start, end, (value,), marked=True)
        for value, words in enumerate(("numbers.no", "numbers.articles"))
        for start, end in wording.find(words)
        if wording.precedes(end, "numbers.parts", "numbers.adjectives")
    ]
    for field in group:
        covered = {place for offer in field.offers for place in range(offer.start, offer.end)}
        field.offers = sorted(field.offers + [o for o in unsaid if o.start not in covered], key=lambda o: o.start)


def sort_counts(wording: Wording, group: list[Field], question: str) -> None:
    """Drop what counts the wrong thing, and leave marked only what a field may take without being asked."""
    asked_about = meanings_in(question, wording.language)
    wanted = {f.name: f.terms.meanings or (asked_about if f.asked else frozenset()) for f in group}
    counter = _counter(group, wanted)
    for field in group:
        nouns = _nouns(question if field.asked else "", wording.language)
        meanings = wanted[field.name] | (asked_about & _MEASURES if field.asked and len(group) == 1 else frozenset())
        offers = [
            replace(
                offer,
                marked=field is counter and _is_counted(wording, field, offer),
                rank=_rank(wording, offer, nouns),
            )
            for offer in field.offers
            if _suits(wording, field, offer, meanings, nouns)
        ]
        field.offers = offers if len(meanings & _PARTS) == 1 else _totalled(wording, offers)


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
    words = [word for word in TOKEN.findall(fold(plain(question))) if word.isalpha()]
    words = [word for word in words if word not in listed(language, "vocabulary.small")]
    return Phrases(form for word in words for form in (word, word[:-1] if len(word) > 3 else word))


def _suits(wording: Wording, field: Field, offer: Offer, meanings: frozenset[str], nouns: Phrases) -> bool:
    # "More than 4" is not four, and "2 more" is not the new total.
    relative = wording.precedes(offer.end, "numbers.more") or wording.follows(offer.start, "numbers.adding")
    if wording.follows(offer.start, "numbers.bounds") or (field.filled and relative):
        return False
    if wording.precedes(offer.end, _units(wording.language, _MEASURES), _BEFORE_UNIT):
        if wording.follows(offer.start, "numbers.moment_before") or wording.precedes(offer.end, "numbers.moment_after"):
            return False
        return wording.precedes(offer.end, _units(wording.language, meanings), _BEFORE_UNIT)
    if field.name in offer.named or wording.precedes(offer.end, nouns, "numbers.adjectives"):
        return True
    if wording.precedes(offer.end, "numbers.uncounted", _BEFORE_UNIT):
        return False
    if wording.follows(offer.start, "meanings.identifier", "mentions.links") and offer.end - offer.start > 2:
        return "identifier" in meanings
    if offer.marked and len(meanings & _PARTS) == 1 and wording.precedes(offer.end, "numbers.parts"):
        return wording.precedes(offer.end, _units(wording.language, meanings))
    return not (offer.marked and meanings & _MEASURES and not meanings & ({"people"} | _PARTS))


@lru_cache(maxsize=256)
def _units(language: str, meanings: frozenset[str]) -> Phrases:
    return listed(language, " ".join(f"meanings.{key}" for key in sorted(meanings)))


def _is_counted(wording: Wording, field: Field, offer: Offer) -> bool:
    if offer.marked:
        return True
    before_noun = wording.is_content(wording.token_after(offer.end))
    if before_noun and "quantity" in field.terms.meanings:
        return offer.start == 0 or wording.follows(offer.start, "numbers.wanting")
    small = all(0 < value <= _LARGEST_PARTY for value in offer.values)
    plain_noun = before_noun and not wording.precedes(offer.end, "vocabulary.weekdays numbers.moment_words")
    return small and not plain_noun and wording.follows(offer.start, "numbers.counting", "numbers.roughly")


def _rank(wording: Wording, offer: Offer, nouns: Phrases) -> int:
    """Best if it counts what the question names, then if it counts people, then if it follows "for"."""
    if wording.precedes(offer.end, nouns, "numbers.adjectives") and not wording.precedes(offer.end, "numbers.parts"):
        return 3
    if offer.marked:
        return 2
    return int(wording.follows(offer.start, "numbers.counting", "numbers.roughly"))


def _totalled(wording: Wording, offers: list[Offer]) -> list[Offer]:
    """The offers, with the parts of a party added up."""
    parts = [o for o in offers if not o.named and wording.precedes(o.end, "numbers.parts", "numbers.adjectives")]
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
