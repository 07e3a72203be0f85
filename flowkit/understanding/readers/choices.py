"""One of a field's options, or several of them, by name or by position."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

from flowkit.authoring.slots import Slot
from flowkit.understanding.message import Message, Word
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.labels import Labels, Name, labels_of, terms
from flowkit.understanding.readers.numerals import Numeral, find_numerals
from flowkit.understanding.readers.wording import Wording, wording_of

_LONGEST_GAP = 2
"""Small words that may stand between two words of a name."""


@dataclass(frozen=True, slots=True)
class _Mention:
    start: int
    end: int
    options: frozenset[int]
    whole: bool = True
    """All of a name was said."""
    exact: bool = False
    marked: bool = False
    refused: bool = False


def find_choices(message: Message, slot: Slot, *, asked: bool = False) -> list[Candidate]:
    """A position, "all of them" and "not the other one" mean something only when the options were just offered."""
    wording = wording_of(message)
    labels = labels_of(tuple((option.label, *option.synonyms) for option in slot.options), wording.language)
    mentions = _by_name(wording, labels)
    if asked and not all(_is_number(option.label) for option in slot.options):
        mentions = _with_positions(wording, mentions, len(slot.options))
    mentions = _with_refusals(wording, mentions)
    if slot.many:
        return _several(wording, slot, mentions, asked=asked)
    refused = {option for m in mentions if m.refused and len(m.options) == 1 for option in m.options}
    wanted = _narrowed(
        wording, [replace(m, options=m.options - refused or m.options) for m in mentions if not m.refused]
    )
    left = frozenset(range(len(slot.options))) - refused
    if asked and refused and not wanted and len(left) == 1 and wording.is_all(mentions[0].start, mentions[-1].end):
        wanted = [_Mention(mentions[0].start, mentions[-1].end, left)]
    return [Candidate(m.start, m.end, tuple(_values(slot, m.options)), m.marked) for m in wanted]


def _values(slot: Slot, options: frozenset[int]) -> list[Any]:
    return [slot.options[index].value for index in sorted(options)]


def _is_number(label: str) -> bool:
    """Such as "4", "$50" or "2 nights", where the customer's "2" cannot be a position."""
    return label.lstrip("$€£# ")[:1].isdigit() and ":" not in label


def _by_name(wording: Wording, labels: Labels) -> list[_Mention]:
    words = _terms(wording.message, labels)
    likeness = {word: _likeness(wording, labels, word) for word in {word.text for word in words}}
    mentions, index = [], 0
    while index < len(words):
        exact, length = _exact(wording, labels, words, index)
        loose, loose_length = _loose(wording, labels, words, index, likeness)
        if loose and loose_length > length:
            exact, length = loose, loose_length
        mentions += [exact] if exact else []
        index += length or 1
    return mentions


def _terms(message: Message, labels: Labels) -> list[Word]:
    """The message's terms, with a spelled number as digits where a label has them."""
    spelled = {n.start: n for n in find_numerals(message) if n.spelled and not n.ordinal}
    words: list[Word] = []
    for term, start, end in terms(message.folded):
        # The "m" of "I'm" is no size.
        fragment = len(term) == 1 and "'" in (message.folded[start - 1 : start], message.folded[end : end + 1])
        if fragment and (term,) in {name.terms for name in labels.by_first.get(term, ())}:
            words.append(Word(term + "'", start, end))
        elif (numeral := spelled.get(start)) and str(numeral.value) in labels.by_content:
            words.append(Word(str(numeral.value), start, numeral.end))
        elif not words or start >= words[-1].end:
            words.append(Word(term, start, end))
    return words


def _likeness(wording: Wording, labels: Labels, word: str) -> tuple[set[str], bool]:
    """The terms of the labels that a word may mean, and whether that takes it for a typo."""
    if not wording.is_content(word):
        return {word} & labels.by_content.keys(), False
    found = labels.inflected(word)
    return (found, False) if found else (labels.mistyped(word), True)


def _exact(wording: Wording, labels: Labels, words: list[Word], index: int) -> tuple[_Mention | None, int]:
    """The longest name that starts at a word, letter for letter."""
    names = [
        name
        for name in labels.by_first.get(words[index].text, ())
        if name.terms == tuple(word.text for word in words[index : index + len(name.terms)])
    ]
    if not names:
        return None, 0
    length = len(names[0].terms)
    start, end = words[index].start, words[index + length - 1].end
    telling = any(wording.is_content(term) and len(term) > 1 for term in names[0].terms)
    typed = wording.message.text[start:end]
    # An option called "A" or "other" is not meant by every "a" or "other".
    if not (telling or typed[0].isdigit() or wording.is_content(typed) or wording.is_all(start, end)):
        return None, 0
    options = frozenset(name.option for name in names if len(name.terms) == length)
    marked = telling and any(term.isalpha() for term in names[0].terms)
    whole = telling or typed.isupper() or typed[0].isdigit()
    return _Mention(start, end, options, whole=whole, exact=True, marked=marked), length


