"""Reads as NaN the ways in which programs save a missing value, where one is a possible answer."""

import numpy as np

from knn_conformance.bulk.files.headers import is_heading
from knn_conformance.bulk.files.source import Array, Request

NAN_IF_BLANK = (
    r"CASE WHEN lower(trim(coalesce(cell, ''))) IN ('', 'na', '<na>', 'n/a', '#n/a', 'null', 'none', '\n')"
    " THEN 'nan'::DOUBLE END"
)


def is_null(cell: object) -> bool:
    """Python's None, or pandas' NA."""
    return cell is None or repr(cell) == "<NA>"


def with_nan(values: Array, are_labels: bool) -> Array:
    """In the masked places. Labels that are whole numbers become text, as a double may not hold them."""
    known, kind = np.ma.getdata(values), values.dtype.kind
    if are_labels and kind != "f":
        return np.where(np.ma.getmaskarray(values), "nan", known.astype(str))
    return np.where(np.ma.getmaskarray(values), np.nan, known)


def with_nan_lines(request: Request, lines: list[str], delimiter: str) -> list[str]:
    """Empty lines are rows if the file then has as many as it should, with or without a header."""
    is_empty = [not line.strip(f'{delimiter}" \n') for line in lines]
    if request.rows is None or len(lines) - request.rows not in (0, 1):
        return lines
    if len(lines) > request.rows:
        ends_in_one = lines[-1].isspace() and sum(is_empty) == 1
        if is_empty[0] or (
            ends_in_one and not is_heading(request, lines[0].split(delimiter)[0].strip('"\n'))
        ):
            return lines
    return [
        delimiter.join(["nan"] * len(line.split(delimiter))) + "\n" if empty else line
        for line, empty in zip(lines, is_empty, strict=True)
    ]
