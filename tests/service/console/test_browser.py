"""The console in Chromium and Firefox, with keys on, behind nginx with TLS and a path prefix."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64decode, b64encode
from hashlib import sha256

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import ROOT
from tests.nginx import Nginx
from tests.service.api import Api, eventually, ok
from tests.service.console.firefox import ENTER, RIGHT, Firefox
from tests.service.console.pages import clouds, page_of

pytestmark = pytest.mark.slow

KEY = "the-admin-key"
PREFIX = "/ml/svmd"
PENGUINS = ROOT / "service" / "demo" / "penguins.csv"
PATIENCE_MS = 120_000
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
SMALL = b"x,note,kind\n" + b"".join(
    b"%d,%c,%s\n" % (n % 5 + 3 * (n % 2), b"pqr"[n % 3], (b"low", b"high")[n % 2])
    for n in range(40)
)

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def chromium(proxy):
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    # Chromium caches nothing from a host whose certificate it merely overlooks, so trust its key.
    pem = subprocess.check_output(
        ["openssl", "x509", "-pubkey", "-noout", "-in", proxy.certificate]
    )
    digest = b64encode(sha256(b64decode(b"".join(pem.splitlines()[1:-1]))).digest()).decode()
    options = {
        "executable_path": program,
        "args": [f"--ignore-certificate-errors-spki-list={digest}"],
    }
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser


@pytest.fixture(scope="module")
def keyed(start_module_server):
    with Api(start_module_server(admin_key=KEY, workers=1, root_path=PREFIX).url, KEY) as api:
        yield api


@pytest.fixture(scope="module")
def proxy(keyed, tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx"), str(keyed.base_url), PREFIX) as nginx:
        yield nginx


@pytest.fixture
def open_page(chromium, proxy):
    """Opens pages, and fails on a script error, a policy violation or a request to elsewhere."""
    contexts, faults = [], []

    def open_page(url, *, log_in=True, **options):
        contexts.append(chromium.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(proxy.url) or faults.append(sent.url))
        page.goto(proxy.url + url)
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


def tab(page, name):
    page.get_by_role("navigation", name="Model").get_by_role("link", name=name).click()


def tab_to(page, control):
    for _ in range(40):
        page.keyboard.press("Tab")
        if control.evaluate("node => node === document.activeElement"):
            return
    pytest.fail("The keyboard never reaches it")


def test_from_a_dropped_file_to_a_curl_line(open_page, keyed, proxy):
    page = open_page("/", permissions=["clipboard-read", "clipboard-write"])
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == (PREFIX, True, True)
    german = (
        PENGUINS.read_text().replace(",", ";").replace(".", ",").replace("Dream", "L'Île $HOME")
    )
    page.evaluate(DROP, ["Pinguine.csv", german])
    expect(page.get_by_text("Semicolon")).to_be_visible()
    page.get_by_label("Column to predict").select_option(label="species")
    button(page, "Later rows").click()
    expect(page.get_by_text("Rows 11 to 20")).to_be_visible()
    with page.expect_response(lambda reply: reply.status == 204):
        page.get_by_label("Leave out year").check()
    page.go_back()
    expect(page.get_by_text("Rows 1 to 10")).to_be_visible()
    expect(page.get_by_text("Left out: year.")).to_be_visible()
    button(page, "Train").dblclick()

    expect(page.get_by_role("heading", name="Better than guessing", exact=True)).to_be_visible()
    [job] = ok(keyed.get("/jobs?model=pinguine"))["items"]
    assert "year" not in [feature["name"] for feature in job["result"]["features"]]
    assert float(page.locator(".figure").inner_text().rstrip("%")) > 97
    counts = page.get_by_label("Confusion matrix").locator("td:not(:first-child)")
    assert sum(map(int, counts.all_inner_texts())) == 344
    page.get_by_text("Export…").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="For ONNX Runtime").click()
    assert download.value.suggested_filename == "pinguine-1.onnx"

    tab(page, "Try it")
    for length, species in (("38", "Adelie"), ("55", "Chinstrap")):
        page.get_by_label("island", exact=False).first.select_option(label="L'Île $HOME")
        page.get_by_label("bill_length_mm").fill(length)
        button(page, "Predict").click()
        expect(page.locator(".figure")).to_have_text(species)
    page.go_back()
    expect(page.get_by_text("The answer appears here")).to_be_visible()
    expect(page.get_by_label("bill_length_mm")).to_have_value("55")
    button(page, "Predict").click()
    expect(page.locator(".figure")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("bill_length_mm").fill("56")
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    expect(page.get_by_text("The row has changed")).to_be_visible()
    line = page.evaluate("navigator.clipboard.readText()")
    assert KEY not in line and '"bill_length_mm": 56' in line
    environment = {"PATH": os.environ["PATH"], "SVMD_KEY": KEY, "CURL_CA_BUNDLE": proxy.certificate}
    reply = json.loads(subprocess.check_output(["sh", "-c", line], env=environment))
    assert (reply["predictions"], reply["warnings"]) == (["Chinstrap"], [])

    tab(page, "Predict a file")
    page.wait_for_load_state()
    page.evaluate(DROP, ["Neu.csv", german])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download them as CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 345

    button(page, "Log out").click()
    expect(page.get_by_label("Key")).to_be_visible()


def test_watching_and_cancelling_by_keyboard(open_page, keyed):
    random = np.random.default_rng(0)
    noise = keyed.matrix(random.normal(size=(90_000, 5)), random.integers(2, size=90_000))
    page = open_page(f"/console/datasets/{noise}?row=20")
    expect(page.get_by_text("Rows 21 to 30")).to_be_visible()
    tab_to(page, page.get_by_label("Column to predict"))
    page.keyboard.type("y")
    tab_to(page, page.get_by_label("Model name"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Running")
    expect(page.locator(".percent")).not_to_have_text(page.locator(".percent").inner_text())
    tab_to(page, button(page, "Cancel"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("The job was stopped")).to_be_visible()
    assert keyed.job(re.search(r"job_\w+", page.url)[0])["status"] == "cancelled"


def test_everything_works_without_the_script(open_page, keyed):
    page = open_page("/", java_script_enabled=False)
    file = {"name": "plain.csv", "mimeType": "text/csv", "buffer": SMALL}
    page.locator("[type=file]").set_input_files(file)
    button(page, "Upload").click()
    page.get_by_label("Column to predict").select_option(label="kind")
    page.get_by_label("Leave out note").check()
    button(page, "Later rows").click()
    button(page, "Train").click()
    expect(page.locator(".figure")).to_be_visible()
    assert len(ok(keyed.get("/models/plain/versions/1"))["features"]) == 1

    tab(page, "Try it")
    button(page, "Predict").click()
    expect(page.get_by_label("Prediction")).to_be_visible()
    tab(page, "Threshold")
    page.go_back()
    expect(page.get_by_label("Prediction")).to_be_visible()
    tab(page, "Threshold")
    button(page, "Store as a new version").click()
    tab(page, "Versions")
    button(page, "Promote v2").click()
    expect(page.get_by_text("In production")).to_be_visible()
    button(page, "Roll back to v1").click()
    expect(page.get_by_label("History of the aliases")).to_contain_text("from version 2 to")
    assert ok(keyed.get("/models/plain"))["aliases"] == {"production": 1}


def test_no_page_is_wider_than_a_phone_or_links_past_the_prefix(open_page, keyed, proxy):
    x, y = clouds()
    dataset = keyed.table(**{"w" * 200: x[:, 0]}, b=x[:, 1], y=[f"{n}" + "m" * 90 for n in y])
    for _ in range(2):
        version = keyed.train(dataset, model="n" * 64, cv={"grid": {"C": [1, 2], "gamma": [1, 2]}})
    tabs = ["", "/try", "/predict", "/threshold", "/diagnostics", "/importance", "/notes"]
    own = [page_of(version) + each for each in [*tabs, f"/drift?source={dataset}"]]
    others = ["datasets", "jobs", "models", "upload", "import", f"jobs/{version['job']}"]
    others += [f"datasets/{dataset}", f"datasets/{dataset}/again", f"models/{'n' * 64}/versions"]
    page = open_page("/", viewport={"width": 360, "height": 740})
    for url in ["/", *own, *(f"/console/{other}" for other in others)]:
        page.goto(proxy.url + url)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
        addresses = page.evaluate(
            "[...document.links, ...document.forms].map(n => n.href ?? n.action)"
        )
        assert [each for each in addresses if not each.startswith(f"{proxy.url}/")] == []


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


def test_in_firefox(keyed, proxy, tmp_path):
    (file := tmp_path / "fox.csv").write_bytes(SMALL)
    with Firefox(tmp_path) as fox:
        fox.open(f"{proxy.url}/")
        fox.type("//*[@name='key']", KEY + ENTER)
        fox.type("//*[@type='file']", str(file))
        fox.click("//*[@name='target']/option[.='kind']")
        fox.click("//button[.='Later rows']")
        fox.find("//h2[starts-with(., 'Rows 11')]")
        fox.click("//*[@aria-label='Leave out note']")
        fox.back()
        fox.find("//h2[starts-with(., 'Rows 1 ')]")
        fox.find("//*[@aria-label='Leave out note' and @checked]")
        fox.click("//button[.='Train']")

        fox.click("//a[.='Try it']")
        for value, kind in (("0", "low"), ("9", "high")):
            fox.find("//*[@name='f0']")
            fox.run("document.querySelector('[name=f0]').value = ''")
            fox.type("//*[@name='f0']", value + ENTER)
            fox.find(f"//*[@class='figure' and .='{kind}']")
        fox.back()
        fox.find("//main[not(.//*[@class='figure' and .='high'])]//*[@name='f0']")
        eventually(lambda: fox.run("document.querySelector('[name=f0]').value") == "9")

        fox.click("//a[.='Threshold']")
        fox.type("//*[@type='range']", RIGHT)
        stepped = int(fox.run("document.querySelector('[type=range]').value"))
        fox.drag("//*[@class='handle']", -20, 150)
        assert int(fox.run("document.querySelector('[type=range]').value")) < stepped
        shown = fox.run("document.querySelector('[data-figure=missed]').textContent")
        fox.click("//button[.='Store as a new version']")
        fox.find("//h1[contains(., 'version 2')]")
    assert ok(keyed.get("/models/fox/versions/2"))["cv"]["confusion"][1][0] == int(shown)
