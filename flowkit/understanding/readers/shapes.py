"""Works out what an author's regular expression accepts, and puts loosely typed text into that shape."""

import re
from collections.abc import Callable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

_SEPARATORS = "- ./_:#"
_ATOM = re.compile(
    r"(\(\?(?:P?<\w+>|<?[=!]|[a-zA-Z-]*[:)])|\[(?:\\.|[^]\\])+]|\\[pP]\{\w+}|\\.|.)([?*+]\??|\{[\d,]+})?", re.S
)
_REPEATED_GROUP = re.compile(r"\((?:\?:)?([^()?][^()]*)\)\{(\d)}")
_OPTIONAL = ("?", "*", "{0", "{,")
_MARK = "flowkit_separator_"


class Shape:
    def __init__(self, pattern: str) -> None:
        self.fits = _matcher(f"^(?:{pattern})$") or _matcher(pattern) or (lambda text: False)
        self.loose = sum(self.fits(case("q" * size)) for size in range(1, 13) for case in (str.lower, str.upper)) > 2
        """The pattern takes plain words, so a match says nothing about what the customer meant."""
        self.prose = any(self.fits(text) for text in ("Ab cd", "some more words", "Some More Words"))
        """The pattern takes several words, as one for free text does."""
        self.is_partial = pattern.startswith("^") != pattern.endswith("$")
        """The pattern only says how a value begins, or how it ends."""
        required = [atom for atom, count in _ATOM.findall(pattern) if not count.startswith(_OPTIONAL)]
        self.needs_digit = {"(", "|"}.isdisjoint(pattern) and not {r"\d", "[0-9]"}.isdisjoint(required)
        """Every value has a digit. This is False for any pattern with a group or an alternative."""
        self.occurs = _matcher(pattern) or self.fits
        self._marked, self._separators = _without_separators(pattern)
        self._fits_compact = _matcher(f"(?i)^(?:{self._marked})$") or (lambda text: False)

    def repair(self, typed: str) -> str | None:
        """Return the text with the case and the separators that the pattern wants, or None if it cannot fit."""
        if value := self._recased(typed):
            return value
        compact = "".join(filter(str.isalnum, typed))
        return self._recased(self._separated(compact)) if self._fits_compact(compact) else None

    def _recased(self, text: str) -> str | None:
        return next(filter(self.fits, (text, text.upper(), text.lower(), text.title())), None)

    def _separated(self, compact: str) -> str:
        try:
            match = re.fullmatch(self._marked, compact, re.IGNORECASE)
        except (re.error, FutureWarning):
            # The syntax is pydantic's own, such as \p{L}.
            return compact
        for index, separator in reversed(list(enumerate(self._separators))):
            if match and (place := match.start(f"{_MARK}{index}")) >= 0:
                compact = compact[:place] + separator + compact[place:]
        return compact


shape_of = lru_cache(maxsize=256)(Shape)


def _matcher(pattern: str) -> Callable[[str], bool] | None:
    """Compile a pattern, with pydantic's own engine if possible, which takes linear time for any pattern."""
    for engine in ("rust-regex", "python-re"):
        try:
            return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine=engine)).isinstance_python
        except SchemaError:
            continue
    return None


def _without_separators(pattern: str) -> tuple[str, list[str]]:
    """Return the pattern with an empty group for each separator, so that a match shows where they belong."""
    parts, separators = [], list[str]()
    for atom, count in _ATOM.findall(_REPEATED_GROUP.sub(lambda m: f"(?:{m[1]})" * int(m[2]), pattern)):
        if not (separator := _separator(atom)):
            parts.append(atom + count)
        elif not count.startswith(_OPTIONAL):
            parts.append(f"(?P<{_MARK}{len(separators)}>)")
            separators.append(separator)
    return "".join(parts), separators


def _separator(atom: str) -> str:
    if atom[0] not in "[\\":
        return atom if atom in _SEPARATORS and atom != "." else ""
    fits = _matcher(f"^{atom}$")
    if not fits or any(map(fits, "aAzZ019")):
        return ""
    return next(filter(fits, _SEPARATORS), "")
