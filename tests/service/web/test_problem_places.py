"""A problem about a row, line or column says which in its fields."""

import pytest

import svmd
from tests.service.api import LINEAR, ok, path_of


def place(response):
    assert response.status_code == 422, response.text
    return {
        name: value for name, value in response.json().items() if name in ("row", "line", "column")
    }


@pytest.fixture(scope="module")
def version(api):
    return api.train(api.table(x=[0, 1e-3, 2e-3], y="aab"), learner={"kernel": LINEAR})


def test_rows_to_predict_on(api, version):
    assert place(api.ask(version, [[0], ["high"]])) == {"row": 1, "column": "x"}
    assert place(api.ask(version, [{"x": 0}, {}])) == {"row": 1, "column": "x"}
    assert place(api.ask(version, [[0], [0], [0, 1]])) == {"row": 2}
    assert place(api.ask(version, [[0], [1e308]])) == {"row": 1, "column": "x"}
    assert place(api.ask(version, [[0]], keep=["id"])) == {"column": "id"}
    assert place(api.ask(version, [[0]], threshold=0.5)) == {}


def test_a_kernel_that_overflows(api):
    cubic = api.train_unscaled(api.table(x=[0, 1], y="ab"), kernel={"type": "poly"})
    assert place(api.ask(cubic, [[0], [0], [1e200]], first_row=10)) == {"row": 12}


def test_pages_are_numbered_as_part_of_the_whole(api, version):
    later = api.ask(version, [[0], ["high"]], first_row=500)
    assert place(later) == {"row": 501, "column": "x"} and "Row 501," in later.json()["detail"]
    dataset = api.upload("x\n1\n2\nlow\n4\n")["id"]
    assert place(api.ask(version, dataset=dataset, offset=1)) == {"row": 2, "column": "x"}
    with svmd.Client(str(api.base_url)) as client:
        for data in ([[1], [2], ["low"], [4]], client.datasets.get(dataset)):
            with pytest.raises(svmd.APIError, match="Row 2,") as caught:
                client.predict(version["model"], data, page_size=2)
            assert (caught.value.row, caught.value.line, caught.value.column) == (2, None, "x")


def test_files(api):
    assert place(api.post("/datasets", content="a,b\n1,2\n3,4,5\n6,7\n")) == {"line": 3}
    assert place(api.post("/models/placed/import", content="svm_type c_svc\nwhat\n")) == {"line": 2}


def test_requests_to_train(api, version):
    dataset = api.table(x=[0, 1, 2, 3], y="aabb", w=[1, 1, -1, 1], g=[1, None, 2, 2])
    assert place(api.submit(dataset, weight="w")) == {"row": 2, "column": "w"}
    assert place(api.submit(dataset, cv={"fold_column": "g"})) == {"row": 1, "column": "g"}
    assert place(api.submit(dataset, target="z")) == {"column": "z"}
    unlabelled = {"dataset": api.table(x=[0])}
    assert place(api.post(f"{path_of(version)}/evaluate", json=unlabelled)) == {"column": "y"}


def test_a_failed_job_names_the_row_in_the_dataset(api):
    dataset = api.table(x=[0, 1e-3, 0, 1e-3, 1e308, 0], y=[None, *"babab"], f=[0, 0, 0, 0, 1, 1])
    job = ok(api.submit(dataset, cv={"fold_column": "f"}), 202)
    error = ok(api.get(f"/jobs/{job['id']}", params={"wait": 60}))["error"]
    assert (error["code"], error["row"], error["column"]) == ("invalid_value", 4, "x")
