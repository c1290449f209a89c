"""Mistakes in an inverted file's cells, rebuilds, tag index, cache and probing."""

import numpy as np

from correct.stores_base import listed
from correct.stores_cells import PENDING
from faults.fault import fault
from faults.programs.stores import Cells, Probing

# Updates


@fault(Cells.update, only=Cells)
def updated_row_stays_in_its_cell(self, ids, x, tags):
    """An updated row keeps its cell until the next rebuild, and the cell's radius is not widened."""
    cells = self.cells[[self.row_of[label] for label in listed(ids)]]
    Cells.update(self, ids, x, tags)
    self.cells[[self.row_of[label] for label in listed(ids)]] = cells


@fault(Cells.update, only=Cells)
def update_skipped_if_the_vector_is_the_same(self, ids, x, tags):
    """An update that leaves a row's vector as it was is skipped, and its new tag with it."""
    rows = [self.row_of[label] for label in listed(ids)]
    moved = np.flatnonzero((self.x[rows] != x).any(axis=1))
    Cells.update(self, [listed(ids)[place] for place in moved], x[moved], tags[moved])


# The tag index


@fault(Cells.matching, only=Cells)
def empty_filter_matches_everything(self, where):
    """A filter with no tags adds no condition, so it matches every row and not none."""
    return Cells.matching(self, where if where and len(where["tags"]) else None)


# The cache


@fault(Cells.cache_key, only=Cells)
def cache_outlives_a_change_of_equal_size(self, z, where, limit):
    """Cached answers are used while the count of rows is the same, as after a removal and an addition."""
    return self.count(), *Cells.cache_key(self, z, where, limit)[1:]


@fault(Cells.clear, only=Cells)
def cache_shared_between_indexes(self):
    """Every index in the process has the same cache, and counts its versions from zero."""
    created = not hasattr(self, "cache")
    Cells.clear(self)
    if created:
        self.cache = self.memory.setdefault((self.dimensions, self.metric), {})


# Probing


@fault(Probing.load, only=Probing)
def probe_share_is_not_saved(self, saved):
    """How much to probe is not saved, so a loaded index falls back to the least."""
    Probing.load(self, saved)
    self.share = 0


@fault(Probing.scan_pending, only=Probing)
def new_rows_unseen_until_the_rebuild(self, z, rows):
    """Once there are cells, only they are searched, so new rows wait for the next rebuild."""
    found = Probing.scan_pending(self, z, rows)
    if len(self.centres):
        found[:, self.cells[rows] == PENDING] = np.inf
    return found
