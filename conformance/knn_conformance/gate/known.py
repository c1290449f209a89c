"""The known-failures file: a line for each failing call or group of them, with how it fails and why."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from knn_conformance.atomic import write_text
from knn_conformance.command_lines import shell
from knn_conformance.errors import KnncheckError, unknown
from knn_conformance.gate.allowances import Allowance
from knn_conformance.gate.packing import MAX_BYTES, pack, unpack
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
_RECORD = re.compile(r"\{([0-9]{1,9}):([^\s{}]*)\}")
_AS_RECORDED = " as recorded"
_MARGINAL = "~"
# An id has these percent-encoded, so that it is never taken for a group's pattern.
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
    is_grouped: bool = False
    """It shares a line with the others that have its `group`."""
    is_marginal: bool = False
    """It is wrong by so little that it may be right on another machine. Only a group records this."""

    @property
    def group(self) -> tuple[str, str, Verdict, str]:
        return self.key[0].partition("/")[0], self.reason, self.verdict, self.error or ""

    @property
    def failure(self) -> str:
        """`wrong(distances in 3 by 0.25)`, `refused(ValueError)` or `crash`."""
        if self.verdict is Verdict.WRONG:
            return f"{self.verdict}({', '.join(map(str, self.allowances)) or _ANY})"
        return f"{self.verdict}({self.error})" if self.error else str(self.verdict)

    @property
    def line(self) -> str:
        return f"{call_name(self.key)}  {self.failure}  {self.reason}"


def group_line(members: Sequence[Entry]) -> str:
    """What the members have in common, for people, and then each one's own entry, packed."""
    first, names = members[0], [call_name(each.key) for each in members]
    failure = first.failure
    if any(each.failure != failure for each in members):
        parts = sorted({allowance.part for each in members for allowance in each.allowances})
        failure = f"{first.verdict}({', '.join(parts) or _ANY}{_AS_RECORDED})"
    shared = os.path.commonprefix(names)  # noqa: RUF071 (these are not paths)
    start = re.sub(r"[^/-]*$", "", shared)
    rows = [(call_name(each.key), each.failure, _MARGINAL * each.is_marginal) for each in members]
    return f"{start}*  {failure}  {first.reason}  {{{len(rows)}:{pack(rows)}}}"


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
    lines: tuple[tuple[str, tuple[Entry, ...]], ...] = ()
    """The file as typed, or as upgraded from format 1, each line with the entries that it holds."""

    @cached_property
    def marginal(self) -> dict[tuple[str, str], Entry]:
        """A marginal entry for each operation and part that has one."""
        found = (entry for entry in self.entries.values() if entry.is_marginal)
        return {(_operation_of(entry), each.part): entry for entry in found for each in entry.allowances}

    def text_with(self, entries: Iterable[Entry]) -> str:
        """The file with exactly these entries. Lines that stay keep their place; new ones follow, sorted."""
        wanted: dict[object, list[Entry]] = defaultdict(list)
        for entry in sorted(entries, key=lambda entry: (entry.is_grouped, entry.key)):
            wanted[_place(entry)].append(entry)
        has_header = any(_is_content(line) for line, _ in self.lines)
        lines = [] if has_header else [_COMMENT, f"format: {FORMAT}"]
        for line, held in self.lines:
            now = wanted.pop(_place(held[0]), []) if held else []
            if set(now) == set(held):
                lines.append(line)
            elif now:
                lines.append(_line(now))
        lines += map(_line, wanted.values())
        return "\n".join(lines) + "\n"

    def rewrite(self, entries: Iterable[Entry]) -> "KnownFailures":
        assert self.path is not None
        text = self.text_with(entries)
        rewritten = parse_known(text, self.path)
        write_text(self.path, text)
        return rewritten


def _operation_of(tailored: Entry) -> str:
    return tailored.key[0].rpartition("/")[2].partition("-")[0]


def _place(entry: Entry) -> object:
    """The same for entries that share a line."""
    return entry.group if entry.is_grouped else entry.key


