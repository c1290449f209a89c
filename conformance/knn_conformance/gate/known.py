"""The known-failures file: one line for each failing call, with how it fails and a reason."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote

from knn_conformance.atomic import write_text
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.gate.allowances import Allowance
from knn_conformance.gate.text import read_text
from knn_conformance.results import Verdict

FORMAT = 2
_FORMATS = ("1", "2")
_COMMENT_OF_FORMAT_1 = "# Known failures for knncheck. Each line is: CASE[#CALL] VERDICT REASON"
_COMMENT = "# Known failures for knncheck. Each line is: CASE[#CALL] VERDICT[(WHAT IS WRONG)] REASON"
_FORMAT_LINE = re.compile(r"format\s*[:=]\s*(\S+)")
_CALL = re.compile(r"([^#/]+/[^#]+)(?:#([1-9][0-9]{0,8}))?")
_FAILURE = re.compile(r"([^\s(]*)(?:\(([^()]*)\))?(?:\s+(.*))?", re.DOTALL)
_ERROR_NAME = re.compile(r"[A-Za-z_][\w.]*")
# Format 2 keeps these for a line that stands for several cases.
_PATTERN_MARKS = "*?[]{}"
_ANY = "any"
_FAILING = [verdict for verdict in Verdict if verdict.fails]

CallKey = tuple[str, int]
"""A case's id, and the index of one of its calls."""


@dataclass(frozen=True)
class Entry:
    key: CallKey
    verdict: Verdict
    reason: str
    allowances: tuple[Allowance, ...] = ()
    """How wrong a wrong answer may be. With none, it may be anything."""
    error: str | None = None
    """The type of a refusal's error. With none, it may be any."""

    @property
    def failure(self) -> str:
        """`wrong(distances in 3 by 0.25)`, `refused(ValueError)` or `crash`."""
        if self.verdict is Verdict.WRONG:
            return f"{self.verdict}({', '.join(map(str, self.allowances)) or _ANY})"
        return f"{self.verdict}({self.error})" if self.error else str(self.verdict)

    @property
    def line(self) -> str:
        return f"{call_name(self.key)}  {self.failure}  {self.reason}"


def call_name(key: CallKey) -> str:
    """The case's id, with the call's number when it is not the first."""
    case_id, index = key
    # Users' ids may hold these.
    name = re.sub(rf"[\s#%{re.escape(_PATTERN_MARKS)}]", lambda found: quote(found[0]), case_id)
    return f"{name}#{index + 1}" if index else name


@dataclass(frozen=True)
class KnownFailures:
    path: Path | None = None
    entries: Mapping[CallKey, Entry] = field(default_factory=dict)
    lines: tuple[tuple[str, CallKey | None], ...] = ()
    """The file as typed, or as upgraded from format 1, each line with the entry that it holds."""

    def text_with(self, entries: Iterable[Entry]) -> str:
        """The file with exactly these entries. Lines that stay keep their place; new ones follow, sorted."""
        wanted = {entry.key: entry for entry in entries}
        has_header = any(_is_content(line) for line, _ in self.lines)
        lines = [] if has_header else [_COMMENT, f"format: {FORMAT}"]
        for line, key in self.lines:
            if key is None or wanted.get(key) == self.entries[key]:
                lines.append(line)
            elif key in wanted:
                lines.append(wanted[key].line)
        lines += [wanted[key].line for key in sorted(wanted.keys() - self.entries.keys())]
        return "\n".join(lines) + "\n"

    def rewrite(self, entries: Iterable[Entry]) -> "KnownFailures":
        assert self.path is not None
        text = self.text_with(entries)
        rewritten = parse_known(text, self.path)
        write_text(self.path, text)
        return rewritten


