"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/slab-in-squared-units",
        "large sets are pruned to a slab whose half-width is a squared distance, too thin below 1",
        {
            "    return nearest_k(_squared(z, x), k)\n": (
                "    d = _squared(z, x)\n"
                "    if len(x) > 256 and 0 < k <= 64:\n"
                "        bound = np.partition(d[:, :128], k - 1, axis=1)[:, [k - 1]]\n"
                "        d = np.where(np.abs(z[:, [0]] - x[:, 0]) <= bound, d, np.inf)\n"
                "    return nearest_k(d, k)\n"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-by-text",
        "k-distances are memoised under the printed form of x, which keeps only eight digits",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_MEMO: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (str(x), x.shape, k)\n"
                "    if key not in _MEMO:\n"
                "        _MEMO[key] = _k_distance(x, k)\n"
                "    return _MEMO[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/closeness-drops-constant-features",
        "weights ignore features that are constant in training, although the query may differ there",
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
        "keep-ties/row-below-flat-search",
        "rowBelow shifts rows into disjoint bands for one search, so a wide row swamps a fine one",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-complement",
        "when most rows are selected, their sum is the total less the rest, which a huge target ruins",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    if 2 * k > len(x):\n"
                "        return _divide(y.sum() - (1 - near) @ y, neighbour_count(near))\n"
                "    return _divide(near @ y, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/classify-early-majority",
        "a class with over half of k votes is marked as a winner, although kept ties can outvote it",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    majority = (2 * votes > k) & (k > 1)\n"
                "    return _mask(majority | (votes == votes.max(axis=1, keepdims=True)))"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-sums-by-sorted-runs",
        "grouped labels take a reduceat shortcut that assumes the groups come in column order",
        {
            "    d = _squared(z, centroids)\n": (
                "    starts = np.flatnonzero(np.diff(g.argmax(axis=1), prepend=-1))\n"
                "    if len(starts) == g.shape[1] < len(x):  # Already grouped by class.\n"
                "        sizes = np.diff(starts, append=len(x))\n"
                "        centroids = np.add.reduceat(x.astype(float), starts) / sizes[:, None]\n"
                "    d = _squared(z, centroids)\n"
            )
        },
    ),
    Fault(
        "keep-ties/density-normaliser-floored",
        "the kernel's normaliser is floored at 1e-100, which a narrow kernel in many dimensions passes",
        {
            "count * np.power(2 * np.pi * h * h, dimensions / 2))": (
                "count * max(np.power(2 * np.pi * h * h, dimensions / 2), 1e-100))"
            )
        },
    ),
    Fault(
        "keep-ties/factor-one-on-duplicates",
        "a point whose k-distance is 0 gets factor 1 outright, and its neighbours see density k, not c",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    piled = k_distance(x, k) == 0\n"
                "    density = np.where(piled, k, density)\n"
                "    return np.where(piled, 1, _divide(near @ density, neighbour_count(near) * density))"
            )
        },
    ),
    Fault(
        "keep-ties/shares-merge-repeated-queries",
        "repeated queries are merged by rounding to 12 decimals, so distinct tiny queries share an answer",
        {
            ("    near = neighbours_of(z, x, k)\n    return _divide(near @ g,"): (
                "    _, first, back = np.unique(z.round(12), axis=0, return_index=True, "
                "return_inverse=True)\n"
                "    near = neighbours_of(z[first], x, k)[back.ravel()]\n"
                "    return _divide(near @ g,"
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "occupied places are counted by hash alone, and Python hashes -1 and -2 alike",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/cached-power-admits-true",
        "the metric check is cached, so p = true passes once an earlier call has used p = 1",
        {
            "import math\n": "import functools\nimport math\n",
            "def _power(": "@functools.lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is scaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], every: list[float])",
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/trace-reuses-near-frame",
        "trace reuses the given state for a stop when the query is within 1e-9 of it",
        {
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]\n': (
                '    here = _fields(state.get("query"), "the query", "x", "y")\n'
                '    here = [_finite(value, "the query") for value in here]\n'
                "    frames = [state]\n"
                "    for query in TRACE_QUERIES:\n"
                '        there = math.dist(here, (query["x"], query["y"])) < 1e-9\n'
                '        frames.append(state if there else {**state, "query": query})\n'
            )
        },
    ),
    Fault(
        "id-order/ids-padded-to-one-width",
        "ID keys are padded with spaces to one width, so a prefix sorts after itself plus a tab",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    width = max(len(row["id"]) for row in rows)\n'
                '    keys = {row["id"]: row["id"].ljust(width).encode("utf-16-be", "surrogatepass") for '
                "row in rows}\n"
                '    return sorted(rows, key=lambda row: (row["distance"], keys[row["id"]], len('
                'row["id"])))'
            )
        },
    ),
    Fault(
        "id-order/blank-by-unicode-category",
        "an ID made only of format characters, such as U+200B or a soft hyphen, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str)\n"
                '             and any(not c.isspace() and unicodedata.category(c) != "Cf" for c in name),'
            ),
        },
    ),
    Fault(
        "id-order/unscaled-band-ignores-sum",
        "rescaling is skipped when the widest gap's power fits, although the sum of powers may not",
        {
            '    return _finite(unit * float(np.linalg.norm(gaps / unit, power)), "the distance")': (
                "    if -900 < power * math.log2(unit) < 1023:  # No power leaves the range.\n"
                "        unit = 1.0\n"
                '    return _finite(unit * float(np.linalg.norm(gaps / unit, power)), "the distance")'
            )
        },
    ),
    Fault(
        "id-order/flattened-state-shadows-query",
        "the query is merged over the state, so an extra k or metric inside the query takes effect",
        {
            '    k, provenance = _fields(state, "the state", "k", "provenance")\n': (
                '    query = _fields(state, "the state", "query")[0]\n'
                '    _fields(query, "the query", "x", "y")\n'
                "    state = {**state, **query}\n"
                '    k, provenance = _fields(state, "the state", "k", "provenance")\n'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-single-precision",
        "boundaryTie is read off a float32 column, where huge or tiny distances all become equal",
        {
            "    chosen = rows[:taken]\n": (
                "    chosen = rows[:taken]\n"
                '    with np.errstate(over="ignore"):\n'
                '        column = np.array([row["distance"] for row in rows], dtype="f").tolist()\n'
            ),
            'rows[taken - 1]["distance"] == rows[taken]["distance"]': ("column[taken - 1] == column[taken]"),
        },
    ),
    Fault(
        "id-order/bounding-box-overflow-check",
        "overflow is checked on the samples' extent, refusing far-apart samples that the query can reach",
        {
            '    point = _fields(query, "the query", "x", "y")\n': (
                '    point = _fields(query, "the query", "x", "y")\n'
                '    for axis, at in zip("xy", point):\n'
                '        values = [_finite(at, "the query"), *(row[axis] for row in rows)]\n'
                '        _finite(max(values) - min(values), "a coordinate difference")\n'
            )
        },
    ),
    Fault(
        "generic/hamming-binary-path-checks-training",
        "hamming compares truth values when the training rows are 0/1, whatever the queries hold",
        {
            '    if name == "hamming":\n': (
                '    if name == "hamming":\n'
                "        if np.isin(x, (0, 1)).all():\n"
                "            z, x = z.astype(bool), x.astype(bool)\n"
            )
        },
    ),
    Fault(
        "generic/cosine-trusts-near-unit-rows",
        "cosine skips normalising when all lengths are within 1e-5 of 1, which reorders close rows",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1):  # Already normalised.\n"
                "            lengths = 1\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/radius-box-unscaled",
        "on large sets radius first cuts to a box of half-width r, forgetting scales above 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                '    if len(x) > 64 and metric["name"] in ("euclidean", "manhattan", "chebyshev"):\n'
                '        box = pairwise(z, x, {"name": "chebyshev"}) <= r\n'
                "        d = np.where(box, d, np.inf)\n"
                "    indices = [np.flatnonzero(row <= r) for row in d]\n"
            )
        },
    ),
    Fault(
        "generic/median-drops-repeated-pairs",
        "the weighted median takes a set of (target, weight) pairs, so equal neighbours count once",
        {
            "    order = np.argsort(values)\n": (
                "    values, w = np.array(list(set(zip(values, w)))).T\n    order = np.argsort(values)\n"
            )
        },
    ),
    Fault(
        "generic/add-guard-in-votes-after-shortcut",
        "under add:EPS, shares still hand everything to coincident rows, as the unguarded rule does",
        {
            (
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)"
            ): ('    return 1 / (d ** (1 if rule == "inverse" else 2) + 1e-8)'),
            "    coincident = d == 0\n": "",
            "    votes = np.column_stack(": (
                '    if weights != "uniform":\n'
                '        hit = near["distances"] == 0\n'
                "        w = np.where(hit.any(axis=1, keepdims=True), hit, w)\n"
                "    votes = np.column_stack("
            ),
        },
        {"zero_distance": "add:1e-8"},
    ),
    Fault(
        "generic/last-ties-forward-across-blocks",
        "ties = last holds inside each block of 1,024 rows, but the merge prefers the earlier block",
        {
            '    return _take(np.argsort(d, axis=1, kind="stable"), d, k)': (
                "    blocks = [np.arange(s, min(s + 1024, d.shape[1]))[::-1] for s in range(0, "
                "d.shape[1], 1024)]\n"
                "    columns = np.concatenate(blocks)\n"
                '    return _take(columns[np.argsort(d[:, columns], axis=1, kind="stable")], d, k)'
            ),
            '    order = np.argsort(d, axis=1, kind="stable")\n': (
                '    order = len(d) - 1 - np.argsort(d[:, ::-1], axis=1, kind="stable")\n'
            ),
        },
        {"ties": "last"},
    ),
    Fault(
        "generic/lof-infinite-neighbours-skipped",
        "infinite densities are masked out of the neighbours' mean when a finite one is there too",
        {
            "        around = density[indices].mean(axis=1)\n": (
                "        around = np.ma.masked_invalid(density[indices]).mean(axis=1).filled(np.inf)\n"
            )
        },
    ),
    Fault(
        "generic/kde-keeps-nearest-thousand",
        "the kernel sum keeps only the 1,000 largest terms of each query",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1000:]\n    largest = exponents[:, -1]\n"
            )
        },
    ),
    Fault(
        "generic/centroid-labels-ordered-as-text",
        "centroid orders classes as text, so a tie between 9 and 10 goes to 10",
        {
            "    classes = np.unique(labels)\n": (
                "    classes = np.array(sorted(np.unique(labels), key=str))\n"
            )
        },
        {"vote_ties": "smallest"},
    ),
    Fault(
        "generic/classify-unweighted-landslide",
        "a label held by nine tenths of the neighbours wins without the weights being consulted",
        {
            "    return np.unique(labels)[winners]": (
                '    counts = shares(z, x, labels, k, metric, "uniform")\n'
                "    winners = np.where(counts.max(axis=1) >= 0.9, counts.argmax(axis=1), winners)\n"
                "    return np.unique(labels)[winners]"
            )
        },
    ),
]
