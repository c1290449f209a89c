"""Shows both sides of `audit` on embeddings: exact programs pass, and the 11th row for the 10th does not.

python tools/audit_embeddings.py [--seed N] [--queries M] [--rows N] [--no-sentences]

Prints a Markdown table, and exits 1 unless both sides hold in every line. Each program's answers are saved
with their distances, and audited by the command line with no option but --metric.
"""

import argparse
import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from knn_conformance.bulk import truth
from knn_conformance.cli.main import main
from sentence_embeddings import sentence_embeddings

K = 10
METRICS = ("cosine", "dot", "euclidean")
DIMENSIONS = (384, 768, 1536, 3072)


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def synthetic(kind, count, dimensions, seed):
    """With the offset, the cosine of two rows is about 0.8, as it is for many embedding models."""
    random = np.random.default_rng([seed, dimensions])
    rows = random.standard_normal((count, dimensions), np.float32)
    shapes = {
        "Gaussian": lambda: rows,
        "unit": lambda: unit(rows),
        "offset": lambda: unit(rows + 2 * random.standard_normal(dimensions)),
    }
    return shapes[kind]()


def with_faiss(train, queries, metric):
    import faiss

    if metric == "cosine":
        train, queries = unit(train), unit(queries)
    index = (faiss.IndexFlatL2 if metric == "euclidean" else faiss.IndexFlatIP)(train.shape[1])
    index.add(train)
    return index.search(queries, K)[::-1]


def with_usearch(train, queries, metric):
    from usearch.index import MetricKind, search

    kind = {"cosine": MetricKind.Cos, "dot": MetricKind.IP, "euclidean": MetricKind.L2sq}[metric]
    found = search(train, queries, K, kind, exact=True)
    # It takes a product from 1, and that rounding is no part of the distance.
    return found.keys, None if metric == "dot" else found.distances


def with_scikit_learn(train, queries, metric):
    from sklearn.metrics.pairwise import linear_kernel
    from sklearn.neighbors import NearestNeighbors

    if metric == "dot":
        return _nearest(-linear_kernel(queries, train))
    return NearestNeighbors(n_neighbors=K, metric=metric).fit(train).kneighbors(queries)[::-1]


def with_a_loop(train, queries, metric):
    """Every sum in float32, one coordinate after another. Rows far beyond the k-th are set aside first."""
    near = np.sort(truth(train, queries, min(4 * K, len(train)), metric=metric).indices, axis=1)
    sums, z_squares, x_squares = np.zeros((3, *near.shape), np.float32)
    for z, column in zip(queries.T[:, :, None], np.ascontiguousarray(train.T), strict=True):
        x = column[near]
        sums += (z - x) * (z - x) if metric == "euclidean" else z * x
        z_squares += z * z
        x_squares += x * x
    finish = {
        "cosine": lambda: 1 - sums / (np.sqrt(z_squares) * np.sqrt(x_squares)),
        "dot": lambda: -sums,
        "euclidean": lambda: np.sqrt(sums),
    }
    places, distances = _nearest(finish[metric]())
    return np.take_along_axis(near, places, 1), distances


def _nearest(distances):
    order = np.argsort(distances, axis=1, kind="stable")[:, :K]
    return order, np.take_along_axis(distances, order, 1)


PROGRAMS = {
    "FAISS": with_faiss,
    "usearch": with_usearch,
    "scikit-learn": with_scikit_learn,
    "loop": with_a_loop,
}


def with_the_eleventh(train, queries, metric):
    return np.delete(truth(train, queries, K + 1, metric=metric).indices, K - 1, axis=1), None


def audited(program, train, queries, metric):
    """The exit status and the JSON report."""
    rows, distances = program(train, queries, metric)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        np.save("train.npy", train)
        np.save("queries.npy", queries)
        # A file that names its metric promises its order too.
        np.savez(
            "answers.npz",
            indices=rows,
            metric=metric,
            **({} if distances is None else {"distances": distances}),
        )
        line = "audit --train train.npy --queries queries.npy --answers answers.npz --json r.json --metric"
        with contextlib.redirect_stdout(io.StringIO()):
            status = main([*line.split(), metric])
        return status, json.loads(Path("r.json").read_text())


def datasets(options):
    if not options.no_sentences:
        rows = np.random.default_rng(options.seed).permutation(sentence_embeddings())
        yield "sentences", rows[options.queries :], rows[: options.queries]
    for kind in ("Gaussian", "unit", "offset"):
        for dimensions in DIMENSIONS:
            rows = synthetic(kind, options.rows + options.queries, dimensions, options.seed)
            yield kind, rows[options.queries :], rows[: options.queries]


def table(options):
    print(f"| data | dimensions | metric | {' | '.join(PROGRAMS)} | 11th for 10th | swaps excused |")
    print("|---" * (len(PROGRAMS) + 5) + "|")
    holds = True
    for name, train, queries in datasets(options):
        for metric in METRICS:
            cells = [name, f"{train.shape[1]:,}", metric]
            for program in PROGRAMS.values():
                status, report = audited(program, train, queries, metric)
                explained = len(report["neighbours"]["explained"])
                cells.append(f"{status} ({explained} explained)" if explained else str(status))
                holds &= status == 0
            status, report = audited(with_the_eleventh, train, queries, metric)
            holds &= status != 0
            cells += [str(status), f"{len(report['neighbours']['explained']) / len(queries):.1%}"]
            print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def arguments(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=400)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument(
        "--no-sentences", action="store_true", help="leave out the model, which is a download"
    )
    return parser.parse_args(words)


if __name__ == "__main__":
    sys.exit(not table(arguments()))
