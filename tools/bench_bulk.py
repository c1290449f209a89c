"""Time the bulk engine beside scikit-learn, FAISS, SciPy's KDTree and the bare matrix product.

    python tools/bench_bulk.py [--quick] [--threads N] [GLOB ...]

Each figure is the best of a few interleaved runs, index building included. "2.0x" means twice as fast as that
peer. The rows under extra/ and real/ run only when named; real/sentences needs onnxruntime,
tokenizers 1.0 and huggingface_hub, and downloads Xenova/all-MiniLM-L6-v2.
"""

import argparse
import importlib
import inspect
import tempfile
import time
import tracemalloc
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.neighbors import KernelDensity, LocalOutlierFactor, NearestNeighbors
from threadpoolctl import threadpool_limits

from knn_conformance.search.density import certified_density
from knn_conformance.search.outliers import exact_lof
from knn_conformance.search.search import exact_neighbours

QUERIES = 2048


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
        self.shrink, self.repeats, self.threads = (5, 2, threads) if quick else (1, 3, threads)

    def data(self, make, n, dimensions, m=QUERIES):
        rows = make(np.random.default_rng(0), (n // self.shrink + m, dimensions))
        return rows[:-m], rows[-m:]

    def race(self, ours, peers):
        best = dict.fromkeys(["ours", *peers], np.inf)
        for _ in range(self.repeats):
            for name, run in {"ours": ours, **peers}.items():
                time.sleep(0.15)  # Lets the last contender's threads stop spinning.
                start = time.perf_counter()
                run()
                best[name] = min(best[name], time.perf_counter() - start)
        seconds = best.pop("ours")
        return "  ".join([f"{seconds:7.3f} s", *(f"{t / seconds:.2f}x {name}" for name, t in best.items())])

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

    def density(self, dimensions):
        train, queries = self.data(normal, 20_000, dimensions, 2000)
        peers = {"scikit-learn": lambda: KernelDensity(bandwidth=0.5).fit(train).score_samples(queries)}
        return self.race(lambda: certified_density(train, queries, 0.5, threads=self.threads), peers)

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

    def real(self, rows, m):
        """Also how often the peers' rows are not a valid set of ten nearest."""
        train, queries = rows[:-m], rows[-m:]
        exact = exact_neighbours(train, queries, 10)
        tied = sum(exact.ties(i)[-1] not in exact.indices[i] for i in range(m))
        text = f"{self.on(train, queries, 10)}  ({len(train)} rows; {tied} of {m} queries end in a split tie"
        for name, peer in (("scikit-learn", scikit_learn), ("FAISS", faiss_flat)):
            wrong = 0
            for i, found in enumerate(peer(train, queries, 10, "euclidean")[1]):
                ties = set(exact.ties(i))
                wrong += set(found) - ties != set(exact.indices[i]) - ties
            text += f"; {name} gets {wrong} wrong"
        return text + ")"


def sentence_embeddings(count):
    """Lines of NumPy's, SciPy's and scikit-learn's docstrings, repeats and all, through MiniLM."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    lines = []
    for module in (
        "numpy",
        "scipy.stats",
        "scipy.signal",
        "scipy.linalg",
        "scipy.special",
        "sklearn.metrics",
    ):
        for _, member in inspect.getmembers(importlib.import_module(module), callable):
            text = inspect.getdoc(member) or ""
            lines += [
                line.strip() for line in text.splitlines() if len(line.split()) > 5 and ">>>" not in line
            ]
    lines = [lines[i] for i in np.random.default_rng(0).permutation(len(lines))[:count]]
    download = partial(hf_hub_download, "Xenova/all-MiniLM-L6-v2")
    tokenizer = Tokenizer.from_file(download("tokenizer.json"))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    model = onnxruntime.InferenceSession(download("onnx/model.onnx"))
    means = []
    for start in range(0, len(lines), 64):
        ids = np.array([[*encode(line).ids, *[0] * 24][:24] for line in lines[start : start + 64]])
        mask = np.sign(ids)
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        means.append((tokens * mask[:, :, None]).sum(axis=1))
    rows = np.vstack(means)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def rows_of(bench):
    def search(*arguments, **options):
        return partial(bench.search, *arguments, **options)

    rows = {
        "shape/100000x128-k10": search(100_000, 128),
        "shape/100000x32-k10": search(100_000, 32),
        "shape/50000x768-k100": search(50_000, 768, 100),
        "tree/1000000x3": search(1_000_000, 3, peers=["KDTree"]),
        "tree/1000000x3-200000-queries": search(1_000_000, 3, m=200_000, peers=["KDTree"]),
        "metric/cosine": search(100_000, 128, metric="cosine", peers=["scikit-learn"]),
        "metric/dot": search(100_000, 128, metric="dot", peers=["FAISS", "product"]),
        "metric/float64": search(100_000, 128, make=doubles, peers=["scikit-learn"]),
        "lof/20000x16-k20": bench.lof,
        "density/20000x2": partial(bench.density, 2),
        "density/20000x16": partial(bench.density, 16),
        "mapped/1000000x128": bench.mapped,
        "real/digits": lambda: bench.real(load_digits().data.astype(np.float32), 500),
        "real/sentences": lambda: bench.real(sentence_embeddings(20_000 // bench.shrink), QUERIES),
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
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="rows to run, such as 'shape/*'")
    parser.add_argument("--quick", action="store_true", help="a fifth of the training rows")
    parser.add_argument("--threads", type=int, help="for every contender (default: all cores)")
    options = parser.parse_args()
    with threadpool_limits(options.threads):
        for name, run in rows_of(Bench(options.quick, options.threads)).items():
            named = any(fnmatch(name, glob) for glob in options.globs)
            if named or not (options.globs or name.startswith(("extra/", "real/"))):
                print(f"{name:34}{run()}", flush=True)


if __name__ == "__main__":
    main()
