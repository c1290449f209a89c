import pytest

from support.indexes import FORGETFUL

TEST = """
import pytest

@pytest.mark.knncheck({marker})
def test_knn(knncheck_case):
    {body}
"""
LIST = "known_failures='known.txt'"
ONE = "keep-ties/a/one wrong my reason"
COUNT_STARTS = "with open('starts', 'a') as file:\n    file.write('.')\n"


def run_pytest(project, *words, marker="", body="knncheck_case.check()", status=0):
    project.write("test_knn.py", TEST.format(marker=marker, body=body))
    if "-n" in words:
        return project.python("-m", "pytest", "-rA", "--strict-markers", *words, status=status)
    return project.pytest("-rA", "--strict-markers", *words, status=status)


def test_one_test_for_each_case_and_one_child(project):
    project.candidate(extra=COUNT_STARTS)
    output = run_pytest(project)
    assert all(f"PASSED test_knn.py::test_knn[{case['id']}]" in output for case in project.cases)
    assert "6 passed" in output
    assert project.read("starts") == "."


@pytest.mark.parametrize(
    ("faults", "lines", "more", "status", "messages"),
    [
        ({1: "wrong"}, [], "", 1, ["1 failed, 5 passed", "again: knncheck run"]),
        ({1: "crash"}, [], "", 1, ["1 failed, 5 passed"]),
        ({1: "wrong"}, [ONE], "", 0, ["5 passed, 1 xfailed", "my reason"]),
        ({}, [ONE], "", 1, ["1 failed", "unexpected pass"]),
        ({1: "refused"}, [ONE], "", 1, ["1 failed", "changed failure"]),
        ({}, ["keep-ties/z/gone wrong x"], "", 1, ["1 failed", "stale entry"]),
        ({}, [ONE], "max_k=1", 1, ["1 failed", "no longer asked"]),
        ({}, [], "max_k=1", 0, ["3 passed, 1 skipped", "3 unclaimed"]),
        ({}, [], "operations=['knnRegress', 'knnVotes']", 1, ["1 failed, 5 passed", "knnVotes"]),
        ({}, [], "deep='yes'", 2, ["deep takes true or false"]),
        ({}, [], "timout=1", 2, ["did you mean 'timeout'"]),
    ],
)
def test_outcomes(project, faults, lines, more, status, messages):
    project.candidate(faults)
    project.known(*lines)
    output = run_pytest(project, marker=f"{LIST}, {more}", status=status)
    assert all(message in output for message in messages), output


def test_k_matches_case_ids_and_operations(project):
    assert "3 passed, 3 deselected" in run_pytest(project, "-k", "keep-ties/a/ or nearestK")


def test_a_case_of_a_missing_operation_fails_on_its_own(project):
    project.candidate(extra="del knnRegress\n")
    assert "1 failed" in run_pytest(project, "-k", "zero", status=1)


def test_an_operation_is_diagnosed_once_and_later_failures_are_brief(project):
    project.write_cases([{**project.cases[0], "id": f"keep-ties/a/{number}"} for number in range(30)])
    project.candidate({0: "wrong"})
    output = run_pytest(project, "-rN", status=1)
    assert output.count("smallest: ") + output.count("shrunk from: ") == 1
    assert (output.count("k = 1 selects"), output.count("again: ")) == (11, 30)


def test_a_suite_in_which_nothing_is_asked_fails(project):
    project.write_cases(project.cases[:4])
    assert "no case was asked" in run_pytest(project, marker="dimensions=[7]", status=1)


def test_a_test_that_forgets_to_check_fails(project):
    assert "6 failed" in run_pytest(project, body="pass", status=1)


def test_a_candidate_that_does_not_start_is_an_error_whatever_is_selected(project):
    project.candidate(extra=COUNT_STARTS + "import absent_library\n")
    output = run_pytest(project, "-k", "zero", marker="profile='keep-ties'", status=2)
    assert "1 error" in output
    assert "absent_library" in output
    assert project.read("starts") == "."


@pytest.mark.sweep
def test_a_candidate_that_always_crashes_is_soon_no_longer_asked(project):
    project.write_cases([{**project.cases[0], "id": f"keep-ties/a/{number}"} for number in range(60)])
    project.candidate({0: "crash"}, extra=COUNT_STARTS)
    assert "61 failed" in run_pytest(project, status=1)
    assert len(project.read("starts")) < 30


def test_a_reason_cannot_act_on_a_log(project):
    project.candidate({1: "wrong"})
    project.known("keep-ties/a/one wrong \x1b[2J ##[error]x")
    assert r"\x1b[2J #\x23[error]x" in run_pytest(project, marker=LIST)


def test_the_marker_alone_is_enough(project):
    (project.folder / "knncheck.toml").unlink()
    assert "6 passed" in run_pytest(project, marker="'knn.py', fixtures='cases.json'")


@pytest.mark.sweep
def test_xdist_starts_one_child_for_each_worker(project):
    pytest.importorskip("xdist")
    project.candidate({1: "wrong"}, extra=COUNT_STARTS)
    project.known(ONE)
    assert "5 passed, 1 xfailed" in run_pytest(project, "-n", "2", marker=LIST)
    assert project.read("starts") == ".."


def test_other_projects_import_next_to_nothing(empty):
    test = """
    import sys

    def test_it():
        ours = {name for name in sys.modules if name.startswith("knn_")}
        assert ours == {"knn_conformance", "knn_conformance.pytest_plugin"}
    """
    empty.write("test_other.py", test)
    assert "1 passed" in empty.python("-m", "pytest")


@pytest.mark.parametrize("workers", [(), pytest.param(("-n", "2"), marks=pytest.mark.sweep)])
def test_a_filter_that_asks_nothing_fails(project, workers):
    if workers:
        pytest.importorskip("xdist")
    output = run_pytest(project, "-k", "keep-ties/b/", *workers, marker="max_k=1", status=1)
    assert "1 failed" in output
    assert "every selected case is unclaimed" in output


def test_a_filter_that_asks_something_or_selects_no_case_passes(project):
    project.write("test_other.py", "def test_mine():\n    assert True\n")
    assert "1 passed, 4 deselected" in run_pytest(project, "-k", "test_mine", marker="max_k=1")
    assert "1 passed, 1 skipped" in run_pytest(project, "-k", "keep-ties/b/ or mask", marker="max_k=1")


@pytest.mark.sweep
def test_an_index_has_a_test_for_each_stored_history_and_each_theme(project):
    project.write("store.py", FORGETFUL)
    marker = "'store.py', profile='index', fixtures=['@packaged'], max_rows=4, metrics=['euclidean']"
    chosen = "(histories or grow or declaration or unclaimed) and not reload and not compact"
    output = run_pytest(project, "-k", chosen, marker=marker, status=1)
    for name in ("histories/nearest-first", "declaration"):
        assert f"PASSED test_knn.py::test_knn[index/{name}]" in output
    assert "FAILED test_knn.py::test_knn[index/histories/remove-nearest]" in output
    assert "which was removed at step" in output and "huge-ids" not in output
    assert "PASSED" in run_pytest(project, "-k", "grow-euclidean", marker=marker)
