"""Gets the answers to audit from a running candidate."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from knn_conformance.answers.matching.mismatch import Mismatch
from knn_conformance.answers.matching.values import a_field, a_list, a_number, shown
from knn_conformance.bulk.auditing.inputs import Model
from knn_conformance.bulk.auditing.listing import Listing
from knn_conformance.bulk.auditing.rounding import blocks_in_use, in_use
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files.source import Array, LoadedArray
from knn_conformance.bulk.stored_answers import PADDING, row_numbers
from knn_conformance.errors import KnncheckError
from knn_conformance.guest.number_types import REAL, nearest_held
from knn_conformance.metrics import as_record
from knn_conformance.results import Candidate
from knn_conformance.search.arrays import spans
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.labels import NoSuchLabels, classes_of, relabelled

MOST_JSON_VALUES = 20_000_000
MOST_PER_REPLY = 1_000_000
"""So many rows, with their distances, fit the protocol's longest reply."""


class NoAnswer(Exception):
    """The candidate crashed, hung, refused, or replied with something that is no answer."""


@dataclass(frozen=True)
class Live:
    candidate: Candidate
    declaration: Declaration
    reads_files: bool = False
    """Whether it runs under the Python worker, which can load arrays from .npy files."""

    def neighbours(self, dataset: Dataset, k: int) -> Listing:
        rows: list[list[float]] = []
        distances: list[list[float]] = []
        for span in _batches(dataset, k):
            if dataset.queries is None:
                call = Call(
                    "searchSelf",
                    {"x": np.asarray(dataset.train.values), "k": k, "metric": as_record(dataset.metric)},
                )
            else:
                call = Call("search", {**_points(dataset, span), "k": k, "metric": as_record(dataset.metric)})
            with reading(call):
                reply = self._ask(call)
                lists = a_list(a_field(reply, "result", "indices"), "indices", span.stop - span.start)
                rows += [
                    self._padded(each, f"indices[{query}]", k) for query, each in enumerate(lists, span.start)
                ]
                if reply.get("distances") is not None:
                    for query, each in enumerate(a_list(reply["distances"], "distances", len(lists))):
                        name = f"distances[{span.start + query}]"
                        distances.append(self._padded(a_list(each, name, len(lists[query])), name, k))
                if len(distances) not in (0, len(rows)):
                    raise Mismatch("only some replies have distances")
        try:
            listed = row_numbers(LoadedArray(np.array(rows, np.float64), "indices"), dataset.row_count)
        except KnncheckError as error:
            raise NoAnswer(str(error)) from None
        return Listing(listed, True, np.array(distances) if distances else None, ("plain",))

    def predictions(self, dataset: Dataset, model: Model, k: int) -> Array:
        if dataset.queries is None:
            raise KnncheckError("a live candidate predicts only for queries", "pass --queries FILE")
        predicted: list[Any] = []
        names = self._class_names(model, dataset, k) if model.classifies else []
        codes = dict(zip(names, model.classes.tolist(), strict=True)) if names else {}
        values: Any = (
            np.array(names, object)[np.searchsorted(model.classes, model.values)].tolist()
            if names
            else model.values
        )
        for span in _batches(dataset, len(model.outputs) or 1):
            call = model.call(**_points(dataset, span), values=values, k=k, metric=dataset.metric)
            with reading(call):
                given = a_list(self._ask(call), "result", span.stop - span.start)
                predicted += [
                    _prediction(model, codes, each, f"result[{at}]") for at, each in enumerate(given)
                ]
        return np.array(predicted)

    def _class_names(self, model: Model, dataset: Dataset, k: int) -> list[Any]:
        """Labels of the declared kind, in the order of the classes. Empty if their own codes will do."""
        call = model.call([], [], model.classes.tolist(), k, dataset.metric)
        try:
            renamed = relabelled(call, self.declaration.labels)
        except NoSuchLabels as reason:
            self._refuse(str(reason))
        return [] if renamed is call else classes_of(renamed)

    def _padded(self, listed: Any, name: str, k: int) -> list[float]:
        rows = numbers_in(a_list(listed, name), name)
        if len(rows) > k and self.declaration.ties != "keep":
            raise Mismatch(f"{name} has {len(rows)} rows, but k is {k}")
        return rows[:k] + [PADDING] * (k - len(rows))

    def _ask(self, call: Call) -> Any:
        name, present = self.candidate.name, self.candidate.present
        if present is not None and call.op not in present:
            raise KnncheckError(f"{name} has no operation {call.op}")
        arrays = {key: value for key, value in call.written.items() if isinstance(value, np.ndarray)}
        # One row stands for all, since turning them into lists would take longer than the call.
        sample = {
            key: value[:1].tolist() * (len(value) if key == "x" else 1) for key, value in arrays.items()
        }
        self.require(Call(call.op, call.written | sample))
        return self.send(call)

    def require(self, call: Call) -> None:
        """That it is within the claims, but for the values of its points."""
        self._refuse(self.declaration.replace(values=REAL).excludes(call))

    def require_values(self, dataset: Dataset) -> None:
        if (kind := self.declaration.values) != REAL:
            for block in (each for points in in_use(dataset) for each in blocks_in_use(*points)):
                self._refuse(
                    f"{kind} does not hold its values" if (nearest_held(block, kind) != block).any() else None
                )

    def _refuse(self, reason: str | None) -> None:
        if reason:
            raise KnncheckError(f"this audit is outside what {self.candidate.name} declares: {reason}")

    def send(self, call: Call, **arguments: Any) -> Any:
        """The result of the call with these arguments in place of its own."""
        written = call.written | arguments
        arrays = {key: value for key, value in written.items() if isinstance(value, np.ndarray)}
        with TemporaryDirectory(prefix="knncheck-") as folder:
            sent = self._as_files(arrays, Path(folder)) if self.reads_files else _as_json(arrays)
            reply = self.candidate.ask(replace(call, written=written | sent), self.declaration.precision)
        if reply.kind != "result":
            evidence = (reply.traceback or reply.stderr).splitlines()[-12:]
            raise NoAnswer("\n".join([f"{call.op}: {reply.kind}: {reply.message}", *evidence]))
        if reply.changed:
            raise NoAnswer(f"{call.op} changed its input: {', '.join(reply.changed)}")
        return reply.result

    @staticmethod
    def _as_files(arrays: dict[str, Array], folder: Path) -> dict[str, Any]:
        try:
            for key, values in arrays.items():
                np.save(folder / f"{key}.npy", values)
        except OSError as error:
            raise KnncheckError(f"cannot write the data to {folder}: {error}", "set TMPDIR") from error
        return {
            key: {"$npy": str(folder / f"{key}.npy"), "rows": len(values)} for key, values in arrays.items()
        }


