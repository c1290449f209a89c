import json
import shlex
import sys

import pytest

from knn_conformance.spec.operations import PROFILES

SERVE = f"{shlex.quote(sys.executable)} -m knn_conformance serve --profile"
CONVENTIONS = (
    "--ties last --vote-ties smallest --excess-k refuse --zero-distance add:0.5 --lof-duplicates unit"
)


@pytest.mark.parametrize(
    "flags",
    [
        *PROFILES,
        *(f"{p} --arithmetic exact" for p in PROFILES),
        f"generic {CONVENTIONS}",
        "keep-ties --precision float32",
    ],
)
def test_the_reference_passes(knncheck, tmp_path, flags):
    done = knncheck("run", "--cmd", f"{SERVE} {flags}", "--timeout", "60", "--json", "report.json")
    assert done.returncode == 0, done.stdout
    verdicts = [case["verdict"] for case in json.loads((tmp_path / "report.json").read_text())["cases"]]
    assert verdicts.count("pass") > 0.9 * len(verdicts)


def test_a_bad_request_gets_an_error_and_the_next_one_an_answer(knncheck):
    good = {"id": 5, "op": "knnRegress", "args": {"k": 1, "z": [[1.5]], "x": [[1], [2]], "y": [1, 2]}}
    bad = [[], {"id": 2, "op": "nothing"}, good | {"args": {}}, good | {"args": good["args"] | {"x": 3}}]
    lines = ["{", *map(json.dumps, [*bad, good])]
    done = knncheck("serve", "--profile", "keep-ties", stdin="\n".join(lines))
    *errors, answer = map(json.loads, done.stdout.splitlines())
    assert ["error" in reply for reply in errors] == [True] * 5
    assert (answer, done.returncode, done.stderr) == ({"id": 5, "result": [1.5]}, 0, "")
