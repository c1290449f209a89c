"""keep-ties' steps on a matrix that the caller brings. They measure nothing."""

import math
from functools import partial
from typing import Any

from knn_conformance.answers.kind import (
    exact_answer,
)
from knn_conformance.answers.matching.numbers import match_numbers
from knn_conformance.answers.numbers import Numbers
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect import stored
from knn_conformance.expect.intervals import FORMATS, Interval, NumberFormat
from knn_conformance.expect.stored import Box
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import Role
from knn_conformance.spec.problem import Problem
from knn_reference.keep_ties import OUT_OF_REACH
from knn_reference.reals import to_decimal


class Counts(Numbers):
    stored = ("nearest",)

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        return Expectation(method="formula", nearest=exact_answer(call, declaration))

    def accepted(self, plain: PlainProgram) -> Expectation:
        if plain.call.operation.takes(Role.MASK):
            return Expectation(nearest=plain.distances.sum(axis=1).astype(int).tolist())
        return Expectation(nearest=[np.searchsorted(np.sort(row), row).tolist() for row in plain.distances])

    def scene(self, problem: Problem, declaration: Declaration) -> None:
        return None


class WithPushedDiagonal(Numbers):
    """A matrix whose diagonal has had 1e300 added."""

    is_square = True

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        # 1e300 is infinite in float32, but a program may have added it in a wider type.
        return partial(match_numbers, infinite_from=2.0**128 if declaration.precision == "float32" else None)

    def plainly_pushed(self, plain: PlainProgram, matrix: Array) -> Expectation:
        pushed = np.where(np.eye(len(matrix)), math.inf if plain.is_float32 else float(OUT_OF_REACH), matrix)
        return numbers_near(pushed, plain.error(np.where(np.eye(len(matrix)), 0, matrix)))

    def pushed(self, exact: Any, boxes: Box, number: NumberFormat) -> Expectation:
        for index, row in enumerate(exact):
            if number.largest < to_decimal(OUT_OF_REACH):
                row[index] = math.inf
            boxes[index][index] = Interval.point(to_decimal(row[index])).stretched(number.error(1))
        return stored.numbers(exact, boxes, number)


class PushedDiagonal(WithPushedDiagonal):
    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        exact = exact_answer(call, declaration)
        boxes = [[Interval.point(to_decimal(entry)) for entry in row] for row in exact]
        return Expectation(method="formula") | self.pushed(exact, boxes, FORMATS[declaration.precision])

    def accepted(self, plain: PlainProgram) -> Expectation:
        return self.plainly_pushed(plain, plain.distances)

    def scene(self, problem: Problem, declaration: Declaration) -> None:
        return None
