"""Runs Cosmic Ray's mutants of the NumPy starters against the committed fixtures.

Exits 1 on a survivor that faults/equivalent.toml does not explain, and on an entry there that no
survivor matches. Needs the `mutation` extra, and a system that can fork.
"""

import argparse
import ast
import multiprocessing
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from catch_faults import cases_of, run
from knn_conformance.guest.starters import FOLDER, STARTER_FILES
from knn_conformance.spec.operations import PROFILES
from support.in_process import InProcess

EQUIVALENT = Path(__file__).with_name("faults") / "equivalent.toml"
TIMEOUT_SECONDS = 120
FORKING = multiprocessing.get_context("fork")


def mutants_of(source):
    """Each mutant's changed line, and its whole text."""
    mutants = {}
    for name in operator_names():
        operator = get_operator(name)
        if operator.arguments():  # These need to be told which variables to confuse.
            continue
        for occurrence in count():
            mutant = mutate_code(source, operator(), occurrence)
            if mutant is None:
                break
            pairs = zip(source.splitlines(), mutant.splitlines(), strict=False)
            mutants[mutant] = next(new.strip() for old, new in pairs if old != new)
    return [(line, mutant) for mutant, line in mutants.items() if is_python(mutant)]


def is_python(source):
    """Cosmic Ray also mutates the star that unpacks, and the result is no program."""
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def exit_with_verdict(source):
    try:
        candidate = InProcess.from_source(source)
    except Exception:
        sys.exit(1)  # It does not even load, which needs no traceback.
    sys.exit(0 if run(candidate).conforms else 1)


def survives(source):
    """In a process of its own, because a mutant can hang inside C code."""
    child = FORKING.Process(target=exit_with_verdict, args=(source,))
    child.start()
    child.join(TIMEOUT_SECONDS)
    child.kill()
    child.join()
    return child.exitcode == 0


def check(profile, explained):
    """Print the profile's results, and say whether they are as recorded."""
    source = (FOLDER / STARTER_FILES["python"][profile][0]).read_text(encoding="utf-8")
    cases_of(profile)  # Loaded once, before the forks.
    if not survives(source):
        sys.exit(f"the {profile} starter itself does not conform")
    lines, mutants = zip(*mutants_of(source), strict=True)
    with ProcessPoolExecutor(mp_context=FORKING) as pool:
        survivors = [line for line, alive in zip(lines, pool.map(survives, mutants), strict=True) if alive]
    unexplained = [line for line in survivors if line not in explained]
    stale = [line for line in explained if line not in survivors]
    for label, found in (("SURVIVES", unexplained), ("NOT A SURVIVOR", stale)):
        for line in found:
            print(f"{label}  {line}")
    caught, equivalent = len(mutants) - len(survivors), len(survivors) - len(unexplained)
    print(f"{profile}: {len(mutants)} mutants, {caught} caught, {equivalent} equivalent", flush=True)
    return not (unexplained or stale)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    equivalent = tomllib.loads(EQUIVALENT.read_text(encoding="utf-8"))
    recorded = [name for name in PROFILES if name in equivalent]
    parser.add_argument("--profile", choices=recorded, action="append", help="default: all of these")
    profiles = parser.parse_args().profile or recorded
    as_recorded = [check(profile, equivalent[profile]) for profile in profiles]
    return int(not all(as_recorded))


if __name__ == "__main__":
    sys.exit(main())
