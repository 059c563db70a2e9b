import io
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest

import svmd
from svmd import APIError, Client, JobError, SvmdError, TransportError, WaitTimeoutError, results
from tests.conftest import ROOT

GENTOO = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 15.0,
    "flipper_length_mm": 218,
    "body_mass_g": 4950,
    "sex": "female",
    "year": 2008,
}


def test_the_client_and_the_command_load_nothing_of_the_server():
    code = "import sys, svmd, svmd.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "svmd.cli.server" in loaded
    heavy = {"numba", "fastapi", "numpy", "pandas", "polars", "sqlalchemy", "service", "solver"}
    assert not heavy & set(loaded)


def test_every_exported_error_is_an_svmd_error():
    errors = [getattr(svmd, name) for name in svmd.__all__ if name.endswith("Error")]
    assert len(errors) == 6
    assert all(issubclass(error, SvmdError) for error in errors)


def test_results_tolerate_a_newer_server(client, penguins, name):
    reply = client.jobs.wait(client.jobs.train(penguins, model=name, target="species")).model_dump()
    reply["result"] |= {"task": "ranking", "licence": "CC0"}
    job = results.Job.model_validate(reply | {"priority": 3})
    assert (job.priority, job.result.task, job.result.licence) == (3, "ranking", "CC0")
    other_kind = results.Job.model_validate(reply | {"kind": "export", "result": {"bytes": 9}})
    assert other_kind.result == {"bytes": 9}


def test_train_predict_evaluate_and_inspect(client, penguins, name):
    seen = []
    version = client.train(
        penguins,
        model=name,
        target="species",
        learner={"probability": True},
        on_progress=seen.append,
    )
    assert (version.model, version.version, version.training.converged) == (name, 1, True)
    assert seen[-1].status == "succeeded"
    assert client.jobs.get(version.job).result == version == client.models.version(name)
    assert [job.id for job in client.jobs.list(model=name, status="succeeded")] == [version.job]

    answer = client.predict(name, [GENTOO], outputs=["probability"], keep=["year"])
    assert (answer.predictions, answer.kept) == (["Gentoo"], [{"year": 2008}])
    assert sum(answer.probability[0]) == pytest.approx(1)
    backwards = client.predict(name, [[*GENTOO.values()][::-1]], columns=[*GENTOO][::-1])
    assert backwards.predictions == ["Gentoo"]

    assert client.models.evaluate(name, penguins).metrics["accuracy"] > 0.97
    assert len(client.models.parameters(name).support_vectors) == version.n_support


def test_crossval_returns_scores(client, penguins):
    scores = client.crossval(penguins.id, target="species", cv={"folds": 3})
    assert len(scores.best.scores) == 3
    assert scores.best.mean > 0.95 > scores.baseline


def test_aliases_and_deletion(client, penguins, name):
    for _ in range(2):
        client.train(penguins, model=name, target="species")
    assert client.models.set_alias(name, "production", 1).previous_version is None
    with pytest.raises(APIError) as refused:
        client.models.set_alias(name, "production", 2, if_version=2)
    assert (refused.value.status, refused.value.code) == (409, "alias_moved")
    assert client.models.get(name).aliases == {"production": 1}
    client.models.delete_alias(name, "production", if_version=1)
    client.models.delete_version(name, 1)
    assert [version.version for version in client.models.versions(name)] == [2]
    client.models.delete(name)
    assert name not in [model.name for model in client.models.list()]


def test_pages_of_predictions_stay_with_one_version(client, penguins, name):
    client.train(penguins, model=name, target="species")
    pages = client.predict_dataset(name, penguins, page_size=150)
    first = next(pages)
    client.train(penguins, model=name, target="sex")
    found = [(page.version, len(page.predictions)) for page in (first, *pages)]
    assert found == [(1, 150), (1, 150), (1, 44)]


