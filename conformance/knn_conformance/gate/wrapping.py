"""Finds how a class takes each value that is claimed, by judging trial wrappers on a small example."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from knn_conformance.answers.claims import prepare
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.spellings import OPTIONS, SCALED, Choice, Spelling, spellings_of
from knn_conformance.gate.survey import Survey
from knn_conformance.gate.wrapper import options_of, wrapper_text
from knn_conformance.judge.compare import compare
from knn_conformance.metrics import metric_kind
from knn_conformance.results import Reply, Verdict
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, Declaration, claiming_all, declare
from knn_conformance.spec.operations import GENERIC, OPERATIONS
from knn_reference.metrics import GIVEN, SQUARED

_DEFAULTS = declare({"profile": GENERIC})
# Other quantities have the same methods, so only right answers or --task show that a class means these.
_LOOKALIKES = {
    "lof": "it is an outlier detector, and its scores on an example are not local outlier factors",
    "logKde": "its score_samples on an example are not logarithms of a Gaussian kernel density",
}

Variant = Mapping[str, str]
"""A value for each option."""
Spellings = Mapping[Choice, Spelling]


def wrap(survey: Survey, keys: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The text of a wrapper that honours these declaration keys, and the further keys to pin."""
    offered = survey.interface.operations
    operations = keys.get("operations") or offered
    if lacking := [name for name in operations if name not in offered]:
        raise survey.estimator.cannot_wrap(
            f"init finds no {', '.join(lacking)} in it, only {', '.join(offered)}",
            "leave that out of --operations and add its function to the wrapper, or choose with --task",
        )
    pinned = {"operations": operations, **_conventions(survey)}
    spellings = _SpellingSearch(survey, declare(pinned, keys), operations).spellings()
    return wrapper_text(survey.estimator, survey.interface, operations, spellings), pinned


def _conventions(survey: Survey) -> dict[str, Any]:
    if not survey.interface.uses_scikit_learn:
        return {}
    # It turns to brute force on small data.
    is_ball_tree = survey.estimator.arguments.get("algorithm") == "ball_tree"
    keys = {"arithmetic": "wide" if is_ball_tree else "expanded"}
    return keys | {"lof_duplicates": "add:1e-10"} if "lof" in survey.interface.operations else keys


class _Example:
    """Points on which the metrics, weightings and averages all give different answers."""

    def __init__(self, declaration: Declaration) -> None:
        draw = random.Random(0)
        width = min(declaration.dimensions or [6], key=lambda count: abs(count - 6))
        # Few values, so that Hamming distances differ.
        z, x = ([draw.choices((-8, -3, 1, 2, 5, 13), k=width) for _ in range(rows)] for rows in (32, 20))
        self._arguments: dict[str, Any] = {
            **{"z": z, "x": x, "k": min(declaration.max_k or 5, 5), "h": 4},
            **{"labels": [row % 3 for row in range(len(x))], "y": draw.sample(range(1, 100), len(x))},
        }
        conventions = ("profile", "precision", "arithmetic", "ties", "zero_distance", "lof_duplicates")
        self._declaration = claiming_all({name: getattr(declaration, name) for name in conventions})
        self._prepared: dict[str, Any] = {}

    def call(self, operation: str, variant: Variant) -> Call:
        arguments = {**self._arguments, **variant}
        kind = metric_kind(variant["metric"].removesuffix(SCALED))
        arguments |= {side: [kind.valid_point(point) for point in arguments[side]] for side in ("z", "x")}
        x = arguments["x"]
        arguments["metric"] = {"name": kind.name} | ({"p": 3} if kind.takes_power else {})
        if variant["metric"].endswith(SCALED):
            arguments["metric"]["scales"] = [2 ** (column % 3 + 1) for column in range(len(x[0]))]
        if kind.is_given:
            side = "z" if "z" in OPERATIONS[operation].arguments else "x"
            arguments[side] = [
                [sum(map(lambda a, b: abs(a - b), q, row)) for row in x] for q in arguments[side]
            ]
        return Call(operation, {name: arguments[name] for name in OPERATIONS[operation].arguments})

    def verdict(self, operation: str, variant: Variant, reply: Reply) -> Verdict:
        call = self.call(operation, variant)
        key = repr(call)
        if key not in self._prepared:
            case = Case(f"{GENERIC}/init/example", "", (call,))
            try:
                self._prepared[key] = prepare(case, call, self._declaration)
            except KnncheckError:  # Such as inverse weights of negative distances, which no case asks for.
                return Verdict.UNCLAIMED
        sent, expectation = self._prepared[key]
        return compare(sent, expectation, reply, self._declaration).verdict


@dataclass(frozen=True)
class _Miss:
    """A call of the example that a trial wrapper did not answer rightly."""

    operation: str
    variant: Variant
    reply: Reply


