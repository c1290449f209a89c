"""The commands, reports and known failures, on stores as users give them."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

from knn_conformance import reports
from knn_conformance.agree.claims import shared_claim
from knn_conformance.spec.declaration import declare
from support.indexes import FORGETFUL, SOURCE

SMALL = ("--max-rows", "6", "--dimensions", "1,2", "--metrics", "euclidean")
STORED, REMOVAL = ("--only", "index/histories"), ("--only", "index/histories/remove-nearest")
MISSING = f"""{SOURCE}
KNNCHECK = KNNCHECK | {{"min_recall": 0.5}}

class Index(Index):
    def query(self, z, k, where):
        return {{"ids": [ids[:2] for ids in super().query(z, k, where)["ids"]]}}
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")
LANGUAGES = ["python", pytest.param("node", marks=needs_node)]


@pytest.fixture(autouse=True)
def stores(knncheck):
    Path("right.py").write_text(SOURCE)
    Path("forgetful.py").write_text(FORGETFUL)
    Path("missing.py").write_text(MISSING)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("ids", "name"), [("int64", "huge-ids"), ("text", "text-ids")])
def test_huge_and_text_ids_travel_whole(knncheck, language, ids, name):
    knncheck("init", "--profile", "index", "--language", language, "--ids", ids)
    status, printed = knncheck("run", "--only", f"index/histories/{name}*", "--trace", "--json", "run.json")
    assert status == 0 and json.loads(Path("run.json").read_text())["passed"]
    assert ('{"$int": "9007199254740993"}' in printed) == ((language, ids) == ("node", "int64"))


@needs_node
def test_ids_that_are_kept_as_doubles_fail(knncheck):
    knncheck("init", "--profile", "index", "--language", "node")
    starter = Path("knn_candidate.js")
    starter.write_text(starter.read_text().replace("{ id, point: x[i]", "{ id: Number(id), point: x[i]"))
    assert knncheck("run", "--only", "index/histories/huge-ids")[0] == 1


def test_every_report_tells_of_a_removed_row(knncheck):
    files = ("--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    status, printed = knncheck("run", "forgetful.py", *REMOVAL, *files)
    assert status == 1
    for text in (printed, *(Path(name).read_text() for name in files[1::2])):
        assert "which was removed at step" in text
    schema = json.loads((Path(reports.__file__).parent / "report.schema.json").read_text())
    jsonschema.validate(json.loads(Path("r.json").read_text()), schema)
    assert ElementTree.parse("r.xml").findall(".//failure")


def test_known_failures_excuse_a_fault_until_it_changes_or_is_mended(knncheck):
    known = ("--known-failures", "known.txt", *REMOVAL)
    knncheck("run", "forgetful.py", *known, "--write-known-failures")
    assert knncheck("run", "forgetful.py", *known)[0] == 0
    status, printed = knncheck("run", "right.py", *known)
    assert status == 1 and "unexpected pass" in printed
    Path("worse.py").write_text(FORGETFUL.replace("pass", "self.rows[99] = self.rows.pop(ids[0])"))
    status, printed = knncheck("run", "worse.py", *known)
    assert status == 1 and "changed failure" in printed


def test_fuzz_finds_a_fault_and_no_other(knncheck):
    words = ("--cases", "6", "--seed", "1", *SMALL)
    assert knncheck("fuzz", "right.py", *words)[0] == 0
    assert knncheck("fuzz", "forgetful.py", *words[2:], "--cases", "40")[0] == 1


def test_agree_says_which_store_is_wrong(knncheck):
    status, printed = knncheck(
        "agree", "right.py", "forgetful.py", *REMOVAL, "--json", "a.json", "--html", "a.html"
    )
    assert status == 1 and "FAIL forgetful.py is wrong" in printed and "was removed at step" in printed
    assert all("query; remove 10" in text for text in (printed, Path("a.html").read_text()))


def test_agree_puts_a_miss_down_to_min_recall(knncheck):
    status, printed = knncheck("agree", "right.py", "missing.py", *STORED, "--html", "a.html")
    assert status == 0 and "min_recall is none for right.py and 0.5 for missing.py" in printed
    assert knncheck("agree", "right.py", "missing.py", *REMOVAL, "--identical")[0] == 1


@pytest.mark.sweep
@needs_node
def test_agree_on_tailored_histories(knncheck):
    status, printed = knncheck("agree", "right.py", "--example", "node", "--profile", "index", *SMALL)
    assert status == 0 and "asked of both" in printed


def test_agree_needs_a_kind_of_id_in_common(knncheck):
    Path("text.py").write_text(SOURCE + 'KNNCHECK = KNNCHECK | {"ids": "text"}')
    status, printed = knncheck("agree", "right.py", "text.py", *STORED)
    assert status == 2 and "a kind of id" in printed


def test_two_stores_share_what_both_claim():
    def claim(**keys):
        return declare({"profile": "index", "operations": "create,add,query"}, keys)

    both = shared_claim(claim(ids="int64", min_rows=5, filters=True), claim(min_rows=9, min_recall=0.9))
    assert (both.ids, both.min_rows, both.filters, both.min_recall) == ("int32", 9, False, 0.9)
    assert shared_claim(claim(metrics="dot"), claim()) is None


def test_audit_takes_an_index(knncheck):
    Path("x.csv").write_text("a,b\n1,2\n3,4\n7,1\n")
    status, printed = knncheck("audit", "right.py", "--train", "x.csv", "--queries", "x.csv", "-k", "2")
    assert status == 0 and "PASS" in printed
