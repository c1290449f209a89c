"""A correct keep-ties program."""

import numpy as np

from faults.programs.arrays import ArrayProgram

FAR = 1e300
FLOOR = 1e-12


def divide(top, bottom):
    return top / np.where(bottom == 0, 1, bottom)


class KeepTies(ArrayProgram):
    profile = "keep-ties"

    def squared(self, z, x):
        z, x = self.coordinates(z, x)
        total = np.zeros((len(z), len(x)))
        for z_column, x_column in zip(z.T, x.T, strict=True):
            total += np.subtract.outer(z_column, x_column) ** 2
        return total

    def divide(self, top, bottom):
        return divide(top, bottom)

    def row_below(self, d):
        return np.array([np.searchsorted(np.sort(row), row) for row in d])

    def apart_from(self, d):
        return d + FAR * np.eye(len(d))

    def among_others(self, x):
        return self.apart_from(self.squared(x, x))

    def neighbour_count(self, m):
        return m.sum(axis=1)

    def kth(self, d, k):
        last = min(k, d.shape[1]) - 1
        return np.partition(d, last, axis=1)[:, [last]]

    def selected(self, d, k):
        return d <= self.kth(d, k)

    def nearest_k(self, d, k):
        return self.selected(d, k).astype(float) if k else np.zeros(d.shape)

    def neighbours_of(self, z, x, k):
        return self.nearest_k(self.squared(z, x), k)

    def neighbours_in(self, x, k):
        return self.nearest_k(self.among_others(x), k)

    def knn_votes(self, z, x, g, k):
        return self.neighbours_of(z, x, k) @ g

    def winners(self, votes, k):
        return votes == votes.max(axis=1, keepdims=True)

    def knn_classify(self, z, x, g, k):
        return self.winners(self.knn_votes(z, x, g, k), k).astype(float)

    def knn_shares(self, z, x, g, k):
        count = self.neighbour_count(self.neighbours_of(z, x, k))
        return self.divide(self.knn_votes(z, x, g, k), count[:, None])

    def mean(self, near, y):
        return self.divide(near @ y, self.neighbour_count(near))

    def knn_regress(self, z, x, y, k):
        return self.mean(self.neighbours_of(z, x, k), self.targets(y))

    def closeness(self, d, k):
        return self.nearest_k(d, k) / np.maximum(d, FLOOR)

    def knn_closeness(self, z, x, k):
        return self.closeness(self.squared(z, x), k)

    def weighted_mean(self, y, w):
        return self.divide(w @ y, w.sum(axis=1))

    def knn_weighted(self, z, x, y, k):
        return self.weighted_mean(self.targets(y), self.knn_closeness(z, x, k))

    def nearest_centres(self, d):
        return d == d.min(axis=1, keepdims=True)

    def centroid_predict(self, z, x, g):
        return self.nearest_centres(self.to_centres(z, self.centres(x, g > 0))).astype(float)

    def k_distance(self, x, k):
        return np.partition(self.among_others(x), k - 1, axis=1)[:, k - 1]

    def reach_from(self, x, k):
        return np.maximum(self.k_distance(x, k), self.among_others(x))

    def density_of(self, count, total_reach, k):
        return self.divide(count, total_reach)

    def local_density(self, x, k):
        near = self.neighbours_in(x, k)
        return self.density_of(self.neighbour_count(near), (near * self.reach_from(x, k)).sum(axis=1), k)

    def factor(self, near, density, k):
        return self.divide(near @ density, self.neighbour_count(near) * density)

    def outlier_factor(self, x, k):
        return self.factor(self.neighbours_in(x, k), self.local_density(x, k), k)

    def kernel_density(self, z, x, h):
        return np.exp(self.log_density(z, x, h))