def _loose(
    wording: Wording, labels: Labels, words: list[Word], first: int, likeness: dict[str, tuple[set[str], bool]]
) -> tuple[_Mention | None, int]:
    """The words from one on that all belong to the same name, in any order and any form."""
    if not likeness[words[first].text][0] or not wording.is_content(words[first].text):
        return None, 0
    names: set[Name] = set()
    said: set[str] = set()
    last, index = first, first
    while index < len(words) and index - last <= _LONGEST_GAP + 1:
        meant = likeness[words[index].text][0] - said
        holders = {name for term in meant for name in labels.by_content[term] if not said or name in names}
        if holders and (wording.is_content(words[index].text) or index == last + 1):
            names, said, last = holders, said | meant, index
        elif wording.is_content(words[index].text) or words[index].text in wording.listed("choices.breaks"):
            break
        index += 1
        if index < len(words) and "," in wording.message.text[words[index - 1].end : words[index].start]:
            break
    mistyped = any(likeness[word.text][1] and likeness[word.text][0] for word in words[first : last + 1])
    mention = _judged(wording, words[first].start, words[last].end, names, said)
    return mention and replace(mention, marked=mention.marked and not mistyped), last - first + 1


def _judged(wording: Wording, start: int, end: int, names: set[Name], said: set[str]) -> _Mention | None:
    denial = _denial(wording, start)
    # The denial belongs to a name that is itself negative.
    if denial is not None and any(name.negative for name in names):
        names, start = {name for name in names if name.negative}, denial
    else:
        names = {name for name in names if not name.negative}
    if whole := {name.option for name in names if name.content <= said}:
        return _Mention(start, end, frozenset(whole), marked=any(map(str.isalpha, said)))
    # A common word is a part of a name only where an answer would stand.
    everyday = all(
        term in wording.listed("vocabulary.everyday") or (len(term) == 1 and term.isalpha()) for term in said
    )
    if not names or _is_contradicted(wording, end, names):
        return None
    weighed = denial is not None or wording.follows(start, "stance.repairs stance.alternatives", "stance.pauses")
    if everyday and not (weighed or wording.is_all(start, end) or wording.precedes(end, "stance.alternatives")):
        return None
    return _Mention(start, end, frozenset(name.option for name in names), whole=False)


def _is_contradicted(wording: Wording, end: int, names: set[Name]) -> bool:
    """ "BA 118" is not a part of "BA 117", nor "9:30 pm" of "9:30 am"."""
    numbered = any(term[0].isdigit() for name in names for term in name.content)
    clock = any(term in wording.listed("choices.day_halves") for name in names for term in name.content)
    if clock and wording.token_before(end).isdigit() and wording.precedes(end, "choices.day_halves"):
        return True
    next_word = wording.after(end, "choices.connectives") or end
    return numbered and wording.token_after(next_word).isdigit()


def _with_positions(wording: Wording, named: list[_Mention], count: int) -> list[_Mention]:
    positions = [_Mention(*span, frozenset({count - 1}), whole=False) for span in wording.find("choices.last")]
    positions = [p for p in positions if _is_position(wording, p.start, p.end, ordinal=True)]
    positions += [
        _Mention(numeral.start, numeral.end, frozenset({int(numeral.value) - 1}), whole=False)
        for numeral in find_numerals(wording.message)
        if _is_in_range(numeral, count) and _is_position(wording, numeral.start, numeral.end, ordinal=numeral.ordinal)
    ]
    if count == 3:
        positions += [_Mention(*span, frozenset({1}), whole=False) for span in wording.find("choices.middle")]
    mentions, starts = list(named), [mention.start for mention in named]
    for position in positions:
        index = bisect_left(starts, position.end) - 1
        if index < 0 or named[index].end <= position.start:
            mentions.append(position)
        elif named[index].start >= position.start and named[index].end <= position.end and not named[index].whole:
            # A "2" that is also in a label could mean either.
            mentions[index] = replace(position, options=position.options | named[index].options)
    return sorted(mentions, key=lambda mention: mention.start)


def _is_in_range(numeral: Numeral, count: int) -> bool:
    return 1 <= numeral.value <= count and numeral.value == int(numeral.value)


