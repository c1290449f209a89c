"""hnswlib's graph, with its levels drawn from the seed in HNSWLIB_SEED."""

import os

import hnswlib_graph

KNNCHECK = hnswlib_graph.KNNCHECK


class Index(hnswlib_graph.Index):
    seed = int(os.environ["HNSWLIB_SEED"])
