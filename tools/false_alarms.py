"""Judge the correct programs of tools/correct. Any failure is a false alarm, or a mistake in a program.

python tools/false_alarms.py [--cases 100000] [--every 10] [--seed 0] [--jobs N]

Each style and index structure is asked fuzzed cases, and a sample of its tailored ones, under each
declaration that it meets. A line that says "derived" counts the times that it needed exact arithmetic.
"""

import argparse
import random
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from unittest import mock

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from correct import PROGRAMS, STRUCTURE_DECLARATIONS, STRUCTURES, STYLES, program, structure
from knn_conformance.answers import confirming
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.judge.runner import declaration_of, operations_present, run_cases
from knn_conformance.spec.operations import GENERIC, ID_ORDER
from support import awkward
from support.in_process import InProcess

BATCH = 250
WEAKER = {
    "direct": ("expanded", "rescaled", "wide"),
    "expanded": (),  # Its error grows with the distance from the origin, which `wide` does not allow.
    "rescaled": ("wide",),
    "wide": (),
}
"""The arithmetics that a program also meets, if it meets this one."""
UNMET = {("vector-tails", "rescaled")}
"""That style rounds identical rows differently, which `direct` allows and `rescaled` does not."""


@dataclass(frozen=True)
class Claimant:
    """A correct program under one declaration."""

    name: str
    profile: str
    keys: dict

    def candidate(self):
        if self.name in STRUCTURES:
            return InProcess(structure(self.name, **self.keys))
        return InProcess(program(self.name, self.profile, **self.keys))


def claimants(seed=0):
    """Each generic style follows conventions of its own, drawn from the seed."""
    draw, found = random.Random(seed), []
    for style, profile in PROGRAMS:
        own = STYLES[style].declared.get("arithmetic", "direct")
        for arithmetic in (own, *WEAKER[own]):
            rules = awkward.rules(draw) if profile == GENERIC else {}
            if (style, arithmetic) not in UNMET:
                found.append(Claimant(style, profile, rules | {"arithmetic": arithmetic}))
    return found + [Claimant(name, GENERIC, keys) for name in STRUCTURES for keys in STRUCTURE_DECLARATIONS]


def fuzzed(declaration, present, seed):
    return islice(fresh_cases(declaration, present, seed), BATCH)


@dataclass(frozen=True)
class Sample:
    """Every n-th tailored case. Seeds that follow each other take different ones."""

    every: int

    def __call__(self, declaration, present, seed):
        return tailored_cases(declaration, present)[seed % self.every :: self.every]


def judged(claimant, choose, seed):
    """The run, and how often a tailored answer went to exact arithmetic."""
    candidate = claimant.candidate()
    declaration = declaration_of(candidate)
    cases = choose(declaration, operations_present(candidate, declaration), seed)
    derivations = Counter()

    def counted(call, *rest, derive=confirming.derive):
        derivations[call.op] += 1
        return derive(call, *rest)

    with warnings.catch_warnings(action="ignore"), mock.patch.object(confirming, "derive", counted):
        return run_cases(candidate, declaration, cases), derivations


def summary(claimant, choose, seed):
    run, derivations = judged(claimant, choose, seed)
    lines = [f"{outcome.case.id}: {outcome.detail}" for outcome in run.failures]
    lines += [f"derived in {len(run.outcomes)} calls: {dict(derivations)}"] * bool(derivations)
    return run.counts, [f"{claimant.name} {claimant.keys} {line}" for line in lines]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=100_000, help="how many to fuzz")
    parser.add_argument("--every", type=int, default=10, metavar="N", help="ask every N-th tailored case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    options = parser.parse_args()
    chosen = random.Random(options.seed).sample(everyone := claimants(options.seed), len(everyone))
    work = [(each, Sample(options.every)) for each in chosen if each.profile != ID_ORDER]
    work += [(each, fuzzed) for each in islice(cycle(chosen), -(-options.cases // BATCH))]
    seeds = range(options.seed, options.seed + len(work))
    totals = Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        for counts, lines in pool.map(summary, *zip(*work, strict=True), seeds):
            totals += counts
            for line in lines:
                print(line, flush=True)
    print(f"{totals.total():,} calls:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))
    return int(any(verdict.fails for verdict in totals))


if __name__ == "__main__":
    sys.exit(main())
