"""Which tailored cases a claim is asked."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count, product
from typing import cast

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.tailored.factors import Factors, Variant, factors_of
from knn_conformance.corpus.tailored.histories import histories, history_named
from knn_conformance.corpus.tailored.making import case_of, kind_of_metric
from knn_conformance.corpus.tailored.sizes import (
    DATA,
    LIES,
    MOST_DIMENSIONS,
    Size,
    brief_design,
    grid_of,
    whole_design,
)
from knn_conformance.guest.number_types import REAL
from knn_conformance.metrics import METRIC_KINDS, metric_kind
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import GENERIC, ID_ORDER, INDEX, Operation, Role, operations_of
from knn_reference.aggregation import FIRST_ALONE

_POWERS = (3.0, 1.5, 4.0, 3.0, 2.0, 3.0, 1.0)
_HARDER_DATA = ("bell", "remote", "shifted", "deep")
_CALLS_FOR_A_PAIR = 2
_MOST_BYTES_IN_FLOAT32 = 64
_MOST_DEEP_DIMENSIONS = 9
_MOST_GEOMETRIC_K = 130
"""More targets than this could multiply beyond float32."""


def tailored_cases(declaration: Declaration, present: Collection[str], deep: bool = False) -> list[Case]:
    """Each operation's cases, smallest first. Their inputs are made when they are first looked at."""
    if declaration.profile == INDEX:
        return histories(declaration, present, deep)
    return [case_of(each) for each in tailored_factors(declaration, present, deep)]


def tailored_factors(declaration: Declaration, present: Collection[str], deep: bool = False) -> list[Factors]:
    if declaration.profile in (ID_ORDER, INDEX):
        return []
    found: list[Factors] = []
    for name, operation in operations_of(declaration.profile).items():
        if name in present:
            found += sorted(_factors(operation, declaration, deep), key=lambda each: _work(each.size))
    return found


def case_named(name: str) -> Case | None:
    """The tailored case with this id, or this last part of one, whatever claim it was made for."""
    factors = factors_of(name)
    if factors is None or factors.operation.profile in (ID_ORDER, INDEX):
        return history_named(name)
    operation, variant, size = factors.operation, factors.variant, factors.size
    if (variant.metric in METRIC_KINDS) != operation.takes(Role.METRIC):
        return None
    metric = kind_of_metric(operation, variant)
    own = Declaration(operation.profile, dimensions=(size.dimensions,), values=factors.values)
    grid = grid_of(operation, metric, own, deep=True)
    holds = (
        0 < size.dimensions <= MOST_DIMENSIONS
        and size.dimensions in grid.factors[0]
        and 0 < size.rows <= cast(int, grid.factors[1][-1])
        and (size.queries > 0) == (grid.factors[2] != (0,))
        and size.k > 0
        and grid.holds(size[:4])
        and size.data in (*DATA, *_HARDER_DATA)
        and size.lie in LIES
        and factors.values in KEYS["values"].values
        and factors.power in (_POWERS if metric.takes_power else [None])
        and (metric.is_norm or not (variant.scaled or variant.boxed))
        and variant.weights in (None, *KEYS["weights"].values)
        and variant.average in (None, *KEYS["averages"].values)
        and variant.kernel in (KEYS["kernels"].values if operation.takes(Role.KERNEL) else [None])
        and (not variant.multi_output or _may_have_outputs(operation))
        and (factors.picked is None or _is_picked(operation) or _weighs_in_range(operation, variant))
        and _is_defined(operation, variant)
    )
    return case_of(factors) if holds else None


def redrawn_cases(declaration: Declaration, present: Collection[str], seed: int) -> Iterator[Case]:
    """An endless stream of the same designs with other data, for `fuzz`. Empty where there are none."""
    factors, draw = tailored_factors(declaration, present), Draw(seed)
    for number in count() if factors else ():
        yield case_of(replace(draw.choice(factors), draw=(seed % 2**32 + 1) * 10**7 + number))


def _work(size: Size) -> int:
    return size.rows * size.dimensions * (size.queries or size.rows)


def _factors(operation: Operation, declaration: Declaration, deep: bool) -> Iterator[Factors]:
    """The first claimed variant gets a whole design, and so does each metric of a plain search.

    A variant that differs from it in one way gets every value once, and one that differs in two gets a few.
    """
    variants = [each for each in _variants(operation, declaration) if _is_defined(operation, each)]
    is_search = ANSWER_KINDS[operation.result].is_ordered and not operation.is_within
    drawn: Counter[Factors] = Counter()
    for number, variant in enumerate(variants):
        unlike = _differences(variant, variants[0])
        grid = grid_of(operation, kind_of_metric(operation, variant), declaration, deep)
        is_plain = not variant.scaled and (not variant.boxed or variant.metric == variants[0].metric)
        if not unlike or (is_search and is_plain):
            sizes = whole_design(grid)
        elif unlike == 1:
            sizes = brief_design(grid)
        else:
            sizes = Draw(number).shuffled(brief_design(grid))[: _CALLS_FOR_A_PAIR if unlike == 2 else 0]
        for size in sizes:
            factors = _suited(operation, variant, size, declaration)
            yield replace(factors, draw=drawn[factors])
            drawn[factors] += 1


