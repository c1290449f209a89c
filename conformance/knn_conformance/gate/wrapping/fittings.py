"""The ways in which classes take their rows, each as source for a wrapper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from knn_conformance.gate.wrapping.signatures import Signature
from knn_conformance.gate.wrapping.spellings import OPTION_KEYWORDS
from knn_conformance.gate.wrapping.survey import Estimator, Interface

_FITS = ("fit", "train", "build", "build_index", "build_tree", "index", "set_data")
FITS_AND_SCORES = ("fit_predict", "fit_score", "compute")

_STARTS = ("init_index", "init", "initialize", "initialise")
_ADDS = (
    *("add_items", "add", "add_with_ids", "add_item", "add_points", "add_point", "add_vectors", "add_vector"),
    *("add_batch", "addDataPointBatch", "insert", "upsert", "append", "learn_one", "partial_fit", "learn"),
)
_FINISHES = ("build", "build_index", "create_index", "createIndex", "fit")
_REMOVES = ("remove", "delete", "mark_deleted", "remove_ids", "remove_items", "delete_items", "remove_item")


@dataclass(frozen=True)
class Fitting:
    """How `model` is made and given the rows `x`. Their labels, targets or weights are `y`."""

    construct: str
    steps: tuple[str, ...]
    options: Signature
    """Of the call that receives the metric and the other options."""
    size: str | None = None
    """Which of k, r and h it sets, if any."""
    size_parameter: str | None = None
    """The constructor's parameter for that."""
    is_refitted: bool = False
    """Only `fit` is sure to mean that earlier rows are dropped."""
    is_resized: bool = False
    """A step changes the size of a model that was made for another."""
    takes_y: bool = False
    add: str | None = None
    """For an index that grows: the statement that adds `x`. The steps then leave it empty."""
    takes_ids: bool = False
    remove: str | None = None


def row_for(method: str, row: str) -> str:
    """River's methods, whose names end so, take a row as a dictionary."""
    return f"dict(enumerate({row}.tolist()))" if method.endswith("_one") else row


