"""Export, then import, never changes an answer: each format gives the same ones, or refuses."""

import io
import json
import random
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmd_core.containers import write_zip
from svmd_core.errors import Code, ProblemError
from svmd_core.exchange.formats import EXPORTERS, export_model, import_model
from svmd_core.inspection.evaluation import evaluate
from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.prediction import Question, predict_file, predict_rows, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.readers.options import FileOptions
from tests.conftest import ROOT
from tests.service.libsvm_tools import as_text, unzipped
from tests.svmd_core.tables import (
    LIMITS,
    numbered,
    sparse_table,
    table_at,
    table_of,
    table_of_columns,
    trained,
)

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def exported(new, format):
    return export_model(numbered(new), dump_pipeline(new.pipeline), format, LIMITS)


def imported(content):
    return load_pipeline(dump_pipeline(import_model(content, None, LIMITS).pipeline))


def answers(pipeline, rows, outputs=("decision",)):
    return predict_rows(pipeline, rows, None, Question(outputs=outputs), LIMITS).to_json()


def random_table(seed, n_rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 4)).round(3)
    noisy = x[:, 0] + x[:, 1] + rng.normal(size=n_rows)
    return table_of_columns(
        size=np.where(rng.random(n_rows) < 0.15, None, np.exp(x[:, 0])),
        depth=x[:, 1] * 50 + 200,
        ripe=x[:, 2] > 0.3,
        point=x[:, 2:],
        tree=rng.choice(["ash", "elm", "oak"], n_rows),
        two=noisy > 0,
        names=np.array(["fig", "pear", "plum", "lime"])[np.digitize(noisy, [-1, 0, 1])],
        codes=np.array([7, -2, 30, 4])[np.digitize(noisy, [-1, 0, 1])],
        amount=100 + 10 * noisy,
    )


def random_case(seed):
    """A model, and other rows for it with gaps or unseen indices."""
    pick = random.Random(seed).choice
    kernel = {"type": pick(["linear", "rbf", "rbf", "poly", "sigmoid"])}
    target, learner, more = pick(
        [
            ("two", {"type": "c_svc", "probability": True}, {}),
            ("two", {"type": "c_svc"}, {"threshold": {"recall": 0.95}, "positive": False}),
            ("names", {"type": "c_svc", "probability": pick([False, True])}, {}),
            ("codes", {"type": "c_svc", "multiclass": pick(["ovo", "ovo", "ovr"])}, {}),
            ("amount", {"type": pick(["epsilon_svr", "nu_svr"])}, {"cv": {"folds": 2}}),
            (None, {"type": "one_class"}, {}),
        ]
    )
    steps = {"scale": pick(["standard", "minmax", "unit", "maxabs", "none", "none"])}
    steps |= pick([{}, {}, {}, {"select": {"k": 2}} if target else {}, {"pca": {"components": 2}}])
    if seed % 5 == 0:
        learner = {"kernel": kernel}
        new = trained(sparse_table(seed=seed), target="label", learner=learner, preprocess=steps)
        rows = sparse_table(seed=seed + 1).records()
        return new, [row | {"3": 0.5} for row in rows]
    # Unscaled, a depth of 200 would only make the fit slow.
    features = ["size", "ripe"] + ["depth"] * (steps["scale"] != "none")
    features += pick([[], [], ["point"], ["tree"]])
    request = {"features": features, "learner": learner | {"kernel": kernel}, "preprocess": steps}
    new = trained(random_table(seed, 60), target=target, **request, **more)
    return new, random_table(seed + 1, 200).records()


def test_every_format_gives_the_same_answers_or_refuses():
    outcomes = Counter()
    for seed in range(40):
        new, rows = random_case(seed)
        names = [name for name, output in OUTPUTS.items() if output.is_offered(new.pipeline)]
        outputs = [name for name in names if not OUTPUTS[name].may_be_slow]
        expected = answers(new.pipeline, rows, outputs)
        for format in EXPORTERS:
            try:
                file = exported(new, format)
                back = imported(file.content)
                if file.name.endswith(".model") and new.pipeline.schema.sparse:
                    # A model file alone is LIBSVM's, to which an unseen index is no typo.
                    known = [{k: v for k, v in row.items() if k != "3"} for row in rows]
                    found = answers(back, known)
                    assert found["predictions"] == expected["predictions"], seed
                    assert_allclose(found["decision"], expected["decision"], atol=1e-12)
                else:
                    assert answers(back, rows, outputs) == expected, (seed, format)
                outcomes[format, "same"] += 1
            except ProblemError as error:
                outcomes[format, error.code] += 1
    assert outcomes.pop(("svmd", "same")) == 40
    assert outcomes.pop(("onnx", Code.UNSUPPORTED_FORMAT)) >= 30
    outcomes.pop(("onnx", Code.NOT_EXPORTABLE), None)
    n_held = outcomes.pop(("libsvm_zip", "same"))
    assert n_held >= 15
    for format in ("libsvm", "libsvm_zip"):
        assert outcomes.pop((format, Code.NOT_EXPORTABLE)) == 40 - n_held
    assert (
        outcomes.pop(("libsvm", "same")) + outcomes.pop(("libsvm", Code.MISSING_FEATURE)) == n_held
    )
    assert not outcomes


