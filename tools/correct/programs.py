"""The three profiles in floating point, each step taken from a Style."""

import numpy as np

from correct.formulas import FORMULAS, WRAPPINGS, formula_of
from correct.kernels import ESTIMATES
from correct.styles import STYLES
from knn_conformance.guest.starters import id_order as checked
from knn_conformance.spec.declaration import KEYS, declare

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": np.inf, "L1": 1, "L2": 2}
SQUARED = {"name": "sqeuclidean"}


def program(style, profile, **rules):
    """An object with the profile's functions and a KNNCHECK declaration. `rules` are generic's keys."""
    return {"keep-ties": KeepTies, "id-order": IdOrder, "generic": Generic}[profile](STYLES[style], rules)


class Floating:
    def __init__(self, style, profile, keys):
        self.style = style
        self.KNNCHECK = {"profile": profile, "arithmetic": "direct", "range": "ordinary"}
        self.KNNCHECK |= style.declared | keys
        self.rules = declare(self.KNNCHECK)

    def array(self, values):
        return np.asarray(values, float).astype(self.style.dtype)

    def measure(self, z, x, metric):
        """For each query: what the rows are ordered by, and their distances."""
        x = self.array(x)
        return [self._from_query(query, x, metric) for query in self.array(z)]

    def _from_query(self, z, x, metric):
        name, total = metric["name"], self.style.total
        turn = list(STYLES.values()).index(self.style)
        if name in FORMULAS:
            return (formula_of(name, self.rules.arithmetic, turn)(total, z, x, metric),) * 2
        if box := metric.get("box"):
            z, x = np.zeros_like(z), WRAPPINGS[turn % len(WRAPPINGS)](z, x, self.array(box))
        if name in POWERS or "p" in metric:
            p, scales = POWERS.get(name) or metric["p"], self.array(metric.get("scales") or [1] * len(z))
            if p == np.inf:
                return ((np.abs(x - z) / scales).max(axis=1),) * 2
            powers, roots = self.style.norm(total, z, x, scales, p)
            d = roots if name != "sqeuclidean" else roots**2 if powers is None else powers
            return d if powers is None else powers, d
        if name == "cosine":
            d = np.maximum(1 - total(x * z) / (np.sqrt(total(x * x)) * np.sqrt(total(z * z))), 0)
        elif name == "hamming":
            d = total(self.array(x != z)) / len(z)
        elif name == "jaccard":
            shared, union = total(x * z), total(np.maximum(x, z))
            empty = self.array(union == 0)  # Two empty sets are as alike as two equal ones.
            d = self.style.jaccard(shared + empty, union + empty, len(z))
        else:
            d = z if name == "precomputed" else -total(x * z)
        return d, d

    def mean(self, values, weights=None):
        values = self.array(values)
        weights = np.ones_like(values) if weights is None else weights
        return (
            self.style.mean(self.style.total, values[weights > 0], weights[weights > 0]) if len(values) else 0
        )

    def nearest(self, z, x, k, metric, ties, within=False):
        """For each query: the chosen rows, nearest first, and their distances."""
        found = []
        for query, (keys, d) in enumerate(self.measure(z, x, metric)):
            rows = np.arange(len(keys))
            precedence = {"last": -rows, "any": rows * 7 % 5}.get(ties, rows)
            order = np.lexsort((precedence, keys))
            order = order[order != query] if within else order
            if ties == "keep" and 0 < k < len(order):
                chosen = order[keys[order] <= keys[order[k - 1]]]
            else:
                chosen = order[:k]
            found.append((chosen, d[chosen]))
        return found

    def to_centroids(self, z, x, members):
        means = [[self.mean(column) for column in self.array(x)[rows].T] for rows in members]
        return np.array([keys for keys, _ in self.measure(z, means, SQUARED)])

    def local_densities(self, near, guard, fitted=None):
        k_distances = self.array([d.max() for _, d in fitted or near])
        reach = self.array([self.mean(np.maximum(d, k_distances[rows])) for rows, d in near])
        if guard == "unit":
            return np.where(reach == 0, self.array([len(rows) for rows, _ in near]), 1 / reach)
        return 1 / (reach + float(guard.partition(":")[2] or 0))

    def factors(self, near, guard, fitted=None):
        """`fitted` has the neighbours of the rows, where `near` has those of new points."""
        own = self.local_densities(near, guard, fitted)
        theirs = self.local_densities(fitted, guard) if fitted else own
        around = self.array([self.style.total(theirs[rows]) / len(rows) for rows, _ in near])
        return np.where(around == own, 1, around / own)

    def densities(self, z, x, h):
        h, style = self.array(h), self.style
        return [style.density(style.total, d, h, x.shape[1]) for _, d in self.measure(z, x, SQUARED)]


