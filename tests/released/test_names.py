"""A release's Python names, commands, flags and variables are all still there."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import svmd
from service.settings import Settings
from tests.released import surface
from tests.released.compare import name_differences
from tests.released.releases import RELEASES

each_release = pytest.mark.parametrize("release", RELEASES, ids=str)
RAISED_LIMITS = {"SVMD_MAX_COLUMNS": 100_000}
OTHER_TEXTS = {
    "SVMD_HOST": "localhost",
    "SVMD_DATABASE_URL": "sqlite:///other.db",
    "SVMD_ADMIN_KEY": "secret",
    "SVMD_LOG_FORMAT": "json",
    "SVMD_LOG_LEVEL": "debug",
}


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SVMD_")]:
        monkeypatch.delenv(name)


def test_a_release_is_recorded():
    assert RELEASES


@each_release
def test_python_names_keep_their_signatures(release):
    differences = name_differences(release.read("names")["python"], surface.python_names())
    assert not differences, "\n".join(differences)


@each_release
def test_commands_keep_their_flags(release):
    differences = name_differences(release.read("names")["commands"], surface.commands())
    assert not differences, "\n".join(differences)


@each_release
def test_variables_keep_their_defaults_and_are_read(release, monkeypatch):
    for variable, default in release.read("names")["variables"].items():
        field = variable.removeprefix("SVMD_").lower()
        assert getattr(Settings(), field) == RAISED_LIMITS.get(variable, default), variable
        other = OTHER_TEXTS.get(variable) or (
            not default if isinstance(default, bool) else default + 1
        )
        with monkeypatch.context() as patch:
            patch.setenv(variable, str(other))
            assert getattr(Settings(), field) == other, variable


def test_the_client_reads_its_address_and_key_from_variables(monkeypatch):
    with svmd.Client() as client:
        assert client.url == "http://127.0.0.1:8000"

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(str(self.headers["Authorization"]).encode())

    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("SVMD_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SVMD_KEY", "secret")
        with svmd.Client(retries=0) as client:
            assert client.metrics() == "Bearer secret"


def test_errors_keep_their_attributes():
    error = svmd.APIError(429, "queue_full", "Wait.", "abc", 5.0)
    assert (error.status, error.code, error.detail) == (429, "queue_full", "Wait.")
    assert (error.request_id, error.retry_after) == ("abc", 5.0)
    job = svmd.results.Job.model_construct(id="job_1")
    assert svmd.JobError(job).job is svmd.WaitTimeoutError(job).job is job
