import argparse
import re
from dataclasses import replace
from pathlib import Path

import pytest

from knn_conformance.cli import candidates
from knn_conformance.corpus import files
from knn_conformance.errors import KnncheckError
from knn_conformance.gate import selection
from knn_conformance.gate.settings import RUN_KEYS, SOURCE_KEYS, find_settings
from knn_conformance.spec.declaration import KEYS


@pytest.fixture(autouse=True)
def inside(empty, monkeypatch):
    monkeypatch.chdir(empty.folder)


def options(*words):
    parser = argparse.ArgumentParser()
    candidates.add_candidate_arguments(parser)
    return parser.parse_args(words)


def plans(*words):
    return candidates.plans(options(*words))


def test_mixed_kinds_keep_their_order():
    found = plans("a.py", "b.py", "--adapter", "sklearn", "--cmd", "node b.js", "c.py", "--trace", "d.py")
    assert [plan.source.value for plan in found] == ["a.py", "b.py", "sklearn", "node b.js", "c.py", "d.py"]
    assert found[3].words == ("--cmd", "node b.js")


def test_many_modules_can_be_named():
    names = [f"m{number}.py" for number in range(30)]
    assert [plan.source.value for plan in plans(*names)] == names


def test_flags_override_settings_which_override_the_candidate(empty):
    empty.write(
        "m.py", 'KNNCHECK = dict(profile="generic", max_k=1, ties="first", scales=True, range="full")'
    )
    empty.write(
        "knncheck.toml",
        'max_k = 2\nties = "keep"\nscales = false\n[candidates.m]\nmodule = "m.py"\nties = "last"',
    )
    with candidates.started(options("--max-k", "3")) as started:
        assert started.declaration.changes() == {"range": "full", "max_k": 3, "ties": "last"}
        assert started.words == ("m", "--max-k", "3")


def test_a_table_applies_to_its_own_program_alone(empty):
    empty.write("m.py", "")
    empty.write("knncheck.toml", 'profile = "generic"\n[candidates.mine]\nmodule = "m.py"\nmax_k = 2')
    mine, other = plans("./m.py", "other.py")
    assert mine.keys == {"profile": "generic", "max_k": 2}
    assert other.keys == {"profile": "generic"}


def test_another_program_does_not_inherit_known_failures(empty):
    empty.write("knncheck.toml", 'module = "m.py"\nknown_failures = "known.txt"')
    assert plans()[0].known_failures == Path("known.txt")
    assert plans("other.py")[0].known_failures is None


def test_a_command_for_one_candidate_refuses_several():
    with pytest.raises(KnncheckError, match=r"name one of a\.py, b\.py"):
        candidates.one_plan(options("a.py", "b.py"))


def test_pyproject_with_a_bom_and_crlf_is_found_from_below(empty, monkeypatch):
    lines = ["\ufeff[tool.knncheck]", 'cmd = "x"', 'known-failures = "k.txt"', 'python = ".venv/bin/python"']
    (empty.folder / "pyproject.toml").write_bytes("\r\n".join(lines).encode())
    monkeypatch.chdir(empty.write("sub/pyproject.toml", "not even TOML").parent)
    (plan,) = plans()
    assert plan.known_failures == empty.folder / "k.txt"
    assert plan.python == str(empty.folder / ".venv/bin/python")
    assert plan.launch.cwd == empty.folder


def test_the_search_ends_at_the_repository_root(empty):
    empty.write("knncheck.toml", 'module = "m.py"')
    assert find_settings(empty.write("inner/.git", "").parent).path is None


def test_two_files_of_settings_are_an_error(empty):
    empty.write("knncheck.toml", "")
    empty.write("pyproject.toml", "[tool.knncheck]")
    with pytest.raises(KnncheckError, match="both"):
        find_settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('profil = "generic"', "did you mean 'profile'"),
        ('profile = "keepties"', "did you mean 'keep-ties'"),
        ('[candidate.a]\nmodule = "m"', "did you mean 'candidates'"),
        ('[candidates.a]\nmodule = "m"\ntimout = 1', "(?s)candidate 'a'.*did you mean 'timeout'"),
        ("[candidates.a]\nmax_k = 1", "needs one of module, cmd, adapter"),
        ('[candidates]\na = "m.py"', "must be a table"),
        ('module = "m"\ncmd = "c"', "both module and cmd"),
        ('module = "m"\n[candidates.a]\ncmd = "c"', "give it a table too"),
        ('cmd = ["node", "a.js"]', "takes text"),
        ("timeout = 0", "takes seconds"),
        ("timeout = true", "takes seconds"),
        ("corpus = 1.5", "version number"),
        ("corpus = 999", "newer than the installed"),
        ("fixtures = []", "empty list"),
        ("max_k = 1\nmax-k = 2", "given twice"),
        ("[tool.knncheck]", "belongs in pyproject.toml"),
        ("profile = generic", "not valid TOML.*line 1"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_bad_settings_name_the_file_and_cause(empty, text, message):
    empty.write("knncheck.toml", text)
    with pytest.raises(KnncheckError, match=message) as caught:
        find_settings()
    assert "knncheck.toml" in str(caught.value)


def test_the_pin_holds_back_later_packaged_cases_only(project, monkeypatch):
    project.write_cases([{**case, "since": 2} for case in project.cases])
    load_cases = files.load_cases
    sample = load_cases(["cases.json"])[0]
    packaged = [replace(sample, id=f"keep-ties/packaged/v{since}", since=since) for since in (1, 2)]
    monkeypatch.setattr(
        files, "load_cases", lambda paths, *rest: load_cases(paths, *rest) if paths else packaged
    )
    project.write("knncheck.toml", 'module = "m"\ncorpus = 1\nfixtures = ["@packaged", "cases.json"]')
    ids = [case.id for case in selection.load(plans()[0], "keep-ties")]
    assert ids == ["keep-ties/packaged/v1", *(case["id"] for case in project.cases)]


def test_the_manual_names_every_key_and_value():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / page).read_text(encoding="utf-8") for page in ("declaration.md", "metrics.md"))
    values = {value for key in KEYS.values() if key.name != "operations" for value in key.values}
    quoted = set(re.findall(r"`([\w:+-]+)`", manual))
    assert {*KEYS, *RUN_KEYS, *SOURCE_KEYS, *values} <= quoted
