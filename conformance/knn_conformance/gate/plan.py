"""One candidate and everything that the flags and settings say about judging it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from knn_conformance.command_lines import join_command
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.guest import starters
from knn_conformance.paths import relative
from knn_conformance.spec.cases import CORPUS_VERSION
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import GENERIC, PROFILES
from knn_conformance.transport.launch import Launch, command_launch, module_launch
from knn_conformance.transport.session import START_TIMEOUT, Session

GUEST = Path(__file__).parent.parent / "guest"
EXAMPLES = {"numpy": "python", "node": "node"}
PACKAGED = "@packaged"
"""Stands for the packaged corpus in a list of fixture paths."""


@dataclass(frozen=True)
class Source:
    """Where a candidate comes from."""

    kind: str
    """module, cmd, adapter or example."""
    value: str
    folder: Path | None = None
    """Where it runs: the folder of the settings file that names it, or else the current one."""

    @property
    def words(self) -> tuple[str, ...]:
        if self.kind != "module":
            return (f"--{self.kind}", self.value)
        if self.folder and os.path.exists(self.folder / self.value):  # noqa: PTH110 (never raises)
            return (relative(self.folder / self.value),)
        return (self.value,)


@dataclass(frozen=True)
class Plan:
    source: Source
    name: str | None = None
    """Its name in the settings."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Declaration keys that override the candidate's own."""
    python: str | None = None
    timeout: float | None = None
    start_timeout: float = START_TIMEOUT
    fixtures: tuple[str, ...] = (PACKAGED,)
    known_failures: Path | None = None
    corpus: int | None = None
    deep: bool = False
    words: tuple[str, ...] = ()
    """What names this candidate again on a command line, with the flags that change its behaviour."""

    @property
    def launch(self) -> Launch:
        kind, value, folder = self.source.kind, self.source.value, self.source.folder
        if kind == "module":
            return module_launch(value, self.python, folder)
        if kind == "cmd":
            return command_launch(value, folder)
        if kind == "adapter":
            from knn_conformance.transport.adapters import adapter_launch

            return adapter_launch(value, self.python)
        path = _example_path(value, self.keys.get("profile"))
        if path.suffix == ".py":
            return replace(module_launch(path, self.python), name=f"the {value} example")
        return replace(command_launch(join_command(["node", str(path)])), name=f"the {value} example")


@dataclass(frozen=True)
class Started:
    """A candidate that is ready for calls."""

    candidate: Session
    declaration: Declaration
    plan: Plan

    @property
    def words(self) -> tuple[str, ...]:
        return self.plan.words


@contextmanager
def start(
    plan: Plan, trace: TextIO | None = None, meanwhile: Callable[[], object] | None = None
) -> Iterator[Started]:
    """Run the candidate for the length of the block. `meanwhile` is work to do while it starts up."""
    session = Session(plan.launch, timeout=plan.timeout, start_timeout=plan.start_timeout, trace=trace)
    with session:
        from knn_conformance.judge.runner import declaration_of  # Also while the child starts.

        if meanwhile:
            meanwhile()
        yield Started(session, _within_pin(declaration_of(session, plan.keys), plan), plan)


def _within_pin(declaration: Declaration, plan: Plan) -> Declaration:
    """Our own adapters and examples claim more with each release. A pin holds back those claims too."""
    is_ours = plan.source.kind in ("adapter", "example") and plan.keys.get("metrics") is None
    if not is_ours or declaration.profile != GENERIC or plan.corpus in (None, CORPUS_VERSION):
        return declaration
    from knn_conformance.corpus.files import load_cases

    pinned = (case for case in load_cases([], GENERIC) if case.since <= (plan.corpus or 0))
    asked = {call.metric.get("name") for case in pinned for call in case.calls}
    return declaration.replace(metrics=[name for name in declaration.metrics if name in asked] or None)


def _example_path(example: str, profile: str | None) -> Path:
    if example not in EXAMPLES:
        raise unknown("example", example, EXAMPLES)
    if profile is None:
        raise KnncheckError("an example needs a profile", f"pass --profile with one of {', '.join(PROFILES)}")
    return starters.FOLDER / starters.STARTER_FILES[EXAMPLES[example]][profile][0]
