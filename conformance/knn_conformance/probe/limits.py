"""The sizes that a candidate declines: `dimensions`, `max_k`, `max_rows` and `min_rows`."""

from bisect import bisect_left
from dataclasses import replace

from knn_conformance.probe import index_claims
from knn_conformance.probe.calls import (
    DIMENSIONS,
    MOST_SAMPLES,
    Arrangement,
    has_density_guard,
    is_specified,
    is_within,
    scattered,
)
from knn_conformance.probe.candidate import ProbedCandidate
from knn_conformance.probe.histories import ProbedIndex
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome
from knn_conformance.spec.exclusions import ABOVE_DIMENSIONS, fewest_rows
from knn_conformance.spec.operations import ID_ORDER, Role

_EVERY_SIZE_UP_TO = 33
_SAMPLED_DIMENSIONS = (1, 2, 3, 5, 16, 31, 100, 1536)
_MOST_DECLARED = 20
_WIDEST_WITH_AS_MANY_ROWS = 128
_WIDEST_UNDER_A_KERNEL = 129
"""Past this a kernel's volume may overflow, which is no limit on dimensions."""
_FIRST_ROWS = 9
"""Those of the first call that each operation answered."""
_LARGEST_K = 1100
_MOST_ROWS = 4097
_LARGEST_K_AMONG_ROWS = 130
_LARGEST_ID_ORDER_K = 64


def find_dimensions(probed: ProbedCandidate) -> None:
    ops = probed.ops(Role.ROWS, Role.FIRST_POINT)
    if probed.setup.kind.is_given:
        ops = [op for op in ops if op not in probed.ops(Role.METRIC)]
    if not ops:
        probed.unobserved("dimensions", "none of its operations takes points of any length")
        return

    def refusal(size: int) -> Outcome | None:
        setup = replace(probed.setup, dimensions=size)
        asked = [op for op in ops if size <= _WIDEST_UNDER_A_KERNEL or op not in probed.ops(Role.KERNEL)]
        calls = probed.calls(asked, [scattered(setup, seed=2, rows=6, queries=1)], setup)
        return probed.first_declined(calls)

    declared = probed.declared.get("dimensions", ())
    sizes = sorted(declared or DIMENSIONS)
    if len(sizes) > len(DIMENSIONS):
        sizes = sorted({sizes[0], sizes[-1], *set(sizes).intersection(DIMENSIONS)})
    if probed.setup.min_rows == ABOVE_DIMENSIONS:  # Each further dimension costs a row too.
        sizes = [size for size in sizes if size <= _WIDEST_WITH_AS_MANY_ROWS] or sizes[:1]
    if probed.ops(Role.METRIC):
        sizes = list(probed.setup.kind.widths_among(sizes))
    sizes = [size for size in sizes if is_specified(ops[0], replace(probed.setup, dimensions=size))]
    sampled = [
        size for size in sizes if size in (*_SAMPLED_DIMENSIONS, sizes[-1], *declared[:_MOST_DECLARED])
    ]
    if not any(map(refusal, sampled)):
        answers = KeyEvidence(f"it answers in {', '.join(map(str, sampled))} dimensions")
        probed.record("dimensions", None, Status.FOUND, [answers])
        return
    refusals = {size: outcome for size in sizes if (outcome := refusal(size))}
    accepted = [size for size in sizes if size not in refusals]
    if not declared and accepted and accepted[-1] < min(refusals) and accepted[-1] >= _EVERY_SIZE_UP_TO:
        first = bisect_left(range(min(refusals)), True, lo=accepted[-1], key=lambda size: bool(refusal(size)))
        accepted = list(range(1, first))
    if accepted and probed.setup.dimensions not in accepted:
        probed.adopt(dimensions=accepted[-1])
    text = f"it declines {len(refusals)} of {len(sizes)} sizes from {sizes[0]:,} to {sizes[-1]:,}"
    if declared and accepted:
        accepted = [size for size in declared if size not in refusals]
    status = Status.FOUND if accepted else Status.NOTHING_FITS
    probed.record("dimensions", accepted or None, status, [KeyEvidence(text, refusals[min(refusals)])])


