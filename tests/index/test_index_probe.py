"""`probe` finds an index's keys, and turns none of its faults into one."""

import numpy as np
import pytest

from correct.stores import STORES
from knn_conformance.cli.probe import fresh
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.probe import investigation
from knn_conformance.probe.observations import Status
from knn_conformance.reports.probe import render_json, report_lines
from knn_conformance.results import Reply
from knn_conformance.spec.declaration import KEYS, declare
from support.in_process import InProcess
from support.indexes import Starter

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SMALL = {"max_k": 4, "max_rows": 40, "dimensions": [2]}  # Spares the large calls.


def probed(index, fresh=lambda _: [], **declared):
    candidate = InProcess({"Index": index}) if isinstance(index, type) else index
    found = investigation.probe(candidate, declared, lambda name: load_cases([], name), fresh)
    assert render_json(found, []) and list(report_lines(found, []))
    return found, {each.key: each.status for each in found.observations}


class Refusing:
    """A program that lists no operations, and refuses whatever its secret declaration does not claim."""

    name, present = "refusing", None

    def __init__(self, **keys):
        self.declared, self._secret = {}, declare({"profile": "index"}, keys)
        self._inner = InProcess({"Index": Starter})

    def ask(self, call, precision):
        if call.op not in self._secret.claimed_operations or self._secret.excludes(call):
            return Reply("error", message="not supported")
        return self._inner.ask(call, precision)

    def finish(self):
        return None


def test_the_starters_keys_are_found():
    found, statuses = probed(Starter, **SMALL)
    keys = found.declaration
    assert found.fits and statuses.keys() == {name for name in KEYS if "index" in KEYS[name].profiles}
    assert (keys.metrics, keys.ids, keys.filters, keys.reuse_ids) == (
        ("euclidean", "cosine"),
        "int64",
        True,
        True,
    )
    assert (keys.precision, keys.min_rows, keys.min_recall, keys.distance_error) == (
        "float64",
        None,
        None,
        None,
    )


def test_what_is_refused_is_the_users_to_confirm():
    operations = ["create", "add", "query", "remove", "count"]
    found, _ = probed(Refusing(operations=operations, ids="text", reuse_ids=False, min_rows=12), **SMALL)
    assert found.unconfirmed == {"ids": "text", "reuse_ids": False, "min_rows": 12} and not found.has_fault
    assert (found.keys["operations"], found.keys["filters"]) == (operations, False)


@pytest.mark.sweep
def test_limits_on_sizes_are_found():
    found, _ = probed(Refusing(max_k=7, max_rows=50, dimensions=[3], metrics="cosine"))
    assert found.unconfirmed == {"max_k": 7, "max_rows": 50, "dimensions": [3], "metrics": ["cosine"]}
    assert not found.has_fault


class Plain(Starter):
    """Correct for the defaults in float32: it ignores filters, and keeps 32 bits of an id."""

    def add(self, ids, x, tags):
        super().add(np.asarray(ids).astype(np.int32), x.astype(np.float32), tags)

    def _distances(self, z, where):
        return super()._distances(z.astype(np.float32), None)


def test_what_it_never_claimed_is_no_fault():
    found, _ = probed(Plain, **SMALL)
    assert found.fits
    assert [found.keys[name] for name in ("ids", "filters", "precision")] == ["int32", False, "float32"]
    _, statuses = probed(Plain, ids="int64", filters=True, **SMALL)
    assert statuses["ids"] is statuses["filters"] is Status.NOTHING_FITS


class Faulty(Starter):
    """It filters after it selects, and a tombstone outlives its row."""

    gone = frozenset()

    def remove(self, ids):
        super().remove(ids)
        self.gone |= set(ids)

    def query(self, z, k, where):
        lists = super().query(z, k, None)["ids"]
        kept = {name for name, (_, tag) in self.rows.items() if not where or tag in where["tags"]} - self.gone
        return {"ids": [[name for name in ids if name in kept] for ids in lists]}


def test_a_wrong_answer_is_never_a_declaration():
    found, statuses = probed(Faulty, **SMALL)
    assert statuses["filters"] is statuses["reuse_ids"] is Status.NOTHING_FITS
    assert found.keys["filters"] and found.keys["reuse_ids"] and not found.unconfirmed


def test_a_doubled_distance_is_no_distance_error():
    class Doubled(Starter):
        def _distances(self, z, where):
            ids, d = super()._distances(z, where)
            return ids, 2 * d

    found, _ = probed(Doubled, **SMALL)
    assert found.has_fault and not found.unconfirmed and found.declaration.distance_error is None


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "key"), [("probing", "min_recall"), ("quantised", "distance_error")])
def test_approximation_is_measured_and_left_to_the_user(name, key):
    found, _ = probed(STORES[name]().Index, fresh, metrics="euclidean", max_rows=600)
    assert list(found.unconfirmed) == [key] and key not in found.keys and not found.has_fault


@pytest.mark.sweep
def test_a_collapse_is_a_fault_that_the_offered_recall_does_not_cover():
    class Collapsing(Starter):
        def query(self, z, k, where):
            lists = super().query(z, k, where)["ids"]
            return {
                "ids": [ids[1:] if n % 10 == 0 else ids[: 1 if where else k] for n, ids in enumerate(lists)]
            }

    found, _ = probed(Collapsing, metrics="euclidean", max_rows=400, max_k=10, dimensions=[4])
    assert found.unconfirmed["min_recall"] > 0.5 and found.has_fault


def test_an_imported_index_class_does_not_make_an_index():
    with pytest.raises(KnncheckError, match="no operation that shows its profile"):
        probed(dict)
    with pytest.raises(KnncheckError, match="lacks add, query"):
        probed(dict, profile="index")


def test_a_key_with_no_experiment_is_an_error(monkeypatch):
    monkeypatch.delitem(investigation._EXPERIMENTS, "reuse_ids")
    with pytest.raises(NotImplementedError, match="reuse_ids"):
        probed(Starter)


def test_an_index_that_refuses_everything_gets_no_huge_matrix():
    asked = set()

    class Unfinished(Starter):
        def __init__(self, dimensions, metric):
            asked.add((metric["name"], dimensions))
            raise ValueError("not yet")

    with pytest.raises(KnncheckError, match="answers no index call"):
        probed(Unfinished, dimensions=[2, 100], precision="float32", ids="int32", values="real")
    assert {("cosine", 100), ("mahalanobis", 2)} <= asked
    assert not {("mahalanobis", 100), ("haversine", 100)} & asked
