"""A real server behind a proxy that drops connections, loses answers and says to come back."""

import io
import os
import threading
import time
from email.utils import formatdate

import pytest

from svmd import APIError, Client, TransportError
from tests.svmd.proxy import Fault

DROP, LOSE_ANSWER = Fault(), Fault(forward=True)
CSV = b"x,y\n1,a\n2,b\n"


def named(client, name):
    return [dataset for dataset in client.datasets.list() if dataset.name == name]


@pytest.mark.parametrize("fault", [DROP, *map(Fault, [429, 502, 503, 504])], ids=str)
def test_a_read_outlasts_passing_failures(proxy, proxied, penguins, fault):
    proxy.script += [fault, fault]
    assert proxied.datasets.get(penguins) == penguins
    assert len(proxy.seen) == 3


def opened_midway():
    file = io.BytesIO(b"not this\n" + CSV)
    file.readline()
    return file


def piped():
    reading, writing = os.pipe()
    os.write(writing, CSV)
    os.close(writing)
    return os.fdopen(reading, "rb")


@pytest.mark.parametrize("source", [opened_midway, piped])
def test_an_upload_whose_answer_is_lost_is_stored_once(client, proxy, proxied, name, source):
    proxy.script += [DROP, LOSE_ANSWER, Fault(504, forward=True)]
    with source() as file:
        dataset = proxied.datasets.upload(file, name=name)
    assert [seen.body for seen in proxy.seen] == [CSV] * 4
    assert named(client, name) == [dataset]


def test_two_calls_with_the_same_rows_make_two_datasets(client, proxy, proxied, name):
    proxy.script += [LOSE_ANSWER]
    for _ in range(2):
        proxied.datasets.create([{"x": 1}], name=name)
    assert len(named(client, name)) == 2


def test_training_and_importing_make_one_version_each(client, proxy, proxied, penguins, name):
    proxy.script += [LOSE_ANSWER, None, Fault(502), DROP]
    version = proxied.train(penguins, model=name, target="species")
    assert [job.id for job in client.jobs.list(model=name)] == [version.job]
    proxy.script += [LOSE_ANSWER]
    assert proxied.models.import_(name, client.models.export(name)).version == 2
    assert client.models.get(name).n_versions == 2


@pytest.mark.parametrize("fault", [LOSE_ANSWER, Fault(503, forward=True)], ids=str)
def test_a_deletion_of_the_latest_is_not_repeated(client, proxy, proxied, birds, name, fault):
    for file in [client.models.export(birds)] * 2:
        client.models.import_(name, file)
    proxy.script += [fault]
    with pytest.raises((TransportError, APIError)):
        proxied.models.delete_version(name, "latest")
    assert [version.version for version in client.models.versions(name)] == [1]


@pytest.mark.parametrize(
    "call", [lambda c: c.keys.create(scope="none"), lambda c: c.models.set_alias("m", "a", 1)]
)
def test_what_is_unsafe_is_repeated_only_if_it_was_turned_away(proxy, proxied, call):
    proxy.script += [Fault(429), Fault(502)]
    with pytest.raises(APIError) as failed:
        call(proxied)
    assert (failed.value.status, failed.value.code, len(proxy.seen)) == (502, None, 2)


@pytest.mark.parametrize("status", [400, 401, 500])
def test_lasting_failures_are_not_repeated(proxy, proxied, status):
    proxy.script += [Fault(status)]
    with pytest.raises(APIError):
        proxied.metrics()
    assert len(proxy.seen) == 1


@pytest.mark.parametrize("retries", [0, 2])
def test_retries_are_bounded(proxy, proxied, retries):
    proxy.script += [Fault(503, headers={"Retry-After": "soon"})] * 9
    with Client(proxy.url, retries=retries) as client, pytest.raises(APIError, match="503"):
        client.metrics()
    assert len(proxy.seen) == retries + 1


def test_retry_after_is_waited_for(proxy, proxied):
    proxy.script += [Fault(429, headers={"Retry-After": "1"})]
    proxied.metrics()
    assert proxy.seen[1].at - proxy.seen[0].at >= 1


@pytest.mark.parametrize("as_date", [False, True])
def test_a_distant_retry_after_is_left_to_the_caller(proxy, proxied, as_date):
    header = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    proxy.script += [Fault(503, headers={"Retry-After": header})]
    with pytest.raises(APIError) as failed:
        proxied.metrics()
    assert failed.value.retry_after == pytest.approx(3600, abs=60)
    assert len(proxy.seen) == 1


def test_no_retry_outlasts_the_timeout_of_a_wait_or_hides_ill_health(proxy, proxied):
    proxy.script += [Fault(503, headers={"Retry-After": "30"}), Fault(503)]
    with pytest.raises(APIError, match="503"):
        proxied.jobs.wait("job_any", timeout=5)
    assert not proxied.is_ready()
    assert len(proxy.seen) == 2


def test_a_restart_is_waited_for_but_a_server_never_seen_is_not(proxy, proxied, monkeypatch):
    pauses = []

    def pause(seconds, sleep=time.sleep):
        if threading.current_thread() is not threading.main_thread():
            return sleep(seconds)
        pauses.append(seconds)
        return proxy.start() if len(pauses) == 2 else None

    proxied.metrics()
    proxy.stop()
    monkeypatch.setattr(time, "sleep", pause)
    with Client(proxy.url) as stranger, pytest.raises(TransportError, match="Cannot reach"):
        stranger.metrics()
    assert pauses == []
    assert "svmd_" in proxied.metrics()
    assert len(pauses) == 2
