"""The mistake behind some failures, and the sentence that states their cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from knn_conformance.diagnosis.codes import SENTENCES, TOPICS, Topic
from knn_conformance.results import ANY_INPUT, Statement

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

    @property
    def statement(self) -> Statement:
        return Statement(self.code, self.sentence)


def sentence_of(what: Statement, when: Sequence[Statement], how: Statement | None) -> str:
    conditions = ", and ".join(each.text for each in when)
    observed = f"{what.text}, {'' if when[0].code == ANY_INPUT else 'seen only '}{conditions}"
    return f"{how.text}; {observed}" if how else observed
