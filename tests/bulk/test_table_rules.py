"""How the inputs of one command bear on each other: outcomes, column names, labels and bytes."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from knn_conformance.bulk import audit, truth
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError


@pytest.fixture
def knncheck(tmp_path, monkeypatch, capsys):
    """Runs a command on the given CSV files, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, **files):
        for name, text in files.items():
            Path(f"{name}.csv").write_text(text)
        ended = main(shlex.split(command))
        printed = "".join(capsys.readouterr())
        assert ended == status, printed
        return printed

    return run


LEAK = {"t": "x,quality\n0,3\n2,8\n", "q": "x,quality\n0,8\n", "p": "pred\n8\n"}
PREDICT = "--queries q.csv --predictions p.csv -k 1"


@pytest.mark.parametrize("train", ["t.csv", "t.csv:all"])
@pytest.mark.parametrize("outcome", ["labels", "targets"])
def test_an_outcome_is_no_coordinate(knncheck, train, outcome):
    printed = knncheck(f"audit --train {train} --{outcome} ./t.csv:quality {PREDICT}", 1, **LEAK)
    assert "expected 3" in printed
    assert f"read train from {train}: 2 rows × 1 (x); left out quality" in printed
    assert "read queries from q.csv: 1 row × 1 (x); left out quality" in printed
    assert "read predictions from p.csv: 1 row × 1 (pred)" in printed
    assert f"read {outcome} from t.csv:quality: 2 rows × 1 (quality)" in printed


def test_predictions_beside_the_training_rows_are_no_coordinate(knncheck):
    table = "x,seen,guess\n0,3,8\n2,8,3\n5,900,8\n"
    knncheck("audit --train t.csv --targets t.csv:seen --predictions t.csv:guess -k 1", t=table)


def test_an_outcome_that_is_named_or_copied_as_a_coordinate_is_refused(knncheck):
    named = knncheck(f"audit --train t.csv:x,quality --labels t.csv:quality {PREDICT}", 2, **LEAK)
    assert "write t.csv:x,quality,-quality" in named
    knncheck(f"audit --train t.csv:x,quality,-quality --labels t.csv:quality {PREDICT}", 1)
    assert "t.csv:-quality" in knncheck(
        f"audit --train t.csv --labels y.csv {PREDICT}", 2, y="quality\n3\n8\n"
    )
    knncheck(f"audit --train t.csv --labels y.csv {PREDICT}", y="quality\n4\n8\n")


XY = "x,y\n0,0\n10,0\n0,10\n"


@pytest.mark.parametrize(
    "queries", ["Y,X\n9,0\n", "note,y,id,x\nhi,9,7,0\n", "V1,V2\n0,9\n", 'x,y,v\n0,9,"[9,0]"\n', "0,9\n"]
)
def test_query_columns_are_matched_by_name(knncheck, queries):
    command = "audit --train t.csv --queries q.csv --answers a.csv"
    knncheck(command, 1, t=XY, q=queries, a="1\n")
    knncheck(command, a="2\n")


def test_columns_of_other_names_are_the_users_to_order(knncheck):
    command = "audit --train t.csv --answers a.csv --queries q.csv"
    assert "north, east against x, y" in knncheck(command, 2, t=XY, q="north,east\n9,0\n", a="2\n")
    knncheck(f"{command}:east,north")
    knncheck(f"{command}:all", 1)


def test_data_frames_follow_the_same_rules():
    pd = pytest.importorskip("pandas")
    train = pd.DataFrame({"x": [0, 10, 0], "y": [0, 0, 10]})
    assert truth(train, pd.DataFrame({"y": [9], "x": [0]}), 1).indices.tolist() == [[2]]
    with pytest.raises(KnncheckError, match="column 'y' has the name and values of targets"):
        audit(train, None, k=1, targets=train["y"], predictions=[0, 0, 0])


def test_labels_in_another_encoding_fail_no_program(knncheck):
    Path("t.csv").write_text("x,kind\n0,кот\n9,dog\n", encoding="cp1251")
    Path("p.csv").write_text("kind\nкот\n", encoding="utf-8")
    assert "in another encoding" in knncheck(
        f"audit --train t.csv --labels t.csv:kind {PREDICT}", 2, q="x\n1\n"
    )


@pytest.mark.parametrize(
    ("labels", "predictions", "status"),
    [
        (["1.1", "1.10"], ["1.10", "1.1"], 1),
        (["1.1", "1.10"], ["1.1", "1.10"], 0),
        (["1.1", "1.10"], np.array([1.1, 1.1]), 2),
        (["1.1", "1.10"], ["1.100", "1.10"], 2),
        (["007", "7"], ["7", "007"], 1),
        (["1", "2"], np.array([1.0, 2.0]), 0),
        (["1", "2"], ["1.0", "2.000e+00"], 0),
        (["1", "2"], np.array([1.0, 2.5]), 1),
        (["1.1", "2.3"], np.array([1.1, 2.3], "f4"), 0),
        (["TRUE", "FALSE"], np.array([True, False]), 0),
        (["cat", "Cat"], ["cat", "cat"], 1),
        (["9007199254740993", "9007199254740992"], np.array([2**53, 2**53]), 1),
    ],
    ids=str,
)
def test_labels_are_compared_as_written(knncheck, labels, predictions, status):
    name = "p.npy" if isinstance(predictions, np.ndarray) else "p.csv"
    np.save("p.npy", predictions)
    printed = knncheck(
        f"audit --train t.csv:x --labels t.csv:code --queries q.csv -k 1 --predictions {name}",
        status,
        t="x,code\n0,{}\n10,{}\n".format(*labels),
        q="x\n1\n9\n",
        p="pred\n{}\n{}\n".format(*predictions),
    )
    assert ("may be class '1.1' or '1.10'" in printed) == (status == 2)


@pytest.mark.parametrize("kind", ["u1", "i1"])
def test_bytes_under_hamming_are_the_users_to_explain(knncheck, kind):
    np.save("t.npy", np.array([[255, 0], [1, 1]], "u1").view(kind))
    np.save("q.npy", np.zeros((1, 2), kind))
    command = "audit --train t.npy --queries q.npy --answers a.csv --metric hamming"
    assert "--bytes-are bits" in knncheck(command, 2, a="0\n")
    knncheck(f"{command} --bytes-are numbers")
    knncheck(f"{command} --bytes-are bits", 1)
    found = truth("t.npy", "q.npy", 2, metric="hamming", bytes_are="bits")
    assert (found.indices.tolist(), found.distances.tolist()) == ([[1, 0]], [[2 / 16, 8 / 16]])


def test_bytes_need_no_explaining_where_they_are_zeros_and_ones():
    assert truth(np.eye(3, dtype="u1"), None, 1, metric="hamming").distances.tolist() == [[2 / 3]] * 3
    with pytest.raises(KnncheckError, match="row 1: it holds a value that is not a byte"):
        truth([[1], [256]], None, 1, metric="hamming", bytes_are="bits")
    with pytest.raises(KnncheckError, match="did you mean 'bits'"):
        truth([[1], [2]], None, 1, bytes_are="bit")


def test_truth_says_what_it_read_as_plain_text(knncheck):
    printed = knncheck("truth --train t.csv -k 1 --out o.npz", t="a\x1b[2J,b\n1,2\n3,4\n")
    assert r"read train from t.csv: 2 rows × 2 (a\x1b[2J, b)" in printed
