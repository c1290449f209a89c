"""Mistakes in building and searching k-d trees, ball trees and vantage-point trees."""

import numpy as np

from correct.trees import halves
from faults.fault import fault
from faults.parts import expanded
from faults.programs.structures import BallSearch, KdSearch, MidpointSearch, VantageSearch

# k-d trees


@fault(KdSearch.split, only=KdSearch, each_alone="search")
def partition_drops_equals_of_the_pivot(self, rows):
    """A partition keeps the pivot and the rows on either side of it, and loses others that equal it."""
    values = self.x[rows, self.widest_axis(rows)]
    pivot = np.argsort(values, kind="stable")[len(rows) // 2]
    below, above = rows[values < values[pivot]], rows[values > values[pivot]]
    if not len(below) or not len(above):
        return halves(rows, values)
    return below, np.append(above, rows[pivot])


@fault(KdSearch.is_leaf, only=KdSearch, each_alone="radius")
def unsplittable_leaf_cut_to_its_bucket(self, node):
    """A node of equal rows cannot be split, and becomes a leaf that holds only one bucket of them."""
    if len(node.rows) > self.leaf_size and not np.ptp(self.x[node.rows], axis=0).any():
        node.rows = node.rows[: self.leaf_size]
    return KdSearch.is_leaf(self, node)


@fault(KdSearch.box, only=KdSearch, each_alone="search")
def boxes_rounded_to_float32(self, rows):
    """Boxes are stored in float32, rounded to the nearest and not outwards."""
    return tuple(corner.astype(np.float32) for corner in KdSearch.box(self, rows))


@fault(KdSearch.box, only=KdSearch, each_alone="search")
def box_from_the_split_sample(self, rows):
    """A large node's box comes from the sample that chooses its axis, and so misses outlying rows."""
    return KdSearch.box(self, rows[:: len(rows) // 1024 + 1])


@fault(KdSearch.children, only=KdSearch, each_alone="search")
def split_axis_in_a_byte(self, rows):
    """A node stores its axis in a byte, so past 256 dimensions the cut meets another coordinate."""
    axis = self.widest_axis(rows)
    lower, upper = self.split(rows)
    endless = np.full(self.x.shape[1], np.inf)
    top, bottom = endless.copy(), -endless
    top[axis % 256] = bottom[axis % 256] = self.x[upper[0], axis]
    return [(lower, (-endless, top)), (upper, (bottom, endless))]


@fault(MidpointSearch.push, only=MidpointSearch, each_alone="search")
def stack_sized_for_a_balanced_tree(self, stacks, queries, nodes, bounds):
    """The stack has 32 places, ample for a balanced tree, and drops pushes in a deep one."""
    room = stacks.heights[queries] < 32
    stacks.push(queries[room], nodes[room], bounds[room])


@fault(KdSearch.worth_visiting, only=KdSearch, each_alone="search", ties="first")
def box_at_the_kth_distance_pruned(self, batch, queries, bounds, lowest_rows):
    """A box exactly as far as the k-th row is pruned, though an earlier row in it would win the tie."""
    return bounds < self.reach(batch, queries)


@fault(KdSearch.visit_leaves, only=KdSearch, each_alone="radius")
def leaf_accepted_on_two_corners(self, batch, queries, nodes):
    """A whole leaf is taken if its lowest and highest corners are in range, though other corners are not."""
    z, rows = batch.z[queries], self.leaf_rows(self.starts[nodes], self.counts[nodes])
    whole = np.full(len(queries), self.depth > 0)
    for corners in self.shapes:
        whole &= self.apart(z, corners[nodes]) <= batch.r
    d = self.reported(self.measure(z, rows))
    taken = (rows >= 0) & (whole[:, None] | (d <= batch.r))
    batch.hits.append((queries[taken.nonzero()[0]], rows[taken], d[taken]))


@fault(KdSearch.bound, only=KdSearch, each_alone="search", metrics="minkowski")
def euclidean_box_bound_for_high_powers(self, z, low, high):
    """The distance to a box is Euclidean for every p above 2, where that overstates it at the corners."""
    if self.p > 2:
        return np.linalg.norm(z - np.clip(z, low, high), axis=-1)
    return KdSearch.bound(self, z, low, high)


@fault(KdSearch.reach, only=KdSearch, each_alone="search")
def approximation_left_on(self, batch, queries):
    """The tolerance for approximate search defaults to one part in a thousand, and not to zero."""
    return KdSearch.reach(self, batch, queries) / 1.001


@fault(KdSearch.visit_leaves, only=KdSearch, each_alone="search")
def budget_of_leaves(self, batch, queries, nodes):
    """A query gives up after 128 leaves, a limit that was meant for approximate search."""
    visits = vars(batch).setdefault("visits", np.zeros(len(batch.z), int))
    visits[queries] += 1
    if (allowed := visits[queries] <= 128).any():
        KdSearch.visit_leaves(self, batch, queries[allowed], nodes[allowed])


@fault(KdSearch.leaf_rows, only=KdSearch, each_alone="search")
def leaf_offset_in_16_bits(self, starts, counts):
    """A leaf's offset into the permuted rows is stored in 16 bits."""
    return KdSearch.leaf_rows(self, starts.astype(np.uint16), counts)


@fault(KdSearch.reach, only=KdSearch, each_alone="searchSelf")
def own_row_tightens_the_bound(self, batch, queries):
    """A row is left out of its own answer but counted for pruning, which then stops at the (k − 1)-th."""
    full = np.isfinite(batch.keys[queries, -1])
    return np.where(full, self.distances(batch.keys[queries, max(self.k - 2, 0)]), np.inf)


# Ball trees


@fault(BallSearch.ball, only=BallSearch, each_alone="search", metrics="manhattan")
def ball_radius_always_euclidean(self, rows):
    """Balls are built with Euclidean radii, which are too small for a search under Manhattan distance."""
    centre = self.centre(rows)
    return centre, np.linalg.norm(self.x[rows] - centre, axis=1).max()


@fault(BallSearch.ball, only=BallSearch, each_alone="search")
def ball_radius_from_extreme_rows(self, rows):
    """A ball's radius is measured only to the rows that are least or greatest on some axis."""
    centre, points = self.centre(rows), self.x[rows]
    extremes = np.union1d(points.argmin(axis=0), points.argmax(axis=0))
    return centre, self.apart(centre, points[extremes]).max()


@fault(BallSearch.ball, only=BallSearch, each_alone="search")
def merged_ball_assumes_equal_children(self, rows):
    """An inner ball's radius is half the span of its children's, though its centre is their mean."""
    if len(rows) <= self.leaf_size:
        return BallSearch.ball(self, rows)
    (a, a_radius), (b, b_radius) = (BallSearch.ball(self, part) for part in self.split(rows))
    return self.centre(rows), max(a_radius, b_radius, (self.apart(a, b) + a_radius + b_radius) / 2)


@fault(BallSearch.bound, only=BallSearch, each_alone="search")
def distance_to_centre_expanded(self, z, centre, radius):
    """Leaves use differences, but the distance to a centre comes from squared lengths, which cancel."""
    squares = [expanded(query, pair)[0] for query, pair in zip(z, centre, strict=True)]
    return np.sqrt(squares) * (1 - self.slack) - radius * (1 + self.slack)


@fault(BallSearch.reach, only=BallSearch, each_alone="search")
def pruning_before_k_are_found(self, batch, queries):
    """The bound is the farthest row found so far, even while fewer than k have been found."""
    keys = batch.keys[queries]
    farthest = np.where(np.isfinite(keys), keys, 0).max(axis=1)
    return np.where(np.isfinite(keys[:, 0]), self.distances(farthest), np.inf)


# Vantage-point trees


@fault(VantageSearch.bound, only=VantageSearch, each_alone="search", metrics="sqeuclidean")
def triangle_inequality_on_squares(self, z, vantage, inner, outer):
    """Shells are pruned by differences of squared distances, which obey no triangle inequality."""
    square = self.apart(z, vantage) ** 2
    return np.sqrt(np.maximum(np.maximum(inner**2 - square, square - outer**2), 0))


@fault(VantageSearch.children, only=VantageSearch, each_alone="search")
def threshold_is_the_mean_distance(self, rows):
    """Rows are split at the median distance from the vantage point, but the threshold stored is the mean."""
    (inside, (vantage, _, _)), (outside, _) = VantageSearch.children(self, rows)
    threshold = self.spokes(vantage, rows).mean()
    return [(inside, (vantage, 0.0, threshold)), (outside, (vantage, threshold, np.inf))]


@fault(VantageSearch.children, only=VantageSearch, each_alone="search")
def copies_of_the_vantage_point_lost(self, rows):
    """The vantage point is set aside by its distance of zero, so only one of its copies is kept."""
    (inside, shell), outer = VantageSearch.children(self, rows)
    copies = np.flatnonzero(self.spokes(shell[0], inside) == 0)
    return [(np.delete(inside, copies[1:]), shell), outer]


@fault(VantageSearch.spokes, only=VantageSearch, each_alone="radius")
def build_distances_in_float32(self, vantage, rows):
    """Distances from the vantage point pass through a float32 work array, so shells miss their edge rows."""
    return VantageSearch.spokes(self, vantage, rows).astype(np.float32).astype(float)
