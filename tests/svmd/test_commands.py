"""The client commands, as a shell runs them."""

import csv
import json
import os
import pty
import re
import signal
import socket
import time
import zipfile
from contextlib import suppress

import pandas as pd
import pytest

from tests.conftest import ROOT


def dataset_ids(client):
    return {dataset.id for dataset in client.datasets.list()}


def test_train_sends_its_options_and_keeps_the_dataset(svmd, tmp_path, client, penguins_csv, name):
    (tmp_path / "penguins.csv").write_text(penguins_csv.read_text().replace("NA", ""))
    options = (
        "--target sex --features body_mass_g,bill_depth_mm --weight year --positive female -C 0.01 "
        "--class-weight female=2 --probability --scale minmax --folds 3 --metric f1 --seed 7 "
        "--time-limit 60 --types island:category --delimiter , --header --json"
    )
    done = svmd("train", "penguins.csv", "--model", name, *options.split())
    version = client.models.version(name)
    assert json.loads(done.stdout) == version.model_dump(mode="json", exclude_unset=True)
    assert {feature.name for feature in version.features} == {"body_mass_g", "bill_depth_mm"}
    assert (version.weight, version.positive, version.seed) == ("year", "female", 7)
    assert (version.learner["C"], version.learner["probability"]) == (0.01, True)
    assert version.learner["class_weight"] == {"female": 2}
    assert version.preprocess["scale"] == "minmax"
    assert (version.cv.metric, len(version.cv.best.scores)) == ("f1", 3)
    assert client.datasets.get(version.dataset).name == "penguins.csv"
    assert done.stderr.splitlines() == [f"warning: {w.message}" for w in version.warnings] != []


def test_crossval_reads_a_pipe_and_leaves_nothing(shell, client, penguins_csv):
    before = dataset_ids(client)
    done = shell.run("crossval", "-", "-t", "species", stdin=penguins_csv.read_text())
    assert "over 5 folds" in done.stdout
    gentoo = [line for line in map(str.split, done.stdout.splitlines()) if "Gentoo" in line][-1]
    assert (gentoo[0], sum(map(int, gentoo[1:]))) == ("Gentoo", 124)
    assert dataset_ids(client) == before


def test_predict_pages_with_the_production_version(
    shell, svmd, client, penguins, penguins_csv, name
):
    client.train(penguins, model=name, target="species", learner={"probability": True})
    client.models.set_alias(name, "production", 1)
    client.train(penguins, model=name, target="sex")
    [expected] = client.predict_dataset(name, penguins, outputs=["probability"])
    header, *lines = penguins_csv.read_text().splitlines()
    numbered = [f"id,{header}", *(f"{n:04},{line}" for n, line in enumerate(lines))]
    before = dataset_ids(client)

    options = ["--keep", "id", "--probability", "--decision", "--page-size", 100]
    done = shell.run("predict", name, "-", *options, stdin="\n".join(numbered))

    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["id"] for row in rows] == [f"{n:04}" for n in range(344)]
    assert [row["prediction"] for row in rows] == expected.predictions
    gentoo = [float(row["probability_Gentoo"]) for row in rows]
    assert gentoo == pytest.approx([row[2] for row in expected.probability])
    assert list(rows[0])[-1] == "decision_2"
    assert dataset_ids(client) == before

    as_json = svmd("predict", name, penguins.id, "--page-size", 100, "--json")
    assert json.loads(as_json.stdout)["predictions"] == expected.predictions
    assert dataset_ids(client) == before


def test_a_detached_job_is_followed_and_its_model_managed(shell, svmd, client, penguins, name):
    queued = svmd("train", penguins.id, "-m", name, "-t", "species", "--detach", "--json")
    job = json.loads(queued.stdout)["id"]
    assert "converged after" in svmd("jobs", "wait", job).stdout
    listed = svmd("jobs", "--model", name).stdout.splitlines()[-1]
    assert listed.split()[:4] == [job, "train", name, "succeeded"]
    scores = svmd("models", "evaluate", name, penguins.id, "--json")
    assert json.loads(scores.stdout)["metrics"] == client.models.evaluate(name, penguins).metrics

    svmd("models", "alias", name, "production", "latest")
    listed = svmd("models", "versions", name).stdout.splitlines()[-1]
    assert listed.split()[:3] == ["1", "production", "c_svc"]
    client.models.delete_alias(name, "production")

    assert "--yes" in shell.error("models", "delete", name)
    svmd("models", "delete", name, "--yes")
    assert name not in [model.name for model in client.models.list()]
    assert "erased" in svmd("jobs", "show", job).stdout
    svmd("jobs", "delete", job, "--yes")
    assert list(client.jobs.list(model=name)) == []


