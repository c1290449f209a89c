"""The raw little-endian layouts of the benchmark collections: fvecs, fbin and their relatives."""

import numpy as np

from knn_conformance.bulk.files.source import LoadedArray, Request
from knn_conformance.errors import KnncheckError

VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
BIN_TYPES = {".fbin": "<f4", ".ibin": "<i4", ".u8bin": "u1", ".i8bin": "i1"}


def read_vecs(request: Request) -> LoadedArray:
    """Each row is an int32 count, then that many values."""
    item = np.dtype(VECS_TYPES[request.path.suffix.lower()])
    raw = np.memmap(request.path, np.uint8, "r")
    width = int.from_bytes(raw[:4].tobytes(), "little", signed=True)
    if width < 1:
        raise KnncheckError(f"{request}, row 0: it claims {width} values, so this is another format")
    row_bytes = 4 + width * item.itemsize
    count, spare = divmod(len(raw), row_bytes)
    rows = raw[: count * row_bytes].reshape(count, row_bytes)
    widths = rows[:, :4].view("<i4")[:, 0]
    for row in np.flatnonzero(widths != width)[:1]:
        raise KnncheckError(f"{request}, row {row}: it claims {widths[row]} values, but row 0 has {width}")
    if spare:
        raise KnncheckError(
            f"{request}, row {count}: the file is truncated, or the row is shorter than the others: "
            f"{width} values need {row_bytes} bytes and {spare} are left"
        )
    return LoadedArray(rows[:, 4:].view(item), str(request), file_format="vecs")


def read_bin(request: Request) -> LoadedArray:
    """Two uint32, rows and columns, then the values. Ground truth adds as many float32 distances."""
    item = np.dtype("<i4" if holds_ground_truth(request) else BIN_TYPES[request.path.suffix.lower()])
    raw = np.memmap(request.path, np.uint8, "r")
    if len(raw) < 8:
        raise KnncheckError(f"{request} is truncated: it ends inside its 8-byte header")
    count, width = map(int, raw[:8].view("<u4"))
    size, present = count * width * item.itemsize, len(raw) - 8
    claim = f"the header's {count:,} rows of {width:,} values need {size:,} bytes, and {present:,} follow it"
    if present < size:
        row = present // (width * item.itemsize)
        raise KnncheckError(f"{request}, row {row}: the file is truncated: {claim}")
    with_distances = item.kind == "i" and item.itemsize == 4 and present == 2 * size
    if present > size and not with_distances:
        raise KnncheckError(f"{request} is too long: {claim}", "check that the suffix names the right type")
    values = raw[8 : 8 + size].view(item).reshape(count, width)
    distances = raw[8 + size :].view("<f4").reshape(count, width) if with_distances else None
    return LoadedArray(values, str(request), distances=distances, file_format="big-ann")


def holds_ground_truth(request: Request) -> bool:
    """big-ann's ground truth goes by many names, so it is known by its header and its size."""
    if request.role != "answers" or request.path.suffix.lower() in (".u8bin", ".i8bin"):
        return False
    with request.path.open("rb") as stream:
        count, width = (int.from_bytes(stream.read(4), "little") for _ in range(2))
    # Ids alone are as large as floats, which is what .fbin says they are.
    bytes_each = (8,) if request.path.suffix.lower() == ".fbin" else (4, 8)
    return any(request.path.stat().st_size == 8 + count * width * each > 8 for each in bytes_each)
