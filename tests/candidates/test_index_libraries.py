"""Real indexes: their known faults are found, and nothing else is held against them.

A fault here is one of the releases in docs/indexes.md. When a later release mends it, its entry goes.
"""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from knn_conformance.cli.main import main
from knn_conformance.corpus.files import load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.results import Verdict
from knn_conformance.transport.adapters import FOLDER, INDEX_ADAPTERS
from knn_conformance.transport.launch import module_launch
from knn_conformance.transport.session import Session
from library_runs import ENVIRONMENT, PATIENCE, judge, library_session, tailored

PAIRINGS = Path(__file__).parent / "pairings"
IN_PROCESS = [name for name in INDEX_ADAPTERS if not name.startswith("pgvector")]
# For each adapter with faults: stored histories that must fail, and a pattern for all that may.
FAULTY = {
    "hnswlib-brute": (
        {"filter-most", "under-cosine", "reload-then-remove"},
        "filter|tag|cosine|reload-then-remove",
    ),
    "kd-tree-javascript": ({"remove-on-a-split"}, "remove-on-a-split"),
}


@cache
def stored():
    return load_cases([], "index")


def session_of(name):
    try:
        return library_session(name)
    except KnncheckError as error:
        pytest.skip(str(error))


def pairing(file, adapter, **environment):
    """A program that is built on `adapter`, and is not shipped."""
    session_of(adapter)
    environment |= ENVIRONMENT | {"PYTHONPATH": str(FOLDER)}
    launch = replace(module_launch(PAIRINGS / file, None), env=environment)
    return Session(launch, timeout=PATIENCE, start_timeout=PATIENCE)


def made_for(session, pattern):
    cases = [case for case in tailored(session) if re.search(pattern, case.id)]
    assert cases
    return cases


def failures(session, cases):
    """The first failure of each history, by the last part of its id."""
    run = judge(session, cases)
    assert not run.stopped
    assert any(outcome.call.op == "query" and outcome.verdict.is_right for outcome in run.outcomes)
    return {each.case.id.rpartition("/")[2]: each for each in run.outcomes[::-1] if each.verdict.fails}


@pytest.mark.parametrize("name", [name for name in IN_PROCESS if name != "lancedb-ivf-sq"])
def test_the_stored_histories_show_the_known_faults_and_no_others(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    must, may = FAULTY.get(name, (set(), "^$"))
    with session_of(name) as session:
        failed = failures(session, stored()[:: 4 if name == "lancedb" else 1])
    assert must <= set(failed)
    assert [history for history in failed if not re.search(may, history)] == []
    assert list(tmp_path.iterdir()) == []


def test_a_quantised_index_passes_and_its_error_is_real(tmp_path, monkeypatch):
    """It needs more rows than any stored history has."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with session_of("lancedb-ivf-sq") as session:
        cases = made_for(session, "grow-cosine-d(?!1-)")[:1]
        assert failures(session, cases) == {}
        assert any(each.verdict.fails for each in judge(session, cases, distance_error=1e-5).outcomes)
    assert list(tmp_path.iterdir()) == []


def test_ids_shift_after_a_removal_in_an_id_map_over_inverted_lists():
    with pairing("faiss_id_map_over_ivf.py", "faiss-ivf") as session:
        assert failures(session, stored())["remove-then-ids"].reply.result["ids"] == [[102]]


def test_a_filter_on_a_joined_table_comes_after_the_selection():
    with pairing("sqlite_vec_joined.py", "sqlite-vec") as session:
        assert failures(session, stored())["filter-far"].reply.result["ids"] == [[]]


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["hnswlib", "usearch", "faiss-id-map", "faiss-ivf", "sqlite-vec"])
def test_a_sound_index_passes_tailored_histories(name):
    with session_of(name) as session:
        assert failures(session, tailored(session, every=3)) == {}


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["lancedb", "lancedb-ivf-sq"])
def test_lancedb_passes_tailored_histories(name):
    with session_of(name) as session:
        assert failures(session, made_for(session, "/(?!drip|recall|batch)[a-z]+-[^/]*$")[::12]) == {}


@pytest.mark.sweep
def test_the_faiss_graph_fails_only_by_a_range_search_of_an_empty_index():
    with session_of("faiss-hnsw") as session:
        failed = failures(session, made_for(session, "-n(3|6|400)-")).values()
    assert {(each.call.op, each.verdict) for each in failed} == {("within", Verdict.CRASH)}
    assert not any(call.op == "add" for each in failed for call in each.call.history[: each.call.step])


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(20))
def test_an_honest_graph_passes_whatever_its_seed(seed):
    with pairing("hnswlib_seeded.py", "hnswlib", HNSWLIB_SEED=str(seed)) as session:
        cases = made_for(session, "/recall-")
        assert failures(session, [cases[seed % len(cases)]]) == {}


def test_a_run_tells_the_story_of_a_removed_row(tmp_path, monkeypatch, capsys):
    session_of("kd-tree-javascript")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NODE_PATH", ENVIRONMENT["NODE_PATH"])
    assert main(["run", "--adapter", "kd-tree-javascript", "--only", "*/remove-on-a-split"]) == 1
    assert "which was removed at step 2" in capsys.readouterr().out
