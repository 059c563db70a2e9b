"""The console as people use it, in Chromium, against a server with keys on."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import ROOT, Server
from tests.service.api import Api, ok
from tests.service.console.pages import clouds, page_of

pytestmark = pytest.mark.slow

KEY = "the-admin-key"
PENGUINS = ROOT / "service" / "demo" / "penguins.csv"
PATIENCE_MS = 120_000
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def chromium():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        yield it


@pytest.fixture(scope="module")
def keyed(chromium, tmp_path_factory, new_database):
    directory = tmp_path_factory.mktemp("server")
    server = Server(directory, database_url=new_database(), admin_key=KEY, workers=1)
    try:
        with Api(server.start().url) as api:
            api.headers["Authorization"] = f"Bearer {KEY}"
            yield api
    finally:
        server.stop()
    assert "Traceback" not in server.log, server.log


@pytest.fixture
def open_page(chromium, keyed):
    """Opens pages, and fails on a script error, a policy violation or a request to elsewhere."""
    origin, contexts, faults = str(keyed.base_url), [], []

    def open_page(url, *, log_in=True, **options):
        contexts.append(chromium.new_context(base_url=origin, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        page.goto(url)
        if log_in:
            page.get_by_label("Key").fill(KEY)
            page.keyboard.press("Enter")
            expect(button(page, "Log out")).to_be_visible()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(page, control):
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("node => node === document.activeElement"):
            return
    pytest.fail("The keyboard never reaches it")


def test_from_a_dropped_file_to_a_curl_line(open_page):
    page = open_page("/", permissions=["clipboard-read", "clipboard-write"])
    german = (
        PENGUINS.read_text().replace(",", ";").replace(".", ",").replace("Dream", "L'Île $HOME")
    )
    page.evaluate(DROP, ["Pinguine.csv", german])
    expect(page.get_by_text("Semicolon")).to_be_visible()
    page.get_by_label("Column to predict").select_option(label="species")
    page.get_by_label("Leave out year").check()
    button(page, "Train").click()

    expect(page.get_by_role("heading", name="Better than guessing", exact=True)).to_be_visible()
    assert float(page.locator(".figure").inner_text().rstrip("%")) > 97
    counts = page.get_by_label("Confusion matrix").locator("td:not(:first-child)")
    assert sum(map(int, counts.all_inner_texts())) == 344
    expect(page.get_by_role("img", name="kernel features")).to_be_visible()
    expect(page.get_by_role("img", name="The search's scores")).to_be_visible()
    page.get_by_text("Export…").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="For another svmd server").click()
    assert download.value.suggested_filename == "pinguine-1.svmd"

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("island").select_option(label="L'Île $HOME")
    page.get_by_label("bill_length_mm").fill("52")
    button(page, "Predict").click()
    expect(page.locator(".figure")).to_have_text("Chinstrap")
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    line = page.evaluate("navigator.clipboard.readText()")
    assert KEY not in line and KEY not in page.evaluate("document.cookie")
    environment = {"PATH": os.environ["PATH"], "SVMD_KEY": KEY}
    reply = json.loads(subprocess.check_output(["sh", "-c", line], env=environment))
    assert (reply["predictions"], reply["warnings"]) == (["Chinstrap"], [])

    button(page, "Log out").click()
    expect(page.get_by_label("Key")).to_be_visible()


def test_watching_and_cancelling_by_keyboard(open_page, keyed):
    random = np.random.default_rng(0)
    noise = keyed.matrix(random.normal(size=(90_000, 5)), random.integers(2, size=90_000))
    page = open_page(f"/console/datasets/{noise}")
    tab_to(page, page.get_by_label("Column to predict"))
    page.keyboard.type("y")
    tab_to(page, button(page, "Train"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Running")
    expect(page.locator(".percent")).not_to_have_text(page.locator(".percent").inner_text())
    tab_to(page, button(page, "Cancel"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("The job was stopped")).to_be_visible()
    assert keyed.job(re.search(r"job_\w+", page.url)[0])["status"] == "cancelled"


def test_everything_works_without_the_script(open_page, keyed):
    page = open_page("/", java_script_enabled=False)
    content = b"x,kind\n" + b"1,low\n2,low\n8,high\n9,high\n" * 3
    file = {"name": "plain.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("[type=file]").set_input_files(file)
    button(page, "Upload").click()
    page.get_by_label("Column to predict").select_option(label="kind")
    button(page, "Train").click()
    expect(page.locator(".figure")).to_have_text("100%")

    keyed.train(ok(keyed.get("/models/plain/versions/1"))["dataset"], model="plain", target="kind")
    page.get_by_role("link", name="Versions").click()
    button(page, "Promote v2").click()
    expect(page.get_by_text("In production")).to_be_visible()
    button(page, "Roll back to v1").click()
    expect(button(page, "Promote v2")).to_be_visible()
    assert ok(keyed.get("/models/plain"))["aliases"] == {"production": 1}


def test_no_page_is_wider_than_a_phone(open_page, keyed):
    x, y = clouds(n_classes=3)
    dataset = keyed.table(**{"w" * 200: x[:, 0]}, b=x[:, 1], y=[f"{n}" + "m" * 90 for n in y])
    version = keyed.train(dataset, model="n" * 64, cv={"grid": {"C": [1, 2], "gamma": [1, 2]}})
    own = [page_of(version) + tab for tab in ("", "/try", "/diagnostics")]
    others = ["datasets", "jobs", "models", "upload?options", "import", f"datasets/{dataset}"]
    others += [f"jobs/{version['job']}", f"models/{version['model']}/versions"]
    page = open_page("/", viewport={"width": 360, "height": 740})
    for url in ["/", *own, *(f"/console/{other}" for other in others)]:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url


def test_the_api_reference_works_offline_and_without_a_key(open_page):
    page = open_page("/docs", log_in=False)
    expect(page.get_by_text("OAS 3.1")).to_be_visible()
    page.locator("#operations-jobs-train .opblock-summary-control").click()
    expect(page.locator("#operations-jobs-train")).to_contain_text("ds_REPLACE_ME")
    ready = page.locator(".opblock", has=page.locator('[data-path="/health/ready"]'))
    ready.locator(".opblock-summary-control").click()
    button(ready, "Try it out").click()
    button(ready, "Execute").click()
    expect(ready.locator(".live-responses-table")).to_contain_text('"status": "ok"')
