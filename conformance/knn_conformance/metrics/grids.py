"""Where rows lie on a coarse enough binary grid, float64 is exact and settles ties by itself."""

from knn_conformance.metrics.numeric import Array, Doubles, Mask, np


def exact_bits(dimensions: int) -> int:
    """Whole numbers of this many bits have exact inner products."""
    return (53 - dimensions.bit_length()) // 2


def on_grid(rows: Doubles, exponents: Array) -> Mask:
    """Which entries are whole multiples of 2 ** their row's exponent."""
    steps = np.ldexp(1.0, exponents)[:, None]
    multiples = rows * (1 / steps)
    np.rint(multiples, out=multiples)
    multiples *= steps
    return np.asarray(multiples == rows)


def has_few_bits(rows: Doubles) -> Mask:
    """Which rows have exact inner products with each other."""
    return _within_bits(rows, np.abs(rows).max(axis=1), exact_bits(rows.shape[1]))


def share_a_grid(z: Doubles, x: Doubles) -> Mask:
    """For each query and each row, whether their differences too have exact inner products."""
    largest, bits = np.array([max(np.abs(z).max(), np.abs(x).max())]), exact_bits(z.shape[1]) - 1
    return _within_bits(z, largest, bits)[:, None] & _within_bits(x, largest, bits)


def _within_bits(rows: Doubles, largest: Array, bits: int) -> Mask:
    _, exponents = np.frexp(largest)
    return np.asarray((np.abs(exponents) < 400) & on_grid(rows, exponents - bits).all(axis=1))
