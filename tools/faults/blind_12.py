"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/wide-rows-shortlist",
        "rows of over 256 entries look for ties only in a shortlist of 2k + 32",
        {
            "    kth_distance = np.partition(d, last, axis=1)[:, [last]]\n": (
                "    kth_distance = np.partition(d, last, axis=1)[:, [last]]\n"
                "    room = 2 * k + 32\n"
                "    if d.shape[1] > max(256, room):\n"
                "        short = np.argpartition(d, room, axis=1)[:, :room]\n"
                "        mask = np.zeros(d.shape)\n"
                "        np.put_along_axis(mask, short, np.take_along_axis(d, short, axis=1) <= "
                "kth_distance, axis=1)\n"
                "        return mask\n"
            )
        },
    ),
    Fault(
        "keep-ties/votes-counter-sized-by-k",
        "vote counters are sized for k, so a small k with 256 tied neighbours of one class wraps",
        {
            "    return neighbours_of(z, x, k) @ g\n": (
                "    counter = np.min_scalar_type(k)\n"
                "    return (neighbours_of(z, x, k).astype(counter) @ g.astype(counter)).astype(float)\n"
            )
        },
    ),
    Fault(
        "keep-ties/k-votes-taken-as-unanimous",
        "a class with k votes is taken as unanimous, although ties can give another class more",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    return _mask(votes >= np.minimum(votes.max(axis=1, keepdims=True), k))"
            )
        },
    ),
    Fault(
        "keep-ties/line-regress-prefix-sums",
        "long 1-D data averages by prefix sums, so a huge target to the left swamps the neighbours'",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    if x.shape[1] == 1 and len(x) > 32 and k > 0:  # On a line, the neighbours are a "
                "window.\n"
                '        order = np.argsort(x[:, 0], kind="stable")\n'
                "        prefix = np.concatenate([[0.0], np.cumsum(y[order], dtype=float)])\n"
                "        start, count = near[:, order].argmax(axis=1), neighbour_count(near).astype(int)\n"
                "        return (prefix[start + count] - prefix[start]) / count\n"
                "    return _divide(near @ y, neighbour_count(near))"
            )
        },
    ),
    Fault(
        "keep-ties/exact-hit-drops-near-hits",
        "knnWeighted keeps only exact hits when there is one, dropping rows at or near the floor",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights = knn_closeness(z, x, k)\n"
                "    hit = _squared(z, x) == 0\n"
                "    weights = np.where(hit.any(axis=1, keepdims=True), weights * hit, weights)\n"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-of-distinct-rows",
        "class means are taken over distinct rows, so a point repeated within a class counts once",
        {
            "    centroids = _divide(": (
                "    kept = np.sort(np.unique(np.column_stack([x, g]), axis=0, return_index=True)[1])\n"
                "    x, g = x[kept], g[kept]\n"
                "    centroids = _divide("
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-last-k-with-duplicates",
        "kDistance caps k at the count of nonzero distances: wrong for duplicates with k near n",
        {
            "    return np.partition(apart_from(_squared(x, x)), k - 1, axis=1)[:, k - 1]": (
                "    d = _squared(x, x)\n"
                "    others = np.count_nonzero(d, axis=1)  # Never run on to the diagonal.\n"
                "    return np.sort(apart_from(d), axis=1)[np.arange(len(d)), np.clip(others, 1, k) - 1]"
            )
        },
    ),
    Fault(
        "keep-ties/factor-one-at-zero-k-distance-of-neighbours",
        "outlierFactor is 1 for any point whose neighbours all have k-distance 0, even a stray one",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    in_a_pile = near @ k_distance(x, k) == 0\n"
                "    return np.where(in_a_pile, 1.0, _divide(near @ density, neighbour_count(near) * "
                "density))"
            )
        },
    ),
    Fault(
        "keep-ties/density-self-test-allclose",
        "kernelDensity mirrors one triangle when z is allclose to x: same shape and a large offset",
        {
            "    bumps = np.exp(-_squared(z, x) / (2 * h * h))\n": (
                "    d = _squared(z, x)\n"
                "    if z.shape == x.shape and np.allclose(z, x):  # Evaluated at the observations: "
                "symmetric.\n"
                "        d = np.triu(d, 1) + np.triu(d, 1).T\n"
                "    bumps = np.exp(-d / (2 * h * h))\n"
            )
        },
    ),
    Fault(
        "keep-ties/row-below-counting-negative",
        "rowBelow ranks long rows of small integers by counting, and negative ones wrap to the top",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                '    if d.dtype.kind == "i" and d.shape[1] > 16 and np.abs(d).max(initial=0) < 1024:\n'
                "        rows = np.arange(len(d))[:, None]\n"
                "        counts = np.zeros((len(d), 2048), dtype=int)\n"
                "        np.add.at(counts, (rows, d), 1)\n"
                "        return (counts.cumsum(axis=1) - counts)[rows, d]\n"
                "    return np.array([np.searchsorted(np.sort(row), row) for row in d])"
            )
        },
    ),
    Fault(
        "id-order/equal-scales-divided-last",
        "equal scales divide the finished norm, so huge gaps that the scale brings back are refused",
        {
            '    with np.errstate(over="ignore"):\n': (
                "    if len(set(scales)) == 1 and scales[0] != 1:\n"
                '        return _finite(distance(a, b, metric, p, [1] * len(a)) / scales[0], "the '
                'distance")\n'
                '    with np.errstate(over="ignore"):\n'
            )
        },
    ),
    Fault(
        "id-order/small-guard-sized-for-squares",
        "rescaling is skipped from 1e-150 to 1e30: safe for squares, but high powers underflow",
        {
            '    unit = _finite(float(gaps.max()), "a scaled difference") or 1.0\n': (
                '    unit = _finite(float(gaps.max()), "a scaled difference") or 1.0\n'
                "    if 1e-150 < unit < 1e30 and power > 2:\n"
                "        return float(np.sum(gaps**power) ** (1 / power))\n"
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is scaled by the largest target of all rows, so a huge unselected one erases tiny ones",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], rows: list[Any])",
            "max(map(abs, targets)) or 1.0": 'max(abs(row["target"]) for row in rows) or 1.0',
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in chosen], rows)',
        },
    ),
    Fault(
        "id-order/duplicates-against-head-of-tie",
        "duplicates are sought only against the first row of each run of equal distances, or the previous",
        {
            '    occupants = Counter((row["x"], row["y"]) for row in rows)\n': (
                "    repeated, head = set(), rows[0]\n"
                "    for before, row in zip(rows, rows[1:]):\n"
                '        if row["distance"] != head["distance"]:\n'
                "            head = row\n"
                "            continue\n"
                "        for other in (head, before):\n"
                '            if (other["x"], other["y"]) == (row["x"], row["y"]):\n'
                '                repeated.update((other["id"], row["id"]))\n'
            ),
            'if occupants[row["x"], row["y"]] > 1': 'if row["id"] in repeated',
        },
    ),
    Fault(
        "id-order/astral-key-high-surrogate-only",
        "an astral character sorts by its high surrogate alone, so later characters decide wrongly",
        {
            'row["id"].encode("utf-16-be", "surrogatepass")))': (
                '_units(row["id"]), row["id"]))\n'
                "\n"
                "\n"
                "def _units(name):\n"
                "    return [0xD7C0 + (point >> 10) if point > 0xFFFF else point for point in map(ord, "
                "name)]"
            )
        },
    ),
    Fault(
        "id-order/excess-k-rows-by-code-point",
        "when k exceeds n the table is re-sorted by plain ID, so ties go by code point",
        {
            "    for rank, row in enumerate(rows, start=1):\n": (
                "    if not taken:  # Only a table to show.\n"
                '        rows.sort(key=lambda row: (row["distance"], row["id"]))\n'
                "    for rank, row in enumerate(rows, start=1):\n"
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-not-for-like-duplicates",
        "boundaryTie is false when the rows at k and k + 1 coincide and share a category",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"],': (
                'rows[taken - 1]["distance"] == rows[taken]["distance"]\n'
                '        and any(rows[taken - 1][key] != rows[taken][key] for key in ("x", "y", '
                '"category")),'
            )
        },
    ),
    Fault(
        "id-order/trace-reuses-frame-by-x",
        "trace reuses the first frame for a stop with the query's x, although the query's y is not 0",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    first = derive(state)\n"
                '    start = state["query"]["x"]\n'
                '    derived = [first if frame["query"]["x"] == start else derive(frame) for frame in '
                "frames]\n"
                '    return [{"index": i, "state": frames[i], "derived": derived[i]} for i in range(len('
                "frames))]"
            )
        },
    ),
    Fault(
        "id-order/distance-memo-by-hash",
        "distances are memoised by hash of the point, so rows differing only by -1 and -2 share one",
        {
            (
                "    for row in rows:\n"
                '        row["distance"] = distance([row["x"], row["y"]], point, *geometry)\n'
            ): (
                "    known = {}\n"
                "    for row in rows:\n"
                '        place = hash((row["x"], row["y"]))\n'
                "        if place not in known:\n"
                '            known[place] = distance([row["x"], row["y"]], point, *geometry)\n'
                '        row["distance"] = known[place]\n'
            )
        },
    ),
    Fault(
        "id-order/coincident-skips-scale-sign",
        "equal vectors return 0 before the scales' sign is checked, so bad scales pass there",
        {
            '    _require(min(scales) > 0, "scales must be positive")\n': (
                "    if a == b:\n"
                "        return 0.0\n"
                '    _require(min(scales) > 0, "scales must be positive")\n'
            )
        },
    ),
    Fault(
        "generic/last-self-crowded-out-drops-first",
        "searchSelf takes k + 1 and, when duplicates crowd the point out, drops the first, not the last",
        {
            "def _take(": (
                "def _order(d):\n"
                '    return d.shape[1] - 1 - np.argsort(d[:, ::-1], axis=1, kind="stable")\n'
                "\n"
                "\n"
                "def _take("
            ),
            '_take(np.argsort(d, axis=1, kind="stable"), d, k)': "_take(_order(d), d, k)",
            'order = np.argsort(d, axis=1, kind="stable")': "order = _order(d)",
            (
                "    is_other = order != np.arange(len(d))[:, None]\n"
                "    return _take(order[is_other].reshape(len(d), len(d) - 1), d, k)\n"
            ): (
                "    order = order[:, : k + 1]\n"
                "    is_other = order != np.arange(len(d))[:, None]\n"
                "    is_other[is_other.all(axis=1), 0] = False\n"
                "    return _take(order[is_other].reshape(len(d), order.shape[1] - 1), d, k)\n"
            ),
        },
        {"ties": "last"},
    ),
    Fault(
        "generic/keep-unit-density-is-k",
        "with ties kept, a zero reachability sum gives density k, not the number of neighbours",
        {
            (
                "    indices = order[:, :k]\n"
                '    return {"indices": indices, "distances": np.take_along_axis(d, indices, axis=1)}\n'
            ): (
                "    ranked = np.take_along_axis(d, order, axis=1)\n"
                "    counts = (ranked <= ranked[:, :k][:, -1:]).sum(axis=1)\n"
                "    return {\n"
                '        "indices": [row[:count] for row, count in zip(order, counts)],\n'
                '        "distances": [row[:count] for row, count in zip(ranked, counts)],\n'
                "    }\n"
            ),
            (
                '    w, voters = _weights(near["distances"], weights), labels[near["indices"]]\n'
                "    votes = np.column_stack([(w * (voters == label)).sum(axis=1) for label in "
                "np.unique(labels)])\n"
                "    return votes / w.sum(axis=1, keepdims=True)\n"
            ): (
                "    classes, codes = np.unique(labels, return_inverse=True)\n"
                "    votes = np.zeros((len(z), len(classes)))\n"
                '    for row, indices, d in zip(votes, near["indices"], near["distances"]):\n'
                "        np.add.at(row, codes[indices], _weights(d[None], weights)[0])\n"
                "    return votes / votes.sum(axis=1, keepdims=True)\n"
            ),
            '    w, values = _weights(near["distances"], weights), y.astype(float)[near["indices"]]\n': (
                "    return np.array([\n"
                "        _average(y.astype(float)[indices][None], _weights(d[None], weights), weights, "
                "average)[0]\n"
                '        for indices, d in zip(near["indices"], near["distances"])\n'
                "    ])\n"
                "\n"
                "\n"
                "def _average(values, w, weights, average):\n"
            ),
            (
                "    reach = np.maximum(d, d[:, -1][indices])\n"
                '    with np.errstate(divide="ignore", invalid="ignore"):  # Duplicates have infinite '
                "density.\n"
                "        density = 1 / reach.mean(axis=1)\n"
                "        around = density[indices].mean(axis=1)\n"
                "        return np.where(np.isinf(around) & np.isinf(density), 1, around / density)\n"
            ): (
                "    k_distance = np.array([row[-1] for row in d])\n"
                "    sums = [np.maximum(row, k_distance[others]).sum() for others, row in zip(indices, "
                "d)]\n"
                "    density = np.array([len(others) / total if total else float(k) for others, total in "
                "zip(indices, sums)])\n"
                "    return np.array([density[others].mean() for others in indices]) / density\n"
            ),
        },
        {"ties": "keep", "lof_duplicates": "unit"},
    ),
    Fault(
        "generic/floor-classify-hits-only",
        "under a floor, classify lets only exact hits vote, although rows below the floor weigh the same",
        {
            (
                "    coincident = d == 0\n"
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)\n"
            ): ('    return 1 / np.maximum(d if rule == "inverse" else d * d, 1e-9)\n'),
            "    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)\n": (
                "    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)\n"
                '    if weights != "uniform":\n'
                "        near = search(z, x, k, metric)\n"
                '        codes = np.unique(labels, return_inverse=True)[1][near["indices"]]\n'
                '        hit = near["distances"] == 0\n'
                "        for i in np.flatnonzero(hit.any(axis=1)):\n"
                "            winners[i] = np.bincount(codes[i][hit[i]]).argmax()\n"
            ),
        },
        {"zero_distance": "floor:1e-9"},
    ),
    Fault(
        "generic/clamp-median-parity-of-k",
        "the uniform median takes odd or even from the k asked for, not from the clamped count",
        {
            "        return np.median(values, axis=1)\n": (
                "        ranked, middle = np.sort(values, axis=1), values.shape[1] // 2\n"
                "        return ranked[:, middle] if k % 2 else (ranked[:, middle - 1] + ranked[:, "
                "middle]) / 2\n"
            )
        },
        {"excess_k": "clamp"},
    ),
    Fault(
        "generic/many-labels-vote-tie-to-nearest",
        "with over 32 labels votes go in a dict, where a tie falls to the first seen, not the smallest",
        {
            "    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)\n": (
                "    if len(np.unique(labels)) > 32:  # The table of shares would be mostly zeros.\n"
                "        near, best = search(z, x, k, metric), []\n"
                '        for voters, w in zip(labels[near["indices"]], _weights(near["distances"], '
                "weights)):\n"
                "            tally = {}\n"
                "            for label, weight in zip(voters, w):\n"
                "                tally[label] = tally.get(label, 0.0) + weight\n"
                "            best.append(max(tally, key=tally.get))\n"
                "        return np.array(best)\n"
                "    winners = shares(z, x, labels, k, metric, weights).argmax(axis=1)\n"
            )
        },
        {"vote_ties": "smallest", "ties": "first"},
    ),
    Fault(
        "generic/radius-slab-squared-below-one",
        "radius prunes by |first coordinate gap| <= r, which is too tight for sqeuclidean with r < 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                "    possible = np.ones(d.shape, dtype=bool)\n"
                '    if metric["name"] in POWERS:\n'
                "        gap = np.abs(np.subtract.outer(z[:, 0].astype(float), x[:, 0].astype(float)))\n"
                '        possible = gap / (metric.get("scales") or [1])[0] <= r * (1 + 1e-9)\n'
                "    indices = [np.flatnonzero(slab & (row <= r)) for slab, row in zip(possible, d)]\n"
            )
        },
    ),
    Fault(
        "generic/harmonic-hits-averaged-arithmetically",
        "with inverse weights and several coincident rows, the harmonic average is their plain mean",
        {
            "        return 1 / mean(1 / values)\n": (
                '        on_a_row = (near["distances"][:, 0] == 0) & (weights != "uniform")\n'
                "        return np.where(on_a_row, mean(values), 1 / mean(1 / values))  # A hit returns "
                "its target exactly.\n"
            )
        },
    ),
    Fault(
        "generic/hamming-packs-signed-bits",
        "wide hamming data of at most 1 in size is packed as bits, so -1 and 1 look the same",
        {
            '    if name == "hamming":\n': (
                '    if name == "hamming":\n'
                "        both = np.abs(np.vstack([z, x]))\n"
                "        if x.shape[1] >= 8 and (both == both * both).all():  # Binary: compare eight at "
                "a time.\n"
                "            packed = np.packbits(x != 0, axis=1)\n"
                "            differing = [np.unpackbits(packed ^ query, axis=1) for query in np.packbits("
                "z != 0, axis=1)]\n"
                "            return np.array([bits.sum(axis=1) for bits in differing]) / x.shape[1]\n"
            )
        },
    ),
    Fault(
        "generic/far-log-kde-nearest-only",
        "far from the data the density keeps its largest term alone, losing tied or duplicate rows",
        {
            "    return log_mean - dimensions": (
                "    log_mean = np.where(largest < -200, largest - np.log(count), log_mean)  # The "
                "nearest row dominates.\n"
                "    return log_mean - dimensions"
            )
        },
    ),
    Fault(
        "generic/lof-minkowski-alias-drops-scales",
        "lof renames minkowski with p of 1 or 2 to its fast alias, and the new record has no scales",
        {
            "    near = search_self(x, k, metric)\n": (
                '    if metric["name"] == "minkowski" and metric["p"] in (1, 2):\n'
                '        metric = {"name": "manhattan" if metric["p"] == 1 else "euclidean"}\n'
                "    near = search_self(x, k, metric)\n"
            )
        },
    ),
]
