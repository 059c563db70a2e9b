from contextlib import closing

import pytest

from service.access.store import digest_of
from service.console.sessions import find_session
from service.settings import Settings
from service.storage.database import Database
from svmd_core.errors import ProblemError
from tests.service.api import Api, ok
from tests.service.console.pages import Page, moved_to

ADMIN = 'a;key"with\\odd=marks'
CROSS_SITE = (
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Origin": "https://elsewhere.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
)


@pytest.mark.parametrize("headers", CROSS_SITE)
def test_cross_site_posts_are_refused_without_keys(api, headers):
    dataset = api.table(x=[1])
    assert api.post(f"/console/datasets/{dataset}/delete", headers=headers).status_code == 403
    ok(api.get(f"/datasets/{dataset}"))


@pytest.fixture(scope="module")
def keyed(start_module_server):
    return start_module_server(admin_key=ADMIN, workers=0, max_body_bytes=100_000)


def test_keys_scopes_and_limits(keyed):
    with Api(keyed.url) as admin, Api(keyed.url) as browser:
        admin.headers["Authorization"] = f"Bearer {ADMIN}"
        train, predict = (
            ok(admin.post("/keys", json={"name": scope, "scope": scope}), 201)
            for scope in ("train", "predict")
        )
        as_predictor = {"Authorization": f"Bearer {predict['secret']}"}
        url = f"/console/datasets/{admin.table(x=[1])}"

        def log_in(key, next="/", **headers):
            return browser.post("/console/login", data={"key": key, "next": next}, headers=headers)

        linked = f"{url}?row=10&find=a%26b"
        assert Page(browser.get(moved_to(browser.get(linked)))).values["next"] == linked
        assert moved_to(browser.post(f"{url}/delete")).startswith("/console/login")
        Page(browser.get("/docs"))
        assert "unknown or revoked" in Page(log_in("wrong"), 401).text
        assert "needs the scope train" in Page(log_in(predict["secret"]), 403).text
        assert not browser.cookies
        assert "needs the scope train" in Page(browser.get(url, headers=as_predictor), 403).text
        assert "exceeds the limit of 65536" in Page(log_in("k" * 2**16), 413).text

        accepted = log_in(train["secret"], linked)
        assert moved_to(accepted) == linked
        flags = set(accepted.headers["set-cookie"].lower().split("; "))
        assert {"httponly", "samesite=lax"} <= flags and "secure" not in flags
        assert "Delete" not in Page(browser.get(url)).text
        for action in (f"{url}/delete", "/console/models/m/delete", "/console/models/m/aliases"):
            assert "needs the scope admin" in Page(browser.post(action), 403).text
        assert browser.get("/datasets").status_code == 401
        too_large = browser.post("/console/upload", files={"file": ("f.csv", b"1\n" * 100_000)})
        assert "exceeds the limit" in Page(too_large, 413).text
        ok(admin.delete(f"/keys/{train['id']}"), 204)
        assert moved_to(browser.get(url)).startswith("/console/login")

        assert moved_to(log_in(ADMIN, "//elsewhere.example")) == "/"
        for headers in CROSS_SITE:
            Page(browser.post(f"{url}/delete", headers=headers), 403)
            Page(log_in(ADMIN, **headers), 403)
        assert "Delete" in Page(browser.get(url)).text
        moved_to(browser.post(f"{url}/delete", headers={"Origin": keyed.url}))
        over_tls = log_in(ADMIN, Origin=keyed.url.replace("http", "https"))
        assert "Secure" in over_tls.headers["set-cookie"]


def new_session(keyed):
    with Api(keyed.url) as browser:
        return browser.post("/console/login", data={"key": ADMIN}).cookies["svmd_session"]


def visit(keyed, token, method="GET", url="/console/jobs", **headers):
    with Api(keyed.url) as browser:
        return browser.request(method, url, headers={"Cookie": f"svmd_session={token}"} | headers)


def test_the_cookie_is_no_key_and_the_database_holds_neither(keyed):
    token = new_session(keyed)
    Page(visit(keyed, token))
    stored = str(keyed.sql("SELECT * FROM console_sessions"))
    assert token not in stored and digest_of(ADMIN) not in stored
    with Api(keyed.url, token) as program:
        assert program.get("/jobs").status_code == 401
    with Api(keyed.url) as earlier:
        sent = earlier.get("/console/jobs", headers={"Cookie": "svmd_key=k"})
        cleared = earlier.get(moved_to(sent), headers={"Cookie": "svmd_key=k"})
        assert cleared.headers["set-cookie"].startswith('svmd_key=""')


def test_logging_out_ends_that_session_alone(keyed):
    token, other = new_session(keyed), new_session(keyed)
    moved_to(visit(keyed, token, "POST", "/console/logout"))
    assert moved_to(visit(keyed, token)).startswith("/console/login")
    Page(visit(keyed, other))


def test_a_session_expires_and_a_form_then_leads_back_to_its_page(keyed):
    token = new_session(keyed)
    keyed.sql("UPDATE console_sessions SET created_at = '2020-01-01 00:00:00'")
    page = {"Referer": f"{keyed.url}/console/jobs?page=2"}
    refused = visit(keyed, token, "POST", "/console/jobs/job_1/cancel", **page)
    assert moved_to(refused) == "/console/login?next=%2Fconsole%2Fjobs%3Fpage%3D2"
    new_session(keyed)
    assert keyed.sql("SELECT count(*) FROM console_sessions") == [(1,)]


def test_a_new_admin_key_ends_the_sessions_of_the_old(keyed):
    token = new_session(keyed)
    with closing(Database(keyed.settings["database_url"])) as database:
        assert find_session(database, Settings(admin_key=ADMIN), token).scope == "admin"
        for key in ("another", ""):
            with pytest.raises(ProblemError, match="has ended"):
                find_session(database, Settings(admin_key=key), token)
