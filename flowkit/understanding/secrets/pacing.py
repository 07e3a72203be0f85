"""Paces the search of long texts, so that they cannot slow other conversations.

A thread alone would not do that. Python code holds the interpreter's lock for 5 ms at a time, and a turn needs that
lock again after each of its many waits. So the search runs on a thread that also sleeps after every short slice of
work. The more searches there are, the longer each one sleeps, and together they use a fixed share of one core.

Code that loops over a whole text goes through `paced`, or calls `rest`. Both do nothing outside `run_paced`.
"""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from time import perf_counter, sleep, thread_time
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

_T = TypeVar("_T")

LONG_TEXT = 1000
"""The search of a text with more characters than this is paced."""
_SHARE_OF_A_CORE = 1 / 4
_SLICE_SECONDS = 0.0003
_TURN_SECONDS = 0.005
"""The rest of a turn reads and stores the text unpaced, so each search counts this many extra seconds of work."""
_MOST_THREADS = 32


class _Pace:
    def __init__(self, threads: CapacityLimiter) -> None:
        self._threads = threads
        self._paid_until = thread_time() - _TURN_SECONDS
        self.slice_end = 0.0

    def sleep(self) -> None:
        worked = thread_time() - self._paid_until
        sleep(worked * (max(self._threads.borrowed_tokens, 1) / _SHARE_OF_A_CORE - 1))
        self._paid_until, self.slice_end = thread_time(), perf_counter() + _SLICE_SECONDS


_pace: ContextVar[_Pace | None] = ContextVar("flowkit_pace", default=None)
_threads: RunVar[CapacityLimiter] = RunVar("flowkit_paced_threads")
"""Searches have their own limit on threads, so that no tool waits for a thread that a search is using."""


async def run_paced(search: Callable[[], _T], length: int) -> _T:
    """Run a search of `length` characters: at once if they are few, and otherwise in slices on a thread."""
    if length <= LONG_TEXT:
        return search()
    if (threads := _threads.get(None)) is None:
        _threads.set(threads := CapacityLimiter(_MOST_THREADS))

    def run() -> _T:
        _pace.set(pace := _Pace(threads))
        result = search()
        pace.sleep()
        return result

    return await to_thread.run_sync(run, limiter=threads)


def rest() -> None:
    """Sleep if this is a paced search that has used up its slice."""
    if (pace := _pace.get()) and perf_counter() > pace.slice_end:
        pace.sleep()


def paced(items: Iterable[_T]) -> Iterable[_T]:
    """Return the items, with a `rest` before each one and after the last."""
    return _resting(items) if _pace.get() else items


def _resting(items: Iterable[_T]) -> Iterator[_T]:
    for item in items:
        rest()
        yield item
    rest()