def read_known(
    path: Path | None, command: Sequence[str] = ("knncheck", "run"), may_be_absent: bool = False
) -> KnownFailures:
    """`command` is the run that the list belongs to."""
    if path is None or (may_be_absent and not path.exists()):
        return KnownFailures(path)
    if not path.exists():
        creating = shlex.join([*command, "--known-failures", str(path), "--write-known-failures"])
        raise KnncheckError(f"there is no file {path}", f"create it with: {creating}")
    return parse_known(read_text(path), path)


def parse_known(text: str, path: Path) -> KnownFailures:
    entries: dict[CallKey, Entry] = {}
    lines: list[tuple[str, CallKey | None]] = []
    version = None
    for number, line in enumerate(text.rstrip().split("\n") if text.strip() else (), start=1):
        key = None
        try:
            if _is_content(line) and version is None:
                version = _format(line.strip())
                line = f"format: {FORMAT}"
            elif line.strip() == _COMMENT_OF_FORMAT_1:
                line = _COMMENT
            elif version and _is_content(line):
                entry = _entry(line, version)
                line = line if version == FORMAT else entry.line
                key = entry.key
                if key in entries:
                    raise KnncheckError(f"{call_name(key)} is listed twice")
                entries[key] = entry
        except KnncheckError as error:
            raise KnncheckError(f"{path}, line {number}: {error}") from error
        lines.append((line, key))
    return KnownFailures(path, entries, tuple(lines))


def _is_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _format(line: str) -> int:
    match = _FORMAT_LINE.fullmatch(line)
    if not match:
        raise KnncheckError(f"a list of known failures starts with the line `format: {FORMAT}`")
    if match[1] not in _FORMATS:
        formats = " and ".join(_FORMATS)
        raise KnncheckError(f"this release reads formats {formats}, not {match[1]!r}", "upgrade knncheck")
    return int(match[1])


def _entry(line: str, version: int) -> Entry:
    name, rest = (*line.split(maxsplit=1), "")[:2]
    key = _key(name, version)
    failure = _FAILURE.fullmatch(rest.strip())
    if not failure:
        hint = "write it as in `wrong(rows in 2 by 1, distances)  REASON`, with a space before the reason"
        raise KnncheckError(f"the brackets after the verdict of {name[:200]} are not in order", hint)
    word, what, reason = failure.groups()
    if word and word.lower() not in _FAILING:
        raise unknown("failing verdict", word[:200], map(str, _FAILING))
    if not reason:
        raise KnncheckError(f"{name[:200]} needs a verdict and a reason", "write CASE VERDICT REASON")
    entry = Entry(key, Verdict(word.lower()), reason)
    if what is None and entry.verdict is Verdict.WRONG and version > 1:
        raise KnncheckError(
            f"{name[:200]} does not say what is wrong",
            f"write `wrong({_ANY})`, with no space before the bracket; --write-known-failures fills it in",
        )
    return entry if what is None else _described(entry, what.strip())


def _key(name: str, version: int) -> CallKey:
    call = _CALL.fullmatch(name)
    if not call:
        raise KnncheckError(f"{name[:200]!r} is not a case id, or a case id with a call number as in CASE#2")
    if version > 1 and (mark := next((each for each in name if each in _PATTERN_MARKS), None)):
        hint = f"give each case a line; where {mark} is part of an id, write {quote(mark)}"
        raise KnncheckError(f"{name[:200]!r} is a pattern, and this release reads only ids", hint)
    return unquote(call[1]), int(call[2] or 1) - 1


def _described(entry: Entry, what: str) -> Entry:
    if what.lower() == _ANY:
        return entry
    if entry.verdict is Verdict.WRONG:
        return replace(entry, allowances=tuple(map(Allowance.parse, what.split(","))))
    if entry.verdict is Verdict.REFUSED and _ERROR_NAME.fullmatch(what):
        return replace(entry, error=what)
    hint = "write refused(ValueError) for a type of error, and crash or timeout with no brackets"
    raise KnncheckError(f"{what[:200]!r} does not go with {entry.verdict}", hint)
