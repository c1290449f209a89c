"""Exact searches of a dataset: here or on a cluster, for all its queries or a few."""

from collections.abc import Callable
from dataclasses import dataclass

from knn_conformance.bulk.cluster import cluster_neighbours
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.search.arrays import Doubles, Indices
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.search import exact_neighbours, pair_bounds


@dataclass(frozen=True)
class Resources:
    scheduler: str | None = None
    threads: int | None = None
    progress: Callable[[int, int], None] | None = None
    """Told how many queries are done and how many there are."""


def search_all(dataset: Dataset, k: int, resources: Resources, tie_sets: bool = True) -> Neighbours:
    with dataset.naming_bad_rows():
        if resources.scheduler is not None:
            return cluster_neighbours(dataset, k, tie_sets, resources.scheduler, resources.progress)
        return exact_neighbours(
            *dataset.arrays, k, dataset.metric,
            groups=dataset.groups, tie_sets=tie_sets, progress=resources.progress, threads=resources.threads,
        )  # fmt: skip


def search_some(dataset: Dataset, queries: Indices, k: int) -> Neighbours:
    within = dataset.queries is None
    groups = dataset.groups and dataset.groups.only(slice(None), queries)
    asked = dataset.asked.values[queries]
    found = exact_neighbours(dataset.train.values, asked, k + within, dataset.metric, groups=groups)
    return found.without(queries) if within else found


def distance_bounds(dataset: Dataset, queries: Indices, rows: Indices) -> tuple[Doubles, Doubles]:
    return pair_bounds(*dataset.arrays, queries, rows, dataset.metric)
