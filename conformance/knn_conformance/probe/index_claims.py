"""An index's first history, its operations, and `min_rows`, `ids`, `filters` and `reuse_ids`."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import product

from knn_conformance.errors import KnncheckError
from knn_conformance.guest.number_types import REAL, VALUE_TYPES
from knn_conformance.metrics import metric_kind
from knn_conformance.probe.calls import DIMENSIONS, call_of, plainness, scattered
from knn_conformance.probe.candidate import is_declined, is_right
from knn_conformance.probe.histories import SEARCH, ProbedIndex, creation, step
from knn_conformance.probe.observations import KeyEvidence, Status
from knn_conformance.results import Outcome, Verdict
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import INDEX, Role, operations_of

MAIN = [name for name, operation in operations_of(INDEX).items() if operation.main]
_MOST_FIRST_ROWS = 1100
_USUAL_DIMENSIONS = (2, 8, 128)
"""Where a large first `add` and the small types are tried."""


def _search(probed: ProbedIndex, k: int = 1) -> Call:
    return call_of(SEARCH, scattered(probed.setup, seed=1, k=k, queries=12), probed.setup)


def _tried(probed: ProbedIndex, call: Call, **keys: object) -> Outcome:
    """Rounding plays no part."""
    asked_as = probed.declaration.precision
    return probed.declined(call) or probed.leniently(call, asked_as, precision="float32", **keys)


def find_first_history(probed: ProbedIndex) -> None:
    """Adopt the first arguments that it gets right or, failing that, answers at all."""
    name, present = probed.candidate.name, probed.candidate.present
    if lacking := [op for op in MAIN if present is not None and op not in present]:
        raise KnncheckError(f"{name} lacks {', '.join(lacking)}", f"an index needs {', '.join(MAIN)}")
    declared, refusals = probed.declared, []
    kinds = [declared["ids"]] if "ids" in declared else ["int32", "text"]
    metrics = sorted(
        probed.values("metrics"), key=lambda name: (name != probed.setup.metric, plainness(name))
    )
    for dimensions, rows, precision in _first_sizes(probed):
        probed.least_rows, probed.keys["precision"], answered = rows, precision, []
        sizes = declared.get("dimensions", DIMENSIONS)
        suited = [metric for metric in metrics if dimensions in metric_kind(metric).widths_among(sizes)]
        for values, kind, metric in product(_value_types(probed, dimensions, rows), kinds, suited):
            probed.use_ids(kind)
            probed.adopt(dimensions=dimensions, metric=metric, values=values)
            outcome = probed.declined(creation(probed.setup)) or _tried(probed, _search(probed))
            if is_right(outcome):
                return
            if is_declined(outcome):
                refusals.append(f"{outcome.call.op}: {outcome.detail}")
            else:
                answered.append((kind, probed.setup))
        if answered:
            kind, probed.setup = answered[0]
            probed.use_ids(kind)
            return
    raise KnncheckError(
        f"{name} answers no {INDEX} call, so there is nothing to probe", next(iter(refusals), None)
    )


def _value_types(probed: ProbedIndex, dimensions: int, rows: int) -> Sequence[str]:
    """Small types are tried at a few sizes only, or a broken index would be asked for minutes."""
    declared = probed.declared
    if "values" in declared:
        return [declared["values"]]
    is_usual = dimensions in declared.get("dimensions", _USUAL_DIMENSIONS) and rows == declared.get(
        "min_rows", 1
    )
    return VALUE_TYPES if is_usual else [REAL]


def _first_sizes(probed: ProbedIndex) -> Iterator[tuple[int, int, str]]:
    """Dimensions, rows and precision, the plainest first."""
    declared, precisions = probed.declared, KEYS["precision"].by_strictness
    for size in sorted(declared.get("dimensions", DIMENSIONS), key=lambda size: (size == 1, size)):
        may_train = "min_rows" not in declared and size in declared.get("dimensions", _USUAL_DIMENSIONS)
        rows = [declared.get("min_rows", 1), *[_MOST_FIRST_ROWS] * may_train]
        yield from product([size], rows, [declared["precision"]] if "precision" in declared else precisions)


def find_operations(probed: ProbedIndex) -> None:
    """A program that does not list its operations has those that it answers. The fixtures judge them."""
    known, declared, present = (
        operations_of(INDEX),
        probed.declared.get("operations"),
        probed.candidate.present,
    )
    search = _search(probed)
    given = {
        Role.IDS: probed.ids(1),
        Role.ROWS: search.given(Role.ROWS)[:1],
        Role.TAGS: [0],
        Role.WHERE: None,
    }
    given |= {Role.QUERIES: search.given(Role.QUERIES), Role.RADIUS: 1.0}

    def answers(op: str) -> bool:
        outcome = probed.declined(probed.history(search, step(op, *map(given.get, known[op].roles))))
        return not outcome or outcome.call.op != op

    if present is None:
        present = tuple(declared or (op for op in known if op in MAIN or answers(op)))
    absent = [op for op in known if op not in present]
    verb = "answers" if probed.candidate.present is None else "has"
    evidence = [KeyEvidence(f"it {verb} no {', '.join(absent)}" if absent else f"it {verb} them all")]
    if missing := [op for op in declared or () if op in absent]:
        evidence.append(KeyEvidence(f"it declares {', '.join(missing)}, which it lacks"))
    value = declared or [op for op in known if op in present]
    probed.record("operations", value, Status.NOTHING_FITS if missing else Status.FOUND, evidence)
    probed.experiments.clear()  # Arguments that were only tried are no claim.


def find_min_rows(probed: ProbedIndex) -> None:
    def refusal(rows: int) -> Outcome | None:
        return probed.declined(probed.history(_search(probed), rows=rows))

    declared = probed.declared.get("min_rows")
    if declared and not refusal(declared):
        probed.record("min_rows", None, Status.FOUND, [KeyEvidence(f"it answers on {declared:,} rows")])
    elif not (refusal(0) or refusal(1)):
        probed.record("min_rows", None, Status.FOUND, [KeyEvidence("it answers on one row, and on none")])
    else:
        enough = max(probed.least_rows, len(_search(probed).given(Role.ROWS)))
        least = probed.least_rows = bisect_left(range(enough), True, lo=1, key=lambda n: not refusal(n))
        text = f"it answers after a first add of {least:,}, but not of {least - 1:,}"
        probed.record("min_rows", least, Status.FOUND, [KeyEvidence(text, refusal(least - 1))])


def find_ids(probed: ProbedIndex) -> None:
    """Only int32 is owed by default, so losing a larger id or a text one is no fault."""
    search = _search(probed, probed.k(3))
    kinds = ("int64", "int32", "text")
    outcomes = {kind: _tried(probed, probed.history(search, ids=kind), ids=kind) for kind in kinds}
    right = [kind for kind in kinds if is_right(outcomes[kind])]
    if not right:
        probed.unobserved("ids", "it fails the same history with each kind")
        return
    best = probed.declared["ids"] if probed.declared.get("ids") in right else right[0]
    evidence = [KeyEvidence(f"right: {', '.join(right)}")]
    evidence += [KeyEvidence(f"not {kind}", outcomes[kind]) for kind in kinds[: kinds.index(right[0])]]
    probed.record("ids", best, Status.FOUND, evidence)


def find_filters(probed: ProbedIndex) -> None:
    search = _search(probed, probed.k(2))
    calls = [probed.history(search, where={"tags": [tag]}) for tag in (0, 1)]
    failures = [outcome for call in calls if not is_right(outcome := _tried(probed, call))]
    wrong = [outcome for outcome in failures if outcome.verdict is Verdict.WRONG]
    if not failures:
        probed.record("filters", True, Status.FOUND, [KeyEvidence("right under two filters")])
    elif not wrong:
        probed.record("filters", False, Status.FOUND, [KeyEvidence("filters: refused", failures[0])])
    elif all(repr(probed.ask(call).result) == repr(probed.ask(search).result) for call in calls):
        probed.record("filters", False, Status.FOUND, [KeyEvidence("ignored: it answers as with no filter")])
    elif not is_right(_tried(probed, search)):
        probed.unobserved("filters", "it fails the same query with no filter")
    else:
        probed.record("filters", True, Status.NOTHING_FITS, [KeyEvidence("answered wrongly", wrong[0])])


def find_reuse_ids(probed: ProbedIndex) -> None:
    if "remove" not in (probed.candidate.present or probed.declaration.claimed_operations):
        probed.unobserved("reuse_ids", "it has no remove")
        return
    search = _search(probed)
    old, *_, new = probed.ids(max(len(search.given(Role.ROWS)), probed.least_rows) + 1)

    def after_adding(name: object) -> Outcome:
        add = step("add", [name], search.given(Role.QUERIES)[:1], [0])
        return _tried(probed, probed.history(search, step("remove", [old]), add))

    if not is_right(after_adding(new)):
        probed.unobserved("reuse_ids", "it fails the same history with a new id")
    elif is_right(again := after_adding(old)):
        probed.record("reuse_ids", True, Status.FOUND, [KeyEvidence("a removed id can be added again")])
    else:
        evidence = KeyEvidence("it fails when a removed id is added again, and not with a new one", again)
        probed.record("reuse_ids", False, Status.FOUND, [evidence])
