"""What a probe finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from knn_conformance.results import Outcome, Run
from knn_conformance.spec.declaration import Declaration


class Status(StrEnum):
    FOUND = "found"
    UNOBSERVED = "unobserved"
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
    observations: Sequence[Observation]
    calls: int
    """How many calls were made to find the keys."""
    fixtures: Run
    """The fixtures under the declaration. They may have loosened it."""
    fresh: Run
    """Cases that had no part in finding it."""
    seconds: float

    @property
    def fits(self) -> bool:
        unfit = any(each.status is Status.NOTHING_FITS for each in self.observations)
        return self.fixtures.conforms and self.fresh.conforms and not unfit
