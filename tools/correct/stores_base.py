"""What the stores share: the distance kernel, the form of an answer, and the candidate that offers one."""

import io
from types import SimpleNamespace

import numpy as np

from correct.structure import MOST_TERMS


def squares(vectors):
    return np.einsum("...j,...j->...", vectors, vectors)


def lengths(vectors):
    return np.sqrt(squares(vectors))


def over_gaps(reduce):
    def kernel(z, x):
        step = max(MOST_TERMS // max(x.size, 1), 1)
        found = np.empty((len(z), len(x)), x.dtype)
        for start in range(0, len(z), step):
            found[start : start + step] = reduce(z[start : start + step, None] - x)
        return found

    return kernel


def cosine(z, x, row_lengths=None):
    row_lengths = lengths(x) if row_lengths is None else row_lengths
    return np.clip(1 - z @ x.T / np.outer(lengths(z), row_lengths), 0, 2)


KERNELS = {
    "euclidean": over_gaps(lengths),
    "sqeuclidean": over_gaps(squares),
    "manhattan": over_gaps(lambda gaps: np.abs(gaps).sum(axis=-1)),
    "cosine": cosine,
    "dot": lambda z, x: -(z @ x.T),
}
"""Each gives the m×n distances. In such a matrix, infinity stands for a row that is ruled out."""


def listed(ids):
    """Ids as Python's own integers or strings."""
    return ids.tolist() if isinstance(ids, np.ndarray) else list(ids)


def kth(distances, k):
    """A column with each query's k-th least distance, which is infinite if there are fewer."""
    if k > distances.shape[1]:
        return np.full((len(distances), 1), np.inf)
    return np.partition(distances, k - 1, axis=1)[:, k - 1, None]


def ranked(ids, distances, k=None, r=np.inf):
    """The answer: for each query at most k of the ids within r, nearest first."""
    near = np.isfinite(distances) & (distances <= (np.float64(r) if k is None else kth(distances, k)))
    answer = {"ids": [], "distances": []}
    for line, chosen in zip(distances, near, strict=True):
        places = np.flatnonzero(chosen)
        places = places[np.argsort(line[places], kind="stable")[:k]]
        answer["ids"].append([ids[place] for place in places.tolist()])
        answer["distances"].append(line[places].tolist())
    return answer


def resized(array, size):
    """A copy of that many rows, with zeros in any new ones."""
    copy = np.zeros((size, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array[:size]
    return copy


def packed(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def unpacked(data):
    with np.load(io.BytesIO(data)) as file:
        return dict(file)


class Store:
    """A store has `clear`, `add`, `remove`, `search`, `count`, `compact`, `save` and `load`."""

    dtype = np.dtype("float64")

    def __init__(self, dimensions, metric):
        self.dimensions, self.metric = dimensions, metric["name"]
        self.kernel = KERNELS[self.metric]
        self.clear()

    @classmethod
    def claims(cls):
        return {"profile": "index", "metrics": ",".join(KERNELS), "filters": True}

    @classmethod
    def candidate(cls, **declared):
        """An object with a KNNCHECK declaration, and this store as its `Index`."""
        index = type("Index", (cls,), {"dtype": np.dtype(declared.get("precision", "float64"))})
        return SimpleNamespace(KNNCHECK=cls.claims() | declared, Index=index)

    def vectors(self, x):
        return np.array(x, self.dtype).reshape(-1, self.dimensions)

    def query(self, z, k, where):
        return self.search(self.vectors(z), where, k=k)

    def within(self, z, r, where):
        return self.search(self.vectors(z), where, r=r)

    def update(self, ids, x, tags):
        self.remove(ids)
        self.add(ids, x, tags)

    def reload(self):
        saved = self.save()
        self.clear()
        self.load(saved)
