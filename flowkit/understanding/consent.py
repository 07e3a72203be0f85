"""Reads yes and no.

A yes to a confirm may move money, so spotting the word is not enough: every other word of the message has to be
accounted for, as politeness, as an echo of the question or as a question on the side. Whatever is left over might be
a condition, and the bot asks again.
"""

from dataclasses import dataclass
from itertools import pairwise, takewhile

from flowkit.authoring.locales import Locale
from flowkit.understanding.requests import Request, read_request
from flowkit.understanding.routing.legacy import Sentence, scan, sentences, split_question, tokens_of
from flowkit.understanding.text.clauses import Asking
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, between_marks, tags
from flowkit.understanding.text.tokens import has_digit

# Nobody answers a yes-or-no question at this length, and reading it all would hold up other conversations.
_LONGEST = 1000

_AGREEMENT = frozenset({"yes", "approval", "okay"})
_PADDING = frozenset({MARK, "filler", "echo", "preposition", "wish", "aside", "apology", "rethink"})
_CONTENT = frozenset({UNKNOWN, "value"})
_RESERVATIONS = frozenset({"no", "wrong", "negation", "doubt", "condition", "change", "rethink", "value"})


@dataclass(frozen=True, slots=True)
class _Reply:
    said: list[Phrase]
    """What the customer stated."""
    proposed: list[Phrase]
    """What they asked for, or said in a questioning tone."""
    asked: list[Phrase]
    """What they only wanted to know."""


def read_consent(message: Message, question: str = "") -> bool | None:
    """True for a clear yes with no condition, False for a no or a correction, and None for anything else.

    Given the `question`, a yes may repeat its words: "yes, cancel it" agrees to "Cancel the order?" and to no other.
    """
    reply = _parse(message, question)
    answer = True if _agrees(reply) else False if _refuses(reply.said) or _corrects(reply) else None
    return None if answer is False and read_request(message) is Request.PERSON else answer


def read_boolean(message: Message, question: str = "") -> bool | None:
    """The answer to a yes-or-no field. Nothing is released by it, so a yes may bring details along."""
    reply = _parse(message, question)
    stated = reply.said or reply.proposed
    found = tags(stated)
    if "doubt" in found:
        return None
    if _refuses(stated):
        return False
    opening = next((phrase.tag for phrase in stated if phrase.tag not in _PADDING), None)
    if opening == "yes" and "negation" not in found and not _is_conditional(message):
        return True
    if _agrees(reply):
        return True
    return _short_answer(reply.said, message.locale, question)


def _parse(message: Message, question: str) -> _Reply:
    locale, reply = message.locale, _Reply([], [], [])
    if len(message.text) > _LONGEST:
        return reply
    echoes = _echoes(question, locale)
    for sentence in sentences(tokens_of(message.folded, locale)):
        statement, rest, asking = split_enquiry(sentence, locale) or split_question(sentence, locale)
        stated = _phrases(statement, locale, echoes)
        (reply.proposed if any(one.words == ("?",) for one in stated) else reply.said).extend(stated)
        (reply.asked if asking is Asking.FACT else reply.proposed).extend(_phrases(rest, locale, echoes))
    return reply


def _echoes(question: str, locale: Locale) -> set[tuple[str, ...]]:
    words = tokens_of(question, locale)
    return {*zip(words), *pairwise(words)}


def _phrases(words: tuple[str, ...], locale: Locale, echoes: set[tuple[str, ...]]) -> list[Phrase]:
    phrases, before = [], Phrase(MARK, ("",))
    for tag, run, _ in scan(words, locale, "consent"):
        phrase = Phrase("value" if tag == UNKNOWN and has_digit(run[0]) else tag, run)
        # A value, or "to savings", means something else in another place, so it must echo the word before it too.
        placed = phrase.tag == "value" or before.tag == "preposition"
        echoed = phrase.tag in (*_CONTENT, "change") and (before.words[-1:] + run if placed else run) in echoes
        phrases.append(Phrase("echo" if phrase.tag == UNKNOWN else "filler", run) if echoed else phrase)
        before = phrase
    return phrases


