"""The Helm chart: linted, held against Kubernetes' schemas, and its pods run as plain processes."""

import json
import shutil
import subprocess
import sys
import tomllib

import httpx
import kubernetes_validate
import pytest
import yaml

from service.settings import Settings
from tests.deployment import dockerfile
from tests.deployment.dockerfile import ROOT
from tests.deployment.processes import new_key
from tests.postgres import free_port
from tests.service.api import Api, eventually, ok, refused

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed"),
]

CHART = ROOT / "charts/svmd"
LEAST = {"image": {"repository": "registry.example/svmd"}}
MOST = {
    "image": {"repository": "registry.example/svmd", "tag": "7", "pullSecrets": ["pull"]},
    "settings": {"SVMD_MAX_BODY_BYTES": 2**30, "SVMD_OUTAGE_SECONDS": 300.5, "OTEL_X": 'a: "b"'},
    "extraEnv": [{"name": "PGSSLROOTCERT", "value": "/ca/ca.crt"}],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/ca"}],
    "serviceAccountName": "svmd",
    "podSecurityContext": {"runAsUser": None, "runAsGroup": None},
    "api": {"replicas": None, "podAnnotations": {"a": "b"}},
    "worker": {"replicas": 0, "nodeSelector": {"a": "b"}, "tolerations": [{"operator": "Exists"}]},
    "ingress": {"host": "ml.example", "path": "/svmd", "className": "a", "tlsSecret": "tls"},
}


def helm(values, *arguments):
    command = ["helm", *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), text=True, capture_output=True)


def render(values, release="svmd"):
    run = helm(values, "template", release)
    assert (run.returncode, run.stderr) == (0, "")
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(run.stdout) if o}


def containers(objects):
    pods = [o["spec"]["template"]["spec"] for o in objects.values() if "template" in o["spec"]]
    return {container["name"]: container for pod in pods for container in pod["containers"]}


def variables(container, secret):
    return {
        v["name"]: v["value"] if "value" in v else secret[v["valueFrom"]["secretKeyRef"]["key"]]
        for v in container["env"]
    }


@pytest.mark.parametrize(("values", "kubernetes"), [(LEAST, "1.37"), (MOST, "1.25")])
def test_the_chart_is_valid(values, kubernetes):
    lint = helm(values, "lint", "--strict")
    assert lint.returncode == 0, lint.stdout
    for described in render(values).values():
        kubernetes_validate.validate(described, kubernetes, strict=True)
    described["spec"]["replica"] = 1
    with pytest.raises(kubernetes_validate.ValidationError, match="replica"):
        kubernetes_validate.validate(described, kubernetes, strict=True)


@pytest.mark.parametrize(
    ("values", "mention"), [({}, "Set image.repository"), (LEAST | {"workers": {}}, "workers")]
)
def test_a_missing_or_misspelt_value_is_refused(values, mention):
    run = helm(values, "template")
    assert run.returncode != 0 and mention in run.stderr


def test_values_arrive_as_they_were_given():
    objects = render(MOST)
    given = variables(containers(objects)["api"], {"SVMD_DATABASE_URL": "", "SVMD_ADMIN_KEY": ""})
    assert (given["SVMD_MAX_BODY_BYTES"], given["SVMD_OUTAGE_SECONDS"]) == ("1073741824", "300.5")
    assert (given["OTEL_X"], given["SVMD_ROOT_PATH"]) == ('a: "b"', "/svmd")
    names = {name.removeprefix("SVMD_").lower() for name in given if name.startswith("SVMD_")}
    assert names <= Settings.model_fields.keys()
    assert "replicas" not in objects["Deployment", "svmd-api"]["spec"]
    assert objects["Deployment", "svmd-worker"]["spec"]["replicas"] == 0


def test_the_objects_fit_together_and_with_the_image():
    objects = render(LEAST, release="r" * 53)
    assert len(objects) == 5 and all(len(name) <= 63 for _, name in objects)
    [selector] = [o["spec"]["selector"] for o in objects.values() if o["kind"] == "Service"]
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    for pod in (o["spec"]["template"] for o in objects.values() if "template" in o["spec"]):
        [container], user = pod["spec"]["containers"], pod["spec"]["securityContext"]
        is_selected = selector.items() <= pod["metadata"]["labels"].items()
        assert is_selected == (container["name"] == "api")
        assert f"{user['runAsUser']}:{user['runAsGroup']}" == dockerfile.last("USER")
        assert container["image"].endswith(f":{version}")
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert "memory" in container["resources"]["limits"]
    [port] = containers(objects)["api"]["ports"]
    assert str(port["containerPort"]) == dockerfile.last("EXPOSE")


def test_the_pods_migrate_train_and_serve_what_is_promoted(postgres_url, start_process):
    pods, port = containers(render(MOST)), free_port()
    secret = {"SVMD_DATABASE_URL": postgres_url, "SVMD_ADMIN_KEY": new_key()}

    def start(name):
        command = [sys.executable, "-m", *dockerfile.entrypoint(), *pods[name]["args"]]
        local = {"SVMD_PORT": str(port), "PYTHONPATH": str(ROOT)}
        return start_process(command, variables(pods[name], secret) | local)

    migration = start("migration")
    assert migration.wait(120) == 0, migration.log
    server, worker = start("api"), start("worker")
    eventually(lambda: "ready at" in server.log, 600)
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        path = pods["api"][probe]["httpGet"]["path"]
        ok(httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False))
    with Api(f"http://127.0.0.1:{port}/svmd", secret["SVMD_ADMIN_KEY"]) as api:
        name = api.train(api.table(x=[0, 1, 8, 9], y=["low", "low", "high", "high"]))["model"]
        question = {"model": name, "rows": [{"x": 9}]}
        refused(api.post("/predict", json=question), 409, "not_promoted")
        ok(api.put(f"/models/{name}/aliases/production", json={"version": 1}))
        assert ok(api.post("/predict", json=question))["predictions"] == ["high"]
    assert (server.stop(), worker.stop()) == (0, 0)
