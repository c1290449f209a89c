"""Hypotheses about the fields of id-order's result."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import (
    DECIMALS,
    EPSILONS,
    Hypothesis,
    hypothesis,
    series,
)
from knn_conformance.diagnosis.situation import Situation
from knn_reference.id_order import id_key

Derived = dict[str, Any]


def _chosen(derived: Derived) -> list[dict[str, Any]]:
    return [row for row in derived["rows"] if row["selected"]]


def _in_input_order(names: list[str], s: Situation) -> list[str]:
    return [sample.id for sample in s.sheet.samples if sample.id in names]


def _sharing(fields: str, derived: Derived, s: Situation) -> list[str]:
    return _alike(lambda row: tuple(row[field] for field in fields.split()), derived)


def _sharing_as(change: Callable[[float], Any], derived: Derived, s: Situation) -> list[str]:
    return _alike(lambda row: (change(row["x"]), change(row["y"])), derived)


def _sharing_offset(derived: Derived, s: Situation) -> list[str]:
    return _alike(lambda row: (row["x"] - s.z[0, 0], row["y"] - s.z[0, 1]), derived)


def _adjacent_duplicates(derived: Derived, s: Situation) -> list[str]:
    return [row["id"] for row in _in_runs(derived)]


def _once_adjacent(derived: Derived, s: Situation) -> list[str]:
    places = {(row["x"], row["y"]) for row in _in_runs(derived)}
    return [row["id"] for row in derived["rows"] if (row["x"], row["y"]) in places]


def _in_runs(derived: Derived) -> list[dict[str, Any]]:
    runs = (list(run) for _, run in groupby(derived["rows"], lambda row: (row["x"], row["y"])))
    return [row for run in runs if len(run) > 1 for row in run]


def _tied_unless_alike(fields: str, derived: Derived, s: Situation) -> bool:
    return bool(derived["boundaryTie"]) and not _sharing(
        fields, {"rows": derived["rows"][s.k - 1 : s.k + 1]}, s
    )


def _in_units(unit_of: Callable[[Any, Situation], Any], derived: Derived, s: Situation) -> Any:
    return _averaged(lambda y: (unit := unit_of(y, s)) * (y / unit).mean(), derived, s)


def _alike(key: Callable[[dict[str, Any]], Any], derived: Derived) -> list[str]:
    counts = Counter(map(key, derived["rows"]))
    return [row["id"] for row in derived["rows"] if counts[key(row)] > 1]


def _later_duplicates(derived: Derived, s: Situation) -> list[str]:
    places = [(row["x"], row["y"]) for row in derived["rows"]]
    return [row["id"] for rank, row in enumerate(derived["rows"]) if places[rank] in places[:rank]]


def _tied_at(offset: int, derived: Derived, s: Situation) -> bool:
    d, place = [row["distance"] for row in derived["rows"]], s.k + offset
    return s.k <= len(d) and 0 < place < len(d) and d[place - 1] == d[place]


def _tied_as_singles(derived: Derived, s: Situation) -> bool:
    return bool(
        _tied_at(0, {"rows": [{"distance": np.float32(row["distance"])} for row in derived["rows"]]}, s)
    )


def _tied_with_any(derived: Derived, s: Situation) -> bool:
    return s.k < len(s.x) and (derived["boundaryTie"] or _tied_at(-1, derived, s))


def _nearly_tied(absolute: float, relative: float, derived: Derived, s: Situation) -> Derived:
    pair = [row["distance"] for row in derived["rows"][s.k - 1 : s.k + 1]]
    return {"boundaryTie": len(pair) == 2 and pair[1] - pair[0] <= absolute + relative * pair[1]}


def _rounded_duplicates(decimals: int, derived: Derived, s: Situation) -> Derived:
    return {"duplicateIds": _sharing_as(partial(round, ndigits=decimals), derived, s)}


def _with_shared_ranks(derived: Derived, s: Situation) -> list[dict[str, Any]]:
    d = [row["distance"] for row in derived["rows"]]
    return [row | {"rank": d.index(row["distance"]) + 1} for row in derived["rows"]]


def _with_ties_flagged(derived: Derived, s: Situation) -> list[dict[str, Any]]:
    farthest = max((row["distance"] for row in _chosen(derived)), default=-1)
    return [row | {"selected": row["distance"] <= farthest} for row in derived["rows"]]


def _averaged(average: Callable[[Any], Any], derived: Derived, s: Situation) -> Any:
    return float(average(np.array([row["target"] for row in _chosen(derived)]))) if _chosen(derived) else None


_FIELD_MISTAKES: list[tuple[str, str, str, Callable[[Derived, Situation], Any]]] = [
    (
        "votes",
        "classification",
        "gives a tied vote to B",
        lambda d, s: "B" if d["voteTie"] else d["classification"],
    ),
    (
        "votes",
        "classification",
        "gives a tied vote to the nearest row",
        lambda d, s: d["rows"][0]["category"] if d["voteTie"] else d["classification"],
    ),
    (
        "votes",
        "classification",
        "is null on a tied vote",
        lambda d, s: None if d["voteTie"] else d["classification"],
    ),
    ("k", "classification", "is A when k exceeds the samples", lambda d, s: d["classification"] or "A"),
    ("k", "regression", "is 0 when k exceeds the samples", lambda d, s: d["regression"] or 0),
    ("k", "voteTie", "is true when k exceeds the samples", lambda d, s: d["voteTie"] or not d["selectedIds"]),
    (
        "votes",
        "votes",
        "leaves out a category with no votes",
        lambda d, s: [v for v in d["votes"] if v["count"]],
    ),
    (
        "votes",
        "votes",
        "is sorted by count",
        lambda d, s: sorted(d["votes"], key=lambda vote: -vote["count"]),
    ),
    ("field", "boundaryTie", "compares the rows ranked k - 1 and k", partial(_tied_at, -1)),
    ("field", "boundaryTie", "compares the rows ranked k + 1 and k + 2", partial(_tied_at, 1)),
    (
        "field",
        "boundaryTie",
        "is true for a tie on either side of rank k",
        lambda d, s: d["boundaryTie"] or _tied_at(-1, d, s),
    ),
    ("field", "boundaryTie", "is false when the two rows coincide", partial(_tied_unless_alike, "x y")),
    (
        "field",
        "boundaryTie",
        "is false when the two rows share a category",
        partial(_tied_unless_alike, "category"),
    ),
    (
        "field",
        "boundaryTie",
        "is false when the two rows coincide and share a category",
        partial(_tied_unless_alike, "x y category"),
    ),
    (
        "field",
        "boundaryTie",
        "is false when the two rows share category and target",
        partial(_tied_unless_alike, "category target"),
    ),
    ("float32", "boundaryTie", "compares the distances in float32", _tied_as_singles),
    ("field", "boundaryTie", "is true for a tie just inside the k-th place too", _tied_with_any),
    ("field", "boundaryTie", "is never true", lambda d, s: False),
    ("field", "selectedIds", "is in input order", lambda d, s: _in_input_order(d["selectedIds"], s)),
    ("field", "selectedIds", "is sorted by ID", lambda d, s: sorted(d["selectedIds"], key=id_key)),
    ("field", "duplicateIds", "is in input order", lambda d, s: _in_input_order(d["duplicateIds"], s)),
    ("field", "duplicateIds", "is sorted by ID", lambda d, s: sorted(d["duplicateIds"], key=id_key)),
    ("field", "duplicateIds", "leaves out the first of each group", _later_duplicates),
    (
        "field",
        "duplicateIds",
        "lists selected rows only",
        lambda d, s: [i for i in d["duplicateIds"] if i in d["selectedIds"]],
    ),
    ("field", "duplicateIds", "goes by distance, not by position", partial(_sharing, "distance")),
    ("field", "duplicateIds", "compares x alone", partial(_sharing, "x")),
    ("field", "duplicateIds", "compares y alone", partial(_sharing, "y")),
    ("field", "duplicateIds", "needs equal categories too", partial(_sharing, "x y category")),
    ("field", "duplicateIds", "needs equal targets too", partial(_sharing, "x y target")),
    ("field", "duplicateIds", "tells -0 from 0", partial(_sharing_as, repr)),
    ("field", "duplicateIds", "compares positions by their hashes", partial(_sharing_as, hash)),
    (
        "field",
        "duplicateIds",
        "compares positions to 15 digits",
        partial(_sharing_as, lambda v: f"{v + 0:.15g}"),
    ),
    ("field", "duplicateIds", "compares positions in float32", partial(_sharing_as, np.float32)),
    ("field", "duplicateIds", "compares offsets from the query, which round", _sharing_offset),
    ("field", "duplicateIds", "compares adjacent ranks only", _adjacent_duplicates),
    ("field", "duplicateIds", "compares adjacent ranks only", _once_adjacent),
    ("field", "rows", "ranks from 0", lambda d, s: [row | {"rank": row["rank"] - 1} for row in d["rows"]]),
    ("ties", "rows", "gives equal distances one rank", _with_shared_ranks),
    ("ties", "rows", "flags rows tied with the k-th as selected", _with_ties_flagged),
    (
        "field",
        "boundaryTie",
        "is false at distance 0",
        lambda d, s: d["boundaryTie"] and d["rows"][s.k]["distance"] > 0,
    ),
    (
        "field",
        "boundaryTie",
        "is false when k is n - 1",
        lambda d, s: d["boundaryTie"] and s.k < len(s.x) - 1,
    ),
    ("field", "regression", "is null where it should be 0", lambda d, s: d["regression"] or None),
    (
        "field",
        "shapes",
        "counts only the selected targets",
        lambda d, s: d["shapes"] | {"targets": [len(_chosen(d)), 1]},
    ),
    ("field", "rows", "holds the selected rows only", lambda d, s: _chosen(d)),
    ("average", "regression", "is the median", partial(_averaged, np.median)),
    ("divisor", "regression", "is a sum, not a mean", partial(_averaged, np.sum)),
    (
        "average",
        "regression",
        "averages every sample",
        lambda d, s: float(s.y.mean()) if _chosen(d) else None,
    ),
    (
        "average",
        "regression",
        "is rescaled by the largest target of all, selected or not",
        partial(_in_units, lambda y, s: np.abs(s.y).max() or 1),
    ),
    (
        "average",
        "regression",
        "is rescaled by the greatest target, not the greatest in size",
        partial(_in_units, lambda y, s: y.max() or 1),
    ),
    (
        "guard",
        "regression",
        "is NaN when every selected target is 0",
        partial(_in_units, lambda y, s: np.abs(y).max()),
    ),
    ("float32", "regression", "is computed in float32", partial(_averaged, lambda y: np.float32(y).mean())),
]


def of_results() -> Iterator[Hypothesis]:
    for kind, field, how, value in _FIELD_MISTAKES:
        amend = partial(lambda derived, s, name, f: {name: f(derived, s)}, name=field, f=value)
        yield hypothesis(kind, f"{field} {how}", amend=amend)
    cause = "boundaryTie allows a difference of {}"
    yield from series("tolerance", cause, EPSILONS, amend=lambda e, *given: _nearly_tied(e, 0, *given))
    cause = "boundaryTie allows a relative difference of {}"
    yield from series("tolerance", cause, EPSILONS, amend=partial(_nearly_tied, 0))
    yield from series(
        "rounding", "duplicateIds compares positions to {} decimals", DECIMALS, amend=_rounded_duplicates
    )
