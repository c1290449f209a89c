"""Trees and scans with one fault each, or two, whose causes are known."""

import numpy as np

from correct.scans import ShardedScan
from correct.trees import KdTree


class EagerPruning(KdTree):
    def bound(self, z, low, high):
        return 1.3 * super().bound(z, low, high)


class RepeatsDropped(KdTree):
    """A node that is split keeps one of each set of equal rows."""

    def children(self, rows):
        firsts = np.unique(self.x[rows], axis=0, return_index=True)[1]
        rows = rows[np.sort(firsts)] if len(firsts) > 1 else rows
        return super().children(rows)


class SplitTiesLost(KdTree):
    def split(self, rows):
        values = self.x[rows, self.widest_axis(rows)]
        low, high = super().split(rows)
        is_tied = values[np.argsort(values, kind="stable")][len(low) - 1 :][:2].std() == 0
        return low, high[1:] if is_tied else high


class Edited(ShardedScan):
    """A scan whose lists of neighbours are changed afterwards."""

    def nearest(self, z, own):
        found = {name: np.array(lists) for name, lists in super().nearest(z, own).items()}
        self.edit(found["indices"], found["distances"])
        return found

    def edit(self, rows, d):
        pass


class OffsetLost(Edited):
    def edit(self, rows, d):
        rows %= 1024


class IndexWraps(Edited):
    def edit(self, rows, d):
        rows %= 2**16


class BatchUnfilled(Edited):
    def edit(self, rows, d):
        rows[max(len(rows) // 64, 1) * 64 :] = d[max(len(rows) // 64, 1) * 64 :] = 0


class FixedBuffer(Edited):
    def edit(self, rows, d):
        rows[:, 128:], d[:, 128:] = -1, np.inf


class LaterQueriesOff(Edited):
    def edit(self, rows, d):
        d[40:] = 1.37 * d[40:] + 1


class TailRowsLost(ShardedScan):
    def build(self):
        super().build()
        if len(self.shards) > 1 and len(self.shards[-1]) < self.shard_size:
            self.shards.pop()


class LaneLost(Edited):
    def measure(self, z, rows):
        if z.shape[1] % 16 == 0:
            z = z.copy()
            z[:, -1] = self.x[:, -1] = 0
        return super().measure(z, rows)

    def fit(self, x, k, metric):
        super().fit(x.copy(), k, metric)


class LaneAndOffsetLost(LaneLost, OffsetLost):
    pass


class TwoWithoutModels(Edited):
    def edit(self, rows, d):
        if self.x.shape[1] % 16 == 0:
            d[:] = 1.37 * d + 1
        if len(self.x) > 2000:
            d[:] = 0.61 * d - 1


class PruningAndOrder(EagerPruning):
    def nearest(self, z, own):
        found = super().nearest(z, own)
        if self.k > 20:
            return {name: [np.roll(each, 1) for each in lists] for name, lists in found.items()}
        return found