@pytest.fixture(scope="module")
def penguins():
    table = table_at(ROOT / "service/demo/penguins.csv")
    return table, trained(table, target="species", features=MEASURES)


def test_penguins_come_back_by_name_and_by_index(penguins):
    table, new = penguins
    back, rows = imported(exported(new, "libsvm").content), table.records()
    assert answers(back, rows) == answers(new.pipeline, rows)
    assert evaluate(back, table, None, LIMITS) == evaluate(new.pipeline, table, None, LIMITS)

    whole = [[row[name] for name in MEASURES] for row in rows if row["body_mass_g"]]
    expected = answers(new.pipeline, whole)
    assert answers(back, [dict(zip("1234", row, strict=True)) for row in whole]) == expected
    text = io.BytesIO(as_text(np.array(whole)))
    found = predict_file(back, text, FileOptions(), Question(outputs=["decision"]), LIMITS)
    assert found.to_json() == expected
    assert answers(back, [{"1": 40, "3": None}]) == answers(back, [[40, 0, 0, 0]])
    assert "'9'" in answers(back, [{"1": 40, "9": 1}])["warnings"][0]["message"]


def test_a_dataset_in_libsvms_form_is_scored_by_its_labels():
    table = random_table(0, 60)
    new = trained(table, target="codes", features=["depth", "ripe", "point"])
    rows = table.records()
    numbers = np.array([[row["depth"], row["ripe"], *row["point"]] for row in rows])
    by_index = table_of(as_text(numbers, [row["codes"] for row in rows]).decode())
    back = imported(exported(new, "libsvm").content)
    assert evaluate(back, by_index, None, LIMITS) == evaluate(new.pipeline, table, None, LIMITS)


def test_libsvms_files_alone_keep_their_columns(penguins):
    """As in the zips of earlier releases."""
    table, new = penguins
    members = unzipped(exported(new, "libsvm").content)
    del members["original.json"]
    version = import_model(write_zip(members), None, LIMITS)
    assert [warning.code for warning in version.content.warnings] == ["libsvm_rules"]
    whole = table.take(np.flatnonzero(~table.find("body_mass_g").missing))
    ours, theirs = (
        predict_table(each.pipeline, whole, Question(outputs=["decision"]), LIMITS).to_json()
        for each in (new, version)
    )
    assert len(theirs["predictions"]) == 342 and theirs["predictions"] == ours["predictions"]
    assert_allclose(theirs["decision"], ours["decision"], atol=1e-9)


def test_an_edited_member_overrides_the_original(penguins):
    members = unzipped(exported(penguins[1], "libsvm").content)
    labels = json.dumps({"0": "A", "1": "C", "2": "G"}).encode()
    assert imported(write_zip(members | {"labels.json": labels})).target.classes == ("A", "C", "G")


@pytest.mark.parametrize(
    ("member", "content", "mention"),
    [
        ("features.json", '["a"]', "features.json"),
        ("features.json", '{"1": "a", "2": "b", "3": "c", "5": "d"}', "features.json"),
        ("features.json", '{"1": "a", "2": "b", "3": "c", "4": "c"}', "different names"),
        ("features.json", '{"1": "a", "2": "b", "3": "c"}', "index '4'"),
        ("original.json", '{"format": 1, "svmd": "?"}', "damaged"),
        ("original.json", '{"format": 2}', "upgrade"),
    ],
)
def test_a_faulty_member_is_refused(penguins, member, content, mention):
    members = unzipped(exported(penguins[1], "libsvm").content)
    with pytest.raises(ProblemError, match=mention):
        imported(write_zip(members | {member: content.encode()}))


def test_a_sparse_model_refuses_rows_that_name_no_index():
    pipeline = trained(sparse_table(), target="label").pipeline
    with pytest.raises(ProblemError, match="have 'size', but the version's features are the LIB"):
        answers(pipeline, [{"size": 1, "label": 0}])
    assert len(answers(pipeline, [{}, {"label": 1}])["predictions"]) == 2
