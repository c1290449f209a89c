"""Every kind of input that id-order rejects. Each case has one fault and is otherwise valid."""

import math
import sys
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from knn_conformance.corpus.families.id_order_inputs import (
    NORMS,
    State,
    derive_and_trace,
    derive_case,
    distance_case,
    state,
)
from knn_conformance.corpus.families.template import Draft, since

MISSING = object()
Path = tuple[str | int, ...]

_NOT_NUMBERS = {
    "nan": math.nan,
    "infinite": math.inf,
    "text": "2",
    "true": True,
    "null": None,
}
_ODDER_NUMBERS = {"minus-infinite": -math.inf, "false": False, "list": [2], "past-binary64": 10**309}
_BAD_K = {
    "zero": 0,
    "negative": -1,
    "past-limit": 65,
    "fraction": 1.5,
    "almost-whole": math.nextafter(1, 2),
    "wraps-32-bits": 2**32 + 1,
    "list": [1],
}
_BAD_P = {"zero": 0, "negative": -2, "just-below": math.nextafter(1, 0), "just-above": math.nextafter(8, 9)}
_BAD_METRICS = {
    "lower-case": "l2",
    "line-end": "L2\n",
    "upper-case": "LP",
    "unknown": "L3",
    "other-name": "euclidean",
    "empty": "",
    "padded": "L2 ",
    "inherited": "constructor",
    "null": None,
    "number": 2,
    "list": ["L2"],
}
_BAD_SCALE = {"zero": 0, "minus-zero": -0.0, "negative": -1, "negative-fraction": -0.5, **_NOT_NUMBERS}
_BAD_SCALES = {"null": None, "empty": [], "short": [1], "long": [1, 1, 1], "number": 1, "text": "11"}
_BAD_IDS = {
    "empty": "",
    "space": " ",
    "line-breaks": "\t\r\n\v\f",
    "no-break-space": "\u00a0",
    "wide-spaces": "\u1680\u2000\u2007\u200a\u2028\u2029\u202f\u205f\u3000",
    "number": 7,
    "true": True,
    "null": None,
    "list": ["a"],
}
_BAD_CATEGORIES = {
    "unknown": "C",
    "lower-case": "a",
    "empty": "",
    "both": "AB",
    "line-end": "A\n",
    "padded": "A ",
    "inherited": "toString",
    "number": 0,
    "null": None,
    "list": ["A"],
}

# trace meets every rule, but not each further way to break it.
_DERIVE_ONLY = (
    *("list", "record", "inherited", "padded", "upper-case", "other-name", "both", "line-breaks"),
    *("minus-infinite", "false", "minus-zero", "negative-fraction", "p-null", "p-infinite", "p-negative"),
    *("metric-null", "metric-number", "metric-empty", "category-null", "category-number", "id-true"),
)

# Where a fault goes, and the values that are faults there. Row -1 is the farthest, so it is not selected.
FAULTS: dict[str, tuple[Path, dict[str, Any]]] = {
    "samples": (("samples",), {"empty": [], "null": None, "text": "ab", "record": {}}),
    "sample": (
        ("samples", -1),
        {"null": None, "list": ["c", 1, 1, "A", 1], "text": "id x y category target"},
    ),
    "id": (("samples", -1, "id"), _BAD_IDS),
    "category": (("samples", -1, "category"), _BAD_CATEGORIES),
    "x": (("samples", -1, "x"), _NOT_NUMBERS | _ODDER_NUMBERS),
    "y": (("samples", -1, "y"), _NOT_NUMBERS),
    "target": (("samples", -1, "target"), _NOT_NUMBERS | _ODDER_NUMBERS),
    "query": (("query",), {"null": None, "list": [0, 0]}),
    "query-x": (("query", "x"), _NOT_NUMBERS),
    "query-y": (("query", "y"), _NOT_NUMBERS),
    "k": (("k",), _BAD_K | _NOT_NUMBERS),
    "metric": (("metric",), _BAD_METRICS),
    "unused-p": (("p",), _BAD_P | _NOT_NUMBERS),
    "scales": (("scales",), _BAD_SCALES | {"record": {"x": 1, "y": 1}}),
    "first-scale": (("scales", 0), {"zero": 0, "negative": -1}),
    "second-scale": (("scales", 1), _BAD_SCALE),
    "provenance": (("provenance",), {"null": None, "number": 1, "list": ["toy"]}),
}


