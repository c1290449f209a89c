"""Answers that come from the neighbours' labels."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

from knn_conformance.answers.kind import Measured, MeasuredKind, Part, listed, part_at
from knn_conformance.answers.matching.labels import label_at, match_text_labels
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
from knn_conformance.spec.labels import classes_of, has_text_labels, renamed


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

        return per_query(measured, list(map(options, measured.gauges, measured.voters)), self.is_choice)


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

    def expect(self, call: Call, declaration: Declaration, enumerated: bool) -> Expectation:
        if not has_text_labels(call):
            return super().expect(call, declaration, enumerated)
        numbered = renamed(call, list(range(len(call.problem.classes))))
        found = super().expect(numbered, declaration, enumerated)
        return found | Expectation(labels=self.golden(call, found)) if "nearest" in found else found

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        if has_text_labels(call):
            return partial(match_text_labels, classes=classes_of(call))
        return super().matcher(call, declaration)

    def golden(self, call: Call, expectation: Expectation) -> Any:
        if not has_text_labels(call):
            return super().golden(call, expectation)
        return list(map(partial(label_at, classes=classes_of(call)), expectation["nearest"]))

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        return [Part("", self.golden(call, expectation)[query], part_at(result, query))]

    def build(self, measured: Measured) -> Expectation:
        def options(gauge: Gauge, near: Neighbourhood, golden: int | None) -> Options:
            selections = near.selections(measured.scene.labels.__getitem__)
            if selections is None:
                ballots = [Ballot.bounding(gauge, near)]
            else:
                ballots = [Ballot(gauge, rows) for rows in selections if rows]
            winners = [label for ballot in ballots for label in ballot.winners()]
            return label_options(golden, winners, selections is None, near.may_be_empty)

        found = list(map(options, measured.gauges, measured.voters, measured.exact))
        return per_query(measured, found, whole=True)

    def accepted(self, plain: PlainProgram) -> Expectation:
        votes = _votes(plain)
        votes[plain.near.counts == 0, 0] = 1  # One winner, so that a blank gets no alternatives.
        return plain.near.blanked(winners_of(plain, votes))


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


def label_options(
    golden: int | None, labels: Sequence[int], bounded: bool = False, may_be_empty: bool = False
) -> Options:
    others: list[Box] = [Interval.point(label) for label in sorted(set(labels)) if label != golden]
    if golden is None:
        return Options(None, others, bounded)
    return Options(Interval.point(golden), others + [None] * may_be_empty, bounded and bool(others))
