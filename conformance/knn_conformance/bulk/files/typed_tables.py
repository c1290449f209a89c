"""Opens the tables that state their own names and types: Parquet, folders of it, and JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from knn_conformance.bulk.files.database import Table, connected, numbered, sql_file, sql_text
from knn_conformance.bulk.files.decoding import decoded, scratch_file
from knn_conformance.bulk.files.nested import flattened
from knn_conformance.bulk.files.source import Request
from knn_conformance.errors import KnncheckError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# JSON has no such types. They are text that DuckDB would write back in another way.
_GUESSED = re.compile(r'(?P<name>"[^"]*")|(^|(?<= ))(UUID|DATE|TIME\w*( WITH TIME ZONE)?)(?=[\[,)]|$)')


@contextmanager
def open_parquet(request: Request) -> Iterator[Table]:
    parts = _parts(request.path) if request.path.is_dir() else [request.path]
    partitioned = request.path.is_dir() and "=" in str(parts[0].relative_to(request.path).parent)
    with connected(request, "a Parquet file") as database:
        # Or every query would first load whole row groups, which can be gigabytes of vectors.
        database.execute("SET disable_parquet_prefetching = true")
        files = f"[{', '.join(sql_file(database, part) for part in parts)}]"
        # Without the union, every part would be cast to the types of the first.
        options = f"union_by_name = true, hive_partitioning = {partitioned}, hive_types_autocast = false"
        table = _described(request, database, f"read_parquet({files}, {options})", "parquet")
        stored = database.execute(f"SELECT value FROM parquet_kv_metadata({files}) WHERE key = 'pandas'")
        index = tuple(name for (text,) in stored.fetchall() for name in _index(text))
        yield flattened(replace(table, index=index))


@contextmanager
def open_json(request: Request) -> Iterator[Table]:
    layout = "auto" if request.suffix == ".json" else "newline_delimited"
    with scratch_file() as copy, connected(request, "JSON") as database:
        # Some releases of DuckDB read a gzip file that is cut short as if it were whole.
        with decoded(request) as file, copy.open("w", encoding="utf-8", newline="") as out:
            blank = bytearray()
            while block := file.readlines(1 << 20):
                out.write("".join(block))
                blank.extend(map(str.isspace, block))
        lines = np.flatnonzero(np.frombuffer(blank, np.uint8) == 0) + 1
        # Types come from every row: after a sample of whole numbers, later decimals would be rounded.
        source = f"{sql_file(database, copy)}, format = '{layout}', hive_partitioning = false"
        database.execute(
            f"CREATE TABLE parsed AS FROM read_json({source}, "
            "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0)"
        )
        table = _described(request, database, "parsed", "json")
        headed = table.names != ["json"]  # DuckDB's name for rows that are not objects.
        types = [_GUESSED.sub(lambda found: found["name"] or "VARCHAR", kind) for kind in table.types]
        if headed and types != table.types:
            typed = (
                f"{sql_text(name)}: {sql_text(kind)}" for name, kind in zip(table.names, types, strict=True)
            )
            columns = f"columns = {{{', '.join(typed)}}}"
            database.execute(f"CREATE OR REPLACE TABLE parsed AS FROM read_json({source}, {columns})")
            table = replace(table, types=types)
        by_line = layout != "auto" and table.row_count == len(lines)
        yield flattened(replace(table, headed=headed, lines=lines if by_line else None))


@contextmanager
def open_frame(request: Request, frame: Any) -> Iterator[Table]:
    """A data frame of pandas or Polars, or an Arrow table."""
    if any(getattr(getattr(frame, "index", None), "names", ())):
        frame = frame.reset_index(allow_duplicates=True)
    with connected(request, "a data frame") as database:
        database.register("frame", frame)
        try:
            yield flattened(_described(request, database, "frame", "frame"))
        except KnncheckError as error:
            fact, _, hint = str(error).partition("\n  hint: ")
            if f"{request.role}:" not in hint:
                raise
            # The hint's FILE:COLUMNS means nothing for a frame.
            raise KnncheckError(fact, "drop the column from the data frame, or rename it") from None


def _described(request: Request, database: "DuckDBPyConnection", relation: str, file_format: str) -> Table:
    columns = database.execute(f"DESCRIBE FROM {relation}").fetchall()
    names, types = [column[0] for column in columns], [column[1] for column in columns]
    return Table(request, database, numbered(relation, len(names)), names, types, file_format)


def _index(pandas_metadata: bytes) -> list[str]:
    """An index that merely counts is described there, not named, and has no column."""
    try:
        return [name for name in json.loads(pandas_metadata)["index_columns"] if isinstance(name, str)]
    except (ValueError, LookupError, TypeError):
        return []


def _parts(folder: Path) -> list[Path]:
    """In the order that numbers the rows. Names that start with _ or . are the writers' own records."""
    if (folder / "_delta_log").exists():
        raise KnncheckError(
            f"{folder} is a Delta table, whose parts may hold deleted rows", "export it to one Parquet file"
        )
    files = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    names = sorted(path.as_posix() for path in files if not any(word[0] in "_." for word in path.parts))
    if not names:
        raise KnncheckError(f"{folder} is a folder with no Parquet files")
    for name in names:
        if Path(name).suffix.lower() not in (".parquet", ".pq", ".parq", ""):
            raise KnncheckError(
                f"{folder} is a folder, and {name} in it is not a Parquet part",
                "name one file, or a folder that holds only the parts of one table",
            )
    # Only a number that is all the difference between two names can be a count, as it is not in a UUID.
    if len({re.sub(r"\d+", "0", name) for name in names}) == 1:
        counted = sorted(names, key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])
        for by_text, by_number in zip(names, counted, strict=True):
            if by_text != by_number:
                raise KnncheckError(
                    f"{folder}: the rows have two orders, as some programs read {by_text} before {by_number}",
                    "pad the numbers in the names with zeros, or save one file in the order that you use",
                )
    return [folder / name for name in names]
