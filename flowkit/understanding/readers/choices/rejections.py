"""An option that is turned down by the words after it: "pepperoni is no good", "the first one won't do"."""

from dataclasses import replace

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.choices.naming import Mention
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.phrases import Phrases

_DENIALS = "choices.negators choices.negated_verbs"
_LINKS = "choices.copulas choices.adverbs"


def with_rejections(message: Message, slot: Slot, mentions: list[Mention]) -> list[Mention]:
    """A rejection reaches back along a list: "ham, cheese and olives are no good"."""
    nouns = Phrases.of(f"{slot.name} {slot.label}".replace("_", " ").split(), message.language)
    result: list[Mention] = []
    rejected = listing = False
    for mention in reversed(mentions):
        links = "choices.nor stance.pauses" if listing else "choices.nor"
        listing = rejected and message.joins(mention.end, result[-1].start, links, "stance.articles stance.pauses")
        rejected = listing or _is_rejected(message, message.after(mention.end, nouns) or mention.end)
        result.append(replace(mention, refused=True) if rejected else mention)
    return result[::-1]


def _is_rejected(message: Message, end: int) -> bool:
    end = message.after(end, "choices.stand_ins choices.slots") or end
    if message.precedes(end, "choices.rejections", "choices.adverbs"):
        return True
    copula = message.after(end, "choices.copulas", "choices.adverbs")
    if copula and message.precedes(copula, "choices.demerits", _LINKS):
        return True
    denial = message.after(end, _DENIALS, _LINKS)
    if denial and message.precedes(denial, "choices.merits", _LINKS):
        return True
    # A denial with nothing of its own to deny: "pepperoni? No thanks."
    last = message.after(end, _DENIALS, f"{_LINKS} stance.pauses choices.afterthoughts")
    return last is not None and message.only(last, len(message.text), "choices.padding")
