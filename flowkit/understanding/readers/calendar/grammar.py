"""Parses dates and times, by building larger roles out of smaller ones.

A form such as "day of? month_name|month_short" is a run of roles: `?` makes one optional, `|` offers a choice, and
`name=role` tells two of the same role apart. The function under a rule gives the new role's value, or None to refuse.
No role may be built from itself. That bounds the length of a match, and so keeps parsing linear.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeVar

from flowkit.understanding.readers.calendar.tokens import Roles, Token, first_words
from flowkit.understanding.readers.numbers.numerals import find_numerals
from flowkit.understanding.text.message import Message

_EDGE: Roles = {"stop": True, "edge": True}


@dataclass(slots=True)
class Scene:
    """Holds what a rule may look at besides its own parts."""

    message: Message
    tokens: Sequence[Token]
    tense: str | None = None
    """The field takes only "past" or only "future" dates."""
    is_birth_date: bool = False

    def roles(self, index: int) -> Roles:
        """Return the roles of a token. Beyond either end of the message, they are `stop` and `edge`."""
        return self.tokens[index].roles if 0 <= index < len(self.tokens) else _EDGE


@dataclass(slots=True)
class Match:
    """A match covers the tokens from `first` up to, but not including, `last`."""

    scene: Scene
    first: int
    last: int
    parts: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.parts[name]

    def __contains__(self, name: str) -> bool:
        return name in self.parts

    def get(self, name: str, default: Any = None) -> Any:
        return self.parts.get(name, default)

    def follows(self, *roles: str, skip: int = 0) -> bool:
        return not self.scene.roles(self.first - 1 - skip).keys().isdisjoint(roles)

    def precedes(self, *roles: str, skip: int = 0) -> bool:
        return not self.scene.roles(self.last + skip).keys().isdisjoint(roles)

    def opens_with(self, *roles: str) -> bool:
        return not self.scene.roles(self.first).keys().isdisjoint(roles)

    def ends_with(self, *roles: str) -> bool:
        return not self.scene.roles(self.last - 1).keys().isdisjoint(roles)

    @property
    def closes(self) -> bool:
        """Return True if no noun comes next that the match could be counting or describing."""
        return self.precedes("stop", "closer", "dash", "until", "or", "and", "at", "on", "around", "for", "zone")

    @property
    def is_between(self) -> bool:
        return self.follows("between") or (self.follows("at") and self.follows("between", skip=1))

    @property
    def span(self) -> tuple[int, int]:
        return self.scene.tokens[self.first].start, self.scene.tokens[self.last - 1].end


def link_between(left: Match, right: Match) -> Literal["until", "or"] | None:
    """Return "until" if two matches are the ends of a range, and "or" if they are neighbours in a list."""
    if left.last == right.first:
        # A hyphen between two words is no token, and an article may have swallowed the link ("del 3 al 7").
        hyphen = left.scene.message.text[left.span[1] : right.span[0]] == "-"
        return "until" if hyphen or right.opens_with("until") else None
    if right.first - left.last > 2 or (right.first - left.last == 2 and not right.follows("at", "on", "the")):
        return None
    if left.precedes("until") or (left.precedes("dash") and not left.precedes("slash")):
        return "until"
    if left.precedes("and") and left.is_between:
        return "until"
    return "or" if left.precedes("or", "and", "slash") else None


_Build = Callable[[Match], Any]
_B = TypeVar("_B", bound=_Build)


class _Rule(NamedTuple):
    role: str
    names: tuple[str, ...]
    build: _Build


_Found = tuple[str, int, Any]
"""A chart entry holds a role that starts at some token, the index after its last token, and its value."""


@dataclass(slots=True)
class _Node:
    """The forms are kept as a tree of their roles, so that a token only meets those that it can continue."""

    branches: dict[str, "_Node"] = field(default_factory=dict)
    rules: list[_Rule] = field(default_factory=list)


class Grammar:
    def __init__(self, goal: str, *, anchors: str) -> None:
        """Every match of the goal holds one of the `anchors`, so a message with none of them is not parsed."""
        self._goal = goal
        self._anchors = frozenset(anchors.split())
        self._root = _Node()

    def rule(self, role: str, *forms: str) -> Callable[[_B], _B]:
        def add(build: _B) -> _B:
            for steps in (steps for form in forms for steps in _expand(form)):
                node = self._root
                for _, step in steps:
                    node = node.branches.setdefault(step, _Node())
                node.rules.append(_Rule(role, tuple(name for name, _ in steps), build))
            return build

        return add

    def alias(self, role: str, name: str, *forms: str) -> None:
        """Add a rule whose value is that of its part called `name`."""
        self.rule(role, *forms)(itemgetter(name))

    def may_match(self, message: Message) -> bool:
        """Return False if a message has no number, and no word that can be an anchor. It need not be tokenised."""
        return bool(find_numerals(message) or message.distinct & first_words(message.language, self._anchors))

    def parse(self, scene: Scene) -> list[Match]:
        """Return the leftmost, longest matches of the goal, each with the goal as its only part.

        Between matches of one length, the one made in the fewest steps wins.
        """
        if all(self._anchors.isdisjoint(token.roles) for token in scene.tokens):
            return []
        chart: list[list[_Found]] = [[] for _ in range(len(scene.tokens) + 1)]
        # From the right, so that all that a form could continue with is known by the time it starts.
        for index in reversed(range(len(scene.tokens))):
            here = chart[index] = [(role, index + 1, value) for role, value in scene.tokens[index].roles.items()]
            for role, last, value in here:  # It grows on the way: a new role may open further forms.
                if node := self._root.branches.get(role):
                    here += _complete(node, (value,), index, last, chart, scene)
        matches: list[Match] = []
        for index, here in enumerate(chart):
            goals = [(last, value) for role, last, value in here if role == self._goal] if len(here) > 1 else []
            if goals and (not matches or index >= matches[-1].last):
                last, value = max(goals, key=itemgetter(0))
                matches.append(Match(scene, index, last, {self._goal: value}))
        return matches


def _complete(
    node: _Node, values: tuple[Any, ...], first: int, last: int, chart: list[list[_Found]], scene: Scene
) -> list[_Found]:
    made = []
    for role, names, build in node.rules:
        if (value := build(Match(scene, first, last, dict(zip(names, values, strict=True))))) is not None:
            made.append((role, last, value))
    if node.branches:
        for role, end, value in chart[last]:
            if branch := node.branches.get(role):
                made += _complete(branch, (*values, value), first, end, chart, scene)
    return made


def _expand(form: str) -> Iterator[list[tuple[str, str]]]:
    """Yield every run of (name, role) that a form allows."""
    choices = []
    for step in form.split():
        name, _, roles = step.removesuffix("?").rpartition("=")
        choices.append([(name or role, role) for role in roles.split("|")] + [None] * step.endswith("?"))
    for run in product(*choices):
        yield [step for step in run if step]
