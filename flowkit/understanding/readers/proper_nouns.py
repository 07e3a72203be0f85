"""Groups a message's tokens into words as they were written, for the readers of names and of places."""

from functools import cache
from typing import NamedTuple

from flowkit.authoring.locales import languages
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.text.message import Message, once_per_message
from flowkit.understanding.text.phrases import Phrases, listed
from flowkit.understanding.text.tokens import SENTENCE_ENDS, Token

_COMMON = "vocabulary.small vocabulary.everyday vocabulary.weekdays vocabulary.months names.never"
_SHORTEST_INFLECTED = 7


class Word(NamedTuple):
    """A word is the tokens that are written as one, such as "O'Brien-Díaz", "Mary's" or "5th"."""

    text: str
    start: int
    end: int
    tokens: tuple[str, ...]
    gap: str
    """The gap is what stands between this word and the one before, without spaces."""
    capital: bool
    """The word starts with a capital, in a message that does not give every word one."""
    opens: bool
    """The word starts a sentence, so its capital says little."""
    common: bool
    """The word is an everyday word of the language."""
    number: bool
    """A number, in digits or in words, starts at this word."""


@once_per_message
def written_words(message: Message) -> list[Word]:
    groups, words = _group(message), list[Word]()
    common, capitals_count = message.listed(_COMMON), not _capitalises_everything(message, groups)
    numbers = {numeral.start for numeral in find_numerals(message)}
    for group in groups:
        start, end = group[0].start, group[-1].end
        text, tokens = message.text[start:end], tuple([token.text for token in group])
        gap = message.text[words[-1].end if words else 0 : start].replace(" ", "")
        opens = not words or not SENTENCE_ENDS.isdisjoint(gap)
        is_common = tokens in common.tags or (len(tokens) > 1 and all(one in common or one == "-" for one in tokens))
        capital = capitals_count and text[0].isupper()
        words.append(Word(text, start, end, tokens, gap, capital, opens, is_common, start in numbers))
    return words


def _group(message: Message) -> list[list[Token]]:
    groups: list[list[Token]] = []
    elisions, text = message.listed("names.elisions"), message.text
    for token in message.stream:
        touches = bool(groups) and groups[-1][-1].end == token.start
        # The "d'" of "d'Anne" is a word of its own, and that of "D'Angelo" is not.
        if touches and text[token.start - 1] == "'" and groups[-1][-1].text in elisions:
            touches = text[groups[-1][-1].start].isupper() and text[token.start].isupper()
        if touches and (token.text.isalnum() or (token.text == "-" and text[token.end : token.end + 1].isalnum())):
            groups[-1].append(token)
        elif token.text.isalnum():
            groups.append([token])
    return groups


def _capitalises_everything(message: Message, groups: list[list[Token]]) -> bool:
    """Return True for a message that is shouted, or that is written "Like A Title"."""
    if any(message.text[group[0].start].islower() for group in groups):
        return False
    inner = (group[0] for group in groups if message.token_before(group[0].start).isalnum())
    exempt = message.listed("names.also_words names.particles numbers.speaker")
    return message.text.isupper() or any(not message.is_content(t.text) and t.text not in exempt for t in inner)


def is_in(message: Message, word: Word, lists: str) -> bool:
    return word.tokens in message.listed(lists).tags


def is_inflected(message: Message, word: Word) -> bool:
    """Return True if a word ends as verbs, adverbs and abstract nouns do: "thinking", "cancellation"."""
    endings = tuple(message.locale.table("names")["word_endings"])
    inflected = len(word.text) >= _SHORTEST_INFLECTED and word.text.lower().endswith(endings)
    return (inflected and not is_given_name(word)) or is_verb_form(message, word)


def is_verb_form(message: Message, word: Word) -> bool:
    """Return True for a word in lower case such as "arrived"."""
    endings = tuple(message.locale.table("names")["verb_endings"])
    long = len(word.text) >= _SHORTEST_INFLECTED - 1
    return long and word.text.islower() and word.text.endswith(endings) and not is_given_name(word)


def town_length(words: list[Word]) -> int:
    """Return how many of the words make the name of a well-known town or region."""
    towns = in_any_language("places.towns")
    if words[0].tokens[0] not in towns.firsts:
        return 0
    length = towns.starting(tuple(token for word in words[:4] for token in word.tokens), 0)
    sizes = range(1, 5) if length else ()
    return next((size for size in sizes if sum(len(word.tokens) for word in words[:size]) == length), 0)


def closes(message: Message, end: int, closers: str) -> bool:
    """Return True if no word follows a position on its line, other than one of `closers`."""
    line_ends = message.text.startswith(("\n", " \n"), end)
    return line_ends or not message.token_after(end).isalpha() or message.precedes(end, closers)


def may_be_an_outburst(message: Message) -> bool:
    """Return True if a word that opens the message need not be an answer, as in "Sheesh, why do you need that?"."""
    return any(clause.is_question or clause.negated for clause in message.clauses[:2])


def is_given_name(word: Word) -> bool:
    return word.tokens[0] in in_any_language("names.given")


@cache
def in_any_language(name: str) -> Phrases:
    """Merge one word list across all languages. People and towns keep their names whichever language is spoken."""
    return Phrases((words, "") for language in languages() for words in listed(language, name).tags)
