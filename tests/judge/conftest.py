import subprocess
import sys

import pytest

from catch_faults import cases_of
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.runner import declaration_of, run_cases
from support.in_process import InProcess
from support.starters import Fault


@pytest.fixture
def diagnosed():
    """Runs a starter with some edits on one operation's cases, and returns the run and the candidate."""

    def run(profile, operation, edits, **declared):
        candidate = InProcess.from_source(Fault(f"{profile}/edited", "", edits, declared).source)
        cases = [case for case in cases_of(profile) if case.calls[0].op == operation]
        return diagnose(run_cases(candidate, declaration_of(candidate), cases), candidate), candidate

    return run


@pytest.fixture
def knncheck(tmp_path):
    def run(*words, stdin=""):
        command = [sys.executable, "-m", "knn_conformance", *words]
        return subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True, timeout=300)

    return run
