"""Opens an input, given as an array or as FILE[:PART], and checks that it can serve in its role."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from knn_conformance.bulk.files import containers, parquet, tables, vectors
from knn_conformance.bulk.files.source import POINT_ROLES, Array, Request, Role, Source
from knn_conformance.errors import KnncheckError

Data = ArrayLike | str | os.PathLike[str]

_WITH_METRIC: dict[str, Callable[[Request], Source]] = {
    ".npz": containers.read_npz,
    **dict.fromkeys((".hdf5", ".h5"), containers.read_hdf5),
}
_WITH_PARTS: dict[str, Callable[[Request], Source]] = {
    **_WITH_METRIC,
    **dict.fromkeys((".csv", ".tsv", ".txt"), tables.read_table),
    **dict.fromkeys((".parquet", ".pq"), parquet.read_parquet),
}
READERS: dict[str, Callable[[Request], Source]] = {
    ".npy": containers.read_npy,
    **_WITH_PARTS,
    **dict.fromkeys(vectors.VECS_TYPES, vectors.read_vecs),
    **dict.fromkeys(vectors.BIN_TYPES, vectors.read_bin),
}


class WrongCount(KnncheckError):
    """An input has not as many rows as the others call for."""


def locate(spelling: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Split FILE:PART. A file whose own name has a colon wins."""
    text = os.fspath(spelling)
    if not os.path.lexists(text):
        for at in (at for at, character in enumerate(text) if character == ":"):
            if Path(text[:at]).suffix.lower() in READERS:
                return Path(text[:at]), text[at + 1 :]
    return Path(text), None


def read(data: Data, role: Role, rows: int | None = None, text: bool = False) -> Source:
    """Points and answers come back as a matrix, the other roles as a vector."""
    if isinstance(data, str | os.PathLike):
        source = open_file(Request(*locate(data), role, rows, text))
    else:
        source = Source(_as_array(data, role), role)
    values = source.values
    if values.dtype.kind not in ("biufUS" if text else "biuf"):
        raise KnncheckError(f"{source.name} holds {values.dtype} values, not real numbers")
    if values.size == 0:
        raise KnncheckError(f"{source.name} is empty: its shape is {values.shape}")
    values = _shaped(source, role, rows)
    distances = None if source.distances is None else source.distances.reshape(values.shape)
    return replace(source, values=values, distances=distances)


def naming_a_metric(data: object, role: Role) -> Source | None:
    """The input, if it is a file that names its metric."""
    if isinstance(data, str | os.PathLike) and locate(data)[0].suffix.lower() in _WITH_METRIC:
        source = open_file(Request(*locate(data), role))
        return source if source.metric else None
    return None


def open_file(request: Request) -> Source:
    path, suffix = request.path, request.path.suffix.lower()
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise KnncheckError(f"{path} is not a regular file")
        if suffix not in READERS and vectors.holds_ground_truth(request):
            suffix = ".ibin"
        if suffix not in READERS:
            raise KnncheckError(
                f"cannot tell the format of {path}", f"its name must end in {', '.join(READERS)}"
            )
        if request.part is not None and suffix not in _WITH_PARTS:
            raise KnncheckError(f"{path} holds one unnamed array, so :{request.part} selects nothing")
        if size == 0:
            raise KnncheckError(f"{path} is empty")
        return replace(READERS[suffix](request), request=request)
    except OSError as error:
        raise KnncheckError(f"cannot read {path}: {error.strerror or error}") from error
    except MemoryError as error:
        hint = "a .npy file is memory-mapped, whatever its size"
        raise KnncheckError(f"{path} is too large to load, or is damaged", hint) from error


def _as_array(data: ArrayLike, role: Role) -> Array:
    if np.ma.is_masked(data):
        row = np.argwhere(np.atleast_1d(np.ma.asarray(data).mask))[0, 0]
        raise KnncheckError(f"{role}, row {row}: a value is masked")
    if hasattr(data, "toarray"):
        raise KnncheckError(f"{role} is a sparse matrix", "pass its .toarray()")
    try:
        values = np.asarray(data)
        # A data frame of mixed columns, or of words, arrives as Python objects.
        return np.array(values.tolist()) if values.dtype.hasobject else values
    except ValueError as error:
        lengths = [np.size(row) for row in data]  # type: ignore[union-attr]
        row = next((row for row, length in enumerate(lengths) if length != lengths[0]), 0)
        raise KnncheckError(
            f"{role}, row {row}: {lengths[row]} values, but row 0 has {lengths[0]}"
        ) from error


def _shaped(source: Source, role: Role, rows: int | None) -> Array:
    values = source.values
    if role in POINT_ROLES:
        if values.ndim != 2:
            hint = "one point is x.reshape(1, -1); points in one dimension are x.reshape(-1, 1)"
            raise KnncheckError(f"{source.name} has shape {values.shape}, not a row for each point", hint)
        return values
    if values.ndim == 1:
        values = values[None, :] if role == "answers" and rows == 1 else values[:, None]
    if values.ndim != 2:
        raise KnncheckError(f"{source.name} has shape {source.values.shape}, which is not a table of {role}")
    if role != "answers" and values.shape[1] != 1:
        hint = "name the column, as in FILE:NAME"
        raise KnncheckError(f"{source.name} has {values.shape[1]} columns, but the {role} are one", hint)
    if rows is not None and len(values) != rows:
        counted = "training rows" if role in ("labels", "targets") else "queries"
        raise WrongCount(
            f"{source.name} has {len(values):,} rows of {role}, but there are {rows:,} {counted}"
        )
    return values if role == "answers" else values[:, 0]
