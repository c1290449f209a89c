"""Predictions from the rows within a radius, and predictions of several outputs."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knn_conformance.bulk import audit
from knn_conformance.bulk.auditing.report import document, report_lines
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError

neighbors = pytest.importorskip("sklearn.neighbors")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(size=(400, 3)), 1.5 * RANDOM.normal(size=(40, 3))
Y, LABELS = RANDOM.normal(size=(400, 3)), RANDOM.integers(0, 3, 400)
GRID, ON_GRID = RANDOM.integers(0, 9, (400, 3)).astype(float), RANDOM.integers(0, 9, (40, 3)).astype(float)


def text(result):
    return "\n".join(report_lines(result))


def means(inside):
    return inside @ Y[:, 0] / inside.sum(axis=1)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize(
    ("x", "z", "radius"),
    [
        (X, Z, 0.6),
        (X, Z, 1.9),
        (GRID, ON_GRID, 2),
        (GRID / 10, ON_GRID / 10 + 0.1, 0.3),
        (np.float32(X), np.float32(Z), 0.6),
    ],
    ids=["few", "many", "grid", "decimals", "float32"],
)
def test_scikit_learns_radius_models_pass(x, z, radius, algorithm, weights):
    options = {"radius": radius, "weights": weights}
    regressor = neighbors.RadiusNeighborsRegressor(**options, algorithm=algorithm)
    classifier = neighbors.RadiusNeighborsClassifier(**options, algorithm=algorithm, outlier_label=-1)
    for model, outcomes in ((regressor, {"targets": Y[:, 0]}), (classifier, {"labels": LABELS})):
        predicted = model.fit(x, *outcomes.values()).predict(z)
        result = audit(x, z, **outcomes, predictions=predicted, **options)
        # On decimals, a few queries have more rows at the boundary than can be tried.
        assert not result.predictions.wrong.size and (result.passed or radius == 0.3), text(result)
        assert len(result.predictions.doubted) < len(z) / 4, text(result)


def test_an_open_ball_is_wrong_wherever_nothing_is_rounded():
    distances = cdist(ON_GRID, GRID)
    result = audit(GRID, ON_GRID, targets=Y[:, 0], predictions=means(distances < 2), radius=2)
    assert result.predictions.wrong.tolist() == np.flatnonzero((distances == 2).any(axis=1)).tolist()
    assert "farthest in range: row" in text(result) and ", radius 2.0" in text(result)
    assert [cause.code for cause in result.causes] == ["boundary-left-out"]


def test_an_open_ball_is_not_blamed_on_a_metric_that_holds_the_same_rows():
    x, z = GRID[:, :2], ON_GRID[:, :2]
    result = audit(x, z, targets=Y[:, 0], predictions=means(cdist(z, x) < 2), radius=2)
    assert [cause.code for cause in result.causes] == ["boundary-left-out"]


def test_a_radius_that_holds_every_row_is_asked_about():
    result = audit(X, Z, targets=Y[:, 0], predictions=means(cdist(Z, X) <= 2), radius=2000)
    assert result.hints == ("every row is in range; is --radius in the unit of euclidean?",)


@pytest.mark.parametrize("reach", [{"radius": 5}, {"k": 1}])
def test_what_only_a_matrix_product_could_change_depends_on_rounding_unless_that_is_ruled_out(reach):
    x, z, given = [[1000.1 - 5 + 1e-11], [1005.1 + 1e-11]], [[1000.1]], {"targets": [1, 3], **reach}
    assert audit(x, z, **given).predictions.on_rounding.tolist() == [0]
    assert audit(x, z, **given, arithmetic="direct").predictions.on_rounding.tolist() == []


def test_a_row_that_rounding_can_put_on_either_side_may_be_in_or_out():
    x, z, y = [[0.0], [0.4], [9]], [[0.1]] * 4, [1, 3, 100]
    result = audit(x, z, targets=y, predictions=[1, 2, 3, np.nan], radius=0.3)
    assert (result.predictions.wrong.tolist(), result.predictions.on_rounding.tolist()) == (
        [2, 3],
        [0, 1, 2, 3],
    )
    assert audit(x[1:], z[:2], targets=y[1:], predictions=[3, np.nan], radius=0.3).passed
    exact = audit(x, z[:2], targets=y, predictions=[1, 2], radius=0.3, arithmetic="exact")
    assert exact.predictions.wrong.tolist() == [1]


def test_only_a_query_with_no_row_in_range_has_no_prediction():
    inside = cdist(Z, X) <= 0.6
    empty, right = np.flatnonzero(~inside.any(axis=1)), means(inside)
    result = audit(X, Z, targets=Y[:, 0], predictions=np.nan_to_num(right), radius=0.6)
    assert result.predictions.wrong.tolist() == empty.tolist() != []
    assert f"query {empty[0]}: no row is in range, so expected no prediction, got 0.0" in text(result)
    result = audit(X, Z, targets=Y[:, 0], predictions=np.full(len(Z), np.nan), radius=0.6)
    assert result.predictions.wrong.tolist() == np.flatnonzero(inside.any(axis=1)).tolist()
    assert (document(result)["k"], document(result)["radius"]) == (None, 0.6)


def test_a_radius_model_that_ignores_its_weights_or_its_metric_is_told_so():
    given = {"targets": Y[:, 0], "radius": 1.2}
    result = audit(X, Z, predictions=means(cdist(Z, X) <= 1.2), weights="inverse", **given)
    assert [cause.code for cause in result.causes] == ["weights-ignored"]
    result = audit(X, Z, predictions=means(cdist(Z, X, "sqeuclidean") <= 1.2), **given)
    assert "the answers fit --metric sqeuclidean" in text(result)


def test_a_radius_heeds_a_filter_and_leaves_out_a_querys_own_row():
    exists = np.arange(len(X)) % 3 > 0
    inside = (cdist(X, X) <= 0.5) & exists & ~np.eye(len(X), dtype=bool)
    given = {"targets": Y[:, 0], "predictions": means(inside), "radius": 0.5}
    assert audit(X, None, where=exists, **given).passed
    assert audit(X, None, **given).outcome == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 1, "k": 3, "labels": LABELS}, "pass -k or --radius"),
        ({"radius": -1, "labels": LABELS}, "no euclidean distance is below 0"),
        ({"radius": 1, "answers": np.zeros((40, 1), int)}, "only predictions are judged under a radius"),
        ({"radius": np.nan, "labels": LABELS}, "must be a finite number"),
        ({"k": 3, "targets": Y, "predictions": Y[:40, :2]}, "has 2 in a row, but targets has 3 outputs"),
        ({"k": 3, "targets": Y[:, 0], "predictions": Y[:40]}, "has 3 columns"),
    ],
)
def test_what_does_not_fit_together_is_refused(options, message):
    with pytest.raises(KnncheckError, match=message):
        audit(X, Z, **options)


def test_each_of_several_outputs_is_judged():
    predicted = neighbors.KNeighborsRegressor(5).fit(X, Y).predict(Z)
    assert audit(X, Z, k=5, targets=Y, predictions=predicted).passed
    result = audit(X, Z, k=5, targets=Y, predictions=predicted, weights="inverse", worst=2)
    assert ([cause.code for cause in result.causes], len(result.predictions.worst)) == (
        ["weights-ignored"],
        2,
    )
    predicted[7, 2] += 0.001
    predicted[[3, 7], 1] += 0.001
    result = audit(X, Z, k=5, targets=Y, predictions=predicted)
    assert "38 right, 2 wrong" in text(result) and "query 7, output 2: expected" in text(result)


def test_outputs_are_named_in_a_table_and_matched_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text("x,price,area\n0,1,10\n1,2,20\n5,9,90\n")
    Path("queries.csv").write_text("x\n0.25\n4\n")
    Path("predicted.csv").write_text("area,price\n15,1.5\n55,5.25\n")
    command = "audit --train train.csv --queries queries.csv -k 2 --predictions predicted.csv --targets"
    assert main([*command.split(), "train.csv:price,area"]) == 1
    assert "query 1, output price: expected 5.5, got 5.25" in capsys.readouterr().out
    Path("targets.csv").write_text("price,area\n1,10\n2,20\n9,90\n")
    Path("queries.csv").write_text("x,price,area\n0.25,0,0\n4,0,0\n")
    assert main([*command.split(), "targets.csv"]) == 2
    assert "targets.csv:all" in capsys.readouterr().err
    assert main([*command.split(), "targets.csv:all"]) == 2
    assert "column 'price' has the name and values" in capsys.readouterr().err


LINE = {"train": [[0.0], [1], [10]], "queries": [[5.0], [0.25], [5], [9.5], [5]], "radius": 1}


@pytest.mark.parametrize("blank", ["", '""', "NA", "nan", "NULL", "\\N", "None", "#N/A"])
@pytest.mark.parametrize("layout", ["{}", "prediction\n{}", ",prediction\n0,{}"])
@pytest.mark.parametrize(
    ("outcomes", "right", "wrong"),
    [
        ({"targets": [1, 2, 7.5]}, ["1.5", "7.5"], "2.5"),
        ({"labels": [4, 4, 7]}, ["4", "7.0"], "7"),
        ({"labels": ["cat", "cat", "dog"]}, ["cat", "dog"], "dog"),
    ],
)
def test_a_missing_prediction_may_be_saved_in_any_usual_way(outcomes, right, wrong, layout, blank, tmp_path):
    def wrong_queries(*cells):
        rows = (f"{at}," * ("," in layout) + cell for at, cell in enumerate(cells[1:], 1))
        (tmp_path / "p.csv").write_text("\n".join([layout.format(cells[0]), *rows]) + "\n")
        return audit(**LINE, **outcomes, predictions=tmp_path / "p.csv").predictions.wrong.tolist()

    assert wrong_queries(blank, right[0], blank, right[1], blank) == []
    assert wrong_queries(wrong, blank, blank, right[1], blank) == [0, 1]


def test_an_empty_line_is_a_prediction_only_if_the_count_calls_for_it(tmp_path):
    path, given = tmp_path / "p.txt", {"targets": [1, 2, 7.5], **LINE}
    for saved in ("nan\n1.5\nnan\n7.5\nnan\n\n", "\nnan\n1.5\nnan\n7.5\nnan\n", "y\n\n1.5\n\n7.5\n\n"):
        path.write_text(saved)
        assert audit(**given, predictions=path).passed
    path.write_text("\n1.5\n\n7.5\n")
    with pytest.raises(KnncheckError, match="there are 5 queries"):
        audit(**given, predictions=path)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv", "frame", "list"])
@pytest.mark.parametrize(
    ("outcomes", "columns"),
    [
        ({"targets": [1, 2, 7.5]}, {"p": [1.5, 7.5]}),
        ({"targets": [[1, 0], [2, 4], [7.5, 3]]}, {"a": [1.5, 7.5], "b": [2, 3]}),
        ({"labels": [4, 4, 2**53 + 1]}, {"p": [4, 2**53 + 1]}),
        ({"labels": ["cat", "cat", "dog"]}, {"p": ["cat", "dog"]}),
    ],
)
def test_a_null_is_a_missing_prediction(outcomes, columns, suffix, tmp_path):
    pandas, path = pytest.importorskip("pandas"), tmp_path / f"p.{suffix}"
    cells = {name: [None, first, None, second, None] for name, (first, second) in columns.items()}
    frame = pandas.DataFrame({name: pandas.array(each) for name, each in cells.items()})
    saved = {
        "parquet": lambda: frame.to_parquet(path),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "csv": lambda: frame.to_csv(path, index=False),
        "frame": lambda: frame,
        "list": lambda: list(zip(*cells.values(), strict=True)),
    }[suffix]()
    assert audit(**LINE, **outcomes, predictions=path if saved is None else saved).passed


def test_a_null_list_and_a_masked_value_are_missing_predictions(tmp_path):
    (tmp_path / "p.jsonl").write_text(
        '{"p": null}\n{"p": [1.5, 2]}\n{"p": [null, null]}\n{"p": [7.5, 3]}\n{}\n'
    )
    assert audit(**LINE, targets=[[1, 0], [2, 4], [7.5, 3]], predictions=tmp_path / "p.jsonl").passed
    assert audit(
        **LINE, labels=[4, 4, 7], predictions=np.ma.array([4, 4, 4, 7, 4], mask=[1, 0, 1, 0, 1])
    ).passed


def test_a_missing_prediction_is_refused_where_every_query_has_neighbours(tmp_path):
    (tmp_path / "p.csv").write_text("p\n2\nNA\n")
    with pytest.raises(KnncheckError, match="'NA' is not a number"):
        audit(X, Z[:2], k=1, targets=Y[:, 0], predictions=tmp_path / "p.csv")


def test_a_matrix_of_targets_needs_no_header_unless_a_column_may_be_ids(tmp_path):
    path, predicted = tmp_path / "y.txt", neighbors.KNeighborsRegressor(5).fit(X, Y).predict(Z)
    np.savetxt(path, Y)
    assert audit(X, Z, k=5, targets=path, predictions=predicted).passed
    np.savetxt(path, np.column_stack([7 * np.arange(len(X)), Y[:, 0]]))
    with pytest.raises(KnncheckError, match="column '0' may not be data"):
        audit(X, Z, k=5, targets=path, predictions=predicted[:, :2])


@pytest.mark.parametrize("what", ["targets", "labels"])
def test_columns_that_are_nearly_named_are_never_silently_taken_by_position(what, tmp_path):
    pandas = pytest.importorskip("pandas")
    outcomes = pandas.DataFrame({"Area": [1, 1, 0, 1], "Price": [0, 0, 1, 0]})
    given = {what: outcomes if what == "targets" else ["Area", "Area", "Price", "Area"]}

    def passes(header, row):
        (tmp_path / "p.csv").write_text(f"{header}\n{row}\n")
        saved = {"predictions" if what == "targets" else "probabilities": tmp_path / "p.csv"}
        return audit([[0], [1], [2], [3]], [[0]], k=4, **given, **saved).passed

    for header in (
        "price,area",
        "pred_Price,pred_Area",
        "price_hat,area_hat",
        "pred.Price,pred.Area",
        "P(price),P(area)",
        "p_price_hat,areaHat",
    ):
        assert passes(header, "0.25,0.75") and not passes(header, "0.75,0.25")
    assert passes("V1,V2", "0.75,0.25") and passes("Area,cost", "0.75,0.25")
    with pytest.raises(KnncheckError, match=r"'area' is named as the \w+ 'Area', but stands in the place of"):
        passes("cost,area", "0.25,0.75")


def audit_of_shares(path, text, labels):
    path.with_name(path.name.partition(":")[0]).write_text(text)
    return audit([[0], [1], [2], [3]], [[0]], k=4, labels=labels, probabilities=path)


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("p.csv", "1,10,2\n0.5,0.25,0.25\n", [1, 1, 2, 10]),
        ("p.csv", ",10,1,2\n0,0.25,0.5,0.25\n", [1, 1, 2, 10]),
        ("p.csv", "X10,X1.0,X2\n0.25,0.5,0.25\n", [1, 1, 2, 10]),
        ("p.csv", "column_0,column_1,column_2\n0.5,0.25,0.25\n", [1, 1, 2, 3]),
        ("p.csv", "p_cat,p_big_cat\n0.75,0.25\n", ["cat", "cat", "cat", "big cat"]),
        ("p.csv", "P(not spam)\n0.25\n", ["spam", "spam", "spam", "not spam"]),
        ("p.jsonl:-id", '{"id": 0, "proba": {"dog": 0.25, "cat": 0.75}}\n', ["cat", "cat", "cat", "dog"]),
    ],
)
def test_classes_are_found_in_the_names_of_columns(name, text, labels, tmp_path):
    assert audit_of_shares(tmp_path / name, text, labels).passed


@pytest.mark.parametrize(("column", "labels"), [("0", [0, 1]), ("column_0", [0, 1]), ("not_b", ["a", "b"])])
def test_a_lone_column_whose_name_leaves_its_class_open_is_refused(column, labels, tmp_path):
    with pytest.raises(KnncheckError, match="may be about class"):
        audit_of_shares(tmp_path / "p.csv", f"{column}\n0.5\n", labels * 2)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_shuffled_index_beside_predictions_is_asked_about(suffix, tmp_path):
    pandas, path = pytest.importorskip("pandas"), tmp_path / f"p.{suffix}"
    frame = pandas.DataFrame({"p": Y[cdist(Z, X).argmin(axis=1), 0]})

    def judged(index, part=""):
        getattr(frame.set_axis(index), f"to_{suffix}")(path)
        return audit(X, Z, k=1, targets=Y[:, 0], predictions=f"{path}{part}")

    shuffled = np.random.default_rng(0).permutation(len(Z))
    with pytest.raises(KnncheckError, match="may say which query each line is for") as refusal:
        judged(shuffled)
    assert judged(shuffled, ":" + str(refusal.value).rpartition(":")[2].strip("'\"")).passed
    assert judged(np.arange(len(Z))).passed and judged(3 * shuffled).passed


def test_no_flag_gets_the_credit_for_what_coarse_digits_excuse():
    votes = neighbors.KNeighborsClassifier(7).fit(X, LABELS).predict(Z)
    result = audit(X, Z, k=7, labels=LABELS, probabilities=np.eye(3)[votes])
    assert (result.outcome, result.hints) == ("fail", ())


def test_a_cause_that_holds_for_some_outputs_names_them():
    plain, weighted = (neighbors.KNeighborsRegressor(weights=each) for each in ("uniform", "distance"))
    predicted = plain.fit(X, Y).predict(Z)
    predicted[:, 1] = weighted.fit(X, Y[:, 1]).predict(Z)
    (cause,) = audit(X, Z, k=5, targets=Y, predictions=predicted).causes
    assert cause.sentence.startswith("for output 1, other weights")


@pytest.mark.parametrize(
    "options", ["--radius 0.6 --labels l.npy", "--radius 0.6 --targets y.npy", "-k 3 --targets y.npy"]
)
def test_a_live_candidate_is_asked_for_them(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, values in {"x": X, "z": Z, "y": Y, "l": LABELS}.items():
        np.save(f"{name}.npy", values)
    assert (
        main(f"audit --example numpy --profile generic --train x.npy --queries z.npy {options}".split()) == 0
    )
    assert "PASS predictions: 40 right" in capsys.readouterr().out
