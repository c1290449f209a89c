"""Real libraries: their known faults are found, and they are never failed for a tie or for rounding.

A fault here is one of the releases in docs/libraries.md. When a later release mends it, its entry goes.
"""

from dataclasses import dataclass, field
from unittest.mock import ANY

import pytest

import library_report
from knn_conformance.answers import golden
from knn_conformance.corpus.tailored.choosing import case_named
from knn_conformance.errors import KnncheckError
from knn_conformance.results import Verdict
from knn_conformance.spec.cases import Call, Case
from library_runs import LIBRARIES, UNCONFIRMED, corpus, groups, judge, library_session, tailored

INF = float("inf")
EUCLIDEAN = {"name": "euclidean"}
DIRECT, FULL = {"arithmetic": "direct"}, {"range": "full"}


@dataclass(frozen=True)
class Fault:
    adapter: str
    call: Call
    right: object
    got: object
    """Both are the answer to the first query. For a search, that is its nearest row and distance.
    For a radius, it is its rows."""
    kind: str
    """The group of failures that it belongs to."""
    keys: dict = field(default_factory=dict)

    @property
    def is_own(self):
        """Whether it shows under the adapter's own declaration."""
        return self.keys not in (DIRECT, FULL)


def search(z, x, metric=EUCLIDEAN):
    return Call("search", {"z": z, "x": x, "k": 1, "metric": metric})


def padded(value):
    return [value] + [0] * 127


FAULTS = {
    "onnx ignores distance weights": Fault(
        "onnx",
        Call(
            "regress",
            {"z": [[0.25]], "x": [[0], [1]], "y": [0, 100], "k": 2, "metric": EUCLIDEAN}
            | {"weights": "inverse", "average": "arithmetic"},
        ),
        right=25,
        got=pytest.approx(50),
        kind="ignores the distance weights",
    ),
    "onnx ignores Minkowski weights": Fault(
        "onnx",
        search([[0, 0]], [[2, 0], [0, 1]], {"name": "minkowski", "p": 2, "scales": [1, 0.1]}),
        right=(0, 2),
        got=(1, 1),
        kind="ignores the scales",
    ),
    "scikit-learn's density is wrong once its tree has two leaves": Fault(
        "sklearn",
        Call("logKde", {"z": [[0, 0]], "x": [[0, 20], [20, 0], [30, 30]] * 27, "h": 1}),
        right=-202.24334217451752,
        got=pytest.approx(-202.5434, abs=1e-4),
        kind="wrong density",
    ),
    "scikit-learn's density is wrong far from the data": Fault(
        "sklearn",
        Call("logKde", {"z": [[40, -20]], "x": [[i, 17 * i % 100] for i in range(100)], "h": 1}),
        right=-311.44304725239743,
        got=pytest.approx(-506.44, abs=1e-2),
        kind="wrong density",
    ),
    "scikit-learn cancels at a large offset": Fault(
        "sklearn",
        search([[1.7e9 + 2]], [[1.7e9], [1.7e9 + 3], [1.7e9 + 10]]),
        right=(1, 1),
        got=(0, 0),
        kind="a farther row comes first",
        keys=DIRECT,
    ),
    "faiss cancels in a large batch": Fault(
        "faiss",
        search([padded(10000.75)] * 1000, [padded(10000), padded(10001), padded(10003)]),
        right=(1, 0.25),
        got=(0, 0),
        kind="a farther row comes first",
        keys=DIRECT,
    ),
    "scikit-learn loses rows in a radius above pi": Fault(
        "sklearn",
        Call("radius", {"z": [[0, 0]], "x": [[0, 3], [0, 1]], "r": 3.5, "metric": {"name": "haversine"}}),
        right=[0, 1],
        got=[1],
        kind="wrong under the haversine metric",
    ),
    "scikit-learn casts NaN to the type of integer targets": Fault(
        "sklearn",
        Call(
            "radiusRegress",
            {"z": [[9]], "x": [[0], [1]], "y": [4, 6], "r": 1, "metric": EUCLIDEAN}
            | {"weights": "uniform", "average": "arithmetic"},
            layout="integer",
        ),
        right=None,
        got=-(2**63),
        kind="answers with no row in range",
    ),
    "faiss never pairs two rows of zeros": Fault(
        "faiss",
        search([[0]], [[0], [1]], {"name": "jaccard"}),
        right=(0, 0),
        got=(1, 1),
        kind="wrong under the jaccard metric",
    ),
    "FNN makes a duplicate its own neighbour": Fault(
        "r-fnn",
        Call("searchSelf", {"x": [[0], [0], [5]], "k": 1, "metric": EUCLIDEAN}),
        right=(1, 0),
        got=(0, 0),
        kind="a point is its own neighbour",
    ),
    "SciPy overflows at a high power": Fault(
        "scipy",
        search([[0]], [[2000], [1500]], {"name": "minkowski", "p": 100}),
        right=(1, 1500),
        got=(2, INF),
        kind="lists a row twice, or one that does not exist",
        keys=FULL,
    ),
    "faiss overflows float32": Fault(
        "faiss",
        search([[0]], [[3 * 2.0**63], [2.0**64]]),
        right=(1, 2.0**64),
        got=(-1, pytest.approx(2.0**64)),
        kind="lists a row twice, or one that does not exist",
        keys=FULL,
    ),
}

