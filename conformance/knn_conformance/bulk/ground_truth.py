"""Exact neighbours, outlier factors and densities of the user's own data."""

import os
from collections.abc import Sequence
from pathlib import Path

from knn_conformance.bulk.dataset import Dataset, MetricSpec, load
from knn_conformance.bulk.files import writing
from knn_conformance.bulk.files.origins import HDF5_SUFFIXES
from knn_conformance.bulk.files.reading import Data
from knn_conformance.bulk.searching import Resources, search_all
from knn_conformance.search.bounds import Bounds
from knn_conformance.search.density import DensityBounds, certified_density
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.search import Progress

Output = str | os.PathLike[str] | None


def truth(
    train: Data | None,
    queries: Data | None,
    k: int,
    *,
    metric: MetricSpec = None,
    p: float | None = None,
    scales: Sequence[float] | None = None,
    bytes_are: str | None = None,
    out: Output = None,
    tie_sets: bool = True,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Neighbours:
    """The k nearest training rows to each query or, with no queries, to each training row but itself.

    Without `tie_sets` the result cannot list the rows that tie with a k-th neighbour.
    """
    if out is not None:
        writing.check_output(Path(out), (train, queries))
        tie_sets = tie_sets or not _is_ivecs(Path(out))
    dataset = load(train, queries, metric, p, scales, bytes_are=bytes_are)
    found = search_all(dataset, dataset.check_k(k), Resources(scheduler, threads, progress), tie_sets)
    if out is not None:
        _write(Path(out), dataset, found)
    return found


def _is_ivecs(path: Path) -> bool:
    return path.suffix.lower() == ".ivecs"


def _write(path: Path, dataset: Dataset, found: Neighbours) -> None:
    if _is_ivecs(path):
        writing.write_ivecs(path, found.indices)
        return
    ball_of, balls = found.stored_balls.compacted(found.ball_of)
    shared = {
        "distances": found.distances,
        "nearer": found.nearer,
        "ball": ball_of,
        "ball_offsets": balls.offsets,
        "ball_rows": balls.rows,
        "copy_rows": balls.copies.rows,
        "copy_originals": balls.copies.originals,
    }
    if path.suffix.lower() in HDF5_SUFFIXES:
        test = {} if dataset.queries is None else {"test": dataset.queries.values}
        arrays = {"train": dataset.train.values, **test, "neighbors": found.indices, **shared}
        writing.write_hdf5(path, arrays, dataset.metric)
    else:
        writing.write_npz(path, {"indices": found.indices, **shared}, dataset.metric)


def lof(
    train: Data,
    k: int,
    *,
    metric: MetricSpec = None,
    p: float | None = None,
    scales: Sequence[float] | None = None,
    bytes_are: str | None = None,
    ties: str = "any",
    lof_duplicates: str = "infinite",
    out: Output = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Bounds:
    """Certified bounds on each row's local outlier factor, from its exact neighbours."""
    if out is not None:
        writing.check_output(Path(out), (train,), (".npz",))
    dataset = load(train, None, metric, p, scales, bytes_are=bytes_are)
    with dataset.naming_bad_rows():
        factors = exact_lof(
            dataset.train.values, dataset.check_k(k), dataset.metric, ties, lof_duplicates,
            progress=progress, threads=threads,
        )  # fmt: skip
    if out is not None:
        rules = {"k": k, "ties": ties, "lof_duplicates": lof_duplicates}
        writing.write_npz(
            Path(out), {"lof_low": factors.low, "lof_high": factors.high, **rules}, dataset.metric
        )
    return factors


def density(
    train: Data,
    queries: Data | None,
    h: float,
    *,
    out: Output = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DensityBounds:
    """Certified bounds on the Gaussian density and its logarithm, at each query or else each row."""
    if out is not None:
        writing.check_output(Path(out), (train, queries), (".npz",))
    dataset = load(train, queries, "euclidean")
    with dataset.naming_bad_rows():
        found = certified_density(
            dataset.train.values, dataset.asked.values, h, progress=progress, threads=threads
        )
    if out is not None:
        arrays = {
            "density_low": found.density.low,
            "density_high": found.density.high,
            "log_density_low": found.log_density.low,
            "log_density_high": found.log_density.high,
        }
        writing.write_npz(Path(out), {**arrays, "h": h}, dataset.metric)
    return found
