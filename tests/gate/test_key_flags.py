"""Commands read declaration keys from their options by name."""

import argparse
from importlib import import_module

import pytest

from knn_conformance.cli.main import COMMANDS
from knn_conformance.spec.declaration import KEYS


def options_mistaken_for_keys(parser):
    """`--profile` is the key whatever its help says."""
    return [
        action.option_strings
        for action in parser._actions
        if action.dest in KEYS.keys() - {"profile"}
        and not (action.help or "").startswith(KEYS[action.dest].help)
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_no_other_option_is_stored_under_the_name_of_a_key(command):
    parser = argparse.ArgumentParser()
    import_module(f"knn_conformance.cli.{command}").add_arguments(parser)
    assert options_mistaken_for_keys(parser) == [], "give each of these a `dest` of its own"


def test_such_an_option_is_noticed():
    parser = argparse.ArgumentParser()
    parser.add_argument("--labels", help="a file of labels")
    parser.add_argument("--ids", dest="id_column")
    assert options_mistaken_for_keys(parser) == [["--labels"]]
