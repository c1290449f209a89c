import pytest

from knn_conformance.reports.report import Report

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SQUARES = "        total += np.subtract.outer(z_column, x_column) ** 2\n"
SELECTION = "    return _mask(d <= kth_distance)\n"
MEAN = "_divide(near @ y, neighbour_count(near))"
FIRST_FEW = "    return _mask(np.argsort(np.argsort(d, axis=1, kind={!r}), axis=1) < k)\n"
EXPANDED = "        total += np.add.outer(z_column**2, x_column**2) - 2 * np.outer(z_column, x_column)\n"
CACHED = (
    "    near = _SEEN.setdefault((z.shape, x.shape), neighbours_of(z, x, k))\n    return _divide(near @ y"
)


@pytest.mark.parametrize(
    ("operation", "edits", "code", "would_pass"),
    [
        ("knnRegress", {SELECTION: FIRST_FEW.format("stable")}, "ties-broken-first", {}),
        ("knnRegress", {MEAN: "near @ y / max(k, 1)"}, "divided-by-k", {}),
        ("outlierFactor", {"    return total\n": "    return np.sqrt(total)\n"}, "distances-not-squared", {}),
        (
            "kDistance",
            {"apart_from(_squared(x, x)), k - 1": "_squared(x, x), k - 1"},
            "self-included",
            {},
        ),
        ("knnCloseness", {"np.maximum(d, DISTANCE_FLOOR)": "d + 1e-10"}, "weight-epsilon-added", {}),
        (
            "kDistance",
            {SQUARES: SQUARES.replace(") **", ").astype('f') **")},
            "float32-inside",
            {"precision": "float32"},
        ),
        ("kDistance", {SQUARES: EXPANDED}, "expanded-form", {"arithmetic": "expanded"}),
        ("knnRegress", {MEAN: f"{MEAN} + (len(x) > 256)"}, "when-large", {}),
    ],
)
def test_the_cause_is_named(diagnosed, operation, edits, code, would_pass):
    run, _ = diagnosed("keep-ties", operation, edits)
    assert run.findings[0].code == code
    assert run.findings[0].would_pass == would_pass
    assert sorted(id(o) for finding in run.findings for o in finding.outcomes) == sorted(
        map(id, run.failures)
    )


def test_another_convention_is_printed_as_a_declaration(diagnosed):
    run, _ = diagnosed("generic", "search", {}, ties="last")
    assert [finding.would_pass for finding in run.findings] == [{"ties": "first"}]


@pytest.mark.parametrize(
    "wrong", [f"{MEAN} + np.sin(z[:, 0])", f"{MEAN} * 1.0000001", "y[:1].repeat(len(z))"]
)
def test_a_mistake_with_no_model_gets_what_and_when_but_no_how(diagnosed, wrong):
    run, _ = diagnosed("keep-ties", "knnRegress", {MEAN: wrong})
    assert run.findings
    assert all(finding.what and finding.when and not finding.how for finding in run.findings)


def test_a_cause_must_also_fit_the_calls_that_pass(diagnosed):
    sometimes = f"{MEAN} if len(x) % 3 else near @ y / max(k, 1)"
    run, _ = diagnosed("keep-ties", "knnRegress", {MEAN: sometimes})
    assert run.findings
    assert all(finding.what and finding.when and not finding.how for finding in run.findings)


def test_left_over_state_is_shown_by_a_case_that_fails_alone(diagnosed):
    edits = {
        "    near = neighbours_of(z, x, k)\n    return _divide(near @ y": CACHED,
        "Array = ": "_SEEN = {}\nArray = ",
    }
    run, _ = diagnosed("keep-ties", "knnRegress", edits)
    (finding,) = run.findings
    assert finding.code == "state-left-over"
    assert finding.outcomes[0].index > 0
    assert "--only" in Report(run, ("knncheck", "run")).again(finding.outcomes[0])


@pytest.mark.parametrize(
    "answer", ["None", "'text'", "[[1], 2]", "{'a': 1}", "[np.nan] * len(z)", "[10**400]"]
)
def test_answers_of_any_shape_are_diagnosed_without_error(diagnosed, answer):
    run, _ = diagnosed("keep-ties", "knnRegress", {MEAN: answer})
    assert run.findings
    assert all(finding.what and finding.when and not finding.how for finding in run.findings)
