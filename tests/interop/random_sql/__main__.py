"""The long run. The tables of a seed that finds a fault are kept."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from interop.random_sql.compare import Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m interop.random_sql")
    parser.add_argument("first_seed", type=int)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--queries", type=int, default=50, help="for each seed")
    parser.add_argument("--large", action="store_true", help="tables large enough to spill")
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        directory = Path(tempfile.mkdtemp(prefix="pqfmt-random-"))
        trial = Trial(seed, directory, arguments.large)
        faults = list(trial.faults(arguments.queries))
        for fault in faults:
            print(f"seed {seed}: {fault}\n", flush=True)
        if not faults:
            shutil.rmtree(directory)
        tally += trial.tally + Counter(wrong=len(faults))
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.most_common()))
    return 1 if tally["wrong"] else 0


sys.exit(main())
