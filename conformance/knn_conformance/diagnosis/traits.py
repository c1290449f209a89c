"""What may set a failing call apart from a passing one, read without expanding its inputs."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from knn_conformance.corpus.tailored.factors import factors_of
from knn_conformance.results import Outcome
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Result, Role
from knn_conformance.spec.sizes import outputs_of, sizes_of
from knn_reference import id_order

Traits = Mapping[str, Any]
"""Sizes and options by name, and True under the code of each edge that the call lies on."""
Record = dict[str, Any]

_ID_FOLDINGS: dict[str, Callable[[str], str]] = {
    "when-ids-differ-in-space": str.strip,
    "when-ids-differ-in-case": str.lower,
    "when-ids-differ-in-form": lambda name: unicodedata.normalize("NFC", name),
}


def stated(call: Call, role: Role) -> Any:
    """An argument as the caller wrote it, which in id-order is a field of the state."""
    state = call.given(Role.STATE)
    return state.get(role.argument) if isinstance(state, dict) else call.given(role)


def without_extra_fields(state: Record) -> Record:
    def bare(record: Record, fields: tuple[str, ...]) -> Record:
        return {field: value for field, value in record.items() if field in fields}

    samples, query = [bare(sample, id_order.SAMPLE_FIELDS) for sample in state["samples"]], state["query"]
    return bare(state, id_order.STATE_FIELDS) | {
        "samples": samples,
        "query": bare(query, id_order.QUERY_FIELDS),
    }


def traits_of(outcome: Outcome) -> Traits:
    call, expectation = outcome.call, outcome.expectation or {}
    traits: dict[str, Any] = dict(sizes_of(call))
    if expectation.get("refusal") == "due":
        return traits
    traits |= {code: True for code, holds in _edges(outcome, traits) if holds}
    traits |= {name: value for name, value in _options(call) if value}
    if call.operation.is_within:
        del traits["queries"]
    factors = factors_of(outcome.case.id) if call.is_tailored else None
    if factors:
        traits |= {"data": factors.size.data, "lie": factors.size.lie}
    if call.operation.result is Result.RADIUS_LIST:
        found = expectation.get("indices")
        # A long right answer is not kept, but its case says how many rows the average query finds.
        traits["found"] = max(map(len, found)) if found else factors.size.k if factors else 0
    return traits


def is_outside(call: Call) -> bool:
    """Some query lies outside the box around the rows."""
    if not call.operation.takes(Role.QUERIES) or "dimensions" not in sizes_of(call):
        return False
    z, x = np.array(call.given(Role.QUERIES), float), np.array(call.given(Role.ROWS), float)
    return bool(((z < x.min(axis=0)) | (z > x.max(axis=0))).any())


def _options(call: Call) -> Iterator[tuple[str, Any]]:
    if call.operation.takes(Role.STATE) or call.operation.takes(Role.FIRST_POINT):
        name, power, scales = stated(call, Role.METRIC), call.problem.metric.p, call.problem.metric.scales
    else:
        name, power, scales = (call.metric.get(field) for field in ("name", "p", "scales"))
    yield "metric", name
    yield "power", name and power and f"{power:g}"
    yield "when-scales", bool(set(scales or ()) - {1})
    yield "when-periodic", call.metric.get("box") is not None
    yield "weights", call.given(Role.WEIGHTS)
    yield "average", call.given(Role.AVERAGE)
    yield "kernel", call.given(Role.KERNEL)
    yield "when-sample-weights", call.written.get(Role.SAMPLE_WEIGHTS.argument) is not None
    yield "when-several-outputs", outputs_of(call) is not None


def _edges(outcome: Outcome, sizes: Mapping[str, int]) -> list[tuple[str, bool]]:
    call = outcome.call
    excess = sizes["k"] - sizes["rows"] + call.operation.is_within if "k" in sizes else -1
    edges = [
        ("when-integer-arrays", call.layout == "integer"),
        ("when-not-contiguous", call.layout in ("fortran", "strided")),
        ("when-extreme-magnitudes", (outcome.expectation or {}).get("range") == "full"),
        ("when-k-exceeds-rows", excess > 0),
        ("when-k-is-zero", sizes.get("k") == 0),
        ("when-k-equals-rows", excess == 0),
        ("when-k-reaches-rows", excess >= 0),
        ("when-single-row", sizes.get("rows") == 1),
        ("when-single-query", sizes.get("queries") == 1),
        ("when-single-class", sizes.get("classes") == 1),
        ("when-one-dimension", sizes.get("dimensions") == 1),
        ("when-k-is-one", sizes.get("k") == 1),
        ("when-k-has-a-point", isinstance(stated(call, Role.K), float)),
    ]
    if state := call.given(Role.STATE):
        ids = call.problem.ids
        edges += [
            ("when-provenance-empty", not state["provenance"]),
            ("when-extra-field", without_extra_fields(state) != state),
            ("when-lone-surrogate", any(re.search("[\ud800-\udfff]", name) for name in ids)),
            *((code, len(set(map(fold, ids))) < len(ids)) for code, fold in _ID_FOLDINGS.items()),
        ]
    return edges
