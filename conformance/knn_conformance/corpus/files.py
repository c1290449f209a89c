"""Reads and writes fixture files."""

import gc
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import knn_fixtures

from knn_conformance.atomic import write_text
from knn_conformance.corpus.checks import checked_call, checked_step
from knn_conformance.corpus.limits import MAX_FILE_BYTES, MAX_FILE_RECIPE_NUMBERS
from knn_conformance.corpus.mistakes import Mistake, Place, brief, inside, spell_place
from knn_conformance.corpus.parse import line_of, parse_json, parse_yaml
from knn_conformance.corpus.records import (
    call_records,
    check_record,
    digests,
    from_record,
    inputs_digest,
    is_familiar,
    to_record,
)
from knn_conformance.corpus.seals import CORPUS, blank_seal, seal_in, sealed
from knn_conformance.corpus.shape import FORMAT, FixtureFile
from knn_conformance.corpus.sizes import check_recipes, check_work, recipe_numbers
from knn_conformance.corpus.spell import DENSE, ROOMY, as_json, as_yaml
from knn_conformance.corpus.validation import check
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.spec.cases import Case
from knn_conformance.spec.history import Fold
from knn_conformance.spec.operations import INDEX, PROFILES

PACKAGED = Path(knn_fixtures.__file__).parent
SUFFIXES = (".yaml", ".yml", ".json")
SCHEMA_NAME = "schema.json"


def load_cases(
    paths: Iterable[str | Path] | None = None, profile: str | None = None, strays: bool = False
) -> list[Case]:
    """The cases of these files and directories, or with none the packaged ones; all, or one profile's.

    `strays` adds the user's own cases of other profiles, unchecked: all but those of an exported corpus.
    """
    if profile is not None and profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    roots = [Path(path) for path in paths or ()]
    roots = roots or [PACKAGED / name for name in PROFILES if profile in (None, name)]
    return [case for cases in load_files(roots, profile, strays=strays).values() for case in cases]


def load_files(
    roots: Iterable[Path], profile: str | None = None, renew: bool = False, strays: bool = False
) -> dict[Path, list[Case]]:
    """The cases of each file in or under `roots`. With `renew`, stored answers are derived anew."""
    # A file that is reached twice is read once.
    paths = {os.path.realpath(path): path for root in roots for path in fixture_files(root)}
    seen: dict[str, tuple[Path, int]] = {}
    with _collector_paused():
        return {path: list(_Reader(path, renew).cases(profile, seen, strays)) for path in paths.values()}


def fixture_files(root: Path) -> list[Path]:
    if not root.is_dir():
        return [root]
    if not (found := files_under(root)):
        raise KnncheckError(f"{root} holds no {', '.join(SUFFIXES)} file")
    return found


