"""Deleted values leave the database, as a search of its bytes shows, and so does their room."""

import os
import sqlite3
import subprocess
import uuid
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from service.jobs import store, transitions
from service.jobs.kinds.importance import ImportanceSpec, MeasureImportance
from service.jobs.kinds.train import Train, TrainSpec
from service.jobs.lease import Lease
from service.jobs.queue import JobQueue
from service.jobs.removal import delete_job, remove_old_jobs
from service.runtime.migration import migrate
from service.storage.blobs import read_blob, write_blob
from service.storage.database import Database
from service.storage.erasure import erase_jobs_of_dataset
from service.storage.removal import discard, reclaim, removing
from service.storage.tables import jobs, metadata, now
from svmd_core.errors import ProblemError
from tests.postgres import find_programs
from tests.released.releases import RELEASES
from tests.service.api import eventually, ok, path_of, refused, unique_name

MIB = 2**20


def files_of(url):
    path = Path(url.removeprefix("sqlite:///"))
    return [path, path.with_name(f"{path.name}-wal")]


def holds(url, word):
    """In SQLite's files, or in the rows of PostgreSQL, which does not overwrite dead ones."""
    if url.startswith("sqlite"):
        stored = b"".join(file.read_bytes() for file in files_of(url) if file.exists())
    else:
        stored = subprocess.check_output([find_programs() / "pg_dump", "--data-only", url])
    forms = [word.encode(), word.encode("utf-32-le")]
    return any(form in stored or form.hex().encode() in stored for form in forms)


def disk_bytes(database):
    if database.is_sqlite:
        return sum(file.stat().st_size for file in files_of(database.url))
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()


class Secret:
    """A dataset with one word in its name, and in every column's name, category and label."""

    def __init__(self, api):
        self.word = word = f"w{uuid.uuid4().hex}"
        x = np.linspace(-1, 1, 24)
        lines = [f"{word}x,{word}c,{word}y"]
        lines += [f"{v},{word}{i % 3},{word}{'ab'[int(v > 0)]}" for i, v in enumerate(x)]
        upload = {"params": {"name": word}, "headers": {"Idempotency-Key": f"{word}d"}}
        self.id = ok(api.post("/datasets", content="\n".join(lines), **upload), 201)["id"]
        self.spec = {"target": f"{word}y", "positive": f"{word}a", "cv": {"folds": 2}}


@pytest.fixture
def url(server):
    return server.settings["database_url"]


@pytest.fixture
def database(new_database):
    url = new_database()
    migrate(url)
    with closing(Database(url)) as database:
        yield database


def test_a_dataset_takes_with_it_all_that_jobs_and_evaluations_hold_of_it(api, url):
    secret, other = Secret(api), Secret(api)
    x, y = f"{other.word}x", f"{other.word}y"
    named = api.upload(f"{x},{y}\n-1,{other.word}a\n1,{secret.word}\n", name=secret.word)
    api.evaluate(api.train(other.id, features=[x], **other.spec), named["id"])
    ok(api.delete(f"/datasets/{named['id']}"), 204)
    grid = {"C": [1, 2], "class_weight": [{f"{secret.word}a": 2}]}
    body = secret.spec | {"dataset": secret.id, "cv": {"folds": 2, "grid": grid, "outer_folds": 2}}
    key = {"Idempotency-Key": f"{secret.word}j"}
    scored = ok(api.post("/crossval?wait=100", json=body, headers=key))
    weighted = {"type": "nu_svc", "nu": 0.99, "class_weight": {f"{secret.word}a": 50}}
    failed = api.run(secret.id, learner=weighted, **secret.spec | {"cv": None})
    assert (scored["status"], failed["status"]) == ("succeeded", "failed")
    untouched = api.crossval(other.id, **other.spec)
    assert holds(url, secret.word)

    ok(api.delete(f"/datasets/{secret.id}"), 204)
    eventually(lambda: not holds(url, secret.word))
    scored_now, failed_now = api.job(scored["id"]), api.job(failed["id"])
    assert scored_now.pop("erased_at") > scored["finished_at"]
    left, whole = scored_now.pop("result"), scored.pop("result")
    assert scored_now == scored | {"target": None, "dataset_name": None, "warnings": []}
    for name in ("metric", "metrics", "baseline", "verdict"):
        assert left[name] == whole[name]
    assert left["best"] == whole["best"] | {"params": {"C": whole["best"]["params"]["C"]}}
    assert left["nested"]["scores"] == whole["nested"]["scores"]
    assert len(left["candidates"]) == 2
    assert failed_now["error"]["code"] == failed["error"]["code"]
    refused(api.get(f"/jobs/{scored['id']}/predictions"), 409, "no_predictions", "deleted")
    assert api.job(untouched["id"]) == untouched and holds(url, other.word)


