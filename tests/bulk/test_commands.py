import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from knn_conformance.bulk import truth
from knn_conformance.bulk.auditing import live
from knn_conformance.bulk.files.reading import read
from knn_conformance.cli.main import main

DATA = "--train train.csv --queries queries.npy"
CANDIDATE = """
import numpy as np
KNNCHECK = {{"profile": "generic"}}
def order(z, x, k):
    return np.argsort(((z[:, None] - x) ** 2).sum(axis=2), axis=1)[:, :k]
def search(z, x, k, metric):
    return {search}
def classify(z, x, labels, k, metric, weights):
    return labels[order(z, x, 1)[:, 0]]
"""


@pytest.fixture
def knncheck(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text("a,b\n1,0\n0,2\n-2,0\n2,0\n3,4\n")
    np.save("queries.npy", [[0.0, 0.0], [3.0, 3.0]])

    def run(line, status=0):
        code, captured = main(line.split()), capsys.readouterr()
        assert code == status, captured
        return captured.out + captured.err

    return run


@pytest.mark.parametrize("name", ["t.npz", "t.ivecs", "t.hdf5"])
def test_truth_passes_its_own_audit(knncheck, name):
    if name.endswith("hdf5"):
        pytest.importorskip("h5py")
    knncheck(f"truth {DATA} -k 3 -p 3 --scales 1,0.25 --out {name}")
    assert read(name, "answers").values.tolist() == [[0, 2, 3], [4, 1, 3]]
    assert "recall 1.000000" in knncheck(f"audit {DATA} -p 3 --scales 1,0.25 --answers {name}")


def test_an_hdf5_file_names_its_metric(knncheck):
    h5py = pytest.importorskip("h5py")
    whole = "audit --train t.h5 --queries t.h5 --answers t.h5"
    knncheck("truth --train train.csv --queries train.csv -k 2 --metric cosine --out t.h5")
    with h5py.File("t.h5") as file:
        assert file.attrs["distance"] == "angular"
    assert "cosine" in knncheck(whole)
    knncheck(f"{whole} --metric euclidean", 1)
    knncheck(f"truth {DATA} -k 2 --scales 1,9 --out t.h5")
    assert "scaled euclidean" in knncheck(whole)
    with h5py.File("t.h5", "r+") as file:
        del file.attrs["metric"]
    assert "pass --metric" in knncheck(whole, 2)


@pytest.mark.parametrize("name", ["t.npz", "t.hdf5"])
@pytest.mark.parametrize(
    ("flags", "described"),
    [("--metric dot", "dot"), ("-p 3 --scales 1,0.25", "scaled minkowski p=3")],
)
def test_stored_truth_brings_its_metric(knncheck, name, flags, described):
    if name.endswith("hdf5"):
        pytest.importorskip("h5py")
    np.save("queries.npy", np.random.default_rng(0).normal(size=(20, 2)))
    knncheck(f"truth {DATA} -k 2 {flags} --out {name}")
    assert f"{described}, k = 2" in knncheck(f"audit {DATA} --answers {name}")
    assert "which the options override" in knncheck(f"audit {DATA} --answers {name} --metric euclidean", 1)


def test_stored_truth_of_given_distances_needs_no_training_rows(knncheck):
    knncheck("truth --queries queries.npy --metric precomputed -k 1 --out t.npz")
    assert "precomputed" in knncheck("audit --queries queries.npy --answers t.npz")


def test_files_that_name_different_metrics_are_refused(knncheck):
    knncheck(f"truth {DATA} -k 2 --out t.npz")
    np.savez("x.npz", train=read("train.csv", "train").values, metric="manhattan")
    line = "audit --train x.npz --queries queries.npy --answers t.npz"
    assert "pass --metric" in knncheck(line, 2)
    knncheck(f"{line} --metric euclidean")


def test_an_audit_that_judges_nothing_is_no_pass(knncheck):
    np.save("y.npy", [0, 1, 0, 1, 1])
    line = f"audit {DATA} -k 2 --labels y.npy --json out.json"
    for report in (knncheck(line, 2), knncheck(f"{line} --list-ties")):
        assert "depend on a tie: query 0" in report
        assert "NOT JUDGED" in report
        assert "PASS" not in report
    assert json.loads(Path("out.json").read_text())["passed"] is False
    knncheck(f"{line} --list-ties --predictions y.npy", 2)


def test_an_audit_takes_the_candidate_of_the_settings(knncheck):
    np.save("y.npy", [0, 1, 0, 1, 1])
    Path("mine.py").write_text(CANDIDATE.format(search='{"indices": order(z, x, k)}'))
    Path("knncheck.toml").write_text('module = "mine.py"')
    assert "PASS neighbours" in knncheck(f"audit {DATA} -k 2")
    assert "PASS predictions" in knncheck(f"audit {DATA} -k 1 --labels y.npy")
    assert "NOT JUDGED" in knncheck(f"audit {DATA} -k 1 --labels y.npy --list-ties")


def test_a_count_that_disagrees_names_the_assumed_self_search(knncheck):
    np.save("two.npy", [[0], [1]])
    assert "self-search" in knncheck("audit --train train.csv --answers two.npy", 2)
    assert "self-search" not in knncheck("audit --train train.csv --queries train.csv --answers two.npy", 2)


def test_answers_counted_from_1_are_noticed_though_mostly_right(knncheck):
    np.save("line.npy", np.arange(20.0)[:, None])
    np.save("query.npy", [[-1.0]])
    np.save("answers.npy", [[1, 2, 3, 4, 5]])
    assert "rows count from 0" in knncheck(
        "audit --train line.npy --queries query.npy --answers answers.npy", 1
    )


def test_named_columns_are_matched_by_name(knncheck):
    Path("swapped.csv").write_text("b,a\n2,0\n")
    assert truth("train.csv", "swapped.csv", 1).indices.tolist() == [[1]]
    Path("other.csv").write_text("b,c\n2,0\n")
    assert "different columns" in knncheck("truth --train train.csv --queries other.csv -k 1 --out t.npz", 2)


def test_outlier_factors_and_densities(knncheck):
    np.save("line.npy", [[0], [2], [4], [5]])
    knncheck("truth --train line.npy -k 1 --lof --ties keep --out lof.npz")
    knncheck("truth --train line.npy --density 1 --out density.npz")
    density = np.exp(-(np.array([0, 2, 4, 5]) ** 2) / 2).mean() / (2 * np.pi) ** 0.5
    with np.load("lof.npz") as factors, np.load("density.npz") as densities:
        for end in ("low", "high"):
            assert factors[f"lof_{end}"] == pytest.approx([1, 1.5, 1, 1], rel=1e-9)
            assert densities[f"density_{end}"][0] == pytest.approx(density, rel=1e-9)


def test_new_points_and_other_kernels(knncheck):
    Path("line.csv").write_text("x,w\n0,1\n2,3\n4,0\n5,4\n")
    Path("new.csv").write_text("x\n1.5\n9\n")
    knncheck("truth --train line.csv:x --queries new.csv -k 1 --lof --ties first --out lof.npz")
    density = "truth --train line.csv --queries new.csv --density 2 --kernel linear --out density.npz"
    knncheck(f"{density} --sample-weights line.csv:w")
    with np.load("lof.npz") as factors, np.load("density.npz") as densities:
        for end in ("low", "high"):
            assert factors[f"lof_{end}"] == pytest.approx([1, 4], rel=1e-9)
            assert densities[f"density_{end}"] == pytest.approx(
                [(0.25 + 3 * 0.75) / 8 / 2, 0], rel=1e-9, abs=0
            )
    Path("line.csv").write_text("x,w\n0,1\n2,-3\n")
    assert "row 1 (line 3): a weight is a number from 0 up" in knncheck(
        f"{density} --sample-weights line.csv:w", 2
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"truth {DATA} --out t.npz", "pass -k"),
        (f"truth {DATA} -k 0 --out t.npz", "from 1 up"),
        (f"truth {DATA} -k 6 --out t.npz", "train.csv has only 5 rows"),
        (f"truth {DATA} -k 1 --out t.xml", "must end in .npz"),
        (f"truth {DATA} -k 1 --out train.csv/t.npz", "not a writable folder"),
        (f"truth {DATA} -k 1 --metric cosin --out t.npz", "did you mean 'cosine'"),
        (f"truth {DATA} -k 1 --metric cosine --out t.npz", "queries.npy, row 0: it is a zero vector"),
        (f"truth {DATA} -k 1 --metric minkowski --out t.npz", "pass -p"),
        (f"truth {DATA} -k 1 --metric dot -p 2 --out t.npz", "does not apply"),
        (f"truth {DATA} -k 1 --scales 1 --out t.npz", "has 1 entries, but a row of train.csv has 2"),
        (f"truth {DATA} -k 1 --lof --kernel tophat --out t.npz", "--kernel does not apply"),
        (f"truth {DATA} --density 1 --kernel tophot --out t.npz", "tophat"),
        ("truth --train nan.csv -k 1 --out t.npz", "nan.csv, row 1 (line 4): it holds NaN"),
        ("truth --queries queries.npy -k 1 --out t.npz", "pass --train"),
        (f"audit {DATA}", "nothing to judge"),
        (f"audit {DATA} --answers far.csv", "far.csv, row 1 (line 2): there is no row 5"),
        (f"audit {DATA} --answers far.csv --example numpy", "not both"),
    ],
)
def test_mistakes_are_named_and_write_nothing(knncheck, line, message):
    Path("nan.csv").write_text("a,b\n1,2\n\n3,NaN\n")
    Path("far.csv").write_text("0\n5\n")
    before = sorted(Path().iterdir())
    assert message in knncheck(line, 2)
    assert sorted(Path().iterdir()) == before


