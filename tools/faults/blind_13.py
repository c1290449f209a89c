"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/constant-columns-skipped",
        "features that are constant over several training rows are skipped, though a query may differ",
        {
            "        total += np.subtract.outer(": (
                "        if len(x) > 2 and x.shape[1] > 1 and np.ptp(x_column) == 0:\n"
                "            continue  # A constant feature tells no rows apart.\n"
                "        total += np.subtract.outer("
            )
        },
    ),
    Fault(
        "keep-ties/closeness-ranks-floored",
        "knnCloseness floors the distances before selecting, so all rows within 1e-6 tie",
        {
            ("    d = _squared(z, x)\n    return _divide(nearest_k(d, k), np.maximum(d, DISTANCE_FLOOR))"): (
                "    d = np.maximum(_squared(z, x), DISTANCE_FLOOR)\n    return _divide(nearest_k(d, k), d)"
            )
        },
    ),
    Fault(
        "keep-ties/row-below-offset-trick",
        "rowBelow ranks all rows in one search by offsetting each row, which merges small gaps",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    keys = d + rows * (2 * np.ptp(d.astype(float)) + 1)\n"
                "    return np.searchsorted(np.sort(keys, axis=None), keys) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/class-index-in-a-byte",
        "knnShares packs the one-hot labels into uint8 class numbers, which wrap past 256 classes",
        {
            "    return _divide(near @ g, neighbour_count(near)[:, None])": (
                "    codes = g.argmax(axis=1).astype(np.uint8)\n"
                "    votes = np.array([np.bincount(codes, row, g.shape[1]) for row in near])\n"
                "    return _divide(votes, neighbour_count(near)[:, None])"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-mean-of-block-means",
        "class means are averaged over blocks of 1,024 rows without weighting by the blocks' counts",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    means, seen = 0.0, 0\n"
                "    for start in range(0, len(x), 1024):\n"
                "        part, points = g[start:start + 1024], x[start:start + 1024].astype(float)\n"
                "        sizes = part.sum(axis=0)[:, None]\n"
                "        means, seen = means + _divide(part.T @ points, sizes), seen + (sizes > 0)\n"
                "    centroids = _divide(means, seen)"
            )
        },
    ),
    Fault(
        "keep-ties/density-nearest-bumps-only",
        "kernelDensity sums only the 1,000 nearest observations (and their ties) of each query",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))": (
                "    d = _squared(z, x)\n    bumps = nearest_k(d, 1000) * np.exp(-d / (2 * h * h))"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cache-by-memory",
        "kDistance is cached on raw bytes, shape and k, so a Fortran array can hit its transpose's entry",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_KAPPA: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.tobytes(order='A'), x.shape, x.dtype.str, k)\n"
                "    if key not in _KAPPA:\n"
                "        _KAPPA[key] = _k_distance(x, k)\n"
                "    return _KAPPA[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-other-rows-subtracted",
        "with most rows selected, knnRegress takes the others from the total, so a far target cancels",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, y = neighbour_count(near), y.astype(float)\n"
                "    sums = np.where(2 * count > len(x), y.sum() - (1 - near) @ y, near @ y)\n"
                "    return _divide(sums, count)"
            )
        },
    ),
    Fault(
        "keep-ties/classify-stops-at-majority-of-k",
        "the first class with more than k/2 votes wins alone, though ties can give another class more",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    best = _mask(votes == votes.max(axis=1, keepdims=True))\n"
                "    for i, row in enumerate(votes):\n"
                "        majority = np.flatnonzero(2 * row > k)\n"
                "        if len(majority) and best[i].sum() == 1:\n"
                "            best[i] = np.arange(len(row)) == majority[0]\n"
                "    return best"
            )
        },
    ),
    Fault(
        "keep-ties/outlier-ratio-capped",
        "outlierFactor floors the point's density at epsilon times its neighbours', capping the factor",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    around = near @ density\n"
                "    own = np.maximum(neighbour_count(near) * density, np.finfo(float).eps * around)\n"
                "    return _divide(around, own)"
            )
        },
    ),
    Fault(
        "id-order/stale-distance-field-kept",
        "a sample that already carries a distance field keeps it instead of having it recomputed",
        {
            '        row["distance"] = distance([row["x"], row["y"]], point, *geometry)': (
                '        row.setdefault("distance", distance([row["x"], row["y"]], point, *geometry))'
            )
        },
    ),
    Fault(
        "id-order/id-key-padded-with-spaces",
        "IDs are padded with spaces to one width for sorting, so a tab sorts before the end of an ID",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    width = max(len(row["id"]) for row in rows)\n'
                '    keys = {r["id"]: r["id"].ljust(width).encode("utf-16-be", "surrogatepass") for r in '
                "rows}\n"
                '    return sorted(rows, key=lambda row: (row["distance"], keys[row["id"]]))'
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "coincident samples are counted by the hash of their coordinates, and -1 hashes like -2",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]] > 1': 'occupants[hash((row["x"], row["y"]))] > 1',
        },
    ),
    Fault(
        "id-order/blank-means-unprintable",
        "an ID needs a printable character, so private-use or format characters alone are refused",
        {
            "isinstance(name, str) and name.strip()": (
                "isinstance(name, str) and any(c.isprintable() for c in name.strip())"
            )
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are divided out after the norm, which overflows though the distance would fit",
        {
            "        gaps = np.abs(np.subtract(a, b)) / scales\n": (
                "        common = scales[0] if len(set(scales)) == 1 and scales[0] > 1 else 1.0\n"
                "        gaps = np.abs(np.subtract(a, b)) / np.divide(scales, common)\n"
            ),
            'float(np.linalg.norm(gaps / unit, power)), "the distance")': (
                'float(np.linalg.norm(gaps / unit, power)) / common, "the distance")'
            ),
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so tiny selected targets underflow",
        {
            ("def _mean(targets: list[float]) -> float:\n    unit = max(map(abs, targets)) or 1.0"): (
                "def _mean(targets: list[float], rows: list) -> float:\n"
                '    unit = max(abs(row["target"]) for row in rows) or 1.0'
            ),
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in chosen], rows)',
        },
    ),
    Fault(
        "id-order/trace-warm-start-order",
        "trace re-sorts the previous frame's rows by distance alone, so ties keep the previous order",
        {
            "def _ranked_rows(state: Any)": "def _ranked_rows(state: Any, before: Any = None)",
            "    # Python orders text by code point.": (
                "    if before and len(before) > 8:  # Nearly sorted already, which pays on longer "
                "sheets.\n"
                '        by_id = {row["id"]: row for row in rows}\n'
                '        return sorted((by_id[row["id"]] for row in before), key=lambda row: '
                'row["distance"])\n'
                "    # Python orders text by code point."
            ),
            "def derive(state: Any)": "def derive(state: Any, before: Any = None)",
            "    rows = _ranked_rows(state)": "    rows = _ranked_rows(state, before)",
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    steps, before = [], None\n"
                "    for index, frame in enumerate(frames):\n"
                "        derived = derive(frame, before)\n"
                '        before = derived["rows"]\n'
                '        steps.append({"index": index, "state": frame, "derived": derived})\n'
                "    return steps"
            ),
        },
    ),
    Fault(
        "id-order/power-check-memoised",
        "the metric check is memoised, so p = true is accepted once p = 1.0 has been seen",
        {
            "from collections import Counter\n": (
                "from collections import Counter\nfrom functools import lru_cache\n"
            ),
            "def _power(metric": "@lru_cache(maxsize=None)\ndef _power(metric",
        },
    ),
    Fault(
        "id-order/category-by-pattern",
        "the category is checked with ^[AB]$, which lets a trailing newline through",
        {
            "import math\n": "import math\nimport re\n",
            "_require(category in CATEGORIES,": (
                '_require(isinstance(category, str) and re.match("^[AB]$", category),'
            ),
        },
    ),
    Fault(
        "id-order/boundary-tie-needs-different-outcome",
        "boundaryTie is false when the two tied rows agree in both category and target",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"],': (
                'rows[taken - 1]["distance"] == rows[taken]["distance"]\n'
                '        and any(rows[taken - 1][key] != rows[taken][key] for key in ("category", '
                '"target")),'
            )
        },
    ),
    Fault(
        "generic/radius-box-in-squared-units",
        "radius prunes by a box of half-width r, too small for sqeuclidean when r is below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        d = np.where(pairwise(z, x, {**metric, "name": "chebyshev"}) <= r, d, np.inf)\n'
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/hamming-two-valued-shortcut",
        "hamming uses a product formula if the training rows are 0/1, without checking the queries",
        {
            "        return np.array([(x != query).mean(axis=1) for query in z])": (
                "        if np.isin(x, (0, 1)).all():\n"
                "            on = (z != 0).astype(float)\n"
                "            return (on @ (1 - x).T + (1 - on) @ x.T) / x.shape[1]\n"
                "        return np.array([(x != query).mean(axis=1) for query in z])"
            )
        },
    ),
    Fault(
        "generic/cosine-assumed-normalised",
        "cosine skips the division when every length is within 1e-3 of one",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-3):  # Embeddings come normalised.\n"
                "            lengths = 1.0\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/self-search-sentinel-minus-one",
        "searchSelf marks each row itself with -1 and drops the first hit, wrong for distances below -1",
        {
            '    order = np.argsort(d, axis=1, kind="stable")\n': (
                '    if metric["name"] == "precomputed":\n'
                "        np.fill_diagonal(d, -1)\n"
                '        return _take(np.argsort(d, axis=1, kind="stable")[:, 1:], d, k)\n'
                '    order = np.argsort(d, axis=1, kind="stable")\n'
            )
        },
    ),
    Fault(
        "generic/median-half-by-isclose",
        "the weighted median takes a running weight within 1e-5 of half as exactly half",
        {
            "    return values[order][np.searchsorted(running, running[-1] / 2)]": (
                "    half = np.flatnonzero(np.isclose(running[:-1] / running[-1], 0.5))\n"
                "    if len(half):\n"
                "        return values[order][half[0]:half[0] + 2].mean()\n"
                "    return values[order][np.searchsorted(running, running[-1] / 2)]"
            )
        },
    ),
    Fault(
        "generic/geometric-root-of-product",
        "the unweighted geometric mean is the k-th root of a product, which overflows for large k",
        {
            "        return np.exp(mean(np.log(values)))": (
                '        if weights == "uniform":\n'
                "            unit = values.min(axis=1, keepdims=True)\n"
                "            return unit[:, 0] * (values / unit).prod(axis=1) ** (1 / values.shape[1])\n"
                "        return np.exp(mean(np.log(values)))"
            )
        },
    ),
    Fault(
        "generic/classify-first-coincident-row",
        "under 1/d² classify returns the label of the first exact match, not the matches' majority",
        {
            "    return np.unique(labels)[winners]": (
                "    found = np.unique(labels)[winners]\n"
                '    if weights == "inverse-square":\n'
                "        top = search(z, x, 1, metric)\n"
                '        found = np.where(top["distances"][:, 0] == 0, labels[top["indices"][:, 0]], '
                "found)\n"
                "    return found"
            )
        },
    ),
    Fault(
        "generic/lof-epsilon-scaled-by-k",
        "lof adds EPS to the sum of the reachabilities rather than to their mean",
        {
            "        density = 1 / reach.mean(axis=1)": (
                "        density = reach.shape[1] / (reach.sum(axis=1) + 1e-10)"
            )
        },
        {"lof_duplicates": "add:1e-10"},
    ),
    Fault(
        "generic/centroid-integer-sums-wrap",
        "centroid sums integer rows as int64, which wraps for nanosecond timestamps",
        {
            "x[labels == label].mean(axis=0, dtype=float)": (
                "x[labels == label].sum(axis=0) / (labels == label).sum()"
            )
        },
    ),
    Fault(
        "generic/log-kde-blocks-not-rescaled",
        "logKde streams blocks of 1,024 rows but does not rescale its sum when the maximum moves",
        {
            (
                "    largest = exponents.max(axis=1)\n"
                "    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / "
                "count)"
            ): (
                "    largest, total = np.full(len(z), -np.inf), 0.0\n"
                "    for start in range(0, count, 1024):\n"
                "        block = exponents[:, start:start + 1024]\n"
                "        largest = np.maximum(largest, block.max(axis=1))\n"
                "        total = total + np.exp(block - largest[:, None]).sum(axis=1)\n"
                "    log_mean = largest + np.log(total / count)"
            )
        },
    ),
]
