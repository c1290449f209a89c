"""Tells two faults apart, and one fault's failures in several operations together, with no model of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from knn_conformance.diagnosis.answered_call import AnsweredCall
from knn_conformance.diagnosis.scopes import NEARLY_ALL, Scope, conditions_of, scopes_around, within

Failures = list[AnsweredCall]
Passes = Mapping[str, Sequence[AnsweredCall]]

_FEWEST = 4
_SEEDS = 6
_SCOPES_TRIED = 4
_APART = 0.3
_SHARED_STEP = 3
"""Failures in this many operations come from a step that they share."""


def split(failed: Failures, passed: Sequence[AnsweredCall]) -> list[Failures]:
    """One operation's failures, by symptom and then by condition. Each part stays in order."""
    by_family = defaultdict(list)
    for each in failed:
        by_family[each.symptom.family].append(each)
    main = max(by_family, key=lambda family: len(by_family[family]))
    parts = defaultdict(list)
    for each in failed:
        parts[each.symptom.family if len(by_family[each.symptom.family]) >= _FEWEST else main].append(each)
    return [piece for part in parts.values() for piece in _by_condition(part, passed)]


def _by_condition(failed: Failures, passed: Sequence[AnsweredCall]) -> list[Failures]:
    """Two parts if one scope nearly always fails, and the rest have a condition that those do without."""
    if len(failed) < 2 * _FEWEST:
        return [failed]
    passes = [each.traits for each in passed]
    for scope in _failing_scopes(failed, passed):
        inside = [each for each in failed if scope.holds(each.traits)]
        rest = [each for each in failed if not scope.holds(each.traits)]
        if min(len(inside), len(rest)) < _FEWEST:
            continue
        own = conditions_of([each.traits for each in rest], [t for t in passes if not scope.holds(t)])[:1]
        beyond = sum(not within(own, each.traits) for each in inside)
        if own and own[0].trait != scope.trait and beyond >= _APART * len(inside):
            return [inside, *_by_condition(rest, passed)]
    return [failed]


def _failing_scopes(failed: Failures, passed: Sequence[AnsweredCall]) -> list[Scope]:
    """Those in which nearly every call fails, widest first."""
    seeds = [[each] for each in failed[:: len(failed) // _SEEDS + 1]]
    for trait in ("dimensions", "rows", "queries", "k", "found"):
        passing = {each.traits.get(trait) for each in passed}
        never = [each for each in failed if each.traits.get(trait) not in passing]
        largest = max(filter(None, passing), default=0)
        seeds += [never, [each for each in never if each.traits.get(trait, 0) > largest]]
        seeds += [[each for each in never if each.traits.get(trait, 1) % lane == 0] for lane in (8, 16, 32)]
    counts = {}
    for scope in dict.fromkeys(s for seed in seeds if seed for s in scopes_around([e.traits for e in seed])):
        failures = sum(scope.holds(each.traits) for each in failed)
        if failures >= NEARLY_ALL * (failures + sum(scope.holds(each.traits) for each in passed)):
            counts[scope] = failures
    return sorted(counts, key=lambda scope: -counts[scope])[:_SCOPES_TRIED]


def joined(parts: Sequence[Failures], passed: Passes) -> Iterator[Failures]:
    """Parts with the same main condition are one. So are those of many operations that have none."""
    clusters: list[tuple[list[Scope], list[Failures]]] = []
    for part in sorted(parts, key=len, reverse=True):
        passes = [each.traits for each in passed[part[0].outcome.call.op]]
        own = conditions_of([each.traits for each in part], passes)
        home = next((members for theirs, members in clusters if _belongs(part, own, members, theirs)), None)
        if home is None:
            clusters.append((own, [part]))
        else:
            home.append(part)
    for scopes, members in clusters:
        is_one = scopes or len(members) >= _SHARED_STEP or len({m[0].symptom for m in members}) == 1
        yield from [[each for part in members for each in part]] if is_one else members


def _belongs(part: Failures, own: list[Scope], members: list[Failures], theirs: list[Scope]) -> bool:
    is_beside = any(other[0].outcome.call.op == part[0].outcome.call.op for other in members)
    if not own or not theirs:
        fits = not own and all(within(theirs[:1], each.traits) for each in part)
        return fits and not is_beside and part[0].symptom.family == members[0][0].symptom.family
    if is_beside:
        return own[0] == theirs[0]
    return _is_alike(own[0], theirs) or _is_alike(theirs[0], own)


def _is_alike(scope: Scope, others: Sequence[Scope]) -> bool:
    """Each operation is asked at other sizes, so one threshold shows a little differently in each."""
    return any(
        (scope.code, scope.trait) == (other.code, other.trait)
        and (other.bound / 4 <= scope.bound <= 4 * other.bound if scope.bound else scope == other)
        for other in others
    )
