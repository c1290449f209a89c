"""scikit-learn's k-d tree, which takes no Minkowski weights. Its nearest centroid never uses a tree."""

from sklearn_estimators import CONVENTIONS, KD_TREE_METRICS, KERNELS, Estimators

KNNCHECK = {**CONVENTIONS, "metrics": KD_TREE_METRICS, "kernels": KERNELS}

_estimators = Estimators("kd_tree")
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
