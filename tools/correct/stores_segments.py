"""A log-structured store: a write buffer with its log, sealed segments, tombstones and merges."""

import json
from dataclasses import dataclass
from itertools import compress

import numpy as np

from correct.stores_base import Store, listed, packed, ranked, unpacked


@dataclass
class Segment:
    name: str
    ids: list
    x: np.ndarray
    tags: np.ndarray
    stamps: np.ndarray
    """When each row was written. A tombstone hides only the rows older than itself."""

    def __post_init__(self):
        self.row_of = {label: row for row, label in enumerate(self.ids)}
        self.live = np.ones(len(self.ids), bool)
        self.tag_range = (self.tags.min(), self.tags.max()) if self.ids else (0, -1)


class SegmentStore(Store):
    buffer_size = 48
    bulk_size = 512
    """A batch is cut into segments of this size, and only the rest goes through the buffer."""
    most_segments = 4

    def clear(self):
        self.segments, self.files = [], {}
        self.buffer = {}
        """For each id: its vector, tag and stamp."""
        self.log = []
        """The buffer's changes since the last flush: an id with its entry, or with None for a removal."""
        self.tombstones = {}
        self.clock = self.files_made = 0

    def tick(self):
        self.clock += 1
        return self.clock

    def add(self, ids, x, tags):
        ids, x, tags, stamp = listed(ids), self.vectors(x), np.array(tags, np.int64), self.tick()
        bulk = len(ids) - len(ids) % self.bulk_size
        for start in range(0, bulk, self.bulk_size):
            part = slice(start, start + self.bulk_size)
            self.seal(ids[part], x[part], tags[part], np.full(self.bulk_size, stamp))
        for label, vector, tag in zip(ids[bulk:], x[bulk:], tags[bulk:].tolist(), strict=True):
            self.buffer[label] = vector, tag, stamp
            self.log.append((label, self.buffer[label]))
        if len(self.buffer) >= self.buffer_size:
            self.flush()
        if len(self.segments) > self.most_segments:
            self.merge(sorted(self.segments, key=lambda segment: len(segment.ids))[:3])

    def remove(self, ids):
        stamp = self.tick()
        for label in listed(ids):
            if self.buffer.pop(label, None):
                self.log.append((label, None))
            else:
                self.tombstones[label] = stamp
                self.hide(label)

    def hide(self, label):
        for segment in self.segments:
            if label in segment.row_of:
                segment.live[segment.row_of[label]] = False

    def table(self, entries):
        """The vectors, tags and stamps of some of the buffer's entries."""
        x, tags, stamps = zip(*entries, strict=True) if entries else ((), (), ())
        return self.vectors(x), np.array(tags, np.int64), np.array(stamps, np.int64)

    def flush(self):
        self.seal(list(self.buffer), *self.table(self.buffer.values()))
        self.buffer, self.log = {}, []

    def new_name(self):
        self.files_made += 1
        return f"segment-{self.files_made}"

    def seal(self, ids, x, tags, stamps):
        if ids:
            name = self.new_name()
            self.files[name] = json.dumps(ids), packed(x=x, tags=tags, stamps=stamps)
            self.segments.append(Segment(name, ids, x, tags, stamps))

    def merge(self, parts):
        self.seal(
            [label for part in parts for label in compress(part.ids, part.live)],
            np.concatenate([part.x[part.live] for part in parts]),
            np.concatenate([part.tags[part.live] for part in parts]),
            np.concatenate([part.stamps[part.live] for part in parts]),
        )
        self.segments = [segment for segment in self.segments if all(segment is not part for part in parts)]
        self.files = {segment.name: self.files[segment.name] for segment in self.segments}
        self.drop_tombstones(parts)

    def drop_tombstones(self, merged):
        """Those that the merge has applied go, unless another segment still has a row that they hide."""
        hidden = {label for segment in self.segments for label in compress(segment.ids, ~segment.live)}
        for part in merged:
            for label in set(compress(part.ids, ~part.live)) - hidden:
                self.tombstones.pop(label, None)

    def compact(self):
        self.flush()
        if self.segments:
            self.merge(list(self.segments))

    def count(self):
        return len(self.buffer) + sum(int(segment.live.sum()) for segment in self.segments)

    def may_match(self, segment, where):
        low, high = segment.tag_range
        return where is None or any(low <= tag <= high for tag in where["tags"])

    def scan(self, segment, z, where, limit):
        """The ids that a segment offers to the merge, and their distances."""
        rows = segment.live if where is None else segment.live & np.isin(segment.tags, where["tags"])
        return list(compress(segment.ids, rows.tolist())), self.kernel(z, segment.x[rows])

    def search(self, z, where, **limit):
        growing = Segment("buffer", list(self.buffer), *self.table(self.buffer.values()))
        sealed = [segment for segment in self.segments if self.may_match(segment, where)]
        ids, distances = zip(*(self.scan(part, z, where, limit) for part in [*sealed, growing]), strict=True)
        return ranked([label for part in ids for label in part], np.hstack(distances), **limit)

    def save(self):
        x, tags, stamps = self.table([entry for _, entry in self.log if entry])
        manifest = {
            "segments": [segment.name for segment in self.segments],
            "tombstones": list(self.tombstones.items()),
            "log": [(label, entry is not None) for label, entry in self.log],
            "clock": self.clock,
            "files_made": self.files_made,
        }
        return json.dumps(manifest), self.files, packed(x=x, tags=tags, stamps=stamps)

    def load(self, saved):
        text, self.files, logged = saved
        manifest = json.loads(text)
        self.clock, self.files_made = manifest["clock"], manifest["files_made"]
        self.tombstones = dict(manifest["tombstones"])
        self.segments = [self.open_segment(name) for name in manifest["segments"]]
        entries = zip(*unpacked(logged).values(), strict=True)
        self.log = [(label, next(entries) if written else None) for label, written in manifest["log"]]
        self.replay()

    def open_segment(self, name):
        ids, arrays = self.files[name]
        segment = Segment(name, json.loads(ids), **unpacked(arrays))
        segment.live = segment.stamps > [self.tombstones.get(label, 0) for label in segment.ids]
        return segment

    def replay(self):
        for label, entry in self.log:
            if entry:
                self.buffer[label] = entry
            else:
                self.buffer.pop(label, None)
