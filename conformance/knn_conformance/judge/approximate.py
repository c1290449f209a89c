"""What still holds of an index that declares `min_recall` or `distance_error`."""

import math
from collections.abc import Sequence
from typing import Any

from knn_conformance.answers import derive, match
from knn_conformance.answers.index import as_generic
from knn_conformance.answers.matching.mismatch import Mismatch, every_row
from knn_conformance.answers.matching.values import a_list, numbers_like, shown
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.guest.recipes import held
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Role
from knn_reference.index import Id
from knn_reference.metrics import parse_metric

POOL = 100
"""Recall is judged on each call that has this many queries."""
STANDARD_ERRORS = 4


class ApproximateJudge:
    """For one history. The ids of each result have been checked: they are alive, match, and differ."""

    def __init__(self, declaration: Declaration) -> None:
        self._min_recall, self._error = declaration.min_recall, declaration.distance_error
        self._generic = as_generic(declaration)
        self._diameter = 0.0

    def see(self, points: Any, metric: Any) -> None:
        """A quantiser's error goes by the range of all that it has been given."""
        if self._error:
            measure = parse_metric(metric)
            kind, vectors = metric_kind(measure.name), np.array(points, float)[:, None]
            across = (1.0,) if kind.is_from_one else (abs(kind.plain(v, -v, measure)[0, 0]) for v in vectors)
            self._diameter = max(self._diameter, *across)

    def judge(self, call: Call, ids: Sequence[Id], result: dict[str, Any]) -> bool:
        """True if nothing is missed. `call` is generic's, and `result` is by row. Raises Mismatch."""
        arrays = {
            role.argument: held(call.given(role))
            for role in (Role.QUERIES, Role.ROWS)
            if not call.is_tailored
        }
        plain = PlainProgram(Call(call.op, call.written | arrays), self._generic)
        lists, reported = result["indices"], result["distances"]
        if reported is not None:
            a_list(reported, "distances", len(lists))
        slack, k = (self._error or 0) * self._diameter, call.given(Role.K)
        found, wanted = np.zeros(len(lists)), np.zeros(len(lists))

        def judge_query(query: int) -> None:
            rows, distances = lists[query], plain.distances[query]
            if k is not None and len(rows) > k:
                raise Mismatch(f"the query returns {len(rows)} ids, but k is {k}", "rows", len(rows) - k)
            got = None if reported is None else numbers_like(reported[query], rows, f"distances[{query}]")
            self._judge_listed(plain, query, [ids[row] for row in rows], rows, got, slack)
            found[query], wanted[query] = _found(plain, distances, rows, slack)
            if self._min_recall is None and found[query] < wanted[query]:
                missed = f"{wanted[query] - found[query]:.0f} of the rows that it must find"
                detail = f"the query lacks {missed}, even with distances that are off by {slack:.3g}"
                raise Mismatch(detail, "rows", wanted[query] - found[query])

        every_row(len(lists), judge_query)
        if self._min_recall is not None and np.count_nonzero(wanted) >= POOL:
            self._require_recall(found[wanted > 0] / wanted[wanted > 0], len(ids), self._min_recall)
        return bool((found == wanted).all())

    def _judge_listed(
        self, plain: PlainProgram, query: int, names: list[Id], rows: list[int], got: Any, slack: float
    ) -> None:
        """The rows that it did return are in order or within the radius, each with its own distance."""
        own, radius = plain.distances[query, rows], plain.call.given(Role.RADIUS)
        allowed = slack + plain.error(own)
        is_ordered = (radius is not None and plain.declaration.radius_order == "any") or (
            (np.maximum.accumulate(own) - own <= 2 * slack).all() and (got is None or got == sorted(got))
        )
        is_placed = is_ordered
        if radius is not None:
            rounded = radius + plain.error(np.array(radius)) * bool(slack)
            is_placed &= (own <= radius + slack).all() and max(got or [radius]) <= rounded
        errors = np.zeros(len(rows)) if got is None else np.nan_to_num(np.abs(got - own), nan=math.inf)
        if is_placed and (errors <= allowed).all():
            return
        if not slack:
            self._judge_exactly(plain, query, names, rows, got)
        elif not is_placed:
            how = "are not all within the radius" if is_ordered else "are not nearest first"
            raise Mismatch(
                f"the query returns {shown(names)}, which {how}", "rows" if is_ordered else "order"
            )
        else:
            worst = int(errors.argmax())
            detail = f"the distance of {shown(names[worst])} should be {own[worst]:.6g} within {slack:.3g}"
            raise Mismatch(f"{detail}, not {got[worst]!r}", "distances", float(errors[worst]), slack)

    def _judge_exactly(
        self, plain: PlainProgram, query: int, names: list[Id], rows: list[int], got: Any
    ) -> None:
        """As generic's call on the returned rows alone, all of which it must then select."""
        arrays = {Role.QUERIES: plain.given(Role.QUERIES)[[query]], Role.ROWS: plain.given(Role.ROWS)[rows]}
        if self._generic.arithmetic == "wide":  # Its error depends on the other rows too.
            corners = plain.given(Role.ROWS).min(axis=0), plain.given(Role.ROWS).max(axis=0)
            arrays[Role.QUERIES] = np.vstack([arrays[Role.QUERIES], *filter(np.any, corners)])
        alone = plain.call.giving({role: array.tolist() for role, array in arrays.items()})
        expectation = derive(alone, self._generic)
        if "unclaimed" in expectation:
            return
        lists = [list(range(len(rows))), *expectation["indices"][1:]]
        distances = None if got is None else [got, *expectation["nearest"][1:]]
        try:
            match(alone, expectation, {"indices": lists, "distances": distances}, self._generic)
        except Mismatch as mismatch:
            told = {"order": "which are not nearest first", "rows": "which are not all within the radius"}
            if mismatch.part in told and "ascend" not in mismatch.detail:
                mismatch.detail = f"the query returns {shown(names)}, {told[mismatch.part]}"
            mismatch.detail = mismatch.detail.replace("distances[0]", f"distances[{query}]")
            raise

    @staticmethod
    def _require_recall(recalls: Array, rows: int, least: float) -> None:
        # A query's recall lies between 0 and 1, so with a mean of `least` it can vary no more than this.
        # Among few rows the queries are not independent: one row that is out of reach spoils them all.
        margin = STANDARD_ERRORS * math.sqrt(least * (1 - least) / min(len(recalls), rows))
        if recalls.mean() < least - margin:
            detail = (
                f"recall is {recalls.mean():.3f} over {len(recalls)} queries, and min_recall is {least:g}"
            )
            raise Mismatch(detail, "recall", float(least - recalls.mean()), margin)


def _found(plain: PlainProgram, distances: Array, rows: list[int], slack: float) -> tuple[int, int]:
    """How many of the places that the query should fill are rightly filled, and how many there are.

    A row that ties with the k-th counts only for a place that no nearer row should have.
    """
    k, own = plain.call.given(Role.K), distances[rows]
    if k is None:
        radius = plain.call.given(Role.RADIUS)
        inside = radius - slack - 2 * plain.error(np.array(radius)) * bool(slack)
        return np.count_nonzero(own <= inside), np.count_nonzero(distances <= inside)  # type: ignore[return-value]
    places = min(k, len(distances))
    last = np.partition(distances, places - 1)[places - 1]
    doubt = 2 * (slack + plain.error(last))
    nearer, tied = np.count_nonzero(own < last - doubt), np.count_nonzero(np.abs(own - last) <= doubt)
    return int(nearer + min(tied, places - np.count_nonzero(distances < last - doubt))), places
