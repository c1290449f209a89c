"""What a declaration key is: its values, the calls that it affects, and how it is probed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.spec.cases import Call
from knn_conformance.spec.names import value_named
from knn_conformance.spec.operations import PROFILES, Role
from knn_conformance.spec.spans import span_of, spelt, with_spans

_LONGEST_SPAN = 100_000


class Purpose(Enum):
    """What a key is for, which is also how `probe` finds its value."""

    PROFILE = auto()
    CLAIM = auto()
    """It adds calls. Each value is tried, and holds if its calls are answered rightly."""
    LIMIT = auto()
    """It leaves out calls above or beside a size. Refusals can suggest it, but only the user confirms it."""
    FORM = auto()
    """It says in what form an input arrives. Calls are put into that form."""
    ROUNDING = auto()
    """It says how far rounding may move an answer. The strictest value that fits is taken."""
    RULE = auto()
    """It chooses among answers that the profile leaves open. Each value is tried on calls that it affects."""
    APPROXIMATION = auto()
    """It excuses errors that a program makes on purpose. Only the user can say so."""
    GUARD = auto()
    """A rule with a constant, which has to be measured."""


def _every_call(call: Call) -> bool:
    return True


def _never(call: Call, old: Any, new: Any) -> bool:
    return False


def _no_call(call: Call, value: Any) -> None:
    return None


@dataclass(frozen=True)
class Key:
    name: str
    help: str
    kind: Literal["choice", "choices", "count", "counts", "switch", "share"]
    purpose: Purpose
    values: tuple[str, ...] = ()
    """A value that ends in `:EPS` takes a positive number there, and `LOW-HIGH` stands for a range."""
    profiles: tuple[str, ...] = PROFILES
    """Those that leave it to the candidate."""
    excludes: Callable[[Call, Any], str | None] = _no_call
    """Why a call is not asked under a value, if it is not."""
    affects: Callable[[Call], bool] = _every_call
    """Whether the value can change the call's answer. Where it can, a stored answer is derived anew."""
    spares: Callable[[Call, Any, Any], bool] = _never
    """Whether, of the calls that it affects, this one has the same answer under these two values."""
    keeps_passes: tuple[tuple[str, str], ...] = ()
    """Changes of value under which an answer that passed still does."""
    most: float = 1
    """For a share."""
    role: Role | None = None
    """The argument whose values it lists."""
    by_strictness: tuple[str, ...] = ()
    """For a choice without a constant: its values, from the one that asks the most to the least."""

    @property
    def selects_calls(self) -> bool:
        """It decides which calls are asked, and changes no answer."""
        return self.purpose in (Purpose.PROFILE, Purpose.CLAIM, Purpose.LIMIT)

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def parse(self, value: object) -> Any:
        """Read a value as a flag, a settings file or a hello spells it."""
        if self.kind == "switch":
            if str(value).lower() not in ("true", "false"):
                raise unknown(f"value of {self.name}", value, ("false", "true"))
            return str(value).lower() == "true"
        if self.kind == "share":
            if not 0 < _number(value) <= self.most:
                raise KnncheckError(
                    f"{self.name} takes a number above 0 and up to {self.most:g}, not {value!r}"
                )
            return _number(value)
        parse_one = self._count if self.kind in ("count", "counts") else self._choice
        if self.kind in ("choice", "count"):
            return parse_one(value)
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        if self.kind == "counts":
            items = [each for item in items for each in self._counts(item)]
        if not items and self.name != "operations":
            raise KnncheckError(f"{self.name} is an empty list, which no case can meet")
        return tuple(dict.fromkeys(parse_one(item) for item in items))

    def written(self, value: Any) -> Any:
        """A parsed value as briefly as flags and settings can spell it."""
        return with_spans(value) if self.kind == "counts" else value

    def _counts(self, value: object) -> Iterable[object]:
        span = span_of(value)
        if span and len(span) > _LONGEST_SPAN:
            raise KnncheckError(f"{self.name} {value} spans more than {_LONGEST_SPAN:,} numbers")
        return span or [value]

    def _count(self, value: object) -> int | str:
        if (word := str(value).replace(" ", "")) in self.values:
            return word
        number = _number(value)
        if not (number >= 1 and number.is_integer()):
            raise KnncheckError(f"{self.name} takes whole numbers from 1 up, not {value!r}")
        return int(number)

    def _choice(self, value: object) -> str:
        if "LOW-HIGH" in self.values and (span := span_of(value)):
            if max(-span[0], span[-1]) >= 2**53:
                raise KnncheckError(f"{self.name} {value} reaches 2^53, which no case does")
            return spelt(span)
        rule, _, epsilon = str(value).partition(":")
        if f"{rule}:EPS" in self.values:
            if not 0 < _number(epsilon) < math.inf:
                raise KnncheckError(f"{self.name} {value!r} needs a positive number, as in {rule}:1e-12")
            return f"{rule}:{float(epsilon)!r}"
        if str(value).upper() == "LOW-HIGH":
            raise unknown(f"value of {self.name}", value, self.values)
        return value_named(self.name, value, self.values)


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan
