"""The metric record of a tailored case, and the cloud that suits it."""

from typing import Any

from knn_conformance.corpus.draw import Draw
from knn_conformance.guest.clouds import extent_of
from knn_conformance.metrics.kind import PAST_FLOAT32, MetricKind
from knn_conformance.metrics.periodic import box_for, cloud_in


def measured(
    kind: MetricKind, cloud: dict[str, Any], is_boxed: bool, may_be_tiny: bool = False
) -> tuple[dict[str, Any], dict[str, Any]]:
    """It draws apart from the rest of the case, so that a metric's needs change nothing else."""
    choose, width = Draw(cloud["seed"] * 2654435761).choice, cloud["dimensions"]
    record, cloud = kind.record(width, choose), cloud | kind.cloud(choose, may_be_tiny)
    shape = None if "type" in cloud else cloud["shape"]
    if shape in ("fine", "jittered"):  # Only float64 is asked these.
        record |= kind.finer(record, choose, may_be_tiny)
    if is_boxed:
        record["box"] = box_for(extent_of(cloud) * (PAST_FLOAT32 if shape == "fine" else 1), width, choose)
        cloud |= cloud_in(record["box"])
    return record, cloud
