"""Whether a vote can give certain class probabilities, without listing the choices among tied rows."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from knn_conformance.expect.intervals import Interval
from knn_conformance.search.arrays import Array, Doubles, Indices

_HEAVIEST = Decimal("1e250")


class Stated(NamedTuple):
    """A number, or one for each class, with all that it may have been before it was saved."""

    low: Doubles
    high: Doubles


def can_share(
    got: Stated,
    classes: Array,
    labels: Indices,
    weights: Sequence[Interval],
    error: float,
    tied: Mapping[int, int] | None = None,
    places: int = 0,
) -> bool:
    """`labels` vote with the first weights. `places` more come from `tied`, each with the last weight."""
    scale = max(weight.low for weight in weights) or max(weight.high for weight in weights)
    lows, highs = np.array([[float(min(end / scale, _HEAVIEST)) for end in each] for each in weights]).T
    columns, taken = np.searchsorted(classes, labels), np.arange(places + 1)
    supply = np.zeros(len(classes), np.int64)
    if tied:
        supply[np.searchsorted(classes, list(tied))] = list(tied.values())

    def cast(ends: Doubles) -> tuple[Doubles, Doubles]:
        """For each class, and each number of the places that it takes: the weight for it and against it."""
        totals = np.bincount(columns, ends[: len(labels)], len(classes)).astype(float)
        # Summed apart, because one weight can dwarf the rest.
        others = np.cumsum(np.append(0, totals[:-1])) + np.cumsum(np.append(0, totals[:0:-1]))[::-1]
        return totals[:, None] + taken * ends[-1], others[:, None] + (places - taken) * ends[-1]

    (least_for, least_against), (most_for, most_against) = cast(lows), cast(highs)
    least = np.nan_to_num(least_for / (least_for + most_against)) * (1 - error)
    most = np.nan_to_num(most_for / (most_for + least_against)) * (1 + error)
    # A program may take one class's share as what the others leave.
    fits = (
        (least - error <= got.high[:, None]) & (got.low[:, None] <= most + error) & (taken <= supply[:, None])
    )
    fewest, greatest = fits.argmax(axis=1), places - fits[:, ::-1].argmax(axis=1)
    return bool(fits.any(axis=1).all() and fewest.sum() <= places <= greatest.sum())
