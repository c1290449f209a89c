"""A call as an ordinary float64 program answers it, on arrays.

Such a program is correct under every arithmetic but `exact`, so its selection is admissible, and its numbers
err by at most the first-order bounds of docs/judging.md. Tolerances are twice those bounds, so a number that
is within the first-order bound of this program's is right too. The errors here are those bounds, or less.
Nothing is ever failed on them: what they do not accept goes to exact arithmetic.
"""

import json
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from knn_conformance.expect.intervals import FORMATS
from knn_conformance.expect.scene import density_guard_of, ties_of, weight_guard_of
from knn_conformance.guest.clouds import CLOUD, cloud_array
from knn_conformance.guest.recipes import RECIPE, as_array, is_held
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.labels import has_text_labels
from knn_conformance.spec.operations import OPERATIONS, Role
from knn_conformance.spec.problem import metric_of, weights_of_call
from knn_reference.aggregation import FIRST_ALONE, WEIGHT_POWERS
from knn_reference.metrics import SQUARED, Metric, parse_metric

_OWN_FACTORS = OPERATIONS["lof"]
_LINEAR = 2.0**-6
"""A relative error up to which first order describes a weight's effect."""
_MOST_COUNTED = 2**16
"""Labels that lie further apart are sorted, not counted."""


def plain_distances(call: Call) -> Array:
    """From each query to each row, not to be changed. A point is infinitely far from itself."""
    operation, first = call.operation, call.written[call.operation.arguments[0]]
    if not call.is_tailored or is_held(first):
        queries, rows = (
            as_array(call.written[role.argument]) if call.is_tailored else np.array(call.given(role), float)
            for role in (operation.roles[0], Role.ROWS)
        )
        return _between(queries, rows, metric_of(operation, call.written), operation.is_within)
    metric = call.metric or {"name": SQUARED.name}
    if not operation.takes(Role.ROWS) or metric_kind(metric["name"]).is_given:
        return _without_selves(as_array(first).copy()) if operation.is_within else np.asarray(as_array(first))
    recipe = first[RECIPE]
    distances = _within_cloud(json.dumps([recipe[CLOUD], metric]), operation.is_within)
    kept = recipe.get("picked_rows", slice(None))
    return np.asarray(distances[kept if operation.is_within else recipe.get("picked", slice(None))][:, kept])


def among_rows(call: Call) -> Call:
    """The outlier factors of a novelty score's own rows."""
    return Call(_OWN_FACTORS.name, {name: call.written[name] for name in _OWN_FACTORS.arguments})


@lru_cache(maxsize=3)
def _within_cloud(spelt: str, is_within: bool) -> Array:
    """Making a call measures its whole cloud, to pick its queries or its radius, and so does judging it."""
    cloud, metric = json.loads(spelt)
    queries, rows = (cloud_array({CLOUD: cloud, "part": part}) for part in ("queries", "rows"))
    return _between(rows if is_within else queries, rows, parse_metric(metric), is_within)


def _between(queries: Array, rows: Array, metric: Metric, is_within: bool) -> Array:
    distances = metric_kind(metric.name).plain(queries, rows, metric)
    return _without_selves(distances) if is_within else distances


def _without_selves(distances: Array) -> Array:
    np.fill_diagonal(distances, np.inf)
    return distances


class Chosen(NamedTuple):
    """The selected rows of all the queries, end to end."""

    queries: Array
    rows: Array
    distances: Array
    counts: Array

    def totals(self, values: Array) -> Array:
        """For each query, the sum of a value of each of its rows."""
        return np.bincount(self.queries, values, len(self.counts)).astype(float, copy=False)

    def largest(self, values: Array) -> Array:
        """Arbitrary for a query with no row."""
        return np.maximum.reduceat(np.append(values, -np.inf), np.cumsum(self.counts) - self.counts)

    def blanked(self, numbers: Expectation) -> Expectation:
        """With null for each query that has no row."""
        for query in np.flatnonzero(self.counts == 0).tolist():
            numbers["nearest"][query] = None
            if "tolerance" in numbers:
                numbers["tolerance"][query] = None
        return numbers

    def split(self, values: Array) -> list[list[Any]]:
        if (self.counts == self.counts[0]).all():
            return list(values.reshape(len(self.counts), self.counts[0]).tolist())
        flat = values.tolist()
        return [flat[start:stop] for start, stop in pairwise([0, *np.cumsum(self.counts).tolist()])]


