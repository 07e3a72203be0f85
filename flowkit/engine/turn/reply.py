"""What the bot says in a turn."""

from collections.abc import Sequence
from typing import Any

from flowkit.engine.turn.events import EventLog
from flowkit.engine.turn.interrupts import Interrupts
from flowkit.state.secrets import scrub
from flowkit.state.text import storable


class ReplyWriter:
    def __init__(self, log: EventLog, interrupts: Interrupts) -> None:
        self._log, self._interrupts = log, interrupts
        self._preface: list[str] = []
        self.spoke = False

    @property
    def has_preface(self) -> bool:
        return bool(self._preface)

    def preface(self, text: str) -> None:
        """Begin the next message with this text, so that a reason and its question arrive together."""
        if text and text not in self._preface:
            self._preface.append(scrub(text))

    def drop_preface(self) -> None:
        """Drop the preface, as when "I've changed that" is no longer true because the new value has failed."""
        self._preface.clear()

    def say(self, text: str = "", choices: Sequence[str] = (), **details: Any) -> None:
        """Send the preface and the text as one message. With no text, send only the preface, if there is one.

        While an operator has the conversation, the message is kept on the hold and sent when they release it.
        """
        if text := " ".join(filter(None, (*self._preface, text))):
            if (hold := self._interrupts.hold) and hold.taken_at:
                self._interrupts.update(hold, withheld=(*hold.withheld, storable(text)))
                note = f"The customer has not been told yet, and will be at the hand-back: {text}"
                self._log.note(note, withheld=True)
            else:
                self._log.emit("message", "customer", role="bot", text=text, choices=list(choices) or None, **details)
            self.spoke = True
        self._preface.clear()

    def say_interim(self, text: str) -> None:
        """Send a progress message, such as "One moment", which does not count as the turn's reply."""
        if text.strip() and not self._interrupts.hold:
            self._log.emit("message", "customer", role="bot", text=text, interim=True)
