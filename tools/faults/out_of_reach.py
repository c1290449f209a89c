"""Real faults that only a case past a stated limit of the corpus would catch."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks
from faults.programs import KeepTies
from faults.programs.keep_ties import FAR
from faults.programs.stores import Probing


@fault(KeepTies.neighbours_in)
def last_block_diagonal_misplaced(self, x, k):
    """Rows go in blocks of 1,024, and the last block's diagonal is offset by its own length.

    It needs 1,025 rows, where the definition holds 10^9 comparisons.
    """
    parts = enumerate(blocks(self.squared(x, x), 1024))
    return self.nearest_k(np.vstack([d + FAR * np.eye(*d.shape, number * len(d)) for number, d in parts]), k)


@fault(Probing.probes, only=Probing)
def probing_ignores_the_filter(self, z, rows, k):
    """Cells are chosen before the filter is applied, so a tag whose rows lie elsewhere is hardly found.

    On the data of the histories it still keeps the recall that it declares.
    """
    return Probing.probes(self, z, self.matching(None), k)
