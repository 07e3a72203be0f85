"""Where a message picks an option by its place in the list: "2", "the second one", "the last"."""

from bisect import bisect_left
from dataclasses import replace

from flowkit.understanding.readers.choices.naming import Mention
from flowkit.understanding.readers.numbers import Numeral, find_numerals
from flowkit.understanding.text.message import Message

MAX_LISTED = 100
"""A question lists this many options at most. The others can be picked by name, but not by position."""


def with_positions(message: Message, named: list[Mention], count: int) -> list[Mention]:
    count = min(count, MAX_LISTED)
    positions = [Mention(*span, frozenset({count - 1}), whole=False) for span in message.find("choices.last")]
    positions = [p for p in positions if _is_position(message, p.start, p.end, ordinal=True)]
    positions += [
        Mention(numeral.start, numeral.end, frozenset({int(numeral.value) - 1}), whole=False)
        for numeral in find_numerals(message)
        if _is_in_range(numeral, count) and _is_position(message, numeral.start, numeral.end, ordinal=numeral.ordinal)
    ]
    if count == 3:
        positions += [Mention(*span, frozenset({1}), whole=False) for span in message.find("choices.middle")]
    mentions, starts = list(named), [mention.start for mention in named]
    for position in positions:
        index = bisect_left(starts, position.end) - 1
        if index < 0 or named[index].end <= position.start:
            mentions.append(position)
        elif named[index].start >= position.start and named[index].end <= position.end and not named[index].whole:
            # A "2" that is also in a label could mean either.
            mentions[index] = replace(position, options=position.options | named[index].options)
    return sorted(mentions, key=lambda mention: mention.start)


def _is_in_range(numeral: Numeral, count: int) -> bool:
    return 1 <= numeral.value <= count and numeral.value == int(numeral.value)


def _is_position(message: Message, start: int, end: int, *, ordinal: bool) -> bool:
    """As in "the second one" and "option 2", but not in "get me two" or "the 2nd of May"."""
    if message.follows(start, "choices.position_nouns") or (ordinal and message.precedes(end, "choices.stand_ins")):
        return True
    if ordinal and (slot := message.after(end, "choices.slots")):
        return not message.precedes(slot, "stance.ruled_out")
    if ordinal and message.follows(start, "choices.position_articles"):
        dated = message.follows(start, "choices.date_prepositions", "choices.position_articles")
        following = message.token_after(end)
        return not (dated or message.is_content(following) or message.precedes(end, "numbers.of"))
    padding = "choices.padding"
    opens = message.only(0, start, padding) or message.follows(start, "choices.breaks stance.repairs")
    closes = message.only(end, len(message.text), padding) or message.precedes(end, "choices.breaks")
    # A list, such as "1, 2".
    opens = opens or (message.token_before(start) == "," and message.token_before(start - 2).isdigit())
    closes = closes or (message.token_after(end) == "," and message.token_after(end + 1).isdigit())
    return opens and closes and not message.holds("numbers.people")
