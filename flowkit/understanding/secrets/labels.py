"""Finds PINs, passwords and security codes: those that the customer labels, and bare ones where one is expected."""

import re
from collections.abc import Collection, Iterator

from flowkit.state.secrets import MASK
from flowkit.understanding.secrets.fields import Patterns, declared_by
from flowkit.understanding.secrets.pacing import paced, rest
from flowkit.understanding.secrets.words import WORD, Secret, SecretKind, Text, digits_in, listed, mentions, pattern

PIN_LENGTHS = range(4, 9)
LABELS = "code pin password"
"""The names of the word lists that label a secret."""

_LENGTHS = {"pin": range(4, 13), "code": range(3, 9), "password": range(4, 65)}
_LABEL = "(?P<code><code>)|(?P<pin><pin>)|(?P<password><password>)"
_SPACE = r"[\s\"'(#*>-]{0,4}+"
_BRIDGES = (
    # "PIN number is now", "password:", "PIN to", and nothing at all.
    r"(?:\s<numbers>\.?)?(?:[\s-]{0,3}+(?:<qualifiers>\.?|(?P<link><links>|[:=]{1,2})|<weak_links>|\?)){0,5}?",
    # "PIN is not".
    r"\s<links>\s<joiners>",
    # "Here is my PIN, 4821."
    r",(?=\s?[0-9]{3,8}\s?(?:$|[,.!](?![0-9])))",
    # "The PIN for my card is".
    r"\s<about>(?:\s(?!<joiners>\s<owners>)(?:[^\s.,;?!]|\.(?=\w)){1,40}+){0,6}?(?:\s(?P<link><links>)|(?P<colon>\s?:))"
    r"(?:\s<qualifiers>)?:?",
    # "You need my PIN? It's".
    r"[,.?!]\s{0,2}(?:<fillers>\s)?<links>:?",
)
_DIGITS = (
    r"(?:[0-9]{1,2}(?:(?:, ?|[ .-])[0-9]{1,2}(?![0-9]|[/][0-9])){1,11}|[0-9]{3}[ -][0-9]{3}(?![ -]?[0-9])|[0-9]++)"
    r"(?![0-9])"
)
_NUMBER = rf"{_SPACE}(?P<value>{_DIGITS})(?![:/-][0-9]|\s?<currencies>)"
_TOKEN = r"\s{0,4}+(?:\"(?P<quoted>[^\"\n]{1,100})\"|'(?P<single>[^'\n]{1,100})'(?!\w)|(?P<value>\S{1,200}+))"
_ANOTHER = r"[\s,.\"')]{1,4}+(?:<joiners corrections links owners fillers>[\s,:']{1,3}+){1,5}"
_NAMED_AFTER = r"\s<links>(?:\s<owners>){1,3}\s$"
_ENDS_IN_A_LABEL = r"(?:\s?<qualifiers>)?(?:\s?<links>\s?:?|\s?:)[\s.…]*$"
_CLAUSE_END = re.compile(r"[,;:!?\n…]|\.(?!\S)|\s-\s")
_MORE_OF_A_TOKEN = re.compile(r"[^\s.,;?\"')]|\.\S")
_LAST_WORD = re.compile(r" (\w{4,40})\.?$")
_EMAIL = re.compile(r"[^@]+@[^@]+\.[a-z]{2,}")
_COUNT = re.compile(r"[0-9]{1,2}-?(?:[0-9]{1,2}|[a-z]{0,2}|[a-z]*(?:digit|char|time)[a-z]*)")
_NEAR = 80


def find_labelled(text: Text, patterns: Patterns, *, near_card: bool) -> Iterator[Secret]:
    """Yield the secrets that have a label. With `near_card`, a word as weak as "code" labels a security code."""
    if not mentions(text, f"{LABELS} weak_code" if near_card else LABELS):
        return
    covered = 0
    for label in paced(pattern(_LABEL + "|(?P<weak><weak_code>)" * near_card).finditer(text.plain)):
        if label.start() < covered:
            continue
        kind = _kind_of(label)
        secrets = list(_after(text, label.end(), kind, patterns)) or list(_before(text, label.start(), kind))
        if kind == "password" and not secrets:
            secrets = list(_after_a_login(text, label))
        for secret in paced(secrets):
            covered = max(covered, secret.end)
            fields = declared_by(patterns, secret.value)
            if label.lastgroup == "weak" and (len(secret.value) > 4 or "code" in fields):
                continue
            # In India, a "PIN code" is a postcode.
            if not (kind == "pin" and {"pin", "pincode"} & set(fields)):
                yield secret


