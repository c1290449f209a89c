"""The Mahalanobis distance: the root of (z − x)ᵀ A (z − x), where A is the record's inverse covariance."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from knn_conformance.errors import KnncheckError
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, ZERO, Interval, Unjudgeable
from knn_conformance.expect.scene import Scene
from knn_conformance.metrics.array_form import ArrayForm, ByNorm, Filtering
from knn_conformance.metrics.audited import Pairs, Sizes, squared, unchanged
from knn_conformance.metrics.kind import PAST_FLOAT32, Choose, Contour, MetricKind, magnitudes
from knn_conformance.metrics.numeric import ROUNDOFF, Array, Doubles, in_range, np, over_pairs, squared_norms
from knn_conformance.spec.problem import Point
from knn_reference.metrics import Metric

_CONTOUR_CORNERS = 72
_SMALL_UNIT = 2.0**-14
_LARGEST_DISTORTION = 2.0**-10
_TWO_DIGITS_UP = Context(prec=2, rounding=ROUND_CEILING)


class _Factored(NamedTuple):
    """A matrix that is surely positive definite."""

    matrix: Doubles
    factor: Doubles
    """L, such that L Lᵀ is the matrix's symmetric part but for rounding."""
    distortion: float
    """Rounding puts a row times L at most this share of its length from where an exact factor would."""
    inverse_norm: float
    """1 over the least eigenvalue."""


@lru_cache(maxsize=4)
def _factored(metric: Metric) -> _Factored | None:
    """None for any other. Scaling the columns to a diagonal of 1 shows how much rounding can do."""
    matrix = np.array(metric.inverse_covariance)
    with np.errstate(all="ignore"):
        try:
            factor = np.linalg.cholesky(matrix / 2 + matrix.T / 2)
            sizes = np.sqrt(matrix.diagonal())
            inverse = np.linalg.inv(factor / sizes[:, None])
            scaled_norm, inverse_norm = (np.linalg.norm(each, 2) ** 2 for each in (inverse, inverse / sizes))
        except np.linalg.LinAlgError:
            return None
    distortion = 4 * (len(matrix) + 2) * len(matrix) * scaled_norm * ROUNDOFF
    is_sure = distortion < _LARGEST_DISTORTION and in_range(np.append(matrix.diagonal(), inverse_norm)).all()
    return _Factored(matrix, factor, float(distortion), float(inverse_norm)) if is_sure else None


def _rounded_up(value: Any) -> Decimal:
    """So that no platform's last digits reach a stored tolerance."""
    return _TWO_DIGITS_UP.create_decimal(float(value) * 1.00317)


class _MatrixErrors:
    """What the error bound takes from the matrix and the rows. docs/metrics.md derives it."""

    def __init__(self, scene: Scene) -> None:
        if not (factored := _factored(scene.metric)):
            raise Unjudgeable("the inverse covariance is not clearly positive definite")
        sizes = np.abs(factored.matrix)
        self.width, self.trace = len(sizes), _rounded_up(sizes.trace())
        self.row_sum = _rounded_up((sizes + sizes.T).sum(axis=1).max() / 2)
        self.inverse_norm = _rounded_up(factored.inverse_norm)
        self.on_square = (int(np.count_nonzero(sizes)) + 8) * self.row_sum + (self.width + 1) * self.trace
        """Roundings of the squared distance, for each unit of the squared length of what is multiplied."""
        self.skew = _rounded_up(np.abs(factored.matrix - factored.matrix.T).sum(axis=1).max())
        """A program may read one triangle only."""
        is_centred = scene.declaration.arithmetic == "wide"
        corner = [max(map(abs, column)) for column in zip(*scene.rows, strict=True)] if is_centred else []
        self.centre = _length(corner)


def _length(point: Point) -> Decimal:
    return sum((Decimal(value) ** 2 for value in point), ZERO).sqrt()


