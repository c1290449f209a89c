"""Rows of 0 and 1 that stay packed, eight to a byte."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knn_conformance.search.arrays import Array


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
