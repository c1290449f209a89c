"""Small classes of each shape that `init` wraps, correct and faulty. Tests copy this file as `mylib`."""

import enum
import os

import numpy as np


def nearest(x, z, k):
    distances = np.sqrt(((np.asarray(z, float)[:, None] - np.asarray(x, float)) ** 2).sum(axis=2))
    rows = np.argsort(distances, axis=1)[:, :k]
    return rows, np.take_along_axis(distances, rows, axis=1)


def vote(labels):
    return max(labels, key=list(labels).count)


class Plain:
    def __init__(self, k=3):
        self.k = k

    def fit(self, x, y):
        self.x, self.y = x, y

    def predict(self, z):
        return [vote(row) for row in self.y[nearest(self.x, z, self.k)[0]]]


class PrivateK(Plain):
    def __init__(self, num_neighbours):
        self._count = num_neighbours

    def predict(self, z):
        return self.y[nearest(self.x, z, self._count)[0]].mean(axis=1)


class LateK:
    def train(self, x, y):
        self.x, self.y = x, y

    def predict(self, z, k=1):
        return [vote(row) for row in self.y[nearest(self.x, z, k)[0]]]


class Odd(Plain):
    def __init__(self, flavour, how_many=2):
        assert flavour == "plain"
        self.k = how_many


class Index:
    def fit(self, x):
        self.x = x

    def kneighbors(self, z, k):
        return nearest(self.x, z, k)


class Stale(Plain):
    def fit(self, x, y):
        if not hasattr(self, "x") or self.x.shape != x.shape:
            self.x = x
        self.y = y


def lengths(z, x, p):
    return (np.abs(np.asarray(z, float)[:, None] - x) ** p).sum(axis=2) ** (1 / p)


class Flexible(Plain):
    # It takes any name that it does not know for Euclidean.
    def __init__(self, k=3, metric="euclidean", weights="uniform"):
        self.k, self.p, self.weighted = k, {"manhattan": 1}.get(metric, 2), weights == "distance"

    def weigh(self, d):
        return np.where((d == 0).any(axis=1, keepdims=True), d == 0, 1 / np.where(d == 0, 1, d))

    def predict(self, z):
        d = lengths(z, self.x, self.p)
        rows = np.argsort(d, axis=1)[:, : self.k]
        weights = self.weigh(np.take_along_axis(d, rows, axis=1)) if self.weighted else None
        return np.average(self.y[rows], axis=1, weights=weights)


class OtherNames(Flexible):
    def __init__(self, k=3, distance="l1", weighted=True):
        self.k, self.p, self.weighted = k, {"l1": 1, "l2": 2}[distance], weighted


class Forwarding(Flexible):
    def __init__(self, k=3, **others):
        super().__init__(k, **others)


class Taxi(Flexible):
    def __init__(self, k=3):
        super().__init__(k, "manhattan")


class BadWeights(Flexible):
    def weigh(self, d):
        return 1 / (1 + d)


class Searching(Flexible):
    def kneighbors(self, z):
        return nearest(self.x, z, self.k)


class Rootless(Index):
    def kneighbors(self, z, k):
        rows, distances = nearest(self.x, z, k)
        return rows, distances**2


class BrokenRegressor(Plain):
    def predict(self, z):
        raise ValueError("broken")


class NamedRegressor(Plain):
    pass


class Clusters(Plain):
    def predict(self, z):
        return [2] * len(z)


class Flags(Plain):
    def fit(self, x, y=None):
        rows, d = (part[:, 1:] for part in nearest(x, x, self.k + 1))
        self.decision_scores_ = self.scores(rows, d)

    def scores(self, rows, d):
        return d[:, -1]

    def predict(self, z):
        return [0] * len(z)


class Factors(Flags):
    def scores(self, rows, d):
        reach = np.maximum(d, d[:, -1][rows]).mean(axis=1)
        return reach * (1 / reach)[rows].mean(axis=1)


class OneCallFactors:
    def __init__(self, k=3):
        self.k = k

    def fit_predict(self, x):
        model = Factors(self.k)
        model.fit(x)
        return model.decision_scores_


class OutlierFinder(Clusters):
    pass


class HalfRight(Searching):
    """Its search is right, and must not be taken for all that it does."""

    def predict(self, z):
        return super().predict(z) + 1


class OddSearching(Odd):
    def __init__(self, how_many=2):
        self.k = how_many

    def kneighbors(self, z, k):
        return nearest(self.x, z, k)


class Stream:
    def __init__(self, n_neighbors=3):
        self.k, self.x, self.y = n_neighbors, [], []

    def learn_one(self, x, y):
        self.x.append(list(x.values()))
        self.y.append(y)

    def predict_one(self, x):
        return np.mean(np.array(self.y)[nearest(self.x, [list(x.values())], self.k)[0]])


class Window(Stream):
    def __init__(self, n_neighbors=3, window_size=50):
        super().__init__(n_neighbors)


class Columns(Plain):
    def predict(self, z):
        return self.y[nearest(self.x, z, self.k)[0]].mean(axis=1, keepdims=True)


