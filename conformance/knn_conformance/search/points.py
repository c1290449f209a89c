"""Checked access to the rows of a user's array, which may be far larger than memory."""

from dataclasses import dataclass, replace

import numpy as np

from knn_conformance.errors import KnncheckError
from knn_conformance.metrics.array_form import ArrayForm
from knn_conformance.search.arrays import Array, Indices, Mask, spans
from knn_conformance.search.bits import PackedBits

_ROWS_PER_CHECK = 4096


class BadRow(KnncheckError):
    """A row that has no distances. `array` is "train" or "queries", and `row` is its first such row."""

    def __init__(self, array: str, row: int, cause: str) -> None:
        super().__init__(f"{array}: row {row} {cause}")
        self.array, self.row, self.cause = array, row, cause

    def __reduce__(self) -> tuple[type["BadRow"], tuple[str, int, str]]:
        return BadRow, (self.array, self.row, self.cause)


@dataclass(frozen=True, eq=False)
class Points:
    array: Array | PackedBits
    name: str
    form: ArrayForm | None = None
    """The metric, if the rows must be valid for one."""
    subset: Indices | None = None
    """The rows of `array` that these points are, if not all."""
    in_use: Mask | None = None
    """The rows of `array` that must be valid, if not all."""

    @classmethod
    def of(cls, given: Array | PackedBits | None, name: str) -> "Points":
        array = given if isinstance(given, PackedBits) else np.asarray(given)
        if array.ndim != 2 or array.shape[1] == 0:
            raise KnncheckError(f"{name} must be a matrix with a row per point, not of shape {array.shape}")
        if array.dtype.kind not in "biuf":
            raise KnncheckError(f"{name} must hold real numbers, not {array.dtype}")
        return cls(array, name)

    def __len__(self) -> int:
        return len(self.array if self.subset is None else self.subset)

    @property
    def dimensions(self) -> int:
        return int(self.array.shape[1])

    def under(self, form: ArrayForm) -> "Points":
        return replace(self, form=form)

    def only(self, rows: Indices) -> "Points":
        return replace(self, subset=rows if self.subset is None else self.subset[rows])

    def labelled(self, labels: Array) -> "Points":
        return replace(self, in_use=labels >= 0)

    def used(self) -> "Points":
        return self if self.in_use is None or self.in_use.all() else self.only(np.flatnonzero(self.in_use))

    def read(self, which: slice | Indices) -> Array:
        """Rows as float32 where that holds their type exactly, else as the nearest doubles. May be a view."""
        rows = self._floats(self.array[which if self.subset is None else self.subset[which]])
        if not np.isfinite(rows).all() or (self.form and not self.form.valid(rows).all()):
            self.check()
        return rows

    def sample(self, size: int) -> Array:
        """Up to `size` different rows from all over the array."""
        return self.read(self.sampled_rows(size))

    def sampled_rows(self, size: int) -> Indices:
        return np.sort(np.random.default_rng(0).choice(len(self), min(size, len(self)), replace=False))

    def check(self) -> None:
        """Raise BadRow for the first bad row, if there is one."""
        for span in spans(len(self.array), _ROWS_PER_CHECK):
            rows = self._floats(self.array[span])
            bad = ~np.isfinite(rows).all(axis=1)
            if self.form:
                bad |= ~self.form.valid(rows)
            if self.in_use is not None:
                bad &= self.in_use[span]
            if bad.any():
                first = int(bad.argmax())
                raise BadRow(self.name, span.start + first, self._fault(rows[first]))

    @staticmethod
    def _floats(rows: Array) -> Array:
        return rows.astype(np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64, copy=False)

    def _fault(self, row: Array) -> str:
        if self.form and np.isfinite(row).all():
            return self.form.complaint
        column = int(np.isfinite(row).argmin())
        return f"holds {'NaN' if np.isnan(row[column]) else row[column]} in column {column}"
