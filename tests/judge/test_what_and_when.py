"""A fault in an index fails many tailored calls. Each gets one group, with a true cause and a small input."""

import json
import runpy
from functools import cache

import pytest

from knn_conformance.cli.main import main
from knn_conformance.corpus.tailored.choosing import tailored_factors
from knn_conformance.corpus.tailored.making import case_of
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.runner import declaration_of, judge_case, run_cases
from knn_conformance.spec.sizes import sizes_of
from support import faulty_structures as faulty
from support.in_process import InProcess

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
sweep = pytest.mark.sweep

LANE = """
import numpy as np
KNNCHECK = {"profile": "generic", "metrics": "sqeuclidean", "dimensions": [9, 16, 17, 32, 48], "max_rows": 9}
def search(z, x, k, metric):
    if x.shape[1] % 16 == 0:
        z, x = z[:, :-1], x[:, :-1]
    d = ((z[:, None] - x * 1.0) ** 2).sum(axis=2)
    rows = np.argsort(d, axis=1, kind="stable")[:, :k]
    return {"indices": rows, "distances": np.take_along_axis(d, rows, 1)}
"""


@cache
def judged(program, operations=("search",), most_rows=130, every=1):
    candidate = InProcess(program(metrics="euclidean", scales=False, weights="uniform"))
    declaration = declaration_of(candidate)
    factors = [each for each in tailored_factors(declaration, operations) if each.size.rows <= most_rows]
    factors = [each for each in factors if each.size.dimensions <= 64 and each.size.queries <= 257]
    # Few cases are past 16 bits, so all of those are kept.
    kept = (each for place, each in enumerate(factors) if place % every == 0 or each.size.rows > 2**16)
    return run_cases(candidate, declaration, map(case_of, kept)), candidate


def findings(*arguments, **limits):
    return diagnose(*judged(*arguments, **limits)).findings


def test_a_pruning_fault_is_one_group_with_its_symptom_its_leaf_size_and_a_small_input():
    run, candidate = judged(faulty.EagerPruning, every=2)
    (finding,) = diagnose(run, candidate).findings
    assert (finding.how, finding.what.text) == (None, "a nearer row is missing while the distances are right")
    assert finding.when[0] == ("when-large", "with 33 or more rows")
    assert (sizes_of(finding.shrunk.call)["rows"], sizes_of(finding.shrunk.call)["queries"]) == (33, 1)
    assert judge_case(candidate, run.declaration, finding.shrunk.case)[0].verdict.fails
    assert diagnose(run, candidate).findings[0].shrunk.case == finding.shrunk.case


@sweep
def test_one_fault_in_several_operations_is_one_group():
    (finding,) = findings(faulty.EagerPruning, ("search", "searchSelf", "radius", "regress"))
    assert finding.when[0].code == "when-large"


@sweep
@pytest.mark.parametrize("program", [faulty.SplitTiesLost, faulty.RepeatsDropped])
def test_ties_are_named_and_not_the_size_at_which_they_occur(program):
    (finding,) = findings(program, every=2)
    (condition,) = finding.when
    assert condition.code in ("when-ties", "when-many-ties", "when-repeated-rows")


def test_a_threshold_that_no_case_has_is_found():
    (finding,) = findings(faulty.LaterQueriesOff, most_rows=17)
    assert (
        finding.cause
        == "a distance does not belong to its row, seen only after the first 40 queries of a call"
    )


@pytest.mark.parametrize(
    ("program", "most_rows", "code", "constant"),
    [
        (faulty.BatchUnfilled, 17, "batch-tail-unfilled", "64"),
        pytest.param(faulty.FixedBuffer, 1100, "result-buffer-full", "128", marks=sweep),
        pytest.param(faulty.OffsetLost, 5000, "shard-offset-lost", "1024", marks=sweep),
        pytest.param(faulty.TailRowsLost, 5000, "block-tail-unsearched", "1024", marks=sweep),
        pytest.param(faulty.IndexWraps, 100_000, "index-wraps", "16", marks=sweep),
    ],
)
def test_a_mechanism_of_blocks_and_buffers_is_named(program, most_rows, code, constant):
    (finding,) = findings(
        program, most_rows=most_rows, every=1 if most_rows < 100 else 2 if most_rows < 2**16 else 8
    )
    assert (finding.code, constant in finding.how.text.split(": ")[0].split()) == (code, True)


@sweep
@pytest.mark.parametrize(
    ("program", "codes"),
    [
        (faulty.LaneAndOffsetLost, {"last-coordinate-dropped", "shard-offset-lost"}),
        (faulty.TwoWithoutModels, {"when-multiple", "when-large"}),
    ],
)
def test_two_faults_in_one_operation_are_two_groups(program, codes):
    found = findings(program, most_rows=5000, every=2)
    assert {finding.code for finding in found[:2]} == codes
    # Neither model reproduces a call that both faults spoil.
    for sizes in (sizes_of(outcome.call) for finding in found[2:] for outcome in finding.outcomes):
        assert (sizes["dimensions"] % 16, sizes["rows"] > 1024) == (0, True)


def test_two_symptoms_under_two_conditions_are_two_groups():
    found = {finding.what.code: finding.when[0].text for finding in findings(faulty.PruningAndOrder, every=2)}
    assert found["rows-out-of-order"] == "with 21 or more neighbours asked for"
    assert found.keys() == {"rows-out-of-order", "nearer-row-missing"}


def test_a_tailored_failure_is_reported_in_parts_saved_and_made_into_a_script(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lane.py").write_text(LANE)
    assert (
        main(["run", "lane.py", "--only", "generic/tailored/*-q[13][-67]*", "--shrink", "--json", "r.json"])
        == 1
    )
    (finding,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    codes = finding["how"]["code"], finding["what"]["code"], finding["when"][0]["code"]
    assert codes == ("last-coordinate-dropped", "distance-wrong", "when-multiple")
    assert [len(row) for row in finding["shrunk"]["args"]["x"]] == [16]
    assert main(["run", "lane.py", "--fixtures", "knncheck-failures"]) == 1

    capfd.readouterr()
    assert main(["show", finding["smallest"]["id"], "lane.py", "--snippet"]) == 0
    (tmp_path / "script.py").write_text(capfd.readouterr().out)
    with pytest.raises(AssertionError, match=r"(distances|indices)\[\d+\]"):
        runpy.run_path("script.py", run_name="__main__")
