"""What is averaged: negative, zero, cancelling, huge and tiny targets, under each average."""

from collections.abc import Iterator, Sequence

from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import (
    AVERAGING,
    OTHER_AVERAGES,
    Draft,
    Template,
    averaged,
    on_axis,
    per_op,
    recipe,
    weighted,
)

# The last target of each belongs to a row that is not selected.
TARGETS: dict[str, tuple[str, Sequence[float]]] = {
    "negative": ("negative targets clipped, or scaled by their signed maximum", (-3.5, -10, -0.25, 4)),
    "zero-and-negative": ("zero taken for missing, or for the largest size", (0, -6, -1, 4)),
    "all-zero": ("a mean of zero taken for none, or divided by", (0, 0, -0.0, 4)),
    "sum-zero": ("a sum of zero taken for none", (5, -2, -3, 4)),
    "repeated": ("equal targets counted once", (2, 9, 2, 4)),
    "cancelling": ("float32 or rounding in the sum", (1e8 + 0.1, 0.7, -1e8, 4)),
    "offset": ("float32 or rounding in the sum", (1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.7, 4)),
    "tiny": ("an epsilon, or rounding to decimal places", (1e-200, 3e-200, 7e-200, 4)),
    "tiny-float32": ("an epsilon, or rounding to decimal places", (1e-20, 3e-20, 7e-20, 4)),
    "huge": ("targets clipped, or held in float32", (1e200, 3e200, 7e200, 4)),
    "sum-overflows": ("a sum that overflows where the mean does not", (1.7e308, 1.5e308, 1.1e308, 4)),
    "sum-overflows-float32": ("a sum that overflows float32", (3e38, 2e38, 2.5e38, 4)),
    "opposite-extremes": ("a running mean that overflows", (1.7e308, -1.7e308, -1.5e308, 4)),
    "huge-unselected": ("an unselected target leaking in", (1e-30, 3e-30, 7e-30, 1e300)),
    "large-unselected": ("an unselected target leaking in", (0.1, 0.3, 0.7, 1e30)),
    "wide-spread": ("a small target lost beside a large one", (1e-8, 1e8, 0.5, 4)),
}
_WEIGHTED = ("negative", "all-zero", "repeated", "offset", "tiny-float32", "huge", "large-unselected")
_TRACED = ("zero-and-negative", "all-zero", "offset", "sum-overflows", "huge-unselected")


def drafts() -> Iterator[Draft]:
    for name, (hunts, y) in TARGETS.items():
        template = Template(name, hunts, on_axis(9, 1, -2, 4), k=3, y=[y[-1], *y[:-1]])
        yield from per_op(template, AVERAGING)
        if name in _WEIGHTED:
            yield from weighted(template, ["regress"])
        yield from averaged(template) if min(y) > 0 else per_op(template.but(average="median"), ["regress"])
        value = state([(0, 1), (0, -2), (0, 4), (0, 9)], 3, targets=y)
        yield from (
            derive_and_trace(name, hunts, value) if name in _TRACED else [derive_case(name, hunts, value)]
        )
    pair = [(0, 1), (0, 2)]
    yield from derive_and_trace(
        "subnormal", "subnormal targets flushed, or inverted", state(pair, 2, targets=[1e-310, 3e-310])
    )
    hunts = "a sum that overflows where the mean does not"
    yield derive_case("sum-overflows-negative", hunts, state(pair, 2, targets=[-1.7e308, -1.5e308]))
    hunts = "targets rescaled by their signed maximum"
    yield from derive_and_trace("lopsided-signs", hunts, state(pair, 2, targets=[-1e300, 1e-20]))
    yield from _averages()
    yield from _extreme_weights()


def _averages() -> Iterator[Draft]:
    x, z = on_axis(1, 2, 4, 7, 11, 16), on_axis(0, 3.25, 9.5, 20)
    y = [30, 0.5, 8, 100, 9, 2.25]
    for k in (2, 4, 5):
        template = Template(
            f"averages-k{k}", "the wrong average, middle value or use of the weights", x, z, k, y
        )
        yield from averaged(template)
        for average in OTHER_AVERAGES:
            yield from weighted(template.but(average=average), ["regress"])
    median = Template("", "", on_axis(1, 2, -2), k=3, average="median", weights="inverse")
    hunts = "a weighted median past the value that reaches exactly half"
    yield from per_op(median.but(name="exactly-half", hunts=hunts, y=[1, 5, 9]), ["regress"])
    for name, x in (("half-each", on_axis(1, -1, 5)), ("half-each-coincident", on_axis(0, 0, 5))):
        yield from weighted(median.but(name=name, hunts=hunts, x=x, y=[9, 1, 5], k=2), ["regress"])
    for name, nearest in (("just-over-half", 0.999999), ("just-under-half", 1.000001)):
        hunts = "a tolerance in the test for half the weight"
        yield from per_op(
            median.but(name=name, hunts=hunts, x=on_axis(nearest, 2, -2), y=[1, 5, 9]), ["regress"]
        )
    crowd = Template(
        "many-targets",
        "an average that fails on hundreds of values",
        recipe(300, columns=2),
        k=270,
        y=recipe(300, seed=5, levels=64, offset=0.25, step=0.03125),
    )
    yield from averaged(crowd)
    yield from averaged(crowd.but(name="product-overflows", y=recipe(300, seed=5, levels=900, offset=100)))


def _extreme_weights() -> Iterator[Draft]:
    template = Template("", "", on_axis(5, -6, 7, 20), k=3, y=[30, 0.5, 8, 100])
    hunts = "weights used as powers or counts before they are normalised"
    for average in OTHER_AVERAGES:
        for name, exponent in (("heavy-weights", -16), ("light-weights", 30)):
            scaled = template.scaled(exponent).but(name=name, hunts=hunts, average=average)
            yield from weighted(scaled, ["regress"])