def asked_for(text: Text) -> SecretKind | None:
    """Return the kind of secret that a message to the customer names. If it has questions, only the last counts."""
    questions = [sentence for sentence in re.findall(r"[^.!?]+[.!?]?", text.plain[-1000:]) if sentence.endswith("?")]
    sentence = questions[-1] if questions else text.plain[-1000:]
    if label := pattern(_LABEL).search(sentence):
        return _kind_of(label)
    return "card" if pattern("<card>").search(sentence) else None


def announced(text: Text) -> SecretKind | None:
    """Return the kind of secret whose label ends the message, as in "my PIN is"."""
    ending = text.plain[-_NEAR:]
    label = mentions(text, LABELS) and pattern(f"(?:{_LABEL}){_ENDS_IN_A_LABEL}").search(ending)
    return _kind_of(label) if label else None


def find_bare(text: Text, kind: str, lengths: Collection[int], patterns: Patterns) -> Iterator[Secret]:
    """Yield the values whose clause says nothing else, as in "4821" and "that was wrong, try 4821"."""
    plain, allowed = text.plain, listed("corrections fillers links owners")
    form = r"(?<!\S)\S{4,200}+" if kind == "password" else rf"(?<![\w$€£#+])(?<![0-9][ .,:/-])(?<!\w-){_DIGITS}"
    for match in paced(pattern(form).finditer(plain)):
        start, end = match.start(), match.start() + len(match[0].rstrip(".,?"))
        value = text.typed(start, end) if kind == "password" else digits_in(match[0])
        if not (_is_odd(value) if kind == "password" else len(value) in lengths) or declared_by(patterns, value):
            continue
        before = _CLAUSE_END.split(plain[max(start - _NEAR, 0) : start])[-1]
        after = plain[end : end + _NEAR]
        if re.match(r"[ .,:/-]?[0-9]|\s?[$€£%]", after):
            continue
        if allowed.issuperset(WORD.findall(f"{before} {_CLAUSE_END.split(after)[0]}")):
            yield Secret("password" if kind == "password" else "code" if kind == "code" else "pin", start, end, value)


def corrects(text: Text) -> bool:
    return mentions(text, "corrections") or "*" in text.plain


def is_ordinary(word: str, *, alone: bool = False) -> bool:
    """Return True if a lower-case word is part of the sentence, and so is not a password.

    An everyday word that stands `alone` after "my password is" is taken for a password.
    """
    vocabulary = listed("states links vocabulary.small" + " vocabulary.everyday" * (not alone))
    is_a_state = len(word) >= 7 and word.endswith(tuple(listed("state_endings")))
    return is_a_state or vocabulary.issuperset(WORD.findall(word))


def _kind_of(label: re.Match[str]) -> SecretKind:
    return "pin" if label.lastgroup == "pin" else "password" if label.lastgroup == "password" else "code"


def _after(text: Text, position: int, kind: SecretKind, patterns: Patterns) -> Iterator[Secret]:
    """Yield the value that follows a label, and any that are joined to it: "from 4821 to 1937"."""
    secret = next(filter(None, _readings(text, position, kind, patterns)), None)
    while secret:
        rest()
        yield secret
        joiner = pattern(_ANOTHER).match(text.plain, secret.end)
        secret = _value(text, joiner.end(), kind, linked=False) if joiner else None
        secret = None if secret and declared_by(patterns, secret.value) else secret


def _readings(text: Text, position: int, kind: SecretKind, patterns: Patterns) -> Iterator[Secret | None]:
    for form in _BRIDGES:
        not_yet = r"(?![\s-]{0,3}(?:<qualifiers links weak_links>(?![0-9])|[:=?]))"
        if bridge := pattern(form + not_yet).match(text.plain, position):
            linked = bool(bridge.groupdict().get("link"))
            secret = _value(text, bridge.end(), kind, linked=linked, colon=bridge[0].endswith(":"))
            is_an_id = secret and not linked and not secret.value.isdigit() and declared_by(patterns, secret.value)
            is_an_account = secret and bridge.groupdict().get("colon") and len(digits_in(secret.value)) > 6
            yield None if is_an_id or is_an_account else secret


