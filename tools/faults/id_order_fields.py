"""Mistakes in the fields that id-order derives from its ranked rows."""

import math
import re
from collections import Counter
from itertools import pairwise

import numpy as np

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import position


@fault(IdOrder.taken, causes="k-clamped")
def k_clamped(self, k, n):
    """A k above n is clamped."""
    return min(k, n)


@fault(IdOrder.taken, causes="when-k-equals-rows")
def k_equal_to_n(self, k, n):
    """k = n gives no prediction."""
    return k if k < n else 0


@fault(IdOrder.marked, causes="ranks-shared")
def ranks_shared(self, rows, taken):
    """Equal distances share a rank."""
    distances = [row["distance"] for row in rows]
    return [row | {"rank": 1 + distances.index(row["distance"])} for row in self.right.marked(rows, taken)]


@fault(IdOrder.marked, causes="tied-rows-selected")
def tied_rows_flagged(self, rows, taken):
    """Rows that tie with the k-th are flagged as selected."""
    return self.right.marked(
        rows, taken and sum(row["distance"] <= rows[taken - 1]["distance"] for row in rows)
    )


@fault(IdOrder.selected_ids, causes="list-sorted-by-id")
def selected_ids_sorted(self, chosen):
    """selectedIds is sorted by ID."""
    return sorted(row["id"] for row in chosen)


@fault(IdOrder.selected_ids, causes="when-some-ids")
def selected_ids_in_javascript_key_order(self, chosen):
    """selectedIds are the keys of a JavaScript object, where IDs like integers come first, ascending."""
    names = self.right.selected_ids(chosen)
    return sorted(names, key=lambda name: int(name) if re.fullmatch("0|[1-9][0-9]{0,8}", name) else math.inf)


@fault(IdOrder.report, causes="votes-without-zeros")
def zero_votes_dropped(self, state, rows, taken):
    """A category without votes is left out."""
    report = self.right.report(state, rows, taken)
    return report | {"votes": [vote for vote in report["votes"] if vote["count"]]}


@fault(IdOrder.classification, causes="tied-vote-to-b")
def vote_tie_to_b(self, votes):
    """A tied vote goes to B."""
    return "A" if votes["A"] > votes["B"] else "B"


@fault(IdOrder.classification, causes="tied-vote-to-nearest")
def vote_tie_to_nearest(self, votes):
    """A tied vote goes to the nearest row's category."""
    return max(votes, key=votes.get)


@fault(IdOrder.report, causes="vote-tie-without-votes")
def vote_tie_of_nothing(self, state, rows, taken):
    """voteTie is true when k exceeds n."""
    return self.right.report(state, rows, taken) | ({} if taken else {"voteTie": True})


@fault(IdOrder.report, causes="when-k-exceeds-rows")
def no_reason(self, state, rows, taken):
    """reason is null when k exceeds n."""
    return self.right.report(state, rows, taken) | {"reason": None}


@fault(IdOrder.report)
def shapes_of_selection(self, state, rows, taken):
    """The shape of the targets counts only selected rows."""
    report = self.right.report(state, rows, taken)
    report["shapes"]["targets"] = [taken or len(rows), 1]
    return report


def mean_in(unit, targets):
    return unit * float(np.divide(targets, unit).mean())


@fault(IdOrder.mean, causes="when-extreme-magnitudes")
def mean_overflows(self, targets):
    """The sum of the targets overflows."""
    return float(np.mean(targets))


@fault(IdOrder.mean, causes="when-extreme-magnitudes")
def running_mean_overflows(self, targets):
    """The mean is updated by differences, which overflow for huge targets of opposite sign."""
    mean = 0.0
    for count, target in enumerate(targets, start=1):
        mean += (target - mean) / count
    return mean


@fault(IdOrder.mean, causes="zero-regression-nan")
def mean_of_zeros(self, targets):
    """The mean of zeros is NaN."""
    return mean_in(max(map(abs, targets)), targets)


@fault(IdOrder.mean, causes="rescaled-by-signed-target")
def mean_in_units_of_signed_maximum(self, targets):
    """Targets are rescaled by the size of the greatest, not by the greatest size."""
    return mean_in(abs(max(targets)) or 1.0, targets)


@fault(IdOrder.regression, causes="rescaled-by-all-targets")
def mean_in_units_of_all_targets(self, rows, taken):
    """Targets are rescaled by the largest of all rows, so tiny selected ones underflow."""
    targets = [row["target"] for row in rows]
    return mean_in(max(map(abs, targets)) or 1.0, targets[:taken])


@fault(IdOrder.mean, causes="result-rounded")
def mean_rounded(self, targets):
    """The mean is rounded to 10 decimals."""
    return round(self.right.mean(targets), 10)


@fault(IdOrder.mean, causes="zero-regression-null")
def zero_mean_as_null(self, targets):
    """A mean of zero is null."""
    return self.right.mean(targets) or None


@fault(IdOrder.are_tied, causes="boundary-relative-tolerance")
def boundary_close(self, last, runner_up):
    """boundaryTie allows a relative 1e-12."""
    return math.isclose(last["distance"], runner_up["distance"], rel_tol=1e-12)


@fault(IdOrder.are_tied, causes="boundary-absolute-tolerance when-extreme-magnitudes")
def boundary_within_a_subnormal(self, last, runner_up):
    """boundaryTie takes a gap below the smallest normal double for equality."""
    return bool(runner_up["distance"] - last["distance"] < np.finfo(float).tiny)


