"""Mistakes in counting votes and in naming the winner."""

from collections import Counter

import numpy as np

from faults.fault import fault
from faults.parts import places
from faults.programs import Generic, KeepTies


@fault(
    KeepTies.knn_votes,
    each_alone="knnVotes knnClassify knnShares",
    causes="votes-in-a-byte when-large when-many-ties",
)
def votes_in_a_byte(self, z, x, g, k):
    """Votes are counted in the smallest type that holds k, though ties can bring 256 voters or more."""
    counter = np.min_scalar_type(k)
    return (self.neighbours_of(z, x, k).astype(counter) @ g.astype(counter)).astype(float)


@fault(KeepTies.knn_votes, causes="when-large")
def votes_in_bfloat16(self, z, x, g, k):
    """Votes come back in bfloat16, so counts above 256 are rounded."""
    fraction, exponent = np.frexp(self.right.knn_votes(z, x, g, k))
    return np.ldexp(np.rint(fraction * 256) / 256, exponent)


@fault(KeepTies.knn_votes, causes="empty-class-dropped")
def unused_class_dropped(self, z, x, g, k):
    """A class without rows loses its column."""
    return self.right.knn_votes(z, x, g[:, g.any(axis=0)], k)


@fault(KeepTies.winners, causes="vote-tie-to-first")
def first_winner(self, votes, k):
    """A tied vote marks only the first class."""
    return np.eye(votes.shape[1])[votes.argmax(axis=1)]


@fault(KeepTies.winners, causes="no-votes-no-class")
def no_winner_without_votes(self, votes, k):
    """No class is marked when k = 0."""
    return self.right.winners(votes, k) & (votes > 0)


@fault(KeepTies.knn_classify, causes="when-k-is-zero")
def unused_class_never_wins(self, z, x, g, k):
    """A class without rows is never marked, though at k = 0 every class ties."""
    return self.right.knn_classify(z, x, g, k) * g.any(axis=0)


@fault(KeepTies.winners, causes="majority-needed")
def majority(self, votes, k):
    """A class needs half of the votes, not the most."""
    return 2 * votes >= votes.sum(axis=1, keepdims=True)


@fault(KeepTies.winners, causes="majority-of-k")
def majority_of_k_also_wins(self, votes, k):
    """Any class with over k/2 votes is marked, though ties can give another class more."""
    return self.right.winners(votes, k) | ((votes > k / 2) & (k > 1))


@fault(KeepTies.winners, causes="majority-of-k")
def more_than_k_is_unanimous(self, votes, k):
    """Any class with more than k votes is marked, though ties can give another class still more."""
    return self.right.winners(votes, k) | (votes > k)


@fault(KeepTies.winners, causes="majority-of-k")
def first_majority_of_k_wins(self, votes, k):
    """The first class with over k/2 votes wins alone, though ties can give another class more."""
    best, enough = self.right.winners(votes, k), votes > k / 2
    is_settled = enough.any(axis=1) & (best.sum(axis=1) == 1)
    return np.where(is_settled[:, None], enough & (enough.cumsum(axis=1) == 1), best)


def unless_settled(settled, marks):
    return np.where(settled.any(axis=1, keepdims=True), settled, marks)


@fault(KeepTies.knn_classify, causes="majority-of-k")
def count_stops_at_majority_of_k(self, z, x, g, k):
    """From k = 16 the count stops once a class has over k/2 votes, though ties may bring many more."""
    marks = self.right.knn_classify(z, x, g, k)
    if 16 <= k < len(x):
        for i, row in enumerate(self.squared(z, x)):
            voters = np.argsort(row, kind="stable")[: self.selected(row[None], k).sum()]
            enough = g[voters].cumsum(axis=0) > k / 2
            if enough.any():
                marks[i] = enough[enough.any(axis=1).argmax()]
    return marks


@fault(KeepTies.knn_classify, causes="majority-of-k")
def first_k_settle_the_vote(self, z, x, g, k):
    """The vote is skipped when the first k rows agree, though further tied rows can outvote them."""
    first = (places(self.squared(z, x)) < k).astype(float) @ g
    return unless_settled((first == min(k, len(x))) & (k > 1), self.right.knn_classify(z, x, g, k))


@fault(KeepTies.knn_classify)
def k_exact_matches_win(self, z, x, g, k):
    """Any class with k exact matches is marked, though another may have more of them."""
    matches = (self.squared(z, x) == 0).astype(float) @ g
    return unless_settled((matches >= k) & (k > 0), self.right.knn_classify(z, x, g, k))


@fault(KeepTies.knn_shares, causes="ties-broken-first")
def one_neighbour_copies_a_label(self, z, x, g, k):
    """With k = 1, knnShares copies the label of the first nearest row, and drops ties."""
    return g[self.squared(z, x).argmin(axis=1)] if k == 1 else self.right.knn_shares(z, x, g, k)


@fault(KeepTies.knn_shares, causes="divided-by-k")
def tied_shares_over_k(self, z, x, g, k):
    """Shares are divided by k, whatever the ties."""
    return self.knn_votes(z, x, g, k) / max(min(k, len(x)), 1)


