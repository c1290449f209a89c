"""Turns a test function into one item for each claimed case, or batch of cases, of each candidate."""

# Annotations name classes that pytest 6 does not export.
from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.escapes import inert, printable
from knn_conformance.gate.known_comparison import refuse_shared_lists
from knn_conformance.gate.plan import Plan
from knn_conformance.gate.settings import find_settings
from knn_conformance.pytest_plugin import ARGUMENT
from knn_conformance.pytest_plugin.suite import Check, Suite

_NAME = "knncheck-suites"


def parametrize(metafunc: pytest.Metafunc) -> None:
    plugins = metafunc.config.pluginmanager
    if not plugins.has_plugin(_NAME):
        plugins.register(_Suites(), _NAME)
    suites: Any = plugins.get_plugin(_NAME)
    try:
        plans = _plans(metafunc)
        checks = {
            (f"{plan.name}:" if len(plans) > 1 else "") + check.id: check
            for plan in plans
            for check in suites.suite_for(plan).checks(metafunc.config.getoption("keyword"))
        }
    except KnncheckError as error:
        raise pytest.Collector.CollectError(inert(f"knncheck: {error}")) from None
    metafunc.parametrize(ARGUMENT, checks.values(), ids=[inert(printable(name)) for name in checks])


def _plans(metafunc: pytest.Metafunc) -> list[Plan]:
    marker = metafunc.definition.get_closest_marker("knncheck")
    keys = dict(marker.kwargs) if marker else {}
    if marker and marker.args:
        if len(marker.args) > 1 or "module" in keys:
            raise KnncheckError("the knncheck marker names one candidate")
        keys["module"] = marker.args[0]
    folder = Path(metafunc.module.__file__).parent
    plans = find_settings(folder).plans_with({name: _plain(value) for name, value in keys.items()}, folder)
    if not plans:
        hint = 'add @pytest.mark.knncheck("my_knn.py"), or write settings with `knncheck init`'
        raise KnncheckError(f"no candidate is named for {metafunc.definition.name}", hint)
    refuse_shared_lists(plans)
    return plans


def _plain(value: Any) -> Any:
    """A marker's value as a settings file would hold it."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _check_of(item: pytest.Item) -> Check | None:
    check = item.callspec.params.get(ARGUMENT) if hasattr(item, "callspec") else None
    return check if isinstance(check, Check) else None


class _Suites:
    """The running candidates, and the hooks that only a project with such tests pays for."""

    def __init__(self) -> None:
        self._suites: list[Suite] = []

    def suite_for(self, plan: Plan) -> Suite:
        suite = next((suite for suite in self._suites if suite.plan == plan), None)
        if suite is None:
            self._suites.append(suite := Suite(plan))
        return suite

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if check := _check_of(item):
            item.extra_keyword_matches.update(check.keywords)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # Under xdist every worker sees the whole selection, but the controller sees none of it.
        selection = [check for check in map(_check_of, session.items) if check and check.cases]
        if selection:
            selection[0].selection = selection

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if check := _check_of(item):
            check.has_run = False

    @pytest.hookimpl(trylast=True)  # After a test that passed. A wrapper would need pluggy 1.1.
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        if (check := _check_of(item)) and not check.has_run:
            pytest.fail(f"this test judged nothing: call {ARGUMENT}.check()", pytrace=False)

    def pytest_unconfigure(self) -> None:
        for suite in self._suites:
            suite.close()
