"""Finds card numbers by their issuer's prefix, their length and the Luhn check, and the details that follow them."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from flowkit.understanding.secrets.fields import Patterns, declared_by
from flowkit.understanding.secrets.pacing import paced
from flowkit.understanding.secrets.words import Secret, Text, digits_in, listed, pattern

NUMBER = re.compile(r"[0-9]++(?:[\s.,/_·•-]{1,5}+[0-9]++)*+")
"""Matches groups of digits, with whatever people put between them."""
LONG_NUMBER = re.compile(r"\d(?:[\W_]{0,5}+\d){12}")
"""Every card number that is written in digits matches this."""

# Each issuer's prefixes, with the lengths of its numbers. The first length is the usual one.
_ISSUERS = {
    "4": (16, 13, 19),  # Visa
    "5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720": (16,),  # Mastercard
    "3[47]": (15,),  # American Express
    "30[0-5]|3095|3[689]": (14, 16, 19),  # Diners Club
    "352[89]|35[3-8]": (16, 17, 18, 19),  # JCB
    "6011|64[4-9]|65|62|81[0-7]|220[0-4]": (16, 17, 18, 19),  # Discover, UnionPay and Mir
    "50|5[6-8]|6[037]|82|9792": (16, 18, 19),  # Maestro, Elo, RuPay and Troy
}
_ISSUER = re.compile("|".join(f"({prefixes})" for prefixes in _ISSUERS))
_LENGTHS = tuple(_ISSUERS.values())
_LAYOUTS = (
    *((4, 4, 4, 4), (4, 6, 5), (4, 6, 4), (8, 8), (4, 3, 3, 3)),
    *((4, 4, 4, last) for last in (3, 2, 1)),
    *((4, 4, 4, 4, last) for last in (3, 2, 1)),
)
_MOST_GLUED = 8
"""An expiry date and a code that are typed straight after the number have at most this many digits."""
_NEAR = 40
_LONGEST_ID = 128
_GROUP = re.compile("[0-9]+")
_IBAN = re.compile(r"(?<![a-z0-9])[a-z]{2}[0-9]{2}(?: ?[a-z0-9]{4}){2,7}(?: ?[a-z0-9]{1,3}(?![a-z0-9]))?")
_HEX_ID = re.compile(
    r"(?<![a-z0-9])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?:(?<=_)[a-f]|(?=[a-f]*+[0-9]++[a-f]))[0-9a-f]{13,128}+)(?![a-z0-9])"
)
"""Matches a UUID or a hexadecimal token, but not a mere word such as "cc" before a number."""

_BETWEEN = r"[\s,;.:=#|/()'-]{0,5}+"
_DATE = r"(?:0?[1-9]|1[0-2]) ?[/.-] ?(?:20)?[0-9]{2}"
_SMALL_WORDS = "expiry links weak_links owners joiners qualifiers fillers"
_EXPIRY = (
    rf"{_BETWEEN}(?:<{_SMALL_WORDS}>{_BETWEEN}){{0,6}}?(?:(?P<date>{_DATE})"
    rf"|<expiry>{_BETWEEN}(?P<named>(?:0[1-9]|1[0-2]) ?[0-9]{{2}})|(?P<spaced>(?:0[1-9]|1[0-2]) [0-9]{{2}})(?= [0-9]))"
    r"(?![0-9]|[/-][0-9]{1,2}(?![0-9]))"
)
_CODE = rf"{_BETWEEN}(?:<joiners>{_BETWEEN})??(?P<code>[0-9]{{3,4}}|[0-9](?:,? [0-9]){{2,3}}|[0-9] [0-9]{{2}})"
_LATER_DATE = rf"[^0-9]{{1,60}}?(?:{_DATE}|<expiry>{_BETWEEN}[a-z]{{3,10}}\.? (?:20)?[0-9]{{2}})(?![0-9/-])"
"""Matches an expiry date that comes after the holder's name, or that names its month."""
_GOES_ON = r"[0-9]|[ .,:/-][0-9]{1,2}(?![0-9/])|[ -][0-9]{3}|\s?<currencies>"
_LABELLED = r"<card>(?:[\s:=#'.,_-]{0,3}+<qualifiers links numbers>){0,3}[\s:=#'\"(.,_-]{0,4}$"


def find_cards(text: Text, patterns: Patterns, *, glued: bool = True) -> Iterator[Secret]:
    """Yield each card number, and then any expiry date and security code that follow it.

    Without `glued`, digits inside an id such as "call_4f…" are left alone, unless a word calls them a card.
    """
    if not LONG_NUMBER.search(text.plain):
        return
    accounts = {place for match in paced(_IBAN.finditer(text.plain)) for place in _account_number(match)}
    for run in paced(NUMBER.finditer(text.plain)):
        if len(run[0]) < 13:
            continue
        labelled = is_labelled(text, run.start())
        for start, end, digits in _candidates(text.plain, run, labelled=labelled):
            if start in accounts or not (glued or labelled or _stands_alone(text.plain, start, end)):
                continue
            if is_in_an_id(text, start, end):
                continue
            if _is_something_else(text, start, end, digits, patterns, labelled=labelled and start == run.start()):
                continue
            typed = text.typed(start, end)
            as_typed = digits_in(typed) == digits and re.fullmatch("[0-9 -]+", typed)
            yield Secret("card", start, end, typed if as_typed else digits)
            yield from details_after(text, end, digits, patterns)


