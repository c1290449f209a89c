"""The record at the end of a group's line: rows of text, packed so that hundreds fit there."""

import base64
import zlib
from collections.abc import Sequence

from knn_conformance.errors import KnncheckError

MAX_BYTES = 16 * 2**20
"""Of all the records of one list, unpacked."""


def pack(rows: Sequence[Sequence[str]]) -> str:
    # Like packs best beside like, so each column is a line.
    text = "\n".join("\t".join(column) for column in zip(*rows, strict=True))
    return base64.b64encode(zlib.compress(text.encode(), 9)).decode()


def unpack(record: str, count: int, width: int, room: int) -> list[tuple[str, ...]]:
    """`count` rows of `width` cells, which may take up to `room` bytes."""
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.b64decode(record, validate=True), max(room, 0) + 1)
        if len(data) > room:
            raise KnncheckError(f"the groups' records unpack to more than {MAX_BYTES // 2**20} MiB")
        rows = list(zip(*(line.split("\t") for line in data.decode().split("\n")), strict=True))
    except (ValueError, zlib.error):
        rows = []
    if not (unpacker.eof and rows and len(rows) == count and len(rows[0]) == width):
        hint = "restore the line, or delete it and run with --write-known-failures"
        raise KnncheckError("the record in braces at the end of this group is damaged", hint)
    return rows
