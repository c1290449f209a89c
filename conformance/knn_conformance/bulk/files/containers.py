"""NumPy's files and HDF5. Arrays stored without compression are memory-mapped."""

import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from knn_conformance.bulk.files.ids import Ids
from knn_conformance.bulk.files.source import POINT_ROLES, Array, LoadedArray, Request, Role, optional
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.search.bits import PackedBits

USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "train": ("train",),
    "queries": ("test", "queries"),
    "answers": ("neighbors", "neighbours", "indices", "answers"),
    "labels": ("labels",),
    "targets": ("targets",),
    "predictions": ("predictions",),
    "probabilities": ("probabilities",),
    "scores": ("scores",),
    "sample weights": ("sample_weights", "sample_weight", "weights"),
    "inverse covariance": ("inverse_covariance",),
}
STORED_IDS = ("ids", "query_ids")
"""What `truth` writes beside its row numbers, when rows or queries have ids."""
# A smaller member is read through zipfile, which also verifies its checksum.
MAP_FROM_BYTES = 1 << 26
_BAD_HEADER = (ValueError, TypeError, SyntaxError, OverflowError, tokenize.TokenError)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def read_npy(request: Request) -> LoadedArray:
    with request.path.open("rb") as stream:
        values = _npy_array(stream, request.path.stat().st_size, str(request), request, start=0)
    return LoadedArray(values, str(request), file_format="npy")


def read_npz(request: Request) -> LoadedArray:
    try:
        with zipfile.ZipFile(request.path) as archive:
            members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
            chosen = _choose(request, members)

            def array(name: str) -> Array:
                member, start = members[name], _member_start(request, members[name])
                with archive.open(member) as stream:
                    return _npy_array(stream, member.file_size, f"{request.path}:{name}", request, start)

            source = _with_companions(request, chosen, members, array)
            metric = _stored_text(archive, members["metric"], request) if "metric" in members else None
    except _BAD_ZIP as error:
        raise KnncheckError(f"{request.path} is truncated, damaged or not an npz file: {error}") from error
    return replace(source, metric=metric, file_format="npz")


def _stored_text(archive: zipfile.ZipFile, member: zipfile.ZipInfo, request: Request) -> str | None:
    """A member that is one piece of text. Any other is the user's own affair."""
    if member.file_size < MAP_FROM_BYTES:
        with archive.open(member) as stream, suppress(KnncheckError):
            values = _npy_array(stream, member.file_size, member.filename, request, start=None)
            return _as_text(values.item()) if values.size == 1 and values.dtype.kind in "US" else None
    return None


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def read_hdf5(request: Request) -> LoadedArray:
    h5py = optional("h5py", f"reading {request.path}")
    try:
        with h5py.File(request.path, "r") as file:
            names = _hdf5_names(file, request, h5py)
            chosen, metric = _choose(request, names), file.attrs.get("metric", file.attrs.get("distance"))
            source = _with_companions(
                request, chosen, names, lambda name: _hdf5_array(request, file, name, h5py)
            )
    except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
        raise KnncheckError(f"{request.path} is truncated, damaged or not an HDF5 file: {error}") from error
    return replace(source, metric=None if metric is None else _as_text(metric), file_format="hdf5")


def _hdf5_names(file: Any, request: Request, h5py: Any) -> list[str]:
    """The datasets, with those that are links, even broken ones. `visit` passes over every link."""
    visited: list[str] = []
    file.visit(visited.append)
    groups = ["", *(f"{name}/" for name in visited if isinstance(file[name], h5py.Group))]
    names = [group + name for group in groups for name in file[f"/{group}"]]
    if request.part and request.part in file:
        names.append(request.part.lstrip("/"))
    return [name for name in dict.fromkeys(names) if not isinstance(file.get(name), h5py.Group)]


def _hdf5_array(request: Request, file: Any, name: str, h5py: Any) -> Array:
    dataset = file.get(name)
    if not isinstance(dataset, h5py.Dataset):
        raise KnncheckError(f"{request.path}:{name} is a link to data that cannot be found")
    if _as_text(file.attrs.get("type")) == "sparse" and f"size_{name}" in file:
        bits: Array = _from_sets(dataset[()], file[f"size_{name}"][()], int(file.attrs["dimension"]))
        return bits
    # HDF5 gives zeros for the parts of a virtual dataset whose files are gone.
    for part in dataset.virtual_sources() if dataset.is_virtual else ():
        if not (request.path.parent / part.file_name).exists() and not Path(part.file_name).exists():
            raise KnncheckError(f"{request.path}:{name} takes rows from {part.file_name}, which is not there")
    offset = dataset.id.get_offset()
    # HDF5 has number types that NumPy can only convert, not map.
    if offset and dataset.dtype.kind in "iuf" and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype):
        # A linked dataset lies in a file of its own.
        return np.memmap(dataset.file.filename, dataset.dtype, "r", offset, dataset.shape)
    if h5py.check_string_dtype(dataset.dtype):
        return np.asarray(dataset.asstr()[()], str)
    return np.asarray(dataset[()])


