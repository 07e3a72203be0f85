"""Finds the secrets in one message, given what was asked and what the last messages held."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from flowkit.state.secrets import MASK, Secrecy
from flowkit.understanding.secrets import cards, labels
from flowkit.understanding.secrets.fields import Patterns, declared_by, named_for
from flowkit.understanding.secrets.pacing import paced, rest
from flowkit.understanding.secrets.words import WORD, Secret, Text, digits_in, listed, mentions, text_of, undictated

_MESSAGES_TO_WATCH = 3
"""The customer may repeat a secret for this many messages after it. Messages during a hold are not counted."""
_LONGEST_ANSWER = 1000
_MOST_SHOWN = 8
"""This many of a card number's first digits may stay unmasked, as they only name its issuer."""
_MAY_BE_A_CARD = re.compile(rf"{cards.LONG_NUMBER.pattern}|(?<![0-9+-])[2-9](?:[\W_]{{0,5}}+[0-9]){{3}}")
"""Matches every whole card number, and every first part that `_parts_of_a_card` would remember."""
_WORD_OR_NUMBER = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Context:
    patterns: Patterns = field(default_factory=dict)
    earlier: Secrecy = field(default_factory=Secrecy)
    asked: str | None = None
    """The kind of secret that the customer has just been asked for."""
    wants_number: bool = False
    """True if the customer has been asked for something that is no secret, which a bare number or code may answer."""
    held: bool = False
    any_word: bool = False
    """If True and a password is expected, even a message of one plain word is taken for the password."""
    known: Sequence[Secret] = ()
    """Secrets that were found in other ways, with their places in the message as it was written."""


@dataclass(frozen=True, slots=True)
class Masked:
    text: str
    secrets: list[Secret]
    """The secrets, with their places in the message as it was written."""
    secrecy: Secrecy
    """What to remember for the next message."""


def prepare() -> None:
    """Read the word lists of every language, so that the first customer does not wait for that."""
    mask_message("hello", Context())


def looks_harmless(raw: str) -> bool:
    """Return True if a text has no label such as "PIN" and no part of a card. Only an expected secret can be in it."""
    text = text_of(raw)
    return not (_MAY_BE_A_CARD.search(text.plain) or mentions(text, labels.LABELS))


def mask_message(raw: str, context: Context) -> Masked:
    text, earlier = text_of(raw), context.earlier
    rest()
    found = list(cards.find_cards(text, context.patterns))
    secrecy = Secrecy(patterns=earlier.patterns)
    if not found:
        found += _parts_of_a_card(text, context, secrecy)
    card = next((secret.value for secret in found if secret.kind == "card"), None)
    near_card = card is not None or earlier.kind == "code" or earlier.card_missing > 0
    found += labels.find_labelled(text, context.patterns, near_card=near_card)
    for code in paced([secret for secret in found if secret.kind == "code"] if near_card else ()):
        found += (one for one in cards.details_after(text, code.end, "", context.patterns) if one.kind == "expiry")
    found = found or list(_expected(text, context))
    for known in paced(context.known):
        _add(found, replace(known, start=bisect_right(text.ends, known.start), end=bisect_left(text.starts, known.end)))
    secrecy.card_hidden |= bool(secrecy.card_missing) and any(one.kind == "card" for one in found)
    _watch(secrecy, text, found, context)
    placed = [replace(one, start=text.starts[one.start], end=text.ends[one.end - 1]) for one in paced(found)]
    return Masked(_replace(text, found), placed, secrecy)


def after_secret_answer(raw: str, kind: str | None, earlier: Secrecy) -> Secrecy:
    """Return what to remember once the customer has answered a question for a secret, which is masked whole."""
    masked = mask_message(raw[-_LONGEST_ANSWER:], Context(earlier=earlier, asked=kind))
    if masked.secrets and (masked.secrecy.kind or masked.secrecy.card_missing):
        return masked.secrecy
    value = raw.strip()
    has_letters = not value.isdigit() and len(value.split()) == 1 and any(map(str.isdigit, value))
    digits = len(digits_in(text_of(value).plain))
    return Secrecy(
        kind="password" if kind == "password" or (has_letters and kind != "pin") else "pin",
        given=True,
        digits=0 if digits in labels.PIN_LENGTHS or not 3 <= digits <= 20 else digits,
        messages_left=_MESSAGES_TO_WATCH,
        patterns=earlier.patterns,
    )


