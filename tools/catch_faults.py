"""Runs the catalogue of faulty candidates against the committed fixtures, and says which are caught.

python tools/catch_faults.py                  every module of tools/faults
python tools/catch_faults.py generic/lof      the faults whose module or id contains that text
python tools/catch_faults.py --causes         whole runs, with each mistake beside its diagnosis
"""

import argparse
import pkgutil
import sys
import tomllib
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import faults
from knn_conformance.corpus.files import load_cases
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.results import Verdict
from support.in_process import InProcess

EQUIVALENT, TRUE_CAUSES = (
    tomllib.loads(Path(faults.__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("equivalent.toml", "true_causes.toml")
)


@dataclass(frozen=True)
class Catch:
    case: str | None
    """The first case that fails, or None for a survivor."""
    verdict: Verdict | None
    passes_documented: bool
    causes: tuple[str | None, ...] = ()
    """One for each finding, when diagnosing."""

    def grade(self, true_causes):
        """A cause that is not listed as true counts as wrong. A trigger says when it fails, but not how."""
        stated = {cause.partition(" (seen only")[0] for cause in self.causes if cause}
        if not stated:
            return "no cause"
        if not stated <= set(true_causes):
            return "wrong"
        return "trigger" if all(cause.startswith("it ") for cause in stated) else "right"

    @property
    def subtle(self):
        return self.passes_documented and self.verdict is not Verdict.CRASH


def catalogue():
    """Each module's name and faults, less those that are correct after all, or out of the corpus's reach."""
    excused = EQUIVALENT["catalogue"] | EQUIVALENT["out-of-reach"]
    names = sorted(module.name for module in pkgutil.iter_modules(faults.__path__) if module.name != "fault")
    listed = {name: import_module(f"faults.{name}").FAULTS for name in names}
    return {name: [f for f in listed[name] if f"{name} {f.id}" not in excused] for name in names}


@cache
def cases_of(profile):
    """The examples of the specifications first, and the costly families last."""
    places = {"documented": 0, "plain": 1, "metrics": 3, "sizes": 4}
    return sorted(load_cases(None, profile), key=lambda case: places.get(case.family, 2))


def run_source(source, fail_fast=True):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Faulty arithmetic overflows and divides by zero.
        candidate = InProcess.from_source(source)
        declaration = declaration_of(candidate)
        run = run_cases(candidate, declaration, cases_of(declaration.profile), fail_fast)
        return diagnose(run, candidate) if run.failures and not fail_fast else run


def catch(fault, diagnosing=False):
    run = run_source(fault.source, fail_fast=not diagnosing)
    if not run.failures:
        return Catch(None, None, passes_documented=True)
    first = run.failures[0]
    causes = tuple(finding.cause for finding in run.findings)
    return Catch(first.case.id, first.verdict, first.case.family != "documented", causes)


def show(fault, result, grade):
    examples = "passes documented" if result.passes_documented else "fails documented"
    ending = f"{result.verdict} on {result.case}" if result.case else "SURVIVES"
    print(f"{fault.id:<42} {examples:<18} {ending}", flush=True)
    if grade or not result.case:
        print(f"    mistake: {fault.mistake}")
    for cause in filter(None, dict.fromkeys(result.causes)):
        print(f"    {grade}:   {cause}")


def totals(name, graded):
    caught = sum(result.case is not None for result, _ in graded)
    subtle = sum(result.subtle for result, _ in graded)
    grades = "".join(
        f"; {count} {grade}" for grade, count in Counter(g for _, g in graded if g).most_common()
    )
    return f"{name}: {caught} of {len(graded)} caught; {subtle} pass documented and do not crash{grades}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", help="text in the name of a module or the id of a fault")
    parser.add_argument("--causes", action="store_true", help="do whole runs, and diagnose them")
    options = parser.parse_args()
    chosen = [
        (module, fault)
        for module, listed in catalogue().items()
        for fault in listed
        if any(pattern in module or pattern in fault.id for pattern in options.patterns or [""])
    ]
    if not chosen:
        parser.error("no fault matches")
    by_module = {}
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(catch, diagnosing=options.causes), [fault for _, fault in chosen])
        for (module, fault), result in zip(chosen, results, strict=True):
            grade = result.grade(TRUE_CAUSES.get(module, {}).get(fault.id, ())) if options.causes else None
            show(fault, result, grade)
            by_module.setdefault(module, []).append((result, grade))
    everything = [pair for graded in by_module.values() for pair in graded]
    print()
    for name, graded in (by_module | {"all": everything}).items():
        print(totals(name, graded))
    return int(any(result.case is None or grade == "wrong" for result, grade in everything))


if __name__ == "__main__":
    sys.exit(main())
