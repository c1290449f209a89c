"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/constant-columns-dropped",
        "knnCloseness drops features that are constant in training, as they cannot change the ranks",
        {
            "    d = _squared(z, x)\n": (
                "    varying = np.ptp(x, axis=0) > 0\n"
                "    if varying.any():\n"
                "        z, x = z[:, varying], x[:, varying]\n"
                "    d = _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/line-window",
        "on a long line only k + 8 sorted points each side are examined, so long runs of ties are cut",
        {
            "    return nearest_k(_squared(z, x), k)\n": (
                "    if x.shape[1] == 1 and len(x) > 64:\n"
                "        order = np.argsort(x[:, 0], kind='stable')\n"
                "        near = np.zeros((len(z), len(x)))\n"
                "        for i, at in enumerate(np.searchsorted(x[order, 0], z[:, 0])):\n"
                "            window = order[max(at - k - 8, 0) : at + k + 8]\n"
                "            near[i, window] = nearest_k(_squared(z[[i]], x[window]), k)[0]\n"
                "        return near\n"
                "    return nearest_k(_squared(z, x), k)\n"
            )
        },
    ),
    Fault(
        "keep-ties/rank-by-bits",
        "rowBelow ranks floats by order-preserving integer keys, so -0.0 is strictly below 0.0",
        {
            "def row_below(d: Array) -> Array:\n": (
                "def row_below(d: Array) -> Array:\n"
                "    bits = np.ascontiguousarray(d, dtype=float).view(np.int64)\n"
                "    d = bits ^ ((bits >> 63) & np.int64(2**63 - 1))\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-complement",
        "when most rows are selected, knnRegress subtracts the others from the total, which cancels",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    if 0.75 * len(x) < k < len(x):\n"
                "        return _divide(y.sum() - (1 - near) @ y, neighbour_count(near))\n"
                "    return _divide(near @ y, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/classify-unanimous-shortcut",
        "knnClassify skips the vote when the first k rows agree, though further tied rows can outvote",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    best = _mask(votes == votes.max(axis=1, keepdims=True))\n"
                "    if k > 1:\n"
                "        first = np.argsort(_squared(z, x), axis=1, kind='stable')[:, :k]\n"
                "        classes = g.argmax(axis=1)[first]\n"
                "        agreed = (classes == classes[:, :1]).all(axis=1)\n"
                "        best[agreed] = g[first[agreed, 0]]\n"
                "    return best"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-cache-by-class-sizes",
        "centroids are cached by the points and class sizes, so relabelled points get stale centroids",
        {
            "DISTANCE_FLOOR = 1e-12\n": "DISTANCE_FLOOR = 1e-12\n_FITTED: dict = {}\n",
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])\n": (
                "    key = (x.shape, x.astype(float).tobytes(), tuple(g.sum(axis=0)))\n"
                "    if key not in _FITTED:\n"
                "        _FITTED.clear()\n"
                "        _FITTED[key] = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])\n"
                "    centroids = _FITTED[key]\n"
            ),
        },
    ),
    Fault(
        "keep-ties/k-distance-block-diagonal",
        "kDistance works in blocks of 256 rows and masks each block's own diagonal, without the offset",
        {
            "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]": (
                "    parts = []\n"
                "    for start in range(0, len(x), 256):\n"
                "        d = _squared(x[start : start + 256], x)\n"
                "        np.fill_diagonal(d, OUT_OF_REACH)\n"
                "        parts.append(np.partition(d, k - 1, axis=1)[:, k - 1])\n"
                "    return np.concatenate(parts)"
            )
        },
    ),
    Fault(
        "keep-ties/factor-zero-denominator-epsilon",
        "outlierFactor takes a divisor below machine epsilon as zero, so very remote points score low",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    own = neighbour_count(near) * density\n"
                "    return (near @ density) / np.where(own < np.finfo(float).eps, 1, own)"
            )
        },
    ),
    Fault(
        "keep-ties/density-box-prune",
        "kernelDensity skips rows over 8h outside the queries' box, although they can rival those kept",
        {
            "    bumps = np.exp(": (
                "    low, high = z.min(axis=0) - 8 * h, z.max(axis=0) + 8 * h\n"
                "    inside = ((x >= low) & (x <= high)).all(axis=1)\n"
                "    if inside.any():\n"
                "        x = x[inside]\n"
                "    bumps = np.exp("
            )
        },
    ),
    Fault(
        "keep-ties/shares-self-by-equality",
        "knnShares takes queries equal to the training set as a self-comparison and leaves each out",
        {
            ("    near = neighbours_of(z, x, k)\n    return _divide(near @ g,"): (
                "    same = k < len(x) and np.array_equal(z, x)\n"
                "    near = neighbours_in(x, k) if same else neighbours_of(z, x, k)\n"
                "    return _divide(near @ g,"
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "coincident points are counted by the hash of their coordinates, and -1 hashes like -2",
        {
            'Counter((row["x"], row["y"]) for': 'Counter(hash((row["x"], row["y"])) for',
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/tie-key-padded",
        "IDs are zero-padded to one width for sorting, so a trailing U+0000 does not order them",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    names = np.array([row["id"].encode("utf-16-be", "surrogatepass") for row in rows])\n'
                '    return [rows[i] for i in np.lexsort((names, [row["distance"] for row in rows]))]'
            )
        },
    ),
    Fault(
        "id-order/rescale-window",
        "gaps are rescaled only outside 1e-40..1e38; eighth powers near 1e-40 are subnormal",
        {
            "    return _finite(unit * float(": (
                "    if 1e-40 <= unit <= 1e38:\n        unit = 1.0\n    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/overflow-check-by-corner",
        "derive checks overflow at the far corner of the samples' box, where there may be no sample",
        {
            ("    for row in rows:\n        row["): (
                "    corner = [\n"
                '        max((row[axis] for row in rows), key=lambda v: abs(v - _finite(at, "the '
                'query")))\n'
                '        for axis, at in zip("xy", point)\n'
                "    ]\n"
                "    distance(corner, point, *geometry)  # Refuse early if the sheet is out of range.\n"
                "    for row in rows:\n"
                "        row["
            )
        },
    ),
    Fault(
        "id-order/trace-restores-only-on-success",
        "trace moves the query in the caller's state, and a later frame's refusal leaves it moved",
        {
            (
                '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]\n'
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                '    (original,) = _fields(state, "the state", "query")\n'
                "    frames = []\n"
                "    for index, query in enumerate((original, *TRACE_QUERIES)):\n"
                '        state["query"] = query\n'
                '        frames.append({"index": index, "derived": derive(dict(state))})\n'
                '    state["query"] = original\n'
                "    return frames"
            )
        },
    ),
    Fault(
        "id-order/blank-is-invisible",
        "an ID made of format characters only, such as U+2060 or a soft hyphen, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "    _require(category in": (
                '    visible = [c for c in name if not c.isspace() and unicodedata.category(c) != "Cf"]\n'
                '    _require(visible, "an ID must not be blank")\n'
                "    _require(category in"
            ),
        },
    ),
    Fault(
        "id-order/power-memo-admits-true",
        "the metric check is memoised, so p = true passes once p = 1 has been seen with that metric",
        {
            "import math\n": "import functools\nimport math\n",
            "def _power(": "@functools.lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so a huge unselected one erases it",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], every: list[float])",
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/equal-scales-factored-out",
        "equal scales are applied after the norm, which overflows though the scaled distance would not",
        {
            "    with np.errstate(over=": (
                "    common = 1.0\n"
                "    if len(set(scales)) == 1 and scales[0] > 1:\n"
                "        common, scales = scales[0], [1.0] * len(scales)\n"
                "    with np.errstate(over="
            ),
            "gaps / unit, power)),": "gaps / unit, power)) / common,",
        },
    ),
    Fault(
        "id-order/query-by-position",
        "the query is read in key order, so one written with y first has its axes swapped",
        {
            '    point = _fields(query, "the query", "x", "y")\n': (
                '    _fields(query, "the query", "x", "y")\n'
                '    point = [value for name, value in query.items() if name in ("x", "y")]\n'
            )
        },
    ),
    Fault(
        "generic/hamming-binary-training",
        "hamming uses a matrix product when the training rows are 0/1, without checking the queries",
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
        "generic/cosine-nearly-unit",
        "cosine skips normalising when all lengths are close to 1, by allclose's default tolerance",
        {
            "        return np.clip(": (
                "        if np.allclose(lengths, 1):\n            lengths = 1.0\n        return np.clip("
            )
        },
    ),
    Fault(
        "generic/radius-box-in-squared-units",
        "radius prefilters long tables by a box of half-width r, also under sqeuclidean with r below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                '    if metric["name"] in POWERS and len(x) > 40:\n'
                '        box = pairwise(z, x, {**metric, "name": "chebyshev"}) <= r\n'
                "        d = np.where(box, d, np.inf)\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]\n"
            )
        },
    ),
    Fault(
        "generic/log-kde-stream-no-rescale",
        "logKde streams blocks of 1,024 rows and does not rescale the sum when the maximum rises",
        {
            (
                "    largest = exponents.max(axis=1)\n"
                "    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / "
                "count)\n"
            ): (
                "    largest, total = np.full(len(z), -np.inf), np.zeros(len(z))\n"
                "    for start in range(0, count, 1024):\n"
                "        block = exponents[:, start : start + 1024]\n"
                "        largest = np.maximum(largest, block.max(axis=1))\n"
                "        total += np.exp(block - largest[:, None]).sum(axis=1)\n"
                "    log_mean = largest + np.log(total / count)\n"
            )
        },
    ),
    Fault(
        "generic/median-half-by-isclose",
        "the weighted median tests for exactly half with isclose, whose atol swallows tiny weights",
        {
            "    return values[order][np.searchsorted(running, running[-1] / 2)]": (
                "    at = np.searchsorted(running, running[-1] / 2)\n"
                "    if at + 1 < len(values) and np.isclose(running[at], running[-1] / 2):\n"
                "        return values[order][at : at + 2].mean()\n"
                "    return values[order][at]"
            )
        },
    ),
    Fault(
        "generic/lof-add-only-when-zero",
        "under add:EPS, EPS replaces only a zero mean reachability instead of being added to all",
        {
            "        density = 1 / reach.mean(axis=1)\n": (
                "        spread = reach.mean(axis=1)\n"
                "        density = 1 / np.where(spread == 0, 1e-10, spread)\n"
            )
        },
        {"lof_duplicates": "add:1e-10"},
    ),
    Fault(
        "generic/last-ties-self-position",
        "with ties last, searchSelf asks for k + 1 and drops the first when the row itself is not there",
        {
            '    return _take(np.argsort(d, axis=1, kind="stable"), d, k)': (
                '    return _take(d.shape[1] - 1 - np.argsort(d[:, ::-1], axis=1, kind="stable"), d, k)'
            ),
            '    order = np.argsort(d, axis=1, kind="stable")\n': (
                '    order = (len(d) - 1 - np.argsort(d[:, ::-1], axis=1, kind="stable"))[:, : k + 1]\n'
            ),
            "    return _take(order[is_other].reshape(len(d), len(d) - 1), d, k)": (
                "    is_other[is_other.all(axis=1), 0] = False\n"
                "    return _take(order[is_other].reshape(len(d), order.shape[1] - 1), d, k)"
            ),
        },
        {"ties": "last"},
    ),
    Fault(
        "generic/centroid-close-labels",
        "centroid splits sorted labels where they are not close, so large adjacent labels are merged",
        {
            (
                "    classes = np.unique(labels)\n"
                "    centroids = np.array([x[labels == label].mean(axis=0, dtype=float) for label in "
                "classes])\n"
            ): (
                '    order = np.argsort(labels, kind="stable")\n'
                "    ranked = labels[order]\n"
                "    starts = np.flatnonzero(np.r_[True, ~np.isclose(ranked[1:], ranked[:-1])])\n"
                "    classes, sizes = ranked[starts], np.diff(np.r_[starts, len(x)])\n"
                "    centroids = np.add.reduceat(x[order].astype(float), starts) / sizes[:, None]\n"
            )
        },
    ),
    Fault(
        "generic/classify-rounded-shares",
        "classify rounds shares to 9 decimals to steady ties, so a narrow true winner can lose",
        {"metric, weights).argmax(axis=1)": "metric, weights).round(9).argmax(axis=1)"},
        {"vote_ties": "smallest"},
    ),
    Fault(
        "generic/negligible-weights-dropped",
        "regress drops weights below epsilon of the largest, though their targets may be huge",
        {
            "    def mean(terms": (
                "    w = np.where(w < np.finfo(float).eps * w.max(axis=1, keepdims=True), 0, w)\n"
                "\n"
                "    def mean(terms"
            )
        },
    ),
]
