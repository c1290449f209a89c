"""Writes the module that presents a class as a candidate."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from string import Template

from knn_conformance.escapes import printable
from knn_conformance.gate.plan import GUEST
from knn_conformance.gate.wrapping.fittings import Fitting
from knn_conformance.gate.wrapping.readings import LISTS, Reading, size_of
from knn_conformance.gate.wrapping.signatures import Signature
from knn_conformance.gate.wrapping.spellings import KEYWORDS, OPTIONS, Choice, Spelling
from knn_conformance.gate.wrapping.survey import Estimator
from knn_conformance.spec.operations import GENERIC, INDEX, OPERATIONS
from knn_reference.metrics import GIVEN

_GAUSSIAN = '"gaussian"'
_HELPERS = ("powers_of_scales", "inverse_square", "rows_to_fit", "in_order", "no_label", "rows_at")


def options_of(operations: Iterable[str]) -> list[str]:
    """What a wrapper passes on for these operations. Whatever has a bandwidth has a kernel."""
    arguments = {argument for name in operations for argument in OPERATIONS[name].arguments}
    return [option for option in OPTIONS if option in arguments or (option == "kernel" and "h" in arguments)]


@dataclass(frozen=True)
class Wrapper:
    estimator: Estimator
    fitting: Fitting
    readings: tuple[Reading, ...]
    """The first shows what the class is for."""
    is_index: bool = False
    spellings: Mapping[Choice, Spelling] = field(default_factory=dict)
    takes_roots: bool = False
    """The class's Euclidean distances are squared, by the convention of `l2`."""

    @property
    def operations(self) -> list[str]:
        return [each.operation for each in self.readings]

    @property
    def present(self) -> list[str]:
        """As its profile names them. An index is read as a search."""
        index = ["create", "add", "query", *["remove"] * bool(self.fitting.remove)]
        return index if self.is_index else self.operations

    @property
    def profile(self) -> str:
        return INDEX if self.is_index else GENERIC

    def receiver(self, option: str) -> Signature:
        """Of the call that is given an option: where the model is made, unless only a query takes it."""
        made, asked = self.fitting.options, self.readings[0].signature
        keywords = set(KEYWORDS[option])
        if asked and not self.fitting.construct:
            return asked
        return asked if asked and keywords.isdisjoint(made.names) and keywords & {*asked.names} else made

    def text(self, gaps: Sequence[str] = ()) -> str:
        body = self._fitted() if self.fitting.construct and not self.fitting.add else ""
        body += "".join(map(self._option, options_of(self.operations)))
        body += self._index() if self.is_index else "".join(map(self._function, self.readings))
        body += "".join(_filled(name) for name in _HELPERS if re.search(rf"\b{name}\b", body))
        head = _filled("head", name=self.estimator.name, profile=self.profile, imports=self._imports(body))
        head += _filled("gaps", gaps="\n".join(map(_todo, gaps))) if gaps else ""
        return (head + _filled("CAPACITY") * ("CAPACITY" in body) + body).rstrip() + "\n"

    def trial_text(self) -> str:
        """An index is tried, and judged, as a search."""
        return self.text() + _filled("index as search") * self.is_index

    def _imports(self, body: str) -> str:
        estimator = self.estimator
        blocks = ["import math"] * ("math.dist" in body) + ["import numpy as np"] * ("np." in body)
        if estimator.folder:
            search_there = f"sys.path.insert(0, str(Path(__file__).parent / {estimator.folder!r}))"
            blocks = ["import sys\nfrom pathlib import Path", *blocks, search_there]
        values = (value for each in self.spellings.values() for value in each.arguments.values())
        enumerations = {found[1] for value in values if (found := re.fullmatch(r"(\w+)\.[^\W\d]\w*", value))}
        imported = " as ".join(dict.fromkeys([estimator.name, estimator.alias]))
        names = ", ".join(sorted({imported, *enumerations}))
        own = [
            *(f"import {module}" for module in estimator.imports),
            f"from {estimator.module} import {names}",
        ]
        return "\n\n".join([*blocks, "\n".join(own)])

    def _fitted(self) -> str:
        fitting = self.fitting
        is_keyed = fitting.size_parameter and not fitting.is_resized
        return _filled(
            "refitted" if fitting.is_refitted else "fresh",
            parameters=", ".join(filter(None, ("x", "y" * fitting.takes_y, fitting.size))),
            key=f"({fitting.size}, arguments)" if is_keyed else "arguments",
            construct=fitting.construct,
            steps=_block(fitting.steps, 1),
        )

    def _option(self, option: str) -> str:
        lines = []
        for choice, spelling in self.spellings.items():
            if choice.option == option:
                pairs = ", ".join(f'"{keyword}": {value}' for keyword, value in spelling.arguments.items())
                lines.append(f'if name == "{choice.value}":\n    return {{{pairs}}}')
        return _filled("metric" if option == "metric" else "option", option=option, branches=_block(lines, 1))

    def _passed(self, operation: str, to_query: bool) -> list[str]:
        arguments = OPERATIONS[operation].arguments
        return [
            f"**for_{option}({option if option in arguments else _GAUSSIAN})"
            for option in options_of([operation])
            if (self.receiver(option) is not self.fitting.options) == to_query
        ]

    def _fit(self, reading: Reading, rows: str = "x") -> str:
        fitting, arguments = self.fitting, OPERATIONS[reading.operation].arguments
        beside = {"labels": "labels", "y": "y", "sampleWeights": "sample_weights"}
        unused = "None" if "h" in arguments else f"np.zeros(len({rows}), dtype=int)"
        y = next((variable for name, variable in beside.items() if name in arguments), unused)
        size = fitting.size and (fitting.size if fitting.size == size_of(reading.operation) else "1")
        given = [rows, y * fitting.takes_y, size, *reading.arguments, *self._passed(reading.operation, False)]
        return f"fitted({', '.join(filter(None, given))})"

    def _asking(self, reading: Reading) -> list[str]:
        options = "".join(f", {each}" for each in self._passed(reading.operation, True))
        lines = [line.replace("$options", options).replace("(, ", "(") for line in reading.lines]
        parts = ["indices", *["distances"] * reading.has_distances]
        if reading.is_reshaped and reading.operation in LISTS:
            lines += [f"{part} = np.reshape({part}, (len(z), k))" for part in parts]
        elif reading.is_reshaped:
            lines.append("answer = np.ravel(answer)")
        return lines + [_filled("roots").rstrip()] * (self.takes_roots and reading.has_distances)

    def _function(self, reading: Reading) -> str:
        operation = OPERATIONS[reading.operation]
        lines = []
        if Choice("metric", GIVEN.name) in self.spellings and {"z", "metric"} <= {*operation.arguments}:
            lines.append("x = rows_to_fit(z, x, metric)")
        if reading.is_clamped:
            lines.append("k = min(k, len(x))  # It would pad the lists.")
        if self.fitting.construct:
            lines.append(f"model = {self._fit(reading)}")
        lines += self._asking(reading)
        if reading.operation in LISTS:
            distances = ', "distances": distances' * reading.has_distances
            lines.append(f'return {{"indices": indices{distances}}}')
        elif "TODO" in lines[-1]:
            lines.append("return answer")
        else:
            lines[-1] = lines[-1].replace("answer =", "return", 1)
        parameters = ", ".join(operation.arguments).replace("sampleWeights", "sample_weights")
        return _filled(
            "operation", function=operation.snake_name, parameters=parameters, body=_block(lines, 1)
        )

    def _index(self) -> str:
        fitting, (reading,) = self.fitting, self.readings
        asking = self._asking(reading)
        if reading.method == "knn_query" and reading.has_distances:
            asking = [_filled("reaching", asking=_block(asking, 1)).rstrip()]
        query = ["metric = self.metric", "model = self.model", *asking]
        if fitting.add:
            passed = "".join(self._passed(reading.operation, False)) or "**{}"
            start = [f"model = self.model = {fitting.construct}", *fitting.steps]
            start = [line.replace("**arguments", passed) for line in start]
            add = ["model = self.model", fitting.add]
        else:
            start = ["self.rows, self.model = [], None"]
            add = ["self.rows += list(x)", "self.model = None  # It is built from all its rows."]
            fit = self._fit(reading, "np.array(self.rows)")
            query.insert(1, f"if self.model is None:\n    self.model = {fit}")
        distances = '"distances": [[row[at] for at in places] for row, places in zip(distances, kept)],'
        return _filled(
            "index",
            start=_block(start, 2),
            add=_block(add, 2),
            remove=_filled("remove", remove=_block([fitting.remove], 2))[:-1] if fitting.remove else "",
            query=_block(query, 2),
            id="rows[at]" if fitting.takes_ids else "self.ids[rows[at]]",
            distances=_block([distances] * reading.has_distances, 3),
        )


def _block(statements: Iterable[str], depth: int) -> str:
    return "".join(textwrap.indent(each, "    " * depth) + "\n" for each in statements)


def _todo(gap: str) -> str:
    return textwrap.fill(
        printable(" ".join(gap.split())), 110, initial_indent="# TODO: ", subsequent_indent="#   "
    )


@cache
def _sections() -> dict[str, str]:
    _, *pieces = re.split(r"^#: (.+)\n", (GUEST / "estimator.template").read_text("utf-8"), flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def _filled(section: str, **values: str) -> str:
    return Template(_sections()[section]).substitute(values).rstrip() + "\n\n"