def files_under(directory: Path) -> list[Path]:
    """Every file with a fixture's suffix, in an order that is the same on every platform."""

    def refuse(error: OSError) -> None:
        raise KnncheckError(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(directory, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        wanted = (name for name in sorted(names) if not name.startswith(".") and name != SCHEMA_NAME)
        found += [Path(parent, name) for name in wanted if name.lower().endswith(SUFFIXES)]
    return found


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many lists and no cycles, so the garbage collector would only slow it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read_bytes(path: Path) -> bytes:
    """The file, or enough of it to show that it is over the limit."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise KnncheckError(f"cannot read {path}: {error.strerror}") from None


def _decoded(path: Path, data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise KnncheckError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB", "split it into several")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KnncheckError(f"{path}:{line}: the file is not UTF-8 text", "save it as UTF-8") from None


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class _Reader:
    """Reads one file."""

    def __init__(self, path: Path, renew: bool) -> None:
        data = read_bytes(path)
        self.path, self.renew = path, renew
        self.text = _decoded(path, data)
        self.family = re.sub(r"[^\w.-]+", "-", path.stem)
        seal = seal_in(data)
        self.as_generated = seal is not None and seal.intact and not renew
        """It is as `generate` wrote it, and so needs no checks but the limits."""
        self.from_corpus = seal is not None and seal.kind == CORPUS
        self.is_export = seal is not None and seal.intact and self.from_corpus
        self.has_its_inputs = False
        """Only answers or comments have been edited since it was generated."""
        self.recipe_numbers = 0

    def cases(self, profile: str | None, seen: dict[str, tuple[Path, int]], strays: bool) -> Iterator[Case]:
        try:
            document = parse_json(self.text) if _is_json(self.path) else parse_yaml(self.text)
            self.as_generated = self.as_generated and _is_familiar_file(document)
            records = _case_records(document, self.as_generated)
        except Mistake as mistake:
            raise self._located(mistake) from None
        if self.from_corpus and not self.as_generated:
            self.has_its_inputs = _inputs_mark([record for _, record in records]) in self.text
        for number, (place, record) in enumerate(records, start=1):
            try:
                if not self.as_generated:
                    check_record(record)
                case = from_record(record, self.family, number)
                if case.id in seen:
                    path, other = seen[case.id]
                    raise Mistake(f"{case.id} is also the id of case {other} in {path}", "id")
                seen[case.id] = (self.path, number)
                if profile in (None, case.profile):
                    yield self._checked(case, record)
                elif strays and not self.is_export:
                    yield case
            except Mistake as mistake:
                name = record.get("id") if isinstance(record, dict) else None
                label = f"case {name[:200]!r}" if isinstance(name, str) else f"case {number}"
                raise self._located(mistake, place, label) from None

    def _checked(self, case: Case, record: dict[str, Any]) -> Case:
        calls, fold, due = [], Fold(), digests(case.calls, case.declared)
        for call, (place, call_record) in zip(case.calls, call_records(record), strict=True):
            with inside(*place):
                if not self.as_generated:
                    check_recipes(call)
                self.recipe_numbers += recipe_numbers(call)
                if self.recipe_numbers > MAX_FILE_RECIPE_NUMBERS:
                    raise Mistake(f"the file's recipes make more than {MAX_FILE_RECIPE_NUMBERS:,} numbers")
                check_work(call)
                if not self.as_generated:
                    digest = next(due)
                    stored = digest if self.has_its_inputs else call_record.get("digest")
                    is_current = None if stored is None else stored == digest
                    asked = checked_step(fold, call) if case.profile == INDEX else call
                    calls.append(checked_call(case, call, asked, is_current, self.renew))
        return case if self.as_generated else replace(case, calls=tuple(calls))

    def _located(self, mistake: Mistake, case_place: Place = (), case: str = "") -> KnncheckError:
        place, line = (*case_place, *mistake.place), mistake.line
        if line is None and (place or case):
            line = line_of(self.text, place, _is_json(self.path))
        where = f"{self.path}:{line}" if line else str(self.path)
        parts = (where, case, spell_place(mistake.place), str(mistake))
        return KnncheckError(": ".join(part for part in parts if part), mistake.hint)


def _is_familiar_file(document: Any) -> bool:
    if not isinstance(document, dict) or document.get("format") != FORMAT or not document.get("cases"):
        return False
    return document.keys() <= FixtureFile.__annotations__.keys() and all(map(is_familiar, document["cases"]))


def _case_records(document: Any, as_generated: bool) -> list[tuple[Place, Any]]:
    """Each case with its place. A file may also be a bare list of cases, or one case."""
    if isinstance(document, list) and document:
        return [((index,), record) for index, record in enumerate(document)]
    if not document:
        raise Mistake("the file holds no cases")
    if isinstance(document, dict):
        version = document.pop("format", FORMAT)
        if version != FORMAT or isinstance(version, bool):
            cause = f"this knncheck reads format {FORMAT}, not {brief(version)}"
            is_later = type(version) is int and version > FORMAT
            raise Mistake(cause, "format", hint="upgrade knncheck" if is_later else None)
        if "cases" not in document and ("op" in document or "calls" in document):
            return [((), document)]
    if not as_generated:
        check(FixtureFile, document)
    return [(("cases", index), record) for index, record in enumerate(document["cases"])]


def _inputs_mark(records: list[Any]) -> str:
    return f" inputs {inputs_digest(records)}"


def fixture_text(path: Path, cases: Iterable[Case], seal: str | None = None) -> str:
    """The text of a fixture file: JSON where `path` says so, otherwise YAML."""
    is_dense = seal == CORPUS and not _is_json(path)
    records = [to_record(case, is_dense) for case in cases]
    head = {"generated": blank_seal(seal) + (_inputs_mark(records) if is_dense else "")} if seal else {}
    document = {"format": FORMAT, **head, "cases": records}
    text = as_json(document) if _is_json(path) else as_yaml(document, DENSE if is_dense else ROOMY)
    if len(text) > MAX_FILE_BYTES:
        cause = f"{path} would be larger than {MAX_FILE_BYTES >> 20} MiB, too large to read back"
        raise KnncheckError(cause, "spread the cases over several files")
    return sealed(text) if seal else text


def write_cases(path: str | Path, cases: Iterable[Case]) -> None:
    """Write a fixture file, in place of any that is there."""
    write_text(Path(path), fixture_text(Path(path), cases))
