"""Writes ground truth as npz, HDF5, ivecs or in big-ann's layout, whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from knn_conformance.atomic import replacing
from knn_conformance.bulk.files.long_writing import LONG_SUFFIXES
from knn_conformance.bulk.files.origins import HDF5_SUFFIXES, files_behind
from knn_conformance.bulk.files.source import Array, optional
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import as_record, metric_kind
from knn_reference.metrics import Metric

FORMAT = 2
_AS_SETS = ("jaccard",)
"""Under these distances, ann-benchmarks takes a row to be the positions of its ones."""
BIG_ANN_SUFFIXES = (".ibin", ".bin", ".fbin")
WITH_TIE_SETS = (".npz", *HDF5_SUFFIXES)
NEIGHBOUR_SUFFIXES = (*WITH_TIE_SETS, ".ivecs", *BIG_ANN_SUFFIXES, *LONG_SUFFIXES)


def check_output(
    path: Path, inputs: Iterable[object], suffixes: tuple[str, ...] = NEIGHBOUR_SUFFIXES
) -> None:
    """Find out before the work whether its result can be saved."""
    if os.path.exists(path) and any(path.samefile(each) for given in inputs for each in files_behind(given)):  # noqa: PTH110
        raise KnncheckError(f"{path} is an input, and is never overwritten", "choose another name")
    if path.suffix.lower() not in suffixes:
        raise KnncheckError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    if path.suffix.lower() in HDF5_SUFFIXES:
        optional("h5py", f"writing {path}")
    target = Path(os.path.realpath(path))
    folder = next(folder for folder in target.parents if os.path.exists(folder))  # noqa: PTH110
    if os.path.isdir(target):  # noqa: PTH112
        raise KnncheckError(f"cannot write {path}: it is a folder")
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise KnncheckError(f"cannot write {path}: {folder} is not a writable folder")


def write_npz(path: Path, arrays: Mapping[str, Any], metric: Metric) -> None:
    with replacing(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, **arrays, format=FORMAT, metric=json.dumps(as_record(metric)))


def write_ivecs(path: Path, neighbours: Array) -> None:
    table = np.insert(as_int32(path, neighbours), 0, neighbours.shape[1], axis=1)
    with replacing(path) as scratch:
        scratch.write_bytes(table.tobytes())


def write_big_ann(path: Path, neighbours: Array, distances: Array) -> None:
    with np.errstate(over="ignore"):
        parts = np.array(neighbours.shape, "<u4"), as_int32(path, neighbours), distances.astype("<f4")
    if (np.isinf(parts[2]) & (neighbours >= 0)).any():
        raise KnncheckError(f"cannot write {path}: a distance does not fit its float32", "write .npz")
    with replacing(path) as scratch, scratch.open("wb") as stream:
        stream.writelines(part.tobytes() for part in parts)


def as_int32(path: Path, numbers: Array) -> Array:
    if numbers.dtype.kind != "i" or (numbers.astype("<i4") != numbers).any():
        raise KnncheckError(
            f"cannot write {path}: it holds only whole numbers that fit its int32",
            "write .npz or a table, or leave out --ids to get row numbers",
        )
    return numbers.astype("<i4")


def write_hdf5(
    path: Path, points: Mapping[str, Array], arrays: Mapping[str, Array], metric: Metric, filtered: str
) -> None:
    """The layout of ann-benchmarks. What that cannot express changes the distance's name, to warn readers."""
    h5py = optional("h5py", f"writing {path}")
    kind, record = metric_kind(metric.name), as_record(metric)
    altered = "filtered " * bool(filtered) + "scaled " * bool(metric.scales) + "periodic " * ("box" in record)
    are_bits = kind.bytes_may_be_bits and all(
        ((part == 0) | (part == 1)).all() for values in points.values() for _, part in _steps(values)
    )
    as_sets = are_bits and kind.hdf5_name in _AS_SETS
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(distance=altered + kind.hdf5_name, dimension=points["train"].shape[1])
        file.attrs.update(type="sparse" if as_sets else "dense", point_type="bit" if are_bits else "float")
        file.attrs.update(
            format=FORMAT, metric=json.dumps(record), **({"filter": filtered} if filtered else {})
        )
        for key, values in points.items():
            if as_sets:
                file[key] = np.concatenate([np.nonzero(part)[1] for _, part in _steps(values)])
                file[f"size_{key}"] = np.concatenate([(part != 0).sum(axis=1) for _, part in _steps(values)])
                continue
            # ann-benchmarks subtracts rows in their own type, in which integers would wrap.
            dataset = file.create_dataset(
                key, values.shape, bool if are_bits else np.promote_types(values.dtype, np.float32)
            )
            for span, part in _steps(values):
                dataset[span] = part.astype(dataset.dtype, copy=False)
        for key, values in arrays.items():
            file[key] = values.astype(h5py.string_dtype()) if values.dtype.kind == "U" else values


def _steps(values: Array) -> Iterator[tuple[slice, Array]]:
    """A mapped file would otherwise be copied into memory whole."""
    step = max(1, (1 << 22) // values.shape[1])
    for start in range(0, len(values), step):
        yield slice(start, start + step), values[start : start + step]
