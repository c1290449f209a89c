"""The second opinion on votes in a radius, novelty, kernels, several outputs and sorted radius lists.

Its `objection` answers for every call, and hands the others to `second_opinion`.
"""

from dataclasses import replace
from itertools import pairwise

import second_opinion
from knn_conformance.spec.cases import Call
from second_opinion import Objection, _by_query, _Examiner, _outside, mp

# K(u), and its integral in p dimensions over the volume of the unit ball.
KERNELS = {
    "gaussian": (lambda u: mp.exp(-u * u / 2), lambda p: mp.sqrt(2) ** p * mp.gamma(p / 2 + 1)),
    "exponential": (lambda u: mp.exp(-u), mp.factorial),
    "tophat": (lambda u: mp.mpf(u < 1), lambda p: 1),
    "epanechnikov": (lambda u: max(1 - u * u, 0), lambda p: 2 / (p + 2)),
    "linear": (lambda u: max(1 - u, 0), lambda p: 1 / (p + 1)),
}


def objection(call, reply, declaration, row=None):
    """Why no tie and no rounding explains the reply to a call, or None. `row` limits it to one query."""
    if reply.kind != "result" or reply.changed:
        return second_opinion.objection(call, reply, declaration, row)
    if isinstance(call.args.get("y", [0])[0], list):
        return _first(objection(*each, declaration, row) for each in _outputs(call, reply))
    if call.op not in CHECKS:
        return second_opinion.objection(call, reply, declaration, row)
    answers, queries = _by_query(reply.result), len(call.args["z"])
    if len(answers) != queries:
        return Objection("wrong number of answers", f"{len(answers)} answers for {queries} queries")
    check = CHECKS[call.op](call.args, declaration).check
    return _first(check(i, answers[i]) for i in (range(queries) if row is None else [row]))


def _first(objections):
    return next(filter(None, objections), None)


def _outputs(call, reply):
    """A call with one target for each output, and its share of the reply."""
    for place, y in enumerate(zip(*call.args["y"], strict=True)):
        result = [each[place] if isinstance(each, list) else each for each in reply.result]
        yield Call(call.op, call.args | {"y": list(y)}), replace(reply, result=result)


class _Radius(_Examiner):
    def check(self, i, answer):
        if (found := self.radius(i, answer)) or self.declared.radius_order == "any":
            return found
        for j, later in pairwise(map(int, answer[0])):
            if self.distance(i, j).low > self.distance(i, later).high:
                return Objection("rows in a radius are out of order", f"row {j} comes before row {later}")
        return None


class _InRange(_Examiner):
    def members(self, i):
        """The rows that are surely in range, and those that may be."""
        d, r = self.distances(i), self.args["r"]
        certain = {j for j in d if d[j].high <= r or (d[j].exact == r and self.on_grid(i, j))}
        return sorted(certain), [j for j in d if j not in certain and d[j].low <= r]

    def contest(self, i):
        certain, optional = self.members(i)
        return certain, optional, range(max(len(certain), 1), len(certain) + len(optional) + 1)

    def check(self, i, got):
        certain, optional = self.members(i)
        if got is None or got != got:
            return Objection("misses a row within the radius", f"row {certain[0]}") if certain else None
        if not certain and not optional:
            return Objection("answers with no row in range", f"got {got!r}")
        return self.classify(i, got) if "labels" in self.args else self.regress(i, got)


class _Novelty(_Examiner):
    def __init__(self, args, declaration):
        super().__init__(args, declaration)
        self.fitted = _Examiner({name: value for name, value in args.items() if name != "z"}, declaration)

    def check(self, i, got):
        d = self.distances(i)
        least, most = self.around(i, self.fitted.density)
        near, far = self.around(i, lambda j: tuple(map(max, self.fitted.kth(j), (d[j].low, d[j].high))))
        if self.declared.lof_duplicates == "unit" and near == 0:
            return None
        epsilon = float(self.declared.lof_duplicates.partition(":")[2] or 0)
        slack = 1 + self.unit * (self.args["k"] + 4)
        low = least * (near + epsilon) / slack if near + epsilon else 0
        high = mp.inf if most == mp.inf else most * (far + epsilon) * slack
        return _outside(got, low, high, "wrong factor")


class _Density(_Examiner):
    def check(self, i, got):
        kernel, integral = KERNELS[self.args["kernel"]]
        h, p = mp.mpf(self.args["h"]), mp.mpf(len(self.queries[i]))
        weights = self.args["sampleWeights"] or [1] * len(self.rows)
        d = self.distances(i).values()
        scale = mp.fsum(weights) * integral(p) * (mp.sqrt(mp.pi) * h) ** p / mp.gamma(p / 2 + 1)
        low = mp.fdot(weights, [kernel(each.high / h * (1 + 8 * self.unit)) for each in d]) / scale
        high = mp.fdot(weights, [kernel(each.low / h * (1 - 8 * self.unit)) for each in d]) / scale
        # Each addition in the log domain errs by the size of the sum's logarithm. The rest is done once.
        once = p * (abs(mp.log(h)) + mp.log(p) + 2) + max(abs(mp.log(each)) for each in weights if each)
        slack = 1 + self.unit * ((len(d) + 4) * (abs(mp.log(high * scale or 1)) + 2) + 8 * once)
        return _outside(got, low / slack - self.tiny, high * slack + self.tiny, "wrong density")


CHECKS = {
    "radius": _Radius,
    "radiusClassify": _InRange,
    "radiusRegress": _InRange,
    "novelty": _Novelty,
    "density": _Density,
}