class _SpellingSearch:
    def __init__(self, survey: Survey, declaration: Declaration, operations: Sequence[str]) -> None:
        self._survey, self._declaration, self._operations = survey, declaration, operations
        self._example = _Example(declaration)
        self._options = options_of(operations)
        self._keywords = set(survey.interface.keywords) - survey.estimator.arguments.keys()
        self._first = {option: self._claimed(option)[0] for option in OPTIONS}

    def spellings(self) -> Spellings:
        # The first values are found together, since the class's default for any option may be another.
        found = dict(self._choose([Choice(each, self._first[each]) for each in self._options], {}))
        for option in reversed(self._options):  # Metrics come last, to be tried under every weighting.
            for value in self._claimed(option)[1:]:
                found |= self._choose([Choice(option, value)], found)
            for value in KEYS[OPTIONS[option]].values:
                found |= self._spare(Choice(option, value), found)
        return found

    def _spare(self, choice: Choice, found: Spellings) -> Spellings:
        """A value that is not claimed and plainly works, so that the claim can be widened later."""
        if choice not in found and choice.value != GIVEN.name:
            for spelling in spellings_of(choice, self._keywords):
                variant = {**self._first, choice.option: choice.value}
                if not any(self._misses(variant, {**found, choice: spelling})):
                    return {choice: spelling}
        return {}

    def _claimed(self, option: str) -> list[str]:
        """In the order of the key's values, which starts with the default."""
        key = OPTIONS[option]
        values = [value for value in KEYS[key].values if value in getattr(self._declaration, key)]
        if option == "metric" and self._declaration.scales:
            values += [value + SCALED for value in values if metric_kind(value).is_norm]
        return values

    def _choose(self, choices: Sequence[Choice], found: Spellings) -> Spellings:
        """Spellings that give right answers or, for a class with faults, the usual ones."""
        # With no argument a class does what it does, so that suits only the first value of a claim.
        possible = ([*spellings_of(each, self._keywords), Spelling({}, usual=not found)] for each in choices)
        variant = {**self._first, **{choice.option: choice.value for choice in choices}}
        trials = []
        for spellings in product(*possible):
            chosen = dict(zip(choices, spellings, strict=True))
            misses = list(self._misses(variant, {**found, **chosen}))
            if not misses:
                return chosen
            trials.append((chosen, misses))
        return self._despite_misses(choices, variant, sorted(trials, key=lambda trial: len(trial[1])))

    def _misses(self, variant: Variant, spellings: Spellings) -> Iterator[_Miss]:
        survey = self._survey
        text = wrapper_text(survey.estimator, survey.interface, self._operations, spellings)
        variants = [variant]
        if variant["metric"] != self._first["metric"] and "weights" in self._options:
            weightings = [choice.value for choice in spellings if choice.option == "weights"]
            variants = [{**variant, "weights": value} for value in weightings]
        for each, operation in product(variants, self._operations):
            if each != variants[0] and "weights" not in OPERATIONS[operation].arguments:
                continue
            reply = survey.ask(text, self._example.call(operation, each), self._declaration.precision)
            if self._example.verdict(operation, each, reply).fails:
                yield _Miss(operation, each, reply)

    def _despite_misses(
        self, choices: Sequence[Choice], variant: Variant, trials: Sequence[tuple[Spellings, list[_Miss]]]
    ) -> Spellings:
        """The spellings under which the misses are the class's own faults, or else an error."""
        main, estimator = self._operations[0], self._survey.estimator
        is_default = all(value in getattr(_DEFAULTS, OPTIONS[option]) for option, value in variant.items())
        obstacles = []
        for chosen, misses in trials:
            main_miss = next((m for m in misses if (m.operation, m.variant) == (main, variant)), None)
            if main_miss and main_miss.reply.kind != "result":
                obstacles.append(f"{_shown(chosen)} it fails: {main_miss.reply.message}")
            elif other := self._mistaken_for(misses, is_default):
                obstacles.append(f"{_shown(chosen)} it answers as for {_flag(other)}")
            elif not main_miss or all(spelling.usual for spelling in chosen.values()):
                if main_miss and main in _LOOKALIKES and variant == self._first and not estimator.task:
                    task = "kde" if main == "logKde" else main
                    hint = f"if they are meant to be, pass --task {task}; knncheck judges no other kind"
                    raise estimator.cannot_wrap(_LOOKALIKES[main], hint)
                return chosen
        if is_default and all(misses[0].reply.kind != "result" for _, misses in trials):
            return trials[-1][0]  # It fails whatever it is given, and the run will show how.
        raise self._unhonoured(choices, obstacles)

    def _mistaken_for(self, misses: Sequence[_Miss], is_default: bool) -> Choice | None:
        """Another value, for which a missed answer would be right."""
        for miss in misses:
            for option in options_of([miss.operation]):
                for value in KEYS[OPTIONS[option]].values:
                    # Where nothing was claimed, a lone operation that differs or a forgotten root is a fault.
                    if is_default and (miss.operation != self._operations[0] or value == SQUARED.name):
                        continue
                    other = {**miss.variant, option: value}
                    if self._example.verdict(miss.operation, other, miss.reply).is_right:
                        return Choice(option, value)
        return None

    def _unhonoured(self, choices: Sequence[Choice], obstacles: Sequence[str]) -> KnncheckError:
        claims = [each for each in choices if each.value not in getattr(_DEFAULTS, OPTIONS[each.option])]
        reason = obstacles[0] if obstacles else "no argument that init knows gives right answers"
        return self._survey.estimator.cannot_wrap(
            f"init finds no way to ask it for {' '.join(map(_flag, claims or choices))}: {reason}",
            "claim what the class does, or leave that claim out and add it to the wrapper by hand",
        )


def _flag(choice: Choice) -> str:
    return f"{KEYS[OPTIONS[choice.option]].flag} {choice.value}"


def _shown(spellings: Spellings) -> str:
    pairs = [f"{name}={value}" for each in spellings.values() for name, value in each.arguments.items()]
    return f"given {', '.join(pairs)}" if pairs else "as it stands"
