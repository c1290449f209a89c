"""A fault: one of the base programs, with one step replaced by a function whose docstring is the mistake."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType

from faults.programs import PROGRAMS


@dataclass(frozen=True)
class Fault:
    id: str
    """PROFILE/NAME, then the operation if it offers only one."""
    base: type
    step: str | None
    """None if only the declaration is wrong."""
    replacement: Callable
    declared: dict
    causes: frozenset[str]
    """The codes of the causes that are true of it. They are model-labelled."""

    @property
    def topic(self):
        return self.replacement.__module__.rpartition(".")[2]

    @property
    def mistake(self):
        return inspect.getdoc(self.replacement).partition("\n")[0]

    def program(self, **declared):
        program = self.base(**self.declared | declared)
        program.right = self.base()
        if self.step:
            setattr(program, self.step, MethodType(self.replacement, program))
        return program


def fault(*targets, causes="", only=None, each_alone="", **declared):
    """Registers a function as a fault of each program that has one of the target steps.

    `causes` lists the true codes from `diagnosis/codes.py`. Any other that is named counts as false.
    A target that is a program has no step replaced. `only` names the one program to use, for a shared step.
    `each_alone` lists operations: each gets a program that offers no other, so its own cases must catch it.
    The remaining keywords are declaration keys.
    """

    def register(function):
        name = function.__name__.replace("_", "-")
        listed = vars(function).setdefault("faults", [])
        for base in [only] if only else PROGRAMS:
            for target in targets:
                step = None if target is base else target.__name__
                if step and getattr(base, step, None) is not target:
                    continue
                for operation in each_alone.split() or [None]:
                    path = "/".join(filter(None, [base.profile, name, operation]))
                    keys = declared | ({"operations": operation} if operation else {})
                    listed.append(Fault(path, base, step, function, keys, frozenset(causes.split())))
        if not listed:
            raise ValueError(f"{name} applies to no program")
        return function

    return register
