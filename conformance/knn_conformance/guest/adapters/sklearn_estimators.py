"""The generic operations as scikit-learn estimators, for the scikit-learn and ONNX adapters."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Dict

import numpy as np
from library_output import neighbours
from scipy.sparse import identity
from sklearn import neighbors

Array = Any
Metric = Dict[str, Any]

CONVENTIONS = {
    "profile": "generic",
    "weights": "uniform,inverse",
    "multi_output": True,
    "vote_ties": "smallest",
    "excess_k": "refuse",
    "radius_order": "nearest",
    "lof_duplicates": "add:1e-10",
}
KD_TREE_METRICS = "euclidean,manhattan,chebyshev,minkowski"
BALL_TREE_METRICS = f"{KD_TREE_METRICS},hamming,jaccard,haversine,mahalanobis,canberra,braycurtis"
BRUTE_METRICS = f"{BALL_TREE_METRICS},sqeuclidean,cosine,correlation,precomputed"
KERNELS = "gaussian,tophat,epanechnikov,exponential,linear"
WEIGHTS = {"uniform": "uniform", "inverse": "distance"}
POWERS = {"euclidean": 2, "manhattan": 1}


@dataclass(frozen=True)
class Estimators:
    algorithm: str

    def fit(
        self, kind: Any, z: Array, x: Array, y: Array, metric: Metric, **parameters: Any
    ) -> tuple[Any, Array]:
        """A fitted estimator of this kind, and the queries in the form that it takes."""
        name, scales = metric["name"], metric.get("scales")
        power = metric.get("p", POWERS.get(name, np.inf))
        parameters.update(algorithm=self.algorithm, metric=name)
        if name == "minkowski":
            parameters["p"] = power
        if name == "mahalanobis":
            parameters["metric_params"] = {"VI": np.array(metric["inverse_covariance"], dtype=float)}
        if name == "precomputed" and x is not z and kind is not neighbors.LocalOutlierFactor:
            # Fitting wants a square matrix but reads only its size, and a dense one could take gigabytes.
            x = identity(z.shape[1], format="csr")
        elif scales and power < np.inf:
            w = np.array(scales, dtype=float) ** -power
            parameters.update(metric="minkowski", p=power, metric_params={"w": w})
        elif scales:  # Only Minkowski distances take weights. For the others, users scale the columns.
            z, x = z / scales, x / scales
        return kind(**parameters).fit(x, y), z

    def classifier(
        self, z: Array, x: Array, labels: Array, k: int, metric: Metric, weights: str
    ) -> tuple[Any, Array]:
        kind = neighbors.KNeighborsClassifier
        return self.fit(kind, z, x, labels, metric, n_neighbors=k, weights=WEIGHTS[weights])

    def regressor(
        self, z: Array, x: Array, y: Array, k: int, metric: Metric, weights: str
    ) -> tuple[Any, Array]:
        kind = neighbors.KNeighborsRegressor
        return self.fit(kind, z, x, y, metric, n_neighbors=k, weights=WEIGHTS[weights])

    def search(self, z: Array, x: Array, k: int, metric: Metric) -> dict[str, Any]:
        model, queries = self.fit(neighbors.NearestNeighbors, z, x, None, metric, n_neighbors=k)
        distances, indices = model.kneighbors(queries)
        return neighbours(indices, distances)

    def search_self(self, x: Array, k: int, metric: Metric) -> dict[str, Any]:
        model, _ = self.fit(neighbors.NearestNeighbors, x, x, None, metric, n_neighbors=k)
        distances, indices = model.kneighbors()
        return neighbours(indices, distances)

    def radius(self, z: Array, x: Array, r: float, metric: Metric) -> dict[str, Any]:
        model, queries = self.fit(neighbors.NearestNeighbors, z, x, None, metric, radius=r)
        distances, indices = model.radius_neighbors(queries, sort_results=True)
        return neighbours(indices, distances)

    def classify(self, z: Array, x: Array, labels: Array, k: int, metric: Metric, weights: str) -> Array:
        model, queries = self.classifier(z, x, labels, k, metric, weights)
        return model.predict(queries)

    def shares(self, z: Array, x: Array, labels: Array, k: int, metric: Metric, weights: str) -> Array:
        model, queries = self.classifier(z, x, labels, k, metric, weights)
        return model.predict_proba(queries)

    def regress(
        self, z: Array, x: Array, y: Array, k: int, metric: Metric, weights: str, average: str
    ) -> Array:
        model, queries = self.regressor(z, x, y, k, metric, weights)
        return model.predict(queries)

    def radius_classify(
        self, z: Array, x: Array, labels: Array, r: float, metric: Metric, weights: str
    ) -> list[Any]:
        # A query with no row in range gets a label that no row has. It must fit the labels' type.
        if isinstance(labels, list):
            nobody: Any = max(labels) + "?"
            labels = np.array(labels, object)
        else:
            nobody = int(labels.max()) + 1
        kind, options = neighbors.RadiusNeighborsClassifier, {"weights": WEIGHTS[weights], "radius": r}
        model, queries = self.fit(kind, z, x, labels, metric, outlier_label=nobody, **options)
        return [None if label == nobody else label for label in model.predict(queries)]

    def radius_regress(
        self, z: Array, x: Array, y: Array, r: float, metric: Metric, weights: str, average: str
    ) -> Array:
        kind = neighbors.RadiusNeighborsRegressor
        model, queries = self.fit(kind, z, x, y, metric, radius=r, weights=WEIGHTS[weights])
        return model.predict(queries)

    def centroid(self, z: Array, x: Array, labels: Array) -> Array:
        return neighbors.NearestCentroid().fit(x, labels).predict(z)

    def lof(self, x: Array, k: int, metric: Metric) -> Array:
        model, _ = self.fit(neighbors.LocalOutlierFactor, x, x, None, metric, n_neighbors=k)
        return -model.negative_outlier_factor_

    def novelty(self, z: Array, x: Array, k: int, metric: Metric) -> Array:
        model, queries = self.fit(
            neighbors.LocalOutlierFactor, z, x, None, metric, n_neighbors=k, novelty=True
        )
        return -model.score_samples(queries)

    def log_kde(self, z: Array, x: Array, h: float) -> Array:
        return neighbors.KernelDensity(bandwidth=h, algorithm=self.algorithm).fit(x).score_samples(z)

    def kde(self, z: Array, x: Array, h: float) -> Array:
        return np.exp(self.log_kde(z, x, h))

    def density(self, z: Array, x: Array, h: float, kernel: str, sample_weights: Array) -> Array:
        model = neighbors.KernelDensity(bandwidth=h, kernel=kernel, algorithm=self.algorithm)
        return np.exp(model.fit(x, sample_weight=sample_weights).score_samples(z))
