"""HEAD, Allow and redirects, directly and behind nginx."""

import re

import httpx
import pytest
from typer.testing import CliRunner

import svmd
from service.errors import StartupError
from service.runtime.app import create_app
from service.runtime.conventions import under_root_path
from service.settings import Settings
from svmd import cli
from tests.nginx import Nginx
from tests.service.api import bearer, ok, path_of, refused, unique_name

KEY = "the-admin-key"
PREFIX = "/ml/svmd"
TABLE = b"x,y\n0,low\n1,low\n8,high\n9,high\n"


def test_head_is_get_without_the_body(api):
    dataset = api.upload(TABLE)["id"]
    version = path_of(api.train(dataset))
    paths = ["/health/live", "/openapi.json", "/docs", "/console/static/icon.svg", "/nothing"]
    paths += [version, f"{version}/export?format=svmd", f"/datasets/{dataset}/export?format=csv"]
    counted = {"method": "HEAD", "route": "/health/live", "status": "200"}
    before = api.metric("svmd_http_requests_total", **counted)
    for path in paths:
        # On one connection, where a stray body would spoil the next reply.
        head, get = api.head(path), api.get(path)
        assert (head.status_code, head.content) == (get.status_code, b"") and get.content
        for name in ("content-type", "content-length", "content-disposition"):
            assert head.headers.get(name) == get.headers.get(name), path
    assert api.metric("svmd_http_requests_total", **counted) == before + 1
    assert api.head("/predict").status_code == 405


def test_allow_has_every_method_of_the_openapi_document(api):
    documented = {
        re.compile(re.sub(r"\{\w+\}", "[^/]+", path)): (path, {name.upper() for name in methods})
        for path, methods in ok(api.get("/openapi.json"))["paths"].items()
    }
    for template, _ in documented.values():
        path = re.sub(r"\{\w+\}", "1", template)
        methods = set().union(*(m for regex, (_, m) in documented.items() if regex.fullmatch(path)))
        reply = api.request("TRACE", path)
        assert reply.status_code == 405
        allowed = set(reply.headers["allow"].split(", "))
        assert allowed == (methods | {"HEAD"} if "GET" in methods else methods), path
    assert api.put("/datasets").headers["allow"] == "GET, HEAD, POST"


@pytest.fixture(scope="module")
def prefixed(start_module_server):
    return start_module_server(workers=1, admin_key=KEY, root_path=f"{PREFIX}/")


@pytest.fixture(params=["no prefix", "prefix stripped", "prefix passed on"])
def proxy(request, tmp_path):
    if request.param == "no prefix":
        nginx = Nginx(tmp_path, request.getfixturevalue("server").url)
    else:
        url = request.getfixturevalue("prefixed").url
        nginx = Nginx(tmp_path, url, PREFIX, strips_prefix=request.param == "prefix stripped")
    with nginx:
        yield nginx


@pytest.mark.usefixtures("new_database")
def test_every_address_leads_back_through_the_proxy(proxy):
    options = {"verify": proxy.trust, "trust_env": False, "timeout": 120}
    with httpx.Client(base_url=proxy.url, headers=bearer(KEY), **options) as api:
        redirected = api.get("/models/?limit=1", follow_redirects=True)
        assert (redirected.status_code, redirected.url) == (200, f"{proxy.url}/models?limit=1")
        assert api.get("/console", follow_redirects=True).url == f"{proxy.url}/"

        # Larger than nginx takes by default.
        created = api.post("/datasets", content=TABLE + b"5,middling\n" * 100_000)
        location = created.url.join(created.headers["location"])
        assert ok(api.get(location))["id"] == ok(created, 201)["id"]

        [server] = ok(api.get("/openapi.json")).get("servers", [{"url": ""}])
        assert api.head(created.url.join(f"{server['url']}/health/ready")).status_code == 200
        assert api.get("/console/static/icon.svg").status_code == 200
        assert list(api.get("/v2/models/absent").json()) == ["error"]


@pytest.mark.usefixtures("new_database")
def test_the_client_trains_and_predicts_through_the_proxy(proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.certificate))
    rows = [{"x": x, "y": "low" if x < 5 else "high"} for x in (0, 1, 8, 9)]
    with svmd.Client(proxy.url, key=KEY) as client:
        client.train(client.datasets.upload(rows), model=(name := unique_name()), target="y")
        assert client.predict(name, [{"x": 0}, {"x": 9}]).predictions == ["low", "high"]


def test_a_prefix_opens_no_route_and_ends_at_a_slash(prefixed, connect):
    api = connect(prefixed)
    assert api.head(f"{PREFIX}/models").status_code == api.head("/models").status_code == 401
    refused(api.post(f"{PREFIX}/predict", json={}), 401, "unauthenticated")
    refused(api.get(f"{PREFIX}health/live"), 404, "route_not_found")


def test_a_prefix_that_could_be_a_route_is_refused():
    app = create_app([])
    with pytest.raises(StartupError, match="cannot start with /models"):
        under_root_path("/models/svm", app, app)


@pytest.mark.parametrize("path", ["/a b", "/a/../b", "https://example.com/svmd", "/a//b", '/"'])
def test_a_prefix_is_a_plain_path(path):
    with pytest.raises(ValueError, match="root_path"):
        Settings(root_path=path)


def test_the_port_variable_of_a_kubernetes_service_is_passed_over(monkeypatch):
    monkeypatch.setenv("SVMD_PORT", "tcp://10.96.0.7:80")
    assert (Settings().port, Settings(port=9000).port) == (8000, 9000)
    ports = []
    monkeypatch.setattr("service.runtime.server.serve", lambda given: ports.append(given.port))
    for flags in ([], ["--port", "9000"]):
        assert CliRunner().invoke(cli.app, ["serve", *flags]).exit_code == 0
    assert ports == [8000, 9000]
