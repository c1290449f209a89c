"""Asks trial wrappers about the example, and finds under which arguments a class takes each option."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from knn_conformance.gate.wrapping.example import Example, Variant, is_well_formed
from knn_conformance.gate.wrapping.spellings import BOXED, OPTIONS, SCALED, Choice, Spelling, spellings_of
from knn_conformance.gate.wrapping.survey import Interface, Survey
from knn_conformance.gate.wrapping.text import Wrapper, options_of
from knn_conformance.metrics import metric_kind
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import KEYS, Declaration
from knn_conformance.spec.operations import OPERATIONS
from knn_reference.metrics import GIVEN

_MOST_TEXT = 240


@dataclass(frozen=True)
class Trial:
    """One operation of one wrapper, asked about the example."""

    wrapper: Wrapper
    operation: str
    variant: Variant
    reply: Reply
    is_well_formed: bool
    fault: str | None
    """What is wrong with the reply, if anything."""

    @property
    def fails_to_fit(self) -> bool:
        """Then no other way to ask it is worth trying. The same holds if its process died."""
        if self.reply.kind == "crash" and not self.reply.traceback:
            return True
        return bool(re.search(r'"<wrapper>", line \d+, in (fitted|__init__|add)\b', self.reply.traceback))


class Trials:
    def __init__(self, survey: Survey, interface: Interface, declaration: Declaration) -> None:
        self.survey, self.interface, self.declaration = survey, interface, declaration
        self.example = Example(declaration)
        self.first = {option: self.claimed(option)[0] for option in OPTIONS}

    def ask(self, wrapper: Wrapper | None, call: Call) -> Reply:
        return self.survey.ask(wrapper.trial_text() if wrapper else None, call, self.declaration.precision)

    def tried(self, wrapper: Wrapper, operation: str, variant: Variant | None = None) -> Trial:
        variant = variant or self.first
        if wrapper.is_index:  # Asked for every row, even an approximate one misses none.
            variant = {**variant, "k": self.example.largest_k}
        call = self.example.call(operation, variant)
        reply = self.ask(wrapper, call)
        fault: str | None = reply.message or "its result does not have the shape of an answer"
        if well_formed := is_well_formed(call, reply):
            judgement = self.example.judged(operation, variant, reply)
            fault = (judgement.detail or "it is wrong") if judgement.verdict.fails else None
        return Trial(
            wrapper, operation, variant, reply, well_formed, fault and fault[:_MOST_TEXT].rstrip(".")
        )

    def opening(self, wrapper: Wrapper) -> Trial:
        """The first values are found together, since the class's default for any option may be another.

        Without a right answer, it is the likeliest trial that gives one at all.
        """
        choices = [Choice(option, self.first[option]) for option in options_of(wrapper.operations)]
        trials = []
        for spellings in product(*(self._spellings(wrapper, each) for each in choices)):
            spelt = replace(wrapper, spellings=dict(zip(choices, spellings, strict=True)))
            trials.append(self.tried(spelt, wrapper.operations[0]))
            if not trials[-1].fault:
                return trials[-1]
        return min(trials, key=lambda each: (not each.is_well_formed, each.fails_to_fit))

    def mistaken_for(self, trial: Trial) -> Choice | None:
        """Another value, for which a wrong answer would be right."""
        for option in options_of([trial.operation]):
            for value in (
                KEYS[OPTIONS[option]].values if option in OPERATIONS[trial.operation].arguments else ()
            ):
                other = {**trial.variant, option: value}
                if self.example.judged(trial.operation, other, trial.reply).verdict.is_right:
                    return Choice(option, value)
        return None

    def with_options(self, wrapper: Wrapper, operations: Sequence[str]) -> tuple[Wrapper, list[str]]:
        """The wrapper with every value that is claimed or plainly works in `operations`, and its gaps."""
        gaps = []
        for option in reversed(
            options_of(operations)
        ):  # Metrics come last, to be tried under every weighting.
            claimed = self.claimed(option)
            for value in dict.fromkeys([*claimed, *KEYS[OPTIONS[option]].values]):
                choice = Choice(option, value)
                if choice in wrapper.spellings or (value == GIVEN.name and value not in claimed):
                    continue
                spelling, gap = self._spelling(wrapper, operations, choice, value in claimed)
                wrapper = _spelt(wrapper, {choice: spelling}) if spelling else wrapper
                gaps += [gap] if gap else []
        return wrapper, gaps

    def _spelling(
        self, wrapper: Wrapper, operations: Sequence[str], choice: Choice, is_claimed: bool
    ) -> tuple[Spelling | None, str | None]:
        """One that gives right answers or, for a class with faults, the usual one. Otherwise a gap."""
        spellings = self._spellings(wrapper, choice)
        if not (is_claimed or any(each.arguments for each in spellings)):
            return None, None
        misses, questions = [], list(self._questions(wrapper, operations, choice))
        if not questions:
            return None, None
        for spelling in spellings:
            # With no argument a class does what it does, which the first value has shown.
            if spelling.arguments:
                spelt = _spelt(wrapper, {choice: spelling})
                miss = next((trial for each in questions if (trial := self.tried(spelt, *each)).fault), None)
                if miss is None:
                    return spelling, None
                misses.append((spelling, miss))
        if not is_claimed:
            return None, None
        if not misses:
            return None, f"init finds no way to ask it for {flag(choice)}. Add that to for_{choice.option}."
        spelling, miss = next((each for each in misses if each[1].is_well_formed), misses[0])
        other = self.mistaken_for(miss) if miss.is_well_formed else None
        if spelling.usual and miss.is_well_formed and not other:
            return spelling, None
        outcome = f"answers as for {flag(other)}" if other else f"fails: {miss.fault}"
        return spelling, (
            f"Asked for {flag(choice)} with {spelling}, it {outcome}. If that is a fault, the run "
            f"will show it. If not, mend for_{choice.option}, or take the claim out of the settings."
        )

    def _questions(
        self, wrapper: Wrapper, operations: Sequence[str], choice: Choice
    ) -> Iterator[tuple[str, Variant]]:
        """Those that show whether a value is passed on."""
        weightings = [each.value for each in wrapper.spellings if each.option == "weights"]
        for operation in operations:
            arguments = OPERATIONS[operation].arguments
            is_weighted = choice.option == "metric" and "weights" in arguments
            for weights in weightings if is_weighted else [self.first["weights"]]:
                variant = {**self.first, "weights": weights, choice.option: choice.value}
                if choice.option in arguments and self.example.is_defined(operation, variant):
                    yield operation, variant

    def _spellings(self, wrapper: Wrapper, choice: Choice) -> list[Spelling]:
        receiver = wrapper.receiver(choice.option)
        return spellings_of(choice, receiver, wrapper.estimator.arguments, self.interface.members)

    def claimed(self, option: str) -> list[str]:
        """In the order of the key's values, which starts with the default."""
        key = KEYS[OPTIONS[option]]
        values = [value for value in key.values if value in getattr(self.declaration, key.name)]
        if option == "kernel":  # `kde` and `logKde` need it.
            return list(dict.fromkeys([key.values[0], *values]))
        norms = [value for value in values if option == "metric" and metric_kind(value).is_norm]
        extras = [SCALED] * self.declaration.scales + [BOXED] * self.declaration.periodic
        return values + [value + extra for extra, value in product(extras, norms)]


def _spelt(wrapper: Wrapper, spellings: Mapping[Choice, Spelling]) -> Wrapper:
    return replace(wrapper, spellings={**wrapper.spellings, **spellings})


def flag(choice: Choice) -> str:
    return f"{KEYS[OPTIONS[choice.option]].flag} {choice.value}"
