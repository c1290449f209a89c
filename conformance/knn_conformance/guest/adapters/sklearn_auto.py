"""scikit-learn's neighbour estimators, left to choose their own algorithm."""

from sklearn_estimators import BRUTE_METRICS, CONVENTIONS, KERNELS, Estimators

KNNCHECK = {
    **CONVENTIONS,
    "arithmetic": "expanded",  # It turns to brute force on few rows, many features or a large k.
    "metrics": BRUTE_METRICS,
    "kernels": KERNELS,
    "scales": True,
}

_estimators = Estimators("auto")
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
kde = _estimators.kde
log_kde = _estimators.log_kde
density = _estimators.density
