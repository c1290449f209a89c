"""A second opinion on a generic answer, sharing no code with the reference or the judge.

It works in 300-bit mpmath, with coarse error bounds of its own. A failure that it cannot confirm may be a
false alarm. On a large input, doubles first set aside the rows that are far too distant to matter.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import chain, combinations, islice, pairwise

import mpmath
import numpy as np
from scipy.spatial.distance import cdist

mp = mpmath.mp.clone()
mp.prec = 300

POWERS = {"euclidean": 2, "sqeuclidean": 2, "manhattan": 1, "chebyshev": math.inf}
ROUNDINGS_PER_STEP = 2
MOST_SELECTIONS = 5000
FEW_NUMBERS = 200


@dataclass(frozen=True)
class Objection:
    kind: str
    """The same words for every answer that is wrong in the same way."""
    evidence: str


@dataclass(frozen=True)
class Distance:
    exact: object
    low: object
    high: object


def objection(call, reply, declaration, row=None):
    """Why no tie and no rounding explains the reply to a call, or None. `row` limits it to one query."""
    args = call.args
    rows = args.get("x") if args.get("metric", {}).get("name") != "precomputed" else None
    available = len(rows or args.get("z", args["x"])[0]) - ("z" not in args)
    excess = args.get("k", 0) > available
    if reply.kind == "error" and excess and declaration.excess_k != "clamp":
        return None
    if reply.kind != "result":
        return Objection("refuses valid input" if reply.kind == "error" else reply.kind, reply.message)
    if reply.changed:
        return Objection("changes its input", ", ".join(reply.changed))
    if excess and declaration.excess_k == "refuse":
        return Objection("answers a k above the number of rows", f"k is {args['k']}, for {available} rows")
    queries = len(args.get("z", args["x"]))
    answers = _by_query(reply.result)
    if len(answers) != queries:
        return Objection("wrong number of answers", f"{len(answers)} answers for {queries} queries")
    check = getattr(_Examiner(args, declaration), call.op)
    objections = (check(i, answers[i]) for i in (range(queries) if row is None else [row]))
    return next(filter(None, objections), None)


def _by_query(result):
    if not isinstance(result, dict):
        return result
    distances = result.get("distances") or [()] * len(result["indices"])
    return list(zip(result["indices"], distances, strict=True))


def _text(number):
    return mp.nstr(mp.mpf(number), 17)


def _outside(got, low, high, kind):
    if low <= got <= high:
        return None
    right = _text(low) if low == high else f"{_text(low)} to {_text(high)}"
    return Objection(kind, f"got {got!r}, where ties and rounding allow {right}")


def _mean_bounds(certain, optional, counts):
    """The least and greatest mean of all the certain (low, high) pairs and some of the optional ones."""
    lows = [low for low, _ in certain] + sorted(low for low, _ in optional)
    highs = [high for _, high in certain] + sorted((high for _, high in optional), reverse=True)
    return min(sum(lows[:n]) / n for n in counts), max(sum(highs[:n]) / n for n in counts)


def _power(value, p):
    return value if p == 1 else value * value if p == 2 else value**p


def _inverse(value):
    return 1 / value if value else mp.inf


# The rarer metrics: (point, point, record, slack, whether sums may cancel) -> the distance and its error


def _great_circle(a, b, metric, slack, cancels):
    first, second = (
        mp.matrix([mp.cos(up) * mp.cos(east), mp.cos(up) * mp.sin(east), mp.sin(up)]) for up, east in (a, b)
    )
    d = 2 * mp.atan2(mp.norm(first - second), mp.norm(first + second))
    return d, 8 * slack + 8 * slack / max(mp.pi - d, mp.sqrt(slack))


def _mahalanobis(a, b, metric, slack, cancels):
    matrix, a, b = mp.matrix(metric["inverse_covariance"]), mp.matrix(a), mp.matrix(b)
    d, size = mp.sqrt(((a - b).T * matrix * (a - b))[0]), mp.mnorm(matrix, 1)
    lengths = mp.norm(a) + mp.norm(b)
    lost = slack * len(a) * size * (lengths if cancels else mp.norm(a - b)) ** 2
    return d, slack * mp.sqrt(size) * lengths + (min(lost / d, mp.sqrt(lost)) if d else mp.sqrt(lost))


def _canberra(a, b, metric, slack, cancels):
    d = mp.fsum(abs(u - v) / (abs(u) + abs(v)) for u, v in zip(a, b, strict=True) if u != v)
    return d, slack * d


def _bray_curtis(a, b, metric, slack, cancels):
    a, b = mp.matrix(a), mp.matrix(b)
    d = mp.norm(a - b, 1) / mp.norm(a + b, 1)
    return d, 2 * slack * max(d, 1)


def _correlation(a, b, metric, slack, cancels):
    u, v = (mp.matrix(point) - mp.fsum(point) / len(point) for point in (a, b))
    offset = mp.norm(a) / mp.norm(u) + mp.norm(b) / mp.norm(v)
    return 1 - mp.fdot(u, v) / (mp.norm(u) * mp.norm(v)), slack * offset ** (2 if cancels else 1)


RARER = {
    "haversine": _great_circle,
    "mahalanobis": _mahalanobis,
    "canberra": _canberra,
    "braycurtis": _bray_curtis,
    "correlation": _correlation,
}


def _rough_rarer(a, b, metric, slack):
    """From one point to many, by SciPy's formulas, with errors that hold even where sums cancel."""
    name = metric["name"]
    if name == "haversine":
        cosines = np.sin(a[0]) * np.sin(b[:, 0]) + np.cos(a[0]) * np.cos(b[:, 0]) * np.cos(b[:, 1] - a[1])
        return np.arccos(np.clip(cosines, -1, 1)), 16 * np.sqrt(slack)
    if name == "mahalanobis":
        matrix, lengths = (
            np.array(metric["inverse_covariance"]),
            np.linalg.norm(a) + np.linalg.norm(b, axis=1),
        )
        error = 2 * np.sqrt(slack * len(a) * np.linalg.norm(matrix, 1)) * lengths
        return cdist([a], b, name, VI=matrix)[0], error
    d = cdist([a], b, name)[0]
    if name == "correlation":
        return d, slack * (np.abs(a).max() / a.std() + np.abs(b).max(axis=1) / b.std(axis=1)) ** 2
    return d, 2 * slack * (1 + d)


