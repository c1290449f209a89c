"""What a model can predict for one query, by exact arithmetic on the only rows that can matter."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.rounding import Bound, Rounding, Typical
from knn_conformance.bulk.auditing.screening import above_zero, holds, middle
from knn_conformance.bulk.auditing.shares import Stated, can_share
from knn_conformance.bulk.auditing.tied_averages import proposals
from knn_conformance.expect.admissible import admits_set
from knn_conformance.expect.averages import averages_of, bound_average
from knn_conformance.expect.contests import Neighbourhood, neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.scene import scene_of
from knn_conformance.expect.votes import Ballot
from knn_conformance.expect.weights import weights_of
from knn_conformance.metrics import gauges_of, note_range
from knn_conformance.search.arrays import Array, Indices
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration


def outcomes_of(
    exact: Rounding,
    bound: Bound | None,
    model: Model,
    query: int,
    rows: Indices,
    k: int,
    rules: Declaration | None = None,
) -> "Outcomes":
    """With no bound, distances have no error, and the data is that of `exact`."""
    rounding = exact if bound is None else bound.rounding if isinstance(bound, Typical) else bound
    rows = np.sort(rows)
    declaration = rules.replace(arithmetic="exact") if rules else rounding.declaration
    scene = scene_of(call_on(rounding, model, query, rows, k).problem, declaration)
    worst = gauges_of(scene)[0]
    if bound is rounding:
        note_range([worst])
    return Outcomes(_Narrowed(worst, bound, query, rows), model)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The labels, as points, or the averages that a program can predict from distances within a gauge."""

    gauge: Gauge
    model: Model

    @property
    def classifies(self) -> bool:
        return self.model.classifies

    def allow(self, got: Any) -> bool | None:
        """None where there are too many selections to tell."""
        if self.model.gives_shares:
            return self._allow_shares(got)
        if self.model.radius is not None:
            return self._allow_in_range(got)
        if self._near.groups and not holds(self._bounds, got):
            return False
        if self._selections is None:
            is_sure = len(self._bounds) == 1 if self.classifies else self._has_witness(got)
            return is_sure or None
        return any(holds(self._of(rows), got) for rows in self._selections)

    def _allow_in_range(self, got: Any) -> bool | None:
        if self.model.is_blank(got if self.classifies else got.low):
            return self._near.may_be_empty
        if self._selections is None:
            return None if holds(self._bounds, got) else False
        return any(holds(self._of(rows), got) for rows in self._selections)

    def _has_witness(self, got: Stated) -> bool:
        near, scene = self._near, self.gauge.scene
        targets = np.array(scene.targets, np.float64)
        rows = np.array(sorted(near.contested, key=scene.targets.__getitem__))
        first, last = (middle(self._of([*near.sure, *rows[::step][: near.places]])) for step in (1, -1))
        found = proposals(
            scene.average, targets[near.sure], targets[rows], near.places, (first, last), float(sum(got) / 2)
        )
        return any(
            admits_set(near.groups, near.places, near.ties, chosen)
            and holds(self._of(near.sure + chosen), got)
            for chosen in chain([rows[: near.places].tolist()], (rows[each].tolist() for each in found))
        )

    def _allow_shares(self, got: Stated) -> bool | None:
        near, scene = self._near, self.gauge.scene
        labels = np.array(scene.labels)

        def gives(rows: list[int], rivals: list[int], places: int) -> bool:
            weights, error = weights_of(self.gauge, rows + rivals), scene.format.error(len(rows) + places + 1)
            weights[len(rows) :] = [Interval.hull(weights[len(rows) :])] if rivals else []
            tied = Counter(labels[rivals].tolist())
            return can_share(got, self.model.classes, labels[rows], weights, float(error), tied, places)

        if self._selections is not None:
            return any(gives(rows, [], 0) for rows in self._selections)
        most = len(near.contested) if near.ties == "keep" else near.places
        return any(gives(near.sure, near.contested, places) for places in range(near.places, most + 1))

    def has_choice(self) -> bool:
        if self.model.gives_shares:
            return len({self.gauge.scene.labels[row] for row in self._near.contested}) > 1
        if self._selections is None:
            return len(self._bounds) > 1 or not self.classifies
        first, *rest = self._selections
        return len(own := self._of(first)) > 1 or any(self._of(rows) != own for rows in rest)

    @cached_property
    def _near(self) -> Neighbourhood:
        return neighbourhood(self.gauge)

    @cached_property
    def _selections(self) -> list[list[int]] | None:
        scene = self.gauge.scene
        return self._near.selections((scene.labels if self.classifies else scene.targets).__getitem__)

    @cached_property
    def _bounds(self) -> list[Interval]:
        if self.classifies:
            return list(map(Interval.point, Ballot.bounding(self.gauge, self._near).winners()))
        return [bound_average(self.gauge, self._near)]

    def _of(self, rows: list[int]) -> list[Interval]:
        if not rows:
            return []
        if self.classifies:
            return list(map(Interval.point, Ballot(self.gauge, rows).winners()))
        return averages_of(self.gauge, rows)


class _Narrowed(Gauge):
    """The worst-case intervals, cut down to those of a bound or, with none, to the exact distances."""

    def __init__(self, worst: Gauge, bound: Bound | None, query: int, rows: Indices) -> None:
        super().__init__(worst.scene, 0)
        everyone = range(len(rows))
        self._worst, self._bound, self._pairs = worst, bound, (np.array(query), rows)
        self._places = list(map(worst.place, everyone))
        if isinstance(bound, Typical) and not self.is_exact:
            self._places = self._cut(self._places, *bound.order_ends(*self._pairs))

    @cached_property
    def _values(self) -> list[Interval]:
        everyone = range(len(self._places))
        if self._bound is None:
            return [Interval.point(self._worst.exact(row)) for row in everyone]
        values = list(map(self._worst.value, everyone))
        if isinstance(self._bound, Typical):
            values = self._cut(values, *self._bound.ends(*self._pairs))
        return above_zero(values)

    def _cut(self, intervals: list[Any], lows: Array, highs: Array) -> list[Any]:
        exact = map(self._worst.exact, range(len(intervals)))
        return [
            Interval(max(wide[0], min(Decimal(low), at)), min(wide[1], max(Decimal(high), at)))
            for wide, at, low, high in zip(intervals, exact, lows.tolist(), highs.tolist(), strict=True)
        ]

    def signature(self, row: int) -> Any:
        return self._worst.signature(row)

    def value(self, row: int) -> Interval:
        return self._values[row]

    def place(self, row: int) -> tuple[Any, Any]:
        return self._places[row]

    def widest(self, row: int) -> Interval:
        return self._worst.widest(row)

    def outermost(self, row: int) -> tuple[Any, Any]:
        return self._worst.outermost(row)

    def is_unrounded(self, row: int) -> bool:
        return self._worst.is_unrounded(row)


def call_on(rounding: Rounding, model: Model, query: int, rows: Indices, k: int) -> Call:
    dataset = rounding.dataset
    if dataset.precomputed:
        points, train = [dataset.asked.values[query, rows].astype(float).tolist()], []
    else:
        points, train = [dataset.point(query), *rounding.corners()], dataset.rows(rows)
    return model.call(points, train, model.values[rows].tolist(), k, dataset.metric)
