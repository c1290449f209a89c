"""Random arrangements of points, one for each kind of case in the corpus."""

import math
from collections.abc import Callable

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.near_ties import ladder
from knn_conformance.corpus.families.plain import scattered
from knn_conformance.corpus.families.targets import TARGETS
from knn_conformance.corpus.families.template import Template
from knn_conformance.guest.number_types import HALVINGS, REAL, spread_over
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.exclusions import fewest_rows

# Under each range and precision: the largest binary exponent of a scale.
_EXPONENTS = {
    ("ordinary", "float64"): 100,
    ("ordinary", "float32"): 12,
    ("full", "float64"): 480,
    ("full", "float32"): 90,
}


def _scatter(draw: Draw, dimensions: int) -> Template:
    template = scattered(draw, draw.between(1, 8), draw.between(1, 3), dimensions, 1)
    return template.but(name="scatter", r=draw.between(1, 60) * dimensions / 10, h=draw.between(5, 40) / 10)


def _lattice(draw: Draw, dimensions: int) -> Template:
    x, z = draw.points(draw.between(2, 8), dimensions, 2), draw.points(draw.between(1, 3), dimensions, 4, 2)
    return Template("ties", "", x, z, r=draw.between(0, 6) / 2, h=draw.choice((0.5, 1, 3)))


def _repeats(draw: Draw, dimensions: int) -> Template:
    places = draw.points(3, dimensions, 90, draw.choice((1, 10)))
    x, z = ([draw.choice(places) for _ in range(count)] for count in (draw.between(2, 7), 2))
    return Template("duplicates", "", x, z, r=draw.choice((0, 9)), h=8)


def _near_ties(draw: Draw, dimensions: int) -> Template:
    rungs = draw.shuffled(ladder([draw.between(10, 52) for _ in range(draw.between(1, 3))]).x)
    x = [[a - b] if dimensions == 1 else [*[0] * (dimensions - 2), a, b] for a, b in rungs]
    return Template("near-ties", "", x, [[0] * dimensions], r=1, h=1, joined=True)


def _crowd(draw: Draw, dimensions: int) -> Template:
    rows = draw.choice((17, 27, 33, 41, 65))
    x, z = draw.points(rows, dimensions, 1000), draw.points(draw.between(1, 4), dimensions, 1000)
    return Template("crowd", "", x, z, r=draw.between(100, 900), h=300)


_SHAPES: tuple[Callable[[Draw, int], Template], ...] = (
    _scatter,
    _scatter,
    _lattice,
    _lattice,
    _repeats,
    _near_ties,
)


def random_shape(draw: Draw, dimensions: int, declaration: Declaration) -> Template:
    """Points and lengths, now and then moved far out or rescaled within the declared range."""
    template = (_crowd if draw.one_in(40) else draw.choice(_SHAPES))(draw, dimensions)
    if (lacking := fewest_rows(declaration.min_rows, dimensions) - len(template.x)) > 0:
        template = template.but(x=[*template.x, *draw.points(lacking, dimensions, 90, 10)])
    if declaration.values != REAL:
        return _in_type(template, declaration.values, draw.choice(HALVINGS))
    if draw.one_in(6):
        bits = draw.between(8, 20 if declaration.precision == "float32" else 46)
        offset = draw.choice((1, -1, 1.1)) * math.ldexp(1, bits)
        return template.shifted(offset).but(name=f"{template.name}-offset")
    if draw.one_in(5):
        limit = _EXPONENTS[declaration.range, declaration.precision]
        return template.scaled(draw.between(-limit, limit)).but(name=f"{template.name}-scaled")
    return template


def _in_type(template: Template, value_type: str, halvings: int) -> Template:
    x, z = spread_over(value_type, template.x, template.z, halvings)
    stretch = (x.max() - x.min() or 1) / (max(map(max, template.x)) - min(map(min, template.x)) or 1)
    r, h = (length and float(length * stretch) for length in (template.r, template.h))
    return template.but(name=f"{template.name}-{value_type}", x=x.tolist(), z=z.tolist(), r=r, h=h)


def random_targets(draw: Draw, rows: int, positive: bool) -> list[float]:
    if draw.one_in(8):
        _, odd = draw.choice(list(TARGETS.values()))
        values = [draw.choice(odd) for _ in range(rows)]
    else:
        values = [draw.between(-400, 400) / 10 for _ in range(rows)]
    return [abs(value) or 1 for value in values] if positive else values
