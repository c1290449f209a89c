"""Which stored calls the plain program may answer, where their stored answers do not serve.

It cannot tell that a call is unclaimed, so it takes only those that are far from every reason to be:
from the ends of float32's range, and from a divisor that rounding could make zero.
"""

import math

from knn_conformance.answers import answer_kind, recent_program
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.expect.scene import density_guard_of, weight_guard_of
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np, squared_norms
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.labels import has_text_labels
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import weights_of_call
from knn_reference.aggregation import FIRST_ALONE

_LEAST_PAIRS = 100
"""Of a query and a row. Fewer are as quick to derive."""
_LARGEST_INPUT = 2.0**40
_LARGEST_LOGARITHM = 60
"""Of any intermediate. Those of float32 end at 87."""
_MOST_EXPONENT = 20
"""Of the nearest row's kernel."""
_MARGIN = 16


def is_ordinary(stored: Call, sent: Call, declaration: Declaration) -> bool:
    """`sent` is the stored call, rounded to the declared precision."""
    operation = stored.operation
    if not stored.expect or stored.expect.keys() & {"unclaimed", "range", "refusal"}:
        return False
    # Class means, and products or reciprocals of targets, have ranges of their own.
    if not operation.takes(Role.ROWS) or not any(map(operation.takes, (Role.K, Role.RADIUS, Role.BANDWIDTH))):
        return False
    # So have the other kernels, sample weights, and the distances between a novelty score's rows.
    if operation.takes(Role.KERNEL) or operation.is_novelty:
        return False
    if declaration.arithmetic == "exact" or sent.given(Role.AVERAGE) in ("geometric", "harmonic"):
        return False
    queries, rows = len(sent.given(operation.roles[0])), len(sent.given(Role.ROWS))
    if queries * rows < _LEAST_PAIRS or not 0 < sent.given(Role.K, 1) < rows:
        return False
    if has_text_labels(sent):
        return False
    plain = recent_program(sent, declaration)
    with np.errstate(all="ignore"):
        return not metric_kind(plain.metric.name).is_given and _is_in_range(plain) and _is_well_posed(plain)


def _sizes(values: Array) -> Array:
    """The least that is not zero and the largest, with 1 among them."""
    sizes = np.abs(values)
    return np.array([sizes.min(initial=1, where=sizes > 0), sizes.max(initial=1)])


def _is_in_range(plain: PlainProgram) -> bool:
    numbers = (Role.QUERIES, Role.ROWS, Role.TARGETS, Role.BANDWIDTH)
    inputs = _sizes(
        np.concatenate([plain.given(role).ravel() for role in numbers if plain.call.operation.takes(role)])
    )
    if not 1 / _LARGEST_INPUT < inputs[0] <= inputs[1] < _LARGEST_INPUT:
        return False
    distances = np.nan_to_num(
        plain.distances, nan=np.inf, posinf=0 if plain.call.operation.is_within else np.inf
    )
    lengths = np.abs(np.log([*_sizes(distances), inputs[1]])).max()
    scales = np.abs(np.log(plain.metric.scales or 1)).max()
    power = 2 if plain.metric.p in (None, math.inf) else max(plain.metric.p or 0, 2)
    return bool(power * (lengths + scales) < _LARGEST_LOGARITHM)


def _is_well_posed(plain: PlainProgram) -> bool:
    """No weight, density or kernel is at the mercy of rounding."""
    call, kind, declaration = plain.call, metric_kind(plain.metric.name), plain.declaration
    if (
        weights_of_call(call.operation, call.written) == "uniform"
        and declaration.zero_distance != FIRST_ALONE
        and not answer_kind(call).needs_distances_near_zero
    ):
        return True
    points = np.vstack([plain.given(call.operation.roles[0]), plain.given(Role.ROWS)])
    dimensions, nearest = points.shape[1], plain.distances.min(axis=1)
    # No arithmetic moves a squared distance by more than this, over the margin.
    largest = squared_norms(points / (plain.metric.scales or 1)).max() if kind.is_norm else 1
    blur = _MARGIN * (dimensions + 4) * plain.unit * 16 * largest
    if h := call.given(Role.BANDWIDTH):
        normaliser = dimensions * (abs(math.log(h)) + 1) + math.log(len(points))
        is_near = nearest.max() < 2 * h * h * _MOST_EXPONENT
        return bool(is_near and blur < 2 * h * h and normaliser + _MOST_EXPONENT < _LARGEST_LOGARITHM)
    if kind.is_norm and declaration.arithmetic in ("direct", "rescaled") and not plain.metric.scales:
        return bool(nearest.min() > 0 or _has_mild_guards(declaration))
    return bool(nearest.min() > (math.sqrt(blur) if kind.is_norm and kind.degree == 1 else blur))


def _has_mild_guards(declaration: Declaration) -> bool:
    guards = (weight_guard_of(declaration), density_guard_of(declaration))
    return all(not guard.epsilon or abs(math.log(guard.epsilon)) < _LARGEST_LOGARITHM for guard in guards)