def spoiled(value: State, path: Path, fault: Any) -> State:
    value = deepcopy(value)
    *steps, last = path
    holder: Any = value
    for step in steps:
        holder = holder[step]
    if fault is MISSING:
        del holder[last]
    else:
        holder[last] = fault
    return value


def drafts() -> Iterator[Draft]:
    for name, value in _malformed_states():
        hunts = "malformed input accepted"
        yield from (
            [derive_case(name, hunts, value)] if _is_variant(name) else derive_and_trace(name, hunts, value)
        )
    for name, value in _overflowing_states():
        yield from derive_and_trace(name, "arithmetic that is not finite accepted", value)
    yield from _malformed_distances()
    yield from since(2, _hidden_faults())


def _is_variant(name: str) -> bool:
    """The state and its query are what trace itself handles."""
    return name.endswith(_DERIVE_ONLY) and not name.startswith(("state", "query"))


def _malformed_states() -> Iterator[tuple[str, Any]]:
    valid = state([(1, 0), (2, 3)])
    for place, (path, faults) in FAULTS.items():
        if isinstance(path[-1], str):
            yield f"{place}-missing", spoiled(valid, path, MISSING)
        for name, fault in faults.items():
            yield f"{place}-{name}", spoiled(valid, path, fault)
    yield from (("state-null", None), ("state-list", [valid]), ("state-empty", {}))
    for name, p in (_BAD_P | _NOT_NUMBERS).items():
        yield f"p-{name}", state([(1, 2)], metric="Lp", p=p)
    yield "unused-p-under-l1", state([(1, 2)], metric="L1", p=9)
    yield "samples-past-limit", state([(row, 0) for row in range(33)])
    yield "samples-one-record", valid | {"samples": valid["samples"][0]}
    yield "samples-by-id", valid | {"samples": {sample["id"]: sample for sample in valid["samples"]}}
    yield "id-repeated", state([(1, 0), (2, 0)], ids="aa")
    yield "id-repeated-apart", state([(1, 0), (2, 0), (3, 0)], ids="aba")
    yield "id-repeated-record", valid | {"samples": [dict(valid["samples"][0]) for _ in range(2)]}
    yield "id-repeated-proto", state([(1, 0), (2, 0)], ids=["__proto__"] * 2)
    yield "id-repeated-padded", state([(1, 0), (2, 0)], ids=[" A"] * 2)
    for key, fault in (("id", ""), ("category", "C"), ("x", True), ("target", "2")):
        yield f"first-row-{key}", spoiled(valid, ("samples", 0, key), fault)
    # With k past the rows there is no prediction, and with a row on the query nothing to divide.
    for key, fault in (("id", ""), ("category", "C"), ("target", math.nan)):
        yield f"excess-k-{key}", spoiled(valid | {"k": 3}, ("samples", -1, key), fault)
    yield "excess-k-scale", valid | {"k": 3, "scales": [1, -1]}
    yield "coincident-scale", state([(0, 0)], scales=[1, 0])
    yield "both-scales-negative", valid | {"scales": [-1, -2]}


def _overflowing_states() -> Iterator[tuple[str, State]]:
    yield "difference-overflows", state([(1e308, 0)], query=(-1e308, 0))
    yield "difference-overflows-before-scaling", state([(0, 1e308)], query=(0, -1e308), scales=[1, 4])
    yield "scaled-difference-overflows", state([(1e300, 0)], scales=[1e-10, 1])
    yield "overflow-with-excess-k", state([(1e308, 0)], 2, (-1e308, 0))
    for name, norm in NORMS.items():
        yield f"norm-overflows-{name}", state([(1, 0), (1.7e308, 1.7e308)], **norm)


