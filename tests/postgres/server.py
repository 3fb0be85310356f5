"""A real PostgreSQL of our own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.postgres.spend_table import PASSWORD, TABLE, Database


def find_programs():
    """Return the folder of the server's programs, if it is installed."""
    found = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    return next((Path(initdb).parent for initdb in found if initdb), None)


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


@contextmanager
def new_database(port, name):
    """Yield a database with LiteLLM's table, empty."""
    login = {"host": "127.0.0.1", "port": port, "user": "admin", "password": PASSWORD}
    with psycopg.connect(dbname="postgres", autocommit=True, **login) as connection:
        connection.execute(f"create database {name}")
    with psycopg.connect(dbname=name, autocommit=True, **login) as connection:
        connection.execute(TABLE)
        yield Database(connection, port, name)
