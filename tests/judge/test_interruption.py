"""A signal ends `fuzz` or `run` at once, and costs none of the failures found by then."""

import json
import os
import re
import signal
from importlib import import_module
from pathlib import Path

import pytest

from knn_conformance.cli.interruption import Interruption
from knn_conformance.cli.main import main
from knn_conformance.judge import fuzz

# It is wrong on some calls, and on one it signals the tests' own process and never answers.
CANDIDATE = """
import os, time
import numpy as np

KNNCHECK = {{"profile": "keep-ties", "operations": ["nearestK"]}}

def nearestK(d, k):
    with open("calls", "ab") as log:
        log.write(b".")
        number = log.tell()
    if number == {last}:
        os.kill({pid}, {signal})
        time.sleep(600)
    mask = (d <= np.sort(d, axis=1)[:, [min(k, d.shape[1]) - 1]]) & (k > 0)
    return mask ^ ({wrong})
"""
FUZZ = ["fuzz", "knn.py", "--seed", "1", "--json", "r.json"]


@pytest.fixture(autouse=True)
def _own_folder_and_handlers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP  # A background job inherits some as ignored.
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    yield
    left = {signal.signal(number, handler) for number, handler in before.items()}
    assert left == {signal.default_int_handler}


def candidate(wrong, last=0, number=signal.SIGINT):
    Path("knn.py").write_text(CANDIDATE.format(wrong=wrong, last=last, pid=os.getpid(), signal=int(number)))


def report():
    return json.loads(Path("r.json").read_text())


def saved():
    return sorted(path.name for path in Path("knncheck-failures").iterdir())


def signal_in(monkeypatch, module, name, call=1):
    function, calls = getattr(import_module(module), name), []

    def signalling(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            signal.raise_signal(signal.SIGTERM)
        return function(*arguments)

    monkeypatch.setattr(f"{module}.{name}", signalling)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_fuzz_keeps_the_failures_of_this_batch_and_of_earlier_ones(monkeypatch, capfd, number):
    monkeypatch.setattr(fuzz, "BATCH", 10)
    candidate("number in (3, 12)", last=15, number=number)
    assert main([*FUZZ, "--seconds", "600"]) == 128 + number
    found = report()
    assert (found["passed"], found["stopped"]) == (False, f"interrupted by {number.name}")
    asked = [call for call in found["cases"] if call["verdict"] != "unclaimed"]
    assert [place for place, call in enumerate(asked, 1) if call["verdict"] == "wrong"] == [3, 12]
    cases = len({call["id"] for call in found["cases"]})
    assert f"--seed 1 --cases {cases}\n" in capfd.readouterr().out
    assert len(saved()) == 2
    candidate("False")
    assert main(["run", "knn.py", "--fixtures", "knncheck-failures"]) == 0


@pytest.mark.parametrize("words", [FUZZ, ["run", "knn.py", "--json", "r.json"]])
def test_an_interruption_before_any_failure_is_no_verdict(capfd, words):
    candidate("False", last=5)
    assert main(words) == 130
    output, errors = capfd.readouterr()
    assert (output, "no verdict" in errors, Path("r.json").exists()) == ("", True, False)


def test_fuzz_keeps_its_failures_when_diagnosis_is_interrupted(monkeypatch):
    signal_in(monkeypatch, "knn_conformance.gate.judging", "diagnosed")
    candidate("number in (2, 4, 6)")
    assert main([*FUZZ, "--cases", "10"]) == 143
    assert (report()["counts"]["wrong"], len(saved())) == (3, 3)


def test_fuzz_keeps_what_it_had_shrunk_and_the_rest_as_it_was(monkeypatch):
    signal_in(monkeypatch, "knn_conformance.shrink.search", "shrink_findings", call=2)
    candidate("k > 1 or 1 // (len(d) > 1) < 0")
    assert main([*FUZZ, "--cases", "20"]) == 143
    assert {re.match(r"keep-ties-(\w+)", name)[1] for name in saved()} == {"fuzz", "shrunk"}


def test_run_reports_its_failures_and_leaves_the_list_alone():
    Path("known.txt").write_text("format: 1\n")
    candidate("number == 2", last=6)
    words = ["run", "knn.py", "--json", "r.json", "--known-failures", "known.txt", "--write-known-failures"]
    assert main([*words, "--shrink"]) == 130
    assert (report()["counts"]["wrong"], report()["stopped"]) == (1, "interrupted by SIGINT")
    assert (Path("known.txt").read_text(), len(saved())) == ("format: 1\n", 1)


def test_two_signals_do_not_disturb_the_saving_and_a_third_ends_it():
    with Interruption() as interruption:
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGTERM)
        assert interruption.status(passed=True) == 130
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
