"""Exact searches of a dataset: here or on a cluster, for all its queries or a few."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.search.arrays import Doubles, Indices, offsets_of, order_by_owner, owners_of
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.search import exact_neighbours, pair_bounds, settle


@dataclass(frozen=True)
class Resources:
    scheduler: str | None = None
    threads: int | None = None
    progress: Callable[[int, int], None] | None = None
    """Told how many queries are done and how many there are."""


def search_all(dataset: Dataset, k: int, resources: Resources) -> Neighbours:
    with dataset.naming_bad_rows():
        if resources.scheduler is not None:
            from knn_conformance.bulk.cluster import cluster_neighbours

            return cluster_neighbours(dataset, k, resources.scheduler, resources.progress)
        return exact_neighbours(
            *dataset.arrays, k, dataset.metric, progress=resources.progress, threads=resources.threads
        )


def search_some(dataset: Dataset, queries: Indices, k: int) -> Neighbours:
    within = dataset.queries is None
    found = exact_neighbours(dataset.train.values, dataset.asked.values[queries], k + within, dataset.metric)
    return decide_among(dataset, queries, *pairs_of(found), k) if within else found


def pairs_of(found: Neighbours) -> tuple[Indices, Indices]:
    """Every neighbour and boundary tie, as the position of its query and its row."""
    count, k = found.indices.shape
    owners = np.concatenate([np.arange(count).repeat(k), owners_of(np.diff(found.tie_offsets))])
    return owners, np.concatenate([found.indices.ravel(), found.tie_indices])


def decide_among(dataset: Dataset, queries: Indices, owners: Indices, rows: Indices, k: int) -> Neighbours:
    """The k nearest of the given rows, where rows[i] is a candidate for queries[owners[i]]."""
    if dataset.queries is None:
        others = rows != queries[owners]
        owners, rows = owners[others], rows[others]
    offsets, rows = offsets_of(np.bincount(owners)), rows[order_by_owner(owners)]
    return settle(dataset.train.values, dataset.asked.values[queries], offsets, rows, k, dataset.metric)


def distance_bounds(dataset: Dataset, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
    return pair_bounds(*dataset.arrays, queries, rows, dataset.metric)
