"""Programs that keep to the protocol, in all the ways that it allows."""

import io
import math
import os
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from knn_conformance.spec.cases import Call
from knn_conformance.transport import session as session_module
from knn_conformance.transport.session import Session
from support.calls import derive, nearest

ECHO_LINE = """
    greet()
    for line in sys.stdin.buffer:
        reply(json.loads(line), result=line.decode("ascii"))
"""


def test_the_hello_gives_name_declaration_and_operations(program):
    session = program('greet(name="port", profile="keep-ties", operations=["nearestK"], colour="red")')
    assert session.name == "port"
    assert session.declared == {"profile": "keep-ties", "operations": ["nearestK"]}
    assert session.present == ("nearestK",)


@pytest.mark.parametrize(
    ("keys", "present"),
    [
        ("", None),
        ("operations=[]", ()),
        ("operations='lof'", ("lof",)),
        ("operations='lof, kde'", ("lof", "kde")),
        ("operations=['lof'], present=['lof', 'kde']", ("lof", "kde")),
        ("operations=['lof'], present=True, name=7, error=None", ("lof",)),
    ],
)
def test_present_operations(program, keys, present):
    session = program(f"greet({keys})")
    assert (session.name, session.present) == ("program", present)


def test_entering_does_not_wait_for_the_hello(program, tmp_path):
    session = program("""
        while not os.path.exists("go"):
            time.sleep(0.01)
        greet(name="patient")
    """)
    (tmp_path / "go").touch()
    assert session.name == "patient"


def test_a_request_keeps_its_spellings_and_the_order_of_arguments(program):
    session = program(ECHO_LINE)
    call = Call("nearestK", {"k": 1, "d": [[1.0, -0.0, 2**53 + 1, math.nan, -math.inf]]}, "fortran")
    assert session.ask(call, "float32").result == (
        '{"id": 1, "op": "nearestK", "args": {"d": '
        '[[1.0, -0.0, 9007199254740993, {"$float": "nan"}, {"$float": "-inf"}]], "k": 1}}\n'
    )
    assert '"\\ud800\\u00e9\\u2028"' in session.ask(derive("\ud800é\u2028"), "float64").result


@pytest.mark.parametrize(
    "line",
    [
        b'{"id": %d, "result": [1]}\r\n',
        b'\n\r\n  \n{"id": %d, "result": [1]}\n\n \t\r\n',
        b'\xef\xbb\xbf{"id": %d, "result": [1]}\n',
        b'{"id": %d.0, "result": [1]}\n',
        b'{"result": [1], "error": null, "id": %d}\n',
        b'{"id": %d, "result": [1], "error": ""}\n',
        b'{"id": %d, "result": [1], "result": [1]}\n',
        b'{"id": %d, "result": [1], "changed": true, "traceback": 1, "crash": "no", "took": {}}\n',
        '{"id": %d, "result": [1], "note": "é\u2028\x85😀"}\n'.encode(),
    ],
)
def test_harmless_habits_pass(program, line):
    session = program(f"""
        greet()
        for request in requests():
            write({line!r} % request["id"])
    """)
    replies = [session.ask(nearest(), "float64") for _ in range(3)]
    assert [(reply.kind, reply.result, reply.changed) for reply in replies] == [("result", [1], ())] * 3
    assert session.finish() is None


def test_a_reply_may_come_a_byte_at_a_time(program):
    session = program("""
        for request in misbehaving():
            for byte in '{"id": 1, "result": "é"}\\n'.encode():
                write(bytes([byte]))
                time.sleep(0.001)
    """)
    assert session.ask(nearest(0), "float64").result == "é"


def test_large_requests_and_replies_do_not_deadlock(program):
    session = program("""
        greet()
        say("x" * 1_000_000)
        for request in requests():
            reply(request, result=request["args"]["d"])
    """)
    call = nearest(d=[[0.1] * 1000] * 300)
    assert session.ask(call, "float64").result == call.args["d"]


