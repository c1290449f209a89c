"""What only a class's maintainer can say. Each gap is a few sentences, and a run waits for the answer."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from knn_conformance.gate.wrapping.example import is_well_formed, recall
from knn_conformance.gate.wrapping.signatures import plain_name
from knn_conformance.gate.wrapping.spellings import OPTIONS
from knn_conformance.gate.wrapping.tasks import TASKS, named_task
from knn_conformance.gate.wrapping.text import Wrapper
from knn_conformance.gate.wrapping.trials import Trial, Trials, flag
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.spec.operations import OPERATIONS

# Parameters of classes that miss rows on purpose, and of those that forget old rows.
_APPROXIMATING = r"(query)?ef(construction|search)?|expansion(add|search)|n(um)?trees|searchk|nprobe"
_FORGETTING = r"engine|(max)?window(size)?|maxlen"
_NOT_PASSED_ON = {
    "values": "Rows arrive as floats, so cast or pack them for the class.",
    "filters": "Keep the tags in add, and pass on `where` in query.",
    "radius_order": "If the class sorts only when asked, ask it.",
}
_MOST_METHODS = 12
_PROBE = "Once the line that raises is deleted, `knncheck probe` suggests a share."


def uncalled(trials: Trials, task: str, trial: Trial) -> str:
    methods = trials.interface.methods
    listed = [f"{name}({each})" for name, each in methods.items() if not re.match("_|set_|get_params", name)]
    listed[_MOST_METHODS:] = ["more"] * (len(listed) > _MOST_METHODS)
    call = f"{trial.wrapper.estimator.name}({methods['__init__']})"
    shape = f"called as {call}"
    if not trials.interface.is_function:
        shape = f"made as {call}, and has {', '.join(listed) or 'no methods'}"
    return (
        f"init could not call it as {TASKS[task].noun}, on points of {trials.example.width} dimensions: "
        f"{trial.fault}. Mend the calls in the wrapper, or choose another --task. "
        f"It is {shape}."
    )


def of_width(trials: Trials) -> str:
    return (
        f"It answers on points of {trials.example.width} dimensions, so the settings claim only those. With "
        "more, init got no answer. If it should take any number, delete `dimensions` there."
    )


def of_purpose(trials: Trials, task: str, trial: Trial, is_told: bool) -> Iterator[str]:
    """Where a fault cannot be told from a class that is meant for something else."""
    noun = TASKS[task].noun
    if trial.fault and (other := trials.mistaken_for(trial)):
        yield (
            f"It answers as for {flag(other)}. If it is meant to, claim that, as with "
            f'"{OPTIONS[other.option]}": "{other.value}" in KNNCHECK. If it is a fault, the run will show it.'
        )
    elif trial.fault and not is_told:
        yield (
            f"On an example its answers are not those of {noun}: {trial.fault}. If they are meant to be, the "
            "run will say why. If it computes something else, knncheck cannot judge it."
        )
    elif {task, named_task(trials.interface.lineage)} == {"classify", "regress"} and not is_told:
        yield f"It answers as {noun}, but its name says otherwise. If the name is right, choose with --task."
    elif task == "search" and "predict" in trials.interface.methods and not is_told:
        yield "Only its search is wrapped. To have predict judged too, start again with --task and --k-name."


def of_operation(trial: Trial) -> str:
    return (
        f"Its {trial.wrapper.readings[-1].method} does not give the answers of {trial.operation} on an "
        f"example: {trial.fault}. If that is a fault, the run will show it. If not, mend "
        f"{OPERATIONS[trial.operation].snake_name}, or delete it from the wrapper and the settings."
    )


def of_missed_rows(
    trials: Trials, wrapper: Wrapper, keys: Mapping[str, Any], is_right: bool
) -> Iterator[str]:
    names = {name for each in trials.interface.methods.values() for name in each.names}

    def parameters(pattern: str) -> list[str]:
        return sorted(name for name in names if re.fullmatch(pattern, plain_name(name)))

    forgetting = [name for name in parameters(_FORGETTING) if name not in wrapper.estimator.arguments]
    if forgetting and "max_rows" not in keys:
        yield (
            f"Its parameter {forgetting[0]} suggests that it forgets or misses rows by design. Give it a "
            'value that keeps and searches them all, or add "max_rows": N to KNNCHECK for its limit.'
        )
    if "min_recall" in keys:
        return
    signs = [f"it has a parameter {name}" for name in parameters(_APPROXIMATING)[:1]]
    remedy = "start again with --task index --min-recall SHARE"
    if wrapper.is_index:
        remedy = 'add "min_recall": SHARE to KNNCHECK'
        call = trials.example.large_search(trials.first)
        reply = trials.ask(wrapper, call)
        if is_right and is_well_formed(call, reply) and (share := recall(call, reply)) < 1:
            signs.insert(0, f"it finds {share:.1%} of the neighbours among {len(call.args['x']):,} rows")
    if signs and wrapper.operations[0] == "search":
        yield (
            f"It may be approximate, since {' and '.join(signs)}. If it is meant to be, {remedy}, for the "
            f"share that it promises to find. Otherwise it is judged as exact. {_PROBE}"
        )


def of_loss(wrapper: Wrapper, keys: Mapping[str, Any]) -> Iterator[str]:
    if wrapper.is_index and not {"distance_error", "values"} & keys.keys():
        yield (
            "It keeps fewer digits of its rows than float32 does. If it is meant to, add "
            f'"distance_error": SHARE to KNNCHECK, or make it keep them all. {_PROBE}'
        )


def of_claims(wrapper: Wrapper, keys: Mapping[str, Any]) -> Iterator[str]:
    if lacking := [name for name in keys.get("operations", ()) if name not in wrapper.present]:
        yield f"init finds no {', '.join(lacking)} in it, only {', '.join(wrapper.present)}. Add that."
    defaults = declare({"profile": wrapper.profile})
    for name, advice in _NOT_PASSED_ON.items():
        if name in keys and keys[name] != getattr(defaults, name):
            yield f"init does nothing for {KEYS[name].flag}. {advice}"
