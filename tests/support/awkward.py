"""Random calls that strain the error bounds. They share nothing with the corpus's generators."""

import math
from operator import mul

from knn_conformance.metrics import metric_kind
from knn_conformance.metrics.periodic import in_box
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, METRICS
from knn_conformance.spec.operations import Result, operations_of

RULES = {
    "ties": KEYS["ties"].values,
    "vote_ties": KEYS["vote_ties"].values,
    "excess_k": KEYS["excess_k"].values,
    "zero_distance": ("coincident", "floor:1e-12", "floor:0.5", "add:1e-10", "add:1"),
    "lof_duplicates": ("infinite", "add:1e-10", "unit"),
}


def rules(random):
    return {key: random.choice(values) for key, values in RULES.items()}


def points(random, count, dimensions):
    scale = random.choice([1, 1, 1, 0.1, 1 / 3, 2.0**-20, 1e-7, 1e9, 10.0 ** random.randint(-160, 150)])
    offset = random.choice([0, 0, 0, 0.3, 1000, 1e8 + 0.1]) * scale
    base = [random.uniform(-1, 1) for _ in range(dimensions)]

    def shuffled():
        return [value * random.choice((-1, 1)) for value in random.sample(base, dimensions)]

    draw = random.choice(
        [
            lambda: [random.randint(-2, 2) for _ in base],
            lambda: [random.randint(-9, 9) for _ in base],
            lambda: [random.uniform(-1, 1) for _ in base],
            lambda: [random.uniform(-1, 1) * 10.0 ** random.randint(-9, 3) for _ in base],
            lambda: [value * (1 + random.randint(-4, 4) * 2.0**-52) for value in shuffled()],
            lambda: [value * (1 + random.randint(-4, 4) * 2.0**-23) for value in shuffled()],
            lambda: shuffled() if random.random() < 0.8 else [0] * dimensions,
        ]
    )
    drawn = [[value * scale + offset for value in draw()] for _ in range(count)]
    return [list(random.choice(drawn)) if random.random() < 0.15 else row for row in drawn]


def targets(random, count, positive):
    scale = random.choice([1, 1, 0.1, 1e-150, 1e150, 1e307])
    draw = random.choice(
        [
            lambda: random.randint(-9, 9),
            lambda: random.uniform(-1, 1),
            lambda: random.uniform(-1, 1) * 10.0 ** random.randint(-12, 0),
        ]
    )
    values = [draw() * scale for _ in range(count)]
    return [abs(value) or scale for value in values] if positive else values


def outputs(random, count, positive, may_be_several):
    if not may_be_several or random.random() < 0.7:
        return targets(random, count, positive)
    columns = [targets(random, count, positive) for _ in range(random.randint(1, 3))]
    return list(map(list, zip(*columns, strict=True)))


def scales(random, dimensions):
    choices = random.choice([(1,), (0.5, 1, 2, 4), (0.1, 3, 7.5, 1e-3)])
    return [random.choice(choices) for _ in range(dimensions)]


def power(random):
    return random.choice([1, 2, 3, 4, 8, 1.5, 2.5, random.uniform(1, 8)])


def matrix(random, dimensions):
    """Positive definite, with columns of unlike scales that may be nearly dependent."""
    sizes, rank = scales(random, dimensions), random.choice([1, dimensions + 2])
    leanings = [[random.gauss(0, 1) for _ in range(rank)] for _ in sizes]
    ridge = random.choice([1, 0.1, 1e-3])
    return [
        [
            (math.fsum(map(mul, a, b)) + ridge * (a is b)) * (s * t) ** 0.5
            for b, t in zip(leanings, sizes, strict=True)
        ]
        for a, s in zip(leanings, sizes, strict=True)
    ]


def places(random, count):
    """Around a pole, the date line or any place, at any scale, and around its antipode."""
    latitude = random.choice(
        [0, math.pi / 2, -math.pi / 2, random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5)]
    )
    longitude = random.choice([0, math.pi, random.uniform(-3, 3)])
    west, spread = random.choice([-math.pi, 0]), random.choice([3, 10 ** random.uniform(-12, 0)])

    def place():
        is_opposite = random.random() < 0.3
        up, east = (spread * random.choice([0, 1, -1, random.uniform(-1, 1)]) for _ in range(2))
        up = max(min(up + (-latitude if is_opposite else latitude), math.pi / 2), -math.pi / 2)
        return [up, (east + longitude + math.pi * is_opposite - west) % math.tau + west]

    return [place() for _ in range(count)]


