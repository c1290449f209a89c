"""A schema of our own in the user's PostgreSQL database, which is dropped however this process ends.

A killed process runs no cleanup, so the server is given the DROP in advance. One connection, the holder,
keeps a lock. Another, the dropper, has sent "take that lock, then drop the schema". The server frees the
lock when the holder's socket closes. If the server stops first, the next run sweeps the schema away.
"""

from __future__ import annotations

import atexit
import os
import secrets
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

VARIABLE = "KNNCHECK_PGVECTOR_URL"
MARK = "Made by knncheck for one run, and safe to drop once that has ended."

# Each could lead to a server or database that the connection string does not name.
_REDIRECTIONS = ("PGHOSTADDR", "PGPORT", "PGDATABASE", "PGSERVICE")
# libpq's messages quote the connection string, where a typing slip can put the password in any field.
_SAFE_REASONS = (
    "password authentication failed",
    "no password supplied",
    "no pg_hba.conf entry",
    "the role or database does not exist",
    "Connection refused",
    "No such file or directory",
    "failed to resolve host",
    "timeout expired",
    "too many",
)
_TIME_LIMITS = (
    "client_connection_check_interval",
    "idle_in_transaction_session_timeout",
    "idle_session_timeout",
    "lock_timeout",
    "statement_timeout",
    "transaction_timeout",
)
_OURS = """
    SELECT nspname FROM pg_namespace
    WHERE nspname ~ '^knncheck_[0-9a-f]{15}$' AND pg_get_userbyid(nspowner) = current_user
    AND obj_description(oid, 'pg_namespace') = %s
"""


class UnusableDatabase(Exception):
    """Its message never holds any part of the connection string."""


def connect() -> psycopg.Connection[Any]:
    given = os.environ.get(VARIABLE, "").strip()
    example = "such as postgresql://user@host:5432/database"
    if not given:
        raise UnusableDatabase(f"set {VARIABLE} to a connection string, {example}. There is no default")
    try:
        keys = conninfo_to_dict(given)
    except (psycopg.Error, UnicodeError):
        raise UnusableDatabase(f"{VARIABLE} is not a connection string, {example}") from None
    if not all(str(keys.get("hostaddr") or keys.get("host") or "").split(",")):
        raise UnusableDatabase(f"{VARIABLE} must name a host or a socket's folder. There is no default")
    for name in _REDIRECTIONS:
        os.environ.pop(name, None)
    try:
        return psycopg.connect(
            given,
            autocommit=True,
            client_encoding="utf8",
            connect_timeout=keys.get("connect_timeout", 10),
            fallback_application_name="knncheck",
        )
    except (psycopg.Error, UnicodeError) as error:
        told = str(error).replace('" does not exist', "the role or database does not exist")
        reason = next((each for each in _SAFE_REASONS if each in told), "try it in psql to see why")
    raise UnusableDatabase(f"cannot connect to the database in {VARIABLE}: {reason}")


def configure(connection: psycopg.Connection[Any], settings: dict[str, str]) -> None:
    """For this connection alone. A setting that the server's version lacks is left out."""
    connection.execute(
        "SELECT set_config(name, value, false) "
        "FROM unnest(%s::text[], %s::text[]) AS wanted (name, value) JOIN pg_settings USING (name)",
        [list(settings), list(settings.values())],
    )


def own_schema() -> str:
    """Makes the schema, and returns its name, which needs no quoting."""
    name, holder, dropper = f"knncheck_{secrets.randbits(60):015x}", connect(), connect()
    for connection in (holder, dropper):
        # Sending a notice to a client that is gone would abort the DROP.
        configure(connection, {**dict.fromkeys(_TIME_LIMITS, "0"), "client_min_messages": "error"})
        connection.execute("SELECT pg_advisory_lock_shared(%s)", [_lock_key(name)])
    _sweep(holder)
    holder.execute(f"CREATE SCHEMA {name}; COMMENT ON SCHEMA {name} IS '{MARK}'; CREATE TABLE {name}.held ()")
    # Waiting for an advisory lock would keep a snapshot, and so stop every VACUUM in the database from
    # removing rows. LOCK TABLE needs none, once a first use has cached the table's name.
    wait = f"BEGIN; LOCK TABLE {name}.held IN EXCLUSIVE MODE"
    dropper.execute(f"{wait}; COMMIT")
    holder.execute(f"{wait}; COMMIT")
    holder.execute(wait)
    dropper.pgconn.send_query(f"{wait}; {_drop(name)}; COMMIT".encode())

    @atexit.register
    def drop_before_exit() -> None:
        holder.execute("COMMIT")
        while dropper.pgconn.get_result() is not None:
            pass
        holder.execute(_drop(name))  # In case someone has ended the dropper.

    return name


def _sweep(connection: psycopg.Connection[Any]) -> None:
    """Drops the schemas that this role made for runs that no longer hold their advisory lock."""
    for (name,) in connection.execute(_OURS, [MARK]).fetchall():
        with connection.transaction():
            lock = connection.execute("SELECT pg_try_advisory_xact_lock(%s)", [_lock_key(name)])
            if lock.fetchone() == (True,):
                connection.execute(_drop(name))


def _lock_key(name: str) -> int:
    return int(name.rpartition("_")[2], 16)


def _drop(name: str) -> str:
    return f"DROP SCHEMA IF EXISTS {name} CASCADE"
