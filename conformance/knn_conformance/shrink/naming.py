"""Shrunk calls as a case of their own."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from knn_conformance.spec.cases import Call, Case


def shrunk_case(origin: Case, shrunk: Sequence[Call]) -> Case:
    """Its id is made from its content."""
    calls = tuple(replace(call.spelt_out(), expect=None) for call in shrunk)
    digest = hashlib.sha256(ascii(calls).encode()).hexdigest()[:10]
    name = f"{origin.profile}/shrunk/{calls[-1].operation.snake_name.replace('_', '-')}-{digest}"
    return Case(name, origin.hunts if origin.family == "shrunk" else f"shrunk from {origin.id}", calls)
