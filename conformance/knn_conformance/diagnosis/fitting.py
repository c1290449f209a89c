"""Finds the hypotheses that reproduce an operation's wrong answers, and none of whose predictions fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.codes import Topic
from knn_conformance.diagnosis.hypothesis import Hypothesis
from knn_conformance.diagnosis.scopes import Scope, scopes_around, within
from knn_conformance.diagnosis.simulation import Simulation

# A hypothesis that reproduces none of this many smallest failures is not tried on the rest.
_FIRST_LOOK = 2
_MOST_FAILURES = 40
_MOST_PASSES = 200
_MOST_LARGE_PASSES = 40
# The simulation's ties and rounding are not quite the candidate's, so a few calls may go unexplained.
_SHARE_TO_REPRODUCE = 0.7
_SHARE_CONTRADICTED = 0.1
# The shortcuts that programs take only on large input. Any other must show in measured numbers.
_SWITCHED_ON_BY_SIZE = (Topic.EXPANDED, Topic.FLOAT32, Topic.TIES, Topic.SIZE, Topic.PRUNING)
_MOST_TAILORED_PASSES = 60
_LARGEST_PASS = 300_000
_SHARE_ROUNDED_APART = 0.05
_LEAST_SIZE = 5
_LEAST_PASSES = 8
_OF_A_TAIL = ("batch-tail-unfilled", "block-tail-unsearched")
_MOST_STEPS_CHECKED = 30_000_000
# A program may have a path of its own for these.
_PATHS = (
    *("when-metric", "when-power", "when-scales", "when-periodic", "when-weights", "when-average"),
    *("when-kernel", "when-sample-weights", "when-several-outputs"),
    *("when-one-dimension", "when-k-is-one", "when-multiple", "when-not-multiple"),
)

Scopes = tuple[Scope, ...]


@dataclass(frozen=True)
class Fit:
    hypothesis: Hypothesis
    reproduced: list[AnsweredCall]
    unexplained: list[AnsweredCall]
    contradictions: int
    scope: Scopes
    """The calls to which the mistake is confined, if it is."""

    @property
    def merit(self) -> float:
        return len(self.reproduced) - self.contradictions - (0.5 if self.scope else 0)

    @property
    def is_telling(self) -> bool:
        return any(each.is_telling for each in self.reproduced)

    @property
    def has_one_way(self) -> bool:
        """One simulation gives all the answers. With a choice for each call, a few would match by chance."""
        ways = self.hypothesis.ways
        return any(all(each.is_reproduced_by([way]) for each in self.reproduced) for way in ways)

    @property
    def is_complete(self) -> bool:
        return not (self.unexplained or self.contradictions)

    @property
    def is_final(self) -> bool:
        """No other sort of mistake can do better, or as well by chance."""
        is_distinctive = self.hypothesis.topic is not Topic.TOLERANCE  # Rounding merges the same near-ties.
        is_shown = sum(each.is_telling for each in self.reproduced) >= 3
        return self.is_complete and not self.scope and is_distinctive and is_shown

    def predicts(self, call: AnsweredCall) -> bool:
        """The candidate's answer, right or wrong, as far as that can be checked."""
        if call.is_open or not call.is_usable:
            return True
        check = call.is_reproduced_by if call.outcome.verdict.fails else call.is_consistent_with
        return check(_ways_shown(self.hypothesis, self.reproduced))

    def left_out_of(self, failed: Sequence[AnsweredCall]) -> list[AnsweredCall]:
        """The failures that the hypothesis is not true of, among those that it was not chosen by too."""
        ways, tried = self.hypothesis.ways, {*self.reproduced, *self.unexplained}
        left, unsure, steps = list(self.unexplained), [], 0
        for each in (each for each in failed if each not in tried):
            steps += each.steps * len(ways)
            if steps > _MOST_STEPS_CHECKED or not each.is_usable:
                unsure.append(each)
            elif not each.is_reproduced_by(ways):
                (unsure if each.is_open else left).append(each)
            each.release()
        if len(left) <= _SHARE_ROUNDED_APART * len(failed):
            # The mistake spoils these too, and its large numbers may round otherwise in the candidate.
            left = [each for each in left if each.is_consistent_with(ways)]
        # A failure that cannot be checked goes with those that it resembles.
        shown = {each.symptom.family for each in self.reproduced}
        theirs = list(scopes_around([each.traits for each in left])) if len(left) > _FIRST_LOOK else None
        return left + [
            each
            for each in unsure
            if theirs is not None and (each.symptom.family not in shown or within(theirs, each.traits))
        ]


