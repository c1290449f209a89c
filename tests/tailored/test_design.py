"""Any claim is asked in depth, and a case is the same wherever and for whomever it is made."""

import hashlib
import json
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from knn_conformance.corpus.tailored.choosing import case_named, tailored_cases, tailored_factors
from knn_conformance.corpus.tailored.covering import covering
from knn_conformance.corpus.tailored.sizes import DATA, LIES
from knn_conformance.guest.recipes import as_array, is_cloud
from knn_conformance.guest.starters import generic
from knn_conformance.judge.runner import judge_case
from knn_conformance.metrics import metric_kind
from knn_conformance.spec.declaration import METRICS, claiming_all, declare
from knn_conformance.spec.operations import OPERATIONS
from knn_conformance.spec.sizes import sizes_of
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def claim(**keys):
    return declare({"profile": "generic"}, keys)


def search_sizes(**keys):
    return [each.size for each in tailored_factors(claim(**keys), ["search"])]


def test_every_pair_of_values_occurs_within_the_stated_bounds():
    """The values and bounds are written out here, and not read from the generator."""
    sizes = search_sizes(metrics="cosine")
    sides = [size + step for size in (8, 16, 32, 128, 256) for step in (-1, 0, 1)]
    factors = {
        "dimensions": [1, 2, 3, 4, *sides, 100, 384, 768, 1536, 4096],
        "rows": [1, 2, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 1024, 1025, 10007, 32771, 70001],
        "queries": [1, 3, 16, 17, 32, 33, 64, 65, 129, 257, 1025],
        "k": [1, 2, 5, 10, 33, 130, 300],
        "data": [kind for kind in DATA if kind != "jittered"],  # Which is for norms alone.
        "lie": LIES,
    }

    def fits(dimensions=1, rows=1, queries=1, k=1, **_):
        is_small = max(rows, queries) * dimensions <= 140_100 and rows * queries * dimensions <= 2**19
        return is_small and queries * min(k, rows) <= 4200

    missing = []
    for names in combinations(factors, 2):
        seen = {tuple(getattr(size, name) for name in names) for size in sizes}
        wanted = product(*(factors[name] for name in names))
        missing += [
            pair for pair in wanted if pair not in seen and fits(**dict(zip(names, pair, strict=True)))
        ]
    assert missing == []
    for rows in (17, 257, 1025):
        assert {rows // 2, rows - 1, rows, rows + 3} <= {size.k for size in sizes if size.rows == rows}
    assert sum(size.queries >= 10 for size in sizes) > len(sizes) / 2


@pytest.mark.parametrize("strength", [2, 3])
def test_a_covering_holds_every_valid_combination_and_no_invalid_row(strength):
    factors = [(1, 2, 3, 4), (1, 2, 3), (1, 2, 3, 4, 5), (1, 2)]

    def is_valid(row):
        return sum(value or 1 for value in row) <= 10

    rows = covering(factors, is_valid, factors, strength)
    valid = list(filter(is_valid, product(*factors)))
    assert set(rows) < set(valid)
    for places in combinations(range(4), strength):
        assert {tuple(row[p] for p in places) for row in rows} == {
            tuple(row[p] for p in places) for row in valid
        }


@pytest.mark.parametrize("limits", [{}, {"dimensions": 3}, {"dimensions": 128}, {"max_k": 1}], ids=str)
@pytest.mark.parametrize("profile", ["generic", "keep-ties"])
def test_each_operation_and_each_metric_of_search_gets_300_calls_that_leave_a_row_out(profile, limits):
    declaration = claiming_all({"profile": profile}, limits)
    counts = Counter()
    for each in tailored_factors(declaration, declaration.operations):
        chooses = "k" in each.operation.arguments or "r" in each.operation.arguments
        if each.size.rows > (each.size.k if chooses else 1):
            counts.update([each.op, (each.op, each.variant.metric)])
    defined = [name for name in METRICS if metric_kind(name).widths_among(declaration.dimensions or [2])]
    searched = [("search", metric) for metric in defined] if profile == "generic" else []
    assert {name: counts[name] for name in (*declaration.operations, *searched) if counts[name] < 300} == {}


class SkipsTheKth:
    """The generic starter, but with the row after the k-th in the place of the k-th."""

    def __init__(self, monkeypatch):
        def take(order, d, k):
            indices = np.delete(order, k - 1, axis=1)[:, :k] if k < order.shape[1] else order
            return {"indices": indices, "distances": np.take_along_axis(d, indices, axis=1)}

        monkeypatch.setattr(generic, "_take", take)
        monkeypatch.setattr(generic, "_order", lambda d, _: np.argsort(d, axis=1, kind="stable"))
        self.candidate = InProcess(generic)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("op", "keys"),
    [
        ("search", {"metrics": "cosine", "precision": "float32", "dimensions": 1536}),
        ("search", {"max_k": 1}),
        ("regress", {"dimensions": 3}),
        ("shares", {"metrics": "manhattan", "precision": "float32"}),
    ],
    ids=str,
)
def test_300_calls_tell_one_wrong_neighbour(monkeypatch, op, keys):
    declaration, candidate = claim(**keys), SkipsTheKth(monkeypatch).candidate
    verdicts = [
        judge_case(candidate, declaration, case)[0].verdict for case in tailored_cases(declaration, [op])
    ]
    assert sum(verdict.fails for verdict in verdicts) >= 300


