"""Reads places: a town, a corner, a street address or a landmark, without the sentence around it.

No gazetteer is used. A place starts after a cue such as "from", inside quotes or at the head of a clause. It is made of
parts, such as "12 High Street", which a word or a comma may join: "5th and Main", "the Hilton in Boston".
"""

import re
from bisect import bisect_left
from typing import NamedTuple

from flowkit.understanding.readers.candidates import Candidate, Certainty, Role
from flowkit.understanding.readers.proper_nouns import (
    Word,
    closes,
    is_given_name,
    is_in,
    is_inflected,
    may_be_an_outburst,
    town_length,
    written_words,
)
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.tokens import has_digit

_MOST_WORDS = 16
_MOST_IN_A_PART = 8
_MOST_UNKNOWN_WORDS = 3
_NOUNS = "places.streets places.landmarks places.numbered"
_NO_PART = "places.at names.never numbers.currencies vocabulary.weekdays vocabulary.months names.titles"
_POSTCODE = re.compile(r"\d{4,5} [A-Z]\D+|(?i:(?:[a-z]{2} )?\d{5}(?:-\d{4})?|[a-z]{1,2}\d[a-z\d]? ?\d[a-z][a-z\d])")
_CUES = (
    ("places.from places.surely_from places.whereabouts", Role.START),
    ("places.to places.surely_to places.arrows", Role.END),
    ("places.at places.surely_at", Role.NONE),
)
_SURE_CUES = "places.surely_from places.surely_to places.surely_at"


class _Place(NamedTuple):
    words: list[Word]
    town: bool = False
    """The place starts with a well-known town or region."""
    street: bool = False
    landmark: bool = False
    doubt: str = ""

    @property
    def known(self) -> bool:
        return self.town or self.street or self.landmark

    @property
    def capitalised(self) -> bool:
        return any(word.capital and not word.opens for word in self.words)


@once_per_message
def find_places(message: Message, *, towns: bool = False) -> list[Candidate]:
    """Return places as they were typed. With `towns`, the town in "the Hilton in Boston" is a place of its own."""
    words, index = written_words(message), 0
    places: list[Candidate] = []
    while index < len(words):
        ahead = words[index : index + _MOST_WORDS]
        place = _quoted(message, ahead) or _joined_parts(message, ahead, towns=towns)
        found = place and _judge(message, place, places[-1] if places else None)
        if place and found:
            building = message.follows(found.start, "places.at_building", "places.padding")
            lesser = towns and (place.street or place.landmark or building) and not place.town
            rank = min(found.rank, Certainty.POSSIBLE)
            places.append(found._replace(marked=False, rank=rank) if lesser else found)
        # Words that are too many for a name are passed over together.
        index += len(place.words) if place and (found or len(place.words) >= _MOST_IN_A_PART) else 1
    return places


def _quoted(message: Message, words: list[Word]) -> _Place | None:
    if not (quote := words[0].gap[-1:]) or quote not in "'\"" or message.text[words[0].start - 1] != quote:
        return None
    for count, word in enumerate(words, 1):
        if message.text[word.end : word.end + 2].lstrip(".,!")[:1] == quote:
            return (_part(message, words[:count]) or _Place([]))._replace(words=words[:count], doubt="")
    return None


def _joined_parts(message: Message, words: list[Word], *, towns: bool) -> _Place | None:
    place = _part(message, words)
    while place and (rest := words[len(place.words) :]) and (longer := _extended(message, place, rest, towns=towns)):
        place = longer
    return place


def _part(message: Message, words: list[Word]) -> _Place | None:
    """Return the words in a row that make one name, starting with the first."""
    run: list[Word] = []
    town = town_length(words)
    for index, word in enumerate(words[:_MOST_IN_A_PART]):
        if run and word.gap and not (word.gap == "." and _is_abbreviated(message, run, word)):
            break
        if index >= town and not _can_belong(message, run, word, words[index + 1 : index + 2]):
            break
        run.append(word)
    if not run:
        return None
    nouns = [index for index, word in enumerate(run) if _is_noun(message, word)]
    size = max(town, nouns[-1] + 1 if nouns else 0)
    # Up to its noun, a name may hold any word ("old town hall"). After that, it goes on only while it looks like one.
    sure, doubt = size, ""
    while size < len(run) and _continues(message, run[:size], run[size]):
        size += 1
    last = run[size - 1] if size else None
    if last is None or all(has_digit(word.text) and not _is_ordinal(message, word) for word in run[:size]):
        return None
    if not last.capital and not has_digit(last.text) and size > sure:
        # A name goes on in "lake tahoe" and "boston ma".
        leads = (sure > 0 and is_in(message, run[sure - 1], "places.leading")) or (town > 0 and len(last.text) == 2)
        if size - sure > _MOST_UNKNOWN_WORDS or (not leads and (sure or (size > 1 and run[size - 2].capital))):
            doubt = last.text
    street = any(_is_noun(message, word, "places.streets") or _is_ordinal(message, word) for word in run[:size])
    return _Place(run[:size], town > 0, street or has_digit(run[0].text), bool(nouns), doubt)


