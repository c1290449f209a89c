"""Sorts each difference between candidates: allowed, a declared convention, or wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from knn_conformance.agree.asking import Expectations, rules_of
from knn_conformance.agree.differences import Agreement, DifferenceGroup, Outcomes, Pair, Relation
from knn_conformance.agree.sameness import are_same
from knn_conformance.answers import accepted, favouring
from knn_conformance.judge.compare import compare
from knn_conformance.results import Finding, Outcome, Run, Verdict
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.sizes import bulk_of

CallKey = tuple[str, int]


def compare_runs(runs: Sequence[Run], cases: Sequence[Case], expectations: Expectations) -> Agreement:
    """The runs are of these cases. One that has failures must have been diagnosed."""
    asked: dict[CallKey, dict[int, Outcome]] = defaultdict(dict)
    for place, run in enumerate(runs):
        for outcome in run.outcomes:
            if outcome.verdict is not Verdict.UNCLAIMED:
                asked[_key(outcome)][place] = outcome

    sorter = _Sorter([run.declaration for run in runs], {case.id: case for case in cases}, expectations)
    pairs: dict[Pair, Counter[Relation]] = {pair: Counter() for pair in combinations(range(len(runs)), 2)}
    differing: dict[tuple[Relation, tuple[str, ...]], dict[CallKey, set[int]]] = defaultdict(dict)
    for key, answers in asked.items():
        for pair in combinations(answers, 2):
            kind, reasons = sorter.sort(answers, pair)
            pairs[pair][kind] += 1
            if kind in (Relation.ALLOWED, Relation.CONVENTION):
                differing[kind, reasons].setdefault(key, set()).update(pair)

    groups = [
        DifferenceGroup(
            kind,
            sorted(({place: asked[key][place] for place in sorted(calls[key])} for key in calls), key=_size),
            tuple(sorted(set().union(*calls.values()))),
            reasons,
        )
        for (kind, reasons), calls in differing.items()
    ]
    groups.sort(key=lambda group: (group.kind is Relation.ALLOWED, -len(group.calls)))
    return Agreement(runs, pairs, [*_wrong_groups(runs, asked), *groups])


class _Sorter:
    def __init__(
        self, declarations: Sequence[Declaration], cases: Mapping[str, Case], expectations: Expectations
    ) -> None:
        self._declarations = declarations
        self._cases = cases
        self._expectations = expectations

    def sort(self, answers: Outcomes, pair: Pair) -> tuple[Relation, tuple[str, ...]]:
        first, second = (answers[place] for place in pair)
        if first.verdict.fails or second.verdict.fails:
            return Relation.WRONG, ()
        if are_same(first, second):
            return Relation.IDENTICAL, ()
        ours, theirs = (self._declarations[place] for place in pair)
        keys = {*self._keys_needed(first, ours, theirs), *self._keys_needed(second, theirs, ours)}
        if keys:
            return Relation.CONVENTION, tuple(key for key in rules_of(ours) if key in keys)
        if any(each.reply and each.reply.kind == "error" for each in (first, second)):
            return Relation.ALLOWED, ("refusal",)
        return Relation.ALLOWED, ("tie" if self._is_tie(first, second) else "rounding",)

    def _keys_needed(self, outcome: Outcome, own: Declaration, other: Declaration) -> tuple[str, ...]:
        """The fewest of its own keys that the other's declaration needs before it allows this answer."""
        differing = {key: value for key, value in rules_of(own).items() if value != getattr(other, key)}
        # The likeliest first: a rule changes an answer by more than rounding does.
        keys = sorted(differing, key=lambda key: (key != "precision", key == "arithmetic"))
        for count in range(len(keys)):
            for chosen in combinations(keys, count):
                changes: dict[str, Any] = {key: differing[key] for key in chosen}
                if self._allows(replace(other, **changes), outcome):
                    return chosen
        return tuple(keys)

    def _allows(self, declaration: Declaration, outcome: Outcome) -> bool:
        sent = outcome.call
        if outcome.reply and (clear := accepted(sent, declaration)):
            # Both answers are right, so this only names their difference, which is not worth a derivation.
            expectation = favouring(sent, clear, outcome.reply.result, declaration)
        else:
            sent, expectation = self._expectations.of(
                self._cases[outcome.case.id], outcome.index, declaration
            )
        return (
            outcome.reply is not None
            and compare(sent, expectation, outcome.reply, declaration).verdict.is_right
        )

    @staticmethod
    def _is_tie(first: Outcome, second: Outcome) -> bool:
        """Two answers that are both the exact one, within its tolerance, differ by rounding alone."""
        return Verdict.ADMISSIBLE in (first.verdict, second.verdict)


def _wrong_groups(runs: Sequence[Run], asked: Mapping[CallKey, Outcomes]) -> list[DifferenceGroup]:
    """A group for each finding. Candidates that fail the same calls for the same cause share one."""
    shared: dict[tuple[str | None, frozenset[CallKey]], list[tuple[int, Finding]]] = defaultdict(list)
    for place, run in enumerate(runs):
        for finding in run.findings:
            shared[finding.code, frozenset(map(_key, finding.outcomes))].append((place, finding))
    groups = []
    for members in shared.values():
        place, finding = members[0]
        calls = [asked[_key(outcome)] for outcome in finding.outcomes]
        calls.sort(key=lambda answers: len(answers) == 1)  # An example with a second opinion says more.
        alike = sum(any(_alike(answers, place)) for answers in calls)
        groups.append(
            DifferenceGroup(Relation.WRONG, calls, tuple(each for each, _ in members), (), finding, alike)
        )
    return sorted(groups, key=lambda group: (len(group.calls[0]) == 1, -len(group.calls)))


def _alike(answers: Outcomes, place: int) -> Iterator[bool]:
    for other, outcome in answers.items():
        yield other != place and outcome.verdict.fails and are_same(outcome, answers[place])


def _key(outcome: Outcome) -> CallKey:
    return outcome.case.id, outcome.index


def _size(answers: Outcomes) -> int:
    return bulk_of(next(iter(answers.values())).call)