class _MahalanobisGauge(Gauge):
    def __init__(self, scene: Scene, query: int, errors: _MatrixErrors) -> None:
        super().__init__(scene, query)
        self.errors = errors
        self._length = _length(scene.queries[query]) + errors.centre

    def _around(self, distance: Decimal) -> Interval:
        if self.is_exact and not distance:
            return NOTHING
        errors, number = self.errors, self.scene.format
        apart = distance * errors.inverse_norm.sqrt()
        lengths = 2 * self._length + apart
        multiplied = lengths if self.scene.declaration.arithmetic in ("expanded", "wide") else apart
        whitening = number.error(errors.width + 2) * errors.trace.sqrt() * lengths
        moved = Interval.point(distance).widened(whitening + (errors.width + 1) * number.tiny)
        on_square = (number.error(errors.on_square) + errors.skew) * multiplied**2
        square = moved.squared().widened(on_square).at_least(NOTHING)
        return Interval(square.low.sqrt(), square.high.sqrt())


class Mahalanobis(MetricKind):
    name = "mahalanobis"
    degree = 1
    ignores_shifts = True
    ties_can_bind = False
    error_follows_distance = True
    telling_widths = range(1, 34)
    """Each distance takes the square of the width in products."""
    stored_forms = {"plain": unchanged, "squared": squared}

    def parameters(self, width: int, choose: Choose) -> dict[str, Any]:
        """A band that its diagonal dominates, plus an outer product: full, definite and exact in float32."""
        share = 2.0 ** (1 - (width - 1).bit_length())
        leaning = [choose((2, -1, 1, -2)) for _ in range(width)]
        matrix = [[a * b * share for b in leaning] for a in leaning]
        for axis in range(width):
            matrix[axis][axis] += choose((2, 3, 7))
            if axis:
                matrix[axis][axis - 1] = matrix[axis - 1][axis] = matrix[axis][axis - 1] + choose(
                    (0.75, -0.75)
                )
        return {"inverse_covariance": matrix}

    def finer(self, parameters: dict[str, Any], choose: Choose, may_be_tiny: bool) -> dict[str, Any]:
        """Columns in unlike units spread the eigenvalues, though the matrix is no harder to factor."""
        matrix = np.array(parameters["inverse_covariance"]) * PAST_FLOAT32
        units = np.full(len(matrix), choose((1, _SMALL_UNIT)) if may_be_tiny else 1.0)
        units[0] = 1
        return {"inverse_covariance": (matrix * np.outer(units, units)).tolist()}

    def gauges(self, scene: Scene, queries: Sequence[int]) -> Iterable[Gauge]:
        errors = _MatrixErrors(scene)
        return (_MahalanobisGauge(scene, query, errors) for query in queries)

    def note_range(self, scene: Scene, gauges: Sequence[Gauge]) -> None:
        errors = _MatrixErrors(scene)
        distances = [each for gauge in gauges for row in gauge.extreme_rows() if (each := gauge.exact(row))]
        least = min(distances, default=ZERO) ** 2 / errors.width**2
        most = (2 * errors.width * max(magnitudes([*scene.queries, *scene.rows])[1], Decimal(1))) ** 2
        scene.note("a power of a distance", least, least / errors.row_sum, most, most * errors.row_sum)
        scene.require_representable(max(gauge.widest(gauge.extreme_rows()[-1]).high for gauge in gauges))

    def on_arrays(self, metric: Metric, dimensions: int) -> ArrayForm:
        if not (factored := _factored(metric)):
            raise KnncheckError(
                "the inverse covariance is not positive definite, or is too nearly singular to be sure",
                "leave out columns that are constant, or that are sums of others",
            )
        return _MahalanobisForm(dimensions, factored)

    def plain(self, z: Array, x: Array, metric: Metric) -> Array:
        matrix = np.array(metric.inverse_covariance)

        def squares(queries: Array, rows: Array, axis: int) -> Array:
            gaps = np.moveaxis(queries - rows, axis, 1)
            return np.asarray((np.einsum("jl,ilk->ijk", matrix, gaps) * gaps).sum(axis=1))

        return np.sqrt(np.maximum(over_pairs(z, x, squares), 0))

    def rounded_sizes(self, pairs: Pairs) -> Sizes:
        weights = np.sqrt(np.array(pairs.metric.inverse_covariance).diagonal())
        lengths = (squared_norms(pairs.z * weights) + squared_norms(pairs.x * weights)) / 2
        multiplied = squared_norms((pairs.z - pairs.x) * weights)
        if pairs.arithmetic in ("expanded", "wide"):
            multiplied += math.sqrt(6) * lengths
        return Sizes(np.sqrt(lengths), pairs.distances, multiplied, multiplied)

    def fewest_roundings(self, metric: Metric, dimensions: int, varying: int) -> tuple[float, float]:
        terms = sum(map(np.count_nonzero, metric.inverse_covariance or ()))
        return (terms + 8 + dimensions * (dimensions + 1)) / 2, 0

    def roundings_by_query(self, metric: Metric, z: Array, x: Array, arithmetic: str) -> Array:
        """The terms of the bound in S, with 2‖z‖ for it."""
        sizes = np.abs(metric.inverse_covariance or ())
        width, trace, row_sum = len(sizes), sizes.trace(), (sizes + sizes.T).sum(axis=1).max() / 2
        centre = np.linalg.norm(np.abs(x).max(axis=0)) if arithmetic == "wide" else 0
        lengths = 2 * (np.sqrt(squared_norms(z)) + centre)
        on_square = (np.count_nonzero(sizes) + 8) * row_sum + (width + 1) * trace
        is_expanded = arithmetic in ("expanded", "wide")
        return np.array([(width + 2) * np.sqrt(trace) * lengths, is_expanded * on_square * lengths**2])

    def contour(self, metric: Metric, query: Point, distance: Decimal) -> Contour:
        if not distance > 0 or not _factored(metric):
            return Contour()
        angles = np.linspace(0, math.tau, _CONTOUR_CORNERS if len(query) == 2 else 2, endpoint=False)
        ways = np.column_stack([np.cos(angles), np.sin(angles) * (len(query) == 2)])
        ways /= self.plain(ways[:, : len(query)], np.zeros((1, len(query))), metric)
        return Contour([(distance * Decimal(x), distance * Decimal(y)) for x, y in ways.tolist()])

    def noun(self, metric: Metric) -> str:
        return "Mahalanobis distance"


