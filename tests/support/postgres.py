"""A PostgreSQL server of the tests' own: in a temporary folder, on a Unix socket, with no TCP listener."""

import os
import pwd
import shutil
import subprocess
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "opensesame"


def programs():
    """The folder of a PostgreSQL that has pgvector."""
    found = shutil.which("pg_ctl", path=sysconfig.get_path("scripts")) or shutil.which("pg_ctl")
    if found is None:
        pytest.skip("needs PostgreSQL's pg_ctl on PATH, with pgvector; .ci/run shows how to install them")
    return Path(found).resolve().parent


@contextmanager
def running_postgres():
    """Yields the connection string of its superuser, without a database."""
    tools, account = programs(), {}
    # Not pytest's folder: that is closed to other users, and its path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="knncheck-pg-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)

        def run(program, *words):
            command = [tools / program, "-D", "data", *words]
            done = subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True, **account)
            assert done.returncode == 0, done.stdout + done.stderr

        run("initdb", "-U", "tester", "--pwfile=password", "--auth=password", "-E", "UTF8", "--no-sync")
        options = f"-c listen_addresses='' -c unix_socket_directories='{folder}' -c fsync=off"
        run("pg_ctl", "start", "-l", "log", "-o", options)
        try:
            yield f"host={folder} port=5432 user=tester password={PASSWORD}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
