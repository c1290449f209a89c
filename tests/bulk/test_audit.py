from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from knn_conformance.answers import derive, match
from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.bulk import assert_correct, audit, truth
from knn_conformance.bulk.auditing import predictions
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import declare

ORIGIN = [[0.0]]
TIED = [[1.0], [2.0], [-2.0], [2.0], [5.0]]


def column(*values, dtype=float):
    return np.array(values, dtype)[:, None]


def text(result):
    return "\n".join(report_lines(result))


@pytest.mark.parametrize(
    ("answer", "recall"),
    [
        ([0, 1, 2], 1),
        ([3, 0, 2], 1),
        ([1, 2, 3], Fraction(2, 3)),
        ([0, 1, 4], Fraction(2, 3)),
        ([0, 1, 1], Fraction(2, 3)),
        ([0, 0, 0], Fraction(1, 3)),
        ([0, 3, -1], Fraction(2, 3)),
        ([-1, -1, -1], 0),
    ],
)
def test_recall_needs_every_nearer_row_and_counts_no_repeat(answer, recall):
    result = audit(TIED, ORIGIN, [answer])
    assert result.neighbours.recall == recall
    assert result.passed == bool(result) == (recall == 1)


def test_tiny_distances_do_not_excuse_wrong_rows():
    result = audit(column(1, 2, 3, 4) * 1e-10, ORIGIN, [[2, 3]])
    assert (result.recall, result.neighbours.wrong.tolist()) == (0, [0])


def test_the_report_gives_the_working():
    report = text(audit(TIED, ORIGIN * 3, [[0, 1, 2], [1, 2, 3], [4, 4, -1]]))
    assert "FAIL neighbours: recall 0.555555; 1 exact, 0 explained by rounding, 2 wrong" in report
    assert "query 1: 2 of 3 right; k-th distance 2.0\n    lacks row 0 at 1.0" in report
    assert report.index("query 2:") < report.index("query 1:")
    for fault in ("lacks 2 of row 1, row 2, row 3", "not have row 4 at 5.0", "repeats row 4", "leaves 1"):
        assert fault in report


def test_min_recall_is_the_gate_when_given():
    answers = [[0, 1, 2]] * 9 + [[-1, -1, -1]]
    assert audit(TIED, ORIGIN * 10, answers, min_recall=0.9).passed
    assert not audit(TIED, ORIGIN * 10, answers, min_recall=0.9001).passed


def test_k_takes_the_first_columns():
    assert audit(TIED, ORIGIN, [[0, 4]], 1).passed


def test_padding_is_right_where_the_rows_run_out():
    assert audit(TIED[:2], ORIGIN, [[0, 1, -1]]).passed
    assert audit(TIED[:2], ORIGIN, np.array([[0, 1, 2**64 - 1]], np.uint64)).passed
    assert not audit(TIED[:2], ORIGIN, [[0, 1, 1]]).passed


def test_a_self_search_leaves_out_the_own_row_by_index():
    assert audit(column(0, 0, 5), None, [[1], [0], [0]]).passed
    result = audit(column(0, 0, 5), None, [[0], [1], [1]])
    assert result.neighbours.wrong.tolist() == [0, 1]
    assert "own row" in result.hints[0]


def test_an_index_column_among_the_answers_is_recognised():
    result = audit(column(9, 8, 7, 1, 2), ORIGIN * 3, [[0, 3], [1, 3], [2, 3]])
    assert "first column counts the queries" in result.hints[0]


