"""A stored table is read a little at a time, while the database may change under it."""

import io
from contextlib import closing

import pytest
import sqlalchemy as sa

from service.datasets.contents import open_table, sha256_of
from service.datasets.schemas import ReadOptions
from service.datasets.store import DatasetUse, create_dataset, delete_dataset
from service.jobs.kinds.interface import Work
from service.jobs.lease import Lease
from service.runtime.migration import migrate
from service.settings import Settings
from service.storage.blobs import read_blob
from service.storage.database import Database
from service.storage.removal import removing
from service.storage.tables import datasets
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.readers.reading import read_file
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.older_formats import load_older_table
from tests.released.releases import RELEASES


@pytest.fixture(scope="module")
def database(new_database):
    RELEASES[-1].restore(url := new_database())
    migrate(url)
    with closing(Database(url)) as opened:
        yield opened


def new_dataset(database):
    parsed = read_file(io.BytesIO(b"x,y\n0,a\n1,b\n"), ReadOptions(), Settings())
    return create_dataset(database, parsed, None).id


def test_a_released_dataset_is_rewritten_once_and_loses_nothing(database):
    with database.read() as connection:
        rows = connection.execute(datasets.select().where(datasets.c.format < 3)).all()
        tables = [load_older_table(read_blob(connection, row.blob_id)) for row in rows]
    assert len(rows) > 5
    for row, table in zip(rows, tables, strict=True):
        for _ in range(2):
            assert open_table(database, row.id).records() == table.records()
        assert sha256_of(database, row.id) == table_sha256(table)
    with database.read() as connection:
        assert set(connection.scalars(sa.select(datasets.c.format))) == {3}
        assert not any(read_blob(connection, row.blob_id) for row in rows)


def test_a_dataset_that_is_deleted_while_it_is_open_is_unknown(database):
    table = open_table(database, id := new_dataset(database))
    with removing(database) as connection:
        delete_dataset(connection, id, DatasetUse(lambda *_: []))
    with pytest.raises(ProblemError, match=f"There is no dataset '{id}'"):
        table.records()


def test_a_job_waits_for_the_database_before_it_reads_a_column(database, tmp_path):
    working, messages = database.engine, []

    def come_back(fraction, message):
        messages.append(message)
        database.engine = working

    work = Work(database, Settings(), Lease("job", 1), Budget(come_back))
    table = work.open_table(new_dataset(database))
    database.engine = sa.create_engine(f"sqlite:///{tmp_path}/absent/svmd.db")
    assert table.find("x").values.tolist() == [0, 1]
    assert messages == ["Waiting for the database"]
