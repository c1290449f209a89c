"""Training rows, queries and a metric, read and checked against each other."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.bulk.files.columns import is_numbered, listed, name_positions
from knn_conformance.bulk.files.ids import Id, Ids
from knn_conformance.bulk.files.reading import Data, read
from knn_conformance.bulk.files.selection import ALL, ColumnChoice
from knn_conformance.bulk.files.source import Array, LoadedArray
from knn_conformance.bulk.filtering import RowFilter
from knn_conformance.bulk.row_keys import NO_KEYS, RowKeys
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.metrics import METRIC_KINDS, as_record, metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.search.bits import PackedBits
from knn_conformance.search.groups import Groups
from knn_conformance.search.points import BadRow
from knn_conformance.spec.declaration import METRICS
from knn_conformance.spec.names import value_named
from knn_reference import MalformedInput
from knn_reference.metrics import POWERS, Metric, parse_metric
from knn_reference.reals import nearest_double

MetricSpec = str | Mapping[str, Any] | None
_FILE_METRICS = {word: name for name, kind in METRIC_KINDS.items() for word in (name, *kind.names_in_files)}
_DEFAULT = parse_metric(METRICS[0])


@dataclass(frozen=True)
class Dataset:
    train: LoadedArray
    """Under precomputed, the matrix of distances."""
    queries: LoadedArray | None
    """None is a self-search: each training row against all the others."""
    metric: Metric
    row_ids: Ids | None = None
    query_ids: Ids | None = None
    filter: RowFilter | None = None
    """Rows keep their numbers under it, and those that it hides stay in `train`."""

    @property
    def kind(self) -> MetricKind:
        return metric_kind(self.metric.name)

    @property
    def precomputed(self) -> bool:
        return self.metric.is_given

    @property
    def asked(self) -> LoadedArray:
        return self.queries or self.train

    @property
    def arrays(self) -> tuple[Array, Array | None]:
        """As the engine takes them."""
        return self.train.values, None if self.queries is None else self.queries.values

    @property
    def query_count(self) -> int:
        return len(self.asked.values)

    @property
    def row_count(self) -> int:
        return int(self.train.values.shape[1 if self.precomputed else 0])

    @property
    def available(self) -> int:
        """How many rows a query can choose from."""
        return self.row_count - (self.queries is None)

    @property
    def most_available(self) -> int:
        """The most rows that any query can choose from, under the filter."""
        return self.available if self.filter is None else int(self.filter.sizes.max())

    @property
    def groups(self) -> Groups | None:
        return None if self.filter is None else self.filter.for_search

    def unpacked(self) -> "Dataset":
        """With a byte for each bit, where bits are packed."""

        def plain(source: LoadedArray) -> LoadedArray:
            values: Any = source.values
            return replace(source, values=values[:]) if isinstance(values, PackedBits) else source

        return replace(self, train=plain(self.train), queries=self.queries and plain(self.queries))

    def row_id(self, row: int) -> Id:
        return int(row) if self.row_ids is None else self.row_ids[row]

    def query_id(self, query: int) -> Id:
        return int(query) if self.query_ids is None else self.query_ids[query]

    def point(self, query: int) -> list[float]:
        coordinates: list[float] = self.asked.values[query].astype(np.float64).tolist()
        return coordinates

    def rows(self, rows: Array) -> list[list[float]]:
        coordinates: list[list[float]] = self.train.values[rows].astype(np.float64).tolist()
        return coordinates

    def exact_distances(self, query: int, rows: Array) -> list[float]:
        """The nearest doubles, from the reference."""
        if self.precomputed or not len(rows):
            return [float(self.asked.values[query, row]) for row in rows]
        (distances,) = self.metric.measure([self.point(query)], self.rows(rows))
        return [nearest_double(value) for value in distances.values(range(len(rows)))]

    def check_k(self, k: object) -> int:
        if (count := whole_k(k)) > self.available:
            raise KnncheckError(
                f"k is {k}, but {self.train.name} has only {self.available} rows to choose from"
            )
        return count

    def check_outlier_k(self, k: object) -> None:
        """A query's outlier factor needs the rows' own neighbours too."""
        if self.precomputed and self.queries is not None:
            raise KnncheckError(f"{self.queries.name} has no distances among the rows, so no local density")
        replace(self, queries=None).check_k(k)

    @contextmanager
    def naming_bad_rows(self) -> Iterator[None]:
        """Turn the engine's complaint about a row into one about a place in a file."""
        try:
            yield
        except BadRow as error:
            source = self.train if error.array == "train" else self.asked
            raise KnncheckError(f"{source.place(error.row)}: it {error.cause}") from None

    def describe(self) -> str:
        rows = f"{self.row_count:,} rows" + ("" if self.precomputed else f" × {self.train.values.shape[1]:,}")
        searched = "self-search" if self.queries is None else f"{self.query_count:,} queries"
        power = f" p={self.metric.p:g}" if self.kind.takes_power else ""
        metric = f"{'scaled ' * bool(self.metric.scales)}{self.metric.name}{power}"
        return ", ".join([rows, searched, metric, *([self.filter.describe()] if self.filter else [])])


