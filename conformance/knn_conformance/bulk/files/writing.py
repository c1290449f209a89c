"""Writes ground truth as npz, ivecs or HDF5, whole or not at all."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from knn_conformance.atomic import replacing
from knn_conformance.bulk.files.origins import HDF5_SUFFIXES, files_behind
from knn_conformance.bulk.files.source import Array, optional
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import as_record, metric_kind
from knn_reference.metrics import Metric

FORMAT = 2
NEIGHBOUR_SUFFIXES = (".npz", ".ivecs", *HDF5_SUFFIXES)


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


def write_ivecs(path: Path, indices: Array) -> None:
    if indices.max() > np.iinfo(np.int32).max:
        raise KnncheckError(
            f"cannot write {path}: row {indices.max():,} does not fit its int32", "write .npz"
        )
    with replacing(path) as scratch:
        scratch.write_bytes(np.insert(indices.astype("<i4"), 0, indices.shape[1], axis=1).tobytes())


def write_hdf5(path: Path, arrays: Mapping[str, Array], metric: Metric) -> None:
    """The layout of ann-benchmarks. A scaled metric gets a name that no reader mistakes for the plain one."""
    h5py = optional("h5py", f"writing {path}")
    name = metric_kind(metric.name).hdf5_name
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(distance=f"scaled {name}" if metric.scales else name, type="dense")
        file.attrs.update(
            dimension=arrays["train"].shape[1], format=FORMAT, metric=json.dumps(as_record(metric))
        )
        for key, values in arrays.items():
            dataset = file.create_dataset(key, values.shape, values.dtype)
            # In steps, because a mapped fvecs file would otherwise be copied into memory whole.
            step = max(1, (1 << 24) // max(values[:1].nbytes, 1))
            for start in range(0, len(values), step):
                dataset[start : start + step] = values[start : start + step]
