"""Time `knncheck truth` beside scikit-learn, FAISS and SciPy.

    python tools/bench_bulk.py [--quick] [--threads N] [GLOB ...]

The rows under files/ time whole processes, from files to a file, beside plain scripts. They and arrays/ are
the default. The other rows, such as 'awkward/*', time the search of arrays in memory, and run when named.

Each figure is the best of three interleaved runs, index building included. "2.0x" means twice as fast as that
peer by the clock. The ratio of CPU times follows in brackets.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.neighbors import KernelDensity, LocalOutlierFactor, NearestNeighbors
from threadpoolctl import threadpool_limits

from knn_conformance.search.density import certified_density
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.search import exact_neighbours

QUERIES = 2048
K = 10

SCRIPT = """
import numpy as np
x, z = np.load("train.npy"), np.load("queries.npy")
{}
np.savez("peer.npz", indices=indices, distances=distances)
"""
SCIKIT_LEARN = f"""
from sklearn.neighbors import NearestNeighbors
distances, indices = NearestNeighbors(n_neighbors={K}, algorithm="brute").fit(x).kneighbors(z)
"""
FLAT = f"""
import faiss
index = faiss.IndexFlatL2(x.shape[1])
index.add(x)
distances, indices = index.search(z, {K})
"""
SELECTOR = f"""
import faiss
import pyarrow.parquet as pq
of_rows = pq.ParquetFile("train.parquet").read()["tenant"].to_numpy()
of_queries = pq.ParquetFile("queries.parquet").read()["tenant"].to_numpy()
index = faiss.IndexFlatL2(x.shape[1])
index.add(x)
distances, indices = np.empty((len(z), {K}), np.float32), np.empty((len(z), {K}), np.int64)
for tenant in np.unique(of_queries):
    asked, bitmap = of_queries == tenant, np.packbits(of_rows == tenant, bitorder="little")
    only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap)))
    distances[asked], indices[asked] = index.search(z[asked], {K}, params=only)
