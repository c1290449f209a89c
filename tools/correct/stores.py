"""The stores of the index profile by name. Each function takes declaration keys and gives a candidate.

They take any kind of id and either precision, in direct arithmetic and the ordinary range.
"""

from correct.stores_cells import CellStore, ProbingStore
from correct.stores_rarer import BitStore, PeriodicStore
from correct.stores_segments import SegmentStore
from correct.stores_slots import QuantisedStore, SlotStore

STORES = {
    "slots": SlotStore.candidate,
    "segments": SegmentStore.candidate,
    "cells": CellStore.candidate,
    "probing": ProbingStore.candidate,
    "quantised": QuantisedStore.candidate,
    "periodic": PeriodicStore.candidate,
    "bits": BitStore.candidate,
}
