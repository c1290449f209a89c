"""A run that stops at its first failure names a mechanism only if further calls bear it out."""

import numpy as np
import pytest

from knn_conformance.corpus.tailored.choosing import case_named
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.runner import declaration_of, run_cases
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def mechanism(name, functions, **declared):
    candidate = InProcess(functions | {"KNNCHECK": {"profile": "generic", **declared}})
    run = run_cases(candidate, declaration_of(candidate), [case_named(name)])
    (finding,) = diagnose(run, candidate).findings
    return finding.how and finding.how.code


def test_a_mistake_that_matches_one_vote_by_chance_is_not_named():
    def radius_classify(z, x, labels, r, metric, weights):
        """One query on a row makes the others vote uniformly."""
        d, classes = np.abs(z - x.T), np.unique(labels)
        w = np.where((d == 0).any(axis=1, keepdims=True), d == 0, (d <= r) / (d if d.all() else 1))
        return [classes[(row @ (labels[:, None] == classes)).argmax()] if row.any() else None for row in w]

    name = "radiusClassify-euclidean-w_inverse-d1-n16-q32-k10-line-among-0"
    assert mechanism(name, {"radius_classify": radius_classify}, weights="inverse") is None


def test_a_mistake_that_further_calls_bear_out_is_named():
    def search(z, x, k, metric):
        d = np.abs(z[:, None] - x).sum(axis=2) / (np.abs(z[:, None] + x).sum(axis=2) + 1e-6)
        return {"indices": np.argsort(d, axis=1)[:, :k], "distances": np.sort(d, axis=1)[:, :k]}

    name = "search-braycurtis-d3-n9-q3-k2-uniform-among-0"
    assert mechanism(name, {"search": search}, metrics="braycurtis") == "braycurtis-epsilon-added"