def measured_points(random, name, count, dimensions):
    """A record of this metric, and points on which it is defined."""
    kind = metric_kind(name)
    dimensions = kind.width_near(dimensions) if name in ("haversine", "correlation") else dimensions
    drawn = places(random, count) if name == "haversine" else points(random, count, dimensions)
    if name == "jaccard":
        drawn = [[random.randint(0, 1) for _ in point] for point in drawn]
    metric = {"name": name} | ({"p": power(random)} if kind.takes_power else {})
    if name == "mahalanobis":
        metric["inverse_covariance"] = matrix(random, dimensions)
    if kind.is_norm and random.random() < 0.3:
        metric["scales"] = scales(random, dimensions)
    if kind.is_norm and random.random() < 0.2:
        size = max(abs(value) for point in drawn for value in point) or 1
        size = random.choice([size, 2.0 ** math.frexp(size)[1]])
        metric["box"] = [size * random.choice([1, 1, 0.5, 4]) for _ in range(dimensions)]
        drawn = [in_box(point, metric["box"]) for point in drawn]
    return metric, list(map(kind.valid_point, drawn))


def case(random, profile):
    operation = random.choice(list(operations_of(profile).values()))
    args = _state(random) if profile == "id-order" else _arrays(random, operation)
    call = Call(operation.name, {name: args[name] for name in operation.arguments})
    return Case(f"{profile}/awkward/drawn", "an unsound bound", (call,))


def _state(random):
    count, dimensions = random.randint(1, 8), random.choice([1, 2, 3, 32])
    (qx, qy), *spots = points(random, count + 1, 2)
    names = random.sample(["a", "B", "s10", "s2", "\uff5e", "\U0001f600", "é", "z", "10"], count)
    geometry = {"metric": random.choice(["L1", "L2", "Lp"]), "p": power(random)}
    samples = [
        {"id": name, "x": x, "y": y, "category": random.choice("AB"), "target": target}
        for name, (x, y), target in zip(names, spots, targets(random, count, False), strict=True)
    ]
    state = {"samples": samples, "query": {"x": qx, "y": qy}, "k": random.randint(1, count + 1)}
    state |= geometry | {"scales": scales(random, 2), "provenance": ""}
    a, b = points(random, 2, dimensions)
    return {"state": state, "a": a, "b": b, "scales": scales(random, dimensions), **geometry}


def _arrays(random, operation):
    n, dimensions = random.choice([2, 3, 4, 6, 9, 9, 24]), random.choice([1, 2, 2, 3, 5, 17])
    name = random.choice([*METRICS, "euclidean", "euclidean"])
    is_local = operation.result in (
        Result.K_DISTANCE,
        Result.REACH,
        Result.LOCAL_DENSITY,
        Result.OUTLIER_FACTOR,
    )
    if "metric" not in operation.arguments or (name == "dot" and is_local):
        name = "euclidean"
    metric, drawn = measured_points(random, name, n + 2, dimensions)
    z, x = drawn[:2], drawn[2:]
    gap = math.dist(z[0], random.choice(x))
    square = [[abs(value) for value in row] for row in points(random, n, n)]
    if name == "precomputed" and "metric" in operation.arguments:
        z, x, gap = square[:2], square, square[0][0]
    radii = {"cosine": 1, "hamming": 0.5, "jaccard": 0.5, "dot": 0, "sqeuclidean": min(gap * gap, 1e300)}
    radii |= {"canberra": 1, "braycurtis": 0.5, "correlation": 1}
    classes = random.randint(1, min(n, 3))
    labels = random.sample([row % classes for row in range(n)], n)
    average = random.choice(KEYS["averages"].values) if "average" in operation.arguments else "arithmetic"
    return {
        "z": z,
        "x": x,
        "d": square,
        "m": [[random.randint(0, 1) for _ in range(n)]],
        "k": random.randint(1, n - 1)
        if is_local
        else random.randint(int(operation.profile == "generic"), n + 1),
        "g": [[int(label == column) for column in range(classes)] for label in labels],
        "labels": [5 - 3 * label for label in labels],
        "y": outputs(random, n, average in ("geometric", "harmonic"), operation.profile == "generic"),
        "kernel": random.choice(KEYS["kernels"].values),
        "sampleWeights": random.choice(
            [None, [1, *(w * random.choice([0, 0.3, 1, 1]) for w in targets(random, n - 1, True))]]
        ),
        "h": (gap or 1) * random.choice([1, 0.3, 0.03, 10]),
        "r": radii.get(name, gap),
        "metric": metric,
        "weights": "uniform" if name == "dot" else random.choice(KEYS["weights"].values),
        "average": average,
    }
