import json
import shlex
import sys

import pytest

# Answers every call with one expression, over the protocol itself.
PROGRAM = """
import json, os, sys, time
for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "hello":
        reply = {{"protocol": 1, "profile": "keep-ties", "operations": {operations!r}}}
    else:
        reply = {{"id": request["id"], **{answer}}}
    print(json.dumps(reply), flush=True)
"""


def program(project, answer, operations=("knnRegress",)):
    project.write("program.py", PROGRAM.format(answer=answer, operations=list(operations)))
    return "--cmd", shlex.join([sys.executable, "program.py"])


def verdicts(project):
    return {entry["id"]: entry["verdict"] for entry in json.loads(project.read("out.json"))["cases"]}


def many_cases(project):
    project.write_cases([{**project.cases[0], "id": f"keep-ties/a/{number}"} for number in range(200)])


def test_a_correct_candidate_exits_0(project):
    assert "PASS" in project.run("--json", "out.json")
    assert verdicts(project) == {case["id"]: "pass" for case in project.cases}


def test_a_wrong_answer_exits_1_and_the_printed_command_repeats_it(project):
    project.candidate({1: "wrong"}, name="my knn.py")
    project.write("knncheck.toml", "")
    output = project.run("my knn.py", "--fixtures", "cases.json", "--max-k", "3", status=1)
    again = shlex.split(output.split("again: knncheck ")[1].splitlines()[0])
    assert "--max-k" in again
    project.knncheck(*again, "--json", "out.json", status=1)
    assert verdicts(project) == {"keep-ties/a/one": "wrong"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.py"], "no such file"),
        (["--cmd", "./absent"], "did not start"),
        (["--only", "keep-ties/a/zeor"], "did you mean 'keep-ties/a/zero'"),
        (["--only", "keep-ties/a/*", "--only", "nothing"], "matches no case"),
        (["--fixtures", "absent.yaml"], "absent.yaml"),
        (["--known-failures", "absent.txt"], "--write-known-failures"),
        (["--write-known-failures"], "no file to write"),
        (["--corpus", "999"], "newer than the installed"),
        (["--timeout", "nan"], "--timeout takes seconds"),
        (["--arithmetic", "expand"], "did you mean 'expanded'"),
        (["--dimensions", "7", "--only", "knnRegress"], "no case was asked"),
        (["--profile", "generic", "--operations", "search"], "no generic case"),
        (["--example", "numpy"], "needs a profile"),
    ],
)
def test_no_verdict_exits_2(project, words, message):
    assert message in project.run(*words, status=2)


def test_no_candidate_exits_2(empty):
    assert "knncheck init" in empty.run(status=2)


def test_a_missing_operation_fails_even_when_filtered_out(project):
    assert "knnVotes" in project.run("--operations", "knnRegress,knnVotes", "--only", "nearestK", status=1)


@pytest.mark.parametrize(
    ("globs", "names"),
    [
        (["keep-ties/a/*"], ["zero", "one"]),
        (["keep-ties/b"], ["two", "three"]),
        (["nearestK", "*/zero"], ["zero", "mask"]),
        (["nearest_k"], ["mask"]),
    ],
)
def test_only(project, globs, names):
    project.run("--json", "out.json", *(word for glob in globs for word in ("--only", glob)))
    assert [case_id.split("/")[2] for case_id in verdicts(project)] == names


def test_fail_fast_stops_at_the_first_failure(project):
    project.candidate({1: "wrong", 2: "wrong"})
    project.run("--fail-fast", "--json", "out.json", status=1)
    assert list(verdicts(project).values()) == ["pass", "wrong"]


