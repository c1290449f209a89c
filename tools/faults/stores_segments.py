"""Mistakes in a store's write buffer, log, segments, tombstones and merges."""

from itertools import compress

import numpy as np

from faults.fault import fault
from faults.programs.stores import Segments

# Tombstones


@fault(Segments.hide, only=Segments)
def removal_stops_at_the_first_copy(self, label):
    """A removal stops at the first segment that has the id, where the row may be an old, hidden version."""
    for segment in self.segments:
        if label in segment.row_of:
            segment.live[segment.row_of[label]] = False
            return


@fault(Segments.drop_tombstones, only=Segments)
def partial_merge_drops_every_tombstone(self, merged):
    """A merge of some segments empties the tombstones, so rows removed from the others return on loading."""
    self.tombstones = {}


@fault(Segments.load, only=Segments)
def clock_recovered_from_rows_alone(self, saved):
    """The clock resumes from the newest row, so an id that comes back can be no newer than its tombstone."""
    Segments.load(self, saved)
    sealed = [int(segment.stamps.max()) for segment in self.segments]
    self.clock = max([0, *sealed, *(int(stamp) for _, _, stamp in self.buffer.values())])


@fault(Segments.scan, only=Segments)
def removed_rows_dropped_after_the_shortlist(self, segment, z, where, limit):
    """A segment shortlists its 2k + 16 nearest rows, and only then drops those that were removed."""
    if "k" not in limit or where is not None:
        return Segments.scan(self, segment, z, where, limit)
    found = self.kernel(z, segment.x)
    np.put_along_axis(found, np.argsort(found, axis=1)[:, 2 * limit["k"] + 16 :], np.inf, axis=1)
    return list(compress(segment.ids, segment.live)), found[:, segment.live]


# The buffer and its log


@fault(Segments.replay, only=Segments)
def log_replays_removals_last(self):
    """The log is replayed as one batch of writes and then one of removals, whatever their order was."""
    self.buffer = {label: entry for label, entry in self.log if entry}
    for label, entry in self.log:
        if not entry:
            self.buffer.pop(label, None)


@fault(Segments.add, only=Segments)
def rest_of_a_bulk_load_is_not_logged(self, ids, x, tags):
    """A bulk load skips the log, also for the few rows that fill no segment and stay in the buffer."""
    logged = len(self.log)
    Segments.add(self, ids, x, tags)
    if len(ids) >= self.bulk_size:
        del self.log[logged:]


# Segments and merges


@fault(Segments.new_name, only=Segments)
def segment_named_by_the_count_of_segments(self):
    """A new segment's file is numbered by how many there are, which after a merge overwrites one in use."""
    return f"segment-{len(self.segments)}"


@fault(Segments.merge, only=Segments)
def merged_segment_keeps_one_tag_range(self, parts):
    """A merged segment inherits the range of tags of its largest part, and filters skip it by that."""
    Segments.merge(self, parts)
    if any(part.live.any() for part in parts):
        self.segments[-1].tag_range = max(parts, key=lambda part: len(part.ids)).tag_range


@fault(Segments.merge, only=Segments)
def empty_merge_keeps_its_inputs(self, parts):
    """A merge with no row left gives up after dropping the tombstones, so all the rows return on loading."""
    if any(part.live.any() for part in parts):
        Segments.merge(self, parts)
    else:
        for part in parts:
            for label in part.ids:
                self.tombstones.pop(label, None)


@fault(Segments.count, only=Segments)
def count_subtracts_one_row_for_each_tombstone(self):
    """The count is the rows stored less the tombstones, though one tombstone can hide several versions."""
    return len(self.buffer) + sum(len(segment.ids) for segment in self.segments) - len(self.tombstones)
