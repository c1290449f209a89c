"""Values of the radius predictions, several outputs, novelty and density that can be worked out by hand."""

import math
from fractions import Fraction

import pytest

from knn_reference import MalformedInput, generic
from knn_reference.density import KERNELS

LINE = [[0], [3], [4], [20]]


def test_a_query_with_no_row_in_range_has_no_prediction():
    z = [[1], [12], [24]]
    assert generic.radius_classify(z, LINE, [7, 3, 3, 10], 4) == [3, None, 10]
    assert generic.radius_classify(z, LINE, [7, 3, 3, 10], 4, weights="inverse") == [7, None, 10]
    assert generic.radius_regress(z, LINE, [4, 1, 16, 9], 4) == [7, None, 9]
    assert generic.radius_regress([[9]], [[0], [1]], [4, 6], 1) == [None]


def test_each_output_is_averaged_by_itself():
    y = [[4, 80], [1, 10], [16, 20], [9, 50]]
    assert generic.regress([[1]], LINE, y, 3) == [[7, Fraction(110, 3)]]
    assert generic.regress([[1]], LINE, y, 3, average="median") == [[4, 20]]
    assert generic.radius_regress([[1], [12]], LINE, [row[:1] for row in y], 4) == [[7], None]


def test_a_new_point_does_not_join_the_rows():
    # Row 3 has the density 1/4, and the queries reach it at 4, 4 and 10.
    assert generic.novelty([[7], [6], [17]], [[0], [1], [3], [7]], 1) == [1, 1, Fraction(5, 2)]
    assert generic.novelty([[0], [-2]], [[0], [0], [5]], 1) == [1, math.inf]
    assert generic.novelty([[-2]], [[0], [0], [5]], 1, lof_duplicates="add:0.5") == [5]


@pytest.mark.parametrize(
    ("kernel", "on_a_line", "in_the_plane"),
    [
        ("gaussian", math.exp(-1 / 8) / math.sqrt(8 * math.pi), math.exp(-1 / 8) / (8 * math.pi)),
        ("tophat", 1 / 4, 1 / (4 * math.pi)),
        ("epanechnikov", 9 / 32, 3 / (8 * math.pi)),
        ("exponential", math.exp(-1 / 2) / 4, math.exp(-1 / 2) / (8 * math.pi)),
        ("linear", 1 / 4, 3 / (8 * math.pi)),
    ],
)
def test_a_kernel_at_half_its_bandwidth(kernel, on_a_line, in_the_plane):
    got = [float(generic.density([z], [[0] * len(z)], 2, kernel)[0]) for z in ([1], [0, 1])]
    assert got == pytest.approx([on_a_line, in_the_plane], rel=1e-15)


@pytest.mark.parametrize("p", [3, 4, 7])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_integrates_to_one(kernel, p):
    """By the midpoint rule over shells, whose area comes from the gamma function."""
    step = 1 / 64 if KERNELS[kernel].is_compact else 1 / 2
    radii = [(place + 0.5) * step for place in range(64)]
    values = generic.density([[r] + [0] * (p - 1) for r in radii], [[0] * p], 1, kernel)
    area = 2 * math.pi ** (p / 2) / math.gamma(p / 2)
    shells = (float(value) * area * r ** (p - 1) * step for value, r in zip(values, radii, strict=True))
    assert sum(shells) == pytest.approx(1, rel=2e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_weight_counts_as_so_many_copies(kernel):
    weighted = generic.density([[0.5]], [[0], [1], [2]], 2, kernel, [0.25, 0, 0.75])
    assert float(weighted[0]) == float(generic.density([[0.5]], [[0], [2], [2], [2]], 2, kernel)[0])


def test_the_tophat_leaves_out_its_edge():
    assert generic.density([[0]], [[1], [0.5]], 1, "tophat") == [Fraction(1, 4)]


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (generic.density, ([[0]], [[1], [2]], 1, "box"), "kernel must be one of"),
        (generic.density, ([[0]], [[1], [2]], 1, "linear", [1]), "sampleWeights has 1 entries, but x has 2"),
        (
            generic.density,
            ([[0]], [[1], [2]], 1, "linear", [1, -1]),
            r"sampleWeights\[1\] must be at least 0",
        ),
        (generic.density, ([[0]], [[1], [2]], 1, "linear", [0, 0]), "sampleWeights are all zero"),
        (generic.regress, ([[0]], [[1], [2]], [[1, 2], [3]], 1), r"y\[1\] has 1 entries"),
        (
            generic.regress,
            ([[0]], [[1]], [[1, -2]], 1, "euclidean", "uniform", "harmonic"),
            "must be positive",
        ),
        (generic.novelty, ([[0]], [[1], [2]], 2), "k must be below the number of points"),
        (generic.novelty, ([[0]], [[0, 1], [1, 0]], 1, "precomputed"), "has 1 entries, but x has 2"),
    ],
)
def test_malformed_input_is_named(function, args, message):
    with pytest.raises(MalformedInput, match=message):
        function(*args)
