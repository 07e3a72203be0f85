"""Reads yes and no.

A yes to a confirm may move money, so spotting the word is not enough. Every other word of the message has to be
accounted for: as politeness, an echo of the question, a remark, or a question on the side. Whatever is left over might
be a condition, and the bot asks again.
"""

from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from flowkit.state.secrets import MASK
from flowkit.understanding.intents.requests import Request, read_request
from flowkit.understanding.text.clauses import Clause, QuestionKind, sentence_spans
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, between_marks, lexicon, listed, tags
from flowkit.understanding.text.tokens import has_digit, words_of
from flowkit.understanding.text.wording import parsed

_MOST_DESCRIBING = 3
"""At most this many words may say whose address or number is asked for."""

_AGREEMENT = frozenset({"yes", "approval", "okay"})
_PADDING = frozenset({MARK, "filler", "echo", "preposition", "wish", "aside", "apology", "rethink", "remark"})
_CONTENT = frozenset({UNKNOWN, "value"})
_RESERVATIONS = frozenset({"no", "wrong", "negation", "doubt", "condition", "change", "rethink", "value", "regret"})


class _Reply(NamedTuple):
    said: list[Phrase]
    proposed: list[Phrase]
    """The customer requested these phrases, or said them in a questioning tone."""
    asked: list[Phrase]
    """These phrases only ask for information."""


def read_consent(message: Message, question: str = "") -> bool | None:
    """Return True for a clear yes with no condition, False for a no or a correction, and None for anything else.

    Given the `question`, a yes may repeat its words: "yes, cancel it" agrees to "Cancel the order?" and to no other.
    """
    reply = _parse(message, question)
    # "It works now" is no yes to a question about returning or cancelling something.
    satisfied = "yes" not in tags(reply.said) and message.holds("remarks.no_need")
    agrees = _agrees(message, reply) and not (satisfied and _is_about_undoing(question, message.language))
    answer = True if agrees else False if _refuses(reply.said) or _corrects(reply) else None
    return None if answer is False and read_request(message) is Request.PERSON else answer


def yes_stands(first: Message, rest: Message) -> bool:
    """Return True if `first` has a plain yes, and the request in `rest` says nothing against it."""
    objections = _RESERVATIONS - {"value", "change", "doubt"}
    if tags(rest.scan("consent")) & objections or Request.WAIT in tags(rest.scan("requests")):
        return False
    return bool(tags(first.scan("consent")) & {"yes", "approval"})


def read_boolean(message: Message, question: str = "") -> bool | None:
    """Read the answer to a yes-or-no field. No action depends on it alone, so a yes may come with details."""
    reply = _parse(message, question)
    stated = reply.said or reply.proposed
    found = tags(stated)
    if "doubt" in found:
        return None
    if _refuses(stated):
        # The "no" of "three times, no luck" answers nothing.
        bare = any(UNKNOWN not in tags(part) and _is_refusal(part) for part in between_marks(stated))
        return False if bare or _is_refusal(between_marks(stated)[0]) else None
    opening = next((phrase.tag for phrase in stated if phrase.tag not in _PADDING - {"remark"}), None)
    if opening == "yes" and "negation" not in found and "condition" not in tags(message.scan("boolean")):
        return True
    # "It's perfect" is no yes to "Is it damaged?".
    about_a_fault = parsed(question, message.language).holds("remarks.faults")
    if "remark" not in found and _agrees(message, reply):
        return None if about_a_fault and message.holds("remarks.verbs") and "yes" not in found else True
    return _short_answer(reply.said, message.language, question)


