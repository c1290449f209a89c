"""The inputs that only an audit has: labels or targets, predictions, and a declaration."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

import numpy as np

from knn_conformance.bulk.auditing.column_names import lone_class, named_order
from knn_conformance.bulk.auditing.digits import is_single
from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files.columns import listed, name_positions
from knn_conformance.bulk.files.reading import Data
from knn_conformance.bulk.files.selection import ALL, ColumnChoice
from knn_conformance.bulk.files.source import Array, LoadedArray
from knn_conformance.bulk.stored_answers import read_per_query, read_per_row
from knn_conformance.errors import KnncheckError
from knn_conformance.metrics import as_record
from knn_conformance.search.arrays import Indices, Mask
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration, declare
from knn_conformance.spec.operations import GENERIC, INDEX
from knn_reference.metrics import Metric

Label = int | float | str
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)


def declaration_for(dataset: Dataset, keys: Mapping[str, Any]) -> Declaration:
    """The precision defaults to float32 where that holds every value of the data's types."""
    narrow = all(np.can_cast(source.values.dtype, np.float32) for source in (dataset.train, dataset.asked))
    if keys.get("profile") == INDEX:
        keys = {name: keys.get(name) for name in ("precision", "arithmetic")}
    declaration = declare({"profile": GENERIC, "precision": "float32" if narrow else "float64"}, keys)
    if declaration.profile != GENERIC:
        raise KnncheckError(f"audit judges the generic and index profiles, not {declaration.profile}")
    return declaration


