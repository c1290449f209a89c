"""id-order's answers: one distance, all that follows from a state, and a trace of four states."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from knn_conformance.answers.id_order_frames import expect_distance, expect_frames, following_from
from knn_conformance.answers.kind import AnswerKind, Contributions, Part, numbers_part, part_at
from knn_conformance.answers.matching.frames import frame_answer, match_frames
from knn_conformance.answers.numbers import Numbers
from knn_conformance.expect.scene import Scene
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_reference import id_order
from knn_reference.reals import nearest_double

_MAIN_FIELDS = ("selectedIds", "classification", "regression")
_OTHER_FIELDS = ("voteTie", "boundaryTie", "duplicateIds")


class Distance(Numbers):
    per = "call"

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        return expect_distance(call, declaration)


class Derivation(AnswerKind):
    stored = ("frames",)
    per = "frame"
    frames = 1
    is_ordered = True
    noun = "sample"

    def states(self, call: Call) -> list[Any]:
        return [call.given(Role.STATE)]

    def derived(self, result: Any, frame: int) -> Any:
        return result

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        return expect_frames(call, partial(self.states, call), declaration, enumerated)

    def as_reported(self, call: Call, exact: Any) -> Any:
        return _by_nearest_doubles(call.given(Role.STATE), exact)

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(
            match_frames,
            samples=_samples(call),
            conclude=partial(following_from, call.given(Role.STATE), declaration),
            is_trace=self.frames > 1,
            is_exact=declaration.arithmetic == "exact",
            is_float32=declaration.precision == "float32",
        )

    def golden(self, call: Call, expectation: Expectation) -> Any:
        return frame_answer(_samples(call), expectation["frames"][0])

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        frame, got = expectation["frames"][query], self.derived(result, query)
        answer = frame_answer(_samples(call), frame)
        parts = [
            Part("order", _each(answer["rows"], "id"), _each(part_at(got, "rows"), "id"), is_main=False),
            Part("votes", frame["votes"], _each(part_at(got, "votes"), "count"), is_main=False),
        ]
        for name in (*_MAIN_FIELDS, *_OTHER_FIELDS):
            if name == "regression" and frame[name]:
                parts.append(numbers_part(name, frame[name], part_at(got, name)))
            else:
                parts.append(Part(name, answer[name], part_at(got, name), is_main=name in _MAIN_FIELDS))
        return parts

    def judged_part(self, call: Call, expectation: Expectation, result: Any) -> Any:
        return _like(self.golden(call, expectation), result) if "frames" in expectation else result

    def inexact_detail(self, expectation: Expectation, result: Any, query: int) -> list[Part]:
        pairs = zip(self.derived(result, query)["rows"], expectation["frames"][query]["nearest"], strict=True)
        found = (Part(f"distance of {row['id'][:20]!r}", exact, row["distance"]) for row, exact in pairs)
        return [part for part in found if part.differs][:1]

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        ids = part_at(self.derived(result, query), "selectedIds")
        if not isinstance(ids, list):
            return None
        return [row for row, name in enumerate(call.problem.ids) if name in ids]

    def order_and_selection(self, call: Call, scene: Scene, query: int) -> tuple[list[int], list[int]]:
        keys = scene.table[query].keys
        derived = id_order.conclude(id_order.read_state(call.given(Role.STATE)), keys, keys)
        order = [scene.ids.index(row["id"]) for row in derived["rows"]]
        return order, order[: len(derived["selectedIds"])]

    def class_names(self, scene: Scene) -> Sequence[Any]:
        return id_order.CATEGORIES

    def contributions(self, scene: Scene, query: int, chosen: list[int]) -> Contributions:
        columns, totals = super().contributions(scene, query, chosen)
        if not all(map(str.isascii, scene.ids)):  # Such IDs can look alike, and their order is not plain.
            columns["UTF-16"] = [id_order.id_key(name).hex(" ", 2) for name in scene.ids]
        return columns, totals


class Trace(Derivation):
    frames = 1 + len(id_order.TRACE_QUERIES)

    def states(self, call: Call) -> list[Any]:
        return id_order.trace_states(call.given(Role.STATE))

    def derived(self, result: Any, frame: int) -> Any:
        return part_at(result, frame, "derived")

    def as_reported(self, call: Call, exact: Any) -> Any:
        return [frame | {"derived": _by_nearest_doubles(frame["state"], frame["derived"])} for frame in exact]

    def golden(self, call: Call, expectation: Expectation) -> Any:
        answers = (frame_answer(_samples(call), frame) for frame in expectation["frames"])
        return [{"index": index, "derived": answer} for index, answer in enumerate(answers)]


def _samples(call: Call) -> list[Any]:
    samples: list[Any] = call.given(Role.STATE)["samples"]
    return samples


def _like(model: Any, value: Any) -> Any:
    """The value without the fields that the model lacks, and without the wording of a reason."""
    if isinstance(value, dict) and isinstance(model, dict):
        part = {name: _like(model[name], value.get(name)) for name in model}
        return part | {"reason": bool(part["reason"])} if "reason" in part else part
    if isinstance(value, list) and isinstance(model, list) and model:
        return [_like(model[0], item) for item in value]
    return value


def _each(records: Any, field: str) -> Any:
    return [part_at(record, field) for record in records] if isinstance(records, list) else records


def _by_nearest_doubles(state: Any, derived: dict[str, Any]) -> dict[str, Any]:
    """id-order goes by the distances that a program reports, and two exact ones can share a double."""
    checked = id_order.read_state(state)
    reported = {row["id"]: nearest_double(row["distance"]) for row in derived["rows"]}
    distances = [reported[sample.id] for sample in checked.samples]
    return id_order.conclude(checked, distances, distances)