def _can_belong(message: Message, run: list[Word], word: Word, following: list[Word]) -> bool:
    if has_digit(word.text):
        return _is_place_number(message, run, word, following)
    if not message.is_content(word.tokens[0]) and word.common:
        # The article of "The Hague" and "Los Altos" is a part of the name.
        named = word.capital and any(w.capital and not w.gap and not _is_noun(message, w) for w in following)
        return (named and is_in(message, word, "places.articles")) or (word.capital and word.number)
    if not run and not _can_open(message, word, following):
        return False
    before_noun = any(not other.gap and _is_noun(message, other) for other in following)
    if is_in(message, word, _NO_PART):
        # "May Street" and "Elm Dr" are places.
        ends_street = bool(run) and is_in(message, word, "places.streets")
        return ends_street or (before_noun and word.capital and not is_in(message, word, "places.at"))
    if message.precedes(word.start, "places.never"):
        # So is "the bus station".
        return before_noun and (bool(run) or message.follows(word.start, "places.articles"))
    return True


def _can_open(message: Message, word: Word, following: list[Word]) -> bool:
    """Return False for the verbs of "find Union Station" and "fetch me"."""
    if (word.capital and not (word.opens and word.common)) or _is_noun(message, word):
        return True
    if message.precedes(word.end, "names.objects"):
        return False
    if is_in(message, word, "places.adjectives") or message.follows(word.start, "places.articles places.owners"):
        return True
    return not word.common and not any(other.capital and not other.gap for other in following)


def _is_place_number(message: Message, run: list[Word], word: Word, following: list[Word]) -> bool:
    """Return True for the numbers of "5th Avenue", "12 High Street" and "Terminal 2", but not for times and counts."""
    if _is_measured(message, word):
        return False
    if _is_ordinal(message, word):
        return not run or _is_noun(message, run[-1], "places.leading") or any(_is_noun(message, w) for w in following)
    if not run:
        return word.text[0].isdigit() and any(not other.gap for other in following)
    in_address = any(_is_noun(message, other, "places.streets") for other in run)
    is_postcode = (len(word.text) > 3 or not word.text.isdigit()) and (in_address or word.text.isupper())
    return is_in(message, run[-1], "places.numbered") or is_postcode


def _is_measured(message: Message, word: Word) -> bool:
    """Return True if a number is a time, a date, a price or a count."""
    units = "numbers.clock_after numbers.people numbers.parts numbers.currencies vocabulary.months places.units"
    if message.precedes(word.start + len(word.tokens[0]), units) or message.precedes(word.end, units, "numbers.of"):
        return True
    return message.text[word.end : word.end + 1] in (":", "/") or word.gap[-1:] in (":", "/", "$", "€", "£")


def _is_house_number(message: Message, place: _Place, word: Word) -> bool:
    """Return True for the number of "calle Mayor 5" and "Hauptstr. 7", in languages that put it there."""
    unnumbered = place.landmark and not any(has_digit(other.text) for other in place.words)
    fits = word.text[0].isdigit() and len(word.text) <= 4 and word.gap in ("", ",", ".")
    usual = message.locale.table("places")["number_after_street"]
    return unnumbered and fits and usual and not _is_measured(message, word)


def _continues(message: Message, taken: list[Word], word: Word) -> bool:
    opens_a_sentence = word.opens and word.common and message.is_content(word.tokens[0])
    if has_digit(word.text) or (word.capital and not opens_a_sentence):
        return True
    if not taken and is_in(message, word, "places.adjectives"):
        return True
    if word.common or (is_inflected(message, word) and not word.capital):
        return False
    goes_on = not closes(message, word.end, "places.closers")
    return not (taken and goes_on and (taken[-1].capital or message.precedes(word.end, "names.objects")))


