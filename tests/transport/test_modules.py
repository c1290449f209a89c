"""Python modules in a real worker process."""

import os
import py_compile
import re
import subprocess
import sys
import venv
from pathlib import Path
from shutil import which

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.spec.declaration import declare
from knn_conformance.transport.launch import WORKER, command_launch, module_launch
from support.calls import derive, nearest


def result_of(session):
    reply = session.ask(derive(), "float64")
    assert reply.kind == "result", reply
    return reply.result


def test_declaration_name_and_operations(module):
    session = module("""
        KNNCHECK = {"name": "mine", "profile": "keep-ties", "operations": ("nearestK",)}
        def nearest_k(d, k): return [str(d.dtype), d.flags.c_contiguous]
        def knnVotes(z, x, g, k): pass
    """)
    assert (session.name, session.present) == ("mine", ("nearestK", "knnVotes"))
    assert session.declared == {"profile": "keep-ties", "operations": ["nearestK"]}
    assert session.ask(nearest(layout="strided"), "float32").result == ["float32", False]


def test_a_misspelt_key_is_an_error_with_the_right_one(module):
    with pytest.raises(KnncheckError, match="did you mean 'precision'"):
        declare(module("KNNCHECK = {'profile': 'generic', 'precison': 'float32'}").declared)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent_library", r"No module named 'absent_library'(.|\n)*candidate\.py\", line 1"),
        ("def broken(:", r"SyntaxError(.|\n)*def broken"),
        ("print('usage'); raise SystemExit(0)", r"SystemExit(.|\n)*usage"),
        ("import os; os._exit(0)", "exited with status 0"),
        ("KNNCHECK = 'generic'", "KNNCHECK must be a dict"),
    ],
)
def test_a_module_that_does_not_load(module, source, message):
    with pytest.raises(KnncheckError, match=message):
        _ = module(source).present


def test_printing_and_reading_stay_off_the_wire(module):
    session = module("""
        import atexit, ctypes, os, subprocess, sys
        print("at import")
        atexit.register(print, "at exit")
        def derive(state):
            print("python \\ud800")
            libc = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
            libc.puts(b"libc")
            libc.fflush(None)
            os.write(1, b"descriptor\\n")
            os.system("echo shell")
            subprocess.run([sys.executable, "-S", "-c", "print(end=open(0).read())"])
            return sys.stdin.read()
    """)
    for _ in range(2):
        reply = session.ask(derive(), "float64")
        assert (reply.result, reply.stderr) == ("", "python \\ud800\nlibc\ndescriptor\nshell\n")
    assert session.finish() is None


def test_the_worker_survives_what_it_can(module):
    session = module("""
        import os, sys
        def derive(state):
            return os.getpid() if state is None else eval(state)
    """)
    first = result_of(session)
    for statement in ("sys.exit(0)", "undefined", "derive(state)", "object()", "bytearray(2**60)"):
        assert session.ask(derive(statement), "float64").kind == "crash"
    assert result_of(session) == first
    reply = session.ask(derive("__import__('faulthandler')._read_null()"), "float64")
    assert (
        re.search("SIGSEGV|0xC0000005", reply.message) and 'candidate.py", line 4 in derive' in reply.stderr
    )
    assert result_of(session) != first


