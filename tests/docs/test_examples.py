"""Runs the examples of every page, in order, in an empty folder."""

import doctest
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.needs import need_for_example

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = [
    page for page in PAGES if re.search(r"^```(console|python|pycon)", page.read_text(), re.MULTILINE)
]
QUICK_PAGES = {"protocol.md", "ground-truth.md"}
"""The examples of the others take more than a few seconds."""


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=() if page.name in QUICK_PAGES else pytest.mark.sweep) for page in RUNNABLE],
    ids=page_name,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("NODE_PATH", str(ROOT / "tests" / "node_modules"))
    names = {}
    for language, options, text in BLOCK.findall(page.read_text()):
        if saved := re.search(r"file=(\S+)", options):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(text)
        elif language == "console":
            for command, *expected in (part.splitlines() for part in re.split(r"^\$ ", text, flags=re.M)[1:]):
                run_command(command, expected)
        elif language == "python":
            need_for_example(text)
            exec(compile(text, page.name, "exec"), names)
        elif language == "pycon":
            need_for_example(text)
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(test, out=sys.stdout.write, clear_globs=False).failed == 0
            names = test.globs


def run_command(command, expected):
    need_for_example(command)
    done = subprocess.run(
        command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300
    )
    status = re.search(r"# exit (\d+)$", command)
    assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
    rest = done.stdout
    for piece in filter(None, (piece.strip() for line in expected for piece in line.split("..."))):
        assert piece in rest, f"{command}\nshould go on with: {piece}\n{done.stdout}"
        rest = rest.partition(piece)[2]


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", re.sub(r"`[^`\n]*`", "code", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page_name(page) for page in PAGES[1:] if f"({page_name(page)})" not in PAGES[0].read_text()] == []
