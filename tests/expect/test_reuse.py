"""A stored answer spares the judge a derivation only where that changes no verdict."""

import pytest

from knn_conformance.corpus.files import load_cases
from knn_conformance.declaration import claiming_all
from knn_conformance.expect.claims import prepare
from knn_conformance.judge.compare import compare, golden
from knn_conformance.results import Reply, Verdict


@pytest.mark.parametrize("profile", ["keep-ties", "generic"])
@pytest.mark.parametrize(
    "keys",
    [{"precision": "float32"}, {"precision": "float32", "arithmetic": "expanded"}, {"arithmetic": "wide"}],
    ids=["float32", "float32-expanded", "wide"],
)
def test_what_passes_the_stored_answer_passes_the_derived_one(profile, keys):
    declaration = claiming_all({"profile": profile}, keys).replace(range="ordinary")
    verdicts = {}
    for case in load_cases(profile=profile):
        for call in case.calls:
            if prepare(case, call, declaration, provisional=True)[1] is call.expect:
                reply = Reply("result", golden(call, call.expect))
                verdicts[case.id] = compare(*prepare(case, call, declaration), reply, declaration).verdict
    assert len(verdicts) > 200
    assert {name: verdict for name, verdict in verdicts.items() if verdict is not Verdict.PASS} == {}
