"""scikit-learn behind generic's later operations, wrapped as a user would."""

import warnings

import numpy as np
from sklearn import neighbors

KNNCHECK = {
    "profile": "generic",
    "weights": "uniform,inverse",
    "kernels": "gaussian,tophat,epanechnikov,exponential,linear",
    "multi_output": True,
    "lof_duplicates": "add:1e-10",
}
WEIGHTS = {"uniform": "uniform", "inverse": "distance"}
TREE = {"algorithm": "kd_tree"}


def radius_classify(z, x, labels, r, metric, weights):
    none = int(labels.max()) + 1
    model = neighbors.RadiusNeighborsClassifier(r, weights=WEIGHTS[weights], outlier_label=none, **TREE)
    with warnings.catch_warnings(action="ignore"):
        return [None if label == none else label for label in model.fit(x, labels).predict(z)]


def radius_regress(z, x, y, r, metric, weights, average):
    with warnings.catch_warnings(action="ignore"):
        return neighbors.RadiusNeighborsRegressor(r, weights=WEIGHTS[weights], **TREE).fit(x, y).predict(z)


def regress(z, x, y, k, metric, weights, average):
    return neighbors.KNeighborsRegressor(k, weights=WEIGHTS[weights], **TREE).fit(x, y).predict(z)


def novelty(z, x, k, metric):
    with warnings.catch_warnings(action="ignore"):
        return -neighbors.LocalOutlierFactor(k, novelty=True, **TREE).fit(x).score_samples(z)


def density(z, x, h, kernel, sample_weights):
    """In one leaf, since its sums over a tree lose digits."""
    model = neighbors.KernelDensity(bandwidth=h, kernel=kernel, leaf_size=len(x))
    return np.exp(model.fit(x, sample_weight=sample_weights).score_samples(z))
