"""Times `knncheck run` on the generic profile, as whole processes.

    python tools/bench_run.py [--repeats 3] [--parts script,rounding,plugin,sizes,programs,deep] [--keep DIR]

The candidate's own computing is left out unless a row says "computing": a first run records the NumPy
starter's answers, and the timed runs replay them. The starter is used without its files of rarer parts.
Rounds are interleaved, and each figure is the median.
"""

import argparse
import compileall
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import knn_conformance
import knn_reference
from knn_conformance.answers.claims import prepare
from knn_conformance.corpus.files import load_cases
from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.guest.starters import FOLDER as STARTERS
from knn_conformance.guest.starters.generic import KNNCHECK as WHOLE
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.operations import operations_of

RUN = [sys.executable, "-m", "knn_conformance", "run"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider"]
EUCLIDEAN = {"profile": "generic"}
SEARCH = EUCLIDEAN | {"operations": ["search"], "metrics": "euclidean,manhattan,cosine"}
FLOAT32, EXPANDED = {"precision": "float32"}, {"arithmetic": "expanded"}

FILES = {
    # It records if its tape does not exist yet, and otherwise replays.
    "taped.py": """
import json, os, pickle, starter

KNNCHECK, path = json.loads(os.environ["CLAIM"]), os.environ["TAPE"]
tape = open(path, "rb" if os.path.exists(path) else "wb", buffering=-1 if os.path.exists(path) else 0)

def taped(function):
    def call(*arguments):
        if tape.readable():
            return pickle.load(tape)
        result = function(*arguments)
        pickle.dump(result, tape)
        return result
    return call

names = vars(starter).keys() & os.environ["FUNCTIONS"].split()
globals().update({name: taped(vars(starter)[name]) for name in names})
""",
    # What a maintainer would write without knncheck. It is handed the calls, and makes their arrays as we do.
    "test_script.py": """
import json, numpy as np, pytest, taped
from sklearn.neighbors import NearestNeighbors
from knn_conformance.guest.arguments import positional

@pytest.mark.parametrize("args", json.load(open("calls.json")))
def test_search(args):
    z, x, k, metric = positional(args, {"z": "matrix", "x": "matrix"})
    peer = NearestNeighbors(n_neighbors=min(k, len(x)), algorithm="brute", metric=metric["name"]).fit(x)
    distances, _ = peer.kneighbors(z)
    if not np.allclose(taped.search(z, x, k, metric)["distances"], distances):
        pytest.xfail("scikit-learn's own distances are off")
""",
    "test_plugin.py": """
import pytest

@pytest.mark.knncheck("taped.py")
def test_case(knncheck_case):
    knncheck_case.check()
""",
    "replay.js": """
const replies = require("node:fs").readFileSync("node.tape", "utf8").split("\\n");
let next = 0;
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  JSON.parse(line);
  process.stdout.write(replies[next++] + "\\n");
});
""",
}


def measure(command, variables=None):
    """Wall seconds, CPU seconds of all its processes, and the largest one's megabytes."""
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(variables or {})}
    with TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{shlex.join(command)} failed:\n{output.read().decode()[-3000:]}")
    return (
        wall,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    )


def replayed(claim, command=(*RUN, "taped.py")):
    """The command and its variables, once its tape has been recorded."""
    operations = operations_of(claim["profile"])
    variables = {
        "CLAIM": json.dumps(claim),
        "FUNCTIONS": " ".join(operations[name].snake_name for name in claim.get("operations", operations)),
        "TAPE": f"{zlib.crc32(repr((claim, command[1:])).encode())}.tape",
    }
    if not Path(variables["TAPE"]).exists():
        measure(command, variables)
    return command, variables


def script():
    declaration = declare(SEARCH)
    cases = [*load_cases([], "generic"), *tailored_cases(declaration, ["search"])]
    searches = ((case, call) for case in cases for call in case.calls if call.op == "search")
    calls = [
        {name: call.written[name] for name in call.operation.arguments}
        for case, call in searches
        if not prepare(case, call, declaration, provisional=True)[1].keys() & {"unclaimed"}
    ]
    Path("calls.json").write_text(json.dumps(calls))
    peer = replayed(SEARCH, [*PYTEST, "test_script.py"])
    yield f"{len(calls):,} searches", {"pytest and scikit-learn": peer, "run": replayed(SEARCH)}


def rounding():
    ways = {"default": {}, "float32": FLOAT32, "expanded": EXPANDED, "both": FLOAT32 | EXPANDED}
    for title, claim in (("search, three metrics", SEARCH), ("every operation, Euclidean", EUCLIDEAN)):
        yield title, {name: replayed(claim | keys) for name, keys in ways.items()}


def plugin():
    through_pytest = replayed(SEARCH, [*PYTEST, "-p", "knncheck", "test_plugin.py"])
    yield "search, three metrics", {"run": replayed(SEARCH), "the pytest plugin": through_pytest}


def sizes():
    yield "the whole NumPy starter", {"replayed": replayed(WHOLE), "computing": ([*RUN, "starter.py"],)}


def programs():
    """Both starters claim these metrics."""
    claim = SEARCH | {"metrics": "euclidean,manhattan,chebyshev"}
    run = [*RUN, "--only", "search", "--metrics", claim["metrics"], "--cmd"]
    node = shlex.join(["node", str(STARTERS / "generic.js")])
    measure(["cc", "-O2", "-o", "knn", str(STARTERS / "generic.c"), "-lm"])
    if not Path("node.tape").exists():
        measure([*run, shlex.join(["sh", "-c", f"{node} | tee node.tape"])])
    rows = {
        "Python module": replayed(claim),
        "Node": ([*run, "node replay.js"],),
        "Node, computing": ([*run, node],),
        "C, computing": ([*run, "./knn"],),
    }
    yield "search, three metrics", rows


def deep():
    claim = EUCLIDEAN | {"operations": ["search"]}
    yield (
        "search, one metric",
        {"default": replayed(claim), "--deep": replayed(claim, [*RUN, "taped.py", "--deep"])},
    )


PARTS = {part.__name__: part for part in (script, rounding, plugin, sizes, programs, deep)}


def print_table(title, rows, repeats):
    rounds = [[measure(*row) for row in rows.values()] for _ in range(repeats)]
    medians = [
        list(map(statistics.median, zip(*samples, strict=True))) for samples in zip(*rounds, strict=True)
    ]
    heads = "".join(f"{head:>8}" for head in ("wall s", "ratio", "CPU s", "ratio", "MB"))
    print(f"\n{title:32}{heads}   load {os.getloadavg()[0]:.1f}")
    for name, (wall, cpu, memory) in zip(rows, medians, strict=True):
        times = f"{wall:8.2f}{wall / medians[0][0]:8.2f}{cpu:8.2f}{cpu / medians[0][1]:8.2f}"
        print(f"{name:32}{times}{memory:8.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--parts", default=",".join(PARTS))
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the recorded answers for the next time"
    )
    options = parser.parse_args()
    for package in (knn_conformance, knn_reference):  # As an install does, whatever the environment says.
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with TemporaryDirectory() as scratch:
        os.chdir(options.keep or scratch)
        shutil.copy(STARTERS / "generic.py", "starter.py")
        for name, text in FILES.items():
            Path(name).write_text(text)
        for part in options.parts.split(","):
            for title, rows in PARTS[part]():
                print_table(title, rows, options.repeats)


if __name__ == "__main__":
    main()
