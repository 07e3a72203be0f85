"""Erasing from a SQLite file that another process is reading."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import pytest

from flowkit import Agent, Runtime
from flowkit.stores.sqlite import file

pytestmark = [pytest.mark.anyio, pytest.mark.sqlite_only]

WORDS = "my neighbour is Zebediah"
# It keeps its connection after the read, so SQLite's own clean-up at the last close cannot help.
READER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("BEGIN")
print(db.execute("SELECT count(*) FROM events").fetchall(), flush=True)
input()
db.execute("COMMIT")
print(flush=True)
input()
"""
# Closing a handle on the file in the test's own process would drop SQLite's locks.
SEARCH = "import pathlib, sys; print(any(sys.argv[1].encode() in p.read_bytes() for p in pathlib.Path().glob('bot*')))"


@contextmanager
def reading(folder):
    """Gives a function that ends the read."""
    command = [sys.executable, "-c", READER, "bot.db"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:

        def finish():
            print(file=reader.stdin, flush=True)
            reader.stdout.readline()

        try:
            reader.stdout.readline()
            yield finish
        finally:
            reader.kill()


def is_on_disk(folder):
    return subprocess.check_output([sys.executable, "-c", SEARCH, WORDS], cwd=folder).strip() == b"True"


@pytest.mark.parametrize("how", ["forget", "prune"])
@pytest.mark.parametrize("survivor", ["the eraser", "an open runtime", "a later runtime"])
async def test_erasing_waits_for_no_reader_and_the_text_goes_when_the_reader_does(
    url, tmp_path, monkeypatch, how, survivor
):
    monkeypatch.setattr(file, "_BUSY_SECONDS", 60)  # Any wait for the reader would outlast the time-out below.
    async with Runtime(Agent("a"), store=url) as bot, Runtime(store=url) as eraser:
        await bot.send("c1", WORDS)
        with reading(tmp_path) as finish:
            async with asyncio.timeout(30):
                await (eraser.forget("c1") if how == "forget" else eraser.prune(timedelta()))
                await bot.send("c2", "hello")
            for name, runtime in (("the eraser", eraser), ("an open runtime", bot)):
                if name != survivor:
                    await runtime.__aexit__(None, None, None)
            assert is_on_disk(tmp_path)
            finish()
            if survivor == "a later runtime":
                async with Runtime(store=url):
                    pass
            async with asyncio.timeout(30):
                while is_on_disk(tmp_path):
                    await asyncio.sleep(0.05)


async def test_with_no_reader_the_text_is_gone_when_forget_returns(chat, tmp_path):
    await chat.send(WORDS)
    assert is_on_disk(tmp_path)
    await chat.runtime.forget("c1")
    assert not is_on_disk(tmp_path)
