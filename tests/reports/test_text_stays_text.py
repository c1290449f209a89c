import io
import json
import re
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from knn_conformance.reports import html_report, json_report, junit, markdown, terminal
from knn_conformance.reports.text import shell
from knn_conformance.results import Finding, Reply, Verdict

PIECES = [
    *("<b>", "</pre>", "</title>", "</svg>", "<!--", "]]>", "&amp;", '"', "'", "\\", "|", "`", "```", "~~~"),
    *("[a](b)", "# ", "*a*", "\n", "\r", "\r\n", "\t", "\0", "\x1b[2J", "\x85", "\x9b", "\u2028", "\u202e"),
    *("\ud800", "\udcff", "\ufffe", "\uffff", "::error::", "\n ::stop-commands::", "##[error]", "##vso[a]"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map(
    lambda parts: "".join(parts) + "x"
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["indices", "distances", "rows", "selectedIds", "votes"]), inner)
    ),
    max_leaves=8,
)
SHEET = {"query": {"x": 0, "y": 0}, "k": 1, "metric": "L2", "p": 2, "scales": [1, 1], "provenance": ""}


def report_with(make, text):
    """A report with the text in every place that a candidate or a user can write to."""
    sample = {"id": text, "x": 1, "y": 0, "category": "A", "target": 1}
    args, name = {"state": SHEET | {"samples": [sample]}}, f"{text.replace('/', '')}/{text}"
    wrong = make.outcome({"rows": [{"id": text}], "selectedIds": [text]}, "derive", args, f"{name}1")
    wrong = replace(wrong, case=replace(wrong.case, hunts=text))
    reply = Reply("error", message=text, traceback=text, stderr=text)
    refused, known, other = (make.outcome(reply, "derive", args, f"{name}{n}") for n in (2, 3, 4))
    return make.report(
        wrong,
        refused,
        known,
        replace(other, verdict=Verdict.UNCLAIMED),
        known={(known.case.id, 0): text},
        problems=(text,),
        candidate=text,
        stopped=text,
        findings=(Finding((wrong,), text, shrunk=wrong),),
    )


def structure(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
    parser.handle_comment = found.append
    parser.feed(html)
    return [each for each in found if each[0] not in ("td", "th")]  # An ID beyond ASCII adds a column.


def rendered(report):
    return structure(MarkdownIt("commonmark").enable("table").render(markdown.render([report])))


@given(texts)
@example("".join(PIECES) + "x")
@settings(max_examples=20)
def test_text_changes_no_structure_and_sends_no_command(make, text):
    report, harmless = report_with(make, text), report_with(make, "x")
    screen = io.StringIO()
    terminal.write(terminal.report_lines(report), screen)
    page, xml, data = (module.render([report]) for module in (html_report, junit, json_report))
    for output in (screen.getvalue(), page, xml, data, markdown.render([report])):
        assert output.replace("\n", "").isprintable()
        assert not re.search(r"^\s*::|##\w*\[", output, re.MULTILINE)
    assert structure(page) == structure(html_report.render([harmless]))
    assert rendered(report) == rendered(harmless)
    assert [len(test) for test in ElementTree.fromstring(xml.encode()).iter("testcase")] == [1] * 6
    assert json.loads(data)["candidate"] == text.encode(errors="backslashreplace").decode()


@given(values, st.sampled_from(["search", "centroid", "knnCloseness", "kde", "trace", "derive"]))
@settings(max_examples=60)
def test_a_result_of_any_shape_is_reported(make, value, op):
    sample = {"id": "a", "x": 1, "y": 0, "category": "A", "target": 1}
    args = {"z": [[0]], "x": [[1], [2]], "labels": [3, 4], "k": 1, "h": 1, "metric": {"name": "euclidean"}}
    args["state"] = SHEET | {"samples": [sample]}
    for result in (value, [value], {"indices": [value]}, [{"index": 0, "derived": value}] * 4):
        outcome = make.outcome(result, op, args)
        if outcome.verdict.fails:
            report = make.report(outcome)
            assert any("got" in line for line in terminal.report_lines(report))
            assert ">got" in html_report.render([report])
            assert json.loads(json_report.render([report]))["cases"][0]["verdict"] == "wrong"


def test_a_command_reaches_the_shell_as_it_was_given():
    words = [piece for piece in PIECES if piece != "\0" and piece.encode(errors="ignore")] + [
        "$HOME a",
        "é\n",
    ]
    printed = subprocess.run(["bash", "-c", shell(["printf", "%s\\0", *words])], capture_output=True).stdout
    assert printed.decode().split("\0")[:-1] == words
