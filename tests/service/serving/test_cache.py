"""What the cache lets go of, seen by the versions being freed."""

import weakref
from contextlib import closing

from service.models.store import add_version, delete_versions
from service.runtime.migration import migrate
from service.serving.cache import ModelCache
from service.serving.mirror import Mirror
from service.storage.database import Database
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from tests.svmd_core.tables import table_of, trained


def test_the_least_recently_used_version_and_a_deleted_one_are_freed(new_database):
    new = trained(table_of("x,y\n0,a\n1,b\n"), target="y")
    stored, url = dump_pipeline(new.pipeline), new_database()
    migrate(url)
    with closing(Database(url)) as database:
        with database.write() as connection:
            for _ in range(3):
                add_version(connection, "m", new.content, stored)
        mirror = Mirror(database, outage_seconds=300)
        cache = ModelCache(database, mirror, capacity=2 * load_pipeline(stored).lay_out())
        loaded = {number: weakref.ref(cache.get("m", number)) for number in (1, 2, 1, 3)}

        def held():
            return [number for number, version in loaded.items() if version() is not None]

        assert held() == [1, 3]
        with database.write() as connection:
            delete_versions(connection, "m", "3")
        mirror.refresh()
        assert held() == [1]
