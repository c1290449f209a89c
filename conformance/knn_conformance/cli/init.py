"""`knncheck init`: a candidate to start from, and the settings that make `knncheck run` judge it."""

import argparse
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from knn_conformance.atomic import write_text
from knn_conformance.cli.candidates import add_declaration_arguments, declared_keys
from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import printable
from knn_conformance.gate.pinning import toml_lines
from knn_conformance.gate.settings import SETTINGS_FILE, settings_in
from knn_conformance.gate.wrapping.survey import Estimator, Survey
from knn_conformance.gate.wrapping.tasks import INDEX_TASK, TASKS
from knn_conformance.guest.starters import FOLDER, STARTER_FILES
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import KEYS, as_flags, declare
from knn_conformance.spec.operations import GENERIC, INDEX, OPERATIONS, operations_of

if TYPE_CHECKING:
    from knn_conformance.gate.wrapping.wrap import Wrapping

STEM = "knn_candidate"
_RARER_OPERATIONS = ("radiusClassify", "radiusRegress", "novelty", "density")
_WIDENING_KEYS = {
    GENERIC: {"operations", "metrics", "periodic", "kernels", "multi_output"},
    INDEX: {"metrics", "periodic"},
}
"""Those that may claim what a starter keeps in further files."""
_HEAD = f"""\
# Cases added by later releases of knncheck are asked only once this number is raised.
corpus = {CORPUS_VERSION}

[candidates.{STEM}]
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Writes {STEM}.py or {STEM}.js, and {SETTINGS_FILE}. The default profile is generic."
    parser.add_argument("--language", choices=STARTER_FILES, default="python", help="the starter's language")
    parser.add_argument("--python", metavar="PATH", help="the interpreter that runs the candidate")
    group = parser.add_argument_group("wrapping a class or a function")
    group.add_argument(
        "--estimator",
        metavar="MODULE:NAME",
        help="wrap this class or function: a classifier, regressor, outlier detector, density, tree or index",
    )
    group.add_argument("--task", choices=TASKS, help="what the class is for (default: found by trying it)")
    group.add_argument(
        "--k-name",
        metavar="NAME",
        help="the class's parameter for k, the radius or the bandwidth (default: found by name)",
    )
    group.add_argument(
        "--argument",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="pass this to the constructor or the function; repeatable",
    )
    add_declaration_arguments(parser)


def main(options: argparse.Namespace) -> int:
    keys = declared_keys(options)
    existing = settings_in(Path())
    # The keys that existing settings give every candidate are claims for this one to honour too.
    shared = {name: value for name, value in existing.shared.items() if name in KEYS} if existing else {}
    wrapping = None
    if options.estimator:
        _require_free([f"{STEM}.py"])
        wrapping = _wrapping(options, shared | {"profile": None, "operations": None} | keys)
        files, found_keys = {f"{STEM}.py": wrapping.text}, wrapping.keys
    else:
        files, found_keys = _starter(options, {"profile": GENERIC, **keys}, shared)
    candidate = next(iter(files))
    table: dict[str, Any] = (
        {"cmd": f"node {candidate}"} if options.language == "node" else {"module": candidate}
    )
    if options.python:
        table["python"] = options.python
    table |= {**found_keys, **keys}
    if not existing:
        files[SETTINGS_FILE] = _HEAD + toml_lines(table)

    _require_free(files)
    for name, text in files.items():
        write_text(Path(name), text)
    print(f"Wrote {', '.join(files)}")
    print(f"Operations: {', '.join(table['operations'])}")
    if wrapping:
        _describe(wrapping, keys)
    if existing:
        prefix = "" if existing.path == Path(SETTINGS_FILE) else "tool.knncheck."
        print(f"{existing.path} already holds settings, and is left as it is. Next, add this to it:\n")
        print(f"[{prefix}candidates.{STEM}]\n{toml_lines(table)}", end="")
    elif wrapping and wrapping.gaps:
        print(
            f"Next: see to each TODO in {candidate}, delete the line that raises below them, and knncheck run"
        )
    else:
        print("Next: knncheck run")
    return 0


def _require_free(names: Iterable[str]) -> None:
    for name in filter(os.path.lexists, names):
        raise KnncheckError(f"{name} exists, and init overwrites nothing", "move it, or use another folder")


def _describe(wrapping: "Wrapping", given: Collection[str]) -> None:
    found = {
        name: value for name, value in wrapping.keys.items() if name not in ("profile", "operations", *given)
    }
    if found:
        print(f"Declared for it: {' '.join(as_flags(found))}")
    if wrapping.spare:
        print(f"It also takes, and is asked once you claim them: {' '.join(as_flags(wrapping.spare))}")
    if wrapping.unwrapped:
        print(f"Left out, since init could not read its answers: {', '.join(wrapping.unwrapped)}")
    for gap in wrapping.gaps:
        print(f"TODO: {printable(' '.join(gap.split()))}")


def _starter(
    options: argparse.Namespace, keys: dict[str, Any], shared: Collection[str]
) -> tuple[dict[str, str], Mapping[str, Any]]:
    """The text of each file, the candidate first, and the keys to pin."""
    if options.task or options.k_name or options.argument:
        raise KnncheckError("--task, --k-name and --argument describe the class given with --estimator")
    profile, claimed = keys["profile"], declare(keys).claimed_operations
    starter, *beside = STARTER_FILES[options.language][profile]
    operations = list(operations_of(profile))
    if profile in _WIDENING_KEYS and _WIDENING_KEYS[profile].isdisjoint([*keys, *shared]):
        # Code in files that the user never opens would pass in the name of the user's library.
        beside = [name for name in beside if not name.startswith("more_")]
        operations = [name for name in operations if name not in _RARER_OPERATIONS]
    sources = {STEM + Path(starter).suffix: starter, **{name: name for name in beside}}
    files = {name: (FOLDER / source).read_text(encoding="utf-8") for name, source in sources.items()}
    return files, {"profile": profile, "operations": claimed or operations}


def _wrapping(options: argparse.Namespace, keys: dict[str, Any]) -> "Wrapping":
    keys = {name: value for name, value in keys.items() if value is not None}
    if options.task:
        keys.setdefault("profile", INDEX if options.task == INDEX_TASK else GENERIC)
    # A key or an operation of only one of the two profiles chooses that.
    owners = [KEYS[name].profiles for name in keys]
    owners += [(OPERATIONS[name].profile,) for name in keys.get("operations", ())]
    for profile, other in ((GENERIC, INDEX), (INDEX, GENERIC)):
        if any(profile in each and other not in each for each in owners):
            keys.setdefault("profile", profile)
    profile = declare({"profile": GENERIC}, keys).profile
    if profile not in (GENERIC, INDEX) or options.language != "python":
        raise KnncheckError(
            "--estimator writes a Python wrapper for the generic profile or the index profile"
        )
    if options.task and (options.task == INDEX_TASK) != (profile == INDEX):
        raise KnncheckError(f"--task {options.task} does not go with the {profile} profile")
    estimator = Estimator.parse(options.estimator, options.argument, options.task, options.k_name)
    if estimator.module == STEM:
        raise KnncheckError(f"the wrapper is named {STEM}.py, so the class needs a module of another name")
    from knn_conformance.gate.wrapping.wrap import wrap  # It loads NumPy, which a starter never needs.

    with closing(Survey(estimator, options.python)) as survey:
        return wrap(survey, keys)
