"""Whether measuring a scene's distances, as the formula is written, overflows or underflows."""

from collections.abc import Sequence
from decimal import Decimal

from knn_conformance.expect import binding
from knn_conformance.expect.distances import ROUGH, Gauge
from knn_conformance.expect.intervals import Unjudgeable
from knn_conformance.expect.scene import Point, Scene
from knn_conformance.spec.operations import ID_ORDER, KEEP_TIES

# keep-ties pushes the diagonal to 1e300, and says nothing of distances that compete with it.
_UNSPECIFIED_FROM = Decimal("1e298")


def note_distances(scene: Scene, gauges: Sequence[Gauge]) -> None:
    name = scene.metric.name
    if name == "cosine":
        sizes = [Decimal(max(map(abs, point))) for point in (*scene.queries, *scene.rows)]
        scene.note("a product of squared lengths", min(sizes) ** 4, max(sizes) ** 4 * len(scene.rows[0]) ** 2)
    elif name == "dot":
        (z_least, z_most), (x_least, x_most) = _magnitudes(scene.queries), _magnitudes(scene.rows)
        scene.note("a product", z_least * x_least, z_most * x_most * len(scene.rows[0]))
        _require_representable(
            scene, max(gauge.widest(row).magnitude for gauge in gauges for row in _ends(gauge))
        )
    elif scene.metric.p is not None:
        _note_norms(scene, list(dict.fromkeys(gauges)), Decimal(scene.metric.p))


def _ends(gauge: Gauge) -> list[int]:
    """The nearest row that is not at distance zero, and the farthest."""
    apart = (row for row in gauge.order if gauge.distances.keys[row] or gauge.distances.value(row))
    nearest = next(apart, None)
    return (
        [gauge.query if not gauge.order else gauge.order[0]]
        if nearest is None
        else [nearest, gauge.order[-1]]
    )


def _note_norms(scene: Scene, gauges: Sequence[Gauge], p: Decimal) -> None:
    distances = [distance for gauge in gauges for row in _ends(gauge) if (distance := gauge.exact(row))]
    least, most = min(distances, default=Decimal(0)), max(distances, default=Decimal(0))
    if scene.declaration.profile == KEEP_TIES and most > _UNSPECIFIED_FROM:
        raise Unjudgeable("keep-ties does not specify squared distances near 1e300")
    if scene.declaration.profile != ID_ORDER:
        _require_representable(scene, max(gauge.widest(_ends(gauge)[-1]).high for gauge in gauges))

    exponent = ROUGH.plus(p) if p.is_finite() else Decimal(1)
    if scene.metric.name == "sqeuclidean":
        least, most = least.sqrt(), most.sqrt()
    lengths = [least, most]
    scales = [Decimal(scale) for scale in scene.metric.scales or (1,)]
    if set(scales) != {1}:  # A program may raise the differences and the scales to the power apart.
        lengths += [min(scales), max(scales), least * min(scales), most * max(scales)]
    if binding.is_expanded(scene) or scene.declaration.arithmetic == "wide" or set(scales) != {1}:
        largest = max(_magnitudes(scene.queries)[1], _magnitudes(scene.rows)[1]) / min(scales)
        scene.note("a scaled coordinate", max(largest, Decimal(1)))
        if binding.is_expanded(scene):
            lengths.append(max(2 * largest * Decimal(len(scene.rows[0])).sqrt(), Decimal(1)))
    scene.note("a power of a distance", *(ROUGH.power(ROUGH.plus(length), exponent) for length in lengths))


def _magnitudes(points: Sequence[Point]) -> tuple[Decimal, Decimal]:
    """The least and the greatest size of a coordinate that is not zero."""
    sizes = [abs(float(value)) for value in set().union(*points) if value] or [0.0]
    return Decimal(min(sizes)), Decimal(max(sizes))


def _require_representable(scene: Scene, distance: Decimal) -> None:
    if distance > scene.format.largest:
        raise Unjudgeable(f"a distance overflows {scene.declaration.precision}")