def _value(text: Text, position: int, kind: SecretKind, *, linked: bool, colon: bool = False) -> Secret | None:
    """Return the secret at a position. If a word such as "is" has `linked` it to its label, it may be a plain word."""
    plain = text.plain
    number = pattern(_NUMBER).match(plain, position)
    is_whole = number and (kind == "code" or not _MORE_OF_A_TOKEN.match(plain, number.end()))
    if number and is_whole and len(digits := digits_in(number[0])) in _LENGTHS[kind]:
        return Secret(kind, *number.span("value"), digits)
    if kind == "code" or not (token := pattern(_TOKEN).match(plain, position)):
        return None
    start, end = token.span(token.lastgroup or 0)
    if token.lastgroup == "value":
        end = start + len(token["value"].rstrip(".,;?"))
    typed = text.typed(start, end)
    if kind == "pin":
        found = sum(map(str.isdigit, typed)) >= (2 if linked else 4) and len(typed) >= 4 and typed[0].isalnum()
        found = found and (linked or typed[0].isdigit()) and not re.search(r"[0-9][:/-][0-9]|@|digit", typed)
    elif token.lastgroup != "value":
        found = not is_ordinary(plain[start:end]) or (linked and " " not in typed)
    elif not (found := _is_odd(typed)) and linked:
        end = _end_of_plain_words(plain, start, colon=colon)
        found = end > start
    return Secret(kind, start, end, text.typed(start, end)) if found and MASK not in typed else None


def _end_of_plain_words(plain: str, start: int, *, colon: bool) -> int:
    """Return where a password of plain words ends, or `start` if the words are only a remark."""
    following = plain[start : start + _NEAR]
    clause = _CLAUSE_END.split(following)[0]
    words = list(re.finditer(r"\S+", clause))
    if len(words) > 1 and following.startswith(":", len(clause)):  # The last word labels something else.
        words.pop()
    usual = [is_ordinary(word[0], alone=len(words) == 1) for word in words]
    if len(words) >= 4 and listed("vocabulary.small").isdisjoint(WORD.findall(clause)) and sum(usual) <= 2:
        return start + words[-1].end()
    count = usual.index(True) if True in usual else len(usual)
    if not count or len(words[0][0]) < 3 or (colon and count < len(words) and words[count][0] not in listed("joiners")):
        return start
    return start + words[count - 1].end()


def _after_a_login(text: Text, label: re.Match[str]) -> Iterator[Secret]:
    """Yield a password that follows a user name, as in "username bob password sunshine"."""
    word = _LAST_WORD.match(text.plain, label.end())
    before = text.plain[max(label.start() - _NEAR, 0) : label.start()]
    if word and not is_ordinary(word[1]) and pattern(r"<logins>:?\s(?!<joiners>)\S+\s(?:<joiners>\s)?$").search(before):
        yield Secret("password", *word.span(1), text.typed(*word.span(1)))


def _before(text: Text, position: int, kind: SecretKind) -> Iterator[Secret]:
    """Yield a secret that comes before its label, as in "4821 is my PIN"."""
    offset = max(position - _NEAR, 0)
    form = r"(?<!\S)(?P<value>\S{4,60}+)" if kind == "password" else rf"(?<![\w-])(?P<value>{_DIGITS})"
    if match := pattern(form + _NAMED_AFTER).search(text.plain[offset:position]):
        start, end = offset + match.start(), offset + match.end("value")
        value = text.typed(start, end) if kind == "password" else digits_in(match["value"])
        if _is_odd(value) if kind == "password" else len(value) in _LENGTHS[kind]:
            yield Secret(kind, start, end, value)


def _is_odd(typed: str) -> bool:
    """Return True if a token has digits, symbols or capitals where no word has them."""
    core = typed.strip("!?.,;:()\"'…")
    if len(core) < 4 or MASK in core or _EMAIL.fullmatch(core.lower()) or "://" in core:
        return False
    if _COUNT.fullmatch(core) and not core.isdigit():  # "8-12", "2nd" and "6-digit" are no passwords.
        return False
    return any(map(str.isalnum, core)) and bool(re.search(r"[0-9@#$%^&*_+=~]|\w!\w|[a-z][A-Z]", core))
