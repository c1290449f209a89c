"""The stores of tools/correct as base programs. They claim only Euclidean distance by default."""

from functools import cached_property
from types import MethodType

from correct.stores_cells import CellStore, ProbingStore
from correct.stores_rarer import BitStore, PeriodicStore
from correct.stores_segments import SegmentStore
from correct.stores_slots import QuantisedStore, SlotStore


class Stored:
    """A candidate. It inherits a store's steps so that a fault can replace one, and hands that to `Index`."""

    profile = "index"

    def __init__(self, **declared):
        self.KNNCHECK = self.claims() | {"metrics": "euclidean"} | declared
        self.memory = {}  # It outlives an index, as a module's globals do.

    @cached_property
    def Index(self):
        steps = {name: step.__func__ for name, step in vars(self).items() if isinstance(step, MethodType)}
        return type("Index", (self.store.candidate(**self.KNNCHECK).Index,), steps | {"memory": self.memory})


class Slots(Stored, SlotStore):
    store = SlotStore


class Quantised(Stored, QuantisedStore):
    store = QuantisedStore


class Periodic(Stored, PeriodicStore):
    store = PeriodicStore


class Bits(Stored, BitStore):
    store = BitStore


class Segments(Stored, SegmentStore):
    store = SegmentStore


class Cells(Stored, CellStore):
    store = CellStore


class Probing(Stored, ProbingStore):
    store = ProbingStore
