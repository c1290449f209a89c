"""Checks a call's recipes, and holds the call to the limits, without expanding anything."""

from math import prod
from typing import Any

from knn_conformance.corpus.limits import MAX_PAIRS, MAX_RECIPE_NUMBERS, MAX_TERMS
from knn_conformance.corpus.mistakes import Mistake, brief, inside
from knn_conformance.corpus.shape import RecipeArgument
from knn_conformance.corpus.validation import check
from knn_conformance.guest.recipes import RECIPE, is_recipe
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_reference import MalformedInput
from knn_reference.metrics import parse_metric


def check_recipes(call: Call) -> None:
    for name, value in call.written.items():
        if is_recipe(value):
            with inside("args", name):
                check(RecipeArgument, value, "recipe key")
                with inside(RECIPE):
                    _check_keys_agree(value[RECIPE])


def recipe_numbers(call: Call) -> int:
    """How many numbers the call's recipes expand to. They must have been checked."""
    sizes = {name: prod(_shape(value)) for name, value in call.written.items() if is_recipe(value)}
    for name, size in sizes.items():
        if size > MAX_RECIPE_NUMBERS:
            cause = f"the recipe makes {size:,} numbers; the limit is {MAX_RECIPE_NUMBERS:,}"
            raise Mistake(cause, "args", name, RECIPE)
    return sum(sizes.values())


def check_work(call: Call, alive: int = 0) -> None:
    """Refuse a call that is too large to answer exactly. Its recipes must have been checked.

    `alive` is the number of rows of the index that it is made to.
    """
    if not call.operation.takes(Role.QUERIES if call.history else Role.ROWS):
        return
    queries, width = _shape(call.written[call.operation.roles[0].argument])
    rows = alive if call.history else _shape(call.written[Role.ROWS.argument])[0]
    pairs = queries * rows
    terms = pairs if _has_given_distances(call) else pairs * width
    for count, limit, what in ((pairs, MAX_PAIRS, "distances"), (terms, MAX_TERMS, "coordinate differences")):
        if count > limit:
            cause = f"the call needs {count:,} {what}; the limit is {limit:,}"
            raise Mistake(cause, "args", hint="`knncheck audit` judges a candidate on large data")


def _has_given_distances(call: Call) -> bool:
    try:
        return call.operation.takes(Role.METRIC) and parse_metric(call.metric).is_given
    except MalformedInput:
        return False  # It is named when the answer is derived.


def _shape(value: Any) -> tuple[int, int]:
    if is_recipe(value):
        recipe = value[RECIPE]
        widths = [recipe.get(key, 1) for key in ("columns", "one_hot", "pad")]
        return recipe["rows"], max(*widths, *map(_width, recipe.get("cycle", [0])))
    return (len(value), _width(value[0])) if isinstance(value, list) and value else (0, 0)


def _width(row: Any) -> int:
    return len(row) if isinstance(row, list) else 1


def _check_keys_agree(recipe: dict[str, Any]) -> None:
    if ("seed" in recipe) != ("levels" in recipe):
        raise Mistake("seed and levels go together")
    has_rows = "columns" in recipe
    if "cycle" in recipe:
        for key in ("seed", "columns", "offset", "step"):
            if key in recipe:
                raise Mistake(f"{key} has no effect beside cycle", key)
        has_rows = isinstance(recipe["cycle"][0], list)
    for place, (index, entry) in enumerate(recipe.get("set", ())):
        if isinstance(entry, list) != has_rows:
            raise Mistake(f"expected [index, {'row' if has_rows else 'number'}]", "set", place)
        if not -recipe["rows"] <= index < recipe["rows"]:
            raise Mistake(f"{brief(index)} is no index into {recipe['rows']:,} rows", "set", place)
    if "one_hot" in recipe and has_rows:
        raise Mistake("one_hot needs a list of labels, not of rows", "one_hot")
    if "pad" in recipe and not has_rows:
        raise Mistake("pad needs a list of rows, not of numbers", "pad")
