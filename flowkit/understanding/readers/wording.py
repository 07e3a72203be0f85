"""Which of a language's phrases stand just before or after a span of the message.

A list is named by its place in the language's file, as in "stance.negators". A look-up reads only a few tokens, so
asking about every span of a long message stays linear.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

from flowkit.authoring.locales import parse_locale
from flowkit.understanding.message import Message, fold, plain

TOKEN = re.compile(r"[^\W\d_]+|\d+|\S")
_MOST_SKIPPED = 5


class Phrases:
    """Phrases as tokens, indexed by their first and by their last, the longest first."""

    def __init__(self, phrases: Iterable[str]) -> None:
        texts = {fold(plain(phrase)) for phrase in phrases}
        # People leave apostrophes out: "dont", "its".
        texts |= {text.replace("'", "") for text in texts}
        self.all = frozenset(tuple(TOKEN.findall(text)) for text in texts) - {()}
        self.by_first: dict[str, list[list[str]]] = {}
        self.by_last: dict[str, list[list[str]]] = {}
        for tokens in sorted(self.all, key=len, reverse=True):
            self.by_first.setdefault(tokens[0], []).append(list(tokens))
            self.by_last.setdefault(tokens[-1], []).append(list(tokens))

    def __contains__(self, word: str) -> bool:
        return (word,) in self.all


@cache
def listed(language: str, names: str) -> Phrases:
    """One list of a language, or several together if their names are separated by spaces."""
    locale = parse_locale(language)
    places = (name.split(".") for name in names.split())
    return Phrases(phrase for table, key in places for phrase in locale.table(table)[key])


def any_of(phrases: Iterable[str]) -> str:
    """A regex for any of the phrases in folded text, the longest first."""
    return f"(?:{'|'.join(sorted((re.escape(fold(phrase)) for phrase in phrases), key=len, reverse=True)) or '(?!)'})"


class Wording:
    """The tokens of one message."""

    def __init__(self, message: Message) -> None:
        self.message = message
        self.language = message.locale.language
        matches = list(TOKEN.finditer(message.folded))
        self.tokens = [match[0] for match in matches]
        self.starts = [match.start() for match in matches]
        self.ends = [match.end() for match in matches]
        self._held: dict[Phrases, bool] = {}

    def listed(self, phrases: str | Phrases) -> Phrases:
        return listed(self.language, phrases) if isinstance(phrases, str) else phrases

    def before(self, position: int, phrases: str | Phrases, skipping: str = "") -> int | None:
        """Where the phrase starts that ends just before the position, perhaps with a few of `skipping` between."""
        wanted, skipped = self.listed(phrases), self.listed(skipping)
        index = bisect_right(self.ends, position)
        for _ in range(_MOST_SKIPPED + 1):
            if length := self._ending(index, wanted):
                return self.starts[index - length]
            if not (length := self._ending(index, skipped)):
                break
            index -= length
        return None

    def after(self, position: int, phrases: str | Phrases, skipping: str = "") -> int | None:
        """Where the phrase ends that starts just after the position, perhaps with a few of `skipping` between."""
        wanted, skipped = self.listed(phrases), self.listed(skipping)
        index = bisect_left(self.starts, position)
        for _ in range(_MOST_SKIPPED + 1):
            if length := self._starting(index, wanted):
                return self.ends[index + length - 1]
            if not (length := self._starting(index, skipped)):
                break
            index += length
        return None

    def follows(self, position: int, phrases: str | Phrases, skipping: str = "") -> bool:
        return self.before(position, phrases, skipping) is not None

    def precedes(self, position: int, phrases: str | Phrases, skipping: str = "") -> bool:
        return self.after(position, phrases, skipping) is not None

    def joins(self, left: int, right: int, phrases: str, skipping: str = "") -> bool:
        """One of the phrases is all that stands between two positions, but for a few of `skipping`."""
        start = self.before(right, phrases, skipping)
        return start is not None and start >= left and self.only(left, start, skipping)

    def only(self, start: int, end: int, phrases: str) -> bool:
        """Between two positions there are no more than a few of these phrases."""
        wanted = self.listed(phrases)
        index, stop = bisect_left(self.starts, start), bisect_right(self.ends, end)
        for _ in range(_MOST_SKIPPED):
            if index < stop:
                index += self._starting(index, wanted)
        return index >= stop

    def reach(self, position: int, skipping: str) -> set[int]:
        """The ends of the token before the position, and of those further back across a few of `skipping`."""
        skipped, index = self.listed(skipping), bisect_right(self.ends, position)
        ends = set()
        for _ in range(_MOST_SKIPPED):
            if index:
                ends.add(self.ends[index - 1])
                index -= self._ending(index, skipped)
        return ends

    def find(self, phrases: str | Phrases) -> list[tuple[int, int]]:
        """The spans of the phrases, in order and without overlap."""
        wanted = self.listed(phrases)
        spans: list[tuple[int, int]] = []
        for index, token in enumerate(self.tokens):
            free = token in wanted.by_first and not (spans and self.starts[index] < spans[-1][1])
            if free and (length := self._starting(index, wanted)):
                spans.append((self.starts[index], self.ends[index + length - 1]))
        return spans

    def holds(self, phrases: str | Phrases) -> bool:
        wanted = self.listed(phrases)
        if wanted not in self._held:
            self._held[wanted] = bool(self.find(wanted))
        return self._held[wanted]

    def token_before(self, position: int) -> str:
        index = bisect_right(self.ends, position)
        return self.tokens[index - 1] if index else ""

    def token_after(self, position: int) -> str:
        index = bisect_left(self.starts, position)
        return self.tokens[index] if index < len(self.tokens) else ""

    def is_content(self, token: str) -> bool:
        """It says something, unlike punctuation or a word such as "the" or "please"."""
        return token[:1].isalnum() and token not in listed(self.language, "vocabulary.small")

    def is_all(self, start: int, end: int) -> bool:
        """Nothing outside this span says anything."""
        content = self._content
        return not content or (start <= self.starts[content[0]] and self.ends[content[-1]] <= end)

    @cached_property
    def _content(self) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if self.is_content(token)]

    def _starting(self, index: int, phrases: Phrases) -> int:
        for phrase in phrases.by_first.get(self.tokens[index], ()) if index < len(self.tokens) else ():
            if self.tokens[index : index + len(phrase)] == phrase:
                return len(phrase)
        return 0

    def _ending(self, index: int, phrases: Phrases) -> int:
        for phrase in phrases.by_last.get(self.tokens[index - 1], ()) if index else ():
            if len(phrase) <= index and self.tokens[index - len(phrase) : index] == phrase:
                return len(phrase)
        return 0


@lru_cache(maxsize=8)
def wording_of(message: Message) -> Wording:
    return Wording(message)
