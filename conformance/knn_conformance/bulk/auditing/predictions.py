"""Judges predicted labels and values, and finds those that depend on a tie or on rounding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from knn_conformance.bulk.auditing.findings import PredictionFindings, WrongPrediction
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.rounding import Rounding
from knn_conformance.bulk.searching import distance_bounds, search_some
from knn_conformance.expect.averages import averages_of
from knn_conformance.expect.derive import derive, exact_answer
from knn_conformance.expect.distances import Gauge
from knn_conformance.expect.intervals import CONTEXT, Interval, Unjudgeable
from knn_conformance.expect.matching import match
from knn_conformance.expect.scene import Scene
from knn_conformance.expect.shapes import Mismatch
from knn_conformance.expect.votes import Ballot
from knn_conformance.search.arrays import Array, Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_reference.metrics import Distances, Metric
from knn_reference.reals import nearest_double

MOST_ROWS = 4096
"""How many rows beyond k may compete for a query's places before it is left unjudged."""
_GIVEN = Metric("precomputed")


@dataclass(frozen=True)
class _Verdict:
    wrong: bool = False
    depends: Literal["tie", "rounding", "open"] | None = None


def judge_predictions(
    rounding: Rounding, model: Model, queries: Indices, predicted: Array | None, found: Neighbours, k: int
) -> PredictionFindings:
    """`found` holds one more than k neighbours where there are that many, for each of `queries`."""
    lows, highs = distance_bounds(rounding.dataset, queries[:, None], found.indices)
    lows, highs = rounding.low(lows), rounding.high(highs)
    contested = (lows[:, k:] <= highs[:, k - 1, None]).any(axis=1)
    given = [None] * len(queries) if predicted is None else predicted.tolist()

    verdicts: dict[int, _Verdict] = {}
    screen = _Screen(rounding.declaration, model)
    for place in np.flatnonzero(~contested).tolist():
        rows = found.indices[place, :k]
        verdict = screen.verdict(
            rows, found.distances[place, :k], lows[place, :k], highs[place, :k], given[place]
        )
        verdicts[place] = verdict or _decide(rounding, model, queries[place], np.sort(rows), k, given[place])
    places = np.flatnonzero(contested)
    for position, rows, whole in rounding.rows_below(queries[places], highs[places, k - 1], k, k + MOST_ROWS):
        place = int(places[position])
        verdicts[place] = (
            _decide(rounding, model, queries[place], rows, k, given[place])
            if whole
            else _Verdict(depends="open")
        )

    def depending(*causes: str) -> Indices:
        return queries[sorted(place for place, verdict in verdicts.items() if verdict.depends in causes)]

    wrong = queries[sorted(place for place, verdict in verdicts.items() if verdict.wrong)]
    return PredictionFindings(
        predicted is not None, wrong, depending("tie"), depending("rounding", "open"), depending("open")
    )


class _Bounded(Gauge):
    """Distances whose intervals are already known."""

    def __init__(self, scene: Scene, lows: Sequence[float], highs: Sequence[float]) -> None:
        super().__init__(scene, 0)
        self._ends = lows, highs

    def interval(self, row: int) -> Interval:
        return Interval(*(Decimal(ends[row]) for ends in self._ends))


