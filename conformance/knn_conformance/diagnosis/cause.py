"""A cause as it is stated of some failures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from knn_conformance.diagnosis.codes import SENTENCES, TOPICS, Topic
from knn_conformance.diagnosis.scopes import Scope

Keys = Mapping[str, str | int]
"""Declaration keys with their values."""


@dataclass(frozen=True)
class Cause:
    """Two causes are the same if their codes and details are."""

    code: str
    detail: str = ""
    """Fills the gap in the code's sentence."""
    declares: Keys | None = field(default=None, compare=False)
    """Keys under which the mistake would be a convention."""
    scope: Scope | None = field(default=None, compare=False)
    rival: "Cause | None" = None
    """Another mistake that gives the same answers."""

    @property
    def topic(self) -> Topic:
        return TOPICS[self.code]

    @property
    def sentence(self) -> str:
        own = SENTENCES[self.code].format(
            self.detail, s="" if self.detail.endswith(" 1") or self.detail == "1" else "s"
        )
        return f"{own}; or, with the same answers, {self.rival.sentence}" if self.rival else own