class KeepTies(Floating):
    def __init__(self, style, rules):
        super().__init__(style, "keep-ties", rules)

    def _near(self, z, x, k, within=False):
        return self.nearest(z, x, k, SQUARED, "keep", within)

    def _masks(self, near, columns):
        return np.array([np.isin(np.arange(columns), rows) for rows, _ in near])

    def nearest_k(self, d, k):
        return self._masks(self.nearest(d, d, k, {"name": "precomputed"}, "keep"), d.shape[1])

    def neighbours_of(self, z, x, k):
        return self._masks(self._near(z, x, k), len(x))

    def neighbours_in(self, x, k):
        return self._masks(self._near(x, x, k, within=True), len(x))

    def knn_votes(self, z, x, g, k):
        return self.neighbours_of(z, x, k) @ g

    def knn_classify(self, z, x, g, k):
        votes = self.knn_votes(z, x, g, k)
        return votes == votes.max(axis=1, keepdims=True)

    def knn_shares(self, z, x, g, k):
        return [
            [self.style.total(self.array(column) / len(rows)) if len(rows) else 0 for column in g[rows].T]
            for rows, _ in self._near(z, x, k)
        ]

    def knn_regress(self, z, x, y, k):
        return [self.mean(y[rows]) for rows, _ in self._near(z, x, k)]

    def knn_closeness(self, z, x, k):
        weights = self.array(np.zeros((len(z), len(x))))
        for query, (rows, d) in enumerate(self._near(z, x, k)):
            weights[query, rows] = 1 / np.maximum(d, 1e-12)
        return weights

    def knn_weighted(self, z, x, y, k):
        return [self.mean(y[row > 0], row[row > 0]) for row in self.knn_closeness(z, x, k)]

    def centroid_predict(self, z, x, g):
        keys = self.to_centroids(z, x, g.T > 0)
        return keys == keys.min(axis=1, keepdims=True)

    def k_distance(self, x, k):
        return [d.max() for _, d in self._near(x, x, k, within=True)]

    def reach_from(self, x, k):
        reach = np.maximum([d for _, d in self.measure(x, x, SQUARED)], self.k_distance(x, k))
        np.fill_diagonal(reach, self.array(1e300))
        return reach

    def local_density(self, x, k):
        return self.local_densities(self._near(x, x, k, within=True), "unit")

    def outlier_factor(self, x, k):
        return self.factors(self._near(x, x, k, within=True), "unit")

    def kernel_density(self, z, x, h):
        return [density for density, _ in self.densities(z, x, h)]


