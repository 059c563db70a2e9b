"""Pins a release: python -m tests.released.record CHECKOUT COMMIT

Runs the code in CHECKOUT with this interpreter, and writes the folder COMMIT beside this file.
It needs PostgreSQL and LIBSVM's tools.
"""

import argparse
import gzip
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.postgres import Postgres, find_programs
from tests.released import scenario
from tests.released.calls import connect, metric_names
from tests.released.releases import HERE, Release, database_kind
from tests.released.scenario import Tape


class Recorder:
    def __init__(self, checkout, release, scratch):
        self.checkout, self.release, self.scratch = checkout, release, scratch
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SVMD_")}
        self.environment = inherited | {"PYTHONPATH": str(checkout)}

    def write(self, name, text):
        (self.release.folder / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))

    def write_json(self, name, value):
        self.write(f"{name}.json", json.dumps(value))

    @contextmanager
    def serving(self, url, workers, key=None):
        command = [sys.executable, "-m", "svmd", "serve", "--port", "0", "--workers", str(workers)]
        environment = self.environment | {"SVMD_DATABASE_URL": url, "SVMD_BACKGROUND_NICENESS": "0"}
        log = self.scratch / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                command, env=environment, cwd=self.scratch, stdout=output, stderr=output
            )
        try:
            while not (ready := re.search(r"ready at (\S+)", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            with connect(ready[1], key) as http:
                yield http
        finally:
            server.terminate()
            server.wait()
        assert "Traceback" not in log.read_text(), log.read_text()

    def record_names(self):
        command = [sys.executable, "-P", HERE / "surface.py"]
        printed = subprocess.check_output(command, env=self.environment, cwd=self.scratch)
        self.write_json("names", json.loads(printed))

    def record_database(self, url, second_url):
        """Fills the first database and dumps it, then records the dump's replies in the second."""
        kind = database_kind(url)
        penguins = next(self.checkout.glob("service/**/penguins.csv")).read_bytes()
        with self.serving(url, workers=1) as http:
            session = Tape(http, "fitted")
            datasets, keys = scenario.session(session, penguins)
            openapi = http.get("/openapi.json").json()
            scenario.scopes(session, openapi, keys)
            metrics = metric_names(http.get("/metrics", **scenario.bearer(keys["admin"])).text)
        with self.serving(url, workers=0, key=keys["admin"]) as http:
            queueing = Tape(http, "stored")
            scenario.queue(queueing, datasets)
            queued = [job["id"] for job in http.get("/jobs?status=queued").json()["items"]]
        self.write(f"{kind}.sql", dump(url))

        self.release.restore(second_url)
        with self.serving(second_url, workers=0, key=keys["admin"]) as http:
            reading = Tape(http, "stored")
            scenario.read_back(reading, datasets, keys, session.steps + queueing.steps)
        with self.serving(second_url, workers=1, key=keys["admin"]) as http:
            working = Tape(http, "fitted")
            scenario.go_on(working, datasets, queued)
        self.write_json(kind, {"keys": keys, "reading": reading.steps, "working": working.steps})

        # These are the same on both kinds of database.
        if kind == "sqlite":
            self.write_json("session", session.steps)
            self.write_json("openapi", openapi)
            self.write_json("metrics", metrics)
            with self.serving(url, workers=0, key=keys["admin"]) as http:
                self.record_files(http)

    def record_files(self, http):
        answers = {}
        for name, content, request, reply in scenario.exported_files(http):
            (self.release.folder / "files" / name).write_bytes(content)
            answers[name] = {"request": request, "reply": reply}
        self.write_json("files", answers)


def dump(url):
    if database_kind(url) == "sqlite":
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            return "\n".join(database.iterdump())
    command = [find_programs() / "pg_dump", "--no-owner", "--no-privileges", url]
    # Older releases of psql do not know these two commands.
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", subprocess.check_output(command, text=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("commit")
    arguments = parser.parse_args()
    release = Release(HERE / arguments.commit)
    if release.folder.exists():
        parser.error(f"{release.folder} exists, and a recording is never replaced")
    (release.folder / "files").mkdir(parents=True)
    with TemporaryDirectory() as scratch:
        recorder = Recorder(arguments.checkout.resolve(), release, Path(scratch))
        recorder.record_names()
        recorder.record_database(f"sqlite:///{scratch}/first.db", f"sqlite:///{scratch}/second.db")
        cluster = Postgres()
        try:
            cluster.start()
            recorder.record_database(cluster.new_database(), cluster.new_database())
        finally:
            cluster.remove()


if __name__ == "__main__":
    main()
