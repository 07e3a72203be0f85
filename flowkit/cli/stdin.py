"""This module reads lines from standard input, each with the id of the question on screen when it was begun."""

import asyncio
import os
import select
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress

if sys.platform != "win32":
    import termios

_LONGEST_LINE = 1_000_000

Line = tuple[str, str | None]


class Input:
    """A reader for a pipe, a file or a Windows console.

    A line is not read until the one before it has been answered, so a script can answer each question in turn.
    """

    def __init__(self) -> None:
        self.question_id: str | None = ""
        self.begun = b""
        """The part of the next line that has been typed so far. It must be shown again after the prompt."""

    def ask(self, question_id: str) -> None:
        """Note that a question is about to be printed, so that lines begun from now on answer it."""
        self.question_id = question_id

    async def lines(self) -> AsyncIterator[Line]:
        """Yield the lines. Each is read on a daemon thread, so that waiting for one never keeps the process alive."""
        if sys.stdin is None:
            return
        loop = asyncio.get_running_loop()
        # The thread must not block on sys.stdin itself, which Python locks when it exits.
        source = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        lines: asyncio.Queue[Line] = asyncio.Queue()

        def read() -> None:
            line, seen = "", self.question_id
            with suppress(OSError):
                line = source.read(1)
                if not source.isatty():  # A console's line may have begun before the question was shown.
                    seen = self.question_id
                if line not in ("", "\n"):
                    line += (rest := source.readline(_LONGEST_LINE))
                    while len(rest) == _LONGEST_LINE and not rest.endswith("\n"):
                        rest = source.readline(_LONGEST_LINE)
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(lines.put_nowait, (line, seen))

        while True:
            threading.Thread(target=read, daemon=True).start()
            line, seen = await lines.get()
            if not line:
                source.close()
                return
            yield line.removesuffix("\n"), seen


class Keyboard(Input):
    """A reader for a Unix terminal, which holds a line back until Enter. `ask` fetches what is typed so far."""

    def __init__(self) -> None:
        super().__init__()
        self._file = sys.stdin.fileno()
        self._lines: asyncio.Queue[Line | None] = asyncio.Queue()
        self._begun_at: str | None = None

    def ask(self, question_id: str) -> None:
        self._read()
        with suppress(termios.error, OSError):  # The terminal has closed.
            usual, unbuffered = termios.tcgetattr(self._file), termios.tcgetattr(self._file)
            unbuffered[3] &= ~termios.ICANON
            unbuffered[6][termios.VMIN] = unbuffered[6][termios.VTIME] = 0
            termios.tcsetattr(self._file, termios.TCSANOW, unbuffered)
            try:
                self._add(os.read(self._file, _LONGEST_LINE))
            finally:
                termios.tcsetattr(self._file, termios.TCSANOW, usual)
        super().ask(question_id)

    async def lines(self) -> AsyncIterator[Line]:
        loop = asyncio.get_running_loop()
        loop.add_reader(self._file, self._read)
        try:
            while line := await self._lines.get():
                yield line
        finally:
            loop.remove_reader(self._file)

    def _read(self) -> None:
        """Take every line that has been entered, without waiting."""
        while select.select([self._file], [], [], 0)[0]:
            typed = b""
            with suppress(OSError):
                typed = os.read(self._file, _LONGEST_LINE)
            if not typed:
                asyncio.get_running_loop().remove_reader(self._file)
                self._lines.put_nowait(None)
                return
            self._add(typed)

    def _add(self, typed: bytes) -> None:
        if not self.begun:
            self._begun_at = self.question_id
        *entered, self.begun = (self.begun + typed).split(b"\n")
        for line in entered:
            self._lines.put_nowait((line.decode(errors="replace"), self._begun_at))
            self._begun_at = self.question_id


def standard_input() -> Input:
    return Keyboard() if sys.platform != "win32" and sys.stdin is not None and sys.stdin.isatty() else Input()
