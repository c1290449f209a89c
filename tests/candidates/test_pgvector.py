"""pgvector's adapters against a real server: their verdicts, and what they leave in the database."""

import itertools
import os
import signal
import subprocess
import sys
import time

import pytest

from knn_conformance.cli.main import main
from knn_conformance.spec.cases import Call
from knn_conformance.transport.adapters import adapter_launch
from knn_conformance.transport.session import Session
from support.postgres import PASSWORD, running_postgres

psycopg = pytest.importorskip("psycopg")

from knn_conformance.guest.adapters import postgres_schema  # noqa: E402

VARIABLE = postgres_schema.VARIABLE
ADAPTERS = ["pgvector", "pgvector-hnsw"]
STORED = "index/histories/*"
ROWS = {"ids": [1, 2, 3], "x": [[0, 1], [0, 2], [0, 4]], "tags": [0, 1, 0]}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with running_postgres() as address:
        yield address


@pytest.fixture
def database(server, monkeypatch):
    """A connection to a new database with pgvector, which the adapters are told to use."""
    name = f"test{next(_numbers)}"
    with psycopg.connect(server, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        monkeypatch.setenv("PGHOST", connection.info.host)  # Even a broken guard reaches no other server.
    monkeypatch.setenv(VARIABLE, f"{server} dbname={name}")
    with psycopg.connect(server, dbname=name, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION vector")
        yield connection


def column(database, query):
    return [row[0] for row in database.execute(query)]


def schemas(database):
    return column(database, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'knncheck%'")


def contents(database):
    catalogues = ("pg_namespace", "pg_class", "pg_type", "pg_proc", "pg_extension")
    return {name: set(column(database, f"SELECT oid FROM {name}")) for name in catalogues}


def others(database, what="pid", where="true"):
    """About the other clients of this database."""
    clients = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    return column(database, f"SELECT {what} FROM pg_stat_activity WHERE {clients} AND {where}")


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ask(session, op, **args):
    reply = session.ask(Call(op, args), "float32")
    assert reply.kind == "result", reply.message
    return reply.result


def fill(session, rows=ROWS):
    ask(session, "create", dimensions=2, metric={"name": "euclidean"})
    ask(session, "add", **rows)


def refusal(capsys):
    assert main(["run", "--adapter", "pgvector", "--only", STORED]) == 2
    said = "".join(capsys.readouterr())
    assert not any(word in said for word in ("PASS", "FAIL", "Traceback", PASSWORD))
    return said


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_the_stored_histories_pass_and_leave_the_database_as_it_was(adapter, database, capsys):
    database.execute("CREATE TABLE items AS SELECT 'kept' AS word")
    database.execute(f"ALTER DATABASE {database.info.dbname} SET extra_float_digits = -12")
    before = contents(database)
    assert main(["run", "--adapter", adapter, "--only", STORED]) == 0
    said = capsys.readouterr().out
    assert all(f"{op} " in said for op in ("remove", "update", "within", "count", "reload", "compact"))
    assert contents(database) == before
    assert column(database, "SELECT word FROM items") == ["kept"]


@pytest.mark.sweep
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_sample_of_the_tailored_histories_passes(adapter, database):
    sample = "index/tailored/*-euclidean-*-1"  # One history of each theme, recall included.
    assert main(["run", "--adapter", adapter, "--timeout", "120", "--only", sample]) == 0
    assert schemas(database) == []


@pytest.mark.sweep
def test_text_ids_pass_when_declared(database):
    assert main(["run", "--adapter", "pgvector", "--ids", "text", "--only", "index/histories/text*"]) == 0


def test_reload_reconnects_compact_removes_dead_rows_and_queries_use_the_graph(database):
    with Session(adapter_launch("pgvector-hnsw")) as session:
        fill(session)
        ask(session, "remove", ids=[1])
        assert ask(session, "query", z=[[0, 0]], k=1, where={"tags": [0]})["ids"] == [[3]]
        ask(session, "compact")
        assert column(database, "SELECT reltuples FROM pg_class WHERE relname = 'items_embedding_idx'") == [2]
        assert others(database, where="backend_xmin IS NOT NULL") == []
        before = set(others(database))
        ask(session, "reload")
        assert len(set(others(database)) - before) == 1
        scans = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'items_embedding_idx'"
        wait_until(lambda: column(database, scans) == [1])


def test_text_ids_stay_text_and_the_extension_may_be_in_any_schema(database):
    database.execute('CREATE SCHEMA "Odd, name"; ALTER EXTENSION vector SET SCHEMA "Odd, name"')
    ids = ["'); DROP TABLE items; --", '%s %(z)s \\ "{,} é😀', "007"]
    with Session(adapter_launch("pgvector")) as session:
        fill(session, ROWS | {"ids": ids})
        assert ask(session, "query", z=[[0, 0]], k=3, where=None)["ids"] == [ids]
        ask(session, "remove", ids=ids[:2])
        assert ask(session, "query", z=[[0, 0]], k=3, where=None)["ids"] == [ids[2:]]


def test_nothing_is_left_after_an_error_and_a_timeout_that_kills_the_worker(database):
    before = contents(database)
    database.execute(f"ALTER DATABASE {database.info.dbname} SET lock_timeout = '1s'")
    database.execute(f"ALTER DATABASE {database.info.dbname} SET idle_in_transaction_session_timeout = 200")
    with Session(adapter_launch("pgvector")) as session:
        fill(session)
        assert session.ask(Call("add", ROWS), "float32").kind == "error"
        (schema,) = schemas(database)
        with database.transaction():
            database.execute(f"LOCK TABLE {schema}.items")
            session.timeout = 0.5
            assert session.ask(Call("count", {}), "float32").kind == "timeout"
    wait_until(lambda: not others(database))
    assert contents(database) == before


@pytest.mark.sweep
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_knncheck_is_interrupted(ending, database):
    before = contents(database)
    command = [sys.executable, "-m", "knn_conformance", "run", "--adapter", "pgvector-hnsw"]
    with subprocess.Popen(command) as run:
        wait_until(lambda: column(database, "SELECT 1 FROM pg_class WHERE relname = 'items'"))
        run.send_signal(ending)
    assert run.returncode not in (0, 1)
    wait_until(lambda: not others(database))
    assert contents(database) == before


def test_a_run_sweeps_only_its_roles_marked_schemas_that_no_run_holds(database):
    unmarked, foreign, misnamed = f"knncheck_{1:015x}", f"knncheck_{2:015x}", "knncheck_mine"
    database.execute(f"CREATE SCHEMA {unmarked}; CREATE SCHEMA {misnamed}")
    database.execute(f"CREATE ROLE colleague; CREATE SCHEMA {foreign} AUTHORIZATION colleague")
    for name in (foreign, misnamed):
        database.execute(f"COMMENT ON SCHEMA {name} IS '{postgres_schema.MARK}'")
    with Session(adapter_launch("pgvector")) as cut_off:
        fill(cut_off)
        (orphan,) = set(schemas(database)) - {unmarked, foreign, misnamed}
        # As a restart of the server would, end the waiting DROP before it can run.
        wait_until(lambda: others(database, where="wait_event_type = 'Lock'"))
        others(database, "pg_terminate_backend(pid, 60000)", "wait_event_type = 'Lock'")
        others(database, "pg_terminate_backend(pid, 60000)")
    assert orphan in schemas(database)
    with Session(adapter_launch("pgvector")) as first:
        fill(first)
        assert orphan not in schemas(database)
        with Session(adapter_launch("pgvector")) as second:
            fill(second)
        assert ask(first, "count") == 3
    assert set(schemas(database)) == {unmarked, foreign, misnamed}


def test_a_missing_extension_is_named_and_not_installed(database, capsys):
    database.execute("DROP EXTENSION vector")
    before = contents(database)
    assert "CREATE EXTENSION vector;" in refusal(capsys)
    assert contents(database) == before


def test_with_no_connection_string_there_is_no_verdict(database, monkeypatch, capsys):
    monkeypatch.delenv(VARIABLE)
    assert f"set {VARIABLE}" in refusal(capsys)


@pytest.mark.parametrize(
    "given", [" ", "dbname=mine", "postgresql:///mine", "host=''", "host={0},", "service=a"]
)
def test_no_default_host_is_tried(given, tmp_path, monkeypatch):
    monkeypatch.setattr(psycopg, "connect", lambda *_, **__: pytest.fail("it tried to connect"))
    monkeypatch.setenv(VARIABLE, given.format(tmp_path))
    with pytest.raises(postgres_schema.UnusableDatabase, match="There is no default"):
        postgres_schema.connect()


@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        (f"password={PASSWORD}2", "password authentication failed"),
        (f"dbname= password={PASSWORD}", "does not exist"),
        (f"password=two {PASSWORD}", "is not a connection string"),
        (f"sslmode={PASSWORD}", "try it in psql"),
        (f"connect_timeout={PASSWORD}", "try it in psql"),
    ],
)
def test_a_mistyped_connection_string_does_not_show_its_password(slip, reason, server, monkeypatch):
    monkeypatch.setenv(VARIABLE, f"{server} {slip}")
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with pytest.raises(postgres_schema.UnusableDatabase, match=reason) as raised:
        postgres_schema.connect()
    assert PASSWORD not in str(raised.value)
    assert raised.value.__context__ is None or raised.value.__suppress_context__