def _extended(message: Message, place: _Place, rest: list[Word], *, towns: bool) -> _Place | None:
    """Return the place with one more part, if a link or a comma joins one on."""
    gap, link = rest[0].gap, rest[0]
    if _is_house_number(message, place, link):
        return place._replace(words=[*place.words, link], street=True)
    skipped = 0 if gap else 1 + (len(rest) > 2 and is_in(message, rest[1], "places.articles") and not rest[1].capital)
    if len(rest) <= skipped or any(word.gap for word in rest[1 : skipped + 1]):
        return None
    if not (gap or is_in(message, link, "places.and places.of places.within")):
        return None
    if not (part := _postcode(place, rest) or _part(message, rest[skipped:])):
        return None
    first, last, doubt = place.words[0], part.words[-1], part.doubt
    is_last = closes(message, last.end, "places.closers")
    person = is_given_name(part.words[0]) and not part.known
    if gap == "&" or (not gap and is_in(message, link, "places.and")):
        is_corner = any(is_in(message, word, "places.and") or word.gap == "&" for word in place.words)
        complete = place.landmark and not place.street and not place.words[-1].capital
        between = message.follows(first.start, "connectives.between", "places.padding")
        leads_on = first.capital and message.precedes(last.end, "places.at")
        alike = part.known or part.capitalised or (is_last and not leads_on)
        if is_corner or complete or between or skipped > 1 or not alike or (place.town and not part.town and person):
            return None
        doubt = doubt or (link.text if place.town and not part.street else "")
    elif gap.lstrip(".") in (",", "\n", ",\n"):
        address = has_digit("".join(word.text for word in place.words)) or (place.street and place.landmark)
        region = len(last.text) == 2 and last.text.isupper()
        if person or not is_last or not (part.town or region or address or (part.street and place.landmark)):
            return None
    elif gap:
        return None
    elif is_in(message, link, "places.of"):
        if not (place.landmark or (first.capital and part.capitalised)) or (place.town and part.town):
            return None
    elif towns or place.town or not ((part.landmark or part.town) and (place.known or first.capital)):
        return None
    words = place.words + rest[: skipped + len(part.words)]
    return _Place(words, place.town, place.street or part.street, place.landmark or part.landmark, place.doubt or doubt)


def _postcode(place: _Place, rest: list[Word]) -> _Place | None:
    """Return a postcode that stands by itself after an address: "LS1 4DY", "OR 97301", "75016 Paris"."""
    for words in (rest[:2], rest[:1]) if place.street and rest[0].gap else ():
        if _POSTCODE.fullmatch(" ".join(word.text for word in words)):
            return _Place(words)
    return None


def _judge(message: Message, place: _Place, previous: Candidate | None) -> Candidate | None:
    first, end = place.words[0], place.words[-1].end
    start = _widened(message, first.start, "places.owners")
    role, cue = _cue(message, start)
    if _is_something_else(message, place, cue):
        return None
    leads_on = message.precedes(end, "places.to places.arrows")
    # One end of a journey vouches for the other.
    paired = role is Role.START and leads_on and _is_before_a_place(message, end)
    paired = paired or _is_other_end(message, previous, role, cue)
    evident = _is_evident(message, place, sure_cue=paired or message.follows(start, _SURE_CUES, "places.padding"))
    if cue is None and leads_on and not message.token_before(_widened(message, start, "places.articles")).isalnum():
        # The first word of "Dayton to Akron" could as well be "Tickets", so it is no more evident than it was.
        role, cue, evident = Role.START, start, evident or message.precedes(end, "places.arrows")
    certainty = _certainty(message, place, start, cued=cue is not None, evident=evident)
    if certainty is None:
        return None
    # "What about pets?" and "Sheesh, why?" name no town.
    asked_about = "?" in message.tokens and not first.capital
    stray = may_be_an_outburst(message) if certainty is Certainty.POSSIBLE else asked_about
    if cue is not None and certainty is Certainty.POSSIBLE:
        # An unknown word after "to" is as likely a verb, unless the message starts with the two.
        stray = not message.is_all(cue, len(message.text)) and not message.follows(start, "places.whereabouts")
        certainty = Certainty.IF_NAMED if stray and may_be_an_outburst(message) else certainty
    doubt = place.doubt or (first.text if stray and not evident else "")
    vague = start < first.start or is_in(message, first, "places.personal")
    marked = evident and not vague and (cue is not None or place.town)
    text = ", ".join(" ".join(line.split()).rstrip(",") for line in message.text[start:end].splitlines())
    return Candidate(start, end, (text,), marked, doubt, role=role, rank=certainty)


def _is_before_a_place(message: Message, end: int) -> bool:
    """Return True if the "to" after a position could lead to a place, unlike that of "de manger à midi"."""
    start = message.after(end, "places.to places.arrows") or end
    start = message.after(start, "places.padding") or start
    words = written_words(message)
    index = bisect_left(words, start, key=lambda word: word.start)
    return index < len(words) and _part(message, words[index : index + _MOST_IN_A_PART]) is not None


