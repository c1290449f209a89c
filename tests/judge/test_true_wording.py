"""A report says nothing false about what was returned, when it fails, or how many causes there are."""

import json
from pathlib import Path

import pytest

from knn_conformance.cli.main import main

SEARCH = """
KNNCHECK = {"profile": "generic"}
def search(z, x, k, metric):
"""
INDEX = """
from knn_conformance.guest.starters import index
KNNCHECK = {"profile": "index", "operations": ["create", "add", "query", "reload"]}
class Index(index.Index):
    def reload(self):
        raise OSError("no such file")
    def query(self, z, k, where):
        raise ValueError("not built")
"""


@pytest.fixture
def report_on(tmp_path, monkeypatch, capsys):
    def run(source, *words):
        Path("mine.py").write_text(source)
        assert main(["run", "mine.py", *words]) == 1
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def test_padding_is_not_called_a_repeated_row(report_on):
    case = {"id": "generic/own/two", "op": "search", "args": {"z": [[0]], "x": [[1], [2], [3]], "k": 2}}
    Path("cases.json").write_text(json.dumps({"format": 1, "cases": [case]}))
    report = report_on(SEARCH + "    return {'indices': [[-1, -1]]}", "--fixtures", "cases.json")
    assert "has -1, which is no row" in report
    assert "repeats" not in report


def test_refused_integers_are_not_put_down_to_ties(report_on):
    body = """
    from knn_conformance.guest.starters import generic
    assert x.dtype.kind == "f"
    return generic.search(z, x, k, metric)
"""
    report = report_on(SEARCH + body, "--only", "generic/layouts/integer-search")
    assert "integer arrays are mishandled" in report
    assert "moved slightly" not in report


def test_errors_in_different_steps_of_an_index_are_different_findings(report_on):
    start = [
        {"op": "create", "args": {"dimensions": 1, "metric": {"name": "euclidean"}}},
        {"op": "add", "args": {"ids": [1], "x": [[0]], "tags": [0]}},
    ]
    ends = {"reload": {}, "query": {"z": [[0]], "k": 1, "where": None}}
    cases = [{"id": f"index/own/{op}", "calls": [*start, {"op": op, "args": ends[op]}]} for op in ends]
    Path("cases.json").write_text(json.dumps({"format": 1, "cases": cases}))
    report = report_on(INDEX, "--fixtures", "cases.json")
    assert "FAIL reload: 1 case" in report
    assert "FAIL query: 1 case" in report
