"""The ways in which classes give each operation's answer, each as source for a wrapper."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from knn_conformance.gate.wrapping.fittings import FITS_AND_SCORES, Fitting, Fittings, row_for
from knn_conformance.gate.wrapping.signatures import SIZES, Signature
from knn_conformance.gate.wrapping.spellings import OPTION_KEYWORDS
from knn_conformance.spec.operations import OPERATIONS

LISTS = ("search", "searchSelf", "radius")
"""The operations that answer with rows."""

_PREDICTS = dict.fromkeys(("predict", "predict_one", "classify", "regress"), "{}")
_SEARCHES = (
    *("kneighbors", "query", "knn_query", "search", "knn_search", "knn", "knnQuery", "query_knn", "nearest"),
    *("nearest_neighbors", "nearest_neighbours", "k_nearest", "find_nearest", "neighbors", "neighbours"),
    *("get_nns_by_vector", "nn_index", "find"),
)
_LIKE_A_SEARCH = (
    r"((get|find|query|search)_?)?([kn]_?)?(nearest|closest|neighbou?rs|knn)(?!.*(graph|radius))\w*"
)
_RADII = (
    *("radius_neighbors", "query_radius", "query_ball_point", "radius_search", "range_search", "within"),
    *("radius_neighbours", "get_all_in_range"),
)
_LOGS = ("score_samples", "logpdf", "log_pdf", "log_density", "log_prob")
_DENSITIES = {
    **dict.fromkeys(("pdf", "evaluate", "density"), "{}"),
    **dict.fromkeys(_LOGS, "np.exp({})"),
    "kernel_density": "{} / len(x)",  # scikit-learn's trees give the sum over the rows.
    **dict.fromkeys(("predict", "__call__"), "{}"),
}
# For each operation, the methods that may answer it, and how the answer follows from their result.
_METHODS: dict[str, Mapping[str, str]] = {
    **dict.fromkeys(("classify", "regress", "radiusClassify", "radiusRegress", "centroid"), _PREDICTS),
    "shares": {
        "predict_proba": "in_order(model, labels, {})",
        "predict_proba_one": "in_order(model, labels, {})",
    },
    "search": dict.fromkeys(_SEARCHES, "{}"),
    "searchSelf": {"kneighbors": "{}"},
    "radius": dict.fromkeys(_RADII, "{}"),
    "novelty": {"score_samples": "-{}", "decision_function": "{}", "score_one": "{}", "score": "{}"},
    "logKde": dict.fromkeys(_LOGS, "{}"),
    "kde": _DENSITIES,
    "density": _DENSITIES,
}
# Where outlier detectors keep the scores of the rows that they were fitted on.
_SCORES = (
    *("-model.negative_outlier_factor_", "model.decision_scores_", "model.outlier_factor_"),
    *("model.outlier_scores_", "model.lof_scores_", "model.scores_", "model.lof_"),
)
_USUAL = ("predict_proba", "predict_proba_one", "kneighbors", "radius_neighbors")
_PAIRS = "[[{} for {} in pairs] for pairs in found]"


@dataclass(frozen=True)
class Reading:
    operation: str
    lines: tuple[str, ...]
    """They set `answer` or, for rows, `indices` and maybe `distances`. `$options` stands for the options."""
    method: str | None = None
    signature: Signature | None = None
    arguments: tuple[str, ...] = ()
    """Further ones for the constructor."""
    is_reshaped: bool = False
    """The class adds an axis of length one, or drops one."""
    is_clamped: bool = False
    """The class pads its lists when k exceeds the rows."""

    @property
    def is_usual(self) -> bool:
        """The method can hardly mean anything else, so wrong answers from it are the class's fault."""
        return self.method in _USUAL

    @property
    def has_distances(self) -> bool:
        return any("distances" in line.partition(" = ")[0] for line in self.lines)


def size_of(operation: str) -> str | None:
    return next((name for name in OPERATIONS[operation].arguments if name in SIZES), None)


def methods_for(operation: str, methods: Collection[str]) -> list[str]:
    """Those among a class's whose names say that they answer it."""
    return [name for name in _METHODS.get(operation, ()) if name in methods]


