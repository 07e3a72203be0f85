"""Switching a safeguard off inside a worker, to show that the harness notices. flowkit itself has no such switch."""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from flowkit.engine.interrupts import holds
from flowkit.engine.tools import journal, workers
from flowkit.engine.tools.errors import Effect
from flowkit.runtime.transaction import Transaction
from flowkit.state.errors import LockLost
from flowkit.stores.sqlite import leases


def without_fence() -> None:
    """A worker may commit to SQLite although it has lost its lease."""
    fence = leases.fence

    def let_through(*arguments: Any, **options: Any) -> None:
        with suppress(LockLost):
            fence(*arguments, **options)

    patch.object(leases, "fence", let_through).start()


def without_journal() -> None:
    """Nothing is committed before an effect."""

    async def skip(*arguments: Any, **options: Any) -> None:
        pass

    patch.object(Transaction, "checkpoint", skip).start()


def without_doubts() -> None:
    """An effect that raised is taken not to have happened."""
    patch.object(journal, "effect_of", lambda error: Effect.NONE).start()


def without_withheld_words() -> None:
    """What the bot kept back while an operator had the conversation is dropped at the hand-back."""
    end = holds.end
    patch.object(holds, "end", lambda turn, hold, **how: end(turn, replace(hold, withheld=()), **how)).start()


def without_process_check() -> None:
    """A worker that has lost its lease is taken to have ended."""
    patch.object(workers, "may_be_running", lambda worker, call_id: False).start()


SWITCHES = {
    "fence": without_fence,
    "journal": without_journal,
    "doubts": without_doubts,
    "withheld_words": without_withheld_words,
    "process_check": without_process_check,
}