class _Examiner:
    """A method for each operation: given a query's number and its answer, an Objection or None."""

    def __init__(self, args, declaration):
        self.args, self.declared = args, declaration
        self.metric = args.get("metric", {"name": "euclidean"})
        self.queries = args.get("z", args["x"])
        single = declaration.precision == "float32"
        self.unit = ROUNDINGS_PER_STEP * mp.mpf(2) ** (-24 if single else -53)
        self.tiny = ROUNDINGS_PER_STEP * mp.mpf(2) ** (-149 if single else -1074)
        self.digits = 24 if single else 53
        self.is_given = self.metric["name"] == "precomputed"
        self.rows = range(len(self.queries[0] if self.is_given else args["x"]))
        for name in ("distance", "distances", "density", "extent", "kth", "on_grid", "points", "scaled"):
            setattr(self, name, cache(getattr(self, name)))

    def extent(self):
        return mp.mpf(max(np.abs(np.array(self.queries, float)).max(), np.abs(self.points()).max()))

    def points(self):
        return np.array(self.args["x"], float)

    def scaled(self, value, scale):
        return mp.mpf(value) / scale

    def between(self, first, second):
        scales = self.metric.get("scales") or [1] * len(first)
        a, b = (list(map(self.scaled, point, scales)) for point in (first, second))
        name, slack = self.metric["name"], self.unit * (len(a) + 4)
        if name == "hamming":
            d = mp.mpf(sum(map(mp.mpf.__ne__, a, b))) / len(a)
            return Distance(d, max(d - slack, mp.mpf(0)), d + slack)
        if name == "jaccard":
            d = mp.mpf(sum(map(mp.mpf.__ne__, a, b))) / max(sum(map(max, a, b)), 1)
            return Distance(d, max(d - slack, mp.mpf(0)), d + slack)
        if name in ("dot", "cosine"):
            lengths = mp.norm(a) * mp.norm(b)
            d, size = (-mp.fdot(a, b), lengths) if name == "dot" else (1 - mp.fdot(a, b) / lengths, 1)
            return Distance(d, d - slack * size, d + slack * size)
        if name in RARER:
            d, error = RARER[name](a, b, self.metric, slack, self.declared.arithmetic in ("expanded", "wide"))
            return Distance(d, max(d - error, mp.mpf(0)), d + error)
        p = self.metric.get("p") or POWERS[name]
        gaps = [abs(u - v) for u, v in zip(a, b, strict=True)]
        box = list(map(self.scaled, self.metric.get("box") or (), scales))
        gaps = [min(gap, period - gap) for gap, period in zip(gaps, box, strict=True)] if box else gaps
        d = max(gaps) if p == math.inf else mp.fsum(_power(gap, p) for gap in gaps) ** (1 / mp.mpf(p))
        error = slack * d * (1 + abs(mp.log(d or 1)) * (p not in (1, 2, math.inf))) + self.tiny
        if box:
            error += slack * mp.fsum(box)
        if "scales" in self.metric:
            error += slack * (mp.norm(a) + mp.norm(b))
        if self.declared.arithmetic == "wide":
            error += slack * self.extent() / min(scales)
        low, high = max(d - error, 0), d + error
        if self.declared.arithmetic == "expanded" and p == 2:
            lost = slack * (mp.fdot(a, a) + mp.fdot(b, b))
            low, high = mp.sqrt(max(low**2 - lost, 0)), mp.sqrt(high**2 + lost)
        return Distance(d**2, low**2, high**2) if name == "sqeuclidean" else Distance(d, low, high)

    def distance(self, i, j):
        if self.is_given:
            return Distance(*[mp.mpf(float(self.queries[i][j]))] * 3)
        return self.between(*(list(map(float, point)) for point in (self.queries[i], self.args["x"][j])))

    def distances(self, i):
        """From query i to each row that it may choose, but for those that are surely too far."""
        rows = np.array([j for j in self.rows if "z" in self.args or j != i], int)
        if len(rows) * len(self.queries[i]) > FEW_NUMBERS and self.args.keys() & {"k", "r"}:
            with np.errstate(all="ignore"):
                low, high = (end[rows] for end in self.rough_bounds(i))
            if np.isfinite(high).all():
                limit = self.args["r"] if "r" in self.args else np.sort(high)[: self.args["k"]][-1]
                rows = rows[low <= limit]
        return {j: self.distance(i, j) for j in rows.tolist()}

    def rough_bounds(self, i):
        """For all rows, in doubles. They are wider than the bounds of `between`, or else not finite."""
        a, name = np.array(self.queries[i], float), self.metric["name"]
        if self.is_given:
            return a, a
        scales, b = np.array(self.metric.get("scales") or [1.0]), self.points()
        slack = 4 * float(self.unit) * (len(a) + 4)
        own, others = np.linalg.norm(a / scales), np.linalg.norm(b / scales, axis=1)
        if name == "hamming":
            d, error = (a != b).mean(axis=1), slack
        elif name == "jaccard":
            d, error = (a != b).sum(axis=1) / np.maximum(np.maximum(a, b).sum(axis=1), 1), slack
        elif name == "dot":
            d, error = -b @ a, slack * own * others
        elif name == "cosine":
            d, error = 1 - b @ a / (own * others), slack
        elif name in RARER:
            d, error = _rough_rarer(a, b, self.metric, slack)
        else:
            gaps, box = np.abs(b - a) / scales, np.array(self.metric.get("box") or np.inf) / scales
            gaps = np.minimum(gaps, box - gaps)
            largest = gaps.max(axis=1, keepdims=True)
            p = self.metric.get("p") or POWERS[name]
            d = largest[:, 0] * np.linalg.norm(gaps / np.where(largest, largest, 1), p, axis=1)
            error = slack * d * (1 + np.abs(np.log(np.where(d, d, 1)))) + float(self.tiny)
            error += slack * (own + others) * ("scales" in self.metric)
            error += slack * box.sum() if "box" in self.metric else 0
            if self.declared.arithmetic == "wide":
                error += slack * float(self.extent()) / scales.min()
            if self.declared.arithmetic == "expanded":
                error += np.sqrt(slack) * (own + others)
        if 0 < float(self.extent()) < 1e-100:  # Squares underflow.
            error = np.inf
        if name == "sqeuclidean":
            return np.maximum(d - error, 0) ** 2, (d + error) ** 2
        return d - error, d + error

    def kth(self, i):
        d = self.distances(i).values()
        place = min(self.args["k"], len(d)) - 1
        return sorted(each.low for each in d)[place], sorted(each.high for each in d)[place]

    def contest(self, i):
        """The rows that must be chosen, those that may be, and how many may be chosen in all."""
        d, (low, high) = self.distances(i), self.kth(i)
        certain = [j for j in d if d[j].high < low]
        optional = [j for j in d if d[j].high >= low and d[j].low <= high]
        k = min(self.args["k"], len(d))
        if self.declared.ties == "first" and all(self.surely_tied(i, j, optional[0]) for j in optional):
            optional = optional[: k - len(certain)]
        most = len(certain) + len(optional) if self.declared.ties == "keep" else k
        return certain, optional, range(k, most + 1)

    def listed(self, i, indices, distances):
        if i in indices and "z" not in self.args:
            return Objection("a point is its own neighbour", f"row {i} is listed for row {i}")
        for j, times in Counter(indices).items():
            if j not in self.rows or times > 1:
                return Objection("lists a row twice, or one that does not exist", f"index {j!r}")
        reported = ((self.distance(i, int(j)), got) for j, got in zip(indices, distances, strict=False))
        return next(
            filter(None, (_outside(got, d.low, d.high, "wrong distance") for d, got in reported)), None
        )

    def search(self, i, answer):
        indices, distances = answer
        if (stray := self.listed(i, indices, ())) or not self.distances(i):
            return stray
        if len(indices) not in self.contest(i)[2]:
            return Objection("wrong number of neighbours", f"{len(indices)} rows for k = {self.args['k']}")
        d = self.distances(i) | {j: self.distance(i, int(j)) for j in indices}
        left_out = sorted(set(d) - set(indices))
        farthest = {max(indices, key=lambda j: d[j].low), indices[-1]}
        for j, later in chain(pairwise(indices), ((j, other) for j in farthest for other in left_out)):
            if d[j].low > d[later].high:
                evidence = (
                    f"row {j} at {_text(d[j].exact)} comes before row {later} at {_text(d[later].exact)}"
                )
                return Objection("a farther row comes first", evidence)
            if self.declared.ties == "first" and later < j and self.surely_tied(i, j, later):
                return Objection("a later row wins a tie", f"row {j} comes before row {later}, as far away")
        return self.listed(i, indices, distances)

    searchSelf = search

    def on_grid(self, i, j):
        """Whether every term and partial sum of that distance is exact."""
        if self.is_given:
            return True
        name, arithmetic = self.metric["name"], self.declared.arithmetic
        scales = self.metric.get("scales") or [1] * len(self.queries[i])
        if name not in (*POWERS, "dot") or arithmetic in ("wide", "rescaled"):
            return False
        if any(math.frexp(scale)[0] != 0.5 for scale in scales):
            return False
        pairs = zip(self.queries[i], self.args["x"][j], scales, strict=True)
        multiplies = name == "dot" or (arithmetic == "expanded" and POWERS[name] == 2)
        terms = [
            [Fraction(u) / Fraction(s), Fraction(v) / Fraction(s)]
            if multiplies
            else [(Fraction(u) - Fraction(v)) / Fraction(s)]
            for u, v, s in pairs
        ]
        denominator = max(term.denominator for term in chain(*terms))
        total = sum((term * denominator) ** 2 for term in chain(*terms))
        return 2 * total < 2**self.digits and denominator < 2**60

    def surely_tied(self, i, j, other):
        tied = self.distance(i, j).exact == self.distance(i, other).exact
        return tied and self.on_grid(i, j) and self.on_grid(i, other)

    def radius(self, i, answer):
        if stray := self.listed(i, answer[0], ()):
            return stray
        r, inside = self.args["r"], set(map(int, answer[0]))
        for j in sorted(inside.union(self.distances(i))):
            d = self.distance(i, j)
            if (d.low > r) if j in inside else (d.high <= r or (d.exact == r and self.on_grid(i, j))):
                kind = "includes a row beyond the radius" if j in inside else "misses a row within the radius"
                return Objection(kind, f"row {j} is at {_text(d.exact)}")
        return self.listed(i, *answer)

    def ballots(self, i, outcomes):
        """For each selection: its outcomes, their weights summing to one, and a share's relative error."""
        certain, optional, counts = self.contest(i)
        choices = chain.from_iterable(combinations(optional, n - len(certain)) for n in counts)
        selections = [[*certain, *choice] for choice in islice(choices, MOST_SELECTIONS)]
        if len(selections) == MOST_SELECTIONS:
            return []
        return [([outcomes[j] for j in rows], *self.weights(i, rows)) for rows in selections]

    def weights(self, i, rows):
        power = ("uniform", "inverse", "inverse-square").index(self.args["weights"])
        guard, _, epsilon = self.declared.zero_distance.partition(":")
        d = [self.distances(i)[j] for j in rows]
        divisors = [each.exact**power for each in d]
        if epsilon and power:
            divisors = [max(v, float(epsilon)) if guard == "floor" else v + float(epsilon) for v in divisors]
        raw = [mp.mpf(v == 0) for v in divisors] if 0 in divisors else [1 / mp.mpf(v) for v in divisors]
        spread = max(abs((each.high - each.low) / (each.exact or mp.inf)) for each in d)
        total = sum(raw)
        return [weight / total for weight in raw], self.unit * len(rows) + 4 * power * spread

    def tallies(self, i):
        classes = sorted(set(self.args["labels"]))
        for voters, w, error in self.ballots(i, self.args["labels"]):
            yield {c: mp.fsum(w[j] for j, v in enumerate(voters) if v == c) for c in classes}, error

    def classify(self, i, label):
        allowed = set()
        for tally, error in self.tallies(i):
            winners = [c for c, share in tally.items() if share >= max(tally.values()) - error]
            exact_counts = self.declared.vote_ties == "smallest" and self.args["weights"] == "uniform"
            allowed.update(winners[:1] if exact_counts else winners)
        if not allowed or label in allowed:
            return None
        return Objection("wrong label", f"got {label}, where only {sorted(allowed)} can win")

    def shares(self, i, got):
        return self.closest(
            got, [(list(tally.values()), error) for tally, error in self.tallies(i)], "shares"
        )

    def regress(self, i, got):
        ballots = self.ballots(i, [mp.mpf(float(y)) for y in self.args["y"]])
        return self.closest(
            [got], [option for ballot in ballots for option in self.averages(*ballot)], "average"
        )

    def averages(self, y, w, error):
        if self.args["average"] == "geometric":
            mean = mp.exp(mp.fdot(w, map(mp.log, y)))
            return [([mean], error * mean * (1 + max(abs(mp.log(v)) for v in y)))]
        if self.args["average"] == "harmonic":
            mean = 1 / mp.fdot(w, map(_inverse, y))
            return [([mean], error * mean)]
        tolerance = error * max(map(abs, y)) + self.tiny * len(y)
        if self.args["average"] == "arithmetic":
            return [([mp.fdot(w, y)], tolerance)]
        low, high = (
            min(v for v in y if mp.fdot(w, [int(u <= v) for u in y]) >= min(half, 1 - self.unit))
            for half in (0.5 - error, 0.5 + error)
        )
        medians = [(low + high) / 2] + [low, high] * (self.args["weights"] != "uniform")
        return [([median], tolerance) for median in medians]

    @staticmethod
    def closest(got, options, what):
        for right, tolerance in options:
            if len(got) == len(right) and all(
                abs(g - r) <= tolerance for g, r in zip(got, right, strict=True)
            ):
                return None
        if not options:
            return None
        first = ", ".join(map(_text, options[0][0]))
        return Objection(f"wrong {what}", f"got {got}; no choice among ties gives that, the first {first}")

    def centroid(self, i, label):
        x, labels = self.args["x"], self.args["labels"]
        d = {}
        for c in set(labels):
            members = [point for point, own in zip(x, labels, strict=True) if own == c]
            mean = [mp.fsum(column) / len(members) for column in zip(*members, strict=True)]
            d[c] = self.between(self.queries[i], mean)
        error = self.unit * len(x) * len(x[0]) * self.extent()
        if label in d and d[label].low <= min(each.high for each in d.values()) + error:
            return None
        return Objection("wrong label", f"got {label}, but {min(d, key=lambda c: d[c].exact)} is nearer")

    def around(self, i, bounds_of):
        certain, optional, counts = self.contest(i)
        return _mean_bounds(list(map(bounds_of, certain)), list(map(bounds_of, optional)), counts)

    def density(self, i):
        d = self.distances(i)
        low, high = self.around(i, lambda j: tuple(map(max, self.kth(j), (d[j].low, d[j].high))))
        if self.declared.lof_duplicates == "unit" and low == 0:
            return 0, mp.inf
        epsilon = float(self.declared.lof_duplicates.partition(":")[2] or 0)
        return _inverse(high + epsilon), _inverse(low + epsilon)

    def lof(self, i, got):
        (least, most), (own_least, own_most) = self.around(i, self.density), self.density(i)
        slack = 1 + self.unit * self.args["k"]
        low = 0 if own_most == mp.inf else least / own_most / slack
        return _outside(
            got, low, mp.inf if most == mp.inf else most * _inverse(own_least) * slack, "wrong factor"
        )

    def log_density_bounds(self, i):
        d, variance = self.distances(i).values(), mp.mpf(self.args["h"]) ** 2
        normaliser = mp.log(len(d)) + len(self.queries[i]) * mp.log(2 * mp.pi * variance) / 2
        low, high = (
            mp.log(mp.fsum(mp.exp(-(end**2) / (2 * variance)) for end in ends)) - normaliser
            for ends in ([each.high for each in d], [each.low for each in d])
        )
        error = self.unit * (len(d) + abs(low) + 2 * abs(normaliser))
        return low - error, high + error

    def logKde(self, i, got):
        return _outside(got, *self.log_density_bounds(i), "wrong density")

    def kde(self, i, got):
        low, high = map(mp.exp, self.log_density_bounds(i))
        return _outside(got, low - self.tiny, high + self.tiny, "wrong density")
