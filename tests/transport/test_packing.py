"""A large array that the worker sends as bytes arrives as it would have in JSON."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from knn_conformance.guest.encoding import encode, plain
from knn_conformance.guest.packing import PACKED, packed
from knn_conformance.transport.messages import read_reply
from knn_conformance.transport.wire import WireError, decode
from support.calls import derive

TYPES = st.sampled_from(["<f8", ">f8", "f4", "f2", "i8", "u8", "i1", "?"])
LARGE = arrays.arrays(TYPES, st.sampled_from([(70,), (9, 8), (4, 4, 5), (40, 40)]))


def received(result, **options):
    return read_reply(encode({"id": 1, **packed(result)}), 1, derive(), **options).result


@given(LARGE, LARGE)
def test_every_type_and_layout_keeps_its_values(first, second):
    for result in (first, first.T, {"a": first[::-1], 3: second, "b": [1], "c": second}, {"a": [first]}):
        assert repr(received(result, worker=True)) == repr(decode(encode(plain(result))))
    assert len(packed({"a": first, "b": np.zeros(3), "c": second})[PACKED]) == 2


def test_only_the_worker_may_pack_and_only_as_much_as_an_answer_can_hold():
    assert received(np.arange(100), worker=False) is None
    with pytest.raises(WireError, match="more than 99 values"):
        received(np.arange(100), worker=True, value_limit=99)
