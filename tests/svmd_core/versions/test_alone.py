"""The core does all of a job with nothing of a server."""

import subprocess
import sys

import pytest

from svmd_core.budget import Budget
from svmd_core.selection.request import TrainingRequest
from svmd_core.versions.training import check_request, score
from tests.conftest import ROOT
from tests.svmd_core.tables import LIMITS, mixed_table, trained

PROGRAM = """
import sys
from datetime import UTC, datetime
from svmd_core.budget import Budget
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.limits import Limits
from svmd_core.pipeline.prediction import Question, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.selection.request import CvSpec, TrainingRequest
from svmd_core.versions.description import Version
from svmd_core.versions.training import check_request, train

limits = Limits()
with open("service/demo/penguins.csv", "rb") as file:
    table = read_file(file, FileOptions(), limits).table
request = TrainingRequest(target="species", cv=CvSpec(grid="auto"))
new = train(check_request(request, table, limits), Budget())
assert new.content.cv.best.mean > 0.97

version = Version(model="m", version=1, created_at=datetime.now(UTC), **dict(new.content))
file = export_model(version, dump_pipeline(new.pipeline), "svmd", limits)
pipeline = import_model(file.content, None, limits).pipeline
answers = predict_table(pipeline, table, Question(), limits)
assert answers.predictions[0] == "Adelie"
print(*{name.partition(".")[0] for name in sys.modules})
"""


def test_a_file_becomes_a_tuned_and_exported_model():
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    loaded = set(done.stdout.split())
    assert "svmd_core" in loaded
    assert not loaded & {"service", "svmd", "fastapi", "httpx", "sqlalchemy", "pydantic_settings"}


def test_scoring_alone_agrees_with_the_scores_of_a_training():
    asked = {
        "target": "y",
        "exclude": ["amount"],
        "cv": {"grid": {"C": [0.1, 10]}, "outer_folds": 2},
    }
    checked = check_request(TrainingRequest.model_validate(asked), mixed_table(), LIMITS)
    result, _ = score(checked, Budget())
    assert result == trained(mixed_table(), **asked).content.cv
    assert result.best.mean > result.baseline + 0.2 and result.nested.mean == pytest.approx(
        0.75, abs=0.2
    )
