"""Replacing personal values with made-up ones of the same shape, each the same throughout, so that it still replays."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from itertools import count
from random import Random
from string import ascii_uppercase, digits
from typing import Any

from flowkit.authoring.formatting import say_value
from flowkit.authoring.locales import Locale
from flowkit.authoring.slots import Kind
from flowkit.state.secrets import Secrecy
from flowkit.testing.transcripts import prose
from flowkit.testing.transcripts.lines import SPOKEN, Line
from flowkit.understanding.readers.contacts import find_emails, find_phones
from flowkit.understanding.readers.dates import find_dates
from flowkit.understanding.readers.names import find_names
from flowkit.understanding.secrets.cards import luhn_sum
from flowkit.understanding.secrets.fields import Patterns, named_for
from flowkit.understanding.secrets.finding import Context, mask_message
from flowkit.understanding.secrets.words import Secret
from flowkit.understanding.text.message import Message

# Keys and field names, in lower case with underscores.
_PEOPLE = "customer|client|user|guest|patient|holder|recipient|passenger|member|person|contact|payee|owner"
_NAME = re.compile(rf"(first|last|full|given|family|middle|sur|nick|{_PEOPLE})_?name|^({_PEOPLE})$|holder")
_ADDRESS = re.compile(r"(?<!mail_)(?<!ip_)address|street")
_CODE = re.compile(
    r"post_?code|postal|zip|ssn|passport|iban|licen[cs]e|plate|registration|^vin$"
    r"|(account|card|policy|member|tax|user)_?(n|id)|^(account|card|policy)$"
)
_BIRTH = re.compile(r"birth|(^|_)dob$|born")

_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_FIGURES = re.compile(r"(?<!\d)\d(?:[ ().-]{0,2}\d)*")
_GAP = re.compile(r"([().-]? [ ().-]?)")
_MOST_GROUPS = 6
"""How many groups of digits one value is written in, as in +33 1 23 45 67 89."""
_DAY = r"\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}"
_HARMLESS = re.compile(rf"({_DAY})( \d\d?)?|\d{{1,9}}\.\d\d?|(0|[1-9]\d?)\.\d+")
"""Dates and decimals, but not a phone number with one dot in it, such as 415.5550123."""
_WRITTEN = ("customer", "operator")
_STAND_INS = {"card": "4000000000000002", "expiry": "01/30", "password": "Example-1"}
_KEPT_APART = 7
"""So many digits make a phone, card or account number. Its last ones are the same however it is written."""
_NAMES = ("Avery", "Blake", "Casey", "Devon", "Ellis", "Finley", "Harper", "Jordan", "Morgan", "Quinn", "Riley")


class Disguise:
    def __init__(self, locale: Locale, now: datetime, patterns: Patterns) -> None:
        self._locale, self._now, self._patterns = locale, now, patterns
        self._made_up: set[str] = set()
        self._random = Random(0)
        self._words: dict[str, str] = {}
        self._numbers: dict[str, str] = {}
        self._answers: set[str] = set()
        self._births: dict[date, date] = {}
        self._names = (name + "son" * round_ for round_ in count() for name in _NAMES)

    def answered(self, key: str, value: Any, kind: Kind) -> None:
        """A value that the bot read in a message."""
        self._answers.add(_digits(str(value)))
        self.learn(key, value, kind)

    def learn(self, key: str, value: Any, kind: Kind | None = None) -> None:
        """By a field's type, or by what it is called."""
        key = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
        if isinstance(value, dict):
            personal = re.search(_PEOPLE, key) or any(re.search("mail|phone|address|birth", name) for name in value)
            for name, item in value.items():
                inherited = _ADDRESS.search(key) and not re.search("country|postal|zip|post_?code", name)
                self.learn("full_name" if name == "name" and personal else key if inherited else name, item)
        elif isinstance(value, list):
            for item in value:
                self.learn(key, item, kind)
        elif _BIRTH.search(key):
            with suppress(ValueError):
                self._born(date.fromisoformat(str(value)[:10]))
        elif not isinstance(value, str) or kind is Kind.CHOICE or "@" in value:
            return
        elif (secret := named_for(key)) in ("pin", "code", "password") and value.strip("*"):
            self._stand_in(Secret(secret, 0, 0, value))
        elif _CODE.search(key) and any(map(str.isdigit, value)):
            self._code(value)
        elif (_ADDRESS.search(key) and len(value) > 3) or (kind is Kind.PLACE and any(map(str.isdigit, value))):
            self._words.setdefault(_key(value), f"{len(self._words) + 1} Example Street")
            for street in re.findall(r"[^\W\d_]{2,}(?: [^\W\d_]{2,})+", value):  # As it may be named alone.
                self._words.setdefault(_key(street), "Example Street")
        elif kind is Kind.NAME or _NAME.search(key) or (key == "name" and kind):
            for word in re.findall(r"[^\W\d_]{2,}", value):
                self._words[_key(word)] = self._words.get(_key(word)) or next(self._names)

    def apply(self, lines: Sequence[Line]) -> list[Line]:
        lines = list(self._without_secrets(lines))
        for line in lines:
            self.learn("", line.data)
            if line.kind in _WRITTEN:
                self._learn_from_prose(self._message(line.text))
            if line.kind == "customer":
                for name in (name for name in find_names(self._message(line.text)) if name.marked):
                    self.learn("name", name.values[0], Kind.NAME)
        known = sorted(self._words, key=len, reverse=True)
        patterns = (r"[\s,.-]{0,3}".join(map(re.escape, words.split())) for words in known)
        finder = re.compile(rf"(?<![^\W_])(?:{'|'.join(f'({one})' for one in patterns) or '(?!)'})(?![^\W_])", re.I)
        emails: dict[str, str] = {}

        def email(match: re.Match[str]) -> str:
            return emails.setdefault(match[0].lower(), f"person{len(emails) + 1}@example.com")

        def word(match: re.Match[str]) -> str:
            new = self._words[known[(match.lastindex or 1) - 1]]
            return new.lower() if match[0].islower() else new

        def change(text: str) -> str:
            return finder.sub(word, _FIGURES.sub(self._figures, _EMAIL.sub(email, text)))

        changed = []
        for line in lines:
            text = self._written_out(line.text) if line.kind in _WRITTEN else line.text
            text = change(text) if line.kind in SPOKEN else "user-1" if line.kind == "user_id" else text
            changed.append(replace(line, text=text, data=_each_text(line.data, change)))
        return changed

    def remaining(self, lines: Sequence[Line]) -> list[str]:
        """Words of people and tools that were not replaced, and that may yet be personal."""
        texts = [line.text for line in lines if line.kind in _WRITTEN]
        for line in lines:
            texts += _texts_in(line.data)
        made_up = " ".join([*self._words.values(), *self._made_up, "Example Street"]).lower()
        known, endings = set(made_up.split()), tuple(self._numbers.values())
        texts = [_FIGURES.sub(lambda m: "" if _digits(m[0]).endswith(endings) else m[0], text) for text in texts]
        found = prose.notable(re.sub(r"person\d+@example\.com", "", text) for text in texts)
        return list(dict.fromkeys(word for word in found if word.lower() not in known))

    def _without_secrets(self, lines: Sequence[Line]) -> Iterator[Line]:
        """A conversation may have been stored before its secrets were masked, and an operator may quote one."""
        earlier = Secrecy()
        for line in lines:
            text = line.text
            if line.kind in _WRITTEN:
                masked = mask_message(text, Context(self._patterns, earlier))
                earlier, end = masked.secrecy, len(text)
                for secret in sorted(masked.secrets, key=lambda secret: secret.start, reverse=True):
                    # A card in plain digits is replaced later, as every long number is.
                    is_plain = secret.kind == "card" and secret.value == text[secret.start : secret.end]
                    if secret.end <= end and not is_plain:
                        text, end = text[: secret.start] + self._stand_in(secret) + text[secret.end :], secret.start
            yield replace(line, text=text)

    def _stand_in(self, secret: Secret) -> str:
        """A made-up secret, which also replaces the real one wherever a tool or the bot repeats it."""
        new = _STAND_INS.get(secret.kind) or (digits[1:] * 2)[: len(secret.value)]
        if secret.value and secret.value not in self._made_up and secret.kind != "card":
            new = self._words.setdefault(_key(secret.value), new[::-1] if new == secret.value else new)
        self._made_up.add(new)
        return new

    def _learn_from_prose(self, message: Message) -> None:
        for street in prose.streets(message):
            self.learn("street", street)
        for day in prose.birthdays(message):
            self._born(day)
        for name in prose.signatures(message):
            self.learn("full_name", name)

    def _message(self, text: str) -> Message:
        return Message(text, self._locale, self._now)

    def _written_out(self, text: str) -> str:
        """With whatever was dictated, such as "ann at example dot com", put as it would be typed."""
        message = self._message(text)
        births = [one for one in find_dates(message) if self._births.keys() & set(one.values)] if self._births else []
        spans = [
            (one.start, one.end, next((str(value) for value in one.values if value in self._births), one.values[0]))
            for one in (*find_emails(message), *find_phones(message), *births)
            if one in births or (one.values and not _is_typed(message.text[one.start : one.end], text))
        ]
        text, end = message.text if spans else text, len(message.text)
        for start, stop, value in sorted(spans, reverse=True):
            if stop <= end:
                text, end = text[:start] + value + text[stop:], start
        return text

    def _born(self, day: date) -> None:
        new = self._births.setdefault(day, date(day.year, 1 if day.month != 1 else 2, 13))
        self._made_up.add(str(new))
        self._words[_key(str(day))] = str(new)
        self._words[_key(say_value(day, self._locale, self._now))] = say_value(new, self._locale, self._now)

    def _code(self, value: str) -> None:
        if sum(map(str.isdigit, value)) < _KEPT_APART:  # Longer ones are replaced wherever they are met.
            other = re.sub(r"\d", lambda _: self._random.choice(digits[1:]), value)
            other = re.sub(r"[A-Z](?=[A-Z]?$)", lambda _: self._random.choice(ascii_uppercase), other)
            self._words.setdefault(_key(value), other)

    def _figures(self, match: re.Match[str]) -> str:
        """Answers side by side, as in "AB-1234 450", are not one long number. If any part is unexplained, it is one."""
        parts = _GAP.split(match[0])  # Groups of digits, with the gaps at the odd places.
        pieces, start = [], 0
        while start < len(parts):
            ends = range(min(start + 2 * _MOST_GROUPS - 1, len(parts)), start, -2)
            end = next((end for end in ends if self._is_an_answer("".join(parts[start:end]))), None)
            if end is None:
                return self._number(match[0])
            pieces.append(("".join(parts[start:end]), "".join(parts[end : end + 1])))
            start = end + 1
        return "".join(self._number(piece) + gap for piece, gap in pieces)

    def _is_an_answer(self, text: str) -> bool:
        figures = _digits(text)
        national = figures.lstrip("0")  # A phone number is kept with its country's code.
        if len(national) >= _KEPT_APART and any(answer.endswith(national) for answer in self._answers):
            return True
        return figures in self._answers or bool(re.fullmatch(_DAY, text))

    def _number(self, text: str) -> str:
        old = _digits(text)
        if len(old) < _KEPT_APART or _HARMLESS.fullmatch(text):
            return text
        new = old[:-_KEPT_APART] + self._numbers.setdefault(old[-_KEPT_APART:], f"555{100 + len(self._numbers):04}")
        if len(old) > 13:  # A card, whose check digit has to hold.
            new = next(
                card for last in digits if not luhn_sum(card := old[0].ljust(len(old) - 5, "0") + new[-4:] + last)
            )
        fill = iter(new)
        return re.sub(r"\d", lambda _: next(fill), text)


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _key(text: str) -> str:
    return " ".join(re.split(r"[\s,.-]+", text.lower())).strip()


def _is_typed(value: str, text: str) -> bool:
    """Whether a text has an address or a number in the plain form in which it is replaced."""
    return value in text and bool(_EMAIL.fullmatch(value) or _FIGURES.fullmatch(value.lstrip("+(")))


def _texts_in(data: Any) -> list[str]:
    if isinstance(data, dict | list | tuple):
        return [text for item in (data.values() if isinstance(data, dict) else data) for text in _texts_in(item)]
    return [data] if isinstance(data, str) else []


def _each_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {name: _each_text(item, change) for name, item in data.items()}
    if isinstance(data, Iterable) and not isinstance(data, str):
        return [_each_text(item, change) for item in data]
    if type(data) is int:
        return int(change(str(data)))
    return change(data) if isinstance(data, str) else data
