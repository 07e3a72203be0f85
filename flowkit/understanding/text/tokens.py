"""Splits a text into tokens and words.

A token is a run of letters, a run of digits, or one other character. Contractions are opened, so "don't" and "dont" are
both "do" and "not". Words are a coarser view of the same tokens: a code such as "W222" is one word, the usual slips are
put right, and symbols are left out unless they end a clause.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.text.characters import fold, plain

_TOKEN = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*|\d+|\S")
# Skin tones are left out, so that every thumb is the same thumb.
_EMOJI = re.compile(r"[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]")
_DIGIT = re.compile(r"\d")
_REPEATS = re.compile(r"(.)\1+")

SENTENCE_ENDS = frozenset(".?!\n")
MARKS = SENTENCE_ENDS | frozenset(",;-")


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokenize(folded: str, language: str) -> list[Token]:
    tokens, contractions = [], _spelling(language).contractions
    for match in _TOKEN.finditer(folded):
        text, (start, end) = match[0], match.span()
        if len(text) == 1 or not ("'" in text or (text in contractions and not folded[end : end + 1].isdigit())):
            tokens.append(tuple.__new__(Token, (text, start, end)))  # This is twice as fast as the constructor.
            continue
        for part, length in _opened(text, language):
            tokens.append(Token(part, start, start + length))
            start += length
    return tokens


def to_words(folded: str, tokens: Sequence[Token], language: str) -> list[Token]:
    """Return the words and the marks between clauses. A line break is a mark too."""
    words: list[Token] = []
    position, spell, has_lines = 0, _spelling(language).spell, "\n" in folded
    for token in _join_codes(tokens) if _DIGIT.search(folded) else tokens:
        text, start, end = token
        if has_lines and "\n" in folded[position:start]:
            words.append(Token("\n", position, start))
        position = end
        if text.isalnum():
            spelled = spell(text)
            words += [token] if spelled == (text,) else [Token(word, start, end) for word in spelled]
        elif _is_mark(folded, token) or _EMOJI.match(text):
            words.append(token)
    return words


def _join_codes(tokens: Sequence[Token]) -> list[Token]:
    """Join the letters and digits that touch, as in "W222" and "6pm"."""
    joined = list(tokens[:1])
    for token in tokens[1:]:
        last = joined[-1]
        touches = last.end == token.start and last.text[-1].isalnum() and token.text.isalnum()
        if touches and last.text[-1].isdigit() != token.text.isdigit():
            joined[-1] = Token(last.text + token.text, last.start, token.end)
        else:
            joined.append(token)
    return joined


def tokens_of(text: str, language: str) -> tuple[str, ...]:
    """Return the tokens of an author's text, such as a label or an entry in a word list, without their spans."""
    return tuple(token.text for token in tokenize(fold(plain(text)), language))


@lru_cache(maxsize=4096)
def words_of(text: str, language: str) -> tuple[str, ...]:
    """Return the words of an author's text, without their spans."""
    folded = fold(plain(text))
    return tuple(word.text for word in to_words(folded, tokenize(folded, language), language))


def has_digit(word: str) -> bool:
    return not word.isalpha() and any(map(str.isdigit, word))


def slips(word: str) -> Iterator[str]:
    """Yield the word with two inner letters swapped, or one dropped. None is replaced: "cancer" is not "cancel"."""
    if len(word) >= 5:
        yield from (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
    if len(word) >= 6:
        yield from (word[:at] + word[at + 1 :] for at in range(1, len(word) - 1))


def _is_mark(folded: str, token: Token) -> bool:
    before, after = folded[token.start - 1 : token.start], folded[token.end : token.end + 1]
    if token.text == "-":
        return before.isspace() and after.isspace()
    if token.text == "." and after.isalnum():
        left, right = folded[max(0, token.start - 64) : token.start], folded[token.end : token.end + 64]
        return not (after.isdigit() or "@" in left.rpartition(" ")[2] + right.partition(" ")[0])
    return token.text in MARKS


@lru_cache(maxsize=1024)
def _opened(text: str, language: str) -> list[tuple[str, int]]:
    """Return the words of a contraction, each with the number of typed characters that it stands for."""
    spelling = _spelling(language)
    if parts := spelling.contractions.get(text):
        first = min(len(parts[0]), len(text) - len(parts) + 1)
        lengths = [first, *[1] * (len(parts) - 2), len(text) - first - len(parts) + 2]
        return list(zip(parts, lengths, strict=True))
    for ending, meaning in spelling.endings.items():
        if text.endswith(ending) and (rest := text.removesuffix(ending)) and not rest.endswith("'"):
            return [*_elided(rest), (meaning, len(ending))]
    return _elided(text)


def _elided(text: str) -> list[tuple[str, int]]:
    *leading, last = text.split("'")
    return [*((part, len(part) + 1) for part in leading), (last, len(last))]


class _Spelling:
    def __init__(self, language: str) -> None:
        table = parse_locale(language).table("spelling")
        mistyped = [fold(word) for word in table["mistyped"]]
        self.endings = {fold(ending): fold(word) for ending, word in table["endings"].items()}
        self._stretched = {_REPEATS.sub(r"\1", word): word for word in mistyped}
        self._known: dict[str, tuple[str, ...]] = {slip: (word,) for word in mistyped for slip in slips(word)}
        self._known |= {word: (word,) for word in mistyped}
        for proper, variants in table["variants"].items():
            self._known |= dict.fromkeys(fold(variants).split(), tuple(fold(proper).split()))
        # A short abbreviation, such as "idk", could as well be a part of a code, so only the words spell it out.
        self.contractions = {
            typed: words
            for typed, words in self._known.items()
            if len(words) > 1 and 2 * len(typed) >= len("".join(words)) + 1
        }
        self.spell = lru_cache(maxsize=4096)(self._spell)

    def _spell(self, word: str) -> tuple[str, ...]:
        if word in self._known:
            return self._known[word]
        meant = self._stretched.get(_REPEATS.sub(r"\1", word), word)
        return (meant if len(meant) < len(word) else word,)


_spelling = cache(_Spelling)


def compounds(text: str, tokens: Sequence[Token], links: str, *, mixed: bool = True) -> list[Token]:
    """Return the tokens as they were typed, with those that touch joined: "don't", "W222", "twenty-one".

    One of the characters in `links` may stand between two parts. Without `mixed`, letters and digits stay apart.
    """
    spans: list[tuple[int, int]] = []
    word_end = -2
    for token, start, end in tokens:
        if token.isalnum():
            linked = start == word_end + 1 and text[word_end] in links
            if linked or (start == word_end and (mixed or token.isdigit() == text[start - 1].isdigit())):
                if linked:
                    spans.pop()
                start = spans.pop()[0]
            word_end = end
        spans.append((start, end))
    return [Token(text[start:end], start, end) for start, end in spans]