def _from_sets(ones: Array, sizes: Array, dimensions: int) -> Any:
    """ann-benchmarks lists the positions of each row's ones, end to end."""
    if len(ones) != sizes.sum() or ones.dtype.kind not in "iu" or ((ones < 0) | (ones >= dimensions)).any():
        raise ValueError("its sets do not fit their sizes and dimension")
    packed = np.zeros((len(sizes), -(-dimensions // 8)), np.uint8)
    places = np.repeat(np.arange(len(sizes)), sizes), ones // 8
    np.bitwise_or.at(packed, places, (128 >> ones % 8).astype(np.uint8))
    return PackedBits(packed, dimensions)


def _with_companions(
    request: Request, chosen: str, names: Collection[str], array: Callable[[str], Array]
) -> LoadedArray:
    """The chosen array. `distances` belongs to the neighbours beside it, not to other answers in the file."""
    if request.where is not None:
        hint = "pass the columns that it reads as a table, with --train-columns FILE"
        raise KnncheckError(f"--where needs a table, and {request.path} holds arrays", hint)
    for name in request.keys if request.role in POINT_ROLES else ():
        if name not in names:
            raise unknown(f"array in {request.path}", name, map(str, names))
    keys = {name: Ids.of(np.ravel(array(name)), name) for name in request.keys if name in names}
    source = LoadedArray(array(chosen), f"{request.path}:{chosen}", keys=keys)
    group = chosen[: chosen.rfind("/") + 1]
    owner = next((group + name for name in (*USUAL_NAMES["answers"], "ids") if group + name in names), None)
    if request.role != "answers" or chosen != owner or f"{group}distances" not in names:
        return source
    distances = array(f"{group}distances")
    fits = distances.shape == source.values.shape and distances.dtype.kind in "iuf"
    return replace(source, distances=distances) if fits else source


def _choose(request: Request, names: Collection[str]) -> str:
    if request.part is not None:
        if request.part.lstrip("/") not in names:
            raise unknown(f"array in {request.path}", request.part, map(str, names))
        return request.part.lstrip("/")
    usual = [name for name in USUAL_NAMES[request.role] if name in names]
    if not usual and request.role == "answers" and "ids" in names:
        return "ids"
    choices = usual or [name for name in names if name not in request.keys]
    if len(choices) != 1:
        raise KnncheckError(
            f"{request.path} holds {', '.join(map(str, names)) or 'no arrays'}: which is the {request.role}?",
            f"name it, as in {request.path}:NAME",
        )
    return choices[0]


def _member_start(request: Request, member: zipfile.ZipInfo) -> int | None:
    """Where a member's bytes begin in the archive, if it is worth mapping."""
    if member.compress_type != zipfile.ZIP_STORED or member.file_size < MAP_FROM_BYTES:
        return None
    with request.path.open("rb") as stream:
        stream.seek(member.header_offset)
        local_header = stream.read(30)
    name_length, extra_length = struct.unpack("<26xHH", local_header)
    return int(member.header_offset + len(local_header) + name_length + extra_length)


def _npy_array(stream: IO[bytes], size: int, name: str, request: Request, start: int | None) -> Array:
    """The header is checked against the size first, so that a false one allocates nothing."""
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, fortran, dtype = read_header(stream)
    except _BAD_HEADER as error:
        raise KnncheckError(f"{name} is truncated, damaged or not in NumPy's format: {error}") from error
    if dtype.hasobject:
        raise KnncheckError(
            f"{name} holds pickled Python objects, which are never loaded",
            "save rows of equal length as one numeric array, and words with .astype(str)",
        )
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if min(shape, default=1) < 1 or not needed:
        raise KnncheckError(f"{name} is empty: its shape is {shape}")
    if present != needed:
        claim = f"shape {shape} of {dtype} needs {needed:,} bytes, and {present:,} follow the header"
        if present > needed:
            raise KnncheckError(f"{name} is too long: {claim}", "were several arrays saved into one file?")
        row = 0 if fortran or not shape else present * shape[0] // needed
        raise KnncheckError(f"{name}, row {row}: the file is truncated: {claim}")
    if start is None:
        stream.seek(0)
        return np.asarray(npy.read_array(stream, allow_pickle=False))
    return np.memmap(request.path, dtype, "r", start + stream.tell(), shape, "F" if fortran else "C")
