"""Why a claim or a limit leaves a call out. Each function takes the key's value, and gives None to ask it."""

from collections.abc import Callable
from contextlib import suppress

from knn_conformance.guest.number_types import REAL, nearest_held
from knn_conformance.guest.recipes import as_array, is_cloud
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import INDEX, Role
from knn_conformance.spec.sizes import dimensions_of, k_of, outputs_of, rows_of

ABOVE_DIMENSIONS = "dimensions+1"


def fewest_rows(min_rows: int | str | None, dimensions: int) -> int:
    return dimensions + 1 if min_rows == ABOVE_DIMENSIONS else int(min_rows or 0)


def above_max_k(call: Call, most: int) -> str | None:
    return "k is above max_k" if (k_of(call) or 0) > most else None


def above_max_rows(call: Call, most: int) -> str | None:
    return "the rows are above max_rows" if rows_of(call) > most else None


def other_dimensions(call: Call, claimed: tuple[int, ...]) -> str | None:
    dimensions = dimensions_of(call)
    return None if dimensions is None or dimensions in claimed else "needs other dimensions"


def other_metric(call: Call, claimed: tuple[str, ...]) -> str | None:
    metric = call.metric
    return f"needs metric {metric.get('name')}" if metric and metric.get("name") not in claimed else None


def needs_scales(call: Call, claimed: bool) -> str | None:
    return "needs scales" if call.metric.get("scales") is not None and not claimed else None


def needs_box(call: Call, claimed: bool) -> str | None:
    return "needs periodic" if call.metric.get("box") is not None and not claimed else None


def needs_multi_output(call: Call, claimed: bool) -> str | None:
    return "needs multi_output" if not claimed and outputs_of(call) is not None else None


def other_choice(role: Role) -> Callable[[Call, tuple[str, ...]], str | None]:
    def excludes(call: Call, claimed: tuple[str, ...]) -> str | None:
        choice = call.given(role, claimed[0])
        return None if choice in claimed else f"needs {role.argument} {choice}"

    return excludes


def other_ids(call: Call, claimed: str) -> str | None:
    if not (ids := call.given(Role.IDS)):
        return None
    needed = "text" if isinstance(ids[0], str) else "int64" if max(ids) >= 2**31 else "int32"
    return None if needed == claimed or (needed, claimed) == ("int32", "int64") else f"needs ids {needed}"


def reuses_an_id(call: Call, claimed: bool) -> str | None:
    if claimed or call.op != "add":
        return None
    steps = (call.history.first_removed.get(name, call.step) for name in call.given(Role.IDS))
    return "needs reuse_ids" if min(steps, default=call.step) < call.step else None


def needs_filters(call: Call, claimed: bool) -> str | None:
    return "needs filters" if call.given(Role.WHERE) is not None and not claimed else None


def below_min_rows(call: Call, least: int | str) -> str | None:
    least = fewest_rows(least, dimensions_of(call) or 0)
    if call.operation.profile != INDEX:
        return "the rows are below min_rows" if rows_of(call) < least else None
    is_too_soon = call.step == 1 and (call.op != "add" or len(call.given(Role.IDS)) < least)
    return "the first rows are below min_rows" if is_too_soon else None


def other_values(call: Call, claimed: str) -> str | None:
    for role in (Role.QUERIES, Role.ROWS) if claimed != REAL else ():
        written = call.written.get(role.argument)
        with suppress(ValueError, TypeError):  # The reference says what is wrong with malformed points.
            points = as_array(written) if is_cloud(written) else call.given(role, ())
            if (nearest_held(points, claimed) != points).any():
                return "needs other values"
    return None
