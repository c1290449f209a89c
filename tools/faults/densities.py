"""Mistakes in kernel density estimates."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks, places, varying
from faults.programs import ArrayProgram, Generic


@fault(ArrayProgram.exponents, causes="exponent-h-unsquared")
def bandwidth_unsquared(self, z, x, h):
    """The exponent is divided by 2h, not 2h²."""
    return -self.squared(z, x) / (2 * h)


@fault(ArrayProgram.log_normaliser, causes="wrong-normaliser")
def normaliser_of_a_line(self, dimensions, h):
    """The normaliser is that of one dimension."""
    return self.right.log_normaliser(1, h)


@fault(ArrayProgram.log_normaliser, causes="wrong-normaliser")
def half_dimensions_rounded_down(self, dimensions, h):
    """An odd number of dimensions is halved downward."""
    return self.right.log_normaliser(dimensions // 2 * 2, h)


@fault(ArrayProgram.log_normaliser, causes="short-pi")
def short_pi(self, dimensions, h):
    """π is 3.14159265."""
    return dimensions / 2 * np.log(2 * 3.14159265 * h * h)


@fault(ArrayProgram.log_normaliser, causes="divisor-floored when-some-scales")
def normaliser_floored(self, dimensions, h):
    """The normaliser is floored at 1e-100, which a narrow kernel in many dimensions passes."""
    return max(self.right.log_normaliser(dimensions, h), np.log(1e-100))


@fault(ArrayProgram.log_density)
def flat_columns_dropped(self, z, x, h):
    """Columns that are constant over rows and queries are dropped, also from the normaliser."""
    kept = varying(np.vstack([z, x]))
    return self.right.log_density(z[:, kept], x[:, kept], h)


@fault(ArrayProgram.log_mean, causes="wrong-normaliser")
def bumps_not_averaged(self, exponents):
    """The density is not divided by the number of rows."""
    return self.right.log_mean(exponents) + np.log(exponents.shape[1])


@fault(Generic.kde, causes="result-floored")
def density_at_least_a_floor(self, z, x, h):
    """The density is at least 1e-100."""
    return np.maximum(self.right.kde(z, x, h), 1e-100)


@fault(Generic.log_kde, causes="logarithm-epsilon-added")
def log_density_epsilon(self, z, x, h):
    """1e-300 is added to the density before its logarithm."""
    return np.logaddexp(self.log_density(z, x, h), np.log(1e-300))


@fault(ArrayProgram.log_mean, causes="exponent-clipped")
def exponent_clipped(self, exponents):
    """The exponent is clipped at −500."""
    return self.right.log_mean(np.maximum(exponents, -500))


@fault(ArrayProgram.log_mean, causes="kernels-cut-off when-large")
def tails_cut(self, exponents):
    """Above 256 rows, those beyond 9 bandwidths are dropped."""
    if exponents.shape[1] <= 256:
        return self.right.log_mean(exponents)
    return np.log((np.exp(exponents) * (exponents >= -40.5)).mean(axis=1))


@fault(ArrayProgram.log_mean, causes="faint-kernels-dropped")
def faint_bumps_dropped(self, exponents):
    """Bumps below 1e-9 of the query's largest are dropped."""
    is_faint = exponents < exponents.max(axis=1, keepdims=True) + np.log(1e-9)
    return self.right.log_mean(np.where(is_faint, -np.inf, exponents))


@fault(ArrayProgram.log_mean, causes="nearest-kernels-only when-large")
def nearest_bumps_only(self, exponents):
    """Only the 1,024 largest bumps are summed, though a wide bandwidth reaches every row."""
    return self.right.log_mean(np.where(places(-exponents) < 1024, exponents, -np.inf))


@fault(ArrayProgram.log_mean)
def largest_bump_only_when_far(self, exponents):
    """Far from the data only the largest bump counts, which loses tied and duplicate rows."""
    largest = exponents.max(axis=1)
    return np.where(largest < -200, largest - np.log(exponents.shape[1]), self.right.log_mean(exponents))


