"""The ways in which a plain function takes the arguments of an operation, each as source for a wrapper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from knn_conformance.gate.wrapping.fittings import Fitting
from knn_conformance.gate.wrapping.readings import LISTS, Reading, layouts, size_of
from knn_conformance.gate.wrapping.signatures import SIZES, Signature
from knn_conformance.gate.wrapping.spellings import OPTION_KEYWORDS
from knn_conformance.gate.wrapping.survey import Estimator
from knn_conformance.spec.operations import OPERATIONS

NO_FITTING = Fitting("", (), Signature((), (), is_open=False))
"""A function gets its rows with its queries."""


def function_readings(operation: str, estimator: Estimator, signature: Signature) -> Iterator[Reading]:
    """For all queries at once, and then for one at a time."""
    if operation in ("kde", "logKde") and (operation == "logKde") != ("log" in estimator.name.lower()):
        return  # Both have the same shape, so only the name can tell them apart.
    variables = [name for name in ("x", "labels", "y", "z") if name in OPERATIONS[operation].arguments]
    for query in ("z", "query") if "z" in variables else ("z",):
        for given in _placements(variables, size_of(operation), estimator, signature):
            arguments = _arguments(
                {place: query if each == "z" else each for place, each in given.items()}, signature
            )
            arguments += map("=".join, estimator.arguments.items())
            call = f"{estimator.alias}({', '.join(arguments)}$options)"
            call = call if query == "z" else f"[{call} for query in z]"
            for lines in layouts(call) if operation in LISTS else [(f"answer = {call}",)]:
                reading = Reading(operation, lines, "__call__", signature)
                yield from [reading] if operation in LISTS else [reading, replace(reading, is_reshaped=True)]


def _placements(
    variables: Sequence[str], size: str | None, estimator: Estimator, signature: Signature
) -> Iterator[dict[int, str]]:
    """The variable for each place: by the parameter's name if that tells, and otherwise in every order."""
    sizes = [size] if size else []
    if not signature.is_known:
        yield from (dict(enumerate([*order, *sizes])) for order in permutations(variables))
        return
    names = list(signature.names)
    named = {each: signature.taking("y" if each == "labels" else each) for each in (*variables, "True")}
    named |= {each: estimator.k_name or signature.taking(each) for each in sizes}
    placed = {names.index(name): each for each, name in named.items() if name and name in names}
    taken = {*OPTION_KEYWORDS, *estimator.arguments, *filter(None, map(signature.taking, SIZES))}
    free = [at for at, name in enumerate(names) if at not in placed and name not in taken]
    free = [at for at in free if signature.required[at]]
    left = [each for each in (*variables, *sizes) if each not in placed.values()]
    if len(free) == len(left):
        yield from (placed | dict(zip(free, order, strict=True)) for order in permutations(left))


def _arguments(given: dict[int, str], signature: Signature) -> list[str]:
    names = signature.names if signature.is_known else [""] * len(given)
    return [f"{names[at]}={given[at]}" if names[at] else given[at] for at in sorted(given)]