@pytest.mark.parametrize("first", ["dataset", "version"])
def test_nothing_is_left_once_both_a_version_and_its_dataset_are_gone(api, url, first):
    secret, other, name = Secret(api), Secret(api), unique_name()
    kept = api.run(other.id, model=name, **other.spec)
    trained = api.run(secret.id, model=name, **secret.spec)
    path = path_of(trained["result"])
    ok(api.post(f"{path}/importance?wait=100", json={"dataset": secret.id}))
    api.evaluate(trained["result"], secret.id)
    ok(api.post(f"{path}/drift", json={"dataset": secret.id}))
    ok(api.patch(path, json={"description": secret.word, "tags": {"about": secret.word}}))
    api.predict(trained["result"], [[9, f"{secret.word}1"]] * 300)
    ok(api.get(f"{path}/drift"))
    ok(api.put(f"/models/{name}/aliases/staging", json={"version": 2, "force": True}))
    ok(api.delete(f"/models/{name}/aliases/staging"), 204)
    paths = {"dataset": f"/datasets/{secret.id}", "version": path}

    ok(api.delete(paths.pop(first)), 204)
    refused(api.get(f"/jobs/{trained['id']}/predictions"), 409, "no_predictions", "deleted")
    if first == "dataset":
        assert api.job(trained["id"]) == trained | {"dataset_name": None}
        assert api.predict(trained["result"], [[1, None]])["predictions"] == [f"{secret.word}b"]
    else:
        listed = ok(api.get("/jobs", params={"model": name}))["items"]
        assert secret.word not in str([job | {"dataset_name": None} for job in listed])
    assert holds(url, secret.word)

    ok(api.delete(*paths.values()), 204)
    eventually(lambda: not holds(url, secret.word))
    assert api.job(kept["id"]) == kept


def test_a_model_takes_with_it_its_jobs_results_and_its_retry_keys(api, url):
    secret, copy = Secret(api), unique_name()
    version = api.train(secret.id, **secret.spec)
    exported = api.get(f"{path_of(version)}/export").content
    key = {"Idempotency-Key": secret.word}
    ok(api.post(f"/models/{copy}/import", content=exported, headers=key), 201)
    ok(api.delete(f"/models/{copy}"), 204)
    assert api.job(version["job"])["result"] == version

    ok(api.delete(f"/datasets/{secret.id}"), 204)
    ok(api.delete(f"/models/{version['model']}"), 204)
    eventually(lambda: not holds(url, secret.word))


def test_predicted_rows_outlive_their_sources_and_take_their_job_with_them(api, url):
    secret = Secret(api)
    name = api.train(secret.id, **secret.spec)["model"]
    ok(api.patch(f"/models/{name}", json={"description": secret.word}))
    body = {"model": name, "dataset": secret.id, "keep": [f"{secret.word}c"]}
    job = ok(api.post("/predictions?wait=100", json=body))
    ok(api.delete(f"/datasets/{secret.id}"), 204)
    assert api.job(job["id"])["result"] == job["result"]
    ok(api.delete(f"/datasets/{job['result']['id']}"), 204)
    assert api.job(job["id"])["result"] is None
    ok(api.delete(f"/models/{name}"), 204)
    eventually(lambda: not holds(url, secret.word))


def test_each_table_follows_a_deletion_or_is_known_not_to_need_to():
    """A new table needs a foreign key that cascades, or a place here."""
    deleted_by_code = {"datasets", "versions", "jobs", "blob_chunks", "search_parts", "aliases"}
    deleted_by_code |= {"alias_moves", "model_annotations", "idempotency_keys"}
    without_values = {"models", "api_keys", "console_sessions", "processes", "removals"}
    without_values |= {"removed_jobs", "events", "subscriptions"}
    others = map(metadata.tables.get, {*metadata.tables} - deleted_by_code - without_values)
    cascades = {t.name: [key.ondelete == "CASCADE" for key in t.foreign_keys] for t in others}
    assert [name for name, keys in cascades.items() if not any(keys)] == []


def test_an_ended_job_can_be_deleted_and_is_still_counted(api, server):
    secret = Secret(api)
    job = api.run(secret.id, **secret.spec)
    n_ended = api.metric("svmd_jobs_ended_total", status="succeeded")
    ok(api.delete(f"/jobs/{job['id']}"), 204)
    refused(api.get(f"/jobs/{job['id']}"), 404, "job_not_found")
    refused(api.delete(f"/jobs/{job['id']}"), 404, "job_not_found")
    assert server.sql(f"SELECT start FROM held_out_predictions WHERE job_id = '{job['id']}'") == []
    assert ok(api.get(path_of(job["result"]))) == job["result"]
    assert api.metric("svmd_jobs_ended_total", status="succeeded") >= n_ended


def add_job(connection, queue, job_id, ended_days_ago=None):
    store.add_job(connection, queue, job_id, Train(), TrainSpec(dataset="d", model="m"), [])
    if ended_days_ago is not None:
        store.cancel_job(connection, job_id)
        finished_at = now() - timedelta(days=ended_days_ago)
        connection.execute(jobs.update().filter_by(id=job_id).values(finished_at=finished_at))


