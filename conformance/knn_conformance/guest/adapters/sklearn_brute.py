"""scikit-learn's brute-force search. Its kernel density always uses a tree, so that is not here."""

from sklearn_estimators import BRUTE_METRICS, CONVENTIONS, Estimators

KNNCHECK = {
    **CONVENTIONS,
    "arithmetic": "expanded",
    "metrics": BRUTE_METRICS,
    "scales": True,
}

_estimators = Estimators("brute")
search = _estimators.search
search_self = _estimators.search_self
radius = _estimators.radius
classify = _estimators.classify
shares = _estimators.shares
regress = _estimators.regress
radius_classify = _estimators.radius_classify
radius_regress = _estimators.radius_regress
lof = _estimators.lof
novelty = _estimators.novelty
centroid = _estimators.centroid
