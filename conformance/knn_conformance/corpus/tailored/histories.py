"""Which histories an index is asked. Each theme aims at one way in which stores break."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, permutations

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.tailored.walks import FILTERS, REUSE, Walk, WalkPlan
from knn_conformance.guest.number_types import REAL, VALUE_TYPES, WHOLE_RANGES
from knn_conformance.metrics import METRIC_KINDS, metric_kind
from knn_conformance.metrics.kind import MetricKind
from knn_conformance.spec.cases import TAILORED, TAILORED_SINCE, Call, Case, LazyHistory, linked
from knn_conformance.spec.declaration import KEYS, METRICS, Declaration
from knn_conformance.spec.operations import INDEX, operations_of

_MAIN = tuple(name for name, operation in operations_of(INDEX).items() if operation.main)
FEATURES = (*(name for name in operations_of(INDEX) if name not in _MAIN), FILTERS, REUSE)
_SHORT = (3, 6, 12, 40)
_LONG = (70, 140, 300, 600, 1100, 2300)
"""Past the usual sizes of buffers, segments and rebuilds."""
_DEEP = (4500, 23000)
_DIMENSIONS = (2, 1, 3, 2, 8, 4, 17, 2, 32)
_WIDE = 660
"""With this many dimensions a batch of queries passes 2^17 numbers, where some turn to a matrix product."""
_WIDE_ROWS = 6
_EMBEDDINGS = (100, 129, 384, 1536)
_SMALL_EMBEDDINGS = (*_EMBEDDINGS, 4096)
"""For whole numbers and bits, whose narrow counters overflow only at such sizes."""
_MOST_NUMBERS = 40_000
_LARGEST_K = 1100
_NAME = re.compile(
    r"(?P<theme>[a-z]+)-(?P<metric>[a-z]+)(?P<boxed>-boxed)?"
    r"-d(?P<dimensions>\d+)-n(?P<rows>\d+)-k(?P<most_k>\d+)-(?P<ids>\w+)"
    r"(?:-first(?P<first_rows>\d+))?-(?P<features>[a-z.]+)(?:-v_(?P<values>[a-z0-9]+))?-(?P<draw>\d+)"
)


def _fill(walk: Walk) -> None:
    """To the planned size, at once or in uneven batches."""
    draw, rows = walk.draw, walk.plan.rows
    if walk.plan.first_rows:
        walk.add(walk.plan.first_rows)
        walk.look()  # Once there are later rows, a store may answer by another path.
    elif draw.one_in(3):
        walk.maintain(draw.choice(("reload", "compact")))
        walk.look()
    while len(walk.alive) < rows:
        walk.add(min(draw.choice((rows, rows, rows // 2 + 1, rows // 5 + 1)), rows - len(walk.alive)))
        if draw.one_in(3):
            walk.look()


def _add(walk: Walk) -> None:
    wanted = walk.draw.choice((1, 1, 2, 5, walk.plan.rows // 3 + 1))
    if walk.has(REUSE) and not walk.draw.one_in(3):
        walk.add_again(wanted)
    walk.add(wanted if walk.draw.one_in(2) or not walk.has(REUSE) else 0)


def _remove(walk: Walk) -> None:
    sizes = (
        "nearest",
        "nearest",
        "first",
        "last",
        "last",
        "few",
        "few",
        "tagged",
        "oldest",
        "half",
        "most",
        "all",
    )
    walk.remove(walk.pick(walk.draw.choice(sizes)))


def _update(walk: Walk) -> None:
    names = walk.pick(walk.draw.choice(("nearest", "first", "last", "last", "few", "few", "half", "all")))
    walk.update(names, walk.draw.choice(("vector", "vector", "tag", "both", "same")))


def _change(walk: Walk, favourite: str = "add") -> None:
    moves = {"add": _add, "remove": _remove, "update": _update}
    usable = [name for name in (*moves, favourite) if name == "add" or walk.has(name)]
    moves["add" if len(walk.alive) < 2 and walk.draw.below(4) else walk.draw.choice(usable)](walk)


def _rounds(walk: Walk, favourite: str = "add", after: str | None = None) -> None:
    """Changes, a few at a time, each round followed by queries. `after` comes between the two."""
    _fill(walk)
    for _ in range(7):
        for _ in range(walk.draw.choice((1, 1, 2, 3))):
            _change(walk, favourite)
        if after and walk.draw.one_in(3):
            walk.look()
        if after or walk.draw.one_in(4):
            walk.maintain(after or walk.draw.choice(("reload", "compact")))
            if walk.draw.one_in(3):  # Some stores break only on the first change after it.
                _change(walk)
        walk.look()


def _drip(walk: Walk) -> None:
    """Hundreds of calls of one row each, for whatever a store does at every so many changes."""
    walk.add(walk.plan.first_rows)
    for step in range(min(walk.plan.rows, 300)):
        walk.add(max(walk.plan.rows // 300, 1))
        if step & (step + 1) == 0 or walk.draw.one_in(12):
            walk.look()
    for op in filter(walk.has, ("update", "remove")):
        for _ in range(min(walk.plan.rows, 140)):
            names = walk.pick(walk.draw.choice(("few", "last", "nearest")))[:1]
            walk.update(names, "both") if op == "update" else walk.remove(names)
            if walk.draw.one_in(8):
                walk.look()
        walk.maintain(walk.draw.choice(("reload", "compact")))
        walk.look()


def _recall(walk: Walk) -> None:
    """Recall is pooled apart after each kind of change and under each kind of filter, so a collapse shows."""

    def pools() -> None:
        walk.pool()
        for tags in ([0, 1, 2], [2], [7]) if walk.has(FILTERS) else ():
            walk.pool({"tags": tags})

    walk.add(max(walk.plan.rows, walk.plan.first_rows))
    pools()
    if walk.has("reload"):  # While there are still too many rows for a search to see them all.
        walk.maintain("reload")
        walk.pool()
    for wanted in (walk.plan.rows // 3, 20):
        walk.add(wanted)
        walk.pool(near=list(walk.alive)[-wanted:])
    if walk.has("update"):
        walk.update(moved := walk.pick("half"), "both")
        walk.pool(near=moved)
    for which in ("half", "most") if walk.has("remove") else ():
        walk.remove(walk.pick(which))
        pools()
    for op in filter(walk.has, ("reload", "compact")):
        walk.maintain(op)
        walk.pool()
    _add(walk)
    walk.pool()


def _load(walk: Walk) -> None:
    """One batch a little past a round size, which leaves a few rows over, and at once a `reload`."""
    walk.add(max(walk.plan.rows, walk.plan.first_rows))
    for op in ("reload", "compact", "reload"):
        walk.maintain(op)
        walk.look()


def _add_back(walk: Walk) -> None:
    wanted = max(walk.plan.rows - len(walk.alive), 2)
    if walk.has(REUSE):
        walk.add_again(wanted - walk.draw.below(2) * (wanted // 4))
    else:
        walk.add(wanted)


_MOVES: tuple[tuple[str, Callable[[Walk], None]], ...] = (
    ("add", _add_back),
    ("remove", lambda walk: walk.remove(walk.pick("half"))),
    ("remove", lambda walk: walk.remove(walk.pick("all"))),
    ("update", lambda walk: walk.update(walk.pick("half"), "both")),
    ("reload", lambda walk: walk.maintain("reload")),
    ("compact", lambda walk: walk.maintain("compact")),
)


def _orders(walk: Walk) -> None:
    """Its share of all orders of three large moves. Much that they spoil shows only after a `reload`."""
    moves = [move for op, move in _MOVES if op == "add" or walk.has(op)]
    walk.add(max(walk.plan.rows, walk.plan.first_rows))
    for order in list(permutations(moves, 3))[walk.plan.draw % len(_MOVES) :: len(_MOVES)]:
        walk.add_again(walk.plan.rows * walk.has(REUSE))
        walk.add(walk.plan.rows - len(walk.alive))
        for move in order:
            move(walk)
        walk.maintain("reload")
        walk.list_all()


def _batch(walk: Walk) -> None:
    """Many queries at once often take another path, which may not expect fewer than k rows, or none."""
    walk.add(walk.plan.first_rows)
    walk.pool(k=1)
    walk.add(walk.plan.rows)
    walk.pool()
    if walk.has("remove"):
        walk.remove(walk.pick("all"))
        walk.pool()


def _wide(walk: Walk) -> None:
    """A few rows of many dimensions, all of which are listed after each step."""
    walk.add_extremes()
    walk.add(walk.plan.rows - 2)
    for op in ("reload", "compact"):
        walk.list_all()
        walk.maintain(op)
    _change(walk)
    walk.look()


# Each theme's walk, and the feature without which it is not asked.
_THEMES: dict[str, tuple[Callable[[Walk], None], str | None]] = {
    "grow": (_rounds, None),
    "filter": (_rounds, FILTERS),
    "remove": (partial(_rounds, favourite="remove"), "remove"),
    "update": (partial(_rounds, favourite="update"), "update"),
    "reload": (partial(_rounds, after="reload"), "reload"),
    "compact": (partial(_rounds, after="compact"), "compact"),
    "churn": (_rounds, None),
    "drip": (_drip, None),
    "load": (_load, "reload"),
    "orders": (_orders, "remove"),
    "recall": (_recall, None),
    "batch": (_batch, None),
    "digits": (partial(_rounds, after="reload"), None),
    "wide": (_wide, None),
}
_POOLED = ("recall", "batch")
_USING_EVERY_FEATURE = ("churn", "drip", "load", "orders", "digits", "wide", *_POOLED)


def histories(declaration: Declaration, present: Collection[str], deep: bool = False) -> list[Case]:
    """Shortest first. The first claimed metric gets the most."""
    return list(map(_case, sorted(_plans(declaration, present, deep), key=lambda plan: plan.rows)))


def redrawn_histories(declaration: Declaration, present: Collection[str], seed: int) -> Iterator[Case]:
    """An endless stream, mostly of short ones. Empty where the claim leaves none."""
    plans, draw = list(_plans(declaration, present, deep=False)), Draw(seed)
    short = [plan for plan in plans if plan.rows <= _SHORT[-1] and plan.theme not in _POOLED] or plans
    for number in count() if plans else ():
        plan = draw.choice(plans if draw.one_in(10) else short)
        yield _case(replace(plan, draw=(seed % 2**32 + 1) * 10**7 + number))


def history_named(name: str) -> Case | None:
    """The history with this id, or this last part of one, whatever claim it was made for."""
    found = _NAME.fullmatch(name.removeprefix(f"{INDEX}/{TAILORED}/"))
    if not found or found["theme"] not in _THEMES or found["ids"] not in KEYS["ids"].values:
        return None
    d, rows, most_k, first, draw = (
        int(found[key] or 0) for key in ("dimensions", "rows", "most_k", "first_rows", "draw")
    )
    features = tuple(
        each for each in FEATURES if found["features"] == "all" or each in found["features"].split(".")
    )
    plan = WalkPlan(found["theme"], found["metric"], d, rows, most_k, found["ids"], features, first, draw)
    plan = replace(plan, values=found["values"] or REAL, boxed=bool(found["boxed"]))
    is_sane = (
        plan.values in VALUE_TYPES and min(d, rows, most_k) > 0 and max(rows, first) * d <= 50 * _MOST_NUMBERS
    )
    kind = METRIC_KINDS.get(plan.metric)
    is_known = kind and not kind.is_given and kind.widths_among([d]) and (kind.is_norm or not plan.boxed)
    return _case(plan) if is_sane and is_known and _id(plan).endswith(found[0]) else None


def _plans(declaration: Declaration, present: Collection[str], deep: bool) -> Iterator[WalkPlan]:
    if not set(_MAIN) <= set(present):
        return
    offered = {
        *present,
        *[FILTERS] * declaration.filters,
        *[REUSE] * (declaration.reuse_ids and "remove" in present),
    }
    metrics = [name for name in METRICS if name in declaration.metrics and not metric_kind(name).is_given]
    measures = [(name, False) for name in metrics]
    measures += [(name, True) for name in metrics if declaration.periodic and metric_kind(name).is_norm]
    first, most_rows = int(declaration.min_rows or 0), declaration.max_rows or 10**9
    for metric, boxed in measures if first <= most_rows else ():
        share, kind = (4 if (metric, boxed) == measures[0] else 1) * (4 if deep else 1), metric_kind(metric)
        dimensions = kind.widths_among(sorted(declaration.dimensions or ()) or _DIMENSIONS)
        for theme, (_, needed) in _THEMES.items() if dimensions else ():
            if needed not in (None, *offered) or not _is_for(theme, declaration):
                continue
            widths = _wide_dimensions(declaration, kind, dimensions) if theme == "wide" else ()
            for number, rows in enumerate(_sizes(theme, share, deep, len(widths))):
                draw = Draw(zlib.crc32(f"{theme} {metric} {number}".encode()))
                drawn = {each for each in FEATURES if draw.one_in(2) or theme in _USING_EVERY_FEATURE}
                features = offered & (drawn - ({"remove", "update"} if theme == "grow" else set()) | {needed})
                fitting = [
                    d for d in dimensions if d * rows <= _MOST_NUMBERS and (theme != "recall" or d >= 4)
                ]
                fitting = [d for d in fitting if d <= 4] if theme in ("load", "orders") else fitting
                is_wide = theme == "batch" and number == 1 and not (declaration.dimensions or first)
                d = kind.width_near(_WIDE) if is_wide else draw.choice(fitting or dimensions[:1])
                d = widths[number] if widths else d
                yield WalkPlan(
                    theme,
                    metric,
                    d,
                    max(
                        min(rows, most_rows // 2, 10 * _MOST_NUMBERS // d),
                        min((first + 1) // 2 + 3 * bool(first), most_rows // 2),
                        1,
                    ),
                    min(declaration.max_k or _LARGEST_K, _LARGEST_K),
                    declaration.ids,
                    tuple(each for each in FEATURES if each in features),
                    first,
                    number,
                    declaration.values,
                    boxed,
                )


def _is_for(theme: str, declaration: Declaration) -> bool:
    conditions = {
        "recall": declaration.min_recall is not None,
        "digits": declaration.precision == "float64" and declaration.values == REAL,
        "wide": not declaration.min_rows and (declaration.max_rows or _WIDE_ROWS) >= _WIDE_ROWS,
    }
    return conditions.get(theme, True)


def _wide_dimensions(declaration: Declaration, kind: MetricKind, claimed: Sequence[int]) -> list[int]:
    """The usual sizes of embeddings, or the nearest that are claimed."""
    usual = _SMALL_EMBEDDINGS if declaration.values in WHOLE_RANGES else _EMBEDDINGS
    if declaration.dimensions:
        return sorted({claimed[min(bisect_left(claimed, d), len(claimed) - 1)] for d in usual})
    return sorted(set(map(kind.width_near, usual)))


def _sizes(theme: str, share: int, deep: bool, widths: int) -> tuple[int, ...]:
    if theme == "wide":
        return (_WIDE_ROWS,) * widths
    if theme == "digits":
        return (6, 6, 40, 140)[: max(share, 2)]
    if theme == "recall":
        return (1000, 400, 2000)[: min(share, 3)]
    if theme == "drip":
        return (70, 300, 1100)[: min(share, 3)]
    if theme == "load":
        return (67, 131, 259, 515, 1027, 2051) if share > 1 else ()
    if theme == "orders":
        return (140,) * len(_MOVES) if share > 1 else ()
    if theme == "batch":
        return (3, 6)[:share]
    long = _LONG + (_DEEP if deep else ())
    return _SHORT * share * (2 if theme == "churn" else 1) + (long if share > 1 else long[2:3])


def _id(plan: WalkPlan) -> str:
    features = "all" if plan.features == FEATURES else ".".join(plan.features) or "plain"
    sizes = f"d{plan.dimensions}-n{plan.rows}-k{plan.most_k}-{plan.ids}" + f"-first{plan.first_rows}" * bool(
        plan.first_rows
    )
    values = f"-v_{plan.values}" * (plan.values != REAL)
    metric = plan.metric + "-boxed" * plan.boxed
    return f"{INDEX}/{TAILORED}/{plan.theme}-{metric}-{sizes}-{features}{values}-{plan.draw}"


def _case(plan: WalkPlan) -> Case:
    operations = (*_MAIN, *(each for each in plan.features if each not in (FILTERS, REUSE)))
    hunts = "any fault that shows as the index changes in this way"
    return Case(_id(plan), hunts, LazyHistory(operations, partial(_calls, plan)), TAILORED_SINCE)


def _calls(plan: WalkPlan) -> tuple[Call, ...]:
    walk = Walk(plan, zlib.crc32(_id(plan).encode()))
    _THEMES[plan.theme][0](walk)
    return linked(walk.calls)
