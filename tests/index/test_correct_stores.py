"""Stores that are built in different ways get no false alarm."""

import pytest

from correct import STORES
from store_false_alarms import judged


@pytest.mark.parametrize("histories", [4, pytest.param(60, marks=pytest.mark.sweep)])
@pytest.mark.parametrize(("seed", "name"), list(enumerate(STORES)))
def test_a_correct_store_passes_fuzzed_histories(seed, name, histories):
    run = judged(name, seed, histories)
    assert run.conforms and sum(each.verdict.is_right for each in run.outcomes) > 10 * histories
