"""Email addresses and phone numbers."""

import re
from collections.abc import Iterator
from functools import cache

from flowkit.authoring.locales import Locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.spoken import Piece, find_pieces
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import any_of

_TYPED_EMAIL = re.compile(
    r"(?<![\w.%+'@-])'?([\w.%+-][\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})(?![\w@-]|\.+\w)"
)
_DIGIT_GROUP = re.compile(r"[\d./-]+")
_PHONE_GAP = re.compile(r"[ ()./-]{0,3}")
_DATE = re.compile(r"\d{1,2}([./-])\d{1,2}\1\d{4}|\d{4}([./-])\d{2}\2\d{2}")
_PHONE_DIGITS = range(7, 18)
# The underscore is tried first, since in some languages its name begins with that of the dash.
_SYMBOLS = {"at": "@", "dot": ".", "underscore": "_", "dash": "-", "plus": "+"}


def find_emails(message: Message, slot: Slot | None = None) -> list[Candidate]:
    found = [
        Candidate(*match.span(1), _valid_email(match[1]))
        for match in (_TYPED_EMAIL.finditer(message.text) if "@" in message.text else ())
    ]
    return found or list(_dictated_emails(message))


def _dictated_emails(message: Message) -> Iterator[Candidate]:
    if not (message.holds("contacts.at") or "@" in message.text):
        return
    address, symbols = _dictation(message.locale)
    for match in address.finditer(message.folded):
        start, end = match.span()
        # "I work at example.com" is no address, and in "jo ray at example dot com" to start at "ray" is a guess.
        introduced = message.follows(start, "contacts.at kinds.email mentions.introducers names.openers")
        if (introduced or not message.token_before(start).isalnum()) and _is_user(message, match["user"]):
            text = message.text[start:end]
            for word in reversed(list(symbols.finditer(match[0]))):
                text = text[: word.start()] + _SYMBOLS[word.lastgroup or ""] + text[word.end() :]
            yield Candidate(start, end, _valid_email(re.sub(r"[ ()\[\]]", "", text)))


def _is_user(message: Message, text: str) -> bool:
    """Unlike the "I'm" of "I'm at example.com"."""
    return message.is_content(text.split("'")[-1])


@cache
def _dictation(locale: Locale) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """An address with words for its symbols, and those words."""
    words = {name: any_of(locale.table("contacts")[name]) for name in _SYMBOLS}
    at, dot, underscore, dash, plus = (rf"(?: ?[(\[]{word}[)\]] ?| {word} )" for word in words.values())
    part = r"(?:(?:\w ){1,30}\w\b|[\w'+-]{1,64}+(?: \d{1,6}\b)?)"
    user = rf"{part}(?:(?:\.|{dot}|{underscore}|{dash}|{plus}){part}){{0,5}}"
    label = rf"[\w-]{{1,63}}+(?:{dash}\w{{1,63}}+)?"
    address = rf"(?<![\w.'@+-])(?P<user>{user})(?:{at}| ?@ ?){label}(?:(?:\.|{dot}){label}){{1,4}}"
    symbols = "|".join(rf"(?<=[ (\[])(?P<{name}>{word})(?=[ )\]])" for name, word in words.items())
    return re.compile(address), re.compile(symbols)


def _valid_email(text: str) -> tuple[str, ...]:
    from email_validator import EmailNotValidError, validate_email

    try:
        return (validate_email(text, check_deliverability=False).normalized.lower(),)
    except EmailNotValidError:
        return ()


def find_phones(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """In E.164. Marked if the number is one that its country gives out, and is written as a phone number is."""
    found = []
    for run in _digit_runs(message):
        start, end = run[0].start, run[-1].end
        digits = re.sub(r"[^\d+]", "", "".join(piece.text for piece in run))
        if len(digits) in _PHONE_DIGITS and not _DATE.search(message.text, start, end):
            # The run began inside "(415) 555 2671".
            start -= message.text[start - 1 : start] == "(" and ")" in message.text[start:end]
            if number := _phone(digits, message.locale.region):
                found.append(Candidate(start, end, (number[0],), marked=number[1]))
    return found


def _digit_runs(message: Message) -> list[list[Piece]]:
    runs: list[list[Piece]] = []
    for piece in find_pieces(message):
        if piece.text == "+":
            runs.append([piece])
        elif _DIGIT_GROUP.fullmatch(piece.text):
            if runs and _goes_on(message, runs[-1][-1], piece):
                runs[-1].append(piece)
            elif piece.text[0].isdigit():
                runs.append([piece])
    return runs


def _goes_on(message: Message, left: Piece, right: Piece) -> bool:
    dictated = left.spelled and right.spelled and right.start - left.end == 2
    return dictated or bool(_PHONE_GAP.fullmatch(message.text, left.end, right.start))


def _phone(digits: str, region: str) -> tuple[str, bool] | None:
    import phonenumbers

    try:
        # Most of the world dials 00 for abroad, and people write it so wherever they are.
        number = phonenumbers.parse(re.sub(r"^00(?=[1-9]\d{8})", "+", digits), region)
    except phonenumbers.NumberParseException:
        return None
    valid = phonenumbers.is_valid_number(number)
    # The library's ranges age, so a number of the right length will do, if it has a country code or could follow one.
    possible = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    plan = phonenumbers.PhoneMetadata.metadata_for_region(
        phonenumbers.region_code_for_country_code(number.country_code or 0)
    )
    pattern = plan and plan.general_desc and plan.general_desc.national_number_pattern
    planned = pattern and re.fullmatch(pattern, phonenumbers.national_significant_number(number))
    if valid or (possible and (planned or digits[0] == "+")):
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164), valid or digits[0] == "+"
    return None