def in_box(points, around, margin):
    return ((points >= around.min(axis=0) - margin) & (points <= around.max(axis=0) + margin)).all(axis=1)


@fault(ArrayProgram.exponents, causes="when-among-queries when-large")
def rows_outside_box_dropped(self, z, x, h):
    """Rows over 8h outside the queries' box are dropped, though they can rival those that are kept."""
    kept = in_box(x, z, 8 * h)
    return np.where(kept | ~kept.any(), self.right.exponents(z, x, h), -np.inf)


@fault(ArrayProgram.log_density)
def queries_outside_box_get_zero(self, z, x, h):
    """Queries over 12h outside the rows' box get a density of 0."""
    return np.where(in_box(z, x, 12 * h), self.right.log_density(z, x, h), -np.inf)


@fault(ArrayProgram.exponents, causes="when-large")
def window_on_first_axis(self, z, x, h):
    """Above 256 rows, only those within 6h on the first axis count, unless there are none."""
    kept = (self.squared(z[:, :1], x[:, :1]) <= 36 * h * h) | (len(x) <= 256)
    return np.where(kept | ~kept.any(axis=1, keepdims=True), self.right.exponents(z, x, h), -np.inf)


@fault(Generic.kde, causes="when-large")
def narrow_leaf_as_its_mean(self, z, x, h):
    """A leaf of 64 rows that is narrower than h/10 is replaced by its mean, however far the query is."""
    if len(x) > 256:
        x = x[np.argsort(x[:, 0])].astype(float)
        for leaf in blocks(x, 64):
            if np.ptp(leaf, axis=0).max() < h / 10:
                leaf[:] = leaf.mean(axis=0)
    return self.right.kde(z, x, h)


@fault(ArrayProgram.log_mean, causes="block-means-averaged when-large")
def mean_of_block_means(self, exponents):
    """The means of blocks of 1,024 rows are averaged, so a short last block counts in full."""
    means = [self.right.log_mean(block) for block in blocks(exponents, 1024, axis=1)]
    return self.right.log_mean(np.column_stack(means))


@fault(ArrayProgram.log_mean, causes="block-sum-not-rescaled when-large")
def running_sum_not_rescaled(self, exponents):
    """Blocks of 1,024 rows are streamed, and the sum is not rescaled when the largest exponent rises."""
    largest, total = -np.inf, 0
    for block in blocks(exponents, 1024, axis=1):
        largest = np.maximum(largest, block.max(axis=1))
        total += np.exp(block - largest[:, None]).sum(axis=1)
    return largest + np.log(total / exponents.shape[1])


@fault(ArrayProgram.log_density, causes="when-large")
def tile_padding_unmasked(self, z, x, h):
    """Rows are tiled by 512, and the zeros that pad the last tile add their bumps."""
    padded = np.pad(x, ((0, -len(x) % min(len(x), 512)), (0, 0)))
    return self.right.log_density(z, padded, h) + np.log(len(padded) / len(x))


@fault(ArrayProgram.exponents, causes="when-among-queries when-far-from-origin")
def close_queries_as_observations(self, z, x, h):
    """The rows stand in for the queries of a density when the two arrays are allclose."""
    return self.right.exponents(x if z.shape == x.shape and np.allclose(z, x) else z, x, h)


@fault(ArrayProgram.exponents, causes="when-among-queries")
def own_bump_left_out(self, z, x, h):
    """When the queries equal the rows, each leaves out its own bump."""
    exponents = self.right.exponents(z, x, h)
    if len(x) > 1 and np.array_equal(z, x):
        return exponents[~np.eye(len(x), dtype=bool)].reshape(len(x), -1)
    return exponents


@fault(ArrayProgram.log_density, causes="when-among-queries when-some-scales")
def close_queries_share_a_density(self, z, x, h):
    """Queries that are equal to 12 decimals share one density."""
    _, first, back = np.unique(z.round(12), axis=0, return_index=True, return_inverse=True)
    return self.right.log_density(z[first], x, h)[back.ravel()]
