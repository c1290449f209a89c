"""Runs the examples of every page, in order, in an empty folder, and follows its links."""

import doctest
import os
import re
import subprocess
import sys
import sysconfig
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

import readme_picture
from support.needs import need_for_example

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = [
    page for page in PAGES if re.search(r"^```(console|python|pycon)", page.read_text("utf-8"), re.MULTILINE)
]
QUICK_PAGES = {"ground-truth.md"}
"""The examples of the others take more than a few seconds."""


def page_name(page):
    return page.relative_to(ROOT).as_posix()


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
    for language, options, text in BLOCK.findall(page.read_text("utf-8")):
        if saved := re.search(r"file=(\S+)", options):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(text, "utf-8")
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


def inline_tokens(page):
    """For each paragraph, heading or table cell: whether it is a heading, and its parts."""
    tokens = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [
        (before.type == "heading_open", token.children)
        for before, token in pairwise(tokens)
        if token.type == "inline"
    ]


@cache
def anchors(page):
    """The names that GitHub gives to the headings."""
    titles = ("".join(part.content for part in parts) for is_title, parts in inline_tokens(page) if is_title)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    parts = (part for _, parts in inline_tokens(page) for part in parts)
    for link in filter(None, (part.attrGet("href") or part.attrGet("src") for part in parts)):
        url = urlsplit(link)
        target = page.parent / (url.path or page.name)
        if not url.scheme and (not target.exists() or (url.fragment and url.fragment not in anchors(target))):
            yield link


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_name)
def test_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_a_missing_page_anchor_or_picture_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# One case: `show`\n\n[a](#one-case-show) [b](page.md#gone) [c](gone.md) ![d](gone.svg) `[e](code)`"
    )
    assert list(broken_links(page)) == ["page.md#gone", "gone.md", "gone.svg"]


@pytest.mark.sweep
def test_the_readme_picture_is_what_a_report_draws():
    need_for_example("onnx")
    drawn = readme_picture.draw()
    assert readme_picture.PICTURE.read_text(encoding="utf-8") == drawn, "run tools/readme_picture.py"


def test_the_readme_lists_every_page():
    assert [
        page_name(page) for page in PAGES[1:] if f"({page_name(page)})" not in PAGES[0].read_text("utf-8")
    ] == []
