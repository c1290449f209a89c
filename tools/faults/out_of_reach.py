"""Real faults that only a case past a stated limit of the corpus would catch."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks
from faults.programs import KeepTies
from faults.programs.keep_ties import FAR


@fault(KeepTies.neighbours_in)
def last_block_diagonal_misplaced(self, x, k):
    """Rows go in blocks of 1,024, and the last block's diagonal is offset by its own length.

    It needs 1,025 rows, where the definition holds 10^9 comparisons.
    """
    parts = enumerate(blocks(self.squared(x, x), 1024))
    return self.nearest_k(np.vstack([d + FAR * np.eye(*d.shape, number * len(d)) for number, d in parts]), k)
