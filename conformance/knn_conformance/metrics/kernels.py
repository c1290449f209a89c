"""The reference's density kernels, on arrays."""

import math
from collections.abc import Callable
from typing import NamedTuple

from knn_conformance.metrics.numeric import Array, np
from knn_reference.density import KERNELS


class PlainKernel(NamedTuple):
    shape: Callable[[Array], Array]
    """The reference's, on arrays."""
    normaliser: str
    """As a report writes it. V is the volume of the unit ball."""


PLAIN_KERNELS = {
    "gaussian": PlainKernel(lambda s: s / 2, "(2 pi h^2)^({p}/2)"),
    "tophat": PlainKernel(lambda s: np.ones_like(s), "V h^{p}"),
    "epanechnikov": PlainKernel(lambda s: 1 - s, "V h^{p} 2/({p} + 2)"),
    "exponential": PlainKernel(lambda s: np.sqrt(s), "V h^{p} {p}!"),
    "linear": PlainKernel(lambda s: 1 - np.sqrt(s), "V h^{p} / ({p} + 1)"),
}


def log_kernels(name: str, s: Array) -> Array:
    """Of squared distances over h²."""
    shape = PLAIN_KERNELS[name].shape(s)
    return (
        np.log(shape, out=np.full_like(s, -np.inf), where=(s < 1) & (shape > 0))
        if KERNELS[name].is_compact
        else -shape
    )


def log_volume(name: str, dimensions: int) -> float:
    factor, turns = KERNELS[name].volume(dimensions)
    return math.log(factor.numerator) - math.log(factor.denominator) + float(turns) * math.log(math.tau)
