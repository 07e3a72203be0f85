"""The CPU time of a turn, against release 0.1.0. Each version plays in its own process, and they take turns."""

import asyncio
import gc
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import process_time

from benchmarks.speed.refund import SCRIPTS, converse, with_flowkit
from benchmarks.speed.targets import Target

RELEASE = "854d87f"
ROOT = Path(__file__).parents[2]
ROUNDS, A_ROUND = 30, 10


async def measure(folder: Path, cluster: object) -> list[Target]:
    (old := folder / "release").mkdir()
    archive = subprocess.run(["git", "archive", RELEASE, "flowkit"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=old, input=archive.stdout, check=True)
    ratios = {}
    print(f"{'CPU µs a turn on SQLite':28}{'0.1.0':>8}{'now':>8}")
    with ExitStack() as stack:
        players = [stack.enter_context(_player(source, folder / f"{source.name}.db")) for source in (old, ROOT)]
        for name in SCRIPTS:
            rounds = [[_round(player, name) for player in players] for _ in range(ROUNDS + 1)]
            then, now = map(median, zip(*rounds[1:], strict=True))  # The first round warms up.
            print(f"{name:28}{then * 1e6:8,.0f}{now * 1e6:8,.0f}")
            ratios[name] = now / then
    return [Target("CPU for a turn of ordinary sentences, against 0.1.0", ratios["ordinary sentences"], at_most=0.5)]


def _player(source: Path, store: Path) -> subprocess.Popen[str]:
    """Start a process that imports the flowkit in `source`, and this checkout's benchmarks."""
    code = f"import sys; sys.path.append({str(ROOT)!r}); from {__name__} import play; play({str(store)!r})"
    return subprocess.Popen(
        [sys.executable, "-c", code], cwd=source, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def _round(player: subprocess.Popen[str], script: str) -> float:
    print(script, file=player.stdin, flush=True)
    return float(player.stdout.readline())


def play(store: str) -> None:
    """Play a round of the script that each line of input names, and print the CPU seconds that a turn took."""

    async def rounds() -> None:
        async with with_flowkit(f"sqlite:///{store}") as send:
            gc.freeze()
            for number, line in enumerate(sys.stdin):
                script, start = SCRIPTS[line.strip()], process_time()
                for n in range(A_ROUND):
                    await converse(send, f"{number}-{n}", script)
                print((process_time() - start) / A_ROUND / len(script), flush=True)

    asyncio.run(rounds())
