"""Mistakes in a store's slots, free list, id map, filters and saved form."""

import json

import numpy as np

from correct.stores_base import ranked
from faults.fault import fault
from faults.programs.stores import Quantised, Slots

# Slots and the free list


@fault(Slots.claim, only=Slots)
def reused_slot_unmaps_its_old_id(self, label):
    """Reusing a slot unmaps the id that it held, even if that id has since come back in another slot."""
    if self.free:
        self.slot_of.pop(self.labels[self.free[-1]], None)
    return Slots.claim(self, label)


@fault(Slots.grow, only=Slots)
def growth_revives_removed_rows(self, capacity):
    """A larger validity mask is filled up to the last slot used, not copied from the old one."""
    Slots.grow(self, capacity)
    self.valid[: len(self.labels)] = True


@fault(Slots.move, only=Slots, metrics="cosine")
def moved_row_leaves_its_length_behind(self, source, target):
    """A row swapped into a hole takes its vector and tag along, but not its cached length."""
    stale = self.columns["lengths"][target]
    Slots.move(self, source, target)
    self.columns["lengths"][target] = stale


@fault(Slots.compact, only=Slots)
def compaction_swaps_in_a_removed_row(self):
    """Each hole is filled from the last slot, without asking whether that is a hole too."""
    for hole in sorted(self.free):
        if hole < len(self.labels) - 1:
            self.move(len(self.labels) - 1, hole)
        self.valid[len(self.labels) - 1] = False
        self.labels.pop()
    self.free = []


@fault(Slots.write, only=Slots)
def tag_zero_is_not_written(self, slots, x, tags):
    """Tag 0 is taken for no tag given, so an updated row or a reused slot keeps the tag that was there."""
    Slots.write(self, slots, x, np.where(tags == 0, self.columns["tags"][slots], tags))


# Ids


@fault(Slots.key, only=Slots, ids="int64")
def id_map_keyed_by_32_bits(self, label):
    """Ids are stored whole, but the map from id to slot keeps only their low 32 bits."""
    return label & 0xFFFFFFFF


@fault(Slots.save, only=Slots, ids="int64")
def ids_saved_as_doubles(self):
    """Saved ids pass through doubles, which round those above 2^53."""
    return Slots.save(self) | {"labels": json.dumps([int(float(label)) for label in self.labels])}


@fault(Slots.key, only=Slots, ids="text")
def text_ids_compared_without_case(self, label):
    """The id column has a collation that ignores case, so two ids can share one entry of the map."""
    return label.casefold()


# Saving and loading


@fault(Slots.save, only=Slots)
def last_partial_byte_of_removals_not_saved(self):
    """Only whole bytes of the removal bitmap are saved, so removed rows in up to seven last slots return."""
    valid = self.valid[: len(self.labels)].copy()
    valid[len(valid) // 8 * 8 :] = True
    return Slots.save(self) | {"valid": np.packbits(valid).tobytes()}


@fault(Slots.map_slots, only=Slots)
def load_maps_removed_slots_too(self):
    """Loading maps the id of every slot, so an id that came back can point to its later, removed slot."""
    Slots.map_slots(self)
    self.slot_of = {label: slot for slot, label in enumerate(self.labels)}


# Filters


@fault(Slots.search, only=Slots)
def broad_filter_applied_after_the_search(self, z, where, **limit):
    """A filter that a fifth of the rows pass is applied to the 10k + 32 nearest, which may hold too few."""
    slots, passing = self.matching(None), self.matching(where)
    if "k" not in limit or 5 * len(passing) < len(slots):
        return Slots.search(self, z, where, **limit)
    found = self.measure(z, slots)
    np.put_along_axis(found, np.argsort(found, axis=1)[:, 10 * limit["k"] + 32 :], np.inf, axis=1)
    found[:, ~np.isin(slots, passing)] = np.inf
    return ranked([self.labels[slot] for slot in slots], found, **limit)


# Quantisation


@fault(Quantised.update, only=Quantised)
def update_keeps_the_old_scales(self, ids, x, tags):
    """An updated row is encoded with the scales of its old value, which clip it if it has grown."""
    slots = [self.slot_of[label] for label in ids]
    old = self.columns["scales"][slots]
    Quantised.update(self, ids, x, tags)
    blocks = self.columns["codes"][slots] * self.columns["scales"][slots]
    self.columns["codes"][slots] = np.clip(np.rint(blocks / np.where(old == 0, 1, old)), -127, 127)
    self.columns["scales"][slots] = old
