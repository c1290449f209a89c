"""The conventions of real libraries, from their behaviour alone."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.probe.investigation import probe
from knn_conformance.probe.observations import Status
from knn_conformance.transport.adapters import adapter_launch
from knn_conformance.transport.session import Session

SKLEARN = {"vote_ties": "smallest", "zero_distance": "coincident", "lof_duplicates": "add:1e-10"}
ONNX = {"vote_ties": "smallest", "weights": ["uniform", "inverse"]}

# Ties, precision, arithmetic, k above the rows, and other keys.
CONVENTIONS = {
    "sklearn": ("any", "float64", "expanded", "refuse", SKLEARN),
    "sklearn-kd-tree": ("any", "float64", "direct", "refuse", SKLEARN),
    "sklearn-ball-tree": ("any", "float64", "wide", "refuse", SKLEARN),
    "scipy": ("any", "float64", "direct", "clamp", {}),
    "faiss": ("any", "float32", "expanded", "clamp", {}),
    "onnx": ("first", "float64", "direct", "refuse", ONNX),
    "duckdb": ("any", "float64", "direct", "clamp", {"metrics": ["euclidean", "cosine", "dot"]}),
    "ml-knn": ("any", "float64", "direct", "clamp", {"vote_ties": "any"}),
    "r-fnn": ("any", "float64", "direct", "any", {"metrics": ["euclidean"]}),
    "r-dbscan": ("any", "float64", "direct", "refuse", {"metrics": ["euclidean"]}),
    "r-dbscan-lof": ("keep", "float64", "direct", "any", {"lof_duplicates": "infinite"}),
}


@pytest.mark.sweep
@pytest.mark.parametrize("adapter", CONVENTIONS)
def test_conventions(adapter, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])  # For node_modules.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    try:
        launch = adapter_launch(adapter)
    except KnncheckError as error:
        pytest.skip(str(error))
    with Session(launch, timeout=120, start_timeout=120) as session:
        undeclared = SimpleNamespace(name=adapter, declared={}, present=session.present)
        undeclared.ask, undeclared.finish = session.ask, session.finish
        found = probe(undeclared, {}, lambda _: [], lambda _: [])

    *main, others = CONVENTIONS[adapter]
    expected = dict(zip(("ties", "precision", "arithmetic", "excess_k"), main, strict=True)) | others
    assert {key: (found.keys | found.unconfirmed)[key] for key in expected} == expected
    # NearestCentroid and dbscan refuse a single row.
    assert found.unconfirmed.keys() <= {"metrics", *["min_rows"] * (adapter in ("sklearn", "r-dbscan"))}
    unfit = {each.key for each in found.observations if each.status is Status.NOTHING_FITS}
    assert unfit == ({"weights", "scales"} if adapter == "onnx" else set())

    if adapter == "faiss":  # The first row wins under every metric but the inner product.
        ties = next(each for each in found.observations if each.key == "ties")
        not_first = next(each for each in ties.evidence if each.text.startswith("not first"))
        assert not_first.example.call.args["metric"] == {"name": "dot"}
