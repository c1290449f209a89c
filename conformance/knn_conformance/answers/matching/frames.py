"""Matches an id-order answer with its stored frames."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from knn_conformance.answers.matching.mismatch import Mismatch, all_of, every_row
from knn_conformance.answers.matching.values import (
    a_field,
    a_list,
    a_number,
    is_within,
    require_within,
    shown,
)
from knn_conformance.spec.expectation import Expectation

if TYPE_CHECKING:
    Frame = dict[str, Any]
    Conclude = Callable[[tuple[float, ...]], Frame | None]
    """What follows from a distance for each sample. None where the caller cannot tell."""


def frame_answer(samples: list[Any], frame: Frame) -> dict[str, Any]:
    """A frame in the shape of derive's result."""
    n, count, mean = len(samples), frame["selected"], frame["regression"]
    ordered = [samples[index] for index in frame["order"]]
    return {
        "rows": [
            {
                "id": sample["id"],
                "x": float(sample["x"]),
                "y": float(sample["y"]),
                "category": sample["category"],
                "target": float(sample["target"]),
                "distance": distance,
                "rank": rank,
                "selected": rank <= count,
            }
            for rank, (sample, distance) in enumerate(zip(ordered, frame["nearest"]), start=1)
        ],
        "selectedIds": [sample["id"] for sample in ordered[:count]],
        "votes": [{"category": name, "count": votes} for name, votes in zip("AB", frame["votes"])],
        "classification": frame["classification"],
        "regression": mean and mean["nearest"],
        "reason": None if count else "k exceeds the number of samples",
        "voteTie": frame["voteTie"],
        "boundaryTie": frame["boundaryTie"],
        "duplicateIds": [samples[index]["id"] for index in frame["duplicates"]],
        "shapes": {"X": [n, 2], "query": [2, 1], "distances": [n, 1], "targets": [n, 1]},
    }


def match_frames(
    expectation: Expectation,
    result: Any,
    samples: list[Any],
    conclude: Conclude,
    is_trace: bool = False,
    is_exact: bool = False,
    is_float32: bool = False,
) -> bool:
    frames, answers = expectation["frames"], [(result, "result")]
    if is_trace:
        answers = []
        for index, entry in enumerate(a_list(result, "result", len(frames))):
            name = f"result[{index}]"
            _require_same(a_field(entry, name, "index"), index, f"{name}.index", is_float32)
            answers.append((a_field(entry, name, "derived"), f"{name}.derived"))

    def match_frame(index: int) -> bool:
        frame, (answer, name) = frames[index], answers[index]
        distances = _reported(samples, answer, name)
        due = _due(frame, answer, distances, conclude, is_exact)
        checks = [partial(_match_distances, samples, frame, distances)]
        if due is not None:
            checks += [partial(_match_conclusions, samples, due, distances, answer, name, is_float32)]
        return all_of(checks) and due is frame

    return every_row(len(frames), match_frame)


def _reported(samples: list[Any], answer: Any, name: str) -> dict[int, float]:
    """Each sample's distance, in the answer's order."""
    index_of = {sample["id"]: index for index, sample in enumerate(samples)}
    distances: dict[int, float] = {}
    for place, row in enumerate(a_list(a_field(answer, name, "rows"), f"{name}.rows", len(samples))):
        where = f"{name}.rows[{place}]"
        identifier = a_field(row, where, "id")
        index = index_of.get(identifier) if isinstance(identifier, str) else None
        if index is None or index in distances:
            detail = f"{where}.id is {shown(identifier)}, which is no sample's ID or comes twice"
            raise Mismatch(detail, "rows")
        distances[index] = a_number(a_field(row, where, "distance"), f"{where}.distance")
    return distances


