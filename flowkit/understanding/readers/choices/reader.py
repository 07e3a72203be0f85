"""One of a field's options, or several of them, by name or by position."""

from dataclasses import replace
from typing import Any

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.choices.hours import by_hours
from flowkit.understanding.readers.choices.labels import labels_of
from flowkit.understanding.readers.choices.naming import Mention, by_name, denial_before
from flowkit.understanding.readers.choices.positions import MAX_LISTED, with_positions
from flowkit.understanding.readers.choices.rejections import with_rejections
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.negation import Subject, denial_of


def find_choices(message: Message, slot: Slot, *, asked: bool = False) -> list[Candidate]:
    """A position, "all of them" and "not the other one" mean something only when the options were just offered."""
    labels = labels_of(tuple((option.label, *option.synonyms) for option in slot.options), message.language)
    mentions = by_name(message, labels)
    if asked and not all(_is_number(option.label) for option in slot.options):
        mentions = with_positions(message, mentions, len(slot.options))
    if asked and not any(mention.whole for mention in mentions):
        timed = by_hours(message, [option.label for option in slot.options])
        mentions = [timed] if timed else mentions
    denied = _with_refusals(message, mentions)
    mentions = with_rejections(message, slot, denied)
    # "The laptop is no good" may be a complaint about the laptop, so it does not choose the phone.
    by_elimination = asked and mentions == denied
    if doubted := [m for m in mentions if not m.refused and denial_of(message, m.start, m.end, Subject.OPTION)]:
        # The doubt may reach further, as in "not uh ham or olives". Only what stands in another clause is safe.
        mentions = [m for m in mentions if not slot.many and _is_clear_of(message, m, doubted)]
    if slot.many:
        return _several(message, slot, mentions, asked=asked)
    refused = {option for m in mentions if m.refused and len(m.options) == 1 for option in m.options}
    wanted = _narrowed(
        message, [replace(m, options=m.options - refused or m.options) for m in mentions if not m.refused]
    )
    left = frozenset(range(len(slot.options))) - refused
    one_left = by_elimination and refused and not wanted and len(left) == 1
    if one_left and message.is_all(mentions[0].start, mentions[-1].end):
        wanted = [Mention(mentions[0].start, mentions[-1].end, left)]
    # Words that fit more options than a question can list are no answer.
    wanted = [m if len(m.options) <= MAX_LISTED else replace(m, options=frozenset()) for m in wanted]
    return [Candidate(m.start, m.end, tuple(_values(slot, m.options)), m.marked) for m in wanted]


def _values(slot: Slot, options: frozenset[int]) -> list[Any]:
    return [slot.options[index].value for index in sorted(options)]


def _is_number(label: str) -> bool:
    """Such as "4", "$50" or "2 nights", where the customer's "2" cannot be a position."""
    return label.lstrip("$€£# ")[:1].isdigit() and ":" not in label


def _with_refusals(message: Message, mentions: list[Mention]) -> list[Mention]:
    result: list[Mention] = []
    for mention in mentions:
        denial = denial_before(message, mention.start)
        previous = result[-1] if result else None
        if denial is not None and not (previous and denial < previous.end):
            mention = replace(mention, start=denial, refused=True)
        elif (
            previous
            and previous.refused
            and message.joins(previous.end, mention.start, "choices.nor", "stance.fillers")
        ):
            mention = replace(mention, refused=True)
        result.append(mention)
    return result


def _is_clear_of(message: Message, mention: Mention, doubted: list[Mention]) -> bool:
    return mention.end <= doubted[0].start or (
        mention.start >= doubted[-1].end
        and message.follows(mention.start, "stance.pauses", "vocabulary.small")
        and not message.follows(mention.start, "choices.nor", "stance.fillers")
    )


def _is_alternative(message: Message, mention: Mention) -> bool:
    links = "choices.breaks stance.repairs stance.to stance.from"
    return message.follows(mention.start, links, "stance.articles stance.pauses") or message.precedes(
        mention.end, links
    )


def _narrowed(message: Message, mentions: list[Mention]) -> list[Mention]:
    """Whole names say more than parts. Parts that agree are one answer: "the BA one, at 9:30"."""
    if any(mention.exact and mention.marked for mention in mentions):
        # In "my savings, to be checked", the last word is no account.
        mentions = [m for m in mentions if m.exact or _is_alternative(message, m)]
    if any(mention.whole for mention in mentions):
        named = {option for mention in mentions if mention.whole for option in mention.options}
        return [m for m in mentions if m.whole or (len(m.options) == 1 and not m.options <= named)]
    common = frozenset.intersection(*(mention.options for mention in mentions)) if mentions else frozenset()
    return [replace(mention, options=common) for mention in mentions] if common else mentions


def _several(message: Message, slot: Slot, mentions: list[Mention], *, asked: bool) -> list[Candidate]:
    """One candidate, whose value is a list in the order in which the options were offered."""
    wanted = [m for m in mentions if not m.refused and (m.whole or asked)]
    if asked and not wanted:
        wanted = _everything(message, mentions, len(slot.options))
    if not wanted:
        nothing = [span for span in message.find("choices.nothing") if asked and message.is_all(*span)]
        return [Candidate(*span, ([],), marked=False) for span in nothing[:1]]
    refused = {option for m in mentions if m.refused for option in m.options}
    sure = frozenset(option for m in wanted if len(m.options) == 1 for option in m.options) - refused
    doubtful = {m.options - refused for m in wanted if len(m.options) > 1 and not m.options & sure}
    if len(wanted) == 2 and message.joins(wanted[0].end, wanted[1].start, "stance.alternatives", "stance.fillers"):
        sure, doubtful = frozenset(), {sure}
    if len(doubtful) > 1 or not (sure or doubtful) or any(len(options) > MAX_LISTED for options in doubtful):
        return []
    lists = [sure | {option} for options in doubtful for option in sorted(options)] or [sure]
    start, end = _stretch(message, sorted({(m.start, m.end) for m in mentions + wanted}))
    return [Candidate(start, end, tuple(_values(slot, chosen) for chosen in lists), any(m.marked for m in wanted))]


def _everything(message: Message, exceptions: list[Mention], count: int) -> list[Mention]:
    """Every option, if the message is no more than "all of them" and its exceptions."""
    for start, end in message.find("choices.everything choices.both" if count == 2 else "choices.everything"):
        last = max(end, exceptions[-1].end) if exceptions else end
        if message.is_all(start, last) and denial_before(message, start) is None:
            return [Mention(start, end, frozenset({option})) for option in range(count)]
    return []


def _stretch(message: Message, spans: list[tuple[int, int]]) -> tuple[int, int]:
    """The spans from the first on, as far as nothing stands between them that another field could want."""
    start, end = spans[0]
    for next_start, next_end in spans[1:]:
        if not message.only(end, next_start, "vocabulary.small stance.pauses numbers.and"):
            break
        end = max(end, next_end)
    return start, end