class _Screen:
    """Settles a query whose neighbours are certain without reading their coordinates, where it can."""

    def __init__(self, declaration: Declaration, model: Model) -> None:
        self._declaration, self._model = declaration, model
        self._counted: dict[tuple[int, ...], tuple[list[int], bool]] = {}

    def verdict(
        self, rows: Indices, distances: Array, lows: Array, highs: Array, got: Any
    ) -> _Verdict | None:
        values = self._model.values[rows].tolist()
        uniform = self._model.weights == "uniform"
        if not uniform and not (lows[0] > 0 and math.isfinite(highs[-1])):
            return None
        try:
            with localcontext(CONTEXT):
                if uniform and self._model.classifies:
                    return self._count(tuple(sorted(values)), got)
                outer = self._gauge(values, lows, highs)
                if self._model.classifies:
                    return self._vote(outer, got)
                return self._average(
                    outer, outer if uniform else self._gauge(values, distances, distances), got
                )
        except Unjudgeable:
            return None

    def _gauge(self, values: Sequence[Any], lows: Array, highs: Array) -> Gauge:
        model, ends = self._model, lows.tolist()
        scene = Scene(
            self._declaration, _GIVEN, (), (), [Distances(ends, Fraction)], k=len(values),
            labels=values, classes=sorted(set(values)), targets=values,
            weights=model.weights, average=model.average,
        )  # fmt: skip
        return _Bounded(scene, ends, highs.tolist())

    def _count(self, labels: tuple[int, ...], got: Any) -> _Verdict:
        if labels not in self._counted:
            ones = np.ones(len(labels))
            ballot = Ballot(self._gauge(labels, ones, ones), range(len(labels)))
            self._counted[labels] = ballot.winners(), sum(bool(won.high) for won in ballot.winner_mask()) > 1
        winners, tied = self._counted[labels]
        return _Verdict(got is not None and got not in winners, "tie" if tied else None)

    def _vote(self, gauge: Gauge, got: Any) -> _Verdict | None:
        mask = Ballot(gauge, range(len(gauge.scene.labels))).winner_mask()
        able = [label for label, won in zip(gauge.scene.classes, mask, strict=True) if won.high]
        return _Verdict(got not in (None, *able)) if len(able) == 1 else None

    def _average(self, outer: Gauge, inner: Gauge, got: Any) -> _Verdict | None:
        """Right if no error in the distances is needed to explain it, and wrong if the most is too little."""
        rows = range(len(outer.scene.targets))
        widest, *others = averages_of(outer, rows)
        if others:
            return None
        if got is None:
            return _Verdict()
        if not (math.isfinite(got) and float(widest.low) <= got <= float(widest.high)):
            return _Verdict(wrong=True)
        narrowest = widest if inner is outer else averages_of(inner, rows)[0]
        return _Verdict() if narrowest.low <= Decimal(got) <= narrowest.high else None


def _call(rounding: Rounding, model: Model, query: int, rows: Indices, k: int) -> Call:
    dataset = rounding.dataset
    if dataset.precomputed:
        points, train = [dataset.asked.values[query, rows].astype(float).tolist()], []
    else:
        points, train = [dataset.point(query), *rounding.corners()], dataset.rows(rows)
    return model.call(points, train, model.values[rows].tolist(), k, dataset.metric)


def _decide(rounding: Rounding, model: Model, query: int, rows: Indices, k: int, got: Any) -> _Verdict:
    """The judge's own verdict, on the only rows that can matter."""
    call, declaration = _call(rounding, model, query, rows, k), rounding.declaration
    expectation = derive(call, declaration)
    if "unclaimed" in expectation:
        return _Verdict(depends="open")
    depends: Literal["tie", "rounding"] | None = "rounding" if _has_choice(expectation) else None
    if depends or (declaration.ties, declaration.vote_ties) != ("any", "any"):
        exactly = declaration.replace(precision="float64", arithmetic="exact", ties="any", vote_ties="any")
        depends = "tie" if _has_choice(derive(call, exactly)) else depends
    try:
        if got is not None:
            match(call, expectation, [got, *expectation["nearest"][1:]], declaration)
    except Mismatch:
        return _Verdict(True, depends)
    return _Verdict(False, depends)


def _has_choice(expectation: Expectation) -> bool:
    return any(other.get("row") == 0 for other in expectation.get("alternatives", ()))


def with_worst(
    findings: PredictionFindings, rounding: Rounding, model: Model, predicted: Array, k: int, count: int
) -> PredictionFindings:
    """The first wrong predictions, worked out."""
    queries, worst = findings.wrong[:count], []
    if not queries.size:
        return findings
    found = search_some(rounding.dataset, queries, k)
    for place, query in enumerate(queries.tolist()):
        rows = np.union1d(found.indices[place], found.ties(place))
        exact = exact_answer(_call(rounding, model, query, rows, k), rounding.declaration)[0]
        values = map(model.shown, model.values[rows].tolist())
        listed = zip(rows.tolist(), rounding.dataset.exact_distances(query, rows), values, strict=True)
        expected = model.shown(exact) if model.classifies else nearest_double(exact)
        nearest_first = sorted(listed, key=lambda neighbour: neighbour[1])[: 2 * k]
        worst.append(WrongPrediction(query, model.shown(predicted[query].item()), expected, nearest_first))
    return replace(findings, worst=worst)
