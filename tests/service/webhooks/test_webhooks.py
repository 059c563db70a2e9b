"""Events reach a receiver on loopback, which checks them with the standard's own package."""

import base64
import os
import signal
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from pydantic import ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from service.runtime.migration import migrate
from service.settings import Settings
from service.storage.database import Database
from service.storage.events import count_events, record_event
from service.storage.tables import now, subscriptions
from service.webhooks import outbox, sending
from tests.service.api import eventually, ok, refused


def new_secret():
    return f"whsec_{base64.b64encode(os.urandom(32)).decode()}"


SECRET = "whsec_" + "A1b2" * 8


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn and then with 204, but only while `awake` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.statuses, self.awake = [], [], Event()
        self.awake.set()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"

    @property
    def events(self):
        """By id, as a receiver would drop repeats."""
        verify = Webhook(SECRET).verify
        return {headers["webhook-id"]: verify(body, headers) for body, headers in self.calls[:]}

    def data_of(self, type_):
        return [event["data"] for _, event in sorted(self.events.items()) if event["type"] == type_]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append((body, dict(self.headers)))
        self.server.awake.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        Thread(target=receiver.serve_forever, args=(0.02,)).start()
        yield receiver
        receiver.awake.set()
        receiver.shutdown()


@pytest.fixture
def database(new_database):
    url = new_database()
    migrate(url)
    with closing(Database(url)) as database:
        outbox.subscribe(database)
        yield database


def record(database, **data):
    with database.write() as connection:
        record_event(connection, "alias.moved", **data)


def n_waiting(database):
    with database.read() as connection:
        return count_events(connection)


def sending_to(receiver, database, secret=SECRET):
    return sending.sending(database, Settings(webhook_url=receiver.url, webhook_secret=secret))


@pytest.mark.slow
def test_a_hanging_receiver_delays_nothing_and_misses_nothing_across_a_kill(
    receiver, start_server, connect
):
    receiver.awake.clear()
    server = start_server(webhook_url=receiver.url, webhook_secret=SECRET, workers=1)
    api = connect(server)
    dataset = api.table(x=range(200), y="a" * 100 + "b" * 100)
    trained = api.run(dataset, model="m")
    failed = api.run(dataset, learner={"type": "nu_svc", "nu": 0.99, "class_weight": {"a": 50}})
    refused(api.put("/models/m/aliases/production", json={"version": 9}), 404, "version_not_found")
    ok(api.put("/models/m/aliases/production", json={"version": 1}))
    assert api.predict(trained["result"], [[0]])["predictions"] == ["a"]
    eventually(lambda: len(receiver.events) == 4)
    assert api.metric("svmd_events_waiting") == 4

    server.stop(signal.SIGKILL)
    unanswered, receiver.calls = receiver.events, []
    receiver.awake.set()
    server.sql("UPDATE events SET due_at = created_at")  # Spares the wait for the claims to lapse.
    server.settings |= {"workers": 0, "job_retention_days": 1e-9}
    api = connect(server.start())
    eventually(lambda: api.metric("svmd_events_waiting") == 0)
    assert receiver.events == unanswered

    cancelled = ok(api.submit(dataset), 202)
    ok(api.post(f"/jobs/{cancelled['id']}/cancel"))
    api.post(f"/jobs/{cancelled['id']}/cancel")
    eventually(lambda: api.metric("svmd_events_waiting") == 0)
    eventually(lambda: ok(api.get("/jobs"))["items"] == [])
    assert [
        (data["job"], data["status"], data["version"], data["error"])
        for data in receiver.data_of("job.ended")
    ] == [
        (trained["id"], "succeeded", 1, None),
        (failed["id"], "failed", None, failed["error"]["code"]),
        (cancelled["id"], "cancelled", None, None),
    ]
    created = {"model": "m", "version": 1, "job": trained["id"], "dataset": dataset}
    assert receiver.data_of("version.created") == [created]
    moved = {"model": "m", "alias": "production", "version": 1, "previous": None}
    assert receiver.data_of("alias.moved") == [moved]
    assert SECRET not in server.log and "/hook" not in server.log


def test_an_event_is_sent_again_until_it_is_taken_and_each_secret_signs_it(
    database, receiver, monkeypatch
):
    asked = []
    monkeypatch.setattr(outbox, "pause_after", lambda attempts, _: asked.append(attempts) or 0)
    receiver.statuses, following = [500, 307, 410], new_secret()
    record(database, model="größe")
    with sending_to(receiver, database, f"{following} {SECRET}"):
        eventually(lambda: n_waiting(database) == 0)
    assert (len(receiver.calls), asked) == (4, [1, 2, 3])
    assert receiver.data_of("alias.moved") == [{"model": "größe"}]
    assert Webhook(following).verify(*receiver.calls[0])["type"] == "alias.moved"
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(*receiver.calls[0])


def test_a_silent_receiver_times_out_and_a_stop_hands_events_back(database, receiver, monkeypatch):
    receiver.awake.clear()
    record(database)
    with sending_to(receiver, database):
        eventually(lambda: receiver.calls)
        assert outbox.claim(database, 1, 0) == []
    assert eventually(lambda: outbox.claim(database, 1, 0), seconds=10)[0].attempts == 2

    monkeypatch.setattr(sending, "_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(outbox, "pause_after", lambda *_: 0)
    with sending_to(receiver, database):
        eventually(lambda: len(receiver.calls) >= 3, seconds=10)


def test_an_event_rolls_back_with_its_change_and_needs_a_subscriber(database):
    with pytest.raises(InterruptedError), database.write() as connection:
        record_event(connection, "job.ended")
        raise InterruptedError
    record(database)
    outbox.drop_if_abandoned(database)
    assert n_waiting(database) == 1

    with database.write() as connection:
        connection.execute(subscriptions.update().values(renewed_at=now() - timedelta(days=8)))
    outbox.drop_if_abandoned(database)
    record(database)
    assert n_waiting(database) == 0


def test_pauses_double_up_to_a_limit_and_an_event_is_given_up_after_a_week(database):
    for attempts, asked, least in [
        (1, 0, 1),
        (4, 0, 8),
        (1, 60, 60),
        (999, 0, 900),
        (1, 9**999, 900),
    ]:
        assert least <= outbox.pause_after(attempts, asked) <= 1.25 * least
    record(database)
    (event,) = outbox.claim(database, 9, 0)
    outbox.retry_or_give_up(database, event, 60)
    assert (n_waiting(database), outbox.claim(database, 9, 0)) == (1, [])
    outbox.retry_or_give_up(database, replace(event, created_at=now() - timedelta(days=8)), 0)
    assert n_waiting(database) == 0


@pytest.mark.parametrize(
    ("url", "secret", "field", "message"),
    [
        ("127.0.0.1/hook", SECRET, "webhook_url", "valid URL"),
        ("ftp://127.0.0.1/hook", SECRET, "webhook_url", "'http' or 'https'"),
        ("http://127.0.0.1/hook", None, "webhook_secret", "needs a secret"),
        ("http://127.0.0.1/hook", "whsec_", "webhook_secret", "not base64"),
        ("http://127.0.0.1/hook", "pass-word!", "webhook_secret", "not base64"),
    ],
)
def test_a_bad_setting_is_named(url, secret, field, message):
    with pytest.raises(ValidationError) as refusal:
        Settings(webhook_url=url, **{"webhook_secret": secret} if secret else {})
    (error,) = refusal.value.errors()
    assert error["loc"] == (field,) and message in error["msg"]
