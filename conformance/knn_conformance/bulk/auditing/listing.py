"""Each query's rows as a program gave them, and what their source promises of them."""

from dataclasses import dataclass, replace

import numpy as np

from knn_conformance.bulk.dataset import Dataset, metric_of
from knn_conformance.bulk.stored_answers import PADDING, StoredAnswers
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Array, Doubles, Indices, Mask

IGNORED = "ignored"
"""In place of a form: the stored numbers are no distances that can be judged."""
_ALWAYS_ORDERED = ("vecs", "big-ann")


@dataclass(frozen=True, eq=False)
class Listing:
    rows: Indices
    ordered: bool = False
    distances: Array | None = None
    forms: tuple[str, ...] = ()
    """The forms that the distances may have, one for them all. Empty if their source has no convention."""
    not_judged: tuple[str, ...] = ()
    from_store: bool = False
    """Then order, distances and the rules of a list hold however approximate the search is."""
    saved: bool = False
    """The numbers come from a file, which may have lost digits."""
    scores: bool = False
    """The file does not even call its numbers distances, so another form than the assumed one is no fault."""
    slack: Doubles | None = None
    """How far saving can have moved each distance."""

    def only(self, queries: Indices) -> "Listing":
        distances, slack = (None if each is None else each[queries] for each in (self.distances, self.slack))
        return replace(self, rows=self.rows[queries], distances=distances, slack=slack)

    def without(self, dropped: Mask) -> "Listing":
        """The later rows of a list move up."""
        if not dropped.any():
            return self
        emptied = replace(self, rows=np.where(dropped, PADDING, self.rows))
        return emptied.picking(np.argsort(dropped, axis=1, kind="stable"))

    def reversed(self) -> "Listing":
        """Empty places stay last."""
        columns = np.broadcast_to(np.arange(self.rows.shape[1])[::-1], self.rows.shape)
        return (backwards := self.picking(columns)).without(backwards.rows == PADDING)

    def picking(self, columns: Indices) -> "Listing":
        distances = None if self.distances is None else np.take_along_axis(self.distances, columns, axis=1)
        return replace(self, rows=np.take_along_axis(self.rows, columns, axis=1), distances=distances)


def listing_of(stored: StoredAnswers, dataset: Dataset, k: int | None, distances_are: str | None) -> Listing:
    source, kind, distances = stored.source, dataset.kind, stored.distances
    is_long = source.file_format == "long" or stored.measure is not None
    is_ground_truth = bool(source.metric) or (source.file_format == "hdf5" and distances is not None)
    ordered = is_ground_truth or stored.ranked or source.file_format in _ALWAYS_ORDERED
    why = "has no rank column" if is_long else "is taken as sets of rows"
    notes = [] if ordered else [f"order, because {source.name} {why}"]
    # Only `truth` names its metric as a record.
    is_plain = is_long or (source.metric or "").startswith("{")
    forms = ("plain",) if is_plain else kind.file_conventions.get(source.file_format, ())
    if distances_are is not None and distances is None:
        raise KnncheckError(f"{source.name} stores no distances", "leave out --distances-are")
    if distances_are == IGNORED:
        distances = None
        notes.append(f"distances, because of --distances-are {IGNORED}")
    elif distances_are is not None:
        if distances_are not in kind.stored_forms:
            hint = f"pass --distances-are with one of {', '.join([*kind.stored_forms, IGNORED])}"
            raise KnncheckError(f"distances under {kind.name} cannot be {distances_are}", hint)
        forms = (distances_are,)
    elif distances is not None and source.metric and metric_of(source) not in (None, dataset.metric):
        distances = None
        notes.append(f"distances, because those in {source.name} are of another metric")
    scores = stored.measure == "score" and distances_are is None
    listing = Listing(stored.rows, ordered, distances, forms, tuple(notes), is_long, True, scores)
    return listing if k is None else _first(listing, k, dataset, source.name)


def _first(listing: Listing, k: int, dataset: Dataset, name: str) -> Listing:
    """If most lists are longer than k, the user wants their first k rows. If few are, they are at fault."""
    lengths = (listing.rows != PADDING).sum(axis=1)
    if 2 * np.count_nonzero(lengths > k) <= np.count_nonzero(lengths >= k):
        return listing
    if listing.distances is None or listing.scores:
        raise KnncheckError(
            f"k is {k}, but {name} has up to {lengths.max()} lines for a query, in no known order",
            "leave out -k, or add a rank column",
        )
    near, far = dataset.kind.stored_forms[listing.forms[0]](np.array([0.0, 1.0]), 1)
    return listing.picking(np.argsort(listing.distances * (far - near), axis=1, kind="stable")[:, :k])
