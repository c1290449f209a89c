"""Adds exact answers to cases."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from knn_conformance.answers import derive
from knn_conformance.answers.claims import as_float32, prepare
from knn_conformance.corpus.folding import stand_in
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, claiming_case, declare
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import INDEX, OPERATIONS
from knn_reference import MalformedInput

_CASES_PER_PROCESS = 100
_MOST_PROCESSES = 61  # Windows refuses a larger pool.


def with_answers(case: Case, declaration: Declaration | None = None) -> Case:
    """The case with every answer derived anew.

    Without a declaration the answers are for the profile's defaults, and claims play no part. With one, the
    inputs are those that such a candidate is sent, and a call outside its claims says so in its answer.
    """
    case = replace(case, calls=tuple(replace(call, expect=None) for call in case.calls), declared=None)
    if declaration is None:
        defaults = declare({"profile": case.profile})
        calls = [
            replace(call, expect=derive(asked, defaults, enumerated=True)) for call, asked in _asked(case)
        ]
        return replace(case, calls=tuple(calls))
    if case.profile == INDEX:
        calls = _history_as_declared(case, declaration)
    else:
        calls = [_as_declared(case, call, declaration) for call in case.calls]
    assumed = {key: value for key, value in declaration.changes().items() if not KEYS[key].selects_calls}
    return replace(case, calls=tuple(calls), declared=assumed or None)


def _asked(case: Case) -> Iterator[tuple[Call, Call]]:
    """Each call, and the one to derive its answer from."""
    fold = Fold()
    return ((call, stand_in(fold, call) if call.history else call) for call in case.calls)


def _history_as_declared(case: Case, declaration: Declaration) -> list[Call]:
    """The rows are rounded before any query is answered. A history is claimed whole or not at all."""
    reason = next(filter(None, map(declaration.excludes, case.calls)), None)
    if not reason and declaration.precision == "float32":
        try:
            case = replace(case, calls=tuple(map(as_float32, case.calls)))
        except OverflowError:
            reason = "an input overflows float32"
    if reason:
        return [replace(call, expect={"unclaimed": reason}) for call in case.calls]
    declaration = declare(declaration.as_dict() | {"min_rows": None})  # A stand-in's first rows are fewer.
    return [
        replace(call, expect=_as_declared(case, asked, declaration).expect) for call, asked in _asked(case)
    ]


def _as_declared(case: Case, call: Call, declaration: Declaration) -> Call:
    sent, expectation = prepare(case, call, declaration)
    if expectation.get("method") == "rank":  # The judge's shortcut. What is stored comes from enumeration.
        expectation = derive(sent, declaration, enumerated=True)
    return replace(sent, expect=expectation)


def answer_files(files: Mapping[Path, list[Case]], keys: Mapping[str, Any]) -> dict[Path, list[Case]]:
    """Each file's cases with their answers. Keys beyond the profile leave only the calls that they claim."""
    answered = iter(_export_all([case for cases in files.values() for case in cases], keys))
    found = {path: [next(answered) for _ in cases] for path, cases in files.items()}
    kept = {path: [case for case in cases if case.calls] for path, cases in found.items()}
    return {path: cases for path, cases in kept.items() if cases}


def _export_all(cases: Sequence[Case], keys: Mapping[str, Any]) -> list[Case]:
    export = partial(_exported, keys)
    processes = min(os.cpu_count() or 1, len(cases) // _CASES_PER_PROCESS, _MOST_PROCESSES)
    if processes < 2:
        return list(map(export, cases))
    pool = ProcessPoolExecutor(processes, initializer=_follow_parent)
    try:
        return list(pool.map(export, cases, chunksize=8))
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C for the parent to report, and end when it does, even if it is killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _exported(keys: Mapping[str, Any], case: Case) -> Case:
    try:
        return _claimed_with_answers(keys, case)
    except MalformedInput as error:
        raise KnncheckError(f"{case.id} is malformed: {error}") from None


def _claimed_with_answers(keys: Mapping[str, Any], case: Case) -> Case:
    if keys.get("profile", case.profile) != case.profile:
        return replace(case, calls=())
    if not (case.declared or keys.keys() - {"profile"}):
        return case if all(call.expect for call in case.calls) else with_answers(case)
    if keys.keys() - {"profile"}:
        declaration = declare({"profile": case.profile}, case.declared or {}, keys)
    else:
        declaration = claiming_case(case, keys)
    asked = declaration.operations or case.operations
    if case.profile == INDEX:
        if not all(name in asked or OPERATIONS[name].main for name in case.operations):
            return replace(case, calls=())
        case = with_answers(case, declaration)
        return case if "unclaimed" not in (case.calls[0].expect or {}) else replace(case, calls=())
    case = with_answers(case, declaration)
    claimed = (call for call in case.calls if call.op in asked and "unclaimed" not in (call.expect or {}))
    return replace(case, calls=tuple(claimed))
