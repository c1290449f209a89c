"""The names that users know from other libraries, for the values of declaration keys."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache

from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.spec.operations import OPERATIONS
from knn_reference.metrics import DEFINITIONS

_OTHER_NAMES: dict[str, Mapping[str, Sequence[str]]] = {
    "precision": {"float64": ("double", "f64"), "float32": ("single", "f32")},
    "weights": {"inverse": ("distance", "inverse-distance")},
    "averages": {"arithmetic": ("mean",), "geometric": ("gmean",), "harmonic": ("hmean",)},
    "kernels": {"gaussian": ("normal",), "tophat": ("box", "uniform"), "linear": ("triangular",)},
    "operations": {name: (operation.snake_name,) for name, operation in OPERATIONS.items()},
    "metrics": {name: definition.other_names for name, definition in DEFINITIONS.items()},
}
_UNCLEAR_NAMES = {"metrics": {name: definition.unclear_names for name, definition in DEFINITIONS.items()}}


def other_names(key: str) -> Mapping[str, Sequence[str]]:
    """For each value of a key, the names that can mean nothing else, the likeliest first."""
    return _OTHER_NAMES.get(key, {})


def unclear_names(key: str) -> Mapping[str, Mapping[str, str]]:
    """For each value of a key, the names on which libraries differ, with what to say of each."""
    return _UNCLEAR_NAMES.get(key, {})


def value_named(key: str, given: object, values: Sequence[str], what: str | None = None) -> str:
    """The one of a key's values that a user means. `what` is the error's word for it."""
    if value := recognised(key, str(given), values):
        return value
    for names in unclear_names(key).values():
        if hint := names.get(_plain(str(given))):
            raise KnncheckError(f"libraries differ on what {given!r} means", hint)
    raise unknown(what or f"value of {key}", given, values)


def recognised(key: str, given: str, values: Sequence[str]) -> str | None:
    if given in values:
        return given
    others, plain = other_names(key), _plain(given)
    for value in values:
        if plain in map(_plain, (value, *others.get(value, ()))):
            _say_how_it_is_read(given, value)
            return value
    return None


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


@cache
def _say_how_it_is_read(given: str, value: str) -> None:
    """A candidate that looks for the other name in its calls would otherwise fail for no plain reason."""
    print(
        f"knncheck: {given!r} is read as {value!r}, which is its name in calls and reports", file=sys.stderr
    )
