"""What a Python function receives, and what becomes of what it returns, raises or alters."""

import dataclasses
import functools
import itertools
import math
from collections import UserDict
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pytest

from knn_conformance.guest.arguments import positional
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import ARGUMENT_TYPES
from support.calls import derive, nearest
from support.in_process import InProcess

ARGS = {"z": [[1, 2], [3, 4]], "x": [[0.5, 1], [2, 3]], "labels": [7, 9], "k": 2.0, "metric": {"p": 3}}


def ask(function, call=None):
    call = call or derive()
    return InProcess({call.op: function}).ask(call, "float64")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_argument_types(dtype):
    z, x, labels, k, metric = positional(ARGS, ARGUMENT_TYPES, dtype)
    assert (z.dtype, x.dtype, labels.dtype) == (dtype, dtype, "int64")
    assert z.flags.c_contiguous and z.flags.writeable and z.tolist() == ARGS["z"]
    assert repr((k, metric)) == "(2, {'p': 3})" and metric is not ARGS["metric"]
    assert repr(positional({"h": 1, "p": 2, "a": [1]}, ARGUMENT_TYPES)) == "[1.0, 2, [1]]"


def test_layouts_keep_the_values():
    fortran, strided, integer = (
        positional(ARGS, ARGUMENT_TYPES, layout=layout)[:3] for layout in ("fortran", "strided", "integer")
    )
    for arrays in (fortran, strided, integer):
        assert [array.tolist() for array in arrays] == [ARGS["z"], ARGS["x"], ARGS["labels"]]
    assert fortran[0].flags.f_contiguous and not fortran[0].flags.c_contiguous
    assert not any(array.flags.c_contiguous or array.flags.f_contiguous for array in strided)
    assert [array.dtype for array in integer] == ["int64", "float64", "int64"]


@pytest.mark.parametrize("number", [math.nan, math.inf, 2.0**63, 0.5])
def test_the_integer_layout_leaves_what_it_cannot_hold(number):
    assert positional({"y": [1, number]}, ARGUMENT_TYPES, layout="integer")[0].dtype == "float64"


@pytest.mark.parametrize("layout", [None, "fortran", "strided", "integer"])
def test_no_queries_are_as_wide_as_the_training_rows(layout):
    assert positional({"z": [], "x": [[1, 2, 3]]}, ARGUMENT_TYPES, layout=layout)[0].shape == (0, 3)


def test_plain_json_arrives_unchanged():
    state = {"k": 1.0, "x": [2**53 + 1, -0.0, math.nan, 10**400, True], "id": "\ud800"}
    assert ask(repr, derive(state)).result == repr(state)


@dataclasses.dataclass
class Found:
    indices: tuple


class Frame:
    def __array__(self):
        return np.array([[1.5]])

    def keys(self):
        return ["column"]