def test_only_ended_jobs_are_removed_by_age_or_on_request(database):
    queue = JobQueue(database)
    with database.write() as connection:
        for job_id, days in {"old": 30.1, "recent": 29.9, "waiting": None}.items():
            add_job(connection, queue, job_id, days)
        connection.execute(jobs.update().values(created_at=now() - timedelta(days=99)))
    remove_old_jobs(database, 30)
    with database.write() as connection:
        assert {job.id for job in connection.execute(jobs.select())} == {"recent", "waiting"}
        assert store.count_by_status(connection) == {"cancelled": 2, "queued": 1}
        with pytest.raises(ProblemError, match="still queued"):
            delete_job(connection, "waiting")


def test_a_job_that_outlives_its_version_keeps_no_result(database):
    spec, lease = ImportanceSpec(dataset="d", model="gone", version=1), Lease("job", 1)
    with database.write() as connection:
        store.add_job(connection, JobQueue(database), "job", MeasureImportance(), spec, [])
        transitions.claim(connection, lease, "host")
        transitions.succeed(connection, lease, {"features": [{"name": "salary"}]}, [])
        job = store.get_job(connection, "job")
    assert (job.status, job.result) == ("succeeded", None) and job.erased_at


def test_the_queue_forgets_all_but_the_leases_of_unfinished_jobs(database):
    queue = JobQueue(database)
    states = {"done": "SUCCESS", "orphan": "PENDING", "running": "PENDING", "waiting": "ENQUEUED"}
    with database.write() as connection:
        for job_id, state in states.items():
            add_job(connection, queue, job_id, 0 if job_id in ("done", "orphan") else None)
            connection.exec_driver_sql(
                f"UPDATE workflow_status SET status = '{state}', started_at_epoch_ms = 1, "
                f"completed_at = 1 WHERE workflow_uuid = '{job_id}.1'"
            )
        transitions.claim(connection, Lease("running", 1), "host")
    queue.forget_ended()
    with database.read() as connection:
        for table in ("workflow_status", "workflow_input"):
            left = connection.exec_driver_sql(f"SELECT workflow_uuid FROM {table}").scalars()
            assert set(left) == {"running.1", "waiting.1"}


def test_room_goes_back_to_the_disk_even_if_the_deleting_process_died(database):
    kept, doomed = os.urandom(MIB), os.urandom(9 * MIB)
    # SQLite moves what follows into the gap. PostgreSQL can only give up the end of a table.
    with database.write() as connection:
        order = [doomed, kept] if database.is_sqlite else [kept, doomed]
        ids = {data: write_blob(connection, data) for data in order}
    before = disk_bytes(database)
    with database.write() as connection:
        discard(connection, ids[doomed])
    reclaim(database)
    assert disk_bytes(database) < before - 8 * MIB
    with database.read() as connection:
        assert read_blob(connection, ids[kept]) == kept
        assert connection.exec_driver_sql("SELECT id FROM removals").all() == []


def test_a_long_reader_puts_off_the_erasure_but_not_the_deletion(tmp_path):
    migrate(url := f"sqlite:///{tmp_path}/svmd.db")
    with closing(Database(url)) as database:
        with database.write() as connection:
            blob = write_blob(connection, b"confidential" * 9999)
        with database.read() as backup:
            assert read_blob(backup, blob)
            with removing(database) as connection:
                discard(connection, blob)
            assert read_blob(backup, blob) and holds(url, "confidential")
        reclaim(database)
        assert not holds(url, "confidential")


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_releases_sqlite_file_sheds_what_was_deleted_and_can_shrink(tmp_path, release):
    release.restore(url := f"sqlite:///{tmp_path}/svmd.db")
    with closing(sqlite3.connect(tmp_path / "svmd.db", isolation_level=None)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF")
        rows = [("deleted", b"confidential" * 400_000), ("doomed", os.urandom(3 * MIB))]
        earlier.executemany("INSERT INTO blob_chunks VALUES (?, 0, ?)", rows)
        earlier.execute("DELETE FROM blob_chunks WHERE blob_id = 'deleted'")
    assert holds(url, "confidential")
    migrate(url)
    assert not holds(url, "confidential")
    with closing(Database(url)) as database:
        reclaim(database)
        before = disk_bytes(database)
        with database.write() as connection:
            discard(connection, "doomed")
        reclaim(database)
        assert disk_bytes(database) < before - 2.9 * MIB


@pytest.mark.parametrize("release", RELEASES, ids=str)
def test_a_releases_cross_validations_keep_their_scores_and_verdicts(tmp_path, release):
    release.restore(url := f"sqlite:///{tmp_path}/svmd.db")
    migrate(url)
    with closing(Database(url)) as database, database.write() as connection:
        scored = jobs.select().filter_by(kind="crossval", status="succeeded")
        before = [store.get_job(connection, job.id) for job in connection.execute(scored).all()]
        assert {job.result.classes is None for job in before} == {True, False}
        for job in before:
            erase_jobs_of_dataset(connection, job.dataset)
            left, whole = store.get_job(connection, job.id).result, job.result
            assert left.classes is None and left.verdict == whole.verdict
            assert [each.scores for each in left.candidates] == [
                each.scores for each in whole.candidates
            ]
