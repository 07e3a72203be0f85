"""Reads email addresses and phone numbers."""

import re
from collections.abc import Iterator
from functools import cache

from flowkit.authoring.locales import Locale
from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.spoken import Piece, find_pieces
from flowkit.understanding.text.characters import fold
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import any_of

_TYPED_EMAIL = re.compile(
    r"(?<![\w.%+'@*-])'?([\w.%+-][\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})(?![\w@-]|\.+\w)"
)
_HALF_AN_EMAIL = re.compile(r"(?<![\w.+*-])[\w.+*-]{1,64}@[\w.,@-]{0,64}|(?<!\S)@[^\W\d][\w-]{0,63}\.\w{2,9}")
_PIECE_BEFORE = re.compile(r"(?<![\w.@'-])(?P<piece>[^\W\d_]\w*?)(?P<gap> ?[._]\s?|- |[ ,])\Z")
_PIECE_AFTER = re.compile(r"(?: ?[.,] ?| )(?P<piece>[a-z]{1,3})(?![\w@'])")
_MISTYPED_COM = re.compile(r"\.(?:con|cmo|ocm|vom|xom|comm|coom)$", re.IGNORECASE)
_ENDINGS = frozenset({"com", "org", "net", "edu", "gov", "uk", "au", "nz", "za", "jp", "br", "mx", "ar"})
_DIGIT_GROUP = re.compile(r"[\d./-]+")
_PHONE_GAP = re.compile(r"[ ()./-]{0,3}")
_DATE = re.compile(r"\d{1,2}([./-])\d{1,2}\1\d{4}|\d{4}([./-])\d{2}\2\d{2}")
_EXTENSION = re.compile(r"[ .:#]{0,3}\d{1,6}\b")
_GLUED_EXTENSION = re.compile(r"(?<=\d{4})(?:x|ext\.?|#)\d{1,6}$", re.IGNORECASE)
_LONGEST_NATIONAL = 10
_PHONE_DIGITS = range(7, 18)
# The underscore is tried first, since in some languages its name begins with that of the dash.
_SYMBOLS = {"at": "@", "dot": ".", "underscore": "_", "dash": "-", "plus": "+"}


def find_emails(message: Message, slot: Slot | None = None) -> list[Candidate]:
    typed = _TYPED_EMAIL.finditer(message.text) if "@" in message.text else ()
    found = [_email(message, *match.span(1), match[1], alone=bool(slot and slot.question)) for match in typed]
    found = found or list(_dictated_emails(message))
    if not found and "@" in message.text:
        found = [Candidate(*half.span(), (), marked=False) for half in _HALF_AN_EMAIL.finditer(message.text)]
    return [one if one.values else one._replace(problem="need_whole_email") for one in found]


def _email(message: Message, start: int, end: int, address: str, *, alone: bool = False) -> Candidate:
    """Return an address. If a piece beside it may have broken off it, offer the two as one, to be checked.

    `alone` says that the question was about nothing else, such as a name.
    """
    doubt = ""
    rest, _, last = address.rpartition(".")
    if rest.rpartition(".")[2].lower() in _ENDINGS and "." in rest.partition("@")[2] and len(last) > 2:
        # After ".com" only a country can follow, so the space is missing in "jo@example.com.Thanks".
        address, end = rest, end - len(last) - 1
    elif "." in rest.partition("@")[2] and last.istitle() and not rest.rpartition(".")[2].istitle():
        address, end, doubt = rest, end - len(last) - 1, last
    if before := _piece_before(message, start, address, alone=alone):
        start, doubt = before
        address = doubt + address
    after = _PIECE_AFTER.match(message.text, message.after(end, "contacts.dot") or end)
    if after and _ends_an_address(message, after):
        end, doubt = after.end(), after["piece"]
        address += f".{doubt}" if len(doubt) > 1 else doubt
    if slip := _MISTYPED_COM.search(address):
        address, doubt = f"{address[: slip.start()]}.com", slip[0]
    return Candidate(start, end, _valid_email(address), doubt=doubt)


def _piece_before(message: Message, start: int, address: str, *, alone: bool) -> tuple[int, str] | None:
    """Return the start and the text of the first piece of "jo ray@example.com" or "jo dot ray@example.com"."""
    links = ((message.before(start, f"contacts.{name}"), _SYMBOLS[name]) for name in ("dot", "underscore", "dash"))
    said, sign = next(((at, sign) for at, sign in links if at), (start, ""))
    match = _PIECE_BEFORE.search(message.folded, max(said - 80, 0), said)
    if not match or (len(match["piece"]) > 2 and match["piece"] in fold(address).partition("@")[0]):
        return None
    ordinary = "vocabulary.small vocabulary.everyday kinds.email contacts.before_email"
    if message.follows(match.end("piece"), ordinary):
        return None
    # After other words, a word that a space sets off is more likely a surname or the end of a sentence.
    opens = not message.token_before(match.start()).isalnum() or message.follows(match.start(), "mentions.introducers")
    small = alone and match["gap"] == " " and message.text[match.start()].islower()
    if not (opens or small or sign or match["gap"].rstrip() not in ("", ".") or match["gap"] == "."):
        return None
    return match.start(), match["piece"] + (sign or match["gap"].strip().replace(",", "."))


