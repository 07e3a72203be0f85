"""A denial that a hesitation parts from its value, where the recogniser did not set it off or took it for a word.

"Not, uh, Friday" arrives as "not uh Friday" or "not our Friday". The words may also mean what they say, as in "not all
damaged", so such a value is neither chosen nor ruled out.
"""

from flowkit.understanding.text.message import Message


def may_be_denied(message: Message, start: int, *, moment: bool = False) -> bool:
    """Whether that is so of what starts at a position. `moment` says that it is a day or a time."""
    sound = message.before(start, "hesitating.sounds", "stance.fillers stance.pauses")
    # In capitals it is a name: "not ER, dental".
    if sound is not None and not message.text[sound : sound + 2].isupper():
        return _follows_denial(message, sound, "stance.fillers stance.pauses hesitating.sounds")
    words = "hesitating.misheard" + " hesitating.misheard_before_moments" * moment
    word = message.before(start, words, "stance.fillers")
    return word is not None and _follows_denial(message, word, "stance.fillers")


def _follows_denial(message: Message, position: int, skipping: str) -> bool:
    denied = message.follows(position, "stance.negators stance.refusals", skipping)
    return denied and not message.follows(position, "stance.not_negators", skipping)
