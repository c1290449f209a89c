"""`knncheck init`: a candidate to start from, and the settings that make `knncheck run` judge it."""

import argparse
import ast
import json
import os
from pathlib import Path
from typing import Any

from knn_conformance.atomic import write_text
from knn_conformance.cli.candidates import add_declaration_arguments, declared_keys
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.pinning import toml_lines
from knn_conformance.gate.settings import SETTINGS_FILE, settings_in
from knn_conformance.gate.survey import TASKS, Estimator, surveying
from knn_conformance.guest.starters import FOLDER, STARTER_FILES
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.spec.operations import GENERIC, operations_of

STEM = "knn_candidate"
_HEAD = f"""\
# Cases added by later releases of knncheck are asked only once this number is raised.
corpus = {CORPUS_VERSION}

[candidates.{STEM}]
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Writes {STEM}.py or {STEM}.js, and {SETTINGS_FILE}. The default profile is generic."
    parser.add_argument("--language", choices=STARTER_FILES, default="python", help="of the starter")
    parser.add_argument("--python", metavar="PATH", help="the interpreter that runs the candidate")
    group = parser.add_argument_group("wrapping a class")
    group.add_argument(
        "--estimator", metavar="MODULE:CLASS", help="wrap this class, whose methods are as in scikit-learn"
    )
    group.add_argument("--task", choices=TASKS, help="what the class does (default: found by trying it)")
    group.add_argument("--k-name", metavar="NAME", help="its parameter for k (default: found by name)")
    group.add_argument(
        "--argument",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for its constructor; repeatable",
    )
    add_declaration_arguments(parser)


def main(options: argparse.Namespace) -> int:
    keys = {"profile": GENERIC, **declared_keys(options)}
    declare(keys)
    existing = settings_in(Path())
    if options.estimator:
        # The keys that existing settings give every candidate are claims for the wrapper to honour too.
        shared = {name: value for name, value in existing.shared.items() if name in KEYS} if existing else {}
        files, found_keys = _wrapper(options, shared | {"operations": None} | keys)
    else:
        files, found_keys = _starter(options, keys)
    candidate = next(iter(files))
    table: dict[str, Any] = (
        {"cmd": f"node {candidate}"} if options.language == "node" else {"module": candidate}
    )
    if options.python:
        table["python"] = options.python
    table |= {"profile": keys["profile"], **found_keys, **keys}
    if not existing:
        files[SETTINGS_FILE] = _HEAD + toml_lines(table)

    for name in files:
        if os.path.lexists(name):
            raise KnncheckError(
                f"{name} exists, and init overwrites nothing", "move it, or use another folder"
            )
    for name, text in files.items():
        write_text(Path(name), text)
    print(f"Wrote {', '.join(files)}")
    print(f"Operations: {', '.join(table['operations'])}")
    if existing:
        prefix = "" if existing.path == Path(SETTINGS_FILE) else "tool.knncheck."
        print(f"{existing.path} already holds settings, and is left as it is. Next, add this to it:\n")
        print(f"[{prefix}candidates.{STEM}]\n{toml_lines(table)}", end="")
    else:
        print("Next: knncheck run")
    return 0


def _starter(options: argparse.Namespace, keys: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    """The text of each file, the candidate first, and the keys to pin."""
    if options.task or options.k_name or options.argument:
        raise KnncheckError("--task, --k-name and --argument describe the class given with --estimator")
    starter, *beside = STARTER_FILES[options.language][keys["profile"]]
    sources = {STEM + Path(starter).suffix: starter, **{name: name for name in beside}}
    files = {name: (FOLDER / source).read_text(encoding="utf-8") for name, source in sources.items()}
    return files, {"operations": declare(keys).claimed_operations or list(operations_of(keys["profile"]))}


def _wrapper(options: argparse.Namespace, keys: dict[str, Any]) -> tuple[dict[str, str], dict[str, Any]]:
    if keys["profile"] != GENERIC or options.language != "python":
        raise KnncheckError("--estimator writes a Python wrapper for the generic profile")
    arguments = dict(map(_argument, options.argument))
    estimator = Estimator.parse(options.estimator, arguments, options.task, options.k_name)
    if estimator.module == STEM:
        raise KnncheckError(f"the wrapper is named {STEM}.py, so the class needs a module of another name")
    with surveying(estimator, options.python) as survey:
        from knn_conformance.gate.wrapping import wrap  # It loads the reference, which a starter never needs.

        text, pinned = wrap(survey, keys)
    return {f"{STEM}.py": text}, pinned


def _argument(spelling: str) -> tuple[str, Any]:
    name, equals, text = spelling.partition("=")
    if not (equals and name.isidentifier()):
        raise KnncheckError(f"--argument takes NAME=VALUE, not {spelling!r}")
    try:
        value = ast.literal_eval(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, SyntaxError, TypeError):
        value = text
    return name, value
