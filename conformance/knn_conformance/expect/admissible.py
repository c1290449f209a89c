"""Whether a tie rule can give a selection, or an order, for some values in the intervals."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from knn_conformance.spec.expectation import Group


def admits_set(groups: Sequence[Group], k: int | None, ties: str, chosen: Collection[int]) -> bool:
    """`chosen` holds distinct rows of the groups. Without k, any choice of whole groups will do."""
    taken = [group for group in groups if any(row in chosen for row in group["rows"])]
    left = [group for group in groups if any(row not in chosen for row in group["rows"])]
    splits = len(taken) + len(left) > len(groups)
    if k is None:
        return not splits
    if len(chosen) < k or (ties != "keep" and len(chosen) > k):
        return False
    threshold = max(group["span"][0] for group in taken)
    ceiling = min((group["span"][1] for group in left), default=threshold + 1)
    if ties == "keep":
        surely_nearer = sum(len(group["rows"]) for group in taken if group["span"][1] < threshold)
        return not splits and threshold < ceiling and surely_nearer < k
    if threshold > ceiling or ties == "any":
        return threshold <= ceiling

    # Rows that must all have the threshold's value are taken in the rule's order.
    level = [group for group in taken if not all(row in chosen for row in group["rows"])]
    if threshold == ceiling:
        level += [group for group in taken if group["span"][0] == threshold]
        level += [group for group in left if group["span"][1] == threshold]
    rows = sorted({row for group in level for row in group["rows"]}, reverse=ties == "last")
    marks = [row in chosen for row in rows]
    return marks == sorted(marks, reverse=True)


def admits_order(groups: Sequence[Group], ties: str, listed: Sequence[int]) -> bool:
    """Whether values exist under which the listed rows come nearest first."""
    group_of = {row: index for index, group in enumerate(groups) for row in group["rows"]}
    last_place = {group_of[row]: place for place, row in enumerate(listed)}
    direction = {"first": 1, "last": -1}.get(ties, 0)

    # A value is a rank, and a count of steps above it that are too small to reach the next rank.
    floor, start, end = (-1, 0), 0, 0
    for place, row in enumerate(listed):
        end = max(end, last_place[group_of[row]])
        if place < end:
            continue  # The rows between two of one binding tie share its value.
        block = listed[start : place + 1]
        priorities = [direction * member for member in block]
        if start and priorities[0] < direction * listed[start - 1]:
            floor = (floor[0], floor[1] + 1)
        spans = [groups[group_of[member]]["span"] for member in block]
        floor = max(floor, (max(span[0] for span in spans), 0))
        if priorities != sorted(priorities) or floor > (min(span[1] for span in spans), 0):
            return False
        start = place + 1
    return True
