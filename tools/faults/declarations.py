"""Programs that do not do what they declare."""

import numpy as np

from faults.fault import fault
from faults.programs import Generic, KeepTies
from faults.programs.id_order import require


@fault(KeepTies, Generic, range="full", causes="when-extreme-magnitudes")
def claims_full_range():
    """Powers overflow and underflow, though the full range is claimed."""


@fault(KeepTies, arithmetic="exact", causes="not-exact")
@fault(Generic, arithmetic="exact", ties="first", causes="not-exact")
def claims_exact():
    """Distances are rounded, though exact arithmetic is claimed."""


@fault(Generic, ties="last", causes="ties-broken-first")
def first_as_last():
    """Ties go to the earlier row, though last is declared."""


@fault(Generic, ties="keep", causes="ties-broken-first")
def first_as_keep():
    """Ties are broken, though keep is declared."""


@fault(Generic, excess_k="refuse", causes="excess-k-answered")
def clamps_as_refuse():
    """A k above n is clamped, though refuse is declared."""


@fault(Generic.take, excess_k="clamp", causes="when-k-exceeds-rows")
def refuses_as_clamp(self, order, d, k):
    """A k above n is refused, though clamp is declared."""
    return self.right.take(order[:, np.arange(k)], d, k)


@fault(Generic.take, excess_k="refuse", causes="excess-k-answered")
def refusal_counts_own_row(self, order, d, k):
    """searchSelf compares k with n, not n − 1, and so clamps at k = n."""
    require(k <= d.shape[1])
    return self.right.take(order, d, k)