def _prediction(model: Model, codes: dict[Any, int], given: Any, name: str) -> float | list[float]:
    """`codes` is empty unless the labels were renamed."""
    if model.radius is not None and (given is None or given != given):
        return [math.nan] * len(model.outputs) or math.nan
    if model.outputs:
        return numbers_in(a_list(given, name, len(model.outputs)), name)
    if codes or (model.classifies and model.radius is not None):
        if type(given) not in (int, float, str) or given not in (codes or model.names or ()):
            raise Mismatch(f"{shown(given)} is none of the labels")
        given = codes.get(given, given)
    return a_number(given, name)


def _as_json(arrays: dict[str, Array]) -> dict[str, Any]:
    size = sum(values.size for values in arrays.values())
    if size > MOST_JSON_VALUES:
        raise KnncheckError(
            f"{size:,} numbers are too many to send as JSON; the limit is {MOST_JSON_VALUES:,}",
            "have the program save its answers, and pass --answers FILE",
        )
    return {
        key: (values if key == "labels" else values.astype(float)).tolist() for key, values in arrays.items()
    }


def _batches(dataset: Dataset, width: int) -> list[slice]:
    batches = spans(dataset.query_count, MOST_PER_REPLY // width)
    if dataset.queries is None and len(batches) > 1:
        hint = "have the program save its answers, and pass --answers FILE"
        raise KnncheckError(f"a live self-search can return at most {MOST_PER_REPLY:,} neighbours", hint)
    return batches


@contextmanager
def reading(call: Call) -> Iterator[None]:
    try:
        yield
    except Mismatch as error:
        raise NoAnswer(f"{call.op}: {error}") from None


def _points(dataset: Dataset, span: slice) -> dict[str, Any]:
    return {
        "z": dataset.asked.values[span],
        "x": [] if dataset.precomputed else np.asarray(dataset.train.values),
    }


def numbers_in(values: list[Any], name: str) -> list[float]:
    return [a_number(value, f"{name}[{place}]") for place, value in enumerate(values)]