def _agrees(reply: _Reply) -> bool:
    if reply.proposed or tags(reply.said) - _AGREEMENT - _PADDING or tags(reply.asked) & _RESERVATIONS:
        return False
    # "I want a good one" and "you said it was good" approve of nothing, and "the kettle is good" only of a kettle.
    found = {tag for clause in between_marks(reply.said) for tag in tags(takewhile(_is_in_earnest, clause))}
    # Before a question, "ok" only takes the floor.
    return bool(found & (_AGREEMENT - {"okay"} if reply.asked else _AGREEMENT))


def _is_in_earnest(phrase: Phrase) -> bool:
    return phrase.tag not in ("wish", "aside", "echo")


def _refuses(said: list[Phrase]) -> bool:
    parts = between_marks(said)
    others = [clause for clause in parts if not _is_refusal(clause)]
    if len(others) == len(parts):
        return False
    if not any(tags(clause) & {"yes", "approval"} for clause in others):
        return True
    # "No, that's right" and "yes, no sugar" could go either way, but not "no, Friday. That would be great".
    return _is_refusal(parts[0]) and bool(tags(said) & {*_CONTENT, "change"})


def _is_refusal(clause: list[Phrase]) -> bool:
    order = [phrase.tag for phrase in clause if phrase.tag not in _PADDING and phrase.tag != "okay"]
    found = set(order)
    if not order:
        return False
    if order[0] == "no":
        # With no comma, "no good reason" and "no that's right" are anybody's guess.
        return order[1:] not in (["yes"], ["approval"], ["doubt"])
    if "doubt" in found:
        return False
    if "wrong" in found:
        return "negation" not in found
    if "negation" in found:
        # "That's not right" and "not Tuesday" refuse, but "the email did not come" is about something else.
        return not found & {*_CONTENT, "change", "yes"} or clause[0].tag == "negation"
    return order[-1] == "no"


def _corrects(reply: _Reply) -> bool:
    found = tags(reply.said) | tags(reply.proposed)
    if "change" in found:
        return not any(tags(clause) >= {"change", "negation"} for clause in between_marks(reply.said))
    if found & {"doubt", "yes", "approval"} or not found & _CONTENT:
        return False
    if "value" in found and found & {"wish", "apology"} and "okay" not in found:
        return True
    return "rethink" in found or found >= {"apology", "wish"}


def _is_conditional(message: Message) -> bool:
    return "condition" in tags(scan(tokens_of(message.folded, message.locale), message.locale, "boolean"))


def _short_answer(said: list[Phrase], locale: Locale, question: str) -> bool | None:
    """Answers with no yes or no in them: "I do", "without", and "with milk" to "Would you like milk?"."""
    words = tuple(word for phrase in said for word in phrase.words)
    echoes = _echoes(question, locale)
    for clause in between_marks(scan(words, locale, "boolean"))[:1]:
        found = tags(phrase for phrase in clause if phrase.tag != UNKNOWN or phrase.words not in echoes)
        if not found & {UNKNOWN, "condition"} and found & {"true", "false"}:
            return "false" not in found
    return None


def split_enquiry(words: tuple[str, ...], locale: Locale) -> Sentence | None:
    """Cut off closing clauses that only ask for facts, in whatever form: "yes, and I need their address too"."""
    phrases = scan(words, locale, "enquiry")
    start, cut = len(words), None
    found: set[str] = set()
    for before, phrase in reversed(list(pairwise([Phrase(MARK, ()), *phrases]))):
        if phrase.tag == UNKNOWN and before.tag != "owner":
            break
        start -= len(phrase.words)
        found.add(phrase.tag)
        # With nothing to show that it asks, "yes, the address" could be choosing something.
        if before.tag == MARK and "fact" in found and ("asking" in found or "?" in words):
            cut = start
    if cut is None or split_question(words[:cut], locale).question:
        return None
    return Sentence(words[:cut], words[cut:], Asking.FACT)
