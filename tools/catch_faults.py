"""Runs the catalogue of faulty programs against the stored and the tailored cases, and says which are caught.

python tools/catch_faults.py                  every fault in tools/faults
python tools/catch_faults.py votes generic/   the faults whose topic or id contains one of these texts
python tools/catch_faults.py --causes         whole runs, with each mistake beside its diagnosis

Exits 1 on a fault that is not caught, or that gets a false cause.
"""

import argparse
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from itertools import chain
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from faults import catalogue
from knn_conformance.corpus.files import load_cases
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.diagnosis.codes import SENTENCES, WHEN
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.runner import declaration_of, operations_present, run_cases
from knn_conformance.results import Verdict
from support.in_process import InProcess

FAULTS = {fault.id: fault for fault in catalogue()}


class Grade(StrEnum):
    HOW = "a true cause that says how it fails"
    TRIGGER = "a true cause that says what and when"
    UNLABELLED = "what, and a condition that its labels do not speak of"
    WHAT = "only what is wrong"
    FALSE = "a false cause"


class Catalogued(InProcess):
    """A program of the catalogue as a candidate. If it declares operations, it offers no others."""

    def __init__(self, program):
        super().__init__(program)
        self._memory = program.memory
        if "operations" in self.declared:
            self.present = tuple(self.declared["operations"].split(","))

    def finish(self):
        """It forgets its state, as a restarted process would."""
        self._memory.clear()


@dataclass(frozen=True)
class Catch:
    case: str | None = None
    """The first case that fails, or None for a survivor."""
    verdict: Verdict | None = None
    is_subtle: bool = False
    """It passes the specification's examples, and is not caught by a crash."""
    causes: tuple[tuple[str, str], ...] = ()
    """The code and the sentence of each cause that is named."""

    def grade(self, true_codes):
        """What is wrong is read from the answers, and so needs no label."""
        codes = {code for code, _ in self.causes}
        mistakes, conditions = codes & SENTENCES.keys(), codes & WHEN.keys()
        labelled = true_codes & WHEN.keys()
        # Many conditions are true of one fault. Size, though, must not stand in for a labelled trigger.
        if mistakes - true_codes or (
            labelled and not mistakes and conditions - labelled == conditions == {"when-large"}
        ):
            return Grade.FALSE
        if mistakes:
            return Grade.HOW
        return Grade.TRIGGER if conditions & labelled else Grade.UNLABELLED if conditions else Grade.WHAT


@cache
def cases_of(profile):
    """The examples of the specifications first, and the costly families last."""
    places = {"documented": 0, "plain": 1, "metrics": 3, "sizes": 4}
    return sorted(load_cases(None, profile), key=lambda case: places.get(case.family, 2))


def _tailored(candidate, declaration, every):
    yield from list(tailored_cases(declaration, operations_present(candidate, declaration)))[::every]


def run(candidate, cases=None, diagnosing=False, every=1):
    """A run that stops at the first failure, unless it is to be diagnosed. `every` thins tailored cases."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Faulty arithmetic overflows and divides by zero.
        declaration = declaration_of(candidate)
        if cases is None:
            cases = chain(cases_of(declaration.profile), _tailored(candidate, declaration, every))
        result = run_cases(candidate, declaration, cases, not diagnosing)
        return diagnose(result, candidate) if diagnosing and result.failures else result


def catch(fault_id, diagnosing=False, every=1):
    result = run(Catalogued(FAULTS[fault_id].program()), diagnosing=diagnosing, every=every)
    if not result.failures:
        return Catch()
    first = result.failures[0]
    is_subtle = first.case.family != "documented" and first.verdict is not Verdict.CRASH
    causes = dict.fromkeys((finding.code, finding.cause) for finding in result.findings if finding.code)
    return Catch(first.case.id, first.verdict, is_subtle, tuple(causes))


def show(fault, result, diagnosing):
    print(f"{fault.id:<58}", f"{result.verdict} on {result.case}" if result.case else "SURVIVES")
    if diagnosing or not result.case:
        print(f"    mistake: {fault.mistake}")
    for code, cause in result.causes:
        label = "true" if code in fault.causes else "FALSE" if code in SENTENCES else "unlabelled"
        print(f"    {label} {code}: {cause}")
    sys.stdout.flush()


def figures(results, diagnosing):
    """The rows of a summary table, in Markdown."""
    grades = Counter(result.grade(fault.causes) for fault, result in results)
    return {
        "distinct mistakes": len({fault.replacement for fault, _ in results}),
        "faulty programs": len(results),
        "caught": sum(result.case is not None for _, result in results),
        "caught, though they pass `documented` and do not crash": sum(r.is_subtle for _, r in results),
    } | {f"given {grade}": grades[grade] for grade in Grade if diagnosing}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="text in the topic or the id of a fault")
    parser.add_argument("--causes", action="store_true", help="do whole runs, and diagnose them")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask one in N tailored cases")
    parser.add_argument("--jobs", type=int, help="the number of processes (default: one for each core)")
    options = parser.parse_args(arguments)
    chosen = [
        fault
        for fault in FAULTS.values()
        if any(pattern in fault.topic or pattern in fault.id for pattern in options.patterns or [""])
    ]
    if not chosen:
        parser.error("no fault matches")
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        caught = pool.map(
            partial(catch, diagnosing=options.causes, every=options.every), [fault.id for fault in chosen]
        )
        for fault, result in zip(chosen, caught, strict=True):
            show(fault, result, options.causes)
            results.append((fault, result))
    print()
    for name, count in figures(results, options.causes).items():
        print(f"| {name} | {count:,} |")
    return int(any(not result.case or result.grade(fault.causes) is Grade.FALSE for fault, result in results))


if __name__ == "__main__":
    sys.exit(main())