def may_hold_bare_secret(raw: str, patterns: Patterns) -> bool:
    """Return True if the text could be an unlabelled secret, so that it matters what the customer was last asked."""
    if len(raw) > _LONGEST_ANSWER:
        return True
    text = text_of(raw)
    if not (re.search(r"[^a-z\s.,?!']", text.plain) or re.search("[a-z][A-Z]", raw)):
        return False
    return any(any(labels.find_bare(text, kind, range(3, 21), patterns)) for kind in ("pin", "password"))


def mask_cards(raw: str, patterns: Patterns) -> str:
    """Mask only card numbers and their details. PINs stay, as a tool or an operator may be giving out a new one."""
    if not cards.LONG_NUMBER.search(raw):
        return raw
    text = text_of(raw)
    if found := list(cards.find_cards(text, patterns, glued=False)):
        found += (one for one in labels.find_labelled(text, patterns, near_card=True) if one.kind == "code")
    return _replace(text, found)


def mask_link(link: str, patterns: Patterns) -> str:
    """Mask a card number or a parameter such as `pin=4821` in an attachment's link, and spare its random ids."""
    link = mask_cards(link, patterns)
    spaced = link.replace("%20", " ")
    if (shown := mask_cards(spaced, patterns)) != spaced:
        link = shown.replace(" ", "%20")
    return re.sub(r"(?<=[?&])(\w{1,40})=[^&#]*", lambda m: f"{m[1]}={MASK}" if named_for(m[1]) else m[0], link)


def says_nothing_else(masked: str) -> bool:
    """Return True if a masked message has only masks, their labels and the small words around those."""
    known = _words_around_secrets()
    # `undictated` is much quicker than `text_of`, and rules out nearly every message.
    texts = (read(masked).plain.replace("cvv2", "") for read in (undictated, text_of))
    return all(word[0] in known for text in texts for word in _WORD_OR_NUMBER.finditer(text))


@cache
def _words_around_secrets() -> frozenset[str]:
    phrases = listed("pin password code weak_code card expiry qualifiers links owners corrections")
    return frozenset([*WORD.findall(" ".join(phrases)), "here", "i", "it", "and"])


def _add(found: list[Secret], new: Secret) -> None:
    """Add a secret, unless it overlaps one in `found`. If both are of the same kind, merge them."""
    for index, old in enumerate(found):
        if old.start < new.end and new.start < old.end:
            if old.kind == new.kind:
                start, end = min(old.start, new.start), max(old.end, new.end)
                found[index] = replace(old, start=start, end=end, field=old.field or new.field)
            return
    if new.start < new.end:
        found.append(new)


def _expected(text: Text, context: Context) -> Iterator[Secret]:
    """Yield the unlabelled secrets: one that was asked for, the code of a card, or another try at the last one."""
    earlier, patterns = context.earlier, context.patterns
    kind = context.asked if context.asked in ("pin", "password", "code") else earlier.kind
    if kind == context.asked or earlier.announced:
        patterns = {}
    elif not kind or (context.wants_number and not (labels.corrects(text) and (kind != "code" or earlier.given))):
        return
    if kind == "password":
        yield from labels.find_bare(text, kind, (), patterns)
        yield from labels.find_bare(text, "pin", labels.PIN_LENGTHS, patterns) if " " in text.plain else ()
        word = text.plain.strip()
        if context.any_word and word.isalpha() and (kind == context.asked or not labels.is_ordinary(word)):
            start = text.plain.index(word)
            yield Secret("password", start, start + len(word), text.raw.strip())
    elif kind == "code" and kind != context.asked:
        card = "34" if earlier.digits == 4 else ""
        yield from cards.details_after(text, 0, card, patterns) if "/" in text.plain else ()
        yield from labels.find_bare(text, kind, {3, earlier.digits or 4}, patterns)
    else:
        lengths = range(3, 13) if kind == context.asked else {earlier.digits, *labels.PIN_LENGTHS}
        yield from labels.find_bare(text, kind, lengths, patterns)


