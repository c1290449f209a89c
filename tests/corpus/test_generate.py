"""`knncheck generate`: the corpus, exports, users' own cases, and the files that it must leave alone."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import groupby, islice
from pathlib import Path

import psutil
import pytest

from knn_conformance.cli.main import main
from knn_conformance.corpus import answers, catalogue
from knn_conformance.corpus.files import PACKAGED, load_cases
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.operations import PROFILES

OWN = """\
- id: tenth
  op: search
  args: {z: [[0]], x: [[0.1], [-0.1], [3]], k: 1}
- id: city
  op: search
  args: {z: [[0, 0]], x: [[1, 1], [3, 0]], k: 1, metric: manhattan}
"""
whole_corpus = catalogue.all_cases


@pytest.fixture(scope="module")
def few_cases():
    """The first cases of the first two families of each profile."""
    found = {}
    for profile in PROFILES:
        families = islice(groupby(whole_corpus(profile), key=lambda case: case.family), 2)
        found[profile] = [case for _, cases in families for case in islice(cases, 3)]
    return found


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, few_cases):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catalogue, "all_cases", few_cases.__getitem__)
    Path("own.yaml").write_text(OWN)


def generate(words=""):
    return main(["generate", *words.split()])


def tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


DOCUMENTED = Path("fixtures/keep-ties/documented.yaml")


def test_the_corpus_is_written_once_and_then_checks(few_cases):
    assert generate() == 0
    written = tree()
    packaged = {
        case.id: case
        for case in load_cases(
            PACKAGED / path.relative_to("fixtures") for path in Path("fixtures").glob("*/*.yaml")
        )
    }
    cases = load_cases(["fixtures"])
    assert len(cases) == sum(map(len, few_cases.values()))
    assert all(repr(case) == repr(packaged[case.id]) for case in cases)
    assert (generate("--check"), generate("--check --profile generic"), generate()) == (0, 0, 0)
    assert tree() == written


def test_several_processes_write_the_same_bytes(monkeypatch):
    generate()
    monkeypatch.setattr(answers, "_CASES_PER_PROCESS", 1)
    monkeypatch.setattr(answers.os, "cpu_count", lambda: 2)
    assert generate("--check") == 0


@pytest.mark.parametrize(
    ("damage", "line"),
    [
        (
            lambda: DOCUMENTED.write_text(DOCUMENTED.read_text().replace("k: 3", "k: 2")),
            f"changed: {DOCUMENTED}",
        ),
        (DOCUMENTED.unlink, f"missing: {DOCUMENTED}"),
        (lambda: DOCUMENTED.with_stem("old").write_text(DOCUMENTED.read_text()), "extra: "),
    ],
)
def test_check_names_drift_and_writes_nothing(capsys, damage, line):
    generate()
    damage()
    before = tree()
    assert generate("--check") == 1
    assert line in capsys.readouterr().out
    assert tree() == before


def test_check_falls_back_on_the_packaged_corpus(capsys):
    Path("fixtures").mkdir()
    Path("fixtures/users.json").write_text("[]")
    generate("--check")
    assert capsys.readouterr().out.splitlines()[-1].startswith(f"{PACKAGED}: ")


def test_windows_line_ends_are_neither_drift_nor_an_edit():
    generate()
    DOCUMENTED.write_bytes(DOCUMENTED.read_bytes().replace(b"\n", b"\r\n"))
    assert generate("--check") == 0
    assert generate("--format json") == 0
    assert not DOCUMENTED.exists()


@pytest.mark.parametrize("text", [OWN, ""])
def test_a_file_that_it_did_not_write_stops_everything(capsys, text):
    DOCUMENTED.parent.mkdir(parents=True)
    DOCUMENTED.write_text(text)
    before = tree()
    assert generate() == 2
    assert f"{DOCUMENTED} was not written by knncheck generate" in capsys.readouterr().err
    assert tree() == before


@pytest.mark.parametrize("words", ["", "--format json"])
def test_an_edited_file_is_neither_replaced_nor_deleted(capsys, words):
    generate()
    DOCUMENTED.write_text(DOCUMENTED.read_text() + "# my note\n")
    before = tree()
    assert generate(words) == 2
    assert "has been edited" in capsys.readouterr().err
    assert tree() == before


def test_a_file_in_place_of_a_directory_stops_everything():
    Path("fixtures").mkdir()
    Path("fixtures/generic").write_text("mine")
    before = tree()
    assert generate() == 2
    assert tree() == before


def test_only_its_own_leftovers_are_deleted():
    generate()
    generate("own.yaml --out fixtures/keep-ties")
    Path("fixtures/keep-ties/typed.yaml").write_text(OWN)
    before = tree()
    DOCUMENTED.with_stem("old").write_text(DOCUMENTED.read_text())
    assert generate("--profile keep-ties") == 0
    assert tree() == before


def test_json_holds_the_same_cases():
    generate()
    generate("--format json --out vendored")
    from_json, from_yaml = load_cases(["vendored"]), load_cases(["fixtures"])
    assert [repr(c.written) for case in from_json for c in case.calls] == [
        repr(c.written) for case in from_yaml for c in case.calls
    ]
    assert [c.expect for case in from_json for c in case.calls] == [
        c.expect for case in from_yaml for c in case.calls
    ]
    assert [case.id for case in from_json] == [case.id for case in from_yaml]
    assert json.loads(Path("vendored/keep-ties/documented.json").read_text())["format"] == 1


def test_own_cases_get_answers_and_follow_their_source():
    assert generate("own.yaml --out out") == 0
    tenth, city = load_cases(["out"])
    assert (tenth.id, tenth.calls[0].expect["method"]) == ("generic/own/tenth", "enumeration")
    assert city.calls[0].expect["exact"] == [["2"]]
    Path("own.yaml").write_text(OWN.replace("[1, 1]", "[2, 2]"))
    assert generate("own.yaml --out out --check") == 1
    assert generate("own.yaml --out out") == 0
    assert load_cases(["out"])[1].calls[0].expect["exact"] == [["3"]]


def test_an_export_holds_claimed_cases_as_they_are_sent(capsys):
    assert generate("own.yaml --out out --precision float32 --ties last") == 0
    assert "1 case in 1 file (1 more" in capsys.readouterr().out
    (case,) = load_cases(["out"])
    (call,) = case.calls
    assert case.declared == {"precision": "float32", "ties": "last"}
    assert call.args["x"][0] == [13421773 / 2**27]
    assert (call.expect["indices"], call.expect["method"]) == ([[1]], "enumeration")


def test_a_case_keeps_its_own_declaration():
    Path("own.yaml").write_text(OWN.replace("op:", "declared: {ties: last}\n  op:"))
    assert generate("own.yaml --out out") == 0
    assert [case.calls[0].expect["indices"] for case in load_cases(["out"])] == [[[1]], [[0]]]


def test_stale_answers_are_renewed():
    generate("own.yaml --out out")
    Path("out/own.yaml").write_text(Path("out/own.yaml").read_text().replace("[1, 1]", "[2, 2]"))
    assert generate("out/own.yaml --out new") == 0
    assert load_cases(["new"])[1].calls[0].expect["exact"] == [["3"]]


def test_a_directory_may_hold_its_own_output():
    assert generate(". --out out") == 0
    assert generate(". --out out --check") == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("own.yaml --out .", "would overwrite own.yaml"),
        ("own.yaml other/own.yaml", "would both be written to"),
        ("own.yaml --metrics cosine", "claims none of the cases"),
        ("own.yaml bad.yaml", "bad.yaml:3: case 'tenth': args.k: must be at least 1"),
        ("--ties first", "--profile"),
        ("--profile keep-ties --ties first", "ties is a key of the generic profile"),
    ],
)
def test_what_cannot_be_done_is_refused(capsys, words, message):
    Path("other").mkdir()
    Path("other/own.yaml").write_text(OWN)
    Path("bad.yaml").write_text(OWN.replace("k: 1", "k: -1"))
    before = tree()
    assert generate(words) == 2
    assert message in capsys.readouterr().err
    assert tree() == before


@pytest.mark.sweep
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core needs no worker processes")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_it_leaves_no_process_and_no_file(how):
    before = tree()
    process = psutil.Popen([sys.executable, "-m", "knn_conformance", "generate"], stderr=subprocess.PIPE)
    while len(workers := process.children()) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(0.2)
    process.send_signal(how)
    # The workers share standard error, so it ends only when they have.
    assert b"Traceback" not in process.communicate(timeout=60)[1], workers
    assert process.returncode != 0
    assert tree() == before


def test_out_is_not_named_like_a_file(capsys):
    assert generate("own.yaml --out a.yaml") == 2
    assert "--out takes a folder" in capsys.readouterr().err
    assert not Path("a.yaml").exists()


def test_a_malformed_case_of_the_corpus_is_named(monkeypatch, capsys):
    call = Call("knnRegress", {"z": [[0]], "x": [[1], [2, 3]], "y": [1, 2], "k": 1})
    monkeypatch.setattr(catalogue, "all_cases", lambda _: [Case("keep-ties/a/ragged", "nothing", (call,))])
    assert generate("--profile keep-ties") == 2
    assert "keep-ties/a/ragged is malformed: x[1]" in capsys.readouterr().err


@pytest.mark.parametrize("answer", ["[2]", "2", "{result: [2]}", "{indices: [[0]]}"])
def test_an_answer_written_by_hand_is_told_to_go(answer):
    Path("own.yaml").write_text(f"{OWN}  expect: {answer}\n")
    with pytest.raises(KnncheckError, match="write the inputs only"):
        load_cases(["own.yaml"])


def test_only_an_export_holds_other_profiles_quietly():
    assert generate() == generate("own.yaml --out answered") == 0
    assert {case.profile for case in load_cases(["fixtures"], "keep-ties", strays=True)} == {"keep-ties"}
    assert len(load_cases(["answered"], "keep-ties", strays=True)) == 2


def test_an_own_case_with_text_labels_and_its_own_rules_is_answered():
    args = {"z": [[0]], "x": [[1], [-1]], "labels": ["a", "b"], "k": 1}
    case = {"id": "words", "declared": {"ties": "last"}, "op": "classify", "args": args}
    Path("words.json").write_text(json.dumps([case]))
    assert generate("words.json --out answered") == 0
    (answered,) = load_cases([Path("answered")])
    assert answered.calls[0].expect["labels"] == ["b"]
