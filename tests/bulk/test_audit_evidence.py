"""Exit 0 means that every query was judged and found right."""

import json

import numpy as np
import pytest

import audit_embeddings as embeddings
from knn_conformance.bulk import assert_correct, audit, truth
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.cli.main import main


def text(result):
    return "\n".join(report_lines(result))


def city(count, seed=0):
    """Latitudes and longitudes, whose squares cancel in float32."""
    return (np.array([40.7, -74]) + np.random.default_rng(seed).normal(size=(count, 2)) * 0.01).astype("f4")


def test_the_farthest_rows_of_a_narrow_cone_get_no_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = embeddings.unit(random.normal(size=1536) + 0.05 * random.normal(size=(101, 1536)))
    farthest = truth(rows[1:], rows[:1], 100, metric="cosine").indices[:, -10:]
    for name, array in {"x": rows[1:], "z": rows[:1], "a": farthest}.items():
        np.save(name, array)
    line = "audit --train x.npy --queries z.npy --answers a.npy --metric cosine --json r.json"
    assert main(line.split()) == 2
    printed = capsys.readouterr().out
    assert "NO VERDICT neighbours: recall 0.000000" in printed
    assert "--precision float64" in printed
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["passed"], report["outcome"], report["neighbours"]["undecided"]) == (
        False,
        "no verdict",
        [0],
    )
    assert main(f"{line} --precision float64".split()) == main(f"{line} --min-recall 0.5".split()) == 1
    with pytest.raises(AssertionError, match="1 undecided"):
        assert_correct(rows[1:], rows[:1], farthest, metric="cosine")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_no_flag_lets_random_rows_pass_and_no_hint_names_one(dtype):
    train, queries = city(300).astype(dtype), city(5, seed=1).astype(dtype)
    answers = np.arange(25).reshape(5, 5)
    result = audit(train, queries, answers)
    assert (result.outcome, "would explain" in text(result)) == ("fail", False)
    loose = audit(train, queries, answers, precision="float32", arithmetic="expanded")
    assert (loose.outcome, loose.neighbours.blind.tolist()) == ("no verdict", [0, 1, 2, 3, 4])
    assert audit(train, queries, truth(train, queries, 5).indices, arithmetic="expanded").passed


def test_a_wrong_query_outweighs_an_undecided_one():
    answers = [[0, 1, 2], [0, 0, 0]]
    result = audit(city(50), city(2, seed=1), answers, arithmetic="expanded")
    assert (result.outcome, result.neighbours.undecided.tolist()) == ("fail", [0])


def test_a_precision_that_merges_the_rows_is_no_pass():
    train, query = 1.7e9 + np.arange(30.0)[:, None], [[1.7e9]]
    assert "float32" not in " ".join(audit(train, query, [[28, 29]]).hints)
    assert audit(train, query, [[28, 29]], precision="float32").outcome == "no verdict"


def test_a_query_too_far_away_to_tell_rows_apart_is_no_pass():
    train = np.random.default_rng(0).random((50, 2), np.float32)
    assert audit(train, np.float32([[3e7, 1e7]]), [[0, 1, 2]]).outcome == "no verdict"


def test_any_of_many_rows_that_differ_only_by_noise_is_a_good_answer():
    random = np.random.default_rng(0)
    rows = embeddings.unit(random.normal(size=(6, 32)).repeat(20, axis=0) * random.normal(1, 1e-7, (120, 32)))
    result = audit(
        rows[1:], rows[:1], [truth(rows[1:], rows[:1], 19, metric="cosine").indices[0, -3:]], metric="cosine"
    )
    assert (result.passed, result.recall) == (True, 0)


@pytest.mark.parametrize("metric", embeddings.METRICS)
def test_a_float32_loop_passes_and_the_eleventh_row_does_not(metric):
    rows = embeddings.synthetic("offset", 230, 384, seed=7)
    status, report = embeddings.audited(embeddings.with_a_loop, rows[30:], rows[:30], metric)
    assert (status, len(report["distances"]["explained"]) > 20) == (0, True)
    status, report = embeddings.audited(embeddings.with_the_eleventh, rows[30:], rows[:30], metric)
    assert (status, len(report["neighbours"]["explained"]) <= 2) == (1, True)


@pytest.mark.parametrize("dimensions", [64, 1024])
def test_the_excused_gap_grows_as_the_root_of_the_dimension(dimensions):
    def outcome(roundings):
        rows = np.ones((7, dimensions), np.float32) / 3 * np.float32([1, 1, 2, 3, 4, 5, 6])[:, None]
        rows[1, 0] += roundings * 2.0**-24 * dimensions / 3
        return audit(rows, np.zeros((1, dimensions), np.float32), [[1]], metric="manhattan").outcome

    root = dimensions**0.5
    assert [outcome(2 * root), outcome(4 * root), outcome(5 * dimensions)] == ["pass", "no verdict", "fail"]


def test_weights_at_a_distance_that_may_be_zero_are_judged():
    random = np.random.default_rng(0)
    train, targets = random.normal(size=(200, 16)).astype("f4"), random.normal(size=200)
    options = {"k": 5, "targets": targets, "weights": "inverse", "arithmetic": "expanded"}
    near = truth(train, train[:4], 5)
    weights = 1 / np.hypot(near.distances, 1e-3)  # What cancellation makes of zero.
    right = np.average(targets[near.indices], axis=1, weights=weights)
    assert audit(train, train[:4], predictions=right, **options).predictions.explained.size == 4
    guesses = [1e30, np.nan, targets[near.indices[2]].mean(), targets[3]]
    assert audit(train, train[:4], predictions=guesses, **options).predictions.wrong.tolist() == [0, 1, 2]


@pytest.mark.parametrize("model", ["labels", "targets"])
def test_predictions_that_only_blind_rounding_allows_are_undecided(model):
    train, queries, values = city(12), city(1, seed=1), np.arange(12)
    farthest = truth(train, queries, 12).indices[:, -1]
    options = {"k": 1, model: values, "predictions": values[farthest]}
    assert audit(train, queries, **options).outcome == "fail"
    assert audit(train, queries, arithmetic="expanded", **options).predictions.blind.tolist() == [0]


def test_weights_that_rounding_leaves_open_are_undecided():
    train = np.float32([[100.1, 7.3], [100.101, 7.3], [90, 0], [80, 0], [70, 0]])
    options = {"k": 2, "targets": [0, 10, 1, 1, 1], "weights": "inverse", "arithmetic": "expanded"}
    assert audit(train, train[:1], predictions=[0], **options).passed
    assert audit(train, train[:1], predictions=[9], **options).outcome == "no verdict"


@pytest.mark.sweep
def test_exact_libraries_pass_on_embeddings_and_the_eleventh_row_does_not():
    assert embeddings.table(embeddings.arguments(["--seed", "2", "--queries", "100"]))
