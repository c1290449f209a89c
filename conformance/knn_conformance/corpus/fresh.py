"""An endless, repeatable stream of small cases within a candidate's claims."""

import math
import zlib
from collections.abc import Collection, Iterator
from itertools import chain, count, islice, product
from typing import Any, NamedTuple

from knn_conformance.answers.plain import plain_distances
from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.id_order_inputs import State, state
from knn_conformance.corpus.families.ids import ID_SETS
from knn_conformance.corpus.families.random_points import random_shape, random_targets
from knn_conformance.corpus.families.refusals import FAULTS, MISSING, spoiled
from knn_conformance.corpus.families.template import LOF_STEPS, Template, kebab, squared_distances
from knn_conformance.corpus.tailored.choosing import redrawn_cases
from knn_conformance.corpus.tailored.histories import histories, redrawn_histories
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import np
from knn_conformance.metrics.periodic import box_for, in_box
from knn_conformance.spec.cases import LAYOUTS, Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, ID_ORDER, INDEX, OPERATIONS, Role, operations_of

_DIMENSIONS = (1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 9, 17)
_SCALES = (1, 2, 0.25, 0.3, 7, 1e-3)
_POWERS = (1, 1.5, 2, 2.5, 3, 8)
_LABELS = (7, 3, 10, 0, -2)
_ODD_IDS = sorted({name for _, names in ID_SETS.values() for name in names})
_ID_ORDER_LIMIT = 32
_SMALL_IN_A_ROW = 3
_REDRAWS = 8


class FreshVariant(NamedTuple):
    metric: str
    weights: str


def fuzzed_cases(declaration: Declaration, operations: Collection[str], seed: int) -> Iterator[Case]:
    """Small fresh cases and, among them, tailored ones on other seeds."""
    small = fresh_cases(declaration, operations, seed)
    if declaration.profile == INDEX:
        return small
    large = redrawn_cases(declaration, operations, seed)
    return chain.from_iterable(chain(islice(small, _SMALL_IN_A_ROW), islice(large, 1)) for _ in count())


def fresh_cases(declaration: Declaration, operations: Collection[str], seed: int) -> Iterator[Case]:
    """Raises KnncheckError if the claims leave no case for any of the operations."""
    if declaration.profile == INDEX:
        if not histories(declaration, operations):
            raise KnncheckError(
                "the declaration leaves no history to make", "an index needs create, add and query"
            )
        return redrawn_histories(declaration, operations, seed)
    claimed = {
        op: _variants(op, declaration) for op in operations_of(declaration.profile) if op in operations
    }
    variants = {op: found for op, found in claimed.items() if found}
    if not variants:
        raise KnncheckError("the declaration leaves no operation to make cases for")
    return _stream(declaration, variants, seed)


def _stream(declaration: Declaration, variants: dict[str, list[FreshVariant]], seed: int) -> Iterator[Case]:
    # Hashed, because neighbouring seeds of the generator start alike.
    draw = Draw(zlib.crc32(str(seed).encode()))
    operations = list(variants)
    for number in count():
        op = draw.choice(operations)
        if declaration.profile == ID_ORDER:
            kind, calls = _id_order_calls(draw, op, declaration)
        else:
            kind, calls = _template_calls(draw, op, draw.choice(variants[op]), declaration)
        name = f"seed-{str(seed).replace('-', 'minus-')}-{number}-{kebab(op)}"
        yield Case(
            f"{declaration.profile}/fuzz/{name}", f"any fault, on random input of the kind {kind}", calls
        )


def _variants(op: str, declaration: Declaration) -> list[FreshVariant]:
    """The claimed pairs of metric and weighting that the operation is specified for."""
    if declaration.profile == ID_ORDER and not _dimensions(op, declaration):
        return []
    operation = OPERATIONS[op]
    metrics = declaration.metrics if operation.takes(Role.METRIC) else Declaration.metrics
    weightings = declaration.weights if operation.takes(Role.WEIGHTS) else Declaration.weights
    divides = op in LOF_STEPS or operation.is_novelty
    return [
        FreshVariant(metric, weights)
        for metric, weights in product(metrics, weightings)
        if not metric_kind(metric).can_be_negative or (weights == "uniform" and not divides)
        if metric_kind(metric).widths_among(_dimensions(op, declaration))
    ]


def _dimensions(op: str, declaration: Declaration) -> list[int]:
    claimed = declaration.dimensions or _DIMENSIONS
    if len(claimed) > len(_DIMENSIONS):  # Small cases stay small under a long range.
        claimed = (*(size for size in _DIMENSIONS if size in claimed), min(claimed))
    if declaration.profile != ID_ORDER:
        return list(claimed)
    return [size for size in claimed if size == 2 or (op == "distance" and size <= _ID_ORDER_LIMIT)]


def _k(draw: Draw, least: int, most: int, declaration: Declaration) -> int:
    k = draw.between(least, most if draw.one_in(3) else min(most, 3))
    return min(k, declaration.max_k or k)


def _template_calls(
    draw: Draw, op: str, variant: FreshVariant, declaration: Declaration
) -> tuple[str, tuple[Call, ...]]:
    dimensions = draw.choice(metric_kind(variant.metric).widths_among(_dimensions(op, declaration)))
    for attempt in count():
        shape = random_shape(draw, dimensions, declaration)
        template = _furnished(draw, shape, op, variant, declaration)
        if template.suits(op) and (attempt >= _REDRAWS or not _divides_by_a_blurred_zero(template, op)):
            break
    templates = [template]
    if draw.one_in(12):
        templates.append(template.but(x=draw.shuffled(template.x)))
    return template.name, tuple(_call(each, op) for each in templates)


