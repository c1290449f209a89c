"""Skips a docs example whose library or runtime is not installed."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

_PROGRAMS = {
    r"\bnode\b|ml-knn|kd-tree-javascript": "node",
    r"\b(cc|gcc)\b": "cc",
    r"\br-(fnn|dbscan)": "Rscript",
    "browser": "chromium",
    "perl": "perl",
}
_LIBRARIES = {
    "sklearn": "sklearn",
    "onnx": "skl2onnx",
    "faiss": "faiss",
    "duckdb": "duckdb",
    "hnswlib": "hnswlib",
    "usearch": "usearch",
    "sqlite-vec": "sqlite_vec",
    "lancedb": "lancedb",
    r"scipy|\btruth\b|\baudit\b|\bbulk\b": "scipy",
    "browser": "playwright",
    r"\.hdf5": "h5py",
}


def need_for_example(text):
    lacking = [
        name for pattern, name in _PROGRAMS.items() if re.search(pattern, text) and not shutil.which(name)
    ]
    lacking += [
        name for pattern, name in _LIBRARIES.items() if re.search(pattern, text) and not find_spec(name)
    ]
    installed = Path(__file__).parents[1] / "node_modules"
    lacking += [
        name for name in ("ml-knn", "kd-tree-javascript") if name in text and not (installed / name).exists()
    ]
    if lacking:
        pytest.skip(f"the example needs {', '.join(lacking)}")
