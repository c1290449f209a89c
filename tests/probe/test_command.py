"""`knncheck probe` as users run it."""

import json
import tomllib

import pytest

from knn_conformance.cli.main import main
from knn_conformance.spec.cases import CORPUS_VERSION

MODULE = """
import numpy as np

KNNCHECK = {"ties": "last", "precision": "float16"}

def search(z, x, k, metric):
    if metric != {"name": "euclidean"}:
        raise ValueError("Euclidean only")
    return {"indices": np.argsort(((z[:, None] - x) ** 2).sum(axis=2), kind="stable")[:, :k] + SHIFT}

SHIFT = 0
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / "knn.py").write_text(MODULE)
    return tmp_path


def test_what_it_writes_is_what_run_reads(folder, capsys):
    assert main(["probe", "knn.py", "--out", "ci/probed.toml", "--json", "probe.json"]) == 0
    printed = capsys.readouterr().out
    assert "ties: first" in printed and "weights: cannot be observed" in printed

    settings = tomllib.loads((folder / "ci/probed.toml").read_text())
    report = json.loads((folder / "probe.json").read_text())
    assert settings == {"corpus": CORPUS_VERSION, "module": "../knn.py", **report["declaration"]}
    assert (settings["ties"], settings["precision"], settings["excess_k"]) == ("first", "float64", "clamp")
    assert report["keys"]["weights"]["status"] == "unobserved" and report["fresh"]["asked"] >= 100
    assert " ".join(report["command"]) in printed
    assert main(["run", "--settings", "ci/probed.toml"]) == 0
    assert main([*report["command"][1:], "--only", "generic/ties"]) == 0


def test_a_wrong_program_fits_nothing(folder, capsys):
    (folder / "knn.py").write_text(MODULE.replace("SHIFT = 0", "SHIFT = 1"))
    assert main(["probe", "knn.py", "--write"]) == 1
    assert "FAIL operations: nothing fits" in capsys.readouterr().out
    assert "# nothing fits" in (folder / "knncheck.toml").read_text()
    assert main(["run", "--only", "generic/plain"]) == 1


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("knncheck.toml", 'module = "knn.py"\n', ["--write"]),
        ("pyproject.toml", '[tool.knncheck]\nmodule = "knn.py"\n', ["--write"]),
        ("knn.py", MODULE, ["--out", "knn.py"]),
    ],
)
def test_no_file_is_overwritten_or_contradicted(folder, name, text, words):
    (folder / name).write_text(text)
    before = sorted(folder.iterdir())
    assert main(["probe", "knn.py", *words]) == 2
    assert (folder / name).read_text() == text and sorted(folder.iterdir()) == before


def test_operations_of_two_profiles_need_the_flag(folder, capsys):
    (folder / "knn.py").write_text(MODULE + "def rowBelow(d): return d\n")
    assert main(["probe", "knn.py"]) == 2
    assert "operations of keep-ties and generic" in capsys.readouterr().err
