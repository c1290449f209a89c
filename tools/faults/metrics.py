"""Mistakes in the generic profile's other metrics, and in its scales."""

import numpy as np

from faults.fault import fault
from faults.parts import singles, without_scales
from faults.programs import Generic
from faults.programs.generic import WEIGHT_POWERS, lengths


@fault(Generic.root, causes="distances-squared root-not-taken")
def euclidean_squared(self, total, p, name):
    """Euclidean distances are squared."""
    return total if p == 2 else self.right.root(total, p, name)


@fault(Generic.root, causes="distances-not-squared")
def sqeuclidean_rooted(self, total, p, name):
    """sqeuclidean takes the root, also inside kde."""
    return self.right.root(total, p, "euclidean")


@fault(Generic.root, causes="distances-squared root-not-taken")
def minkowski_unrooted(self, total, p, name):
    """Minkowski distances lack the root."""
    return total if name == "minkowski" else self.right.root(total, p, name)


@fault(Generic.power, causes="p-truncated")
def p_truncated(self, metric):
    """Minkowski's p is truncated to a whole number."""
    return np.floor(self.right.power(metric))


@fault(Generic.power, causes="p-infinite")
def large_p_as_infinity(self, metric):
    """A p above 512 is taken as infinite."""
    p = self.right.power(metric)
    return np.inf if p > 512 else p


@fault(Generic.gap, causes="signed-differences")
def chebyshev_signed(self, differences, scale, p):
    """Chebyshev takes the largest signed difference."""
    return (differences if p == np.inf else np.abs(differences)) / scale


@fault(Generic.gap, causes="scales-multiply")
def scales_multiply(self, differences, scale, p):
    """Differences are multiplied by the scales."""
    return np.abs(differences) * scale


@fault(Generic.gap, causes="scales-divide-powers")
def scales_after_power(self, differences, scale, p):
    """Scales divide the powers, not the differences."""
    return np.abs(differences) / (scale if p == np.inf else scale ** (1 / p))


@fault(Generic.norm, causes="other-metric scales-ignored")
def alias_drops_scales(self, z, x, metric):
    """Minkowski with p = 1 is handed to Manhattan without its scales."""
    return self.right.norm(z, x, {"name": "manhattan"} if metric.get("p") == 1 else metric)


def has_equal_scales(metric):
    scales = metric.get("scales") or []
    return len(scales) > 1 and min(scales) == max(scales)


@fault(Generic.norm, causes="equal-scales-ignored scales-ignored")
def equal_scales_skipped(self, z, x, metric):
    """Scales that are all equal are skipped, since they cannot change the order."""
    return self.right.norm(z, x, without_scales(metric) if has_equal_scales(metric) else metric)


@fault(Generic.norm)
def equal_scales_unsquared(self, z, x, metric):
    """Equal scales are applied once at the end, unsquared under sqeuclidean."""
    if has_equal_scales(metric):
        return self.right.norm(z, x, without_scales(metric)) / metric["scales"][0]
    return self.right.norm(z, x, metric)


@fault(Generic.weighed, zero_distance="add:1e-6", causes="equal-scales-ignored scales-ignored")
def equal_scales_skipped_in_weights(self, z, x, k, metric, weights):
    """Weights skip scales that are all equal, though the guard on a weight is absolute."""
    near = self.search(z, x, k, without_scales(metric) if has_equal_scales(metric) else metric)
    return near["indices"], 1 / (near["distances"] ** WEIGHT_POWERS[weights] + 1e-6)


@fault(Generic.dot, causes="dot-from-one")
def dot_offset(self, z, x):
    """The dot distance is 1 − z·x."""
    return 1 - z @ x.T


@fault(Generic.cosine, causes="cosine-cut-at-one")
def cosine_clipped(self, z, x):
    """Cosine distances are clipped at 1."""
    return np.minimum(self.right.cosine(z, x), 1)


@fault(Generic.length_products, causes="length-product-epsilon-added")
def cosine_epsilon(self, z, x):
    """1e-12 is added to the product of the lengths."""
    return self.right.length_products(z, x) + 1e-12


@fault(Generic.length_products, causes="length-product-floored")
def cosine_product_floored(self, z, x):
    """The product of the lengths is floored at 1e-12."""
    return np.maximum(self.right.length_products(z, x), 1e-12)


@fault(Generic.length_products, causes="lengths-floored")
def cosine_lengths_floored(self, z, x):
    """Each length is floored at 1e-12, so tiny vectors look orthogonal to everything."""
    return np.outer(np.maximum(lengths(z), 1e-12), np.maximum(lengths(x), 1e-12))


