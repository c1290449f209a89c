"""Holds a value to a type of the fixture's model, and says in plain words what does not fit."""

from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from knn_conformance.corpus.mistakes import Mistake, Place, brief, not_among
from knn_conformance.spec.constraints import MANY, ONE

_WORDS = {"string_type": "text", "bool_type": "true or false", "list_type": "a list"}


def check(shape: Any, value: Any, what: str = "key") -> None:
    """Raises a Mistake, in which `what` is the name for a key. The value itself is never changed."""
    from pydantic import ValidationError  # A run on sealed files should not wait for it.

    try:
        _adapter(shape).validate_python([value])
    except ValidationError as invalid:
        # A misspelt key is also a missing one, and says more.
        error = min(invalid.errors(include_url=False), key=lambda error: error["type"] == "missing")
        raise _in_plain_words(shape, error, what) from None


@cache
def _adapter(shape: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # Settings reach a TypedDict only from a type around it.
    return TypeAdapter(list[shape], config=ConfigDict(strict=True, extra="forbid"))


def _in_plain_words(shape: Any, error: Mapping[str, Any], what: str) -> Mistake:
    kind, given, steps = error["type"], error["input"], error["loc"][1:]
    if kind == "extra_forbidden":
        return not_among(_type_at(shape, steps[:-1]).__annotations__, what, steps[-1], *steps)
    place = tuple(step for step in steps if step not in (ONE, MANY))
    if kind == "missing":
        keys = ", ".join(_type_at(shape, place[:-1]).__annotations__)
        return Mistake(f"{place[-1]} is missing", *place[:-1], hint=f"the keys here are {keys}")
    if kind == "literal_error" and isinstance(given, str):
        noun = "operation" if place[-1] == "op" else place[-1]
        return not_among(get_args(_type_at(shape, place)), noun, given, *place)
    if kind == "too_short":
        return Mistake(f"expected a list of {error['ctx']['min_length']} or more, not {brief(given)}", *place)
    if kind == "dict_type":
        wanted = f"a mapping with keys such as {', '.join(list(_type_at(shape, place).__annotations__)[:4])}"
    elif kind == "literal_error":
        wanted = f"one of {', '.join(map(str, get_args(_type_at(shape, place))))}"
    elif kind == "wanted" or kind in _WORDS:
        wanted = _WORDS.get(kind, error["msg"])
    else:
        return Mistake(error["msg"].lower(), *place)
    says_nothing = brief(given) == "a list" and wanted.startswith(("a list", "two", "["))
    return Mistake(f"expected {wanted}" + ("" if says_nothing else f", not {brief(given)}"), *place)


def _type_at(shape: Any, place: Place) -> Any:
    for step in place:
        shape = get_type_hints(shape)[str(step)] if is_typeddict(shape) else get_args(shape)[0]
        if get_origin(shape) in (Union, UnionType):  # A type or None.
            shape = get_args(shape)[0]
    return shape