@fault(IdOrder.are_tied, causes="float32-comparison")
def boundary_in_float32(self, last, runner_up):
    """boundaryTie compares float32 distances."""
    return bool(np.float32(last["distance"]) == np.float32(runner_up["distance"]))


@fault(IdOrder.are_tied, causes="boundary-not-at-zero")
def boundary_at_zero(self, last, runner_up):
    """boundaryTie is false at a distance of zero."""
    return last["distance"] == runner_up["distance"] > 0


@fault(IdOrder.are_tied, causes="boundary-not-coincident")
def boundary_of_duplicates(self, last, runner_up):
    """boundaryTie is false when the two rows coincide and share a category."""
    differ = any(last[key] != runner_up[key] for key in ("x", "y", "category"))
    return self.right.are_tied(last, runner_up) and differ


@fault(IdOrder.are_tied)
def boundary_of_equal_outcomes(self, last, runner_up):
    """boundaryTie is false when the two rows agree in category and target."""
    differ = any(last[key] != runner_up[key] for key in ("category", "target"))
    return self.right.are_tied(last, runner_up) and differ


@fault(IdOrder.boundary_tie, causes="boundary-not-coincident")
def boundary_skips_copies(self, rows, taken):
    """boundaryTie skips unselected rows that are copies of the k-th in all but their ID."""
    last, keys = rows[taken - 1], ("x", "y", "category", "target")
    others = [row for row in rows[taken:] if any(row[key] != last[key] for key in keys)]
    return self.right.boundary_tie(rows[:taken] + others, taken)


@fault(IdOrder.boundary_tie)
def boundary_before_last(self, rows, taken):
    """boundaryTie is false at k = n − 1."""
    return self.right.boundary_tie(rows[:-1], taken)


@fault(IdOrder.boundary_tie)
def boundary_of_a_late_tie_only(self, rows, taken):
    """boundaryTie sees only a tie that starts at rank k or k − 1."""
    starts_early = taken > 2 and self.are_tied(rows[taken - 3], rows[taken - 1])
    return self.right.boundary_tie(rows, taken) and not starts_early


@fault(IdOrder.boundary_tie)
def boundary_of_an_inner_tie(self, rows, taken):
    """boundaryTie counts the rows at the k-th distance, so a tie just inside the boundary sets it."""
    return 0 < taken < len(rows) and sum(self.are_tied(rows[taken - 1], row) for row in rows) > 1


@fault(IdOrder.duplicate_ids, causes="list-in-input-order")
def duplicates_in_input_order(self, rows, state):
    """duplicateIds follows the input."""
    return self.right.duplicate_ids(self.samples(state["samples"]), state)


@fault(IdOrder.report, causes="duplicates-selected-only")
def duplicates_among_selected(self, state, rows, taken):
    """duplicateIds holds only selected rows."""
    report = self.right.report(state, rows, taken)
    return report | {
        "duplicateIds": [name for name in report["duplicateIds"] if name in report["selectedIds"]]
    }


@fault(IdOrder.duplicate_ids)
def duplicates_in_pairs(self, rows, state):
    """Three coincident rows are not duplicates."""
    occupants = Counter(map(position, rows))
    return [row["id"] for row in rows if occupants[position(row)] == 2]


@fault(IdOrder.duplicate_ids, causes="duplicates-adjacent-only")
def duplicates_among_adjacent_ranks(self, rows, state):
    """Duplicates are sought only in adjacent ranks, so a tied row between two copies hides them."""
    repeated = {position(row) for row, following in pairwise(rows) if position(row) == position(following)}
    return [row["id"] for row in rows if position(row) in repeated]


@fault(IdOrder.duplicate_ids)
def duplicates_of_head_or_previous(self, rows, state):
    """A row is compared only with the one before it, and with the first at its distance."""
    repeated = set()
    for before, row in pairwise(rows):
        head = next(other for other in rows if self.are_tied(other, row))
        for other in (head, before):
            if other is not row and position(other) == position(row):
                repeated |= {other["id"], row["id"]}
    return [row["id"] for row in rows if row["id"] in repeated]


@fault(IdOrder.place, causes="duplicates-minus-zero")
def duplicates_by_text(self, row, state):
    """−0 and 0 are different positions."""
    return repr(position(row))


@fault(IdOrder.place)
def duplicates_rounded(self, row, state):
    """Positions are rounded to 9 decimals to find duplicates."""
    return round(row["x"], 9), round(row["y"], 9)


@fault(IdOrder.place, causes="duplicates-to-15-digits")
def duplicates_to_15_digits(self, row, state):
    """Positions are printed to 15 significant digits to find duplicates."""
    return f"{row['x'] + 0.0:.15g} {row['y'] + 0.0:.15g}"


@fault(IdOrder.place, causes="duplicates-by-hash")
def duplicates_by_hash(self, row, state):
    """Positions are compared by their hash, and Python hashes −1 and −2 alike."""
    return hash(position(row))


@fault(IdOrder.place, causes="duplicates-by-offset")
def duplicates_by_offset(self, row, state):
    """Positions are compared by their offsets from the query, which can round together."""
    return row["x"] - state["query"]["x"], row["y"] - state["query"]["y"]
