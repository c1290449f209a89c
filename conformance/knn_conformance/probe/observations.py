"""What a probe finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from knn_conformance.results import Outcome, Run
from knn_conformance.spec.declaration import Declaration


class Status(StrEnum):
    FOUND = "found"
    UNOBSERVED = "unobserved"
    UNCONFIRMED = "unconfirmed"
    """The value would excuse what may be a fault, so only the user can declare it."""
    NOTHING_FITS = "nothing-fits"


@dataclass(frozen=True)
class KeyEvidence:
    text: str
    example: Outcome | None = None
    """A call that failed, where the text rules a value out."""


@dataclass(frozen=True)
class Observation:
    """What is known of one key. Its value is in the declaration."""

    key: str
    status: Status
    evidence: Sequence[KeyEvidence]
    looser: Sequence[str] = ()
    """Other values that fit the same calls, strictest first."""


@dataclass(frozen=True)
class ProbeResult:
    candidate: str
    declaration: Declaration
    """It has none of the unconfirmed values."""
    unconfirmed: Mapping[str, Any]
    observations: Sequence[Observation]
    calls: int
    """How many calls were made to find the keys."""
    runs: Mapping[str, Run]
    """The experiments, the fixtures and fresh cases, under the declaration and the unconfirmed values."""
    seconds: float

    @property
    def keys(self) -> dict[str, Any]:
        """The keys to pin. An unconfirmed one is left for the user to add."""
        return {
            key: value for key, value in self.declaration.as_dict().items() if key not in self.unconfirmed
        }

    @property
    def has_fault(self) -> bool:
        unfit = any(each.status is Status.NOTHING_FITS for each in self.observations)
        return unfit or any(run.failures or run.stopped for run in self.runs.values())

    @property
    def fits(self) -> bool:
        return not (self.has_fault or self.unconfirmed)
