"""A correct program with generic's predictions in a radius, novelty score, kernels and several outputs."""

import math

import numpy as np

from faults.programs.generic import WEIGHT_POWERS, Generic
from faults.programs.program import Program

SHAPES = {
    "gaussian": lambda t: np.exp(-t * t / 2),
    "tophat": lambda t: 1.0 * (t < 1),
    "epanechnikov": lambda t: np.maximum(1 - t * t, 0),
    "exponential": lambda t: np.exp(-t),
    "linear": lambda t: np.maximum(1 - t, 0),
}
USUAL = Generic()


class GenericMore(Program):
    """It shares no step with `Generic`, so that the faults of that one are not counted twice."""

    profile = "generic"

    def claims(self):
        weights = {"weights": "uniform,inverse", "metrics": "euclidean,manhattan"}
        return weights | {"kernels": ",".join(SHAPES), "multi_output": True}

    def in_range(self, d, r):
        return np.flatnonzero(d <= r)

    def predicted(self, z, x, r, metric, weights, combine, outcomes):
        answers = []
        for d in USUAL.pairwise(z, x, metric):
            rows = self.in_range(d, r)
            w = USUAL.inverse(d[None, rows], 1)[0] if WEIGHT_POWERS[weights] else np.ones(len(rows))
            answers.append(combine(outcomes[rows], w) if len(rows) else self.blank(outcomes))
        return answers

    def blank(self, outcomes):
        return np.full(outcomes.shape[1:], np.nan)

    def voted(self, labels, w):
        return max(np.unique(labels), key=lambda label: w[labels == label].sum())

    def averaged(self, values, w):
        return np.average(values, axis=0, weights=w)

    def radius_classify(self, z, x, labels, r, metric, weights):
        return self.predicted(z, x, r, metric, weights, self.voted, labels)

    def radius_regress(self, z, x, y, r, metric, weights, average):
        return self.predicted(z, x, r, metric, weights, self.averaged, y)

    def around_queries(self, z, x, k, metric):
        return USUAL.search(z, x, k, metric)

    def scored(self, factors):
        return factors

    def novelty(self, z, x, k, metric):
        fitted, near = USUAL.search_self(x, k, metric), self.around_queries(z, x, k, metric)
        theirs, own = (
            1 / np.maximum(each["distances"], fitted["distances"][each["indices"], -1]).mean(axis=1)
            for each in (fitted, near)
        )
        around = theirs[near["indices"]].mean(axis=1)
        return self.scored(np.where(np.isinf(around) & np.isinf(own), 1, around / own))

    def volume(self, kernel, p):
        ball = math.pi ** (p / 2) / math.gamma(p / 2 + 1)
        times = {
            "tophat": 1,
            "epanechnikov": 2 / (p + 2),
            "exponential": math.gamma(p + 1),
            "linear": 1 / (p + 1),
        }
        return (2 * math.pi) ** (p / 2) if kernel == "gaussian" else ball * times[kernel]

    def mean_kernel(self, kernels, sample_weights):
        return np.average(kernels, axis=1, weights=sample_weights)

    def density(self, z, x, h, kernel, sample_weights):
        kernels, p = SHAPES[kernel](USUAL.pairwise(z, x, {"name": "euclidean"}) / h), x.shape[1]
        return self.mean_kernel(kernels, sample_weights) / (self.volume(kernel, p) * h**p)
