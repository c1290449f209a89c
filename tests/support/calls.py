"""Small calls for tests that care about how a call travels, not about its answer."""

from knn_conformance.spec.cases import Call


def nearest(k=1, d=((1, 2),), layout=None):
    return Call("nearestK", {"d": [list(row) for row in d], "k": k}, layout)


def derive(state=None):
    return Call("derive", {"state": state})