class Generic(Floating):
    def __init__(self, style, rules):
        claims = {name: KEYS[name].values for name in ("metrics", "weights", "averages", "kernels")}
        super().__init__(
            style, "generic", claims | {"scales": True, "periodic": True, "multi_output": True} | rules
        )

    def _near(self, z, x, k, metric, within=False):
        rows = z.shape[1] if metric["name"] == "precomputed" else len(x)
        if self.rules.excess_k == "refuse" and k > rows - within:
            raise ValueError("k exceeds the rows")
        return self.nearest(z, x, k, metric, self.rules.ties, within)

    def _listed(self, near):
        return {"indices": [rows for rows, _ in near], "distances": [d for _, d in near]}

    def _weights(self, d, weights):
        if self.rules.zero_distance == "first" and len(d) and d.min() == 0:
            return self.array(np.arange(len(d)) == d.argmin())
        if weights == "uniform":
            return np.ones_like(d)
        divisors = d if weights == "inverse" else d * d
        rule, _, epsilon = self.rules.zero_distance.partition(":")
        if rule in ("coincident", "first"):
            return self.array(divisors == 0) if (divisors == 0).any() else 1 / divisors
        return 1 / (np.maximum if rule == "floor" else np.add)(divisors, float(epsilon))

    def _votes(self, z, x, labels, k, metric, weights):
        return self._tallied(self._near(z, x, k, metric), labels, weights)

    def _in_range(self, z, x, r, metric):
        found = [(np.flatnonzero(d <= r)[::-1], d) for _, d in self.measure(z, x, metric)]
        return [(rows, d[rows]) for rows, d in found]

    def _tallied(self, near, labels, weights):
        ballots = [(np.asarray(labels)[rows], self._weights(d, weights)) for rows, d in near]
        return np.array(
            [[self.style.total(w * (cast == c)) for c in np.unique(labels)] for cast, w in ballots]
        )

    def _best(self, scores, labels):
        if self.rules.vote_ties == "smallest":
            return np.unique(labels)[scores.argmax(axis=1)]
        return np.unique(labels)[::-1][scores[:, ::-1].argmax(axis=1)]

    def _average(self, values, w, weights, average):
        if values.ndim > 1:
            return [self._average(column, w, weights, average) for column in values.T]
        if average == "geometric":
            return np.exp(self.mean(np.log(values), w))
        if average == "harmonic":
            return 1 / self.mean(1 / values, w)
        if average == "arithmetic":
            return self.mean(values, w)
        if weights == "uniform":
            return np.median(values[w > 0])
        order = np.argsort(values)
        return values[order][np.argmax(np.cumsum(w[order]) >= self.style.total(w) / 2)]

    def search(self, z, x, k, metric):
        return self._listed(self._near(z, x, k, metric))

    def search_self(self, x, k, metric):
        return self._listed(self._near(x, x, k, metric, within=True))

    def radius(self, z, x, r, metric):
        return self._listed(self._in_range(z, x, r, metric))

    def radius_classify(self, z, x, labels, r, metric, weights):
        return [
            self._best(self._tallied([(rows, d)], labels, weights), labels)[0] if len(rows) else None
            for rows, d in self._in_range(z, x, r, metric)
        ]

    def radius_regress(self, z, x, y, r, metric, weights, average):
        return [
            self._average(self.array(y)[rows], self._weights(d, weights), weights, average)
            if len(rows)
            else np.full(y.shape[1:], np.nan)
            for rows, d in self._in_range(z, x, r, metric)
        ]

    def classify(self, z, x, labels, k, metric, weights):
        return self._best(self._votes(z, x, labels, k, metric, weights), labels)

    def shares(self, z, x, labels, k, metric, weights):
        votes = self._votes(z, x, labels, k, metric, weights)
        return votes / self.style.total(votes)[:, None]

    def regress(self, z, x, y, k, metric, weights, average):
        return [
            self._average(self.array(y)[rows], self._weights(d, weights), weights, average)
            for rows, d in self._near(z, x, k, metric)
        ]

    def centroid(self, z, x, labels):
        return self._best(
            -self.to_centroids(z, x, [np.asarray(labels) == c for c in np.unique(labels)]), labels
        )

    def lof(self, x, k, metric):
        return self.factors(self._near(x, x, k, metric, within=True), self.rules.lof_duplicates)

    def novelty(self, z, x, k, metric):
        fitted = self._near(x, x, k, metric, within=True)
        return self.factors(self._near(z, x, k, metric), self.rules.lof_duplicates, fitted)

    def density(self, z, x, h, kernel, sample_weights):
        weights = self.array(np.ones(len(x)) if sample_weights is None else sample_weights)
        estimate = ESTIMATES[self.style.density]
        return [
            estimate(self.style.total, d, self.array(h), x.shape[1], kernel, weights)
            for _, d in self.measure(z, x, SQUARED)
        ]

    def kde(self, z, x, h):
        return [density for density, _ in self.densities(z, x, h)]

    def log_kde(self, z, x, h):
        return [logarithm for _, logarithm in self.densities(z, x, h)]


class IdOrder(Floating):
    """Leaves the checking of input, and the fields that involve no arithmetic, to the starter."""

    def __init__(self, style, rules):
        super().__init__(style, "id-order", rules)

    def distance(self, a, b, metric, p, scales):
        checked.distance(a, b, metric, p, scales)
        return float(self.measure([a], [b], {"name": metric, "p": p, "scales": scales})[0][1][0])

    def derive(self, state):
        result, query = checked.derive(state), [float(state["query"][axis]) for axis in "xy"]
        rows, k = result["rows"], len(result["selectedIds"])
        for row in rows:
            geometry = state["metric"], state["p"], state["scales"]
            row["distance"] = self.distance([row["x"], row["y"]], query, *geometry)
        rows.sort(key=lambda row: (row["distance"], row["id"].encode("utf-16-be", "surrogatepass")))
        for rank, row in enumerate(rows, start=1):
            row.update(rank=rank, selected=rank <= k)
        a, b = (sum(row["category"] == category for row in rows[:k]) for category in "AB")
        result["duplicateIds"] = [row["id"] for row in rows if row["id"] in result["duplicateIds"]]
        if k:
            result.update(
                selectedIds=[row["id"] for row in rows[:k]],
                votes=[{"category": "A", "count": a}, {"category": "B", "count": b}],
                classification="AB"[b > a],
                regression=self.mean([row["target"] for row in rows[:k]]),
                voteTie=a == b,
                boundaryTie=k < len(rows) and rows[k - 1]["distance"] == rows[k]["distance"],
            )
        return result

    def trace(self, state):
        return [frame | {"derived": self.derive(frame["state"])} for frame in checked.trace(state)]
