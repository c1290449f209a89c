"""Answers that come from the neighbours' labels."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from knn_conformance.answers.kind import Measured, MeasuredKind, listed
from knn_conformance.answers.matching.numbers import match_numbers
from knn_conformance.answers.numbers import Numbers, Options, listed_or_bounded, per_query
from knn_conformance.answers.plain import PlainProgram, numbers_near
from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import Interval
from knn_conformance.expect.stored import Box
from knn_conformance.expect.votes import Ballot
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Alternative, Expectation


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

    def accepted(self, plain: PlainProgram) -> Expectation:
        return Expectation(nearest=_votes(plain).astype(int).tolist())


class WinnerMask(Votes):
    def read(self, ballot: Ballot) -> Box:
        return ballot.winner_mask()

    def accepted(self, plain: PlainProgram) -> Expectation:
        votes = _votes(plain)
        return Expectation(nearest=(votes == votes.max(axis=1, keepdims=True)).astype(int).tolist())

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(match_numbers, booleans=True)


class Shares(_Tallied):
    def read(self, ballot: Ballot) -> Box:
        return ballot.shares()

    def accepted(self, plain: PlainProgram) -> Expectation:
        weights, errors = plain.weights(plain.near)
        totals = plain.near.totals(weights)[:, None]
        shares, moved = plain.tally(weights) / totals, plain.tally(weights * errors) / totals
        by_weights = moved * (1 - shares) + (moved.sum(axis=1, keepdims=True) - moved) * shares
        own = (plain.near.counts[:, None] + 1) * plain.unit * shares
        return numbers_near(shares, np.maximum(by_weights, 0) + own)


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

    def accepted(self, plain: PlainProgram) -> Expectation:
        return winners_of(plain, _votes(plain))


def _votes(plain: PlainProgram) -> Array:
    return plain.tally(plain.weights(plain.near)[0])


def winners_of(plain: PlainProgram, scores: Array) -> Expectation:
    """The first class with the highest score and, unless the smallest must win, the others that have it."""
    classes, first = plain.labels[0], scores.argmax(axis=1)
    others = scores == scores.max(axis=1, keepdims=True)
    others[np.arange(len(first)), first] = False
    queries, places = np.nonzero(others & (plain.declaration.vote_ties == "any"))
    tied = [
        Alternative(row=q, low=c) for q, c in zip(queries.tolist(), classes[places].tolist(), strict=True)
    ]
    return Expectation(nearest=classes[first].tolist()) | listed("alternatives", tied)


def label_options(golden: int, labels: Sequence[int], bounded: bool = False) -> Options:
    others = [Interval.point(label) for label in sorted(set(labels) - {golden})]
    return Options(Interval.point(golden), others, bounded and bool(others))
