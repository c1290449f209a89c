"""What every report is made from: a run, and what the gate knows about it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from glob import escape
from itertools import zip_longest

from knn_conformance.judge.evidence import Evidence, evidence_of
from knn_conformance.results import Finding, Outcome, Run, Verdict
from knn_conformance.spec.sizes import bulk_of, sizes_of

# The working of a call costs about one step for each coordinate difference.
_STEPS_FOR_EXAMPLES = 3_000_000


@dataclass(frozen=True)
class Report:
    run: Run
    command: tuple[str, ...] = ()
    """The words that rerun it, from `knncheck` on, without --only. Empty where no command does."""
    known: Mapping[tuple[str, int], str] = field(default_factory=dict)
    """The reason for each failure that the gate expects, by case id and call index."""
    problems: tuple[str, ...] = ()
    """What else fails the gate, such as an unexpected pass."""

    @property
    def passed(self) -> bool:
        return not (self.failures or self.problems or self.run.missing or self.run.stopped)

    def known_reason(self, outcome: Outcome) -> str | None:
        return self.known.get(key_of(outcome)) if outcome.verdict.fails else None

    @cached_property
    def failures(self) -> list[Outcome]:
        """The failures that the gate does not expect."""
        return [outcome for outcome in self.run.failures if key_of(outcome) not in self.known]

    @cached_property
    def known_failures(self) -> list[Outcome]:
        return [outcome for outcome in self.run.failures if key_of(outcome) in self.known]

    @cached_property
    def findings(self) -> list[Finding]:
        """`failures` in the run's groups. Any that no group holds are grouped by operation and verdict."""
        ungrouped = {key_of(outcome): outcome for outcome in self.failures}
        findings = []
        for finding in self.run.findings:
            outcomes = tuple(outcome for outcome in finding.outcomes if ungrouped.pop(key_of(outcome), None))
            if outcomes:
                findings.append(replace(finding, outcomes=outcomes))
        groups: dict[tuple[str, Verdict], list[Outcome]] = {}
        for outcome in ungrouped.values():
            groups.setdefault((outcome.call.op, outcome.verdict), []).append(outcome)
        return findings + [Finding(tuple(sorted(group, key=_size))) for group in groups.values()]

    def finding_of(self, outcome: Outcome) -> Finding:
        return self.findings[self.finding_numbers[key_of(outcome)]]

    @cached_property
    def finding_numbers(self) -> dict[tuple[str, int], int]:
        findings = enumerate(self.findings)
        return {key_of(outcome): number for number, finding in findings for outcome in finding.outcomes}

    def examples(self, most: int, family: str | None = None) -> set[tuple[str, int]]:
        """The failures to explain in full: each finding's smallest, then its next, and so on."""
        chosen: set[tuple[str, int]] = set()
        steps = 0
        groups = ([o for o in each.outcomes if family in (None, o.case.family)] for each in self.findings)
        for turn, outcomes in enumerate(zip_longest(*groups)):
            for outcome in filter(None, outcomes):
                if len(chosen) < most and (turn == 0 or steps + _steps(outcome) <= _STEPS_FOR_EXAMPLES):
                    chosen.add(key_of(outcome))
                    steps += _steps(outcome)
        return chosen

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_of(self.run.declaration, self.run.outcomes)

    @property
    def bounded(self) -> int:
        return sum(map(is_bounded, self.run.outcomes))

    @property
    def unclaimed(self) -> Counter[str]:
        """How many calls were outside the declaration, by reason."""
        return Counter(each.detail for each in self.run.outcomes if each.verdict is Verdict.UNCLAIMED)

    def again(self, outcome: Outcome) -> tuple[str, ...]:
        """The words that rerun one case, or all of them where it fails only after others."""
        if key_of(outcome) in self.finding_numbers and self.finding_of(outcome).needs_history:
            return self.command
        return (*self.command, "--only", escape(outcome.case.id)) if self.command else ()

    def snippet(self, outcome: Outcome) -> tuple[str, ...]:
        """The words that print a script to reproduce one case."""
        if self.command[1:2] != ("run",):
            return ()
        return (self.command[0], "show", outcome.case.id, *self.command[2:], "--snippet")


def is_bounded(outcome: Outcome) -> bool:
    """Whether the call was judged against sound bounds, not a list of every admissible answer."""
    return outcome.verdict is not Verdict.UNCLAIMED and (outcome.expectation or {}).get("bounded", False)


def key_of(outcome: Outcome) -> tuple[str, int]:
    """What tells a call from every other in its run."""
    return outcome.case.id, outcome.index


def _steps(outcome: Outcome) -> int:
    sizes = sizes_of(outcome.call)
    rows = sizes.get("rows", 1)
    # A tailored call's input is made anew, with all its queries.
    queries = sizes.get("queries", 0) if outcome.call.is_tailored else 0
    return (rows + queries) * sizes.get("dimensions", 1) * (rows if outcome.call.operation.is_within else 1)


def _size(outcome: Outcome) -> int:
    return bulk_of(outcome.call)
