"""A failure of knncheck or of the system ends the command, and is never the candidate's crash."""

import errno
import subprocess

import psutil
import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call
from knn_conformance.transport.adapters import adapter_launch
from support.calls import nearest


@pytest.fixture
def finished(program):
    """A correct program, which the next call must start again."""
    session = program("next(misbehaving(), None)")
    assert session.ask(nearest(1), "float64").result == 1
    session.finish()
    return session


@pytest.mark.posix
def test_the_system_has_no_process_to_give(finished, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

    monkeypatch.setattr(subprocess, "Popen", refuse)
    with pytest.raises(KnncheckError, match="Resource temporarily unavailable"):
        finished.ask(nearest(1), "float64")


@pytest.mark.posix
def test_the_keeper_does_not_start(finished, monkeypatch, tmp_path):
    monkeypatch.setattr("knn_conformance.transport.posix_process._KEEPER", tmp_path / "absent.py")
    with pytest.raises(KnncheckError, match="keeper did not start"):
        finished.ask(nearest(1), "float64")


def test_the_worker_cannot_build_the_arguments(module):
    session = module("def nearestK(d, k): return 1")
    with pytest.raises(KnncheckError, match="knncheck could not build the arguments"):
        session.ask(Call("nearestK", {"d": {"$npy": "absent.npy", "rows": 1}, "k": 1}), "float64")


def test_a_program_cannot_plead_that_it_was_not_asked(program):
    session = program("for request in misbehaving(): reply(request, not_asked='no')")
    assert session.ask(nearest(0), "float64").kind == "crash"


@pytest.mark.posix
def test_looking_for_a_library_leaves_no_process(tmp_path):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\nsleep 120 &\necho $! >'{tmp_path}/pid'\nexit 1\n")
    python.chmod(0o755)
    with pytest.raises(KnncheckError, match="needs scipy"):
        adapter_launch("scipy", str(python))
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
