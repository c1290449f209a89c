"""Makes a history: a seeded walk of changes to an index, with queries near whatever has just changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.tailored.measuring import measured
from knn_conformance.guest.clouds import CLOUD, cloud_array
from knn_conformance.guest.number_types import HALVINGS, REAL
from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.numeric import Array, np
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import CREATE, OPERATIONS
from knn_reference.index import LARGEST_ID, LARGEST_TAG, Id
from knn_reference.metrics import parse_metric

FILTERS, REUSE = "filters", "reuse"
_COMMON_TAGS = (0, 0, 0, 0, 1, 1, 2, 3)
_RARE_TAGS = (5, 31, 32, 33, 64, 130, LARGEST_TAG)
_FAR_TAG, _UNUSED_TAG = 7, 9
_ODD_TEXT = (
    "0",
    "00",
    "a",
    "A",
    "a ",
    "é",
    "e\u0301",
    "it's",
    'say "a"',
    "1e3",
    "日本",
    "a\\b",
    "%",
    "null",
    "x" * 70,
)
_SHAPES: dict[str, tuple[str, ...]] = {"recall": ("uniform", "clusters"), "wide": ("uniform",)}
_POOL = 200
"""Queries in a call on which recall is judged."""


@dataclass(frozen=True)
class WalkPlan:
    theme: str
    metric: str
    dimensions: int
    rows: int
    """The index grows to about this many, and never beyond twice as many."""
    most_k: int
    ids: str
    features: tuple[str, ...]
    """The optional operations that it may use, and FILTERS and REUSE."""
    first_rows: int
    """The first `add` has at least this many, and nothing but `create` comes before it. 0 for no limit."""
    draw: int
    values: str = REAL
    boxed: bool = False


class Walk:
    def __init__(self, plan: WalkPlan, seed: int) -> None:
        self.plan, self.draw, self.calls = plan, Draw(seed), list[Call]()
        self._kind = metric_kind(plan.metric)
        shapes = _SHAPES.get(plan.theme, ("uniform", "clusters", "lattice", "lengths"))
        if plan.theme == "digits":  # One has long periods, and the other long coordinates at every width.
            shapes = (("fine", "jittered")[plan.draw % 2],)
        spare = 16 if plan.theme == "wide" else 400
        self._cloud = {"shape": self.draw.choice(shapes), "rows": 4 * plan.rows + spare, "queries": 0}
        self._cloud |= {"dimensions": plan.dimensions, "values": self._kind.coordinates, "seed": seed}
        self._cloud |= {"exponent": self.draw.choice((-9, -6))}
        if plan.values != REAL:  # Arrays cannot judge a history of subnormal float16s.
            self._cloud |= {"type": plan.values, "halvings": self.draw.choice(HALVINGS[:-1])}
        self._metric, self._cloud = measured(self._kind, self._cloud, plan.boxed)
        self._points: list[list[float]] = cloud_array({CLOUD: self._cloud, "part": "rows"}).tolist()
        self._taken = count()
        self._new_ids = self._ids()
        self.alive: dict[Id, tuple[list[float], int]] = {}
        self._gone: dict[Id, list[float]] = {}
        self._touched: list[list[float]] = []
        """Vectors that were added, moved from or removed lately."""
        self._last_query: Call | None = None
        self._call(CREATE, plan.dimensions, self._metric)

    def has(self, feature: str) -> bool:
        return feature in self.plan.features

    def _call(self, op: str, *args: Any) -> None:
        self.calls.append(Call(op, dict(zip(OPERATIONS[op].arguments, args, strict=True))))

    # What rows are made of

    def _ids(self) -> Iterator[Id]:
        if self.plan.ids == "text":
            yield from self.draw.shuffled(_ODD_TEXT)[: self.draw.below(len(_ODD_TEXT))]
            yield from map(self.draw.choice(("doc-{}", "{}0", "a-long-common-prefix/{:09}")).format, count(1))
        top = LARGEST_ID if self.plan.ids == "int64" else 2**31 - 1
        styles: list[Callable[[int], int]] = [
            lambda n: n,
            lambda n: 10 + n,
            lambda n: 10**6 - n,
            lambda n: n * 48271 % 2147483647,
            lambda n: n % 5 + (n // 5 << 16),  # Equal in their low bits.
            lambda n: n // 2 if n % 2 else top - n // 2,
        ]
        if self.plan.ids == "int64":
            styles += [lambda n: n % 3 + (n // 3 << 32), lambda n: 2**53 - 2 + n, lambda n: 2**31 - 2 + n]
        yield from map(self.draw.choice(styles), count())

    def _point(self) -> list[float]:
        return self._points[next(self._taken) % len(self._points)]

    def _spanning(self) -> list[list[float]]:
        """Both ends of each axis. A quantiser may clip what lies beyond the rows that it was trained on."""
        ends = np.min(self._points, axis=0), np.max(self._points, axis=0)
        return [list(self._kind.valid_point(row)) for end in ends for row in np.diag(end).tolist()]

    def _tag(self, point: Sequence[float]) -> int:
        if self.draw.one_in(12):
            return self.draw.choice(_RARE_TAGS)
        is_outlying = point[0] > self._points[0][0] and point[-1] > self._points[1][-1]
        return _FAR_TAG if is_outlying and self.draw.one_in(3) else self.draw.choice(_COMMON_TAGS)

    def _write(self, op: str, rows: dict[Id, tuple[list[float], int]]) -> None:
        if rows:
            self._touched += [self.alive[name][0] for name in rows if name in self.alive][:2]
            points, tags = map(list, zip(*rows.values(), strict=True))
            self._touched += [self.draw.choice(points), points[-1]]
            self.alive.update(rows)
            self._call(op, list(rows), points, tags)

    # Changes

    def add(self, wanted: int) -> None:
        rows, spanning = {}, self._spanning() if self.plan.first_rows and len(self.calls) == 1 else []
        for _ in range(min(wanted, max(2 * self.plan.rows, self.plan.first_rows) - len(self.alive))):
            is_copy = self._touched and self.plan.theme != "recall" and self.draw.one_in(15)
            point = self.draw.choice(self._touched) if is_copy else self._point()
            point = spanning.pop() if spanning else point
            rows[next(self._new_ids)] = point, self._tag(point)
        self._write("add", rows)

    def add_extremes(self) -> None:
        """Two opposite corners of the data, which fill any counter or sum."""
        ends = np.max(self._points, axis=0), np.min(self._points, axis=0)
        points = [list(self._kind.valid_point(end.tolist())) for end in ends]
        self._write("add", {next(self._new_ids): (point, 0) for point in points})

    def add_again(self, wanted: int) -> None:
        """Ids that were removed, with their old vectors or new ones."""
        room = 2 * self.plan.rows - len(self.alive)
        names = list(self._gone)[:: self.draw.choice((1, -1))][: min(wanted, max(room, 0))]
        points = [old if self.draw.one_in(4) else self._point() for old in map(self._gone.pop, names)]
        self._write(
            "add", {name: (point, self._tag(point)) for name, point in zip(names, points, strict=True)}
        )

    def remove(self, names: Sequence[Id]) -> None:
        if names:
            self._gone.update((name, self.alive.pop(name)[0]) for name in names)
            self._touched += [self._gone[names[0]], self._gone[self.draw.choice(names)]]
            self._call("remove", list(names))

    def update(self, names: Sequence[Id], what: str) -> None:
        rows = {}
        for name in names:
            point, tag = self.alive[name]
            point = self._point() if what in ("vector", "both") else point
            other = self.draw.choice([each for each in (0, 1, 2, _FAR_TAG, 33) if each != tag])
            rows[name] = point, other if what in ("tag", "both") else tag
        self._write("update", rows)

    def pick(self, which: str) -> list[Id]:
        """Rows that are alive."""
        names = list(self.alive)
        if not names:
            return []
        if which == "nearest":
            origin = self._last_query.written["z"][:1] if self._last_query else [self._point()]
            return [names[int(self._distances(origin, names).argmin())]]
        if which == "tagged":
            tag = self.alive[self.draw.choice(names)][1]
            return [name for name in names if self.alive[name][1] == tag]
        if which in ("few", "half", "most"):
            odds = {"few": 0, "half": 2, "most": 8}[which]
            some = [name for name in names if not self.draw.one_in(odds)] if odds else []
            chosen = some or list({self.draw.choice(names): None for _ in range(self.draw.between(1, 4))})
            return chosen[:: self.draw.choice((1, -1))]
        return {"first": names[:1], "last": names[-1:], "oldest": names[: len(names) // 2 + 1], "all": names}[
            which
        ]

    def maintain(self, op: str) -> None:
        for _ in range((1 + self.draw.one_in(4)) * self.has(op)):
            self._call(op)

    # Questions

    def look(self) -> None:
        """Query near what changed last, and perhaps again as before, under a filter, or by radius."""
        if self._last_query and self.draw.one_in(3):
            self.calls.append(self._last_query)
        z = [self._near(point) for point in self._touched[-4:]] + [
            self._point() for _ in range(self.draw.below(3))
        ]
        z = z or [self._point()]
        z = z[-1:] if self.draw.one_in(5) else z
        del self._touched[:-1]
        self.query(z, None)
        for _ in range(self.draw.below(3) if self.has(FILTERS) else 0):
            self.query(z, self._filter(), self.calls[-1].written["k"] if self.draw.one_in(2) else None)
        if self.has("within") and self.draw.one_in(2):
            where = self._filter() if self.has(FILTERS) and self.draw.one_in(2) else None
            self._call("within", z, self._radius(z), where)
        if self.has("count") and self.draw.one_in(2):
            self._call("count")

    def query(self, z: list[list[float]], where: Any, k: int | None = None) -> None:
        n = len(self.alive)
        every = (n, n + 3) if n <= 64 or self.draw.one_in(4) else (33,)
        self._call(
            "query",
            z,
            k or max(min(self.draw.choice((1, 1, 2, 3, 5, 10, *every)), self.plan.most_k), 1),
            where,
        )
        self._last_query = self.calls[-1]

    def list_all(self) -> None:
        """One query for every row, as far as the largest k allows."""
        self.query([self._point()], None, min(len(self.alive) + 1, self.plan.most_k))

    def pool(self, where: Any = None, near: Sequence[Id] = (), k: int = 10) -> None:
        """One call with enough queries to measure recall: among the rows, or close to those named."""
        z = [
            self._near(self.alive[self.draw.choice(near)][0]) if near else self._point() for _ in range(_POOL)
        ]
        self.query(z, where, min(1 if near else k, self.plan.most_k))

    def _near(self, point: list[float]) -> list[float]:
        """The point itself or, in more than one dimension, with one coordinate of another."""
        if len(point) == 1 or self.draw.one_in(2):
            return point
        axis = self.draw.below(len(point))
        return list(self._kind.valid_point([*point[:axis], self._point()[axis], *point[axis + 1 :]]))

    def _filter(self) -> dict[str, list[int]]:
        present = sorted({tag for _, tag in self.alive.values()}) or [0]
        lately = [tag for _, tag in list(self.alive.values())[-1:]]
        options: tuple[list[int], ...] = (
            [_UNUSED_TAG],
            [],
            [0],
            [_FAR_TAG],
            [0, 1, 2],
            present[::-1],
            present[1:],
            lately,
            [2, 1],
            [33],
        )
        return {
            "tags": self.draw.choice((*options, [self.draw.choice(present)], [self.draw.choice(present)]))
        }

    def _radius(self, z: list[list[float]]) -> float:
        """A float32 that lies well between two of the first query's distances."""
        levels = (
            np.unique(self._distances(z[:1], list(self.alive)).astype(np.float32))[:20] if self.alive else [1]
        )
        ends = [float(each) for each in (*levels, levels[-1] + abs(levels[-1]) + 1)]
        place = self.draw.below(len(ends) - 1)
        mantissa, exponent = np.frexp((ends[place] + ends[place + 1]) / 2)
        return float(np.ldexp(np.rint(mantissa * 2**12), exponent - 12))

    def _distances(self, z: list[list[float]], names: Sequence[Id]) -> Array:
        rows = np.array([self.alive[name][0] for name in names], float)
        return self._kind.plain(np.array(z, float), rows, parse_metric(self._metric))
