"""What a customer may ask of the bot at any point, whatever the flow."""

from enum import StrEnum

from flowkit.understanding.routing.legacy import clip, scan, sentences, split_question, tokens_of
from flowkit.understanding.text.clauses import Asking
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import MARK, UNKNOWN, Phrase, between_marks, tags


class Request(StrEnum):
    """In order of precedence: "thanks, bye" is a goodbye, and "wait, go back" goes back."""

    PERSON = "person"
    START_OVER = "start_over"
    GO_BACK = "go_back"
    CANCEL = "cancel"
    SKIP = "skip"
    WHY = "why"
    REPEAT = "repeat"
    DONT_KNOW = "dont_know"
    HELP = "help"
    WAIT = "wait"
    GOODBYE = "goodbye"
    THANKS = "thanks"
    GREETING = "greeting"


# Each kind of word for a person, and the verbs that make a request of it.
_CALLED_BY = {"agent": {"wish", "contact"}, "staff": {"wish", "contact"}, "anyone": {"contact"}}
_LEADS_TO_PERSON = frozenset({"link", "wish", "contact"})
_AROUND_PERSON = frozenset({"link", "filler", "agent"})


def read_request(message: Message) -> Request | None:
    """A person may be asked for anywhere. The rest must be the whole message, which could otherwise be an answer."""
    words = tokens_of(message.folded, message.locale)
    if any(map(_asks_for_person, between_marks(scan(words, message.locale, "person")))):
        return Request.PERSON
    found = tags(scan(words, message.locale, "requests")) - {MARK, "filler"}
    if UNKNOWN in found:
        return None
    if "no" in found:
        found -= {Request.THANKS, Request.GREETING}
    return next((request for request in Request if request in found), None)


def cancels_something(message: Message) -> bool:
    """Whether the customer wants to drop something that they name, as in "I don't want the refund any more"."""
    for sentence in sentences(tokens_of(clip(message.folded), message.locale)):
        statement, _, asking = split_question(sentence, message.locale)
        wished = statement if asking is Asking.FACT else sentence
        if any(map(_cancels, between_marks(scan(wished, message.locale, "cancelling")))):
            return True
    return False


def _asks_for_person(clause: list[Phrase]) -> bool:
    order = [phrase.tag for phrase in clause]
    if "agent" in order and _AROUND_PERSON.issuperset(order):
        return True
    verbs: set[str] = set()
    negated = False
    for tag, following in zip(order, [*order[1:], "filler"], strict=True):
        # In "I need a manager discount" the person only describes the thing that is wanted.
        complete = "contact" in verbs or following not in (UNKNOWN, "negation")
        if not negated and complete and verbs & _CALLED_BY.get(tag, set()):
            return True
        if tag in _LEADS_TO_PERSON:
            verbs.add(tag)
        else:
            verbs, negated = set(), tag == "negation"
    return False


def _cancels(clause: list[Phrase]) -> bool:
    found = tags(clause)
    if UNKNOWN not in found or "other" in found:
        return False
    return (
        "unwanted" in found
        or found >= {"wish", "negation", "any_more"}
        or ("cancel" in found and "negation" not in found)
    )
