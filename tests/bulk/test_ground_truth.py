"""The files that `truth` writes, and the files that it must leave alone."""

from pathlib import Path

import h5py
import numpy as np
import pytest

from knn_conformance.bulk import audit, density, lof, truth
from knn_conformance.bulk.files.origins import files_behind
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError

RELEASED = Path(__file__).parent / "released"
TRAIN = np.array([[1.0, 0], [0, 2], [-2, 0], [2, 0], [3, 4]])
QUERIES = np.array([[0.0, 0], [3, 3]])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(name):
    with h5py.File(name) if name.endswith("h5") else np.load(name) as file:
        return {key.replace("neighbors", "indices"): file[key][()] for key in file}


def test_the_npz_layout_of_format_2():
    truth(TRAIN, [[0, 0], [3, 4], [0, 0]], 2, metric="manhattan", out="t.npz")
    assert {name: values.tolist() for name, values in stored("t.npz").items()} == {
        "indices": [[0, 1], [4, 1], [0, 1]],
        "distances": [[1, 2], [0, 5], [1, 2]],
        "nearer": [1, 1, 1],
        "ball": [0, 1, 0],
        "ball_offsets": [0, 4, 7],
        "ball_rows": [0, 1, 2, 3, 1, 3, 4],
        "copy_rows": [],
        "copy_originals": [],
        "format": 2,
        "metric": '{"name": "manhattan"}',
    }


@pytest.mark.parametrize("name", ["t.npz", "t.h5"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("within", [False, True])
def test_a_file_holds_every_tie_set(name, metric, within):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.integers(1, 7, (60, 2)), np.ones((12, 2)), rng.normal(size=(9, 2)) - 9])
    found = truth(rows, None if within else rows[::2], 3, metric=metric, out=name, tie_sets=False)
    saved = stored(name)
    assert len(saved["copy_rows"]) or metric == "dot"
    for query, ball in enumerate(saved["ball"]):
        inside = saved["indices"][query]
        if ball >= 0:
            inside = saved["ball_rows"][saved["ball_offsets"][ball] : saved["ball_offsets"][ball + 1]]
            inside = np.append(inside, saved["copy_rows"][np.isin(saved["copy_originals"], inside)])
        left_out = [*saved["indices"][query, : saved["nearer"][query]], query if within else -1]
        assert np.setdiff1d(inside, left_out).tolist() == found.ties(query).tolist()


@pytest.mark.parametrize("name", ["t.npz", "t.h5", "t.ivecs"])
def test_a_file_for_identical_rows_grows_with_the_rows(name, capsys):
    np.save("same.npy", np.ones((3000, 2), np.float32))
    assert main(["truth", "--train", "same.npy", "-k", "2", "--out", name]) == 0
    assert "ties leave a choice for 3,000" in capsys.readouterr().out
    assert Path(name).stat().st_size < 3000 * 100


@pytest.mark.parametrize("name", ["truth-format-1.npz", "truth-format-1.hdf5"])
def test_ground_truth_of_format_1_still_opens(name):
    """Release 0.2.0 wrote these files, under Manhattan with k = 2."""
    result = audit(TRAIN, QUERIES, RELEASED / name)
    assert (result.passed, result.metric) == (True, {"name": "manhattan"})
    assert not audit(TRAIN[::-1], QUERIES, RELEASED / name).passed
    if name.endswith("hdf5"):
        assert truth(RELEASED / name, RELEASED / name, 2).indices.tolist() == [[0, 1], [4, 1]]


def assert_refused(train, out):
    before = Path(out).read_bytes()
    with pytest.raises(KnncheckError, match="is an input"):
        truth(TRAIN, train, 1, out=out)
    with pytest.raises(KnncheckError, match="is an input"):
        lof(train, 1, out=out)
    with pytest.raises(KnncheckError, match="is an input"):
        density(train, None, 1, out=out)
    assert Path(out).read_bytes() == before


