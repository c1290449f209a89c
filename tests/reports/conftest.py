import os
import subprocess
import sys
from dataclasses import replace

import pytest

from knn_conformance.answers.claims import prepare
from knn_conformance.cli.main import main
from knn_conformance.guest import starters
from knn_conformance.judge.compare import compare
from knn_conformance.reports.report import Report
from knn_conformance.results import Outcome, Reply, Run
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import KEYS, declare

TIE = {"z": [[1.5]], "x": [[0], [1], [2], [10], [11], [12]], "y": [0, 1, 2, 10, 11, 12], "k": 1}


class Make:
    """Outcomes and reports that went through the real judge."""

    @staticmethod
    def declaration(profile, **keys):
        claims = {name: KEYS[name].values for name in ("metrics", "weights", "averages")} | {"scales": True}
        return declare({"profile": profile, "range": "full"}, claims if profile == "generic" else {}, keys)

    @classmethod
    def outcome(cls, result, op="knnRegress", args=TIE, name="own/tie", **keys):
        call = Call(op, args)
        declaration = cls.declaration(call.operation.profile, **keys)
        case = Case(f"{declaration.profile}/{name}", "a mistake", (call,))
        sent, expectation = prepare(case, call, declaration)
        reply = result if isinstance(result, Reply) else Reply("result", result)
        verdict, detail, row = compare(sent, expectation, reply, declaration)
        return Outcome(case, 0, verdict, sent, detail, row, expectation, reply)

    @staticmethod
    def copies(outcome, count):
        cases = (replace(outcome.case, id=f"{outcome.case.id}-{number}") for number in range(count))
        return [replace(outcome, case=case) for case in cases]

    @classmethod
    def report(cls, *outcomes, known=None, problems=(), candidate="my knn.py", **facts):
        run = Run(candidate, cls.declaration(outcomes[0].case.profile), outcomes, **facts)
        return Report(run, ("knncheck", "run", candidate), known or {}, problems)


@pytest.fixture(scope="session")
def make():
    return Make


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with a correct keep-ties module and one that breaks ties."""
    source = (starters.FOLDER / "keep_ties.py").read_text(encoding="utf-8")
    fault = "\n\ndef nearest_k(d, k):\n    return 1.0 * (d.argsort(kind='stable').argsort() < k)\n"
    (tmp_path / "right.py").write_text(source, encoding="utf-8")
    (tmp_path / "wrong.py").write_text(source + fault, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def knncheck(folder, capfd):
    """Run a command in this process, for its status, standard output and standard error."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def python(folder):
    def run(*words, **env):
        return subprocess.run(
            [sys.executable, *words], capture_output=True, text=True, env=os.environ | env, timeout=120
        )

    return run
