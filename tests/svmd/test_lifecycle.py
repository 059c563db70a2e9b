"""The commands that follow a model after training, and through them the client's calls."""

import json


def test_from_tags_through_comparison_to_rollback(svmd, client, penguins, penguins_csv, name):
    train = ("train", penguins.id, "-m", name, "-t", "species")
    svmd(*train, "-C", 0.001, "--tag", f"{name}:first", "--description", "Too timid")
    assert "Version 2 now answers" in svmd(*train).stderr
    svmd("models", "alias", name, "production", 1)

    compared = svmd("models", "compare", name, penguins_csv)
    assert "Version 2 is better." in compared.stdout and "95% interval" in compared.stdout
    assert "was trained on rows of this dataset" in compared.stderr
    tie = svmd("models", "compare", name, penguins.id, 2, 2, "--metric", "mcc")
    assert "mcc" in tie.stdout and "Neither" in tie.stdout

    svmd("models", "evaluate", name, penguins_csv)
    assert "better_than_baseline" in svmd("models", "evaluations", name).stdout

    svmd("models", "alias", name, "production", 2)
    assert json.loads(svmd("models", "rollback", name, "--json").stdout)["version"] == 1
    assert client.models.get(name).aliases == {"production": 1}
    assert "rollback" in svmd("models", "history", name).stdout

    assert "Too timid" in svmd("models", "show", name, "--version", 1).stdout
    svmd("models", "annotate", name, "--version", 2, "--tag", f"{name}:a:b", "--tag", "x:")
    svmd("models", "annotate", name, "--version", 2, "--untag", "x")
    assert client.models.version(name, 2).tags == {name: "a:b"}
    svmd("models", "annotate", name, "--description", "Which penguin?", "--tag", f"{name}:all")
    assert "KEY:VALUE" in svmd("models", "annotate", name, "--tag", "bare", status=2).stderr

    def listed(field, *arguments):
        return [each[field] for each in json.loads(svmd(*arguments, "--json").stdout)]

    assert listed("name", "models", "--tag", name, "-q", "PENGUIN") == [name]
    assert listed("version", "models", "versions", name, "--tag", f"{name}:a:b") == [2]
    assert listed("description", "jobs", "--tag", name) == ["Too timid"]
    assert penguins.id in listed("id", "datasets", "--search", penguins.id)
    assert listed("id", "datasets", "--search", f"{penguins.id} {name}") == []


def test_train_returns_the_warning_that_what_is_served_has_changed(client, name):
    dataset = client.datasets.create([{"x": 0, "y": "a"}, {"x": 1, "y": "b"}])
    first, second = (client.train(dataset, model=name, target="y") for _ in range(2))
    added = {each.code for each in second.warnings} - {each.code for each in first.warnings}
    assert added == {"served_version_changed"}
