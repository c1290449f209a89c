"""Exact neighbours of large arrays: filter, then decide. docs/bulk-method.md derives every bound."""
