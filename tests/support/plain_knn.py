"""A short correct program of the generic profile, as source text that a test can spoil."""

from support.in_process import InProcess

SOURCE = """
import numpy as np

def held(points):
    return points.astype(float)

def distances(z, x):
    return np.sqrt(((held(z)[:, None] - held(x)).astype(float) ** 2).sum(axis=2))

def search(z, x, k, metric):
    d = distances(z, x)
    rows = np.argsort(d, axis=1, kind="stable")[:, :k]
    return {"indices": rows, "distances": np.take_along_axis(d, rows, axis=1)}

def radius(z, x, r, metric):
    d = distances(z, x)
    rows = [order[each[order] <= r] for each, order in zip(d, np.argsort(d, axis=1, kind="stable"))]
    return {"indices": rows}

def classes_of(labels):
    return sorted(set(labels))

def weigh(d, weights):
    return np.ones(len(d)) if weights == "uniform" else 1 / d if d.all() else 1.0 * (d == 0)

def shares(z, x, labels, k, metric, weights):
    found, place = search(z, x, k, metric), {name: at for at, name in enumerate(classes_of(labels))}
    places = np.array([place[label] for label in labels])
    pairs = zip(found["indices"], found["distances"])
    votes = np.array([np.bincount(places[rows], weigh(d, weights), len(place)) for rows, d in pairs])
    return votes / votes.sum(axis=1, keepdims=True)

def classify(z, x, labels, k, metric, weights):
    classes = classes_of(labels)
    return [classes[best] for best in shares(z, x, labels, k, metric, weights).argmax(axis=1)]
"""


def plain_source(changes=(), **keys):
    """`changes` maps a piece of the source to what replaces it."""
    source = SOURCE
    for old, new in dict(changes).items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return f"KNNCHECK = { ({'profile': 'generic'} | keys)!r}\n{source}"


def plain_knn(changes=(), **keys):
    return InProcess.from_source(plain_source(changes, **keys))
