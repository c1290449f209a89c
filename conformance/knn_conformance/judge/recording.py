"""Keeps a candidate's replies, so that a run that is cut short at any point can still be judged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from knn_conformance.judge.runner import run_cases
from knn_conformance.results import Candidate, Reply, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import Declaration


class Recording:
    """A `results.Candidate` that passes calls on, and records them until it is first finished."""

    def __init__(self, candidate: Candidate) -> None:
        self._candidate = candidate
        self.name, self.declared, self.present = candidate.name, candidate.declared, candidate.present
        self._replies: list[Reply] = []
        self._complaints: list[str | None] = []

    def ask(self, call: Call, precision: str) -> Reply:
        reply = self._candidate.ask(call, precision)
        if not self._complaints:
            self._replies.append(reply)
        return reply

    def finish(self) -> str | None:
        self._complaints.append(self._candidate.finish())
        return self._complaints[-1]

    def judged(self, declaration: Declaration, answered: Sequence[Case]) -> Run:
        """The run of the first cases that were asked. The candidate is not asked again."""
        complaint = self._complaints[0] if self._complaints else None
        playback = _Playback(self.name, self.declared, self.present, iter(self._replies), complaint)
        return run_cases(playback, declaration, answered)


@dataclass(frozen=True)
class _Playback:
    name: str
    declared: Mapping[str, Any]
    present: tuple[str, ...] | None
    replies: Iterator[Reply]
    complaint: str | None

    def ask(self, call: Call, precision: str) -> Reply:
        return next(self.replies)

    def finish(self) -> str | None:
        return self.complaint
