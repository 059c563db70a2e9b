"""A real PostgreSQL cluster of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

_PGBOUNCER = """\
[databases]
* = host=127.0.0.1 port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


def find_pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def find_programs():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or (debian and debian[-1])
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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

    def new_plain_user(self, url):
        """The URL of a user who owns one schema in that database, and has no other rights."""
        name = f"user_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE USER {name}")
            connection.execute(f"CREATE SCHEMA AUTHORIZATION {name}")
        return url.replace("//svmd@", f"//{name}@")

    @contextmanager
    def frozen(self):
        """The kernel still accepts connections and acknowledges packets."""
        pid = (self.directory / "data" / "postmaster.pid").read_text().split()[0]
        postmaster = psutil.Process(int(pid))
        postmaster.suspend()
        stopped = [postmaster]
        try:
            for child in postmaster.children():
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
                    stopped.append(child)
            yield
        finally:
            for process in stopped:
                process.resume()

    @contextmanager
    def pooled(self, url):
        """The same URL through PgBouncer, which gives each transaction another session."""
        user, port = psycopg.conninfo.conninfo_to_dict(url)["user"], free_port()
        (self.directory / "users.txt").write_text(f'"{user}" ""')
        (self.directory / "pgbouncer.ini").write_text(_PGBOUNCER.format(self.port, port))
        command = [find_pgbouncer(), "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=self.directory, user=self._user) as pooler:
            try:
                while not _listens(port):
                    assert pooler.poll() is None
                    time.sleep(0.02)
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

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
