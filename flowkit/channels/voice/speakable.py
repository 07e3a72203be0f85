"""This module rewrites text to be read aloud: without markup, and with amounts, dates and ids as people say them.

Plain numbers stay digits, which every synthesiser reads well in its own language.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Any

from flowkit.authoring.formatting import conventions, separators
from flowkit.authoring.locales import Locale

_Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]

_END = re.compile(r"\n|(?<![.!?…])[.!?…]++(?: ?[\"'”»)*_]++)?(?=\s++(?![$€£](?! ?\d))[^a-z])")
_ENTITY = re.compile(r"&#?\w{1,30};")
_MARKUP: list[_Rule] = [
    (re.compile(r"\s+"), " "),
    (re.compile(r"!?\[([^\[\]]*+)\]\([^()]*+\)"), r"\1"),
    (re.compile(r"<(?:mailto:)?(https?://[^<>\s]*+|[\w.+-]++@[^<>\s]++)>"), r"\1"),
    (re.compile(r"</?[A-Za-z][\w:-]*+(?: [^<>=]*+=[^<>]*+|[ /]*+)>"), " "),  # A synthesiser would obey SSML.
    (re.compile(r"^ ?(?:```\w*|#{1,6} |>+ |[-*+•] |\d{1,2}\) |[-=_*|: ]{3,}+$)"), ""),
    (re.compile(r"~~[^~]++~~"), ""),  # Text that is struck out, such as an old price, is not read.
    (re.compile(r"(?<=\w)\((s|es)\)"), r"\1"),
    (re.compile("−"), "-"),
    (re.compile(r"(?<=\d) ?\* ?(?=\d)"), " × "),
]
_STRAY: list[_Rule] = [(re.compile(r"[~<>]"), " "), (re.compile(r"[*`]|(?<!\w)_++|(?<!_)_++(?!\w)"), "")]
_SCALE = r" (?i:thousand|tausend|mil|mio|mrd|(?:[mb]|tr)ill(?:i[oóa]|[oó]n)\w{0,4})\b"
_WITH_DOLLARS = ("", "ES", "US", "EC", "SV", "PA", "PR")
"""In all other Spanish-speaking regions, "$" means the peso."""
_TIDY: list[_Rule] = [
    (re.compile(r"[()\[\]{}|]| [-–—]++ |—"), ", "),
    (re.compile(r"[\s_]+"), " "),
    (re.compile(r" ?,[ ,]++"), ", "),
    (re.compile(r",? ([.,!?:;])(?= |$)|,([.!?:;])"), r"\1\2"),
    (re.compile(r"([.!?:;]),"), r"\1"),
]
_SILENT = ("So", "Sk", "Cc", "Cf", "Co", "Cs", "Me")
_SHORT_WORD = 4
_CURRENCY_CODE = re.compile(r"(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|MXN|BRL|SEK|NOK|DKK|PLN)\b")


def sentences(text: str, locale: Locale) -> tuple[list[str], str]:
    """Return the sentences that are certainly complete, and the rest of the text."""
    found, start = [], 0
    for end in _END.finditer(text):
        before = text[max(start, end.start() - 20) : end.start()].split()
        if end[0] != "." or not (before and _sentence_continues(before, locale)):
            found.append(text[start : end.end()])
            start = end.end()
    return [one for one in found if one.strip()], text[start:]


def speakable(text: str, locale: Locale) -> str:
    return " ".join(spoken_sentences(text, locale))


def spoken_sentences(text: str, locale: Locale) -> list[str]:
    complete, rest = sentences(text, locale)
    return [said for one in (*complete, rest) if (said := _aloud(one, locale))]


def _sentence_continues(before: list[str], locale: Locale) -> bool:
    """Return True if a full stop follows an abbreviation, an initial, or the number of a day or a list item."""
    word = before[-1].lstrip("(")
    dotted = "." in conventions(locale)["date"] or len(before) == 1
    counted = dotted and word.isdigit() and len(word) < 3
    return counted or word.lower() in locale.table("aloud")["abbreviations"] or (len(word) == 1 and word.isupper())


def _aloud(text: str, locale: Locale) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    if not (text.isascii() and text.isprintable()):
        text = "".join(
            c if c == "°" or unicodedata.category(c) not in _SILENT else " " for c in text.replace("\ufe0f", "")
        )
    for pattern, replacement in (*_MARKUP, *_rules(locale), *_TIDY):
        text = pattern.sub(replacement, text)
    text = text.strip(" ,")
    if not any(map(str.isalnum, text)):
        return ""
    return text if text.rstrip("\"'”“» ")[-1] in ".!?:;…" else f"{text}."


@cache
def _rules(locale: Locale) -> list[_Rule]:
    words, (point, group) = locale.table("aloud"), separators(locale)
    signs, months = words["signs"], conventions(locale)["months"]
    units = rf"\d{{1,3}}(?:{re.escape(group)}\d{{3}}){{1,5}}|\d{{1,18}}"
    number = rf"({units})(?:[.{re.escape(point)}](\d{{1,2}}))?(?![.,]?\d|[A-Za-z])"
    pesos = locale.language == "es" and locale.region not in _WITH_DOLLARS
    symbols = "".join(symbol for symbol in words["currencies"] if not (pesos and symbol == "$"))
    currency, relations = f"([{symbols}])", words["relations"]
    to = f" {relations['-']} "

    def amount(sign: str, symbol: str, whole: str, part: str | None, scale: str | None = None) -> str:
        one, many, small_one, small_many = words["currencies"][symbol]
        if scale:
            said = f"{whole}{f'{point}{part}' if part else ''}{scale} {many}"
        else:
            cents, large = int((part or "0").ljust(2, "0")), f"{whole} {one if whole == '1' else many}"
            small = f"{cents} {small_one if cents == 1 else small_many}"
            said = large if not cents else small if whole == "0" else words["amount"].format(whole=large, part=small)
        return f"{words['minus']} {said}" if sign else str(said)

    def spelled(text: str) -> str:
        return "".join(f" {signs[c]} " if c in signs else c for c in text)

    def day(found: re.Match[str]) -> str:
        with suppress(ValueError):
            when = date.fromisoformat(found[1])
            template: str = conventions(locale)["date_with_year"]
            said = template.format(weekday="", day=when.day, month=months[when.month - 1], year=when.year).strip(" ,")
            return f"{said}, {found[2]}" if found[2] else said
        return found[0]

    def ordinal(found: re.Match[str]) -> str:
        endings = words["ordinals"]
        return found[0] + str(
            endings["teens"] if 10 < int(found[1]) < 14 else endings.get(found[1][-1], endings["other"])
        )

    rules: list[_Rule] = [
        (re.compile(r"(?<=\d) ?~ ?(?=[$€£]?\d)"), to),
        (re.compile(r"(?<![-=<>~])([<>~]) ?(?=[$€£]?\d)"), lambda m: f" {relations[m[1]]} "),
        *_STRAY,
        (re.compile(r"([$€£])(\d[\d.,]{0,24})(?:[-–][$€£]?| [-–] [$€£])(?=\d)"), rf"\1\2{to}\1"),
        (re.compile(r"(?<=\d) (?=[$€£]\d)"), ", "),  # The comma keeps two numbers from running together.
        (
            re.compile(r"\b(?:https?://|(?=www\.))(?:www\.)?([^\s?#]*[^\s?#.,!;:)/])(?:\S*[^\s.,!?;:)])?/?"),
            lambda m: spelled(m[1]),
        ),
        (re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"), lambda m: spelled(m[0])),
        (
            re.compile(rf"(?<!\w)(-?){currency}(-?) ?{number}({_SCALE})?"),
            lambda m: amount(m[1] or m[3], m[2], m[4], m[5], m[6]),
        ),
        (re.compile(rf"(?<![\w.,])(-?){number}\s?{currency}"), lambda m: amount(m[1], m[4], m[2], m[3])),
        (re.compile(r"(?<![\d:T])(\d\d?:\d\d)[-–](?=\d\d?:\d\d)"), rf"\1{to}"),
        (re.compile(r"\b(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?\b"), day),
        (
            re.compile(r"(?<![\w.,-])(?:\+\d[\d ()-]{5,20}\d|\(\d{3}\) \d{3}-\d{4})\b"),
            lambda m: _spelled_out(m[0], signs),
        ),
        (re.compile(r"(?<![\w-])(?<!\d[.,])[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*\b(?![.,]\d)"), lambda m: _code(m, words)),
        (re.compile(r"[&%]|#(?=\s?\d)"), lambda m: spelled(m[0])),
        (re.compile("(?<![A-Z])#"), ""),
    ]
    if "ordinals" in words:
        rules.append((re.compile(rf"\b(?:{'|'.join(months)}) ([12]?\d|3[01])\b(?![:.,–-]?\d| [ap]m)"), ordinal))
        rules.append((re.compile(rf"(?<![\w.,:–-])([12]?\d|3[01])(?= (?:{'|'.join(months)})\b)"), ordinal))
    return rules


def _code(found: re.Match[str], words: Mapping[str, Any]) -> str:
    """Spell out a word that looks like an id. Leave numbers, years and words like "2nd", "24-hour" and "9-5"."""
    text = found[0]
    digits = sum(map(str.isdigit, text))
    if not digits:
        return text
    if text.isdigit():
        unit = found.string[found.end() : found.end() + 12].split()[:1]
        is_money = any(word.strip(".,?!") in names for word in unit for names in words["currencies"].values())
        before = found.string[max(found.start() - 4, 0) : found.start()]
        is_money = is_money or any(map(_CURRENCY_CODE.match, (before, *unit)))
        is_code = not is_money and (
            (digits > _SHORT_WORD + 1 and not text.endswith("000"))
            or (digits > 2 and text[0] == "0")
            or (digits > _SHORT_WORD and not text.endswith("00"))
        )
    elif text.replace("-", "").isdigit():
        is_code = digits > 6 and not re.fullmatch(r"(?:19|20)\d\d-(?:19|20)\d\d", text)
    else:
        is_code = not re.fullmatch(r"\d+-?[a-z]+(?:-[a-z]+)*|\d+(?:[AP]M|[KMGT]B)|[A-Z][a-z]{2,}-\d{1,2}", text)
    return _spelled_out(text, words["signs"]) if is_code else text


def _spelled_out(text: str, signs: Mapping[str, str]) -> str:
    groups = [group for part in re.split(r"[^A-Za-z0-9]+", text) for group in _groups(part)]
    return (f"{signs['+']} " if text[0] == "+" else "") + ", ".join(" ".join(group.upper()) for group in groups)


def _groups(part: str) -> list[str]:
    """Split a long run of characters into groups of three or four, to be read with pauses between them."""
    size = 3 if len(part) % 3 == 0 or len(part) % 4 == 1 else 4
    return [part[at : at + size] for at in range(0, len(part), size)] if len(part) > 5 else [part] if part else []