def _parse(message: Message, question: str) -> _Reply:
    reply = _Reply([], [], [])
    if message.partial:  # The unread part of the message could take a yes back.
        return reply
    words, echoes = message.spellings, _echoes(question, message.language)
    for number, (first, last) in enumerate(sentence_spans(words)):
        clauses = [clause for clause in message.clauses if clause.sentence == number]
        questions = ((clause.first, clause.asking) for clause in clauses if clause.asking is not QuestionKind.NOTHING)
        cut, asking = next(questions, (last, QuestionKind.NOTHING))
        if (enquiry := _enquiry(words[first:last], message.language)) is not None and first + enquiry <= cut:
            cut, asking = first + enquiry, QuestionKind.FACT
        elif number and cut == last and "?" in words[first:last] and _asks_for_a_fact(message, clauses, reply):
            cut, asking = first, QuestionKind.FACT
        stated = _phrases(words[first:cut], first, message.language, echoes)
        for clause in clauses if UNKNOWN in tags(stated) else ():
            stated = _with_remark(message, clause, stated)
        (reply.proposed if "?" in words[first:cut] and _ends_in_doubt(stated) else reply.said).extend(stated)
        rest = _phrases(words[cut:last], cut, message.language, echoes) if cut < last else []
        (reply.asked if asking is QuestionKind.FACT else reply.proposed).extend(rest)
    if "regret" in tags(reply.said):
        tag = "filler" if "yes" in tags(reply.said) and _is_about_undoing(question, message.language) else "no"
        reply.said[:] = [phrase._replace(tag=tag) if phrase.tag == "regret" else phrase for phrase in reply.said]
    return reply


def _asks_for_a_fact(message: Message, clauses: list[Clause], reply: _Reply) -> bool:
    """Recognise a question with no question word: "Breakfast is included?", or "And a bar?" after another."""
    part = message.part(clauses[0].start, clauses[-1].end) if clauses else message
    goes_on = bool(reply.asked) and part.precedes(0, "numbers.and")
    return (goes_on or part.holds("remarks.verbs")) and not part.holds("remarks.limits")


def _ends_in_doubt(stated: list[Phrase]) -> bool:
    """Return True for a question mark that is not a part of a phrase such as "why not?"."""
    return any(phrase.words == ("?",) for phrase in stated)


def _enquiry(words: tuple[str, ...], language: str) -> int | None:
    """Return the index from which a sentence only asks for facts, as in "yes, and I need their address too"."""
    if not (table := lexicon(language, "enquiry")).tagged("fact").occur_in(words):
        return None
    cut, found, limits = None, list[str](), listed(language, "remarks.limits remarks.subjects")
    for before, phrase in reversed(list(pairwise([Phrase(MARK, ()), *table.scan(words)]))):
        if phrase.tag != UNKNOWN or before.tag != "owner":
            found.append(phrase.tag)
        if phrase.tag == UNKNOWN and (found.count(UNKNOWN) > _MOST_DESCRIBING or limits.occur_in(phrase.words)):
            break
        # With nothing to show that it asks, "yes, the address" could be choosing something.
        plain = before.tag == MARK and UNKNOWN not in found and ("asking" in found or "?" in words)
        if "fact" in found and (plain or (phrase.tag == "asking" and len(phrase.words) > 1)):
            cut = phrase.at
    return cut


@lru_cache(maxsize=256)
def _echoes(question: str, language: str) -> set[tuple[str, ...]]:
    words = words_of(question, language)
    return {*zip(words), *pairwise(words)}


def _phrases(words: tuple[str, ...], offset: int, language: str, echoes: set[tuple[str, ...]]) -> list[Phrase]:
    phrases, before = [], Phrase(MARK, ("",))
    for phrase in lexicon(language, "consent").scan(words, offset):
        if phrase.tag not in (*_CONTENT, "change"):
            phrases.append(before := phrase)
            continue
        tag, run, at = phrase
        is_figure = has_digit(run[0])
        tag = "value" if tag == UNKNOWN and is_figure else tag
        # A figure, or "to savings", means something else in another place, so it must echo the word before it too.
        placed = (is_figure and len(run[0]) < 4) or before.tag == "preposition"
        forms = [before.words[-1:] + run if placed else run]
        if is_figure and before.tag in (MARK, *_AGREEMENT) and len(pair := words[at - offset :][:2]) == 2:
            forms.append(pair)  # With no word before it, the one after it will do: "yes, 60 to Joe".
        before = Phrase(tag, run, at)
        phrases.append(before if echoes.isdisjoint(forms) else Phrase("echo" if tag == UNKNOWN else "filler", run, at))
    return phrases


