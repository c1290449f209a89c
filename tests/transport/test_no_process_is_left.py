"""However a run ends, the candidate and all that it started end too."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from knn_conformance.transport import session as session_module
from knn_conformance.transport.session import Session
from support.calls import nearest

WINDOWS = sys.platform == "win32"
# All of these hold the wire open. Two leave the process group, one of them an orphan that ignores SIGTERM.
FAMILY = """
SLEEP = [sys.executable, "-S", "-c", "import time; time.sleep(120)"] if os.name == "nt" else ["sleep", "120"]
APART = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}
ORPHAN = f"import signal, subprocess; signal.signal(15, signal.SIG_IGN); pid = subprocess.Popen({SLEEP}).pid"
pids = [os.getpid(), subprocess.Popen(SLEEP).pid, subprocess.Popen(SLEEP, **APART).pid]
subprocess.run([sys.executable, "-S", "-c", ORPHAN + "; open('orphan', 'w').write(str(pid))"], **APART)
pids.append(int(open("orphan").read()))
greet(name=" ".join(map(str, pids)))
for request in requests():
    open("asked", "w").close()
    if request["args"]["k"] == 0:
        sys.exit()
    if request["args"]["k"] == 1:
        time.sleep(120)
    reply(request, result=1)
"""


@pytest.fixture(autouse=True, params=["native"] if WINDOWS else ["native", "as-on-macos"])
def keeping(request, monkeypatch):
    """Source text that gives another process the same way to find descendants."""
    if request.param == "native":
        return ""
    monkeypatch.setattr("knn_conformance.transport.posix_process._ADOPTS_ORPHANS", False)
    return "from knn_conformance.transport import posix_process; posix_process._ADOPTS_ORPHANS = False"


def family(name):
    processes = [psutil.Process(int(pid)) for pid in name.split()]
    assert len(running(processes)) == 4
    return processes if WINDOWS else [*processes, processes[0].parent()]


def running(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize(("k", "kind", "timeout"), [(0, "crash", 60), (1, "timeout", 0.2)])
def test_after_a_failed_call(program, k, kind, timeout):
    session = program(FAMILY, timeout=timeout)
    processes = family(session.name)
    assert session.ask(nearest(k), "float64").kind == kind
    assert running(processes) == []


@pytest.mark.parametrize("ending", ["", "time.sleep(120)"])
def test_after_a_good_run(script, monkeypatch, ending):
    monkeypatch.setattr(session_module, "SECONDS_TO_EXIT", 0.2)
    with Session(script(FAMILY + ending)) as session:
        processes = family(session.name)
        assert session.ask(nearest(2), "float64").kind == "result"
    assert running(processes) == []


def test_one_that_leaves_with_an_empty_environment(program):
    session = program(
        """
        sleep = [sys.executable, "-S", "-c", "import time; time.sleep(120)"]
        kept = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        greet(name=str(subprocess.Popen(sleep, env=kept, start_new_session=True).pid))
        time.sleep(120)
    """,
        timeout=0.01,
    )
    process = psutil.Process(int(session.name))
    assert session.ask(nearest(), "float64").kind == "timeout"
    assert running([process]) == []


def test_another_candidate_is_left_alone(program):
    first, second = (program("next(misbehaving(), None)") for _ in range(2))
    assert first.name == second.name
    first.finish()
    assert second.ask(nearest(1), "float64").result == 1


def test_after_an_exception(script):
    with pytest.raises(KeyboardInterrupt), Session(script(FAMILY)) as session:
        processes = family(session.name)
        raise KeyboardInterrupt
    assert running(processes) == []


def test_when_it_is_never_used(script):
    before = set(psutil.Process().children(recursive=True))
    with Session(script("time.sleep(120)")):
        count = 1 if WINDOWS else 2  # With its keeper.
        assert eventually(lambda: len(set(psutil.Process().children(recursive=True)) - before) >= count)
        processes = set(psutil.Process().children(recursive=True)) - before
    assert running(processes) == []


@pytest.mark.parametrize("name", ["SIGTERM"] if WINDOWS else ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_after_knncheck_gets_a_signal(script, tmp_path, keeping, name):
    """On Windows, SIGTERM ends a process as abruptly as SIGKILL does elsewhere."""
    number = signal.Signals[name]
    driver = f"""
import signal
{keeping}
from knn_conformance.spec.cases import Call
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.session import Session
signal.signal(getattr(signal, "SIGHUP", signal.SIGTERM), signal.SIG_DFL)  # Under nohup it is ignored.
with Session(Launch("program", {script(FAMILY).argv!r}), timeout=100) as session:
    print(session.name, flush=True)
    session.ask(Call("nearestK", {{"d": [[1]], "k": 1}}), "float64")
"""
    command = [sys.executable, "-c", driver]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as parent:
        processes = family(parent.stdout.readline())
        assert eventually((tmp_path / "asked").exists)
        parent.send_signal(number)
        assert parent.wait(30) == (1 if WINDOWS else -number)
    assert eventually(lambda: running(processes) == [])


def test_an_interrupted_call_does_not_answer_the_next(program):
    class Interrupting:
        def write(self, text):
            if '"k": 5' in text:
                raise KeyboardInterrupt

        def flush(self):
            pass

    session = program(FAMILY, trace=Interrupting())
    processes = family(session.name)
    with pytest.raises(KeyboardInterrupt):
        session.ask(nearest(5), "float64")
    assert running(processes) == []
    assert session.ask(nearest(2), "float64").kind == "result"
