"""Weighted densities under any kernel, in the manner of each style's Gaussian one.

Each takes (total, squared distances, h, dimensions, the kernel's name, sample weights).
"""

import math

import numpy as np

from correct import styles


def _log_volume(kernel, p):
    ball = p / 2 * math.log(math.pi) - math.lgamma(p / 2 + 1)
    return {
        "gaussian": p / 2 * math.log(2 * math.pi),
        "tophat": ball,
        "epanechnikov": ball + math.log(2 / (p + 2)),
        "exponential": ball + math.lgamma(p + 1),
        "linear": ball - math.log(p + 1),
    }[kernel]


def as_written(total, squares, h, p, kernel, weights):
    """Its tophat counts a row on the edge."""
    t = np.sqrt(squares) / h
    kernels = {
        "gaussian": lambda: np.exp(-squares / (2 * h * h)),
        "tophat": lambda: t <= 1,
        "epanechnikov": lambda: np.maximum(1 - t * t, 0),
        "exponential": lambda: np.exp(-t),
        "linear": lambda: np.maximum(1 - t, 0),
    }[kernel]()
    return total(kernels * weights) / (total(weights) * math.exp(_log_volume(kernel, p)) * h**p)


def _log_kernels(squares, h, kernel):
    d = np.sqrt(squares)
    return {
        "gaussian": lambda: -0.5 * (d / h) ** 2,
        "tophat": lambda: np.where(squares < h * h, 0 * d, -np.inf),
        "epanechnikov": lambda: np.log(np.maximum((h * h - squares) / (h * h), 0)),
        "exponential": lambda: d * (-1 / h),
        "linear": lambda: np.log(np.maximum((h - d) / h, 0)),
    }[kernel]()


def log_add_exp(total, squares, h, p, kernel, weights):
    log_sum = np.logaddexp.reduce(_log_kernels(squares, h, kernel) + np.log(weights))
    return np.exp(log_sum - np.log(total(weights)) - p * np.log(h) - _log_volume(kernel, p))


def normalised_first(total, squares, h, p, kernel, weights):
    logarithms = _log_kernels(squares, h, kernel) - (p * np.log(h) + _log_volume(kernel, p))
    return total(np.exp(logarithms + np.log(weights / total(weights))))


ESTIMATES = {
    styles.as_written: as_written,
    styles.log_sum_exp: normalised_first,
    styles.log_add_exp: log_add_exp,
}
