"""Mistakes that only a store's longest numbers or widest rows show."""

import numpy as np

from faults.fault import fault
from faults.programs.stores import Bits, Periodic, Slots


@fault(Periodic.load, only=Periodic, max_rows=12)
def box_saved_in_float32(self, saved):
    """The saved form holds the periods in float32."""
    Periodic.load(self, saved)
    self.box = self.box.astype(np.float32).astype(float)


@fault(Slots.load, only=Slots, dimensions="24", max_rows=12)
def long_rows_saved_in_float32(self, saved):
    """The saved form holds the rows in float32, at a width that no stored history has."""
    Slots.load(self, saved)
    self.columns["x"] = self.columns["x"].astype(np.float32).astype(float)


@fault(Bits.lane_totals, only=Bits, metrics="jaccard", max_rows=12)
def lane_counts_in_a_byte(self, counts):
    """Each lane's count of bits is kept in a byte, which 4,096 ones overflow."""
    return counts.sum(axis=-2) % 256
