"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/rows-offset-for-one-search",
        "rowBelow shifts each row into its own band to search once, which merges close entries",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    rows = np.arange(len(d))[:, None]\n"
                "    banded = d + rows * (2.0 * np.abs(d).max() + 1)\n"
                "    return np.searchsorted(np.sort(banded, axis=None), banded) - rows * d.shape[1]"
            )
        },
    ),
    Fault(
        "keep-ties/ties-within-shortlist",
        "nearestK looks for ties only in a shortlist of k + 256 candidates",
        {
            "    return _mask(d <= kth_distance)": (
                "    shortlist = np.zeros(d.shape, dtype=bool)\n"
                "    np.put_along_axis(shortlist, np.argsort(d, axis=1)[:, : k + 256], True, axis=1)\n"
                "    return _mask(shortlist & (d <= kth_distance))"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-cache-ignores-labels",
        "centroids are cached by the points and the class sizes, so a relabelling gets stale ones",
        {
            "DISTANCE_FLOOR = 1e-12": "DISTANCE_FLOOR = 1e-12\n_FITTED: dict = {}",
            "    centroids = _divide(g.T @ x.astype(float), g.sum(axis=0)[:, None])": (
                "    sizes = g.sum(axis=0)\n"
                "    key = (x.shape, x.astype(float).tobytes(), tuple(sizes))\n"
                "    if key not in _FITTED:\n"
                "        _FITTED.clear()\n"
                "        _FITTED[key] = _divide(g.T @ x.astype(float), sizes[:, None])\n"
                "    centroids = _FITTED[key]"
            ),
        },
    ),
    Fault(
        "keep-ties/targets-centred",
        "knnRegress centres on the mean of all targets, so a huge far target wipes out the near ones",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, level = neighbour_count(near), y.mean()\n"
                "    return _divide(near @ (y - level), count) + level * (count > 0)"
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
        "keep-ties/constant-features-dropped",
        "knnCloseness drops features constant in training: the ranks hold but the weights do not",
        {
            "    d = _squared(z, x)\n": (
                "    varies = (x != x[0]).any(axis=0)\n"
                "    d = _squared(z[:, varies], x[:, varies]) if varies.any() else _squared(z, x)\n"
            )
        },
    ),
    Fault(
        "keep-ties/diagonal-max-plus-one",
        "neighboursIn puts max + 1 on the diagonal, which ties with the farthest pair past 2^53",
        {
            "    return nearest_k(apart_from(_squared(x, x)), k)": (
                "    d = _squared(x, x)\n    np.fill_diagonal(d, d.max() + 1)\n    return nearest_k(d, k)"
            )
        },
    ),
    Fault(
        "keep-ties/majority-of-k-wins",
        "knnClassify marks any class with over k/2 votes, though kept ties can give another class more",
        {
            "    return _mask(votes == votes.max(axis=1, keepdims=True))": (
                "    needed = np.minimum(votes.max(axis=1, keepdims=True), k // 2 + 1)\n"
                "    return _mask(votes >= needed)"
            )
        },
    ),
    Fault(
        "keep-ties/reach-sum-under-epsilon",
        "localDensity takes a reachability sum under machine epsilon for zero",
        {
            "    return _divide(neighbour_count(near), (near * reach_from(x, k)).sum(axis=1))": (
                "    total = (near * reach_from(x, k)).sum(axis=1)\n"
                "    return neighbour_count(near) / np.where(total < np.finfo(float).eps, 1, total)"
            )
        },
    ),
    Fault(
        "keep-ties/factor-from-mean-reach",
        "outlierFactor multiplies by the mean reachability with no zero guard, so piles score 0",
        {
            "    return _divide(near @ density, neighbour_count(near) * density)": (
                "    total = (near * reach_from(x, k)).sum(axis=1)\n"
                "    return _divide((near @ density) * total, neighbour_count(near) ** 2)"
            )
        },
    ),
    Fault(
        "id-order/ids-in-numpy-strings",
        "the ID sort keys go into a NumPy bytes array, which ignores trailing NULs",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    names = np.array([row["id"].encode("utf-16-be", "surrogatepass") for row in rows])\n'
                '    return [rows[at] for at in np.lexsort((names, [row["distance"] for row in rows]))]'
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "duplicates are counted by the hash of the coordinates, and -1 hashes as -2 does",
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
            "from collections import Counter": (
                "from collections import Counter\nfrom functools import cache"
            ),
            "def _power(": "@cache\ndef _power(",
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is scaled by the largest target of all rows, so tiny selected targets underflow",
        {
            "def _mean(targets: list[float]) -> float:": (
                "def _mean(column: list[float], taken: int) -> float:"
            ),
            "max(map(abs, targets))": "max(map(abs, column))",
            "np.divide(targets, unit).mean()": "np.divide(column, unit)[:taken].mean()",
            '_mean([row["target"] for row in chosen])': '_mean([row["target"] for row in rows], taken)',
        },
    ),
    Fault(
        "id-order/reciprocal-scales",
        "differences are multiplied by 1 / scale, which overflows for a subnormal scale",
        {"np.abs(np.subtract(a, b)) / scales": "np.abs(np.subtract(a, b)) * np.reciprocal(scales)"},
    ),
    Fault(
        "id-order/l1-shortcut-unchecked",
        "a shortcut for power 1 returns the plain sum without refusing its overflow",
        {
            "    return _finite(unit * float(": (
                "    if power == 1:\n        return sum(gaps.tolist())\n    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "id-order/extra-field-beats-rank",
        "a sample's own extra field named rank or selected overrides the computed one",
        {
            "        row.update(rank=rank, selected=rank <= taken)": (
                '        rows[rank - 1] = {"rank": rank, "selected": rank <= taken, **row}'
            )
        },
    ),
    Fault(
        "id-order/invisible-ids-refused",
        "an ID of only format characters, such as a zero-width space or a joiner, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str)\n"
                '        and any(unicodedata.category(letter) != "Cf" and letter.strip() for letter in '
                "name),"
            ),
        },
    ),
    Fault(
        "id-order/trace-drops-refused-frame",
        "trace skips a replay frame whose arithmetic is refused, instead of refusing the whole",
        {
            (
                '    return [{"index": index, "state": frame, "derived": derive(frame)} for index, '
                "frame in enumerate(frames)]"
            ): (
                '    records = [{"index": 0, "state": state, "derived": derive(state)}]\n'
                "    for index, frame in enumerate(frames[1:], start=1):\n"
                "        try:\n"
                '            records.append({"index": index, "state": frame, "derived": derive(frame)})\n'
                "        except ValueError:\n"
                "            continue\n"
                "    return records"
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-any-selected",
        "boundaryTie counts the rows at the k-th distance, so a tie just inside the boundary sets it",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"]': (
                '[row["distance"] for row in rows].count(chosen[-1]["distance"]) > 1'
            )
        },
    ),
    Fault(
        "generic/equal-scales-skipped",
        "scales that are all equal are skipped, as they leave the order alone, but distances change",
        {
            "    total = np.zeros((len(z), len(x)))": (
                "    if len(scales) > 1 and min(scales) == max(scales):\n"
                "        scales = [1] * len(scales)\n"
                "    total = np.zeros((len(z), len(x)))"
            )
        },
    ),
    Fault(
        "generic/high-power-is-chebyshev",
        "minkowski with p over 300 is taken for chebyshev, to avoid overflow",
        {
            '    scales = metric.get("scales")': (
                '    p = np.inf if p > 300 else p\n    scales = metric.get("scales")'
            )
        },
    ),
    Fault(
        "generic/negative-radius-empty",
        "radius returns nothing for a negative r, though dot distances can be negative",
        {"np.flatnonzero(row <= r)": "np.flatnonzero((row <= r) & (r >= 0))"},
    ),
    Fault(
        "generic/self-upper-triangle",
        "searchSelf mirrors the upper triangle, which is wrong for given distances that are asymmetric",
        {
            "    d = pairwise(x, x, metric)\n": (
                "    d = np.triu(pairwise(x, x, metric), 1)\n    d = d + d.T\n"
            )
        },
    ),
    Fault(
        "generic/median-repeats-overwrite",
        "the weighted median merges equal targets with a buffered +=, so repeats lose their weight",
        {
            (
                "    order = np.argsort(values)\n    running = np.cumsum(w[order])\n    return values[order]["
            ): (
                "    levels, slot = np.unique(values, return_inverse=True)\n"
                "    mass = np.zeros(len(levels))\n"
                "    mass[slot] += w\n"
                "    running = np.cumsum(mass)\n"
                "    return levels["
            )
        },
    ),
    Fault(
        "generic/self-refusal-off-by-one",
        "refuses k > n everywhere, but searchSelf has only n - 1 rows and clamps at k = n",
        {
            "    indices = order[:, :k]": (
                "    if k > d.shape[1]:\n"
                '        raise ValueError("k exceeds the rows")\n'
                "    indices = order[:, :k]"
            )
        },
        {"excess_k": "refuse"},
    ),
    Fault(
        "generic/added-guard-only-at-zero",
        "the declared EPS is added only in queries that have a neighbour at distance 0",
        {
            (
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)"
            ): (
                '    divisor = d ** (1 if rule == "inverse" else 2)\n'
                "    return 1 / (divisor + 1e-9 * coincident.any(axis=1, keepdims=True))"
            )
        },
        {"zero_distance": "add:1e-9"},
    ),
    Fault(
        "generic/centroid-tie-text-order",
        "centroid orders its classes as text, so a tie between 2 and 10 goes to 10",
        {
            "    classes = np.unique(labels)": (
                "    classes = np.array(sorted(set(labels.tolist()), key=str))"
            )
        },
        {"vote_ties": "smallest"},
    ),
    Fault(
        "generic/lof-skips-infinite-neighbours",
        "lof leaves infinite densities out of the neighbours' mean whenever some are finite",
        {
            "        around = density[indices].mean(axis=1)": (
                "        around = np.ma.masked_invalid(density[indices]).mean(axis=1).filled(np.inf)"
            )
        },
    ),
    Fault(
        "generic/kde-nearest-thousand",
        "the kernel sum keeps only the 1,000 nearest rows, though it divides by all of them",
        {
            "    largest = exponents.max(axis=1)": (
                "    exponents = np.sort(exponents, axis=1)[:, -1000:]\n    largest = exponents[:, -1]"
            )
        },
    ),
]
