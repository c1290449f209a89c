"""`knncheck generate`: write the fixtures, or add exact answers to the user's own cases."""

import argparse
import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from knn_conformance.cli.candidates import add_declaration_arguments, declared_keys
from knn_conformance.cli.inputs import Input, refuse_overwriting
from knn_conformance.corpus.files import (
    PACKAGED,
    SUFFIXES,
    files_under,
    fixture_files,
    fixture_text,
    load_files,
)
from knn_conformance.corpus.output import Output, seal_of
from knn_conformance.corpus.seals import ANSWERS, CORPUS
from knn_conformance.errors import KnncheckError
from knn_conformance.paths import identity
from knn_conformance.reports.text import plural, shell
from knn_conformance.spec.cases import TAILORED, Case
from knn_conformance.spec.declaration import Declaration, declare
from knn_conformance.spec.operations import INDEX, PROFILES

DEFAULT_OUT = Path("fixtures")
_TAILORED_FILE_BYTES, _ANSWER_BYTES = 2**21, 2**17


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="your own cases, or a directory of them"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"where to write (default ./{DEFAULT_OUT})")
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and exit 1 if a file would change"
    )
    parser.add_argument(
        "--format",
        choices=("yaml", "json"),
        help="default: yaml, or the format of each FILE, or json with --tailored",
    )
    parser.add_argument(
        "--tailored",
        action="store_true",
        help="export the larger cases made for the declaration, not the stored ones",
    )
    add_declaration_arguments(parser)


def main(options: argparse.Namespace) -> int:
    from knn_conformance.corpus.answers import answer_files  # --help should not wait for mpmath.

    keys = declared_keys(options)
    out = options.out or DEFAULT_OUT
    if out.suffix.lower() in SUFFIXES and not os.path.isdir(out):  # noqa: PTH112 (never raises)
        hint = f"each file keeps its name inside it, as with --out {shell([str(out.with_suffix(''))])}"
        raise KnncheckError(f"--out takes a folder, and {out} is a name for a file", hint)
    swept: tuple[Path, ...] = ()
    if options.tailored and options.files:
        raise KnncheckError("--tailored makes its own cases, so it takes no FILE")
    if options.tailored:
        declaration = declare(keys)
        swept = (out / declaration.profile / TAILORED,)
        kind, files = CORPUS, _tailored(swept[0], declaration, options.format or "json")
    elif options.files:
        kind, files = ANSWERS, _own_cases(options.files, out, options.format)
    else:
        if keys:
            declare(keys)  # An export is for one whole declaration.
        if options.check and not options.out and not _holds_corpus(out):
            out = PACKAGED
        swept = tuple(out / profile for profile in _profiles(keys))
        kind, files = CORPUS, _corpus(swept, options.format or "yaml")
    answered = answer_files(files, keys)
    if not answered:
        raise KnncheckError("the declaration claims none of the cases")
    output = Output(kind, {path: fixture_text(path, cases, kind) for path, cases in answered.items()}, swept)
    count = sum(map(len, answered.values()))
    summary = f"{out}: {plural(count, 'case')} in {plural(len(answered), 'file')}"
    if left_out := sum(map(len, files.values())) - count:
        summary += f" ({left_out:,} more outside the declaration)"
    return _check(output, summary) if options.check else _write(output, summary)


def _check(output: Output, summary: str) -> int:
    drift = output.drift()
    for path, state in drift.items():
        print(f"{state}: {path}")
    print(f"{summary}; {plural(len(drift), 'file')} drifted" if drift else f"{summary}; up to date")
    return int(bool(drift))


def _write(output: Output, summary: str) -> int:
    verbs = {"missing": "written", "changed": "replaced", "extra": "deleted"}
    done = Counter(verbs[state] for state in output.write().values())
    print(f"{summary}; {', '.join(f'{count} {verb}' for verb, count in done.items()) or 'up to date'}")
    return 0


def _holds_corpus(directory: Path) -> bool:
    folders = filter(Path.is_dir, (directory / profile for profile in PROFILES))
    seals = (seal_of(path) for folder in folders for path in files_under(folder))
    return any(seal and seal.kind == CORPUS for seal in seals)


def _profiles(keys: dict[str, Any]) -> tuple[str, ...]:
    return (keys["profile"],) if "profile" in keys else PROFILES


def _corpus(folders: tuple[Path, ...], suffix: str) -> dict[Path, list[Case]]:
    from knn_conformance.corpus.catalogue import all_cases

    files = defaultdict(list)
    for folder in folders:
        for case in all_cases(folder.name):
            files[folder / f"{case.family}.{suffix}"].append(case)
    return files


def _tailored(folder: Path, declaration: Declaration, suffix: str) -> dict[Path, list[Case]]:
    """Each operation's cases, over as many files as keep each one small enough to read back."""
    from knn_conformance.corpus.tailored.choosing import tailored_cases
    from knn_conformance.spec.sizes import bulk_of

    if not declaration.claimed_operations:
        raise KnncheckError("tailored cases are made for operations", "name them with --operations")
    files, sizes = defaultdict(list), Counter[str]()
    if declaration.profile == INDEX:  # A long history fills a file by itself.
        present = {*declaration.claimed_operations, *declare({"profile": INDEX}).claimed_operations}
        cases = tailored_cases(declaration, present)
        return {folder / f"{case.id.rpartition('/')[2]}.{suffix}": [case] for case in cases}
    for case in tailored_cases(declaration, declaration.claimed_operations):
        (call,) = case.calls
        sizes[call.op] += bulk_of(call) + _ANSWER_BYTES
        files[folder / f"{call.op}-{sizes[call.op] // _TAILORED_FILE_BYTES + 1}.{suffix}"].append(case)
    if not files:
        raise KnncheckError(f"{declaration.profile} has no tailored cases")
    return files


def _own_cases(roots: list[Path], out: Path, suffix: str | None) -> dict[Path, list[Case]]:
    """The cases of each input file, under the path that its answers go to."""
    sources: dict[Path, Path] = {}
    writers: dict[object, Path] = {}
    for root in roots:
        for source in fixture_files(root):
            target = out / (source.relative_to(root) if source != root else source.name)
            target = target.with_suffix(f".{suffix}") if suffix else target
            if source != root and _is_earlier_output(source, out):
                continue
            first = writers.setdefault(identity(target), source)
            if first.resolve() != source.resolve():
                raise KnncheckError(f"{first} and {source} would both be written to {target}")
            sources.setdefault(target, source)
    if not sources:
        raise KnncheckError(f"every file given was generated into {out}", "choose another --out")
    read = (Input(source, "among the cases given") for source in sources.values())
    refuse_overwriting(dict.fromkeys(sources, f"--out {out}"), read)
    loaded = load_files(sources.values(), renew=True)
    return {target: loaded[source] for target, source in sources.items() if source in loaded}


def _is_earlier_output(path: Path, out: Path) -> bool:
    return path.resolve().is_relative_to(out.resolve()) and seal_of(path) is not None