def test_datasets_from_rows_are_listed_paged_and_deleted(client):
    dataset = client.datasets.create([[n, n % 2 == 0] for n in range(1200)], columns=["n", "even"])
    assert next(client.datasets.list()) == client.datasets.get(dataset.id) == dataset
    assert [row["n"] for row in client.datasets.rows(dataset)] == list(range(1200))
    client.datasets.delete(dataset)
    with pytest.raises(APIError) as refused:
        client.datasets.get(dataset)
    assert pickle.loads(pickle.dumps(refused.value)).code == "dataset_not_found"


def test_upload_takes_open_files_read_options_and_an_idempotency_key(client, penguins, name):
    def upload():
        file = io.BytesIO(b"007;1,5\n008;2,5\n")
        options = {"header": False, "delimiter": ";", "decimal": ","}
        return client.datasets.upload(
            file, types={"c1": "category"}, idempotency_key=name, **options
        )

    dataset = upload()
    assert next(client.datasets.rows(dataset)) == {"c1": "007", "c2": 1.5}
    assert upload().id == dataset.id
    assert (penguins.name, penguins.n_rows) == ("penguins.csv", 344)


def test_a_failed_job_raises_with_its_code(client):
    clash = client.datasets.create([{"x": x, "y": y} for x in (0, 1) for y in "ab"])
    with pytest.raises(JobError, match="not separable") as failed:
        client.train(clash, model="clash", target="y", learner={"type": "hard_margin"})
    assert failed.value.job.error.code == "not_separable"


def test_waiting_times_out_and_then_sees_the_cancellation(client, noise_csv):
    noise = client.datasets.upload(noise_csv)
    job = client.jobs.crossval(noise, target="y", learner={"C": 1e6}, cv={"folds": 1000})
    with pytest.raises(WaitTimeoutError) as timed_out:
        client.jobs.wait(job, timeout=0.1)
    assert client.jobs.cancel(job).ended
    assert not timed_out.value.job.ended
    with pytest.raises(JobError, match="was cancelled"):
        client.jobs.wait(job)


@pytest.mark.parametrize("suffix", ["/versions/1", "?x", "#x", "%2Fversions%2F1", "\n"])
def test_a_name_cannot_reach_another_route(client, penguins, name, suffix):
    client.train(penguins, model=name, target="species")
    with pytest.raises(SvmdError):
        client.models.delete(name + suffix)
    with pytest.raises(SvmdError):
        client.models.delete_version(name, "..")
    assert client.models.get(name).n_versions == 1


def test_nan_as_an_option_is_refused(client, penguins):
    with pytest.raises(SvmdError, match="NaN"):
        client.crossval(penguins, target="species", learner={"C": float("nan")})


def test_a_server_that_is_down_or_silent(client):
    assert client.is_live() and client.is_ready()
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://user:secret@127.0.0.1:{reserved.getsockname()[1]}"
        with Client(url, timeout=0.1) as other:
            assert not other.is_ready()
            with pytest.raises(TransportError, match="Cannot reach") as down:
                other.models.get("any")
            assert "secret" not in str(down.value)
            reserved.listen()
            with pytest.raises(TransportError, match="No answer"):
                other.models.get("any")


def test_the_url_and_the_key_come_from_the_environment(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("SVMD_URL", f"http://127.0.0.1:{listener.getsockname()[1]}/behind")
        monkeypatch.setenv("SVMD_KEY", "sesame")
        with Client(timeout=0.1) as client:
            client.is_live()
        with listener.accept()[0] as connection:
            request = connection.recv(4096)
    assert request.startswith(b"GET /behind/health/live ")
    assert b"Authorization: Bearer sesame\r\n" in request


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://127.0.0.1:port"])
def test_a_malformed_url_is_refused_at_once(url):
    with pytest.raises(SvmdError, match="URL"):
        Client(url)


def test_numpy_values_are_sent_and_other_objects_are_refused(client):
    dataset = client.datasets.create(np.eye(2), columns=["a", "b"])
    assert list(client.datasets.rows(dataset)) == [{"a": 1, "b": 0}, {"a": 0, "b": 1}]
    assert client.datasets.create([{"a": np.int64(1)}]).n_rows == 1
    with pytest.raises(SvmdError, match="A set cannot be sent"):
        client.datasets.create([{"a": {1}}])
