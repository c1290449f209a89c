"""The whole corpus, as inputs without answers."""

from functools import cache
from importlib import import_module

from knn_conformance.corpus.families.template import Draft
from knn_conformance.spec.cases import Case
from knn_conformance.spec.operations import operations_of

# Each is a module of `families`. The simplest come first, so that a run meets them first.
FAMILIES = (
    *("documented", "plain", "k-edges", "ties", "near-ties", "duplicates", "votes", "centroids"),
    *("targets", "guards", "densities", "radii", "matrices", "metrics", "jaccard"),
    *("more-metrics", "sphere", "periodic", "norms", "ids"),
    *("accepted", "refusals", "magnitudes", "dimensions", "sizes", "crowds", "crossings", "mixes", "layouts"),
    *("long-sheets", "state", "reported", "histories", "number-types", "text-labels"),
    *("in-range", "outputs", "novelty", "kernels"),
)
# A family's name is part of its cases' ids, so it stays when its module gets a better one.
_RENAMED_MODULES = {"long-sheets": "many_samples"}


@cache
def _drafts(family: str) -> tuple[Draft, ...]:
    name = _RENAMED_MODULES.get(family, family.replace("-", "_"))
    module = import_module(f"knn_conformance.corpus.families.{name}")
    return tuple(module.drafts())


def all_cases(profile: str) -> list[Case]:
    operations = operations_of(profile)
    return [
        Case(f"{profile}/{family}/{draft.name}", draft.hunts, draft.calls, draft.since)
        for family in FAMILIES
        for draft in _drafts(family)
        if draft.calls[0].op in operations
    ]
