"""Hypotheses about id-order: the order of its IDs, the fields of its result, and the frames of its trace."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from knn_conformance.diagnosis.hypothesis import (
    EPSILONS,
    Hypotheses,
    Hypothesis,
    Step,
    swapping,
    swapping_for,
)
from knn_conformance.diagnosis.simulation import Derived, Simulation
from knn_conformance.diagnosis.simulation_setup import SimulationSetup
from knn_reference.id_order import id_key


def _natural(name: str) -> list[int | bytes]:
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if place % 2 else id_key(part) for place, part in enumerate(parts)]


def ids() -> Hypotheses:
    """Samples with equal keys stay in the order of the input."""
    keys: dict[str, Step] = {
        "ids-unused": lambda name: 0,
        "ids-by-code-point": lambda name: name,
        "ids-little-endian": lambda name: name.encode("utf-16-le", "surrogatepass"),
        "ids-ignoring-case": lambda name: id_key(name.lower()),
        "ids-natural-order": _natural,
        "ids-by-length": lambda name: (len(name), id_key(name)),
        "ids-trimmed": lambda name: id_key(name.strip()),
        "ids-normalised": lambda name: id_key(unicodedata.normalize("NFC", name)),
        "ids-padded": lambda name: id_key(name.ljust(99)),
        "ids-without-nul": lambda name: id_key(name.rstrip("\0")),
    }
    yield from swapping("id_key", keys)


def _chosen(derived: Derived) -> list[Derived]:
    return [row for row in derived["rows"] if row["selected"]]


def _place(row: Derived) -> tuple[float, float]:
    return row["x"], row["y"]


def _alike(key: Step, derived: Derived) -> list[str]:
    counts = Counter(map(key, derived["rows"]))
    return [row["id"] for row in derived["rows"] if counts[key(row)] > 1]


def _placed_alike(change: Step, derived: Derived, s: SimulationSetup) -> list[str]:
    return _alike(lambda row: tuple(map(change, _place(row))), derived)


def _adjacent_duplicates(key: Step, derived: Derived, s: SimulationSetup) -> list[str]:
    runs = (list(run) for _, run in groupby(derived["rows"], _place))
    found = {key(row) for run in runs if len(run) > 1 for row in run}
    return [row["id"] for row in derived["rows"] if key(row) in found]


def _later_duplicates(derived: Derived, s: SimulationSetup) -> list[str]:
    places = list(map(_place, derived["rows"]))
    return [row["id"] for rank, row in enumerate(derived["rows"]) if places[rank] in places[:rank]]


def _tied_at(offset: int, derived: Derived, s: SimulationSetup) -> bool:
    d, place = [row["distance"] for row in derived["rows"]], s.k + offset
    return s.k <= len(d) and 0 < place < len(d) and d[place - 1] == d[place]


def _tied_if(holds: Step, derived: Derived, s: SimulationSetup) -> bool:
    return bool(derived["boundaryTie"] and holds(*derived["rows"][s.k - 1 : s.k + 1]))


def _nearly_tied(absolute: float, relative: float, derived: Derived, s: SimulationSetup) -> Derived:
    pair = [row["distance"] for row in derived["rows"][s.k - 1 : s.k + 1]]
    return {"boundaryTie": len(pair) == 2 and pair[1] - pair[0] <= absolute + relative * pair[1]}


def _with_shared_ranks(derived: Derived, s: SimulationSetup) -> list[Derived]:
    d = [row["distance"] for row in derived["rows"]]
    return [row | {"rank": d.index(row["distance"]) + 1} for row in derived["rows"]]


def _with_ties_flagged(derived: Derived, s: SimulationSetup) -> list[Derived]:
    farthest = max((row["distance"] for row in _chosen(derived)), default=-1)
    return [row | {"selected": row["distance"] <= farthest} for row in derived["rows"]]


def _mean_in_units(unit_of: Step, derived: Derived, s: SimulationSetup) -> float | None:
    y = np.array([row["target"] for row in _chosen(derived)])
    return float((unit := unit_of(y, s)) * (y / unit).mean()) if len(y) else None


_WRONG_FIELDS: dict[str, dict[str, Step]] = {
    "classification": {
        "tied-vote-to-b": lambda d, s: "B" if d["voteTie"] else d["classification"],
        "tied-vote-to-nearest": lambda d, s: (
            d["rows"][0]["category"] if d["voteTie"] else d["classification"]
        ),
    },
    "voteTie": {"vote-tie-without-votes": lambda d, s: d["voteTie"] or not d["selectedIds"]},
    "votes": {"votes-without-zeros": lambda d, s: [vote for vote in d["votes"] if vote["count"]]},
    "boundaryTie": {
        "boundary-rank-early": partial(_tied_at, -1),
        "boundary-rank-late": partial(_tied_at, 1),
        "boundary-not-coincident": partial(_tied_if, lambda last, beyond: _place(last) != _place(beyond)),
        "boundary-not-at-zero": partial(_tied_if, lambda last, beyond: last["distance"]),
    },
    "duplicateIds": {
        "duplicates-without-first": _later_duplicates,
        "duplicates-selected-only": lambda d, s: [i for i in d["duplicateIds"] if i in d["selectedIds"]],
        "duplicates-by-distance": lambda d, s: _alike(lambda row: row["distance"], d),
        "duplicates-minus-zero": partial(_placed_alike, repr),
        "duplicates-by-hash": partial(_placed_alike, hash),
        "duplicates-to-15-digits": partial(_placed_alike, lambda value: f"{value + 0:.15g}"),
        "duplicates-by-offset": lambda d, s: _alike(lambda row: tuple(_place(row) - s.z[0]), d),
    },
    "rows": {
        "ranks-from-zero": lambda d, s: [row | {"rank": row["rank"] - 1} for row in d["rows"]],
        "ranks-shared": _with_shared_ranks,
        "tied-rows-selected": _with_ties_flagged,
    },
    "regression": {
        "zero-regression-null": lambda d, s: d["regression"] or None,
        "rescaled-by-all-targets": partial(_mean_in_units, lambda y, s: np.abs(s.y).max() or 1),
        "rescaled-by-signed-target": partial(_mean_in_units, lambda y, s: y.max() or 1),
        "zero-regression-nan": partial(_mean_in_units, lambda y, s: np.abs(y).max()),
    },
}


def _amending(field: str, value: Step) -> Simulation:
    return Simulation(amend=lambda derived, s: {field: value(derived, s)})


def fields() -> Hypotheses:
    for field, mistakes in _WRONG_FIELDS.items():
        yield from (Hypothesis(code, [_amending(field, value)]) for code, value in mistakes.items())
    ways = [_amending("duplicateIds", partial(_adjacent_duplicates, key)) for key in (id, _place)]
    yield Hypothesis("duplicates-adjacent-only", ways)
    orders = {
        "list-in-input-order": lambda name, d, s: {
            name: [each.id for each in s.state.samples if each.id in d[name]]
        },
        "list-sorted-by-id": lambda name, d, s: {name: sorted(d[name], key=id_key)},
    }
    yield from swapping_for(("selectedIds", "duplicateIds"), "amend", orders)
    tolerances: dict[str, Step] = {
        "boundary-absolute-tolerance": lambda e, *given: _nearly_tied(e, 0, *given),
        "boundary-relative-tolerance": partial(_nearly_tied, 0),
    }
    yield from swapping_for(EPSILONS, "amend", tolerances)


def _in_order_of(frame: int, simulation: Simulation, earlier: list[Derived]) -> Simulation:
    return replace(simulation, id_key={row["id"]: row["rank"] for row in earlier[frame]["rows"]}.get)


def _with_first_duplicates(simulation: Simulation, earlier: list[Derived]) -> Simulation:
    return replace(simulation, amend=lambda derived, s: {"duplicateIds": earlier[0]["duplicateIds"]})


def traces() -> Hypotheses:
    yield from swapping("carry", {"frames-keep-order": [partial(_in_order_of, frame) for frame in (-1, 0)]})
    yield from swapping("carry", {"frames-keep-duplicates": _with_first_duplicates})
