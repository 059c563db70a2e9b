"""Predicting for a received file, in the API process or in a reader process."""

from service.serving.apart import Versions
from service.serving.cache import LoadedVersion
from service.serving.replies import Rendered, render
from service.serving.schemas import FileQuery
from service.serving.traffic import TRAFFIC
from service.settings import Settings
from service.storage.database import Database
from service.web.received import ReceivedFile
from svmd_core.pipeline.prediction import Question, predict_file
from svmd_core.steps import Steps, finish


def answer_file_whole(
    settings: Settings,
    database: Database,
    versions: Versions,
    received: ReceivedFile,
    query: FileQuery,
    version: int,
    as_csv: bool,
) -> Rendered:
    """For a bulk call."""
    return finish(answer_file(settings, versions(query.model, version), received, query, as_csv))


def answer_file(
    settings: Settings,
    loaded: LoadedVersion,
    received: ReceivedFile,
    query: FileQuery,
    as_csv: bool,
) -> Steps[Rendered]:
    options = query.options_for(query.outputs)
    question = Question(query.keep or None, query.outputs, query.threshold, options)
    with received.path.open("rb") as file:
        answers = predict_file(loaded.pipeline, file, query, question, settings)
    yield
    TRAFFIC.count(loaded, answers.inputs, answers.own_predictions)
    return render(loaded, answers, as_csv)