def _variants(operation: Operation, declaration: Declaration) -> Iterator[Variant]:
    """In the order of the product's tables, so that the order of a claim's lists makes no difference."""

    def claimed(role: Role, key: str) -> list[str | None]:
        if operation.profile != GENERIC or not operation.takes(role):
            return [None]
        return [value for value in KEYS[key].values if value in getattr(declaration, key)]

    choices = (
        claimed(Role.METRIC, "metrics"),
        claimed(Role.WEIGHTS, "weights"),
        claimed(Role.AVERAGE, "averages"),
        claimed(Role.KERNEL, "kernels"),
    )
    for metric, weights, average, kernel in product(*choices):
        yield Variant(metric, False, weights, average, kernel=kernel)
        if declaration.scales and metric and metric_kind(metric).is_norm:
            yield Variant(metric, True, weights, average)
    if declaration.multi_output and _may_have_outputs(operation):  # Last, so that no other case changes.
        for metric, weights, average, _ in product(*choices):
            yield Variant(metric, False, weights, average, multi_output=True)
    for metric, weights, average, _ in product(*choices) if declaration.periodic else ():
        if metric and metric_kind(metric).is_norm:
            for scaled in (False, True)[: 1 + declaration.scales]:
                yield Variant(metric, scaled, weights, average, boxed=True)


def _may_have_outputs(operation: Operation) -> bool:
    return operation.profile == GENERIC and operation.takes(Role.TARGETS)


def _is_defined(operation: Operation, variant: Variant) -> bool:
    return not (kind_of_metric(operation, variant).can_be_negative and _divides(operation, variant))


def _divides(operation: Operation, variant: Variant) -> bool:
    """Whether distances end up as divisors."""
    is_weighted = operation.inverse_square or variant.weights not in (None, "uniform")
    return is_weighted or (
        operation.takes(Role.K) and ANSWER_KINDS[operation.result].needs_distances_near_zero
    )


def _weighs_in_range(operation: Operation, variant: Variant) -> bool:
    return operation.takes(Role.RADIUS) and _divides(operation, variant)


def _is_picked(operation: Operation) -> bool:
    """A vote or an average does not show which tied rows it took, so open ties would blur it."""
    return operation.takes(Role.K) and "indices" not in ANSWER_KINDS[operation.result].stored


def _differences(variant: Variant, first: Variant) -> int:
    """A metric counts as one with its scales or its box."""
    measures = max(variant.metric != first.metric, variant.scaled + variant.boxed)
    others = ("weights", "average", "kernel", "multi_output")
    return measures + sum(getattr(variant, name) != getattr(first, name) for name in others)


def _suited(operation: Operation, variant: Variant, size: Size, declaration: Declaration) -> Factors:
    """The design's row, with the hardest form of its data on which the declared rounding still decides."""
    metric = kind_of_metric(operation, variant)
    cancels = declaration.arithmetic in ("expanded", "wide")
    is_double = declaration.precision == "float64"
    harder = {"fine": "fine" if is_double else "bell"}
    # Squares of bytes outgrow float32's whole numbers, and would swamp a kernel.
    if operation.takes(Role.BANDWIDTH) or (
        not is_double and cancels and size.dimensions > _MOST_BYTES_IN_FLOAT32
    ):
        harder["bytes"] = harder["signed"] = "bell"
    if cancels or not (is_double and metric.is_norm) or _is_picked(operation):
        harder["jittered"] = "bell" if _is_picked(operation) else "lattice"
    if metric.is_norm and not cancels and not operation.takes(Role.BANDWIDTH):
        harder["offset"] = "remote" if is_double else "shifted"
        if is_double and not metric.takes_power and size.dimensions <= _MOST_DEEP_DIMENSIONS:
            harder["geometric"] = "deep"
    if declaration.values != REAL:  # The type's own range is what makes its data hard.
        harder = {"fine": "bell", "jittered": "lattice"}
    size = size._replace(data=harder.get(size.data, size.data))
    if variant.average == "geometric":
        size = size._replace(k=min(size.k, _MOST_GEOMETRIC_K))

    picked = None
    blurs_zero = declaration.arithmetic == "wide" or not metric.ties_can_bind
    if _is_picked(operation) or (blurs_zero and _weighs_in_range(operation, variant)):
        is_open = declaration.ties == "any" and operation.profile == GENERIC
        tests_for_zero = declaration.zero_distance == FIRST_ALONE and operation.takes(Role.WEIGHTS)
        if blurs_zero and (tests_for_zero or _divides(operation, variant)):
            picked, size = (
                "apart",
                size._replace(lie="among" if size.lie == "on" and size.queries else size.lie),
            )
        elif is_open or blurs_zero or metric.takes_power or declaration.arithmetic == "rescaled":
            picked = "untied"
    power = _POWERS[(size.rows + size.dimensions + size.k) % len(_POWERS)] if metric.takes_power else None
    return Factors(operation.name, variant, power, size, picked, 0, declaration.values)
