"""`knncheck probe` as users run it."""

import json
import tomllib

import pytest

from knn_conformance.cli.main import main
from knn_conformance.spec.cases import CORPUS_VERSION

MODULE = """
import numpy as np

KNNCHECK = {"dimensions": [2]}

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
    assert main(["probe", "knn.py", "--max-k", "3", "--out", "ci/probed.toml", "--json", "probe.json"]) == 0
    printed = capsys.readouterr().out
    assert "ties: first" in printed and "weights: cannot be observed" in printed

    settings = tomllib.loads((folder / "ci/probed.toml").read_text())
    report = json.loads((folder / "probe.json").read_text())
    assert settings == {"corpus": CORPUS_VERSION, "module": "../knn.py", **report["declaration"]}
    assert (settings["ties"], settings["precision"], settings["excess_k"]) == ("first", "float64", "clamp")
    assert report["keys"]["weights"]["status"] == "unobserved" and report["fresh"]["asked"] >= 100
    assert " ".join(report["command"]) in printed
    assert main(["run", "--settings", "ci/probed.toml", "--only", "generic/plain"]) == 0
    assert main([*report["command"][1:], "--only", "generic/ties"]) == 0


@pytest.mark.sweep
def test_a_wrong_program_fits_nothing(folder, capsys):
    (folder / "knn.py").write_text(MODULE.replace("SHIFT = 0", "SHIFT = 1"))
    assert main(["probe", "knn.py", "--write", "--max-k", "3"]) == 1
    assert "FAIL operations" in capsys.readouterr().out
    assert "# it has a fault" in (folder / "knncheck.toml").read_text()
    assert main(["run", "--only", "generic/plain"]) == 1


def test_a_limit_is_written_as_a_comment_and_confirmed_by_the_user(folder, capsys):
    (folder / "knn.py").write_text(MODULE.replace("    return {", "    np.zeros(5)[k]\n    return {"))
    assert main(["probe", "knn.py", "--write", "--json", "probe.json"]) == 2
    assert "NO VERDICT knn.py fits only with --max-k 4" in capsys.readouterr().out
    report = json.loads((folder / "probe.json").read_text())
    assert (
        report["unconfirmed"] == {"max_k": 4} and not report["passed"] and "--max-k" not in report["command"]
    )
    assert main(["run", "--fail-fast"]) == 1
    settings = folder / "knncheck.toml"
    settings.write_text(settings.read_text().replace("# max_k", "max_k"))
    assert main(["run"]) == 0


@pytest.mark.sweep
def test_what_the_settings_claim_is_kept(folder, capsys):
    (folder / "knncheck.toml").write_text('module = "knn.py"\nmetrics = ["euclidean", "dot"]\nmax_k = 3\n')
    assert main(["probe", "--out", "probed.toml"]) == 1
    assert "FAIL metrics: left as euclidean,dot" in capsys.readouterr().out
    assert main(["run", "--settings", "probed.toml", "--fail-fast"]) == 1


def test_a_malformed_declaration_is_an_error(folder, capsys):
    (folder / "knn.py").write_text(MODULE.replace('"dimensions": [2]', '"metrics": "manhatan"'))
    assert main(["probe", "knn.py"]) == 2
    assert "manhatan" in capsys.readouterr().err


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