def _is_position(wording: Wording, start: int, end: int, *, ordinal: bool) -> bool:
    """ "The second one" and "option 2" are positions. "Get me two" and "the 2nd of May" are not."""
    if wording.follows(start, "choices.position_nouns") or (ordinal and wording.precedes(end, "choices.stand_ins")):
        return True
    if ordinal and wording.follows(start, "choices.position_articles"):
        dated = wording.follows(start, "choices.date_prepositions", "choices.position_articles")
        following = wording.token_after(end)
        return not (dated or wording.is_content(following) or wording.precedes(end, "numbers.of"))
    padding = "choices.padding"
    opens = wording.only(0, start, padding) or wording.follows(start, "choices.breaks stance.repairs")
    closes = wording.only(end, len(wording.message.text), padding) or wording.precedes(end, "choices.breaks")
    # A list, such as "1, 2".
    opens = opens or (wording.token_before(start) == "," and wording.token_before(start - 2).isdigit())
    closes = closes or (wording.token_after(end) == "," and wording.token_after(end + 1).isdigit())
    return opens and closes and not wording.holds("numbers.people")


def _denial(wording: Wording, start: int) -> int | None:
    if wording.follows(start, "stance.not_negators", "stance.fillers"):
        return None
    return wording.before(start, "stance.negators stance.refusals choices.negators", "stance.fillers")


def _with_refusals(wording: Wording, mentions: list[_Mention]) -> list[_Mention]:
    result: list[_Mention] = []
    for mention in mentions:
        denial = _denial(wording, mention.start)
        previous = result[-1] if result else None
        if denial is not None and not (previous and denial < previous.end):
            mention = replace(mention, start=denial, refused=True)
        elif (
            previous
            and previous.refused
            and wording.joins(previous.end, mention.start, "choices.nor", "stance.fillers")
        ):
            mention = replace(mention, refused=True)
        result.append(mention)
    return result


def _is_alternative(wording: Wording, mention: _Mention) -> bool:
    links = "choices.breaks stance.repairs stance.to stance.from"
    return wording.follows(mention.start, links, "stance.articles stance.pauses") or wording.precedes(
        mention.end, links
    )


def _narrowed(wording: Wording, mentions: list[_Mention]) -> list[_Mention]:
    """Whole names say more than parts. Parts that agree are one answer: "the BA one, at 9:30"."""
    if any(mention.exact and mention.marked for mention in mentions):
        # In "my savings, to be checked", the last word is no account.
        mentions = [m for m in mentions if m.exact or _is_alternative(wording, m)]
    if any(mention.whole for mention in mentions):
        named = {option for mention in mentions if mention.whole for option in mention.options}
        return [m for m in mentions if m.whole or (len(m.options) == 1 and not m.options <= named)]
    common = frozenset.intersection(*(mention.options for mention in mentions)) if mentions else frozenset()
    return [replace(mention, options=common) for mention in mentions] if common else mentions


def _several(wording: Wording, slot: Slot, mentions: list[_Mention], *, asked: bool) -> list[Candidate]:
    """One candidate, whose value is a list in the order in which the options were offered."""
    everything = wording.find("choices.everything") if asked else []
    everything += wording.find("choices.both") if asked and len(slot.options) == 2 else []
    wanted = [m for m in mentions if not m.refused and (m.whole or asked)]
    if not wanted:
        start, end = (mentions[0].start, mentions[-1].end) if mentions else (len(wording.message.text), 0)
        spans = [span for span in everything if wording.is_all(min(span[0], start), max(span[1], end))]
        wanted = [
            _Mention(*span, frozenset({option}))
            for span in spans[:1]
            if _denial(wording, span[0]) is None
            for option in range(len(slot.options))
        ]
    if not wanted:
        nothing = [span for span in wording.find("choices.nothing") if asked and wording.is_all(*span)]
        return [Candidate(*span, ([],), marked=False) for span in nothing[:1]]
    refused = {option for m in mentions if m.refused for option in m.options}
    sure = frozenset(option for m in wanted if len(m.options) == 1 for option in m.options) - refused
    doubtful = {m.options - refused for m in wanted if len(m.options) > 1 and not m.options & sure}
    if len(wanted) == 2 and wording.joins(wanted[0].end, wanted[1].start, "stance.alternatives", "stance.fillers"):
        sure, doubtful = frozenset(), {sure}
    if len(doubtful) > 1 or not (sure or doubtful):
        return []
    lists = [sure | {option} for options in doubtful for option in sorted(options)] or [sure]
    start, end = min(m.start for m in mentions + wanted), max(m.end for m in mentions + wanted)
    return [Candidate(start, end, tuple(_values(slot, chosen) for chosen in lists), any(m.marked for m in wanted))]
