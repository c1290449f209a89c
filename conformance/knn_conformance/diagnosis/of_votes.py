"""Hypotheses about how votes are counted and who wins."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import DECIMALS, EPSILONS, Hypothesis, any_way, hypothesis, series
from knn_conformance.diagnosis.situation import Array, Situation


def _best(scores: Array) -> Array:
    return np.flatnonzero(scores == scores.max())


def of_winners() -> Iterator[Hypothesis]:
    choices: dict[str, Callable[[Array, Array], Array]] = {
        "the first class alone": lambda scores, voters: _best(scores)[:1],
        "the last class": lambda scores, voters: _best(scores)[-1:],
        "the class that is met first": lambda scores, voters: voters[np.isin(voters, _best(scores))][:1],
        "no class": lambda scores, voters: _best(scores)[: int(len(_best(scores)) == 1)],
    }
    for who, winners in choices.items():
        yield hypothesis(
            "votes", f"a tie between classes goes to {who}", {"vote_ties": "any"}, winners=winners
        )
    rules: dict[str, Callable[[Array, Array], Array]] = {
        "no class is marked when there are no votes": lambda votes, _: _best(votes)[
            : len(votes) * votes.any()
        ],
        "a class needs more than half of the votes": lambda votes, _: np.flatnonzero(votes > votes.sum() / 2),
        "a class needs half of the votes": lambda votes, _: np.flatnonzero(votes >= votes.sum() / 2),
        "the worst class wins, not the best": lambda scores, _: _best(-scores),
    }
    for cause, winners in rules.items():
        yield hypothesis("votes", cause, winners=winners)
    cause = "votes are compared to {} decimals"
    yield from series(
        "votes",
        cause,
        DECIMALS,
        winners=lambda n, votes, _: _best((votes / (abs(votes.sum()) or 1)).round(n)),
    )
    cause = "the label's position among the labels is given, not the label"
    yield hypothesis("labels", cause, read=lambda s: replace(s, classes=np.arange(len(s.classes))))
    orders: dict[str, Callable[[Array, Situation], Array]] = {
        "descending order of label": lambda rows, s: rows[:, ::-1],
        "the order in which labels first appear": lambda rows, s: rows[
            :, list(dict.fromkeys(s.labels.tolist()))
        ],
        "the order of the labels as text": lambda rows, s: rows[:, np.argsort(s.classes.astype(str))],
    }
    for how, finish in orders.items():
        yield hypothesis("labels", f"the columns are in {how}", finish=finish)


def _wrapped(dtype: Any, votes: Array, voters: Array, s: Situation) -> Array:
    return votes.astype(np.int64).astype(dtype).astype(float)


def _to_bits(bits: int, votes: Array, voters: Array, s: Situation) -> Array:
    fractions, exponents = np.frexp(votes)
    return np.asarray(np.ldexp(np.round(fractions * 2**bits), exponents - bits))


def _outright(
    is_enough: Callable[[Array, int], Array], most: int | None, votes: Array, _: Array, s: Situation
) -> Array:
    winners = np.flatnonzero(is_enough(votes, s.k))[:most]
    return np.isin(np.arange(len(votes)), winners) * 1.0 if len(winners) else votes


def _first_past_half(votes: Array, voters: Array, s: Situation) -> Array:
    running = np.cumsum(np.eye(len(votes))[voters], axis=0)
    return next((row for row in running if row.max() > s.k / 2), votes)


def _by_head_count(share: float, votes: Array, voters: Array, s: Situation) -> Array:
    heads = np.bincount(voters, minlength=len(votes))
    return heads if heads.max() >= share * len(voters) else votes


def _nearly_best(absolute: float, relative: float, scores: Array, _: Array) -> Array:
    return np.flatnonzero(scores >= scores.max() - absolute - relative * abs(scores.max()))


def of_tallies() -> Iterator[Hypothesis]:
    wraps = [partial(_wrapped, dtype) for dtype in (np.uint8, np.int8)]
    yield any_way("size", "votes are counted in a byte, which wraps", "tally", wraps)
    halves = [partial(_to_bits, bits) for bits in (8, 11)]
    yield any_way("size", "votes are counted in a 16-bit float", "tally", halves)
    enough = (lambda votes, k: votes > k / 2, lambda votes, k: votes >= max(k, 1))
    ways = [*(partial(_outright, test, most) for test in enough for most in (None, 1)), _first_past_half]
    cause = "a majority of k settles the vote, although ties can bring more than k rows"
    yield any_way("votes", cause, "tally", ways)
    shares = (0.501, 0.66, 0.75, 0.76, 0.8, 0.81, 0.9, 0.95)
    cause = "the weights are skipped when most of the neighbours share a label"
    yield any_way("weights", cause, "tally", [partial(_by_head_count, share) for share in shares])
    yield hypothesis(
        "votes", "at most two tied classes are marked", winners=lambda scores, _: _best(scores)[:2]
    )
    cause = "scores within a relative {} of the best count as tied"
    yield from series("votes", cause, EPSILONS, winners=partial(_nearly_best, 0))
