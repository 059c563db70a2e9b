"""A version's curves, with a threshold to move along them and to store as a new version."""

from collections.abc import Mapping
from contextlib import suppress

from fastapi import Response

from service.console.charts import curves
from service.console.model_names import must_be_told, name_in_use
from service.console.once import form_key
from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.rendering import redirect
from service.console.routing import Fields, new_router
from service.datasets.contents import open_table
from service.models.store import add_version
from service.storage.idempotency import IdempotencyKey
from svmd_core.errors import Code, ProblemError
from svmd_core.inspection.drift import with_reference
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.versions.cuts import Cut, cuts_of, has_cuts, own_errors, with_cut

router = new_router()

_THRESHOLD = f"{VERSION}/threshold"


@router.get(_THRESHOLD)
def threshold_page(subject: Subject) -> Response:
    return _page(subject, subject.request.query_params)


@router.post(_THRESHOLD)
def store_threshold(subject: Subject, fields: Fields) -> Response:
    cuts, name = _cuts(subject), subject.model.name
    if (at := _position(cuts, fields)) is None:
        raise ProblemError(Code.INVALID_REQUEST, "The curve has no such point; choose another.")
    if must_be_told(subject.database, fields | {"model": name}, key := form_key(fields)):
        return _page(subject, fields, has_changed=True)
    new = with_cut(subject.version, subject.pipeline, cuts[at])
    words = f"Version {subject.version.version} with another threshold"
    content = new.noting(description=words).content
    data = dump_pipeline(_with_summary(subject, new.pipeline))
    with subject.database.write() as connection:
        made = f"{name}/{add_version(connection, name, content, data).version}"
        if key and (earlier := IdempotencyKey(_THRESHOLD, key, "").claim(connection, made)):
            connection.rollback()
            made = earlier
    return redirect(f"/console/models/{made.replace('/', '/versions/')}")


def _with_summary(subject: ShownVersion, pipeline: Pipeline) -> Pipeline:
    """Drift is measured against the same rows as before, if they are still stored."""
    earlier, n_rows = subject.pipeline.summary, subject.version.n_rows
    if earlier and (dataset := earlier.dataset or subject.version.dataset):
        with suppress(ProblemError):
            table = open_table(subject.database, dataset)
            pipeline, _ = with_reference(
                pipeline, table, dataset, held_out=False, n_trained_on=n_rows
            )
    return pipeline


def _cuts(subject: ShownVersion) -> list[Cut]:
    if not has_cuts(subject.version):
        raise ProblemError(
            Code.INVALID_REQUEST, "Only a cross-validated version of two classes has curves."
        )
    return cuts_of(subject.version, subject.pipeline.target)


def _position(cuts: list[Cut], fields: Mapping[str, str]) -> int | None:
    return next((at for at in range(len(cuts)) if str(at) == fields.get("cut")), None)


def _page(subject: ShownVersion, fields: Mapping[str, str], has_changed: bool = False) -> Response:
    version, cuts = subject.version, _cuts(subject)
    assert version.cv and version.cv.curves
    own, bins = own_errors(version, subject.pipeline.target), version.cv.curves.calibration
    if (at := _position(cuts, fields)) is None:
        at = min(range(len(cuts)), key=lambda each: abs(cuts[each].flagged - own.flagged))
    with subject.database.read() as connection:
        in_use = name_in_use(connection, {"model": subject.model.name})
    return subject.render(
        "threshold",
        cuts=cuts,
        at=at,
        own=own,
        roc=curves.roc(cuts),
        precision_recall=curves.precision_recall(cuts),
        calibration=bins and curves.calibration(bins),
        in_use=in_use,
        has_changed=has_changed,
    )
