"""Programs that die, hang or break the protocol: each gets its verdict, and the next call still runs."""

import sys
import tracemalloc

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.transport.launch import command_launch
from knn_conformance.transport.wire import MAX_LINE_BYTES
from support.calls import nearest

WINDOWS = sys.platform == "win32"
KILLINGS = (
    [
        ("os.kill(os.getpid(), signal.SIGTERM)", "exited with status 15"),
        ("import faulthandler; faulthandler._read_null()", "the Windows status 0xC0000005"),
    ]
    if WINDOWS
    else [
        ("os.kill(os.getpid(), signal.SIGKILL)", "killed by signal SIGKILL"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "killed by signal SIGSEGV"),
        ("os.killpg(0, signal.SIGKILL)", "was killed"),
    ]
)
FREEZE = "import ctypes; ctypes.windll.kernel32.SuspendThread(ctypes.c_void_p(-2))"
CRASHES = [
    ("sys.exit(0)", "exited with status 0"),
    ("sys.exit(7)", "exited with status 7"),
    *KILLINGS,
    ("os.close(1); time.sleep(600)", "closed its standard output"),
    ("""write('{"id": 2, "result": [1'); sys.exit()""", "in the middle of a line"),
    ("print('debugging', flush=True)", "not JSON (Expecting value at character 1): debugging"),
    ("""write('{\\n  "id": 2, "result": 1\\n}\\n')""", "not JSON"),
    ("while True: write('flood\\n' * 10_000)", "not JSON"),
    ("""write(b'{"id": 2, "error": "\\xff"}\\n')""", "not UTF-8"),
    ("""write('{"id": 2, "result": ' + '[' * 40_000 + ']' * 40_000 + '}\\n')""", "nested more than 64"),
    ("reply(request, result=[0] * 200_000)", "far more than the answer can hold"),
    ("reply({'id': 9}, result=1)", "id 9 to the request with id 2"),
    ("reply({'id': 1}, error='no')", "second reply"),
    ("reply({'id': '2'}, result=1)", 'id "2"'),
    ("reply(request, result=1, error='no')", "both"),
    ("reply(request)", "neither"),
    ("reply(request, error=None)", "neither"),
    ("reply(request, error=False)", "not text"),
    ("reply(request, result=[float('nan')])", 'write it as {"$float": "nan"}'),
    ("write('null\\n')", "not a JSON object"),
    ("""write('{"id": 2, "result": 1, "result": 2}\\n')""", "two different values for the key result"),
    ("""write('{"id": 2, "result": 1}\\n' * 2)""", "more output after its reply"),
    ("""write('{"id": 2, "result": 1}' * 2 + '\\n')""", "not JSON (Extra data"),
]
HANGS = [
    ("time.sleep(600)", "no reply within 0.3 s"),
    (FREEZE if WINDOWS else "os.kill(os.getpid(), signal.SIGSTOP)", "no reply within 0.3 s"),
    ("signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)", "no reply within 0.3 s"),
    ("""write('{"id": 2, "result": 1}'); time.sleep(600)""", "22 bytes and no line end"),
    ("while True: write('1'); time.sleep(0.01)", "no line end"),
    ("while True: write('\\n' * 10_000)", "no reply within 0.3 s"),
    ("while True: say('last words' * 1000)", "no reply within 0.3 s"),
]


def misbehave(program, action, timeout=30):
    session = program(f"for request in misbehaving():\n    say('last words')\n    {action}")
    assert session.ask(nearest(1), "float64").result == 1
    session.timeout = timeout
    reply = session.ask(nearest(0), "float64")
    session.timeout = 30
    assert session.ask(nearest(3), "float64").result == 3
    assert "last words" in reply.stderr
    return reply


@pytest.mark.parametrize(("action", "message"), CRASHES)
def test_crashes(program, monkeypatch, action, message):
    if "time.sleep" in action:
        monkeypatch.setattr("knn_conformance.transport.child._SECONDS_FOR_A_STATUS", 0.1)
    reply = misbehave(program, action)
    assert reply.kind == "crash"
    assert message in reply.message


@pytest.mark.parametrize(("action", "message"), HANGS)
def test_hangs(program, action, message):
    reply = misbehave(program, action, timeout=0.3)
    assert reply.kind == "timeout"
    assert message in reply.message


