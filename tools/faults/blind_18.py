"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/ranks-by-row-offsets",
        "rowBelow shifts each row into its own band for one flat search, which merges close entries",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    band = np.arange(len(d))[:, None]\n"
                "    keys = d + band * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(keys, axis=None), keys) - band * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/weighted-drops-constant-columns",
        "closeness drops features that are constant in training, though the query may differ there",
        {
            "    d = _squared(z, x)\n": (
                "    varies = np.ptp(x, axis=0) > 0\n"
                "    if varies.any():\n"
                "        z, x = z[:, varies], x[:, varies]\n"
                "    d = _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-centres-targets",
        "knnRegress centres on the mean of all targets, so a huge unselected one wipes out the rest",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, level = neighbour_count(near), y.mean()\n"
                "    return _divide(near @ (y - level), count) + level * (count > 0)"
            )
        },
    ),
    Fault(
        "keep-ties/classify-signed-byte-votes",
        "knnClassify counts in int8 when k fits, forgetting that ties can bring many more voters",
        {
            "    votes = knn_votes(z, x, g, k)\n": (
                "    small = np.int8 if k < 128 else np.int64\n"
                "    votes = neighbours_of(z, x, k).astype(small) @ g.astype(small)\n"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cache-by-moments",
        "k-distances are cached by shape, k and column moments, so reordered rows get stale values",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_FITTED: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.shape, k, x.sum(axis=0).tobytes(), (x * x).sum(axis=0).tobytes())\n"
                "    if key not in _FITTED:\n"
                "        _FITTED.clear()\n"
                "        _FITTED[key] = _k_distance(x, k)\n"
                "    return _FITTED[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/factor-divisor-floored",
        "outlierFactor floors its divisor at 1e-30 instead of testing for zero: wrong on wide data",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    return near @ density / np.maximum(neighbour_count(near) * density, 1e-30)"
            )
        },
    ),
    Fault(
        "keep-ties/density-nearest-512-only",
        "kernelDensity sums only the 512 largest bumps of each query",
        {
            "    return _divide(bumps.sum(axis=1), count": (
                "    bumps = np.sort(bumps, axis=1)[:, -512:]  # The rest are negligible.\n"
                "    return _divide(bumps.sum(axis=1), count"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-of-distinct-rows",
        "centroidPredict removes repeated labelled rows before it takes the class means",
        {
            "    centroids = _divide(g.T": (
                "    distinct = np.unique(np.hstack([x, g]), axis=0, return_index=True)[1]\n"
                "    x, g = x[distinct], g[distinct]\n"
                "    centroids = _divide(g.T"
            )
        },
    ),
    Fault(
        "keep-ties/line-window-cuts-duplicates",
        "in one dimension neighboursIn looks only 2k + 8 places each way, and loses long runs of ties",
        {
            "    return nearest_k(apart_from(_squared(x, x)), k)": (
                "    d = apart_from(_squared(x, x))\n"
                "    if x.shape[1] == 1:\n"
                "        place = np.argsort(np.argsort(x[:, 0], kind='stable'))\n"
                "        d[np.abs(np.subtract.outer(place, place)) > 2 * k + 8] = np.inf\n"
                "    return nearest_k(d, k)"
            )
        },
    ),
    Fault(
        "keep-ties/close-queries-taken-as-self",
        "neighboursOf reuses x for the queries when the two arrays are allclose",
        {
            "    return nearest_k(_squared(z, x), k)": (
                "    if z.shape == x.shape and len(x) > 1 and np.allclose(z, x):\n"
                "        z = x  # Predicting on the training set.\n"
                "    return nearest_k(_squared(z, x), k)"
            )
        },
    ),
    Fault(
        "id-order/lead-surrogate-only",
        "the ID key takes only the first code unit of each character, like charCodeAt(0) in a loop",
        {
            'row["id"].encode("utf-16-be", "surrogatepass")': (
                '[c.encode("utf-16-be", "surrogatepass")[:2] for c in row["id"]]'
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "duplicate points are counted by the hash of their coordinates, and -1 hashes like -2",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/memoised-power-admits-true",
        "the check of metric and p is memoised, so p = true passes once p = 1 has been seen",
        {
            "import math\n": "import functools\nimport math\n",
            "def _power(": "@functools.lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], rows: list)",
            "max(map(abs, targets)) or 1.0": 'max(abs(row["target"]) for row in rows) or 1.0',
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in chosen], rows)',
        },
    ),
    Fault(
        "id-order/trace-reuses-close-frame",
        "trace reuses the first frame for a stop that is within 1e-9 of the given query",
        {
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]': (
                '    here = [_finite(v, "the query") for v in _fields(state.get("query"), "query", "x", '
                '"y")]\n'
                "    frames = [state] + [\n"
                '        state if math.dist(here, (q["x"], q["y"])) < 1e-9 else {**state, "query": q}\n'
                "        for q in TRACE_QUERIES\n"
                "    ]"
            )
        },
    ),
    Fault(
        "id-order/plain-powers-in-safe-band",
        "rescaling is skipped for gaps from 1e-42 to 1e38, whose low end underflows at p near 8",
        {
            "    return _finite(unit * float(": (
                "    if 1e-42 < unit < 1e38:  # Within single-precision range, doubles have room to "
                "spare.\n"
                "        unit = 1.0\n"
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/invisible-ids-refused",
        "an ID with no printable character counts as blank, such as U+200B or a private-use one",
        {
            "isinstance(name, str) and name.strip()": (
                "isinstance(name, str) and any(c.isprintable() for c in name.strip())"
            )
        },
    ),
    Fault(
        "id-order/scale-unchecked-on-equal-axis",
        "scales are checked for sign only on coordinates where the two points differ",
        {
            '    _require(min(scales) > 0, "scales must be positive")': (
                "    scales = [s if left != right else 1.0 for left, right, s in zip(a, b, scales)]\n"
                '    _require(min(scales) > 0, "scales must be positive")'
            )
        },
    ),
    Fault(
        "id-order/integer-differences-exact",
        "distance subtracts two integers exactly, before they are read as doubles",
        {
            '    a, b, scales = _vector(a, "a")': '    given = a, b\n    a, b, scales = _vector(a, "a")',
            "np.abs(np.subtract(a, b)) / scales": (
                "np.array([float(abs(left - right)) for left, right in zip(*given)]) / scales"
            ),
        },
    ),
    Fault(
        "id-order/boundary-tie-by-count",
        "boundaryTie looks only for a tie group that starts at rank k or k - 1",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"]': (
                '[row["distance"] for row in rows].index(rows[taken]["distance"]) in (taken - 2, taken - 1)'
            )
        },
    ),
    Fault(
        "generic/hamming-binary-path-checks-x",
        "hamming takes a 0/1 matrix-product path when the training rows are binary, whatever the query",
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
        "generic/common-scale-not-squared",
        "equal scales are factored out and applied once at the end, unsquared under sqeuclidean",
        {
            "    total = np.zeros((len(z), len(x)))\n": (
                "    if len(scales) > 1 and len(set(scales)) == 1 and scales[0] != 1:\n"
                '        return pairwise(z, x, {**metric, "scales": None}) / scales[0]\n'
                "    total = np.zeros((len(z), len(x)))\n"
            )
        },
    ),
    Fault(
        "generic/radius-box-filter-sqeuclidean",
        "radius prefilters by a box of half-width r, which is too small for sqeuclidean with r < 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        d = np.where(pairwise(z, x, {**metric, "name": "chebyshev"}) <= r, d, np.inf)\n'
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/median-absolute-slack",
        "the weighted median compares with half the total less an absolute 1e-12, swamping tiny weights",
        {"running[-1] / 2)]": "running[-1] / 2 - 1e-12)]"},
    ),
    Fault(
        "generic/lof-reach-reads-transpose",
        "lof reads the reachability from the neighbour's row: wrong for asymmetric given distances",
        {
            "    reach = np.maximum(d, d[:, -1][indices])": (
                "    table = np.maximum(pairwise(x, x, metric), d[:, -1:])\n"
                "    reach = table[indices, np.arange(len(d))[:, None]]"
            )
        },
    ),
    Fault(
        "generic/refuse-forgets-self",
        "under excess_k = refuse, searchSelf with k = n answers with n - 1 rows",
        {
            "    indices = order[:, :k]": (
                "    if k > d.shape[1]:\n"
                "        raise ValueError('k exceeds the rows')\n"
                "    indices = order[:, :k]"
            )
        },
        {"excess_k": "refuse"},
    ),
    Fault(
        "generic/classify-nearest-hit-wins",
        "weighted classify gives a query on a row that row's label, ignoring other coincident rows",
        {
            "    return np.unique(labels)[winners]": (
                "    best = np.unique(labels)[winners]\n"
                '    if weights == "uniform":\n'
                "        return best\n"
                "    first = search(z, x, 1, metric)\n"
                '    return np.where(first["distances"][:, 0] == 0, labels[first["indices"][:, 0]], best)'
            )
        },
    ),
    Fault(
        "generic/cosine-assumes-unit-rows",
        "cosine skips normalising when every length is within 1e-3 of one",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-3):  # Embeddings come normalised.\n"
                "            lengths = 1.0\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/centroid-groups-by-close-label",
        "centroid picks a class's rows with isclose, which merges large neighbouring labels",
        {"x[labels == label].mean": "x[np.isclose(labels, label)].mean"},
    ),
    Fault(
        "generic/kde-blocks-equal-weight",
        "logKde averages the means of blocks of 1,024 rows, overweighting the last short block",
        {
            "np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / count)": (
                "np.log(np.mean([\n"
                "        np.exp(exponents[:, start:start + 1024] - largest[:, None]).mean(axis=1)\n"
                "        for start in range(0, count, 1024)\n"
                "    ], axis=0))"
            )
        },
    ),
]
