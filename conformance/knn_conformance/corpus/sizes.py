"""Checks a call's recipes, and holds the call to the limits, without expanding anything."""

import sys
from typing import Any

from knn_conformance.corpus.limits import MAX_PAIRS, MAX_RECIPE_NUMBERS, MAX_TERMS
from knn_conformance.corpus.mistakes import Mistake, brief, check_keys, inside
from knn_conformance.guest.recipes import RECIPE, is_recipe
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_reference.metrics import GIVEN

RECIPE_RANGES = {
    **dict.fromkeys(("rows", "columns", "one_hot", "pad"), (1, MAX_RECIPE_NUMBERS)),
    "seed": (0, 2**32 - 1),
    "levels": (1, 2**32),
}
RECIPE_KEYS = dict.fromkeys((*RECIPE_RANGES, "offset", "step", "cycle", "set"))


def recipe_numbers(call: Call) -> int:
    """How many numbers the call's recipes expand to."""
    total = 0
    for name, value in call.written.items():
        if is_recipe(value):
            with inside("args", name):
                check_keys(value, "key", {RECIPE: None})
                with inside(RECIPE):
                    total += _checked_size(value[RECIPE])
    return total


def check_work(call: Call) -> None:
    """Refuse a call that is too large to answer exactly. Its recipes must have been checked."""
    if not call.operation.takes(Role.ROWS):
        return
    queries, width = _shape(call.written[call.operation.arguments[0]])
    rows = _shape(call.written[Role.ROWS.argument])[0]
    pairs = queries * rows
    terms = pairs if call.metric.get("name") == GIVEN.name else pairs * width
    for count, limit, what in ((pairs, MAX_PAIRS, "distances"), (terms, MAX_TERMS, "coordinate differences")):
        if count > limit:
            cause = f"the call needs {count:,} {what}; the limit is {limit:,}"
            raise Mistake(cause, "args", hint="`knncheck audit` judges a candidate on large data")


def _shape(value: Any) -> tuple[int, int]:
    if is_recipe(value):
        recipe = value[RECIPE]
        widths = [recipe.get(key, 1) for key in ("columns", "one_hot", "pad")]
        return recipe["rows"], max(*widths, *map(_width, recipe.get("cycle", [0])))
    return (len(value), _width(value[0])) if isinstance(value, list) and value else (0, 0)


def _width(row: Any) -> int:
    return len(row) if isinstance(row, list) else 1


def _checked_size(recipe: Any) -> int:
    check_keys(recipe, "recipe key", RECIPE_KEYS, required=["rows"])
    for key, (low, high) in RECIPE_RANGES.items():
        if key in recipe and not (type(recipe[key]) is int and low <= recipe[key] <= high):
            raise Mistake(f"expected a whole number from {low} to {high:,}, not {brief(recipe[key])}", key)
    for key in ("offset", "step"):
        if key in recipe and not _is_number(recipe[key]):
            raise Mistake(f"expected a finite number, not {brief(recipe[key])}", key)
    if ("seed" in recipe) != ("levels" in recipe):
        raise Mistake("seed and levels go together")
    has_rows = _check_cycle(recipe) if "cycle" in recipe else "columns" in recipe
    _check_set(recipe, has_rows)
    if "one_hot" in recipe and has_rows:
        raise Mistake("one_hot needs a list of labels, not of rows", "one_hot")
    if "pad" in recipe and not has_rows:
        raise Mistake("pad needs a list of rows, not of numbers", "pad")
    rows, width = _shape({RECIPE: recipe})
    if rows * width > MAX_RECIPE_NUMBERS:
        raise Mistake(f"the recipe makes {rows * width:,} numbers; the limit is {MAX_RECIPE_NUMBERS:,}")
    return rows * width


def _check_cycle(recipe: dict[str, Any]) -> bool:
    """Whether the cycle repeats rows, not numbers."""
    for key in ("seed", "columns", "offset", "step"):
        if key in recipe:
            raise Mistake(f"{key} has no effect beside cycle", key)
    entries = recipe["cycle"]
    has_rows = isinstance(entries, list) and bool(entries) and isinstance(entries[0], list)
    if not isinstance(entries, list) or not entries or not all(_fits(entry, has_rows) for entry in entries):
        raise Mistake("expected a list of finite numbers, or a list of rows of them", "cycle")
    return has_rows


def _check_set(recipe: dict[str, Any], has_rows: bool) -> None:
    pairs, rows = recipe.get("set", []), recipe["rows"]
    if not isinstance(pairs, list):
        raise Mistake(f"expected a list of [index, value] pairs, not {brief(pairs)}", "set")
    for place, pair in enumerate(pairs):
        if not (isinstance(pair, list) and len(pair) == 2 and _fits(pair[1], has_rows)):
            raise Mistake(f"expected [index, {'row' if has_rows else 'number'}]", "set", place)
        if type(pair[0]) is not int or not -rows <= pair[0] < rows:
            raise Mistake(f"{brief(pair[0])} is no index into {rows:,} rows", "set", place)


def _fits(entry: Any, is_row: bool) -> bool:
    return isinstance(entry, list) and all(map(_is_number, entry)) if is_row else _is_number(entry)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max
