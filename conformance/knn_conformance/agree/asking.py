"""Asks several candidates the same cases, side by side, and relates their answers as they come."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

from knn_conformance.agree.differences import CallKey, Pair, Relatedness, Relation
from knn_conformance.agree.expectations import Expectations
from knn_conformance.agree.relating import Relater
from knn_conformance.judge.runner import Runner, operations_present, without_long_answer
from knn_conformance.results import Candidate, Outcome, Run, Verdict
from knn_conformance.spec.cases import Case
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.sizes import bulk_of

_MOST_AHEAD = 4
"""How many cases one candidate may be ahead of another. Their answers wait in memory."""


class _WatchedRunner(Runner):
    """A runner whose outcomes can be read, and relieved of long answers, while it runs."""

    @property
    def outcomes(self) -> list[Outcome]:
        return self._outcomes


class SideBySide:
    def __init__(self, entrants: Sequence[tuple[Candidate, Declaration]], cases: Sequence[Case]) -> None:
        self._entrants, self._cases = entrants, cases
        self._expectations = Expectations()
        self._relater = Relater([declaration for _, declaration in entrants], self._expectations)
        self._runners = [_WatchedRunner(*entrant, keeps_replies=True) for entrant in entrants]
        self._turn = threading.Condition()
        self._is_abandoned = False
        self._done = [0] * len(entrants)
        self._related = 0
        """How many cases have had their answers related."""
        self._unread = [0] * len(entrants)
        self._smallest: dict[Relatedness, float] = defaultdict(lambda: math.inf)
        self.relations: dict[tuple[CallKey, Pair], Relatedness] = {}

    def run(self, progress: Callable[[int], None] | None = None) -> list[Run]:
        """One run for each candidate. While one works out an answer, the others are asked and judged."""
        with ThreadPoolExecutor(len(self._runners)) as pool:
            try:
                runs = list(pool.map(lambda place: self._run(place, progress), range(len(self._runners))))
            finally:
                self._abandon()
        return [
            replace(run, outcomes=tuple(runner.outcomes))
            for run, runner in zip(runs, self._runners, strict=True)
        ]

    def _abandon(self) -> None:
        with self._turn:
            self._is_abandoned = True
            self._turn.notify_all()

    def _run(self, place: int, progress: Callable[[int], None] | None) -> Run:
        candidate, declaration = self._entrants[place]
        present = operations_present(candidate, declaration)

        def answered() -> Iterator[Case]:
            for done, case in enumerate(self._cases):
                self._advance(place, done, progress)
                if self._is_abandoned:
                    return
                yield self._expectations.answered(case, declaration, present)

        try:
            run = self._runners[place].run(answered())
            self._advance(place, len(self._cases), progress)
        except BaseException:
            self._abandon()
            raise
        return run

    def _advance(self, place: int, done: int, progress: Callable[[int], None] | None) -> None:
        """Relate the cases that all have now answered, and wait if this candidate is far ahead."""
        with self._turn:
            self._done[place] = done
            while self._related < min(self._done) and not self._is_abandoned:
                self._relate(self._cases[self._related])
                self._related += 1
                if progress:
                    progress(self._related)
            self._turn.notify_all()
            if done < len(self._cases):
                self._turn.wait_for(lambda: self._is_abandoned or done - self._related <= _MOST_AHEAD)

    def _relate(self, case: Case) -> None:
        for index in range(len(case.calls)):
            positions = {}
            for place, runner in enumerate(self._runners):
                upcoming = runner.outcomes[self._unread[place] : self._unread[place] + 1]
                if upcoming and (upcoming[0].case.id, upcoming[0].index) == (case.id, index):
                    if upcoming[0].verdict is not Verdict.UNCLAIMED:
                        positions[place] = self._unread[place]
                    self._unread[place] += 1
            answers = {place: self._runners[place].outcomes[at] for place, at in positions.items()}
            found = {pair: self._relater.relate(answers, pair) for pair in combinations(answers, 2)}
            self.relations |= {((case.id, index), pair): each for pair, each in found.items()}
            if not self._may_be_shown(list(answers.values()), set(found.values())):
                for place, at in positions.items():
                    self._runners[place].outcomes[at] = without_long_answer(answers[place])

    def _may_be_shown(self, answers: Sequence[Outcome], found: set[Relatedness]) -> bool:
        """Reports show any failure, and the smallest call of each other kind of difference."""
        if not (answers and answers[0].call.is_tailored) or any(each.verdict.fails for each in answers):
            return True
        size = bulk_of(answers[0].call)
        least = [each for each in found if each[0] is not Relation.IDENTICAL and size < self._smallest[each]]
        self._smallest |= dict.fromkeys(least, size)
        return bool(least)
