"""A correct id-order program. Any exception is a refusal, so its checks carry no messages."""

import math
from collections import Counter

import numpy as np

from faults.programs.program import Program

STOPS = ({"x": -1.5, "y": 0}, {"x": 0, "y": 0}, {"x": 1.5, "y": 0})


def require(condition):
    if not condition:
        raise ValueError("malformed input")


def code_units(text):
    return text.encode("utf-16-be", "surrogatepass")


def position(row):
    return row["x"], row["y"]


class IdOrder(Program):
    profile = "id-order"

    def number(self, value):
        require(type(value) in (int, float) and math.isfinite(value))
        return float(value)

    def vector(self, values):
        require(isinstance(values, list) and 1 <= len(values) <= 32)
        return [self.number(value) for value in values]

    def fields(self, record, *names):
        require(isinstance(record, dict))
        return [record[name] for name in names]

    def power(self, metric, p):
        require(1 <= self.number(p) <= 8)
        return {"L1": 1, "L2": 2, "Lp": float(p)}[metric]

    def scales(self, values, a, b):
        scales = self.vector(values)
        require(len(scales) == len(a) and min(scales) > 0)
        return scales

    def gaps(self, a, b, scales):
        return np.abs(np.subtract(a, b)) / scales

    def unit(self, widest, power):
        """In units of the widest gap, no power overflows and none that matters underflows."""
        return widest or 1.0

    def norm(self, gaps, power):
        unit = self.unit(self.number(float(gaps.max())), power)
        return self.number(unit * float(np.linalg.norm(gaps / unit, power)))

    def distance(self, a, b, metric, p, scales):
        a, b = self.vector(a), self.vector(b)
        require(len(a) == len(b))
        return self.norm(self.gaps(a, b, self.scales(scales, a, b)), self.power(metric, p))

    def is_blank(self, name):
        return not name.strip()

    def category(self, value):
        require(value in ("A", "B"))
        return value

    def numbers(self, x, y, target):
        return {"x": self.number(x), "y": self.number(y), "target": self.number(target)}

    def sample(self, record):
        name, category, *numbers = self.fields(record, "id", "category", "x", "y", "target")
        require(isinstance(name, str) and not self.is_blank(name))
        return {**record, "category": self.category(category), **self.numbers(*numbers)}

    def allows_count(self, n):
        return 1 <= n <= 32

    def are_unique(self, names):
        return len(set(names)) == len(names)

    def samples(self, records):
        require(isinstance(records, list) and self.allows_count(len(records)))
        rows = [self.sample(record) for record in records]
        require(self.are_unique([row["id"] for row in rows]))
        return rows

    def point(self, query):
        return self.fields(query, "x", "y")

    def row_distance(self, row, state):
        query, *geometry = self.fields(state, "query", "metric", "p", "scales")
        return self.distance([row["x"], row["y"]], self.point(query), *geometry)

    def measured(self, state):
        rows = self.samples(*self.fields(state, "samples"))
        return [{**row, "distance": self.row_distance(row, state)} for row in rows]

    def id_key(self, name):
        return code_units(name)

    def sort_key(self, row):
        return row["distance"], self.id_key(row["id"])

    def ranked(self, rows):
        return sorted(rows, key=self.sort_key)

    def whole_k(self, k):
        require(self.number(k) in range(1, 65))
        return int(k)

    def is_provenance(self, value):
        return isinstance(value, str)

    def taken(self, k, n):
        return k if k <= n else 0

    def marked(self, rows, taken):
        return [{**row, "rank": rank, "selected": rank <= taken} for rank, row in enumerate(rows, start=1)]

    def selected_ids(self, chosen):
        return [row["id"] for row in chosen]

    def classification(self, votes):
        return max("AB", key=votes.__getitem__)

    def mean(self, targets):
        unit = max(map(abs, targets)) or 1.0
        return unit * float(np.divide(targets, unit).mean())

    def regression(self, rows, taken):
        return self.mean([row["target"] for row in rows[:taken]])

    def are_tied(self, last, runner_up):
        return last["distance"] == runner_up["distance"]

    def boundary_tie(self, rows, taken):
        return 0 < taken < len(rows) and self.are_tied(rows[taken - 1], rows[taken])

    def place(self, row, state):
        return position(row)

    def duplicate_ids(self, rows, state):
        occupants = Counter(self.place(row, state) for row in rows)
        return [row["id"] for row in rows if occupants[self.place(row, state)] > 1]

    def report(self, state, rows, taken):
        n, votes = len(rows), Counter(row["category"] for row in rows[:taken])
        return {
            "state": state,
            "rows": self.marked(rows, taken),
            "selectedIds": self.selected_ids(rows[:taken]),
            "votes": [{"category": category, "count": votes[category]} for category in "AB"],
            "classification": self.classification(votes) if taken else None,
            "regression": self.regression(rows, taken) if taken else None,
            "reason": None if taken else "there are fewer than k samples",
            "voteTie": taken > 0 and votes["A"] == votes["B"],
            "boundaryTie": self.boundary_tie(rows, taken),
            "duplicateIds": self.duplicate_ids(rows, state),
            "shapes": {"X": [n, 2], "query": [2, 1], "distances": [n, 1], "targets": [n, 1]},
        }

    def derive(self, state):
        k, provenance = self.fields(state, "k", "provenance")
        require(self.is_provenance(provenance))
        rows = self.ranked(self.measured(state))
        return self.report(state, rows, self.taken(self.whole_k(k), len(rows)))

    def moved(self, state, stop):
        return {**state, "query": stop}

    def replay(self, state, later):
        """What is derived in each frame of a trace."""
        return [self.derive(frame) for frame in (state, *later)]

    def trace(self, state):
        self.derive(state)
        frames = self.replay(state, [self.moved(state, stop) for stop in STOPS])
        return [{"index": i, "state": each["state"], "derived": each} for i, each in enumerate(frames)]
