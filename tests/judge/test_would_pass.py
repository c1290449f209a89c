"""A key is offered only where the same calls are still asked, and it accounts for the error."""

import pytest

from knn_conformance.judge.runner import run_cases

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SEARCH = "    return _take(_order(d, k), d, k)\n"
HITS = "np.flatnonzero(row <= r)"
VOTES = "(w * (voters == label)).sum(axis=1)"
SQUARES = "        total += np.subtract.outer(z_column, x_column) ** 2\n"
TOTAL = "    return total\n"
FAR = "(np.abs(x).min() > 1e6) * np.arange(len(x))"
PLAIN = {"metrics": "euclidean", "weights": "uniform", "scales": False}
BY_LARGEST = """    gaps = np.abs(z[:, None] - x * 1.0)
    most = gaps.max(axis=2)
    return (most * np.linalg.norm(gaps / (most + (most == 0))[..., None], axis=2)) ** 2
"""


@pytest.mark.parametrize(
    ("operation", "edits", "declared"),
    [
        ("radius", {HITS: f"np.delete({HITS}, slice(256, 257))"}, {}),
        pytest.param("classify", {VOTES: f"{VOTES} % 256"}, {}, marks=pytest.mark.sweep),
        ("search", {SEARCH: f"    assert k < 5\n{SEARCH}"}, {}),
        ("search", {SEARCH: f"    d = d + {FAR}\n{SEARCH}"}, {}),
        ("search", {}, {"range": "full"}),
    ],
    ids=["lost-hit", "byte-counter", "refused-k", "wrong-far-out", "overflow"],
)
def test_no_key_is_offered_that_only_drops_the_call_or_swallows_any_error(
    diagnosed, operation, edits, declared
):
    run, _ = diagnosed("generic", operation, edits, **PLAIN, **declared)
    assert run.findings
    assert not any(finding.would_pass for finding in run.findings)


def test_every_call_that_a_key_is_offered_for_is_asked_and_passes_under_it(diagnosed):
    run, candidate = diagnosed("keep-ties", "knnRegress", {TOTAL: "    return total.astype('f')\n"})
    offered, *others = run.findings
    assert offered.would_pass == {"precision": "float32"}
    assert {(other.code, bool(other.would_pass)) for other in others} == {(offered.code, False)}
    cases = {outcome.case.id: outcome.case for outcome in offered.outcomes}
    again = run_cases(candidate, run.declaration.replace(**offered.would_pass), list(cases.values()))
    right = {(outcome.case.id, outcome.index) for outcome in again.outcomes if outcome.verdict.is_right}
    assert {(outcome.case.id, outcome.index) for outcome in offered.outcomes} <= right
    for other in others:
        cases = {outcome.case.id: outcome.case for outcome in other.outcomes}
        again = run_cases(candidate, run.declaration.replace(**offered.would_pass), list(cases.values()))
        assert ("does not make these pass" if again.failures else "are not asked") in other.cause


def test_a_rounding_is_offered_where_it_gives_the_same_answers(diagnosed):
    run, _ = diagnosed("keep-ties", "neighboursOf", {TOTAL: BY_LARGEST})
    assert [(f.code, f.would_pass) for f in run.findings] == [("rescaled-norm", {"arithmetic": "rescaled"})]
