"""Binary trees in flat arrays, searched depth first and nearer child first, with a stack for each query."""

from dataclasses import dataclass

import numpy as np

from correct.structure import NO_ROW, Structure


def halves(rows, values):
    """Splitting by place, not by value, ends on equal rows too."""
    rows = rows[np.argsort(values, kind="stable")]
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


class Stacks:
    """For each query the nodes still to visit, with their bounds. Each starts with the root."""

    def __init__(self, queries, size):
        self.nodes, self.bounds = np.zeros((queries, size), int), np.zeros((queries, size))
        self.heights = np.ones(queries, int)

    def push(self, queries, nodes, bounds):
        top = queries, self.heights[queries]
        self.nodes[top], self.bounds[top] = nodes, bounds
        self.heights[queries] += 1

    def pop(self, queries):
        self.heights[queries] -= 1
        top = queries, self.heights[queries]
        return self.nodes[top], self.bounds[top]


@dataclass
class Node:
    rows: np.ndarray
    depth: int
    first_child: int = 0
    """The second follows it. A leaf has 0."""


class Tree(Structure):
    """A kind of tree has `children`, which gives two sets of rows with a shape around each, and `bound`."""

    leaf_size = 32

    def is_leaf(self, node):
        # A merge costs k, so large k gets large leaves.
        return len(node.rows) <= max(self.leaf_size, self.k // 4)

    def build(self):
        nodes, shapes = [Node(np.arange(len(self.x)), 0)], []
        for node in nodes:  # The list grows as it is read.
            if not self.is_leaf(node):
                node.first_child = len(nodes)
                for rows, shape in self.children(node.rows):
                    nodes.append(Node(rows, node.depth + 1))
                    shapes.append(shape)
                node.rows = node.rows.min(keepdims=True)
        self.depth = nodes[-1].depth
        self.first_child = np.array([node.first_child for node in nodes])
        self.lowest_rows = np.array([node.rows.min(initial=len(self.x)) for node in nodes])
        # The root needs no shape, and takes a copy to keep the numbering.
        self.shapes = [np.array(part) for part in zip(*shapes[:1], *shapes, strict=True)]
        leaves = [node.rows[:0] if node.first_child else node.rows for node in nodes]
        self.order, self.counts = np.concatenate(leaves), np.array([len(rows) for rows in leaves])
        self.starts = np.cumsum(self.counts) - self.counts

    def leaf_rows(self, starts, counts):
        places = np.arange(counts.max())
        return np.where(
            places < counts[:, None], self.order.take(starts[:, None] + places, mode="clip"), NO_ROW
        )

    def visit_leaves(self, batch, queries, nodes):
        self.offer(batch, queries, self.leaf_rows(self.starts[nodes], self.counts[nodes]))

    def push(self, stacks, queries, nodes, bounds):
        stacks.push(queries, nodes, bounds)

    def descend(self, batch, stacks, queries, nodes):
        pairs = self.first_child[nodes, None] + np.arange(2)
        bounds = self.bound(batch.z[queries, None].astype(float), *(part[pairs] for part in self.shapes))
        lines, near = np.arange(len(queries)), bounds.argmin(axis=1)
        for side in (1 - near, near):
            self.push(stacks, queries, pairs[lines, side], bounds[lines, side])

    def explore(self, batch):
        stacks = Stacks(len(batch.z), self.depth + 1)
        while len(queries := np.flatnonzero(stacks.heights)):
            nodes, bounds = stacks.pop(queries)
            wanted = self.worth_visiting(batch, queries, bounds, self.lowest_rows[nodes])
            inner = self.first_child[nodes] > 0
            if (at := wanted & ~inner).any():
                self.visit_leaves(batch, queries[at], nodes[at])
            if (at := wanted & inner).any():
                self.descend(batch, stacks, queries[at], nodes[at])


class KdTree(Tree):
    """Splits the widest axis at its median, and keeps a tight box around each node."""

    def widest_axis(self, rows):
        return (np.ptp(self.x[rows], axis=0) / self.scales).argmax()

    def split(self, rows):
        return halves(rows, self.x[rows, self.widest_axis(rows)])

    def box(self, rows):
        points = self.x[rows]
        return points.min(axis=0), points.max(axis=0)

    def children(self, rows):
        return [(part, self.box(part)) for part in self.split(rows)]

    def bound(self, z, low, high):
        return self.apart(z, np.clip(z, low, high))


class MidpointKdTree(KdTree):
    """Splits the widest axis in the middle of its range, so skewed rows make it deep."""

    def split(self, rows):
        values = self.x[rows, self.widest_axis(rows)]
        below = values < values.min() / 2 + values.max() / 2
        return (rows[below], rows[~below]) if 0 < below.sum() < len(rows) else halves(rows, values)


class BallTree(KdTree):
    """Splits as a k-d tree does, and keeps a ball around each node's mean."""

    def centre(self, rows):
        points = self.x[rows].astype(float)
        return points[0] + (points - points[0]).mean(axis=0)

    def ball(self, rows):
        centre = self.centre(rows)
        return centre, self.apart(centre, self.x[rows]).max()

    def children(self, rows):
        return [(part, self.ball(part)) for part in self.split(rows)]

    def bound(self, z, centre, radius):
        return self.apart(z, centre) * (1 - self.slack) - radius * (1 + self.slack)


class VantageTree(Tree):
    """Splits at the median distance from an outlying row, and keeps the shell that each half lies in."""

    def vantage(self, rows):
        sample = self.x[rows[:: len(rows) // 16 + 1]]
        return sample[self.apart(sample[0], sample).argmax()].copy()

    def spokes(self, vantage, rows):
        return self.apart(vantage, self.x[rows])

    def children(self, rows):
        vantage = self.vantage(rows)
        d = self.spokes(vantage, rows)
        return [(rows[at], (vantage, d[at].min(), d[at].max())) for at in halves(np.arange(len(rows)), d)]

    def bound(self, z, vantage, inner, outer):
        d, less, more = self.apart(z, vantage), 1 - self.slack, 1 + self.slack
        return np.maximum(inner * less - d * more, d * less - outer * more)
