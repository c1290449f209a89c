"""Faults of earlier releases of real libraries, imitated. The stored cases find each, and pass its repair."""

import numpy as np
import pytest

from support.in_process import InProcess
from support.sampling import failures, sampled_run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def nearest(d, k):
    rows = np.argsort(d, axis=1, kind="stable")[:, :k]
    return {"indices": rows, "distances": np.take_along_axis(d, rows, axis=1)}


def euclidean(z, x):
    return np.linalg.norm(z[:, None].astype(float) - x, axis=2)


def jaccard_in_inverted_lists(is_faulty):
    """FAISS 1.14.3 kept similarities in a heap made for distances, which none of them could enter."""

    def search(z, x, k, metric):
        found = nearest((z[:, None] != x).sum(axis=2) / np.maximum(z[:, None], x).sum(axis=2).clip(1), k)
        return {"indices": np.full_like(found["indices"], -1)} if is_faulty else found

    return {"metrics": "jaccard"}, search


def arcs_by_their_cosines(is_faulty):
    """geokdbush 1.1.0 ranked by the law of cosines, and 2.0.1 by the haversine. Neither gives distances."""

    def search(z, x, k, metric):
        up, east = z[:, :1], z[:, 1:] - x[:, 1]
        widths = np.cos(up) * np.cos(x[:, 0])
        arcs = np.arccos(np.clip(np.sin(up) * np.sin(x[:, 0]) + widths * np.cos(east), -1, 1))
        haversines = np.sin((up - x[:, 0]) / 2) ** 2 + widths * np.sin(east / 2) ** 2
        return {"indices": nearest(arcs if is_faulty else haversines, k)["indices"]}

    return {"metrics": "haversine"}, search


def bits_counted_by_inner_product(is_faulty):
    """FAISS 1.15.0 took a quarter of the score of two rows of ±1, which suits only a squared distance."""

    def search(z, x, k, metric):
        bits = x.shape[1]
        found = nearest(-(2 * z - 1) @ (2 * x - 1).T, k)
        counts = np.round(-found["distances"] / 4) if is_faulty else (bits + found["distances"]) / 2
        return found | {"distances": counts / bits}

    return {"metrics": "hamming", "values": "bits"}, search


def means_in_the_type_of_the_targets(is_faulty):
    """scikit-learn 1.9.1 makes the NaN for a query with no row in range in the targets' type."""

    def radius_regress(z, x, y, r, metric, weights, average):
        nothing = np.array(np.nan).astype(y.dtype if is_faulty else float)
        return [y[inside].mean() if inside.any() else nothing.item() for inside in euclidean(z, x) <= r]

    return {}, radius_regress


def sorting_only_in_trees(is_faulty):
    """scikit-learn 0.23.2 ignored `sort_results` in the brute force that it chose for very few rows."""

    def radius(z, x, r, metric):
        d = euclidean(z, x)
        orders = np.argsort(d * (len(x) > 11 or not is_faulty), axis=1, kind="stable")
        return {"indices": [order[each[order] <= r] for each, order in zip(d, orders, strict=True)]}

    return {"radius_order": "nearest"}, radius


def run_of(imitation, is_faulty):
    keys, function = imitation(is_faulty)
    declared = {"profile": "generic", "max_rows": 40} | keys
    return sampled_run(InProcess({"KNNCHECK": declared, function.__name__: function}), 1, None)


@pytest.mark.parametrize(
    ("imitation", "complaint"),
    [
        (jaccard_in_inverted_lists, "-1"),
        (arcs_by_their_cosines, "indices[0] should be [1], not [0]"),
        (bits_counted_by_inner_product, "distances[0][0] should be"),
        (means_in_the_type_of_the_targets, "should be null or NaN"),
        (sorting_only_in_trees, "should be nearest first"),
    ],
)
def test_the_fault_is_found_and_its_repair_passes(imitation, complaint):
    assert any(complaint in each.detail for each in run_of(imitation, is_faulty=True).failures)
    repaired = run_of(imitation, is_faulty=False)
    assert failures(repaired.outcomes) == []
    assert sum(each.verdict.is_right for each in repaired.outcomes) >= 3
