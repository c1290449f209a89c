import pytest

from knn_conformance.judge.runner import GiveUpRule
from knn_conformance.results import Outcome, Reply, Verdict
from knn_conformance.spec.cases import Call, Case

CALL = Call("rowBelow", {"d": [[1]]})
CASE = Case("keep-ties/a/b", "nothing", (CALL,))


def outcome(verdict, seconds):
    return Outcome(CASE, 0, verdict, CALL, reply=Reply("crash", seconds=seconds))


@pytest.mark.parametrize(
    ("answered", "seconds", "crashes"),
    [(False, 0.01, 20), (False, 1.2, 5), (False, 9, 3), (True, 0.01, 300), (True, 1.25, 24), (True, 9, 6)],
)
def test_slow_crashes_get_fewer_chances(answered, seconds, crashes):
    give_up = GiveUpRule()
    if answered:
        assert not give_up.after([outcome(Verdict.CRASH, 29), outcome(Verdict.PASS, 0)])
    assert not give_up.after([outcome(Verdict.CRASH, seconds)] * (crashes - 1))
    assert give_up.after([outcome(Verdict.CRASH, seconds)])
