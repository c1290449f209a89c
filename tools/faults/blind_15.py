"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/row-below-offset-search",
        "rowBelow shifts rows apart for one global search, so a wide row swamps the gaps in later rows",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    shifted = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(shifted, axis=None), shifted) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/blockwise-threshold-short-tail",
        "nearestK shortlists k per block of 512 columns and skips a last block that is shorter than k",
        {
            "    kth_distance = np.partition(d, last, axis=1)[:, [last]]": (
                "    blocks = [d[:, at:at + 512] for at in range(0, d.shape[1], 512)]\n"
                "    best = [np.partition(b, last, axis=1)[:, :last + 1] for b in blocks if b.shape[1] > "
                "last]\n"
                "    pool = np.hstack(best) if best else d\n"
                "    kth_distance = np.partition(pool, last, axis=1)[:, [last]]"
            )
        },
    ),
    Fault(
        "keep-ties/closeness-drops-constant-features",
        "the weights leave out features constant in training, though a query's offset there still counts",
        {
            "    d = _squared(z, x)\n": (
                "    varies = np.ptp(x, axis=0) > 0\n"
                "    d = _squared(z[:, varies], x[:, varies]) if varies.any() else _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/weighted-prunes-tiny-weights",
        "knnWeighted drops weights below epsilon times the largest, however large their targets are",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights = knn_closeness(z, x, k)\n"
                "    weights[weights < np.finfo(float).eps * weights.max(axis=1, keepdims=True)] = 0\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-sliding-window",
        "in one dimension knnRegress subtracts prefix sums, so a huge far target wipes out later ones",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    if x.shape[1] == 1:  # On a line the neighbours are one run of the sorted points.\n"
                "        order = np.argsort(x[:, 0])\n"
                "        running = np.concatenate([[0.0], np.cumsum(y[order])])\n"
                "        first, size = near[:, order].argmax(axis=1), neighbour_count(near).astype(int)\n"
                "        return _divide(running[first + size] - running[first], size)\n"
                "    return _divide(near @ y, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/classify-marks-any-k-exact-matches",
        "knnClassify marks any class with k exact matches, though another may have more of them",
        {
            "    votes = knn_votes(z, x, g, k)\n": (
                "    votes = knn_votes(z, x, g, k)\n"
                "    settled = (_squared(z, x) == 0).astype(float) @ g >= k\n"
                "    votes = np.where(settled.any(axis=1, keepdims=True) & (k > 0), settled, votes)\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-mean-of-batch-means",
        "centroids average the class means of batches of 1,024 rows without weighting them by size",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    means, seen = 0.0, 0\n"
                "    for at in range(0, len(x), 1024):\n"
                "        part = g[at:at + 1024]\n"
                "        sizes = part.sum(axis=0)[:, None]\n"
                "        means = means + _divide(part.T @ x[at:at + 1024].astype(float), sizes)\n"
                "        seen = seen + (sizes > 0)\n"
                "    centroids = _divide(means, seen)"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-without-shape",
        "kDistance is memoised on k and the bytes of x, so the same numbers in another shape are stale",
        {
            (
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]"
            ): (
                "_KAPPA: dict[Any, Array] = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (k, x.astype(float).tobytes())\n"
                "    if key not in _KAPPA:\n"
                "        _KAPPA[key] = np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]\n"
                "    return _KAPPA[key].copy()"
            )
        },
    ),
    Fault(
        "keep-ties/outlier-factor-on-unit-scale",
        "outlierFactor rescales widely spread data, but the zero-sum guard is not scale invariant",
        {
            "    near, density = neighbours_in(x, k), local_density(x, k)": (
                "    extent = float(np.ptp(x, axis=0).max())\n"
                "    if extent > 1e6:  # The factor is a ratio, and a power of two is exact.\n"
                "        x = np.ldexp(x.astype(float), -int(np.frexp(extent)[1]))\n"
                "    near, density = neighbours_in(x, k), local_density(x, k)"
            )
        },
    ),
    Fault(
        "keep-ties/density-merges-repeated-queries",
        "kernelDensity evaluates repeated queries once, finding repeats after rounding to 12 decimals",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))": (
                "    _, first, back = np.unique(np.round(z, 12), axis=0, return_index=True,\n"
                "                               return_inverse=True)\n"
                "    bumps = np.exp(-_squared(z[first], x) / (2 * h * h))[back.ravel()]"
            )
        },
    ),
    Fault(
        "id-order/blank-by-unicode-category",
        "an ID made only of control or format characters, such as U+200B or U+0001, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(), ": (
                "isinstance(name, str)\n"
                '             and any(unicodedata.category(c) not in ("Zs", "Zl", "Zp", "Cc", "Cf")\n'
                "                     for c in name), "
            ),
        },
    ),
    Fault(
        "id-order/ids-padded-with-nul",
        "ID keys are padded with zero code units to one width, so IDs differing by trailing NULs tie",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    keys = np.array([row["id"].encode("utf-16-be", "surrogatepass") for row in rows])\n'
                '    return [rows[i] for i in np.lexsort((keys, [row["distance"] for row in rows]))]'
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "coincident samples are counted by the hash of their coordinates, and hash(-1.0) is hash(-2.0)",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]] > 1': 'occupants[hash((row["x"], row["y"]))] > 1',
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is scaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float]) -> float:": (
                "def _mean(targets: list[float], every: list[float]) -> float:"
            ),
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are divided out after the norm, which overflows though the distance would not",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    common = scales[0] if len(set(scales)) == 1 else 1.0\n"
                "    scales = [scale / common for scale in scales]\n"
                '    with np.errstate(over="ignore"):\n'
            ),
            "float(np.linalg.norm(gaps / unit, power))": (
                "float(np.linalg.norm(gaps / unit, power)) / common"
            ),
        },
    ),
    Fault(
        "id-order/power-snapped-to-whole",
        "a power within np.isclose of a whole number is rounded to it to use the integer fast path",
        {
            '    return {"L1": 1, "L2": 2, "Lp": power}[metric]': (
                "    if np.isclose(power, round(power)):\n"
                "        power = round(power)\n"
                '    return {"L1": 1, "L2": 2, "Lp": power}[metric]'
            )
        },
    ),
    Fault(
        "id-order/trace-reuses-frame-on-the-path",
        "trace reuses its first frame when the given query has a path point's x, whatever its y",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    given = derive(state)\n"
                '    start = state["query"]["x"]\n'
                '    derived = [given if frame["query"]["x"] == start else derive(frame) for frame in '
                "frames]\n"
                '    return [{"index": i, "state": frames[i], "derived": derived[i]} for i in range(4)]'
            )
        },
    ),
    Fault(
        "id-order/extra-fields-must-be-finite",
        "every float in a sample is checked for finiteness, also in extra fields that must be ignored",
        {
            '    _require(category in CATEGORIES, "a category must be A or B")\n': (
                '    _require(category in CATEGORIES, "a category must be A or B")\n'
                "    for field, value in record.items():\n"
                "        if isinstance(value, float):\n"
                "            _finite(value, field)\n"
            )
        },
    ),
    Fault(
        "id-order/bounding-box-overflow-check",
        "overflow is checked on the samples' bounding box, refusing sheets whose distances all fit",
        {
            ('    for row in rows:\n        row["distance"]'): (
                '    far = [max((row[axis] for row in rows), key=lambda v: abs(v - _finite(at, "the '
                'query")))\n'
                '           for axis, at in zip("xy", point)]\n'
                "    distance(far, point, *geometry)  # Fail early: no sample is beyond this corner.\n"
                "    for row in rows:\n"
                '        row["distance"]'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-excludes-coincident",
        "boundaryTie looks for an unselected row at the k-th distance but skips copies of the k-th point",
        {
            '0 < taken < n and rows[taken - 1]["distance"] == rows[taken]["distance"],': (
                "0 < taken < n and any(\n"
                '            row["distance"] == chosen[-1]["distance"]\n'
                '            and any(row[f] != chosen[-1][f] for f in ("x", "y", "category", "target"))\n'
                "            for row in rows[taken:]),"
            )
        },
    ),
    Fault(
        "generic/hamming-binary-training-shortcut",
        "hamming uses the 0/1 matrix product when the training rows are binary, whatever the queries are",
        {
            '    if name == "hamming":\n': (
                '    if name == "hamming":\n'
                "        if np.isin(x, (0, 1)).all():\n"
                "            bits = (z != 0).astype(float)\n"
                "            return (bits @ (1 - x).T + (1 - bits) @ x.T) / x.shape[1]\n"
            )
        },
    ),
    Fault(
        "generic/cosine-assumes-normalised",
        "cosine skips the division when every length is within 1e-3 of one",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-3):  # Embeddings usually come normalised.\n"
                "            lengths = 1.0\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/radius-box-in-squared-units",
        "radius prefilters by a box of half-width r, too small under sqeuclidean when r is below one",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        box = pairwise(z, x, {**metric, "name": "chebyshev"})\n'
                "        d = np.where(box <= r * (1 + 1e-9), d, np.inf)\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/search-self-dot-shortlist",
        "searchSelf drops the first of k+1 hits when self is not among them, which is wrong under dot",
        {
            "    # By index, not by position: a duplicate can come before the point itself.\n": (
                "    if k + 1 < len(d):\n"
                "        head = order[:, :k + 1]\n"
                "        keep = head != np.arange(len(d))[:, None]\n"
                "        keep[keep.all(axis=1), 0] = False  # Crowded out by duplicates: any one will do.\n"
                "        return _take(head[keep].reshape(len(d), k), d, k)\n"
            )
        },
    ),
    Fault(
        "generic/classify-votes-rounded",
        "classify rounds shares to nine decimals to steady ties, so a narrow real lead goes to the loser",
        {
            "shares(z, x, labels, k, metric, weights).argmax(axis=1)": (
                "shares(z, x, labels, k, metric, weights).round(9).argmax(axis=1)"
            )
        },
    ),
    Fault(
        "generic/median-merges-equal-targets",
        "the weighted median pools equal targets with a buffered +=, so each keeps only one row's weight",
        {
            "    order = np.argsort(values)\n": (
                "    voting = w > 0\n"
                "    values, slot = np.unique(values[voting], return_inverse=True)\n"
                "    pooled = np.zeros(len(values))\n"
                "    pooled[slot] += w[voting]\n"
                "    w = pooled\n"
                "    order = np.argsort(values)\n"
            )
        },
    ),
    Fault(
        "generic/geometric-root-of-product",
        "the unweighted geometric mean is the root of a product, which overflows on widely spread targets",
        {
            "        return np.exp(mean(np.log(values)))": (
                '        if weights == "uniform":\n'
                "            unit = np.median(values, axis=1)  # Keeps the product near one.\n"
                "            return unit * (values / unit[:, None]).prod(axis=1) ** (1 / values.shape[1])\n"
                "        return np.exp(mean(np.log(values)))"
            )
        },
    ),
    Fault(
        "generic/centroid-labels-isclose",
        "centroid gathers a class with np.isclose on the labels, merging large neighbouring labels",
        {"x[labels == label].mean": "x[np.isclose(labels, label, rtol=1e-12)].mean"},
    ),
    Fault(
        "generic/lof-reads-given-matrix-by-column",
        "lof reads the reachability distance from neighbour to point, wrong for an asymmetric matrix",
        {
            "    reach = np.maximum(d, d[:, -1][indices])": (
                "    between = pairwise(x, x, metric)[indices, np.arange(len(d))[:, None]]\n"
                "    reach = np.maximum(between, d[:, -1][indices])"
            )
        },
    ),
    Fault(
        "generic/log-kde-nearest-thousand",
        "kde and logKde sum only the 1,000 nearest rows, although wide kernels reach the others",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1000:]  # The far tail adds nothing.\n"
                "    largest = exponents.max(axis=1)\n"
            )
        },
    ),
]
