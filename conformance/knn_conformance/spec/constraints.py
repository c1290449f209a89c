"""Annotations for the typed model of a fixture. pydantic reads them, but need not be loaded to write them."""

import math
from typing import Annotated, Any, TypeVar

T = TypeVar("T")
ONE, MANY = "(one)", "(many)"
"""The steps that `Nested` adds to the place of an error."""


class Limits:
    """Further keys for the type's core schema, such as `ge` or `max_length`."""

    def __init__(self, **keys: Any) -> None:
        self.keys = keys

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self.keys


class Wanted(Limits):
    """Limits, and the words for the whole type in a message that starts with "expected"."""

    def __init__(self, words: str, **keys: Any) -> None:
        super().__init__(**keys)
        self.words = words

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        schema = super().__get_pydantic_core_schema__(source, handler)
        error = {"custom_error_type": "wanted", "custom_error_message": self.words}
        return {"type": "custom-error", "schema": schema, **error}


class Nested:
    """One entry, or a vector or matrix of them."""

    def __init__(self, entry: Any) -> None:
        self.entry = entry

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        schema = entry = handler.generate_schema(self.entry)
        for _ in ("vector", "matrix"):
            choices = {ONE: entry, MANY: {"type": "list", "items_schema": schema, "fail_fast": True}}
            schema = {"type": "tagged-union", "choices": choices, "discriminator": _one_or_many}
        return schema


def _one_or_many(value: Any) -> str:
    return MANY if isinstance(value, list) else ONE


class Described:
    """The JSON Schema gives the type, but the value is checked in a later step or not at all."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        unchecked = {"type": "no-info", "function": lambda value, validate: value}
        return {"type": "function-wrap", "function": unchecked, "schema": handler(source)}


# A file may hold millions of wrong entries, and only the first is reported.
ListOf = Annotated[list[T], Limits(fail_fast=True)]
Filled = Annotated[list[T], Limits(fail_fast=True, min_length=1)]
Index = Annotated[int, Wanted("a whole number from 0 up", ge=0)]
Count = Annotated[int, Wanted("a whole number from 1 up", ge=1)]
Number = Annotated[float, Wanted("a number", ge=-math.inf)]
Finite = Annotated[float, Wanted("a finite number", allow_inf_nan=False)]