def unknown_reading(operation: str) -> Reading:
    if operation in LISTS:
        return Reading(operation, ("indices, distances = ...  # TODO: a list of each for every query",))
    return Reading(operation, ("answer = ...  # TODO: one value for every query",))


def readings(operation: str, fittings: Fittings, fitting: Fitting) -> list[Reading]:
    """Those that a class's signatures allow, the likeliest first."""
    if operation == "lof":
        scores = [*_SCORES, *(f"model.{name}(x)" for name in FITS_AND_SCORES if name in fittings.methods)]
        return [Reading(operation, (f"answer = {each}",)) for each in scores if fitting.size == "k"]
    if operation not in OPERATIONS or (operation == "density" and not fitting.takes_y):
        return []
    found = []
    formulas = _METHODS[operation]
    if operation == "search" and not methods_for(operation, fittings.methods):
        formulas = {name: "{}" for name in fittings.methods if re.fullmatch(_LIKE_A_SEARCH, name.lower())}
    for method, formula in formulas.items():
        signature = fittings.methods.get(method)
        for call in _calls(operation, method, signature, fittings, fitting) if signature else ():
            extra, answer = _conventions(operation, fitting, formula.format(call))
            if "boxsize" in fitting.options.names and "metric" in OPERATIONS[operation].arguments:
                extra += ('boxsize=metric.get("box")',)
            for lines in layouts(call) if operation in LISTS else [(f"answer = {answer}",)]:
                found.append(Reading(operation, lines, method, signature, extra))
                if operation not in (*LISTS, "shares"):
                    found.append(replace(found[-1], is_reshaped=True))
    return found


def _calls(
    operation: str, method: str, signature: Signature, fittings: Fittings, fitting: Fitting
) -> Iterator[str]:
    """For all queries at once, and then for one at a time."""
    size, queries = size_of(operation), ["z"] if "z" in OPERATIONS[operation].arguments else []
    parameter = fittings.size_in(signature, size, len(queries))
    by_position = []
    if size and not parameter and fitting.size != size:
        if signature.is_known and len(signature.needs()) <= len(queries):
            return
        by_position = [size]
    named = {parameter: size or "", signature.taking("True"): "True"}

    def call(*points: str) -> str:
        arguments = signature.arguments([*points, *by_position], named, OPTION_KEYWORDS)
        return f"model.{method}({', '.join(arguments)}$options)"

    if not method.endswith("_one"):
        yield call(*queries)
    if queries:
        yield f"[{call(row_for(method, 'query'))} for query in z]"


def _conventions(operation: str, fitting: Fitting, answer: str) -> tuple[tuple[str, ...], str]:
    """What scikit-learn's classes must be told for this operation, and the answer then."""
    if operation == "novelty" and "novelty" in fitting.options.names:
        return ("novelty=True",), answer
    if operation == "radiusClassify" and "outlier_label" in fitting.options.names:
        kept = f"[None if label == no_label(labels) else label for label in {answer}]"
        return ("outlier_label=no_label(labels)",), kept
    return (), answer


def layouts(call: str) -> Iterator[tuple[str, ...]]:
    is_batch = not call.startswith("[")
    for order in ("distances, indices", "indices, distances"):
        yield (f"{order} = {call}" if is_batch else f"{order} = zip(*{call})",)
    yield (f"indices = {call}" if is_batch else f"indices = list(map(list, {call}))",)
    for pair in ("row, distance", "distance, row"):
        parts = (f"indices = {_PAIRS.format('row', pair)}", f"distances = {_PAIRS.format('distance', pair)}")
        yield (f"found = {call}", *parts)
    for name in ("indices", "ids", "keys", "neighbors") if is_batch else ():
        yield (f"found = {call}", f"indices, distances = found.{name}, found.distances")
        yield (f"found = {call}", f'indices, distances = found["{name}"], found["distances"]')
    for pair in ("point, distance", "distance, point"):
        rows, distances = f"rows_at(x, {_PAIRS.format('point', pair)})", _PAIRS.format("distance", pair)
        yield (f"found = {call}", f"indices = {rows}", f"distances = {distances}")
    yield (f"indices = rows_at(x, {call})",)
