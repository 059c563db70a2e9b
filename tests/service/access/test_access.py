"""Keys and scopes, and the guard of a server that has none."""

import hashlib
import re
import socket

import pytest

from service.errors import StartupError
from service.runtime.server import serve
from service.settings import Settings
from tests.service.api import Api, bearer, ok, refused

OPEN = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
FOR_PREDICTORS = {"POST /predict", "GET /metrics", "GET /models/{name}/versions/{version}"}
FOR_ADMINS = {
    "PUT /models/{name}/aliases/{alias}",
    "DELETE /models/{name}/aliases/{alias}",
    "POST /models/{name}/aliases/{alias}/rollback",
    "DELETE /models/{name}",
    "DELETE /models/{name}/versions/{version}",
    "DELETE /datasets/{id}",
    "DELETE /jobs/{id}",
    "POST /keys",
    "GET /keys",
    "DELETE /keys/{id}",
}


@pytest.fixture(scope="module")
def keyed(start_module_server):
    """A server that was started without keys, and has been given its first."""
    server = start_module_server(workers=1)
    with Api(server.url) as anyone:
        server.admin = ok(anyone.post("/keys", json={"scope": "admin"}), 201)["secret"]
    return server


@pytest.fixture(scope="module")
def admin(keyed):
    with Api(keyed.url, keyed.admin) as client:
        yield client


@pytest.fixture
def anyone(keyed, connect):
    return connect(keyed)


def new_key(admin, scope):
    return ok(admin.post("/keys", json={"scope": scope}), 201)


def test_every_route_needs_the_scope_in_the_manual(admin, anyone):
    keys = {scope: new_key(admin, scope)["secret"] for scope in ("predict", "train", "admin")}
    for path, operations in ok(anyone.get("/openapi.json"))["paths"].items():
        for method in map(str.upper, operations):
            url = re.sub(r"{\w+}", "absent", path)
            statuses = [
                anyone.request(method, url, headers=key and bearer(key)).status_code
                for key in (None, *keys.values())
            ]
            if path in OPEN:
                expected = []
            elif f"{method} {path}" in FOR_PREDICTORS or path.startswith("/v2"):
                expected = [401]
            else:
                expected = [401, 403, 403] if f"{method} {path}" in FOR_ADMINS else [401, 403]
            assert [s for s in statuses if s in (401, 403)] == expected, (method, path, statuses)
            assert statuses[: len(expected)] == expected


def test_a_predict_key_reads_no_stored_rows(admin, anyone):
    version = admin.train(admin.table(x=[0, 1], y="ab"))
    anyone.headers.update(bearer(new_key(admin, "predict")["secret"]))
    assert anyone.predict(version, [[1]])["predictions"] == ["b"]
    refused(anyone.ask(version, dataset=version["dataset"]), 403, "insufficient_scope", "train")


def test_refusals_say_how_to_send_a_key(anyone):
    response = anyone.get("/models")
    refused(response, 401, "unauthenticated", "Authorization: Bearer")
    assert response.headers["www-authenticate"] == "Bearer"
    refused(anyone.get("/models", headers=bearer("svmd_wrong")), 401, "unauthenticated", "unknown")
    assert anyone.get("/models", headers={"Authorization": b"Bearer \xff"}).status_code == 401
    assert anyone.get("/v2").json().keys() == {"error"}
    assert anyone.get("/docs").status_code == 200


def test_only_a_hash_is_stored_and_the_secret_is_shown_once(keyed, admin):
    operation = ok(admin.get("/openapi.json"))["paths"]["/keys"]["post"]
    (example,) = operation["requestBody"]["content"]["application/json"]["examples"].values()
    create = {"json": example["value"], "headers": {"Idempotency-Key": "once"}}
    key = ok(admin.post("/keys", **create), 201)
    secret = key.pop("secret")
    assert ok(admin.post("/keys", **create), 201) == key == ok(admin.get("/keys"))["items"][0]
    stored = repr(keyed.sql("SELECT * FROM api_keys"))
    assert secret not in stored and hashlib.sha256(secret.encode()).hexdigest() in stored
    assert secret not in admin.delete(f"/keys/{secret}").text + keyed.log


def test_with_keys_any_host_name_will_do(admin):
    ok(admin.get("/models", headers={"Host": "svmd.example.org", "Origin": "https://example.org"}))


def test_revoking_the_last_key_leaves_the_server_shut(admin, anyone):
    for key in ok(admin.get("/keys"))["items"]:  # The caller's own is the oldest, so the last.
        ok(admin.delete(f"/keys/{key['id']}"), 204)
    refused(admin.get("/models"), 401, "unauthenticated", "revoked")
    refused(anyone.get("/models"), 401, "unauthenticated")


@pytest.mark.parametrize(
    ("header", "value", "allowed"),
    [
        ("Host", "localhost:{port}", True),
        ("Host", "[::1]:{port}", True),
        ("Host", "rebound.example:{port}", False),
        ("Host", "127.0.0.1.example", False),
        ("Host", "localhost:port", False),
        ("Origin", "http://127.0.0.1:{port}", True),
        ("Origin", "http://localhost:{port}", True),
        ("Origin", "http://localhost:1", False),
        ("Origin", "https://example.org", False),
        ("Origin", "null", False),
    ],
)
def test_without_keys_only_local_callers_are_answered(api, header, value, allowed):
    headers = {header: value.format(port=api.base_url.port)}
    for response in api.get("/models", headers=headers), api.post("/predict", headers=headers):
        if allowed:
            assert response.status_code != 403
        else:
            refused(response, 403, "foreign_request", header)


def test_without_keys_only_loopback_is_listened_on(new_database, monkeypatch):
    monkeypatch.setattr(socket.socket, "listen", lambda *_: pytest.fail("It listened."))
    with pytest.raises(StartupError, match=r"SVMD_ADMIN_KEY.*--no-auth"):
        serve(Settings(host="0.0.0.0", port=0, database_url=new_database()))
