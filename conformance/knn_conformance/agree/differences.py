"""What a comparison of candidates finds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from knn_conformance.judge.evidence import Evidence
from knn_conformance.results import Finding, Outcome, Run

Pair = tuple[int, int]
Outcomes = Mapping[int, Outcome]
"""One call's outcome for each candidate that was asked it, by the candidate's place."""


class Relation(StrEnum):
    """How two answers to one call stand to each other."""

    IDENTICAL = "identical"
    ALLOWED = "allowed"
    CONVENTION = "convention"
    WRONG = "wrong"


Relatedness = tuple[Relation, tuple[str, ...]]
"""A relation, with the reasons for it."""
CallKey = tuple[str, int]


@dataclass(frozen=True)
class DifferenceGroup:
    """Calls that differ for one reason, smallest first."""

    kind: Relation
    calls: Sequence[Outcomes]
    candidates: tuple[int, ...]
    """Those that are wrong or, where none is, those that differ."""
    reasons: tuple[str, ...] = ()
    """The keys of a convention, or what allows the difference: tie, rounding or refusal."""
    finding: Finding | None = None
    """The diagnosis of the first wrong candidate."""
    alike: int = 0
    """On how many of the calls two candidates give the same wrong answer."""


@dataclass(frozen=True)
class Agreement:
    runs: Sequence[Run]
    pairs: Mapping[Pair, Counter[Relation]]
    groups: Sequence[DifferenceGroup]
    evidence: Mapping[Pair, Evidence]
    """The calls that both were asked, for each pair whose claims overlap."""
    must_be_identical: bool = False

    def fails(self, group: DifferenceGroup) -> bool:
        return group.kind is Relation.WRONG or self.must_be_identical

    @property
    def passed(self) -> bool:
        return all(run.conforms for run in self.runs) and not any(map(self.fails, self.groups))
