"""Reads the case files, whose notation README.md describes."""

import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).with_name("cases")

_SETTING = re.compile(r"\[(\w+)(?: ([\w-]+))?\](?: (.+?)\s+=> (.+))?")
_STEP = re.compile(r"([-+]|\s+>) (.+?)\s+=> (.+)")


@dataclass
class Step:
    messages: list[str]
    expectations: list[list[str]]
    """Each must hold after the last message, and holds if any of its alternatives does."""


@dataclass
class Case:
    file: str
    line: int
    bot: str
    locale: str | None
    lead_in: Step | None
    negative: bool
    steps: list[Step] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.file}:{self.line}"


def read_cases() -> list[Case]:
    return [case for path in sorted(FOLDER.glob("*.txt")) for case in _read(path)]


def _read(path: Path) -> list[Case]:
    cases, setting = [], None
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if match := _SETTING.fullmatch(line):
            setting = match[1], match[2], _step(match[3], match[4]) if match[3] else None
        elif setting and (match := _STEP.fullmatch(line)):
            mark, messages, expected = match.groups()
            if mark in "+-":
                cases.append(Case(path.name, number, *setting, negative=mark == "-"))
            cases[-1].steps.append(_step(messages, expected))
        else:
            raise ValueError(f"{path.name}:{number} is neither a comment, a setting nor a case under a setting.")
    return cases


def _step(messages: str, expected: str) -> Step:
    return Step(_split(messages, " > "), [_split(expectation, " or ") for expectation in _split(expected, ";")])


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]
