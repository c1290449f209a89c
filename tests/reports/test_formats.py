import json
import math
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from knn_conformance.reports import html_report, json_report, junit, markdown
from knn_conformance.results import Finding, Reply, Verdict

SCHEMA = json.loads(Path(json_report.__file__).with_name("report.schema.json").read_text())


@pytest.fixture
def mixed(make):
    """A call of each verdict, a known failure and a gate problem."""
    passing, wrong = make.outcome([1.5], name="a/pass"), make.outcome([math.nan], name="b/wrong")
    others = (
        replace(make.outcome([1.5], name="a/admissible"), verdict=Verdict.ADMISSIBLE),
        replace(make.outcome([1.5], name="c/unclaimed"), verdict=Verdict.UNCLAIMED, detail="needs more"),
        make.outcome(Reply("error", message="no", traceback="Traceback\nno"), name="b/refused"),
        make.outcome(Reply("crash", message="died", stderr="oops"), name="b/crash"),
        make.outcome(Reply("timeout", message="slow"), name="b/timeout"),
        make.outcome([1.0], name="d/known"),
    )
    findings = (Finding((wrong,), "a cause", {"precision": "float32"}, wrong),)
    known = {("keep-ties/d/known", 0): "a reason"}
    return make.report(passing, wrong, *others, known=known, problems=("stale",), findings=findings)


def strict(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"bare {name}"))


def test_json_has_an_entry_for_each_call(mixed):
    document = strict(json_report.render([mixed]))
    jsonschema.validate(document, SCHEMA)
    cases = {entry["id"].rpartition("/")[2]: entry for entry in document["cases"]}
    assert all(cases[verdict]["verdict"] == verdict for verdict in Verdict)
    assert cases["wrong"]["got"] == [{"$float": "nan"}]
    assert cases["wrong"]["expect"]["exact"] == ["3/2"]
    assert document["findings"][cases["wrong"]["finding"]]["cause"] == "a cause"
    assert cases["known"]["known"] == "a reason"
    assert document["passed"] is False


def test_the_schema_describes_every_key_and_rejects_other_verdicts(mixed):
    document = strict(json_report.render([mixed]))
    described = {name: set(part["properties"]) for name, part in SCHEMA["$defs"].items()}
    assert set(document) <= described["run"] | set(SCHEMA["properties"])
    assert set().union(*document["cases"]) <= described["call"]
    assert set().union(*document["findings"]) <= described["finding"]
    document["cases"][0]["verdict"] = "fine"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)


def test_json_of_several_candidates_passes_only_if_all_do(make, mixed):
    document = strict(json_report.render([make.report(make.outcome([1.5])), mixed]))
    jsonschema.validate(document, SCHEMA)
    assert [document["passed"], *(run["passed"] for run in document["runs"])] == [False, True, False]


def test_json_leaves_out_a_large_result_and_says_so(make):
    (entry,) = strict(json_report.render([make.report(make.outcome([0.5] * 50_000))]))["cases"]
    assert entry["omitted"] == ["got"]
    assert "got" not in entry


def test_junit_counts_match_its_tests(mixed):
    suite = ElementTree.fromstring(junit.render([mixed])).find("testsuite")
    statuses = [test[0].tag if len(test) else None for test in suite]
    assert statuses == [None, "failure", None, "failure", "error", "error", "skipped", "skipped", "failure"]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["9", "3", "2", "2"]
    assert "cause: a cause" in suite[1][0].text
    assert "expected 3/2" in suite[1][0].text


def test_junit_folds_unclaimed_calls_and_tells_candidates_apart(make):
    unclaimed = replace(make.outcome([1.5], name="a/other"), verdict=Verdict.UNCLAIMED, detail="needs more")
    report = make.report(make.outcome([1.5]), *make.copies(unclaimed, 50))
    tests = list(ElementTree.fromstring(junit.render([report, report])).iter("testcase"))
    assert len({(test.get("classname"), test.get("name")) for test in tests}) == len(tests) == 4
    assert tests[1][0].get("message") == "50 unclaimed: needs more"


@pytest.mark.parametrize("facts", [{"missing": ("kDistance",)}, {"stopped": "it hung"}, {"problems": ("x",)}])
def test_no_format_is_green_when_the_gate_fails(make, facts):
    reports = [make.report(make.outcome([1.5]), **facts)]
    assert ElementTree.fromstring(junit.render(reports)).get("failures") == "1"
    assert strict(json_report.render(reports))["passed"] is False
    assert "FAIL" in markdown.render(reports)
    assert "<title>FAIL" in html_report.render(reports)


def test_markdown_has_the_counts_and_the_working(mixed):
    text = markdown.render([mixed])
    assert "| knnRegress | 1 | 1 | 1 | 2 | 1 | 1 | 1 |" in text
    assert "expected 3/2" in text
    assert "1 known: a reason" in text


def test_markdown_fits_a_job_summary_and_names_every_candidate(make):
    noisy = Reply("crash", message="x", stderr=("😀" * 200 + "\n") * 20)
    text = markdown.render([make.report(make.outcome(noisy), candidate=f"c{n}") for n in range(80)])
    assert len(text.encode()) <= markdown.MAX_BYTES < 2**20
    assert "c79 against" in text
    assert text.count("```") % 2 == 0
    assert "left out" in text


def test_the_page_stays_small_when_thousands_fail(make):
    text = html_report.render([make.report(*make.copies(make.outcome([1.0]), 5000))])
    assert len(text.encode()) < 2_000_000
    assert text.count("<figure") == html_report.MAX_CARDS
    assert "2,700 more are in the JSON report" in text


def test_every_link_has_its_target(make, mixed):
    text = html_report.render([mixed, mixed])
    links, ids = re.findall(r'href="#([^"]*)"', text), re.findall(r' id="([^"]*)"', text)
    assert links
    assert set(links) <= set(ids)
    assert len(ids) == len(set(ids))
