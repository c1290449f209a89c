"""id-order's IDs: text that runtimes order, compare or trim differently."""

from collections.abc import Iterator

from knn_conformance.corpus.draw import Draw
from knn_conformance.corpus.families.id_order_inputs import derive_and_trace, derive_case, state
from knn_conformance.corpus.families.template import Draft, since

ID_SETS: dict[str, tuple[str, tuple[str, ...]]] = {
    "astral": ("code points or UTF-8 bytes in place of UTF-16 units", ("\uff5e", "\U0001f600", "\ud7ff")),
    "digits": ("numbers in IDs ordered by value, or short IDs first", ("s2", "s10", "s1")),
    "case": ("case folded, or a locale's order", ("a", "B", "A", "_")),
    "byte-order": ("little-endian, signed or truncated units", ("\u0100", "\u00ff", "z", "\u8000")),
    "lone-surrogates": (
        "lone surrogates refused or replaced",
        ("\udc00", "\ud800", "\ue000", "?", "\U00010000"),
    ),
    "padded": ("IDs trimmed", ("a ", "a", " b")),
    "composed": ("IDs normalised, or accents sorted with their letters", ("\u00e9", "e\u0301", "f")),
    "inherited": ("IDs as keys of a plain object", ("constructor", "__proto__", "toString")),
    "astral-later": ("only the first unit compared as UTF-16", ("x\ue000", "x\U00010001", "x\U00010000")),
    "numeric": ("IDs read as numbers", ("9", "10", "010", "1e1", "0")),
    "prefixes": ("a prefix sorted after its extension", ("ab", "a", "a!", "a-b")),
    "compatible": ("IDs folded to a compatible form", ("\ufb01", "fi", "\u212a", "K", "\u00df", "ss")),
    "invisible": ("characters taken for blank that are not", ("\u200b", "\u180e", "\u2060", "\u0001")),
    "nul": ("IDs cut or padded at U+0000", ("a\0b", "a\0", "a\0a", "a")),
    "keywords": ("IDs read as other values", ("null", "true", "NaN", "undefined", "no")),
    "punctuation": ("IDs joined, split or escaped", ("a,b", 'a"', "a\\", "a\nb", "a")),
    "long": ("IDs compared on a fixed length", ("k" * 70 + "b", "k" * 70 + "a")),
}
_DERIVE_ONLY = ("astral-later", "compatible", "keywords", "prefixes", "punctuation")


def drafts() -> Iterator[Draft]:
    for name, (hunts, ids) in ID_SETS.items():
        # Coincident rows tie under any arithmetic, and show the order in duplicateIds as well.
        value = state([(0, 2)] * len(ids), ids=ids)
        yield from (
            [derive_case(name, hunts, value)]
            if name in _DERIVE_ONLY
            else derive_and_trace(name, hunts, value)
        )
    value = state([(1, 2), (-1, 2)], ids=("\uff5e", "\U0001f600"))
    yield derive_case("astral-apart", ID_SETS["astral"][0], value)
    numbered = Draw(5).shuffled(str(number) for number in range(1, 13))
    value = state([(0, 1 + row % 2) for row in range(12)], 4, ids=numbered)
    yield derive_case("second-key", "IDs ordered before distances, or in an object's key order", value)
    value = state([(0, 1), (0, 2), (0, 3)], 3, ids=("30", "__proto__", "4"))
    yield derive_case("object-keys", "selected IDs collected as the keys of an object", value)
    ids = ("a", "A", "b", "b ", "1", "01", "\u00e9", "e\u0301")
    value = state([(0, 1 + row // 2) for row in range(len(ids))], ids=ids)
    yield derive_case("alike-in-pairs", "a duplicate with a similar ID taken for the row itself", value)
    yield from since(2, _in_other_settings())


def _in_other_settings() -> Iterator[Draft]:
    hunts, ids = ID_SETS["astral"]
    mirrored = [(1, 2), (-1, 2), (1, -2)]
    yield derive_case("astral-excess-k", hunts, state(mirrored, 4, ids=ids))
    yield derive_case("astral-all-rows", hunts, state(mirrored, 3, ids=ids, metric="Lp", p=3))
    ids = ("\U0001f601a", "\U0001f600b", "\ud83d", "\ud83d\uffff")
    yield derive_case(
        "second-unit", "a pair of units ordered by the first alone", state([(0, 2)] * 4, ids=ids)
    )
