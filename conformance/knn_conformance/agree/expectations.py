"""The expectations that several candidates share."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from knn_conformance.answers.claims import prepare
from knn_conformance.spec.cases import TAILORED, Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import INDEX


@lru_cache
def rules_of(declaration: Declaration) -> dict[str, Any]:
    """The keys that bear on what may be answered. The others only say what is asked."""
    return {key: value for key, value in declaration.as_dict().items() if not KEYS[key].selects_calls}


class Expectations:
    """Derives a call's expectation once for each distinct set of rules."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], tuple[Call, Expectation]] = {}
        self._lock = threading.Lock()  # So that two threads never derive the same call.

    def of(self, case: Case, index: int, declaration: Declaration) -> tuple[Call, Expectation]:
        """The call as sent and its expectation, for a call whose arguments the declaration claims."""
        if case.calls[index].is_tailored:  # Too many and too large to keep.
            return prepare(case, case.calls[index], replace(declaration, range="full"))
        key = (case.id, index, *rules_of(declaration).values())
        with self._lock:
            if key not in self._known:
                self._known[key] = prepare(case, case.calls[index], replace(declaration, range="full"))
            return self._known[key]

    def answered(self, case: Case, declaration: Declaration, present: Sequence[str]) -> Case:
        """The case with the answers stored that this candidate will be held to."""
        if case.profile == INDEX or (case.family == TAILORED and case.calls[0].is_tailored):
            return case  # The judge answers it as it goes.
        calls = [
            replace(call, expect=self.of(case, index, declaration)[1])
            if call.op in present and not declaration.excludes(call)
            else replace(call, expect=None)
            for index, call in enumerate(case.calls)
        ]
        return replace(case, calls=tuple(calls), declared=rules_of(declaration))
