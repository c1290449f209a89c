"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/ties-from-shortlist",
        "ties at the k-th distance are sought only in a shortlist of 4k + 256 entries",
        {
            "    return _mask(d <= kth_distance)": (
                '    shortlist = np.argsort(d, axis=1, kind="stable")[:, : 4 * k + 256]\n'
                "    mask = np.zeros(d.shape)\n"
                "    np.put_along_axis(mask, shortlist, np.take_along_axis(d, shortlist, 1) <= "
                "kth_distance, 1)\n"
                "    return mask"
            )
        },
    ),
    Fault(
        "keep-ties/rank-by-float-bits",
        "rowBelow ranks by radix keys made from the bits, so -0.0 is below 0.0",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    bits = np.ascontiguousarray(d, dtype=float).view(np.int64)\n"
                "    keys = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)\n"
                "    return np.array([np.searchsorted(np.sort(row), row) for row in keys])"
            )
        },
    ),
    Fault(
        "keep-ties/closeness-drops-constant-columns",
        "weights leave out columns that are constant in the training set, though the query differs there",
        {
            "    d = _squared(z, x)\n": (
                "    varies = np.ptp(x, axis=0) > 0\n"
                "    d = _squared(z[:, varies], x[:, varies]) if varies.any() else _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/regress-by-prefix-sums",
        "neighbours' targets are a total minus the far tail, so a huge unselected target wipes them out",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                '    farthest_first = np.argsort(-_squared(z, x), axis=1, kind="stable")\n'
                "    sums = np.pad(np.cumsum(y[farthest_first], axis=1), ((0, 0), (1, 0)))\n"
                "    count = neighbour_count(near).astype(int)\n"
                "    return _divide(sums[:, -1] - sums[np.arange(len(z)), len(x) - count], count)"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-mean-of-batch-means",
        "class means are averaged over batches of 1,024 rows without weighting by batch counts",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    means, seen = 0.0, 0\n"
                "    for start in range(0, len(x), 1024):\n"
                "        part, rows = g[start : start + 1024], x[start : start + 1024].astype(float)\n"
                "        sizes = part.sum(axis=0)[:, None]\n"
                "        means, seen = means + _divide(part.T @ rows, sizes), seen + (sizes > 0)\n"
                "    centroids = _divide(means, seen)"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cache-by-moments",
        "k-distances are cached under a checksum of the points that ignores the order of the rows",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_K_DISTANCES: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.shape, k, x.sum(axis=0).tobytes(), (x * x).sum(axis=0).tobytes())\n"
                "    if key not in _K_DISTANCES:\n"
                "        _K_DISTANCES.clear()\n"
                "        _K_DISTANCES[key] = _k_distance(x, k)\n"
                "    return _K_DISTANCES[key].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/factor-caps-density-ratio",
        "outlierFactor floors the point's density at machine epsilon times the greatest density",
        {
            "neighbour_count(near) * density)": (
                "neighbour_count(near) * np.maximum(density, np.finfo(float).eps * density.max()))"
            )
        },
    ),
    Fault(
        "keep-ties/density-same-shape-symmetry",
        "kernelDensity takes z for x when np.allclose says so, and evaluates at the observations",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))": (
                "    if z.shape == x.shape and np.allclose(z, x):\n"
                "        z = x  # The density at the observations themselves.\n"
                "    bumps = np.exp(-_squared(z, x) / (2 * h * h))"
            )
        },
    ),
    Fault(
        "keep-ties/classify-majority-early-exit",
        "a class with over half of the first k votes wins outright, though kept ties can outvote it",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                '    first = g[np.argsort(_squared(z, x), axis=1, kind="stable")[:, :k]].sum(axis=1)\n'
                "    settled = (first > k / 2) & (k > 1)\n"
                "    best = votes == votes.max(axis=1, keepdims=True)\n"
                "    return _mask(np.where(settled.any(axis=1, keepdims=True), settled, best))"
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
        "id-order/duplicates-by-hash",
        "coincident samples are counted by the hash of their coordinates, and -1.0 hashes like -2.0",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/printable-ids",
        "an ID counts as blank unless it has a printable character, so private-use or ZWSP IDs are refused",
        {"and name.strip(),": "and any(c.isprintable() and not c.isspace() for c in name),"},
    ),
    Fault(
        "id-order/fixed-width-id-key",
        "IDs are ordered by a fixed-width key of their first 64 code units",
        {'"surrogatepass")))': '"surrogatepass")[:128]))'},
    ),
    Fault(
        "id-order/power-of-two-unit",
        "the rescaling unit is the next power of two, which overflows for gaps of 2^1023 or more",
        {
            '    return _finite(unit * float(np.linalg.norm(gaps / unit, power)), "the distance")': (
                "    unit = math.ldexp(1.0, math.frexp(unit)[1])  # Dividing by a power of two is exact.\n"
                '    return _finite(unit * float(np.linalg.norm(gaps / unit, power)), "the distance")'
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all samples, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], every: list[float])",
            "max(map(abs, targets))": "max(map(abs, every))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([row["target"] for row in chosen], [row["target"] for row in rows])'
            ),
        },
    ),
    Fault(
        "id-order/query-overrides-settings",
        "state and query are flattened into one record, so an extra query field such as k or p wins",
        {
            '    k, provenance = _fields(state, "the state", "k", "provenance")': (
                '    (query,) = _fields(state, "the state", "query")\n'
                '    _fields(state, "the state", "k", "provenance", "samples", "metric", "p", "scales")\n'
                "    flat = {**state, **query}\n"
                '    k, provenance = flat["k"], flat["provenance"]'
            ),
            "    rows = _ranked_rows(state)": "    rows = _ranked_rows(flat)",
        },
    ),
    Fault(
        "id-order/trace-frames-keep-last-order",
        "trace re-sorts the previous frame's rows by distance alone, so ties inherit the earlier order",
        {
            "def derive(state: Any) -> dict[str, Any]:": (
                "def derive(state: Any, earlier: Any = None) -> dict[str, Any]:"
            ),
            "    n = len(rows)\n": (
                "    if earlier:\n"
                '        place = {row["id"]: row["rank"] for row in earlier["rows"]}\n'
                '        rows.sort(key=lambda row: (row["distance"], place[row["id"]]))\n'
                "    n = len(rows)\n"
            ),
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    steps, derived = [], None\n"
                "    for index, frame in enumerate(frames):\n"
                "        derived = derive(frame, derived)\n"
                '        steps.append({"index": index, "state": frame, "derived": derived})\n'
                "    return steps"
            ),
        },
    ),
    Fault(
        "id-order/memoised-power-check",
        "the check of p is memoised, so true passes once p = 1.0 has been seen with that metric",
        {
            "from typing import Any\n": "from functools import lru_cache\nfrom typing import Any\n",
            "def _power(": "@lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/finite-by-sum",
        "a vector is checked for infinities through its sum, so two large finite components are refused",
        {
            '    return [_finite(value, f"each component of {what}") for value in values]': (
                '    _require(all(type(value) in (int, float) for value in values), f"{what} must hold '
                'numbers")\n'
                "    vector = [float(value) for value in values]\n"
                '    _require(math.isfinite(sum(vector)), f"{what} must be finite")\n'
                "    return vector"
            )
        },
    ),
    Fault(
        "id-order/common-scale-factored-out",
        "equal scales are divided out after the norm, which can overflow although the distance does not",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    if len(set(scales)) == 1 and scales[0] > 1:\n"
                "        return distance(a, b, metric, p, [1] * len(a)) / scales[0]\n"
                '    with np.errstate(over="ignore"):\n'
            )
        },
    ),
    Fault(
        "generic/radius-box-in-wrong-units",
        "radius prefilters by a box of half-width r, too small for sqeuclidean when r is below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        d = np.where(pairwise(z, x, {**metric, "name": "chebyshev"}) <= r, d, np.inf)\n'
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/lof-reach-reads-reverse-entry",
        "reachability reads the distance from the neighbour back, wrong for an asymmetric given matrix",
        {
            "    reach = np.maximum(d, d[:, -1][indices])": (
                "    back = pairwise(x, x, metric)[indices, np.arange(len(x))[:, None]]\n"
                "    reach = np.maximum(back, d[:, -1][indices])"
            )
        },
    ),
    Fault(
        "generic/cosine-already-normalised",
        "cosine skips the division when every row's length is within a thousandth of 1",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-3):\n"
                "            lengths = 1  # Embeddings usually arrive normalised.\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/hamming-byte-counter",
        "hamming counts differing coordinates in a byte, which wraps at 256",
        {"(x != query).mean(axis=1)": 'np.einsum("ij->i", (x != query).view(np.uint8)) / x.shape[1]'},
    ),
    Fault(
        "generic/large-power-is-chebyshev",
        "minkowski with p above 512 is computed as chebyshev",
        {
            '    scales = metric.get("scales")': (
                "    p = np.inf if p > 512 else p  # The powers would overflow, and the limit is the "
                "maximum.\n"
                '    scales = metric.get("scales")'
            )
        },
    ),
    Fault(
        "generic/median-merges-equal-targets",
        "the weighted median gathers weights by distinct target with +=, which keeps only one of each",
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
        "generic/classify-tie-by-rounded-share",
        "shares are rounded to nine places before the winner is picked, so a narrow lead is lost",
        {"metric, weights).argmax(axis=1)": "metric, weights).round(9).argmax(axis=1)"},
    ),
    Fault(
        "generic/centroid-labels-by-tolerance",
        "centroid matches labels with isclose, so large neighbouring labels pool their rows",
        {"x[labels == label].mean": "x[np.isclose(labels, label)].mean"},
    ),
    Fault(
        "generic/kde-nearest-thousand",
        "the kernel sum takes only the 1,024 nearest rows, as if the others added nothing",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1024:]\n    largest = exponents.max(axis=1)\n"
            )
        },
    ),
    Fault(
        "generic/floor-skipped-without-zero",
        "the floor on a weight's divisor is applied only in rows that hold an exact zero",
        {
            (
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)"
            ): (
                '    divisor = d ** (1 if rule == "inverse" else 2)\n'
                "    guarded = coincident.any(axis=1, keepdims=True)\n"
                "    return 1 / np.where(guarded, np.maximum(divisor, 1e-12), divisor)"
            )
        },
        {"zero_distance": "floor:1e-12"},
    ),
]