def _malformed_distances() -> Iterator[Draft]:
    hunts = "malformed input accepted"
    a, b = [1, 2], [4, 6]
    for name, fault in (_NOT_NUMBERS | _ODDER_NUMBERS).items():
        yield distance_case(f"a-component-{name}", hunts, [fault, 2], b)
        yield distance_case(f"b-component-{name}", hunts, a, [4, fault])
    for name, vector in {"null": None, "number": 1, "text": "12", "record": {"x": 1, "y": 2}}.items():
        yield distance_case(f"a-{name}", hunts, vector, b)
        yield distance_case(f"b-{name}", hunts, a, vector)
    for name, left, right in (("empty", 0, 0), ("past-limit", 33, 33), ("a-short", 1, 2), ("b-short", 2, 1)):
        yield distance_case(f"length-{name}", hunts, [1] * left, [2] * right)
    hunts_broadcast = "a vector of one component broadcast"
    yield distance_case("only-a-short", hunts_broadcast, [1], b, scales=[1, 1])
    yield distance_case("only-a-long", hunts_broadcast, a, [4], scales=[1])
    yield distance_case("only-scales-long", hunts_broadcast, [1], [4], scales=[1, 1])
    for name, metric in _BAD_METRICS.items():
        yield distance_case(f"metric-{name}", hunts, a, b, metric=metric)
    for name, p in (_BAD_P | _NOT_NUMBERS).items():
        yield distance_case(f"p-{name}", hunts, a, b, metric="Lp", p=p)
        yield distance_case(f"unused-p-{name}", hunts, a, b, p=p)
    yield distance_case("unused-p-under-l1", hunts, a, b, metric="L1", p=9)
    for name, scales in _BAD_SCALES.items():
        yield distance_case(f"scales-{name}", hunts, a, b, scales=scales)
    for name, scale in _BAD_SCALE.items():
        yield distance_case(f"second-scale-{name}", hunts, a, b, scales=[1, scale])
    yield distance_case("first-scale-negative", hunts, a, b, scales=[-1, 1])
    skipped: dict[str, State] = {"scale": {"scales": [1, 0]}, "metric": {"metric": "L3"}, "p": {"p": 0}}
    for name, changes in skipped.items():
        yield distance_case(
            f"coincident-{name}", "a shortcut for equal vectors before the checks", a, a, **changes
        )
    yield distance_case("coincident-infinite", hunts, [math.inf], [math.inf])
    hunts = "arithmetic that is not finite accepted"
    yield distance_case("difference-overflows", hunts, [sys.float_info.max], [-1e300])
    yield distance_case("difference-overflows-before-scaling", hunts, [1e308], [-1e308], scales=[4])
    yield distance_case("scaled-difference-overflows", hunts, [0, 1], [0, 0], scales=[1, 5e-324])
    for name, norm in NORMS.items():
        yield distance_case(f"norm-overflows-{name}", hunts, [1.7e308, 1.7e308], [0, 0], **norm)


def _hidden_faults() -> Iterator[Draft]:
    """Faults in a part that the answer does not need, or beside a field that could stand in."""
    hunts = "a scale unchecked where the difference is zero"
    for name, scale in (("zero", 0), ("negative", -1), ("nan", math.nan)):
        yield distance_case(f"unmoved-scale-{name}", hunts, [1, 2], [4, 2], scales=[1, scale])
    yield derive_case("unmoved-scale-negative", hunts, state([(1, 0)], scales=[1, -1]))
    hunts = "a missing field taken from one with a similar name"
    lone = state([(1, 0)])
    for key, stand_ins in (("target", ("targets", "Target", "value")), ("id", ("identifier", "ID", "name"))):
        sample = dict(lone["samples"][0])
        sample |= dict.fromkeys(stand_ins, sample.pop(key))
        yield derive_case(f"{key}-misnamed", hunts, lone | {"samples": [sample]})
    hunts = "malformed input accepted where there is no prediction"
    for key, fault in (("p", 9), ("metric", "L3"), ("provenance", 1)):
        yield derive_case(f"excess-k-{key}", hunts, lone | {"k": 2, key: fault})
    yield derive_case("excess-k-id-repeated", hunts, state([(1, 0), (2, 0)], 3, ids="aa"))
