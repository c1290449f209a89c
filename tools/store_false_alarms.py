"""Judge the correct stores of tools/correct on fuzzed histories. Any failure is a false alarm.

python tools/store_false_alarms.py [--histories 10000] [--seed 0] [--jobs N] [STORE ...]
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from correct import STORES
from knn_conformance.corpus.tailored.histories import redrawn_histories
from knn_conformance.judge.runner import declaration_of, operations_present, run_cases
from support.in_process import InProcess

BATCH = 100
IDS = ("int32", "int64", "text")


def judged(name, seed, histories=BATCH):
    """The run of one batch. The kind of ids changes with the seed."""
    candidate = InProcess(STORES[name](ids=IDS[seed % len(IDS)]))
    declaration = declaration_of(candidate)
    stream = redrawn_histories(declaration, operations_present(candidate, declaration), seed)
    return run_cases(candidate, declaration, islice(stream, histories))


def _tally(name, seed):
    run = judged(name, seed)
    return name, run.counts, [f"{each.case.id}: {each.detail}" for each in run.failures]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stores", nargs="*", help=f"some of {', '.join(STORES)} (default: all)")
    parser.add_argument("--histories", type=int, default=10_000, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    stores, batches = options.stores or list(STORES), range(options.histories // BATCH)
    names = [stores[batch % len(stores)] for batch in batches]
    seeds = [options.seed + batch // len(stores) + batch * len(IDS) for batch in batches]
    verdicts, alarms = {name: Counter() for name in stores}, 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for name, counts, failures in pool.map(_tally, names, seeds):
            verdicts[name] += counts
            alarms += len(failures)
            for failure in failures:
                print(name, failure, flush=True)
    for name, counts in verdicts.items():
        told = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        print(f"{name}: {names.count(name) * BATCH:,} histories; calls: {told}")
    return int(alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
