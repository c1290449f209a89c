"""Time the judge of the index profile on a history, and on one ten times as long.

python tools/bench_histories.py [--steps 2000]

The store's own time is left out. It holds 100 rows, or grows with the history and is queried 50 times.
"""

import argparse
import random
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from knn_conformance.spec.cases import Call
from support.indexes import history, judged, store

DIMENSIONS = 8


def steps_of(count, grows):
    draw = random.Random(0)

    def point():
        return [draw.randrange(-512, 512) / 64 for _ in range(DIMENSIONS)]

    for step in range(count):
        yield Call("add", {"ids": [step], "x": [point()], "tags": [0]})
        if step >= 100 and not grows:
            yield Call("remove", {"ids": [step - 100]})
        if not grows or step % (count // 50) == 0:
            yield Call("query", {"z": [point()], "k": 5, "where": None})


def seconds(count, grows):
    case = history(*steps_of(count, grows), dimensions=DIMENSIONS)
    started = time.perf_counter()
    outcomes = judged(store(), case)
    elapsed = time.perf_counter() - started
    assert all(each.verdict.is_right for each in outcomes)
    return elapsed - sum(each.reply.seconds for each in outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=2000, help="rows that the shorter history adds")
    steps = parser.parse_args().steps
    seconds(100, grows=False)  # Imports are not timed.
    for name, grows in (("100 rows", False), ("growing", True)):
        short, long = seconds(steps, grows), seconds(10 * steps, grows)
        print(f"{name}: {short:.2f} s, and {long:.2f} s at ten times the length ({long / short:.1f} times)")


if __name__ == "__main__":
    main()