@pytest.mark.parametrize(
    ("returned", "sent"),
    [
        (np.array([[True, False]]), [[True, False]]),
        ([np.True_, True, np.uint8(1), np.float64(1)], [True, True, 1, 1.0]),
        (np.array([0.1], dtype="float32"), [0.10000000149011612]),
        (np.array([[1]], dtype=np.longdouble) / 3, [[1 / 3]]),
        (np.array(2, dtype=np.longdouble), 2.0),
        (np.array([np.nan, -np.inf, -0.0]), [math.nan, -math.inf, -0.0]),
        (np.array([np.array([1, 2]), np.array([3])], dtype=object), [[1, 2], [3]]),
        (np.array(["A", "B"]), ["A", "B"]),
        (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
        (((1, 2), range(1), {5}, iter([np.int32(4)])), [[1, 2], [0], [5], [4]]),
        ([Fraction(1, 3), Decimal("0.1"), Fraction(-(10**400)), 10**5000], [1 / 3, 0.1, -math.inf, math.inf]),
        (UserDict(a=MappingProxyType({np.str_("b"): None, 1: 2})), {"a": {"b": None, "1": 2}}),
        (Found((np.int64(1),)), {"indices": [1]}),
        (Frame(), [[1.5]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_results_become_json(returned, sent):
    assert repr(ask(lambda state: returned).result) == repr(sent)


def cyclic():
    items = []
    items += [items, items]
    return items


def failing_generator():
    yield 1
    raise ValueError("not a refusal")


@pytest.mark.parametrize(
    "make",
    [
        object,
        cyclic,
        failing_generator,
        itertools.count,
        lambda: [1j],
        lambda: b"12",
        lambda: np.array([1j], dtype=np.clongdouble),
        lambda: functools.reduce(lambda inner, _: [inner], range(5000), []),
    ],
)
def test_a_result_with_no_json_form_is_a_crash(make):
    reply = ask(lambda state: make())
    assert reply.kind == "crash" and "the result cannot be sent" in reply.message


def test_an_extra_field_may_hold_anything():
    record = {"votes": [1], "model": object()}
    record["self"] = record
    result = ask(lambda state: record).result
    assert result["votes"] == [1]
    assert result["model"].keys() == result["self"].keys() == {"$unencodable"}


class Unspeakable(Exception):
    def __str__(self):
        raise RuntimeError


REFUSALS = [ValueError, TypeError, KeyError, AssertionError, OverflowError, AttributeError, Unspeakable]
CRASHES = [NameError, UnboundLocalError, ModuleNotFoundError, SystemExit, MemoryError, RecursionError]


@pytest.mark.parametrize("error", [*REFUSALS, *CRASHES])
def test_which_exceptions_are_refusals(error):
    def raises(state):
        raise error("bad argument")

    reply = ask(raises)
    assert reply.kind == ("error" if error in REFUSALS else "crash")
    assert reply.message.startswith(error.__name__)
    assert "in raises" in reply.traceback and "serving.py" not in reply.traceback


@pytest.mark.parametrize(
    "function",
    [lambda: 1, lambda a, b: 1, lambda a, *, b: 1, functools.lru_cache(lambda a, b: 1), math.ldexp],
)
def test_a_call_that_does_not_fit_is_a_crash(function):
    reply = ask(function)
    assert reply.kind == "crash" and "cannot be called as derive(state)" in reply.message


def test_input_that_does_not_fit_a_record_is_a_refusal():
    assert ask(lambda state: Found(**state), derive({})).kind == "error"


@pytest.mark.parametrize(
    ("statement", "changed"),
    [
        ("pass", False),
        ("d += 0.0", False),
        ("d[0, 0] = 5; d[0, 0] = 2", False),
        ("d.sort()", True),
        ("d[0, 2] = 0", True),
        ("d.resize((3, 1), refcheck=False)", True),
        ("d[0, 0] = 5; raise ValueError", True),
    ],
)
@pytest.mark.parametrize("layout", [None, "fortran"])
def test_changed_arrays(statement, changed, layout):
    candidate = InProcess.from_source(f"def nearest_k(d, k): {statement}")
    call = nearest(d=[[2, -0.0, math.nan]], layout=layout)
    for _ in range(2):
        assert candidate.ask(call, "float64").changed == (("d",) if changed else ())


@pytest.mark.parametrize(
    ("statement", "changed"),
    [
        ("s['k'] = 1.0", False),
        ("s['k'] = np.float64(1)", False),
        ("s['k'] = s.pop('k')", False),
        ("s['rows'][0]['x'] = float('nan')", False),
        ("s['k'] = True", True),
        ("s['k'] = np.array([1, 1])", True),
        ("s['big'] = float(s['big'])", True),
        ("s['big'] = np.float64(s['big'])", True),
        ("s['rows'].reverse()", True),
        ("s['rows'].pop()", True),
        ("s['rows'][1]['distance'] = 0", True),
    ],
)
def test_changed_json(statement, changed):
    candidate = InProcess.from_source(f"import numpy as np\ndef derive(s): {statement}")
    call = derive({"k": 1, "big": 2**53 + 1, "rows": [{"x": math.nan}, {}]})
    reply = candidate.ask(call, "float64")
    assert (reply.kind, reply.changed) == ("result", ("state",) if changed else ())


def test_only_callables_are_operations():
    candidate = InProcess({"knnVotes": 3, "knn_votes": len, "logKde": len, "radius": 1.5, "distance": math})
    assert candidate.present == ("knnVotes", "logKde")
    assert candidate.ask(Call("lof", {"x": [[1]], "k": 1, "metric": {}}), "float64").kind == "crash"
