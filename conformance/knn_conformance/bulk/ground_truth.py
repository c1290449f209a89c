"""Exact neighbours, outlier factors and densities of the user's own data."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from knn_conformance.bulk.dataset import Dataset, MetricSpec, load, metric_inputs
from knn_conformance.bulk.files import writing
from knn_conformance.bulk.files.answer_tables import long_names
from knn_conformance.bulk.files.long_writing import LONG_SUFFIXES, write_long
from knn_conformance.bulk.files.origins import HDF5_SUFFIXES
from knn_conformance.bulk.files.reading import Data, read
from knn_conformance.bulk.files.source import Array
from knn_conformance.bulk.row_keys import RowKeys
from knn_conformance.bulk.searching import Resources, search_all
from knn_conformance.errors import KnncheckError
from knn_conformance.search.bounds import Bounds
from knn_conformance.search.density import DensityBounds, certified_density
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.search import Progress
from knn_conformance.spec.declaration import KEYS
from knn_reference.density import GAUSSIAN

Output = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class GroundTruth(Neighbours):
    row_ids: Array | None = None
    """The id of each training row, if they have ids."""
    query_ids: Array | None = None

    @property
    def ids(self) -> Array:
        """`indices` as ids. A place left empty holds -1, or the empty text."""
        if self.row_ids is None:
            return self.indices
        return np.where(
            self.indices >= 0, self.row_ids[self.indices], "" if self.row_ids.dtype.hasobject else -1
        )


def truth(
    train: Data | None,
    queries: Data | None,
    k: int,
    *,
    metric: MetricSpec = None,
    p: float | None = None,
    scales: Sequence[float] | None = None,
    bytes_are: str | None = None,
    ids: ArrayLike | None = None,
    query_ids: ArrayLike | None = None,
    match: str | tuple[ArrayLike, ArrayLike] | None = None,
    where: ArrayLike | None = None,
    train_columns: Data | None = None,
    query_columns: Data | None = None,
    out: Output = None,
    tie_sets: bool = True,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> GroundTruth:
    """The k nearest training rows to each query or, with no queries, to each training row but itself.

    Without `tie_sets` the result cannot list the rows that tie with a k-th neighbour.
    """
    path = None if out is None else Path(out)
    if path is not None:
        writing.check_output(path, (train, queries, train_columns, query_columns, *metric_inputs(metric)))
        tie_sets = tie_sets or path.suffix.lower() in writing.WITH_TIE_SETS
    keys = RowKeys(ids, query_ids, match, where, train_columns, query_columns)
    dataset = load(train, queries, metric, p, scales, bytes_are=bytes_are, keys=keys, keep_packed=True)
    if path and path.suffix.lower() in (".ivecs", *writing.BIG_ANN_SUFFIXES) and dataset.row_ids is not None:
        writing.as_int32(path, dataset.row_ids.values)
    found = search_all(dataset, dataset.check_k(k), Resources(scheduler, threads, progress), tie_sets)
    result = GroundTruth(
        **{field.name: getattr(found, field.name) for field in fields(found)},
        row_ids=None if dataset.row_ids is None else dataset.row_ids.values,
        query_ids=None if dataset.query_ids is None else dataset.query_ids.values,
    )
    if path is not None:
        _write(path, dataset, result)
    return result


def _write(path: Path, dataset: Dataset, found: GroundTruth) -> None:
    suffix, kind = path.suffix.lower(), dataset.kind
    if suffix == ".ivecs":
        writing.write_ivecs(path, found.ids)
    elif suffix in writing.BIG_ANN_SUFFIXES:
        form = kind.stored_forms[kind.file_conventions.get("big-ann", ("plain",))[0]]
        writing.write_big_ann(path, found.ids, form(found.distances, dataset.train.values.shape[1]))
    elif suffix in LONG_SUFFIXES:
        queries, places = np.nonzero(found.indices >= 0)
        query, row = long_names(dataset.row_ids, dataset.query_ids)
        columns = {
            query: queries if found.query_ids is None else found.query_ids[queries],
            row: found.ids[queries, places],
            "rank": places + 1,
            "distance": found.distances[queries, places],
        }
        write_long(path, columns)
    else:
        _write_with_ties(path, dataset, found)


def _write_with_ties(path: Path, dataset: Dataset, found: GroundTruth) -> None:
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
    named = {"ids": None if found.row_ids is None else found.ids, "row_ids": found.row_ids}
    for name, ids in (named | {"query_ids": found.query_ids}).items():
        if ids is not None:
            shared[name] = ids.astype(str) if ids.dtype.hasobject else ids
    filtered = dataset.filter.describe() if dataset.filter else ""
    if path.suffix.lower() in HDF5_SUFFIXES:
        test = {} if dataset.queries is None else {"test": dataset.queries.values}
        points = {"train": dataset.train.values, **test}
        writing.write_hdf5(path, points, {"neighbors": found.indices, **shared}, dataset.metric, filtered)
    else:
        arrays = {"indices": found.indices, **shared, **({"filter": filtered} if filtered else {})}
        writing.write_npz(path, arrays, dataset.metric)


def lof(
    train: Data,
    k: int,
    *,
    queries: Data | None = None,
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
    """Certified bounds on the local outlier factor of each query or, with none, of each row."""
    if out is not None:
        writing.check_output(Path(out), (train, queries, *metric_inputs(metric)), (".npz",))
    dataset = load(train, queries, metric, p, scales, bytes_are=bytes_are)
    dataset.check_outlier_k(k)
    with dataset.naming_bad_rows():
        factors = exact_lof(
            dataset.train.values, int(k), dataset.metric, ties, lof_duplicates,
            queries=dataset.arrays[1], progress=progress, threads=threads,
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
    kernel: str = GAUSSIAN,
    sample_weights: Data | None = None,
    out: Output = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> DensityBounds:
    """Certified bounds on the kernel density and its logarithm, at each query or else each row."""
    if out is not None:
        writing.check_output(Path(out), (train, queries, sample_weights), (".npz",))
    (kernel,) = KEYS["kernels"].parse([kernel])
    dataset = load(train, queries, "euclidean", outcomes=[sample_weights])
    weights = None if sample_weights is None else _read_weights(sample_weights, dataset)
    with dataset.naming_bad_rows():
        found = certified_density(
            dataset.train.values, dataset.asked.values, h, kernel, weights, progress=progress, threads=threads
        )
    if out is not None:
        arrays = {
            "density_low": found.density.low,
            "density_high": found.density.high,
            "log_density_low": found.log_density.low,
            "log_density_high": found.log_density.high,
        }
        writing.write_npz(Path(out), {**arrays, "h": h, "kernel": kernel}, dataset.metric)
    return found


def _read_weights(data: Data, dataset: Dataset) -> Array:
    source = read(data, "sample weights", dataset.row_count)
    for row in np.flatnonzero(~((source.values >= 0) & np.isfinite(source.values)))[:1]:
        raise KnncheckError(f"{source.place(row)}: a weight is a number from 0 up, not {source.values[row]}")
    if not source.values.any():
        raise KnncheckError(f"{source.name}: the weights are all zero")
    return source.values
