"""id-order input that looks odd but is valid, and must be answered."""

from collections.abc import Iterator

from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import Draft, since, single

_PAIR = [(0, 2), (3, 4)]


def drafts() -> Iterator[Draft]:
    hunts = "provenance required to say something"
    yield from derive_and_trace("provenance-empty", hunts, state(_PAIR[:1], provenance=""))
    yield derive_case("provenance-blank", hunts, state(_PAIR[:1], provenance=" \n"))
    value = state(_PAIR, note="kept")
    value["query"]["label"] = "q"
    value["samples"][0]["colour"] = "red"
    yield from derive_and_trace("extra-fields", "unknown fields refused", value)
    value = state(_PAIR)
    value["samples"][1] |= {"distance": 0, "rank": 1, "selected": True}
    yield from derive_and_trace("stale-fields", "a row's own distance, rank or selection trusted", value)
    value = state([(3, 1), (1, 2)], query=(0.5, 4))
    value["query"] = dict(reversed(value["query"].items()))
    value["samples"] = [dict(reversed(sample.items())) for sample in value["samples"]]
    yield from derive_and_trace("key-order", "fields read by position", value)
    value = state([(0, 0), (-0.0, 1)], query=(-0.0, 0), targets=[0, 3])
    yield from derive_and_trace("zero-values", "zero taken for a missing field", value)
    value = state([(100, -250), (-3.5, 3.25)], query=(40, -7))
    yield from derive_and_trace("off-the-plot", "the plot's limits on coordinates enforced", value)
    value = state([(0.123456789, 0.04), (0.14, -0.0123)], query=(0.149999999, 0.0400001))
    yield from derive_and_trace("off-the-lattice", "coordinates snapped to the plot's lattice", value)
    value = state(_PAIR, query=(1.5, 0))
    yield from derive_and_trace("query-on-the-path", "a frame dropped because it repeats the first", value)
    value = state(_PAIR[:1], query=(-1.5, 0))
    yield single(
        "query-at-the-start-trace", "a frame dropped because it repeats the one before", "trace", value
    )
    for name, x in (("first", -1.5), ("middle", 0), ("last", 1.5)):
        hunts = "a frame reused because its query has the same x"
        yield single(f"query-above-the-{name}-trace", hunts, "trace", state([(1, 0)], query=(x, 2)))
    yield derive_case("float-power", "p = 2.0 refused", state(_PAIR, metric="Lp", p=2.0, scales=[1.0, 2.0]))
    yield from since(2, _lookalikes())


def _lookalikes() -> Iterator[Draft]:
    hunts = "a frame reused because its query is close to another"
    for name, query in (("middle", (1e-13, 0)), ("last", (1.5, 1e-13))):
        yield single(f"query-beside-the-{name}-trace", hunts, "trace", state([(query[0], 0)], query=query))
    hunts = "the query moved by steps from where it was"
    yield single("query-far-from-the-path-trace", hunts, "trace", state([(1, 0)], query=(1e17, -0.1)))
    hunts = "boundaryTie dropped because the tied samples agree"
    value = state([(1, 2), (-1, 2), (3, 0)], categories="AAB", targets=[4, 4, 9])
    yield derive_case("tied-and-alike", hunts, value)
    yield derive_case("tied-and-identical", hunts, state([(1, 2), (1, 2)], categories="BB", targets=[4, 4]))
    hunts = "an overflow that only a bound on all the samples has"
    yield derive_case("far-apart", hunts, state([(1.5e308, 0), (0, 1.5e308), (-1.5e308, 0)], 3))
    value = state(_PAIR)
    value["samples"][0] |= {"X": 9, "ID": "", "z": 7, "weight": 5, "label": "A", "note": None}
    value["samples"][1] |= {"k": 2, "metric": "L1", "scales": [9, 9], "query": {"x": 3, "y": 4}}
    value["query"] |= {"z": 1, "id": "s5", "k": 2, "metric": "L1", "scales": [9, 9]}
    value |= {"K": 2, "x": 5, "target": 0, "rows": [], "selectedIds": ["none"], "regression": 99}
    yield derive_case("tempting-fields", "an extra field taken for one that counts", value)
