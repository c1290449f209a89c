"""Moved. Import from the new place."""

from knn_conformance.answers.claims import prepare
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration

__all__ = ["prepare"]


def unclaimed_because(call: Call, declaration: Declaration) -> str | None:
    return declaration.excludes(call)
