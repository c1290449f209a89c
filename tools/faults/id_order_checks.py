"""Mistakes in id-order's checks of its input."""

import math
import re
import unicodedata
from itertools import pairwise

import numpy as np

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import require


@fault(IdOrder.number, causes="non-number-accepted")
def booleans_accepted(self, value):
    """Booleans pass as numbers."""
    return self.right.number(int(value) if isinstance(value, bool) else value)


@fault(IdOrder.number, causes="non-number-accepted")
def numeric_text_accepted(self, value):
    """Numeric text passes as a number."""
    return self.right.number(float(value) if isinstance(value, str) else value)


@fault(IdOrder.number, causes="when-extreme-magnitudes")
def subnormals_refused(self, value):
    """Subnormal numbers are refused, as C's strtod flags them with ERANGE."""
    require(value == 0 or abs(value) >= np.finfo(float).tiny)
    return self.right.number(value)


@fault(IdOrder.vector, causes="when-extreme-magnitudes")
def vector_checked_by_its_sum(self, values):
    """A vector is checked for infinities through its sum, so two large components are refused."""
    vector = self.right.vector(values)
    require(math.isfinite(sum(vector)))
    return vector


@fault(IdOrder.numbers, causes="when-extreme-magnitudes")
def sample_checked_by_its_sum(self, x, y, target):
    """A sample's x, y and target are checked through their sum, so large ones are refused."""
    numbers = self.right.numbers(x, y, target)
    require(math.isfinite(sum(numbers.values())))
    return numbers


@fault(IdOrder.numbers, causes="malformed-accepted")
def infinite_target_accepted(self, x, y, target):
    """A target need not be finite."""
    return self.right.numbers(x, y, 0) | {"target": target if type(target) is float else self.number(target)}


@fault(IdOrder.derive, causes="malformed-accepted")
def targets_checked_only_to_predict(self, state):
    """Targets need be finite only when there is a prediction to make."""

    def excused(row):
        return (
            row | {"target": 0} if type(row["target"]) is float and not math.isfinite(row["target"]) else row
        )

    if isinstance(state["samples"], list) and state["k"] > len(state["samples"]):
        state = state | {"samples": [excused(row) for row in state["samples"]]}
    return self.right.derive(state)


@fault(IdOrder.numbers, causes="malformed-accepted non-number-accepted")
def targets_checked_only_if_selected(self, x, y, target):
    """A target is checked only by being averaged, so only if its row is selected."""
    return self.right.numbers(x, y, 0) | {"target": target}


@fault(IdOrder.vector, causes="malformed-accepted")
def one_more_component_accepted(self, values):
    """33 components are accepted."""
    require(isinstance(values, list) and 1 <= len(values) <= 33)
    return [self.number(value) for value in values]


@fault(IdOrder.allows_count, causes="malformed-accepted")
def one_more_sample_accepted(self, n):
    """33 samples are accepted."""
    return 1 <= n <= 33


@fault(IdOrder.allows_count, causes="when-large")
def most_samples_refused(self, n):
    """32 samples are refused."""
    return 1 <= n < 32


@fault(IdOrder.allows_count, causes="malformed-accepted")
def no_samples_accepted(self, n):
    """An empty list of samples is accepted."""
    return n <= 32


@fault(IdOrder.whole_k, causes="malformed-accepted")
def k_65_accepted(self, k):
    """k = 65 is accepted."""
    return 65 if k == 65 else self.right.whole_k(k)


@fault(IdOrder.whole_k, causes="when-large")
def k_above_32_refused(self, k):
    """A k above 32 is refused."""
    require(k <= 32)
    return self.right.whole_k(k)


@fault(IdOrder.whole_k, causes="malformed-accepted")
def k_fraction_accepted(self, k):
    """A fractional k is truncated."""
    require(1 <= self.number(k) <= 64)
    return int(k)


@fault(IdOrder.whole_k, causes="when-k-has-a-point")
def k_float_refused(self, k):
    """k = 3.0 is refused."""
    require(type(k) is int)
    return self.right.whole_k(k)


@fault(IdOrder.whole_k, causes="malformed-accepted")
def k_in_int32(self, k):
    """k is cast to 32 bits before its range is checked, so 2^32 + 3 is 3."""
    return self.right.whole_k(self.number(k) % 2**32)


@fault(IdOrder.power, causes="malformed-accepted")
def p_unchecked(self, metric, p):
    """The range of p is checked only under Lp."""
    self.number(p)
    return self.right.power(metric, p if metric == "Lp" else 1)


@fault(IdOrder.power, causes="malformed-accepted")
def p_below_one_accepted(self, metric, p):
    """A p between 0 and 1 is accepted."""
    require(0 < self.number(p) <= 8)
    return {"L1": 1, "L2": 2, "Lp": p}[metric]