def _watch(secrecy: Secrecy, text: Text, found: list[Secret], context: Context) -> None:
    """Record in `secrecy` which kind of secret the next messages may hold without a label."""
    earlier, last = context.earlier, {secret.kind: secret for secret in found}
    if kind := labels.announced(text):
        secrecy.kind, secrecy.announced, secrecy.messages_left = kind, True, 1
    elif secret := last.get("password") or last.get("pin") or last.get("code"):
        secrecy.kind, secrecy.given, secrecy.messages_left = secret.kind, True, _MESSAGES_TO_WATCH
        secrecy.digits = len(secret.value) if secret.kind == "code" else earlier.digits
    elif "card" in last and not secrecy.card_missing:
        secrecy.kind, secrecy.messages_left = "code", _MESSAGES_TO_WATCH
        secrecy.digits = cards.code_length(last["card"].value) if last["card"].value else 0
    elif earlier.kind and not earlier.announced and (not context.wants_number or says_nothing_else(text.raw)):
        secrecy.messages_left = earlier.messages_left - (not context.held)
        if secrecy.messages_left:
            secrecy.kind, secrecy.digits, secrecy.given = earlier.kind, earlier.digits, earlier.given


def _parts_of_a_card(text: Text, context: Context, secrecy: Secrecy) -> Iterator[Secret]:
    """Yield this message's part of a card number that spans several. `secrecy` keeps only its Luhn sum so far."""
    runs, earlier = list(paced(cards.NUMBER.finditer(text.plain))), context.earlier
    if not runs:
        return
    if earlier.card_missing and (part := _next_part(text, runs[0], context, secrecy)) is not None:
        yield from part
        return
    run = runs[-1]
    digits = digits_in(run[0])
    total = cards.usual_length(digits)
    if not 4 <= len(digits) < total or text.plain[: run.start()].endswith(("+", "-")):
        return
    if cards.is_in_an_id(text, *run.span()):
        return
    sizes = [len(group) for group in re.findall("[0-9]+", run[0])]
    grouped = len(digits) >= _MOST_SHOWN and (set(sizes) == {4} or sizes == [4, 6])
    labelled = context.asked == "card" or cards.is_labelled(text, run.start())
    bare = not (WORD.search(text.plain) or context.wants_number)
    if (labelled or grouped or bare) and not declared_by(context.patterns, run[0]):
        secrecy.card_missing, secrecy.card_digits = total - len(digits), len(digits)
        secrecy.card_sum = cards.luhn_sum(digits, secrecy.card_missing)
        dictated = len(digits) >= _MOST_SHOWN and max(sizes) <= 2
        if (labelled and (grouped or dictated or len(digits) >= 12)) or sizes == [4, 4, 4]:
            secrecy.card_hidden = True
            yield Secret("card", *run.span())


def _next_part(text: Text, run: re.Match[str], context: Context, secrecy: Secrecy) -> list[Secret] | None:
    """Return what to mask of an unfinished card number's next part, or None if the number does not go on here."""
    earlier, digits = context.earlier, ""
    for group in re.finditer("[0-9]+", run[0]):
        digits, end = digits + group[0], run.start() + group.end()
        if len(digits) >= earlier.card_missing:
            break
    if not earlier.card_hidden and declared_by(context.patterns, run[0]):
        return None
    missing, part = earlier.card_missing - len(digits), Secret("card", run.start(), end)
    checksum = (earlier.card_sum + cards.luhn_sum(digits, max(missing, 0))) % 10
    if missing == 0 and (checksum == 0 or earlier.card_hidden):
        return [part, *cards.details_after(text, end, "34", context.patterns)]
    if missing <= 0 or len(digits) < 4 or context.wants_number or WORD.search(text.plain):
        return None
    secrecy.card_missing, secrecy.card_digits, secrecy.card_sum = missing, earlier.card_digits + len(digits), checksum
    in_fours = len(digits) % 4 == earlier.card_digits % 4 == 0
    secrecy.card_hidden = earlier.card_hidden or (in_fours and secrecy.card_digits > _MOST_SHOWN)
    return [part] if secrecy.card_hidden else []


def _replace(text: Text, secrets: Iterable[Secret]) -> str:
    pieces, position = [], 0
    for secret in paced(sorted(secrets, key=lambda secret: secret.start)):
        start, end = text.starts[secret.start], text.ends[secret.end - 1]
        if start >= position:
            pieces += [text.raw[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text.raw[position:]])
