"""A program that follows one value of a key fails, in each operation, when it declares a stricter one."""

import warnings

from catch_faults import cases_of, catalogue
from faults.fault import Fault
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.spec.operations import operations_of
from support.in_process import InProcess

FAULTS = {fault.id: fault for listed in catalogue().values() for fault in listed}
KEEP_TIES = [name for name, operation in operations_of("keep-ties").items() if "x" in operation.arguments]
SELECTING = ["search", "searchSelf", "classify", "shares", "regress", "lof"]
WITH_METRIC = [*SELECTING, "radius"]


def starter(profile):
    return Fault(f"{profile}/none", "nothing", {})


def conforms(program, op, keys):
    candidate = InProcess.from_source(program.source)
    declaration = declaration_of(candidate, keys)
    cases = (case for case in cases_of(program.profile) if case.calls[0].op == op)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        small = [case for case in cases if case.family not in ("sizes", "metrics", "reported")]
        return run_cases(candidate, declaration, small, fail_fast=True).conforms


def told_apart(program, operations, honest, *stricter):
    assert [op for op in operations if not conforms(program, op, honest)] == []
    assert [(op, keys) for op in operations for keys in stricter if conforms(program, op, keys)] == []


def test_vote_ties():
    for name, op in (("vote-tie-to-largest", "classify"), ("centroid-tie-to-largest", "centroid")):
        told_apart(FAULTS[f"generic/{name}"], [op], {"vote_ties": "any"}, {"vote_ties": "smallest"})


def test_expanded_is_no_other_arithmetic():
    stricter = [{"arithmetic": name} for name in ("direct", "rescaled", "exact")]
    honest = {"arithmetic": "expanded"}
    told_apart(FAULTS["keep-ties/expanded"], KEEP_TIES, honest, *stricter)
    told_apart(FAULTS["generic/expanded"], WITH_METRIC, honest, *stricter, {"arithmetic": "wide"})


def test_wide_is_not_direct():
    rows = "    x = x.astype(float)\n"
    edits = {rows: f"{rows}    z, x = z - x.mean(axis=0), x - x.mean(axis=0)\n"}
    centred = Fault("generic/centred", "centres the data", edits, {"metrics": "euclidean", "scales": False})
    told_apart(centred, WITH_METRIC, {"arithmetic": "wide"}, {"arithmetic": "direct"})


def test_rescaled_is_not_direct():
    edits = {
        "    total = np.zeros(": (
            "    gaps = np.abs(z[:, None] - x)\n"
            "    unit = np.where(gaps.any(axis=2), gaps.max(axis=2), 1)\n"
            "    return unit * np.linalg.norm(gaps / unit[..., None], axis=2)\n"
            "    total = np.zeros("
        )
    }
    keys = {"metrics": "euclidean", "scales": False, "ties": "first"}
    rescaled = Fault("generic/rescaled", "splits exact ties", edits, keys)
    told_apart(rescaled, ["search"], {"arithmetic": "rescaled"}, {"arithmetic": "direct"})


def test_direct_is_not_exact():
    told_apart(starter("keep-ties"), ["neighboursOf", "neighboursIn"], {}, {"arithmetic": "exact"})
    told_apart(starter("generic"), SELECTING[:-1], {}, {"arithmetic": "exact"})


def test_ordinary_range_is_not_full():
    told_apart(starter("keep-ties"), ["neighboursOf", "neighboursIn", "knnRegress"], {}, {"range": "full"})
    told_apart(starter("generic"), [*WITH_METRIC, "centroid"], {}, {"range": "full"})
    for op in operations_of("id-order"):
        told_apart(FAULTS["id-order/not-rescaled"], [op], {"range": "ordinary"}, {"range": "full"})