def test_a_module_by_path_behaves_as_an_imported_one(module, tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("worker", "loading", "arguments"):  # The names of the worker's own files.
        (tmp_path / "src" / f"{name}.py").write_text("WHOSE = 'mine'")
    session = module(
        """
        from __future__ import annotations
        import dataclasses, importlib.util, multiprocessing, pickle, sys
        import arguments, loading, worker

        @dataclasses.dataclass
        class Row:
            x: int

        def derive(state):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                row = pool.apply(Row, (1,))
            assert importlib.util.find_spec("serving") is None and "numpy" not in sys.modules
            return [pickle.loads(pickle.dumps(row)).x, worker.WHOSE, loading.WHOSE, sys.argv[1:]]

        if __name__ == "__main__":
            raise SystemExit("run as a script")
        """,
        "src/my knn.py",
    )
    assert result_of(session) == [1, "mine", "mine", []]
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize("name", ["json.py", "knn.v2.py", "my-knn.py"])
def test_awkward_file_names(module, name):
    assert result_of(module("import json\ndef derive(state): return json.dumps(1)", name)) == "1"


def test_cached_bytecode_never_hides_an_edit(tmp_path, start):
    path = tmp_path / "edited.py"
    path.write_text("def derive(state): return 1")
    py_compile.compile(path)
    written = path.stat().st_mtime_ns
    path.write_text("def derive(state): return 2")
    os.utime(path, ns=(written, written))
    assert result_of(start(module_launch(path))) == 2


@pytest.mark.parametrize("target", ["lib", "lib.knn", "lib.whole", "lib/", "lib/knn.py", "lib/whole.py"])
def test_packages(tmp_path, start, target):
    (tmp_path / "lib").mkdir()
    for name, source in {
        "__init__": "from .knn import derive",
        "base": "ANSWER = 5",
        "knn": "from .base import ANSWER\ndef derive(state): return ANSWER",
        "whole": "from lib.knn import derive",
    }.items():
        (tmp_path / "lib" / f"{name}.py").write_text(source)
    assert result_of(start(module_launch(target, cwd=tmp_path))) == 5


def test_names_that_are_no_module(tmp_path, start):
    (tmp_path / "folder").mkdir()
    for target, message in [("absent.knn", "No module named 'absent'$"), ("folder", "no __init__")]:
        with pytest.raises(KnncheckError, match=message):
            _ = start(module_launch(target, cwd=tmp_path)).name


def test_an_environment_with_neither_knncheck_nor_numpy(module, start, tmp_path):
    venv.create(tmp_path / "bare", symlinks=os.name != "nt")
    source = "import sys\ndef derive(state): return sys.prefix\ndef search(): 'Only a helper.'"
    assert result_of(module(source, python="bare")) == str(tmp_path / "bare")
    with pytest.raises(KnncheckError, match="pip install numpy"):
        _ = module(
            "def nearestK(d, k): pass", python=next(tmp_path.glob("bare/*/activate")).with_name("python")
        ).name


def test_our_own_modules_do_not_bring_our_environment_with_them(monkeypatch):
    from knn_conformance.guest import loading

    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(loading, "_execute", lambda path, source: None)
    loading.load(str(WORKER.parent / "starters" / "generic.py"))
    assert str(WORKER.parents[2]) not in sys.path


@pytest.mark.posix
def test_the_oldest_python(module):
    found = [which("python3.8"), *Path.home().glob(".pyenv/versions/3.8*/bin/python")]
    working = (p for p in found if p and subprocess.run([p, "-V"], capture_output=True).returncode == 0)
    python = next(working, None)
    if python is None:
        pytest.skip("needs Python 3.8")
    source = "import sys\ndef derive(state): return sys.version_info[:2] if state is None else state.pop()"
    session = module(source, python=python)
    assert result_of(session) == [3, 8]
    assert session.ask(derive([1]), "float64").changed == ("state",)
    assert "IndexError" in session.ask(derive([]), "float64").traceback


@pytest.mark.parametrize(
    ("target", "python", "message"),
    [
        ("absent.py", None, "no such file: absent.py"),
        ("absent.js", None, "no such file: absent.js"),
        ("~nobody-at-all/" + "x" * 5000, None, "no such file"),
        ("knn.js", None, "--cmd ['\"]node knn.js['\"]"),
        ("binary", None, r"--cmd \./binary"),
        ("node knn.js", None, "--cmd ['\"]node knn.js['\"]"),
        ("./", None, "no __init__"),
        ("knn", "python-that-is-absent", "no such Python interpreter"),
        pytest.param("knn", "./binary", "no such Python interpreter", marks=pytest.mark.posix),
    ],
    ids=lambda value: str(value)[:20],
)
def test_modules_that_cannot_be_launched(tmp_path, target, python, message):
    (tmp_path / "knn.js").touch()
    (tmp_path / "binary").touch()
    with pytest.raises(KnncheckError, match=message):
        module_launch(target, python, tmp_path)


def test_a_command_is_split_but_not_expanded():
    assert command_launch("node 'my knn.js' $HOME *").argv == ("node", "my knn.js", "$HOME", "*")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (" ", "empty"),
        ("node 'knn", "no closing quotation"),
        ("A=1 node", "needs a shell"),
        ("cd a && b", "needs a shell"),
    ],
)
def test_commands_that_cannot_be_launched(command, message):
    with pytest.raises(KnncheckError, match=message):
        command_launch(command)