class Fittings:
    """Those that a class's signatures allow, the likeliest first."""

    def __init__(self, estimator: Estimator, interface: Interface) -> None:
        self._estimator, self.methods = estimator, interface.methods
        self._constructor = interface.methods["__init__"]

    def size_in(self, signature: Signature, size: str | None, skipped: int) -> str | None:
        if size and (given := self._estimator.k_name):
            is_anywhere = any(given in each.names for each in self.methods.values())
            is_here = given in signature.names or (signature is self._constructor and not is_anywhere)
            return given if is_here else None
        return signature.taking(size, skipped) if size else None

    def whole(self, size: str | None, y: str | None) -> Iterator[Fitting]:
        """Those that take all rows at once. `y` is "needed", "weights" or None."""
        for method in self._among(_FITS):
            signature = self.methods[method]
            if signature.names or not signature.is_known:
                for empty in self._empty(size):
                    fitting = self._then(empty, method, size, *self._data(signature, y))
                    yield replace(fitting, is_refitted=method == "fit" and "x.shape" not in empty.construct)
        if self._among(FITS_AND_SCORES) and not y:
            yield from self._empty(size)
        if self._constructor.names or not self._constructor.is_known:
            built = self._made(size, *self._data(self._constructor, y))
            for method in self._among(_FINISHES):
                if not self.methods[method].needs():
                    yield self._then(built, method, size, [], {})
            yield built
            if not y:
                yield self._made(size, ["x.tolist()"], {})
        for empty, (add, takes_y) in product(self._empty(size), self._adds("y" if y == "needed" else None)):
            yield replace(empty, steps=(*empty.steps, add), takes_y=takes_y)

    def growing(self) -> Iterator[Fitting]:
        """Those of an index. One that must be built before a query is made anew after each `add`."""
        finishes = [
            f"model.{method}({argument})"
            for method in self._among(_FINISHES[:-1])
            for argument in ("", "10")  # Such as a number of trees.
        ]
        for finish, empty, (add, _) in product(finishes, self._empty(None), self._adds("np.arange(len(x))")):
            yield replace(empty, steps=(*empty.steps, add, finish))
        for empty, (add, takes_ids) in product(self._empty(None, "dimensions"), self._adds("ids")):
            yield replace(empty, add=add, takes_ids=takes_ids)

    def removals(self) -> Iterator[str]:
        for method in self._among(_REMOVES):
            yield f"model.{method}(ids)"
            yield f"for name in ids.tolist():\n    model.{method}(name)"

    def unknown(self, size: str | None, y: str | None) -> Fitting:
        step = f"...  # TODO: give it the rows x{' and their y' * (y == 'needed')}"
        return replace(self._made(size, [], {}), steps=(step,), takes_y=y == "needed")

    def _among(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self.methods]

    def _data(self, signature: Signature, y: str | None) -> tuple[list[str], dict[str | None, str]]:
        if y == "needed" or signature.needs()[1:2] == ["y"]:
            return ["x", "y"], {}
        return ["x"], {signature.taking("sample_weights", 1): "y"} if y == "weights" else {}

    def _made(self, size: str | None, leading: list[str], named: Mapping[str | None, str]) -> Fitting:
        constructor, given = self._constructor, self._estimator.arguments
        parameter = self.size_in(constructor, size, len(leading))
        arguments = constructor.arguments(
            leading, dict([*named.items(), *given.items()]) | {parameter: size or ""}, OPTION_KEYWORDS
        )
        return Fitting(
            f"{self._estimator.alias}({', '.join([*arguments, '**arguments'])})",
            (),
            constructor,
            size if parameter else None,
            parameter,
            takes_y=_has_y(leading, named),
        )

    def _empty(self, size: str | None, width: str = "x.shape[1]") -> Iterator[Fitting]:
        """The model before it has rows."""

        def room(signature: Signature) -> dict[str | None, str]:
            return {signature.taking("dimensions"): width, signature.taking("CAPACITY"): "CAPACITY"}

        made = [self._made(size, [], room(self._constructor))]
        if not self._constructor.is_known or "" in self._constructor.needs():
            made.append(self._made(size, [width], {}))
        for each in made:
            for method in self._among(_STARTS)[:1]:
                each = self._then(each, method, None, [], room(self.methods[method]))
            yield each

    def _then(
        self,
        before: Fitting,
        method: str,
        size: str | None,
        leading: list[str],
        named: Mapping[str | None, str],
    ) -> Fitting:
        """With one more step, which takes the options if the constructor has none."""
        signature = self.methods[method]
        parameter = self.size_in(signature, size, len(leading))
        arguments = signature.arguments(leading, {**named, parameter: size or ""}, OPTION_KEYWORDS)
        if OPTION_KEYWORDS.isdisjoint(before.options.names) and OPTION_KEYWORDS & {*signature.names} - {
            *named
        }:
            construct = before.construct.replace(", **arguments)", ")").replace("(**arguments)", "()")
            before, arguments = (
                replace(before, construct=construct, options=signature),
                [*arguments, "**arguments"],
            )
        return replace(
            before,
            steps=(*before.steps, f"model.{method}({', '.join(arguments)})"),
            size=size if parameter else before.size,
            takes_y=before.takes_y or _has_y(leading, named),
        )

    def _adds(self, beside: str | None) -> Iterator[tuple[str, bool]]:
        """Each statement that may add `x`, and whether it passes on what goes `beside` the rows."""
        for method in self._among(_ADDS):
            signature = self.methods[method]
            orders: list[tuple[int, ...]] = [(0,)] if beside != "y" else []
            if beside and not any(signature.names):
                orders[:0] = [(0, 1), (1, 0)]
            elif beside and (beside == "y" or signature.taking("ids")) and len(signature.names) > 1:
                orders = [(1, 0) if signature.names[0] == signature.taking("ids") else (0, 1)]
            for order in orders if not method.endswith("_one") else ():
                yield f"model.{method}({', '.join(str(('x', beside)[at]) for at in order)})", len(order) > 1
            for order in orders:
                one = "label" if beside == "y" else "name"
                call = f"model.{method}({', '.join((row_for(method, 'row'), one)[at] for at in order)})"
                if len(order) == 1:
                    yield f"for row in x:\n    {call}", False
                else:
                    values = "np.asarray(y)" if beside == "y" else beside
                    yield f"for row, {one} in zip(x, {values}.tolist()):\n    {call}", True


def _has_y(leading: Sequence[str], named: Mapping[str | None, str]) -> bool:
    return "y" in (*leading, *(value for name, value in named.items() if name))