def test_no_other_name_of_an_input_is_written():
    np.savez("x.npz", rows=TRAIN)
    Path("soft.npz").symlink_to("x.npz")
    Path("hard.npz").hardlink_to("x.npz")
    Path("parts/year=1").mkdir(parents=True)
    Path("parts/year=1/0.parquet").symlink_to("../../x.npz")
    for train, out in [
        ("x.npz:rows", "soft.npz"),
        ("soft.npz", "x.npz"),
        ("x.npz", "hard.npz"),
        ("parts", "x.npz"),
    ]:
        assert_refused(train, out)
    assert_refused(np.asarray(np.memmap("x.npz", np.uint8, "r", shape=(4, 2)))[1:], "x.npz")


@pytest.mark.parametrize("how", ["link", "chain", "virtual", "raw"])
def test_no_file_that_hdf5_reads_through_is_written(how):
    Path("data").mkdir()
    with h5py.File("data/rows.h5", "w") as file:
        file["x"] = TRAIN
    with h5py.File("data/middle.any", "w") as file:
        file["x"] = h5py.ExternalLink("rows.h5", "x")
    with h5py.File("data/front.h5", "w") as file:
        if how == "virtual":
            layout = h5py.VirtualLayout(TRAIN.shape, TRAIN.dtype)
            layout[:] = h5py.VirtualSource("rows.h5", "x", TRAIN.shape)
            file.create_virtual_dataset("train", layout)
        elif how == "raw":
            file.create_dataset("train", (2, 2), "u1", external=[("data/rows.h5", 0, 4)])
        else:
            file["group/train"] = h5py.ExternalLink("rows.h5" if how == "link" else "middle.any", "x")
            file["loop"] = h5py.ExternalLink("front.h5", "/")
    assert_refused("data/front.h5", "data/rows.h5")
    assert len(files_behind("data/front.h5")) == 2 + (how == "chain")
    with h5py.File("data/rows.h5") as file:
        assert_refused(file["x"], "data/rows.h5")


@pytest.mark.parametrize(("metric", "stored"), [("euclidean", [4, 18]), ("dot", [31, 4])])
def test_big_anns_layout_holds_ids_and_its_own_form_of_distance(tmp_path, metric, stored):
    rows, path = [[0, 1], [5, 4]], tmp_path / "gt.ibin"
    truth(rows, [[3, 4]], 2, metric=metric, ids=[10, 11], out=path)
    raw = path.read_bytes()
    assert np.frombuffer(raw[:16], "<i4").tolist() == [1, 2, 11, 10]
    assert np.frombuffer(raw[16:], "<f4").tolist() == stored
    with pytest.raises(KnncheckError, match="fit its int32"):
        truth(rows, None, 1, ids=[1, 2**31], out=path)
    assert path.read_bytes() == raw


@pytest.mark.parametrize(
    ("metric", "point_type", "train"),
    [
        ("euclidean", "float", np.float32([[1, 0, 1], [0, 1, 1]])),
        ("hamming", "bit", np.bool_([[1, 0, 1], [0, 1, 1]])),
        ("jaccard", "bit", np.int64([0, 2, 1, 2])),
    ],
)
def test_hdf5_holds_points_as_ann_benchmarks_takes_them(tmp_path, metric, point_type, train):
    rows, path = np.uint8([[1, 0, 1], [0, 1, 1]]), tmp_path / "t.hdf5"
    found = truth(rows, rows[:1], 2, metric=metric, out=path)
    with pytest.importorskip("h5py").File(path) as file:
        assert (file.attrs["point_type"], file.attrs["dimension"]) == (point_type, 3)
        assert file.attrs["type"] == ("sparse" if metric == "jaccard" else "dense")
        np.testing.assert_array_equal(file["train"][()], train, strict=True)
    assert truth(path, path, 2).distances.tolist() == found.distances.tolist()
