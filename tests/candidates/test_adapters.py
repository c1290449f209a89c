"""Finding an adapter's library, and saying how to install it."""

import shutil
import subprocess
import sys
import venv

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call
from knn_conformance.transport.adapters import ADAPTERS, FOLDER, adapter_launch
from knn_conformance.transport.session import Session
from library_runs import NODE_MODULES

needs_ml_knn = pytest.mark.skipif(
    not (shutil.which("node") and (NODE_MODULES / "ml-knn").is_dir()),
    reason="ml-knn is not installed: npm install --prefix tests --no-package-lock",
)


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(KnncheckError, match="did you mean 'sklearn-kd-tree'"):
        adapter_launch("sklearn-kdtree")


@pytest.mark.parametrize(
    ("adapter", "packages"),
    [
        ("sklearn", "scikit-learn"),
        ("scipy", "scipy"),
        ("faiss", "faiss-cpu"),
        ("onnx", "onnxruntime 'scikit-learn<1.10' skl2onnx"),
        ("duckdb", "duckdb numpy"),
        ("browser-generic", "playwright"),
    ],
)
def test_an_absent_python_library_is_exit_2_with_its_install_command(adapter, packages, bare_python):
    command = [sys.executable, "-m", "knn_conformance", "run", "--adapter", adapter, "--python", bare_python]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.endswith(f"{bare_python} -m pip install {packages}\n")


@pytest.mark.parametrize(
    ("adapter", "message"),
    [("ml-knn", r"(?s)needs node.*npm install ml-knn"), ("r-fnn", r"(?s)needs Rscript.*r-cran-fnn")],
)
def test_an_absent_runtime_is_named(adapter, message, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KnncheckError, match=message):
        adapter_launch(adapter)


@needs_ml_knn
def test_ml_knn_is_taken_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("NODE_PATH", raising=False)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KnncheckError, match="npm install ml-knn"):
        adapter_launch("ml-knn")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    arguments = {"z": [[4]], "x": [[0], [5]], "labels": [7, -3], "k": 1}
    call = Call("classify", arguments | {"metric": {"name": "euclidean"}, "weights": "uniform"})
    with Session(adapter_launch("ml-knn")) as session:
        assert session.ask(call, "float64").result == [-3]


def test_every_adapter_ships_and_none_hides_a_library():
    assert all(adapter.file.is_file() for adapter in ADAPTERS.values())
    libraries = {module for adapter in ADAPTERS.values() for module in getattr(adapter, "modules", ())}
    assert not libraries & {path.stem for path in FOLDER.glob("*.py")}