def details_after(text: Text, position: int, card: str, patterns: Patterns) -> Iterator[Secret]:
    """Yield the expiry date and the unlabelled security code that follow a number, in either order."""
    if expiry := _expiry_at(text, position):
        position = expiry.end
    elif card and (later := pattern(_LATER_DATE).match(text.plain, position)):
        position = later.end()
    code = pattern(_CODE).match(text.plain, position)
    digits = digits_in(code["code"]) if code else ""
    if code and len(digits) in (3, code_length(card)) and not pattern(_GOES_ON).match(text.plain, code.end()):
        yield Secret("code", *code.span("code"), digits)
        expiry = expiry or _expiry_at(text, code.end())
    if expiry and not declared_by(patterns, expiry.value):
        yield expiry


def is_in_an_id(text: Text, start: int, end: int) -> bool:
    """Return True if the digits are part of a random token, whose letters may even spell a label such as "cb"."""
    tokens = _HEX_ID.finditer(text.plain, max(start - _LONGEST_ID, 0), end + _LONGEST_ID)
    return any(token.start() <= start and end <= token.end() for token in tokens)


def is_labelled(text: Text, start: int) -> bool:
    """Return True if the words before `start` name a payment card."""
    before = text.plain[max(start - _NEAR, 0) : start]
    return bool(pattern(_LABELLED).search(before)) and not pattern("<other_cards>").search(before)


def usual_length(digits: str) -> int:
    """Return the usual length of card numbers that begin with these digits, or 0 if none do."""
    return next(iter(_lengths(digits)), 0)


def code_length(card: str) -> int:
    return 4 if card.startswith(("34", "37")) else 3


def luhn_sum(digits: str, following: int = 0) -> int:
    """Return the Luhn sum, modulo 10, of a part of a number that has `following` more digits after it."""
    values = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits), following))
    return sum(value - 9 * (value > 9) for value in values) % 10


def _lengths(digits: str) -> Sequence[int]:
    issuer = _ISSUER.match(digits)
    return _LENGTHS[(issuer.lastindex or 1) - 1] if issuer else ()


def is_card(digits: str) -> bool:
    return len(digits) in _lengths(digits) and not luhn_sum(digits)


def _candidates(text: str, run: re.Match[str], *, labelled: bool) -> Iterator[tuple[int, int, str]]:
    """Yield the span and the digits of each card number in a run of numbers.

    One random number in ten passes the Luhn check, so only the groupings in which people write cards are tried.
    """
    groups = _groups(text, run)
    digits = [digits_in(text[start:end]) for start, end in paced(groups)]
    sizes, found = list(map(len, digits)), False
    for index, (start, end) in paced(enumerate(groups)):
        if sizes[index] >= 13 and (card := _inside(digits[index], anywhere=labelled)):
            found = True
            yield start, end, card
        for layout in _LAYOUTS if sizes[index] >= 4 else ():
            last = index + len(layout) - 1
            fits = last < len(groups) and tuple(sizes[index + 1 : last]) == layout[1:-1]
            if fits and (card := _laid_out(digits[index : last + 1], layout)):
                found = True
                yield start, groups[last][1], card
                break
    if found or len(groups) == 1:
        return
    # Any other grouping counts only if it is the whole run, or comes straight after the word "card".
    for count, total in enumerate(accumulate(sizes[:19]), 1):
        plausible = total >= 13 and (labelled or (count == len(groups) and _is_one_number(run[0], sizes)))
        if plausible and is_card(number := "".join(digits[:count])):
            yield groups[0][0], groups[count - 1][1], number
            return


def _groups(text: str, run: re.Match[str]) -> list[tuple[int, int]]:
    """Return the spans of a run's groups. A long row of single digits or pairs was dictated, and is one group."""
    spans = [group.span() for group in paced(_GROUP.finditer(text, *run.span()))]
    groups: list[tuple[int, int]] = []
    for is_short, alike in groupby(paced(spans), lambda span: span[1] - span[0] <= 2):
        row = list(alike)
        groups += [(row[0][0], row[-1][1])] if is_short and len(row) >= 6 else row
    return groups


