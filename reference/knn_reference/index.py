"""The index profile: rows come, change and go, and a query is generic's search of those that are alive."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from knn_reference import arguments, generic
from knn_reference.arguments import MalformedInput, Vector
from knn_reference.metrics import parse_metric

Id = int | str
LARGEST_ID = 2**63 - 1
LARGEST_TAG = 255


class TaggedPoint(NamedTuple):
    point: Vector
    tag: int


class Index:
    """`create` constructs it, and the other operations are its methods."""

    def __init__(self, dimensions: Any, metric: Any) -> None:
        self.dimensions = arguments.whole(dimensions, "dimensions", 1)
        self.metric, self._measure = metric, parse_metric(metric)
        if self._measure.is_given or self._measure.scales:
            raise MalformedInput("metric", "of an index measures points, and has no scales")
        self._measure.require_width(self.dimensions, "a point")
        self.rows: dict[Id, TaggedPoint] = {}
        """Those that are alive, in the order in which they were added."""

    def add(self, ids: Any, x: Any, tags: Any) -> None:
        self.rows.update(self._read_rows(self._read_ids(ids, alive=False), x, tags))

    def update(self, ids: Any, x: Any, tags: Any) -> None:
        self.rows.update(self._read_rows(self._read_ids(ids, alive=True), x, tags))

    def remove(self, ids: Any) -> None:
        for name in self._read_ids(ids, alive=True):
            del self.rows[name]

    def reload(self) -> None:
        """It changes no answer."""

    def compact(self) -> None:
        """It changes no answer."""

    def count(self) -> int:
        return len(self.rows)

    def query(self, z: Any, k: Any, where: Any = None) -> generic.Found:
        return self._selected(generic.search, z, arguments.whole(k, "k", 1), where)

    def within(self, z: Any, r: Any, where: Any = None) -> generic.Found:
        return self._selected(generic.radius, z, arguments.number(r, "r"), where)

    def matching(self, where: Any) -> list[Id]:
        if where is None:
            return list(self.rows)
        tags = arguments.record(where, "where", ["tags"])["tags"]
        if not isinstance(tags, list):
            raise MalformedInput("where.tags", "must be a list")
        wanted = set(_read_tags(tags, "where.tags"))
        return [name for name, row in self.rows.items() if row.tag in wanted]

    def read_points(self, points: Any, name: str) -> Sequence[Vector]:
        matrix = arguments.matrix(points, name)
        if len(matrix[0]) != self.dimensions:
            raise MalformedInput(f"{name}[0]", f"has {len(matrix[0])} entries, not {self.dimensions}")
        self._measure.require_valid(matrix, name)
        return matrix

    def _selected(
        self, select: Callable[..., generic.Found], z: Any, size: float, where: Any
    ) -> generic.Found:
        queries, ids = self.read_points(z, "z"), self.matching(where)
        if not ids:
            return {"ids": [[] for _ in queries], "distances": [[] for _ in queries]}
        found = select(queries, [self.rows[name].point for name in ids], size, self.metric)
        return {
            "ids": [[ids[row] for row in rows] for rows in found["indices"]],
            "distances": found["distances"],
        }

    def _read_ids(self, ids: Any, alive: bool) -> Sequence[Id]:
        listed = arguments.items(ids, "ids")
        seen: set[Id] = set()
        for place, name in enumerate(listed):
            if not (isinstance(name, str) or (type(name) is int and 0 <= name <= LARGEST_ID)):
                raise MalformedInput(f"ids[{place}]", "must be text, or a whole number from 0 to 2^63 - 1")
            if type(name) is not type(next(iter(self.rows), listed[0])):
                raise MalformedInput(f"ids[{place}]", "mixes text with numbers in one index")
            if name in seen or (name in self.rows) != alive:
                state = "comes twice" if name in seen else "is not alive" if alive else "is alive already"
                raise MalformedInput(f"ids[{place}]", state)
            seen.add(name)
        return listed

    def _read_rows(self, ids: Sequence[Id], x: Any, tags: Any) -> dict[Id, TaggedPoint]:
        points, checked = self.read_points(x, "x"), _read_tags(arguments.items(tags, "tags"), "tags")
        arguments.require_length(points, "x", len(ids), "ids")
        arguments.require_length(checked, "tags", len(ids), "ids")
        return dict(zip(ids, map(TaggedPoint, points, checked), strict=True))


def _read_tags(tags: Sequence[Any], name: str) -> Sequence[int]:
    if all(type(tag) is int and 0 <= tag <= LARGEST_TAG for tag in tags):
        return tags
    return [arguments.whole(tag, f"{name}[{place}]", 0, LARGEST_TAG) for place, tag in enumerate(tags)]