def test_a_program_may_answer_before_it_has_read_everything(program):
    session = program("""
        greet()
        for number in (1, 2):
            sys.stdin.buffer.read(10)
            reply({"id": number}, error="too large")
            sys.stdin.buffer.readline()
    """)
    call = nearest(d=[[0.1] * 1000] * 100)
    assert [session.ask(call, "float64").kind for _ in range(2)] == ["error", "error"]


def test_each_reply_has_the_end_of_its_own_standard_error(program):
    session = program("""
        say("starting")
        for request in misbehaving():
            say("noise " * 1_000_000 + "last words")
            reply(request, error="no")
    """)
    assert session.ask(nearest(), "float64").stderr == ""
    refusal = session.ask(nearest(0), "float64")
    assert (refusal.kind, refusal.message) == ("error", "no")
    assert refusal.stderr.endswith("last words\n") and len(refusal.stderr.replace("\n", os.linesep)) == 4096
    assert session.ask(nearest(), "float64").stderr == ""


@pytest.mark.parametrize("ending", ["sys.exit(3)", "os.abort()", "time.sleep(600)", "write('\\n')"])
def test_how_it_ends_after_its_input_is_not_judged(program, monkeypatch, ending):
    monkeypatch.setattr(session_module, "SECONDS_TO_EXIT", 0.3)
    session = program(f"list(misbehaving())\n{ending}")
    assert session.ask(nearest(), "float64").result == 1
    assert session.finish() is None


def test_finish_lets_it_tidy_up_and_a_later_call_starts_it_again(program, tmp_path):
    session = program("list(misbehaving())\nopen('ends', 'a').write('.')")
    for k in (1, 2):
        assert session.ask(nearest(k), "float64").result == k
        assert session.finish() is None
    assert session.finish() is None
    assert (tmp_path / "ends").read_text() == ".."


def test_the_environment_is_inherited_and_added_to(script, start, monkeypatch):
    monkeypatch.setenv("FIRST", "a")
    launch = script("greet(name=os.environ['FIRST'] + os.environ['SECOND'])")
    assert start(replace(launch, env={"SECOND": "b"})).name == "ab"


def test_the_trace_shows_every_line_safely(program):
    trace = io.StringIO()
    session = program("for _ in misbehaving(): write(b'\\x1b[2J\\xff\\r\\n')", trace=trace)
    session.ask(nearest(0), "float64")
    assert trace.getvalue().splitlines() == [
        '> {"op": "hello", "protocol": 1}',
        '< {"protocol": 1}',
        '> {"id": 1, "op": "nearestK", "args": {"d": [[1, 2]], "k": 0}}',
        "< \\x1b[2J\\xff",
    ]


def test_no_descriptor_leaks(script):
    launch = script("for _ in misbehaving(): sys.exit()")
    held = psutil.Process().num_handles if sys.platform == "win32" else psutil.Process().num_fds
    before = held()
    with Session(launch) as session:
        kinds = [session.ask(nearest(k), "float64").kind for k in (0, 1, 0, 1)]
    assert kinds == ["crash", "result"] * 2
    assert held() == before


def test_it_works_with_our_own_input_closed_and_imports_nothing_heavy(script):
    launch = script("greet(name='fine')")
    driver = f"""
import os, sys
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.session import Session
os.close(0)
with Session(Launch("program", {launch.argv!r})) as session:
    print(session.name, sorted({{"numpy", "mpmath"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", driver], text=True) == "fine []\n"


def test_only_the_default_timeout_is_longer_for_a_large_call(program, monkeypatch):
    monkeypatch.setattr(session_module, "TIMEOUT", 0.05)
    slow = """
        greet()
        for request in requests():
            time.sleep(0.5)
            reply(request, result=1)
    """
    small, large = nearest(), nearest(d=[[1]] * 201)
    assert [program(slow).ask(call, "float64").kind for call in (small, large)] == ["timeout", "result"]
    assert program(slow, timeout=0.05).ask(large, "float64").kind == "timeout"
