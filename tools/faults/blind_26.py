"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/ranks-by-row-offsets",
        "rowBelow ranks all rows in one sort by shifting each into its own band, which merges small gaps",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    band = np.arange(len(d))[:, None]\n"
                "    shifted = d + band * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(shifted, axis=None), shifted) - band * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/ties-within-shortlist",
        "nearestK looks for ties only among the k + 256 smallest entries, cutting a larger tied group",
        {
            "    return _mask(d <= kth_distance)": (
                '    shortlist = np.argsort(d, axis=1, kind="stable")[:, : last + 257]\n'
                "    inside = np.take_along_axis(d, shortlist, axis=1) <= kth_distance\n"
                "    mask = np.zeros(d.shape)\n"
                "    np.put_along_axis(mask, shortlist, inside, axis=1)\n"
                "    return mask"
            )
        },
    ),
    Fault(
        "keep-ties/diagonal-through-ravel",
        "apartFrom writes the diagonal through ravel(), which is a copy when the matrix is Fortran-ordered",
        {
            "    return d + OUT_OF_REACH * np.eye(len(d))": (
                "    apart = d.astype(float)\n"
                "    apart.ravel()[:: len(d) + 1] += OUT_OF_REACH\n"
                "    return apart"
            )
        },
    ),
    Fault(
        "keep-ties/classify-stops-at-half",
        "knnClassify marks any class holding over k/2 votes, though ties can give two classes that many",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    needed = np.minimum(votes.max(axis=1, keepdims=True), k // 2 + 1)\n"
                "    return _mask(votes >= needed)"
            )
        },
    ),
    Fault(
        "keep-ties/regress-running-total",
        "knnRegress differences one running total over all queries, so a huge target spoils later queries",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    counts = neighbour_count(near).astype(int)\n"
                "    running = np.concatenate([[0.0], np.cumsum(y[np.nonzero(near)[1]], dtype=float)])\n"
                "    ends = np.cumsum(counts)\n"
                "    return _divide(running[ends] - running[ends - counts], counts)"
            )
        },
    ),
    Fault(
        "keep-ties/weighted-prunes-light-neighbours",
        "knnWeighted drops weights below machine epsilon times the largest, whatever their targets",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights = knn_closeness(z, x, k)\n"
                "    weights[weights < np.finfo(float).eps * weights.max(axis=1, keepdims=True)] = 0\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-of-distinct-rows",
        "centroidPredict removes repeated labelled rows before it takes the class means",
        {
            "    centroids = _divide(g.T @ x.astype(float)": (
                "    distinct = np.unique(np.hstack([x, g]), axis=0, return_index=True)[1]\n"
                "    x, g = x[distinct], g[distinct]\n"
                "    centroids = _divide(g.T @ x.astype(float)"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-allclose",
        "kDistance reuses the previous call's answer when k is the same and the points are allclose",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_LAST: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    if _LAST.get('key') != (x.shape, k) or not np.allclose(x, _LAST['x']):\n"
                "        _LAST.update(key=(x.shape, k), x=x.copy(), value=_k_distance(x, k))\n"
                "    return _LAST['value'].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/factor-one-for-duplicated",
        "outlierFactor gives 1 to any point with a duplicate, even when it has fewer than k of them",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    factor = _divide(near @ density, neighbour_count(near) * density)\n"
                "    return np.where(k_distance(x, 1) == 0, 1.0, factor)  # Copies are as dense as each "
                "other."
            )
        },
    ),
    Fault(
        "keep-ties/density-skips-flat-columns",
        "kernelDensity drops coordinates constant over points and queries, so p in the normaliser shrinks",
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
        "coincident samples are counted by hash of the coordinates, and -1 and -2 hash alike",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/underflow-refused",
        "every floating-point flag in the scaled differences is a refusal, harmless underflow included",
        {'np.errstate(over="ignore")': 'np.errstate(all="raise")'},
    ),
    Fault(
        "id-order/ids-in-fixed-width-array",
        "uniqueness is checked in a NumPy array of 64-character strings, so long IDs can collide",
        {
            'len({row["id"] for row in rows})': (
                'len(np.unique(np.array([row["id"] for row in rows], "U64")))'
            )
        },
    ),
    Fault(
        "id-order/trace-reuses-by-x",
        "trace reuses the first frame for a stop with the same x as the query, without looking at y",
        {
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]': (
                '    start = _fields(state.get("query"), "the query", "x")[0]\n'
                "    frames = [state, *(\n"
                '        state if stop["x"] == start else {**state, "query": stop}\n'
                "        for stop in TRACE_QUERIES\n"
                "    )]"
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all samples, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float]) -> float:": ("def _mean(targets: list[float], rows) -> float:"),
            "max(map(abs, targets))": 'max(abs(row["target"]) for row in rows)',
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in chosen], rows)',
        },
    ),
    Fault(
        "id-order/query-values-in-key-order",
        "the query's coordinates are read in the record's own key order, so {y, x} is swapped",
        {
            '    point = _fields(query, "the query", "x", "y")\n': (
                '    _fields(query, "the query", "x", "y")\n'
                '    point = [value for name, value in query.items() if name in ("x", "y")]\n'
            )
        },
    ),
    Fault(
        "id-order/power-check-cached",
        "the check of metric and p is memoised, so p = true passes once p = 1.0 has been seen",
        {
            "import math\n": "import functools\nimport math\n",
            "def _power(": "@functools.lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/coincident-skips-geometry-check",
        "distance returns 0 for equal points before it checks the length and sign of the scales",
        {
            "    _require(len(a) == len(b) == len(scales),": (
                "    if a == b:\n        return 0.0\n    _require(len(a) == len(b) == len(scales),"
            )
        },
    ),
    Fault(
        "id-order/id-key-with-terminator",
        "the sort key is one byte string of ID, a comma and category, so a prefix can follow its extension",
        {
            'row["id"].encode("utf-16-be", "surrogatepass")': (
                '",".join([row["id"], row["category"]]).encode("utf-16-be", "surrogatepass")'
            )
        },
    ),
    Fault(
        "id-order/rescale-threshold-for-squares",
        "rescaling is skipped between 1e-40 and 1e40, where an eighth power was thought to be safe",
        {
            "    return _finite(unit * float(": (
                "    if 1e-40 < unit < 1e40:  # Nothing to rescale.\n"
                "        unit = 1.0\n"
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "generic/equal-scales-skipped",
        "scales that are all equal are skipped, since they cannot change the order; distances are wrong",
        {
            "    total = np.zeros((len(z), len(x)))\n": (
                "    if len(scales) > 1 and min(scales) == max(scales):  # Isotropic.\n"
                "        scales = [1] * len(scales)\n"
                "    total = np.zeros((len(z), len(x)))\n"
            )
        },
    ),
    Fault(
        "generic/cosine-unit-rows-assumed",
        "cosine skips normalising when all lengths are close to 1, which spoils near-parallel distances",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-3):  # Already normalised.\n"
                "            lengths = 1.0\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/hamming-radius-as-count",
        "a hamming radius becomes int(r * p) differing coordinates, which can round one short",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] == "hamming":\n'
                "        r = int(min(r, 1) * x.shape[1]) / x.shape[1]\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/self-excess-k-off-by-one",
        "searchSelf refuses only k above n, so k = n is clamped although refusal is declared",
        {
            ("    d = pairwise(z, x, metric)\n    return _take("): (
                "    d = pairwise(z, x, metric)\n"
                "    if k > d.shape[1]:\n"
                "        raise ValueError('k exceeds the rows')\n"
                "    return _take("
            ),
            "    d = pairwise(x, x, metric)\n": (
                "    d = pairwise(x, x, metric)\n"
                "    if k > d.shape[1]:\n"
                "        raise ValueError('k exceeds the rows')\n"
            ),
        },
        {"excess_k": "refuse"},
    ),
    Fault(
        "generic/floor-only-with-a-zero",
        "the floor on the divisor is applied only when some neighbour is at distance exactly zero",
        {
            (
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)"
            ): (
                '    divisor = d ** (1 if rule == "inverse" else 2)\n'
                "    if coincident.any():\n"
                "        divisor = np.maximum(divisor, 1e-12)\n"
                "    return 1 / divisor"
            )
        },
        {"zero_distance": "floor:1e-12"},
    ),
    Fault(
        "generic/classify-exact-match-first",
        "weighted classify returns the first coincident row's label instead of a vote among such rows",
        {
            "    return np.unique(labels)[winners]": (
                '    if weights == "uniform":\n'
                "        return np.unique(labels)[winners]\n"
                "    best = search(z, x, 1, metric)\n"
                '    hit = best["distances"][:, 0] == 0\n'
                '    return np.where(hit, labels[best["indices"][:, 0]], np.unique(labels)[winners])'
            )
        },
    ),
    Fault(
        "generic/median-half-with-tolerance",
        "the weighted median allows an absolute 1e-12 in reaching half, which swamps far neighbours' weights",
        {"running[-1] / 2)]": "running[-1] / 2 - 1e-12)]"},
    ),
    Fault(
        "generic/centroid-vote-tie-first-seen",
        "centroid lists classes in order of appearance, so a tie is not won by the smallest label",
        {
            "    classes = np.unique(labels)\n": (
                "    classes = np.array(list(dict.fromkeys(labels.tolist())))\n"
            )
        },
        {"vote_ties": "smallest"},
    ),
    Fault(
        "generic/lof-infinite-neighbours-ignored",
        "lof averages only the finite densities of the neighbours when there are any, hiding an infinity",
        {
            "        around = density[indices].mean(axis=1)\n": (
                "        finite = np.isfinite(density[indices])\n"
                "        total = np.where(finite, density[indices], 0).sum(axis=1)\n"
                "        around = np.where(finite.any(axis=1), total / finite.sum(axis=1), np.inf)\n"
            )
        },
    ),
    Fault(
        "generic/kde-mean-of-block-means",
        "kernel sums go in blocks of 1,024 rows whose means are averaged, overweighting a short last block",
        {
            ("    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / count)"): (
                "    blocks = [exponents[:, start:start + 1024] for start in range(0, count, 1024)]\n"
                "    means = [np.exp(block - largest[:, None]).mean(axis=1) for block in blocks]\n"
                "    log_mean = largest + np.log(np.mean(means, axis=0))"
            )
        },
    ),
]