def test_cases_lie_within_the_claim():
    declaration = claim(metrics="dot,hamming", dimensions="5,48", max_k=7, max_rows=200, weights="inverse")
    cases = tailored_cases(declaration, ["search", "classify", "lof", "centroid"])[::9]
    calls = [case.calls[0] for case in cases]
    assert [call for call in calls if declaration.excludes(call)] == []
    assert {sizes_of(call)["dimensions"] for call in calls} == {5, 48}
    assert max(sizes_of(call)["rows"] for call in calls) == 200


def test_a_wider_claim_keeps_the_cases_of_search_and_changes_none():
    narrow = {case.id: case for case in tailored_cases(claim(metrics="cosine"), ["search"])}
    wider = claim(metrics="dot,cosine,euclidean", scales=True, weights="uniform,inverse")
    wide = {case.id: case for case in tailored_cases(wider, ["search", "regress"])}
    assert narrow.keys() < wide.keys()
    assert all(narrow[name].calls[0] == wide[name].calls[0] for name in list(narrow)[::40])


@pytest.mark.parametrize("profile", ["generic", "keep-ties"])
def test_an_id_alone_gives_its_case(profile):
    declaration = claiming_all({"profile": profile})
    cases = tailored_cases(declaration, declaration.operations)
    assert len({case.id for case in cases}) == len(cases)
    for case in cases[::97]:
        assert case_named(case.id).calls[0] == case_named(case.id.split("/")[2]).calls[0] == case.calls[0]


@pytest.mark.parametrize(
    "name",
    [
        "search-euclidean-d2-n99999999999-q1-k1-uniform-on-0",
        "search-euclidean-d0-n9-q1-k1-uniform-on-0",
        "search-euclidean-d2-n9-q0-k1-uniform-on-0",
        "search-euclidean-d2-n9-q1-k0-uniform-on-0",
        "search-nearest-d2-n9-q1-k1-uniform-on-0",
        "search-minkowski-d2-n9-q1-k1-uniform-on-0",
        "search-euclidean-d2-n9-q1-k1-square-on-0",
        "lof-dot-d2-n9-q0-k1-uniform-on-0",
        "keep-ties/tailored/search-euclidean-d2-n9-q1-k1-uniform-on-0",
    ],
)
def test_an_id_outside_the_factors_gives_none(name):
    assert case_named(name) is None


def test_float32_holds_every_number_of_its_cases():
    declaration = claiming_all({"profile": "generic", "precision": "float32"})
    for case in tailored_cases(declaration, declaration.operations)[::41]:
        for name, value in case.calls[0].written.items():
            numbers = as_array(value) if is_cloud(value) else np.array(value if name in ("r", "h") else 0)
            assert (numbers.astype(np.float32) == numbers).all(), case.id


def checksum(cases):
    digest = hashlib.sha256()
    for case in cases:
        written = case.calls[0].written
        digest.update(json.dumps([case.id, {k: v for k, v in written.items() if not is_cloud(v)}]).encode())
        for array in map(as_array, filter(is_cloud, written.values())):
            digest.update(np.ascontiguousarray(array + 0.0, "<f8").tobytes())
    return digest.hexdigest()[:16]


RELEASED_METRICS = "euclidean,sqeuclidean,manhattan,chebyshev,minkowski,cosine,dot,hamming,precomputed"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"profile": "generic", "metrics": RELEASED_METRICS}, "dbda20e8140d5a9b"),
        ({"profile": "keep-ties", "precision": "float32", "arithmetic": "expanded"}, "f2f453836f99bad9"),
    ],
    ids=["generic", "keep-ties"],
)
def test_the_cases_of_corpus_version_3_stay_as_they_are(keys, expected):
    declaration = claiming_all(keys)
    assert checksum(tailored_cases(declaration, OPERATIONS)[::23]) == expected
