"""The ends of the small number types, where their arithmetic wraps, saturates or underflows."""

from collections.abc import Iterator

from knn_conformance.corpus.families.template import Draft, Template, column, per_op, recipe, since

_TINY_HALF = 2.0**-24
_SEARCHES = ("search", "radius")


def _bytes(*values: int) -> list[list[int]]:
    return [[int(bit) for bit in f"{value:08b}"] for value in values]


def _drafts() -> Iterator[Draft]:
    hunts = "unsigned differences that wrap, as in nanoflann"
    yield from per_op(Template("uint8-wraps", hunts, column(1, 11, 255), column(10, 0), r=5), _SEARCHES)
    hunts = "a difference of 255 that is held in a signed byte"
    ends = Template("int8-ends", hunts, [[-128, 127], [127, -128], [1, 0]], [[127, -127], [-128, 100]], k=3)
    for metric in ("euclidean", "manhattan", "cosine", "dot"):
        yield from per_op(ends.under(metric), ["search"])
    hunts = "a sum of squares or products that is held in 16 bits"
    x, z = (
        recipe(len(rows), cycle=rows) for rows in ([[255] * 3, [40] * 3, [148] * 3], [[0] * 3, [255] * 3])
    )
    for metric in ("sqeuclidean", "dot"):
        yield from per_op(Template("uint8-sums", hunts, x, z, k=3).under(metric), ["search"])
    hunts = "squares taken in float16, which overflow from 256 up"
    yield from per_op(
        Template("float16-large", hunts, column(65504, -65504, 300), column(-2048), k=3), ["search"]
    )
    hunts = "float16's subnormal numbers flushed to zero"
    tiny = column(3 * _TINY_HALF, _TINY_HALF, -2 * _TINY_HALF)
    yield from per_op(Template("float16-subnormal", hunts, tiny, column(0), k=2), ["search"])
    hunts = "bits counted in a signed byte, or bytes compared for bits, as in FAISS 1.15.0"
    bits = Template("bits-counted", hunts, _bytes(4, 238, 255), _bytes(0, 129), k=3, r=0.8)
    yield from per_op(bits.under("hamming"), _SEARCHES)


def drafts() -> Iterator[Draft]:
    return since(3, _drafts())
