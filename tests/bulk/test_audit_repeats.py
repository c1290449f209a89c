"""Repeated rows are judged as exactly as any others, and do not cost queries × rows."""

import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from knn_conformance.bulk import audit, truth


def selections(train, point, own, k, ties):
    """Every valid set of neighbours, by listing them."""
    rows = [row for row in range(len(train)) if row != own]
    distance = {row: abs(train[row] - point) for row in rows}
    boundary = sorted(distance.values())[k - 1]
    nearer, tied = (
        [row for row in rows if test(distance[row])] for test in (boundary.__gt__, boundary.__eq__)
    )
    places = k - len(nearer)
    chosen = {
        "any": combinations(tied, places),
        "first": [tied[:places]],
        "last": [tied[-places:]],
        "keep": [tied],
    }
    for rest in chosen[ties]:
        yield {row: distance[row] for row in (*nearer, *rest)}


def weighed(selection, weights):
    if weights == "uniform":
        return dict.fromkeys(selection, 1)
    if 0 in selection.values():
        return {row: 1 for row, distance in selection.items() if not distance}
    return {row: 1 / distance for row, distance in selection.items()}


@pytest.mark.parametrize("ties", ["any", "first", "last", "keep"])
@pytest.mark.parametrize("weights", ["uniform", "inverse"])
@pytest.mark.parametrize(
    ("seed", "within"),
    [
        (1, False),
        *(
            pytest.param(*each, marks=pytest.mark.sweep)
            for each in [(0, False), (2, False), (0, True), (1, True), (2, True)]
        ),
    ],
)
def test_predictions_on_repeated_rows_against_a_listing(seed, within, weights, ties):
    random = np.random.default_rng(seed)
    train, k = [0.0] * 9 + random.choice([0.0, 1, 2], 5).tolist(), seed + 2
    train, values = random.permutation(train).tolist(), random.integers(0, 3, 14).tolist()
    points = train if within else [0.0, 1.0, 2.0]
    options = {"k": k, "weights": weights, "ties": ties, "vote_ties": ["any", "smallest"][seed % 2]}
    labels, means = [set() for _ in points], [set() for _ in points]
    for query, point in enumerate(points):
        for selection in selections(train, point, query if within else None, k, ties):
            shares, votes = weighed(selection, weights), Counter()
            for row, share in shares.items():
                votes[values[row]] += share
            best = sorted(label for label in votes if votes[label] == max(votes.values()))
            labels[query].update(best[:1] if options["vote_ties"] == "smallest" else best)
            means[query].add(sum(label * vote for label, vote in votes.items()) / votes.total())
    data = np.array(train)[:, None], None if within else np.array(points)[:, None]
    for model, valid, guesses in (("labels", labels, [0, 1, 2]), ("targets", means, [0.5, 1])):
        for guess in guesses:
            found = audit(*data, predictions=[guess] * len(points), **{model: values}, **options).predictions
            doubted = set(found.doubted.tolist()) | set(found.explained.tolist())
            assert doubted == {query for query, each in enumerate(valid) if guess not in each}, (
                seed,
                model,
            )


def test_a_row_is_not_among_its_own_copies():
    options = {"k": 1, "labels": [1] + [0] * 19, "predictions": [1] * 20}
    assert audit(np.zeros((20, 1)), None, **options).predictions.wrong.tolist() == [0]


def test_an_average_of_too_many_choices_needs_the_program_s_neighbours():
    train, query, targets = np.zeros((400, 1)), [[1.0]], np.arange(400.0) ** 0.5
    used = [3, 17, 30, 55, 111, 130, 200, 290, 305]
    options = {"k": 9, "targets": targets, "predictions": [targets[used].mean()]}
    alone = audit(train, query, **options)
    assert (alone.outcome, "--answers" in alone.hints[0]) == ("no verdict", True)
    assert audit(train, query, [used], **options).passed
    assert audit(train, query, k=9, targets=targets, predictions=[1.0]).outcome == "fail"


def test_a_mean_of_a_few_tied_rows_is_found_among_thousands_of_choices():
    targets = np.random.default_rng(0).normal(size=30)
    guesses = [targets[[3, 17, 20]].mean(), 0.1]
    found = audit(np.zeros((30, 1)), [[1.0]] * 2, k=3, targets=targets, predictions=guesses).predictions
    assert found.doubted.tolist() == [1]


def test_one_of_thousands_of_equal_rows_gives_its_target():
    train, targets = np.zeros((3000, 1)), np.arange(3000.0)
    found = audit(train, [[1.0]] * 2, k=1, targets=targets, predictions=[1234, -1]).predictions
    assert (found.doubted.tolist(), found.wrong.tolist(), found.on_tie.tolist()) == ([1], [1], [0, 1])


def test_a_label_that_cannot_win_among_thousands_of_equal_rows_is_wrong():
    labels = np.r_[2, np.arange(2999) % 2]
    found = audit(np.zeros((3000, 1)), [[1.0]] * 2, k=5, labels=labels, predictions=[1, 2]).predictions
    assert (found.doubted.tolist(), found.wrong.tolist()) == ([1], [1])


def repeated(kind, count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 16)).astype(np.float32)
    if kind == "zeros":
        return rows * (random.random((count, 1)) > 0.2)
    return rows[random.integers(0, {"same": 1, "few": 30}[kind], count)]


@pytest.mark.parametrize("kind", ["same", "zeros", "few"])
@pytest.mark.sweep
def test_memory_follows_the_input(kind):
    count = 20_000
    train, labels = repeated(kind, count), np.arange(count) % 7
    answers = truth(train, None, 5).indices
    votes = [np.bincount(row).argmax() for row in labels[answers]]
    tracemalloc.start()
    try:
        assert audit(train, None, answers, labels=labels, predictions=votes).passed
        assert tracemalloc.get_traced_memory()[1] < 5000 * count
    finally:
        tracemalloc.stop()