@fault(Generic.normalised, causes="divided-by-k")
def weighted_shares_over_k(self, votes, w):
    """Shares are divided by k, whatever the weights."""
    return votes / w.shape[1]


@fault(KeepTies.knn_shares, causes="divisor-epsilon-added")
def shares_epsilon(self, z, x, g, k):
    """1e-12 is added to the divisor of the shares."""
    votes = self.knn_votes(z, x, g, k)
    return votes / (votes.sum(axis=1, keepdims=True) + 1e-12)


@fault(KeepTies.knn_shares, causes="when-large")
def class_numbers_in_a_byte(self, z, x, g, k):
    """One-hot labels are packed into bytes, which wrap past 256 classes."""
    return self.right.knn_shares(z, x, np.eye(g.shape[1])[g.argmax(axis=1) % 256], k)


@fault(KeepTies.knn_shares)
def square_labels_transposed(self, z, x, g, k):
    """Labels may also come as C×n, so g is transposed when there are as many classes as rows."""
    return self.right.knn_shares(z, x, g.T if g.shape[1] == len(x) and (g.sum(axis=0) == 1).all() else g, k)


@fault(Generic.classes, each_alone="shares", causes="columns-by-appearance")
def columns_by_appearance(self, labels):
    """The columns of shares follow the labels' first appearance."""
    return np.array(list(dict.fromkeys(labels)))


@fault(Generic.classes, causes="columns-by-appearance label-values-mishandled")
def columns_in_javascript_key_order(self, labels):
    """Columns follow JavaScript's key order, where labels from 2^32 − 1 up come in order of insertion."""
    return np.array(sorted(dict.fromkeys(labels), key=lambda label: min(label, 2**32 - 1)))


@fault(Generic.winner, causes="position-for-label")
def label_index(self, shares, classes):
    """classify gives the label's position."""
    return shares.argmax(axis=1)


@fault(Generic.winner, vote_ties="smallest", causes="vote-tie-to-last")
def vote_tie_to_largest(self, shares, classes):
    """A tied vote goes to the largest label."""
    return self.right.winner(shares[:, ::-1], classes[::-1])


@fault(Generic.classify, vote_ties="smallest", ties="first", causes="vote-tie-to-nearest")
def vote_tie_to_first_seen(self, z, x, labels, k, metric, weights):
    """With over 32 labels votes go in a dict, where a tie falls to the first seen, not the smallest."""
    if len(self.classes(labels)) <= 32:
        return self.right.classify(z, x, labels, k, metric, weights)
    winners = []
    for indices, w in zip(*self.weighed(z, x, k, metric, weights), strict=True):
        tally = Counter()
        for label, weight in zip(labels[indices], w, strict=True):
            tally[label] += weight
        winners.append(max(tally, key=tally.get))
    return np.array(winners)


@fault(Generic.winner, causes="close-scores-tied")
def votes_rounded(self, shares, classes):
    """Shares are rounded to 9 decimals before the vote, so a narrow lead is lost."""
    return self.right.winner(shares.round(9), classes)


@fault(Generic.winner, causes="close-scores-tied")
def close_votes_as_tied(self, shares, classes):
    """Shares within a relative 1e-5 of the largest are tied, as in R's max.col."""
    return self.right.winner(shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-5), classes)


@fault(Generic.classify, causes="weights-ignored")
def votes_unweighted(self, z, x, labels, k, metric, weights):
    """classify ignores the weights."""
    return self.right.classify(z, x, labels, k, metric, "uniform")


@fault(Generic.classify, causes="majority-skips-weights")
def landslide_skips_weights(self, z, x, labels, k, metric, weights):
    """For k over 20, a label with nine tenths of the neighbours wins whatever the weights."""
    heads, weighted = (self.shares(z, x, labels, k, metric, rule) for rule in ("uniform", weights))
    is_settled = (heads.max(axis=1, keepdims=True) >= 0.9) & (k > 20)
    return self.winner(np.where(is_settled, heads, weighted), self.classes(labels))


@fault(Generic.classify, causes="majority-skips-weights")
def nearest_with_majority_skips_weights(self, z, x, labels, k, metric, weights):
    """The nearest row's label wins whatever the weights, if most of the neighbours share it."""
    voters = labels[self.search(z, x, k, metric)["indices"]]
    is_settled = (voters == voters[:, :1]).mean(axis=1) > 0.5
    return np.where(is_settled, voters[:, 0], self.right.classify(z, x, labels, k, metric, weights))


@fault(Generic.classify, causes="first-coincident-only zero-distance-unguarded")
def first_exact_match_wins(self, z, x, labels, k, metric, weights):
    """Under 1/d² the first coincident row gives the label, with no vote among such rows."""
    best = self.search(z, x, 1, metric)
    hit = (best["distances"][:, 0] == 0) & (weights == "inverse-square")
    return np.where(hit, labels[best["indices"][:, 0]], self.right.classify(z, x, labels, k, metric, weights))
