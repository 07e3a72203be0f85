"""Implements `flowkit chat --trace`: records what each turn understood and ran, and reloads a bot that changed."""

import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from flowkit.authoring.flow import Flow
from flowkit.cli.common import runtime_for
from flowkit.runtime.host import Host, Probe
from flowkit.runtime.runtime import Runtime, host_for
from flowkit.state.text import shorten
from flowkit.understanding.commands import Command
from flowkit.understanding.interpretation import Interpretation
from flowkit.understanding.rank import Ranking

_LIBRARIES = (Path(__file__).parents[1], *map(Path, map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))))


class Tracer(Probe):
    def __init__(self, app: str | None, store: str | None) -> None:
        self._app, self._store = app, store
        self._rivals: list[str] = []
        self._commands: list[str] = []
        self._nodes: list[str] = []
        self._loaded_before = set(sys.modules)
        self._modified: dict[Path, int] = {}
        self._memory: Host | None = None

    def ranked(self, ranking: Ranking) -> None:
        for interpretation in ranking.interpretations:
            verdict = f"{ranking.outcome}, as {ranking.why}" if interpretation is ranking.best else "lost"
            self._rivals.append(f"{_describe_interpretation(interpretation)} -> {verdict}")

    def understood(self, commands: Sequence[Command]) -> None:
        self._commands += map(_describe_command, commands)

    def entered(self, flow: Flow, node: str) -> None:
        self._nodes.append(f"{flow.name}.{node}")

    def take(self) -> dict[str, Any]:
        """Return what has been recorded since the last call, and clear it."""
        trace = {"rivals": self._rivals, "understood": self._commands, "nodes": self._nodes}
        self._rivals, self._commands, self._nodes = [], [], []
        return trace

    @property
    def is_stale(self) -> bool:
        return any(_modified_at(path) != stamp for path, stamp in self._modified.items())

    def load(self) -> Runtime:
        """Import the app afresh, and return its runtime. Even if that raises, `is_stale` is reset."""
        for name, module in self._own_modules().items():
            del sys.modules[name]
            with suppress(OSError):  # Python trusts a .pyc by size and whole seconds, so it can miss a quick edit.
                Path(getattr(module, "__cached__", None) or "").unlink()
        invalidate_caches()
        try:
            runtime = runtime_for(self._app, self._store, create=True)
        finally:
            paths = [*self._modified, *(Path(str(module.__file__)) for module in self._own_modules().values())]
            self._modified = {path: _modified_at(path) for path in paths}
        host = host_for(runtime)
        if host.store_url == "memory:":
            self._memory = self._memory or host
        host.configure(store=self._memory, probe=self)
        return runtime

    def _own_modules(self) -> dict[str, ModuleType]:
        return {
            name: module
            for name, module in list(sys.modules.items())
            if name not in self._loaded_before
            and (file := str(getattr(module, "__file__", ""))).endswith(".py")
            and not any(map(Path(file).is_relative_to, _LIBRARIES))
        }


def _modified_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0


def _describe_interpretation(interpretation: Interpretation) -> str:
    notes = [f"evidence: {interpretation.evidence.name.lower()}"]
    if interpretation.unexplained:
        notes.append(f"unexplained: {shorten(' '.join(sorted(interpretation.unexplained)), 80)}")
    if interpretation.doubt:
        notes.append(f"doubt: {interpretation.doubt}")
    return f"{interpretation.reason}: {', '.join(map(_describe_command, interpretation.commands))} ({'; '.join(notes)})"


def _describe_command(command: Command) -> str:
    if not is_dataclass(command):
        return command.name.title().replace("_", "")
    given = (field for field in fields(command) if field.repr and getattr(command, field.name) != field.default)
    values = (field.name if field.default is False else getattr(command, field.name) for field in given)
    return f"{type(command).__name__}({', '.join(shorten(str(value), 80) for value in values)})".removesuffix("()")
