"""A uniform grid on up to three axes, searched in growing rings of cells around each query's own."""

import numpy as np

from correct.structure import Structure, spans


def grouped(labels):
    """The distinct labels, ascending, each with its places."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return zip(distinct, np.split(order, starts[1:]), strict=False)


class Grid(Structure):
    batch_size = 2**17
    """Queries in one cell share their work, so they are best taken all at once."""
    rows_per_cell = 16

    def build(self):
        low, high = self.x.min(axis=0).astype(float), self.x.max(axis=0).astype(float)
        extents = (high - low) / self.scales
        self.axes = np.argsort(-extents, kind="stable")[: np.clip(np.count_nonzero(extents), 1, 3)]
        cells = len(self.x) / max(self.rows_per_cell, self.k / 4)
        self.side = int(np.clip(np.ceil(cells ** (1 / len(self.axes))), 1, 256))
        self.low, self.widths = low[self.axes], (high - low)[self.axes] / self.side
        # Rows are filed by comparison with the very walls that bound them, so rounding misplaces none.
        self.walls = self.low[:, None] + self.widths[:, None] * np.arange(1, self.side)
        cells = self.row_cells()
        self.order = np.argsort(self.numbered(cells), kind="stable")
        _, self.starts, self.counts = np.unique(
            self.numbered(cells)[self.order], return_index=True, return_counts=True
        )
        self.occupied = cells[self.order[self.starts]]

    def cells(self, points):
        pairs = zip(self.walls, points[:, self.axes].T, strict=True)
        return np.column_stack([np.searchsorted(walls, values, side="right") for walls, values in pairs])

    def row_cells(self):
        return self.cells(self.x)

    def numbered(self, cells):
        return cells @ self.side ** np.arange(len(self.axes))

    def rings(self, home):
        """Each ring that has rows, with its places in `occupied`."""
        rings = np.abs(self.occupied - home).max(axis=1)
        return ((ring, np.flatnonzero(rings == ring)) for ring in np.flatnonzero(np.bincount(rings)))

    def ring_bound(self, z, home, ring):
        """No row in this ring or beyond is nearer than the nearest wall of the rings within."""
        bounds = np.full(len(z), np.inf if ring else 0.0)
        for axis, walls, cell in zip(self.axes, self.walls, home, strict=True):
            for wall in (cell - ring, cell + ring - 1):
                if 0 <= wall < len(walls):
                    bounds = np.minimum(
                        bounds, np.abs(z[:, axis].astype(float) - walls[wall]) / self.scales[axis]
                    )
        return bounds

    def cell_rows(self, starts, counts):
        return self.order[np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]

    def explore(self, batch):
        homes = self.cells(batch.z)
        for _, queries in grouped(self.numbered(homes)):
            home = homes[queries[0]]
            for ring, cells in self.rings(home):
                bounds = self.ring_bound(batch.z[queries], home, ring)
                queries = queries[self.worth_visiting(batch, queries, bounds, 0)]
                if not len(queries):
                    break
                rows = self.cell_rows(self.starts[cells], self.counts[cells])
                for part in spans(len(queries), 2**20 // (len(rows) + 1) + 1):
                    self.offer(batch, queries[part], rows[None])
