"""Holds an id-order answer against its stored frames."""

from array import array
from typing import Any

from knn_conformance.expect.shapes import Mismatch, a_field, a_list, a_number, require_within, shown
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import Result

Frame = dict[str, Any]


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
            for rank, (sample, distance) in enumerate(zip(ordered, frame["nearest"], strict=True), start=1)
        ],
        "selectedIds": [sample["id"] for sample in ordered[:count]],
        "votes": [
            {"category": name, "count": votes} for name, votes in zip("AB", frame["votes"], strict=True)
        ],
        "classification": frame["classification"],
        "regression": mean and mean["nearest"],
        "reason": None if count else "k exceeds the number of samples",
        "voteTie": frame["voteTie"],
        "boundaryTie": frame["boundaryTie"],
        "duplicateIds": [samples[index]["id"] for index in frame["duplicates"]],
        "shapes": {"X": [n, 2], "query": [2, 1], "distances": [n, 1], "targets": [n, 1]},
    }


def match_frames(call: Call, frames: list[Frame], result: Any, declaration: Declaration) -> bool:
    if call.operation.result is Result.DERIVATION:
        answers = [(result, "result")]
    else:
        answers = []
        for index, entry in enumerate(a_list(result, "result", len(frames))):
            _require_same(
                a_field(entry, f"result[{index}]", "index"), index, f"result[{index}].index", declaration
            )
            answers.append((a_field(entry, f"result[{index}]", "derived"), f"result[{index}].derived"))
    exact = True
    for index, (frame, (answer, name)) in enumerate(zip(frames, answers, strict=True)):
        try:
            exact &= _match_frame(call.args["state"], frame, answer, name, declaration)
        except Mismatch as mismatch:
            mismatch.row = index
            raise
    return exact


def _match_frame(state: Any, frame: Frame, answer: Any, name: str, declaration: Declaration) -> bool:
    samples = state["samples"]
    order, distances = _reported(samples, frame, answer, name)
    for first, *others in frame.get("binding", ()):
        for other in others:
            if distances[other] != distances[first]:
                pair = f"{samples[first]['id']!r} and {samples[other]['id']!r}"
                raise Mismatch(
                    f"{pair} must be equally far, not {distances[first]!r} and {distances[other]!r}"
                )

    due, is_exact = frame, declaration.arithmetic == "exact"
    agrees = order == frame["order"] and answer.get("boundaryTie") is frame["boundaryTie"]
    if frame.get("tied") and not (is_exact and agrees):
        from knn_conformance.expect.sheets import following_from  # Loads the reference.

        # An exact program may order the exact distances, or their nearest doubles.
        nearest = dict(zip(frame["order"], frame["nearest"], strict=True))
        basis = [(nearest if is_exact else distances)[index] for index in range(len(samples))]
        concluded = following_from(state, basis, declaration)
        if any(concluded[field] != frame[field] for field in ("order", "boundaryTie")):
            due = concluded
    if order != due["order"]:
        place = next(place for place, index in enumerate(due["order"]) if order[place] != index)
        wanted, got = (samples[each[place]]["id"] for each in (due["order"], order))
        raise Mismatch(
            f"{name}.rows[{place}] should be {wanted!r}, not {got!r}: rows go by distance, then by ID"
        )

    expected = frame_answer(samples, due | {"nearest": [distances[index] for index in order]})
    if expected.pop("reason") is None:
        _require_same(a_field(answer, name, "reason"), None, f"{name}.reason", declaration)
    elif not isinstance(reason := a_field(answer, name, "reason"), str) or not reason:
        raise Mismatch(f"{name}.reason should say why there is no prediction, not be {shown(reason)}")
    if mean := due["regression"]:
        del expected["regression"]
    _require_same(answer, expected, name, declaration)
    if mean:
        got = a_number(a_field(answer, name, "regression"), f"{name}.regression")
        require_within(got, mean["nearest"], mean["tolerance"], f"{name}.regression")
    return due is frame


def _reported(samples: list[Any], frame: Frame, answer: Any, name: str) -> tuple[list[int], dict[int, float]]:
    """The samples in the answer's order, and each one's distance, checked against its interval."""
    index_of = {sample["id"]: index for index, sample in enumerate(samples)}
    allowed = dict(zip(frame["order"], zip(frame["nearest"], frame["tolerance"], strict=True), strict=True))
    distances: dict[int, float] = {}
    for place, row in enumerate(a_list(a_field(answer, name, "rows"), f"{name}.rows", len(samples))):
        where = f"{name}.rows[{place}]"
        identifier = a_field(row, where, "id")
        index = index_of.get(identifier) if isinstance(identifier, str) else None
        if index is None or index in distances:
            raise Mismatch(f"{where}.id is {shown(identifier)}, which is no sample's ID or comes twice")
        distances[index] = a_number(a_field(row, where, "distance"), f"{where}.distance")
        nearest, tolerance = allowed[index]
        require_within(distances[index], nearest, tolerance, f"the distance of {identifier!r}")
    return list(distances), distances


def _require_same(got: Any, expected: Any, name: str, declaration: Declaration) -> None:
    """Extra fields are ignored. A flag is a boolean and a number is not."""
    if isinstance(expected, dict):
        for field, part in expected.items():
            value = a_field(got, name, field)
            if type(value) is not type(part) or isinstance(part, list | dict) or value != part:
                _require_same(value, part, f"{name}.{field}", declaration)
    elif isinstance(expected, list):
        if isinstance(got, list) and len(got) != len(expected):
            raise Mismatch(f"{name} should be {shown(expected)}, not {shown(got)}")
        for index, (value, part) in enumerate(zip(a_list(got, name), expected, strict=True)):
            _require_same(value, part, f"{name}[{index}]", declaration)
    elif type(expected) in (int, float):
        number = a_number(got, name)
        if number != expected and not (
            declaration.precision == "float32" and array("f", [number])[0] == expected
        ):
            raise Mismatch(f"{name} should be {expected!r}, not {shown(got)}")
    elif type(got) is not type(expected) or got != expected:
        raise Mismatch(f"{name} should be {shown(expected)}, not {shown(got)}")