def test_on_a_terminal_there_is_a_bar_and_labels_stay_text(shell, tmp_path, name):
    file = tmp_path / "odd.csv"
    file.write_text("x,y\n" + "".join(f"{n},[/red]\n{n + 9},\x1b]0;title\x07\n" for n in range(5)))
    screen, terminal = pty.openpty()
    process = shell.start("train", file, "-t", "y", "-m", name, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = read_until_closed(screen)
    assert process.wait() == 0
    assert "Uploading" in shown and "100%" in shown
    assert "[/red]" in shown and r"\x1b]0;title\x07" in shown
    assert "\x07" not in shown


def read_until_closed(screen):
    shown = b""
    # Linux reports the end as an error.
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(4096):
            shown += chunk
    return shown.decode()


def test_ctrl_c_cancels_the_job_and_removes_the_upload(shell, client, noise_csv, name):
    before = dataset_ids(client)
    process = shell.start("train", noise_csv, "-m", name, "-t", "y", "-C", 1e6, "--folds", 1000)
    while not any(job.started_at for job in client.jobs.list(model=name)):
        assert process.poll() is None
        time.sleep(0.05)
    # Time for the command to read the reply that names its job.
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate(timeout=30)
    [job] = client.jobs.list(model=name)
    assert (process.returncode, job.status) == (130, "cancelled")
    assert stderr.strip() == f"Job {job.id} is now cancelled."
    assert dataset_ids(client) == before


def test_a_failed_job_is_one_line_and_leaves_nothing(shell, client, name):
    before = dataset_ids(client)
    options = ["-m", name, "-t", "y", "--learner", "hard_margin"]
    line = shell.error("train", "-", *options, stdin="x,y\n0,a\n0,b\n1,a\n1,b\n")
    assert "not separable" in line
    assert dataset_ids(client) == before


def test_a_missing_feature_is_named(svmd, tmp_path, client, penguins, name):
    client.train(penguins, model=name, target="species", features=["island", "year"])
    (tmp_path / "new.csv").write_text("year,other\n2007,1\n")
    [line] = svmd("predict", name, "new.csv", status=1).stderr.splitlines()
    assert "island" in line and "types" not in line


def test_a_missing_file_is_one_line(svmd):
    [line] = svmd("crossval", "[b]absent.csv", "-t", "y", status=1).stderr.splitlines()
    assert line == "error: [b]absent.csv: No such file or directory."


def test_wrong_usage_is_one_line(shell):
    assert "--model" in shell.error("train", "any.csv", status=2)


def test_a_server_that_is_down_is_one_line(shell):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"Cannot reach {url}" in shell.error("models", "--url", url)


def test_searching_and_retraining(svmd, tmp_path, name):
    header, *rows = (ROOT / "service/demo/penguins.csv").read_text().splitlines(keepends=True)
    (tmp_path / "old.csv").write_text("".join([header, *rows[::2]]))
    (tmp_path / "new.csv").write_text("".join([header, *rows[1::2]]))
    common = ["--target", "species", "--model", name]
    tuned = json.loads(svmd("train", "old.csv", *common, "--tune", "--json").stdout)
    assert tuned["learner"]["C"] == tuned["cv"]["best"]["params"]["C"]
    assert len(tuned["cv"]["candidates"]) > 10

    shown = svmd("crossval", "old.csv", "--target", "species", "--auto", "--kernel", "rbf").stdout
    assert "learner.kernel.gamma = " in shown and "learner.kernel.type" not in shown

    more = ["--extends", tuned["dataset"], "--warm-start", 1, "--json"]
    retrained = json.loads(svmd("train", "new.csv", *common, *more).stdout)
    assert (retrained["n_rows"], retrained["warm_start"]) == (len(rows), 1)

    grid = ["--grid", "C=.5,4", "--grid", "kernel=linear,rbf", "--folds", "loo", "--outer-folds", 2]
    shown = svmd("crossval", "old.csv", "--target", "species", *grid).stdout
    assert "4 candidates: 4 scored" in shown and "nested" in shown
    assert "stand alone" in svmd("crossval", "old.csv", "--tune", "--grid", "C=1", status=2).stderr


def test_a_sheet_is_read_by_its_options_and_formulas_stay_text(svmd, name):
    days = [f"0{day}/04/2025" for day in (1, 2, 8, 9)]
    frame = pd.DataFrame({"day": days, "y": ["-early", "-early", "@late", "@late"]})
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"other": [1]}).to_excel(book, sheet_name="cover")
        frame.to_excel(book, sheet_name="days", index=False, startrow=2)
    reading = ["book.xlsx", "--sheet", "days", "--skip-lines", 2, "--date-order", "dmy"]
    version = json.loads(svmd("train", *reading, "-m", name, "-t", "y", "--json").stdout)
    assert version["features"] == [{"name": "day", "type": "datetime", "date_order": "dmy"}]
    header, *rows = svmd("predict", name, *reading, "--distance").stdout.split("\n")[:-1]
    assert header == "prediction,distance"
    assert [row.split(",")[0] for row in rows] == [f"'{label}" for label in frame.y]


