"""`POST /predictions`, through the client and the command line."""

import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from svmd import APIError, JobError

QUESTION = {"keep": ["island", "year"], "outputs": ["probability", "decision"]}


def test_the_result_is_a_dataset_with_the_answers_of_predict(client, birds, penguins, name):
    result = client.predict_batch(birds, penguins, **QUESTION)
    assert client.datasets.get(result) == result and result in client.datasets.list()
    origin = result.predicted
    assert (origin.dataset, origin.model, origin.version) == (penguins.id, birds, 1)

    direct = client.predict_csv(birds, penguins, **QUESTION)
    assert result.warnings == direct.warnings == client.jobs.get(origin.job).warnings
    for format, read in (("parquet", pl.read_parquet), ("csv", pl.read_csv)):
        client.datasets.export(result, file := io.BytesIO(), format=format)
        assert_frame_equal(read(file.getvalue()), pl.read_csv(direct.text.encode()))
    assert client.datasets.upload(io.BytesIO(file.getvalue())).sha256 == result.sha256

    assert client.datasets.upload(io.BytesIO(file.getvalue()), extends=result).n_rows == 2 * 344
    assert client.train(result, model=name, target="prediction").n_rows == 344
    client.datasets.delete(result)
    assert client.jobs.get(origin.job).result is None


@pytest.mark.parametrize(
    ("fields", "code", "mention"),
    [
        ({"version": 9}, "version_not_found", "9"),
        ({"keep": ["beak"]}, "unknown_column", "beak"),
        ({"outputs": ["interval"]}, "invalid_request", "not a regression"),
        ({"coverage": 0.5}, "invalid_request", "`interval`"),
        ({"offset": 344}, "invalid_request", "344 rows"),
        ({"rows": [[1]]}, "invalid_request", "rows"),
    ],
)
def test_a_bad_request_is_refused_at_once(client, birds, penguins, fields, code, mention):
    with pytest.raises(APIError, match=mention) as refusal:
        client.jobs.predict(birds, penguins, **fields)
    assert refusal.value.code == code


def test_a_bad_row_fails_the_job_and_leaves_nothing(client, server, name):
    client.train(client.datasets.create({"x": [0, 1e-3], "y": [0, 1]}), model=name, target="y")
    with pytest.raises(APIError, match="lacks the feature 'x'"):
        client.jobs.predict(name, client.datasets.create({"z": [0]}))
    rows = client.datasets.create({"x": [0.0] * 9000 + [1e308], "prediction": [0] * 9001})
    with pytest.raises(APIError, match="'prediction' twice"):
        client.jobs.predict(name, rows, keep=["prediction"])
    with pytest.raises(JobError) as failure:
        client.predict_batch(name, rows)
    job = failure.value.job
    assert (job.error.code, job.error.row, job.error.column) == ("invalid_value", 9000, "x")
    chunks = f"SELECT blob_id FROM blob_chunks WHERE blob_id = 'blob_{job.id}'"
    assert server.sql(f"{chunks} EXCEPT SELECT id FROM removals") == []


def test_the_command_predicts_a_file_into_a_file(svmd, client, birds, penguins_csv, tmp_path):
    table = pl.read_csv(penguins_csv, null_values="NA").with_columns(id=pl.lit("007"))
    table.write_csv(tmp_path / "rows.csv")
    printed = svmd("predict", birds, "rows.csv", "--keep", "id", "--output", "out.parquet").stdout
    made = pl.read_parquet(tmp_path / "out.parquet")
    assert set(made["id"]) == {"007"} and "ds_" in printed
    assert made["prediction"].to_list() == client.predict(birds, penguins_csv).predictions
    assert "job_" in svmd("predict", birds, "rows.csv", "--detach").stdout