"""
BINARY = f"""
import faiss
index = faiss.IndexBinaryFlat(8 * x.shape[1])
index.add(x)
distances, indices = index.search(z, {K})
"""


def normal(rng, shape):
    return rng.standard_normal(shape, np.float32)


def doubles(rng, shape):
    return rng.standard_normal(shape)


def with_copies(rng, rows, sources):
    copied = rng.random(len(rows)) < 0.3
    rows[copied] = rows[rng.integers(sources, size=copied.sum())]
    return rows


def grid(rng, shape, levels=4):
    return with_copies(rng, rng.integers(levels, size=shape).astype(np.float32), shape[0])


def few_originals(rng, shape):
    return with_copies(rng, normal(rng, shape), 100)


def decimals(rng, shape):
    return rng.integers(4, size=shape) / 10


def offset(rng, shape, dtype=np.float64):
    """Float32 has steps of 64 near 1e9, so there nearly every row is the same."""
    return (doubles(rng, shape) + 1e9).astype(dtype)


def clustered(rng, shape, spread=10, clusters=50, dtype=np.float32):
    centres = doubles(rng, (clusters, shape[1])) * spread
    rows = centres[rng.integers(clusters, size=shape[0])] + doubles(rng, shape)
    far = rng.random(shape[0]) < 0.01
    rows[far] *= 10.0 ** rng.uniform(2, 9, (far.sum(), 1))
    return rows.astype(dtype)


def blobs(rng, shape, spread, clusters=100):
    """Unit normal noise around centres whose coordinates have the standard deviation `spread`."""
    centres = normal(rng, (clusters, shape[1])) * spread
    return centres[rng.integers(clusters, size=shape[0])] + normal(rng, shape)


def random_bytes(rng, shape):
    return rng.integers(256, size=shape, dtype=np.uint8)


def digits():
    rows = load_digits().data.astype(np.float32)
    return rows[:-500], rows[-500:]


def cpu_time():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def scikit_learn(train, queries, k, metric, algorithm="brute"):
    options = {"metric": metric} if isinstance(metric, str) else {"p": metric["p"]}
    return NearestNeighbors(n_neighbors=k, algorithm=algorithm, **options).fit(train).kneighbors(queries)


def faiss_flat(train, queries, k, metric):
    index = (faiss.IndexFlatIP if metric == "dot" else faiss.IndexFlatL2)(train.shape[1])
    index.add(train)
    return index.search(queries, k)


def product(train, queries, k, metric):
    out = np.empty((2048, len(queries)), train.dtype)
    for start in range(0, len(train), len(out)):
        tile = train[start : start + len(out)]
        np.matmul(tile, queries.T, out=out[: len(tile)])


PEERS = ("scikit-learn", "FAISS", "product")


class Bench:
    def __init__(self, quick, threads):
        self.shrink, self.repeats, self.threads = (5, 1, threads) if quick else (1, 3, threads)

    def data(self, make, n, dimensions, m=QUERIES):
        rows = make(np.random.default_rng(0), (n // self.shrink + m, dimensions))
        return rows[:-m], rows[-m:]

    def race(self, ours, peers):
        best = {name: np.full(2, np.inf) for name in ["ours", *peers]}
        for _ in range(self.repeats):
            for name, run in {"ours": ours, **peers}.items():
                time.sleep(0.15)  # Lets the last contender's threads stop spinning.
                start = np.array([time.perf_counter(), cpu_time()])
                run()
                best[name] = np.minimum(best[name], [time.perf_counter(), cpu_time()] - start)
        seconds = best.pop("ours")
        ratios = ("{:.2f}x ({:.2f}x) {}".format(*times / seconds, name) for name, times in best.items())
        return "  ".join(["{:7.3f} s ({:.3f} s)".format(*seconds), *ratios])

    def processes(self, data, peers, *options, tenants=None):
        """Also how many of the last peer's neighbours are ours, which shows that both did the same job."""
        train, queries = data()
        with tempfile.TemporaryDirectory() as name:
            folder, rng = Path(name), np.random.default_rng(1)
            for side, rows in (("train", train), ("queries", queries)):
                np.save(folder / f"{side}.npy", rows)
                if tenants:
                    pq.write_table(
                        pa.table({"tenant": rng.integers(tenants, size=len(rows))}),
                        folder / f"{side}.parquet",
                    )
            if tenants:
                options += (
                    "--match",
                    "tenant",
                    "--train-columns",
                    "train.parquet",
                    "--query-columns",
                    "queries.parquet",
                )
            if self.threads:
                options += ("--threads", str(self.threads))
            files = ["--train", "train.npy", "--queries", "queries.npy", "--out", "ours.npz"]
            ours = partial(
                self.python, folder, "-m", "knn_conformance", "truth", *files, "-k", str(K), *options
            )
            ours()  # Compiles the modules, as installing them would have.
            text = self.race(
                ours,
                {
                    name: partial(self.python, folder, "-c", SCRIPT.format(code))
                    for name, code in peers.items()
                },
            )
            with np.load(folder / "ours.npz") as exact, np.load(folder / "peer.npz") as other:
                shared = (other["indices"][:, :, None] == exact["indices"][:, None]).any(axis=2).mean()
        return f"{text}  {shared:.1%} of the rows are the same"

    def python(self, folder, *arguments):
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        if self.threads:
            environment["OMP_NUM_THREADS"] = str(self.threads)
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)

    def on(self, train, queries, k, metric="euclidean", peers=PEERS):
        ours = partial(exact_neighbours, k=k, metric=metric, threads=self.threads)
        runs = {}
        for name in peers:
            if name == "random data":
                rows = normal(np.random.default_rng(1), (len(train) + len(queries), train.shape[1]))
                runs[name] = partial(ours, rows[: len(train)], rows[len(train) :])
            elif name == "KDTree":
                runs[name] = lambda: KDTree(train).query(queries, k, workers=self.threads or -1)
            else:
                peer = dict(zip(PEERS, (scikit_learn, faiss_flat, product), strict=True))[name]
                runs[name] = partial(peer, train, queries, k, metric)
        return self.race(partial(ours, train, queries), runs)

    def search(self, n, dimensions, k=10, make=normal, m=QUERIES, **options):
        return self.on(*self.data(make, n, dimensions, m), k, **options)

    def lof(self):
        x, _ = self.data(normal, 20_000, 16)
        peers = {"scikit-learn": lambda: LocalOutlierFactor(20).fit(x)}
        return self.race(lambda: exact_lof(x, 20, threads=self.threads), peers)

    def novelty(self):
        x, z = self.data(normal, 20_000, 16)
        peers = {"scikit-learn": lambda: LocalOutlierFactor(20, novelty=True).fit(x).score_samples(z)}
        return self.race(lambda: exact_lof(x, 20, queries=z, threads=self.threads), peers)

    def density(self, dimensions, kernel="gaussian", h=0.5):
        train, queries = self.data(normal, 20_000, dimensions, 2000)
        model = KernelDensity(bandwidth=h, kernel=kernel)
        peers = {"scikit-learn": lambda: model.fit(train).score_samples(queries)}
        return self.race(lambda: certified_density(train, queries, h, kernel, threads=self.threads), peers)

    def mapped(self):
        with tempfile.TemporaryDirectory() as folder:
            train, queries = self.data(normal, 1_000_000, 128)
            np.save(Path(folder, "train.npy"), train)
            train = np.load(Path(folder, "train.npy"), mmap_mode="r")
            run = partial(exact_neighbours, queries=queries, k=10, threads=self.threads)
            times = self.race(
                partial(run, train), {"a tenth of the rows": partial(run, train[: len(train) // 10])}
            )
            tracemalloc.start()
            run(train)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return f"{times}  {peak / 1e6:.0f} MB allocated at most"


def rows_of(bench):
    def search(*arguments, **options):
        return partial(bench.search, *arguments, **options)

    def files(make, n, width, *arguments, **options):
        return partial(bench.processes, partial(bench.data, make, n, width), *arguments, **options)

    both, apart = {"scikit-learn": SCIKIT_LEARN, "FAISS": FLAT}, partial(blobs, spread=3)
    bits = "--bytes-are", "bits", "--metric"
    rows = {
        "files/separate-clusters": files(apart, 300_000, 128, both),
        "files/overlapping-clusters": files(partial(blobs, spread=1), 300_000, 128, both),
        "files/digits": partial(bench.processes, digits, both),
        "files/100-tenants": files(apart, 300_000, 128, {"FAISS selector": SELECTOR}, tenants=100),
        "files/10000-tenants": files(apart, 300_000, 128, {"FAISS selector": SELECTOR}, tenants=10_000),
        "files/256-bits": files(random_bytes, 300_000, 32, {"FAISS binary": BINARY}, *bits, "hamming"),
        "files/256-bits-jaccard": files(
            random_bytes, 300_000, 32, {"FAISS's Hamming": BINARY}, *bits, "jaccard"
        ),
        "arrays/digits": lambda: bench.on(*digits(), K, peers=PEERS[:2]),
        "arrays/separate-clusters": search(300_000, 128, make=apart, peers=PEERS[:2]),
        "extra/1000-clusters": search(
            300_000, 128, make=partial(apart, clusters=1000), m=10_000, peers=["FAISS"]
        ),
        "shape/100000x128-k10": search(100_000, 128),
        "shape/100000x32-k10": search(100_000, 32),
        "shape/50000x768-k100": search(50_000, 768, 100),
        "tree/1000000x3": search(1_000_000, 3, peers=["KDTree"]),
        "tree/1000000x3-200000-queries": search(1_000_000, 3, m=200_000, peers=["KDTree"]),
        "metric/cosine": search(100_000, 128, metric="cosine", peers=["scikit-learn"]),
        "metric/dot": search(100_000, 128, metric="dot", peers=["FAISS", "product"]),
        "metric/float64": search(100_000, 128, make=doubles, peers=["scikit-learn"]),
        "lof/20000x16-k20": bench.lof,
        "lof/20000x16-k20-new-points": bench.novelty,
        "density/20000x2-exponential": partial(bench.density, 2, "exponential"),
        "density/20000x2-linear": partial(bench.density, 2, "linear", 0.1),
        "density/20000x16-linear": partial(bench.density, 16, "linear", 4),
        "density/20000x2": partial(bench.density, 2),
        "density/20000x16": partial(bench.density, 16),
        "mapped/1000000x128": bench.mapped,
    }
    awkward = {
        "awkward/grid": grid,
        "awkward/binary": partial(grid, levels=2),
        "awkward/few-originals": few_originals,
        "awkward/offset": offset,
        "awkward/clusters": clustered,
        "awkward/tight-clusters": partial(clustered, spread=1e3),
        "extra/few-tight-clusters": partial(clustered, spread=1e3, clusters=5),
        "extra/remote-clusters": partial(clustered, spread=1e9, clusters=10, dtype=np.float64),
        "extra/decimals": decimals,
    }
    for name, make in awkward.items():
        for dimensions in (32, 128):
            rows[f"{name}-{dimensions}"] = search(100_000, dimensions, make=make, peers=["random data"])
    rows["awkward/grid-3"] = search(1_000_000, 3, make=partial(grid, levels=100), peers=["random data"])
    for m in (1, 16, 128):
        rows[f"extra/{m}-queries"] = search(100_000, 128, m=m)
    rows["extra/small"] = search(1000, 16, m=100)
    rows["extra/many-queries"] = search(2000, 32, m=100_000)
    rows["extra/k1"] = search(100_000, 32, 1)
    rows["extra/k1000"] = search(100_000, 64, 1000)
    for dimensions in (4, 6, 8, 12, 20):
        rows[f"extra/{dimensions}-dimensions"] = search(
            100_000, dimensions, peers=["FAISS", "KDTree"][: 1 + (dimensions < 20)]
        )
    for name in ("manhattan", "chebyshev", "hamming"):
        make = grid if name == "hamming" else normal
        rows[f"extra/{name}"] = search(20_000, 32, make=make, metric=name, peers=["scikit-learn"])
    cubic = {"name": "minkowski", "p": 3}
    rows["extra/minkowski"] = search(20_000, 32, m=256, metric=cubic, peers=["scikit-learn"])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="rows to run, or '*' for all")
    parser.add_argument("--quick", action="store_true", help="a fifth of the training rows, and one run")
    parser.add_argument("--threads", type=int, help="for every contender (default: all cores)")
    options = parser.parse_args()
    with threadpool_limits(options.threads):
        for name, run in rows_of(Bench(options.quick, options.threads)).items():
            if any(fnmatch(name, glob) for glob in options.globs or ("files/*", "arrays/*")):
                print(f"{name:34}{run()}", flush=True)


if __name__ == "__main__":
    main()
