"""Faults written from the specifications alone, without sight of the corpus."""

from faults.fault import Fault

FAULTS = [
    Fault(
        "keep-ties/constant-columns-skipped",
        "columns that are constant over the training rows are skipped, since they cannot change the order",
        {
            "        total += np.subtract.outer(": (
                "        if len(x_column) > 2 and np.ptp(x_column) == 0:\n"
                "            continue\n"
                "        total += np.subtract.outer("
            )
        },
    ),
    Fault(
        "keep-ties/majority-of-k-wins",
        "knnClassify also marks any class with more than k/2 votes, though ties can enlarge the electorate",
        {
            "_mask(votes == votes.max(axis=1, keepdims=True))": (
                "_mask((votes > k / 2) | (votes == votes.max(axis=1, keepdims=True)))"
            )
        },
    ),
    Fault(
        "keep-ties/targets-centred-globally",
        "knnRegress centres on the mean of all targets, so a huge unselected target wipes out the answer",
        {
            "    return _divide(near @ y, neighbour_count(near))": (
                "    count, centre = neighbour_count(near), y.mean()\n"
                "    return _divide(near @ (y - centre), count) + centre * (count > 0)"
            )
        },
    ),
    Fault(
        "keep-ties/ties-within-shortlist",
        "neighboursOf looks for ties only in a shortlist of the nearest max(8k, 512) rows",
        {
            "    return nearest_k(_squared(z, x), k)": (
                "    d = _squared(z, x)\n"
                "    short = np.argsort(d, axis=1, kind='stable')[:, :max(8 * k, 512)]\n"
                "    near = np.zeros(d.shape)\n"
                "    np.put_along_axis(near, short, nearest_k(np.take_along_axis(d, short, 1), k), 1)\n"
                "    return near"
            )
        },
    ),
    Fault(
        "keep-ties/k-distance-cached-by-moments",
        "kDistance reuses the last result when k, shape and column moments match, as for reordered rows",
        {
            "def k_distance(x: Array, k: int) -> Array:\n": (
                "_LAST = {}\n"
                "\n"
                "\n"
                "def k_distance(x: Array, k: int) -> Array:\n"
                "    key = (k, x.shape, tuple(x.sum(axis=0)), tuple((x * x).sum(axis=0)))\n"
                "    if _LAST.get('key') != key:\n"
                "        _LAST.update(key=key, value=_k_distance(x, k))\n"
                "    return _LAST['value'].copy()\n"
                "\n"
                "\n"
                "def _k_distance(x: Array, k: int) -> Array:\n"
            )
        },
    ),
    Fault(
        "keep-ties/rank-by-bit-pattern",
        "rowBelow sorts order-preserving integer keys of the doubles, which puts -0 strictly below 0",
        {
            "    return np.array([np.searchsorted(np.sort(row), row) for row in d])": (
                "    bits = np.ascontiguousarray(d, dtype=float).view(np.int64)\n"
                "    keys = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)\n"
                "    return np.array([np.searchsorted(np.sort(row), row) for row in keys])"
            )
        },
    ),
    Fault(
        "keep-ties/exact-hit-shortcut",
        "knnWeighted uses only exact hits when there are any, dropping rows at or near the floor",
        {
            "    weights = knn_closeness(z, x, k)\n": (
                "    weights = knn_closeness(z, x, k)\n"
                "    hits = _squared(z, x) == 0\n"
                "    weights = np.where(hits.any(axis=1, keepdims=True), weights * hits, weights)\n"
            )
        },
    ),
    Fault(
        "keep-ties/density-mean-of-block-means",
        "kernelDensity averages the means of blocks of 1,024 rows, overweighting a short last block",
        {
            "    return _divide(bumps.sum(axis=1), count * np.power(": (
                "    means = [bumps[:, at:at + 1024].mean(axis=1) for at in range(0, count, 1024)]\n"
                "    return _divide(np.mean(means, axis=0), np.power("
            )
        },
    ),
    Fault(
        "keep-ties/factor-divisor-floored",
        "outlierFactor floors its divisor at machine epsilon, which bites on widely spread points",
        {
            "_divide(near @ density, neighbour_count(near) * density)": (
                "near @ density / np.maximum(neighbour_count(near) * density, np.finfo(float).eps)"
            )
        },
    ),
    Fault(
        "keep-ties/centroid-of-distinct-rows",
        "centroidPredict drops repeated (point, label) rows before it takes the class means",
        {
            "    centroids = _divide(g.T": (
                "    _, distinct = np.unique(np.hstack([x, g]), axis=0, return_index=True)\n"
                "    x, g = x[np.sort(distinct)], g[np.sort(distinct)]\n"
                "    centroids = _divide(g.T"
            )
        },
    ),
    Fault(
        "id-order/duplicates-by-hash",
        "coincident samples are counted by hash of the coordinates, and hash(-1.0) equals hash(-2.0)",
        {
            'Counter((row["x"], row["y"]) for row in rows)': (
                'Counter(hash((row["x"], row["y"])) for row in rows)'
            ),
            'occupants[row["x"], row["y"]]': 'occupants[hash((row["x"], row["y"]))]',
        },
    ),
    Fault(
        "id-order/lexsort-drops-trailing-nul",
        "ID keys go through a NumPy bytes array, which cannot tell an ID from itself plus U+0000",
        {
            (
                '    return sorted(rows, key=lambda row: (row["distance"], row["id"].encode('
                '"utf-16-be", "surrogatepass")))'
            ): (
                '    keys = np.array([row["id"].encode("utf-16-be", "surrogatepass") for row in rows])\n'
                '    return [rows[at] for at in np.lexsort((keys, [row["distance"] for row in rows]))]'
            )
        },
    ),
    Fault(
        "id-order/mean-unit-from-all-rows",
        "the mean is rescaled by the largest target of all rows, so small selected targets underflow",
        {
            "def _mean(targets: list[float])": "def _mean(targets: list[float], pool: list[float])",
            "max(map(abs, targets))": "max(map(abs, pool))",
            '_mean([row["target"] for row in chosen])': (
                '_mean([r["target"] for r in chosen], [r["target"] for r in rows])'
            ),
        },
    ),
    Fault(
        "id-order/validation-memoised",
        "the check of metric and p is memoised, so p = true passes once p = 1.0 has been seen",
        {
            "from collections import Counter\n": (
                "from collections import Counter\nfrom functools import lru_cache\n"
            ),
            "def _power(": "@lru_cache(maxsize=None)\ndef _power(",
        },
    ),
    Fault(
        "id-order/invisible-ids-blank",
        "an ID made only of format characters, such as U+200B or U+00AD, is refused as blank",
        {
            "import math\n": "import math\nimport unicodedata\n",
            "isinstance(name, str) and name.strip(),": (
                "isinstance(name, str)\n"
                "             and any(not c.isspace() and unicodedata.category(c) != 'Cf' for c in name),"
            ),
        },
    ),
    Fault(
        "id-order/largest-before-scaling",
        "differences are normalised before the scales apply, so a tiny one with a tiny scale is lost",
        {
            "        gaps = np.abs(np.subtract(a, b)) / scales\n": (
                "        gaps = np.abs(np.subtract(a, b))\n"
                "        widest = max(_finite(float(gaps.max()), 'a difference'), 1.0)\n"
                "        gaps = gaps / widest / scales * widest\n"
            )
        },
    ),
    Fault(
        "id-order/trace-keeps-query-y-when-x-matches",
        "trace reuses the given state for a stop whose x equals the query's, without comparing y",
        {
            '*({**state, "query": query} for query in TRACE_QUERIES)]': (
                "*(\n"
                '        state if query["x"] == here else {**state, "query": query}\n'
                "        for query in TRACE_QUERIES)]"
            ),
            "    frames = [state,": (
                '    here, = _fields(state.get("query"), "the query", "x")\n    frames = [state,'
            ),
        },
    ),
    Fault(
        "id-order/extra-fields-override-flags",
        "rank and selected are only filled in when absent, so rows fed back as samples keep stale ones",
        {
            "        row.update(rank=rank, selected=rank <= taken)": (
                '        row.update({"rank": rank, "selected": rank <= taken, **row})'
            )
        },
    ),
    Fault(
        "id-order/boundary-tie-needs-distinct-points",
        "boundaryTie is false when the two rows coincide, as that is reported under duplicateIds",
        {
            'rows[taken - 1]["distance"] == rows[taken]["distance"],': (
                'rows[taken - 1]["distance"] == rows[taken]["distance"]\n'
                '        and (rows[taken]["distance"] == 0\n'
                '             or any(rows[taken - 1][axis] != rows[taken][axis] for axis in "xy")),'
            )
        },
    ),
    Fault(
        "id-order/overflow-bound-too-cautious",
        "distance refuses when the bound unit * n^(1/q) overflows, though the distance itself fits",
        {
            "    return _finite(unit * float(": (
                '    _finite(unit * int(np.count_nonzero(gaps)) ** (1 / power), "the distance")\n'
                "    return _finite(unit * float("
            )
        },
    ),
    Fault(
        "generic/radius-box-prefilter",
        "radius first discards rows outside a box of half-width r, too tight for sqeuclidean with r < 1",
        {
            "    indices = [np.flatnonzero(row <= r) for row in d]": (
                '    if metric["name"] in POWERS:\n'
                '        d = np.where(pairwise(z, x, {**metric, "name": "chebyshev"}) <= r, d, np.inf)\n'
                "    indices = [np.flatnonzero(row <= r) for row in d]"
            )
        },
    ),
    Fault(
        "generic/lof-reads-given-matrix-transposed",
        "lof takes reachability from d(j, i), not d(i, j), which differs for an asymmetric given matrix",
        {
            "np.maximum(d, d[:, -1][indices])": (
                "np.maximum(pairwise(x, x, metric)[indices, np.arange(len(x))[:, None]], d[:, -1][indices])"
            )
        },
    ),
    Fault(
        "generic/cosine-length-floor",
        "cosine floors each vector's length at 1e-12, so very short vectors look orthogonal to everything",
        {
            "np.outer(np.linalg.norm(z, axis=1), np.linalg.norm(x, axis=1))": (
                "np.outer(*(np.maximum(np.linalg.norm(v, axis=1), 1e-12) for v in (z, x)))"
            )
        },
    ),
    Fault(
        "generic/hamming-byte-counter",
        "hamming counts differing coordinates in a byte, which wraps from 256 differences",
        {"(x != query).mean(axis=1)": "(x != query).sum(axis=1, dtype=np.uint8) / x.shape[1]"},
    ),
    Fault(
        "generic/uniform-scales-dropped",
        "classify, shares and regress drop scales that are all equal, though the weight guard is absolute",
        {
            "def _weights(d: Array, rule: str) -> Array:": (
                "def _plain(metric):\n"
                '    scales = metric.get("scales")\n'
                '    return {**metric, "scales": None} if scales and len(set(scales)) == 1 else metric\n'
                "\n"
                "\n"
                "def _weights(d: Array, rule: str) -> Array:"
            ),
            (
                "    coincident = d == 0\n"
                '    inverse = 1 / np.where(coincident, 1, d) ** (1 if rule == "inverse" else 2)\n'
                "    return np.where(coincident.any(axis=1, keepdims=True), coincident, inverse)"
            ): ('    return 1 / (d ** (1 if rule == "inverse" else 2) + 1e-6)'),
            "search(z, x, k, metric)\n    w, voters": "search(z, x, k, _plain(metric))\n    w, voters",
            "search(z, x, k, metric)\n    w, values": "search(z, x, k, _plain(metric))\n    w, values",
        },
        {"zero_distance": "add:1e-6"},
    ),
    Fault(
        "generic/median-merges-equal-targets",
        "the weighted median keys weights by target, so of equal targets only the last weight counts",
        {
            "    order = np.argsort(values)\n": (
                "    table = {value: weight for value, weight in zip(values, w) if weight > 0}\n"
                "    values, w = np.array(list(table)), np.array(list(table.values()))\n"
                "    order = np.argsort(values)\n"
            )
        },
    ),
    Fault(
        "generic/shares-rounded-before-vote",
        "classify rounds shares to six places to steady ties, so a narrow winner loses to a smaller label",
        {
            "shares(z, x, labels, k, metric, weights).argmax(axis=1)": (
                "shares(z, x, labels, k, metric, weights).round(6).argmax(axis=1)"
            )
        },
    ),
    Fault(
        "generic/centroid-members-by-isclose",
        "centroid picks class members with isclose, which merges consecutive labels above 100,000",
        {"x[labels == label].mean(": "x[np.isclose(labels, label)].mean("},
    ),
    Fault(
        "generic/large-power-is-chebyshev",
        "minkowski with p above 256 is computed as chebyshev to avoid overflow",
        {
            '    scales = metric.get("scales") or': (
                '    p = np.inf if p > 256 else p\n    scales = metric.get("scales") or'
            )
        },
    ),
    Fault(
        "generic/kde-drops-small-terms",
        "logKde and kde skip kernels below a millionth of the largest, however many of them there are",
        {
            "    log_mean = largest +": (
                "    exponents = np.where(exponents < largest[:, None] + np.log(1e-6), -np.inf, "
                "exponents)\n"
                "    log_mean = largest +"
            )
        },
    ),
]
