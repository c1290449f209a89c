"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/ties-from-shortlist",
        "ties are looked for only in a shortlist of the 4k + 128 nearest entries",
        {
            "    return _mask(d <= kth_distance)\n": (
                "    shortlist = np.argsort(d, axis=1, kind='stable')[:, : 4 * k + 128]\n"
                "    inside = np.take_along_axis(d, shortlist, axis=1) <= kth_distance\n"
                "    mask = np.zeros(d.shape)\n"
                "    np.put_along_axis(mask, shortlist, inside, axis=1)\n"
                "    return mask\n"
            )
        },
    ),
    Fault(
        "keep-ties/ranks-by-banded-search",
        "rowBelow shifts each row into a band of its own for one searchsorted, which merges close entries",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.ptp(d) + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/regress-centres-targets",
        "knnRegress centres targets on their overall mean, so a huge unselected target swamps the rest",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, level = neighbour_count(near), y.mean()\n"
                "    return _divide(near @ (y - level) + level * count, count)"
            )
        },
    ),
    Fault(
        "keep-ties/weighted-exact-hit-shortcut",
        "knnWeighted, given an exact hit, drops every neighbour that lies beyond the distance floor",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights, d = knn_closeness(z, x, k), _squared(z, x)\n"
                "    has_hit = (d == 0).any(axis=1, keepdims=True)\n"
                "    weights = np.where(has_hit & (d > DISTANCE_FLOOR), 0, weights)\n"
            )
        },
    ),
    Fault(
        "keep-ties/classify-skips-empty-classes",
        "knnClassify never marks a class without rows, though at k = 0 every class ties",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    return _mask((votes == votes.max(axis=1, keepdims=True)) & g.any(axis=0))"
            )
        },
    ),
    Fault(
        "keep-ties/shares-count-type-from-k",
        "knnShares counts votes in the smallest integer type that holds k, forgetting that ties add more",
        {
            "    return _divide(near @ g, neighbour_count(near)[:, None])": (
                "    counter = np.min_scalar_type(k)\n"
                "    votes = near.astype(counter) @ g.astype(counter)\n"
                "    return _divide(votes, neighbour_count(near)[:, None])"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-tie-marks-two",
        "centroidPredict checks only the runner-up for a tie, so at most two classes are marked",
        {
            "    return _mask(d == d.min(axis=1, keepdims=True))": (
                "    best_two = np.argsort(d, axis=1, kind='stable')[:, :2]\n"
                "    closest = np.take_along_axis(d, best_two, axis=1)\n"
                "    mask = np.zeros(d.shape)\n"
                "    np.put_along_axis(mask, best_two, closest == closest[:, :1], axis=1)\n"
                "    return mask"
            )
        },
    ),
    Fault(
        "keep-ties/factor-guard-at-epsilon",
        "outlierFactor takes a divisor below machine epsilon for zero, as in very spread-out data",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    own = neighbour_count(near) * density\n"
                "    return near @ density / np.where(own < np.finfo(float).eps, 1, own)"
            )
        },
    ),
    Fault(
        "keep-ties/density-mean-of-block-means",
        "kernelDensity averages the means of blocks of 1,024 rows, overweighting a short last block",
        {
            ("    return _divide(bumps.sum(axis=1), count * np.power(2 * np.pi * h * h, dimensions / 2))"): (
                "    means = [bumps[:, at : at + 1024].mean(axis=1) for at in range(0, count, 1024)]\n"
                "    return _divide(np.mean(means, axis=0), np.power(2 * np.pi * h * h, dimensions / 2))"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cache-without-shape",
        "kDistance is memoised on k and the bytes of x, without its shape",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_K_DISTANCES: dict = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (x.astype(float).tobytes(), k)\n"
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
        "id-order/ids-padded-with-nul",
        "sort keys are NUL-padded to one width, so IDs that differ by a trailing U+0000 keep input order",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                "    keys = np.array([row['id'].encode('utf-16-be', 'surrogatepass') for row in rows])\n"
                "    return [rows[i] for i in np.lexsort((keys, [row['distance'] for row in rows]))]"
            )
        },
    ),
    Fault(
        "id-order/blank-by-unicode-category",
        "an ID of only control or format characters, such as U+200B, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str)\n"
                "        and any(unicodedata.category(c) not in ('Zs', 'Zl', 'Zp', 'Cc', 'Cf') for c in "
                "name),"
            ),
        },
    ),
    Fault(
        "id-order/duplicates-by-offset",
        "duplicates are found from offsets to the query, which merges distinct points when it is far",
        {
            '    occupants = Counter((row["x"], row["y"]) for row in rows)\n': (
                "    qx, qy = float(state['query']['x']), float(state['query']['y'])\n"
                "    occupants = Counter((row['x'] - qx, row['y'] - qy) for row in rows)\n"
            ),
            'occupants[row["x"], row["y"]] > 1': "occupants[row['x'] - qx, row['y'] - qy] > 1",
        },
    ),
    Fault(
        "id-order/trace-reuses-duplicates",
        "trace takes duplicateIds from the first frame, though their order follows each frame's rows",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                "    steps = [{'index': i, 'state': f, 'derived': derive(f)} for i, f in enumerate("
                "frames)]\n"
                "    for step in steps[1:]:  # Which samples coincide does not depend on the query.\n"
                "        step['derived']['duplicateIds'] = list(steps[0]['derived']['duplicateIds'])\n"
                "    return steps"
            )
        },
    ),
    Fault(
        "id-order/power-snapped-to-whole",
        "a power within np.isclose of a whole number takes the whole-number path",
        {
            '    return {"L1": 1, "L2": 2, "Lp": power}[metric]': (
                "    if np.isclose(power, round(power)):  # Whole powers are cheaper.\n"
                "        power = round(power)\n"
                '    return {"L1": 1, "L2": 2, "Lp": power}[metric]'
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float]) -> float:": ("def _mean(targets: list[float], rows) -> float:"),
            "max(map(abs, targets))": "max(abs(row['target']) for row in rows)",
            '_mean([row["target"] for row in chosen])': "_mean([row['target'] for row in chosen], rows)",
        },
    ),
    Fault(
        "id-order/rescale-only-at-extremes",
        "rescaling is skipped for gaps from 1e-60 to 1e38, but high powers of the small ones underflow",
        {
            "    return _finite(unit * float(": (
                "    if 1e-60 < unit < 1e38:  # Ordinary sizes need no rescaling.\n"
                "        unit = 1.0\n"
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/extra-fields-beat-rank",
        "a sample's own extra fields named rank or selected survive over the computed ones",
        {
            "        row.update(rank=rank, selected=rank <= taken)": (
                "        row.update({'rank': rank, 'selected': rank <= taken, **row})"
            )
        },
    ),
    Fault(
        "id-order/coincident-before-scale-check",
        "distance returns 0 for equal points before it checks that the scales are positive",
        {
            '    _require(min(scales) > 0, "scales must be positive")\n': (
                "    if a == b:\n"
                "        return 0.0\n"
                '    _require(min(scales) > 0, "scales must be positive")\n'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-by-epsilon",
        "boundaryTie takes any gap below the smallest normal double for equality",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"]': (
                "rows[taken]['distance'] - rows[taken - 1]['distance'] < float(np.finfo(float).tiny)"
            )
        },
    ),
    Fault(
        "generic/radius-box-ignores-square",
        "radius prefilters with a box of half-width r, too small under sqeuclidean when r is below 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]\n": (
                "    within = d <= r\n"
                "    if metric['name'] in POWERS:\n"
                "        within &= pairwise(z, x, {**metric, 'name': 'chebyshev'}) <= r * (1 + 1e-9)\n"
                "    indices = [np.flatnonzero(row) for row in within]\n"
            )
        },
    ),
    Fault(
        "generic/cosine-assumes-unit-rows",
        "cosine skips normalising when all lengths are already close to 1",
        {
            "        return np.clip(1 - z @ x.T / lengths, 0, 2)": (
                "        if np.allclose(lengths, 1, atol=1e-4):  # Embeddings often arrive normalised.\n"
                "            lengths = 1\n"
                "        return np.clip(1 - z @ x.T / lengths, 0, 2)"
            )
        },
    ),
    Fault(
        "generic/hamming-byte-counter",
        "hamming adds up differing coordinates in a byte, which wraps at 256",
        {"(x != query).mean(axis=1)": "(x != query).sum(axis=1, dtype=np.uint8) / x.shape[1]"},
    ),
    Fault(
        "generic/self-refusal-off-by-one",
        "the k check counts the point itself, so searchSelf with k = n clamps instead of refusing",
        {
            "    indices = order[:, :k]\n": (
                "    if k > d.shape[1]:\n"
                "        raise ValueError('k exceeds the number of rows')\n"
                "    indices = order[:, :k]\n"
            )
        },
        {"excess_k": "refuse"},
    ),
    Fault(
        "generic/lof-reads-reverse-distance",
        "reachability reads the distance from the neighbour to the point, wrong for an asymmetric matrix",
        {
            "    reach = np.maximum(d, d[:, -1][indices])\n": (
                "    back = pairwise(x, x, metric)[indices, np.arange(len(x))[:, None]]\n"
                "    reach = np.maximum(back, d[:, -1][indices])\n"
            )
        },
    ),
    Fault(
        "generic/classify-majority-early-exit",
        "classify stops at a label that holds over 90% of the neighbours, whatever their weights",
        {
            "    return np.unique(labels)[winners]\n": (
                "    heads = shares(z, x, labels, k, metric, 'uniform')\n"
                "    winners = np.where(heads.max(axis=1) > 0.9, heads.argmax(axis=1), winners)\n"
                "    return np.unique(labels)[winners]\n"
            )
        },
    ),
    Fault(
        "generic/median-half-with-tolerance",
        "the weighted median compares with half the total less an absolute 1e-12, fatal for tiny weights",
        {"running[-1] / 2)]": "running[-1] / 2 - 1e-12)]"},
    ),
    Fault(
        "generic/centroid-reduceat-on-runs",
        "centroid skips sorting when the labels come in runs, taking the runs to be in ascending order",
        {
            "    winners = pairwise(z, centroids,": (
                "    starts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])\n"
                "    if len(starts) == len(classes):  # Already grouped by class.\n"
                "        sizes = np.diff(np.r_[starts, len(x)])\n"
                "        centroids = np.add.reduceat(x.astype(float), starts) / sizes[:, None]\n"
                "    winners = pairwise(z, centroids,"
            )
        },
    ),
    Fault(
        "generic/log-kde-nearest-terms",
        "logKde and kde add up only the 1,024 largest terms",
        {
            "    largest = exponents.max(axis=1)\n": (
                "    exponents = np.sort(exponents, axis=1)[:, -1024:]  # The rest are negligible.\n"
                "    largest = exponents.max(axis=1)\n"
            )
        },
    ),
    Fault(
        "generic/equal-scales-dropped",
        "scales that are all alike are dropped, as they keep the order, so distances are in wrong units",
        {
            "    total = np.zeros((len(z), len(x)))\n": (
                "    if len(scales) > 1 and min(scales) == max(scales):  # Isotropic: same neighbours.\n"
                "        scales = [1] * len(scales)\n"
                "    total = np.zeros((len(z), len(x)))\n"
            )
        },
    ),
]
