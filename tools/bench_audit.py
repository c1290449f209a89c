"""Times audits against `truth` on the same data, and measures `truth`'s memory on a large mapped file.

python tools/bench_audit.py [--rows N] [--queries M] [--file-rows N]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from knn_conformance.bulk import audit, truth

DIMENSIONS, K = 128, 10


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def audits(rows, count):
    random = np.random.default_rng(0)
    train, queries = (random.standard_normal((n, DIMENSIONS), np.float32) for n in (rows, count))
    near = truth(train, queries, 2 * K)
    exact, distances = near.indices[:, :K], near.distances[:, :K]
    approximate = np.take_along_axis(near.indices, random.random(near.indices.shape).argsort()[:, :K], 1)
    labels, targets = random.integers(0, 10, rows), random.random(rows)
    votes = [np.bincount(row).argmax() for row in labels[exact]]
    weighted = np.average(targets[exact], axis=1, weights=1 / distances)
    jobs = {
        "exact answers": {"answers": exact},
        "every answer wrong": {"answers": approximate},
        "every answer wrong, expanded": {"answers": approximate, "arithmetic": "expanded"},
        "votes": {"k": K, "labels": labels, "predictions": votes},
        "weighted means": {"k": K, "targets": targets, "predictions": weighted, "weights": "inverse"},
    }
    base = min(seconds(lambda: truth(train, queries, K)) for _ in range(2))
    print(f"truth, {count:,} queries of {rows:,} × {DIMENSIONS}: {base:.2f} s")
    for name, options in jobs.items():
        taken = seconds(lambda options=options: audit(train, queries, **options))
        print(f"audit, {name}: {taken / base:.2f}× truth")


def repeated_rows(rows):
    """A self-search in which a fifth of the rows are zero, and so tie for most queries."""
    random = np.random.default_rng(0)
    for count in (rows // 50, rows // 5):
        train = random.standard_normal((count, DIMENSIONS), np.float32) * (random.random((count, 1)) > 0.2)
        labels, started = random.integers(0, 10, count), time.perf_counter()
        votes = [np.bincount(row).argmax() for row in labels[truth(train, None, K).indices]]
        base = time.perf_counter() - started
        taken = seconds(partial(audit, train, None, k=K, labels=labels, predictions=votes))
        print(f"audit, votes on {count:,} rows with a fifth zero: {taken:.1f} s, {taken / base:.2f}× truth")


def from_a_file(rows, count):
    """Anonymous memory is the resident size less the mapped file's pages. Linux only."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "train.fvecs").open("wb") as file:
            for start in range(0, rows, 100_000):
                block = random.standard_normal((min(100_000, rows - start), DIMENSIONS + 1), np.float32)
                block.view(np.int32)[:, 0] = DIMENSIONS
                block.tofile(file)
        np.save(Path(folder, "queries.npy"), random.standard_normal((count, DIMENSIONS), np.float32))
        words = f"truth --train train.fvecs --queries queries.npy -k {K} --out t.npz".split()
        command, started, peak = [sys.executable, "-m", "knn_conformance", *words], time.perf_counter(), 0
        with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                memory = process.memory_info()
                peak = max(peak, memory.rss - memory.shared)
                time.sleep(0.02)
        assert process.returncode == 0
    taken = time.perf_counter() - started
    print(f"truth, {rows:,} rows from fvecs: {taken:.1f} s, {peak / 1e6:.0f} MB beyond the file")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=2048)
    parser.add_argument("--file-rows", type=int, default=1_000_000)
    options = parser.parse_args()
    audits(options.rows, options.queries)
    repeated_rows(options.rows)
    if options.file_rows:
        for rows in (options.file_rows // 10, options.file_rows):
            from_a_file(rows, options.queries)
