import os

import pytest


@pytest.fixture(autouse=True)
def _a_database_for_the_page_on_pgvector(request, monkeypatch):
    """`psql` then reaches an empty database of the tests' own, and no other."""
    if request.node.name.startswith("test_examples[") and "pgvector.md" in request.node.name:
        from support.postgres import programs, running_postgres

        with running_postgres() as address:
            for name in [name for name in os.environ if name.startswith("PG")]:
                monkeypatch.delenv(name)
            for key, value in (pair.split("=") for pair in f"{address} database=postgres".split()):
                monkeypatch.setenv(f"PG{key.upper()}", value)
            monkeypatch.setenv("PSQLRC", os.devnull)
            monkeypatch.setenv("PATH", str(programs()), prepend=os.pathsep)
            yield
    else:
        yield
