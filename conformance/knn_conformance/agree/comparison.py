"""Groups the differences between candidates."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from knn_conformance.agree.claims import shared_claim
from knn_conformance.agree.differences import (
    Agreement,
    CallKey,
    DifferenceGroup,
    Outcomes,
    Pair,
    Relatedness,
    Relation,
)
from knn_conformance.agree.sameness import are_same
from knn_conformance.judge.evidence import Evidence
from knn_conformance.results import Finding, Outcome, Run, Verdict
from knn_conformance.spec.sizes import bulk_of


def compare_runs(runs: Sequence[Run], relations: Mapping[tuple[CallKey, Pair], Relatedness]) -> Agreement:
    """A run that has failures must have been diagnosed."""
    asked: dict[CallKey, dict[int, Outcome]] = defaultdict(dict)
    for place, run in enumerate(runs):
        for outcome in run.outcomes:
            if outcome.verdict is not Verdict.UNCLAIMED:
                asked[_key(outcome)][place] = outcome

    pairs: dict[Pair, Counter[Relation]] = {pair: Counter() for pair in combinations(range(len(runs)), 2)}
    differing: dict[Relatedness, dict[CallKey, set[int]]] = defaultdict(dict)
    for key, answers in asked.items():
        for pair in combinations(answers, 2):
            # Output after the last reply fails a call that had passed.
            fails = any(answers[place].verdict.fails for place in pair)
            kind, reasons = (Relation.WRONG, ()) if fails else relations[key, pair]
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
    return Agreement(runs, pairs, [*_wrong_groups(runs, asked), *groups], _evidence(runs, asked))


def _evidence(runs: Sequence[Run], asked: Mapping[CallKey, Outcomes]) -> dict[Pair, Evidence]:
    claims = [run.declaration.replace(operations=run.present) for run in runs]
    shared = {
        pair: shared_claim(*(claims[place] for place in pair)) for pair in combinations(range(len(runs)), 2)
    }
    found = {pair: Evidence(claim) for pair, claim in shared.items() if claim}
    for answers in asked.values():
        for pair in found.keys() & set(combinations(answers, 2)):
            found[pair].add(answers[pair[0]].call, is_judged=True)
    return found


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
        alike = sum(any(_same_wrong_answers(answers, place)) for answers in calls)
        groups.append(
            DifferenceGroup(Relation.WRONG, calls, tuple(each for each, _ in members), (), finding, alike)
        )
    return sorted(groups, key=lambda group: (len(group.calls[0]) == 1, -len(group.calls)))


def _same_wrong_answers(answers: Outcomes, place: int) -> Iterator[bool]:
    for other, outcome in answers.items():
        yield other != place and outcome.verdict.fails and are_same(outcome, answers[place])


def _key(outcome: Outcome) -> CallKey:
    return outcome.case.id, outcome.index


def _size(answers: Outcomes) -> tuple[bool, int]:
    """A call whose long answers were dropped comes last, as it cannot be shown."""
    is_dropped = any(each.expectation is None for each in answers.values())
    return is_dropped, bulk_of(next(iter(answers.values())).call)
