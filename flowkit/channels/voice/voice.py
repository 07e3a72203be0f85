"""The bot's side of a call: a conversation's events as sentences for the speaker."""

import asyncio
from collections.abc import Callable

from flowkit.authoring.formatting import join_words
from flowkit.authoring.locales import Locale
from flowkit.channels.voice.cues import Cue, Finish, Say
from flowkit.channels.voice.playback import Line, Playback
from flowkit.channels.voice.speakable import sentences, spoken_sentences
from flowkit.state.arrivals import can_number
from flowkit.state.events import Event

MOST_KEYS = 9


class Voice:
    def __init__(self, locale: Locale, phrase: Callable[..., str], cue: Callable[[Cue], None]) -> None:
        self.locale = locale
        self.playback = Playback()
        self.yielding = False
        """The caller has the floor, so whatever comes is kept back."""
        self.names_keys = False
        self.choices: list[str] = []
        self.last_given = 0
        """The `seq` of the last message that the speaker has had whole."""
        self._phrase, self._cue = phrase, cue
        self._owed: list[Line] = []
        self._streamed: Line | None = None
        self._rest = ""
        self._responding = False

    def hear(self, event: Event) -> None:
        if event.type == "text_start":
            self._streamed, self._rest = self._add(Line()), ""
        elif event.type == "text_delta" and self._streamed:
            complete, self._rest = sentences(self._rest + event.text, self.locale)
            self._streamed.sentences += [said for one in complete for said in spoken_sentences(one, self.locale)]
            self._give(self._streamed)
        elif event.type == "text_end" and event.data.get("discarded"):
            self._streamed = None
        elif event.type == "message" and event.role != "customer":
            self._message(event)

    def say(self, text: str) -> None:
        """Something that is no part of the transcript."""
        self._give(self._add(Line(sentences=spoken_sentences(text, self.locale))))
        self.finish()

    def owe(self, lines: list[Line]) -> None:
        self._owed += lines

    def catch_up(self) -> None:
        """Say what was kept back."""
        if self._owed and not self.yielding:
            self._give(self._add(Line()))

    def finish(self) -> None:
        if self._responding:
            self._responding = False
            self._cue(Finish())

    def stop(self) -> None:
        self.yielding, self._responding = True, False

    def _message(self, event: Event) -> None:
        line, self._streamed = self._streamed or self._add(Line()), None
        line.sentences += spoken_sentences(self._rest if line.sentences else event.text, self.locale)
        line.seq = 0 if event.interim else event.seq
        self._give(line)
        if line.seq:
            self.choices = event.choices
            self.last_given = self.last_given if self.yielding else line.seq
        if event.choices:
            self._give(self._add(Line(sentences=spoken_sentences(self._options(event), self.locale))))
        asyncio.get_running_loop().call_soon(self._pause)  # Messages that come together are one response.

    def _pause(self) -> None:
        if not self._streamed:
            self.finish()

    def _options(self, event: Event) -> str:
        """A caller sees no buttons."""
        choices = event.choices[:MOST_KEYS]
        if self.names_keys and can_number(event.choices):
            return " ".join(self._phrase("press_key", choice=one, key=key) for key, one in enumerate(choices, 1))
        plain = choices == [self._phrase("yes"), self._phrase("no")]
        if plain or all(choice.casefold() in event.text.casefold() for choice in choices):
            return ""
        return self._phrase("options", options=join_words(choices, self.locale, "or"))

    def _add(self, line: Line) -> Line:
        owed, self._owed = self._owed, []
        self.playback.lines += [*owed, line]
        for earlier in owed:
            self._give(earlier)
        return line

    def _give(self, line: Line) -> None:
        for sentence in () if self.yielding else self.playback.give(line):
            self._responding = True
            self._cue(Say(sentence))