def is_spelt_as_single(dataset: Dataset) -> bool:
    """Whether the data looks like float32 numbers that were exported as text or as doubles."""
    sources = (dataset.train.values, dataset.asked.values)
    samples = (np.asarray(values[:: len(values) // 64 + 1]) for values in sources)
    return all(is_single(sample[np.isfinite(sample)]) for sample in samples)


def as_seen(dataset: Dataset, precision: str) -> Dataset:
    """The data that a program of this precision works on."""

    def rounded(source: LoadedArray) -> LoadedArray:
        if precision == "float64" or np.can_cast(source.values.dtype, np.float32):
            return source
        with np.errstate(over="ignore"):
            values = source.values.astype(np.float32, subok=False)
        _refuse(source, np.isinf(values) & np.isfinite(source.values), "{} is too large for float32")
        return replace(source, values=values)

    return replace(
        dataset, train=rounded(dataset.train), queries=dataset.queries and rounded(dataset.queries)
    )


def _refuse(source: LoadedArray, bad: Mask, cause: str, hint: str | None = None) -> None:
    if bad.any():
        at = np.unravel_index(bad.argmax(), bad.shape)
        raise KnncheckError(f"{source.place(int(at[0]))}: {cause.format(source.values[at])}", hint)


@dataclass(frozen=True, eq=False)
class Model:
    """How neighbours become a prediction."""

    values: Array
    """Each training row's target or targets, or the code of its label."""
    names: dict[int, Any] | None
    """For labels: what each code stands for. Labels that are all whole numbers are their own codes."""
    weights: str
    average: str
    shared: list[int] = field(default_factory=list)
    """If it predicts shares of the vote and not the winner: each column's position in `classes`."""
    outputs: tuple[str, ...] = ()
    """If each row has several targets: their names."""
    radius: float | None = None
    """If it takes the rows within this distance, and not the k nearest."""

    @property
    def gives_shares(self) -> bool:
        return bool(self.shared)

    @cached_property
    def classes(self) -> Array:
        return np.unique(self.values)

    @property
    def classifies(self) -> bool:
        return self.names is not None

    def call(self, z: Any, x: Any, values: Any, k: int, metric: Metric) -> Call:
        common = {"z": z, "x": x, "metric": as_record(metric), "weights": self.weights}
        common |= {"labels": values} if self.classifies else {"y": values, "average": self.average}
        if self.radius is not None:
            return Call("radiusClassify" if self.classifies else "radiusRegress", common | {"r": self.radius})
        op = "shares" if self.gives_shares else "classify" if self.classifies else "regress"
        return Call(op, common | {"k": k})

    def is_blank(self, predicted: Any) -> Mask:
        """What a query with no row in range gets: NaN, or a label that no row has."""
        return np.asarray(~np.isin(predicted, self.classes) if self.classifies else np.isnan(predicted))

    def shown(self, value: Any) -> Any:
        return self.names.get(value, value) if self.names else value


def read_model(
    dataset: Dataset,
    labels: Data | None,
    targets: Data | None,
    predictions: Data | None,
    weights: str,
    average: str,
    blanks: bool,
) -> tuple[Model | None, Array | None]:
    """The model, and the predictions in its terms. With `blanks`, a query may have none."""
    (weights,), (average,) = KEYS["weights"].parse([weights]), KEYS["averages"].parse([average])
    if labels is not None and targets is not None:
        raise KnncheckError("give labels or targets, not both")
    if targets is None and average != "arithmetic":
        raise KnncheckError("an average needs targets", "pass --targets FILE")
    if labels is None and targets is None:
        if predictions is not None or weights != "uniform":
            raise KnncheckError(
                "predictions and weights need labels or targets", "pass --labels or --targets"
            )
        return None, None
    if weights != "uniform" and dataset.kind.can_be_negative:
        raise KnncheckError(
            f"weights by distance are not defined for {dataset.metric.name}, whose distances can be negative"
        )
    read_predictions = partial(read_per_query, role="predictions", dataset=dataset, blanks=blanks)
    if labels is not None:
        given = None if predictions is None else read_predictions(predictions, text=True)
        source = read_per_row(labels, "labels", dataset, text=True)
        return _classifier(_refuse_copied_outcome(source, dataset.train), given, weights)
    assert targets is not None
    source = _refuse_copied_outcome(read_per_row(targets, "targets", dataset, several=True), dataset.train)
    _refuse(source, ~np.isfinite(source.values), "the target is {}")
    if average in ("geometric", "harmonic"):
        _refuse(source, source.values <= 0, f"a {average} average needs positive targets, not {{}}")
    values = np.asarray(source.values, np.float64)
    outputs = () if values.ndim == 1 else source.columns or tuple(map(str, range(values.shape[1])))
    if outputs and len(outputs) != values.shape[1]:  # They are a list in one column.
        outputs = tuple(map(str, range(values.shape[1])))
    model = Model(values, None, weights, average, outputs=outputs)
    if predictions is None:
        return model, None
    given = read_predictions(predictions, several=bool(outputs))
    return model, _by_output(given, source) if outputs else np.asarray(given.values)


def _by_output(predictions: LoadedArray, targets: LoadedArray) -> Array:
    """Columns that are named as the targets are may come in any order."""
    values, count = np.asarray(predictions.values), targets.values.shape[1]
    if values[0].size != count:
        raise KnncheckError(
            f"{predictions.name} has {values[0].size} in a row, but {targets.name} has {count} outputs",
            "give each output a column, and name those to read, as in FILE:A,B, if there are others",
        )
    order = named_order(predictions, list(targets.columns), "output")
    return values[:, np.argsort(order)] if order else values


def read_probabilities(data: Data, dataset: Dataset, model: Model | None) -> tuple[Model, Array]:
    """A column for each class, ascending. A table may name them in any order. Two classes need only one."""
    if model is None or model.names is None:
        raise KnncheckError("probabilities need labels", "pass --labels FILE")
    source = read_per_query(data, "probabilities", dataset)
    values, count = np.asarray(source.values), len(model.classes)
    names = [str(model.names[code]) for code in model.classes.tolist()]
    if values.shape[1] == 1 and count == 2:
        return replace(model, shared=[lone_class(source, names)]), values
    if values.shape[1] != count:
        raise KnncheckError(
            f"{source.name} has {values.shape[1]} columns, but there are {count} classes: {listed(names)}",
            "give each class a column, in that order or under its name",
        )
    return replace(model, shared=named_order(source, names, "class") or list(range(count))), values


def _refuse_copied_outcome(outcome: LoadedArray, train: LoadedArray) -> LoadedArray:
    """The training table may also hold a copy of the column, which another file gives as the outcome."""
    request = train.request
    if (request and ColumnChoice.of(request).is_explicit) or len(train.columns) != train.values.shape[1]:
        return outcome
    columns = outcome.values.reshape(len(outcome.values), -1).T
    positions = (name_positions(train.columns, [name]) for name in outcome.columns)
    for column, position in ((column, at[0]) for column, at in zip(columns, positions, strict=False) if at):
        distinct, places = np.unique(column, return_inverse=True)
        meanings = np.array([_meaning(str(value), False) for value in distinct], object)
        if (meanings[places] == train.values[:, position]).all():
            name, hint = train.columns[position], "drop it, or rename it if it is also a coordinate"
            if request:
                without, keep = (
                    ColumnChoice.of(request).spelled(request, word) for word in (f"-{name}", ALL)
                )
                hint = f"write {without} to leave it out, or {keep} if it is also a coordinate"
            raise KnncheckError(
                f"{train.name}: column {name!r} has the name and values of {outcome.name}", hint
            )
    return outcome


def _classifier(
    labels: LoadedArray, predictions: LoadedArray | None, weights: str
) -> tuple[Model, Array | None]:
    """Classes are as the labels write them, so 1.1 and 1.10 are two."""
    written, places = _distinct_labels(labels)
    missing = np.array([word.lower() in ("", "nan") for word in written])
    _refuse(labels, missing[places], "the label is missing")
    narrow = any(source and source.values.dtype == np.float32 for source in (labels, predictions))
    spellings: dict[Label, list[str]] = {}
    for word in written:
        spellings.setdefault(_meaning(word, narrow), []).append(word)
    ordered = sorted(spellings.items(), key=lambda item: (isinstance(item[0], str), item[0]))
    classes = [
        (word, meaning if len(words) == 1 and isinstance(meaning, int) else word)
        for meaning, words in ordered
        for word in words
    ]
    whole = all(isinstance(name, int) and abs(name) < 2**53 for _, name in classes)
    codes = {word: int(name) if whole else code for code, (word, name) in enumerate(classes)}
    names = {codes[word]: name for word, name in classes}
    model = Model(np.array([codes[word] for word in written])[places], names, weights, "arithmetic")
    if predictions is None:
        return model, None

    guessed, places = _distinct_labels(predictions)
    as_text, unused, predicted = predictions.values.dtype.kind in "US", max(names) + 1, []
    recoded = {_ascii(word): word for word in written if not word.isascii()}
    for at, word in enumerate(guessed):
        # A program that reads its labels as numbers gives 1.0 for class 1, and is right.
        meaning = _meaning(word, narrow)
        matches = [word] if as_text and word in codes else spellings.get(meaning, [])
        if len(matches) > 1 or (not matches and _ascii(word) in recoded):
            maybe = " or ".join(map(repr, matches)) or f"{recoded[_ascii(word)]!r}, in another encoding,"
            place = predictions.place(int((places == at).argmax()))
            raise KnncheckError(
                f"{place}: {word} may be class {maybe} of {labels.name}",
                "save both as UTF-8 text, with one spelling for each class",
            )
        # A label that no training row has gets a code of its own, and so is wrong.
        predicted.append(codes[matches[0]] if matches else unused + at)
        names.setdefault(predicted[-1], meaning if isinstance(meaning, int) else word)
    return model, np.array(predicted)[places]


def _ascii(word: str) -> str:
    """What is left of a word in any encoding."""
    return re.sub(r"[^\0-\x7f]+", "?", unicodedata.normalize("NFC", word))


def _distinct_labels(source: LoadedArray) -> tuple[list[str], Indices]:
    distinct, places = np.unique(source.values, return_inverse=True)
    words = [
        each.decode(errors="backslashreplace") if isinstance(each, bytes) else str(each) for each in distinct
    ]
    return words, places


def _meaning(word: str, narrow: bool) -> Label:
    """One value for 1, 1.0 and True. Where a file is `narrow`, fractions have only float32's digits."""
    word = {"true": "1", "false": "0"}.get(word.lower(), word)
    if not _DECIMAL.fullmatch(word) or not np.isfinite(number := float(word)):
        return word
    if number.is_integer():
        return int(Decimal(word))
    return float(np.float32(number)) if narrow else number
