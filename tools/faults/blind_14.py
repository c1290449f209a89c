"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/line-window-cuts-duplicates",
        "a fast path for long 1-D data looks only k rows to each side, so it drops tied duplicates",
        {
            "    return nearest_k(_squared(z, x), k)\n": (
                "    d = _squared(z, x)\n"
                "    if x.shape[1] == 1 and len(x) > 64 and k > 0:\n"
                "        order = np.argsort(x[:, 0])\n"
                "        offset = np.argsort(order) - np.searchsorted(x[order, 0], z[:, 0])[:, None]\n"
                "        d = np.where(np.abs(offset) <= k, d, np.inf)\n"
                "    return nearest_k(d, k)\n"
            )
        },
    ),
    Fault(
        "keep-ties/closeness-drops-constant-columns",
        "the weights leave out features that are constant in training, though the query differs there",
        {
            "    d = _squared(z, x)\n": (
                "    varies = np.ptp(x, axis=0) > 0\n"
                "    d = _squared(z[:, varies], x[:, varies]) if varies.any() else _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-centres-targets",
        "knnRegress centres targets on their global mean, so a huge unselected target erases the answer",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, centre = neighbour_count(near), y.mean()\n"
                "    return np.where(count > 0, centre + _divide(near @ (y - centre), count), 0)"
            )
        },
    ),
    Fault(
        "keep-ties/classify-byte-tally",
        "knnClassify tallies in bytes when k fits one, but ties can push a count past 255",
        {
            "    votes = knn_votes(z, x, g, k)\n": (
                "    tally = np.min_scalar_type(k)\n"
                "    votes = neighbours_of(z, x, k).astype(tally) @ g.astype(tally)\n"
            )
        },
    ),
    Fault(
        "keep-ties/row-below-bit-keys",
        "rowBelow ranks by the sortable bit pattern, which puts -0 strictly below 0",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    bits = np.ascontiguousarray(d, dtype=float).view(np.int64)\n"
                "    keys = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)\n"
                "    return np.array([np.searchsorted(np.sort(row), row) for row in keys])"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-memo-by-moments",
        "k-distances are memoised by shape, k and column moments, so reordered rows get stale ones",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_K_DISTANCES: dict[Any, Array] = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.shape, k, tuple(x.sum(axis=0)), tuple((x * x).sum(axis=0)))\n"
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
        "keep-ties/factor-one-beside-duplicates",
        "outlierFactor is 1 wherever all neighbours have k-distance 0, also for a point apart from them",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    collapsed = near @ k_distance(x, k) == 0\n"
                "    return np.where(collapsed, 1, _divide(near @ density, neighbour_count(near) * "
                "density))"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-mean-of-block-means",
        "class means are averaged over blocks of 1,024 rows without weighting by the class's rows in each",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])\n": (
                "    total, blocks = np.zeros((g.shape[1], x.shape[1])), np.zeros((g.shape[1], 1))\n"
                "    for start in range(0, len(x), 1024):\n"
                "        part = g[start : start + 1024]\n"
                "        sizes = part.sum(axis=0)[:, None]\n"
                "        total += _divide(part.T @ x[start : start + 1024].astype(float), sizes)\n"
                "        blocks += sizes > 0\n"
                "    centroids = _divide(total, blocks)\n"
            )
        },
    ),
    Fault(
        "keep-ties/density-leave-one-out-on-self",
        "kernelDensity leaves out each point's own bump when the queries equal the observations",
        {
            "    return _divide(bumps.sum(axis=1), count": (
                "    if count > 1 and np.array_equal(z, x):  # A point is never its own neighbour.\n"
                "        np.fill_diagonal(bumps, 0)\n"
                "        count -= 1\n"
                "    return _divide(bumps.sum(axis=1), count"
            )
        },
    ),
    Fault(
        "keep-ties/neighbours-in-block-diagonal",
        "neighboursIn works in blocks of 1,024 and offsets the last block's diagonal by its own length",
        {
            "    return nearest_k(apart_from(_squared(x, x)), k)": (
                "    masks = []\n"
                "    for number, start in enumerate(range(0, len(x), 1024)):\n"
                "        d = _squared(x[start : start + 1024], x)\n"
                "        masks.append(nearest_k(d + OUT_OF_REACH * np.eye(*d.shape, number * len(d)), k))\n"
                "    return np.vstack(masks)"
            )
        },
    ),
    Fault(
        "id-order/power-cache-admits-true",
        "validated powers are memoised by value, so p = true passes once p = 1 has been seen",
        {"import math\n": "import functools\nimport math\n", "def _power(": "@functools.cache\ndef _power("},
    ),
    Fault(
        "id-order/id-keys-zero-padded",
        "ID sort keys are padded with zero bytes, so IDs that differ by trailing NULs keep input order",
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
        "id-order/duplicates-by-query-offset",
        "duplicates are found from offsets to the query, where distinct coordinates can round together",
        {
            '    occupants = Counter((row["x"], row["y"]) for row in rows)\n': (
                '    qx, qy = state["query"]["x"], state["query"]["y"]\n'
                '    occupants = Counter((row["x"] - qx, row["y"] - qy) for row in rows)\n'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[row["x"] - qx, row["y"] - qy]',
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so small selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], rows: list[Any])",
            "max(map(abs, targets))": 'max(abs(row["target"]) for row in rows)',
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in chosen], rows)',
        },
    ),
    Fault(
        "id-order/sample-overrides-scales",
        "settings are read from the sample merged over the state, so an extra p, metric or scales counts",
        {
            '        row["distance"] = distance(': (
                '        geometry = _fields({**state, **row}, "the state", "metric", "p", "scales")\n'
                '        row["distance"] = distance('
            )
        },
    ),
    Fault(
        "id-order/blank-by-unicode-category",
        "an ID of only control, format or separator characters, such as U+200B, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str)\n"
                '        and any(unicodedata.category(c) not in ("Zs", "Zl", "Zp", "Cc", "Cf") for c in '
                "name),"
            ),
        },
    ),
    Fault(
        "id-order/trace-keeps-first-tie-order",
        "later frames re-sort the first frame's rows by distance alone, so its order breaks their ties",
        {
            '    return sorted(rows, key=lambda row: (row["distance"], ': (
                "    if presorted:\n"
                '        return sorted(rows, key=lambda row: row["distance"])\n'
                '    return sorted(rows, key=lambda row: (row["distance"], '
            ),
            "def _ranked_rows(state: Any)": "def _ranked_rows(state: Any, presorted: bool = False)",
            "def derive(state: Any)": "def derive(state: Any, presorted: bool = False)",
            "    rows = _ranked_rows(state)\n": "    rows = _ranked_rows(state, presorted)\n",
            '    frames = [state, *({**state, "query": query} for query in TRACE_QUERIES)]\n': (
                "    ranked = _ranked_rows(state)\n"
                '    frames = [state, *({**state, "samples": ranked, "query": q} for q in TRACE_QUERIES)]\n'
            ),
            "derive(frame)": "derive(frame, index > 0)",
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are divided out after the norm, which overflows though the distance would fit",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    common = 1.0\n"
                "    if len(set(scales)) == 1 and scales[0] > 1:  # One division serves every coordinate.\n"
                "        common, scales = scales[0], [1.0] * len(scales)\n"
                '    with np.errstate(over="ignore"):\n'
            ),
            'power)), "the distance")': 'power)) / common, "the distance")',
        },
    ),
    Fault(
        "id-order/negligible-gaps-skipped",
        "gaps under 1e-8 of the widest are skipped under Lp, which is harmless only for p of 2 or more",
        {
            "    return _finite(unit * float(": (
                '    if metric == "Lp":  # Spares the costly powers that are lost in rounding.\n'
                "        gaps = gaps[gaps / unit >= 1e-8] if gaps.any() else gaps\n"
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/one-finiteness-check-on-sum",
        "a sample's x, y and target are checked through their sum, refusing large finite values",
        {
            (
                '    return {**record, "x": _finite(x, "x"), "y": _finite(y, "y"), "target": _finite('
                'target, "a target")}'
            ): (
                '    _require(all(type(v) in (int, float) for v in (x, y, target)), "numbers are needed")\n'
                "    x, y, target = float(x), float(y), float(target)\n"
                '    _require(math.isfinite(x + y + target), "x, y and the target must be finite")\n'
                '    return {**record, "x": x, "y": y, "target": target}'
            )
        },
    ),
    Fault(
        "generic/radius-box-in-squared-units",
        "radius prefilters with a box of half-width r, too tight under sqeuclidean when r is below 1",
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
        "generic/lof-reads-given-matrix-backwards",
        "lof reads a precomputed reachability from neighbour to point, assuming the matrix is symmetric",
        {
            "    reach = np.maximum(d, d[:, -1][indices])\n": (
                '    given = metric["name"] == "precomputed"\n'
                "    between = x[indices, np.arange(len(x))[:, None]] if given else d\n"
                "    reach = np.maximum(between, d[:, -1][indices])\n"
            )
        },
    ),
    Fault(
        "generic/median-repeated-target-one-weight",
        "the weighted median merges equal targets with a buffered +=, so only one of their weights counts",
        {
            "    order = np.argsort(values)\n": (
                "    values, slots = np.unique(values, return_inverse=True)\n"
                "    merged = np.zeros(len(values))\n"
                "    merged[slots[w > 0]] += w[w > 0]\n"
                "    w, order = merged, np.arange(len(values))\n"
            )
        },
    ),
    Fault(
        "generic/geometric-root-of-product",
        "the uniform geometric mean is a root of the product, which overflows for hundreds of neighbours",
        {
            "        return np.exp(mean(np.log(values)))\n": (
                '        if weights == "uniform":\n'
                "            top = values.max(axis=1, keepdims=True)\n"
                "            low = values.min(axis=1, keepdims=True)\n"
                "            unit = np.sqrt(top) * np.sqrt(low)\n"
                "            return unit[:, 0] * np.prod(values / unit, axis=1) ** (1 / values.shape[1])\n"
                "        return np.exp(mean(np.log(values)))\n"
            )
        },
    ),
    Fault(
        "generic/classify-exact-hit-takes-first",
        "weighted classify returns the first coincident row's label without a vote among coincident rows",
        {
            "    return np.unique(labels)[winners]\n": (
                "    result = np.unique(labels)[winners]\n"
                '    if weights != "uniform":\n'
                "        first = search(z, x, 1, metric)\n"
                '        hit = first["distances"][:, 0] == 0\n'
                '        result[hit] = labels[first["indices"][hit, 0]]\n'
                "    return result\n"
            )
        },
    ),
    Fault(
        "generic/cosine-nearly-unit-rows",
        "cosine skips normalising when all rows are close to unit length, as rounded embeddings are",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)\n": (
                "        if np.allclose(lengths, 1, atol=1e-3):\n"
                "            lengths = 1\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)\n"
            )
        },
    ),
    Fault(
        "generic/hamming-binary-path-trusts-queries",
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
        "generic/self-search-drops-first-when-absent",
        "searchSelf takes the nearest k + 1 and, if the point is not among them, drops the first not last",
        {
            "    return _take(order[is_other].reshape(len(d), len(d) - 1), d, k)\n": (
                "    order, is_other = order[:, : k + 1], is_other[:, : k + 1]\n"
                "    is_other[is_other.all(axis=1), 0] = False  # Crowded out by its duplicates.\n"
                "    return _take(order[is_other].reshape(len(d), order.shape[1] - 1), d, k)\n"
            )
        },
    ),
    Fault(
        "generic/centroid-tie-by-first-appearance",
        "centroid orders classes by first appearance, so a tie does not go to the smallest label",
        {
            "    classes = np.unique(labels)\n": (
                "    classes = np.array(list(dict.fromkeys(labels.tolist())))\n"
            )
        },
        {"vote_ties": "smallest"},
    ),
    Fault(
        "generic/kde-nearest-thousand",
        "kde and logKde sum only the 1,000 nearest bumps, taking the rest to be negligible",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1000:]\n    largest = exponents.max(axis=1)\n"
            )
        },
    ),
]