def _ends_an_address(message: Message, match: re.Match[str]) -> bool:
    """Return True for the "uk" of "jo@example.co. uk"."""
    piece, following = match["piece"], message.token_after(match.end())
    if piece in _ENDINGS:
        return not message.is_content(following)
    ordinary = piece in message.listed("vocabulary.small vocabulary.everyday")
    return not following.isalnum() and (piece == "m" or (len(piece) == 2 and not ordinary))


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
            yield _email(message, start, end, re.sub(r"[ ()\[\]]", "", text))


def _is_user(message: Message, text: str) -> bool:
    """Return False for the "I'm" of "I'm at example.com"."""
    return message.is_content(text.split("'")[-1])


@cache
def _dictation(locale: Locale) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return patterns for an address with words for its symbols, and for those words."""
    words = {name: any_of(locale.table("contacts")[name]) for name in _SYMBOLS}
    at, dot, underscore, dash, plus = (rf"(?: ?[(\[]{word}[)\]] ?| {word} )" for word in words.values())
    part = r"(?:(?:\w ){1,30}\w\b|[\w'+-]{1,64}+(?: \d{1,6}\b)?)"
    user = rf"{part}(?:(?:\.|{dot}|{underscore}|{dash}|{plus}){part}){{0,5}}"
    label = rf"[\w-]{{1,63}}+(?:{dash}\w{{1,63}}+)?"
    address = rf"(?<![\w.'@+*-])(?P<user>{user})(?:{at}| ?@ ?){label}(?:(?:\.|{dot}){label}){{1,4}}"
    symbols = "|".join(rf"(?<=[ (\[])(?P<{name}>{word})(?=[ )\]])" for name, word in words.items())
    return re.compile(address), re.compile(symbols)


def _valid_email(text: str) -> tuple[str, ...]:
    from email_validator import EmailNotValidError, validate_email

    try:
        return (validate_email(text, check_deliverability=False).normalized.lower(),)
    except EmailNotValidError:
        return ()


def find_phones(message: Message, slot: Slot | None = None) -> list[Candidate]:
    """Return phone numbers in E.164. A number is marked if it is valid in its country, or starts with "+"."""
    found = []
    for run in _digit_runs(message):
        start, end = run[0].start, run[-1].end
        digits = re.sub(r"[^\d+]", "", "".join(piece.text for piece in run))
        if len(digits) not in _PHONE_DIGITS or _DATE.search(message.text, start, end):
            continue
        # The run began inside "(415) 555 2671".
        start -= message.text[start - 1 : start] == "(" and ")" in message.text[start:end]
        if number := _phone(digits, message.locale.region):
            found.append(_with_extension(message, Candidate(start, end, (number[0],), marked=number[1])))
        elif len(digits) > _LONGEST_NATIONAL and (abroad := _without_its_plus(digits)):
            found.append(Candidate(start, end, (abroad,), marked=False, doubt=message.text[start:end]))
        elif len(run) > 1 or (slot and slot.question):
            found.append(Candidate(start, end, (), marked=False, problem="need_whole_phone"))
    return [one for one in found if one.values] or found


def _with_extension(message: Message, phone: Candidate) -> Candidate:
    """Put a number with an extension in doubt, as E.164 has no room for the extension."""
    word_end = message.after(phone.end, "contacts.extension", "contacts.pauses")
    if not (word_end and (digits := _EXTENSION.match(message.text, word_end))):
        return phone
    return phone._replace(end=digits.end(), doubt=message.text[phone.end : digits.end()].strip(" ,("))


def _without_its_plus(digits: str) -> str | None:
    """Read a number from abroad whose country code has no "+" before it."""
    import phonenumbers

    number = _phone(f"+{digits}", "ZZ") if digits[0] not in "+0" else None
    return number[0] if number and phonenumbers.is_valid_number(phonenumbers.parse(number[0])) else None


def _digit_runs(message: Message) -> list[list[Piece]]:
    runs: list[list[Piece]] = []
    for piece in find_pieces(message):
        if glued := _GLUED_EXTENSION.search(piece.text):
            piece = piece._replace(end=piece.end - len(glued[0]), text=piece.text[: glued.start()])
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
    country = phonenumbers.region_code_for_country_code(number.country_code or 0)
    plan = phonenumbers.PhoneMetadata.metadata_for_region(country)
    pattern = plan and plan.general_desc and plan.general_desc.national_number_pattern
    planned = pattern and re.fullmatch(pattern, phonenumbers.national_significant_number(number))
    if valid or (possible and (planned or digits.startswith(("+", "00")))):
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164), valid or digits[0] == "+"
    return None
