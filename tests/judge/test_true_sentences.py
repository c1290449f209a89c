"""What a finding says holds for every call that it covers."""

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SEARCH = "    return _take(_order(d, k), d, k)\n"
ROOT = "total ** (1 / p)"
GUARD = "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)\n"
LENGTHS = "np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))"
COSINE = "np.clip(1 - z @ x.T / lengths, 0, 2)"
PLAIN = {"metrics": "euclidean", "scales": False}


def ranked_by(key):
    return {SEARCH: f'    return {{"indices": np.argsort({key}, axis=1, kind="stable")[:, :k]}}\n'}


def only_finding(run):
    (finding,) = run.findings
    return finding


@pytest.mark.parametrize(
    ("guarded", "code", "rule"),
    [
        ("d + 1e-8", "weight-epsilon-added", "add:1e-08"),
        ("d.clip(1e-10)", "weight-divisor-floored", "floor:1e-10"),
    ],
)
def test_a_guard_that_shows_in_few_votes_gets_its_cause_and_key(diagnosed, guarded, code, rule):
    edits = {GUARD: f"    return 1 / ({guarded})\n"}
    finding = only_finding(diagnosed("generic", "classify", edits, weights="inverse", **PLAIN)[0])
    assert (finding.code, finding.would_pass) == (code, {"zero_distance": rule})


def test_a_constant_that_only_choices_show_is_not_stated_exactly(diagnosed):
    edits = {GUARD: "    return 1 / (d + 3e-7)\n"}
    finding = only_finding(diagnosed("generic", "classify", edits, weights="inverse", **PLAIN)[0])
    assert finding.cause.startswith("about 1e-07 is added")


@pytest.mark.parametrize(("decimals", "words"), [(0, "0 decimals"), (1, "1 decimal"), (2, "2 decimals")])
def test_decimals_are_counted_rightly(diagnosed, decimals, words):
    finding = only_finding(diagnosed("generic", "search", ranked_by(f"d.round({decimals})"), **PLAIN)[0])
    assert (finding.code, finding.how.text.endswith(f"to {words}")) == ("comparison-rounded", True)


def test_a_coarser_rounding_is_not_taken_for_one_that_explains_part_of_it(diagnosed):
    run, _ = diagnosed("generic", "search", ranked_by("(4 * d).round()"), **PLAIN)
    assert not any(finding.how for finding in run.findings)


def test_a_missing_root_is_not_called_a_square(diagnosed):
    run, _ = diagnosed("generic", "search", {ROOT: "total"}, metrics="minkowski", scales=False)
    assert (run.findings[0].code, "square" in run.findings[0].cause) == ("root-not-taken", False)


def test_no_logarithm_is_blamed_where_there_is_none(diagnosed):
    edits = {"np.exp(log_kde(z, x, h))": "np.logaddexp(np.exp(log_kde(z, x, h)), np.log(1e-12))"}
    assert "logarithm-epsilon-added" not in [f.code for f in diagnosed("generic", "kde", edits)[0].findings]


def test_a_refusal_of_large_input_is_called_a_refusal(diagnosed):
    run, _ = diagnosed("generic", "search", {SEARCH: f"    assert len(x) < 500\n{SEARCH}"}, **PLAIN)
    assert (only_finding(run).code, only_finding(run).cause) == (
        "when-large",
        "valid input is refused, seen only with 500 or more rows",
    )


@pytest.mark.parametrize(
    ("lengths", "code"),
    [
        ("np.linalg.norm(x, axis=1)", "cosine-query-not-normalised"),
        ("np.linalg.norm(z, axis=1)[:, None]", "cosine-rows-not-normalised"),
    ],
)
def test_a_cosine_that_normalises_one_side_is_named(diagnosed, lengths, code):
    edits = {LENGTHS: lengths, COSINE: "1 - z @ x.T / lengths"}
    assert only_finding(diagnosed("generic", "search", edits, metrics="cosine")[0]).code == code
