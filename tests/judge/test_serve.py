import json
import shlex
import sys

import pytest

from knn_conformance.spec.operations import PROFILES
from knn_conformance.transport.launch import Launch
from knn_conformance.transport.session import Session
from support.sampling import failures, sampled_run

SERVE = (sys.executable, "-m", "knn_conformance", "serve", "--profile")
CONVENTIONS = (
    "--ties last --vote-ties smallest --excess-k refuse --zero-distance add:0.5 --lof-duplicates unit"
)


def check_the_reference(flags, stored, tailored):
    with Session(Launch("serve", (*SERVE, *shlex.split(flags))), timeout=120) as session:
        run = sampled_run(session, stored, tailored, start=len(flags))
    assert failures(run.outcomes) == []
    assert run.counts["pass"] > 0.7 * len(run.outcomes)


def test_the_reference_passes_a_few_cases():
    check_the_reference("keep-ties --max-rows 41 --dimensions 1,2,3", stored=31, tailored=401)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "flags",
    [
        *PROFILES,
        *(f"{p} --arithmetic exact" for p in PROFILES),
        f"generic {CONVENTIONS}",
        "keep-ties --precision float32",
    ],
)
def test_the_reference_passes(flags):
    check_the_reference(flags, stored=5, tailored=1009)


def test_a_bad_request_gets_an_error_and_the_next_one_an_answer(knncheck):
    good = {"id": 5, "op": "knnRegress", "args": {"k": 1, "z": [[1.5]], "x": [[1], [2]], "y": [1, 2]}}
    bad = [[], {"id": 2, "op": "nothing"}, good | {"args": {}}, good | {"args": good["args"] | {"x": 3}}]
    lines = ["{", *map(json.dumps, [*bad, good])]
    done = knncheck("serve", "--profile", "keep-ties", stdin="\n".join(lines))
    *errors, answer = map(json.loads, done.stdout.splitlines())
    assert ["error" in reply for reply in errors] == [True] * 5
    assert (answer, done.returncode, done.stderr) == ({"id": 5, "result": [1.5]}, 0, "")