def _is_other_end(message: Message, previous: Candidate | None, role: Role, cue: int | None) -> bool:
    if previous is None or cue is None:
        return False
    is_next = message.only(previous.end, cue, "negation.commas places.to")
    credible = previous.rank == Certainty.OFFERED or not previous.doubt
    return credible and {role, previous.role} == {Role.START, Role.END} and is_next


def _is_evident(message: Message, place: _Place, *, sure_cue: bool) -> bool:
    """Return True if the words are plainly a place, by their nouns, their capitals or the cue before them."""
    first = place.words[0]
    any_noun = len(place.words) == 1 and message.follows(first.start, "places.before_nouns")
    ordinary = any_noun or is_given_name(first) or all(word.common for word in place.words)
    proper = place.capitalised and not ordinary
    return place.known or proper or (sure_cue and closes(message, place.words[-1].end, "places.closers"))


def _certainty(message: Message, place: _Place, start: int, *, cued: bool, evident: bool) -> Certainty | None:
    first, end = place.words[0], place.words[-1].end
    is_last = closes(message, end, "places.closers")
    if cued and (evident or is_last):
        return Certainty.OFFERED if evident else Certainty.POSSIBLE
    fills_clause = is_last and _heads_clause(message, start)
    opens_message = message.is_all(start, len(message.text))
    if fills_clause and (message.is_all(start, end) or (evident and opens_message)):
        return Certainty.POSSIBLE if is_given_name(first) and not evident else Certainty.OFFERED
    if evident and (place.town or place.street or fills_clause):
        return Certainty.LIKELY
    named = evident and len(place.words) > 1 and not may_be_an_outburst(message)
    if named or (fills_clause and first.capital and (opens_message or not first.opens)):
        return Certainty.POSSIBLE
    return Certainty.IF_NAMED if evident or (is_last and message.follows(start, "mentions.introducers")) else None


def _cue(message: Message, start: int) -> tuple[Role, int | None]:
    """Return the role that the words before a place give it, and where they start. The longest cue wins."""
    found = [(at, role) for cues, role in _CUES if (at := message.before(start, cues, "places.padding")) is not None]
    return (min(found)[1], min(found)[0]) if found else (Role.NONE, None)


def _is_something_else(message: Message, place: _Place, cue: int | None) -> bool:
    """Return True for the verb of "need to park", the person of "Ben's party" and the thing of "a bus"."""
    first, last = place.words[0], place.words[-1]
    several_capitals = place.capitalised and len(place.words) > 1
    ordinary = all(word.common for word in place.words) and not (place.known or several_capitals)
    if ordinary or (message.follows(first.start, "places.owners") and not place.known):
        return True
    if len(place.words) == 1 and (first.number or has_digit(first.text) or is_in(message, first, "places.generic")):
        return True
    if message.follows(first.start, "places.not_after") and not (place.town or (place.known and several_capitals)):
        return True
    if message.follows(first.start, "names.titles", "connectives.pauses") and not place.known:
        return True
    owns = last.text.endswith(tuple(message.locale.table("names")["possessives"])) and is_given_name(last)
    if owns and len(place.words) == 1 and message.is_content(message.token_after(last.end)):
        return True
    return cue is not None and not place.known and not place.capitalised and message.precedes(last.end, "names.objects")


def _heads_clause(message: Message, start: int) -> bool:
    start = _widened(message, start, "places.articles")
    return not message.token_before(start).isalnum() or message.follows(start, "names.openers places.openers")


def _widened(message: Message, start: int, phrases: str) -> int:
    earlier = message.before(start, phrases)
    return start if earlier is None else earlier


def _is_noun(message: Message, word: Word, lists: str = _NOUNS) -> bool:
    compound = word.tokens[-1].endswith(tuple(message.locale.table("places")["street_endings"]))
    return is_in(message, word, lists) or (compound and "streets" in lists)


def _is_ordinal(message: Message, word: Word) -> bool:
    return len(word.tokens) == 2 and word.tokens[0].isdigit() and word.tokens[1] in message.listed("places.ordinals")


def _is_abbreviated(message: Message, run: list[Word], following: Word) -> bool:
    """Return True if a full stop ends the "St." of "St. Mary's", and not the sentence "It's on Main St."."""
    leads = len(run) == 1 or has_digit(run[-2].text)
    short = is_in(message, run[-1], "places.abbreviations") or len(run[-1].text) == 1
    return short and (leads or has_digit(following.text)) and message.is_content(following.tokens[0])