def _line(entries: Sequence[Entry]) -> str:
    return group_line(entries) if entries[0].is_grouped else entries[0].line


def read_known(
    path: Path | None, command: Sequence[str] = ("knncheck", "run"), may_be_absent: bool = False
) -> KnownFailures:
    """`command` is the run that the list belongs to."""
    if path is None or (may_be_absent and not path.exists()):
        return KnownFailures(path)
    if not path.exists():
        creating = shell([*command, "--known-failures", str(path), "--write-known-failures"])
        raise KnncheckError(f"there is no file {path}", f"create it with: {creating}")
    return parse_known(read_text(path), path)


def parse_known(text: str, path: Path) -> KnownFailures:
    entries: dict[CallKey, Entry] = {}
    lines: list[tuple[str, tuple[Entry, ...]]] = []
    version, room = None, MAX_BYTES
    for number, line in enumerate(text.rstrip().split("\n") if text.strip() else (), start=1):
        held: tuple[Entry, ...] = ()
        try:
            if _is_content(line) and version is None:
                version = _format(line.strip())
                line = f"format: {FORMAT}"
            elif line.strip() == _COMMENT_OF_FORMAT_1:
                line = _COMMENT
            elif version == FORMAT and _is_content(line) and line.split(maxsplit=1)[0].endswith("*"):
                held, size = _members(line, room)
                room -= size
            elif version and _is_content(line):
                held = (_entry(line, version),)
                line = line if version == FORMAT else held[0].line
            for entry in held:
                if entries.setdefault(entry.key, entry) is not entry:
                    raise KnncheckError(f"{call_name(entry.key)} is listed twice")
        except KnncheckError as error:
            raise KnncheckError(f"{path}, line {number}: {error}") from error
        lines.append((line, held))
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


def _members(line: str, room: int) -> tuple[tuple[Entry, ...], int]:
    """A group's entries, and how much room they took."""
    pattern, *rest = line.split(maxsplit=1)
    *described, last = rest[0].rsplit(maxsplit=1) if rest else [""]
    if not (described and (record := _RECORD.fullmatch(last))):
        raise KnncheckError(
            f"{pattern[:200]!r} is a pattern, and does not end with the record of which calls fail",
            "that would hide new failures: delete the line, and --write-known-failures writes groups",
        )
    rows = unpack(record[2], int(record[1]), 3, room)
    head, bracket, tail = described[0].partition(")")
    is_recorded = head.endswith(_AS_RECORDED) and bool(re.fullmatch(r"\w+\([^(]*", head))
    failure = head.removesuffix(_AS_RECORDED) if is_recorded else head
    shared = _failing(pattern, ("", 0), failure + bracket + tail, FORMAT)
    members = []
    for name, own, mark in rows:
        entry = _failing(name, _key(name, FORMAT), f"{own} -", FORMAT)
        if not name.startswith(pattern[:-1]):
            raise KnncheckError(f"{pattern[:200]!r} does not match {name[:200]}, which is in its record")
        if is_recorded and entry.verdict is not shared.verdict:
            raise KnncheckError(f"{name[:200]} is recorded as {entry.verdict}, not {shared.verdict}")
        entry = replace(entry, reason=shared.reason) if is_recorded else replace(shared, key=entry.key)
        members.append(replace(entry, is_grouped=True, is_marginal=mark == _MARGINAL))
    return tuple(members), sum(len(cell) + 1 for row in rows for cell in row)


def _entry(line: str, version: int) -> Entry:
    name, rest = (*line.split(maxsplit=1), "")[:2]
    return _failing(name, _key(name, version), rest, version)


def _failing(name: str, key: CallKey, rest: str, version: int) -> Entry:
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
        hint = f"--write-known-failures writes groups; where {mark} is part of an id, write {quote(mark)}"
        raise KnncheckError(f"{name[:200]!r} is a pattern, not an id", hint)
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
