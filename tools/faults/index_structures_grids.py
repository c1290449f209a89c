"""Mistakes in filing rows in a uniform grid, and in searching its rings of cells."""

import numpy as np

from faults.fault import fault
from faults.programs.structures import GridSearch


@fault(GridSearch.rings, only=GridSearch, each_alone="search")
def shell_without_its_corners(self, home):
    """Past the first ring, a cubic shell is listed as faces and edges, and its corners are forgotten."""
    for ring, cells in GridSearch.rings(self, home):
        corner = (np.abs(self.occupied[cells] - home) == ring).sum(axis=1) == 3
        yield ring, cells[~corner] if ring > 1 else cells


@fault(GridSearch.ring_bound, only=GridSearch, each_alone="search")
def ring_bound_from_the_widest_side(self, z, home, ring):
    """A ring's distance is counted in the cells' longest side, as if they were square."""
    return np.full(len(z), max(ring - 1, 0) * (self.widths / self.scales[self.axes]).max())


@fault(GridSearch.ring_bound, only=GridSearch, each_alone="radius")
def cell_span_rounded_to_nearest(self, z, home, ring):
    """The radius in cells is rounded to the nearest and not up, though never to less than one."""
    width = (self.widths / self.scales[self.axes]).min()
    return np.full(len(z), (ring - 0.5) * width if ring > 1 else 0.0)


@fault(GridSearch.cell_rows, only=GridSearch, each_alone="search")
def crowded_cell_overflows(self, starts, counts):
    """A cell has room for 512 rows, far above the average, and drops the rest."""
    return GridSearch.cell_rows(self, starts, np.minimum(counts, 512))


@fault(GridSearch.rings, only=GridSearch, each_alone="radius")
def hashed_cells_collide(self, home):
    """Cells share 1,024 hash buckets, and a bucket is read whole for each, so a row can be reported twice."""
    primes = np.array([73856093, 19349663, 83492791])[: len(self.axes)]
    buckets = np.bitwise_xor.reduce(self.occupied * primes, axis=1) % 1024
    for ring, cells in GridSearch.rings(self, home):
        yield ring, (buckets[cells, None] == buckets).nonzero()[1]
