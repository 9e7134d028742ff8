"""A real PostgreSQL on 127.0.0.1. Import the fixture `postgres` into a test module to use it."""

import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str = "s3cr@t/word"

    @property
    def url(self):
        """As a user writes it. The fixture sets the variable."""
        return f"postgresql://tester:${{TEST_DB_PASSWORD}}@127.0.0.1:{self.port}/postgres"

    def execute(self, query):
        import psycopg

        address = {"host": "127.0.0.1", "port": self.port, "dbname": "postgres"}
        with psycopg.connect(**address, user="tester", password=self.password) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="the PostgreSQL driver is not installed")
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    server = Postgres(free_port())
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        Path(folder, "password").write_text(server.password)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run(
            "initdb",
            "-U",
            "tester",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-N",
            "-E",
            "UTF8",
        )
        options = f"-h 127.0.0.1 -p {server.port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        patch.setenv("TEST_DB_PASSWORD", server.password)
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")
