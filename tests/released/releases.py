"""The recorded releases: one folder each, named for its commit."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tests.postgres import find_programs

HERE = Path(__file__).parent


@dataclass(frozen=True)
class ExportedFile:
    """`request` is a body for `POST /predict` without `model`, and `reply` the release's answer."""

    path: Path
    request: dict
    reply: dict

    def __str__(self):
        return f"{self.path.parents[1].name}-{self.path.name}"


@dataclass(frozen=True)
class Release:
    folder: Path

    def __str__(self):
        return self.folder.name

    def read(self, name):
        return json.loads(gzip.decompress((self.folder / f"{name}.json.gz").read_bytes()))

    def exported_files(self, suffix=""):
        return [
            ExportedFile(self.folder / "files" / name, **recorded)
            for name, recorded in self.read("files").items()
            if name.endswith(suffix)
        ]

    def restore(self, url):
        """Fill an empty database with the one that the release wrote."""
        dump = gzip.decompress((self.folder / f"{database_kind(url)}.sql.gz").read_bytes())
        if database_kind(url) == "sqlite":
            with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
                database.executescript(dump.decode())
        else:
            psql = [find_programs() / "psql", "-X", "-1", "-v", "ON_ERROR_STOP=1", "-f", "-", url]
            subprocess.run(psql, input=dump, stdout=subprocess.DEVNULL, check=True)


def database_kind(url):
    return url.partition(":")[0]


RELEASES = [Release(path.parent) for path in sorted(HERE.glob("*/openapi.json.gz"))]


def exported_files(suffix=""):
    """Of every release, such as `exported_files(".svmd")`."""
    return [file for release in RELEASES for file in release.exported_files(suffix)]