class Tree:
    """It drops the axis of k = 1, pads, and takes the metric with each query."""

    def __init__(self, data, leafsize=8):
        self.x = data

    def query(self, x, k=1, p=2):
        d = np.pad(lengths(x, self.x, p), ((0, 0), (0, k)), constant_values=np.inf)
        rows = np.argsort(d, axis=1, kind="stable")[:, :k]
        found = np.take_along_axis(d, rows, axis=1), rows
        return found if k > 1 else [part[:, 0] for part in found]

    def query_ball_point(self, x, r, p=2):
        return [np.flatnonzero(row <= r) for row in lengths(x, self.x, p)]


class PairsTree:
    def __init__(self, points):
        self.x = points

    def get_n_closest(self, point, how_many):
        assert point.ndim == 1
        rows, distances = nearest(self.x, [point], how_many)
        return list(zip(distances[0], rows[0], strict=True))


class Singles(Index):
    def fit(self, x):
        if x.dtype != np.float32:
            raise TypeError("it takes float32")
        self.x = x


class Bumps:
    def __init__(self, bw=1):
        self.h = bw

    def fit(self, data):
        self.x = data

    def evaluate(self, points):
        scale = (2 * np.pi * self.h**2) ** (self.x.shape[1] / 2)
        return np.exp(-(lengths(points, self.x, 2) ** 2) / (2 * self.h**2)).mean(axis=1) / scale


class UnscaledDensity(Bumps):
    def evaluate(self, points):
        return super().evaluate(points) * len(self.x)


class Space(enum.Enum):
    L2 = 2
    Manhattan = 1


class Store:
    """Its metric is a member of an enumeration, its l2 is squared, and it rounds rows to float32."""

    def __init__(self, space, dim):
        self.p, self.rows = space.value, {}

    def add(self, keys, vectors):
        self.rows.update(zip(keys.tolist(), vectors.astype("float32"), strict=True))

    def remove(self, key):
        del self.rows[key]

    def search(self, queries, count):
        d = lengths(queries, np.array(list(self.rows.values())), self.p) ** self.p
        rows = np.argsort(d, axis=1)[:, :count]
        return np.array(list(self.rows))[rows], np.take_along_axis(d, rows, axis=1)


class Hoarder(Store):
    def remove(self, key):
        int(key)


class Skimmer(Store):
    def add(self, keys, vectors):
        super().add(keys[:600], vectors[:600])


class Flat:
    def __init__(self, d):
        self.x = np.zeros((0, d))

    def add(self, x):
        self.x = np.vstack([self.x, x])

    def search(self, x, k):
        return nearest(self.x, x, k)[::-1]


class Hasty(Flat):
    def search(self, x, k):
        return nearest(self.x[: 2 * k], x, k)


class Coarse(Flat):
    def add(self, x):
        super().add(x.astype("float16"))


class Forest:
    """It is built once, from rows that are added one at a time."""

    def __init__(self, f):
        self.rows, self.x = {}, None

    def add_item(self, i, vector):
        assert self.x is None
        self.rows[i] = vector

    def build(self, depth):
        self.x = np.array([self.rows[i] for i in range(len(self.rows))])

    def query(self, vectors, n):
        return nearest(self.x, vectors, n)


class Touchy(Flat):
    """A wrong guess kills the process, as it can in compiled code."""

    def add_items(self, x):
        os._exit(9)


class Stranger:
    def ingest(self, table):
        self.x = table

    def consult(self, z, amount):
        return nearest(self.x, z, amount)


def search(count, these, among):
    return nearest(among, these, count)


def by_keyword(verbose=False, k=None, query=None, reference=None):
    return dict(zip(("neighbors", "distances"), nearest(reference, query, k), strict=True))


def predict_label(points, classes, point, k):
    return vote(classes[nearest(points, [point], k)[0][0]])


def smooth(x_train, y_train, x_test, n_neighbors=3, metric="euclidean"):
    gaps = np.linalg.norm(x_test[:, None] - x_train, {"euclidean": 2, "manhattan": 1}[metric], axis=2)
    return y_train[np.argsort(gaps, axis=1)[:, :n_neighbors]].mean(axis=1)


def parzen(data, at, width):
    squares = ((at[:, None] - data) ** 2).sum(axis=2) / width**2
    return np.exp(-squares / 2).mean(axis=1) / (2 * np.pi * width**2) ** (data.shape[1] / 2)


def second_nearest(data, queries, k):
    return nearest(data, queries, k + 1)[0][:, 1:]


def make_tree(points):
    return Tree(points)


class PointTree:
    def __init__(self, points, dist_fn):
        self.points, self.distance = points or [], dist_fn

    def nearest(self, query, k):
        return sorted((self.distance(query, point), list(point)) for point in self.points)[:k]


class Atlas(Index):
    def fit(self, x):
        self.x = np.array([(east, north) for east, north in x])


class Ball:
    def __init__(self, eps):
        self.eps = eps

    def fit(self, x):
        self.x = x

    def radius_neighbors(self, z):
        return [np.flatnonzero(np.linalg.norm(self.x - query, axis=1) <= self.eps) for query in z]


class Opaque(Index):
    def radius_search(self, z, r):
        return "a handle"


class Shuffler(Flat):
    """It keeps float32, and breaks ties at random."""

    def search(self, z, k):
        order = np.random.permutation(len(self.x))
        rows, distances = nearest(np.float32(self.x)[order], z, k)
        return distances, order[rows]


class HalfTree(Tree):
    def query(self, x, k=1, p=2):
        raise ValueError("two rows tie")
