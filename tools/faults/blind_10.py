"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

OF = "    return nearest_k(_squared(z, x), k)\n"
SEARCH = "def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:\n"
GAPS = '    with np.errstate(over="ignore"):\n'
UNIT = "    # In units of the widest gap, no power overflows and none that matters underflows.\n"
SORT = (
    '    return sorted(rows, key=lambda row: (row["distance"], '
    'row["id"].encode("utf-16-be", "surrogatepass")))\n'
)
FRAMES = (
    '    return [{"index": index, "state": frame, "derived": derive(frame)} '
    "for index, frame in enumerate(frames)]"
)


def before(anchor, text):
    return {anchor: text.lstrip("\n") + anchor}


def after(anchor, text):
    return {anchor: anchor + text.lstrip("\n")}


FAULTS = [
    Fault(
        "keep-ties/kd-tree-offset-added-twice",
        "the k-d tree's running bound keeps an axis's old offset when that axis is split again",
        before(
            OF,
            """
    if len(x) > 256 and x.shape[1] <= 4 and 0 < k <= 32:
        points = x.astype(float)

        def build(rows):
            if len(rows) <= 10:
                return rows
            axis = np.ptp(points[rows], axis=0).argmax()
            rows, half = rows[np.argsort(points[rows, axis])], len(rows) // 2
            return axis, points[rows[half], axis], build(rows[:half]), build(rows[half:])

        def visit(node, query, row, bound):
            if bound > np.partition(row, k - 1)[k - 1]:
                return
            if not isinstance(node, tuple):
                row[node] = _squared(query[None], points[node])[0]
                return
            axis, cut, low, high = node
            gap = query[axis] - cut
            visit(low if gap < 0 else high, query, row, bound)
            visit(high if gap < 0 else low, query, row, bound + gap * gap)

        root, d = build(np.arange(len(x))), np.full((len(z), len(x)), np.inf)
        for query, row in zip(z.astype(float), d):
            visit(root, query, row, 0.0)
        return nearest_k(d, k)
""",
        ),
    ),
    Fault(
        "keep-ties/short-block-left-out-of-threshold",
        "nearestK pools each 512-column block's k best, and skips a last block narrower than k",
        before(
            "    last = min(k, d.shape[1]) - 1\n",
            """
    if d.shape[1] > 512 and k <= 128:
        blocks = [d[:, start : start + 512] for start in range(0, d.shape[1], 512)]
        best = [np.partition(b, k - 1, axis=1)[:, :k] for b in blocks if b.shape[1] >= k]
        return _mask(d <= np.partition(np.hstack(best), k - 1, axis=1)[:, [k - 1]])
""",
        ),
    ),
    Fault(
        "keep-ties/abandoned-sum-counts-as-tie",
        "in wide data a sum is abandoned on reaching the k-th distance, and then passes for a tie",
        before(
            OF,
            """
    if x.shape[1] > 32 and 0 < k < len(x):
        d = _squared(z[:, :32], x[:, :32])
        for i, row in enumerate(d):
            seeds = np.argsort(row, kind="stable")[:k]
            row[seeds] = _squared(z[[i]], x[seeds])[0]
            alive = row < row[seeds].max()
            row[alive] = _squared(z[[i]], x[alive])[0]
        return nearest_k(d, k)
""",
        ),
    ),
    Fault(
        "keep-ties/density-window-with-fallback",
        "large kernel sums use only rows within 6h on the first axis, unless there are none",
        after(
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n",
            """
    if count > 256:
        window = _squared(z[:, :1], x[:, :1]) <= 36 * h * h
        bumps = bumps * (window | ~window.any(axis=1, keepdims=True))
""",
        ),
    ),
    Fault(
        "keep-ties/k-distance-cache-allclose",
        "k-distances of the last large set are reused when the new set is allclose to it",
        {
            "DISTANCE_FLOOR = 1e-12\n": "DISTANCE_FLOOR = 1e-12\n_LAST = {}\n",
            "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]\n": """\
    same = len(x) >= 64 and _LAST.get("key") == (x.shape, k) and np.allclose(_LAST["x"], x)
    if not same:
        kappa = np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]
        _LAST.update(key=(x.shape, k), x=x.copy(), kappa=kappa)
    return _LAST["kappa"].copy()
""",
        },
    ),
    Fault(
        "keep-ties/collapsed-duplicates-lose-weight",
        "with mostly repeated rows outlierFactor averages densities over distinct points, unweighted",
        after(
            "    near, density = neighbours_in(x, k), local_density(x, k)\n",
            """
    if len(x) >= 100:
        _, first, group = np.unique(x, axis=0, return_index=True, return_inverse=True)
        if 2 * len(first) <= len(x):
            near = _mask(near @ np.eye(len(first))[group.ravel()] > 0)
            return _divide(near @ density[first], neighbour_count(near) * density)
""",
        ),
    ),
    Fault(
        "keep-ties/byte-data-int16-squares",
        "wide whole-number data in 0..255 is subtracted and squared in int16, which wraps above 181",
        before(
            "    total = np.zeros((len(z), len(x)))\n",
            """
    if x.shape[1] >= 16 and all(((a >= 0) & (a <= 255) & (a % 1 == 0)).all() for a in (z, x)):
        pixels = x.astype(np.int16)
        sums = [((pixels - query) ** 2).sum(axis=1, dtype=np.int64) for query in z.astype(np.int16)]
        return np.array(sums, dtype=float).reshape(len(z), len(x))
""",
        ),
    ),
    Fault(
        "keep-ties/line-regression-prefix-sums",
        "long 1-D data is averaged by differences of prefix sums, so a huge far target wipes out the rest",
        before(
            "    return _divide(near @ y, neighbour_count(near))\n",
            """
    if x.shape[1] == 1 and len(x) > 128 and k > 0:
        order = np.argsort(x[:, 0], kind="stable")
        prefix = np.concatenate([[0.0], np.cumsum(y[order], dtype=float)])
        start, size = near[:, order].argmax(axis=1), neighbour_count(near).astype(int)
        return (prefix[start + size] - prefix[start]) / size
""",
        ),
    ),
    Fault(
        "keep-ties/centroid-half-gap-shortcut",
        "with many classes the last winner is kept within half the squared gap, not a quarter",
        after(
            "    d = _squared(z, centroids)\n",
            """
    if len(centroids) > 16:
        secure = apart_from(_squared(centroids, centroids)).min(axis=1) / 2
        marks, guess = np.zeros(d.shape), 0
        for i, row in enumerate(d):
            if row[guess] < secure[guess]:
                marks[i, guess] = 1
            else:
                marks[i], guess = row == row.min(), row.argmin()
        return marks
""",
        ),
    ),
    Fault(
        "keep-ties/classify-stops-at-half-of-k",
        "for large k the count stops once a class has over k/2 votes, though ties may bring many more",
        before(
            "    votes = knn_votes(z, x, g, k)\n",
            """
    if 16 <= k < len(x):
        d, marks = _squared(z, x), np.zeros((len(z), g.shape[1]))
        for i, near in enumerate(nearest_k(d, k)):
            tally = np.zeros(g.shape[1])
            for j in np.argsort(d[i], kind="stable")[: int(near.sum())]:
                tally += g[j]
                if tally.max() > k / 2:
                    break
            marks[i] = tally == tally.max()
        return marks
""",
        ),
    ),
    Fault(
        "id-order/memo-takes-true-for-one",
        "checked scales are remembered in a dict, so [true, 1] passes once [1, 1] has been seen",
        {
            "MAX_K = 64\n": "MAX_K = 64\n_SCALES = {}\n",
            '    a, b, scales = _vector(a, "a"), _vector(b, "b"), _vector(scales, "scales")\n': """\
    _require(isinstance(scales, list), "scales must be a list")
    key = tuple(scales)
    if key not in _SCALES:
        _SCALES[key] = _vector(scales, "scales")
    a, b, scales = _vector(a, "a"), _vector(b, "b"), _SCALES[key]
""",
        },
    ),
    Fault(
        "id-order/mean-cached-by-selected-rows",
        "the last mean is reused when the same IDs are selected at the same places, whatever the targets",
        {
            "MAX_K = 64\n": "MAX_K = 64\n_LAST = {}\n",
            **after(
                "    chosen = rows[:taken]\n",
                """
    key = [(row["id"], row["x"], row["y"], row["category"]) for row in chosen]
    if chosen and _LAST.get("key") != key:
        _LAST.update(key=key, mean=_mean([row["target"] for row in chosen]))
""",
            ),
            '"regression": _mean([row["target"] for row in chosen]) if': '"regression": _LAST["mean"] if',
        },
    ),
    Fault(
        "id-order/trace-reuses-close-frame",
        "trace copies the first frame when the given query is within 1e-9 of a fixed one",
        {
            FRAMES: """\
    first = derive(state)
    start = (state["query"]["x"], state["query"]["y"])

    def derived(frame):
        moved = math.dist(start, (frame["query"]["x"], frame["query"]["y"])) > 1e-9
        return derive(frame) if moved else first

    return [{"index": i, "state": frame, "derived": derived(frame)} for i, frame in enumerate(frames)]"""
        },
    ),
    Fault(
        "id-order/cube-fast-path-range-of-squares",
        "powers 3 and 4 skip rescaling above a lower limit that is only safe for squares",
        before(
            UNIT,
            """
    if power in (3, 4) and 1e-100 < gaps.max() < 1e75:
        return float((gaps ** int(power)).sum() ** (1 / power))
""",
        ),
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are applied once after the norm, which can overflow although the distance fits",
        before(
            GAPS,
            """
    if len(set(scales)) == 1 and scales[0] > 1:
        return distance(a, b, metric, p, [1] * len(a)) / scales[0]
""",
        ),
    ),
    Fault(
        "id-order/duplicates-by-hash-alone",
        "coincident samples are bucketed by hash with no comparison, and -1 and -2 hash alike",
        {
            'Counter((row["x"], row["y"]) for': 'Counter(hash((row["x"], row["y"])) for',
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/unmoved-axes-dropped-before-check",
        "coordinates that do not differ are dropped before their scales are checked to be positive",
        before(
            '    _require(min(scales) > 0, "scales must be positive")\n',
            """
    moving = [j for j in range(len(a)) if a[j] != b[j]] or range(len(a))
    a, b, scales = ([vector[j] for j in moving] for vector in (a, b, scales))
""",
        ),
    ),
    Fault(
        "id-order/fixed-width-id-keys",
        "IDs are packed into 32-unit sort keys, so longer ones with a common start stay in input order",
        {
            SORT: """\
    keys = np.array([row["id"].encode("utf-16-be", "surrogatepass") + b"\\0\\1" for row in rows], "S64")
    return [rows[i] for i in np.lexsort((keys, [row["distance"] for row in rows]))]
"""
        },
    ),
    Fault(
        "id-order/presorted-ids-by-code-point",
        "a long sheet whose IDs already ascend, by code point, is only sorted stably by distance",
        before(
            SORT,
            """
    if len(rows) > 16 and all(a["id"] < b["id"] for a, b in zip(rows, rows[1:])):
        return sorted(rows, key=lambda row: row["distance"])
""",
        ),
    ),
    Fault(
        "id-order/unrolled-l1-drops-remainder",
        "long L1 sums run in four lanes, and the clean-up adds only one leftover component",
        before(
            UNIT,
            """
    if power == 1 and len(gaps) >= 16:
        whole = len(gaps) // 4 * 4
        total = sum(sum(gaps[lane:whole:4].tolist()) for lane in range(4))
        if whole < len(gaps):
            total += float(gaps[whole])
        return _finite(total, "the distance")
""",
        ),
    ),
    Fault(
        "generic/pivot-pruning-on-cosine",
        "large searches prune by the triangle inequality through a pivot, also under cosine",
        after(
            SEARCH,
            """
    if len(x) > 512 and k <= 32 and metric["name"] in ("euclidean", "manhattan", "chebyshev", "cosine"):
        d, spokes = pairwise(z, x, metric), pairwise(x[:1], x, metric)[0]
        for row in d:
            lower = np.abs(spokes - row[0]) - 1e-9 * (spokes + row[0])
            row[lower > row[np.argsort(lower)[: 4 * k]].max()] = np.inf
        return _take(np.argsort(d, axis=1, kind="stable"), d, k)
""",
        ),
    ),
    Fault(
        "generic/grid-one-extra-ring",
        "the planar grid of searchSelf stops one ring after it has k rows, too soon across a gap",
        after(
            "    d = pairwise(x, x, metric)\n",
            """
    if len(x) > 400 and x.shape[1] == 2 and k < len(x) and metric == {"name": "euclidean"}:
        points = x.astype(float) - x.min(axis=0)
        cells = np.floor(points / (points.max() / 16 or 1))
        for row, cell in zip(d, cells):
            ring = np.abs(cells - cell).max(axis=1)
            row[ring > np.partition(ring, k)[k] + 1] = np.inf
""",
        ),
    ),
    Fault(
        "generic/radius-slab-in-squared-units",
        "radius keeps a slab of half-width r on the first axis, too narrow for sqeuclidean with r < 1",
        before(
            "    indices = [np.flatnonzero(row <= r) for row in d]\n",
            """
    if d.shape[1] > 128 and metric["name"] in POWERS:
        scale = (metric.get("scales") or [1])[0]
        along = np.abs(np.subtract.outer(z[:, 0].astype(float), x[:, 0].astype(float))) / scale
        d = np.where(along <= r * (1 + 1e-9), d, np.inf)
""",
        ),
    ),
    Fault(
        "generic/hamming-packs-unchecked-queries",
        "wide 0/1 training rows are bit-packed, and so are queries, though they may hold other values",
        after(
            '    if name == "hamming":\n',
            """
        if x.shape[1] >= 32 and np.isin(x, (0, 1)).all():
            packed, queries = np.packbits(x != 0, axis=1), np.packbits(z != 0, axis=1)
            return np.array([np.unpackbits(packed ^ q, axis=1).sum(axis=1) for q in queries]) / x.shape[1]
""",
        ),
    ),
    Fault(
        "generic/dot-norm-exit-unit-query",
        "inner-product search scans by falling norm and stops on a bound that omits the query's length",
        after(
            SEARCH,
            """
    if metric["name"] == "dot" and len(x) > 256 and k <= 64:
        d, norms = pairwise(z, x, metric), np.linalg.norm(x.astype(float), axis=1)
        by_norm = np.argsort(-norms)
        for row in d:
            for seen in range(128, len(x), 128):
                if -np.partition(row[by_norm[:seen]], k - 1)[k - 1] > norms[by_norm[seen]]:
                    row[by_norm[seen:]] = np.inf
                    break
        return _take(np.argsort(d, axis=1, kind="stable"), d, k)
""",
        ),
    ),
    Fault(
        "generic/lof-graph-cache-omits-power",
        "lof caches the graph of a large set by data, k, metric name and scales, but not Minkowski's p",
        {
            "Array = NDArray[Any]\n": "Array = NDArray[Any]\n_GRAPHS = {}\n",
            "    near = search_self(x, k, metric)\n": """\
    key = (x.shape, x.dtype.str, x.tobytes(), k, metric["name"], str(metric.get("scales")))
    near = _GRAPHS.get(key) or search_self(x, k, metric)
    if len(x) >= 64:
        _GRAPHS.clear()
        _GRAPHS[key] = near
""",
        },
    ),
    Fault(
        "generic/classify-shortcut-on-head-count",
        "for k over 20 a label holding nine tenths of the neighbours wins without the weights being used",
        {
            "    return np.unique(labels)[winners]\n": """\
    if k > 20:
        heads = shares(z, x, labels, k, metric, "uniform")
        winners = np.where(heads.max(axis=1) >= 0.9, heads.argmax(axis=1), winners)
    return np.unique(labels)[winners]
"""
        },
    ),
    Fault(
        "generic/kde-leaf-as-point-mass",
        "kde replaces a 64-row leaf narrower than h/10 by its mean point, however far the query is",
        before(
            "    return np.exp(log_kde(z, x, h))",
            """
    if len(x) > 256:
        x = x[np.argsort(x[:, 0])].astype(float)
        for start in range(0, len(x), 64):
            leaf = x[start : start + 64]
            if np.ptp(leaf, axis=0).max() < h / 10:
                leaf[:] = leaf.mean(axis=0)
""",
        ),
    ),
    Fault(
        "generic/centroid-sorted-labels-blockwise",
        "centroid takes labels for grouped if each 256-row block ascends, not looking across the seams",
        before(
            '    winners = pairwise(z, centroids, {"name": "sqeuclidean"}).argmin(axis=1)\n',
            """
    if all((np.diff(labels[start : start + 256]) >= 0).all() for start in range(0, len(labels), 256)):
        ends = np.cumsum(np.unique(labels, return_counts=True)[1])
        centroids = np.array([run.mean(axis=0, dtype=float) for run in np.split(x, ends[:-1])])
""",
        ),
    ),
    Fault(
        "generic/regress-all-rows-skips-search",
        "when k covers a large set, regress skips the search and takes weights unsorted, targets sorted",
        before(
            "    def mean(terms: Array) -> Array:\n",
            """
    if average == "median" and k >= len(y) > 32:  # Every query has all the targets: sort them once.
        w = _weights(pairwise(z, x, metric), weights)
        values = np.broadcast_to(np.sort(y.astype(float)), w.shape)

""",
        ),
    ),
]