def test_an_endless_line_is_cut_off_in_bounded_memory(program):
    tracemalloc.start()
    try:
        reply = misbehave(program, "while True: write('7' * 1_000_000)")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (reply.kind, reply.message) == ("crash", "it sent more than 64 MiB in answer to one request")
    assert peak < 1.5 * MAX_LINE_BYTES


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        ("time.sleep(600)", "timeout", "had not read the whole request"),
        ("reply({'id': 1}, result=1); time.sleep(600)", "timeout", "had not read the whole request"),
        ("os.close(0); time.sleep(600)", "timeout", "no reply"),
        ("sys.exit(4)", "crash", "exited with status 4"),
        ("while True: write('flood\\n' * 100_000)", "crash", "more than 64 MiB"),
    ],
)
def test_a_large_request_that_is_never_read(program, action, kind, message):
    session = program(f"greet()\n{action}", timeout=0.3 if kind == "timeout" else 30)
    reply = session.ask(nearest(d=[[0.1] * 1000] * 500), "float64")  # More than the pipe holds.
    assert reply.kind == kind
    assert message in reply.message


def test_a_late_second_reply_fails_the_next_call(program):
    session = program("""
        for request in misbehaving():
            reply(request, result=0)
            next(requests())
            reply(request, result=0)
    """)
    assert [session.ask(nearest(k), "float64").kind for k in (0, 1, 1)] == ["result", "crash", "result"]


@pytest.mark.parametrize(
    "stray",
    ["time.sleep(0.2); reply({'id': 1}, result=1)", "write('bye')", "while True: write('flood\\n')"],
)
def test_output_after_the_last_reply_is_reported(program, stray):
    session = program(f"list(misbehaving())\n{stray}")
    assert session.ask(nearest(), "float64").kind == "result"
    assert "more output after its last reply" in session.finish()


def test_a_program_that_answers_once_and_exits(program):
    session = program("greet(); reply(next(requests()), result=1)")
    assert [session.ask(nearest(), "float64").kind for _ in range(3)] == ["result", "crash", "result"]


def test_a_failed_restart_is_a_crash(program):
    session = program("""
        if os.path.exists("started"):
            sys.exit("the licence is in use")
        open("started", "w").close()
        greet()
    """)
    assert session.ask(nearest(), "float64").kind == "crash"
    reply = session.ask(nearest(), "float64")
    assert (reply.kind, reply.message) == ("crash", "it did not start again: it exited with status 1")
    assert "the licence is in use" in reply.stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("sys.exit(0)", "exited with status 0"),
        ("os.abort()", "status" if WINDOWS else "killed by signal SIGABRT"),
        ("greet(protocol=2)", "protocol 2, but knncheck speaks protocol 1"),
        ("greet(protocol=True)", "protocol true"),
        ("greet(protocol='1')", 'protocol "1"'),
        ("write('{}\\n')", 'without "protocol"'),
        ("print('Welcome!', flush=True); greet()", "Welcome!"),
        ("write(sys.stdin.readline())", "the hello back unchanged"),
        ("greet(error='install with: npm install knn')", "did not start: install with: npm install knn"),
        ("while True: write('flood\\n')", "not JSON"),
    ],
)
def test_a_bad_start_is_an_error_with_the_last_standard_error(program, source, message):
    session = program(f"say('last \\x1b words')\n{source}")
    for use in (lambda: session.declared, lambda: session.ask(nearest(), "float64")):
        with pytest.raises(KnncheckError) as error:
            use()
        assert message in str(error.value)
        assert "last \\x1b words" in str(error.value)


@pytest.mark.parametrize("source", ["time.sleep(600)", "sys.stdin.read()"])
def test_a_hang_at_the_start(program, source):
    with pytest.raises(KnncheckError, match=r"no answer to hello within 0\.3 s.*flush"):
        _ = program(source, start_timeout=0.3).name


def test_a_command_that_cannot_be_run(start, tmp_path):
    (tmp_path / "notes").write_text("not a program")
    for command, folder, cause in [
        ("./absent --flag", tmp_path, "absent: No such file"),
        ("./notes", tmp_path, "notes: Windows runs only" if WINDOWS else "notes: Permission denied"),
        ("true", tmp_path / "nowhere", "nowhere"),
        ("nul\0byte", tmp_path, "null byte"),
    ]:
        with pytest.raises(KnncheckError, match=f"could not be run.*{cause}"):
            _ = start(command_launch(command, folder)).name
