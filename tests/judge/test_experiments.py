"""Where no model fits, a change that should make no difference shows what the answer depends on."""

import pytest

from knn_conformance.diagnosis.diagnose import diagnose

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MEAN = "_divide(near @ y, neighbour_count(near))"
WINNERS = "votes == votes.max(axis=1, keepdims=True)"
CLASSES = "    classes, places = np.unique(labels, return_inverse=True)\n    centroids"
POINT = '_fields(query, "the query", "x", "y")'
MEASURED = 'row["distance"] = distance([row["x"], row["y"]], point, *geometry)'
VECTOR = 'return [_finite(value, f"each component of {what}") for value in values]'


def off_by_one_if(condition):
    return {MEAN: f"{MEAN} + ({condition})"}


@pytest.mark.parametrize(
    ("operation", "edits", "code"),
    [
        (
            "knnRegress",
            {MEAN: MEAN.replace("@ y", "@ (y - y.mean())") + " + y.mean() * (k > 0)"},
            "far-targets-leak",
        ),
        ("knnRegress", off_by_one_if("not x.flags.c_contiguous"), "memory-order-misread"),
        ("knnRegress", off_by_one_if("x.dtype.kind == 'i'"), "integer-arrays-mishandled"),
        ("knnRegress", off_by_one_if("x.shape[1] == 1 and k == 3"), "when-one-dimension"),
        (
            "knnRegress",
            off_by_one_if("np.abs(x).min() > 1e6 and np.ptp(x, axis=0).max() < 1e3"),
            "when-far-from-origin",
        ),
        ("knnRegress", off_by_one_if("1e-20 < np.ptp(x) < 1e-8"), "when-some-scales"),
        ("knnRegress", off_by_one_if("len(z) == 3 and k == 1"), "when-among-queries"),
        ("centroid", {CLASSES: f"    labels = labels.astype('i4')\n{CLASSES}"}, "label-values-mishandled"),
        (
            "derive",
            {MEASURED: f'row["distance"] = row.get("distance", {MEASURED.partition(" = ")[2]})'},
            "extra-fields-read",
        ),
        (
            "derive",
            {POINT: f'[v for key, v in query.items() if key in ("x", "y")] if {POINT} else 0'},
            "fields-by-position",
        ),
        ("derive", {"and name.strip()": "and name.strip() and name.isprintable()"}, "when-some-ids"),
        (
            "distance",
            {
                VECTOR: f"{VECTOR[7:]}\n    return values",
                "np.subtract(a, b)": "[float(s - t) for s, t in zip(a, b)]",
            },
            "large-integers-unrounded",
        ),
    ],
)
def test_what_the_answer_depends_on_is_named(diagnosed, operation, edits, code):
    profile = {"knnRegress": "keep-ties", "centroid": "generic"}.get(operation, "id-order")
    run, _ = diagnosed(profile, operation, edits)
    assert [finding.code for finding in run.findings] == [code]


def test_trace_is_set_against_derive(diagnosed):
    edits = {'"query": query}': '"query": query if state["query"]["y"] != 2 else state["query"]}'}
    run, _ = diagnosed("id-order", "trace", edits)
    assert run.findings[0].code == "trace-differs-from-derive"


def test_a_change_that_cures_only_some_failures_is_no_cause(diagnosed):
    run, _ = diagnosed("keep-ties", "knnRegress", off_by_one_if("x.dtype.kind == 'i' or len(x) == 6"))
    assert run.findings
    assert not any(finding.how for finding in run.findings)


def test_without_the_candidate_no_experiment_is_made(diagnosed):
    run, _ = diagnosed("keep-ties", "knnRegress", off_by_one_if("len(z) == 3 and k == 1"))
    assert "when-among-queries" not in [finding.code for finding in diagnose(run).findings]


@pytest.mark.sweep
def test_size_is_not_blamed_for_a_fault_that_small_input_has_too(diagnosed):
    run, _ = diagnosed("keep-ties", "knnClassify", {WINNERS: f"({WINNERS}) | (votes > k + 2)"})
    assert min(len(outcome.call.args["x"]) for outcome in run.failures) > 100
    assert "when-large" not in [finding.code for finding in run.findings]


def test_a_layout_is_not_blamed_for_failing_by_chance_in_it(diagnosed):
    run, _ = diagnosed("keep-ties", "knnClassify", {WINNERS: f"({WINNERS}) & (x.shape != (300, 40))"})
    assert {outcome.call.layout for outcome in run.failures} == {"strided"}
    assert not {"when-not-contiguous", "memory-order-misread"} & {finding.code for finding in run.findings}


def test_wrong_neighbours_are_not_taken_for_a_leak_of_targets(diagnosed):
    wrong_rows = MEAN.replace("near @", "np.roll(near, int(x.shape[1] == 40), axis=1) @")
    run, _ = diagnosed("keep-ties", "knnRegress", {MEAN: wrong_rows})
    assert run.findings
    assert not any(finding.how for finding in run.findings)
