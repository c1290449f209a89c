"""Mistakes in the nearest-centroid rule."""

import numpy as np

from faults.fault import fault
from faults.parts import blocks, places, singles
from faults.programs import ArrayProgram, Generic, KeepTies


@fault(ArrayProgram.centre, causes="centre-is-median")
def median_centroid(self, rows):
    """A centroid is the median of its class."""
    return np.median(rows, axis=0)


@fault(ArrayProgram.centre, causes="integer-arrays-mishandled")
def integer_centroid(self, rows):
    """Centroids take the type of integer rows."""
    return self.right.centre(rows).astype(rows.dtype)


@fault(ArrayProgram.centre, causes="centre-without-duplicates")
def centroid_of_distinct_rows(self, rows):
    """A point that is repeated within a class counts once."""
    return self.right.centre(np.unique(rows, axis=0))


@fault(ArrayProgram.centre)
def single_row_loses_its_shape(self, rows):
    """As under R's drop = TRUE, a class of one row becomes the mean of its coordinates."""
    return np.full(rows.shape[1], rows.mean()) if len(rows) == 1 else self.right.centre(rows)


@fault(ArrayProgram.centre, causes="block-means-averaged when-large")
def mean_of_class_block_means(self, rows):
    """A centroid is the plain mean of the means of blocks of 512 rows of its class."""
    return np.mean([self.right.centre(block) for block in blocks(rows, 512)], axis=0)


@fault(ArrayProgram.centres, causes="block-means-averaged when-large")
def mean_of_batch_means(self, x, members):
    """Class means are averaged over batches of 1,024 rows, whatever the class's count in each."""

    def centre(column):
        batches = zip(blocks(x, 1024), blocks(column, 1024), strict=True)
        return np.mean([self.centre(rows[own]) for rows, own in batches if own.any()], axis=0)

    return np.array([centre(column) for column in members.T])


@fault(ArrayProgram.centres)
def one_running_sum_for_all_classes(self, x, members):
    """Class sums are differences of one running sum, so a huge class wipes out later small ones."""
    sizes = members.sum(axis=0)
    running = np.cumsum(x[np.argsort(members.argmax(axis=1), kind="stable")], axis=0, dtype=float)
    return np.diff(running[np.cumsum(sizes) - 1], axis=0, prepend=0) / sizes[:, None]


@fault(ArrayProgram.centres)
def runs_taken_as_ascending(self, x, members):
    """Rows that come in one run for each class are not sorted, though the runs need not ascend."""
    starts = np.flatnonzero(np.diff(members.argmax(axis=1), prepend=-1))
    if len(starts) == members.shape[1] < len(x):
        return np.array([self.centre(run) for run in np.split(x, starts[1:])])
    return self.right.centres(x, members)


@fault(Generic.members, causes="when-large")
def sorted_blocks_taken_as_sorted(self, labels, classes):
    """Labels are taken as sorted if each block of 256 ascends, with no look across the seams."""
    is_sorted = all((np.diff(block) >= 0).all() for block in blocks(labels, 256))
    return self.right.members(np.sort(labels) if is_sorted else labels, classes)


@fault(Generic.members, causes="label-values-mishandled")
def labels_matched_in_float32(self, labels, classes):
    """Labels are matched as float32, so large neighbouring labels pool their rows."""
    return self.right.members(singles(labels), singles(classes))


@fault(Generic.members, causes="label-values-mishandled")
def labels_sorted_in_float32(self, labels, classes):
    """Rows are grouped by labels sorted as float32, which interleaves close labels above 2^24."""
    return self.right.members(np.sort(labels)[places(singles(labels))], classes)


@fault(Generic.members, causes="label-values-mishandled")
def close_labels_pooled(self, labels, classes):
    """Labels within a relative 1e-12 pool their rows."""
    return np.isclose(labels[:, None], classes, rtol=1e-12)


@fault(Generic.centroid, causes="label-values-mishandled")
def labels_to_15_digits(self, z, x, labels):
    """Classes are named to 15 digits, as by R's factor(), which merges neighbouring labels of 16."""
    _, first, codes = np.unique([f"{label:.15g}" for label in labels], return_index=True, return_inverse=True)
    return self.right.centroid(z, x, labels[first][codes])


@fault(Generic.centroid, causes="label-values-mishandled")
def labels_in_int32(self, z, x, labels):
    """The winning label is a 32-bit integer, so a wide one wraps."""
    return self.right.centroid(z, x, labels).astype(np.int32)


@fault(ArrayProgram.to_centres, causes="other-metric")
def manhattan_centroid(self, z, centres):
    """Centroids are compared by Manhattan distance."""
    return Generic().pairwise(z, centres, {"name": "manhattan"})


@fault(ArrayProgram.to_centres, causes="expanded-form")
def centroids_by_dot_product(self, z, centres):
    """Centroids are ranked by |c|² − 2 z·c, which cancels far from the origin."""
    return (centres**2).sum(axis=1) - 2 * z @ centres.T


@fault(ArrayProgram.to_centres, only=KeepTies, causes="when-among-queries")
def last_winner_kept_too_far(self, z, centres):
    """With over 16 classes, the last winner is kept within half the squared gap, not a quarter."""
    d = self.squared(z, centres)
    if len(centres) > 16:
        secure, guess = self.among_others(centres).min(axis=1) / 2, 0
        for row in d:
            if row[guess] < secure[guess]:
                row[guess] = -1
            guess = row.argmin()
    return d


@fault(KeepTies.nearest_centres, causes="vote-tie-to-first")
def first_centroid(self, d):
    """Tied centroids mark only the first class."""
    return places(d) == 0


@fault(KeepTies.nearest_centres, causes="vote-tie-of-two")
def two_tied_centroids_at_most(self, d):
    """Only the runner-up is checked for a tie, so a three-way tie marks two."""
    return self.right.nearest_centres(d) & (places(d) < 2)


@fault(KeepTies.nearest_centres, causes="close-scores-tied")
def close_centroids(self, d):
    """Centroids within a relative 1e-9 count as tied."""
    return d <= d.min(axis=1, keepdims=True) * (1 + 1e-9)


@fault(Generic.classes, vote_ties="smallest", each_alone="centroid", causes="vote-tie-to-last")
def centroid_tie_to_largest(self, labels):
    """Tied centroids go to the largest label."""
    return np.unique(labels)[::-1]


@fault(Generic.classes, vote_ties="smallest", each_alone="centroid", causes="vote-tie-to-nearest")
def centroid_tie_to_first_seen(self, labels):
    """Tied centroids go to the label that appears first."""
    return np.array(list(dict.fromkeys(labels)))


@fault(Generic.classes, vote_ties="smallest", each_alone="centroid", causes="label-values-mishandled")
def centroid_tie_in_text_order(self, labels):
    """Classes are ordered as text, so a tie between 9 and 10 goes to 10."""
    return np.array(sorted(np.unique(labels), key=str))
