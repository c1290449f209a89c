"""The committed fixtures catch every faulty candidate, and most are too subtle for the printed examples."""

from collections import Counter

import pytest

from catch_faults import TRUE_CAUSES, catalogue, catch, run_source
from faults.fault import Fault
from knn_conformance.spec.operations import PROFILES

CATALOGUE = catalogue()
FAULTS = [fault for listed in CATALOGUE.values() for fault in listed]


@pytest.mark.parametrize("module", CATALOGUE)
def test_every_fault_is_caught_and_most_are_subtle(module):
    results = {fault.id: catch(fault) for fault in CATALOGUE[module]}
    assert [name for name, result in results.items() if result.case is None] == []
    assert sum(result.subtle for result in results.values()) > len(CATALOGUE[module]) / 2


@pytest.mark.parametrize("module", ["blind_22", "id_order"])
def test_four_in_five_get_a_true_cause_and_none_a_false_one(module):
    """The whole catalogue takes too long, and is for `catch_faults.py --causes`."""
    faults = CATALOGUE[module]
    grades = Counter(catch(f, diagnosing=True).grade(TRUE_CAUSES[module].get(f.id, ())) for f in faults)
    assert grades["wrong"] == 0
    assert grades["right"] + grades["trigger"] >= 0.8 * len(faults)


def test_the_catalogue_is_large_and_spans_the_profiles():
    assert len(FAULTS) >= 120
    assert {fault.profile for fault in FAULTS} == set(PROFILES)
    for listed in CATALOGUE.values():
        assert len({fault.id for fault in listed}) == len(listed)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_starter_without_edits_is_not_caught(profile):
    assert run_source(Fault(f"{profile}/none", "nothing", {}).source).conforms
