"""Rows of 0 and 1 that stay packed, eight to a byte, and scores from counting bits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from knn_conformance.metrics.array_form import are_bits
from knn_conformance.search.arrays import Array, spans

_WORD = 64
_PAIRS_PER_STEP = 1 << 16


@dataclass(frozen=True, eq=False)
class PackedBits:
    """Stands for `np.unpackbits(packed, axis=1)`, and unpacks only the rows that are asked for."""

    packed: Array
    dimensions: int | None = None
    """The bits in a row, if they do not fill its last byte."""
    ndim = 2
    dtype = np.dtype(np.uint8)

    def __len__(self) -> int:
        return len(self.packed)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.packed), self.dimensions or 8 * self.packed.shape[1]

    def __getitem__(self, rows: Any) -> Array:
        if isinstance(rows, tuple):
            raise TypeError("packed bits are indexed by rows alone")
        return np.unpackbits(self.packed[rows], axis=-1, count=self.dimensions)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True)
class BitScorer:
    """A point is prepared as words of 64 bits, and then the number of bits that are set.

    Any number but 0 is read as 1. That gives a lower bound, so a point that holds one has no ceiling.
    """

    on_bits: Callable[[Array, Array, Array], Array]
    dtype = np.float32

    @staticmethod
    def suits(sample: Array) -> bool:
        """NumPy counts bits from version 2 on, and float32 holds the counts of narrow enough rows."""
        return hasattr(np, "bitwise_count") and sample.shape[1] < 1 << 23 and bool(are_bits(sample).all())

    def prepare_rows(self, rows: Array) -> tuple[Array, Array]:
        packed = np.packbits(rows != 0, axis=1)
        words = np.zeros((len(rows), -(-rows.shape[1] // _WORD) + 1), np.uint64)
        words.view(np.uint8)[:, : packed.shape[1]] = packed
        words[:, -1] = np.bitwise_count(words).sum(axis=1)
        return words, np.where(are_bits(rows), 0, np.inf).astype(self.dtype)

    def prepare_queries(self, queries: Array) -> tuple[Array, Array]:
        return self.prepare_rows(queries)

    def score(self, tile: Array, block: Array, out: Array) -> None:
        rows, queries = np.ascontiguousarray(tile[:, :-1].T), np.ascontiguousarray(block[:, :-1].T)
        with np.errstate():  # It restores the buffer's size.
            np.setbufsize(_WORD)  # A larger one would copy the broadcast words, at more than the work's cost.
            for span in spans(len(tile), _PAIRS_PER_STEP // len(block)):
                _count_differences(rows[:, span], queries, out[span])
            out[:] = self.on_bits(out, block[:, -1].astype(self.dtype), tile[:, -1:].astype(self.dtype))

    def ceiling(self, scores: Array, query_sizes: Array, row_sizes: Array) -> Array:
        return np.asarray(scores + query_sizes + row_sizes)


def _count_differences(rows: Array, queries: Array, out: Array) -> None:
    """Both have a line for each word. Up to three words' counts fit in a byte, where sums are cheapest."""
    different, counts = np.empty(out.shape, np.uint64), np.empty((3, *out.shape), np.uint8)
    out[:] = 0
    for word in range(len(rows)):
        np.bitwise_xor(rows[word, :, None], queries[word], out=different)
        np.bitwise_count(different, out=counts[word % 3])
        if word % 3:
            counts[0] += counts[word % 3]
        if word % 3 == 2 or word == len(rows) - 1:
            out += counts[0].astype(out.dtype)