def explain(
    hypotheses: Sequence[Hypothesis], failed: Sequence[AnsweredCall], passed: Sequence[AnsweredCall]
) -> list[Fit]:
    """The equally good best explanations, in the order given."""
    usable = [each for each in failed[:_MOST_FAILURES] if each.is_light and each.is_usable]
    if not usable:
        usable = [each for each in failed[: 4 * _FIRST_LOOK] if each.is_usable]
        hypotheses = [hypothesis for hypothesis in hypotheses if hypothesis.topic is Topic.SIZE]
    # The largest calls are what a mistake of size must get right too.
    light = [each for each in passed if each.is_light and not each.outcome.call.is_tailored]
    tailored = [each for each in passed if each.outcome.call.is_tailored and each.steps <= _LARGEST_PASS]
    passed = light[:_MOST_PASSES] + light[_MOST_PASSES:][-_MOST_LARGE_PASSES:]
    passed += tailored[:: -(len(tailored) // _MOST_TAILORED_PASSES + 1)]
    first_look = sorted(usable, key=lambda each: each.is_open)[:_FIRST_LOOK]
    around = list(scopes_around([each.traits for each in failed]))
    paths = [scope for scope in around if scope.code in _PATHS]
    options: list[Scopes] = [*combinations(paths, 1), *combinations(paths, 2)]
    large = (scope for scope in around if scope.code == "when-large" and scope.bound >= _LEAST_SIZE)
    sizes = [(size, *option) for size in large for option in [(), *options]]
    if len(passed) < _LEAST_PASSES:  # Then a block larger than any call would explain blank answers.
        hypotheses = [hypothesis for hypothesis in hypotheses if hypothesis.code not in _OF_A_TAIL]
    found: list[Fit] = []
    for hypothesis in hypotheses:
        if found and found[0].is_final and hypothesis.code != found[0].hypothesis.code:
            continue
        if any(each.is_reproduced_by(hypothesis.ways) for each in first_look):
            least = found[0].merit if found else 0
            is_testable = hypothesis.topic in _SWITCHED_ON_BY_SIZE or any(each.is_telling for each in usable)
            explanation = _tried(hypothesis, usable, passed, options + sizes * is_testable, least)
            if explanation and explanation.merit >= least:
                found = [*found, explanation] if explanation.merit == least else [explanation]
    return found


def _ways_shown(hypothesis: Hypothesis, reproduced: Sequence[AnsweredCall]) -> list[Simulation]:
    """A way to make the mistake that explains no failure must not excuse the passes."""
    return [way for way in hypothesis.ways if any(each.is_reproduced_by([way]) for each in reproduced)]


def _tried(
    hypothesis: Hypothesis,
    failed: Sequence[AnsweredCall],
    passed: Sequence[AnsweredCall],
    scopes: Sequence[Scopes],
    least_merit: float,
) -> Fit | None:
    """None as soon as it cannot succeed."""
    reproduced, unexplained = [], []
    for tried, each in enumerate(failed, start=1):
        if each.is_reproduced_by(hypothesis.ways):
            reproduced.append(each)
        elif not each.is_open:
            unexplained.append(each)
        attainable = len(reproduced) + len(failed) - tried
        if attainable < max(
            least_merit, len(failed) / 2, _SHARE_TO_REPRODUCE * (attainable + len(unexplained))
        ):
            return None

    ways = _ways_shown(hypothesis, reproduced)
    counts: dict[Scopes, int] = dict.fromkeys([(), *scopes], 0)
    for each in passed:
        around = [scope for scope in counts if within(scope, each.traits)]
        if around and each.is_usable and not each.is_open and not each.is_consistent_with(ways):
            for scope in around:
                counts[scope] += 1
                if counts[scope] > _SHARE_CONTRADICTED * len(reproduced):
                    del counts[scope]
    options = (Fit(hypothesis, reproduced, unexplained, count, scope) for scope, count in counts.items())
    return max(options, key=lambda option: option.merit, default=None)
