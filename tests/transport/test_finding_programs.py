"""A command names its program and arguments in the platform's own way."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from knn_conformance.command_lines import join_command
from knn_conformance.errors import KnncheckError
from knn_conformance.transport.launch import command_launch

WINDOWS = sys.platform == "win32"
TELLS_ITS_ARGUMENTS = "greet(name='|'.join(sys.argv[1:]))"


@pytest.fixture
def wrapper(script, tmp_path):
    """A shell script or batch file, as npm installs, in a folder with an awkward name."""
    path = tmp_path / "my tools é" / ("knn.cmd" if WINDOWS else "knn")
    path.parent.mkdir()
    command = " ".join(f'"{word}"' for word in script(TELLS_ITS_ARGUMENTS).argv)
    path.write_text(f"@{command} %*\n" if WINDOWS else f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
    path.chmod(0o755)
    return path


def test_arguments_arrive_unchanged(script, start):
    words = ["a b", "C:\\my data\\", 'say "it"', "O'Neil", "%PATH%", "$HOME", "a&b", "é"]
    command = join_command([*script(TELLS_ITS_ARGUMENTS).argv, *words])
    assert start(command_launch(command)).name == "|".join(words)


def test_a_relative_path_starts_from_the_folder_of_the_settings(wrapper, start, tmp_path):
    command = f'"{Path(wrapper.parent.name, "knn")}" "a b" c'
    assert start(command_launch(command, tmp_path)).name == "a b|c"


def test_a_bare_name_is_found_on_the_path_and_its_arguments_stay_text(wrapper, start):
    path = os.pathsep.join([str(wrapper.parent), os.environ["PATH"]])
    assert start(replace(command_launch("knn a&b"), env={"PATH": path})).name == "a&b"


def test_a_variable_is_never_expanded(wrapper, start):
    session = start(command_launch(join_command([str(wrapper), "%PATH%"])))
    if WINDOWS:
        with pytest.raises(KnncheckError, match="a batch file cannot be given '%PATH%'"):
            _ = session.name
    else:
        assert session.name == "%PATH%"
