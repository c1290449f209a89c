"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/rank-by-row-offsets",
        "rowBelow shifts each row into its own band for one global sort, which absorbs small gaps",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/line-window",
        "on long one-dimensional data only 2k sorted places each side are searched, cutting off duplicates",
        {
            "    return nearest_k(_squared(z, x), k)": (
                "    d = _squared(z, x)\n"
                "    if x.shape[1] == 1 and len(x) > 64 and k:\n"
                "        order = np.argsort(x[:, 0], kind='stable')\n"
                "        at = np.searchsorted(x[order, 0], z[:, 0])\n"
                "        d = np.where(np.abs(np.argsort(order) - at[:, None]) <= 2 * k, d, np.inf)\n"
                "    return nearest_k(d, k)"
            )
        },
    ),
    Fault(
        "keep-ties/density-drops-flat-columns",
        "kernelDensity drops columns that are constant over queries and data, and so lowers p",
        {
            "    count, dimensions = x.shape\n": (
                "    varies = np.ptp(np.vstack([z, x]), axis=0) > 0\n"
                "    if varies.any():\n"
                "        z, x = z[:, varies], x[:, varies]\n"
                "    count, dimensions = x.shape\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-complement",
        "when most rows are selected, knnRegress takes the rest from the total, which cancels",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count = neighbour_count(near)\n"
                "    sums = np.where(2 * count > len(y), y.sum() - (1 - near) @ y, near @ y)\n"
                "    return _divide(sums, count)"
            )
        },
    ),
    Fault(
        "keep-ties/floor-before-selection",
        "knnWeighted floors distances before it selects, so all rows within 1e-6 tie",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    d = np.maximum(_squared(z, x), DISTANCE_FLOOR)\n    weights = nearest_k(d, k) / d\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-block-means",
        "class means are averaged over blocks of 512 rows without weighting by the blocks' counts",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])\n": (
                "    means, seen = 0.0, 0\n"
                "    for start in range(0, len(x), 512):\n"
                "        part = g[start:start + 512]\n"
                "        sizes = part.sum(axis=0)[:, None]\n"
                "        means = means + _divide(part.T @ x[start:start + 512].astype(float), sizes)\n"
                "        seen = seen + (sizes > 0)\n"
                "    centroids = _divide(means, seen)\n"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-ignores-shape",
        "kDistance is memoised on the bytes of x and k, so a reshaped x gets an earlier answer",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_K_DISTANCES: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.astype(float).tobytes(), k)\n"
                "    if key not in _K_DISTANCES:\n"
                "        _K_DISTANCES[key] = _k_distance(x, k)\n"
                "    return _K_DISTANCES[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/classify-caps-votes",
        "knnClassify marks any class with more than k votes, though ties can give another still more",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    return _mask(votes >= np.minimum(votes.max(axis=1, keepdims=True), k + 1))"
            )
        },
    ),
    Fault(
        "keep-ties/factor-guard-at-epsilon",
        "outlierFactor takes a divisor below machine epsilon for zero, so very remote points score wrongly",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    own = neighbour_count(near) * density\n"
                "    return near @ density / np.where(own < np.finfo(float).eps, 1, own)"
            )
        },
    ),
    Fault(
        "keep-ties/square-labels-transposed",
        "knnShares accepts labels as C×n too, and so transposes g when there are as many classes as rows",
        {
            "    return _divide(near @ g, neighbour_count(near)[:, None])": (
                "    if g.shape[1] == len(x) and (g.sum(axis=0) == 1).all():  # One column for each "
                "point.\n"
                "        g = g.T\n"
                "    return _divide(near @ g, neighbour_count(near)[:, None])"
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "duplicates are counted by the hash of the coordinates, and -1 hashes as -2",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so small selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], every: list[float])",
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/unprintable-id-is-blank",
        "an ID with no printable character, such as a private-use or zero-width one, is refused as blank",
        {
            "isinstance(name, str) and name.strip()": (
                "isinstance(name, str) and any(c.isprintable() and not c.isspace() for c in name)"
            )
        },
    ),
    Fault(
        "id-order/zero-padded-id-keys",
        "IDs are sorted as fixed-width byte strings, so trailing U+0000 does not count in the order",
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
        "id-order/plain-powers-in-safe-band",
        "rescaling is skipped for gaps from 5e-41 to 1e38, where eighth powers are already subnormal",
        {
            "    return _finite(unit * float(": (
                "    if 5e-41 < unit < 1e38:  # Even the eighth power is finite and not zero.\n"
                "        unit = 1.0\n"
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/trace-reuses-frame-near-query",
        "trace keeps the given state for a fixed query that is merely close to the state's own",
        {
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]\n': (
                '    given = _vector(_fields(state.get("query"), "the query", "x", "y"), "the query")\n'
                "    frames = [state]\n"
                "    for query in TRACE_QUERIES:\n"
                '        is_same = np.allclose(given, [query["x"], query["y"]])\n'
                '        frames.append(state if is_same else {**state, "query": query})\n'
            )
        },
    ),
    Fault(
        "id-order/overflow-checked-on-bounding-box",
        "the overflow check uses the samples' extent, refusing far-apart samples that the query can reach",
        {
            '    point = _fields(query, "the query", "x", "y")\n': (
                '    point = _fields(query, "the query", "x", "y")\n'
                '    for axis in "xy":\n'
                "        along = [row[axis] for row in rows]\n"
                '        _finite(max(along) - min(along), "a coordinate difference")\n'
            )
        },
    ),
    Fault(
        "id-order/category-pattern-allows-newline",
        "the category is checked with ^[AB]$, which admits a trailing newline",
        {
            "import math\n": "import math\nimport re\n",
            "_require(category in CATEGORIES,": (
                '_require(isinstance(category, str) and re.match("^[AB]$", category),'
            ),
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are divided out after the norm, which overflows though the distance does not",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    if len(set(scales)) == 1 and scales[0] > 1:\n"
                "        plain = distance(a, b, metric, p, [1] * len(a))\n"
                "        return plain / scales[0]\n"
                '    with np.errstate(over="ignore"):\n'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-at-zero",
        "boundaryTie tests the runner-up distance for truth, and so reads distance 0 as no runner-up",
        {
            '0 < taken < n and rows[taken - 1]["distance"] == rows[taken]["distance"]': (
                'bool(chosen and runner_up and runner_up == chosen[-1]["distance"])'
            ),
            "    chosen = rows[:taken]\n": (
                '    chosen = rows[:taken]\n    runner_up = rows[taken]["distance"] if taken < n else None\n'
            ),
        },
    ),
    Fault(
        "generic/radius-box-ignores-squaring",
        "radius prefilters with a box of half-width r, too narrow for sqeuclidean with r below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                '    if metric["name"] in POWERS:\n'
                '        box = pairwise(z, x, {**metric, "name": "chebyshev"})\n'
                "        d = np.where(box <= r, d, np.inf)\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]\n"
            )
        },
    ),
    Fault(
        "generic/hamming-counts-in-a-byte",
        "hamming counts differing coordinates in uint8, which wraps from 256",
        {"(x != query).mean(axis=1)": "(x != query).sum(axis=1, dtype=np.uint8) / x.shape[1]"},
    ),
    Fault(
        "generic/median-half-by-isclose",
        "the weighted median tests for exactly half with isclose, whose absolute tolerance swamps 1/d²",
        {
            "    return values[order][np.searchsorted(running, running[-1] / 2)]": (
                "    at = np.searchsorted(running, running[-1] / 2)\n"
                "    if at + 1 < len(values) and np.isclose(running[at], running[-1] / 2, rtol=1e-15):\n"
                "        return values[order][at:at + 2].mean()\n"
                "    return values[order][at]"
            )
        },
    ),
    Fault(
        "generic/geometric-root-after-product",
        "the uniform geometric mean is the root of a product, which leaves the range for large k",
        {
            "        return np.exp(mean(np.log(values)))": (
                '        if weights == "uniform":\n'
                "            top = values.max(axis=1)\n"
                "            return top * (values / top[:, None]).prod(axis=1) ** (1 / values.shape[1])\n"
                "        return np.exp(mean(np.log(values)))"
            )
        },
    ),
    Fault(
        "generic/lof-reads-transposed-reach",
        "lof reads reachability from the neighbour's row, wrong for asymmetric given distances",
        {
            "    reach = np.maximum(d, d[:, -1][indices])\n": (
                "    back = pairwise(x, x, metric)[indices, np.arange(len(x))[:, None]]\n"
                "    reach = np.maximum(back, d[:, -1][indices])\n"
            )
        },
    ),
    Fault(
        "generic/minkowski-one-loses-scales",
        "minkowski with p = 1 is handed to manhattan without its scales",
        {
            '    p = metric["p"] if name == "minkowski" else POWERS[name]\n': (
                '    if name == "minkowski" and metric["p"] == 1:\n'
                '        return pairwise(z, x, {"name": "manhattan"})\n'
                '    p = metric["p"] if name == "minkowski" else POWERS[name]\n'
            )
        },
    ),
    Fault(
        "generic/cosine-assumes-unit-rows",
        "cosine skips normalising when all lengths are close to 1, which reorders near-parallel rows",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1):\n"
                "            lengths = 1.0\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/classify-returns-first-coincident",
        "under inverse weights classify copies the first coincident row, not the coincident majority",
        {
            "    return np.unique(labels)[winners]": (
                '    if weights != "uniform":\n'
                "        best = search(z, x, 1, metric)\n"
                '        hit = best["distances"][:, 0] == 0\n'
                '        return np.where(hit, labels[best["indices"][:, 0]], np.unique(labels)[winners])\n'
                "    return np.unique(labels)[winners]"
            )
        },
    ),
    Fault(
        "generic/kde-keeps-nearest-thousand",
        "the kernel sum keeps only the 1,024 largest terms, too few under a wide bandwidth",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1024:]\n    largest = exponents.max(axis=1)\n"
            )
        },
    ),
    Fault(
        "generic/centroid-of-distinct-points",
        "centroid removes repeated points from each class before taking its mean",
        {
            "x[labels == label].mean(axis=0, dtype=float)": (
                "np.unique(x[labels == label], axis=0).mean(axis=0, dtype=float)"
            )
        },
    ),
]