def whole_k(k: object) -> int:
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise KnncheckError(f"k must be a whole number from 1 up, not {k!r}")
    return int(k)


def load(
    train: Data | None,
    queries: Data | None,
    metric: MetricSpec = None,
    p: float | None = None,
    scales: Sequence[float] | None = None,
    answers: LoadedArray | None = None,
    bytes_are: str | None = None,
    outcomes: Sequence[Data | None] = (),
    *,
    keys: RowKeys = NO_KEYS,
    keep_packed: bool = False,
) -> Dataset:
    """With no metric, the one that the files name, those of the `answers` included, or else Euclidean."""
    if bytes_are not in (None, "bits", "numbers"):
        raise unknown("meaning of bytes", bytes_are, ("bits", "numbers"))
    asked: LoadedArray | None
    spec = _metric_record(metric, p, scales)
    likely = metric_kind(spec.get("name") or _named_metric(answers).name)
    is_matrix = likely.is_given and queries is not None
    reading = partial(read, outcomes=outcomes)
    if is_matrix and queries is not None:
        rows = asked = reading(queries, "queries", **keys.to_read("queries"))
    elif train is None:
        raise KnncheckError("no training rows are given", "pass --train FILE")
    else:
        rows = reading(train, "train", expects_bits=likely.bytes_may_be_bits, **keys.to_read("train"))
        asked = None
        if queries is not None:
            like_rows: dict[str, Any] = {
                "training_columns": rows.columns,
                "expects_bits": rows.cells == "bits",
            }
            asked = reading(queries, "queries", **like_rows, **keys.to_read("queries"))
    if not spec.get("name"):
        given = {key: value for key, value in spec.items() if key != "name"}
        spec = as_record(_named_metric(rows, asked, answers)) | given
    kind = metric_kind(spec["name"])
    if asked and not is_matrix and asked.values.shape[1] == rows.values.shape[1]:
        asked = _aligned(asked, rows)
    rows, asked = _with_bits(rows, kind, bytes_are), asked and _with_bits(asked, kind, bytes_are)
    if asked and (width := asked.values.shape[1]) != (wanted := rows.values.shape[1]):
        raise KnncheckError(f"{asked.place(0)}: {width:,} values, but {rows.name} has {wanted:,} in a row")
    dataset = Dataset(rows, asked, _checked_metric(spec, rows))
    row_ids, query_ids, row_filter = keys.resolved(None if is_matrix else rows, asked, dataset.row_count)
    dataset = replace(dataset, row_ids=row_ids, query_ids=query_ids, filter=row_filter)
    return dataset if keep_packed else dataset.unpacked()


def _metric_record(metric: MetricSpec, p: float | None, scales: Sequence[float] | None) -> dict[str, Any]:
    """A power or a matrix alone selects the metric that takes one. The matrix may be in a file."""
    spec: dict[str, Any] = {"name": metric} if metric is None or isinstance(metric, str) else dict(metric)
    if spec.get("name"):
        spec["name"] = value_named("metrics", spec["name"], METRICS, "metric")
    if p is not None:
        spec |= {"name": spec.get("name") or "minkowski", "p": p}
    if scales is not None:
        spec["scales"] = scales
    if (matrix := spec.get("inverse_covariance")) is not None:
        values = read(matrix, "inverse covariance").values.tolist()
        spec |= {"name": spec.get("name") or "mahalanobis", "inverse_covariance": values}
    return spec


def metric_inputs(metric: MetricSpec) -> list[object]:
    """What of a metric may be read from a file."""
    return [metric.get("inverse_covariance")] if isinstance(metric, Mapping) else []


