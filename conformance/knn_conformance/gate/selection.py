"""Which cases a run asks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import PACKAGED, Plan
from knn_conformance.spec.cases import TAILORED, TAILORED_SINCE, Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import OPERATIONS, operations_of


@dataclass(frozen=True)
class Selection:
    loaded: Sequence[Case]
    only: Sequence[str] = ()
    """Globs over case ids and operation names. With none, every case is chosen."""
    partial: bool = False
    """The loaded cases are not those that the known failures were listed for."""

    def chosen(self) -> list[Case]:
        if not self.only:
            return list(self.loaded)
        for glob in self.only:
            if not any(_matches(case, glob) for case in self.loaded):
                raise KnncheckError(f"--only {glob!r} matches no case or operation", self._hint(glob))
        return [case for case in self.loaded if any(_matches(case, glob) for glob in self.only)]

    def would_choose(self, case_id: str) -> bool:
        """Whether a case with this id, which was not loaded, ought to have been part of the run."""
        if self.partial or (self.only and not any(_id_matches(case_id, glob) for glob in self.only)):
            return False
        # Other fixtures, another claim or a corpus pin left it out.
        return not is_tailored(case_id) and case_id not in self._packaged

    @cached_property
    def _packaged(self) -> set[str]:
        from knn_conformance.corpus.files import load_cases

        return {case.id for case in load_cases([], self.loaded[0].profile)}

    def _hint(self, glob: str) -> str:
        from difflib import get_close_matches

        families = sorted({f"{case.profile}/{case.family}/*" for case in self.loaded})
        names = [*families, *operations_of(self.loaded[0].profile), *(case.id for case in self.loaded)]
        nearest = [name for name in get_close_matches(glob, names, n=2) if name != glob]
        if any(_matches(case, f"*{glob}*") for case in self.loaded):
            nearest.insert(0, f"*{glob.strip('*')}*")
        if nearest:
            return f"did you mean {nearest[0]!r}?"
        first = self.loaded[0]
        family = f"{first.profile}/{first.family}/*"
        return f"give an operation, such as {first.calls[0].op}, or a pattern of ids, such as {family!r}"


def is_tailored(case_id: str) -> bool:
    return case_id.split("/")[1] == TAILORED


def _id_matches(case_id: str, glob: str) -> bool:
    return fnmatchcase(case_id, glob) or case_id.startswith(glob.rstrip("/") + "/")


def _matches(case: Case, glob: str) -> bool:
    if _id_matches(case.id, glob):
        return True
    return any(fnmatchcase(name, glob) or OPERATIONS[name].snake_name == glob for name in case.operations)


def load(plan: Plan, profile: str, strays: bool = False) -> list[Case]:
    """The plan's cases of one profile. The corpus pin holds back packaged cases, never the user's own.

    With `strays`, the user's own cases of other profiles follow, so that they can be reported as unclaimed.
    """
    from knn_conformance.corpus.files import load_cases  # Neither --help nor the child waits for YAML.

    own = [Path(path) for path in plan.fixtures if path != PACKAGED]
    cases = []
    if PACKAGED in plan.fixtures:
        cases += [case for case in load_cases([], profile) if not plan.corpus or case.since <= plan.corpus]
    if own:
        packaged = {case.id for case in cases}
        for case in load_cases(own, profile, strays):
            if case.id in packaged:
                raise KnncheckError(f"{case.id} is both packaged and in your fixtures", "rename your case")
            cases.append(case)
    if not any(case.profile == profile for case in cases):
        raise KnncheckError(f"there is no {profile} case in {', '.join(plan.fixtures)}")
    return sorted(cases, key=lambda case: case.profile != profile)


def tailored(plan: Plan, claims: Sequence[Declaration], only: Sequence[str] = ()) -> list[Case]:
    """The cases made for these claims, and any other that `only` names in full. They belong to the corpus."""
    from knn_conformance.corpus.tailored.choosing import case_named, tailored_cases

    if PACKAGED not in plan.fixtures or (plan.corpus or TAILORED_SINCE) < TAILORED_SINCE:
        return []
    made = [case for each in claims for case in tailored_cases(each, each.claimed_operations, plan.deep)]
    named = [case for name in only if "/" in name and (case := case_named(name))]
    return list({case.id: case for case in (*made, *named)}.values())


def outside_claim(ids: Iterable[str], plan: Plan, claim: Declaration, only: Sequence[str] = ()) -> set[str]:
    """Those of tailored cases that the claim is asked neither with `deep` nor without.

    None is outside where the plan asks no tailored case, or where `only` leaves it out.
    """
    left = {each for each in ids if is_tailored(each) and any(_id_matches(each, g) for g in only or ["*"])}
    for deep in (plan.deep, not plan.deep):
        made = {case.id for case in tailored(replace(plan, deep=deep), [claim])} if left else None
        left = left - made if made else set()
    return left
