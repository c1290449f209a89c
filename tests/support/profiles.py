from knn_conformance.spec.operations import INDEX, PROFILES

STATELESS = [profile for profile in PROFILES if profile != INDEX]
"""For tests that take a call by itself. An index's call needs its history: see tests/index."""
