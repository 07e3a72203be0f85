"""Where a message names an option: in whole or in part, inflected or mistyped."""

from dataclasses import dataclass, replace

from flowkit.understanding.readers.choices.labels import Labels, Name, terms
from flowkit.understanding.readers.numbers import find_numerals
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.tokens import Token

_LONGEST_GAP = 2
"""Small words that may stand between two words of a name."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A span that refers to one option, or that could refer to any of a few, by their indexes."""

    start: int
    end: int
    options: frozenset[int]
    whole: bool = True
    """All of a name was said."""
    exact: bool = False
    """It was said letter for letter."""
    marked: bool = False
    refused: bool = False


def by_name(message: Message, labels: Labels) -> list[Mention]:
    words = _terms(message, labels)
    likeness = {word: _likeness(message, labels, word) for word in {word.text for word in words}}
    mentions, index = [], 0
    while index < len(words):
        exact, length = _exact(message, labels, words, index)
        loose, loose_length = _loose(message, labels, words, index, likeness)
        if loose and loose_length > length:
            exact, length = loose, loose_length
        mentions += [exact] if exact else []
        index += length or 1
    return [mention for mention in mentions if not _is_courtesy(message, mention)]


def _is_courtesy(message: Message, mention: Mention) -> bool:
    """The "late" of "sorry for the late reply" chooses nothing."""
    return message.follows(mention.start, "choices.courtesies", "stance.articles")


def _terms(message: Message, labels: Labels) -> list[Token]:
    """The message's terms, with a spelled number as digits where a label has them."""
    spelled = {n.start: n for n in find_numerals(message) if n.spelled and not n.ordinal}
    words: list[Token] = []
    for term, start, end in terms(message.folded):
        # The "m" of "I'm" is no size.
        fragment = len(term) == 1 and "'" in (message.folded[start - 1 : start], message.folded[end : end + 1])
        if fragment and (term,) in {name.terms for name in labels.by_first.get(term, ())}:
            words.append(Token(term + "'", start, end))
        elif (numeral := spelled.get(start)) and str(numeral.value) in labels.by_content:
            words.append(Token(str(numeral.value), start, numeral.end))
        elif not words or start >= words[-1].end:
            words.append(Token(term, start, end))
    return words


def _likeness(message: Message, labels: Labels, word: str) -> tuple[set[str], bool]:
    """The terms of the labels that a word may mean, and whether that takes it for a typo."""
    if not message.is_content(word):
        return {word} & labels.by_content.keys(), False
    found = labels.inflected(word)
    return (found, False) if found else (labels.mistyped(word), True)


def _exact(message: Message, labels: Labels, words: list[Token], index: int) -> tuple[Mention | None, int]:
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
    telling = any(message.is_content(term) and len(term) > 1 for term in names[0].terms)
    typed = message.text[start:end]
    # An option called "A" or "other" is not meant by every "a" or "other".
    if not (telling or typed[0].isdigit() or message.is_content(typed) or message.is_all(start, end)):
        return None, 0
    options = frozenset(name.option for name in names if len(name.terms) == length)
    marked = telling and any(term.isalpha() for term in names[0].terms)
    whole = telling or typed.isupper() or typed[0].isdigit()
    return Mention(start, end, options, whole=whole, exact=True, marked=marked), length


def _loose(
    message: Message, labels: Labels, words: list[Token], first: int, likeness: dict[str, tuple[set[str], bool]]
) -> tuple[Mention | None, int]:
    """The words from one on that all belong to the same name, in any order and any form."""
    if not likeness[words[first].text][0] or not message.is_content(words[first].text):
        return None, 0
    names: set[Name] = set()
    said: set[str] = set()
    last, index = first, first
    while index < len(words) and index - last <= _LONGEST_GAP + 1:
        meant = likeness[words[index].text][0] - said
        holders = {name for term in meant for name in labels.by_content[term] if not said or name in names}
        if holders and (message.is_content(words[index].text) or index == last + 1):
            names, said, last = holders, said | meant, index
        elif message.is_content(words[index].text) or words[index].text in message.listed("choices.breaks"):
            break
        index += 1
        if index < len(words) and "," in message.text[words[index - 1].end : words[index].start]:
            break
    mistyped = any(likeness[word.text][1] and likeness[word.text][0] for word in words[first : last + 1])
    mention = _judged(message, words[first].start, words[last].end, names, said)
    return mention and replace(mention, marked=mention.marked and not mistyped), last - first + 1


def _judged(message: Message, start: int, end: int, names: set[Name], said: set[str]) -> Mention | None:
    denial = denial_before(message, start)
    # The denial belongs to a name that is itself negative.
    if denial is not None and any(name.negative for name in names):
        names, start = {name for name in names if name.negative}, denial
    else:
        names = {name for name in names if not name.negative}
    names = {name for name in names if not _lacks_the_complaint(message, start, end, name, said)}
    if whole := {name.option for name in names if name.content <= said}:
        return Mention(start, end, frozenset(whole), marked=any(map(str.isalpha, said)))
    # A common word is a part of a name only where an answer would stand.
    everyday = all(
        term in message.listed("vocabulary.everyday") or (len(term) == 1 and term.isalpha()) for term in said
    )
    if not names or _is_contradicted(message, end, names):
        return None
    weighed = denial is not None or message.follows(start, "stance.repairs stance.alternatives", "stance.pauses")
    answers = message.is_all(start, end) or is_offered(message, start, end)
    if everyday and not (weighed or answers or message.precedes(end, "stance.alternatives")):
        return None
    return Mention(start, end, frozenset(name.option for name in names), whole=False)


def _lacks_the_complaint(message: Message, start: int, end: int, name: Name, said: set[str]) -> bool:
    """Neither "I love the colour" nor "the colour is fine" means "wrong colour", though "the colour" may."""
    if not name.faults or name.faults & said:
        return False
    if message.precedes(end, "choices.approvals") or message.precedes(end, "choices.merits", "choices.copulas"):
        return True
    blamed = message.holds("choices.faults") or message.is_all(start, end)
    return bool(name.faults & name.content) and not blamed


def is_offered(message: Message, start: int, end: int) -> bool:
    """The message only puts this span forward, or approves of it: "no, the afternoon would be best"."""
    end = message.after(end, "choices.stand_ins choices.slots") or end
    end = message.after(end, "choices.approvals") or end
    opens = message.only(0, start, "choices.padding choices.proposals stance.fillers stance.openers")
    return opens and message.only(end, len(message.text), "choices.padding choices.afterthoughts")


def _is_contradicted(message: Message, end: int, names: set[Name]) -> bool:
    """The customer's "BA 118" is not a part of "BA 117", nor "9:30 pm" of "9:30 am"."""
    numbered = any(term[0].isdigit() for name in names for term in name.content)
    clock = any(term in message.listed("choices.day_halves") for name in names for term in name.content)
    if clock and message.token_before(end).isdigit() and message.precedes(end, "choices.day_halves"):
        return True
    next_word = message.after(end, "choices.connectives") or end
    return numbered and message.token_after(next_word).isdigit()


def denial_before(message: Message, start: int) -> int | None:
    """Where the words begin that deny what starts at a position."""
    if message.follows(start, "stance.not_negators", "stance.fillers"):
        return None
    denial = message.before(start, "stance.negators stance.refusals", "stance.fillers")
    if denial is None:
        denial = message.before(start, "choices.negated_verbs", "choices.adverbs")
    # "No ham" refuses it, and "no it's ham" does not.
    return message.before(start, "choices.negators", "stance.articles") if denial is None else denial
