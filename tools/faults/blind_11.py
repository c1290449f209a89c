"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/radix-select-signed-zero",
        "nearestK selects on radix keys of the float bits, as GPU top-k does, so -0.0 is below 0.0",
        {
            "    kth_distance = np.partition(d, last, axis=1)[:, [last]]\n": (
                "    bits = d.astype(float).view(np.int64)\n"
                "    d = np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)\n"
                "    kth_distance = np.partition(d, last, axis=1)[:, [last]]\n"
            )
        },
    ),
    Fault(
        "keep-ties/min-value-starts-maximum",
        "kDistance starts its running maximum at Java's Double.MIN_VALUE, so safe() never sees zero",
        {
            "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]": (
                "    near = neighbours_in(x, k) > 0\n"
                "    return np.max(_squared(x, x), axis=1, where=near, initial=5e-324)"
            )
        },
    ),
    Fault(
        "keep-ties/r-drops-single-row",
        "R's drop=TRUE: a one-row class becomes a vector, and its centroid the mean of its coordinates",
        {
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])\n": (
                "    centroids = np.zeros((g.shape[1], x.shape[1]))\n"
                "    for label, members in enumerate(g.T):\n"
                "        rows = x[members == 1].astype(float).squeeze()\n"
                "        centroids[label] = np.atleast_1d(rows).mean(axis=0)\n"
            )
        },
    ),
    Fault(
        "keep-ties/bfloat16-vote-counts",
        "the 0/1 vote product is returned in bfloat16, as under autocast, so counts above 256 round",
        {
            "    return neighbours_of(z, x, k) @ g\n": (
                "    fraction, exponent = np.frexp(neighbours_of(z, x, k) @ g)\n"
                "    return np.ldexp(np.rint(fraction * 256) / 256, exponent)\n"
            )
        },
    ),
    Fault(
        "keep-ties/sql-union-merges-tied-rows",
        "knnRegress joins nearer and boundary rows with UNION, merging equal (distance, target) pairs",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    found = [set(zip(d[row > 0], y[row > 0].astype(float)))\n"
                "             for d, row in zip(_squared(z, x), near)]\n"
                "    return np.array([sum(target for _, target in rows) / (len(rows) or 1) for rows in "
                "found])"
            )
        },
    ),
    Fault(
        "keep-ties/sklearn-near-zero-divisor",
        "safe() follows scikit-learn's _handle_zeros_in_scale: a divisor below 10 eps becomes 1",
        {"np.where(bottom == 0, 1, bottom)": "np.where(bottom < 10 * np.finfo(float).eps, 1, bottom)"},
    ),
    Fault(
        "keep-ties/padded-tile-adds-bumps",
        "kernelDensity tiles the rows by 512 and does not mask the zero padding of the last tile",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n": (
                "    tile = min(count, 512)\n"
                "    x = np.pad(x, ((0, -count % tile), (0, 0)))\n"
                "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n"
            )
        },
    ),
    Fault(
        "keep-ties/long-accumulator-wraps",
        "knnRegress sums integer targets in a 64-bit integer, as a Java long or C# long would, and wraps",
        {"_divide(near @ y, neighbour_count(near))": ("_divide(near.astype(y.dtype) @ y, near.sum(axis=1))")},
    ),
    Fault(
        "keep-ties/group-by-omits-voteless",
        "knnClassify ranks only the classes that GROUP BY returns, so k = 0 marks no class",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    grouped = np.where(votes > 0, votes, np.nan)\n"
                "    return _mask(grouped == np.fmax.reduce(grouped, axis=1, keepdims=True))"
            )
        },
    ),
    Fault(
        "keep-ties/c-pointer-reads-labels",
        "knnShares reads the label buffer as a C pointer would, row by row, whatever its memory order",
        {
            "    return _divide(near @ g, neighbour_count(near)[:, None])": (
                '    labels = g.ravel(order="K").reshape(g.shape)\n'
                "    return _divide(near @ labels, neighbour_count(near)[:, None])"
            )
        },
    ),
    Fault(
        "id-order/java-signed-bytes",
        "the UTF-16 bytes of IDs are compared as Java's signed bytes, so U+00E9 sorts before 'a'",
        {
            'row["id"].encode("utf-16-be", "surrogatepass")))': (
                '\n        memoryview(row["id"].encode("utf-16-be", "surrogatepass")).cast("b").tolist()))'
            )
        },
    ),
    Fault(
        "id-order/sql-pad-space-order",
        "IDs are padded with spaces before they are ordered, as under a SQL PAD SPACE collation",
        {
            "    # Python orders text by code point.": (
                '    width = max(len(row["id"]) for row in rows)\n    # Python orders text by code point.'
            ),
            'row["id"].encode(': 'row["id"].ljust(width).encode(',
        },
    ),
    Fault(
        "id-order/java-trim-controls",
        "the blank test also trims all below U+0020, as Java's trim() does, refusing the ID U+0001",
        {"and name.strip(),": 'and any(c > " " for c in name.strip()),'},
    ),
    Fault(
        "id-order/js-integer-keys-first",
        "selectedIds are the keys of a JavaScript object, where integer-like IDs come first, ascending",
        {
            "def _mean(targets": (
                "def _object_keys(names: list[str]) -> list[str]:\n"
                "    slots = [s for s in names if s.isascii() and s.isdigit() and len(s) < 10\n"
                "             and s == str(int(s))]\n"
                "    return sorted(slots, key=int) + [s for s in names if s not in slots]\n"
                "\n"
                "\n"
                "def _mean(targets"
            ),
            '[row["id"] for row in chosen]': '_object_keys([row["id"] for row in chosen])',
        },
    ),
    Fault(
        "id-order/r-paste-fifteen-digits",
        "duplicates are found by pasted coordinates, which R prints to 15 significant digits",
        {
            'Counter((row["x"], row["y"]) for row in rows)': "Counter(_place(row) for row in rows)",
            'occupants[row["x"], row["y"]]': "occupants[_place(row)]",
            "def _mean(targets": (
                "def _place(row: dict[str, Any]) -> str:\n"
                '    return "%.15g %.15g" % (row["x"] + 0.0, row["y"] + 0.0)\n'
                "\n"
                "\n"
                "def _mean(targets"
            ),
        },
    ),
    Fault(
        "id-order/r-partial-field-names",
        "fields are matched as by R's $, so an extra 'targets' stands in for a missing 'target'",
        {
            "    for name in names:\n": (
                "    for name in names:\n"
                "        longer = [key for key in record if key.startswith(name)]\n"
                "        if name not in record and len(longer) == 1:\n"
                "            record = {**record, name: record[longer[0]]}\n"
            )
        },
    ),
    Fault(
        "id-order/int-cast-wraps-k",
        "k is checked to be whole, then cast to a 32-bit int before its range check: 2^32 + 3 is 3",
        {
            '    _require(_finite(k, "k") in range(1, MAX_K + 1),': (
                '    _require(_finite(k, "k").is_integer(), "k must be whole")\n'
                "    k = (int(k) + 2**31) % 2**32 - 2**31\n"
                "    _require(1 <= k <= MAX_K,"
            )
        },
    ),
    Fault(
        "id-order/c-strtod-erange",
        "a number that C's strtod flags with ERANGE is refused, which includes subnormal ones",
        {
            '    _require(math.isfinite(quantity), f"{what} must be finite")\n': (
                '    _require(math.isfinite(quantity), f"{what} must be finite")\n'
                '    _require(quantity == 0 or abs(quantity) >= np.finfo(float).tiny, f"{what}: out of '
                'range")\n'
            )
        },
    ),
    Fault(
        "id-order/js-category-coerced",
        "the category is looked up as a JavaScript key, so the list ['A'] is coerced to 'A' and accepted",
        {
            "    _require(category in CATEGORIES,": (
                '    category = ",".join(map(str, category)) if isinstance(category, list) else str('
                "category)\n"
                '    record = {**record, "category": category}\n'
                "    _require(category in CATEGORIES,"
            )
        },
    ),
    Fault(
        "id-order/gpu-fast-divide",
        "distance multiplies by the reciprocal scale, as fast-math does, and so refuses subnormal scales",
        {"np.abs(np.subtract(a, b)) / scales": "np.abs(np.subtract(a, b)) * np.reciprocal(scales)"},
    ),
    Fault(
        "generic/js-label-key-order",
        "share columns follow JavaScript key order: labels from 2^32 - 1 up come in order of insertion",
        {
            "def shares(z": (
                "def _classes(labels: Array) -> Array:\n"
                "    seen = dict.fromkeys(labels.tolist())\n"
                "    slots = sorted(label for label in seen if label < 2**32 - 1)\n"
                "    return np.array(slots + [label for label in seen if label >= 2**32 - 1])\n"
                "\n"
                "\n"
                "def shares(z"
            ),
            "for label in np.unique(labels)])": "for label in _classes(labels)])",
            "np.unique(labels)[winners]": "_classes(labels)[winners]",
        },
    ),
    Fault(
        "generic/sklearn-self-drops-first",
        "searchSelf asks for k + 1 and drops the first when the row is absent, though ties are 'first'",
        {
            "    is_other = order != np.arange(len(d))[:, None]\n": (
                "    order = order[:, : k + 1]\n"
                "    is_other = order != np.arange(len(d))[:, None]\n"
                "    is_other[is_other.all(axis=1), 0] = False\n"
            ),
            "reshape(len(d), len(d) - 1)": "reshape(len(d), order.shape[1] - 1)",
        },
        {"ties": "first"},
    ),
    Fault(
        "generic/torch-cosine-eps",
        "cosine clamps each norm at 1e-8, as torch.cosine_similarity does, so short vectors look far",
        {
            "np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))": (
                "np.outer(*(np.maximum(np.linalg.norm(v, axis=1), 1e-8) for v in (z, x)))"
            )
        },
    ),
    Fault(
        "generic/sparse-graph-loses-zeros",
        "radius on precomputed distances goes through a sparse graph, which drops the zero entries",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                '    graph = np.where(d <= r, d, 0) if metric["name"] == "precomputed" else d <= r\n'
                "    indices = [np.flatnonzero(row) for row in graph]\n"
            )
        },
    ),
    Fault(
        "generic/r-max-col-tolerance",
        "classify picks its winner as R's max.col does: shares within 1e-5 of the largest are tied",
        {
            "    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)\n": (
                "    share = shares(z, x, labels, k, metric, weights)\n"
                "    winners = (share >= share.max(axis=1, keepdims=True) * (1 - 1e-5)).argmax(axis=1)\n"
            )
        },
    ),
    Fault(
        "generic/java-map-keyed-by-target",
        "the weighted median puts weights in a TreeMap keyed by target, so a repeated target overwrites",
        {
            "    order = np.argsort(values)\n": (
                "    table = dict(zip(values[w > 0], w[w > 0]))\n"
                "    values, w = np.array(list(table)), np.array(list(table.values()))\n"
                "    order = np.argsort(values)\n"
            )
        },
    ),
    Fault(
        "generic/hamming-by-memcmp",
        "hamming compares the bits of coordinates, as memcmp or Double.equals does, so -0.0 differs from 0",
        {"(x != query).mean(axis=1)": "(x.view(np.int64) != query.view(np.int64)).mean(axis=1)"},
    ),
    Fault(
        "generic/sql-avg-skips-null-density",
        "lof divides by NULLIF(reach, 0), and AVG then skips the infinitely dense neighbours",
        {
            "        around = density[indices].mean(axis=1)\n": (
                "        known = np.isfinite(density[indices])\n"
                "        around = np.where(known, density[indices], 0).sum(axis=1) / known.sum(axis=1)\n"
                "        around = np.where(known.any(axis=1), around, np.inf)\n"
            )
        },
    ),
    Fault(
        "generic/r-factor-merges-labels",
        "centroid groups by R's factor(), whose 15-digit level names merge neighbouring 16-digit labels",
        {
            "    classes = np.unique(labels)\n": (
                '    levels = np.array(["%.15g" % label for label in labels])\n'
                "    _, first, codes = np.unique(levels, return_index=True, return_inverse=True)\n"
                "    labels = labels[first][codes]\n"
                "    classes = np.unique(labels)\n"
            )
        },
    ),
    Fault(
        "generic/flash-sum-not-rescaled",
        "logKde streams tiles of 1,024 rows and does not rescale the sum when the running maximum rises",
        {
            (
                "    largest = exponents.max(axis=1)\n"
                "    log_mean = largest + np.log(np.exp(exponents - largest[:, None]).sum(axis=1) / "
                "count)\n"
            ): (
                "    largest, total = np.full(len(z), -np.inf), np.zeros(len(z))\n"
                "    for start in range(0, count, 1024):\n"
                "        tile = exponents[:, start : start + 1024]\n"
                "        largest = np.maximum(largest, tile.max(axis=1))\n"
                "        total += np.exp(tile - largest[:, None]).sum(axis=1)\n"
                "    log_mean = largest + np.log(total / count)\n"
            )
        },
    ),
]