@fault(Generic.length_products, causes="cosine-almost-unit")
def nearly_unit_as_unit(self, z, x):
    """Cosine does not normalise when np.allclose finds every length to be 1."""
    products = self.right.length_products(z, x)
    return 1 if np.allclose(products, 1) else products


@fault(Generic.hamming, causes="hamming-count")
def hamming_count(self, z, x):
    """Hamming counts coordinates, not their fraction."""
    return np.array([(x != query).sum(axis=1) for query in z], dtype=float)


@fault(Generic.hamming, causes="hamming-close-as-equal")
def hamming_close(self, z, x):
    """Hamming takes close coordinates as equal."""
    return np.array([(~np.isclose(x, query)).mean(axis=1) for query in z])


@fault(Generic.hamming, causes="hamming-in-float32")
def hamming_in_float32(self, z, x):
    """Hamming compares coordinates as float32."""
    return self.right.hamming(singles(z), singles(x))


@fault(Generic.hamming)
def hamming_on_bit_patterns(self, z, x):
    """Hamming compares the bits of coordinates, as memcmp does, so −0 differs from 0."""
    return self.right.hamming(z.view(np.int64), x.view(np.int64))


@fault(Generic.hamming, causes="hamming-count-wraps when-large")
def hamming_counted_in_a_byte(self, z, x):
    """Differing coordinates are counted in a byte, which wraps at 256."""
    return np.array([(x != query).sum(axis=1, dtype=np.uint8) / x.shape[1] for query in z])


@fault(Generic.hamming)
def hamming_codes_in_a_byte(self, z, x):
    """Whole-number codes are packed into bytes, so codes 256 apart are equal."""
    if (z == z.round()).all() and (x == x.round()).all():
        z, x = (codes.astype(np.int64).astype(np.uint8) for codes in (z, x))
    return self.right.hamming(z, x)


def are_bits(values):
    return np.isin(values, (0, 1)).all()


@fault(Generic.hamming, causes="hamming-as-bits")
def wide_rows_as_bits(self, z, x):
    """From 64 dimensions, Hamming takes rows as bits, so different values that are not zero match."""
    return self.right.hamming(z != 0, x != 0) if x.shape[1] >= 64 else self.right.hamming(z, x)


@fault(Generic.hamming, causes="hamming-queries-as-bits")
def queries_as_bits(self, z, x):
    """Wide rows of 0 and 1 are compared as bits, and so are the queries, whatever they hold."""
    return self.right.hamming(z != 0 if x.shape[1] >= 32 and are_bits(x) else z, x)


@fault(Generic.hamming, causes="hamming-as-bits")
def signs_as_bits(self, z, x):
    """Wide data of −1, 0 and 1 is packed as bits, so −1 and 1 look the same."""
    if x.shape[1] >= 8 and are_bits(np.abs(np.vstack([z, x]))):
        z, x = z != 0, x != 0
    return self.right.hamming(z, x)


@fault(Generic.hamming)
def fractions_as_bits(self, z, x):
    """Data that spans 0 to 1 goes through the matrix product that is meant for bits."""
    if min(z.min(), x.min()) == 0 and max(z.max(), x.max()) == 1:
        return (z @ (1 - x).T + (1 - z) @ x.T) / x.shape[1]
    return self.right.hamming(z, x)


@fault(Generic.hamming, causes="when-large")
def hamming_over_padded_width(self, z, x):
    """Rows of over 64 bits are packed into bytes, and the count is divided by the padded width."""
    if x.shape[1] > 64 and are_bits(x) and are_bits(z):
        z, x = (np.unpackbits(np.packbits(rows != 0, axis=1), axis=1) for rows in (z, x))
    return self.right.hamming(z, x)


@fault(Generic.pairwise, causes="given-transposed")
def precomputed_transposed(self, z, x, metric):
    """A square precomputed matrix is read by columns."""
    d = self.right.pairwise(z, x, metric)
    return d.T if metric["name"] == "precomputed" and len(d) == d.shape[1] else d


@fault(Generic.nearest_others, each_alone="searchSelf lof", causes="given-as-symmetric")
def upper_triangle_mirrored(self, d, k):
    """A set's own distances are mirrored from the upper triangle, though given ones need not be symmetric."""
    return self.right.nearest_others(np.triu(d) + np.triu(d, 1).T, k)
