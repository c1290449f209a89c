"""Class probabilities, outlier scores, short digits, and the other model that wrong answers fit."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from knn_conformance.bulk import audit, truth
from knn_conformance.bulk.auditing.live import Live
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.declaration import declare
from knn_reference import generic
from support.in_process import InProcess

neighbors = pytest.importorskip("sklearn.neighbors")

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(120, 4)), RANDOM.normal(size=(30, 4))
Y, LABELS = RANDOM.normal(size=120), RANDOM.choice(["ant", "bee", "cat"], 120)
LATTICE = RANDOM.integers(0, 6, (120, 3)).astype(float)


def text(result):
    return "\n".join(report_lines(result))


def sentences(result):
    return [cause.sentence for cause in result.causes]


def regressed(**options):
    return neighbors.KNeighborsRegressor(5, **options).fit(X, Y).predict(Z)


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda v: v.round(4), "with 4 decimals"),
        (lambda v: np.float32(v.round(4)), "with 4 decimals"),
        (lambda v: np.array([float(f"{each:.6g}") for each in v]), "with 6 significant digits"),
        (np.float32, "as float32"),
        (lambda v: np.float32(v).astype(str).astype(float), "as float32"),
    ],
)
def test_predictions_with_fewer_digits_are_told_so_and_excuse_no_wrong_one(save, words):
    saved = save(regressed())
    assert f"PASS predictions (saved {words})" in text(audit(X, Z, k=5, targets=Y, predictions=saved))
    saved[7] += 0.0002
    result = audit(X, Z, k=5, targets=Y, predictions=saved)
    assert (result.predictions.wrong.tolist(), result.hints) == ([7], ())


@pytest.mark.parametrize("decimals", [0, 1])
def test_too_few_digits_are_no_pass(decimals):
    result = audit(X, Z, k=5, targets=3 * Y, predictions=(3 * regressed()).round(decimals))
    assert (result.outcome, "Save them with more digits" in result.hints[0]) == ("no verdict", True)
    assert audit(X, Z, k=5, targets=3 * Y, predictions=np.trunc(3 * regressed())).outcome == "fail"


def test_a_model_that_ignores_its_weights_or_its_metric_is_told_so():
    result = audit(X, Z, k=5, targets=Y, predictions=regressed(), weights="inverse")
    assert sentences(result) == [
        "the model ignores its weights: the answers fit --weights uniform, and not inverse"
    ]
    result = audit(X, Z, k=5, targets=Y, predictions=regressed(p=1))
    assert sentences(result) == ["another metric: the answers fit --metric manhattan, and not euclidean"]
    assert sentences(audit(X, Z, k=5, targets=Y, predictions=regressed() + 0.1)) == []


@pytest.mark.parametrize("metric", ["cosine", "dot", "manhattan", "chebyshev"])
def test_neighbours_of_another_metric_are_told_so(metric):
    result = audit(X, Z, truth(X, Z, 5, metric=metric).indices)
    assert sentences(result) == [f"another metric: the answers fit --metric {metric}, and not euclidean"]


def test_a_metric_under_which_all_rows_tie_is_no_cause():
    bits = np.random.default_rng(0).integers(0, 2, (200, 32))
    options = {"k": 3, "labels": np.arange(180) % 3, "predictions": [0] * 20, "metric": "hamming"}
    result = audit(bits[20:], bits[:20], **options)
    assert (result.outcome, result.causes) == ("fail", ())


def test_ignored_scales_are_named_and_mere_misses_are_not():
    rows = truth(X, Z, 6).indices
    assert audit(X, Z, rows[:, :5], scales=[1, 9, 1, 3]).causes[0].code == "scales-ignored"
    assert audit(X, Z, rows[:, 1:]).causes == ()


@pytest.mark.parametrize(("weights", "ours"), [("uniform", "uniform"), ("distance", "inverse")])
@pytest.mark.parametrize(("x", "z"), [(X, Z), (LATTICE, LATTICE[:30]), (np.float32(X), np.float32(Z))])
def test_probabilities(x, z, weights, ours):
    shares = neighbors.KNeighborsClassifier(5, weights=weights).fit(x, LABELS).predict_proba(z)
    options = {"k": 5, "labels": LABELS, "weights": ours}
    assert audit(x, z, probabilities=shares, **options).passed
    assert audit(x, z, probabilities=shares.round(3), **options).passed
    shares[4] = 0.99 * shares[4] + 0.01 / 3
    assert audit(x, z, probabilities=shares, **options).probabilities.wrong.tolist() == [4]


@pytest.mark.parametrize("ties", ["any", "first", "last", "keep"])
def test_probabilities_on_a_tie_against_a_listing(ties):
    x, labels = [[0.0], *[[1.0]] * 5], np.array([0, 0, 1, 1, 2, 2])
    chosen = {"any": combinations(range(1, 6), 2), "first": [(1, 2)], "last": [(4, 5)], "keep": [range(1, 6)]}
    valid = [np.bincount(labels[[0, *rows]], minlength=3) / (1 + len(rows)) for rows in chosen[ties]]
    guesses = [np.array([a, b, 6 - a - b]) / 6 for a in range(7) for b in range(7 - a)]
    found = audit(x, [[0.0]] * 28, k=3, labels=labels, probabilities=guesses, ties=ties).probabilities
    assert found.wrong.tolist() == [
        at for at, each in enumerate(guesses) if not any(np.allclose(each, v) for v in valid)
    ]


def test_columns_of_probabilities_go_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shares = neighbors.KNeighborsClassifier(5).fit(X, LABELS).predict_proba(Z)
    np.savez("d.npz", train=X, queries=Z, labels=LABELS)
    np.savetxt("p.csv", shares[:, [2, 0, 1]], delimiter=",", header="cat,ant,bee", comments="")
    line = "audit --train d.npz --queries d.npz --labels d.npz -k 5 --probabilities p.csv"
    assert main(line.split()) == 0
    Path("p.csv").write_text(Path("p.csv").read_text().replace("cat,ant", "ant,cat"))
    assert main(line.split()) == 1
    assert audit(X, Z, k=5, labels=LABELS == "cat", probabilities=shares[:, 2]).passed
    weighted = neighbors.KNeighborsClassifier(5, weights="distance").fit(X, LABELS).predict_proba(Z)
    options = {"k": 5, "labels": LABELS == "cat", "weights": "inverse"}
    assert audit(X, Z, probabilities=weighted[:, 2].round(4), **options).passed
    assert audit(X, Z, probabilities=weighted[:, 1], **options).outcome == "fail"
    with pytest.raises(KnncheckError, match="2 columns, but there are 3 classes"):
        audit(X, Z, k=5, labels=LABELS, probabilities=shares[:, :2])


REPEATED = [LATTICE, X.round(1), X[np.arange(120) % 70 // 2], np.vstack([X, X[[0] * 20]])]


@pytest.mark.filterwarnings("ignore:Duplicate values")
@pytest.mark.parametrize(
    "x", [X, np.float32(X), *(pytest.param(x, marks=pytest.mark.sweep) for x in REPEATED)]
)
def test_scikit_learn_s_outlier_scores(x):
    scores = neighbors.LocalOutlierFactor(4).fit(x).negative_outlier_factor_
    assert "PASS outlier scores (negated, lof_duplicates add:1e-10)" in text(
        audit(x, None, k=4, outlier_scores=scores)
    )
    assert audit(x, None, k=4, outlier_scores=-scores.round(5)).passed
    scores[9] *= 1.001
    assert audit(x, None, k=4, outlier_scores=scores).outlier_scores.wrong.tolist() == [9]
    assert audit(x, None, k=5, outlier_scores=scores).outcome == "fail"


def test_scores_of_new_points():
    scores = neighbors.LocalOutlierFactor(4, novelty=True).fit(X).score_samples(Z)
    assert audit(X, Z, k=4, outlier_scores=scores).passed
    assert audit(X, Z, k=4, outlier_scores=scores + 1.5).outcome == "fail"


@pytest.mark.parametrize(
    "guard", ["infinite", *(pytest.param(each, marks=pytest.mark.sweep) for each in ("unit", "add:0.001"))]
)
@pytest.mark.parametrize("ties", ["first", "last", "keep"])
def test_the_reference_s_outlier_scores_pass_under_their_own_rule_alone(ties, guard):
    x = np.array([0, 0, 0, 1, 2, 4, 6, 7, 9, 12.0])[:, None]
    scores = [
        float(each) for each in generic.lof(x.tolist(), 2, "euclidean", ties=ties, lof_duplicates=guard)
    ]
    for rule in ("first", "last", "keep", "any"):
        result = audit(x, None, k=2, outlier_scores=scores, ties=rule, lof_duplicates=guard)
        assert result.outcome == ("pass" if rule == ties or (rule == "any" and ties != "keep") else "fail"), (
            rule
        )


@pytest.mark.parametrize("average", ["arithmetic", "median"])
@pytest.mark.parametrize(
    ("count", "k", "levels"),
    [
        (40, 5, None),
        *(pytest.param(*each, marks=pytest.mark.sweep) for each in [(2000, 15, 200), (300, 4, None)]),
    ],
)
def test_an_average_of_heavily_tied_rows_is_found(count, k, levels, average):
    random = np.random.default_rng(1)
    targets = random.integers(0, levels, count) / 10 if levels else random.normal(size=count)
    mean = np.mean if average == "arithmetic" else np.median
    guesses = [mean(random.choice(targets, k, replace=False)) for _ in range(3)]
    options = {"k": k, "targets": targets, "average": average}
    assert audit(np.zeros((count, 1)), [[1.0]] * 3, predictions=guesses, **options).passed
    assert not audit(np.zeros((count, 1)), [[1.0]], predictions=[guesses[0] + np.pi * 1e-3], **options)


def test_an_average_of_near_duplicates_is_found():
    random = np.random.default_rng(0)
    x = np.float32(random.normal(size=(3, 16)).repeat(25, axis=0) * random.normal(1, 1e-7, (75, 16)))
    z, targets = np.float32(random.normal(size=(4, 16))), random.normal(size=75)
    rows = np.argsort(((x - z[:, None]) ** 2).sum(axis=2))[:, :5]
    assert audit(x, z, k=5, targets=targets, predictions=targets[rows].mean(axis=1)).passed


def test_a_live_classifier_gets_text_labels_and_its_limit_on_rows_holds():
    def classify(z, x, labels, k, metric, weights):
        assert isinstance(labels[0], str)
        return neighbors.KNeighborsClassifier(k).fit(x, labels).predict(z).tolist()

    def candidate(**keys):
        return Live(
            InProcess({"classify": classify}), declare({"profile": "generic", "labels": "text"}, keys)
        )

    assert audit(X, Z, candidate(min_rows=50, vote_ties="smallest"), 4, labels=LABELS).passed
    with pytest.raises(KnncheckError, match="above max_rows"):
        audit(X, Z, candidate(max_rows=50), 4, labels=LABELS)


def test_the_first_coincident_row_alone():
    options = {"k": 2, "targets": [1, 3, 8], "zero_distance": "first", "ties": "first"}
    found = audit([[0], [0], [4]], [[0], [0], [0], [3]], predictions=[1, 2, 3, 4.5], **options).predictions
    assert found.wrong.tolist() == [1, 2]


def test_another_k_is_named():
    for k, causes in ((4, ["another k: the answers fit -k 5, and not 4"]), (5, [])):
        assert sentences(audit(X, Z, k=k, targets=Y, predictions=regressed())) == causes
    assert sentences(audit(X, Z, k=5, targets=Y, predictions=regressed() + 0.1)) == []
    scores = neighbors.LocalOutlierFactor().fit(X[:40]).negative_outlier_factor_
    assert sentences(audit(X[:40], None, k=10, outlier_scores=scores))[0].endswith("-k 20, and not 10")


@pytest.mark.parametrize(("spread", "words"), [(np.std, "standard deviation"), (np.ptp, "range")])
def test_columns_that_a_pipeline_rescaled_are_named(spread, words):
    x, z = (each ** [1, 3, 1, 1] * [1, 20, 300, 0.1] for each in (X, Z))
    scales = spread(x, axis=0)
    predicted = neighbors.KNeighborsRegressor(5).fit(x / scales, Y).predict(z / scales)
    (sentence,) = sentences(audit(x, z, k=5, targets=Y, predictions=predicted))
    assert f"divided by its {words}" in sentence


def test_probabilities_beside_the_queries_are_no_coordinates(tmp_path):
    shares = neighbors.KNeighborsClassifier(5).fit(X, LABELS).predict_proba(Z)
    path = tmp_path / "z.csv"
    np.savetxt(path, np.hstack([Z, shares]), delimiter=",", header="a,b,c,d,ant,bee,cat", comments="")
    assert audit(X, path, k=5, labels=LABELS, probabilities=f"{path}:ant,bee,cat").passed