def test_claiming_no_operations_is_no_verdict(project):
    assert "no case was asked" in project.run(*program(project, "{'result': [1, 1]}", ()), status=2)


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("{'result': [1, 1.0]}", "pass"),
        ("{'error': 'no'}", "refused"),
        ("{'result': None}", "wrong"),
        ("{'result': [None, None]}", "wrong"),
        ("{'result': [{'$float': 'nan'}] * 2}", "wrong"),
        ("{'result': [True, True]}", "wrong"),
        ("{'result': ['1', '1']}", "wrong"),
        ("{'result': 1}", "wrong"),
        ("{'result': [1]}", "wrong"),
        ("{'result': [[1], [1]]}", "wrong"),
        ("{'result': []}", "wrong"),
    ],
)
def test_only_the_right_numbers_in_the_right_shape_pass(project, answer, verdict):
    project.run(*program(project, answer), "--json", "out.json", status=int(verdict != "pass"))
    assert {verdicts(project)[case["id"]] for case in project.cases[:4]} == {verdict}


@pytest.mark.parametrize(("answer", "verdict"), [("os._exit(0)", "crash"), ("time.sleep(600)", "timeout")])
def test_failing_to_answer_any_case_stops_early_and_cannot_be_excused(project, answer, verdict):
    many_cases(project)
    words = [*program(project, answer), "--json", "out.json", "--known-failures", "known.txt"]
    timeout = "0.05" if verdict == "timeout" else "30"
    assert "stopped early" in project.run(*words, "--timeout", timeout, "--write-known-failures", status=1)
    assert set(verdicts(project).values()) == {verdict}
    assert len(verdicts(project)) < 50


def test_output_after_the_last_reply_fails(project):
    words = program(project, "{'result': [1, 1]}")
    project.write("program.py", project.read("program.py") + "print(json.dumps(reply))\n")
    assert "after its last reply" in project.run(*words, status=1)


def test_one_wrong_candidate_among_several_fails_the_run(project):
    project.candidate({0: "wrong"}, name="bad.py")
    tables = '[candidates.good]\nmodule = "knn.py"\n[candidates.bad]\nmodule = "bad.py"\n'
    project.write("knncheck.toml", f'fixtures = "cases.json"\n{tables}')
    output = project.run(status=1)
    assert "PASS good" in output
    assert "FAIL bad" in output
    project.run("good")


@pytest.mark.parametrize("names", ["broken.py knn.py bad.py", "knn.py bad.py broken.py"])
def test_a_candidate_with_no_verdict_does_not_hide_the_others(project, names):
    project.candidate({0: "wrong"}, name="bad.py")
    project.write("broken.py", "import absent_library")
    output = project.run(*names.split(), status=2)
    for said in ("PASS knn.py", "FAIL bad.py", "no verdict on broken.py", "absent_library"):
        assert said in output


def test_no_report_file_vouches_for_a_run_that_lacks_a_verdict(project):
    project.write("broken.py", "import absent_library")
    project.run("knn.py", "--json", "out.json")
    project.run("knn.py", "broken.py", "--json", "out.json", status=2)
    assert not (project.folder / "out.json").exists()


def test_settings_work_from_a_subfolder(project):
    project.write("deep/er/keep", "")
    _, command = program(project, "{'result': [1, 1]}")
    tables = f'[candidates.a]\nmodule = "knn"\n[candidates.b]\ncmd = {json.dumps(command)}\n'
    project.write("knncheck.toml", f'fixtures = "cases.json"\n{tables}')
    assert project.run(cwd="deep/er").count("PASS") == 2


def test_trace_shows_the_wire(project):
    lines = project.run("--trace", "--only", "nearestK").splitlines()
    assert [line[0] for line in lines if line[1:3] == " {"] == [">", "<", ">", "<"]


HEAVY = {"numpy", "mpmath", "yaml", "scipy", "sklearn", "pytest"}


def imported(project, *words):
    output = project.python("-X", "importtime", "-m", "knn_conformance", *words)
    names = {
        line.rpartition("|")[2].strip() for line in output.splitlines() if line.startswith("import time")
    }
    assert "argparse" in names
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["init", "--help"]])
def test_help_loads_no_heavy_library(empty, words):
    assert not imported(empty, *words) & HEAVY


def test_a_passing_run_against_stored_answers_needs_neither_numpy_nor_mpmath(empty):
    assert not imported(empty, "run", "--example", "numpy", "--profile", "keep-ties", "--corpus", "2") & (
        HEAVY - {"yaml"}
    )
