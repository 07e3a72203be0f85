"""Measures flowkit against its speed targets, and exits with an error if one is missed. It needs Linux."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import growth, importing, neighbours, profile, release, turns, workers
from tests.support.postgres import Cluster

PARTS = {
    "profile": profile.measure,
    "release": release.measure,
    "length": growth.long_conversations,
    "size": growth.large_stores,
    "memory": growth.memory,
    "neighbours": neighbours.measure,
    "workers": workers.measure,
    "import": importing.measure,
}


async def main(parts: list[str], chart: Path | None) -> bool:
    print(", ".join(f"{name} {version(name)}" for name in ("flowkit-agents", "apache-burr", "langgraph")), end="\n\n")
    targets = []
    # Not in /tmp, which may be memory and never sync.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, closing(Cluster("/var/tmp")) as cluster:
        if "turns" in parts:
            targets, costs = await turns.measure(Path(folder), cluster)
            if chart:
                from benchmarks.speed.chart import draw

                draw(costs, chart)
        for name in (name for name in PARTS if name in parts):
            targets += await PARTS[name](Path(folder), cluster)
    print("", *targets, sep="\n")
    return all(target.is_met for target in targets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=["turns", *PARTS], default=["turns", *PARTS])
    parser.add_argument("--chart", type=Path, help="draw the cost of a turn in this file")
    options = parser.parse_args()
    sys.exit(not asyncio.run(main(options.only, options.chart)))
