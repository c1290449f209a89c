"""`zero_distance` and `lof_duplicates`. A guard's EPS is solved for, and then judged like any other value."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.judge.reference_candidate import ReferenceCandidate
from knn_conformance.probe.calls import (
    Arrangement,
    Setup,
    call_of,
    distances_from_first,
    has_density_guard,
    is_specified,
    takes,
)
from knn_conformance.probe.candidate import ProbedCandidate, failing, is_right, smallest
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.labels import classes_of
from knn_conformance.spec.operations import OPERATIONS, Role
from knn_reference.aggregation import FIRST_ALONE

_MACHINE_EPSILONS = (2.0**-52, 2.0**-23)
_GAPS = (1.0, 2.0**20)
_SMALLEST_GAP = {"float64": 2.0**-240, "float32": 2.0**-30}
_AGREEMENT = {"float64": 1e-9, "float32": 1e-4}
# What an average of the targets 1 and 4 gives when both weigh the same.
_BALANCE = {"geometric": 2.0, "harmonic": 1.6}


@dataclass(frozen=True)
class GuardGuess:
    value: str
    calls: Sequence[Call]
    source: str = ""
    """How its EPS was found."""

    @property
    def rule(self) -> str:
        return self.value.partition(":")[0]


def find_zero_distance(probed: ProbedCandidate) -> None:
    # Shares show a weight best, then averages, and labels least.
    ops = sorted(probed.ops(Role.WEIGHTS), key=lambda op: (_gives_labels(op), takes(op, Role.TARGETS)))
    failures: list[KeyEvidence] = []
    if _find_first_alone(probed, ops):
        return
    for weights, op in product([name for name in probed.allowed("weights") if name != "uniform"], ops):
        weighing = _Weighing(probed, op, replace(probed.setup, weights=weights))
        if not weighing.is_possible():
            continue
        evidence = _first_fit(probed, "zero_distance", weighing.guesses())
        if evidence is None:
            return
        if weighing.has_effect():
            failures += evidence
    if failures:
        probed.record("zero_distance", None, Status.NOTHING_FITS, failures[:3])
    else:
        probed.unobserved("zero_distance", "none of its answers depends on a weight by distance")


def _find_first_alone(probed: ProbedCandidate, ops: Sequence[str]) -> bool:
    """Whether one of three coincident rows decides alone, under each weighting. If so, that is recorded."""
    line, k = probed.setup.line, probed.k(5)
    # Each of the three is outvoted in one arrangement, whichever of them the candidate takes first.
    arrangements = [
        Arrangement(line([0]), line([1, 0, 0, -1, 0]), k, labels, [1 + 3 * label for label in labels])
        for labels in ([1, 0, 1, 1, 1], [1, 1, 0, 1, 1], [1, 1, 1, 1, 0])
    ]
    setups = [replace(probed.setup, weights=name) for name in probed.allowed("weights")]
    calls = [call for setup in setups for call in probed.calls(ops, arrangements, setup)]
    calls = [call for call in calls if not probed.declined(call)]

    def failures(rule: str) -> list[Outcome]:
        return failing(probed.leniently(call, arithmetic="direct", zero_distance=rule) for call in calls)

    if not (others := failures("coincident")) or failures(FIRST_ALONE):
        return False
    fits = KeyEvidence(f"fits {len(calls)} calls with three coincident rows")
    evidence = [fits, KeyEvidence("not coincident", smallest(others))]
    probed.record("zero_distance", FIRST_ALONE, Status.FOUND, evidence)
    return True


def _gives_labels(op: str) -> bool:
    return ANSWER_KINDS[OPERATIONS[op].result].is_choice


class _Weighing:
    """Sets a row that coincides with the query against others at a gap, to see who outweighs whom."""

    def __init__(self, probed: ProbedCandidate, op: str, setup: Setup) -> None:
        self._probed, self._op, self._setup = probed, op, setup
        self._shows_share = not _gives_labels(op) and (
            not takes(op, Role.AVERAGE) or setup.average == "arithmetic"
        )
        self._k = 2 if self._shows_share else 3

    def is_possible(self) -> bool:
        if self._setup.kind.can_be_negative or self._probed.k(self._k) < self._k:
            return False
        return not self._probed.declined(self._call(1.0))

    def has_effect(self) -> bool:
        """Whether it does not simply weigh all alike."""
        weighted = self._call(_GAPS[-1])
        uniform = weighted.giving({Role.WEIGHTS: "uniform"})
        return not is_right(self._probed.leniently(uniform)) or self._probed.ask(uniform).result != (
            self._probed.ask(weighted).result
        )

    def guesses(self) -> Iterator[GuardGuess]:
        plain = [self._call(gap) for gap in _GAPS]
        yield from self._from_share(plain) if self._shows_share else self._from_threshold(plain)

    def _from_share(self, plain: Sequence[Call]) -> Iterator[GuardGuess]:
        yield GuardGuess("coincident", [*plain, self._call(self._smallest_gap())])
        # A running mean loses a tiny share, which a nearer row makes larger.
        nearer = (self._smallest_gap() * 4**step for step in range(round(-math.log(self._smallest_gap(), 4))))
        for gap in _GAPS if any(map(self._answer, plain)) else nearer:
            share, divisor = self._answer(self._call(gap)), self._divisor(gap)
            if 0 < share < 1 / 3:
                ratio = share / (1 - share)
                source = f"a row at divisor {divisor:g} gets {share!r} of the weight"
                for rule, estimate in (("floor", ratio * divisor), ("add", ratio * divisor / (1 - ratio))):
                    unit = self._gap_for(estimate)
                    calls = [self._call(gap), *(self._call(unit * step) for step in (0.25, 1, 2, 8))]
                    calls += self._off_the_line()
                    yield from (GuardGuess(f"{rule}:{eps!r}", calls, source) for eps in decimals(estimate))
                return

    def _from_threshold(self, plain: Sequence[Call]) -> Iterator[GuardGuess]:
        """Two rows outweigh a coincident one below 2 EPS under floor, and below EPS under add."""
        low, high = self._smallest_gap(), _GAPS[-1]
        yield GuardGuess("coincident", [*plain, self._call(low)])
        if not self._far_rows_win(low) or self._far_rows_win(high):
            return
        closeness = 2.0 ** (-21 if self._probed.declaration.precision == "float32" else -50)
        while high > low * (1 + closeness):
            middle = math.sqrt(low) * math.sqrt(high)
            low, high = (middle, high) if self._far_rows_win(middle) else (low, middle)
        divisor = self._divisor(high)
        calls = [self._call(low), self._call(high)]
        calls += [self._call(high * step / 8, near=high / 2) for step in range(5, 17)]
        source = f"two rows outweigh a coincident one up to the divisor {divisor!r}"
        for rule, estimate in (("floor", divisor / 2), ("add", divisor)):
            yield from (GuardGuess(f"{rule}:{eps!r}", calls, source) for eps in decimals(estimate))

    def _off_the_line(self) -> list[Call]:
        """A metric that only compares coordinates finds every gap on a line alike."""
        ones = [1] * self._setup.dimensions
        pairs = ([ones, [*ones[1:], 0]], [ones, [0] * len(ones)])
        arrangements = [replace(self._arrangement(1.0), queries=[ones], rows=rows) for rows in pairs]
        return self._probed.calls([self._op], arrangements, self._setup)

    def _far_rows_win(self, gap: float) -> bool:
        balance = _BALANCE.get(self._setup.average, 2.5) if takes(self._op, Role.AVERAGE) else 2.5
        return self._answer(self._call(gap)) > balance

    def _arrangement(self, gap: float, near: float = 0.0) -> Arrangement:
        line = self._setup.line
        if self._shows_share:
            return Arrangement(line([0]), line([near, gap]), self._k, labels=[0, 1], targets=[0, 1])
        return Arrangement(line([0]), line([near, gap, -gap]), self._k, labels=[1, 4, 4], targets=[1, 4, 4])

    def _call(self, gap: float, near: float = 0.0) -> Call:
        return call_of(self._op, self._arrangement(gap, near), self._setup)

    def _answer(self, call: Call) -> float:
        result = self._probed.ask(call).result
        if _gives_labels(self._op):  # Its labels may have been renamed.
            return 4 if result == classes_of(call)[-1:] else 1
        return _last_number(result)

    def _divisor(self, gap: float) -> float:
        distance = distances_from_first(self._arrangement(gap), self._setup)[-1]
        return distance if self._setup.weights == "inverse" else distance * distance

    def _gap_for(self, divisor: float) -> float:
        power = (1 + (self._setup.weights != "inverse")) * (self._setup.kind.degree or 1)
        return max(2.0 ** round(math.log2(divisor or 1) / power), self._smallest_gap())

    def _smallest_gap(self) -> float:
        return _SMALLEST_GAP[self._probed.declaration.precision]


def find_lof_duplicates(probed: ProbedCandidate) -> None:
    ops = [op for op in probed.usable_ops if has_density_guard(op) and is_specified(op, probed.setup)]
    if not ops:
        probed.unobserved("lof_duplicates", "it computes no outlier factor")
    elif failures := _first_fit(probed, "lof_duplicates", _density_guards(probed, ops[0])):
        probed.record("lof_duplicates", None, Status.NOTHING_FITS, failures)


def _density_guards(probed: ProbedCandidate, op: str) -> Iterator[GuardGuess]:
    """Beside a coincident pair, a point at distance d has the factor ∞, d, or (d + EPS) / EPS."""
    setup = probed.setup
    arrangements = [Arrangement(setup.line([3 * gap]), setup.line([0, 0])) for gap in _GAPS]
    calls = [call_of(op, points, setup) for points in arrangements]
    yield GuardGuess("infinite", calls)
    yield GuardGuess("unit", calls)
    for points, call in zip(arrangements, calls, strict=True):
        factor, distance = _last_number(probed.ask(call).result), distances_from_first(points, setup)[0]
        if 2 < factor < math.inf:
            source = f"a point at distance {distance:g} from a coincident pair has the factor {factor!r}"
            for epsilon in decimals(distance / (factor - 1)):
                yield GuardGuess(f"add:{epsilon!r}", calls, source)
            return


def decimals(estimate: float) -> list[float]:
    """Roundings of the estimate, shortest first. A machine epsilon counts as short."""
    rounded = [float(f"{estimate:.{digits}e}") for digits in range(17)]
    near = [epsilon for epsilon in _MACHINE_EPSILONS if math.isclose(epsilon, estimate, rel_tol=1e-5)]
    return [value for value in dict.fromkeys([*rounded[:3], *near, *rounded[3:]]) if 0 < value < math.inf]


def _first_fit(probed: ProbedCandidate, key: str, guesses: Iterator[GuardGuess]) -> list[KeyEvidence] | None:
    """Record the first guess that fits, or else return what rules each rule out."""
    ruled_out: dict[str, KeyEvidence] = {}
    best: GuardGuess | None = None
    for guess in guesses:
        outcomes = (_judged(probed, call, key, guess.value) for call in guess.calls)
        if failure := next((outcome for outcome in outcomes if outcome.verdict.fails), None):
            ruled_out[guess.rule] = KeyEvidence(f"not {guess.rule}{':EPS' if guess.source else ''}", failure)
        elif all(_is_borne_out(probed, call, key, guess.value) for call in guess.calls):
            best = guess
            break
        else:
            best = best or guess
    if best is None:
        return list(ruled_out.values())
    fits = f"fits {len(best.calls)} calls with coincident rows"
    found = KeyEvidence(f"{fits}; {best.source}" if best.source else fits)
    others = [evidence for rule, evidence in ruled_out.items() if rule != best.rule]
    probed.record(key, best.value, Status.FOUND, [found, *others])
    return None


def _is_borne_out(probed: ProbedCandidate, call: Call, key: str, value: str) -> bool:
    """Rounding may part coincident rows, as under cosine. Every rule then fits, so exact answers choose."""
    if _judged(probed, call, key, getattr(probed.defaults, key)).verdict is not Verdict.UNCLAIMED:
        return True
    rules = probed.declaration.replace(**{key: value})
    exact, given = ReferenceCandidate(rules).ask(call, rules.precision).result, probed.ask(call).result
    return exact == given or math.isclose(
        _last_number(exact), _last_number(given), rel_tol=_AGREEMENT[rules.precision]
    )


def _judged(probed: ProbedCandidate, call: Call, key: str, value: str) -> Outcome:
    # These distances are exact in every arithmetic, and a loose one would accept too short an EPS.
    return probed.judge(call, None, arithmetic="direct", **{key: value})


def _last_number(result: Any) -> float:
    """NaN where the answer has none."""
    while isinstance(result, list) and result:
        result = result[-1]
    with suppress(OverflowError):
        if type(result) in (int, float):
            return float(result)
    return math.nan