def test_rows_counted_from_one_are_recognised():
    assert "recall is 1" in audit(column(0, 10, 20, 30), column(1, 19), [[1], [3]]).hints[0]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TIED, ORIGIN * 2, [[0], [5]]), {}, "answers, row 1: there is no row 5: the last is 4"),
        ((TIED, ORIGIN, [[-2]]), {}, "there is no row -2"),
        ((TIED, ORIGIN, [[0.5]]), {}, "0.5 is not a row number"),
        ((TIED, ORIGIN, [[np.nan]]), {}, "nan is not a row number"),
        ((TIED, ORIGIN * 2, [[0]]), {}, "1 rows of answers, but there are 2 queries"),
        ((TIED, ORIGIN, [[0]], 2), {}, "only 1 columns"),
        ((TIED, [[0, 0]], [[0]]), {}, "queries, row 0: 2 values, but train has 1"),
        ((column(1, np.nan), ORIGIN, [[0]]), {}, "train, row 1: it holds NaN"),
        ((column(1, 1e60), ORIGIN, [[0]]), {"precision": "float32"}, r"row 1: 1e\+60 is too large"),
        ((TIED, ORIGIN, [[0]]), {"min_recall": 90}, "from 0 to 1"),
        ((TIED, ORIGIN, [[0]]), {"presicion": "float32"}, "did you mean 'precision'"),
        ((TIED, ORIGIN), {}, "nothing to judge"),
        ((TIED, ORIGIN, None, 1), {"targets": [1, 2, np.nan, 4, 5]}, "targets, row 2: the target is nan"),
        ((TIED, ORIGIN, None, 1), {"labels": [1, np.nan, 1, 1, 1]}, "labels, row 1: the label is missing"),
        ((TIED, ORIGIN, None, 1), {"labels": [1]}, "there are 5 training rows"),
        ((TIED, ORIGIN, [[0]]), {"predictions": [1]}, "need labels or targets"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(KnncheckError, match=message):
        audit(*arguments, **options)


def test_the_precision_follows_the_data():
    rows = np.array([[1, 2**-13], [1, 0], [2, 0], [3, 0]], np.float32)
    single = audit(rows, np.zeros((1, 2), np.float32), [[0]])
    assert (single.passed, single.recall, single.neighbours.explained.tolist()) == (True, 0, [0])
    assert "precision float32 (assumed" in text(single)
    double = audit(rows, np.zeros((1, 2), np.float32), [[0]], precision="float64")
    assert not double.passed
    assert double.hints == ("--precision float32 would explain every wrong answer",)


def test_cancellation_that_loses_the_answer_never_passes():
    rows, query = column(0, 3, 10) + 1.7e9, [[1.7e9 + 2]]
    assumed = audit(rows, query, [[0]])
    assert assumed.outcome == "fail"
    assert ["subtract the mean row" in hint and "--" not in hint for hint in assumed.hints] == [True]
    assert audit(rows, query, [[0]], arithmetic="expanded").outcome == "no verdict"


def test_an_exact_expanded_form_explains_nothing():
    rows, query = column(1001, 1002, 1100, 1200, dtype=np.float32), column(1000, dtype=np.float32)
    assert audit(rows + 500, query + 500, [[1]], arithmetic="expanded").outcome == "fail"
    assert audit(rows + 5000, query + 5000, [[1]], arithmetic="expanded").passed


def test_the_assertion_helper():
    assert assert_correct(TIED, ORIGIN, [[0, 3]]).recall == 1
    with pytest.raises(AssertionError, match="lacks row 0"):
        assert_correct(TIED, ORIGIN, [[1, 3]])
    with pytest.raises(KnncheckError, match="nothing to judge"):
        assert_correct(TIED, ORIGIN, k=1, labels=[1] * 5)


METRICS = [
    *({"name": name} for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "dot")),
    {"name": "hamming"},
    {"name": "minkowski", "p": 3},
    {"name": "euclidean", "scales": [0.75, 3]},
]
ARITHMETICS = ["direct", "expanded", "wide", "exact"]


def awkward_points(random, count):
    """Float32 points with exact ties, near ties, and sometimes an offset that cancels."""
    grid = random.integers(1, 4, (count, 2)) + random.choice([0, 0, 300, 3000])
    nudges = random.choice([0, 0, 0, 1, -2, 40, 3000], grid.shape) * 2.0**-22
    return (grid * (1 + nudges)).astype(np.float32)


