"""The intervals of k-distances, local densities and outlier factors."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal
from functools import cache, cached_property
from itertools import accumulate, product

from knn_conformance.expect.contests import MOST_SELECTIONS, Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import INFINITY, ONE, ZERO, Interval
from knn_reference.reals import to_decimal

# The admissible answers are listed whole only while they come to no more numbers than this.
MOST_NUMBERS = 1024


class Outliers:
    """A gauge and a neighbourhood for each row and, after those, for each new point that is to be scored."""

    def __init__(self, gauges: Sequence[Gauge], near: Sequence[Neighbourhood]) -> None:
        self.scene = gauges[0].scene
        self.gauges = gauges
        self.near = near
        self.points = range(len(gauges))
        self.densities = cache(self._densities)

    @cached_property
    def k_distances(self) -> list[Interval]:
        return list(map(_k_distance, self.gauges, self.near))

    def reach(self, point: int, other: int) -> Interval:
        return self.gauges[point].value(other).at_least(self.k_distances[other])

    def _densities(self, point: int) -> list[Interval] | None:
        """One for each admissible selection, the exact one first; None if there are too many."""
        selections = self.near[point].selections(self.k_distances.__getitem__)
        if selections is None:
            return None
        return list(dict.fromkeys(self._density(point, _only(rows)) for rows in selections))

    def exact_density(self, point: int) -> Interval:
        return self._density(point, _only(self.near[point].golden))

    def bound_density(self, point: int) -> Interval:
        return self._density(point, self.near[point])

    def new_factors(self, point: int) -> list[Interval] | None:
        """A new point's factor under each admissible choice; None if there are too many."""
        selections = self.near[point].selections(self._identity)
        if selections is None:
            return None
        found: list[Interval] = []
        for rows in selections:
            options = [self.densities(row) or [] for row in rows]
            if not 0 < math.prod(map(len, options)) <= MOST_SELECTIONS - len(found):
                return None
            near = _only(rows)
            own = self._density(point, near)
            found += (
                self._factor(near, own, dict(zip(rows, each, strict=True))) for each in product(*options)
            )
        return found

    def exact_new_factor(self, point: int) -> Interval:
        near = _only(self.near[point].golden)
        return self._factor(
            near, self.exact_density(point), {row: self.exact_density(row) for row in near.sure}
        )

    def bound_new_factor(self, point: int) -> Interval:
        near = self.near[point]
        around = {row: self.bound_density(row) for row in near.sure + near.contested}
        return self._factor(near, self.bound_density(point), around)

    def _identity(self, row: int) -> Hashable:
        """Rows that share it, and an interval, are alike to a point that has them as neighbours."""
        options = self.densities(row)
        return (self.k_distances[row], options[0]) if options and len(options) == 1 else row

    def factors(self) -> list[list[Interval]] | None:
        """Every admissible answer, the exact one first. One choice of neighbours explains all of each."""
        identity, choices = list(map(self._identity, self.points)).__getitem__, []
        for near in self.near:
            selections = near.selections(identity)
            if selections is None:
                return None
            distinct: dict[Hashable, list[int]] = {}
            for rows in selections:
                distinct.setdefault(frozenset(Counter(map(identity, rows)).items()), rows)
            choices.append(list(distinct.values()))
        answers = math.prod(map(len, choices))
        if answers > 1 and answers * len(choices) > MOST_NUMBERS:
            return None
        options = [
            [(_only(rows), self._density(point, _only(rows))) for rows in choices[point]]
            for point in self.points
        ]
        return [self._factors(*zip(*chosen, strict=True)) for chosen in product(*options)]

    def exact_factors(self) -> list[Interval]:
        near = [_only(each.golden) for each in self.near]
        return self._factors(near, [self.exact_density(point) for point in self.points])

    def bound_factors(self) -> list[Interval]:
        return self._factors(self.near, [self.bound_density(point) for point in self.points])

    def _density(self, point: int, near: Neighbourhood) -> Interval:
        scene, guard, rows = self.scene, self.scene.density_guard, near.sure + near.contested
        mean = _mean(near, {row: self.reach(point, row) for row in rows})
        if mean.is_zero and guard.rule == "infinite":
            return Interval(INFINITY, INFINITY)
        if mean.is_zero and guard.rule == "unit":
            density = Interval(Decimal(len(near.sure) + near.places), Decimal(len(rows)))
        else:
            density = Interval.total((mean, Interval.point(to_decimal(guard.epsilon)))).reciprocal()
        scene.note("a local density", density.low / len(rows), density.high * len(rows))
        return density.stretched(scene.format.error(len(rows) + 3))

    def _factors(self, near: Sequence[Neighbourhood], densities: Sequence[Interval]) -> list[Interval]:
        return [
            self._factor(each, own, {row: densities[row] for row in each.sure + each.contested})
            for each, own in zip(near, densities, strict=True)
        ]

    def _factor(self, near: Neighbourhood, own: Interval, around: dict[int, Interval]) -> Interval:
        ends = [_ratio(top, bottom) for top in _mean(near, around) for bottom in own]
        if max(ends).is_finite():
            self.scene.note("a sum of density ratios", min(ends), max(ends) * len(around))
        return Interval(min(ends), max(ends)).stretched(self.scene.format.error(len(around) + 2))


def _k_distance(gauge: Gauge, near: Neighbourhood) -> Interval:
    """From the k-th least lower end to the k-th least upper end."""
    k = gauge.scene.k
    assert k is not None
    least = gauge.widest(gauge.order[k - 1]).low
    surely_nearer = bisect_left(gauge.order, least, hi=k - 1, key=lambda row: gauge.widest(row).high)
    rows = {*gauge.order[surely_nearer:k], *near.contested}.difference(gauge.order[:surely_nearer])
    lows, highs = zip(*map(gauge.value, rows), strict=True)
    return Interval(sorted(lows)[k - 1 - surely_nearer], sorted(highs)[k - 1 - surely_nearer])


def _only(rows: list[int]) -> Neighbourhood:
    return Neighbourhood(rows, rows, [], 0, "any", tied=False)


def _ratio(top: Decimal, bottom: Decimal) -> Decimal:
    return ONE if top == bottom else top / bottom


def _mean(near: Neighbourhood, values: dict[int, Interval]) -> Interval:
    """Holds the mean of the values over every admissible selection."""

    def extremes(end: int) -> list[Decimal]:
        sure = sum(sorted(values[row][end] for row in near.sure), ZERO)
        others = sorted((values[row][end] for row in near.contested), reverse=bool(end))
        sums = list(accumulate(others, initial=sure))
        counts = range(near.places, (len(others) if near.ties == "keep" else near.places) + 1)
        return [sums[count] / (len(near.sure) + count) for count in counts]

    return Interval(min(extremes(0)), max(extremes(1)))
