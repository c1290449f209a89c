"""Hypotheses about how id-order's equal distances are ordered."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from knn_conformance.diagnosis.model import (
    Hypothesis,
    hypothesis,
    series,
)
from knn_reference.id_order import Sample, id_key


def _natural(name: str) -> list[Any]:
    return [
        int(part) if place % 2 else id_key(part) for place, part in enumerate(re.split(r"([0-9]+)", name))
    ]


def of_order() -> Iterator[Hypothesis]:
    orders: dict[str, Callable[[int, Sample], Any]] = {
        "by position in the input, not by ID": lambda row, sample: row,
        "by position in the input, last first": lambda row, sample: -row,
        "by code point, not by UTF-16 code unit": lambda row, sample: sample.id,
        "by ID, but descending": lambda row, sample: [255 - byte for byte in id_key(sample.id)] + [256],
        "by little-endian bytes": lambda row, sample: sample.id.encode("utf-16-le", "surrogatepass"),
        "by ID, ignoring case": lambda row, sample: (id_key(sample.id.lower()), row),
        "by ID in natural order, so that 2 is before 10": lambda row, sample: (_natural(sample.id), row),
        "by the length of the ID first": lambda row, sample: (len(sample.id), id_key(sample.id)),
        "by trimmed ID": lambda row, sample: (id_key(sample.id.strip()), row),
        "by normalised ID": lambda row, sample: (id_key(unicodedata.normalize("NFC", sample.id)), row),
        "by signed bytes": lambda row, sample: [byte ^ 128 for byte in id_key(sample.id)],
        "by ID padded with spaces": lambda row, sample: (id_key(sample.id.ljust(99)), row),
        "by ID less any U+0000 at its end": lambda row, sample: (id_key(sample.id.rstrip("\0")), row),
        "by category first": lambda row, sample: (sample.category, id_key(sample.id)),
        "by target first": lambda row, sample: (sample.target, id_key(sample.id)),
    }
    for how, precedence in orders.items():
        yield hypothesis("ids", f"equal distances are ordered {how}", precedence=precedence)
    cause = "only the first {} characters of an ID are compared"
    yield from series(
        "ids",
        cause,
        (1, 2, 4, 8, 16, 32, 64),
        precedence=lambda n, row, sample: (id_key(sample.id[:n].rstrip("\0")), row),
    )
