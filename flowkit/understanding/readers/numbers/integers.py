"""Reads whole numbers, including a party that is given by its members: "me and my wife", "me and 3 friends"."""

from typing import NamedTuple

from flowkit.authoring.slots import Slot
from flowkit.understanding.readers.candidates import Candidate
from flowkit.understanding.readers.numbers.amounts import asks_for_money, contested, find_amounts
from flowkit.understanding.readers.numbers.measures import in_unit_asked, units_asked
from flowkit.understanding.readers.numbers.quantities import counts_people, find_quantities, may_count
from flowkit.understanding.readers.qualifiers import qualified
from flowkit.understanding.text.message import Message
from flowkit.understanding.text.wording import asks_about

_BEFORE_NOUN = "numbers.adjectives numbers.owners numbers.of"


class _Member(NamedTuple):
    start: int
    end: int
    heads: int


def find_integers(message: Message, slot: Slot) -> list[Candidate]:
    """Return the whole numbers. A number is marked if it counts people, since "4 people" can be nothing else."""
    if asks_for_money(slot, message.language):
        return [_whole(amount) for amount in find_amounts(message, slot)]
    priced = contested(message)
    found = [
        _whole(Candidate(one.start, one.end, (one.value,) if one.sure else (), counts_people(message, one)))
        for one in find_quantities(message)
        if one.start not in priced and may_count(message, one)
    ]
    found = in_unit_asked(message, slot, _with_party(message, found) or _implied(message))
    # Two bedrooms satisfy somebody who wants "at least two", but a party of at least two may be of any size.
    exact = asks_about(slot, "numbers.people numbers.parts") or units_asked(slot)
    least = "least" if exact or any(one.marked for one in found) else ""
    return qualified(message, slot, found, f"most over under rate others {least}")


def _whole(number: Candidate) -> Candidate:
    if any(value != int(value) for value in number.values):
        return number._replace(values=(), problem="need_whole_number")
    return number._replace(values=tuple(map(int, number.values)))


def _implied(message: Message) -> list[Candidate]:
    """Return the counts that are said without a number, such as "just me"."""
    alone = [Candidate(*span, (1,)) for span in message.find("numbers.alone")]
    none = [Candidate(*span, (0,), marked=False) for span in message.find("numbers.none") if message.is_all(*span)]
    return alone or none


def _with_party(message: Message, numbers: list[Candidate]) -> list[Candidate]:
    """Replace the numbers that count the speaker's companions by the size of the whole party."""
    speakers = [_Member(*span, 1) for span in message.find("numbers.speaker") if _is_listed(message, *span)]
    if not speakers:
        return numbers
    counted = {number.end: number for number in numbers if number.values and _counts_companions(message, number)}
    # The customer has done the sum: "4 people, me and my wife and two friends".
    if any(number.marked and number.end not in counted for number in numbers):
        return numbers
    members = [speakers[0], *(_Member(number.start, number.end, number.values[0]) for number in counted.values())]
    members += [_Member(*span, 2) for span in message.find("numbers.couples")]
    for start, end in message.find("numbers.companions numbers.several"):
        if message.reach(start, _BEFORE_NOUN) & counted.keys():
            continue
        if message.precedes(start, "numbers.several"):
            # Only the customer knows how many "my kids" are.
            return numbers
        if message.follows(start, "numbers.owners numbers.and", "numbers.adjectives"):
            members.append(_Member(start, end, 1))
    if len(members) < 2:
        return numbers
    start, end = min(members).start, max(members).end
    party = Candidate(start, end, (sum(member.heads for member in members),))
    return [*(n for n in numbers if n.end <= start), party, *(n for n in numbers if n.start >= end)]


def _is_listed(message: Message, start: int, end: int) -> bool:
    """Return True for the "me" of "me and Ann" and the "I" of "my wife and I", but not of "it is late and I need"."""
    leads_a_list = message.token_after(end) == "," and message.precedes(end + 1, "numbers.owners")
    company, links = "numbers.companions numbers.several numbers.couples", "numbers.and connectives.pauses"
    is_last = message.follows(start, "numbers.and") and message.follows(start, company, links)
    return leads_a_list or is_last or message.precedes(end, "numbers.and")


def _counts_companions(message: Message, number: Candidate) -> bool:
    if message.precedes(number.end, "numbers.companions numbers.several numbers.parts", _BEFORE_NOUN):
        return True
    following = message.token_after(number.end)
    more = not message.is_content(following) or following in message.listed("numbers.adjectives")
    return message.follows(number.start, "numbers.and") and (number.marked or more)
