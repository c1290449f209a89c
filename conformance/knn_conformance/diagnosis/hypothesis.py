"""A mistake that a program might make, as the simulations that make it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from knn_conformance.diagnosis.cause import Keys
from knn_conformance.diagnosis.codes import TOPICS, Topic
from knn_conformance.diagnosis.simulation import Simulation
from knn_conformance.diagnosis.simulation_setup import SimulationSetup

Step = Callable[..., Any]
Mistakes = Mapping[str, Step | list[Step]]
"""For each code the mistaken step, or a list of the ways in which programs make that mistake."""

EPSILONS = (*(float(f"1e-{n}") for n in (*range(3, 17), 18, 20, 24, 30, 100, 300)), 2.0**-52, 2.0**-23)
DECIMALS = range(16)
SIZES = (10, 16, 20, 32, 50, 64, 100, 128, 250, 255, 256, 512, 1000, 1024)
BLOCKS = (32, 64, 100, 128, 256, 500, 512, 1000, 1024, 2048, 4096, 8192)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    code: str
    ways: list[Simulation]
    """Any of them may explain a call."""
    value: float | str | None = None
    """What tells it from the other hypotheses of its code."""
    declares: Keys | None = None

    @property
    def topic(self) -> Topic:
        return TOPICS[self.code]


Hypotheses = Iterator[Hypothesis]


def swapping(step: str, mistakes: Mistakes, declares: Keys | None = None) -> Hypotheses:
    """A hypothesis for each mistake, which takes the place of that step of the simulation."""
    for code, ways in mistakes.items():
        yield Hypothesis(code, [_with_step(step, way) for way in _listed(ways)], declares=declares)


def swapping_for(values: Iterable[float | str], step: str, mistakes: Mistakes) -> Hypotheses:
    """The same for each of the values, which a mistaken step gets as its first argument."""
    for code, ways in mistakes.items():
        for value in values:
            yield Hypothesis(code, [_with_step(step, partial(way, value)) for way in _listed(ways)], value)


def following(code: str, key: str, rule: str, value: float | None = None) -> Hypothesis:
    """The program follows another convention than the declared one."""
    changes: dict[str, Any] = {key: rule}

    def read(s: SimulationSetup) -> SimulationSetup:
        return replace(s, **changes)

    return Hypothesis(code, [Simulation(read=read)], value, changes)


def _with_step(name: str, step: Any) -> Simulation:
    return Simulation(**{name: step})


def _listed(ways: Step | list[Step]) -> list[Step]:
    return ways if isinstance(ways, list) else [ways]
