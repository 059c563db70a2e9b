from contextlib import closing

import pytest

from service.console.kept_files import remove_old_files
from service.storage.database import Database
from tests.service.api import ok, unique_name
from tests.service.console.pages import Page, at_once, moved_to, upload

ZIPS = b"zip;size;kind\n10115;1.500;a\n20095;2.250;b\n80331;3.750;a\n50667;4.125;b\n"


def dataset_at(api, url):
    return ok(api.get(url.removeprefix("/console")))


def read_again(api, url, **changes):
    form = Page(api.get(f"{url}/again")).form("/again")
    return api.post(f"{url}/again", data=form | changes)


def test_reading_differently_keeps_the_file_the_corrections_and_the_choices(api):
    first = upload(api, "zips.csv", ZIPS)
    chosen = {"target": "2", "model": "zips", "leave_out.1": "on", "go": "save"}
    assert api.post(first, data=chosen).status_code == 204
    second = moved_to(read_again(api, first, decimal=","))
    third = moved_to(read_again(api, second, **{"type.0": "category"}))
    dataset = dataset_at(api, third)
    assert dataset["name"] == "zips.csv"
    assert api.rows(dataset["id"])[0] == {"zip": "10115", "size": 1500, "kind": "a"}
    form = Page(api.get(f"{third}/again")).form("/again")
    assert (form["decimal"], form["type.0"], form["type.1"]) == (",", "category", "")
    assert chosen.items() - Page(api.get(third)).form(third).items() == {("go", "save")}
    assert api.get(first).status_code == api.get(second).status_code == 404


def test_a_reading_that_was_trained_on_stays(api):
    first = upload(api, "zips.csv", ZIPS)
    api.train(dataset_at(api, first)["id"], target="kind")
    moved_to(read_again(api, first, decimal=","))
    Page(api.get(first))


def test_a_type_picked_on_another_page_of_columns_is_kept(api):
    names = [f"a, b: {at}" for at in range(60)]
    url = upload(api, "wide.csv", f"{';'.join(names)}\n{';'.join('7' * 60)}\n".encode())
    later = Page(read_again(api, url, go="page=2", **{"type.1": "category"}))
    read = api.post(f"{url}/again", data=later.form("/again") | {"type.59": "category"})
    types = [column["type"] for column in dataset_at(api, moved_to(read))["columns"]]
    assert [at for at, each in enumerate(types) if each == "category"] == [1, 59]


def test_a_refused_upload_keeps_its_file_and_speaks_of_the_form(api):
    files = {"file": ("odd.csv", "größe,y\n1,ä\n2,ö\n".encode("cp1252"))}
    page = Page(api.post("/console/upload", data={"encoding": "utf-8"}, files=files), 422)
    assert "correct “Encoding”" in page.text and "odd.csv This file is kept" in page.text
    form = page.form("/upload")
    assert form["encoding"] == "utf-8"
    refused = Page(api.post("/console/upload", data=form | {"skip_lines": "two"}), 422)
    assert "“Lines above the table” is not valid" in refused.text
    url = moved_to(api.post("/console/upload", data=form | {"encoding": "cp1252"}))
    assert dataset_at(api, url)["columns"][0]["name"] == "größe"
    assert "No file was chosen" in Page(api.post("/console/upload"), 422).text


def test_a_kept_file_goes_with_its_dataset_or_after_a_day(api, server):
    old, deleted = (upload(api, "zips.csv", ZIPS) for _ in range(2))
    ids = [url.rpartition("/")[2] for url in (old, deleted)]
    server.sql(f"UPDATE console_files SET created_at = '2020-01-01' WHERE id = '{ids[0]}'")
    assert "does not have this one" in Page(api.get(f"{old}/again")).text
    paged = api.post(f"{old}/again", data={"go": "page=1"}, files={"file": ("new.csv", ZIPS)})
    assert "new.csv This file is kept" in Page(paged).text
    moved_to(api.post(f"{deleted}/delete"))
    with closing(Database(server.settings["database_url"])) as database:
        remove_old_files(database)
    assert not server.sql(f"SELECT 1 FROM console_file_chunks WHERE file_id IN {tuple(ids)}")


def test_a_double_click_uploads_once_and_reads_again_once(api):
    name, form = unique_name(), Page(api.get("/console/upload")).form("/upload")
    files = {"file": (name, ZIPS)}
    [url] = set(map(moved_to, at_once(lambda: api.post("/console/upload", data=form, files=files))))
    form = Page(api.get(f"{url}/again")).form("/again")
    [new] = set(map(moved_to, at_once(lambda: api.post(f"{url}/again", data=form))))
    assert moved_to(api.post(f"{url}/again", data=form)) == new
    assert len(ok(api.get("/datasets", params={"q": name}))["items"]) == 1


@pytest.mark.parametrize(
    ("file", "name"),
    [("sales.2025.csv", "sales.2025"), ("Größe (1).csv.gz", "grosse-1"), ("v1.5", "v1.5")],
)
def test_the_suggested_name_is_like_the_files(api, file, name):
    assert Page(api.get(upload(api, file, ZIPS))).values["model"] == name


def test_suggested_names_are_distinct_and_free(api):
    files = ["売上.csv", "顧客.csv", "продажи 2025.csv", "клиенты 2025.csv"]
    files += [f"{'long' * 20}{end}.csv" for end in "ab"]
    urls = [upload(api, file, ZIPS) for file in files]
    names = [Page(api.get(url)).values["model"] for url in urls]
    assert len(set(names)) == len(files)
    api.train(dataset_at(api, urls[0])["id"], target="kind", model=names[0])
    assert Page(api.get(urls[0])).values["model"] == f"{names[0]}-2"


def test_rows_and_warnings_go_by_the_lines_of_the_file(api):
    cells = "".join(f"{n}.5,{n % 2}\n" for n in range(60))
    page = Page(api.get(upload(api, "gaps.csv", f"A title\n\nx,y\n\noops,1\n{cells}".encode())))
    assert "'oops' in line 5 became missing" in page.text
    assert "read it again with the type “Category”" in page.text
    assert "Line x y 5 – 1 6 0.5 0" in page.text
