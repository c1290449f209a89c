"""What the kinds share whose answer is a value, or a row of values, for each query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from knn_conformance.answers.kind import NUMBERS, AnswerKind, Measured, Part, listed, numbers_part, part_at
from knn_conformance.answers.matching.numbers import is_blank, match_in_range, match_numbers
from knn_conformance.expect import stored
from knn_conformance.expect.stored import Box
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_conformance.spec.sizes import outputs_of

MOST_ALTERNATIVES = 128


class Numbers(AnswerKind):
    stored: tuple[str, ...] = NUMBERS

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        if call.operation.takes(Role.RADIUS):
            return partial(match_in_range, outputs=outputs_of(call))
        return partial(match_numbers)

    def judged_part(self, call: Call, expectation: Expectation, result: Any) -> Any:
        if not (call.operation.takes(Role.RADIUS) and isinstance(result, list)):
            return result
        outputs = outputs_of(call)
        return [None if is_blank(row, outputs) else row for row in result]

    def golden(self, call: Call, expectation: Expectation) -> Any:
        return expectation["nearest"]

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        path = (query,) if self.per == "query" else ()
        return [numbers_part("", expectation, part_at(result, *path), *path)]


@dataclass(frozen=True)
class Options:
    """What one row of the answer may be."""

    golden: Box
    others: Sequence[Box] = ()
    bounded: bool = False


def per_query(measured: Measured, options: Sequence[Options], whole: bool = False) -> Expectation:
    """`whole` is for labels and counts, which have no tolerance."""
    number = None if whole else measured.scene.format
    answer = (
        stored.numbers(measured.exact, [each.golden for each in options], number)
        if number
        else Expectation(nearest=measured.exact)
    )
    others = [
        alternative
        for row, each in enumerate(options)
        if each.others
        for alternative in stored.alternatives(each.others, each.golden, number, row)
    ]
    if any(each.bounded for each in options):
        answer["bounded"] = True
    return answer | listed("alternatives", others)


def listed_or_bounded(
    golden: Box, boxes: list[Box] | None, bound: Callable[[], Box], may_be_empty: bool = False
) -> Options:
    if boxes is not None:
        distinct = list({repr(box): box for box in boxes}.values()) if len(boxes) > 1 else boxes
        if len(distinct) <= MOST_ALTERNATIVES:
            return Options(golden, [box for box in distinct if box != golden])
    box = bound()
    return Options(
        golden, [box, None] if may_be_empty else [box], bounded=not stored.is_as_narrow(box, golden)
    )
