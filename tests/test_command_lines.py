"""Each platform's way to split and quote a command, tried on whichever platform runs the tests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knn_conformance.command_lines import POSIX, WINDOWS
from knn_conformance.escapes import inert


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"build\knn.exe  --fast", [r"build\knn.exe", "--fast"]),
        (r'"C:\Program Files\node.exe" knn.js', [r"C:\Program Files\node.exe", "knn.js"]),
        (r"node 'my folder\knn.js' ''", ["node", r"my folder\knn.js", ""]),
        (r"C:\Users\O'Neil\knn.exe \\server\share", [r"C:\Users\O'Neil\knn.exe", r"\\server\share"]),
        (r"""knn --in="a b\" --out='c d' """, ["knn", "--in=a b\\", "--out=c d"]),
        ('''python -c "print('a', ""b"")"''', ["python", "-c", """print('a', "b")"""]),
    ],
)
def test_on_windows_a_backslash_is_part_of_a_path(command, words):
    assert WINDOWS.split(command) == words


@pytest.mark.parametrize("quoting", [POSIX, WINDOWS])
@pytest.mark.parametrize("command", ['node "knn.js', "node 'knn.js"])
def test_an_open_quote_is_refused(quoting, command):
    with pytest.raises(ValueError, match="No closing quotation"):
        quoting.split(command)


@pytest.mark.parametrize("quoting", [POSIX, WINDOWS])
@given(words=st.lists(st.text("a \t\\\"'=$é", max_size=6), max_size=4))
def test_joined_words_split_back(quoting, words):
    assert quoting.split(" ".join(map(quoting.protect, words))) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("--only", "--only"),
        (r"src\knn.py", r"src\knn.py"),
        ("generic/ties/*", '"generic/ties/*"'),
        ("euclidean,cosine", '"euclidean,cosine"'),  # PowerShell would make a list.
        ("node 'a b.js' & calc", '''"node 'a b.js' & calc"'''),
        ('say "a&b"', '"say ""a&b"""'),
        ("my cases\\", '"my cases\\\\"'),
        ("$(calc)`", '"`$(calc)``"'),
        ("a\x1b[2J", '"a`u{1b}`u{5b}2J"'),
        ("", '""'),
    ],
)
def test_a_word_to_paste_on_windows(word, quoted):
    assert WINDOWS.quote(word) == quoted


@pytest.mark.parametrize("quoting", [POSIX, WINDOWS])
@given(word=st.lists(st.sampled_from("a#[:\n\x1b\ud800\u202e$"), max_size=6).map("".join))
def test_a_quoted_word_needs_no_escaping_when_printed(quoting, word):
    line = f"again: {quoting.quote(word)}"
    assert inert(line) == line and "\n" not in line
