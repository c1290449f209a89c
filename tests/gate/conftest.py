"""A small project in a scratch folder, judged through the real command."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from textwrap import dedent

import pytest

# Case N queries the point N, so a candidate can be told how to fail on each.
CASES = [
    {
        "id": f"keep-ties/{family}/{name}",
        "op": "knnRegress",
        "args": {"z": [[number], [8]], "x": [[0], [1], [2], [3], [9]], "y": [1, 1, 1, 1, 1], "k": number + 1},
    }
    for number, (family, name) in enumerate([("a", "zero"), ("a", "one"), ("b", "two"), ("b", "three")])
]
CASES.append({"id": "keep-ties/c/mask", "op": "nearestK", "args": {"d": [[2, 1]], "k": 1}})

CANDIDATE = """
import os
import numpy as np

KNNCHECK = {{"profile": "keep-ties", "operations": ["knnRegress"]}}
FAULTS = {faults!r}

def knnRegress(z, x, y, k):
    fault = FAULTS.get(int(z[0][0]))
    if fault == "crash":
        os._exit(3)
    if fault == "refused":
        raise ValueError("no")
    return [2.0 if fault == "wrong" else 1.0] * len(z)

def nearestK(d, k):
    return (d <= np.sort(d, axis=1)[:, [k - 1]]).astype(int)
"""

PYTEST_FILE = """
import pytest

@pytest.mark.knncheck("knn.py", {})
def test_it(knncheck_case):
    knncheck_case.check()
"""


class Project:
    cases = CASES

    def __init__(self, folder):
        self.folder = folder
        (folder / ".git").mkdir()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")
        return path

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def write_cases(self, cases=CASES):
        self.write("cases.json", json.dumps({"format": 1, "cases": cases}))

    def candidate(self, faults=None, name="knn.py", extra=""):
        self.write(name, CANDIDATE.format(faults=faults or {}) + extra)

    def write_pytest_file(self, marker_keys):
        self.write("test_knn.py", PYTEST_FILE.format(marker_keys))

    def known(self, *lines):
        self.write("known.txt", "\n".join(["format: 1", *lines, ""]))

    def python(self, *words, status=0, cwd="."):
        done = subprocess.run(
            [sys.executable, *words],
            cwd=self.folder / cwd,
            env={**os.environ, "COLUMNS": "200", "PYTEST_ADDOPTS": ""},
            capture_output=True,
            text=True,
            timeout=240,
        )
        output = done.stdout + done.stderr
        assert done.returncode == status, output
        return output

    def pytest(self, *words, status=0):
        """In this process, which spares loading pytest and knncheck again."""
        options = [
            "-s",
            "--import-mode=importlib",
            "-p",
            "no:cacheprovider",
            "-p",
            "knn_conformance.pytest_plugin",
        ]
        output = io.StringIO()
        with (
            pytest.MonkeyPatch.context() as patch,
            chdir(self.folder),
            redirect_stdout(output),
            redirect_stderr(output),
        ):
            for name, value in {
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "PYTEST_ADDOPTS": "",
                "COLUMNS": "200",
            }.items():
                patch.setenv(name, value)
            found = pytest.main([*options, "--assert=plain", *words])
        for path in self.folder.glob("test_*.py"):
            sys.modules.pop(path.stem, None)
        assert found == status, output.getvalue()
        return output.getvalue()

    def knncheck(self, *words, status=0, cwd="."):
        output = self.python("-m", "knn_conformance", *words, status=status, cwd=cwd)
        assert "knn_conformance/cli/" not in output, f"a traceback of knncheck's own:\n{output}"
        assert "internal error" not in output, output
        return output

    def run(self, *words, **expected):
        return self.knncheck("run", *words, **expected)


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def project(empty):
    """A correct candidate, five cases, and settings that name both."""
    empty.write_cases()
    empty.candidate()
    empty.write("knncheck.toml", 'module = "knn.py"\nfixtures = ["cases.json"]\n')
    return empty
