"""Parquet: numeric columns, or one column of equally long lists."""

from typing import Any

import numpy as np

from knn_conformance.bulk.files.columns import choose_columns
from knn_conformance.bulk.files.source import POINT_ROLES, Array, Request, Source, optional
from knn_conformance.errors import KnncheckError

_BATCH_ROWS = 8192


def read_parquet(request: Request) -> Source:
    arrow = optional("pyarrow", f"reading {request.path}")
    parquet = optional("pyarrow.parquet", f"reading {request.path}")
    try:
        # A bounded buffer, or a row group of a million vectors would be held twice.
        with parquet.ParquetFile(request.path, buffer_size=1 << 20, pre_buffer=False) as file:
            names = _columns(request, file.schema_arrow)
            values = _read(request, file, names, arrow)
            return Source(values, str(request), columns=tuple(names), file_format="parquet")
    except (arrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise KnncheckError(f"{request.path} is truncated, damaged or not a Parquet file: {error}") from error


def _read(request: Request, file: Any, names: list[str], arrow: Any) -> Array:
    count = file.metadata.num_rows
    if count < 1 or not names:
        raise KnncheckError(f"{request} is empty")
    if request.text:
        table = file.read(names)
        return np.column_stack(
            [_cells(request, name, table[name].combine_chunks(), 0, arrow) for name in names]
        )
    values, start = None, 0
    for batch in file.iter_batches(_BATCH_ROWS, columns=names):
        width = None if values is None or len(names) > 1 else values.shape[1]
        block = np.column_stack([_cells(request, name, batch[name], start, arrow, width) for name in names])
        if values is None:
            values = np.empty((count, block.shape[1]), block.dtype)
        if start + len(block) <= count:
            values[start : start + len(block)] = block
        start += len(block)
    if values is None or start != count:
        raise KnncheckError(f"{request.path} is damaged: it claims {count:,} rows and holds {start:,}")
    return values


def _is_list(kind: Any) -> bool:
    return hasattr(kind, "value_field")


def _columns(request: Request, schema: Any) -> list[str]:
    if len(set(schema.names)) < len(schema.names):
        raise KnncheckError(f"{request.path} has two columns of one name")
    lists = [field.name for field in schema if _is_list(field.type)]
    if request.part is None and len(lists) == 1 and request.role in (*POINT_ROLES, "answers"):
        return lists
    names = [schema.names[position] for position in choose_columns(request, schema.names)]
    if request.part is None:
        pandas_index = (schema.pandas_metadata or {}).get("index_columns", [])
        names = [name for name in names if name not in pandas_index]
    if len(names) > 1 and set(names) & set(lists):
        raise KnncheckError(
            f"{request.path} holds {', '.join(names)}: which is the {request.role}?",
            f"name it, as in {request.path}:{lists[0]}",
        )
    return names


def _cells(
    request: Request, name: str, column: Any, start: int, arrow: Any, width: int | None = None
) -> Array:
    """One column of a batch, as rows × values."""

    def refuse(flags: Any, per_row: int, cause: str) -> None:
        for position in np.flatnonzero(flags)[:1]:
            raise KnncheckError(
                f"{request.path}, row {start + position // per_row}, column {name!r}: {cause}"
            )

    count = len(column)
    if column.null_count:
        refuse(column.is_null(), 1, "the value is missing")
    if _is_list(column.type):
        lengths = column.value_lengths().to_numpy()
        width = int(lengths[0]) if width is None else width
        refuse(lengths != width, 1, f"the list is not {width} values long, as row 0 is")
        column = column.flatten()
        if column.null_count:
            refuse(column.is_null(), width, "a value of the list is missing")
    if arrow.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if arrow.types.is_decimal(column.type):
        # Arrow's own cast is not always to the nearest double.
        return np.array([float(value) for value in column.to_pylist()]).reshape(count, -1)
    values: Array = column.to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "biuf":
        if not (request.text and isinstance(values[0], str)):
            hint = f"leave it out with {request.path}:-{name}"
            raise KnncheckError(f"{request.path}: column {name!r} holds {column.type}, not numbers", hint)
        values = values.astype(str)
    return values.reshape(count, len(values) // count)