def test_an_input_is_never_overwritten(knncheck):
    np.savez("data.npz", x=np.eye(3))
    Path("link.npz").symlink_to("data.npz")
    Path("a.txt").write_text("0\n4\n")
    assert "is an input" in knncheck("truth --train data.npz:x -k 1 --out link.npz", 2)
    assert "is an input" in knncheck(f"audit {DATA} --answers a.txt:0 --json a.txt", 2)
    assert (list(np.load("data.npz")), Path("a.txt").read_text()) == (["x"], "0\n4\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(knncheck, number):
    Path("t.npz").write_text("old")
    program = f"""
import os, sys, time, numpy
from knn_conformance.cli.main import main
def half_written(stream, **arrays):
    stream.write(b"half")
    os.kill(os.getpid(), {int(number)})
    time.sleep(30)
numpy.savez = half_written
sys.exit(main("truth {DATA} -k 1 --out t.npz".split()))
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (128 + number, False)
    assert (sorted(os.listdir()), Path("t.npz").read_text()) == (["queries.npy", "t.npz", "train.csv"], "old")  # noqa: PTH208


def test_exit_status_and_json(knncheck):
    Path("a.csv").write_text("3,0\n4,0\n")
    assert "FAIL neighbours" in knncheck(f"audit {DATA} --answers a.csv --json r.json", 1)
    report = json.loads(Path("r.json").read_text())
    assert (report["passed"], report["recall"], report["neighbours"]["wrong"]) == (False, 0.75, [1])
    assert report["neighbours"]["worst"][0]["too_far"] == [[0, 13**0.5]]
    knncheck(f"audit {DATA} --answers a.csv --min-recall 0.75")
    knncheck(f"audit {DATA} --answers a.csv --min-recall 0.76", 1)


def test_a_label_cannot_send_commands_to_the_terminal(knncheck):
    np.save("labels.npy", ["\x1b[2J"] * 5)
    np.save("guesses.npy", ["a", "b"])
    assert "\x1b" not in knncheck(f"audit {DATA} -k 1 --labels labels.npy --predictions guesses.npy", 1)


@pytest.mark.parametrize(
    ("search", "status", "message"),
    [
        ('{"indices": order(z, x, k)}', 0, "recall 1.000000"),
        ('{"indices": order(z, x, k)[:, :1]}', 1, "leaves 1 of its places empty"),
        ('{"indices": order(z, x, k + 1)}', 1, "has 3 rows, but k is 2"),
        ('{"indices": order(z, x, k) + 5}', 1, "there is no row 5"),
        ('{"indices": []}', 1, "wrong shape"),
        ('{"indices": order(z, x, k)[:, ::-1]}', 1, "FAIL order"),
        ('{"indices": order(z, x, k), "distances": [[1, 2], [1, 10**0.5]]}', 0, "PASS distances"),
        ('{"indices": order(z, x, k), "distances": [[1, 4], [1, 10]]}', 1, "should have 2.0, not 4.0"),
        ('{"indices": order(z, x, k), "distances": [[1], [1]]}', 1, "wrong shape: distances[0]"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ('x.sort(axis=0) or {"indices": order(z, x, k)}', 1, "changed its input: x"),
    ],
)
def test_a_live_module(knncheck, search, status, message):
    Path("mine.py").write_text(CANDIDATE.format(search=search))
    assert message in knncheck(f"audit mine.py {DATA} -k 2", status)


def test_a_live_module_predicts_in_batches_within_its_claims(knncheck, monkeypatch):
    monkeypatch.setattr(live, "MOST_PER_REPLY", 1)
    Path("mine.py").write_text(CANDIDATE.format(search='{"indices": order(z, x, k)}'))
    Path("labels.csv").write_text("cat\ndog\ndog\ndog\ncat\n")
    report = knncheck(f"audit mine.py {DATA} -k 1 --labels labels.csv --min-recall 1")
    assert "PASS neighbours" in report
    assert "PASS predictions" in report
    assert "expected 'dog', got 'cat'" in knncheck(f"audit mine.py {DATA} -k 3 --labels labels.csv", 1)
    assert "needs metric manhattan" in knncheck(f"audit mine.py {DATA} -k 1 --metric manhattan", 2)


def test_a_large_reply_to_a_request_by_file_is_accepted(knncheck):
    np.save("many.npy", np.random.default_rng(0).normal(size=(400, 2)))
    Path("mine.py").write_text(CANDIDATE.format(search='{"indices": order(z, x, k)}'))
    knncheck("audit mine.py --train many.npy --queries many.npy -k 300")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_live_program_gets_json(knncheck):
    assert "recall 1.000000" in knncheck(f"audit --example node --profile generic {DATA} -k 2")
    assert "self-search" in knncheck("audit --example node --profile generic --train train.csv -k 2")


@pytest.mark.parametrize("command", ["truth", "audit"])
def test_help_loads_no_numpy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "knn_conformance", command, "--help"]
    assert " numpy" not in subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
