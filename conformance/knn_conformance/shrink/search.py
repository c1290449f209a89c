"""The search for a smaller case that still fails, and fails in a process of its own."""

import hashlib
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import judge_case
from knn_conformance.results import Candidate, Outcome, Run
from knn_conformance.shrink import edits
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration

SECONDS_PER_FAILURE = 20.0
MOST_FINDINGS = 20
_EARLIER_CALLS = 64
_MOST_NUMBERS = 300
# Where a fault needs its size, no piece of a given length can go, and a few tries show it.
_TRIES_PER_LENGTH = 24

Calls = tuple[Call, ...]


def shrink_findings(run: Run, candidate: Candidate, progress: Callable[[int], None] | None = None) -> Run:
    """The run with the smallest failure of each finding shrunk."""
    findings = list(run.findings)
    for done, finding in enumerate(findings[:MOST_FINDINGS]):
        failure = finding.outcomes[0]
        position = next(place for place, outcome in enumerate(run.outcomes) if outcome is failure)
        earlier = [outcome.call for outcome in run.outcomes[:position] if outcome.reply]
        findings[done] = replace(finding, shrunk=shrink(candidate, run.declaration, failure, earlier))
        if progress:
            progress(done + 1)
    return replace(run, findings=tuple(findings))


def shrink(
    candidate: Candidate, declaration: Declaration, failure: Outcome, earlier: Sequence[Call] = ()
) -> Outcome | None:
    """A small case whose last call fails in the same way. None if the failure does not happen again.

    `earlier` holds the calls that came before, for a failure that needs the state that they left.
    """
    own = tuple(failure.case.calls[: failure.index + 1])
    same_operation = [call for call in earlier if call.op == failure.call.op]
    histories = (own, (*same_operation[:1], *earlier[-_EARLIER_CALLS:], own[-1]), (*same_operation, own[-1]))
    careful = _Shrinker(candidate, declaration, failure, restarts=True)
    if not any(careful.attempt(calls) for calls in (own[-1:], *histories)):
        return None
    careful.drop_calls()
    if len(careful.calls) == 1:
        # Restarts are slow, but without them an attempt can fail only because of the ones before it.
        quick = _Shrinker(candidate, declaration, failure, restarts=False)
        quick.calls = careful.calls
        quick.simplify()
        careful.deadline += SECONDS_PER_FAILURE
        if quick.calls is careful.calls or careful.attempt(quick.calls):
            return careful.result()
    careful.simplify()
    return careful.result()


class _Shrinker:
    def __init__(
        self, candidate: Candidate, declaration: Declaration, failure: Outcome, restarts: bool
    ) -> None:
        self.candidate = candidate
        self.declaration = declaration
        self.failure = failure
        self.restarts = restarts
        self.calls: Calls = ()
        self.outcome = failure
        self.deadline = time.monotonic() + SECONDS_PER_FAILURE

    def result(self) -> Outcome:
        calls = tuple(replace(call, expect=None) for call in self.calls)
        digest = hashlib.sha256(ascii(calls).encode()).hexdigest()[:10]
        name = (
            f"{self.declaration.profile}/shrunk/{calls[-1].operation.snake_name.replace('_', '-')}-{digest}"
        )
        return replace(self.outcome, case=Case(name, f"shrunk from {self.failure.case.id}", calls))

    def attempt(self, calls: Calls) -> bool:
        """Keep these calls if the last still fails in the same way."""
        if self.calls and (calls == self.calls or time.monotonic() > self.deadline):
            return False
        if self.restarts:
            self.candidate.finish()
        try:
            last = judge_case(self.candidate, self.declaration, replace(self.failure.case, calls=calls))[-1]
        except KnncheckError:  # The edit made the input malformed.
            return False
        if last.verdict is not self.failure.verdict or _is_refusal_due(last) != _is_refusal_due(self.failure):
            return False
        self.calls, self.outcome = calls, last
        return True

    def drop_calls(self) -> None:
        def keep(places: Sequence[int]) -> bool:
            return self.attempt((*(self.calls[place] for place in places), self.calls[-1]))

        _drop_pieces(lambda: len(self.calls) - 1, keep)

    def simplify(self) -> None:
        before = None
        while before is not self.calls:
            before = self.calls
            for axis in edits.AXES:
                _drop_pieces(partial(self._length, axis), partial(self._keep, axis))
            while (k := edits.lowerable_k(self.calls[-1])) > 1 and any(map(self._set_k, (1, k // 2, k - 1))):
                pass
            for place in range(len(self.calls)):
                self._make_plainer(place)

    def _length(self, axis: edits.Axis) -> int:
        return edits.length(self.calls[-1], axis)

    def _keep(self, axis: edits.Axis, kept: Sequence[int]) -> bool:
        """Calls of one shape are cut alike, since stale state is often keyed on shape."""
        if not kept:
            return False
        length, k = self._length(axis), edits.lowerable_k(self.calls[-1])
        cut = [
            edits.keeping(call, axis, kept) if edits.length(call, axis) == length else call
            for call in self.calls
        ]
        fewer = k - (length - len(kept))
        return self._attempt_edited(cut) or (
            axis == "rows" and fewer >= 1 and self._attempt_edited(edits.with_k(call, fewer) for call in cut)
        )

    def _set_k(self, k: int) -> bool:
        return self._attempt_edited(edits.with_k(call, k) for call in self.calls)

    def _make_plainer(self, place: int) -> None:
        def attempt(call: Call) -> bool:
            return self.attempt((*self.calls[:place], call, *self.calls[place + 1 :]))

        def any_of(options: Iterable[Call]) -> bool:
            return any(attempt(call) for call in options if call.args != self.calls[place].args)

        attempt(replace(self.calls[place], layout=None))
        while any_of(edits.plainer_settings(self.calls[place])):
            pass
        paths = list(islice(edits.number_paths(self.calls[place]), _MOST_NUMBERS + 1))
        for path in paths if len(paths) <= _MOST_NUMBERS else ():
            any_of(edits.plainer_numbers(self.calls[place], path))

    def _attempt_edited(self, edited: Iterable[Call]) -> bool:
        pairs = zip(self.calls, edited, strict=True)
        return self.attempt(tuple(old if new.args == old.args else new for old, new in pairs))


def _is_refusal_due(outcome: Outcome) -> bool:
    return (outcome.expectation or {}).get("refusal") == "due"


def _drop_pieces(length: Callable[[], int], keep: Callable[[Sequence[int]], bool]) -> None:
    """Drop ever shorter pieces of a list, from its end backwards."""
    size = (length() + 1) // 2
    while size:
        stop, failures = length(), 0
        while stop > 0 and failures < _TRIES_PER_LENGTH:
            start = max(0, stop - size)
            failures = 0 if keep([*range(start), *range(stop, length())]) else failures + 1
            stop = start
        size //= 2
