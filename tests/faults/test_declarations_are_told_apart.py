"""A program that follows one value of a key fails, in each operation, when it declares a stricter one."""

from functools import partial

import numpy as np
import pytest

from catch_faults import FAULTS, Catalogued, cases_of, run
from faults.programs import Generic, KeepTies
from knn_conformance.spec.operations import operations_of

KEEP_TIES = [name for name, operation in operations_of("keep-ties").items() if "x" in operation.arguments]
SELECTING = ["search", "searchSelf", "classify", "shares", "regress", "lof"]
WITH_METRIC = [*SELECTING, "radius"]
EUCLIDEAN = {"metrics": "euclidean", "scales": False}


class Centred(Generic):
    def coordinates(self, z, x):
        return z - x.mean(axis=0), x - x.mean(axis=0)


class Rescaled(Generic):
    """It splits exact ties."""

    def norm(self, z, x, metric):
        gaps = np.abs(z[:, None] - x)
        unit = np.where(gaps.any(axis=2), gaps.max(axis=2), 1)
        return unit * np.linalg.norm(gaps / unit[..., None], axis=2)


def conforms(build, op, keys):
    program = build(**keys)
    cases = (case for case in cases_of(program.profile) if case.calls[0].op == op)
    small = [case for case in cases if case.family not in ("sizes", "metrics", "reported")]
    return not run(Catalogued(program), small).failures


def told_apart(build, operations, honest, *stricter):
    assert [op for op in operations if not conforms(build, op, honest)] == []
    assert [(op, keys) for op in operations for keys in stricter if conforms(build, op, keys)] == []


def test_vote_ties():
    for name, op in (("vote-tie-to-largest", "classify"), ("centroid-tie-to-largest/centroid", "centroid")):
        told_apart(FAULTS[f"generic/{name}"].program, [op], {"vote_ties": "any"}, {"vote_ties": "smallest"})


@pytest.mark.sweep
def test_expanded_is_no_other_arithmetic():
    stricter = [{"arithmetic": name} for name in ("direct", "rescaled", "exact")]
    honest = {"arithmetic": "expanded"}
    told_apart(FAULTS["keep-ties/expanded-form"].program, KEEP_TIES, honest, *stricter)
    told_apart(
        FAULTS["generic/expanded-form"].program, WITH_METRIC, honest, *stricter, {"arithmetic": "wide"}
    )


@pytest.mark.parametrize("operations", [["search"], pytest.param(WITH_METRIC[1:], marks=pytest.mark.sweep)])
def test_wide_is_not_direct(operations):
    told_apart(partial(Centred, **EUCLIDEAN), operations, {"arithmetic": "wide"}, {"arithmetic": "direct"})


def test_rescaled_is_not_direct():
    build = partial(Rescaled, **EUCLIDEAN, ties="first")
    told_apart(build, ["search"], {"arithmetic": "rescaled"}, {"arithmetic": "direct"})


@pytest.mark.sweep
def test_direct_is_not_exact():
    told_apart(KeepTies, ["neighboursOf", "neighboursIn"], {}, {"arithmetic": "exact"})
    told_apart(Generic, SELECTING[:-1], {}, {"arithmetic": "exact"})


@pytest.mark.sweep
def test_ordinary_range_is_not_full():
    told_apart(KeepTies, ["neighboursOf", "neighboursIn", "knnRegress"], {}, {"range": "full"})
    told_apart(Generic, [*WITH_METRIC, "centroid"], {}, {"range": "full"})
    for op in operations_of("id-order"):
        told_apart(FAULTS["id-order/not-rescaled"].program, [op], {"range": "ordinary"}, {"range": "full"})
