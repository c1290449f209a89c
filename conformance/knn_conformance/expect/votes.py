"""The intervals of vote totals and shares, and the classes that can win."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from knn_conformance.expect.contests import Neighbourhood
from knn_conformance.expect.gauge import Gauge
from knn_conformance.expect.intervals import NOTHING, UNIT, Interval, is_power_of_two
from knn_conformance.expect.weights import exact_weights, unrounded_weights, weights_of
from knn_reference import aggregation
from knn_reference.algebra import Exact


@dataclass(frozen=True)
class Ballot:
    """The votes of one selection or, with contested rows, bounds on those of them all."""

    gauge: Gauge
    sure: Sequence[int]
    contested: Sequence[int] = ()
    places: int = 0
    keeps_ties: bool = False

    @staticmethod
    def bounding(gauge: Gauge, near: Neighbourhood) -> "Ballot":
        return Ballot(gauge, near.sure, near.contested, near.places, near.ties == "keep")

    def totals(self) -> list[tuple[Interval, Interval]]:
        """For each class, the weight for it and the weight against it."""
        scene, rows = self.gauge.scene, [*self.sure, *self.contested]
        weights = dict(zip(rows, weights_of(self.gauge, rows), strict=True))
        if any(weight.low != weight.high for weight in weights.values()):
            weights = {
                row: weight.stretched(scene.format.error(len(rows))) for row, weight in weights.items()
            }

        by_label: dict[int, list[Interval]] = defaultdict(list)
        for row in self.contested:
            by_label[scene.labels[row]].append(weights[row])
        hulls = {label: Interval.hull(each) for label, each in by_label.items()}

        def cast(label: int, in_favour: bool) -> Interval:
            sure = Interval.total(
                weights[row] for row in self.sure if (scene.labels[row] == label) == in_favour
            )
            sides = [other for other in by_label if (other == label) == in_favour]
            if not sides:
                return sure
            each = Interval.hull([hulls[other] for other in sides])
            count = sum(len(by_label[other]) for other in sides)
            fewest = max(0, self.places - (len(self.contested) - count))
            most = count if self.keeps_ties else min(self.places, count)
            return Interval(sure.low + fewest * each.low, sure.high + most * each.high)

        voted = {scene.labels[row] for row in rows}
        return [(cast(c, True), cast(c, False)) if c in voted else (NOTHING, UNIT) for c in scene.classes]

    def counts(self) -> list[Interval]:
        return [in_favour for in_favour, _ in self.totals()]

    def shares(self) -> list[Interval]:
        error = self.gauge.scene.format.error(len(self.sure) + len(self.contested) + 1)
        return [
            Interval(
                pro.low and pro.low / (pro.low + contra.high), pro.high and pro.high / (pro.high + contra.low)
            ).stretched(error)
            for pro, contra in self.totals()
        ]

    def winner_mask(self) -> list[Interval]:
        counts = self.counts()
        best = Interval(max(count.low for count in counts), max(count.high for count in counts))
        return [
            UNIT
            if count.low == best.high
            else NOTHING
            if count.high < best.low
            else Interval(NOTHING.low, UNIT.high)
            for count in counts
        ]

    def winners(self) -> list[int]:
        scene, counts = self.gauge.scene, self.counts()
        needed = max(count.low for count in counts)
        able = [label for label, count in zip(scene.classes, counts, strict=True) if count.high >= needed]
        if len(able) > 1 and (weights := self._binding_weights()) is not None:
            votes = aggregation.tally([scene.labels[row] for row in self.sure], weights, scene.classes)
            able = [
                label for label, won in zip(scene.classes, aggregation.highest(votes), strict=True) if won
            ]
            if scene.declaration.vote_ties == "smallest":
                return able[:1]
        return able

    def _binding_weights(self) -> Sequence[Exact] | None:
        """The weights, if a tie between their totals is binding."""
        if self.contested:
            return None
        if self.gauge.scene.declaration.arithmetic == "exact":
            return exact_weights(self.gauge, self.sure)
        weights = unrounded_weights(self.gauge, self.sure) or []
        # A program may divide each weight by their total first.
        return (
            weights if weights and (len(set(weights) - {0}) == 1 or is_power_of_two(sum(weights))) else None
        )
