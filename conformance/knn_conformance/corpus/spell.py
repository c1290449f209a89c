"""Writes plain values as YAML that reads the same under 1.1 and 1.2, or as strict JSON.

No library's emitter is used, so the bytes depend on no library's version. The output is ASCII.
"""

import json
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from knn_conformance.corpus.parse import FLOAT, TEXT_KEYS, UTF16

_SURROGATE = re.compile("[\ud800-\udfff]")
_BARE = re.compile(r"[A-Za-z$][\w/.-]*( [\w/.()'-]+)*", re.ASCII)
# Words that YAML 1.1 reads as another type. Some of its readers take e5 for a number.
_RESERVED = re.compile(r"y|n|yes|no|on|off|true|false|null|e-?[0-9]+", re.IGNORECASE)
_ESCAPED = re.compile(r'[^ -~]|["\\]')
_TAGS = {int: "!!int ", float: "!!float ", bool: "!!bool ", type(None): "!!null "}


@dataclass(frozen=True)
class Style:
    width: int
    longest_spaced: int
    """The longest list that has a space after each comma."""
    whole_as: str = ".0"
    """How a whole double ends."""
    for_answers: "Style | None" = None

    def under(self, key: str) -> "Style":
        return self.for_answers if self.for_answers and key == "expect" else self


ROOMY = Style(120, 32)
DENSE = Style(240, 0, for_answers=Style(1000, 0, whole_as=""))
"""For the corpus, which every run reads."""


def as_yaml(document: dict[str, Any], style: Style = ROOMY) -> str:
    """The document, with each of its `cases` in block style."""
    head = {key: value for key, value in document.items() if key != "cases"}
    lines = [*_block(head, "", style), "cases:" if document["cases"] else "cases: []"]
    for case in document["cases"]:
        lines += _dashed(_block(case, "  ", style), "")
    return "\n".join(lines) + "\n"


def _block(mapping: dict[str, Any], indent: str, outer: Style) -> Iterator[str]:
    for key, value in mapping.items():
        style = outer.under(key)
        line = indent + _pair(key, value, style)
        if len(line) <= style.width or not value:
            yield line
        elif isinstance(value, dict):
            yield f"{indent}{_text(key)}:"
            yield from _block(value, indent + "  ", style)
        elif isinstance(value, list | tuple) and all(isinstance(item, dict) and item for item in value):
            yield f"{indent}{_text(key)}:"
            for item in value:
                line = f"{indent}- {_flow(item, style)}"
                fits = len(line) <= style.width
                yield from [line] if fits else _dashed(_block(item, indent + "  ", style), indent)
        else:
            yield line


def _dashed(lines: Iterator[str], indent: str) -> Iterator[str]:
    yield f"{indent}- {next(lines).lstrip()}"
    yield from lines


def _pair(key: str, value: Any, style: Style) -> str:
    # Where a bare scalar would be read as text, a number or the like says what it is.
    tag = _TAGS.get(type(value), "") if key in TEXT_KEYS else ""
    return f"{_text(key)}: {tag}{_flow(value, style.under(key))}"


def _flow(value: Any, style: Style = ROOMY) -> str:
    if isinstance(value, list | tuple):
        separator = ", " if len(value) <= style.longest_spaced else ","
        return f"[{separator.join(_flow(item, style) for item in value)}]"
    if isinstance(value, float):
        return _float(value, style)
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, dict):
        return f"{{{', '.join(_pair(key, item, style) for key, item in value.items())}}}"
    return str(value) if type(value) is int else json.dumps(value)


def _float(number: float, style: Style) -> str:
    if not math.isfinite(number):
        return str(number).replace("inf", ".inf").replace("nan", ".nan")
    digits = float.__repr__(number)
    if digits.endswith(".0") and digits != "-0.0":
        return digits.removesuffix(".0") + style.whole_as
    return digits if "." in digits else digits.replace("e", ".0e")  # YAML 1.1 needs the dot.


def _text(text: str) -> str:
    if _BARE.fullmatch(text) and not _RESERVED.fullmatch(text):
        return text
    if _SURROGATE.search(text):
        return _flow(_code_units(text))
    return f'"{_ESCAPED.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if match[0] in '"\\':
        return "\\" + match[0]
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _code_units(text: str) -> dict[str, list[int]]:
    encoded = text.encode("utf-16-be", "surrogatepass")
    return {UTF16: [unit for (unit,) in struct.iter_unpack(">H", encoded)]}


def as_json(document: dict[str, Any]) -> str:
    """The document, with each of its `cases` on a line."""
    head = [f"{_json(key)}: {_json(value)}" for key, value in document.items() if key != "cases"]
    cases = ",\n".join(map(_json, document["cases"]))
    return "{\n" + ",\n".join([*head, f'"cases": [\n{cases}\n]']) + "\n}\n"


def _json(value: Any) -> str:
    return json.dumps(_tagged(value), allow_nan=False)


def _tagged(value: Any) -> Any:
    """The value, with a tagged object for each thing that not every JSON reader accepts."""
    if isinstance(value, list | tuple):
        return [_tagged(item) for item in value]
    if isinstance(value, dict):
        return {key: _tagged(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return {FLOAT: str(value)}
    if isinstance(value, str) and _SURROGATE.search(value):
        return _code_units(value)
    return value
