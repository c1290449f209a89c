"""Hypotheses about how votes are counted and who wins."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from knn_conformance.diagnosis.hypothesis import EPSILONS, Hypotheses, Step, swapping, swapping_for
from knn_conformance.diagnosis.simulation_setup import Array, SimulationSetup


def _best(scores: Array) -> Array:
    return np.flatnonzero(scores == scores.max())


def winners() -> Hypotheses:
    tie_rules = {
        "vote-tie-to-first": lambda scores, _: _best(scores)[:1],
        "vote-tie-to-last": lambda scores, _: _best(scores)[-1:],
        "vote-tie-to-nearest": lambda scores, voters: voters[np.isin(voters, _best(scores))][:1],
    }
    yield from swapping("winners", tie_rules, {"vote_ties": "any"})
    rules = {
        "no-votes-no-class": lambda votes, _: _best(votes)[: len(votes) * votes.any()],
        "majority-needed": lambda votes, _: np.flatnonzero(votes > votes.sum() / 2),
        "vote-tie-of-two": lambda scores, _: _best(scores)[:2],
    }
    yield from swapping("winners", rules)
    numbered = {"position-for-label": lambda s: replace(s, classes=np.arange(len(s.classes)))}
    yield from swapping("read", numbered)
    columns = {
        "columns-by-appearance": lambda rows, s: rows[:, list(dict.fromkeys(s.labels.tolist()))],
        "columns-by-text": lambda rows, s: rows[:, np.argsort(s.classes.astype(str))],
        "empty-class-dropped": lambda rows, s: rows[:, np.unique(s.labels)],
    }
    yield from swapping("finish", columns)


def _wrapped(dtype: type, votes: Array, voters: Array, s: SimulationSetup) -> Array:
    return votes.astype(np.int64).astype(dtype).astype(float)


def _outright(
    is_enough: Callable[[Array, int], Array], most: int | None, votes: Array, _: Array, s: SimulationSetup
) -> Array:
    found = np.flatnonzero(is_enough(votes, s.k))[:most]
    return np.isin(np.arange(len(votes)), found) * 1.0 if len(found) else votes


def _first_past_half(votes: Array, voters: Array, s: SimulationSetup) -> Array:
    running = np.cumsum(np.eye(len(votes))[voters], axis=0)
    return next((row for row in running if row.max() > s.k / 2), votes)


def _by_head_count(share: float, votes: Array, voters: Array, s: SimulationSetup) -> Array:
    heads = np.bincount(voters, minlength=len(votes))
    return heads if heads.max() >= share * len(voters) else votes


def tallies() -> Hypotheses:
    enough = (lambda votes, k: votes > k / 2, lambda votes, k: votes >= max(k, 1))
    shares = (0.501, 0.66, 0.75, 0.76, 0.8, 0.81, 0.9, 0.95)
    ways: dict[str, list[Step]] = {
        "votes-in-a-byte": [partial(_wrapped, dtype) for dtype in (np.uint8, np.int8)],
        "majority-of-k": [
            *(partial(_outright, test, n) for test in enough for n in (None, 1)),
            _first_past_half,
        ],
        "majority-skips-weights": [partial(_by_head_count, share) for share in shares],
    }
    yield from swapping("tally", ways)
    close = {"close-scores-tied": lambda e, v, _: np.flatnonzero(v >= v.max() - e * abs(v.max()))}
    yield from swapping_for(EPSILONS, "winners", close)
