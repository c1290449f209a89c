"""Pieces that several faults are made of."""

import numpy as np

EPSILON = np.finfo(float).eps


def singles(values):
    return values.astype(np.float32).astype(float)


def expanded(z, x):
    z, x = z.astype(float), x.astype(float)
    return np.maximum((z * z).sum(axis=1)[:, None] + (x * x).sum(axis=1) - 2 * z @ x.T, 0)


def places(d):
    """Each entry's place in its sorted row, with ties in the order of the row."""
    return np.argsort(np.argsort(d, axis=-1, kind="stable"), axis=-1)


def blocks(values, size, axis=0):
    return np.split(values, range(size, values.shape[axis], size), axis=axis)


def varying(rows):
    """The columns that are not constant, or all if none varies."""
    varies = np.ptp(rows, axis=0) > 0
    return varies if varies.any() else ~varies


def radix_keys(d):
    """Integers in the order of the doubles' bits."""
    bits = np.ascontiguousarray(d, dtype=float).view(np.int64)
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def in_memory_order(array):
    return array.ravel(order="K").reshape(array.shape)


def column_moments(x):
    return x.shape, x.sum(axis=0).tobytes(), (x * x).sum(axis=0).tobytes()


def without_scales(metric):
    return {key: value for key, value in metric.items() if key != "scales"}
