"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/kd-tree-offset-added-twice",
        "the k-d tree's running bound keeps an axis's old offset when that axis is split again",
        {
            "    return nearest_k(_squared(z, x), k)\n": (
                "    if len(x) > 256 and x.shape[1] <= 4 and 0 < k <= 32:\n"
                "        points = x.astype(float)\n"
                "\n"
                "        def build(rows):\n"
                "            if len(rows) <= 10:\n"
                "                return rows\n"
                "            axis = np.ptp(points[rows], axis=0).argmax()\n"
                "            rows, half = rows[np.argsort(points[rows, axis])], len(rows) // 2\n"
                "            return axis, points[rows[half], axis], build(rows[:half]), build("
                "rows[half:])\n"
                "\n"
                "        def visit(node, query, row, bound):\n"
                "            if bound > np.partition(row, k - 1)[k - 1]:\n"
                "                return\n"
                "            if not isinstance(node, tuple):\n"
                "                row[node] = _squared(query[None], points[node])[0]\n"
                "                return\n"
                "            axis, cut, low, high = node\n"
                "            gap = query[axis] - cut\n"
                "            visit(low if gap < 0 else high, query, row, bound)\n"
                "            visit(high if gap < 0 else low, query, row, bound + gap * gap)\n"
                "\n"
                "        root, d = build(np.arange(len(x))), np.full((len(z), len(x)), np.inf)\n"
                "        for query, row in zip(z.astype(float), d):\n"
                "            visit(root, query, row, 0.0)\n"
                "        return nearest_k(d, k)\n"
                "    return nearest_k(_squared(z, x), k)\n"
            )
        },
    ),
    Fault(
        "keep-ties/short-block-left-out-of-threshold",
        "nearestK pools each 512-column block's k best, and skips a last block narrower than k",
        {
            "    last = min(k, d.shape[1]) - 1\n": (
                "    if d.shape[1] > 512 and k <= 128:\n"
                "        blocks = [d[:, start : start + 512] for start in range(0, d.shape[1], 512)]\n"
                "        best = [np.partition(b, k - 1, axis=1)[:, :k] for b in blocks if b.shape[1] >= "
                "k]\n"
                "        return _mask(d <= np.partition(np.hstack(best), k - 1, axis=1)[:, [k - 1]])\n"
                "    last = min(k, d.shape[1]) - 1\n"
            )
        },
    ),
    Fault(
        "keep-ties/abandoned-sum-counts-as-tie",
        "in wide data a sum is abandoned on reaching the k-th distance, and then passes for a tie",
        {
            "    return nearest_k(_squared(z, x), k)\n": (
                "    if x.shape[1] > 32 and 0 < k < len(x):\n"
                "        d = _squared(z[:, :32], x[:, :32])\n"
                "        for i, row in enumerate(d):\n"
                '            seeds = np.argsort(row, kind="stable")[:k]\n'
                "            row[seeds] = _squared(z[[i]], x[seeds])[0]\n"
                "            alive = row < row[seeds].max()\n"
                "            row[alive] = _squared(z[[i]], x[alive])[0]\n"
                "        return nearest_k(d, k)\n"
                "    return nearest_k(_squared(z, x), k)\n"
            )
        },
    ),
    Fault(
        "keep-ties/density-window-with-fallback",
        "large kernel sums use only rows within 6h on the first axis, unless there are none",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n": (
                "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n"
                "    if count > 256:\n"
                "        window = _squared(z[:, :1], x[:, :1]) <= 36 * h * h\n"
                "        bumps = bumps * (window | ~window.any(axis=1, keepdims=True))\n"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cache-allclose",
        "k-distances of the last large set are reused when the new set is allclose to it",
        {
            "DISTANCE_FLOOR = 1e-12\n": "DISTANCE_FLOOR = 1e-12\n_LAST = {}\n",
            "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]\n": (
                '    same = len(x) >= 64 and _LAST.get("key") == (x.shape, k) and np.allclose(_LAST["x"],'
                " x)\n"
                "    if not same:\n"
                "        kappa = np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]\n"
                "        _LAST.update(key=(x.shape, k), x=x.copy(), kappa=kappa)\n"
                '    return _LAST["kappa"].copy()\n'
            ),
        },
    ),
    Fault(
        "keep-ties/collapsed-duplicates-lose-weight",
        "with mostly repeated rows outlierFactor averages densities over distinct points, unweighted",
        {
            "    near, density = neighbours_in(x, k), local_density(x, k)\n": (
                "    near, density = neighbours_in(x, k), local_density(x, k)\n"
                "    if len(x) >= 100:\n"
                "        _, first, group = np.unique(x, axis=0, return_index=True, return_inverse=True)\n"
                "        if 2 * len(first) <= len(x):\n"
                "            near = _mask(near @ np.eye(len(first))[group.ravel()] > 0)\n"
                "            return _divide(near @ density[first], neighbour_count(near) * density)\n"
            )
        },
    ),
    Fault(
        "keep-ties/byte-data-int16-squares",
        "wide whole-number data in 0..255 is subtracted and squared in int16, which wraps above 181",
        {
            "    total = np.zeros((len(z), len(x)))\n": (
                "    if x.shape[1] >= 16 and all(((a >= 0) & (a <= 255) & (a % 1 == 0)).all() for a in ("
                "z, x)):\n"
                "        pixels = x.astype(np.int16)\n"
                "        sums = [((pixels - query) ** 2).sum(axis=1, dtype=np.int64) for query in "
                "z.astype(np.int16)]\n"
                "        return np.array(sums, dtype=float).reshape(len(z), len(x))\n"
                "    total = np.zeros((len(z), len(x)))\n"
            )
        },
    ),
    Fault(
        "keep-ties/line-regression-prefix-sums",
        "long 1-D data is averaged by differences of prefix sums, so a huge far target wipes out the rest",
        {
            "    return _divide(near @ y, neighbour_count(near))\n": (
                "    if x.shape[1] == 1 and len(x) > 128 and k > 0:\n"
                '        order = np.argsort(x[:, 0], kind="stable")\n'
                "        prefix = np.concatenate([[0.0], np.cumsum(y[order], dtype=float)])\n"
                "        start, size = near[:, order].argmax(axis=1), neighbour_count(near).astype(int)\n"
                "        return (prefix[start + size] - prefix[start]) / size\n"
                "    return _divide(near @ y, neighbour_count(near))\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-half-gap-shortcut",
        "with many classes the last winner is kept within half the squared gap, not a quarter",
        {
            "    d = _squared(z, centroids)\n": (
                "    d = _squared(z, centroids)\n"
                "    if len(centroids) > 16:\n"
                "        secure = apart_from(_squared(centroids, centroids)).min(axis=1) / 2\n"
                "        marks, guess = np.zeros(d.shape), 0\n"
                "        for i, row in enumerate(d):\n"
                "            if row[guess] < secure[guess]:\n"
                "                marks[i, guess] = 1\n"
                "            else:\n"
                "                marks[i], guess = row == row.min(), row.argmin()\n"
                "        return marks\n"
            )
        },
    ),
    Fault(
        "keep-ties/classify-stops-at-half-of-k",
        "for large k the count stops once a class has over k/2 votes, though ties may bring many more",
        {
            "    votes = knn_votes(z, x, g, k)\n": (
                "    if 16 <= k < len(x):\n"
                "        d, marks = _squared(z, x), np.zeros((len(z), g.shape[1]))\n"
                "        for i, near in enumerate(nearest_k(d, k)):\n"
                "            tally = np.zeros(g.shape[1])\n"
                '            for j in np.argsort(d[i], kind="stable")[: int(near.sum())]:\n'
                "                tally += g[j]\n"
                "                if tally.max() > k / 2:\n"
                "                    break\n"
                "            marks[i] = tally == tally.max()\n"
                "        return marks\n"
                "    votes = knn_votes(z, x, g, k)\n"
            )
        },
    ),
    Fault(
        "id-order/memo-takes-true-for-one",
        "checked scales are remembered in a dict, so [true, 1] passes once [1, 1] has been seen",
        {
            "MAX_K = 64\n": "MAX_K = 64\n_SCALES = {}\n",
            '    a, b, scales = _vector(a, "a"), _vector(b, "b"), _vector(scales, "scales")\n': (
                '    _require(isinstance(scales, list), "scales must be a list")\n'
                "    key = tuple(scales)\n"
                "    if key not in _SCALES:\n"
                '        _SCALES[key] = _vector(scales, "scales")\n'
                '    a, b, scales = _vector(a, "a"), _vector(b, "b"), _SCALES[key]\n'
            ),
        },
    ),
    Fault(
        "id-order/mean-cached-by-selected-rows",
        "the last mean is reused when the same IDs are selected at the same places, whatever the targets",
        {
            "MAX_K = 64\n": "MAX_K = 64\n_LAST = {}\n",
            "    chosen = rows[:taken]\n": (
                "    chosen = rows[:taken]\n"
                '    key = [(row["id"], row["x"], row["y"], row["category"]) for row in chosen]\n'
                '    if chosen and _LAST.get("key") != key:\n'
                '        _LAST.update(key=key, mean=_mean([row["target"] for row in chosen]))\n'
            ),
            '"regression": _mean([row["target"] for row in chosen]) if': '"regression": _LAST["mean"] if',
        },
    ),
    Fault(
        "id-order/trace-reuses-close-frame",
        "trace copies the first frame when the given query is within 1e-9 of a fixed one",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    first = derive(state)\n"
                '    start = (state["query"]["x"], state["query"]["y"])\n'
                "\n"
                "    def derived(frame):\n"
                '        moved = math.dist(start, (frame["query"]["x"], frame["query"]["y"])) > 1e-9\n'
                "        return derive(frame) if moved else first\n"
                "\n"
                '    return [{"index": i, "state": frame, "derived": derived(frame)} for i, frame in '
                "enumerate(frames)]"
            )
        },
    ),
    Fault(
        "id-order/cube-fast-path-range-of-squares",
        "powers 3 and 4 skip rescaling above a lower limit that is only safe for squares",
        {
            "    # In units of the widest gap, no power overflows and none that matters underflows.\n": (
                "    if power in (3, 4) and 1e-100 < gaps.max() < 1e75:\n"
                "        return float((gaps ** int(power)).sum() ** (1 / power))\n"
                "    # In units of the widest gap, no power overflows and none that matters underflows.\n"
            )
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are applied once after the norm, which can overflow although the distance fits",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    if len(set(scales)) == 1 and scales[0] > 1:\n"
                "        return distance(a, b, metric, p, [1] * len(a)) / scales[0]\n"
                '    with np.errstate(over="ignore"):\n'
            )
        },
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
        {
            '    _require(min(scales) > 0, "scales must be positive")\n': (
                "    moving = [j for j in range(len(a)) if a[j] != b[j]] or range(len(a))\n"
                "    a, b, scales = ([vector[j] for j in moving] for vector in (a, b, scales))\n"
                '    _require(min(scales) > 0, "scales must be positive")\n'
            )
        },
    ),
    Fault(
        "id-order/fixed-width-id-keys",
        "IDs are packed into 32-unit sort keys, so longer ones with a common start stay in input order",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))\n'
            ): (
                '    keys = np.array([row["id"].encode("utf-16-be", "surrogatepass") + b"\\0\\1" for row '
                'in rows], "S64")\n'
                '    return [rows[i] for i in np.lexsort((keys, [row["distance"] for row in rows]))]\n'
            )
        },
    ),
    Fault(
        "id-order/presorted-ids-by-code-point",
        "a long sheet whose IDs already ascend, by code point, is only sorted stably by distance",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))\n'
            ): (
                '    if len(rows) > 16 and all(a["id"] < b["id"] for a, b in zip(rows, rows[1:])):\n'
                '        return sorted(rows, key=lambda row: row["distance"])\n'
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode("utf-16-be", '
                '"surrogatepass")))\n'
            )
        },
    ),
    Fault(
        "id-order/unrolled-l1-drops-remainder",
        "long L1 sums run in four lanes, and the clean-up adds only one leftover component",
        {
            "    # In units of the widest gap, no power overflows and none that matters underflows.\n": (
                "    if power == 1 and len(gaps) >= 16:\n"
                "        whole = len(gaps) // 4 * 4\n"
                "        total = sum(sum(gaps[lane:whole:4].tolist()) for lane in range(4))\n"
                "        if whole < len(gaps):\n"
                "            total += float(gaps[whole])\n"
                '        return _finite(total, "the distance")\n'
                "    # In units of the widest gap, no power overflows and none that matters underflows.\n"
            )
        },
    ),
    Fault(
        "generic/pivot-pruning-on-cosine",
        "large searches prune by the triangle inequality through a pivot, also under cosine",
        {
            "def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:\n": (
                "def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:\n"
                '    if len(x) > 512 and k <= 32 and metric["name"] in ("euclidean", "manhattan", '
                '"chebyshev", "cosine"):\n'
                "        d, spokes = pairwise(z, x, metric), pairwise(x[:1], x, metric)[0]\n"
                "        for row in d:\n"
                "            lower = np.abs(spokes - row[0]) - 1e-9 * (spokes + row[0])\n"
                "            row[lower > row[np.argsort(lower)[: 4 * k]].max()] = np.inf\n"
                '        return _take(np.argsort(d, axis=1, kind="stable"), d, k)\n'
            )
        },
    ),
    Fault(
        "generic/grid-one-extra-ring",
        "the planar grid of searchSelf stops one ring after it has k rows, too soon across a gap",
        {
            "    d = pairwise(x, x, metric)\n": (
                "    d = pairwise(x, x, metric)\n"
                '    if len(x) > 400 and x.shape[1] == 2 and k < len(x) and metric == {"name": '
                '"euclidean"}:\n'
                "        points = x.astype(float) - x.min(axis=0)\n"
                "        cells = np.floor(points / (points.max() / 16 or 1))\n"
                "        for row, cell in zip(d, cells):\n"
                "            ring = np.abs(cells - cell).max(axis=1)\n"
                "            row[ring > np.partition(ring, k)[k] + 1] = np.inf\n"
            )
        },
    ),
    Fault(
        "generic/radius-slab-in-squared-units",
        "radius keeps a slab of half-width r on the first axis, too narrow for sqeuclidean with r < 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                '    if d.shape[1] > 128 and metric["name"] in POWERS:\n'
                '        scale = (metric.get("scales") or [1])[0]\n'
                "        along = np.abs(np.subtract.outer(z[:, 0].astype(float), x[:, 0].astype(float))) "
                "/ scale\n"
                "        d = np.where(along <= r * (1 + 1e-9), d, np.inf)\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]\n"
            )
        },
    ),
    Fault(
        "generic/hamming-packs-unchecked-queries",
        "wide 0/1 training rows are bit-packed, and so are queries, though they may hold other values",
        {
            '    if name == "hamming":\n': (
                '    if name == "hamming":\n'
                "        if x.shape[1] >= 32 and np.isin(x, (0, 1)).all():\n"
                "            packed, queries = np.packbits(x != 0, axis=1), np.packbits(z != 0, axis=1)\n"
                "            return np.array([np.unpackbits(packed ^ q, axis=1).sum(axis=1) for q in "
                "queries]) / x.shape[1]\n"
            )
        },
    ),
    Fault(
        "generic/dot-norm-exit-unit-query",
        "inner-product search scans by falling norm and stops on a bound that omits the query's length",
        {
            "def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:\n": (
                "def search(z: Array, x: Array, k: int, metric: dict[str, Any]) -> dict[str, Array]:\n"
                '    if metric["name"] == "dot" and len(x) > 256 and k <= 64:\n'
                "        d, norms = pairwise(z, x, metric), np.linalg.norm(x.astype(float), axis=1)\n"
                "        by_norm = np.argsort(-norms)\n"
                "        for row in d:\n"
                "            for seen in range(128, len(x), 128):\n"
                "                if -np.partition(row[by_norm[:seen]], k - 1)[k - 1] > "
                "norms[by_norm[seen]]:\n"
                "                    row[by_norm[seen:]] = np.inf\n"
                "                    break\n"
                '        return _take(np.argsort(d, axis=1, kind="stable"), d, k)\n'
            )
        },
    ),
    Fault(
        "generic/lof-graph-cache-omits-power",
        "lof caches the graph of a large set by data, k, metric name and scales, but not Minkowski's p",
        {
            "Array = NDArray[Any]\n": "Array = NDArray[Any]\n_GRAPHS = {}\n",
            "    near = search_self(x, k, metric)\n": (
                '    key = (x.shape, x.dtype.str, x.tobytes(), k, metric["name"], str(metric.get('
                '"scales")))\n'
                "    near = _GRAPHS.get(key) or search_self(x, k, metric)\n"
                "    if len(x) >= 64:\n"
                "        _GRAPHS.clear()\n"
                "        _GRAPHS[key] = near\n"
            ),
        },
    ),
    Fault(
        "generic/classify-shortcut-on-head-count",
        "for k over 20 a label holding nine tenths of the neighbours wins without the weights being used",
        {
            "    return np.unique(labels)[winners]\n": (
                "    if k > 20:\n"
                '        heads = shares(z, x, labels, k, metric, "uniform")\n'
                "        winners = np.where(heads.max(axis=1) >= 0.9, heads.argmax(axis=1), winners)\n"
                "    return np.unique(labels)[winners]\n"
            )
        },
    ),
    Fault(
        "generic/kde-leaf-as-point-mass",
        "kde replaces a 64-row leaf narrower than h/10 by its mean point, however far the query is",
        {
            "    return np.exp(log_kde(z, x, h))": (
                "    if len(x) > 256:\n"
                "        x = x[np.argsort(x[:, 0])].astype(float)\n"
                "        for start in range(0, len(x), 64):\n"
                "            leaf = x[start : start + 64]\n"
                "            if np.ptp(leaf, axis=0).max() < h / 10:\n"
                "                leaf[:] = leaf.mean(axis=0)\n"
                "    return np.exp(log_kde(z, x, h))"
            )
        },
    ),
    Fault(
        "generic/centroid-sorted-labels-blockwise",
        "centroid takes labels for grouped if each 256-row block ascends, not looking across the seams",
        {
            '    winners = pairwise(z, centroids, {"name": "sqeuclidean"}).argmin(axis=1)\n': (
                "    if all((np.diff(labels[start : start + 256]) >= 0).all() for start in range(0, len("
                "labels), 256)):\n"
                "        ends = np.cumsum(np.unique(labels, return_counts=True)[1])\n"
                "        centroids = np.array([run.mean(axis=0, dtype=float) for run in np.split(x, "
                "ends[:-1])])\n"
                '    winners = pairwise(z, centroids, {"name": "sqeuclidean"}).argmin(axis=1)\n'
            )
        },
    ),
    Fault(
        "generic/regress-all-rows-skips-search",
        "when k covers a large set, regress skips the search and takes weights unsorted, targets sorted",
        {
            "    def mean(terms: Array) -> Array:\n": (
                '    if average == "median" and k >= len(y) > 32:  # Every query has all the targets: '
                "sort them once.\n"
                "        w = _weights(pairwise(z, x, metric), weights)\n"
                "        values = np.broadcast_to(np.sort(y.astype(float)), w.shape)\n"
                "\n"
                "    def mean(terms: Array) -> Array:\n"
            )
        },
    ),
]