def accepts(call, expectation, result, declaration):
    try:
        match(call, expectation, result, declaration)
    except Mismatch:
        return False
    return True


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("metric", METRICS, ids=str)
def test_every_set_is_judged_as_run_judges_it(metric, arithmetic):
    declaration = declare({"profile": "generic", "precision": "float32", "arithmetic": arithmetic})
    pairs = list(map(list, combinations(range(7), 2)))
    for seed in range(5):
        query, *rows = awkward_points(np.random.default_rng(seed), 8).tolist()
        call = Call("search", {"z": [query], "x": rows, "k": 2, "metric": metric})
        expectation = derive(call, declaration)
        wrong = [
            place
            for place, pair in enumerate(pairs)
            if not any(accepts(call, expectation, {"indices": [p]}, declaration) for p in (pair, pair[::-1]))
        ]
        options = {"metric": metric, "precision": "float32", "arithmetic": arithmetic, "min_recall": 0}
        assert audit(rows, [query] * len(pairs), pairs, **options).neighbours.wrong.tolist() == wrong


@pytest.mark.parametrize("weights", ["uniform", "inverse"])
@pytest.mark.parametrize("arithmetic", ["direct", "expanded"])
@pytest.mark.parametrize("ties", ["any", "first", "keep"])
@pytest.mark.parametrize("average", [None, "arithmetic", "median"])
@pytest.mark.parametrize(
    "seeds", [range(2), pytest.param(range(2, 16), marks=pytest.mark.sweep)], ids=["few", "many"]
)
def test_predictions_are_judged_as_run_judges_them(seeds, average, ties, arithmetic, weights):
    keys = {"precision": "float32", "arithmetic": arithmetic, "ties": ties, "zero_distance": "add:0.001"}
    keys["vote_ties"] = "any" if ties == "any" else "smallest"
    declaration = declare({"profile": "generic"}, keys)
    for seed in seeds:
        random = np.random.default_rng(seed)
        points = awkward_points(random, 9) if seed % 2 else random.normal(size=(9, 2)).astype(np.float32)
        query, *rows = points.tolist()
        values = random.integers(0, 3, 8).tolist()
        arguments = {"z": [query], "x": rows, "k": 2, "metric": {"name": "euclidean"}, "weights": weights}
        if average:
            call = Call("regress", arguments | {"y": values, "average": average})
        else:
            call = Call("classify", arguments | {"labels": values})
        expectation = derive(call, declaration)
        exact = expectation["nearest"][0]
        guesses = [exact, exact * (1 + 1e-7), exact + 1e-3, 0, 0.5, 1, 1.5, 2] if average else [0, 1, 2, 3]
        wrong = [i for i, guess in enumerate(guesses) if not accepts(call, expectation, [guess], declaration)]
        model = {"targets": values, "average": average} if average else {"labels": values}
        result = audit(
            rows, [query] * len(guesses), k=2, predictions=guesses, weights=weights, **model, **keys
        )
        # The tolerance of `run` reaches as far on each side as the interval does on its longer one.
        stricter = set(result.predictions.wrong.tolist()) - set(wrong)
        assert set(wrong) <= set(result.predictions.wrong.tolist()), seed
        assert not stricter or (average, weights, arithmetic) == ("arithmetic", "inverse", "expanded"), seed
        assert 0 not in stricter or not average


def test_dependence_on_ties_and_on_rounding_is_listed():
    rows, labels = column(0, 2, 10, 12), ["cat", "dog", "cat", "cat"]
    queries = column(0.5, 1, 1 + 2**-52, 11)
    found = audit(rows, queries, k=1, labels=labels).predictions
    assert (found.on_tie.tolist(), found.on_rounding.tolist(), found.judged) == ([1], [2], False)
    assert audit(rows, queries, k=1, labels=labels, predictions=["cat", "dog", "cat", "cat"]).passed
    first = audit(rows, queries, k=1, labels=labels, predictions=["cow", "dog", "cat", "cat"], ties="first")
    assert (first.predictions.wrong.tolist(), first.predictions.on_tie.tolist()) == ([0, 1], [1])
    assert "query 0: expected 'cat', got 'cow'\n    row 0 at 0.5: 'cat'" in text(first)
    assert audit(rows, queries, k=2, labels=labels).predictions.on_tie.tolist() == [0, 1, 2]


