"""Decides what a whole number counts. A number of nights is no party size, and two adults and a child are three."""

from functools import lru_cache

from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.slots.fields import meanings_in
from flowkit.understanding.slots.matches import MOST_VALUES, Field
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases, listed
from flowkit.understanding.text.tokens import tokens_of

_MEASURES = frozenset({"minutes", "hours", "days", "weeks", "months", "years", "distance", "weight", "percent"})
_PARTS = frozenset({"adults", "children"})
_BEFORE_UNIT = "numbers.adjectives numbers.of connectives.dashes"
_LARGEST_PARTY = 100


def add_unsaid(message: Message, group: list[Field]) -> None:
    """Add a one for "a child" and a zero for "no children". They count only beside another number."""
    unsaid = [
        Candidate(start, end, (value,), marked=True)
        for value, words in enumerate(("numbers.no", "numbers.articles"))
        for start, end in message.find(words)
        if message.precedes(end, "numbers.parts", "numbers.adjectives")
    ]
    for field in group:
        covered = {place for match in field.matches for place in range(match.start, match.end)}
        field.matches = sorted(field.matches + [m for m in unsaid if m.start not in covered], key=lambda m: m.start)


def sort_counts(message: Message, group: list[Field], question: str) -> None:
    """Drop the numbers that count the wrong thing, and mark only those that a field may take without being asked."""
    asked_about = meanings_in(question, message.language)
    wanted = {f.name: f.terms.meanings or (asked_about if f.asked else frozenset()) for f in group}
    counter = _counter(group, wanted)
    for field in group:
        nouns = _nouns(question if field.asked else "", message.language)
        meanings = wanted[field.name] | (asked_about & _MEASURES if field.asked and len(group) == 1 else frozenset())
        matches = [
            match._replace(
                marked=field is counter and _is_counted(message, field, match),
                rank=match.rank + _rank(message, match, nouns),
            )
            for match in field.matches
            if _suits(message, field, match, meanings, nouns)
        ]
        field.matches = matches if len(meanings & _PARTS) == 1 else _totalled(message, matches)


def _counter(group: list[Field], wanted: dict[str, frozenset[str]]) -> Field | None:
    """Return the one field that "for two" and "4 people" can be about."""
    group = [field for field in group if not field.terms.is_id]
    counters = [field for field in group if not wanted[field.name] & (_MEASURES | {"rating"})]
    counters = (
        [field for field in group if "people" in wanted[field.name]]
        or counters
        or [field for field in group if "quantity" in wanted[field.name] and not wanted[field.name] & _MEASURES]
    )
    return counters[0] if len(counters) == 1 else None


@lru_cache(maxsize=256)
def _nouns(question: str, language: str) -> Phrases:
    small = listed(language, "vocabulary.small")
    words = [word for word in tokens_of(question, language) if word.isalpha() and word not in small]
    return Phrases.of((form for word in words for form in (word, word[:-1] if len(word) > 3 else word)), language)


def _suits(message: Message, field: Field, match: Candidate, meanings: frozenset[str], nouns: Phrases) -> bool:
    # "More than 4" is not four, and "2 more" is not the new total.
    relative = message.precedes(match.end, "numbers.more") or message.follows(match.start, "numbers.adding")
    if message.follows(match.start, "numbers.bounds") or (field.filled and relative):
        return False
    if message.precedes(match.end, _units(message.language, _MEASURES), _BEFORE_UNIT):
        if message.follows(match.start, "numbers.moment_before") or message.precedes(match.end, "numbers.moment_after"):
            return False
        return message.precedes(match.end, _units(message.language, meanings), _BEFORE_UNIT)
    if field.name in match.named or message.precedes(match.end, nouns, "numbers.adjectives"):
        return True
    if message.precedes(match.end, "numbers.uncounted", _BEFORE_UNIT):
        return False
    if field.terms.is_id:
        return not match.marked
    if message.follows(match.start, "meanings.identifier", "mentions.links") and match.end - match.start > 2:
        return "identifier" in meanings
    if message.follows(match.start, "mentions.numbered", "mentions.ids") and not match.marked:
        return field.asked and message.is_all(message.before(match.start, "mentions.numbered") or 0, match.end)
    if match.marked and len(meanings & _PARTS) == 1 and message.precedes(match.end, "numbers.parts"):
        return message.precedes(match.end, _units(message.language, meanings))
    return not (match.marked and meanings & _MEASURES and not meanings & ({"people"} | _PARTS))


@lru_cache(maxsize=256)
def _units(language: str, meanings: frozenset[str]) -> Phrases:
    return listed(language, " ".join(f"meanings.{key}" for key in sorted(meanings)))


def _is_counted(message: Message, field: Field, match: Candidate) -> bool:
    if match.marked:
        return True
    before_noun = message.is_content(message.token_after(match.end))
    if before_noun and "quantity" in field.terms.meanings:
        return match.start == 0 or message.follows(match.start, "numbers.wanting")
    small = all(0 < value <= _LARGEST_PARTY for value in match.values)
    plain_noun = before_noun and not message.precedes(match.end, "vocabulary.weekdays numbers.moment_words")
    return small and not plain_noun and message.follows(match.start, "numbers.counting", "numbers.roughly")


def _rank(message: Message, match: Candidate, nouns: Phrases) -> int:
    """Rank a number: first if it counts what the question names, next if it counts people, last after "for"."""
    if message.precedes(match.end, nouns, "numbers.adjectives") and not message.precedes(match.end, "numbers.parts"):
        return 3
    if match.marked:
        return 2
    return int(message.follows(match.start, "numbers.counting", "numbers.roughly"))


def _totalled(message: Message, matches: list[Candidate]) -> list[Candidate]:
    """Add up the parts of a party, such as "2 adults and 1 child", into one match."""
    parts = [m for m in matches if not m.named and message.precedes(m.end, "numbers.parts", "numbers.adjectives")]
    if not parts or len(parts) > MOST_VALUES:
        return matches
    others = [match for match in matches if match not in parts]
    # In "5 people, 2 of them children", the whole is given too.
    if any(match.rank >= 2 for match in others):
        return others
    if len(parts) == 1:
        return matches
    if any(len(part.values) != 1 for part in parts):
        return others
    total = parts[0]._replace(end=parts[-1].end, values=(sum(part.values[0] for part in parts),))
    return [*(m for m in others if m.end <= total.start), total, *(m for m in others if m.start >= total.end)]
