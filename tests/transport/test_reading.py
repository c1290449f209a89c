"""The reader of replies, on lines of every kind."""

import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_conformance.escapes import printable
from knn_conformance.transport.messages import Declined, read_greeting, read_reply
from knn_conformance.transport.wire import MAX_DEPTH, WireError, decode, encode
from support.calls import nearest

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)

# No low surrogates: JSON would join one to a high surrogate before it.
texts = st.text(st.sampled_from('[]{}",\\ \n\0aé\u2028\ud800😀'), max_size=8)
scalars = st.none() | st.booleans() | st.integers(-(10**300), 10**300) | st.floats() | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=12)
KEYS = ["id", "result", "error", "crash", "changed", "traceback", "protocol", "name", "present", "operations"]
TOKENS = [
    *(json.dumps(key).encode() + b":" for key in [*KEYS, "$float"]),
    *(b'{"id":1,', b'"result":1}', b"{", b"}", b"[", b"]", b",", b'"', b"\\", b"\\u", b"\xff", b"\0", b"\r"),
    *(b"1", b"-", b"e999", b"null", b"true", b"NaN", b'"inf"', b"9" * 5000, b"[" * 2000, b'{"a":' * 2000),
]


def read(line):
    return read_reply(line, 1, nearest())


@seeded
@given(values)
def test_every_value_survives_the_wire(value):
    line = encode({"id": 1, "result": value})
    assert line.isascii() and line.count(b"\n") == 1
    assert repr(read(line).result) == repr(value)


@seeded
@given(st.lists(st.sampled_from(TOKENS) | st.binary(max_size=3), max_size=12).map(b"".join))
def test_any_line_is_read_or_refused_with_a_short_printable_reason(line):
    for reader in (read, lambda line: read_greeting(line, worker=False)):
        try:
            reader(line)
        except (WireError, Declined) as error:
            assert str(error).isprintable() and len(str(error)) < 1000


@seeded
@given(st.fixed_dictionaries({}, optional=dict.fromkeys(KEYS, st.just(1) | values)))
def test_a_reply_counts_only_with_its_id_and_one_outcome(message):
    with suppress(WireError, Declined):
        read_greeting(encode(message), worker=False)
    try:
        reply = read(encode(message))
    except WireError:
        assert not (repr(message.get("id")) == "1" and "result" in message and "error" not in message)
        return
    assert repr(message["id"]) in ("1", "1.0")
    if reply.kind == "result":
        assert repr(reply.result) == repr(message["result"]) and message.get("error") in (None, "")
    if reply.kind == "error":
        assert reply.message == message["error"] and message.get("result") is None


@seeded
@given(values, st.data())
def test_a_damaged_line_reads_as_json_does_or_not_at_all(value, data):
    line = bytearray(json.dumps({"id": 1, "result": value}).encode())
    place = data.draw(st.integers(0, len(line)))
    line[place : place + data.draw(st.integers(0, 2))] = data.draw(st.sampled_from([b"", *TOKENS[11:-3]]))
    with suppress(WireError):
        assert repr(decode(bytes(line))) == repr(json.loads(line.decode()))


@seeded
@given(st.lists(st.tuples(st.booleans(), texts), min_size=MAX_DEPTH - 2, max_size=MAX_DEPTH + 2))
def test_the_depth_limit_is_exact_whatever_the_strings_hold(levels):
    value = 0
    for is_list, text in levels:
        value = [text, value, text] if is_list else {text: value}
    if len(levels) > MAX_DEPTH:
        with pytest.raises(WireError, match="nested"):
            decode(encode(value))
    else:
        assert decode(encode(value)) == value


@pytest.mark.parametrize("opening", [b"[", b'{"a":', b"[[],", b'["]",'])
def test_nesting_that_never_closes(opening):
    with pytest.raises(WireError, match="nested"):
        decode(opening * 10**6)


@pytest.mark.parametrize(
    ("spelling", "number"),
    [
        ("9" * 100_000, math.inf),
        ("-" + "9" * 400, -math.inf),
        ("2" + "0" * 308, math.inf),
        ("1" + "0" * 308, 10**308),
        ("1e999", math.inf),
        ("0." + "0" * 400 + "1", 0.0),
        ('{"$float": "-inf"}', -math.inf),
        ('{"$float": "1.5"}', {"$float": "1.5"}),
        ('{"$float": []}', {"$float": []}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_extreme_numbers(spelling, number):
    assert repr(decode(f"[{spelling}, 7]".encode())) == repr([number, 7])


@pytest.mark.parametrize(
    "line",
    [
        b'{"id": true, "result": 1}',
        b'{"id": [1], "result": 1}',
        b'{"id": 1.5, "result": 1}',
        b'{"id": 2, "id": 1, "result": 1}',
        b'{"result": 1}',
        b'{"id": 1, "result": [{"a": true, "a": 1}]}',
        b'{"id": 1, "result": -Infinity}',
        b'{"id": 1, "result": null, "error": ""}',
        b'{"id": 1, "result": [], "error": "no"}',
        b'{"id": 1, "error": {}}',
        b'{"id": 1, "error": "\xed\xa0\x80"}',
    ],
)
def test_breaks_of_the_protocol(line):
    with pytest.raises(WireError):
        read(line)


def test_null_is_a_result_unless_an_error_stands_beside_it():
    assert read(b'{"id": 1, "result": null}').kind == "result"
    assert read(b'{"id": 1, "result": null, "error": "no"}').kind == "error"
    assert read(b'{"id": 1, "error": ""}').kind == "error"


def test_long_texts_are_cut():
    reply = read(encode({"id": 1, "error": "first" + "." * 10**6, "traceback": "." * 10**6 + "last"}))
    assert reply.message.startswith("first") and reply.traceback.endswith("last")
    assert len(reply.message) == len(reply.traceback) == 8192 + len("...")


def test_printable_keeps_letters_and_escapes_controls():
    assert printable("é\x1b\n\u202e\ud800") == "é\\x1b\\n\\u202e\\ud800"
