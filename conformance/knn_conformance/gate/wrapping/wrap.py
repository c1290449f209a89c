"""From a class and the user's claims to a wrapper, its settings, and what is left for the user to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from knn_conformance.gate.wrapping import gaps, habits
from knn_conformance.gate.wrapping.fittings import Fittings
from knn_conformance.gate.wrapping.readings import methods_for, readings
from knn_conformance.gate.wrapping.spellings import OPTIONS, Choice
from knn_conformance.gate.wrapping.survey import Survey
from knn_conformance.gate.wrapping.tasks import INDEX_TASK, TASKS
from knn_conformance.gate.wrapping.text import Wrapper
from knn_conformance.gate.wrapping.trials import Trial, Trials
from knn_conformance.gate.wrapping.understanding import Understanding
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.operations import GENERIC, INDEX

_PLANE = {"dimensions": [2]}


@dataclass(frozen=True)
class Wrapping:
    text: str
    keys: Mapping[str, Any]
    """Those to pin."""
    gaps: Sequence[str]
    spare: Mapping[str, Sequence[str]]
    """For each key, the values that the wrapper passes on and that are not claimed."""
    unwrapped: Sequence[str]
    """The methods that seem to answer a further operation, but from which no answer could be read."""


def wrap(survey: Survey, keys: Mapping[str, Any]) -> Wrapping:
    """A wrapper that honours these declaration keys."""
    interface, tasks = survey.start(), _possible_tasks(survey.estimator.task, keys)
    if interface.is_function and not (tasks := [task for task in tasks if task != INDEX_TASK]):
        raise survey.estimator.cannot_wrap("an index keeps its rows, but this function returns no model")

    def understood(pins: Mapping[str, Any]) -> tuple[Trials, str, Trial]:
        trials = Trials(survey, interface, declare({"profile": GENERIC}, pins, keys))
        return trials, *Understanding(trials, tasks).likeliest()

    pins: dict[str, Any] = {}
    trials, task, trial = understood(pins)
    if not trial.is_well_formed and "32" in trial.reply.message:  # It may take no other type.
        pins["precision"] = "float32"
        trials, task, trial = understood(pins)
    if not trial.is_well_formed and trial.reply.message and "dimensions" not in keys:  # It may be for maps.
        on_a_plane = understood(pins | _PLANE)
        if on_a_plane[-1].is_well_formed:
            (trials, task, trial), pins = on_a_plane, pins | _PLANE
    if trial.is_well_formed:
        is_told = bool(survey.estimator.task or keys.get("operations"))
        left = [*gaps.of_purpose(trials, task, trial, is_told)]
        left += [gaps.of_width(trials)] if "dimensions" in pins else []
        wrapper, more = _completed(trials, task, trial, keys.get("operations", ()))
        left += more
        left += gaps.of_missed_rows(trials, wrapper, keys, is_right=not trial.fault)
        rounding = habits.rounding_of_rows(trials, wrapper)
        left += gaps.of_loss(wrapper, keys) if rounding == "coarser" else ()
        if rounding == "float32" or (rounding and wrapper.is_index):
            pins["precision"] = "float32"
        pins |= habits.conventions(trials, wrapper)
    else:
        wrapper, left, pins = trial.wrapper, [gaps.uncalled(trials, task, trial)], {}
    left += gaps.of_claims(wrapper, keys)
    spare: dict[str, list[str]] = {}
    for choice in wrapper.spellings:
        if choice.value not in trials.claimed(choice.option):
            spare.setdefault(OPTIONS[choice.option], []).append(choice.value)
    pinned = {"profile": wrapper.profile, "operations": wrapper.present, **pins}
    unwrapped = [
        f"{method} (as {operation})"
        for operation in ("radius", "shares")  # The methods for the others often mean something else.
        if operation in TASKS[task].others and operation not in wrapper.operations
        for method in methods_for(operation, interface.methods)
        if trial.is_well_formed and not keys.get("operations")
    ]
    return Wrapping(wrapper.text(left), pinned, left, spare, unwrapped)


def _possible_tasks(told: str | None, keys: Mapping[str, Any]) -> list[str]:
    if told:
        return [told]
    profile, asked = keys.get("profile"), {*keys.get("operations", ())}
    tasks = [task for task in TASKS if not profile or (task == INDEX_TASK) == (profile == INDEX)]
    return [task for task in tasks if asked & {*TASKS[task].mains}] or tasks


def _completed(trials: Trials, task: str, trial: Trial, asked: Sequence[str]) -> tuple[Wrapper, list[str]]:
    """With the class's other operations and options, and the gaps that those leave."""
    wrapper, left = habits.with_edges(trials, trial.wrapper), []
    fittings = Fittings(wrapper.estimator, trials.interface)
    right = [] if trial.fault else [trial.operation]
    if trial.fault and (other := trials.mistaken_for(trial)):
        same = wrapper.spellings[Choice(other.option, trials.first[other.option])]
        wrapper = replace(wrapper, spellings={**wrapper.spellings, other: same})
    wrapper = habits.with_one_model(trials, wrapper)
    if wrapper.fitting.takes_ids and (removal := _removal(trials, fittings, wrapper)):
        wrapper = removal.wrapper
        if removal.reply.kind != "result":
            left.append(f"init could not remove rows: {removal.fault}. Mend or delete remove.")
    for operation in TASKS[task].others:
        is_wanted = operation not in wrapper.operations and (operation in asked or not asked)
        if is_wanted and (found := _further(trials, fittings, wrapper, operation, task)):
            wrapper = habits.with_edges(trials, found.wrapper)
            is_meant = found.is_well_formed and (wrapper.readings[-1].is_usual or operation in asked)
            right += [] if found.fault else [operation]
            left += [gaps.of_operation(found)] if found.fault and not is_meant else []
    # Where it is right in nothing, no value can be seen to work, and only the usual spellings are kept.
    wrapper, unpassed = trials.with_options(wrapper, right or [trial.operation])
    return wrapper, left + unpassed


def _removal(trials: Trials, fittings: Fittings, wrapper: Wrapper) -> Trial | None:
    ways = (replace(wrapper.fitting, remove=statement) for statement in fittings.removals())
    tried = (trials.tried(replace(wrapper, fitting=each), "search") for each in ways)
    return min(tried, key=lambda each: (bool(each.fault), each.reply.kind != "result"), default=None)


def _further(trials: Trials, fittings: Fittings, wrapper: Wrapper, operation: str, task: str) -> Trial | None:
    """The trial of one more operation, unless the class shows no sign of having it."""
    failed = []
    for reading in readings(operation, fittings, wrapper.fitting):
        trial = trials.tried(replace(wrapper, readings=(*wrapper.readings, reading)), operation)
        if trial.is_well_formed:
            return trial
        # A search need not be able to leave a row out of its own neighbours.
        if operation == task or (reading.is_usual and operation != "searchSelf"):
            failed.append(trial)
    # The call that went deepest into the class is likeliest to be the right one.
    return max(failed, key=lambda each: each.reply.traceback.count("File "), default=None)