def _inside(digits: str, *, anywhere: bool) -> str | None:
    """Return the card number in one group of digits, which may have other numbers glued to either end."""
    if len(digits) == 32 and is_card(digits[:16]) and is_card(digits[16:]):
        return digits[:16]
    if not (exact := is_card(digits)) or len(digits) > 16:
        spare = len(digits) - 15
        starts = range(min(spare + 1, _NEAR)) if anywhere else [0] * (spare <= _MOST_GLUED + 1)
        for start in (*starts, *([spare - 1, spare] if 0 < spare <= 5 else ())):
            length = usual_length(digits[start : start + 4])
            card, rest = digits[start : start + length], len(digits) - start - length
            if len(digits) > 16 and (anywhere or rest == 0 or (start == 0 and rest >= 2)) and is_card(card):
                return digits if exact else card
    return digits if exact else None


def _laid_out(groups: Sequence[str], layout: Sequence[int]) -> str | None:
    """Return the card number in groups whose inner sizes fit a layout.

    In the two usual layouts, other digits may be glued to the first group or the last.
    """
    if layout not in _LAYOUTS[:2] and (len(groups[0]), len(groups[-1])) != (layout[0], layout[-1]):
        return None
    card = "".join([groups[0][-layout[0] :], *groups[1:-1], groups[-1][: layout[-1]]])
    return card if len(card) == sum(layout) and is_card(card) else None


def _is_one_number(run: str, sizes: Sequence[int]) -> bool:
    """Return True unless the groups look like a decimal, a list, or a phone number beside another number."""
    gaps = {gap.strip() for gap in _GROUP.split(run)[1:-1]}
    has_a_phone = {10, 11} & set(sizes) or any(tuple(sizes[at : at + 3]) == (3, 3, 4) for at in range(len(sizes)))
    return gaps in ({""}, {"-"}) and not has_a_phone


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (re.search(r"\w-?$", text[max(start - 2, 0) : start]) or re.match(r"\w", text[end : end + 1]))


def _is_something_else(text: Text, start: int, end: int, card: str, patterns: Patterns, *, labelled: bool) -> bool:
    plain = text.plain
    before, after = plain[max(start - _NEAR, 0) : start], plain[end : end + _NEAR]
    if pattern(rf"{_BETWEEN}(?:<{_SMALL_WORDS}>{_BETWEEN}){{0,6}}?(?:<code>|<expiry>{_BETWEEN}{_DATE})").match(after):
        return False
    if fields := _declared(text, start, end, patterns):
        return not labelled or not listed("card").isdisjoint(fields)
    if labelled:
        return False
    is_a_fraction = plain[start:end].isdigit() and re.search(r"(?<![\w.])[0-9]{1,3}\.$", before)
    return bool(is_a_fraction) or _is_a_phone(plain[start:end], before, card)


def _declared(text: Text, start: int, end: int, patterns: Patterns) -> list[str]:
    """Return the names of the fields that the number fits: alone, with the letters around it, or group by group."""
    if not patterns:
        return []
    plain = text.plain
    before, after = plain[max(start - _NEAR, 0) : start], re.match(r"[\w-]{0,40}", plain[end : end + _NEAR])
    stop = end + len(after[0].rstrip("-") if after else "")
    leads = {len(lead[0]) for form in (r"[\w#/-]*$", r"\b[a-z]+ $") if (lead := re.search(form, before))}
    readings = [plain[start:end], *(text.typed(start - lead, stop) for lead in leads)]
    first, *others = groups = _GROUP.findall(plain, start, end)
    if others:  # Only its first group may belong to a code, as in "AB-4000 4242 4242 4242".
        readings += [text.typed(start - lead, start + len(first)) for lead in leads if lead]
    if others and (len(groups) == 2 or "," in plain[start:end]) and all(declared_by(patterns, g) for g in groups):
        readings.append(first)
    return [word for reading in readings for word in declared_by(patterns, reading)]


def _is_a_phone(number: str, before: str, card: str) -> bool:
    """Return True for a phone number. With its country code, one can be as long as the shortest card numbers."""
    if len(card) > 15 or len(digits_in(number)) > 15:
        return False
    if before.rstrip(" (").endswith(("+", "plus")):
        return True
    import phonenumbers

    try:
        return len(card) < 15 and phonenumbers.is_valid_number(phonenumbers.parse(f"+{card}"))
    except phonenumbers.NumberParseException:
        return False


def _account_number(match: re.Match[str]) -> range:
    """Return the positions of an IBAN whose check digits hold. The match may have run on into the next words."""
    groups = match[0].split(" ")
    for count in range(len(groups), 0, -1):
        iban = "".join(groups[:count])
        if len(iban) >= 15 and int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97 == 1:
            return range(match.start(), match.start() + len(iban) + count - 1)
    return range(0)


def _expiry_at(text: Text, position: int) -> Secret | None:
    match = pattern(_EXPIRY).match(text.plain, position)
    return Secret("expiry", *match.span(match.lastgroup or 0), match[match.lastgroup or 0]) if match else None
