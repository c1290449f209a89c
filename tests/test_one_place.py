"""A metric, a key, a kind of answer and a class name each stand in one place."""

import ast
from collections import defaultdict
from dataclasses import make_dataclass
from functools import cache
from pathlib import Path

import pytest

from knn_conformance.answers import ANSWER_KINDS, reuse
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import METRIC_KINDS, as_record, metric_kind
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.keys import Key, Purpose
from knn_conformance.spec.operations import OPERATIONS, Result
from knn_reference.metrics import NAMES, parse_metric

ROOT = Path(__file__).parents[1]
MAY_NAME_METRICS = (
    "knn_reference/",
    "knn_conformance/metrics/",
    "knn_conformance/guest/",
    "knn_conformance/corpus/families/",
    "knn_conformance/diagnosis/wrong_",
)


@cache
def modules():
    return {
        path.relative_to(ROOT / folder).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
        for folder in ("conformance", "reference")
        for path in sorted((ROOT / folder).glob("knn_*/**/*.py"))
    }


def lines_that_branch_on_a_metric(tree):
    """By a comparison or a `case` with its name, a table with it as a key, or a list of names."""

    def names(*nodes):
        return sum(isinstance(node, ast.Constant) and node.value in NAMES for node in nodes)

    def branches(node):
        if isinstance(node, ast.Compare | ast.MatchValue):
            return names(*ast.walk(node))
        if isinstance(node, ast.Dict):
            return names(*node.keys)
        return isinstance(node, ast.Tuple | ast.List | ast.Set) and names(*node.elts) > 1

    return [node.lineno for node in ast.walk(tree) if branches(node)]


def test_no_code_elsewhere_branches_on_the_name_of_a_metric():
    others = {name: tree for name, tree in modules().items() if not name.startswith(MAY_NAME_METRICS)}
    assert len(others) > 100
    found = [f"{name}:{line}" for name in others for line in lines_that_branch_on_a_metric(others[name])]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        "metric['name'] == 'dot'",
        "name not in ('cosine', other)",
        "{'hamming': 1}",
        "SOME = 'euclidean', 'manhattan'",
        "match name:\n case 'dot': pass",
    ],
)
def test_each_way_to_branch_is_noticed(code):
    assert lines_that_branch_on_a_metric(ast.parse(code))


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for name, tree in modules().items():
        for node in ast.walk(tree):
            # Every candidate of the index profile must give its class this name.
            if isinstance(node, ast.ClassDef) and not (node.name == "Index" and "/guest/" in name):
                homes[node.name].append(name)
    twins = {name: places for name, places in homes.items() if len(places) > 1}
    assert twins == {}


def test_the_table_of_metrics_is_complete_and_has_no_default():
    assert tuple(METRIC_KINDS) == NAMES == KEYS["metrics"].values
    with pytest.raises(KnncheckError, match="metric"):
        metric_kind("no such metric")
    words = [word for kind in METRIC_KINDS.values() for word in (kind.name, *kind.names_in_files)]
    assert len(words) == len(set(words))


@pytest.mark.parametrize("kind", METRIC_KINDS.values(), ids=METRIC_KINDS)
def test_a_metric_agrees_with_itself_and_with_the_reference(kind):
    record = kind.record(2)
    metric = parse_metric(record)
    assert as_record(metric) == record
    assert (kind.is_given, kind.is_norm) == (metric.is_given, metric.p is not None)
    assert kind.hdf5_name in (kind.name, *kind.names_in_files)
    assert {"plain"}.union(*kind.file_conventions.values()) <= kind.stored_forms.keys()
    points = [kind.valid_point(point) for point in ([0, 0], [-2.5, 7])]
    assert len(metric.measure(points, points)) == 2


def test_the_table_of_kinds_of_answer_is_complete():
    assert set(ANSWER_KINDS) == set(Result) == {operation.result for operation in OPERATIONS.values()}


def test_a_key_that_does_not_say_what_it_affects_forces_a_new_derivation(monkeypatch):
    monkeypatch.setitem(KEYS, "boundary", Key("boundary", "", "choice", Purpose.RULE, ("closed", "open")))
    extended = make_dataclass("Extended", [("boundary", str, "closed")], bases=(Declaration,), frozen=True)
    usual = extended(**vars(declare({"profile": "id-order"})))
    monkeypatch.setattr(reuse, "_defaults", lambda profile: usual)
    changed = extended(**vars(usual) | {"boundary": "open"})
    calls = [(case, call) for case in load_cases(profile="id-order") for call in case.calls]
    assert calls
    assert all(reuse.fits(case, call, usual) for case, call in calls)
    assert not any(reuse.fits(*each, changed) or reuse.keeps_passes(*each, changed) for each in calls)
