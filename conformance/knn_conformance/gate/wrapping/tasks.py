"""What a class can be for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    noun: str
    words: str
    """A pattern for the names of such classes, in lower case."""
    mains: tuple[str, ...]
    """The class must have one of these operations."""
    others: tuple[str, ...] = ()
    y: str | None = None
    """What it is fitted on beside the rows: "needed" labels or targets, or "weights" that may be None."""


_SEARCHES = ("search", "searchSelf", "radius")
INDEX_TASK = "index"
# In the order in which they are tried. A model that predicts may search too, but is not for that.
TASKS = {
    "classify": Task(
        "a kNN classifier", "classif", ("classify", "radiusClassify"), ("shares", *_SEARCHES), "needed"
    ),
    "regress": Task("a kNN regressor", "regress", ("regress", "radiusRegress"), _SEARCHES, "needed"),
    "centroid": Task("a nearest-centroid classifier", "centroid", ("centroid",), y="needed"),
    "lof": Task(
        "the local outlier factor", r"outlier|anomal|novelty|detector|\blof", ("lof", "novelty"), ("novelty",)
    ),
    INDEX_TASK: Task("an index", "index|store", ("search",)),
    "search": Task("a search for neighbours", "tree|search", ("search", "radius"), _SEARCHES),
    "kde": Task("a Gaussian kernel density", "kde|density", ("logKde", "kde"), ("kde", "density"), "weights"),
}


def named_task(lineage: Sequence[str]) -> str | None:
    """What the name of a class says that it is for, or else the name of the nearest base that says."""
    for dotted in lineage:
        name = dotted.rpartition(".")[2].lower()
        if named := [task for task in TASKS if re.search(TASKS[task].words, name)]:
            return "centroid" if "centroid" in named else named[0]
    return None