# These the fuzzer or the tailored cases find.
FURTHER_FAULTS = {
    "scikit-learn prunes Bray-Curtis distances as if they were a metric": Fault(
        "sklearn",
        search(
            [[5, 4]],
            [[81, 50]] * 16 + [[64, 1]] * 15 + [[64, 0]] * 15 + [[65, 1]] * 15,
            {"name": "braycurtis"},
        ),
        right=(16, 31 / 37),
        got=(ANY, 0.84),
        kind="wrong under the braycurtis metric",
    ),
    "scikit-learn takes a short vector for zero": Fault(
        "sklearn",
        search([[1]], [[1e-18]], {"name": "cosine"}),
        right=(0, 0),
        got=(0, 1),
        kind="wrong under the cosine metric",
    ),
    "scikit-learn fills an excess k with votes for row 0": Fault(
        "sklearn",
        Call(
            "classify",
            {"z": [[0]], "x": [[9], [1], [2]], "labels": [0, 1, 1], "k": 5}
            | {"metric": {"name": "manhattan"}, "weights": "uniform"},
        ),
        right=1,
        got=0,
        kind="answers a k above the number of rows",
        keys={"excess_k": "any"},
    ),
}
ALL_FAULTS = FAULTS | FURTHER_FAULTS
# NearestCentroid needs two classes and some variance. dbscan needs a row to spare, even for a new query.
REFUSED_AT_TIMES = {"sklearn": {"centroid"}, "sklearn-brute": {"centroid"}, "r-dbscan": {"search"}}


def session_of(adapter):
    try:
        return library_session(adapter)
    except KnncheckError as error:
        pytest.skip(str(error))


def first_answer(call, result):
    if call.op == "radius":
        return sorted(result["indices"][0])
    return (result["indices"][0][0], result["distances"][0][0]) if isinstance(result, dict) else result[0]


@pytest.mark.sweep
@pytest.mark.parametrize("name", ALL_FAULTS)
def test_a_known_fault_is_judged_wrong_and_the_corpus_finds_its_kind(name):
    fault = ALL_FAULTS[name]
    own_case = Case("generic/known/fault", "", (fault.call,))
    same_operation = [case for case in corpus() if case.calls[0].op == fault.call.op and name in FAULTS]
    with session_of(fault.adapter) as session:
        run = judge(session, [own_case, *same_operation], **fault.keys)
    outcome = run.outcomes[0]
    assert outcome.verdict == Verdict.WRONG
    assert first_answer(outcome.call, golden(outcome.call, outcome.expectation)) == fault.right
    assert first_answer(outcome.call, outcome.reply.result) == fault.got
    if name in FAULTS:
        assert fault.kind in {group.kind for group in groups(run.failures[1:], run.declaration)}


@pytest.mark.sweep
@pytest.mark.parametrize("adapter", LIBRARIES)
def test_every_failure_is_real_and_every_claim_is_met(adapter):
    with session_of(adapter) as session:
        run = judge(session, [*corpus()[::3], *tailored(session, every=101)])
        present = set(session.present)
    assert (run.missing, run.stopped) == ((), None)
    found = {group.kind: group.outcomes for group in groups(run.failures, run.declaration)}
    assert [(outcome.case.id, outcome.detail) for outcome in found.get(UNCONFIRMED, ())] == []
    # The second opinion would confirm a mistake of the adapter too, so each kind must be a known one.
    known = {
        fault.kind for fault in ALL_FAULTS.values() if adapter.startswith(fault.adapter) and fault.is_own
    }
    assert {kind for kind in found if not kind.startswith(("refuses", "ignores the scales and"))} <= known
    refused = {outcome.call.op for outcome in run.failures if outcome.verdict == Verdict.REFUSED}
    assert refused <= REFUSED_AT_TIMES.get(adapter, set())
    passed = [outcome.call for outcome in run.outcomes if outcome.verdict == Verdict.PASS]
    assert {call.op for call in passed} == present
    metrics = {call.args["metric"]["name"] for call in passed if "metric" in call.args}
    assert metrics == set(run.declaration.metrics)


def test_a_library_passes_a_few_cases():
    with session_of("scipy") as session:
        run = judge(session, [*corpus()[::11], *tailored(session, every=101)])
    assert list(run.failures) == []
    assert {outcome.call.is_tailored for outcome in run.outcomes if outcome.verdict.is_right} == {False, True}


@pytest.mark.sweep
def test_scikit_learn_takes_text_labels():
    cases = [case for case in corpus() if case.family in ("text-labels", "in-range")]
    with session_of("sklearn") as session:
        run = judge(session, [case for case in cases if "labels" in case.calls[0].written], labels="text")
    assert list(run.failures) == []
    assert {each.call.op for each in run.outcomes if each.verdict.is_right} >= {"classify", "radiusClassify"}


@pytest.mark.sweep
def test_given_distances_to_many_rows_need_no_square_matrix():
    case = case_named("search-precomputed-d2-n70001-q1-k1-line-on-0")
    with session_of("sklearn") as session:
        assert judge(session, [case]).outcomes[0].verdict.is_right


@pytest.mark.sweep
def test_faiss_breaks_ties_in_distance_by_row_but_not_ties_in_inner_product():
    with session_of("faiss") as session:
        run = judge(session, ties="first", metrics="euclidean,manhattan,chebyshev,minkowski,cosine,dot")
    assert {outcome.call.args["metric"]["name"] for outcome in run.failures} == {"dot"}


@pytest.mark.sweep
def test_the_report_keeps_faults_apart_from_trade_offs(tmp_path):
    session_of("r-fnn")
    page = tmp_path / "page.md"
    assert library_report.main(["r-fnn", "--fresh", "8", "--every", "301", "--out", str(page)]) == 0
    faults, trade_offs = page.read_text().split("## Faults")[1].split("## Trade-offs")
    assert "**A point is its own neighbour**" in faults
    assert "--range full" in trade_offs
    assert "own neighbour" not in trade_offs
