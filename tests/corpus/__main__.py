"""Prints each failing transcript, and then the share of cases passed in each file."""

import argparse
import os
import sys
from collections import defaultdict
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.corpus", description=__doc__)
    parser.add_argument("names", nargs="*", help="play only these files or cases, as in lists or lists.txt:12")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the shares")
    options = parser.parse_args()

    # `python -m` puts the working folder first, where this checkout would hide a flowkit that PYTHONPATH names.
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    import flowkit
    from tests.corpus.notation import read_cases
    from tests.corpus.playing import Player

    cases = read_cases()
    chosen = [c for c in cases if not options.names or {c.name, c.file, Path(c.file).stem} & set(options.names)]
    if not chosen:
        parser.error("no file or case has such a name")
    by_file, by_kind = defaultdict(list), defaultdict(list)
    with Player(cases) as player:
        for case in chosen:
            result = player.play(case)
            for group in (by_file[case.file], by_kind["negative" if case.negative else "positive"]):
                group.append(not result.faults)
            if result.faults and not options.quiet:
                print(f"{case.name}\n{result}\n")
    everything = [passed for group in by_file.values() for passed in group]
    print(f"Against {Path(flowkit.__file__).parent}")
    for name, group in {**by_file, **by_kind, "all": everything}.items():
        print(f"{name:20}{sum(group):4} of {len(group):3}{sum(group) / len(group):6.0%}")
    return 0 if all(everything) else 1


if __name__ == "__main__":
    sys.exit(main())
