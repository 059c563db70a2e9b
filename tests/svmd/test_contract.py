"""The client against the server's OpenAPI document."""

import io
import re

import httpx
import pytest

from svmd import APIError, results

SCHEMA_NAMES = {
    "Importance": "VersionImportance",
    "CrossValidation": "CvResult",
    "Column": "ColumnSummary",
    "Failure": "JobError",
}
WITHOUT_A_SCHEMA = {"Label", "Result", "CsvPrediction", "ModelFile", "ConfusionMatrix"}


@pytest.fixture(scope="module")
def document(server):
    return httpx.get(f"{server.url}/openapi.json").json()


@pytest.mark.parametrize("name", sorted(set(results.__all__) - WITHOUT_A_SCHEMA))
def test_results_declare_every_field_that_the_server_documents(document, name):
    schema = document["components"]["schemas"][SCHEMA_NAMES.get(name, name)]
    assert getattr(results, name).model_fields.keys() == schema["properties"].keys()


def test_the_client_calls_every_route(document, proxy, proxied, penguins, name):
    client, models, jobs = proxied, proxied.models, proxied.jobs
    network = {"type": "rbf_network", "n_centers": 5}
    version = client.train(penguins, model=name, target="species", learner=network)
    assert client.update(penguins, model=name, memory=0.5).updated_from == 1
    assert models.import_(name, models.export(name, 1)).imported_from == "svmd"
    assert models.diagnostics(name, 1, delta=0.1).delta == 0.1
    assert len(models.parameters(name).basis.sigmas) == 5
    assert models.evaluate(name, penguins).n_rows == len(client.predict(name, penguins).predictions)
    assert models.set_drift_reference(name, penguins).dataset == penguins.id
    assert (
        models.drift(name, penguins).drifted_features == models.drift(name).drifted_features == []
    )
    assert client.theory.vc_bound(3, 1000, delta=0.05).confidence == pytest.approx(
        0.16398, abs=1e-5
    )
    xor = client.theory.shatter([[0, 0], [1, 1], [0, 1], [1, 0]], {"type": "linear"})
    assert xor.counterexample in ([1, 1, -1, -1], [-1, -1, 1, 1])
    assert client.is_live() and client.health().status == "ok"
    assert "svmd_jobs_queued" in client.metrics()
    assert version in models.versions(name) and models.get(name) in models.list()
    assert (
        models.set_alias(name, "old", 1, force=True).version == models.version(name, "old").version
    )
    assert models.annotate(name, tags={"a": "b"}).tags == {"a": "b"}
    assert models.annotate_version(name, description="New").description == "New"
    assert [each.dataset for each in models.evaluations(name)] == [penguins.id]
    assert models.compare(name, penguins, versions=["old", 3]).disagreement == 0
    models.set_alias(name, "old", 2, force=True)
    assert models.rollback(name, "old").version == next(models.history(name, "old")).version == 1
    assert jobs.get(version.job) in jobs.list(model=name)
    assert list(client.keys.list()) == []
    dataset = client.datasets.create([{"x": 1}])
    assert client.datasets.get(dataset) in client.datasets.list()
    assert list(client.datasets.rows(dataset)) == [{"x": 1}]
    client.datasets.export(dataset, file := io.BytesIO())
    assert file.getvalue() == b"x\r\n1\r\n"
    client.datasets.delete(dataset)
    models.delete_alias(name, "old")
    models.delete_version(name, 1)
    models.delete(name)
    # Refused, since a key would lock the shared server; other tests see these succeed.
    for refused in (
        lambda: client.keys.create(scope="none"),
        lambda: client.keys.revoke("key_none"),
        lambda: jobs.cancel(version.job),
        lambda: list(jobs.predictions(version.job)),
        lambda: jobs.crossval(penguins),
        lambda: jobs.predict(name, penguins),
        lambda: jobs.importance(penguins, model=name),
    ):
        with pytest.raises(APIError):
            refused()
    jobs.delete(version.job)

    uncalled, without_key = [], []
    for path, operations in document["paths"].items():
        pattern = re.compile(re.sub(r"\{\w+\}", "[^/]+", path))
        for method, operation in operations.items():
            calls = [
                s for s in proxy.seen if s.method == method.upper() and pattern.fullmatch(s.path)
            ]
            if not calls and not path.startswith("/v2"):
                uncalled.append((method, path))
            takes_key = any(p["name"] == "Idempotency-Key" for p in operation.get("parameters", ()))
            if takes_key and not all(call.key for call in calls):
                without_key.append(path)
    assert uncalled == []
    assert without_key == ["/keys"]
