"""Whether failures come from state that earlier calls left behind. Asking again in a new process tells."""

from collections.abc import Mapping, Sequence

from knn_conformance.judge.compare import compare
from knn_conformance.results import Candidate, Outcome
from knn_conformance.spec.declaration import Declaration

# A program whose answers vary at random could pass once by luck.
_REPEATS = 3


def stale_operations(
    failed: Mapping[str, Sequence[Outcome]], candidate: Candidate, declaration: Declaration
) -> set[str]:
    """The operations whose smallest failures pass when they are asked first."""

    def passes(outcome: Outcome, restart: bool) -> bool:
        if restart:
            candidate.finish()
        reply = candidate.ask(outcome.call, declaration.precision)
        return not compare(outcome.call, outcome.expectation or {}, reply, declaration).verdict.fails

    def passes_alone(outcome: Outcome) -> bool:
        return passes(outcome, restart=True)

    # One restart serves a first look at every operation, and clears most programs.
    smallest = [outcomes[0] for outcomes in failed.values()]
    suspect = next((o for place, o in enumerate(smallest) if passes(o, restart=place == 0)), None)
    if suspect is None or not all(passes_alone(suspect) for _ in range(_REPEATS)):
        return set()
    return {name for name, outcomes in failed.items() if all(map(passes_alone, (outcomes[0], outcomes[-1])))}
