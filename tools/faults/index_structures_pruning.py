"""Mistakes in ruling out nodes, cells and shards, and in ending a search early."""

import numpy as np

from correct.structure import norm
from faults.fault import fault
from faults.programs.structures import BallSearch, GridSearch, KdSearch, ShardSearch, VantageSearch

# k-d trees


@fault(KdSearch.descend, only=KdSearch, each_alone="search")
def earlier_offset_not_taken_back(self, batch, stacks, queries, nodes):
    """The far child's bound adds the square of the new offset, and keeps the earlier one on the same axis."""
    inherited = stacks.bounds[queries, stacks.heights[queries]]
    (low, high), lower = self.shapes, self.first_child[nodes]
    axes = (np.maximum(high[lower], high[lower + 1]) - np.minimum(low[lower], low[lower + 1])).argmax(axis=1)
    offsets = batch.z[queries, axes] - low[lower + 1, axes]
    self.push(stacks, queries, lower + (offsets < 0), np.hypot(inherited, offsets))
    self.push(stacks, queries, lower + (offsets >= 0), inherited)


@fault(KdSearch.worth_visiting, only=KdSearch, each_alone="radius")
def box_that_touches_the_radius_pruned(self, batch, queries, bounds, lowest_rows):
    """Leaves accept a row at exactly the radius, but a box at exactly the radius is not opened."""
    return (bounds < batch.r) | (bounds == 0)


@fault(KdSearch.push, only=KdSearch, each_alone="search")
def stacked_bounds_in_float32(self, stacks, queries, nodes, bounds):
    """A stack entry packs its bound as a float32, which can round up past the k-th distance."""
    stacks.push(queries, nodes, bounds.astype(np.float32))


@fault(KdSearch.bound, only=KdSearch, each_alone="search", metrics="minkowski")
def box_bound_takes_a_whole_power(self, z, low, high):
    """The distance to a box takes p as an integer, which overstates it for a fractional p."""
    return norm(self.gaps(z, np.clip(z, low, high)), int(self.p))


@fault(KdSearch.worth_visiting, only=KdSearch, each_alone="search")
def exact_match_ends_the_search(self, batch, queries, bounds, lowest_rows):
    """A full result that holds an exact match is taken as unbeatable, which is true only for k = 1."""
    settled = (batch.keys[queries, 0] == 0) & np.isfinite(batch.keys[queries, -1])
    return KdSearch.worth_visiting(self, batch, queries, bounds, lowest_rows) & ~settled


@fault(KdSearch.reach, only=KdSearch, each_alone="search")
def bound_borrowed_from_a_close_query(self, batch, queries):
    """A query borrows the bound of a close predecessor, and does not add the step between the two."""
    before = np.maximum(queries - 1, 0)
    own, borrowed = KdSearch.reach(self, batch, queries), KdSearch.reach(self, batch, before)
    close = np.isfinite(own) & (self.apart(batch.z[queries], batch.z[before]) < borrowed / 4)
    return np.where(close, np.minimum(own, borrowed), own)


# Ball trees and vantage-point trees


@fault(BallSearch.descend, only=BallSearch, each_alone="search")
def farther_centre_pruned_with_the_nearer(self, batch, stacks, queries, nodes):
    """If the ball with the nearer centre is out of reach, its sibling is skipped too, however large."""
    pairs, z = self.first_child[nodes, None] + np.arange(2), batch.z[queries, None]
    centres, radii = (part[pairs] for part in self.shapes)
    nearer = self.apart(z, centres).argmin(axis=1)
    bounds = self.bound(z, centres, radii)[np.arange(len(queries)), nearer]
    if (wanted := self.worth_visiting(batch, queries, bounds, 0)).any():
        BallSearch.descend(self, batch, stacks, queries[wanted], nodes[wanted])


@fault(BallSearch.reach, only=BallSearch, each_alone="searchSelf")
def query_leaf_bound_adds_one_radius(self, batch, queries):
    """A leaf's queries share their best k-th distance plus the leaf's radius, where the diameter is due."""
    reach = BallSearch.reach(self, batch, np.arange(len(batch.z)))
    if not self.depth:
        return reach[queries]
    leaves = np.empty(len(self.x), int)
    leaves[self.order] = np.repeat(np.arange(len(self.counts)), self.counts)
    homes, best = leaves[batch.own], np.full(len(self.counts), np.inf)
    np.minimum.at(best, homes, reach)
    shared = (best + self.shapes[1])[homes[queries]]
    return np.where(np.isfinite(reach[queries]), np.minimum(reach[queries], shared), np.inf)


@fault(VantageSearch.descend, only=VantageSearch, each_alone="searchSelf")
def vantage_point_skips_its_outer_half(self, batch, stacks, queries, nodes):
    """A query that is the node's own vantage point goes inward only, though k may exceed the inner half."""
    inner = self.first_child[nodes]
    own = (batch.z[queries] == self.shapes[0][inner]).all(axis=1)
    self.push(stacks, queries[own], inner[own], np.zeros(own.sum()))
    VantageSearch.descend(self, batch, stacks, queries[~own], nodes[~own])


# Grids


@fault(GridSearch.ring_bound, only=GridSearch, each_alone="search")
def one_more_ring_after_k_are_found(self, z, home, ring):
    """The search ends one ring after the ring that holds the k-th row, though a corner is farther off."""
    rings = np.abs(self.occupied - home).max(axis=1)
    enough = np.searchsorted(np.cumsum(np.bincount(rings, self.counts)), self.k)
    return np.full(len(z), np.inf) if ring > enough + 1 else GridSearch.ring_bound(self, z, home, ring)


@fault(GridSearch.rings, only=GridSearch, each_alone="radius")
def empty_ring_taken_for_the_edge(self, home):
    """Once rows have been met, a ring without any is taken to lie outside the grid, and ends the search."""
    last = None
    for ring, cells in GridSearch.rings(self, home):
        if last is not None and ring > last + 1:
            return
        last = ring
        yield ring, cells


# Scans


@fault(ShardSearch.scan_shard, only=ShardSearch, each_alone="search", metrics="dot")
def shard_ceiling_from_column_maxima(self, batch, number):
    """A shard's best score is bounded by its column maxima, which is no bound for a negative coordinate."""
    rows = self.shards[number]
    ceilings = batch.z @ self.x[rows].max(axis=0)
    if len(queries := np.flatnonzero(-ceilings <= batch.keys[:, -1])):
        self.offer(batch, queries, rows[None])


@fault(ShardSearch.offer, only=ShardSearch, each_alone="search", metrics="cosine")
def early_abandon_forgets_the_half(self, batch, queries, rows):
    """Unit rows are dropped once 64 coordinates put them past the k-th, but their squares are not halved."""
    z, x = (part / np.linalg.norm(part, axis=1)[:, None] for part in (batch.z[queries], self.x[rows[0]]))
    keys = self.measure(batch.z[queries], rows)
    if x.shape[1] > 64:
        z, x = z[:, :64], x[:, :64]
        partial = (z * z).sum(axis=1)[:, None] + (x * x).sum(axis=1) - 2 * z @ x.T
        keys[partial > batch.keys[queries, -1:]] = np.inf
    self.keep_best(batch, queries, keys, np.broadcast_to(rows, keys.shape))
