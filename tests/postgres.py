"""A real PostgreSQL cluster of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def find_programs():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or (debian and debian[-1])
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self.programs = find_programs()
        self.directory = Path(tempfile.mkdtemp(prefix="svmd-postgres-"))
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._own(self.directory)
        self._run("initdb", "-D", "data", "-U", "svmd", "-A", "trust", "-E", "UTF8", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.directory} -c fsync=off"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")
        return self

    def stop(self):
        """As in a crash: without a checkpoint, and without a word to the clients."""
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def remove(self):
        if (self.directory / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.directory)

    def new_database(self, disk=None):
        """Its tables go into the folder `disk`, if one is given."""
        name = f"svmd_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            if disk:
                self._own(disk)
                connection.execute(f"CREATE TABLESPACE {name} LOCATION '{disk}'")
            connection.execute(f"CREATE DATABASE {name} TABLESPACE {name if disk else 'DEFAULT'}")
        return self._url(name)

    def _own(self, directory):
        if self._user:
            shutil.chown(directory, self._user)

    def _url(self, name):
        return f"postgresql://svmd@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.directory,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
