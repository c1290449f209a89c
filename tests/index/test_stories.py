"""A failed history is shrunk, told as a story and as a script, and its cause names the steps it needs."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.indexes import SOURCE

SMALL = ("--max-rows", "40", "--dimensions", "1", "--metrics", "euclidean")
CHURN = ("--only", "index/tailored/churn-*-n12-*")
# For each: its methods, the conditions of its cause, and the most steps that it takes to show it.
FAULTS = {
    "marks-not-saved": (
        """
    def remove(self, ids):
        self.gone = getattr(self, "gone", {}) | {name: self.rows.pop(name) for name in ids}
    def reload(self):
        self.rows = getattr(self, "gone", {}) | self.rows
""",
        ["when-after-reload", "when-after-remove"],
        5,
    ),
    "tag-not-updated": (
        """
    def update(self, ids, x, tags):
        self.add(ids, x, np.array([self.rows[name][1] for name in ids]))
""",
        ["when-after-update", "when-filtered"],
        4,
    ),
    "compact-moves-rows": (
        """
    def compact(self):
        self.rows = {name: (point + 0.5, tag) for name, (point, tag) in self.rows.items()}
""",
        ["when-after-compact"],
        4,
    ),
    "count-of-nine": (
        """
    def count(self):
        return min(len(self.rows), 8)
""",
        ["when-any-input"],
        3,
    ),
    "reload-raises": (
        """
    def reload(self):
        assert len(self.rows) < 2
""",
        ["when-any-input"],
        3,
    ),
}


@pytest.fixture(params=FAULTS)
def fault(request, knncheck):
    methods, *expected = FAULTS[request.param]
    Path("store.py").write_text(f"{SOURCE}import numpy as np\nclass Index(Index):{methods}")
    return expected


def test_the_cause_names_the_steps_that_are_needed_and_the_script_tells_right_from_wrong(knncheck, fault):
    conditions, steps = fault
    assert knncheck("run", "store.py", *SMALL, *CHURN, "--json", "run.json", "--shrink")[0] == 1
    finding = json.loads(Path("run.json").read_text())["findings"][0]
    assert [each["code"] for each in finding["when"]] == conditions
    assert finding["shrunk"]["call"] < steps
    assert knncheck("run", "store.py", *SMALL, "--fixtures", "knncheck-failures")[0] == 1

    status, printed = knncheck("show", finding["smallest"]["id"], "store.py", *SMALL, "--snippet")
    assert status == 0 and len(printed.splitlines()) < 30
    Path("script.py").write_text(printed)
    assert subprocess.run([sys.executable, "-B", "script.py"], capture_output=True).returncode == 1
    Path("store.py").write_text(SOURCE)
    assert subprocess.run([sys.executable, "-B", "script.py"], capture_output=True).returncode == 0


def test_a_long_history_becomes_a_short_story(knncheck):
    Path("store.py").write_text(f"{SOURCE}\nclass Index(Index):\n    def remove(self, ids): pass\n")
    status, printed = knncheck("run", "store.py", *SMALL, *CHURN)
    assert status == 1 and "seen only after `remove`" in printed
    assert "add 10; remove 10; the query returns 10, which was removed at step 2" in printed


def test_a_failure_that_needs_an_earlier_index_says_so(knncheck):
    shared = "\nROWS = {}\nclass Index(Index):\n    rows = property(lambda _: ROWS, lambda *_: None)\n"
    Path("store.py").write_text(SOURCE + shared)
    status, printed = knncheck("run", "store.py", *SMALL, "--only", "index/histories")
    assert status == 1 and "seen only after other calls" in printed


FINDS_NOTHING = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {"ids": [[] for _ in request.get("args", {}).get("z", ())]}
    reply = {"protocol": 1, "profile": "index", "id": request.get("id"), "result": result}
    print(json.dumps(reply), flush=True)
"""


def test_a_command_gets_the_requests_of_the_shrunk_history(knncheck):
    Path("store.py").write_text(FINDS_NOTHING)
    command = ("--cmd", shlex.join([sys.executable, "store.py"]))
    printed = knncheck("show", "index/histories/nearest-first", *command, "--snippet")[1]
    requests = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert [request["op"] for request in requests] == ["hello", "create", "add", "query"]
    assert len(requests[2]["args"]["ids"]) == 1
