"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/ranks-by-row-offsets",
        "rowBelow shifts each row into its own band for one flat search, which absorbs small gaps",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/diagonal-through-ravel",
        "apartFrom writes the diagonal through ravel(), which is a copy for a Fortran-ordered matrix",
        {
            "    return d + OUT_OF_REACH * np.eye(len(d))": (
                "    apart = d.astype(float)\n"
                "    apart.ravel()[:: len(d) + 1] += OUT_OF_REACH\n"
                "    return apart"
            )
        },
    ),
    Fault(
        "keep-ties/shortlist-by-leading-columns",
        "on wide data with many rows, neighboursOf ranks only a shortlist made from the first 32 columns",
        {
            "    return nearest_k(_squared(z, x), k)": (
                "    d, keep = _squared(z, x), max(64, 8 * k)\n"
                "    if x.shape[1] > 32 and len(x) > keep:\n"
                "        d = np.where(nearest_k(_squared(z[:, :32], x[:, :32]), keep) > 0, d, np.inf)\n"
                "    return nearest_k(d, k)"
            )
        },
    ),
    Fault(
        "keep-ties/classify-stops-at-majority-of-k",
        "knnClassify marks every class with over k/2 votes, though ties can lift a loser past that",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    return _mask((votes > k / 2) | (votes == votes.max(axis=1, keepdims=True)))"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-complement",
        "when most rows are neighbours, knnRegress subtracts the rest from the total, which cancels",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    sums = y.sum() - (1 - near) @ y if 2 * k > len(x) else near @ y\n"
                "    return _divide(sums, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/weighted-prunes-light-neighbours",
        "knnWeighted drops weights under 1e-12 of the heaviest, however large their targets are",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights = knn_closeness(z, x, k)\n"
                "    weights[weights < DISTANCE_FLOOR * weights.max(axis=1, keepdims=True)] = 0\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-mean-of-block-means",
        "centroidPredict averages the means of blocks of 512 rows, so a short last block counts in full",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    def mean(points):\n"
                "        blocks = [points[at : at + 512].mean(axis=0) for at in range(0, len(points), "
                "512)]\n"
                "        return np.mean(blocks, axis=0)\n"
                "\n"
                "    centroids = np.array([mean(x[members > 0]) for members in g.T])"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-without-shape",
        "kDistance remembers its last answer by the bytes of x and k, but not by the shape of x",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_LAST: dict[Any, Array] = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.astype(float).tobytes(), k)\n"
                "    if key not in _LAST:\n"
                "        _LAST.clear()\n"
                "        _LAST[key] = _k_distance(x, k)\n"
                "    return _LAST[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/outlier-neighbours-by-byte-count",
        "outlierFactor counts neighbours in uint8 when k fits, forgetting that ties can pass 255",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    small = np.min_scalar_type(k)\n"
                "    count = near.astype(small).sum(axis=1, dtype=small)\n"
                "    return _divide(near @ density, count * density)"
            )
        },
    ),
    Fault(
        "keep-ties/density-drops-flat-columns",
        "kernelDensity drops columns that are constant over data and queries, also from the normaliser",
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
        "id-order/duplicates-by-hash",
        "duplicates are counted by the hash of the coordinates, and Python hashes -1 and -2 alike",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/power-check-memoised",
        "the check of metric and p is memoised, so p = true passes once p = 1 has been seen",
        {
            "from collections import Counter\n": (
                "from collections import Counter\nfrom functools import lru_cache\n"
            ),
            "def _power(": "@lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/rescale-only-on-zero-or-overflow",
        "the plain power sum is used unless it is 0 or infinite, so a subnormal sum loses its digits",
        {
            "    # In units of the widest gap,": (
                "        plain = float((gaps**power).sum())\n"
                "    if 0 < plain < math.inf:\n"
                "        return plain ** (1 / power)\n"
                "    # In units of the widest gap,"
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], every: list[float])",
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([r["target"] for r in chosen], [r["target"] for r in rows])'
            ),
        },
    ),
    Fault(
        "id-order/category-pattern-admits-newline",
        "the category is checked with ^[AB]$, which also matches before a trailing newline",
        {
            "import math\n": "import math\nimport re\n",
            "_require(category in CATEGORIES,": (
                '_require(isinstance(category, str) and re.match("^[AB]$", category),'
            ),
        },
    ),
    Fault(
        "id-order/ids-padded-with-nul",
        "ID keys are padded with zeros to one width, so an ID ties with itself plus a trailing U+0000",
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
        "id-order/invisible-ids-are-blank",
        "an ID needs a printable character, so one of private-use or zero-width characters is refused",
        {
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str) and any(c.isprintable() for c in name.strip()),"
            )
        },
    ),
    Fault(
        "id-order/trace-moves-query-by-steps",
        "trace moves the query by adding a displacement, which misses when the given query is far away",
        {
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]': (
                '    start = _fields(state.get("query"), "the query", "x", "y")\n'
                '    x, y = (_finite(value, "a query coordinate") for value in start)\n'
                '    steps = [(stop["x"] - x, stop["y"] - y) for stop in TRACE_QUERIES]\n'
                '    frames = [state, *({**state, "query": {"x": x + dx, "y": y + dy}} for dx, dy in '
                "steps)]"
            )
        },
    ),
    Fault(
        "id-order/equal-scales-applied-last",
        "equal scales are divided out after the norm, which can overflow where the distance does not",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    if min(scales) == max(scales) > 1:\n"
                "        return distance(a, b, metric, p, [1] * len(a)) / scales[0]\n"
                '    with np.errstate(over="ignore"):\n'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-by-ratio",
        "boundaryTie tests the ratio of the two distances, guarded so that two zeros are no tie",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"],': (
                'rows[taken - 1]["distance"] / (rows[taken]["distance"] or 1) == 1,'
            )
        },
    ),
    Fault(
        "generic/hamming-binary-path-by-range",
        "hamming uses a matrix product for data within [0, 1], taking fractions for bits",
        {
            '    if name == "hamming":\n': (
                '    if name == "hamming":\n'
                "        if min(z.min(), x.min()) == 0 and max(z.max(), x.max()) == 1:\n"
                "            return (z @ (1 - x).T + (1 - z) @ x.T) / x.shape[1]\n"
            )
        },
    ),
    Fault(
        "generic/radius-box-ignores-square",
        "radius prefilters with a box of half-width r, too tight under sqeuclidean when r is below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        d = np.where(pairwise(z, x, {**metric, "name": "chebyshev"}) <= r, d, np.inf)\n'
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/self-refusal-counts-own-row",
        "under excess_k = refuse, searchSelf compares k with n, not n - 1, and so clamps at k = n",
        {
            "    indices = order[:, :k]\n": (
                "    if k > d.shape[1]:\n"
                '        raise ValueError("k exceeds the number of rows")\n'
                "    indices = order[:, :k]\n"
            )
        },
        {"excess_k": "refuse"},
    ),
    Fault(
        "generic/median-merges-equal-targets",
        "the weighted median merges equal targets with a buffered +=, so only one of their weights counts",
        {
            "    order = np.argsort(values)\n": (
                "    values, slot = np.unique(values, return_inverse=True)\n"
                "    merged = np.zeros(len(values))\n"
                "    merged[slot] += w\n"
                "    w, order = merged, np.arange(len(values))\n"
            )
        },
    ),
    Fault(
        "generic/floor-applied-after-exact-match",
        "under floor:EPS an exact match still takes all the weight from the other neighbours",
        {
            '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)': (
                '    inverse = 1 / np.maximum(d ** (1 if rule == "inverse" else 2), 1e-12)'
            )
        },
        {"zero_distance": "floor:1e-12"},
    ),
    Fault(
        "generic/classify-majority-shortcut",
        "classify skips the weights when the nearest row's label also holds most of the neighbours",
        {
            "    return np.unique(labels)[winners]": (
                '    voters = labels[search(z, x, k, metric)["indices"]]\n'
                "    settled = (voters == voters[:, :1]).mean(axis=1) > 0.5\n"
                "    return np.where(settled, voters[:, 0], np.unique(labels)[winners])"
            )
        },
    ),
    Fault(
        "generic/lof-reach-reads-transposed",
        "lof reads the distance from the neighbour to the point, wrong for an asymmetric given matrix",
        {
            "    reach = np.maximum(d, d[:, -1][indices])": (
                "    back = pairwise(x, x, metric)[indices, np.arange(len(d))[:, None]]\n"
                "    reach = np.maximum(back, d[:, -1][indices])"
            )
        },
    ),
    Fault(
        "generic/centroid-sums-by-label-runs",
        "centroid groups rows by labels sorted as float32, which interleaves close labels above 2^24",
        {
            (
                "    centroids = np.array([x[labels == label].mean(axis=0, dtype=float) for label in "
                "classes])"
            ): (
                "    sizes = np.unique(labels, return_counts=True)[1]\n"
                '    grouped = x[np.argsort(labels.astype(np.float32), kind="stable")].astype(float)\n'
                "    centroids = np.add.reduceat(grouped, np.cumsum(sizes) - sizes) / sizes[:, None]"
            )
        },
    ),
    Fault(
        "generic/kde-nearest-thousand",
        "kde and logKde sum only the 1,024 nearest rows, though a wide bandwidth reaches them all",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    if count > 1024:\n"
                "        exponents = np.partition(exponents, -1024, axis=1)[:, -1024:]\n"
                "    largest = exponents.max(axis=1)\n"
            )
        },
    ),
    Fault(
        "generic/minkowski-two-drops-scales",
        "minkowski with p of 1 or 2 is handed to the named metric without its scales",
        {
            '    p = metric["p"] if name == "minkowski" else POWERS[name]\n': (
                '    if name == "minkowski" and metric["p"] in (1, 2):\n'
                '        return pairwise(z, x, {"name": "manhattan" if metric["p"] == 1 else '
                '"euclidean"})\n'
                '    p = metric["p"] if name == "minkowski" else POWERS[name]\n'
            )
        },
    ),
]
