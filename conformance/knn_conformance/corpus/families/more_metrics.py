"""The Mahalanobis, Canberra, Bray–Curtis and correlation distances, on numbers to check by hand."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import WITH_METRIC, Draft, Template, column, per_op, since

_SEARCH = ("search",)


def through_operations(template: Template) -> Iterator[Draft]:
    """Each operation that takes a metric, and one call that is weighted by it."""
    for op in WITH_METRIC:
        yield from per_op(template.but(k=1) if op == "classify" else template, [op])
    yield from per_op(template.but(weights="inverse"), ["regress"])


def _mahalanobis() -> Iterator[Draft]:
    def under(template: Template, matrix: list[list[float]]) -> Template:
        return template.under("mahalanobis", inverse_covariance=matrix)

    # The squares are 2a² + 2ab + 3b²: 7, 3, 8, 12 and 18.
    hunts = "the matrix inverted, ignored, or cut down to its diagonal; no root"
    leaning = Template("leaning", hunts, [[1, 1], [1, -1], [2, 0], [0, 2], [-3, 2]], k=2, r=2.75)
    leaning = under(leaning, [[2, 1], [1, 3]])
    yield from through_operations(leaning)
    hunts = "a quadratic form that is multiplied out, and so cancels far from the origin"
    yield from per_op(leaning.shifted(2**27).but(name="far-from-origin", hunts=hunts), _SEARCH)
    hunts = "the wrong triangle of a Cholesky factor"
    solid = Template(
        "three-dimensions", hunts, [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, -2, 1]], [[0, 0, 0]], k=4
    )
    yield from per_op(under(solid, [[1, 2, 3], [2, 5, 8], [3, 8, 14]]), _SEARCH)
    hunts = "a tree that prunes by coordinates, although the nearest row is far along a ridge"
    ridge = Template("ridge", hunts, [[1, 0], [0, -1], [8, 8], [-2, 1]], r=0.75)
    yield from per_op(under(ridge, [[1, -0.998046875], [-0.998046875, 1]]), ("search", "radius"))
    # The distances are 1, 2 and 1/2.
    hunts = "small eigenvalues dropped, as in a pseudo-inverse"
    units = Template("uneven-units", hunts, [[1, 0], [0, 8192], [0, -2048]], k=2)
    yield from per_op(under(units, [[1, 0], [0, 2**-24]]), _SEARCH)
    for name, matrix in (
        ("tenths", [[0.7, 0.1], [0.1, 0.3]]),
        ("thirds", [[4 / 3, -2 / 3], [-2 / 3, 4 / 3]]),
    ):
        decimals = leaning.but(name=name, hunts="the matrix rounded to float32")
        yield from per_op(under(decimals, matrix), ("search", "searchSelf"))
    line = Template("line", "a matrix of one entry squeezed to a number", column(3, -1), column(0), k=2)
    yield from per_op(under(line, [[0.25]]), _SEARCH)


def _canberra() -> Iterator[Draft]:
    # From 1, 3 these are at 1/2, 1/3, 1/2 + 1/4, 1 and 1 + 1/7.
    hunts = "a quotient of sums in place of a sum of quotients, or a mean"
    shares = Template("shares", hunts, [[3, 3], [1, 6], [3, 5], [0, 3], [-1, 4]], [[1, 3]], k=2, r=0.6)
    yield from through_operations(shares.under("canberra"))
    for template in (
        Template("both-zero", "0/0 as NaN or as 1", [[0, 3], [1, 1], [0, 0], [0, 1]], [[0, 1], [0, 0]], k=3),
        Template("signs", "a divisor of |a + b| or a + b", [[-2, 1], [-1, -3], [2, 3]], [[-1, 1]], k=3),
        Template("tiny", "a constant added to the divisor", [[3, 1], [1, 2]], [[1, 1]], k=2).scaled(-60),
    ):
        yield from per_op(template.under("canberra"), _SEARCH)
    equal = Template(
        "equal-rows", "a zero distance divided by", [[2, 0], [1, 0], [2, 0], [5, 1]], [[2, 0]], k=3
    )
    yield from per_op(equal.under("canberra").but(weights="inverse"), ["regress"])


def _bray_curtis() -> Iterator[Draft]:
    # From 1, 3 these are at 2/10, 3/11, 4/12, 1/7 and 6/8.
    hunts = "a sum of quotients in place of a quotient of sums, or the similarity"
    counts = Template("counts", hunts, [[3, 3], [1, 6], [3, 5], [0, 3], [4, 0]], [[1, 3]], k=2, r=0.3)
    yield from through_operations(counts.under("braycurtis"))
    for template in (
        Template(
            "multiples", "rows turned into shares first", [[8, 0, 4], [2, 1, 1], [0, 5, 0]], [[2, 0, 1]], k=3
        ),
        Template("tiny", "a constant added to the divisor", [[3, 1], [1, 2]], [[1, 1]], k=2).scaled(-60),
    ):
        yield from per_op(template.under("braycurtis"), _SEARCH)


def _correlation() -> Iterator[Draft]:
    # From 1, 2, 3 the correlations are 1/2, -1, 3/√12, 0 and 9/√84.
    hunts = "no centring, centring by columns, or the size of the correlation"
    rows = [[1, 3, 2], [3, 2, 1], [10, 10, 13], [5, 0, 5], [-9, -8, -6]]
    trends = Template("trends", hunts, rows, [[1, 2, 3]], k=3, r=0.75).under("correlation")
    yield from through_operations(trends)
    hunts = "sums of raw products, which cancel when the mean is large"
    yield from per_op(trends.shifted(2**20 + 0.1).but(name="large-mean", hunts=hunts), _SEARCH)
    hunts = "a constant added to the spread"
    yield from per_op(trends.scaled(-24).but(name="tiny", hunts=hunts, k=5), _SEARCH)
    plane = Template("plane", "a distance other than 0 and 2", [[5, 1], [7, 9], [0, -3]], [[1, 2]], k=3)
    yield from per_op(plane.under("correlation"), _SEARCH)


def drafts() -> Iterator[Draft]:
    return since(3, _mahalanobis(), _canberra(), _bray_curtis(), _correlation())
