"""Parses a customer's message once for every reader.

A position is an index into `text`. A look-up reads only the few tokens beside a position, so asking about every span of
a long message stays linear.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache, wraps
from itertools import compress, count
from operator import attrgetter
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from flowkit.authoring.locales import Locale, Todays
from flowkit.understanding.text.characters import fold, plain, without_hesitations
from flowkit.understanding.text.clauses import Clause, split_clauses
from flowkit.understanding.text.phrases import Phrase, Phrases, lexicon, listed
from flowkit.understanding.text.tokens import Token, to_words, tokenize

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MOST_SKIPPED = 5


class lazy(Generic[_T]):
    """Like `functools.cached_property`, but without the lock that all instances share on Python 3.11.

    That lock is slow, and a thread that held it would make the event loop wait.
    """

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> _T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


@dataclass(eq=False)
class Message:
    raw: str
    locale: Locale
    now: datetime = datetime(2000, 1, 1)
    """The time is in the conversation's zone, or in UTC if it has none. The default is for texts with no dates."""
    todays: Todays = ()
    """The customer's date is one of these days, likeliest first. If there are none, it is the date of `now`."""
    abridged_from: str = field(default="", repr=False)
    """If `raw` is only the two ends of a long message, `abridged_from` holds the whole text. See `excerpts`."""
    found: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """Readers cache here what they have worked out about the message."""

    def __post_init__(self) -> None:
        self.language = self.locale.language
        self._lists = _lists_of(self.language)

    @property
    def today(self) -> date:
        return self.todays[0] if self.todays else self.now.date()

    @property
    def partial(self) -> bool:
        return bool(self.abridged_from)

    @property
    def verbatim(self) -> str:
        """Return all that the customer wrote, read or not, as a free-text field takes it."""
        return (self.abridged_from or self.raw).strip()

    def with_text(self, text: str) -> "Message":
        """Return another text as a message in the same locale, sent at the same time."""
        return Message(text, self.locale, self.now, self.todays)

    @lazy
    def text(self) -> str:
        """Return the message in plain characters, without its "um" and "uh"."""
        return without_hesitations(plain(self.raw), self.language)

    @lazy
    def folded(self) -> str:
        return fold(self.text)

    @lazy
    def stream(self) -> list[Token]:
        return tokenize(self.folded, self.language)

    @lazy
    def tokens(self) -> tuple[str, ...]:
        return tuple([token.text for token in self.stream])

    @lazy
    def distinct(self) -> set[str]:
        return set(self.tokens)

    @lazy
    def starts(self) -> list[int]:
        return [token.start for token in self.stream]

    @lazy
    def ends(self) -> list[int]:
        return [token.end for token in self.stream]

    @lazy
    def words(self) -> list[Token]:
        """Return the words, with their typos corrected, and the marks between clauses."""
        return to_words(self.folded, self.stream, self.language)

    @lazy
    def spellings(self) -> tuple[str, ...]:
        return tuple([word.text for word in self.words])

    @lazy
    def word_count(self) -> int:
        return sum(map(str.isalnum, self.spellings))

    @lazy
    def clauses(self) -> list[Clause]:
        return split_clauses(self.words, self.language)

    def clause_at(self, position: int) -> Clause | None:
        """Return the clause that holds a position, or else the nearest one after it."""
        index = bisect_right(self.clauses, position, key=attrgetter("end"))
        return self.clauses[min(index, len(self.clauses) - 1)] if self.clauses else None

    def part(self, start: int, end: int) -> "Message":
        """Return a stretch of the message as a message of its own. It shares this one's tokens."""
        if start == 0 and end >= len(self.text):
            return self
        part = self.with_text(self.text[start:end])
        tokens = self.stream[bisect_left(self.starts, start) : bisect_right(self.ends, end)]
        vars(part).update(text=part.raw, stream=[Token(text, at - start, to - start) for text, at, to in tokens])
        return part

    def scan(self, table: str) -> list[Phrase]:
        """Cut the words into the phrases of one table of the language's file."""
        if table not in self.found:
            self.found[table] = lexicon(self.language, table).scan(self.spellings)
        phrases: list[Phrase] = self.found[table]
        return phrases

    def may_hold(self, table: str, *tags: str) -> bool:
        """Return False if `scan` would find no phrase with one of these tags. This is much cheaper than the scan."""
        return lexicon(self.language, table).tagged(*tags).occur_in(self.spellings)

    def span_of(self, phrase: Phrase) -> tuple[int, int]:
        return self.words[phrase.at].start, self.words[phrase.at + len(phrase.words) - 1].end

    def listed(self, phrases: str | Phrases) -> Phrases:
        return self._lists[phrases]

    def before(self, position: int, phrases: str | Phrases, skipping: str = "") -> int | None:
        """Return the start of a phrase that ends just before the position, perhaps with a few of `skipping` between."""
        if (wanted := self._lists[phrases]).lasts.isdisjoint(self.distinct):
            return None
        index = bisect_right(self.ends, position)
        for _ in range(_MOST_SKIPPED + 1):
            if length := wanted.ending(self.tokens, index):
                return self.starts[index - length]
            if not (skipping and (length := self._lists[skipping].ending(self.tokens, index))):
                break
            index -= length
        return None

    def after(self, position: int, phrases: str | Phrases, skipping: str = "") -> int | None:
        """Return the end of a phrase that starts just after the position, perhaps with a few of `skipping` between."""
        if (wanted := self._lists[phrases]).firsts.isdisjoint(self.distinct):
            return None
        index = bisect_left(self.starts, position)
        for _ in range(_MOST_SKIPPED + 1):
            if length := wanted.starting(self.tokens, index):
                return self.ends[index + length - 1]
            if not (skipping and (length := self._lists[skipping].starting(self.tokens, index))):
                break
            index += length
        return None

    def follows(self, position: int, phrases: str | Phrases, skipping: str = "") -> bool:
        return self.before(position, phrases, skipping) is not None

    def precedes(self, position: int, phrases: str | Phrases, skipping: str = "") -> bool:
        return self.after(position, phrases, skipping) is not None

    def joins(self, left: int, right: int, phrases: str, skipping: str = "") -> bool:
        """Return True if one of the phrases is all that stands between two positions, but for a few of `skipping`."""
        start = self.before(right, phrases, skipping)
        return start is not None and start >= left and self.only(left, start, skipping)

    def only(self, start: int, end: int, phrases: str) -> bool:
        """Return True if all that stands between two positions is a few of these phrases, or nothing."""
        index, stop = bisect_left(self.starts, start), bisect_right(self.ends, end)
        for _ in range(_MOST_SKIPPED):
            if index >= stop or not (length := self._lists[phrases].starting(self.tokens, index)):
                break
            index += length
        return index >= stop

    def reach(self, position: int, skipping: str) -> set[int]:
        """Return where the previous token ends, and where earlier tokens end if only `skipping` lies in between."""
        skipped, index = self.listed(skipping), bisect_right(self.ends, position)
        ends = set()
        for _ in range(_MOST_SKIPPED):
            if index:
                ends.add(self.ends[index - 1])
                index -= skipped.ending(self.tokens, index)
        return ends

    def find(self, phrases: str | Phrases) -> list[tuple[int, int]]:
        """Return the spans of the phrases, in order and without overlap."""
        wanted = self._lists[phrases]
        if wanted.firsts.isdisjoint(self.distinct):
            return []
        if wanted not in self.found:
            spans: list[tuple[int, int]] = []
            for index in compress(count(), map(wanted.firsts.__contains__, self.tokens)):
                free = not (spans and self.starts[index] < spans[-1][1])
                if free and (length := wanted.starting(self.tokens, index)):
                    spans.append((self.starts[index], self.ends[index + length - 1]))
            self.found[wanted] = spans
        found: list[tuple[int, int]] = self.found[wanted]
        return found

    def holds(self, phrases: str | Phrases) -> bool:
        return not self._lists[phrases].firsts.isdisjoint(self.distinct) and bool(self.find(phrases))

    def has_in(self, clause: Clause, phrases: str) -> bool:
        spans = self.find(phrases)
        index = bisect_left(spans, (clause.start, 0))
        return index < len(spans) and spans[index][0] < clause.end

    def token_before(self, position: int) -> str:
        index = bisect_right(self.ends, position)
        return self.tokens[index - 1] if index else ""

    def token_after(self, position: int) -> str:
        index = bisect_left(self.starts, position)
        return self.tokens[index] if index < len(self.tokens) else ""

    def is_content(self, token: str) -> bool:
        """Return True if a token is meaningful, unlike punctuation or a word such as "the" or "please"."""
        return token[:1].isalnum() and token not in self._lists["vocabulary.small"].singles

    def is_all(self, start: int, end: int) -> bool:
        """Return True if there is no meaningful word outside a span."""
        content = self._content
        return not content or (start <= content[0].start and content[-1].end <= end)

    @lazy
    def _content(self) -> list[Token]:
        return list(compress(self.stream, map(self.is_content, self.tokens)))


class _Lists(dict[str | Phrases, Phrases]):
    """Maps names to a language's word lists. Phrases that are given in the place of a name stand for themselves."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, name: str | Phrases) -> Phrases:
        return self.setdefault(name, listed(self._language, name)) if isinstance(name, str) else name


_lists_of = cache(_Lists)


def once_per_message(work: Callable[Concatenate[Message, _P], _T]) -> Callable[Concatenate[Message, _P], _T]:
    """Keep a function's result with the message, so that readers share it and it goes when the message does."""

    @wraps(work)
    def get(message: Message, /, *args: _P.args, **options: _P.kwargs) -> _T:
        if (key := (work, args, *options.items())) not in message.found:
            message.found[key] = work(message, *args, **options)
        result: _T = message.found[key]
        return result

    return get