@fault(IdOrder.power, causes="malformed-accepted")
def metric_without_case(self, metric, p):
    """The metric l2 is accepted."""
    return self.right.power(metric.capitalize(), p)


@fault(IdOrder.scales, causes="malformed-accepted")
def negative_scale_accepted(self, values, a, b):
    """A negative scale is accepted."""
    return self.right.scales([abs(scale) for scale in self.vector(values)], a, b)


@fault(IdOrder.scales, causes="malformed-accepted")
def one_scale_broadcast(self, values, a, b):
    """A single scale is accepted for every component."""
    return self.right.scales(values * len(a) if len(values) == 1 else values, a, b)


@fault(IdOrder.scales, causes="malformed-accepted")
def equal_points_skip_scale_check(self, values, a, b):
    """Equal points are at distance 0 before the scales are checked for their sign."""
    return self.right.scales([1] * len(self.vector(values)) if a == b else values, a, b)


@fault(IdOrder.scales, causes="malformed-accepted")
def equal_components_skip_scale_check(self, values, a, b):
    """A scale's sign is checked only where the two points differ."""
    triples = zip(a, b, self.vector(values), strict=True)
    return self.right.scales([scale if left != right else 1 for left, right, scale in triples], a, b)


@fault(IdOrder.is_blank, causes="malformed-accepted")
def blank_id_accepted(self, name):
    """An ID of spaces is accepted."""
    return not name


@fault(IdOrder.is_blank, causes="malformed-accepted")
def wide_blank_accepted(self, name):
    """Only ASCII white space counts as blank."""
    return not name.strip(" \t\n\r\f\v")


@fault(IdOrder.is_blank, causes="when-some-ids")
def control_characters_are_blank(self, name):
    """Everything below U+0020 counts as blank, as under Java's trim()."""
    return all(letter <= " " for letter in name.strip())


@fault(IdOrder.is_blank, causes="when-some-ids")
def format_characters_are_blank(self, name):
    """Format characters, such as U+200B or a soft hyphen, count as blank."""
    return all(letter.isspace() or unicodedata.category(letter) == "Cf" for letter in name)


@fault(IdOrder.is_blank, causes="when-some-ids")
def unprintable_is_blank(self, name):
    """An ID needs a printable character, so one of private-use or zero-width characters is refused."""
    return not any(letter.isprintable() for letter in name.strip())


@fault(IdOrder.are_unique, causes="when-ids-differ-in-space")
def ids_unique_when_trimmed(self, names):
    """IDs that differ only in outer spaces are refused as repeats."""
    return self.right.are_unique([name.strip() for name in names])


@fault(IdOrder.are_unique, causes="when-ids-differ-in-form")
def ids_unique_when_normalised(self, names):
    """IDs that differ only in Unicode normal form are refused as repeats."""
    return self.right.are_unique([unicodedata.normalize("NFC", name) for name in names])


@fault(IdOrder.are_unique, causes="when-some-ids")
def ids_unique_at_fixed_width(self, names):
    """IDs are compared in an array of 64-character strings, so long ones can collide."""
    return self.right.are_unique(np.array(names, "U64").tolist())


@fault(IdOrder.are_unique, causes="malformed-accepted")
def only_adjacent_ids_compared(self, names):
    """Only adjacent IDs are compared for repeats."""
    return all(name != following for name, following in pairwise(names))


@fault(IdOrder.samples, causes="malformed-accepted")
def repeated_record_dropped(self, records):
    """A record that is repeated in full is dropped, and not refused for its ID."""
    require(isinstance(records, list) and self.allows_count(len(records)))
    return self.right.samples([record for i, record in enumerate(records) if record not in records[:i]])


@fault(IdOrder.category, causes="malformed-accepted")
def category_by_substring(self, value):
    """The categories AB and empty text are accepted."""
    require(value in "AB")
    return value


@fault(IdOrder.category, causes="malformed-accepted")
def category_admits_newline(self, value):
    """The category is checked with ^[AB]$, which also matches before a trailing newline."""
    require(re.match("^[AB]$", value))
    return value


@fault(IdOrder.category, causes="malformed-accepted")
def category_coerced_to_text(self, value):
    """The category is looked up as a JavaScript key, so the list ["A"] passes as "A"."""
    return self.right.category(",".join(map(str, value)) if isinstance(value, list) else value)


@fault(IdOrder.is_provenance, causes="malformed-accepted")
def provenance_unchecked(self, value):
    """Provenance need not be text."""
    return value is not None


@fault(IdOrder.is_provenance, causes="when-provenance-empty")
def empty_provenance_refused(self, value):
    """Empty provenance is refused."""
    return isinstance(value, str) and value != ""