def _due(
    frame: Frame, answer: Any, distances: dict[int, float], conclude: Conclude, is_exact: bool
) -> Frame | None:
    """The frame itself or, where rounding reorders or merges distances, what follows from those reported."""
    agrees = list(distances) == frame["order"] and answer.get("boundaryTie") is frame["boundaryTie"]
    if not frame.get("tied") or (is_exact and agrees):
        return frame
    if not is_within([distances[index] for index in frame["order"]], frame["nearest"], frame["tolerance"]):
        return None
    # An exact program may order the exact distances, or their nearest doubles.
    basis = dict(zip(frame["order"], frame["nearest"])) if is_exact else distances
    concluded = conclude(tuple(basis[index] for index in range(len(basis))))
    if concluded and all(concluded[field] == frame[field] for field in ("order", "boundaryTie")):
        return frame
    return concluded


def _match_distances(samples: list[Any], frame: Frame, distances: dict[int, float]) -> None:
    allowed = dict(zip(frame["order"], zip(frame["nearest"], frame["tolerance"])))

    def match_distance(index: int) -> None:
        nearest, tolerance = allowed[index]
        name = f"the distance of {samples[index]['id']!r}"
        require_within(distances[index], nearest, tolerance, name, "distances")

    if not is_within([distances[index] for index in frame["order"]], frame["nearest"], frame["tolerance"]):
        all_of(partial(match_distance, index) for index in distances)
    for first, *others in frame.get("binding", ()):
        for other in others:
            if distances[other] != distances[first]:
                pair = f"{samples[first]['id']!r} and {samples[other]['id']!r}"
                detail = f"{pair} must be equally far, not {distances[first]!r} and {distances[other]!r}"
                gap = abs(distances[other] - distances[first])
                raise Mismatch(detail, "distances", gap, allowed[first][1])


def _match_conclusions(
    samples: list[Any], due: Frame, distances: dict[int, float], answer: Any, name: str, is_float32: bool
) -> None:
    order, mean = list(distances), due["regression"]
    if order != due["order"]:
        place = next(place for place, index in enumerate(due["order"]) if order[place] != index)
        wanted, got = (samples[each[place]]["id"] for each in (due["order"], order))
        detail = f"{name}.rows[{place}] should be {wanted!r}, not {got!r}: rows go by distance, then by ID"
        raise Mismatch(detail, "order")
    expected = frame_answer(samples, {**due, "nearest": list(distances.values())})
    for row in expected["rows"]:
        del row["distance"]

    def match_field(field: str) -> None:
        value, place = a_field(answer, name, field), f"{name}.{field}"
        try:
            if field == "regression" and mean:
                require_within(a_number(value, place), mean["nearest"], mean["tolerance"], place)
            elif field != "reason" or expected[field] is None:
                _require_same(value, expected[field], place, is_float32)
            elif not isinstance(value, str) or not value:
                raise Mismatch(f"{place} should say why there is no prediction, not be {shown(value)}")
        except Mismatch as mismatch:
            mismatch.part = field
            raise

    fields = sorted(expected, key=lambda field: (field != "reason", field == "regression" and bool(mean)))
    all_of(partial(match_field, field) for field in fields)


def _require_same(got: Any, expected: Any, name: str, is_float32: bool) -> None:
    """Extra fields are ignored. A flag is a boolean and a number is not."""
    if isinstance(expected, dict):
        for field, part in expected.items():
            value = a_field(got, name, field)
            if type(value) is not type(part) or isinstance(part, (list, dict)) or value != part:
                _require_same(value, part, f"{name}.{field}", is_float32)
    elif isinstance(expected, list):
        if isinstance(got, list) and len(got) != len(expected):
            raise Mismatch(f"{name} should be {shown(expected)}, not {shown(got)}")
        for index, (value, part) in enumerate(zip(a_list(got, name), expected)):
            _require_same(value, part, f"{name}[{index}]", is_float32)
    elif type(expected) in (int, float):
        number = a_number(got, name)
        if number != expected and not (is_float32 and array("f", [number])[0] == expected):
            raise Mismatch(f"{name} should be {expected!r}, not {shown(got)}")
    elif type(got) is not type(expected) or got != expected:
        raise Mismatch(f"{name} should be {shown(expected)}, not {shown(got)}")
