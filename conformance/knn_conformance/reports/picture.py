"""The picture of one query among its neighbours, in one or two dimensions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.kind import Contour, Offset
from knn_conformance.reports.markup import Markup, tag
from knn_conformance.reports.text import clip, listing, plural
from knn_conformance.reports.working import RankedRow, Working
from knn_conformance.spec.problem import Point
from knn_reference.reals import to_decimal

WIDTH, MARGIN, FOOT = 360, 30, 18
_HEIGHTS = {1: 96, 2: 280}
_MOST_DISTORTION = 8
_CONTEXT_REACH = 4
_FAR = 2 * WIDTH

Pixel = tuple[float, float]
_QUERY: Offset = (Decimal(0), Decimal(0))


@dataclass(frozen=True)
class _Frame:
    centre: Offset
    unit: Offset
    """How much of each axis one pixel covers."""
    height: int

    def pixel(self, offset: Offset) -> Pixel:
        across, up = (float((offset[axis] - self.centre[axis]) / self.unit[axis]) for axis in (0, 1))
        return round(WIDTH / 2 + across, 1), round(self.height / 2 - up, 1)

    def holds(self, offset: Offset) -> bool:
        across, down = self.pixel(offset)
        return 8 <= across <= WIDTH - 8 and 8 <= down <= self.height - 8


def picture(working: Working, returned: Sequence[int] | None = None) -> Markup | None:
    """A figure with its key. None where the points have more than two dimensions, or none."""
    query = working.query
    if query is None or len(query) not in _HEIGHTS:
        return None
    offsets = {entry.row: _offset(entry.point, query) for entry in working.entries if entry.point}
    marked = [entry.row for entry in working.entries if entry.chosen or entry.row in (returned or ())]
    boundary = _boundary(working, query)
    essential = [_QUERY, *boundary.ball, *(offsets[row] for row in marked)]
    frame = _frame(essential, list(offsets.values()), len(query))
    visible = [entry for entry in working.entries if frame.holds(offsets[entry.row])]
    contour = _path(boundary, frame, len(query))
    members = [_offset(member, query) for member in working.members]
    drawing = tag(
        "svg",
        tag("rect", class_="frame", x=0.5, y=0.5, width=WIDTH - 1, height=frame.height - 1, rx=6),
        contour and tag("svg", tag("path", class_="contour", d=contour), width=WIDTH, height=frame.height),
        (_shape("member", frame.pixel(member)) for member in members if frame.holds(member)),
        _marks(visible, {row: frame.pixel(offset) for row, offset in offsets.items()}, returned),
        _shape("query", frame.pixel(_QUERY)),
        _ranges(frame, query),
        viewBox=f"0 0 {WIDTH} {frame.height + FOOT * len(query)}",
        role="img",
        aria_label="The query and the points near it. The table of distances holds the same facts.",
    )
    return tag("figure", drawing, _key(working, returned, bool(contour), frame, len(visible)))


def _offset(point: Point, query: Point) -> Offset:
    first, *rest = (to_decimal(Fraction(a) - Fraction(b)) for a, b in zip(point, query, strict=True))
    return first, rest[0] if rest else Decimal(0)


def _boundary(working: Working, query: Point) -> Contour:
    """The points that are as far as the deciding distance."""
    deciding = working.farthest if working.radius is None else working.radius
    if working.bandwidth is not None:
        deciding = Fraction(working.bandwidth) ** 2  # Kernels go by the squared distance.
    if deciding is None:
        return Contour()
    return metric_kind(working.metric.name).contour(working.metric, query, to_decimal(deciding))


def _frame(essential: list[Offset], others: list[Offset], dimensions: int) -> _Frame:
    """Room for what is essential, and for other rows unless they would shrink it to a dot."""

    def size(offset: Offset) -> Decimal:
        return max(map(abs, offset))

    reach = max(map(size, essential)) or min(filter(None, map(size, others)), default=Decimal(1))
    axes = list(zip(*essential, *(o for o in others if size(o) <= _CONTEXT_REACH * reach), strict=True))
    height = _HEIGHTS[dimensions]
    across = (max(axes[0]) - min(axes[0])) / (WIDTH - 2 * MARGIN)
    up = (max(axes[1]) - min(axes[1])) / (height - 2 * MARGIN)
    common = max(across, up) or reach / WIDTH
    is_sliver = 0 < min(across, up) * _MOST_DISTORTION < common
    centre = (max(axes[0]) + min(axes[0])) / 2, (max(axes[1]) + min(axes[1])) / 2
    return _Frame(centre, (across, up) if is_sliver else (common, common), height)


def _path(contour: Contour, frame: _Frame, dimensions: int) -> str:
    """The contour as an SVG path."""
    if dimensions == 1 and contour.ball:
        return " ".join(f"M{frame.pixel(end)[0]} 0V{frame.height}" for end in contour.ball)
    if contour.ball:
        return "M" + " ".join("{} {}".format(*frame.pixel(corner)) for corner in contour.ball) + "Z"
    return " ".join(_line(frame, *line) for line in contour.lines)


def _line(frame: _Frame, normal: Offset, level: Decimal, start: Offset | None) -> str:
    across, up = normal[0] * frame.unit[0], normal[1] * frame.unit[1]
    length = (across * across + up * up).sqrt()
    if not length:
        return ""
    gap = float((level - normal[0] * frame.centre[0] - normal[1] * frame.centre[1]) / length)
    if abs(gap) > _FAR:
        return ""
    a, b = float(across / length), float(up / length)
    first = float(-_FAR)
    if start is not None:
        away = [(start[axis] - frame.centre[axis]) / frame.unit[axis] for axis in (0, 1)]
        first = min(max(first, float((away[0] * up - away[1] * across) / length)), _FAR)
    ends = ((WIDTH / 2 + gap * a + t * b, frame.height / 2 - gap * b + t * a) for t in (first, _FAR))
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in ends)


def _marks(
    entries: Sequence[RankedRow], pixels: dict[int, Pixel], returned: Sequence[int] | None
) -> Iterator[Markup]:
    crowds: dict[Pixel, list[RankedRow]] = {}
    for entry in entries:
        pixel = pixels[entry.row]
        yield _shape("returned" if entry.row in (returned or ()) else "row", pixel, entry.row)
        if entry.chosen:
            yield _shape("expected", pixel, entry.row)
        # Points too close for a label each share one.
        crowd = next((other for other in crowds if math.dist(other, pixel) < 14), pixel)
        crowds.setdefault(crowd, []).append(entry)
    for (x, y), crowd_entries in crowds.items():
        names = [clip(str(entry.name), 10) for entry in crowd_entries]
        label = ",".join(names[:3]) + (f" +{len(names) - 3}" if len(names) > 3 else "")
        anchor = "start" if x < MARGIN else "end" if x > WIDTH - MARGIN else "middle"
        yield tag(
            "text", label, class_="name", x=x, y=round(y - 12 if y > 22 else y + 21, 1), text_anchor=anchor
        )


def _shape(kind: str, pixel: Pixel, row: int | None = None) -> Markup:
    x, y = pixel
    if kind == "query":
        return tag("path", class_=kind, d=f"M{x} {y}m-5 -5l10 10m0 -10l-10 10")
    if kind == "contour":
        return tag("path", class_=kind, d=f"M0 {y}H{2 * x}")
    if kind == "returned":
        return tag("rect", class_=kind, x=round(x - 4, 1), y=round(y - 4, 1), width=8, height=8, data_row=row)
    return tag("circle", class_=kind, cx=x, cy=y, r=8 if kind == "expected" else 2.5, data_row=row)


def _ranges(frame: _Frame, query: Point) -> Iterator[Markup]:
    """What each axis spans: as coordinates, or from the query where those would all read alike."""
    for axis, name in enumerate(("across", "up")[: len(query)]):
        half = frame.unit[axis] * (WIDTH, frame.height)[axis] / 2
        origin = Decimal(query[axis]) if abs(Decimal(query[axis])) < 100 * half else Decimal(0)
        low, high = (f"{origin + frame.centre[axis] + side:.3g}" for side in (-half, half))
        text = f"{name}: {low} to {high}{'' if origin == query[axis] else ' from the query'}"
        yield tag("text", text, class_="axis", x=2, y=frame.height + FOOT * axis + 14)


def _key(
    working: Working, returned: Sequence[int] | None, contour: bool, frame: _Frame, drawn: int
) -> Markup:
    boundaries = {"h": working.bandwidth, "r": working.radius, "k-th distance": working.k, "distance": 0}
    boundary = next(name for name, value in boundaries.items() if value is not None)
    meanings = {
        "query": "query",
        "expected": working.chosen and "expected",
        "returned": returned is not None and "returned",
        "row": "class mean" if working.members else working.noun,
        "member": working.members and "training point",
        "contour": contour and ("nearest distance" if working.members else boundary),
    }
    keys = (
        tag("span", tag("svg", _shape(kind, (10, 10)), viewBox="0 0 20 20", aria_hidden="true"), meaning)
        for kind, meaning in meanings.items()
        if isinstance(meaning, str) and meaning
    )
    notes = ["the axes have different scales"] if frame.unit[0] != frame.unit[1] else []
    if drawn < working.available:
        notes.append(f"{plural(working.available - drawn, 'point')} not drawn")
    return tag("figcaption", keys, tag("span", listing(notes)) if notes else None)
