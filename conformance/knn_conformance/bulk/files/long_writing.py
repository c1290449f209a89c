"""Writes neighbours as a long table, with a line for each query and neighbour."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path

from knn_conformance.atomic import replacing
from knn_conformance.bulk.files.database import connected, sql_file, sql_text
from knn_conformance.bulk.files.decoding import scratch_file
from knn_conformance.bulk.files.source import Array, Request

LONG_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
_LINES_AT_ONCE = 1 << 16
_SQL_TYPES = {"i": "BIGINT", "f": "DOUBLE", "O": "VARCHAR"}


def write_long(path: Path, columns: Mapping[str, Array]) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix != ".parquet":
            _write_text(scratch, columns, suffix)
            return
        with scratch_file() as copy, connected(Request(path, None, "answers"), "writable") as database:
            _write_text(copy, columns, ".csv")
            types = (f"{sql_text(name)}: '{_SQL_TYPES[each.dtype.kind]}'" for name, each in columns.items())
            rows = (
                f"read_csv({sql_file(database, copy)}, auto_detect = false, header = true, quote = '\"', "
                f"escape = '\"', allow_quoted_nulls = false, columns = {{{', '.join(types)}}})"
            )
            target = sql_text(str(scratch.absolute()))
            database.execute(
                f"COPY (FROM {rows}) TO {target} (FORMAT parquet, USE_TMP_FILE false)"
            ).fetchall()


def _write_text(path: Path, columns: Mapping[str, Array], suffix: str) -> None:
    """Text is always in quotes, and a distance has the digits that give back its double."""
    with path.open("w", encoding="utf-8", newline="") as out:
        dialect = {"delimiter": "\t" if suffix == ".tsv" else ",", "lineterminator": "\n"}
        if suffix != ".jsonl":
            csv.writer(out, **dialect).writerow(columns)  # type: ignore[arg-type]
        for start in range(0, len(next(iter(columns.values()))), _LINES_AT_ONCE):
            lines = zip(
                *(each[start : start + _LINES_AT_ONCE].tolist() for each in columns.values()), strict=True
            )
            if suffix == ".jsonl":
                out.writelines(json.dumps(dict(zip(columns, line, strict=True))) + "\n" for line in lines)
            else:
                csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, **dialect).writerows(lines)  # type: ignore[arg-type]
