"""The key `labels`. A case's whole-number labels are renamed, in the same order, to ones that it allows."""

import zlib
from dataclasses import replace
from typing import Any

from knn_conformance.guest.clouds import CLOUD, label_names
from knn_conformance.guest.recipes import RECIPE, is_cloud
from knn_conformance.spec.cases import Call
from knn_conformance.spec.operations import Role
from knn_conformance.spec.spans import span_of

INTEGER, TEXT = "integer", "text"
_NAMED_SPANS = {"int32": range(-(2**31), 2**31)}
LABEL_KINDS = (INTEGER, TEXT, *_NAMED_SPANS, "LOW-HIGH")
# By code point. Neighbours are easily confused, or come in another order by number, locale or UTF-16.
_TEXTS = (
    *("", " a", "0", "00", "1", "1.0", "10", "9", "B", "Z", "a", "a ", "ab", "e\u0301", "it's"),
    *("nan", "null", "species 10", "species 9", "z", "é", "日本", "\uff5a", "\U0001f600"),
)


class NoSuchLabels(Exception):
    """The call's labels cannot be renamed to those that are claimed."""


def has_text_labels(call: Call) -> bool:
    written = call.written.get(Role.LABELS.argument)
    labels = label_names(written[RECIPE]) if written and is_cloud(written) else written
    return isinstance(labels, list) and any(isinstance(label, str) for label in labels[:1])


def classes_of(call: Call) -> list[Any]:
    """The distinct labels, ascending."""
    written = call.written[Role.LABELS.argument]
    return label_names(written[RECIPE]) if is_cloud(written) else sorted(set(call.given(Role.LABELS)))


def is_labelled_as(call: Call, kind: str) -> bool:
    if not call.operation.takes(Role.LABELS):
        return True
    if has_text_labels(call) or kind == TEXT:
        return has_text_labels(call) and kind == TEXT
    return kind == INTEGER or all(_span(kind)[0] <= label <= _span(kind)[-1] for label in classes_of(call))


def renamed(call: Call, names: list[Any]) -> Call:
    """With these names for its classes, in their order."""
    written = call.written[Role.LABELS.argument]
    if is_cloud(written):
        labels: Any = {RECIPE: written[RECIPE] | {"names": names}}
    else:
        labels = list(map(dict(zip(classes_of(call), names, strict=True)).get, call.given(Role.LABELS)))
    return replace(call, written=call.written | {Role.LABELS.argument: labels}, expect=None)


def relabelled(call: Call, claimed: str) -> Call:
    """The call itself if its labels are of the claimed kind. Raises NoSuchLabels."""
    if is_labelled_as(call, claimed):
        return call
    if has_text_labels(call):
        raise NoSuchLabels("needs labels text")
    count = len(classes_of(call))
    if claimed == TEXT:
        return renamed(call, _texts(count, _seed(call)))
    span = _span(claimed)
    if count > len(span):
        raise NoSuchLabels("needs more classes than labels allows")
    return renamed(call, [span[(len(span) - 1) * place // max(count - 1, 1)] for place in range(count)])


def _span(claimed: str) -> range:
    span = _NAMED_SPANS.get(claimed) or span_of(claimed)
    assert span is not None
    return span


def _seed(call: Call) -> int:
    written = call.written[Role.LABELS.argument]
    if is_cloud(written):
        return int(written[RECIPE][CLOUD]["seed"])
    return zlib.crc32(repr(call.given(Role.LABELS)[:50]).encode())


def _texts(count: int, seed: int) -> list[str]:
    texts = sorted([*_TEXTS, *(f"class {number}" for number in range(count - len(_TEXTS)))])
    start = seed % (len(texts) - count + 1)
    return texts[start : start + count]