def test_predictions_on_a_terminal_are_a_short_table(shell, birds, penguins_csv):
    screen, terminal = pty.openpty()
    options = ["--keep", "sex", "--probability"]
    shell.environment |= {"COLUMNS": "200"}
    process = shell.start("predict", birds, penguins_csv, *options, stdout=terminal)
    os.close(terminal)
    lines = read_until_closed(screen).splitlines()
    assert process.wait() == 0
    assert len(lines) == 2 + 40 and "304 more" in process.stderr.read()
    assert re.match(r"male +Adelie +0\.\d{1,6} ", lines[2])


def test_a_version_is_exported_and_imported(svmd, client, birds, penguins, name):
    assert svmd("export", birds).stdout == f"{birds}-1.svmd\n"
    assert "--output" in svmd("export", birds, status=1).stderr
    assert "imported from" in svmd("import", name, f"{birds}-1.svmd").stdout
    ours, theirs = (client.predict(model, penguins).predictions for model in (birds, name))
    assert ours == theirs

    rows = [{"x": x, "y": int(x > 102)} for x in range(100, 106)]
    client.train(client.datasets.create(rows), model=name, target="y")
    assert "is a zip" in svmd("export", name, "--format", "libsvm", "-o", "m.model").stderr
    with zipfile.ZipFile("m.model") as archive:
        archive.extractall()
    svmd("import", name, f"{name}-2.model", "--range", f"{name}-2.range")
    assert client.predict(name, [{"1": 100}, {"1": 105}]).predictions == [0, 1]


def test_diagnose_names_the_mislabelled_row(svmd, client, name):
    rows = [{"x": x, "y": "high" if x >= 10 or x == 2 else "low"} for x in range(20)]
    learner = {"kernel": {"type": "linear"}}
    client.train(client.datasets.create(rows), model=name, target="y", learner=learner)
    [machine] = client.models.diagnostics(name).machines
    shown = svmd("diagnose", name, "--top", 1).stdout
    assert re.search(r"separates +low from high", shown)
    assert re.search(r"rows to check +2 \(", shown)
    assert f"{machine.n_errors} of 20 rows" in shown and f"{machine.margin:.4g} wide" in shown

    rows = [{"x": x, "y": "abcd"[x // 5]} for x in range(20)]
    client.train(client.datasets.create(rows), model=name, target="y")
    assert len(re.findall(r"(?m)^[a-d] from [a-d] +10 ", svmd("diagnose", name).stdout)) == 6


def test_a_network_is_trained_and_updated(svmd, client, penguins, penguins_csv, name):
    network = ["--learner", "rbf_network", "--n-centers", 7, "--fit", "delta_rule", "--epochs", 5]
    shown = svmd("train", penguins.id, "-m", name, "-t", "species", *network).stdout
    assert re.search(r"centres +7\n", shown)
    svmd("models", "update", name, penguins_csv, "--epochs", 2, "--learning-rate", 0.5)
    version = client.models.version(name)
    assert (version.updated_from, version.learner["learning_rate"]) == (1, 0.5)
    assert client.datasets.get(version.dataset).name == "penguins.csv"


def test_a_stray_cell_in_a_file_to_predict_on_is_a_warning(shell, birds, penguins_csv):
    done = shell.run("predict", birds, "-", stdin=penguins_csv.read_text().replace("3750", "3?", 1))
    assert len(done.stdout.splitlines()) == 1 + 344 and "'3?'" in done.stderr
