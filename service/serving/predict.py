"""From a JSON prediction request to its reply."""

from service.access.scopes import Scope, require
from service.datasets.contents import open_table
from service.serving.apart import Versions
from service.serving.cache import LoadedVersion
from service.serving.replies import Rendered, render
from service.serving.schemas import PredictRequest
from service.serving.traffic import TRAFFIC
from service.settings import Settings
from service.storage.database import Database
from service.web.bodies import LargeBody, whole
from svmd_core.errors import numbering_rows
from svmd_core.json_text import parse_json
from svmd_core.limits import check_prediction_size
from svmd_core.pipeline.prediction import Question, predict_rows_in_steps, predict_table
from svmd_core.steps import Steps, finish
from svmd_core.validation import validated


def read_request(body: bytes, settings: Settings, scope: Scope) -> PredictRequest:
    document = parse_json(body, settings.max_json_depth) if body else None
    request = validated(PredictRequest, document)
    if request.dataset is not None:
        require(scope, "train", "Predicting on a stored dataset")
    return request


def question_of(request: PredictRequest) -> Question:
    options = request.options_for(request.outputs)
    return Question(request.keep, request.outputs, request.threshold, options)


def predict(
    settings: Settings,
    database: Database,
    loaded: LoadedVersion,
    request: PredictRequest,
    as_csv: bool,
) -> Steps[Rendered]:
    """The database is read only for a request that names a dataset."""
    pipeline, question = loaded.pipeline, question_of(request)
    if request.dataset is None:
        rows, start = request.rows or [], request.first_row
        with numbering_rows(range(start, start + len(rows))):
            answers = yield from predict_rows_in_steps(
                pipeline, rows, request.columns, question, settings
            )
        yield
        TRAFFIC.count(loaded, answers.inputs, answers.own_predictions)
        return render(loaded, answers, as_csv)
    table = open_table(database, request.dataset)
    start = min(request.offset, table.n_rows)
    stop = min(start + (request.limit or table.n_rows), table.n_rows)
    check_prediction_size(stop - start, settings, "page through them with `offset` and `limit`")
    with numbering_rows(range(start, stop)):
        answers = predict_table(pipeline, table.slice(start, stop), question, settings)
    TRAFFIC.count(loaded, answers.inputs, answers.own_predictions)
    return render(loaded, answers, as_csv, stop if stop < table.n_rows else None)


def predict_whole(
    settings: Settings,
    database: Database,
    versions: Versions,
    body: bytes | LargeBody,
    scope: Scope,
    as_csv: bool,
) -> Rendered:
    """All the steps in one, for a bulk call."""
    request = read_request(whole(body), settings, scope)
    loaded = versions(request.model, request.version)
    return finish(predict(settings, database, loaded, request, as_csv))
