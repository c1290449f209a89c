"""Mistakes in ordering id-order's rows by distance and ID."""

import unicodedata

import numpy as np

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import code_units


@fault(IdOrder.id_key, causes="ids-unused")
def ties_by_position(self, name):
    """Equal distances keep the order of the input."""
    return 0


@fault(IdOrder.id_key, causes="ids-by-code-point")
def ids_by_code_point(self, name):
    """IDs are ordered by code point."""
    return name


@fault(IdOrder.ranked, causes="ids-by-code-point when-some-ids")
def ascending_ids_by_code_point(self, rows):
    """Over 16 rows whose IDs already ascend by code point are sorted by distance alone."""
    names = [row["id"] for row in rows]
    is_ascending = len(rows) > 16 and names == sorted(names)
    return sorted(rows, key=lambda row: row["distance"]) if is_ascending else self.right.ranked(rows)


@fault(IdOrder.report, causes="ids-by-code-point when-k-exceeds-rows when-some-ids")
def unselected_table_by_code_point(self, state, rows, taken):
    """When k exceeds n, the rows are sorted again with IDs in the order of their code points."""
    return self.right.report(
        state, rows if taken else sorted(rows, key=lambda row: (row["distance"], row["id"])), taken
    )


@fault(IdOrder.id_key, causes="ids-little-endian")
def ids_little_endian(self, name):
    """IDs are ordered by little-endian UTF-16 bytes."""
    return name.encode("utf-16-le", "surrogatepass")


@fault(IdOrder.id_key, causes="when-some-ids")
def ids_by_signed_bytes(self, name):
    """The bytes of IDs are signed, as in Java, so U+00E9 sorts before a."""
    return memoryview(code_units(name)).cast("b").tolist()


@fault(IdOrder.id_key, causes="when-some-ids")
def ids_by_high_surrogate(self, name):
    """An astral character sorts by its high surrogate alone, so later characters decide wrongly."""
    return [code_units(letter)[:2] for letter in name], name


@fault(IdOrder.id_key, causes="when-lone-surrogate")
def lone_surrogate_refused(self, name):
    """An ID with a lone surrogate is refused."""
    return name.encode("utf-16-be")


@fault(IdOrder.id_key, causes="ids-ignoring-case")
def ids_without_case(self, name):
    """IDs are ordered without regard to case."""
    return code_units(name.lower())


@fault(IdOrder.id_key, causes="ids-by-length")
def ids_natural(self, name):
    """Shorter IDs come first, so s2 is before s10."""
    return len(name), code_units(name)


@fault(IdOrder.id_key, causes="ids-trimmed")
def ids_trimmed(self, name):
    """IDs are trimmed before they are ordered."""
    return code_units(name.strip())


@fault(IdOrder.id_key, causes="ids-normalised")
def ids_normalised(self, name):
    """IDs are put in NFC before they are ordered."""
    return code_units(unicodedata.normalize("NFC", name))


@fault(IdOrder.id_key, causes="when-some-ids")
def ids_by_prefix(self, name):
    """Only the first 64 code units of an ID are compared."""
    return code_units(name)[:128]


@fault(IdOrder.id_key, causes="ids-without-nul")
def ids_padded_with_nul(self, name):
    """IDs are padded with zeros to one width, so an ID ties with itself plus U+0000."""
    return code_units(name).rstrip(b"\0")


@fault(IdOrder.ranked, causes="ids-padded when-some-ids")
def ids_padded_with_spaces(self, rows):
    """IDs are padded with spaces to one width, so an ID sorts after itself plus a tab."""
    width = max(len(row["id"]) for row in rows)
    return sorted(rows, key=lambda row: (row["distance"], code_units(row["id"].ljust(width)), len(row["id"])))


@fault(IdOrder.sort_key, causes="when-some-ids")
def id_joined_to_category(self, row):
    """The key is the ID, a comma and the category, so an ID can sort after one that extends it."""
    return row["distance"], code_units(f"{row['id']},{row['category']}")


@fault(IdOrder.sort_key)
def ties_by_category(self, row):
    """Equal distances are ordered by category before ID."""
    return row["distance"], row["category"], code_units(row["id"])


@fault(IdOrder.sort_key, causes="comparison-rounded")
def order_rounded(self, row):
    """Rows are ordered by distances rounded to 12 decimals."""
    return round(row["distance"], 12), code_units(row["id"])


@fault(IdOrder.sort_key, causes="float32-comparison")
def order_in_float32(self, row):
    """Rows are ordered by float32 distances."""
    return np.float32(row["distance"]), code_units(row["id"])
