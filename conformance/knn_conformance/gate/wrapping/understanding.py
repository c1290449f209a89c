"""Finds what a class is for, and how it is fitted and asked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from knn_conformance.gate.wrapping.fittings import Fittings
from knn_conformance.gate.wrapping.functions import NO_FITTING, function_readings
from knn_conformance.gate.wrapping.readings import methods_for, readings, size_of, unknown_reading
from knn_conformance.gate.wrapping.spellings import Choice, Spelling
from knn_conformance.gate.wrapping.tasks import INDEX_TASK, TASKS, named_task
from knn_conformance.gate.wrapping.text import Wrapper, options_of
from knn_conformance.gate.wrapping.trials import Trial, Trials
from knn_conformance.results import Reply
from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.operations import OPERATIONS
from knn_reference.metrics import SQUARED

_EUCLIDEAN = Choice("metric", KEYS["metrics"].values[0])
_SIZE_NOUNS = {"k": "k", "r": "a radius", "h": "a bandwidth"}


class Understanding:
    def __init__(self, trials: Trials, tasks: Sequence[str]) -> None:
        self._trials, self._tasks = trials, tasks
        self._estimator, self._methods = trials.survey.estimator, trials.interface.methods
        self._fittings = Fittings(self._estimator, trials.interface)
        self._is_function = trials.interface.is_function
        self._named = named_task(trials.interface.lineage)

    def likeliest(self) -> tuple[str, Trial]:
        """The task in which the class is right, or else the likeliest one and the trial that got farthest."""
        wrong: dict[str, Trial] = {}
        for task in self._tasks:
            if not (trial := self._best_trial(task)):
                continue
            if trial.fault:
                wrong[task] = trial
            # A model whose own answers are wrong may well have a right search inside it.
            elif (
                self._is_function
                or task not in ("search", "kde")
                or not any(
                    each.is_well_formed or TASKS[earlier].y == "needed" for earlier, each in wrong.items()
                )
            ):
                return task, trial
        task = self._likeliest_wrong(wrong)
        return task, wrong.get(task) or self._untried(task)

    def _likeliest_wrong(self, wrong: dict[str, Trial]) -> str:
        answering = [task for task in wrong if wrong[task].is_well_formed]
        if self._named and self._named in (answering or wrong or self._tasks):
            return self._named
        if "lof" in answering:  # Outlier detectors predict too.
            return "lof"
        if {"classify", "regress"} <= {*answering}:
            trial = wrong["classify"]
            labels = self._trials.example.call(trial.operation, trial.variant).args["labels"]
            return "classify" if {*trial.reply.result} <= {*labels, None} else "regress"
        return (answering or [*wrong] or ["search" if "search" in self._tasks else self._tasks[0]])[0]

    def _best_trial(self, task: str) -> Trial | None:
        """The first way of calling that gives an answer at all is the one: a later could hide a fault."""
        is_suspected = self._named == task or len(self._tasks) == 1
        if task == "centroid" and not is_suspected:
            return None  # Any classifier could be asked so.
        failed = []
        for wrappers in self._wrappers(task):
            for wrapper in wrappers:
                is_complete = "=..." not in wrapper.text()
                trial = self._trials.opening(wrapper) if is_complete else self._untried(task, wrapper)
                if trial.is_well_formed:
                    return self._with_roots(trial) if trial.fault else trial
                # Any class can be asked for the attributes of an outlier detector.
                failed += [trial] if is_suspected or wrapper.readings[0].method else []
                if trial.fails_to_fit:
                    break
        return min(failed, key=lambda each: each.fails_to_fit, default=None)

    def _wrappers(self, task: str) -> Iterator[list[Wrapper]]:
        """For each way to fit it, the ways to ask it."""
        is_index = task == INDEX_TASK
        for operation in (name for name in TASKS[task].mains if name in OPERATIONS):
            if self._is_function:
                calls = function_readings(operation, self._estimator, self._methods["__init__"])
                yield [Wrapper(self._estimator, NO_FITTING, (each,)) for each in calls]
                continue
            fittings = [*self._fittings.whole(None if is_index else size_of(operation), TASKS[task].y)]
            if is_index:  # Unless the user wants an index, one that cannot grow is a search.
                fittings = [*self._fittings.growing(), *(fittings if len(self._tasks) == 1 else ())]
            for fitting in fittings:
                found = readings(operation, self._fittings, fitting)
                yield [Wrapper(self._estimator, fitting, (each,), is_index) for each in found]

    def _with_roots(self, trial: Trial) -> Trial:
        said = f"{self._estimator.name} {trial.wrapper.spellings.get(_EUCLIDEAN)}"
        if "l2" in said.lower() and self._trials.mistaken_for(trial) == Choice("metric", SQUARED.name):
            return self._trials.tried(replace(trial.wrapper, takes_roots=True), trial.operation)
        return trial

    def _untried(self, task: str, wrapper: Wrapper | None = None) -> Trial:
        """For a wrapper that lacks arguments or, with none, for an outline of one."""
        fault = "the arguments written as ... need values (--argument NAME=VALUE gives the constructor's)"
        if wrapper is None:
            mains, y = TASKS[task].mains, TASKS[task].y
            operation = next((name for name in mains if methods_for(name, self._methods)), mains[0])
            size = size_of(operation)
            fitting = next(self._fittings.whole(size, y), None) or self._fittings.unknown(size, y)
            fitting = replace(fitting, is_refitted=False, size=size if task != INDEX_TASK else None)
            fault = "it has no method that init knows for that"
            if self._is_function:
                fitting, fault = NO_FITTING, "init cannot tell what to pass for each of its parameters"
            wrapper = Wrapper(self._estimator, fitting, (unknown_reading(operation),), task == INDEX_TASK)
            if size and not any(self._fittings.size_in(each, size, 0) for each in self._methods.values()):
                fault = f"no parameter of it looks like {_SIZE_NOUNS[size]} (--k-name can name one)"
        first = self._trials.first
        choices = (Choice(option, first[option]) for option in options_of(wrapper.operations))
        wrapper = replace(wrapper, spellings=dict.fromkeys(choices, Spelling({})))
        return Trial(wrapper, wrapper.operations[0], first, Reply("error"), False, fault)
