"""A column of ids, or of tenants: whole numbers or text, kept exactly."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knn_conformance.errors import KnncheckError

Id = int | str
_INT64 = np.iinfo(np.int64)
# pandas writes 12 as 12.0 where its column has a gap. With more digits, that may have been rounded.
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,18})|(0|-?[1-9]\d{0,14})\.0+", re.ASCII)


@dataclass(frozen=True, eq=False)
class Ids:
    values: NDArray[Any]
    """int64, or objects that are all str."""
    column: str
    missing: NDArray[np.bool_]
    preferred: NDArray[np.bool_] | None = None
    """Where an id repeats, the row that it stands for."""

    @classmethod
    def of(cls, given: Any, column: str) -> "Ids":
        """From any vector. None, NaN and masked values are missing."""
        # A list of mixed numbers would become doubles.
        values = np.array(given, object) if isinstance(given, list | tuple) else np.asanyarray(given)
        missing, values = np.ma.getmaskarray(values), np.asarray(values)
        if values.ndim == 2 and values.shape[1] == 1:
            missing, values = missing[:, 0], values[:, 0]
        if values.ndim != 1:
            raise KnncheckError(f"{column} has shape {values.shape}, not one value for each row")
        if values.dtype.kind == "f":
            missing = missing | np.isnan(values)
            values = _from_floats(np.where(missing, 0, values), column)
        if values.dtype.kind in "iu" and values.max(initial=0, where=~missing) <= _INT64.max:
            return cls(values.astype(np.int64, copy=False), column, missing)
        items = [None if gone else _plain(item) for item, gone in zip(values.tolist(), missing, strict=True)]
        missing = np.array([item is None for item in items], bool)
        if all(item is None or (type(item) is int and _INT64.min <= item <= _INT64.max) for item in items):
            return cls(np.array([item or 0 for item in items], np.int64), column, missing)
        return cls(np.array(["" if item is None else str(item) for item in items], object), column, missing)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Id:
        value = self.values[row]
        return value if isinstance(value, str) else int(value)

    @property
    def is_text(self) -> bool:
        return self.values.dtype.hasobject

    def rows_of(self, wanted: Any) -> NDArray[np.int64]:
        """The first row with each of these ids, or -1. The number 7 is the text 7, and is not 007."""
        if not isinstance(wanted, Ids):
            given = np.array(wanted, object) if isinstance(wanted, list | tuple) else np.asarray(wanted)
            return self.rows_of(Ids.of(given.ravel(), self.column)).reshape(given.shape)
        if wanted.is_text and self.is_text:
            # Hashes are joined twice as fast as a dictionary is asked, so that is left for the misses.
            found = self._hashed.rows_of(wanted._hashed)
            misses = np.flatnonzero(self.values[found] != wanted.values)
            found[misses] = [self._rows_by_id.get(text, -1) for text in wanted.values[misses].tolist()]
        elif wanted.is_text or self.is_text:
            rows, items = self._rows_by_id, wanted.values.tolist()
            if wanted.is_text:
                rows = {text: rows.get(_as_whole(text), -1) for text in set(items)}
            else:
                rows = {_as_whole(str(text)): row for text, row in rows.items()}
            found = np.fromiter(map(rows.get, items, repeat(-1)), np.int64, len(items))
        else:
            ordered, order = self._sorted
            ascending, places = np.argsort(wanted.values), np.empty(len(wanted), np.int64)
            places[ascending] = np.searchsorted(ordered, wanted.values[ascending])  # It then stays in cache.
            found = np.where(np.append(ordered, 0)[places] == wanted.values, np.append(order, -1)[places], -1)
        return np.where(wanted.missing, -1, found)

    def lookalike(self, wanted: Id) -> Id | None:
        """An id that this one may have been, before a program took it for a number or changed its case."""

        def blurred(value: Id) -> object:
            try:
                return float(value)
            except ValueError:
                return str(value).strip().casefold()

        sought = blurred(wanted)
        return next((each for each in self.values[~self.missing].tolist() if blurred(each) == sought), None)

    @cached_property
    def _hashed(self) -> "Ids":
        return replace(self, values=np.fromiter(map(hash, self.values.tolist()), np.int64, len(self)))

    @cached_property
    def _order(self) -> NDArray[np.int64]:
        """The rows that have an id, the preferred ones first."""
        rows = np.flatnonzero(~self.missing)
        return rows if self.preferred is None else rows[np.argsort(~self.preferred[rows], kind="stable")]

    @cached_property
    def _sorted(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        order = self._order[np.argsort(self.values[self._order], kind="stable")]
        return self.values[order], order

    @cached_property
    def _rows_by_id(self) -> dict[Id | None, int]:
        rows = self._order[::-1]
        return dict(zip(self.values[rows].tolist(), rows.tolist(), strict=True))


def _as_whole(text: str) -> Id:
    return int(match[1] or match[2]) if (match := _WHOLE.fullmatch(text)) else text


def _from_floats(values: NDArray[Any], column: str) -> NDArray[Any]:
    exact_below = 2 ** (np.finfo(values.dtype).nmant + 1)
    for row in np.flatnonzero(np.abs(values) >= exact_below)[:1]:
        raise KnncheckError(
            f"{column}, row {row}: {values[row]} is stored as {values.dtype}, which may have rounded it",
            "export ids as integers or as text",
        )
    return values if (values % 1).any() else values.astype(np.int64)


def _plain(item: Any) -> Id | None:
    if item is None or type(item) in (int, str):
        return item  # type: ignore[no-any-return]
    if isinstance(item, bool | np.bool_):
        return str(item).lower()
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    if isinstance(item, np.integer) or (isinstance(item, float) and item.is_integer() and abs(item) < 2**53):
        return int(item)
    return None if str(item) in ("nan", "<NA>", "NaT") else str(item)