class PlainProgram:
    def __init__(self, call: Call, declaration: Declaration) -> None:
        self.call, self.declaration = call, declaration
        self.ties = ties_of(declaration)
        self.unit = float(FORMATS[declaration.precision].unit)
        self.is_float32 = declaration.precision == "float32"

    @cached_property
    def metric(self) -> Metric:
        return metric_of(self.call.operation, self.call.written)

    def given(self, role: Role) -> Array:
        if self.call.is_tailored:
            return np.asarray(as_array(self.call.written[role.argument]))
        return np.array(self.call.given(role), int if role is Role.LABELS else float)

    @cached_property
    def distances(self) -> Array:
        return plain_distances(self.call)

    @property
    def available(self) -> int:
        return int(self.distances.shape[1]) - self.call.operation.is_within

    @cached_property
    def _roundings(self) -> tuple[float, float]:
        rows = np.empty((1, 0)) if self.metric.is_given else self.given(Role.ROWS)
        varying = np.count_nonzero((rows[:64] != rows[0]).any(axis=0))
        return metric_kind(self.metric.name).fewest_roundings(
            self.metric, rows.shape[1], max(int(varying), 1)
        )

    @cached_property
    def _roundings_by_query(self) -> Array | None:
        if self.metric.is_given:
            return None
        z, x = self.given(self.call.operation.roles[0]), self.given(Role.ROWS)
        return metric_kind(self.metric.name).roundings_by_query(
            self.metric, z, x, self.declaration.arithmetic
        )

    def error(self, distances: Array, queries: Array | None = None) -> Array:
        """Of each distance. More may be allowed if `queries` says whose each is."""
        relative, absolute = self._roundings
        # Where ties can bind, a distance of zero is exact.
        floor = absolute * (distances != 0) if metric_kind(self.metric.name).ties_can_bind else absolute
        errors = self.unit * (relative * np.abs(distances) + floor)
        if queries is not None and self._roundings_by_query is not None:
            moved, on_square = self.unit * self._roundings_by_query[:, queries]
            sums = np.sqrt(distances**2 + on_square) + distances
            errors = errors + moved + on_square / np.where(sums > 0, sums, 1)
        return np.asarray(errors)

    def chosen(self, selected: Array) -> Chosen:
        """The rows of a mask, in their own order."""
        queries, rows = np.divmod(np.flatnonzero(selected), selected.shape[1])
        return Chosen(
            queries, rows, self.distances[queries, rows], np.bincount(queries, minlength=len(selected))
        )

    def nearest_first(self, selected: Array) -> Chosen:
        queries, rows, distances, counts = self.chosen(selected)
        if self.ties != "last" and (counts == counts[0]).all():
            places = distances.reshape(len(counts), counts[0]).argsort(axis=1, kind="stable")
            order = places.ravel() + queries * counts[0]
        else:
            order = np.lexsort((*([-rows] if self.ties == "last" else []), distances, queries))
        return Chosen(queries, rows[order], distances[order], counts)

    @cached_property
    def _kth(self) -> Array:
        last = min(self.call.given(Role.K), self.available) - 1
        if not last:
            return np.asarray(self.distances.min(axis=1, keepdims=True))
        return np.partition(self.distances, last, axis=1)[:, [last]]

    @cached_property
    def within_kth(self) -> Array:
        return np.asarray(self.distances <= self._kth)

    @cached_property
    def near(self) -> Chosen:
        """The neighbours under the tie rule, nearest first; or the rows in range."""
        if self.call.operation.takes(Role.RADIUS):
            inside = self.distances <= self.call.given(Role.RADIUS)
            return self._voters(self.nearest_first(inside)) if self._is_first_alone else self.chosen(inside)
        selected, k = self.within_kth, min(self.call.given(Role.K), self.available)
        if self.ties != "keep" and np.count_nonzero(selected) > k * len(selected):
            count, width = selected.shape
            selected, edge = self.distances < self._kth, np.flatnonzero(self.distances == self._kth)
            places = k - np.bincount(np.flatnonzero(selected) // width, minlength=count)
            bounds = np.searchsorted(edge, np.arange(count + 1) * width)
            starts = bounds[1:] - places if self.ties == "last" else bounds[:-1]
            taken = np.repeat(starts + places - np.cumsum(places), places) + np.arange(places.sum())
            np.put(selected, edge[taken], True)
        near = self.nearest_first(selected)
        return self._voters(near) if self._is_first_alone else near

    @property
    def _is_first_alone(self) -> bool:
        return self.declaration.zero_distance == FIRST_ALONE and self.call.operation.takes(Role.WEIGHTS)

    def _voters(self, near: Chosen) -> Chosen:
        """A nearest row at distance zero is left alone."""
        starts = (np.cumsum(near.counts) - near.counts)[near.queries]
        kept = (near.distances[starts] != 0) | (starts == np.arange(len(starts)))
        counts = np.bincount(near.queries[kept], minlength=len(near.counts))
        return Chosen(near.queries[kept], near.rows[kept], near.distances[kept], counts)

    def weights(self, near: Chosen) -> tuple[Array, Array]:
        """Each neighbour's weight, and its relative error."""
        power = WEIGHT_POWERS[weights_of_call(self.call.operation, self.call.written)]
        if not power:
            return np.ones(len(near.rows)), np.zeros(len(near.rows))
        guard, divisors = weight_guard_of(self.declaration), near.distances**power
        moved = power * near.distances ** (power - 1) * self.error(near.distances)
        if guard.rule == "floor":
            moved, divisors = (
                moved * (divisors > 2 * guard.epsilon),
                np.maximum(divisors, float(guard.epsilon)),
            )
        elif guard.rule == "add":
            divisors = divisors + float(guard.epsilon)
        coincident = divisors == 0
        has_coincident = (near.totals(coincident) > 0)[near.queries]
        divisors = np.where(coincident, 1, divisors)
        relative = moved / divisors + 4 * self.unit
        is_linear = ~has_coincident & (relative < _LINEAR)
        return np.where(has_coincident, coincident, 1 / divisors), 0.9 * relative * is_linear

    def mean(self, values: Array) -> tuple[Array, Array]:
        """Each query's weighted mean of a value of each neighbour, and the error that the weights bring."""
        near = self.near
        weights, errors = self.weights(near)
        total = near.totals(weights)
        means = near.totals(weights * values) / total
        return means, near.totals(weights * errors * np.abs(values - means[near.queries])) / total

    @cached_property
    def labels(self) -> tuple[Array, Array]:
        """The classes, ascending, and the place of each row's among them. Text ones are numbered."""
        if self.call.operation.takes(Role.ONE_HOT_LABELS):
            one_hot = self.given(Role.ONE_HOT_LABELS)
            return np.arange(one_hot.shape[1]), one_hot.argmax(axis=1)
        labels = self.given(Role.LABELS)
        if has_text_labels(self.call) or np.ptp(labels) > _MOST_COUNTED:
            classes, places = np.unique(labels, return_inverse=True)
            return np.arange(len(classes)) if has_text_labels(self.call) else classes, places
        least = labels.min()
        occurs = np.bincount(labels - least) > 0
        return np.flatnonzero(occurs) + least, (np.cumsum(occurs) - 1)[labels - least]

    def tally(self, values: Array) -> Array:
        """For each query and each class, the sum of a value of each of its neighbours."""
        near, (classes, places) = self.near, self.labels
        cells = near.queries * len(classes) + places[near.rows]
        return np.bincount(cells, values, len(near.counts) * len(classes)).reshape(-1, len(classes))

    @cached_property
    def _of_rows(self) -> "PlainProgram":
        return PlainProgram(among_rows(self.call), self.declaration)

    @property
    def fitted(self) -> "PlainProgram":
        """Where the neighbours' k-distances and densities come from."""
        return self._of_rows if self.call.operation.is_novelty else self

    @cached_property
    def k_distances(self) -> Array:
        return self.near.largest(self.near.distances)

    @cached_property
    def local_densities(self) -> tuple[Array, Array]:
        """Each point's, and its relative error."""
        near, guard = self.near, density_guard_of(self.declaration)
        reaches = np.maximum(near.distances, self.fitted.k_distances[near.rows])
        sums = near.totals(reaches) + near.counts * float(guard.epsilon)
        divisors = np.where(sums == 0, 1, sums)
        moved = near.totals(self.error(reaches)) / divisors
        densities = np.where((sums == 0) & (guard.rule == "infinite"), np.inf, near.counts / divisors)
        return densities, 0.9 * moved * (moved < _LINEAR) + (near.counts + 3) * self.unit


def numbers_near(values: Array, errors: Array) -> Expectation:
    return Expectation(nearest=values.tolist(), tolerance=np.where(np.isfinite(values), errors, 0).tolist())
