"""A correct generic program, with every metric, weighting and average. Ties go to the earlier row."""

import numpy as np

from faults.programs.arrays import ArrayProgram

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": np.inf}
WEIGHT_POWERS = {"uniform": 0, "inverse": 1, "inverse-square": 2}


def lengths(rows):
    return np.linalg.norm(rows, axis=1)


class Generic(ArrayProgram):
    profile = "generic"

    def claims(self):
        return {
            "metrics": ",".join([*POWERS, "minkowski", "cosine", "dot", "hamming", "precomputed"]),
            "scales": True,
            "weights": ",".join(WEIGHT_POWERS),
            "averages": "arithmetic,geometric,harmonic,median",
        }

    def dot(self, z, x):
        return -(z @ x.T)

    def length_products(self, z, x):
        return np.outer(lengths(z), lengths(x))

    def cosine(self, z, x):
        return np.clip(1 - z @ x.T / self.length_products(z, x), 0, 2)

    def hamming(self, z, x):
        return np.array([(x != query).mean(axis=1) for query in z])

    def power(self, metric):
        return metric["p"] if metric["name"] == "minkowski" else POWERS[metric["name"]]

    def gap(self, differences, scale, p):
        return np.abs(differences) / scale

    def root(self, total, p, name):
        return total if name == "sqeuclidean" or p == np.inf else total ** (1 / p)

    def norm(self, z, x, metric):
        p, total = self.power(metric), np.zeros((len(z), len(x)))
        for column, scale in enumerate(metric.get("scales") or [1] * x.shape[1]):
            gap = self.gap(np.subtract.outer(z[:, column], x[:, column]), scale, p)
            total = np.maximum(total, gap) if p == np.inf else total + gap**p
        return self.root(total, p, metric["name"])

    def pairwise(self, z, x, metric):
        if metric["name"] == "precomputed":
            return z.astype(float)
        measure = {"dot": self.dot, "cosine": self.cosine, "hamming": self.hamming}.get(metric["name"])
        z, x = self.coordinates(z, x)
        return measure(z, x) if measure else self.norm(z, x, metric)

    def squared(self, z, x):
        return self.pairwise(z, x, {"name": "sqeuclidean"})

    def ordered(self, d):
        return np.argsort(d, axis=1, kind="stable")

    def take(self, order, d, k):
        return {"indices": order[:, :k], "distances": np.take_along_axis(d, order[:, :k], axis=1)}

    def nearest(self, d, k):
        return self.take(self.ordered(d), d, k)

    def search(self, z, x, k, metric):
        return self.nearest(self.pairwise(z, x, metric), k)

    def nearest_others(self, d, k):
        order = self.ordered(d)
        return self.take(order[order != np.arange(len(d))[:, None]].reshape(len(d), len(d) - 1), d, k)

    def search_self(self, x, k, metric):
        return self.nearest_others(self.pairwise(x, x, metric), k)

    def inside(self, d, r):
        return d <= r

    def listed(self, inside, d):
        indices = [np.flatnonzero(row) for row in inside]
        return {"indices": indices, "distances": [row[at] for row, at in zip(d, indices, strict=True)]}

    def radius(self, z, x, r, metric):
        d = self.pairwise(z, x, metric)
        return self.listed(self.inside(d, r), d)

    def inverse(self, d, power):
        """Rows that coincide with a query take all of its weight."""
        hit = d == 0
        return np.where(hit.any(axis=1, keepdims=True), hit, 1 / np.where(hit, 1, d) ** power)

    def weighed(self, z, x, k, metric, weights):
        """The neighbours of each query, and their weights."""
        near, power = self.search(z, x, k, metric), WEIGHT_POWERS[weights]
        d = near["distances"]
        return near["indices"], self.inverse(d, power) if power else np.ones(d.shape)

    def classes(self, labels):
        return np.unique(labels)

    def normalised(self, votes, w):
        return votes / w.sum(axis=1, keepdims=True)

    def shares(self, z, x, labels, k, metric, weights):
        indices, w = self.weighed(z, x, k, metric, weights)
        voters = labels[indices]
        votes = [(w * (voters == label)).sum(axis=1) for label in self.classes(labels)]
        return self.normalised(np.column_stack(votes), w)

    def winner(self, shares, classes):
        return classes[shares.argmax(axis=1)]

    def classify(self, z, x, labels, k, metric, weights):
        return self.winner(self.shares(z, x, labels, k, metric, weights), self.classes(labels))

    def arithmetic(self, values, w):
        return np.average(values, axis=1, weights=w)

    def geometric(self, values, w):
        return np.exp(self.arithmetic(np.log(values), w))

    def harmonic(self, values, w):
        return 1 / self.arithmetic(1 / values, w)

    def plain_median(self, values, k):
        return np.median(values, axis=1)

    def halfway(self, ascending, running):
        return ascending[np.searchsorted(running, running[-1] / 2)]

    def weighted_median(self, values, w):
        """Of one query."""
        order = np.argsort(values)
        return self.halfway(values[order], np.cumsum(w[order]))

    def weighted_medians(self, values, w):
        return np.array([self.weighted_median(*row) for row in zip(values, w, strict=True)])

    def regress(self, z, x, y, k, metric, weights, average):
        indices, w = self.weighed(z, x, k, metric, weights)
        values = self.targets(y)[indices]
        if average != "median":
            return getattr(self, average)(values, w)
        return self.plain_median(values, k) if weights == "uniform" else self.weighted_medians(values, w)

    def members(self, labels, classes):
        return labels[:, None] == classes

    def centroid(self, z, x, labels):
        classes = self.classes(labels)
        return classes[self.to_centres(z, self.centres(x, self.members(labels, classes))).argmin(axis=1)]

    def reach(self, d, indices):
        return np.maximum(d, d[:, -1][indices])

    def density_of(self, reach):
        return 1 / reach.mean(axis=1)

    def factor(self, density, indices):
        around = density[indices].mean(axis=1)
        return np.where(np.isinf(around) & np.isinf(density), 1, around / density)

    def lof(self, x, k, metric):
        near = self.search_self(x, k, metric)
        return self.factor(self.density_of(self.reach(near["distances"], near["indices"])), near["indices"])

    def log_kde(self, z, x, h):
        return self.log_density(z, x, h)

    def kde(self, z, x, h):
        return np.exp(self.log_density(z, x, h))
