"""id-order's distance: metrics, powers and scales, over the whole range of binary64."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from knn_conformance.corpus.families.id_order_inputs import (
    NORMS,
    derive_and_trace,
    derive_case,
    distance_case,
    state,
)
from knn_conformance.corpus.families.metrics import RIVALS
from knn_conformance.corpus.families.template import Draft, since

Point = Sequence[float]


def _each_operation(
    name: str,
    hunts: str,
    points: Sequence[Point],
    query: Point = (0, 0),
    traced: bool = True,
    **settings: Any,
) -> Iterator[Draft]:
    value = state(points, 1, query, **settings)
    yield from derive_and_trace(name, hunts, value) if traced else [derive_case(name, hunts, value)]
    yield distance_case(name, hunts, list(points[-1]), list(query), **settings)


def drafts() -> Iterator[Draft]:
    yield from _powers()
    yield from _minor_gaps()
    yield from _scales()
    yield from _range()
    yield from since(2, _edges_of_each_power())


def _powers() -> Iterator[Draft]:
    for name, norm in NORMS.items():
        yield from _each_operation(f"winner-{name}", "another metric, or a sign kept", RIVALS[:4], **norm)
        yield distance_case(
            f"zero-{name}", "a division by the largest of all-zero differences", [1.5, -0.0], [1.5, 0], **norm
        )
    for p in (1, 1.0000001, 1.5, 2, 2.0000001, 2.5, 7.9, 8):
        hunts = "a power refused, rounded or sent to the wrong special case"
        name = f"power-{p}".replace(".", "-")
        yield from _each_operation(
            name, hunts, RIVALS[2:4], traced=p in (1, 1.5, 2.0000001, 8), metric="Lp", p=p
        )
    for metric, p in (("L1", 3), ("L2", 1), ("L2", 7.5)):
        name = f"{metric.lower()}-ignores-p-{p}".replace(".", "-")
        yield from _each_operation(
            name, "p used although the metric fixes it", RIVALS[2:4], metric=metric, p=p
        )


def _minor_gaps() -> Iterator[Draft]:
    hunts = "a difference dropped because it is small beside the largest"
    for name, norm, gaps in (
        ("l1", NORMS["l1"], (3e-5, 5e-9, 7e-14)),
        ("l2", NORMS["l2"], (3e-3, 5e-5, 7e-7)),
        ("lp", {"metric": "Lp", "p": 1.25}, (3e-4, 5e-9, 7e-11)),
    ):
        yield from _each_operation(
            f"minor-gap-{name}", hunts, [(1, gap) for gap in gaps], traced=False, **norm
        )


def _scales() -> Iterator[Draft]:
    hunts = "scales ignored, multiplied, swapped or applied outside the power"
    for name, norm in NORMS.items():
        points = [(0.1, 1.3), (-5.2, 0.3)]
        yield from _each_operation(f"scaled-{name}", hunts, points, (0.2, 0.1), scales=[7, 0.3], **norm)
    yield from _each_operation("scaled-alike", "equal scales dropped", [(3, 4)], traced=False, scales=[4, 4])
    hunts = "scales that are close to 1, or to each other, dropped"
    yield from _each_operation("scaled-almost-one", hunts, [(3, 4)], traced=False, scales=[1, 1.0000000001])
    hunts = "the plot's limits on scales enforced"
    yield from _each_operation("scales-off-the-plot", hunts, [(3e-13, 400)], scales=[1e-13, 100])
    hunts = "a reciprocal or a power of a scale that leaves the range"
    yield from _each_operation("scale-subnormal", hunts, [(4, 1.5e-323)], scales=[1, 5e-324])
    yield from _each_operation("scale-huge", hunts, [(3e300, 4e-300)], scales=[1e300, 1e-300])
    yield from _each_operation(
        "scale-largest", hunts, [(1e308, 0)], traced=False, scales=[sys.float_info.max, 1]
    )
    hunts = "coordinates scaled before subtracting, which overflows"
    yield from _each_operation(
        "scaled-equal", hunts, [(1e300, 3)], (1e300, 0), traced=False, scales=[1e-10, 1]
    )
    hunts = "the norm taken before scaling, which overflows"
    yield from _each_operation("scaled-back", hunts, [(1.5e308, 1.5e308)], traced=False, scales=[10, 10])
    hunts = "a scaled difference that underflows refused"
    yield from _each_operation("scaled-to-nothing", hunts, [(1e-300, 2)], traced=False, scales=[1e300, 1])
    hunts = "a frame's overflow missed, or blamed on the state itself"
    yield from derive_and_trace("later-frame-overflows", hunts, state([(0, 1)], scales=[5e-309, 1]))
    yield from derive_and_trace(
        "last-frame-overflows", hunts, state([(-1.5, 1)], query=(-1, 0), scales=[1.25e-308, 1])
    )


def _range() -> Iterator[Draft]:
    norms = NORMS | {"p8": {"metric": "Lp", "p": 8}}
    lengths = {
        "l1": {"large": 1e307, "small": 1e-300},
        "l2": {
            "large": 1e200,
            "small": 1e-200,
            "large-float32": 1e25,
            "small-float32": 1e-25,
            "faint": 1e-160,
        },
        "lp": {"large": 1e120, "small": 1e-120},
        "p8": {"large": 1e40, "small": 1e-45, "large-float32": 1e6, "small-float32": 1e-7},
    }
    for name, norm in norms.items():
        for size, length in lengths[name].items():
            points = [(4 * length, -3 * length), (-2 * length, 3 * length)]
            hunts = "powers taken without rescaling"
            yield from _each_operation(f"{size}-{name}", hunts, points, traced=name == "l2", **norm)
        hunts = "a finite distance near the largest number refused"
        yield from _each_operation(
            f"almost-overflows-{name}", hunts, [(1.79e308, 5e305 if name == "l1" else 1e307)], **norm
        )
    largest = sys.float_info.max
    yield from _each_operation("largest", "the largest finite distance", [(largest, 0)], traced=False)
    tiny = math.ldexp(1, -1074)
    points = [(300 * tiny, 400 * tiny), (30 * tiny, 40 * tiny)]
    yield from _each_operation("subnormal", "subnormal differences flushed, or inverted", points)
    hunts = "one rescaling for all rows"
    yield from derive_and_trace(
        "mixed-magnitudes", hunts, state([(0, 1e300), (0, 3e-300), (0, 2e-300)], ids="abc")
    )
    hunts = "rescaling by the smaller difference, or by the coordinates"
    yield from _each_operation("lopsided", hunts, [(1e-300, 1e300)], traced=False)
    yield from _each_operation("shared-giant", hunts, [(1e300, 3e-10)], (1e300, 0), traced=False)


def _edges_of_each_power() -> Iterator[Draft]:
    """Differences whose p-th power has just left the range, although a lower power of them has not."""
    hunts = "rescaling skipped within limits that suit a lower power"
    for p in (1.5, 2, 3, 4, 5, 6, 7.5, 8):
        for size, exponent in (("large", int(1026 / p) + 1), ("small", -int(1044 / p))):
            a = [math.ldexp(1.1, exponent), math.ldexp(0.7, exponent)]
            yield distance_case(f"edge-{size}-p{p}".replace(".", "-"), hunts, a, [0, 0], metric="Lp", p=p)
    hunts = "rescaling skipped because each power fits, although their sum does not"
    for p, exponent in ((2, 510), (8, 127)):
        a = [math.ldexp(1.5, exponent)] * 9
        yield distance_case(f"sum-of-powers-p{p}", hunts, a, [0] * 9, metric="Lp", p=p)
    yield derive_case("sum-of-squares", hunts, state([(1.2e154, 1.2e154)]))
