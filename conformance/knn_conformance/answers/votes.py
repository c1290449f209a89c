"""Answers that come from the neighbours' labels."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from knn_conformance.answers.kind import Measured, MeasuredKind
from knn_conformance.answers.matching.numbers import match_numbers
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.stored import Box
from knn_conformance.expect.votes import Ballot
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation


class _Tallied(Numbers, MeasuredKind):
    @abstractmethod
    def read(self, ballot: Ballot) -> Box:
        """One query's answer."""

    def build(self, measured: Measured) -> Expectation:
        def options(gauge: Gauge, near: Neighbourhood) -> Options:
            selections = near.selections(measured.scene.labels.__getitem__)
            boxes = [self.read(Ballot(gauge, rows)) for rows in selections or [near.golden]]
            return listed_or_bounded(
                boxes[0], selections and boxes, lambda: self.read(Ballot.bounding(gauge, near))
            )

        return per_query(measured, list(map(options, measured.gauges, measured.near)), self.is_choice)


class Votes(_Tallied):
    stored = ("nearest",)
    is_choice = True

    def read(self, ballot: Ballot) -> Box:
        return ballot.counts()


class WinnerMask(Votes):
    def read(self, ballot: Ballot) -> Box:
        return ballot.winner_mask()

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(match_numbers, booleans=True)


class Shares(_Tallied):
    def read(self, ballot: Ballot) -> Box:
        return ballot.shares()


class Winner(Numbers, MeasuredKind):
    stored = ("nearest",)
    is_choice = True

    def build(self, measured: Measured) -> Expectation:
        def options(gauge: Gauge, near: Neighbourhood, golden: int) -> Options:
            selections = near.selections(measured.scene.labels.__getitem__)
            if selections is None:
                return label_options(golden, Ballot.bounding(gauge, near).winners(), bounded=True)
            winners = [label for rows in selections for label in Ballot(gauge, rows).winners()]
            return label_options(golden, winners)

        found = list(map(options, measured.gauges, measured.near, measured.exact))
        return per_query(measured, found, whole=True)


def label_options(golden: int, labels: Sequence[int], bounded: bool = False) -> Options:
    others = [Interval.point(label) for label in sorted(set(labels) - {golden})]
    return Options(Interval.point(golden), others, bounded and bool(others))
