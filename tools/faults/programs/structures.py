"""The index structures of tools/correct as base programs. They claim only Euclidean distance, unscaled."""

from correct import grids, scans, trees


class Indexed:
    def __init__(self, **declared):
        super().__init__(**{"metrics": "euclidean", "scales": False} | declared)
        self.memory = {}


class KdSearch(Indexed, trees.KdTree):
    pass


class MidpointSearch(Indexed, trees.MidpointKdTree):
    pass


class BallSearch(Indexed, trees.BallTree):
    pass


class VantageSearch(Indexed, trees.VantageTree):
    pass


class GridSearch(Indexed, grids.Grid):
    pass


class ShardSearch(Indexed, scans.ShardedScan):
    pass


class HeapSearch(Indexed, scans.HeapScan):
    shard_size = 1024
