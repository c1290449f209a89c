"""Mistakes in splitting rows, in the shapes around them, and in laying out leaves and cells."""

import numpy as np

from correct.structure import NO_ROW
from correct.trees import halves
from faults.fault import fault
from faults.programs.structures import BallSearch, GridSearch, KdSearch, MidpointSearch, VantageSearch


def cut_at(tree, axis, value, lower, upper):
    """Two children that are bounded only by the plane between them."""
    endless = np.full(tree.x.shape[1], np.inf)
    top, bottom = endless.copy(), -endless
    top[axis] = bottom[axis] = value
    return [(lower, (-endless, top)), (upper, (bottom, endless))]


# Splits


@fault(KdSearch.children, only=KdSearch, each_alone="search")
def selection_stops_at_its_sample(self, rows):
    """Above 600 rows the cut is the median of a sample, but the rows are still divided at the middle."""
    axis = self.widest_axis(rows)
    lower, upper = self.split(rows)
    cut = np.median(self.x[rows[::8], axis]) if len(rows) > 600 else self.x[upper[0], axis]
    return cut_at(self, axis, cut, lower, upper)


@fault(KdSearch.children, only=KdSearch, each_alone="search")
def radix_sort_reverses_negatives(self, rows):
    """From 256 rows a node is sorted by its coordinates' bits, which puts negative ones in reverse."""
    axis = self.widest_axis(rows)
    values = self.x[rows, axis].astype(float)
    lower, upper = halves(rows, values.view(np.int64) if len(rows) >= 256 else values)
    return cut_at(self, axis, self.x[upper[0], axis], lower, upper)


@fault(MidpointSearch.children, only=MidpointSearch, each_alone="search")
def rows_rebalanced_but_not_the_cut(self, rows):
    """A side with under a sixty-fourth of the rows is topped up from the other, but the cut stays put."""
    axis = self.widest_axis(rows)
    values, least = self.x[rows, axis], max(len(rows) // 64, 1)
    cut = values.min() / 2 + values.max() / 2
    if not (below := np.count_nonzero(values < cut)):
        return MidpointSearch.children(self, rows)
    ordered = rows[np.argsort(values, kind="stable")]
    return cut_at(self, axis, cut, *np.split(ordered, [np.clip(below, least, len(rows) - least)]))


# Boxes, balls and shells


@fault(KdSearch.box, only=KdSearch, each_alone="search")
def new_minimum_never_tried_as_maximum(self, rows):
    """The box is updated with `if` and `else if`, so a row that lowers the minimum raises no maximum."""
    points = self.x[rows]
    lows = np.minimum.accumulate(np.vstack([np.full(points.shape[1], np.inf), points]))
    return lows[-1], np.where(points < lows[:-1], lows[-1], points).max(axis=0)


@fault(KdSearch.box, only=KdSearch, each_alone="search")
def inserted_rows_do_not_grow_boxes(self, rows):
    """The first 4,096 rows are loaded in bulk, and later ones are inserted without growing the boxes."""
    loaded = rows[rows < 4096]
    return KdSearch.box(self, loaded if len(loaded) else rows)


@fault(BallSearch.ball, only=BallSearch, each_alone="radius")
def parallel_radius_skips_the_remainder(self, rows):
    """From 512 rows a ball's radius is found by 8 threads with equal shares, and the remainder by none."""
    centre = self.centre(rows)
    shared = rows[: len(rows) // 8 * 8] if len(rows) >= 512 else rows
    return centre, self.apart(centre, self.x[shared]).max()


@fault(BallSearch.ball, only=BallSearch, each_alone="search")
def centre_narrowed_after_its_radius(self, rows):
    """A centre is stored in float32 after the radius was measured from the unrounded one."""
    centre, radius = BallSearch.ball(self, rows)
    return centre.astype(np.float32).astype(float), radius


@fault(VantageSearch.children, only=VantageSearch, each_alone="radius")
def outer_shell_skips_the_first_row(self, rows):
    """The outer shell's limit is tracked in a loop that starts at row 1, as if the vantage row were first."""
    inside, (outside, (vantage, inner, _)) = VantageSearch.children(self, rows)
    return [inside, (outside, (vantage, inner, max(inner, self.spokes(vantage, rows[1:]).max())))]


# Leaves


@fault(MidpointSearch.is_leaf, only=MidpointSearch, each_alone="search")
def count_of_a_forced_leaf_in_a_byte(self, node):
    """At depth 20 a node becomes a leaf whatever its size, but a leaf's count is stored in a byte."""
    if node.depth < 20:
        return MidpointSearch.is_leaf(self, node)
    node.rows = node.rows[: len(node.rows) % 256]
    return True


@fault(KdSearch.visit_leaves, only=KdSearch, each_alone="search")
def tiny_leaf_measured_once(self, batch, queries, nodes):
    """A leaf narrower than 1e-9 is taken for copies of one row, and they all get the first one's distance."""
    rows = self.leaf_rows(self.starts[nodes], self.counts[nodes])
    keys = self.measure(batch.z[queries], rows)
    if self.depth:
        low, high = self.shapes
        tiny = (high[nodes] - low[nodes]).max(axis=1) < 1e-9
        keys[tiny] = keys[tiny, :1]
    keys[rows == NO_ROW] = np.inf
    self.keep_best(batch, queries, keys, rows)


# Cells


@fault(GridSearch.row_cells, only=GridSearch, each_alone="search")
def top_edge_wraps_to_the_first_cell(self):
    """A row on the grid's top edge falls one past the last cell, and a modulus files it in the first."""
    points = self.x[:, self.axes]
    return np.where(points == points.max(axis=0), 0, GridSearch.row_cells(self))


@fault(GridSearch.numbered, only=GridSearch, each_alone="search")
def cell_key_has_five_bits_an_axis(self, cells):
    """A cell's key gives each axis but the last 5 bits, so cells of a grid over 32 wide share keys."""
    return cells @ 32 ** np.arange(len(self.axes))


@fault(GridSearch.row_cells, only=GridSearch, each_alone="radius")
def rows_filed_by_float32_coordinates(self):
    """Rows are filed by a float32 copy of their coordinates, and queries by the originals."""
    return self.cells(self.x.astype(np.float32))