def _divides_by_a_blurred_zero(template: Template, op: str) -> bool:
    """Such a call could not be judged."""
    divides = template.weights != "uniform" or op in LOF_STEPS or OPERATIONS[op].is_novelty
    if not divides or metric_kind(template.metric["name"]).ties_can_bind:
        return False
    with np.errstate(all="ignore"):
        return bool(plain_distances(template.call(op)).min() < 1e-9)


def _furnished(
    draw: Draw, shape: Template, op: str, variant: FreshVariant, declaration: Declaration
) -> Template:
    """The shape with every other argument."""
    rows, dimensions = len(shape.x), len(shape.x[0])
    metric = metric_kind(variant.metric)
    shape = shape.but(x=list(map(metric.valid_point, shape.x)), z=list(map(metric.valid_point, shape.z)))
    if metric.is_from_one:
        shape = shape.but(r=draw.between(1, 12) / 10)
    keys: dict[str, Any] = {"p": draw.choice(_POWERS)} if metric.takes_power else {}
    keys = keys or metric.parameters(dimensions, draw.choice)
    if declaration.periodic and metric.is_norm and OPERATIONS[op].takes(Role.METRIC) and draw.one_in(2):
        extent = 2.0 ** min(math.frexp(max(map(abs, chain(*shape.x, *shape.z))))[1], 1000)
        box = keys["box"] = box_for(extent, dimensions, draw.choice)
        shape = shape.but(x=[in_box(row, box) for row in shape.x], z=[in_box(row, box) for row in shape.z])
    if declaration.scales and metric.is_norm and draw.one_in(2):
        keys["scales"] = [draw.choice(_SCALES) for _ in range(dimensions)]
    least = 1 if declaration.profile == GENERIC or op in LOF_STEPS or not draw.one_in(8) else 0
    average = draw.choice(declaration.averages)
    classes = _LABELS[: draw.between(2, len(_LABELS))]
    template = shape.under(variant.metric, **keys).but(
        k=_k(draw, least, rows + 1, declaration),
        y=random_targets(draw, rows, positive=average in ("geometric", "harmonic")),
        labels=[draw.choice(classes) for _ in range(rows)],
        weights=variant.weights,
        average=average,
        layout=draw.choice(LAYOUTS[:2]) if draw.one_in(10) else None,
    )
    if declaration.multi_output and OPERATIONS[op].takes(Role.TARGETS) and draw.one_in(3):
        columns = [template.y, *(draw.shuffled(template.y) for _ in range(draw.below(3)))]
        return template.but(y=list(map(list, zip(*columns, strict=True))))
    if OPERATIONS[op].takes(Role.KERNEL):
        weights = random_targets(draw, rows, positive=True) if draw.one_in(2) else None
        return template.but(kernel=draw.choice(declaration.kernels), sample_weights=weights)
    return template


def _call(template: Template, op: str) -> Call:
    if op == "apartFrom":
        return template.but(z=template.x).call(op)
    if op == "neighbourCount":
        distances = squared_distances(template.z, template.x)
        mask = [[int(entry < distances[0][0]) for entry in row] for row in distances]
        return Call(op, {"m": mask}, template.layout)
    return template.call(op)


def _id_order_calls(draw: Draw, op: str, declaration: Declaration) -> tuple[str, tuple[Call, ...]]:
    shape = random_shape(draw, draw.choice(_dimensions(op, declaration)), declaration)
    scales = [draw.choice(_SCALES) for _ in shape.z[0]] if draw.one_in(3) else [1] * len(shape.z[0])
    settings = {"metric": draw.choice(("L1", "L2", "L2", "Lp")), "p": draw.choice(_POWERS), "scales": scales}
    if op == "distance":
        inputs = [{"a": row, "b": shape.z[0], **settings} for row in shape.x[: 2 if draw.one_in(12) else 1]]
    else:
        inputs = [_state(draw, shape, declaration) | settings]
        if draw.one_in(12):
            inputs.append(_state(draw, shape, declaration) | settings)

    def calls(values: list[State]) -> tuple[Call, ...]:
        return tuple(Call(op, value if op == "distance" else {"state": value}) for value in values)

    if draw.one_in(6):
        malformed = calls([_malformed(draw, inputs[0])])
        if not declaration.excludes(malformed[0]):
            return "malformed", malformed
    return shape.name, calls(inputs)


def _state(draw: Draw, shape: Template, declaration: Declaration) -> State:
    points = draw.shuffled(shape.x[:_ID_ORDER_LIMIT])
    rows = len(points)
    pool = _ODD_IDS if draw.one_in(2) else [f"s{number}" for number in range(1, 41)]
    start = draw.below(len(pool) - rows)
    return state(
        points,
        _k(draw, 1, rows + 1, declaration),
        shape.z[0],
        ids=draw.shuffled(pool[start : start + rows] if draw.one_in(2) else pool[-rows:]),
        categories="".join(draw.choice("AB") for _ in points),
        targets=random_targets(draw, rows, positive=False),
    )


def _malformed(draw: Draw, value: State) -> State:
    """A state, or the arguments of `distance`, with one of the faults of the family `refusals`."""
    if "a" not in value:
        path, faults = draw.choice(list(FAULTS.values()))
        if path[:2] == ("samples", -1):
            path = ("samples", draw.below(len(value["samples"])), *path[2:])
        missing = [MISSING] if isinstance(path[-1], str) else []
        return spoiled(value, path, draw.choice([*faults.values(), *missing]))
    place = draw.below(len(value["a"]))
    paths = {
        "x": (draw.choice("ab"), place),
        "second-scale": ("scales", place),
        "metric": ("metric",),
        "unused-p": ("p",),
    }
    kind = draw.choice(list(paths))
    return spoiled(value, paths[kind], draw.choice(list(FAULTS[kind][1].values())))
