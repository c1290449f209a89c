"""The index structures of tools/correct agree with integer brute force, and the judge fails none of them."""

from itertools import islice

import numpy as np
import pytest

from correct import STRUCTURE_DECLARATIONS, STRUCTURES, structure
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.judge.runner import declaration_of, operations_present, run_cases
from knn_conformance.results import Verdict
from support.in_process import InProcess

EXACT = {
    "sqeuclidean": lambda gaps: (gaps**2).sum(axis=-1),
    "manhattan": lambda gaps: gaps.sum(axis=-1),
    "chebyshev": lambda gaps: gaps.max(axis=-1),
}


def whole_rows(kind, count, draw):
    """Small enough that every distance is exact in float32."""
    spread = draw.integers(-200, 200, (count, 3))
    return {
        "repeated": spread[draw.integers(0, 3, count)],
        "sorted": np.sort(spread, axis=0),
        "clustered": spread // 100 * 300 + spread % 5,
        "badly scaled": spread // [1, 50, 400] * [4, 1, 0],
        "wide": draw.integers(0, 3, (count, 20)),
    }[kind]


def agrees_with_brute_force(name, kind, metric, count, k, **declared):
    draw, program = np.random.default_rng(count), structure(name, **declared)
    x = whole_rows(kind, count, draw)
    z = x[draw.integers(0, count, 12)] + draw.integers(-2, 3, (12, x.shape[1]))
    d = EXACT[metric](np.abs(z[:, None] - x))
    found = program.search(z, x, k, {"name": metric})
    assert np.array_equal(found["distances"], np.sort(d)[:, :k])
    assert np.array_equal(found["distances"], np.take_along_axis(d, np.array(found["indices"]), 1))
    assert all(len(set(rows)) == k for rows in found["indices"])
    if declared["ties"] == "first":
        assert np.array_equal(found["indices"], np.argsort(d, kind="stable")[:, :k])
    r = np.sort(d[0])[k]
    within = program.radius(z, x, r, {"name": metric})["indices"]
    assert [sorted(rows) for rows in within] == [list(np.flatnonzero(line <= r)) for line in d]


def judged(name, declared, seed, count):
    program = structure(name, **declared)
    # Most fresh cases are small, and would otherwise fit in one leaf, cell or shard.
    vars(program).update(leaf_size=2, rows_per_cell=1, shard_size=7)
    candidate = InProcess(program)
    declaration = declaration_of(candidate)
    cases = fresh_cases(declaration, operations_present(candidate, declaration), seed)
    run = run_cases(candidate, declaration, islice(cases, count))
    assert [(declared, outcome.case.id, outcome.detail) for outcome in run.failures] == []
    assert run.counts[Verdict.PASS] > 0


@pytest.mark.parametrize("name", STRUCTURES)
def test_ties_go_to_the_first_rows_across_leaves_and_shards(name):
    agrees_with_brute_force(name, "clustered", "sqeuclidean", 1100, 40, ties="first")


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_row_is_left_out_by_its_index(name):
    x = whole_rows("repeated", 200, np.random.default_rng(0))
    d = EXACT["manhattan"](np.abs(x[:, None] - x)) + 10**6 * np.eye(len(x), dtype=int)
    found = structure(name, ties="first").search_self(x, 3, {"name": "manhattan"})
    assert np.array_equal(found["indices"], np.argsort(d, kind="stable")[:, :3])


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_few_fresh_cases_pass(name):
    judged(name, {}, 0, 8)


@pytest.mark.sweep
@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("kind", ["repeated", "sorted", "clustered", "badly scaled", "wide"])
def test_awkward_rows_agree_with_brute_force(name, kind):
    agrees_with_brute_force(name, kind, "sqeuclidean", 9000, 300, ties="first")
    agrees_with_brute_force(name, kind, "manhattan", 3000, 1, ties="any", arithmetic="rescaled")
    agrees_with_brute_force(name, kind, "chebyshev", 2049, 10, ties="first", precision="float32")


@pytest.mark.sweep
@pytest.mark.parametrize("name", STRUCTURES)
def test_fresh_cases_pass_under_every_declaration(name):
    for seed, declared in enumerate(STRUCTURE_DECLARATIONS):
        judged(name, declared, seed, 25)
