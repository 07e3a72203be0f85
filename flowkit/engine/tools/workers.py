"""Tells a worker that died in the middle of a call from one that is only frozen, and may still finish the call.

A lapsed lease does not tell them apart. Only the operating system can, so a worker on another machine or in another
container is never known to have ended.
"""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

from flowkit.state.interrupts import Interrupt

calls_in_progress: dict[object, str] = {}
"""Each effect that is running in this process has its asyncio task here, with the id of its call."""


def this_worker() -> str:
    return f"process {os.getpid()} on {_machine()}"


def may_be_running(worker: str | None, call_id: str | None) -> bool:
    if not worker:
        return False
    if worker == this_worker():
        return call_id in list(calls_in_progress.values())
    process, _, machine = worker.partition(" on ")
    if machine != _machine():
        return True
    import psutil

    try:
        return bool(psutil.Process(int(process.removeprefix("process "))).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def is_running(item: Interrupt) -> bool:
    return item.running and may_be_running(item.worker, item.tool_call_id)


@cache
def _machine() -> str:
    """Name the scope within which process ids are unique. On Linux, that is one boot and one PID namespace."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text("ascii")[:8]
        return f"{socket.gethostname()} ({boot}-{os.stat('/proc/self/ns/pid').st_ino})"
    return socket.gethostname()
