"""The options that name, declare and start candidates, for every command that takes one."""

import argparse
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from knn_conformance.cli.key_options import add_key
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.plan import EXAMPLES, Plan, Source, Started, start
from knn_conformance.gate.settings import Settings, find_settings, interpreter, read_settings, seconds
from knn_conformance.gate.unquoted import refuse_unquoted_command
from knn_conformance.spec.declaration import KEYS, as_flags
from knn_conformance.spec.operations import PROFILES
from knn_conformance.transport.session import LARGE_TIMEOUT, START_TIMEOUT, TIMEOUT

# argparse fills a positional once, so each stretch of names between options needs one of its own.
_STRETCHES = 8


def add_declaration_arguments(parser: argparse.ArgumentParser) -> None:
    """One flag for each declaration key."""
    groups: dict[tuple[str, ...], Any] = {
        PROFILES: parser.add_argument_group(
            "declaration", "What the candidate claims; nothing else is asked. Lists are comma-separated."
        )
    }
    for key in KEYS.values():
        if key.profiles not in groups:
            groups[key.profiles] = parser.add_argument_group(
                f"declaration, for {' and '.join(key.profiles)} only"
            )
        add_key(groups[key.profiles], key)


def declared_keys(options: argparse.Namespace) -> dict[str, Any]:
    """The declaration keys given as flags, checked."""
    given = {name: getattr(options, name, None) for name in KEYS}
    return {name: KEYS[name].parse(value) for name, value in given.items() if value is not None}


class _AddSource(argparse.Action):
    """Collects candidates of every kind in one list, in the order of the command line."""

    def __call__(self, parser: Any, options: Any, values: Any, option: str | None = None) -> None:
        names = values if isinstance(values, list) else [values]
        options.sources = [*options.sources, *(Source(self.const, name) for name in names)]


def add_candidate_arguments(parser: argparse.ArgumentParser, declaration: bool = True) -> None:
    """The options behind `plans` and `started`, with the declaration flags unless told not."""
    group = parser.add_argument_group(
        "candidate", "The program to judge. By default, those named in knncheck.toml or pyproject.toml."
    )
    source: dict[str, Any] = {"action": _AddSource, "default": []}
    for stretch in range(_STRETCHES):
        summary = "a Python module (a path or a dotted name), or a name in the settings"
        positional = group.add_argument(
            "sources",
            const="module",
            nargs="+" if stretch == _STRETCHES - 1 else None,
            metavar="[CANDIDATE ...]",
            help=argparse.SUPPRESS if stretch else summary,
            **source,
        )
        positional.required = False
    for kind, metavar, summary in (
        ("cmd", "COMMAND", "a program that answers lines of JSON, such as 'node knn.js'"),
        ("adapter", "NAME", "a library that knncheck has an adapter for, such as sklearn"),
        ("example", "|".join(EXAMPLES), "a correct program that ships with knncheck; needs --profile"),
    ):
        group.add_argument(f"--{kind}", dest="sources", const=kind, metavar=metavar, help=summary, **source)
    group.add_argument("--python", metavar="PATH", help="the interpreter for Python modules and adapters")
    group.add_argument(
        "--timeout",
        metavar="SECONDS",
        help=f"time allowed for each call (default {TIMEOUT:g}, or {LARGE_TIMEOUT:g} if large)",
    )
    group.add_argument(
        "--start-timeout", metavar="SECONDS", help=f"time allowed for start-up (default {START_TIMEOUT:g})"
    )
    group.add_argument("--trace", action="store_true", help="copy every request and reply to standard error")
    group.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="read settings from this file, not the nearest knncheck.toml",
    )
    if declaration:
        add_declaration_arguments(parser)


def settings_of(options: argparse.Namespace) -> Settings:
    return read_settings(options.settings) if options.settings else find_settings()


def plans(options: argparse.Namespace) -> list[Plan]:
    """The candidates named, in order, or else those of the settings. There is at least one."""
    settings = settings_of(options)
    refuse_unquoted_command(options.sources, settings.candidates)
    found = [settings.plan_for(source) for source in options.sources] or settings.plans()
    if not found:
        raise KnncheckError(
            "no candidate is named" + (f" here or in {settings.path}" if settings.path else ""),
            "give a Python module, --cmd or --adapter, or write a starter and settings with `knncheck init`",
        )
    return [_with_flags(plan, options) for plan in found]


def _with_flags(plan: Plan, options: argparse.Namespace) -> Plan:
    keys = declared_keys(options)
    words = [*plan.words, *as_flags(keys)]
    changes: dict[str, Any] = {}
    if options.settings:
        words += ["--settings", str(options.settings)]
    if options.python:
        words += ["--python", options.python]
        changes["python"] = interpreter(options.python, Path.cwd())
    for name, flag in (("timeout", "--timeout"), ("start_timeout", "--start-timeout")):
        if (value := getattr(options, name)) is not None:
            words += [flag, value]
            changes[name] = seconds(flag, value)
    return replace(plan, keys={**plan.keys, **keys}, words=tuple(words), **changes)


def one_plan(options: argparse.Namespace) -> Plan:
    found = plans(options)
    if len(found) > 1:
        names = ", ".join(plan.name or plan.source.value for plan in found)
        raise KnncheckError("this command takes one candidate", f"name one of {names}")
    return found[0]


def started(
    options: argparse.Namespace, plan: Plan | None = None, meanwhile: Callable[[], object] | None = None
) -> AbstractContextManager[Started]:
    """Start `plan`, or the one candidate named. Yields its `candidate`, `declaration` and `words`."""
    return start(plan or one_plan(options), sys.stderr if options.trace else None, meanwhile)
