"""Cells that hold a whole row as bits or bytes: PostgreSQL's 0101 and \\x0aff, and binary columns."""

import re

import numpy as np

from knn_conformance.bulk.files.database import Table
from knn_conformance.bulk.files.source import POINT_ROLES, Array
from knn_conformance.errors import KnncheckError

_BITS = re.compile("[01]{2,}")
_BYTES = re.compile(r"\\x([0-9a-fA-F]{2})+")
_NO_LONGER_A_NUMBER = 16


def holds_bytes(table: Table, cell: object) -> bool:
    is_hex = isinstance(cell, str) and bool(_BYTES.fullmatch(cell.strip()))
    return table.request.role in POINT_ROLES and (is_hex or isinstance(cell, bytes))


def holds_bits(table: Table, column: int, cell: object, alone: bool) -> bool:
    """A short 0101 is also a number or a code, so something else must speak for bits."""
    request = table.request
    if (
        request.role not in POINT_ROLES
        or not isinstance(cell, str)
        or not _BITS.fullmatch(cell := cell.strip())
    ):
        return False
    if len(cell) >= _NO_LONGER_A_NUMBER:
        return True
    if len(cell) < 8 and not alone:
        return False
    text = table.text(column)
    tests = f"bool_and(regexp_full_match({text}, '[01]{{{len(cell)}}}')), bool_or({text}[1] = '0')"
    ((uniform, leading_zero),) = table.database.execute(f"SELECT {tests} FROM {table.relation}").fetchall()
    no_number = leading_zero or table.delimiter is None
    return bool(uniform and (request.expects_bits or (no_number and request.role == "train")))


def read_bits(table: Table, column: int) -> Array:
    """A byte for each bit."""
    digits = _bytes_of(table, column, f"encode({table.text(column)})", "bits", b"0") - ord("0")
    for row in np.flatnonzero(digits.max(axis=1) > 1)[:1]:
        raise KnncheckError(f"{table.place(row, column)}: a bit string holds only 0 and 1")
    return digits


def read_bytes(table: Table, column: int) -> Array:
    cells, text = table.cell(column), table.text(column)
    if table.types[column] != "BLOB":
        cells = f"CASE WHEN regexp_full_match({text}, '{_BYTES.pattern}') THEN unhex({text}[3:]) END"
    return _bytes_of(table, column, cells, "bytes", b"\0")


def _bytes_of(table: Table, column: int, cells: str, unit: str, zero: bytes) -> Array:
    (blobs,) = table.arrays(f"SELECT coalesce({cells}, ''::BLOB) FROM {table.relation}")
    lengths = np.fromiter(map(len, blobs), np.int64, len(blobs))
    first = int((lengths > 0).argmax())
    for row in np.flatnonzero(lengths != lengths[first]).tolist():
        if lengths[row]:
            cause = f"{lengths[row]} {unit}, but row {first} has {lengths[first]}"
            raise KnncheckError(f"{table.place(row, column)}: {cause}")
        if table.exists is None or table.exists[row]:
            raise KnncheckError(f"{table.place(row, column)}: the value is missing, or is not {unit}")
        blobs[row] = zero * int(lengths[first])
    return np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), -1)
