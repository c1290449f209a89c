import pytest

from knn_conformance.corpus.files import load_cases
from knn_conformance.guest.recipes import is_recipe
from knn_conformance.transport.messages import request
from knn_conformance.transport.wire import encode


@pytest.mark.parametrize("step", [20, pytest.param(1, marks=pytest.mark.sweep)])
def test_a_request_with_recipes_is_spelt_like_any_other(step):
    calls = [
        call for case in load_cases() for call in case.calls if any(map(is_recipe, call.written.values()))
    ]
    assert len(calls) > 100
    for call in calls[::step]:
        assert request(7, call, "float64", worker=False) == encode(
            {"id": 7, "op": call.op, "args": call.args}
        )
