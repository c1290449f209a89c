"""Hypotheses about the frames of id-order's trace."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knn_conformance.diagnosis.model import (
    Hypothesis,
    Model,
    any_way,
    hypothesis,
)
from knn_conformance.diagnosis.situation import Situation


def _in_order_of(frame: int, model: Model, earlier: list[dict[str, Any]]) -> Model:
    ranks = {row["id"]: row["rank"] for row in earlier[frame]["rows"]}
    return replace(model, precedence=lambda row, sample: ranks[sample.id])


def _with_first_duplicates(model: Model, earlier: list[dict[str, Any]]) -> Model:
    return replace(model, amend=lambda derived, s: {"duplicateIds": earlier[0]["duplicateIds"]})


def of_traces() -> Iterator[Hypothesis]:
    def keeping_y(frames: list[Situation]) -> list[Situation]:
        return [replace(s, z=np.array([[s.z[0, 0], frames[0].z[0, 1]]])) for s in frames]

    changes: dict[str, Callable[[list[Situation]], list[Situation]]] = {
        "the later frames keep the query's y": keeping_y,
        "the later frames move the query by their x, not to it": lambda f: [
            f[0],
            *(replace(s, z=s.z + f[0].z) for s in f[1:]),
        ],
        "the later frames come in reverse order": lambda frames: [frames[0], *frames[:0:-1]],
        "the frame of the given query is missing": lambda frames: frames[1:],
        "every frame has the last frame's query": lambda frames: [frames[-1]] * len(frames),
        "the later frames drop the scales": lambda f: [
            f[0],
            *(replace(s, metric=s.metric | {"scales": []}) for s in f[1:]),
        ],
    }
    for cause, frames in changes.items():
        yield hypothesis("frames", cause, frames=frames)
    cause = "a frame orders equal distances as an earlier frame did, not by ID"
    yield any_way("frames", cause, "carry", [partial(_in_order_of, frame) for frame in (-1, 0)])
    yield hypothesis(
        "frames", "the later frames reuse the first frame's duplicateIds", carry=_with_first_duplicates
    )