def _with_remark(message: Message, clause: Clause, phrases: list[Phrase]) -> list[Phrase]:
    """Account for the unknown words of a clause that only thanks, praises or explains: "the kids will love it".

    It must show by a known word that it does so, since "I decided against it" has the same form. A fragment such as
    "the blue one" may be choosing something, and a word such as "other" or "too" may be setting a condition.
    """
    own = [phrase for phrase in phrases if clause.first <= phrase.at < clause.first + len(clause.words)]
    spans = [message.span_of(phrase) for phrase in own if phrase.tag == UNKNOWN]
    if not spans:
        return phrases
    part = message.part(clause.start, clause.end)
    # "It didn't fit" says why, where "I don't want it" takes the yes back.
    explains = part.holds("remarks.reasons") and "approval" not in tags(own)
    if tags(own) & {*_RESERVATIONS, "wish"} - ({"negation"} if explains else set()):
        return phrases
    labels = part.find("secrets.pin secrets.password secrets.code secrets.card") if MASK in message.text else []
    labelled = all(any(start <= a - clause.start < end for start, end in labels) for a, _ in spans)
    if labelled and message.text[clause.end :].lstrip().startswith(MASK):
        return _as_remark(phrases, own)  # The clause only labels a secret, as "my PIN is" does.
    openers = part.find("remarks.openers remarks.reasons clauses.gratitude clauses.reason")
    subjects = part.find("remarks.subjects") if part.holds("remarks.verbs") else []
    opens = any(clause.start + start <= spans[0][0] for start, _ in (*openers, *subjects))
    friendly = "approval" in tags(own) or part.holds("remarks.friendly remarks.reasons clauses.gratitude")
    # A name or an emoji may be a value, or a protest.
    is_lower_case = all(message.text[start:end].islower() for start, end in spans)
    if not (opens and friendly and is_lower_case) or part.holds("remarks.limits"):
        return phrases
    return _as_remark(phrases, own)


def _as_remark(phrases: list[Phrase], own: list[Phrase]) -> list[Phrase]:
    return [one._replace(tag="remark") if one in own and one.tag in (UNKNOWN, "negation") else one for one in phrases]


def _agrees(message: Message, reply: _Reply) -> bool:
    if reply.proposed or tags(reply.said) - _AGREEMENT - _PADDING or tags(reply.asked) & _RESERVATIONS:
        return False
    runs = between_marks(reply.said)
    # To "Refund the toaster?", being happy with the toaster is the opposite of a yes.
    echoes = (message.span_of(phrase)[0] for phrase in reply.said if phrase.tag == "echo")
    if any(message.follows(start, "remarks.contentment", "connectives.articles") for start in echoes):
        return False
    found = {tag for run in runs for tag in _agreement(message, run)}
    # Before a question, "ok" only takes the floor.
    return bool(found - {"okay"} if reply.asked or "remark" in tags(reply.said) else found)


def _is_about_undoing(question: str, language: str) -> bool:
    return parsed(question, language).holds("choices.returns")


def _agreement(message: Message, run: list[Phrase]) -> set[str]:
    """Return the tags of a run's agreeing words. "I want a good one" has none, and "great kettle" only praises."""
    earnest = list(takewhile(lambda phrase: phrase.tag not in ("wish", "aside", "echo", "remark"), run))
    if tags(run) & {"echo", "remark"}:
        orders = message.listed("remarks.orders")
        earnest = [phrase for phrase in earnest if phrase.tag != "approval" or orders.occur_in(phrase.words)]
    return tags(earnest) & _AGREEMENT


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


def _short_answer(said: list[Phrase], language: str, question: str) -> bool | None:
    """Read an answer with no yes or no in it: "I do", "without", or "with milk" to "Would you like milk?"."""
    words = tuple(word for phrase in said for word in phrase.words)
    echoes = _echoes(question, language)
    for clause in between_marks(lexicon(language, "boolean").scan(words))[:1]:
        found = tags(phrase for phrase in clause if phrase.tag != UNKNOWN or phrase.words not in echoes)
        if not found & {UNKNOWN, "condition"} and found & {"true", "false"}:
            return "false" not in found
    return None
