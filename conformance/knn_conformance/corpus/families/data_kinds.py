"""Kinds of random data, each of which tempts a program to a shortcut. Any of them can be had at any size."""

from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from knn_conformance.corpus.families.template import Template, recipe
from knn_conformance.guest.recipes import expand
from knn_reference import generic
from knn_reference.reals import nearest_double


@dataclass(frozen=True)
class DataKind:
    name: str
    hunts: str
    rows: dict[str, Any]
    """The keys of the rows' recipe."""
    queries: dict[str, Any] = field(default_factory=dict)
    """Those in which the queries' recipe differs."""
    has_ties: bool = False
    most_rows: int = 1100

    def template(self, rows: int, queries: int, k: int, seed: int) -> Template:
        rows = min(rows, self.most_rows)
        shared = {key: value for key, value in self.rows.items() if key != "set"}
        return Template(
            f"{self.name}-{rows}-k{k}",
            self.hunts,
            recipe(rows, **self.rows),
            recipe(queries, **shared | {"seed": seed} | self.queries),
            k,
            # Among tied rows, each further value of a target multiplies the admissible answers.
            y=recipe(rows, seed=7, levels=2 if self.has_ties else 99, offset=1),
            labels=recipe(rows, seed=8, levels=2 if self.has_ties else 3),
        )


def usual_distance(template: Template) -> float:
    """The second least distance from a middling query, to two digits."""
    found = generic.search(expand(template.z), expand(template.x), 24, template.metric, enumerated=False)
    seconds = [sorted(set(map(nearest_double, row)))[1] for row in found["distances"]]
    return float(f"{median_low(seconds):.1e}")


def _random(columns: int, levels: int, **keys: Any) -> dict[str, Any]:
    return {"columns": columns, "seed": 1, "levels": levels, **keys}


TIED_LINE = DataKind(
    "tied-line", "ties lost on a line", _random(1, 200), {"levels": 400, "step": 0.5}, has_ties=True
)
TIED_PLANE = DataKind(
    "tied-plane", "ties lost between cells", _random(2, 20), {"levels": 40, "step": 0.5}, has_ties=True
)
SIGNED = DataKind("signed", "a cell or a bound wrong below zero", _random(3, 2000, offset=-1000))
SORTED = DataKind(
    "sorted",
    "a wrong shortcut for sorted rows",
    {"columns": 1, "step": 3},
    {"levels": 400, "step": 3, "offset": -50.25},
)
BYTES = DataKind("bytes", "a narrow type for wide byte data", _random(40, 256), most_rows=300)
BITS = DataKind("bits", "a wrong shortcut for rows of bits", _random(70, 2), has_ties=True, most_rows=140)
FRACTIONS = DataKind(
    "fractions", "a bound that needs distances above 1", _random(9, 99, step=0.002), most_rows=300
)
TINY = DataKind("tiny", "an absolute tolerance on many rows", _random(2, 999, step=2**-40))
HUGE = DataKind(
    "huge-and-flat",
    "a finite marker, or a column of no extent",
    _random(2, 999, step=2**40, pad=3),
    {"columns": 3},
)
REMOTE = DataKind("remote", "digits lost far from the origin", _random(5, 999, offset=10**12), most_rows=300)
ON_ROWS = DataKind("on-rows", "a query on a row, among many", _random(2, 999), {"seed": 1})
ASKEW = DataKind("askew", "a bound that needs positive queries", _random(2, 999), {"offset": -500})
STRAGGLERS = DataKind(
    "stragglers",
    "a search that stops at a gap or an edge",
    _random(2, 999, set=[[9, [-3000, 2500]], [70, [2600, 2700]], [-2, [3900, -800]]]),
    {"levels": 7000, "offset": -3000},
)
