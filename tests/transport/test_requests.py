from knn_conformance.corpus.files import load_cases
from knn_conformance.guest.recipes import is_recipe
from knn_conformance.transport.messages import request
from knn_conformance.transport.wire import encode


def test_a_request_with_recipes_is_spelt_like_any_other():
    calls = [
        call for case in load_cases() for call in case.calls if any(map(is_recipe, call.written.values()))
    ]
    assert len(calls) > 100
    for call in calls:
        assert request(7, call, "float64", worker=False) == encode(
            {"id": 7, "op": call.op, "args": call.args}
        )
