"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/constant-columns-skipped",
        "coordinates on which all training rows agree are skipped, which keeps ranks but not weights",
        {
            "    d = _squared(z, x)\n": (
                "    varies = np.ptp(x, axis=0) > 0 if len(x) > 1 else slice(None)\n"
                "    d = _squared(z[:, varies], x[:, varies])\n"
            )
        },
    ),
    Fault(
        "keep-ties/majority-of-k-shortcut",
        "any class with more than k/2 votes is marked a winner, though ties let several pass that",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    majority = votes > k / 2\n"
                "    if majority.any(axis=1).all():\n"
                "        return _mask(majority)\n"
                "    return _mask(votes == votes.max(axis=1, keepdims=True))"
            )
        },
    ),
    Fault(
        "keep-ties/row-below-banded-search",
        "rowBelow shifts each row into its own band for one flat search, which merges close entries",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/class-sums-by-prefix",
        "class sums are differences of one running sum, so a huge class wipes out later small ones",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    sizes = g.sum(axis=0).astype(int)\n"
                '    running = np.cumsum(x[np.argsort(g.argmax(axis=1), kind="stable")], axis=0, '
                "dtype=float)\n"
                "    sums = np.diff(running[np.cumsum(sizes) - 1], axis=0, prepend=0)\n"
                "    centroids = _divide(sums, sizes[:, None])"
            )
        },
    ),
    Fault(
        "keep-ties/diagonal-through-ravel",
        "apartFrom writes the diagonal through ravel(), which is a copy for Fortran-ordered input",
        {
            "    return d + OUT_OF_REACH * np.eye(len(d))": (
                "    apart = d.astype(float)\n"
                "    apart.ravel()[:: len(d) + 1] += OUT_OF_REACH\n"
                "    return apart"
            )
        },
    ),
    Fault(
        "keep-ties/kde-box-pruning",
        "kernelDensity gives 0 to queries more than 12 bandwidths outside the data's bounding box",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))": (
                "    close = ((z >= x.min(axis=0) - 12 * h) & (z <= x.max(axis=0) + 12 * h)).all(axis=1)\n"
                "    bumps = np.zeros((len(z), count))\n"
                "    bumps[close] = np.exp(-_squared(z[close], x) / (2 * h * h))"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-complement",
        "when most rows are selected, their target sum is the grand total less the rows left out",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    sums = y.sum() - (1 - near) @ y if 2 * k > len(x) else near @ y\n"
                "    return _divide(sums, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/density-zero-sum-uses-k",
        "a zero reachability sum gives the density k, not the number of neighbours found",
        {
            "    return _divide(neighbour_count(near), (near * reach_from(x, k)).sum(axis=1))": (
                "    total = (near * reach_from(x, k)).sum(axis=1)\n"
                "    return np.where(total == 0, k, _divide(neighbour_count(near), total))"
            )
        },
    ),
    Fault(
        "keep-ties/sorted-line-window",
        "on a long line, neighboursIn looks only k places either way in sorted order and loses ties",
        {
            "    return nearest_k(apart_from(_squared(x, x)), k)": (
                "    d = apart_from(_squared(x, x))\n"
                "    if x.shape[1] == 1 and len(x) > 32:\n"
                '        place = np.argsort(np.argsort(x[:, 0], kind="stable"))\n'
                "        d[np.abs(np.subtract.outer(place, place)) > k] = np.inf\n"
                "    return nearest_k(d, k)"
            )
        },
    ),
    Fault(
        "keep-ties/factor-divisor-floored",
        "the outlier factor's divisor is floored at machine epsilon, which bites on widely spread data",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    return near @ density / np.maximum(neighbour_count(near) * density, np.finfo(float).eps)"
            )
        },
    ),
    Fault(
        "id-order/positions-by-hash",
        "positions are counted by their hash, and Python hashes -1 and -2 alike",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/padded-id-keys",
        "IDs are sorted as zero-padded NumPy bytes, so a trailing U+0000 does not order them",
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
        "id-order/nearly-whole-power-snapped",
        "a power that np.isclose finds near a whole number is replaced by it",
        {
            '    return {"L1": 1, "L2": 2, "Lp": power}[metric]': (
                "    if np.isclose(power, round(power)):\n"
                "        power = round(power)\n"
                '    return {"L1": 1, "L2": 2, "Lp": power}[metric]'
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is scaled by the largest target of all rows, so an unselected giant flushes it to 0",
        {
            "def _mean(targets: list[float]) -> float:": (
                "def _mean(targets: list[float], everything: list[float]) -> float:"
            ),
            "max(map(abs, targets))": "max(map(abs, everything))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/coincident-skips-scale-sign",
        "distance returns 0 for equal points before it checks that the scales are positive",
        {
            '    _require(min(scales) > 0, "scales must be positive")': (
                '    if a == b:\n        return 0.0\n    _require(min(scales) > 0, "scales must be positive")'
            )
        },
    ),
    Fault(
        "id-order/query-fields-shadow-settings",
        "the query is merged into the state to read its fields, so its extra fields override settings",
        {
            '    point = _fields(query, "the query", "x", "y")': (
                '    point = _fields(query, "the query", "x", "y")\n'
                '    geometry = _fields({**state, **query}, "the geometry", "metric", "p", "scales")'
            )
        },
    ),
    Fault(
        "id-order/invisible-ids-refused",
        "an ID with no printable character counts as blank, such as U+200B or a private-use character",
        {
            "isinstance(name, str) and name.strip()": (
                "isinstance(name, str) and any(c.isprintable() for c in name.strip())"
            )
        },
    ),
    Fault(
        "id-order/trace-reuses-close-frame",
        "trace reuses the first frame for a stop that is merely close to the given query",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    first = derive(state)\n"
                "\n"
                "    def derived(frame):\n"
                '        here, there = ([float(s["query"][c]) for c in "xy"] for s in (state, frame))\n'
                "        return first if np.allclose(here, there) else derive(frame)\n"
                "\n"
                '    return [{"index": i, "state": f, "derived": derived(f)} for i, f in enumerate(frames)]'
            )
        },
    ),
    Fault(
        "id-order/common-scale-applied-last",
        "equal scales are divided out after the norm, which can overflow though the distance fits",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    common = 1.0\n"
                "    if len(set(scales)) == 1 and scales[0] > 1:\n"
                "        common, scales = scales[0], [1.0] * len(scales)\n"
                '    with np.errstate(over="ignore"):\n'
            ),
            "float(np.linalg.norm(gaps / unit, power)),": (
                "float(np.linalg.norm(gaps / unit, power)) / common,"
            ),
        },
    ),
    Fault(
        "id-order/repeated-record-merged",
        "a record repeated in full is dropped as a double entry instead of refused for its ID",
        {
            "    rows = [_sample(record) for record in samples]": (
                "    rows = [_sample(record) for record in samples]\n"
                "    rows = [row for i, row in enumerate(rows) if row not in rows[:i]]"
            )
        },
    ),
    Fault(
        "generic/radius-box-in-squared-units",
        "radius prefilters by a box of half-width r, too small for sqeuclidean when r is below 1",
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
        "generic/median-pools-without-adding",
        "the weighted median pools equal targets with a buffered +=, so each keeps only one weight",
        {
            "    order = np.argsort(values)\n": (
                "    values, group = np.unique(values, return_inverse=True)\n"
                "    pooled = np.zeros(len(values))\n"
                "    pooled[group] += w\n"
                "    w, order = pooled, np.arange(len(values))\n"
            )
        },
    ),
    Fault(
        "generic/geometric-by-product",
        "the unweighted geometric mean is the root of a product, which overflows for large k",
        {
            "        return np.exp(mean(np.log(values)))": (
                '        if weights == "uniform":\n'
                "            return values.prod(axis=1) ** (1 / values.shape[1])\n"
                "        return np.exp(mean(np.log(values)))"
            )
        },
    ),
    Fault(
        "generic/hamming-bits-unchecked-queries",
        "hamming takes its matrix-product path for 0/1 training rows without checking the queries",
        {
            "        return np.array([(x != query).mean(axis=1) for query in z])": (
                "        if np.isin(x, (0, 1)).all():\n"
                "            bits = (z != 0).astype(float)\n"
                "            return (bits @ (1 - x).T + (1 - bits) @ x.T) / x.shape[1]\n"
                "        return np.array([(x != query).mean(axis=1) for query in z])"
            )
        },
    ),
    Fault(
        "generic/cosine-assumes-unit-rows",
        "cosine skips normalising when every length is close to 1 by np.allclose",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1):\n"
                "            lengths = 1\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/log-kde-mean-of-blocks",
        "the kernel mean is a mean of block means, which overweights a short last block of rows",
        {
            ("    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / count)"): (
                "    bumps = np.exp(exponents - largest[:, None])\n"
                "    means = [bumps[:, start : start + 1024].mean(axis=1) for start in range(0, count, "
                "1024)]\n"
                "    log_mean = largest + np.log(np.mean(means, axis=0))"
            )
        },
    ),
    Fault(
        "generic/lof-unit-guard-on-mean",
        "under lof_duplicates=unit the zero mean becomes 1, not the zero sum, so the density is 1",
        {
            "        density = 1 / reach.mean(axis=1)": (
                "        mean_reach = reach.mean(axis=1)\n"
                "        density = 1 / np.where(mean_reach == 0, 1, mean_reach)"
            )
        },
        {"lof_duplicates": "unit"},
    ),
    Fault(
        "generic/exact-match-takes-first-label",
        "a weighted classify with a coincident row returns that row's label, ignoring other such rows",
        {
            "    return np.unique(labels)[winners]": (
                "    answer = np.unique(labels)[winners]\n"
                '    if weights != "uniform":\n'
                "        best = search(z, x, 1, metric)\n"
                '        hit = best["distances"][:, 0] == 0\n'
                '        answer[hit] = labels[best["indices"][hit, 0]]\n'
                "    return answer"
            )
        },
    ),
    Fault(
        "generic/self-distances-mirrored",
        "searchSelf mirrors the upper triangle, also of a given matrix that is not symmetric",
        {
            "    d = pairwise(x, x, metric)\n": (
                "    d = pairwise(x, x, metric)\n    d = np.triu(d) + np.triu(d, 1).T\n"
            )
        },
    ),
    Fault(
        "generic/centroids-cached-by-rows",
        "centroids are cached on the rows and the set of labels, so a relabelling gets stale ones",
        {
            "Array = NDArray[Any]\n": "Array = NDArray[Any]\n_FITTED: dict[Any, Any] = {}\n",
            (
                "    centroids = np.array([x[labels == label].mean(axis=0, dtype=float) for label in "
                "classes])"
            ): (
                "    key = (x.shape, x.dtype.str, x.tobytes(), classes.tobytes())\n"
                "    if key not in _FITTED:\n"
                "        _FITTED[key] = np.array([x[labels == c].mean(axis=0, dtype=float) for c in "
                "classes])\n"
                "    centroids = _FITTED[key]"
            ),
        },
    ),
]
