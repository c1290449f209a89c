"""Weights, votes and averages over chosen rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from knn_reference import arguments, enclosures
from knn_reference.algebra import Exact, Real, applied, power, quotient, total
from knn_reference.arguments import MalformedInput

WEIGHT_POWERS = {"uniform": 0, "inverse": 1, "inverse-square": 2}
FIRST_ALONE = "first"
"""The rule under which a nearest row at distance zero has all the weight, whatever the weighting."""
_LARGEST_EXACT_ROOT = 64


@dataclass(frozen=True)
class Guard:
    """What keeps a divisor from zero, such as `coincident` or `floor:1e-12`."""

    rule: str
    epsilon: Fraction = Fraction(0)

    @staticmethod
    def parse(spec: str, name: str, rules: Sequence[str]) -> "Guard":
        rule, _, epsilon = arguments.text(spec, name).partition(":")
        if f"{rule}:EPS" not in rules:
            return Guard(arguments.choice(spec, name, rules))
        try:
            value = float(epsilon)
        except ValueError:
            raise MalformedInput(name, f"needs a number after {rule}:") from None
        return Guard(rule, Fraction(arguments.positive(value, f"{name}'s EPS")))


def weight_guard(spec: str) -> Guard:
    return Guard.parse(spec, "zero_distance", ("coincident", FIRST_ALONE, "floor:EPS", "add:EPS"))


def weigh(distances: Sequence[Exact], weights: str, guard: Guard) -> list[Exact]:
    """The distances are those of the neighbours, nearest first."""
    exponent = WEIGHT_POWERS[arguments.choice(weights, "weights", WEIGHT_POWERS)]
    if guard.rule == FIRST_ALONE and distances and distances[0] == 0:
        return [int(place == 0) for place in range(len(distances))]
    if exponent == 0:
        return [1] * len(distances)
    if any(distance < 0 for distance in distances):
        raise MalformedInput("weights", f"cannot be {weights} where a neighbour's distance is negative")
    divisors = [distance * distance if exponent == 2 else distance for distance in distances]
    if guard.rule == "floor":
        divisors = [guard.epsilon if divisor < guard.epsilon else divisor for divisor in divisors]
    elif guard.rule == "add":
        divisors = [divisor + guard.epsilon for divisor in divisors]
    elif 0 in divisors:
        return [int(divisor == 0) for divisor in divisors]
    return [quotient(1, divisor) for divisor in divisors]


def tally(labels: Sequence[int], weights: Sequence[Exact], classes: Sequence[int]) -> list[Exact]:
    votes: dict[int, list[Exact]] = {label: [] for label in classes}
    for label, weight in zip(labels, weights, strict=True):
        votes[label].append(weight)
    return [total(cast) for cast in votes.values()]


def highest(votes: Sequence[Exact]) -> list[int]:
    """1 for every class that has the most votes."""
    most = max(votes)
    return [int(vote == most) for vote in votes]


def safe(divisor: Exact) -> Exact:
    return 1 if divisor == 0 else divisor


def shares_of(votes: Sequence[Exact]) -> list[Exact]:
    cast = safe(total(votes))
    return [quotient(vote, cast) for vote in votes]


def arithmetic_mean(values: Sequence[Exact], weights: Sequence[Exact]) -> Exact:
    """Zero when there is nothing to average."""
    weighted = total(weight * value for value, weight in zip(values, weights, strict=True))
    return quotient(weighted, safe(total(weights)))


def harmonic_mean(values: Sequence[Fraction], weights: Sequence[Exact]) -> Exact:
    return quotient(1, arithmetic_mean([1 / value for value in values], weights))


def geometric_mean(values: Sequence[Fraction], weights: Sequence[Exact]) -> Exact:
    pooled: dict[Fraction, list[Exact]] = {}
    for value, weight in zip(values, weights, strict=True):
        pooled.setdefault(value, []).append(weight)
    shares = dict(zip(pooled, shares_of([total(each) for each in pooled.values()]), strict=True))
    root = _as_one_root(shares)
    if root is not None:
        return root
    logarithm = total(applied(enclosures.log, value) * share for value, share in shares.items())
    return applied(enclosures.exp, logarithm)


def _as_one_root(shares: dict[Fraction, Exact]) -> Exact | None:
    """With simple rational shares the geometric mean is a root of a rational, and may be rational itself."""
    product, degree = Fraction(1), 1
    for value, share in shares.items():
        if isinstance(share, Real):
            return None
        step = (share * degree).denominator
        degree *= step
        if degree > _LARGEST_EXACT_ROOT:
            return None
        product = product**step * value ** int(share * degree)
    return power(product, Fraction(1, degree))


def median(values: Sequence[Fraction]) -> Fraction:
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def weighted_median(values: Sequence[Fraction], weights: Sequence[Exact]) -> Fraction:
    """The lowest value that reaches half the weight."""
    order = sorted(range(len(values)), key=values.__getitem__)
    half = quotient(total(weights), 2)
    reached = accumulate(weights[row] for row in order)
    return next(values[row] for row, weight in zip(order, reached, strict=True) if weight >= half)


AVERAGES: dict[str, Callable[[Sequence[Fraction], Sequence[Exact]], Exact]] = {
    "arithmetic": arithmetic_mean,
    "geometric": geometric_mean,
    "harmonic": harmonic_mean,
    "median": weighted_median,
}
