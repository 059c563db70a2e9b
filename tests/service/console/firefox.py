"""Debian's Firefox, driven through geckodriver by the W3C WebDriver protocol."""

import shutil
import subprocess
from contextlib import closing, suppress

import httpx
import pytest

from tests.postgres import free_port
from tests.service.api import eventually

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_PATIENCE_MS = 120_000
ENTER, RIGHT = "\ue007", "\ue014"


class Firefox:
    """A context manager. Elements go by XPath, and are waited for."""

    def __init__(self, folder):
        self._driver, self._browser = shutil.which("geckodriver"), shutil.which("firefox-esr")
        if not (self._driver and self._browser):
            pytest.skip("firefox-esr or geckodriver is not installed")
        self._folder, self._session = folder, ""

    def __enter__(self):
        port = free_port()
        command = [self._driver, "--port", str(port), "--websocket-port", "0"]
        command += ["--profile-root", self._folder]
        with (self._folder / "geckodriver.log").open("w") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=180, trust_env=False)
        wanted = {
            "acceptInsecureCerts": True,
            "timeouts": {"implicit": _PATIENCE_MS},
            "moz:firefoxOptions": {
                "binary": self._browser,
                "args": ["-headless"],
                "prefs": {"network.proxy.type": 0, "fission.autostart": False},
            },
        }
        try:
            eventually(self._listens)
            started = self._call("POST", "/session", capabilities={"alwaysMatch": wanted})
        except BaseException:
            self.__exit__()
            raise
        self._session = f"/session/{started['sessionId']}"
        return self

    def __exit__(self, *error):
        with closing(self._http), suppress(httpx.TransportError):
            self._http.delete(self._session)
        self._process.terminate()
        self._process.wait(30)

    def open(self, url):
        self._call("POST", "/url", url=url)

    def back(self):
        self._call("POST", "/back")

    def run(self, script):
        return self._call("POST", "/execute/sync", script=f"return {script}", args=[])

    def find(self, xpath):
        return self._call("POST", "/element", using="xpath", value=xpath)[_ELEMENT]

    def click(self, xpath):
        self._call("POST", f"/element/{self.find(xpath)}/click")

    def type(self, xpath, text):
        self._call("POST", f"/element/{self.find(xpath)}/value", text=text)

    def drag(self, xpath, x, y):
        """From the element's middle, by so many pixels."""
        steps = [
            {"type": "pointerMove", "origin": {_ELEMENT: self.find(xpath)}, "x": 0, "y": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": x, "y": y},
            {"type": "pointerUp", "button": 0},
        ]
        self._call("POST", "/actions", actions=[{"type": "pointer", "id": "m", "actions": steps}])

    def _listens(self):
        with suppress(httpx.TransportError):
            return self._http.get("/status").is_success

    def _call(self, method, path, **body):
        reply = self._http.request(method, self._session + path, json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]
