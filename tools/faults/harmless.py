"""Programs that look faulty but are right within their profile, each with the reason. None may be failed."""

import math

import numpy as np

from faults.fault import fault
from faults.parts import (
    EPSILON,
)
from faults.programs import ArrayProgram, Generic, IdOrder, KeepTies
from faults.programs.id_order import require
from faults.programs.keep_ties import divide


@fault(Generic.winner)
def labels_through_float(self, shares, classes):
    """Labels pass through float64.

    That is right for labels below 2^53, and the profile allows no others.
    """
    return self.right.winner(shares, classes.astype(float)).astype(classes.dtype)


@fault(ArrayProgram.log_mean, only=Generic)
def one_shift_for_all_queries(self, exponents):
    """The largest exponent of the whole batch is taken out, not that of each query.

    Its terms underflow no sooner than the formula's, so it is right in the ordinary range.
    """
    return exponents.max() + np.log(np.exp(exponents - exponents.max()).mean(axis=1))


@fault(KeepTies.knn_regress)
def integer_targets_summed_in_int64(self, z, x, y, k):
    """Integer targets are summed in 64 bits.

    That is right unless a sum passes 2^63, which the protocol rules out.
    """
    near = self.neighbours_of(z, x, k)
    return divide(near.astype(y.dtype) @ y, near.sum(axis=1))


@fault(ArrayProgram.centre, only=Generic)
def integer_rows_summed_in_int64(self, rows):
    """Integer rows are summed in 64 bits.

    That is right unless a sum passes 2^63, which the protocol rules out.
    """
    return rows.sum(axis=0) / len(rows)


@fault(Generic.search_self)
def self_marked_with_minus_one(self, x, k, metric):
    """In a given matrix each row marks itself with −1, and the nearest is dropped.

    That is right unless given distances are negative, which the profile rules out.
    """
    if metric["name"] != "precomputed":
        return self.right.search_self(x, k, metric)
    d = self.pairwise(x, x, metric)
    np.fill_diagonal(d, -1)
    return self.take(self.ordered(d)[:, 1:], d, k)


@fault(IdOrder.sample)
def extra_fields_must_be_finite(self, record):
    """A sample's extra fields must be finite too.

    The specification leaves a number that is not finite in an extra field open.
    """
    row = self.right.sample(record)
    require(all(math.isfinite(value) for value in row.values() if isinstance(value, float)))
    return row


@fault(KeepTies.weighted_mean, Generic.arithmetic)
def negligible_weights_dropped(self, values, w):
    """Weights below machine epsilon times the largest are dropped.

    That errs by less than one rounding of the largest term, as a running mean may.
    """
    w = w * (w >= EPSILON * w.max(axis=1, keepdims=True))
    return divide((w * values).sum(axis=1), w.sum(axis=1))


@fault(Generic.geometric)
def geometric_by_product(self, values, w):
    """An unweighted geometric mean is the root of a product.

    The product is the formula as written, so it is right in the ordinary range.
    """
    return values.prod(axis=1) ** (1 / values.shape[1]) if (w == 1).all() else self.right.geometric(values, w)


@fault(Generic.radius)
def hamming_radius_as_count(self, z, x, r, metric):
    """A Hamming radius becomes int(r · p) differing coordinates.

    r · p falls short of a count only when r is below that fraction, so it is exact.
    """
    if metric["name"] == "hamming":
        r = int(min(r, 1) * x.shape[1]) / x.shape[1]
    return self.right.radius(z, x, r, metric)
