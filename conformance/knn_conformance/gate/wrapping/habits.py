"""Fits a working wrapper to a class's habits."""

from dataclasses import replace
from typing import Any, Literal

from knn_conformance.gate.wrapping.example import is_padded, is_well_formed
from knn_conformance.gate.wrapping.readings import LISTS, Reading
from knn_conformance.gate.wrapping.text import Wrapper
from knn_conformance.gate.wrapping.trials import Trials
from knn_conformance.spec.operations import OPERATIONS


def with_edges(trials: Trials, wrapper: Wrapper) -> Wrapper:
    """With a dropped axis restored in its last operation, and padding avoided."""
    *others, reading = wrapper.readings
    operation, example = reading.operation, trials.example
    if reading.is_usual or operation == "radius":
        return wrapper

    def read_as(changed: Reading) -> Wrapper:
        return replace(wrapper, readings=(*others, changed))

    reshaped = replace(reading, is_reshaped=True)
    for call in example.edges(operation, trials.first):
        if not is_well_formed(call, trials.ask(wrapper, call)):
            reading = reshaped if is_well_formed(call, trials.ask(read_as(reshaped), call)) else reading
    if operation == "search" and not wrapper.is_index:
        call = example.call(operation, trials.first, k=example.rows + 2)
        reading = replace(reading, is_clamped=is_padded(call, trials.ask(read_as(reading), call)))
    return read_as(reading)


def with_one_model(trials: Trials, wrapper: Wrapper) -> Wrapper:
    """With one model for every k, if setting k on it is as good as making another."""
    fitting, name = wrapper.fitting, wrapper.fitting.size
    if not (fitting.is_refitted and fitting.size_parameter and name):
        return wrapper
    first = trials.example.call(wrapper.operations[0], trials.first)
    size = first.args[name]
    other = size - 1 if size > 1 else size * 2
    second = replace(first, written=first.written | {name: other})
    trials.ask(wrapper, first)
    expected = trials.ask(None, second).result
    differing = trials.survey.inspect().differing
    attribute = next(iter(differing), "_")
    if "set_params" in trials.interface.methods:
        step = f"model.set_params({fitting.size_parameter}={name})"
    elif [*differing.values()] == [[repr(size), repr(other)]] and attribute[0] != "_":
        step = f"model.{attribute} = {name}"
    else:
        return wrapper
    resized = replace(wrapper, fitting=replace(fitting, steps=(step, *fitting.steps), is_resized=True))
    trials.ask(resized, first)
    return resized if trials.ask(None, second).result == expected else wrapper


def rounding_of_rows(trials: Trials, wrapper: Wrapper) -> Literal["float32", "coarser"] | None:
    """What it rounds its rows to, if its answers show that it ignores small changes to them."""
    operation = wrapper.operations[0]
    has_only_rows = operation in LISTS and not wrapper.readings[0].has_distances
    if has_only_rows or "labels" in OPERATIONS[operation].arguments:
        return None

    def numbers(share: float) -> Any:
        """Without the rows, since tied ones may come in another order each time."""
        result = trials.ask(wrapper, trials.example.nudged(operation, trials.first, share)).result
        return result.get("distances") if isinstance(result, dict) else result

    plain, barely, slightly, plainly = map(numbers, (0, 2**-32, 2**-19, 2**-3))
    if plain != barely or plain == plainly:
        return None
    return "coarser" if plain == slightly else "float32"


def conventions(trials: Trials, wrapper: Wrapper) -> dict[str, Any]:
    """The keys of a class that is, or holds, one of scikit-learn's. `probe` finds those of others."""
    keys = {}
    trials.tried(wrapper, wrapper.operations[0])
    kinds = [*trials.interface.lineage, *trials.survey.inspect().held]
    its = {name.rpartition(".")[2] for name in kinds if name.startswith("sklearn.neighbors.")}
    is_estimator = any("Tree" not in name for name in its)
    if wrapper.estimator.arguments.get("algorithm") == "'ball_tree'" if is_estimator else "BallTree" in its:
        keys["arithmetic"] = "wide"
    elif is_estimator:
        keys["arithmetic"] = "expanded"  # It turns to brute force on small data.
    if "LocalOutlierFactor" in its:
        keys["lof_duplicates"] = "add:1e-10"
    return keys
