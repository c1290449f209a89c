"""The one result model: what a candidate replied, what the judge made of it, and a whole run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Protocol

from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Expectation
from knn_conformance.spec.operations import operations_of


class Verdict(StrEnum):
    PASS = "pass"
    ADMISSIBLE = "admissible"
    UNCLAIMED = "unclaimed"
    WRONG = "wrong"
    REFUSED = "refused"
    CRASH = "crash"
    TIMEOUT = "timeout"

    @property
    def is_right(self) -> bool:
        return self in (Verdict.PASS, Verdict.ADMISSIBLE)

    @property
    def fails(self) -> bool:
        return not self.is_right and self is not Verdict.UNCLAIMED


@dataclass(frozen=True)
class Reply:
    kind: Literal["result", "error", "crash", "timeout"]
    result: Any = None
    """Plain JSON values, with non-finite numbers decoded to floats."""
    message: str = ""
    traceback: str = ""
    stderr: str = ""
    changed: tuple[str, ...] = ()
    """Arguments that the call altered."""
    seconds: float = 0.0


class Candidate(Protocol):
    """A program under test, started and ready for calls."""

    @property
    def name(self) -> str: ...

    @property
    def declared(self) -> Mapping[str, Any]:
        """The declaration keys of its hello, unchecked."""

    @property
    def present(self) -> tuple[str, ...] | None:
        """The operations that it has, or None where it does not say."""

    def ask(self, call: Call, precision: str) -> Reply:
        """Make one call. A failure of the program is a Reply, never an exception."""

    def finish(self) -> str | None:
        """End the program, and say what is wrong if it sent more than its replies. `ask` starts it anew."""


class Flaw(NamedTuple):
    """One wrong part of an answer."""

    row: int | None
    """The query, point or frame. None where the flaw is in the answer as a whole."""
    part: str
    """shape, rows, order, distances, values, input, acceptance, or a field of an id-order answer."""
    size: float
    """How many rows are wrong, or how far the worst number is from its right value: infinite for NaN.

    It is 1 where nothing can be measured.
    """
    tolerance: float = 0.0
    """How far that number was allowed to be."""


@dataclass(frozen=True)
class Outcome:
    """The verdict on one call of a case."""

    case: Case
    index: int
    verdict: Verdict
    call: Call
    """As sent: rounded first for a float32 candidate."""
    detail: str = ""
    row: int | None = None
    """The first query, point or frame whose answer differs."""
    expectation: Expectation | None = None
    reply: Reply | None = None
    flaws: tuple[Flaw, ...] = ()
    """All that is wrong with a wrong answer. `detail` describes the first."""


class Statement(NamedTuple):
    """One part of a cause."""

    code: str
    """Stable, while the text may be reworded."""
    text: str


ANY_INPUT = "when-any-input"


@dataclass(frozen=True)
class Finding:
    """Failures that share a cause, smallest first. Until they are diagnosed, no part of it is known."""

    outcomes: tuple[Outcome, ...]
    cause: str | None = None
    """How, what and when, as one sentence."""
    would_pass: Mapping[str, Any] = field(default_factory=dict)
    """Declaration keys under which these calls pass."""
    shrunk: Outcome | None = None
    needs_history: bool = False
    """The smallest failure needs the cases before it."""
    what: Statement | None = None
    """What is wrong with the answers."""
    when: tuple[Statement, ...] = ()
    """The conditions that every failure meets, the most telling first, or else that there is none."""
    how: Statement | None = None
    """The mistake. It is stated only when a model or an experiment bears it out."""

    @property
    def code(self) -> str | None:
        """Of the part that says the most."""
        parts = (self.how, *self.when, self.what)
        return next((part.code for part in parts if part and part.code != ANY_INPUT), None)


@dataclass(frozen=True)
class Run:
    candidate: str
    declaration: Declaration
    outcomes: tuple[Outcome, ...]
    missing: tuple[str, ...] = ()
    """Claimed operations that the candidate lacks. They fail the run."""
    absent: tuple[str, ...] = ()
    """Other operations that it lacks."""
    stopped: str | None = None
    """Why the run ended before its last case."""
    seconds: float = 0.0
    findings: tuple[Finding, ...] = ()
    corpus: int | None = None
    """The corpus version that it is pinned to."""

    @property
    def present(self) -> list[str]:
        lacking = (*self.missing, *self.absent)
        return [name for name in operations_of(self.declaration.profile) if name not in lacking]

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(outcome.verdict for outcome in self.outcomes)

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.verdict.fails]

    @property
    def conforms(self) -> bool:
        return not (self.failures or self.missing or self.stopped)