def test_labels_match_across_spellings():
    assert audit(TIED, ORIGIN, k=1, labels=["7", "1", "1", "1", "1"], predictions=[7.0]).passed
    assert not audit(TIED, ORIGIN, k=1, labels=[7, 1, 1, 1, 1], predictions=[7.5]).passed


def test_leave_one_out_predictions():
    found = audit(column(0, 0, 5), None, k=1, targets=[10, 20, 30], predictions=[10, 10, 20]).predictions
    assert (found.wrong.tolist(), found.on_tie.tolist(), found.worst[0].expected) == ([0], [2], 20)


def test_precomputed_distances():
    options = {"metric": "precomputed", "targets": [1, 2, 4], "predictions": [3, 1.5]}
    result = audit(None, [[3, 1, 2], [1, 2, 2]], [[0, 1], [2, 0]], **options)
    assert (result.neighbours.wrong.tolist(), result.predictions.wrong.tolist()) == ([0], [])


def test_predictions_that_rounding_leaves_open_are_never_a_silent_pass(monkeypatch):
    monkeypatch.setattr(predictions, "MOST_ROWS", 3)
    options = {"k": 1, "labels": [0, 1] * 10, "arithmetic": "expanded"}
    result = audit(column(*range(20)) + 1e12, [[1e12]] * 2, predictions=[0, 1], **options)
    assert (result.outcome, result.predictions.unjudged.tolist()) == ("no verdict", [1])
    assert "1 right, 0 wrong, 1 not judged" in text(result)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scikit_learn_on_digits(dtype):
    neighbors = pytest.importorskip("sklearn.neighbors")
    points, labels = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    train, queries, labels = points[:1500].astype(dtype), points[1500:].astype(dtype), labels[:1500]
    voter = neighbors.KNeighborsClassifier(4).fit(train, labels)
    answers, predicted = voter.kneighbors(queries)[1], voter.predict(queries)
    result = assert_correct(
        train, queries, answers, labels=labels, predictions=predicted, vote_ties="smallest"
    )
    assert result.predictions.on_tie.size
    values = neighbors.KNeighborsRegressor(4, weights="distance").fit(train, labels).predict(queries)
    assert_correct(train, queries, k=4, targets=labels, predictions=values, weights="inverse")
    assert not audit(train, queries, k=4, targets=labels, predictions=values, weights="inverse-square")


@pytest.mark.parametrize(
    ("offset", "outcomes"), [(20, ["pass", "fail", "pass"]), (1000, ["fail", "fail", "no verdict"])]
)
def test_a_float32_expanded_program_passes_only_while_it_tells_rows_apart(offset, outcomes):
    random = np.random.default_rng(0)
    train, queries = ((random.normal(size=(count, 8)) + offset).astype(np.float32) for count in (500, 60))
    train[1::2] = train[::2] + random.normal(size=(250, 8)) * 3e-4  # Near ties.
    scores = (train**2).sum(axis=1) - 2 * queries @ train.T + (queries**2).sum(axis=1)[:, None]
    answers = np.argpartition(scores, 5)[:, :5]
    results = [audit(train, queries, answers, arithmetic=each) for each in (None, "direct", "expanded")]
    assert [result.outcome for result in results] == outcomes
    assert ("--arithmetic expanded would explain every" in text(results[1])) == (outcomes[2] == "pass")
    assert_correct(train, queries, truth(train, queries, 5).indices, arithmetic="exact")
