"""id-order's hard cases again among many samples or components, where a program may take another path."""

from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import NORMS, derive_case, distance_case, state
from knn_conformance.corpus.families.refusals import MISSING, spoiled
from knn_conformance.corpus.families.template import Draft, since, single

# In the order of their code points, which is not that of their UTF-16 units.
_RISING_IDS = (*"abcdefghijklmnopqrst", "\ue000", "\uff5e", "\U0001f600a", "\U0001f601")


def drafts() -> Iterator[Draft]:
    return since(2, _ordered(), _malformed(), _components())


def _ordered() -> Iterator[Draft]:
    hunts = "a wrong shortcut for IDs that seem to be in order, or for many ties"
    points = [((row % 3 + 1) * (-1) ** row, 0) for row in range(20)] + [(0, 2)] * 4
    yield derive_case("rising-ids", hunts, state(points, 14, ids=_RISING_IDS, metric="L1"))
    hunts = "a frame sorted from the order of the frame before"
    points = [(0.75 * place, 0) for place in (2, -5, 0, 4, -1, -4, 6, 1, -2, 3, -6, -3, 5, 0, 2, -2, 7)]
    yield single("ties-along-the-path-trace", hunts, "trace", state(points, 4, (3, 0), metric="L1"))
    hunts = "duplicates or ties missed among many samples"
    points = [(7 * row % 5 - 2, 3 * row % 4 - 1) for row in range(26)]
    yield derive_case("lattice", hunts, state(points, 13, scales=[2, 0.5], metric="L1"))


def _malformed() -> Iterator[Draft]:
    hunts = "malformed input accepted among many samples"
    valid = state([(row, 0) for row in range(17)])
    faults = {"x-true": ("x", True), "id-repeated": ("id", "s5"), "target-missing": ("target", MISSING)}
    for name, (key, fault) in faults.items():
        yield derive_case(f"late-{name}", hunts, spoiled(valid, ("samples", 15, key), fault))
    hunts = "malformed input accepted among many components"
    ones = [1] * 19
    for name, odd in (("true", True), ("text", "2")):
        yield distance_case(f"late-component-{name}", hunts, [*ones[:17], odd, 1], [3] * 19)
    yield distance_case("late-scale-negative", hunts, ones, [3] * 19, scales=[*ones[:17], -1, 1])


def _components() -> Iterator[Draft]:
    for name, norm in NORMS.items():
        for size, unit in (("large", 1e200), ("small", 1e-200)):
            hunts = "powers taken without rescaling in a long vector"
            yield distance_case(f"{size}-{name}", hunts, [unit, *[0] * 16, -2 * unit], [0] * 18, **norm)
