"""The search for a smaller case that still fails, and fails in a process of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from knn_conformance.errors import KnncheckError
from knn_conformance.judge.runner import judge_case
from knn_conformance.results import Candidate, Outcome, Run, Verdict
from knn_conformance.shrink import edits
from knn_conformance.shrink.histories import shrink_history
from knn_conformance.shrink.naming import shrunk_case
from knn_conformance.shrink.pieces import drop_pieces
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.sizes import bulk_of, sizes_of

MOST_FINDINGS = 20
_EARLIER_CALLS = 64
_MOST_NUMBERS = 300
_MOST_BULK_MADE_PLAINER = 50_000
_LARGE = 600
_LANES = (4, 8, 16, 32, 64)
_WORK_OF_ANY_CALL = 300
_ARRAY_SPEEDUP = 12
_WORK_OF_A_RESTART = 60_000
_WORK_OF_A_TIMEOUT = 1_500_000

Calls = tuple[Call, ...]


@dataclass(frozen=True)
class Effort:
    """It is counted in calls and their sizes, not in seconds, so that a result can be repeated."""

    calls: int
    work: int
    tries_per_length: int
    """Where a fault needs its size, no piece of a given length can go, and a few tries show it."""


_BRIEF = Effort(calls=250, work=700_000, tries_per_length=4)
_THOROUGH = Effort(calls=4000, work=6_000_000, tries_per_length=24)


def exact_work_of(call: Call) -> int:
    """About how many coordinate differences it takes to judge the call without arrays."""
    sizes = sizes_of(call)
    return _WORK_OF_ANY_CALL + sizes.get("queries", 1) * sizes.get("rows", 1) * (
        sizes.get("dimensions", 1) + 2
    )


def work_of(call: Call) -> int:
    return _WORK_OF_ANY_CALL + exact_work_of(call) // (_ARRAY_SPEEDUP if call.is_tailored else 1)


def is_large(call: Call) -> bool:
    """Too large to take in at a glance."""
    return bulk_of(call) > _LARGE


def shrink_briefly(
    candidate: Candidate, declaration: Declaration, failure: Outcome, is_alike: Callable[[Outcome], bool]
) -> Outcome | None:
    """A smaller call that fails alike, in a new process too. None if a little effort finds none."""
    quick = _Shrinker(candidate, declaration, failure, _BRIEF, is_alike=is_alike)
    quick.calls = start = (replace(failure.call, expect=None),)
    quick.simplify()
    if quick.calls is start:
        return None
    careful = _Shrinker(candidate, declaration, failure, _BRIEF, restarts=True, is_alike=is_alike)
    return careful.result() if careful.attempt(quick.calls) else None


def shrink_findings(run: Run, candidate: Candidate, progress: Callable[[int], None] | None = None) -> Run:
    """The run with the smallest failure of each finding shrunk."""
    findings = list(run.findings)
    for done, finding in enumerate(findings[:MOST_FINDINGS]):
        failure = finding.outcomes[0]
        position = next(place for place, outcome in enumerate(run.outcomes) if outcome is failure)
        earlier = [outcome.call for outcome in run.outcomes[:position] if outcome.reply]
        shrunk = shrink(candidate, run.declaration, finding.shrunk or failure, earlier)
        findings[done] = replace(finding, shrunk=shrunk)
        if progress:
            progress(done + 1)
    return replace(run, findings=tuple(findings))


def shrink(
    candidate: Candidate, declaration: Declaration, failure: Outcome, earlier: Sequence[Call] = ()
) -> Outcome | None:
    """A small case whose last call fails in the same way. None if the failure does not happen again.

    `earlier` holds the calls that came before, for a failure that needs the state that they left.
    """
    if failure.call.history:
        return shrink_history(candidate, declaration, failure)
    own = tuple(failure.case.calls[: failure.index + 1])
    same_operation = [call for call in earlier if call.op == failure.call.op]
    histories = (own, (*same_operation[:1], *earlier[-_EARLIER_CALLS:], own[-1]), (*same_operation, own[-1]))
    careful = _Shrinker(candidate, declaration, failure, _THOROUGH, restarts=True)
    if not any(careful.attempt(calls) for calls in (own[-1:], *histories)):
        return None
    careful.drop_calls()
    if len(careful.calls) == 1:
        # Restarts are slow, but without them an attempt can fail only because of the ones before it.
        quick = _Shrinker(candidate, declaration, failure, _THOROUGH)
        quick.calls, quick.outcome = careful.calls, careful.outcome
        quick.simplify()
        if quick.calls is careful.calls or careful.attempt(quick.calls):
            return careful.result()
    careful.simplify()
    return careful.result()


class _Shrinker:
    def __init__(
        self,
        candidate: Candidate,
        declaration: Declaration,
        failure: Outcome,
        effort: Effort,
        restarts: bool = False,
        is_alike: Callable[[Outcome], bool] = lambda outcome: True,
    ) -> None:
        self.candidate = candidate
        self.declaration = declaration
        self.failure = failure
        self.restarts = restarts
        self.calls: Calls = ()
        self.outcome = failure
        self.effort, self.is_alike = effort, is_alike
        self.asked = self.work = 0

    @property
    def is_spent(self) -> bool:
        return self.asked >= self.effort.calls or self.work >= self.effort.work

    def result(self) -> Outcome:
        case = shrunk_case(self.failure.case, self.calls)
        return replace(self.outcome, case=case, call=self.outcome.call.spelt_out())

    def attempt(self, calls: Calls) -> bool:
        """Keep these calls if the last still fails in the same way."""
        if self.calls and (calls == self.calls or self.is_spent):
            return False
        self.asked += 1
        self.work += sum(map(work_of, calls)) + self.restarts * _WORK_OF_A_RESTART
        if self.restarts:
            self.candidate.finish()
        try:
            last = judge_case(self.candidate, self.declaration, replace(self.failure.case, calls=calls))[-1]
        except KnncheckError:  # The edit made the input malformed.
            return False
        self.work += {Verdict.CRASH: _WORK_OF_A_RESTART, Verdict.TIMEOUT: _WORK_OF_A_TIMEOUT}.get(
            last.verdict, 0
        )
        if last.verdict is not self.failure.verdict or _is_refusal_due(last) != _is_refusal_due(self.failure):
            return False
        if not self.is_alike(last):
            return False
        self.calls, self.outcome = calls, last
        return True

    def drop_calls(self) -> None:
        def keep(places: Sequence[int]) -> bool:
            return self.attempt((*(self.calls[place] for place in places), self.calls[-1]))

        self._drop_pieces(lambda: len(self.calls) - 1, keep)

    def simplify(self) -> None:
        before = None
        while before is not self.calls and not self.is_spent:
            before = self.calls
            self._keep_what_shows()
            self._keep_a_lane()
            for axis in edits.AXES:
                self._drop_pieces(partial(self._length, axis), partial(self._keep, axis))
                self._lower_k()
            for place, call in enumerate(self.calls):
                if bulk_of(call) <= _MOST_BULK_MADE_PLAINER:
                    self._make_plainer(place)

    def _keep_what_shows(self) -> None:
        """The wrong query alone, or failing that, with those before it."""
        query = self.outcome.row
        if query is not None and query < (count := self._length("queries")) and count > 1:
            _ = self._keep("queries", [query]) or self._keep("queries", range(query + 1))

    def _keep_a_lane(self) -> None:
        """A fault in a vector kernel needs a round number of dimensions, which halving can step over."""
        count = self._length("dimensions")
        ends = (kept for n in _LANES if n < count for kept in (range(count - n, count), range(n)))
        any(self._keep("dimensions", kept) for kept in ends if not self.is_spent)

    def _lower_k(self) -> None:
        while (k := edits.lowerable_k(self.calls[-1])) > 1 and any(map(self._set_k, (1, k // 2, k - 1))):
            pass

    def _drop_pieces(self, length: Callable[[], int], keep: Callable[[Sequence[int]], bool]) -> None:
        drop_pieces(length, keep, self.effort.tries_per_length, lambda: self.is_spent)

    def _length(self, axis: edits.Axis) -> int:
        return edits.length(self.calls[-1], axis)

    def _keep(self, axis: edits.Axis, kept: Sequence[int]) -> bool:
        """Calls of one shape are cut alike, since stale state is often keyed on shape."""
        if not kept:
            return False
        length, k = self._length(axis), edits.lowerable_k(self.calls[-1])
        cut = [_cut(call, axis, kept) if edits.length(call, axis) == length else call for call in self.calls]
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
            return not self.is_spent and any(
                attempt(call) for call in options if call.args != self.calls[place].args
            )

        attempt(replace(self.calls[place], layout=None))
        while any_of(edits.plainer_settings(self.calls[place])):
            pass
        paths = list(islice(edits.number_paths(self.calls[place]), _MOST_NUMBERS + 1))
        for path in paths if len(paths) <= _MOST_NUMBERS else ():
            any_of(edits.plainer_numbers(self.calls[place], path))

    def _attempt_edited(self, edited: Iterable[Call]) -> bool:
        pairs = zip(self.calls, edited, strict=True)
        return self.attempt(tuple(old if new.written == old.written else new for old, new in pairs))


def _is_refusal_due(outcome: Outcome) -> bool:
    return (outcome.expectation or {}).get("refusal") == "due"


def _cut(call: Call, axis: edits.Axis, kept: Sequence[int]) -> Call:
    return (call.is_tailored and edits.picking(call, axis, kept)) or edits.keeping(call, axis, kept)
