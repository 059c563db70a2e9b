"""Plain processes that stand for containers."""

import secrets
import subprocess
import time

from tests.conftest import ROOT, START_SECONDS
from tests.service.api import Api, ok


class Process:
    def __init__(self, command, environment, folder):
        self._environment, self._log_path = environment, folder / "output.log"
        with self._log_path.open("w") as log:
            self._process = subprocess.Popen(
                command, env=environment, cwd=folder, stdout=log, stderr=subprocess.STDOUT
            )

    @property
    def log(self):
        return self._log_path.read_text()

    def passes(self, check):
        return subprocess.run(check, env=self._environment, capture_output=True).returncode == 0

    def await_health(self, check):
        deadline = time.monotonic() + START_SECONDS
        while not self.passes(check):
            assert self._process.poll() is None and time.monotonic() < deadline, self.log
            time.sleep(0.5)

    def wait(self, seconds=30):
        try:
            return self._process.wait(seconds)
        finally:
            self._process.kill()

    def stop(self, seconds=30):
        self._process.terminate()
        return self.wait(seconds)


def new_key():
    return secrets.token_hex(32)


def train_and_predict(port, key):
    """Train with the key, and predict with it and without."""
    with Api(f"http://127.0.0.1:{port}") as api:
        api.headers["Authorization"] = f"Bearer {key}"
        dataset = api.upload((ROOT / "service/demo/penguins.csv").read_bytes())["id"]
        version = api.train(dataset, target="species", learner={"probability": True})
        rows = ok(api.get(f"/datasets/{dataset}/rows", params={"limit": 1}))["items"]
        assert api.predict(version, rows, outputs=["probability"])["predictions"] == ["Adelie"]
        del api.headers["Authorization"]
        assert api.ask(version, rows).status_code == 401