def _aligned(queries: LoadedArray, train: LoadedArray) -> LoadedArray:
    """The queries, with named columns in the training table's order."""
    width = queries.values.shape[1]
    ours, theirs = queries.columns, train.columns
    if ours == theirs or len(ours) != width or len(theirs) != width or width == 1:
        return queries
    if order := name_positions(ours, theirs):
        return replace(queries, values=queries.values[:, order], columns=theirs)
    places = {name.casefold(): position for position, name in enumerate(theirs)}
    misplaced = any(places.get(name.casefold(), position) != position for position, name in enumerate(ours))
    request = queries.request
    told = request is not None and ColumnChoice.of(request).is_explicit
    if (
        told
        or (not misplaced and any(map(is_numbered, (ours, theirs))))
        or all(map(is_numbered, (ours, theirs)))
    ):
        return queries
    hint = "give them the same names"
    if request is not None:
        hint += f", or list those of the queries in matching order, as in {request.path}:NAME,NAME"
        hint += "" if misplaced else f"; {ColumnChoice.of(request).spelled(request, ALL)} keeps their order"
    raise KnncheckError(
        f"{queries.name} and {train.name} have different columns: {listed(ours)} against {listed(theirs)}",
        hint,
    )


def _with_bits(source: LoadedArray, kind: MetricKind, bytes_are: str | None) -> LoadedArray:
    """Bytes are numbers unless the user says that they are bits. Under some metrics, either is likely."""
    values: Any = source.values
    if isinstance(values, PackedBits):
        return source
    if source.cells == "bits":
        packed: Any = PackedBits(np.packbits(values, axis=1), values.shape[1])
        return replace(source, values=packed, columns=())
    if source.cells == "bytes" and bytes_are is None and not kind.bytes_may_be_bits:
        raise KnncheckError(
            f"{source.name} holds binary cells, which may be packed bits, bytes or wider numbers",
            "pass --bytes-are bits or --bytes-are numbers; export wider numbers as lists",
        )
    if bytes_are == "bits" or (bytes_are is None and source.cells == "bytes"):
        signed = values.dtype.kind == "i" and values.dtype.itemsize == 1
        if not signed and values.dtype != np.uint8:
            for row in np.flatnonzero(~np.isin(values, np.arange(256)).all(axis=1))[:1]:
                hint = "bits that are packed into wider words become bytes with .view('uint8')"
                raise KnncheckError(f"{source.place(row)}: it holds a value that is not a byte", hint)
        packed = PackedBits(values.view(np.uint8) if signed else values.astype(np.uint8, copy=False))
        return replace(source, values=packed, columns=())
    in_doubt = bytes_are is None and kind.bytes_may_be_bits and values.dtype.itemsize == 1
    if in_doubt and values.view(np.uint8).max() > 1:
        raise KnncheckError(
            f"{source.name} holds bytes, and under {kind.name} each may be eight packed bits or one number",
            "pass --bytes-are bits or --bytes-are numbers (in Python, bytes_are=)",
        )
    return source


def _named_metric(*sources: LoadedArray | None) -> Metric:
    """The metric that the files agree on."""
    hint = f"pass --metric with one of {', '.join(METRICS)}"
    naming = [source for source in sources if source and source.metric]
    for source in naming:
        if metric_of(source) is None:
            raise KnncheckError(f"{source.name} is meant for the distance {source.metric!r:.200}", hint)
        if metric_of(source) != metric_of(naming[0]):
            first, other = (
                f"{each.name} is meant for {as_record(_named_metric(each))}" for each in (naming[0], source)
            )
            raise KnncheckError(f"{first}, but {other}", hint)
    return (metric_of(naming[0]) if naming else None) or _DEFAULT


def metric_of(source: LoadedArray) -> Metric | None:
    """The metric that a file names, if it is one that knncheck has."""
    if name := _FILE_METRICS.get(source.metric or ""):
        return Metric(name, POWERS.get(name))
    try:
        return parse_metric(json.loads(source.metric or ""))
    except (ValueError, RecursionError, MalformedInput):
        return None


def _checked_metric(spec: dict[str, Any], train: LoadedArray) -> Metric:
    if metric_kind(spec["name"]).takes_power and spec.get("p") is None:
        raise KnncheckError(f"{spec['name']} needs its power", "pass -p, as in -p 3")
    width = train.values.shape[1]
    if spec.get("box") is not None:
        periods = np.ravel(spec["box"]).tolist()
        spec = spec | {"box": periods * width if len(periods) == 1 else periods}
    try:
        metric = parse_metric(spec)
        metric.require_width(width, f"a row of {train.name}")
    except MalformedInput as error:
        lacks_matrix = "inverse_covariance" in str(error) and "inverse_covariance" not in spec
        raise KnncheckError(str(error), "pass --inverse-covariance FILE" if lacks_matrix else None) from None
    return metric
