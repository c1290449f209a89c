"""Mistakes in the lanes, tiles and fast paths of distance kernels."""

import numpy as np

from faults.fault import fault
from faults.programs.structures import ShardSearch


@fault(ShardSearch.kernel, only=ShardSearch, each_alone="search")
def third_leftover_vector_skipped(self, z, x):
    """After the loop over 4 vectors of 8, up to 3 vectors are left, but the clean-up handles only 2."""
    squares, whole = self.gaps(z, x) ** 2, z.shape[-1] // 32 * 32
    if whole and z.shape[-1] - whole >= 24:
        squares[..., whole + 16 : whole + 24] = 0
    return squares.sum(axis=-1)


@fault(ShardSearch.kernel, only=ShardSearch, each_alone="search", metrics="chebyshev")
def scalar_tail_lacks_the_absolute_value(self, z, x):
    """From 32 dimensions the largest gap is found in vectors of 8, and the scalar tail keeps its signs."""
    whole = z.shape[-1] // 8 * 8 if z.shape[-1] >= 32 else z.shape[-1]
    gaps = z - x
    return np.maximum(np.abs(gaps[..., :whole]).max(axis=-1), gaps[..., whole:].max(axis=-1, initial=0))


@fault(ShardSearch.products, only=ShardSearch, each_alone="search", metrics="dot")
def byte_products_saturate_in_pairs(self, z, x):
    """Unsigned bytes meet signed ones in vectors of 32, where each pair of products saturates at 16 bits."""
    fits = np.array_equal(z, np.clip(z.round(), 0, 255)) and np.array_equal(x, np.clip(x.round(), -128, 127))
    if not fits or x.shape[1] < 32:
        return z @ x.T
    whole = x.shape[1] // 32 * 32
    pairs = (z[:, at : at + 2] @ x[:, at : at + 2].T for at in range(0, whole, 2))
    return sum(np.clip(pair, -32768, 32767) for pair in pairs) + z[:, whole:] @ x[:, whole:].T


@fault(ShardSearch.measure, only=ShardSearch, each_alone="search")
def corner_tile_reads_the_wrong_query(self, z, rows):
    """Large blocks go in tiles of 4 queries by 8 rows, and the corner left by both tails reads one query."""
    keys = ShardSearch.measure(self, z, rows)
    if len(z) >= 20 and rows.shape[1] >= 64:
        corner = keys[len(z) // 4 * 4 :, rows.shape[1] // 8 * 8 :]
        corner[1:] = corner[:1]
    return keys


@fault(ShardSearch.lengths, only=ShardSearch, each_alone="search", metrics="cosine")
def nearly_unit_shard_not_normalised(self, rows):
    """A shard whose lengths are all within a thousandth of 1 is taken as normalised already."""
    lengths = ShardSearch.lengths(self, rows)
    return np.ones_like(lengths) if np.abs(lengths - 1).max() < 1e-3 else lengths


@fault(ShardSearch.measure, only=ShardSearch, each_alone="search")
def repeated_query_told_by_its_prefix(self, z, rows):
    """A query that repeats the one before reuses its distances, but only 16 coordinates are compared."""
    fresh = np.append(True, (z[1:, :16] != z[:-1, :16]).any(axis=1))
    return ShardSearch.measure(self, z[fresh], rows)[np.cumsum(fresh) - 1]
