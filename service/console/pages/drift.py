"""Whether recent traffic, or a dataset, differs from the rows that a version learnt from."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response

from service.console.pages.subject import VERSION, ShownVersion, Subject
from service.console.paging import Pager
from service.console.rendering import redirect
from service.console.routing import REFUSALS, Fields, new_router, refusal
from service.datasets.contents import open_table
from service.serving import drift_routes
from service.serving.dependencies import AppCache
from service.serving.traffic_store import KEPT_HOURS, RECENT_HOURS
from svmd_core.drift.report import DriftReport
from svmd_core.errors import ProblemError
from svmd_core.inspection.drift import measure_drift

router = new_router()

_DRIFT = f"{VERSION}/drift"
_PERIODS = {str(RECENT_HOURS): "The last day", str(KEPT_HOURS): f"The last {KEPT_HOURS // 24} days"}


@router.get(_DRIFT)
def drift_page(subject: Subject, cache: AppCache, source: str = "", page: int = 1) -> Response:
    """`source` is a dataset's id, or a number of hours of traffic."""
    given = {"source": source or str(RECENT_HOURS)}
    if subject.pipeline.summary is None:
        return _page(subject, given)
    try:
        if given["source"] in _PERIODS:
            period = drift_routes.TrafficQuery(hours=int(given["source"]))
            report: DriftReport = drift_routes.get_drift_of_traffic(
                cache, subject.database, *subject.path, period
            )
        else:
            dataset = drift_routes.DriftRequest(dataset=source).dataset
            report = measure_drift(subject.pipeline, open_table(subject.database, dataset))
    except REFUSALS as error:
        return _page(subject, given, refusal(subject.request, error))
    features = sorted(report.features, key=lambda each: (not each.drifted, -each.score))
    pager = Pager.of(page, len(features))
    return _page(subject, given, report=report, features=features[pager.items], pager=pager)


@router.post(_DRIFT)
def set_reference(subject: Subject, cache: AppCache, fields: Fields) -> Response:
    try:
        asked = drift_routes.ReferenceRequest(
            dataset=fields.get("dataset", ""), held_out="held_out" in fields
        )
        drift_routes.set_drift_reference(cache, subject.database, *subject.path, asked)
    except REFUSALS as error:
        return _page(subject, fields, refusal(subject.request, error))
    return redirect(f"{subject.url}/drift")


def _page(
    subject: ShownVersion, given: Mapping[str, str], error: ProblemError | None = None, **shown: Any
) -> Response:
    return subject.render(
        "drift",
        error,
        given=given,
        periods=_PERIODS,
        datasets=subject.datasets(given.get("source")),
        has_reference=subject.pipeline.summary is not None,
        **{"report": None} | shown,
    )
