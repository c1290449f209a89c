"""`dimensions` and `max_k`: the sizes that a candidate refuses. A wrong answer is a fault, not a limit."""

from bisect import bisect_left
from dataclasses import replace

from knn_conformance.probe.bench import Bench
from knn_conformance.probe.model import Evidence, Status
from knn_conformance.probe.scenes import MOST_SAMPLES, Scene, is_among_rows, is_specified, scattered
from knn_conformance.results import Outcome
from knn_conformance.spec.operations import ID_ORDER

DIMENSIONS = (*range(1, 34), 48, 50, 64, 96, 100, 128, 200, 256, 300, 384, 512, 768, 1024, 1536)
_SAMPLED_DIMENSIONS = (1, 2, 3, 5, 16, 31, 100, 1536)
_LARGEST_K = 1100
_LARGEST_K_AMONG_ROWS = 130
_LARGEST_ID_ORDER_K = 64


def find_dimensions(bench: Bench) -> None:
    ops = bench.ops("x") + bench.ops("a")
    if bench.setup.metric == "precomputed":
        ops = [op for op in ops if op not in bench.ops("metric")]
    if not ops:
        bench.unobserved("dimensions", "none of its operations takes points of any length")
        return

    def refusal(size: int) -> Outcome | None:
        setup = replace(bench.setup, dimensions=size)
        calls = bench.calls(ops, [scattered(setup, seed=2, rows=6, queries=1)], setup)
        return next(filter(None, map(bench.declined, calls)), None)

    sizes = [size for size in DIMENSIONS if is_specified(ops[0], replace(bench.setup, dimensions=size))]
    sampled = [size for size in sizes if size in _SAMPLED_DIMENSIONS or size == sizes[-1]]
    if not any(map(refusal, sampled)):
        answers = Evidence(f"it answers in {', '.join(map(str, sampled))} dimensions")
        bench.record("dimensions", None, Status.FOUND, [answers])
        return
    refusals = {size: outcome for size in sizes if (outcome := refusal(size))}
    accepted = [size for size in sizes if size not in refusals]
    if accepted and bench.setup.dimensions not in accepted:
        bench.adopt(dimensions=accepted[-1])
    text = f"it declines {len(refusals)} of {len(sizes)} sizes from 1 to {sizes[-1]:,}"
    status = Status.FOUND if accepted else Status.NOTHING_FITS
    bench.record("dimensions", accepted or None, status, [Evidence(text, refusals[min(refusals)])])


def find_max_k(bench: Bench) -> None:
    ops = bench.ops("k")
    if not ops:
        bench.unobserved("max_k", "none of its operations takes k")
        return
    largest = max(_largest_k(bench, op) for op in ops)
    limits = [limit for op in ops if (limit := _limit(bench, op))]
    if limits:
        k, outcome = min(limits, key=lambda limit: limit[0])
        bench.record("max_k", k, Status.FOUND, [Evidence(f"it answers k = {k}, but not {k + 1}", outcome)])
    else:
        bench.record(
            "max_k", None, Status.FOUND, [Evidence(f"it declines no k that was tried, up to {largest:,}")]
        )


def _largest_k(bench: Bench, op: str) -> int:
    if bench.keys["profile"] == ID_ORDER:
        return _LARGEST_ID_ORDER_K
    return _LARGEST_K_AMONG_ROWS if is_among_rows(op) else _LARGEST_K


def _limit(bench: Bench, op: str) -> tuple[int, Outcome] | None:
    def refusal(k: int, rows: int | None = None) -> Outcome | None:
        count = MOST_SAMPLES if bench.keys["profile"] == ID_ORDER else rows or k + 1
        scene = Scene(bench.setup.line([0.25]), bench.setup.line(range(1, count + 1)), k)
        return next(filter(None, map(bench.declined, bench.calls([op], [scene]))), None)

    largest = _largest_k(bench, op)
    if not refusal(largest):
        return None
    refused = next(k for k in (*(2**n for n in range(1, largest.bit_length())), largest) if refusal(k))
    first = bisect_left(range(refused), True, lo=refused // 2 + 1, key=lambda k: bool(refusal(k)))
    outcome = refusal(first)
    is_about_rows = refusal(1, rows=first + 1)
    return (first - 1, outcome) if outcome and not is_about_rows else None
