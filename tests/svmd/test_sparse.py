"""Sparse matrices go in, and datasets come out."""

import io

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import svmd as package
from svmd import APIError, SvmdError

X = np.array([[1.5, 0, 0, 0], [0, 0, 0, 0], [2, 0, 0, 0.1], [0, 0, 3, 0], [0, 0, 1e-3, 4]])
Y = np.array([1, 1, 1, -1, -1])


def decisions(model, *arguments, **options):
    return model.predict(*arguments, outputs=["decision"], **options).decision


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_libsvm_data(client, kind):
    file = io.BytesIO()
    dump_svmlight_file(X, Y, file, zero_based=False)
    file.seek(0)
    dataset = client.datasets.upload(kind(X), labels=Y)
    assert (dataset.sha256, dataset.n_features) == (client.datasets.upload(file).sha256, 4)
    bare = list(client.datasets.rows(client.datasets.upload(kind(X))))
    assert bare[:3] == [{"1": 1.5}, {}, {"1": 2, "4": 0.1}]


@pytest.mark.parametrize("form", ["from 0", "from 1", "dense"])
def test_a_sparse_matrix_is_predicted_as_its_rows_are(client, name, form):
    file = io.BytesIO()
    dump_svmlight_file(X, Y, file, zero_based=form == "from 0")
    file.seek(0)
    dataset = (
        client.datasets.upload(X, labels=Y) if form == "dense" else client.datasets.upload(file)
    )
    client.train(dataset, model=name, target="label")
    expected = decisions(client, name, dataset)
    assert len(np.unique(expected)) > 3
    assert_allclose(decisions(client, name, sparse.csr_matrix(X), page_size=2), expected)
    local = package.load(io.BytesIO(client.models.export(name).content))
    assert_allclose(decisions(local, sparse.coo_array(X)), expected)


def test_a_sparse_matrix_with_names_is_a_table(client):
    dataset = client.datasets.upload(
        sparse.csr_array(X), columns=list("abcd"), labels=list("pppqq")
    )
    assert next(client.datasets.rows(dataset)) == {"a": 1.5, "b": 0, "c": 0, "d": 0, "label": "p"}


def test_labels_must_fit(client):
    for labels, mention in ((Y[:4], "4 labels for 5 rows"), (list("pppqq"), "numbers as labels")):
        with pytest.raises(SvmdError, match=mention):
            client.datasets.upload(sparse.csr_array(X), labels=labels)


def test_a_dataset_is_exported(client, svmd, penguins, tmp_path):
    assert svmd("datasets", "export", penguins.id).stdout == f"{penguins.id}.csv\n"
    assert client.datasets.upload(tmp_path / f"{penguins.id}.csv").sha256 == penguins.sha256
    assert "exists" in svmd("datasets", "export", penguins.id, status=1).stderr
    svmd("datasets", "export", penguins.id, "-o", "birds.parquet")
    with pytest.raises(APIError, match="ds_0"):
        client.datasets.export("ds_0", tmp_path / "birds.parquet")
    rows = pl.read_parquet(tmp_path / "birds.parquet").to_dicts()
    assert rows == list(client.datasets.rows(penguins)) and len(list(tmp_path.iterdir())) == 2
