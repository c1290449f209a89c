"""Mistakes in reading id-order's records, above all their extra fields."""

from faults.fault import fault
from faults.programs import IdOrder
from faults.programs.id_order import require


@fault(IdOrder.sample, causes="when-extra-field")
def extra_fields_refused(self, record):
    """A sample with an extra field is refused."""
    require(len(record) <= 5)
    return self.right.sample(record)


@fault(IdOrder.fields, causes="malformed-accepted")
def fields_matched_by_prefix(self, record, *names):
    """Fields are matched as by R's $, so an extra `targets` stands in for a missing `target`."""
    require(isinstance(record, dict))
    longer = {name: [key for key in record if key.startswith(name)] for name in names}
    return [record[keys[0] if len(keys) == 1 else name] for name, keys in longer.items()]


@fault(IdOrder.point, causes="fields-by-position")
def query_in_key_order(self, query):
    """The query is read in the order of its keys, so one with y first has its axes swapped."""
    self.right.point(query)
    return [value for name, value in query.items() if name in ("x", "y")]


@fault(IdOrder.derive, causes="extra-fields-read")
def query_fields_override_settings(self, state):
    """The query is merged over the state, so an extra k, p or metric in it takes effect."""
    self.fields(state, "k", "provenance", "samples", "metric", "p", "scales")
    return self.right.derive(state | state["query"])


@fault(IdOrder.row_distance, causes="extra-fields-read")
def sample_fields_override_settings(self, row, state):
    """A sample is merged over the state, so an extra p, metric or scales in it takes effect."""
    return self.right.row_distance(row, state | row)


@fault(IdOrder.row_distance, causes="extra-fields-read")
def given_distance_kept(self, row, state):
    """A sample that already has a distance, as a row fed back in does, keeps it."""
    return row.get("distance", self.right.row_distance(row, state))


@fault(IdOrder.marked, causes="extra-fields-read")
def given_rank_kept(self, rows, taken):
    """A sample's own fields named rank or selected override the computed ones."""
    return [marked | row for marked, row in zip(self.right.marked(rows, taken), rows, strict=True)]
