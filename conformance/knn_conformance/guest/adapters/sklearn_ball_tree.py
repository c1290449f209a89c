"""scikit-learn's ball tree. Its nearest centroid never uses a tree, so that is not here."""

from sklearn_estimators import BALL_TREE_METRICS, CONVENTIONS, KERNELS, Estimators

KNNCHECK = {
    **CONVENTIONS,
    "arithmetic": "wide",  # It prunes by distances to the centres of balls, however far away those are.
    "metrics": BALL_TREE_METRICS,
    "kernels": KERNELS,
    "scales": True,
}

_estimators = Estimators("ball_tree")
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
kde = _estimators.kde
log_kde = _estimators.log_kde
density = _estimators.density
