"""Gives a test that takes `knncheck_case` one item for each claimed case, or batch of cases.

pytest loads this module in every project, so it imports nothing until such a test is collected.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

ARGUMENT = "knncheck_case"


def pytest_configure(config: "pytest.Config") -> None:
    summary = "the candidate and settings for a test that takes knncheck_case"
    config.addinivalue_line("markers", f"knncheck(candidate, **settings): {summary}")


def pytest_generate_tests(metafunc: "pytest.Metafunc") -> None:
    if ARGUMENT in metafunc.fixturenames:
        from knn_conformance.pytest_plugin.collection import parametrize

        parametrize(metafunc)
