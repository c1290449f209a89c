"""A released case stays as it is when a list that helps to make it is reordered or grows."""

import re
import sys
from dataclasses import replace
from importlib import import_module

import pytest

from knn_conformance.corpus import catalogue, families
from knn_conformance.corpus.families import template
from knn_conformance.spec import cases
from knn_conformance.spec.operations import OPERATIONS, PROFILES


def corpus():
    return {case.id: repr(case) for profile in PROFILES for case in catalogue.all_cases(profile)}


@pytest.fixture
def rebuilt(monkeypatch):
    """Makes the corpus from fresh copies of the families, with each of their tables changed."""

    def rebuilt(change):
        for name in list(sys.modules):
            if name.startswith(f"{families.__name__}.") and name != template.__name__:
                monkeypatch.setattr(families, name.rpartition(".")[2], sys.modules[name])
                monkeypatch.delitem(sys.modules, name)
        monkeypatch.setattr(catalogue, "_drafts", catalogue.cache(catalogue._drafts.__wrapped__))
        monkeypatch.setattr(catalogue, "import_module", lambda name: change(import_module(name)))
        return corpus()

    return rebuilt


def backwards(module):
    for name, table in vars(module).items():
        if name.isupper() and type(table) is dict:
            setattr(module, name, dict(reversed(table.items())))
    return module


def test_no_case_depends_on_the_order_or_length_of_a_list(rebuilt, monkeypatch):
    before = corpus()
    more = {"OTHER_AVERAGES": ("quadratic",), "INVERSE_WEIGHTS": ("inverse-cube",)}
    more |= dict.fromkeys(
        ("OTHER_NORMS", "OTHER_POINT_METRICS", "OTHER_METRICS"), ({"name": "minkowski", "p": 5},)
    )
    for name, group in vars(template).items():
        if name.isupper() and not name.startswith("_") and type(group) is tuple:
            monkeypatch.setattr(template, name, (*more.get(name, ()), *reversed(group)))
    monkeypatch.setattr(cases, "LAYOUTS", ("unaligned", *cases.LAYOUTS))
    monkeypatch.setitem(OPERATIONS, "farthest", replace(OPERATIONS["search"], name="farthest"))
    after = rebuilt(backwards)
    assert list(after)[: len(before)] != list(before)
    assert [name for name in before if after.get(name) != before[name]] == []
    assert all(re.search("quadratic|inverse-cube|p5", name) for name in after.keys() - before.keys())
