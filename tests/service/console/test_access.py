import pytest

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


def test_keys_scopes_and_limits(start_server):
    server = start_server(admin_key=ADMIN, workers=0, max_body_bytes=100_000)
    with Api(server.url) as admin, Api(server.url) as browser:
        admin.headers["Authorization"] = f"Bearer {ADMIN}"
        train, predict = (
            ok(admin.post("/keys", json={"name": scope, "scope": scope}), 201)
            for scope in ("train", "predict")
        )
        url = f"/console/datasets/{admin.table(x=[1])}"

        def log_in(key, next="/", **headers):
            return browser.post("/console/login", data={"key": key, "next": next}, headers=headers)

        assert Page(browser.get(moved_to(browser.get(url)))).values["next"] == url
        assert moved_to(browser.post(f"{url}/delete")).startswith("/console/login")
        Page(browser.get("/docs"))
        assert "unknown or revoked" in Page(log_in("wrong"), 401).text
        assert "needs the scope train" in Page(log_in(predict["secret"]), 403).text
        assert not browser.cookies

        accepted = log_in(train["secret"], url)
        assert moved_to(accepted) == url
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
        moved_to(browser.post(f"{url}/delete", headers={"Origin": server.url}))
        moved_to(browser.post("/console/logout"))
        assert moved_to(browser.get("/")).startswith("/console/login")
        over_tls = log_in(ADMIN, Origin=server.url.replace("http", "https"))
        assert "Secure" in over_tls.headers["set-cookie"]
