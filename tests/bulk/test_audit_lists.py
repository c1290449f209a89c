"""Order and stored distances are judged by the convention of the file that holds them."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from knn_conformance.bulk import audit, truth
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError

RANDOM = np.random.default_rng(0)
TRAIN, QUERIES = (RANDOM.normal(size=(count, 6)).astype(np.float32) for count in (40, 5))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(kind, rows, distances=None):
    stored = {} if distances is None else {"distances": np.float32(distances)}
    path = Path(f"answers.{kind}")
    if kind == "hdf5":
        with h5py.File(path, "w") as file:
            file.update(neighbors=rows, **stored)
    elif kind == "ibin":
        path.write_bytes(
            b"".join(part.tobytes() for part in (np.uint32(rows.shape), np.int32(rows), *stored.values()))
        )
    elif kind == "ivecs":
        np.insert(np.int32(rows), 0, rows.shape[1], axis=1).tofile(path)
    elif kind == "npz":
        np.savez(path, indices=rows, **stored)
    else:
        np.save(path, rows)
    return path


def text(result):
    return "\n".join(report_lines(result))


@pytest.mark.parametrize(
    ("kind", "metric", "right", "wrong", "named"),
    [
        ("hdf5", "euclidean", lambda d: d, lambda d: d * d, "squared"),
        ("hdf5", "cosine", lambda d: d, lambda d: 1 - d, "similarities"),
        ("ibin", "euclidean", lambda d: d * d, lambda d: d, "plain"),
        ("ibin", "dot", lambda d: -d, lambda d: d, "plain"),
        ("ibin", "cosine", lambda d: 1 - d, lambda d: d, "plain"),
        ("ibin", "cosine", lambda d: 2 * d, lambda d: d, "plain"),
    ],
)
def test_a_format_has_its_convention(kind, metric, right, wrong, named):
    found = truth(TRAIN, QUERIES, 4, metric=metric)
    result = audit(TRAIN, QUERIES, saved(kind, found.indices, right(found.distances)), metric=metric)
    assert (result.passed, result.not_judged) == (True, ())
    path = saved(kind, found.indices, wrong(found.distances))
    result = audit(TRAIN, QUERIES, path, metric=metric)
    assert (result.outcome, result.hints[0]) == ("fail", f"the stored distances fit --distances-are {named}")
    assert audit(TRAIN, QUERIES, path, metric=metric, distances_are=named).passed


@pytest.mark.parametrize("damage", [lambda d: d * 1.0001, lambda d: -d, lambda d: np.nan, lambda d: np.inf])
@pytest.mark.parametrize("kind", ["hdf5", "npz"])
def test_one_wrong_distance_fails(kind, damage):
    found = truth(TRAIN, QUERIES, 4)
    found.distances[3, 2] = damage(found.distances[3, 2])
    path = saved(kind, found.indices, found.distances)
    result = audit(TRAIN, QUERIES, path)
    assert (result.outcome, result.distances.wrong.tolist()) == ("fail", [3])
    assert f"query 3: row {found.indices[3, 2]} should have" in text(result)
    assert audit(TRAIN, QUERIES, path, k=2).passed
    assert "not judged: order and distances" in text(audit(TRAIN, QUERIES, path, min_recall=1))


def test_a_file_with_no_convention_may_have_any_one_form():
    found = truth(TRAIN, QUERIES, 4)
    assert "PASS distances (read as squared)" in text(
        audit(TRAIN, QUERIES, saved("npz", found.indices, found.distances**2))
    )
    mixed = np.vstack([found.distances[:2], found.distances[2:] ** 2])
    assert audit(TRAIN, QUERIES, saved("npz", found.indices, mixed)).outcome == "fail"
    assert audit(TRAIN, QUERIES, saved("npz", found.indices, 1 / found.distances)).outcome == "no verdict"


@pytest.mark.parametrize("name", ["t.npz", "t.hdf5"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine", "dot", "hamming"])
def test_truth_s_own_distances_pass(metric, dtype, name):
    train = np.vstack([TRAIN, TRAIN[:9]]).astype(dtype)
    truth(train, None, 4, metric=metric, out=name)
    result = audit(train, None, name)
    assert (result.passed, result.order.outcome, result.distances.form) == (True, "pass", "plain")


@pytest.mark.parametrize(
    ("kind", "ordered"), [("ibin", True), ("ivecs", True), ("npy", False), ("npz", False)]
)
def test_order_is_judged_where_the_format_promises_it(kind, ordered):
    rows = truth(TRAIN, QUERIES, 4).indices
    assert audit(TRAIN, QUERIES, saved(kind, rows)).passed
    rows[2, 1:3] = rows[2, 2:0:-1]
    result = audit(TRAIN, QUERIES, saved(kind, rows))
    assert result.passed == ("not judged: order" in text(result)) == (not ordered)
    assert (f"comes before row {rows[2, 2]} at" in text(result)) == ordered


def test_tied_and_nearly_tied_rows_come_in_any_order_and_empty_places_last():
    train, query = np.float32([[1, 2**-13], [1, 0], [-1, 0], [5, 0]]), np.zeros((1, 2), np.float32)
    assert audit(train, query, saved("ivecs", np.array([[0, 2, 1, 3, -1]]))).order.explained.tolist() == [0]
    assert not audit(train, query, saved("ivecs", np.array([[0, 2, 1, 3]])), arithmetic="exact").passed
    assert "an empty place comes before row 3" in text(
        audit(train, query, saved("ivecs", np.array([[1, 2, 0, -1, 3]])))
    )


def test_an_order_or_distances_that_rounding_has_lost_are_no_pass():
    train, queries = TRAIN / 100 + 70, QUERIES / 100 + 70
    found = truth(train, queries, 8)
    result = audit(
        train, queries, saved("hdf5", found.indices[:, ::-1], 0 * found.distances), arithmetic="expanded"
    )
    assert (result.order.outcome, result.distances.outcome) == ("no verdict", "no verdict")


def test_a_file_that_is_its_own_data(capsys):
    with h5py.File("gt.hdf5", "w") as file:
        file.update(train=np.float32([[1], [2], [3], [9]]), test=np.zeros((1, 1), "f4"))
        file.update(neighbors=[[2, 1, 0]], distances=[[-5.0, 0, 99]])
    assert main(["audit", "--train", "gt.hdf5", "--queries", "gt.hdf5", "--answers", "gt.hdf5"]) == 1
    assert "row 2 should have 3.0, not -5.0" in capsys.readouterr().out


def test_a_form_must_suit_the_answers_and_the_metric():
    found = truth(TRAIN, QUERIES, 4)
    with pytest.raises(KnncheckError, match="stores no distances"):
        audit(TRAIN, QUERIES, found.indices, distances_are="squared")
    with pytest.raises(KnncheckError, match="cannot be counts"):
        audit(TRAIN, QUERIES, saved("npz", found.indices, found.distances), distances_are="counts")
