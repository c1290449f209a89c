"""Where a command's results go: the terminal and report files.

A command calls `add_report_arguments`, then `check_paths` between the checks of its usage and its work,
and `publish` after it.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TextIO

from knn_conformance.atomic import require_writable, write_text, writing
from knn_conformance.cli import candidates
from knn_conformance.cli.inputs import Input, inputs_of, refuse_overwriting
from knn_conformance.cli.progress import progress as progress
from knn_conformance.errors import KnncheckError
from knn_conformance.gate.settings import seconds
from knn_conformance.reports import terminal
from knn_conformance.reports.report import Report


@dataclass(frozen=True)
class Format:
    module: str
    """A module of `reports` with `render(reports) -> str`."""
    help: str
    suffixes: tuple[str, ...]


FORMATS = {
    "json": Format("json_report", "write every verdict as JSON", (".json",)),
    "junit": Format("junit", "write JUnit XML", (".xml",)),
    "markdown": Format("markdown", "write Markdown, as for a CI job summary", (".md", ".markdown")),
    "html": Format("html_report", "write one self-contained page, with pictures", (".html", ".htm")),
}
_NEUTRAL_SUFFIXES = ("", ".txt", ".log", ".out", ".tmp")
_OWN_REPORT = re.compile(rb'\{"knncheck": "[^"]*", "format": \d+|(<[^>]*>\s*)?<!-- knncheck report -->')


def add_report_arguments(parser: argparse.ArgumentParser, formats: Iterable[str] = FORMATS) -> None:
    group = parser.add_argument_group("reports")
    for name in formats:
        group.add_argument(f"--{name}", metavar="FILE", type=Path, help=FORMATS[name].help)


def check_paths(options: argparse.Namespace) -> None:
    """Refuse an output that cannot be written, or whose file the user would be sorry to lose.

    Then the work has begun, and earlier reports go, so that no later error leaves one looking current.
    """
    _check_flags(options)
    reports = {name: path for name, path in report_paths(options).items() if not _is_stream(path)}
    outputs = [(path, f"--{name} {path}") for name, path in reports.items()]
    if out := getattr(options, "out", None):
        outputs.append((Path(out), f"--out {out}"))
    for place, (path, words) in enumerate(outputs):
        refuse_overwriting({path: words}, (Input(other, "another output") for other, _ in outputs[:place]))
    if reports:
        # An earlier report in a folder of fixtures is gone before that folder is read.
        read = (each for each in inputs_of(options) if each.by_name or not _is_report(Path(each.path)))
        refuse_overwriting(dict(outputs[: len(reports)]), read)
    for name, path in reports.items():
        with writing(path):
            _check_report_path(name, path)
    for path in filter(_is_report, reports.values()):
        with writing(path):
            path.resolve().unlink()


def _check_flags(options: argparse.Namespace) -> None:
    """The usage errors that the parser leaves for later."""
    candidates.declared_keys(options)
    for name in ("timeout", "start_timeout"):
        if (value := getattr(options, name, None)) is not None:
            seconds(f"--{name.replace('_', '-')}", value)


def report_paths(options: argparse.Namespace) -> dict[str, Path]:
    return {name: path for name in FORMATS if (path := getattr(options, name, None))}


def _check_report_path(name: str, path: Path) -> None:
    if path.is_dir():
        raise KnncheckError(f"cannot write {path}: it is a folder", f"--{name} takes a file name")
    target = Path(os.path.realpath(path))
    expected = (*FORMATS[name].suffixes, *_NEUTRAL_SUFFIXES)
    if path.exists() and path.stat().st_size and not _is_report(path):
        is_program = not target.suffix and os.access(target, os.X_OK)
        if is_program or target.suffix.lower() not in expected:
            raise KnncheckError(
                f"--{name} would overwrite {path}, which is not a report",
                f"--{name} takes the name of the file to write, as in --{name} report{expected[0]}",
            )
    require_writable(target.parent)


def _is_stream(path: Path) -> bool:
    """Whether writing to it replaces nothing, as with a pipe or a device."""
    with writing(path):
        return bool(_standard_stream(path)) or (path.exists() and not (path.is_file() or path.is_dir()))


def _is_report(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_OWN_REPORT.match(file.read(200)))
    return False


def _standard_stream(path: Path) -> TextIO | None:
    """The stream that a path such as `-` or /dev/stdout stands for, even when it leads to a file."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            if str(path) == "-":
                return stream
            status = path.stat()  # Windows numbers no pipe or device, so all of them look the same.
            if status.st_ino and os.path.samestat(status, os.fstat(stream.fileno())):
                return stream
    return None


def publish(options: argparse.Namespace, reports: Sequence[Report], notes: Sequence[str] = ()) -> None:
    """Write the report files that were asked for, and print the terminal report and then the notes."""
    documents = {
        name: import_module(f"knn_conformance.reports.{FORMATS[name].module}").render(reports)
        for name in report_paths(options)
    }
    deliver(options, [*_terminal_lines(reports), *notes], documents)


def publish_unfinished(options: argparse.Namespace, reports: Sequence[Report]) -> None:
    """Print the verdicts of some candidates. No file is written, since it would pass for the whole run's."""
    is_taken = sys.stdout in map(_standard_stream, report_paths(options).values())
    terminal.write(_terminal_lines(reports), sys.stderr if is_taken else sys.stdout)


def _terminal_lines(reports: Sequence[Report]) -> list[str]:
    lines: list[str] = []
    for report in reports:
        lines += [*([""] if lines else []), *terminal.report_lines(report)]
    return lines


def deliver(options: argparse.Namespace, lines: Iterable[str], documents: dict[str, str]) -> None:
    """Write each format's document to its path, then print `lines`: on stderr, if a document took stdout."""
    stream = sys.stdout
    try:
        for name, path in report_paths(options).items():
            if taken := _standard_stream(path):
                taken.buffer.write(documents[name].encode())
                stream = sys.stderr if taken is sys.stdout else stream
            else:
                write_text(path, documents[name])
    finally:  # A full disk must not cost the user the results of a long run.
        terminal.write(lines, stream)
