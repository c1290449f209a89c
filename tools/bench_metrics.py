"""Times `truth` beside scikit-learn, and SciPy for a periodic box, under each rarer metric.

python tools/bench_metrics.py [NAME...]

It prints CPU seconds on one thread, for the quickest of the peer's algorithms, and checks that both agree.
Above a ratio of 1, `truth` is faster.
"""

import sys
import time

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from knn_conformance import bulk

K = 10
SMALL = (1000, 100)
"""Rows and queries."""
# Each metric's dimensions, its large size, and the algorithms that can be the quickest there.
TASKS = {
    "haversine": (2, (200_000, 5000), ("ball_tree",)),
    "mahalanobis": (16, (20_000, 300), ("brute",)),
    "canberra": (16, (20_000, 500), ("brute",)),
    "braycurtis": (16, (20_000, 500), ("brute",)),
    "correlation": (64, (20_000, 500), ("brute",)),
    "periodic": (3, (200_000, 20_000), ()),
}


def peers(name, x, z, record, algorithms):
    if name == "periodic":
        return [lambda: KDTree(x, boxsize=1).query(z, K)[1]]
    given = {"VI": np.array(record["inverse_covariance"])} if name == "mahalanobis" else None
    models = [
        NearestNeighbors(n_neighbors=K, algorithm=way, metric=name, metric_params=given) for way in algorithms
    ]
    return [lambda model=model: model.fit(x).kneighbors(z)[1] for model in models]


def timed(search, repeats):
    times = []
    for _ in range(repeats):
        start, rows = time.process_time(), search()
        times.append(time.process_time() - start)
    return min(times), rows


def compare(name, rows, queries, repeats):
    dimensions, _, algorithms = TASKS[name]
    x, z = np.split(np.random.default_rng(0).random((rows + queries, dimensions)), [rows])
    record = {"name": "euclidean", "box": [1] * dimensions} if name == "periodic" else {"name": name}
    if name == "mahalanobis":
        record["inverse_covariance"] = np.linalg.inv(np.cov(x.T)).tolist()
    ours, found = timed(lambda: bulk.truth(x, z, K, metric=record, threads=1).indices, repeats)
    results = [timed(peer, repeats) for peer in peers(name, x, z, record, algorithms)]
    theirs, expected = min(results, key=lambda result: result[0])
    assert (found == expected).mean() > 0.999, name
    print(
        f"| {name} | {rows:,} × {dimensions} | {queries:,} "
        f"| {ours:.4f} | {theirs:.4f} | {theirs / ours:.2f} |"
    )


def main(names):
    print("| metric | rows | queries | truth | peer | ratio |\n|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in names or TASKS:
            compare(name, *SMALL, repeats=5)
            compare(name, *TASKS[name][1], repeats=2)


if __name__ == "__main__":
    main(sys.argv[1:])
