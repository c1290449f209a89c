"""The starter of the index profile, for tests to derive faulty stores from, and short histories to ask."""

from knn_conformance.guest.starters.index import KNNCHECK
from knn_conformance.guest.starters.index import Index as Starter
from knn_conformance.judge.runner import declaration_of, judge_case
from knn_conformance.spec.cases import Call, Case
from support.in_process import InProcess

SOURCE = "from knn_conformance.guest.starters.index import KNNCHECK, Index\n"
FORGETFUL = f"{SOURCE}\nclass Index(Index):\n    def remove(self, ids):\n        pass\n"


def store(index=Starter, **declared):
    return InProcess({"Index": index, "KNNCHECK": KNNCHECK | declared})


def history(*steps, dimensions=1, metric="euclidean"):
    create = Call("create", {"dimensions": dimensions, "metric": {"name": metric}})
    return Case("index/test/history", "", (create, *steps))


def judged(candidate, case):
    return judge_case(candidate, declaration_of(candidate), case)


def answering(result):
    """A store whose every query gives this."""
    return type("Index", (Starter,), dict.fromkeys(("query", "within"), lambda *_: result))