def find_min_rows(probed: ProbedCandidate) -> None:
    if isinstance(probed, ProbedIndex):
        index_claims.find_min_rows(probed)
        return
    # An outlier factor needs two rows by its definition.
    ops = [op for op in probed.ops(Role.QUERIES) if not has_density_guard(op)]
    if not ops:
        probed.unobserved("min_rows", "none of its operations searches rows for separate queries")
        return

    def refusal(rows: int, dimensions: int = probed.setup.dimensions) -> Outcome | None:
        setup = replace(probed.setup, dimensions=dimensions, min_rows=None)
        calls = probed.calls(ops, [scattered(setup, seed=2, rows=rows, queries=1)], setup)
        return probed.first_declined(calls)

    dimensions, wider = probed.setup.dimensions, probed.dimensions_near(probed.setup.dimensions + 3)
    least = fewest_rows(probed.declared.get("min_rows"), dimensions) or 1
    if not refusal(least):
        text = f"it answers on {least:,} row{'s' * (least > 1)}"
        probed.record("min_rows", None, Status.FOUND, [KeyEvidence(text)])
        return
    enough = max(fewest_rows(probed.setup.min_rows, dimensions), _FIRST_ROWS)
    least = bisect_left(range(enough), True, lo=1, key=lambda rows: not refusal(rows))
    follows = least == dimensions + 1 and refusal(wider, wider) and not refusal(wider + 1, wider)
    probed.adopt(min_rows=ABOVE_DIMENSIONS if follows else least)
    text = f"in {dimensions} dimensions it answers on {least:,} rows, but not on {least - 1:,}"
    probed.record("min_rows", probed.setup.min_rows, Status.FOUND, [KeyEvidence(text, refusal(least - 1))])


def find_max_k(probed: ProbedCandidate) -> None:
    ops = probed.ops(Role.K)
    if not ops:
        probed.unobserved("max_k", "none of its operations takes k")
        return
    largest = max(_largest_k(probed, op) for op in ops)
    limits = [limit for op in ops if (limit := _limit(probed, op))]
    if limits:
        k, outcome = min(limits, key=lambda limit: limit[0])
        probed.record(
            "max_k", k, Status.FOUND, [KeyEvidence(f"it answers k = {k}, but not {k + 1}", outcome)]
        )
    else:
        probed.record(
            "max_k", None, Status.FOUND, [KeyEvidence(f"it declines no k that was tried, up to {largest:,}")]
        )


def find_max_rows(probed: ProbedCandidate) -> None:
    ops = [op for op in probed.ops(Role.QUERIES) if not is_within(op)][:1]
    if not ops:
        probed.unobserved("max_rows", "none of its operations searches rows for separate queries")
        return

    def refusal(rows: int) -> Outcome | None:
        calls = probed.calls(ops, [scattered(probed.setup, seed=2, rows=rows, queries=1)])
        return probed.first_declined(calls)

    largest = min(_MOST_ROWS, probed.keys.get("max_rows") or _MOST_ROWS)
    first = bisect_left(range(largest), True, lo=7, key=lambda n: bool(refusal(n))) if refusal(largest) else 0
    if first and (outcome := refusal(first)):
        text = f"it answers on {first - 1:,} rows, but not on {first:,}"
        probed.record("max_rows", first - 1, Status.FOUND, [KeyEvidence(text, outcome)])
    else:
        probed.record("max_rows", None, Status.FOUND, [KeyEvidence(f"it answers on {largest:,} rows")])


def _largest_k(probed: ProbedCandidate, op: str) -> int:
    if probed.keys["profile"] == ID_ORDER:
        return probed.k(_LARGEST_ID_ORDER_K)
    return probed.k(_LARGEST_K_AMONG_ROWS if is_within(op) else _LARGEST_K)


def _limit(probed: ProbedCandidate, op: str) -> tuple[int, Outcome] | None:
    def refusal(k: int, rows: int | None = None) -> Outcome | None:
        count = MOST_SAMPLES if probed.keys["profile"] == ID_ORDER else rows or k + 1
        points = Arrangement(probed.setup.line([0.25]), probed.setup.line(range(1, count + 1)), k)
        return probed.first_declined(probed.calls([op], [points]))

    largest = _largest_k(probed, op)
    if not refusal(largest):
        return None
    refused = next(k for k in (*(2**n for n in range(1, largest.bit_length())), largest) if refusal(k))
    first = bisect_left(range(refused), True, lo=refused // 2 + 1, key=lambda k: bool(refusal(k)))
    outcome = refusal(first)
    is_about_rows = refusal(1, rows=first + 1)
    return (first - 1, outcome) if outcome and not is_about_rows else None
