"""A real PostgreSQL of the tests' own, on loopback."""

import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.postgres.spend_table import PASSWORD, TABLE, Database

numbers = itertools.count()


@contextmanager
def running_server(programs):
    """Yield the port of a new server. It will not run as root, so it gets its own folder."""
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="cachetally-postgres-") as folder:

        def run(program, *arguments):
            command = [Path(programs, program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **owner)

        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, "nobody")
            Path(folder, "password").chmod(0o644)
        run("initdb", "-Uadmin", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=Asia/Tokyo -c datestyle=german"
        run("pg_ctl", "start", "--wait", "-o", settings, "-l", "log")
        try:
            yield port
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="session")
def postgres_port():
    found = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    if not (initdb := next(filter(None, found), None)):
        outcome = pytest.fail if os.environ.get("CACHETALLY_REQUIRE_POSTGRES") else pytest.skip
        outcome("PostgreSQL's server is not installed")
    with running_server(Path(initdb).parent) as port:
        yield port


@pytest.fixture
def database(postgres_port):
    """A new database with LiteLLM's table, empty."""
    name = f"litellm{next(numbers)}"
    login = {"host": "127.0.0.1", "port": postgres_port, "user": "admin", "password": PASSWORD}
    with psycopg.connect(dbname="postgres", autocommit=True, **login) as connection:
        connection.execute(f"create database {name}")
    with psycopg.connect(dbname=name, autocommit=True, **login) as connection:
        connection.execute(TABLE)
        yield Database(connection, postgres_port, name)
