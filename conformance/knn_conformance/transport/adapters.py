"""The libraries and runtimes that `--adapter` names, and how to start each."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from knn_conformance.command_lines import shell
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.guest import starters
from knn_conformance.transport.child import Child
from knn_conformance.transport.launch import Launch, module_launch

FOLDER = Path(__file__).parent.parent / "guest" / "adapters"
BROWSER_HOST = FOLDER.parent / "browser.py"

# Each exits 0 when the packages named after it are installed, and loads none of them.
_PYTHON_HAS = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
_NODE_HAS = "process.argv.slice(1).forEach((name) => require.resolve(name))"
_R_HAS = "invisible(sapply(commandArgs(TRUE), find.package))"
_SECONDS_TO_LOOK = 30


@dataclass(frozen=True)
class PythonAdapter:
    file: Path
    modules: tuple[str, ...]
    packages: tuple[str, ...]
    """What pip calls the modules."""

    def launch(self, name: str, python: str | None) -> Launch:
        launch = replace(module_launch(self.file, python), name=name)
        interpreter = launch.argv[0]
        install = shell([interpreter, "-m", "pip", "install", *self.packages])
        _require(name, self.packages, [interpreter, "-c", _PYTHON_HAS, *self.modules], install)
        return launch


@dataclass(frozen=True)
class BrowserAdapter:
    file: Path

    def launch(self, name: str, python: str | None) -> Launch:
        host = PythonAdapter(BROWSER_HOST, ("playwright",), ("playwright",)).launch(name, python)
        return Launch(name, (host.argv[0], str(BROWSER_HOST), str(self.file)))


@dataclass(frozen=True)
class NodeAdapter:
    file: Path
    packages: tuple[str, ...]

    def launch(self, name: str, python: str | None) -> Launch:
        install = f"npm install {' '.join(self.packages)}"
        _require(name, self.packages, ["node", "-e", _NODE_HAS, *self.packages], install)
        return Launch(name, ("node", str(self.file)))


@dataclass(frozen=True)
class RAdapter:
    file: Path
    packages: tuple[str, ...]

    def launch(self, name: str, python: str | None) -> Launch:
        listed = ", ".join(f'"{package}"' for package in self.packages)
        debian = " ".join(f"r-cran-{package.lower()}" for package in self.packages)
        install = f"install.packages(c({listed})) in R, or on Debian: apt install {debian}"
        _require(name, self.packages, ["Rscript", "-e", _R_HAS, *self.packages], install)
        return Launch(name, ("Rscript", str(FOLDER / "serve.R"), str(self.file)))


def _scikit_learn(file: str) -> PythonAdapter:
    return PythonAdapter(FOLDER / file, ("sklearn",), ("scikit-learn",))


def _faiss(file: str) -> PythonAdapter:
    return PythonAdapter(FOLDER / file, ("faiss",), ("faiss-cpu",))


INDEX_ADAPTERS: dict[str, PythonAdapter | NodeAdapter] = {
    "hnswlib": PythonAdapter(FOLDER / "hnswlib_graph.py", ("hnswlib",), ("hnswlib",)),
    "hnswlib-brute": PythonAdapter(FOLDER / "hnswlib_brute.py", ("hnswlib",), ("hnswlib",)),
    "usearch": PythonAdapter(FOLDER / "usearch_graph.py", ("usearch",), ("usearch",)),
    "faiss-id-map": _faiss("faiss_id_map.py"),
    "faiss-ivf": _faiss("faiss_ivf.py"),
    "faiss-hnsw": _faiss("faiss_hnsw.py"),
    "sqlite-vec": PythonAdapter(
        FOLDER / "sqlite_vec_table.py", ("apsw", "numpy", "sqlite_vec"), ("apsw", "numpy", "sqlite-vec")
    ),
    "lancedb": PythonAdapter(FOLDER / "lancedb_table.py", ("lancedb",), ("lancedb",)),
    "lancedb-ivf-sq": PythonAdapter(FOLDER / "lancedb_ivf_sq.py", ("lancedb",), ("lancedb",)),
    "pgvector": PythonAdapter(FOLDER / "pgvector_exact.py", ("psycopg",), ("psycopg[binary]",)),
    "pgvector-hnsw": PythonAdapter(FOLDER / "pgvector_hnsw.py", ("psycopg",), ("psycopg[binary]",)),
    "kd-tree-javascript": NodeAdapter(FOLDER / "kd_tree_javascript.js", ("kd-tree-javascript",)),
}
ADAPTERS: dict[str, PythonAdapter | BrowserAdapter | NodeAdapter | RAdapter] = {
    "sklearn": _scikit_learn("sklearn_auto.py"),
    "sklearn-brute": _scikit_learn("sklearn_brute.py"),
    "sklearn-kd-tree": _scikit_learn("sklearn_kd_tree.py"),
    "sklearn-ball-tree": _scikit_learn("sklearn_ball_tree.py"),
    "scipy": PythonAdapter(FOLDER / "scipy_kd_tree.py", ("scipy",), ("scipy",)),
    "scipy-cdist": PythonAdapter(FOLDER / "scipy_cdist.py", ("scipy",), ("scipy",)),
    "faiss": _faiss("faiss_flat.py"),
    "faiss-binary": _faiss("faiss_binary.py"),
    "faiss-float16": _faiss("faiss_float16.py"),
    "onnx": PythonAdapter(
        FOLDER / "onnx_converted.py",
        ("onnxruntime", "sklearn", "skl2onnx"),
        ("onnxruntime", "scikit-learn<1.10", "skl2onnx"),  # skl2onnx 1.20 cannot import a later one.
    ),
    "duckdb": PythonAdapter(FOLDER / "duckdb_queries.py", ("duckdb", "numpy"), ("duckdb", "numpy")),
    "ml-knn": NodeAdapter(FOLDER / "ml_knn.js", ("ml-knn",)),
    "r-fnn": RAdapter(FOLDER / "fnn.R", ("FNN", "jsonlite")),
    "r-dbscan": RAdapter(FOLDER / "dbscan.R", ("dbscan", "jsonlite")),
    "r-dbscan-lof": RAdapter(FOLDER / "dbscan_lof.R", ("dbscan", "jsonlite")),
    **INDEX_ADAPTERS,
    **{
        f"browser-{profile}": BrowserAdapter(starters.FOLDER / files[0])
        for profile, files in starters.STARTER_FILES["node"].items()
    },
}


def adapter_launch(name: str, python: str | None = None) -> Launch:
    """Raises KnncheckError, with the install command, when the library is absent."""
    if name not in ADAPTERS:
        raise unknown("adapter", name, ADAPTERS)
    return ADAPTERS[name].launch(name, python)


def _require(name: str, packages: Sequence[str], question: Sequence[str], install: str) -> None:
    runtime = question[0]
    if shutil.which(runtime) is None:
        hint = f"install it, and then the library with: {install}"
        raise KnncheckError(f"the adapter {name} needs {runtime}, which is not on PATH", hint)
    child = Child(Launch(name, tuple(question)))
    try:
        status = child.exit_status(_SECONDS_TO_LOOK)
    finally:
        child.kill()
    if status:  # With no status the runtime itself is broken, and starting the adapter will say how.
        raise KnncheckError(f"the adapter {name} needs {', '.join(packages)}", f"install with: {install}")