class _MahalanobisForm(ArrayForm):
    _CANCELLATION = 1024

    def __init__(self, dimensions: int, factored: _Factored) -> None:
        super().__init__(dimensions)
        self._factored, self._sizes = factored, np.abs(factored.matrix)

    @property
    def filtering(self) -> Filtering:
        return ByNorm(2, None, self._whitened, 2.0**-1000, relative_place_error=self._factored.distortion)

    def _whitened(self, rows: Array) -> Doubles:
        places: Doubles = rows @ self._factored.factor
        if not np.isfinite(places.sum()):  # Terms that overflow can give NaN.
            far = ~np.isfinite(places).all(axis=1)
            places[far] = np.ldexp(np.ldexp(rows[far], -600, dtype=np.float64) @ self._factored.factor, 600)
        return places

    @property
    def tolerance(self) -> float:
        return self._CANCELLATION * super().tolerance

    def totals(self, z: Doubles, x: Doubles) -> Array:
        x -= z
        squares = _quadratic_form(self._factored.matrix, x)
        sizes = _quadratic_form(self._sizes, np.abs(x, out=x))
        return np.where(sizes / self._CANCELLATION <= squares, squares, np.nan)

    def finished(self, totals: Doubles) -> Doubles:
        return np.sqrt(np.where(in_range(totals), totals, np.nan))

    def second_look(self, z: Doubles, x: Doubles) -> Doubles:
        return np.where((z == x).all(axis=1), 0.0, np.nan)


def _quadratic_form(matrix: Doubles, gaps: Doubles) -> Doubles:
    """Without BLAS, whose last digits depend on how many rows there are."""
    return np.asarray(np.einsum("ij,ij->i", np.einsum("ik,jk->ij", gaps, matrix), gaps))
