import os
import signal
import socket
import sys

import numpy as np
import pytest

from knn_conformance.bulk import audit, cluster, truth
from knn_conformance.bulk.files.reading import read
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


@pytest.fixture(scope="module")
def running():
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A small grid, so that tie sets span the slices. Paths are relative, and the workers are elsewhere."""
    monkeypatch.setattr(cluster, "SLICE_VALUES", 600)
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    np.save("train.npy", random.integers(1, 6, (700, 4)).astype(np.float32))
    np.save("queries.npy", random.integers(1, 6, (320, 4)).astype(np.float32))
    return "train.npy", "queries.npy"


def assert_same(first, second):
    for name in ("indices", "distances", "ranks", "ball_of", "tie_offsets", "tie_indices"):
        assert getattr(first, name).tobytes() == getattr(second, name).tobytes(), name


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_the_output_is_identical(running, files, tmp_path, metric):
    words = ["truth", "--train", files[0], "--queries", files[1], "-k", "7", "--metric", metric, "--out"]
    assert main([*words, "here.npz"]) == 0
    assert main([*words, "there.npz", "--scheduler", running.scheduler_address]) == 0
    assert (tmp_path / "here.npz").read_bytes() == (tmp_path / "there.npz").read_bytes()


@pytest.mark.parametrize(
    ("metric", "out"), [("euclidean", "npz"), ("cosine", "npz"), ("hamming", "npz"), ("dot", "ivecs")]
)
def test_the_output_is_identical_where_rows_repeat(running, files, tmp_path, capsys, metric, out):
    rows = np.random.default_rng(1).integers(1, 300, (400, 3))
    rows[::3], rows[150:300] = [1, 2, 3], np.arange(1, 151)[:, None] * [3, 1, 1]
    rows[300:] = rows[7]
    np.save("rows.npy", rows)
    words = ["truth", "--train", "rows.npy", "-k", "4", "--metric", metric, "--out"]
    assert main([*words, f"a.{out}"]) == 0
    here, summary = (tmp_path / f"a.{out}").read_bytes(), capsys.readouterr().out
    assert main([*words, f"a.{out}", "--scheduler", running.scheduler_address]) == 0
    assert ((tmp_path / f"a.{out}").read_bytes(), capsys.readouterr().out) == (here, summary)


def test_self_search_arrays_and_precomputed(running, files):
    address, points = running.scheduler_address, np.load(files[0])
    assert_same(truth(files[0], None, 5, scheduler=address), truth(points, None, 5))
    assert_same(truth(points[:9], points[9:20], 8, scheduler=address), truth(points[:9], points[9:20], 8))
    options = {"metric": "precomputed"}
    assert_same(truth(None, points, 2, scheduler=address, **options), truth(None, points, 2, **options))
    assert_same(
        truth(points[:4], None, 2, scheduler=address, **options), truth(points[:4], None, 2, **options)
    )
    assert audit(*files, truth(*files, 3).indices, scheduler=address).passed


def test_a_bad_row_is_numbered_in_the_whole_file(running, files):
    points = np.load(files[0])
    points[650, 2] = np.nan
    np.save("bad.npy", points)
    with pytest.raises(KnncheckError, match=r"bad\.npy, row 650: it holds NaN"):
        truth("bad.npy", files[1], 3, scheduler=running.scheduler_address)


def test_workers_read_their_own_slices_and_notice_another_file(files):
    part = cluster.Shipment.of(read(files[0], "train"), cluster.Portion(slice(100, 200), None), None).part
    assert isinstance(part, cluster.FileSlice)
    assert part.read().tolist() == np.load(files[0])[100:200].tolist()
    np.save(files[0], np.load(files[0]) + 1)
    with pytest.raises(KnncheckError, match="differs"):
        part.read()


@pytest.mark.sweep
def test_a_worker_killed_midway_changes_nothing(running, files):
    with distributed.Client(running, set_as_default=False) as client:
        victims = [min(client.run(os.getpid).values())]

    def kill_one(done, total):
        if victims and 0 < done < total / 2:
            os.kill(victims.pop(), signal.SIGKILL)

    found = truth(*files, 7, scheduler=running.scheduler_address, progress=kill_one)
    assert not victims
    assert_same(found, truth(*files, 7))


def test_an_unreachable_scheduler_is_an_error(files, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(KnncheckError, match="cannot reach a Dask scheduler"):
            truth(*files, 1, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.sweep
def test_a_cluster_without_workers_is_an_error(files, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.3)
    with local_cluster(0) as empty, pytest.raises(KnncheckError, match="no worker"):
        truth(*files, 1, scheduler=empty.scheduler_address)


@pytest.mark.sweep
def test_a_lost_scheduler_is_an_error(files, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with local_cluster(1) as doomed, pytest.raises(KnncheckError, match="failed"):
        truth(*files, 1, scheduler=doomed.scheduler_address, progress=lambda *_: doomed.close())


def test_without_dask_the_error_gives_the_install_command(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KnncheckError, match="pip install distributed"):
        truth(*files, 1, scheduler="unused")


@pytest.mark.parametrize(
    ("metric", "queries"),
    [("euclidean", True), ("euclidean", False), ("hamming", True), ("precomputed", True)],
)
def test_ids_and_filters_give_the_same_file(running, files, tmp_path, metric, queries):
    """Tenants are of every size from none up, and the first slices hold only deleted rows."""
    random = np.random.default_rng(2)
    rows, asked = files
    options = {"metric": metric}
    if metric == "hamming":
        for name in files:
            np.save(name, np.load(name).astype(np.int8) - 3)
        options["bytes_are"] = "bits"
    elif metric == "precomputed":
        rows, asked = None, random.integers(0, 9, (320, 700))
    tenants = random.geometric(0.4, 700), random.integers(0, 14, 320)
    options |= {"ids": np.arange(700) + 2**60, "match": tenants, "where": np.arange(700) > 200 + tenants[0]}
    truth(rows, asked if queries else None, 7, out="here.npz", **options)
    truth(
        rows, asked if queries else None, 7, out="there.npz", scheduler=running.scheduler_address, **options
    )
    assert (tmp_path / "here.npz").read_bytes() == (tmp_path / "there.npz").read_bytes()


@pytest.mark.filterwarnings("error:Sending large graph")
def test_a_large_array_is_sent_without_a_warning(running):
    rows = np.random.default_rng(3).random((6000, 1000))
    assert_same(truth(rows, rows[:2], 3, scheduler=running.scheduler_address), truth(rows, rows[:2], 3))
