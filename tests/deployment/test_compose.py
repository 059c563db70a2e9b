"""docker-compose.yml: checked by Compose, and its services run as plain processes."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import sqlalchemy as sa

from tests.deployment import dockerfile
from tests.deployment.dockerfile import ROOT
from tests.deployment.processes import new_key, train_and_predict
from tests.postgres import free_port
from tests.service.api import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("docker-compose"), reason="docker-compose is not installed"
    ),
]

SECRETS = {"SVMD_ADMIN_KEY": new_key(), "POSTGRES_PASSWORD": f"@:/{new_key()}"}


def compose_config(variables):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, cwd=ROOT, env=environment, text=True, capture_output=True)


@pytest.fixture(scope="module")
def services():
    run = compose_config(SECRETS)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    run = compose_config(SECRETS | {secret: ""})
    assert run.returncode != 0 and secret in run.stderr


def test_the_services_fit_together(services):
    database = services["postgres"]["environment"]
    for name in ("api", "worker"):
        variables = services[name]["environment"]
        url = sa.make_url(variables["SVMD_DATABASE_URL"])
        assert (url.username, url.database) == (database["POSTGRES_USER"], database["POSTGRES_DB"])
        assert variables["PGPASSWORD"] == database["POSTGRES_PASSWORD"]
        assert services[name]["depends_on"][url.host]["condition"] == "service_healthy"
    image = dockerfile.variables(dockerfile.last("ENV"))
    assert [str(port["target"]) for port in services["api"]["ports"]] == [image["SVMD_PORT"]]
    assert [volume["type"] for volume in services["postgres"]["volumes"]] == ["volume"]
    # Either would keep a second worker from starting.
    assert not {"ports", "container_name"} & services["worker"].keys()


def test_the_services_train_and_predict(services, postgres_url, start_process):
    local, port = sa.make_url(postgres_url), free_port()
    image = dockerfile.variables(dockerfile.last("ENV"))
    # The checkout and its compiled code stand for the image's; test_image.py builds that.
    del image["NUMBA_CACHE_DIR"]

    def start(name):
        variables = image | services[name]["environment"]
        url = sa.make_url(variables["SVMD_DATABASE_URL"])
        url = url.set(host=local.host, port=local.port, database=local.database)
        variables |= {"SVMD_DATABASE_URL": str(url), "SVMD_PORT": str(port)}
        command = [sys.executable, "-m", *dockerfile.entrypoint(), *services[name]["command"]]
        return start_process(command, variables | {"PYTHONPATH": str(ROOT)})

    kind, *check = services["postgres"]["healthcheck"]["test"]
    assert kind == "CMD"
    subprocess.run(check, env=os.environ | {"PGPORT": str(local.port)}, check=True)

    api = start("api")
    workers = [start("worker") for _ in range(services["worker"]["deploy"]["replicas"])]
    api.await_health(dockerfile.health_check())
    train_and_predict(port, SECRETS["SVMD_ADMIN_KEY"])
    eventually(lambda: all("started" in worker.log for worker in workers))

    for process in (api, *workers):
        assert process.stop() == 0, process.log
        assert not any(secret in process.log for secret in SECRETS.values())
    assert not api.passes(dockerfile.health_check())
    logged = [json.loads(line) for line in api.log.splitlines() if line.startswith("{")]
    assert 401 in [entry.get("status") for entry in logged]
