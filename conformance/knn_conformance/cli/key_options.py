"""The flags of declaration keys."""

import argparse

from knn_conformance.spec.declaration import KEYS
from knn_conformance.spec.keys import Key

_METAVARS = {
    "choice": "NAME",
    "choices": "LIST",
    "count": "N",
    "counts": "LIST",
    "switch": "true|false",
    "share": "SHARE",
}


def add_keys(parser: argparse.ArgumentParser, title: str, names: tuple[str, ...]) -> None:
    """Flags for these declaration keys alone."""
    group = parser.add_argument_group(title)
    for name in names:
        add_key(group, KEYS[name])


def add_key(group: argparse._ActionsContainer, key: Key) -> None:
    summary = f"{key.help}: {', '.join(key.values)}" if key.values and key.name != "operations" else key.help
    group.add_argument(key.flag, metavar=_METAVARS[key.kind], help=summary)
