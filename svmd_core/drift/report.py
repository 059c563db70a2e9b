"""Holding counted rows against a version's summary."""

from typing import Any

import numpy as np
from pydantic import Field

from solver.arrays import Ints
from svmd_core.drift.gauges import Gauge, change, shown_number
from svmd_core.drift.histograms import Histogram
from svmd_core.drift.significance import FEWEST_ROWS
from svmd_core.drift.summary import Summary
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Omitted, Reply

_FALSE_ALARMS_OF_FEATURES, _FALSE_ALARMS_OF_PREDICTIONS = 0.008, 0.002
"""The chance that anything is flagged in rows from the reference's source is at most their sum."""


class Finding(Reply):
    score: float = Field(
        description="The largest change in the share of rows that meet a condition, from 0 to 1."
    )
    drifted: bool = Field(description="A change is beyond chance, and large enough to matter.")
    change: Omitted[str] = Field(default=None, description="If it drifted: how, in a sentence.")


class _Named(Reply):
    name: str


class FeatureFinding(Finding, _Named):
    pass


class DriftReference(Reply):
    n_rows: int = Field(description="The rows that were counted; a sample, if there were many.")
    dataset: str | None = Field(description="Null for the version's training rows.")

    @classmethod
    def of(cls, summary: Summary) -> "DriftReference":
        return cls(n_rows=summary.n_rows(summary.counts), dataset=summary.dataset)


class DriftReport(Reply):
    n_rows: int = Field(description="In the dataset, or predicted in the period.")
    n_counted: int = Field(description="The effective size of the sample that was compared.")
    drifted: bool = Field(description="Whether any feature has, or the predictions.")
    features: list[FeatureFinding] = Field(description="In the version's order.")
    predictions: Finding
    reference: DriftReference
    warnings: list[Notice]


def report_drift(summary: Summary, counts: Ints, n_rows: int) -> DriftReport:
    n_features = sum(len(gauge.encoder.features) for gauge in summary.gauges)
    level, features = _FALSE_ALARMS_OF_FEATURES / n_features, []
    for gauge, histogram, span in zip(
        summary.gauges, summary.histograms, summary.spans, strict=False
    ):
        features += _of_features(gauge, histogram, summary.counts[span], counts[span], level)
    inputs_drifted = any(feature.drifted for feature in features)
    predictions = _of_predictions(summary, counts, inputs_drifted)
    reference, n_counted = DriftReference.of(summary), summary.n_rows(counts)
    return DriftReport(
        n_rows=n_rows,
        n_counted=n_counted,
        drifted=inputs_drifted or predictions.drifted,
        features=features,
        predictions=predictions,
        reference=reference,
        warnings=_warnings(reference.n_rows, n_counted, len(features), n_features),
    )


def _of_features(
    gauge: Gauge[Any], histogram: Histogram, reference: Ints, counts: Ints, level: float
) -> list[FeatureFinding]:
    shares, findings = histogram.compare(reference, counts), []
    scores, flagged = shares.differences.max(axis=0), shares.p * gauge.n_rivals < level
    owners, starts = np.unique(gauge.owners, return_index=True)
    ends = [*starts[1:].tolist(), gauge.width]
    largest = np.maximum.reduceat(scores, starts).tolist()
    drifted = np.logical_or.reduceat(flagged, starts).tolist()
    for at, (owner, start) in enumerate(zip(owners.tolist(), starts.tolist(), strict=True)):
        sentence = None
        if drifted[at]:
            own = slice(start, ends[at])
            column = start + int((scores[own] * flagged[own]).argmax())
            sentence = gauge.sentence(histogram, shares, column)
        name = gauge.encoder.features[owner].name
        findings.append(
            FeatureFinding(name=name, score=largest[at], drifted=drifted[at], change=sentence)
        )
    return findings


def _of_predictions(summary: Summary, counts: Ints, inputs_drifted: bool) -> Finding:
    histogram, span = summary.histograms[-1], summary.spans[-1]
    reference, counts = summary.counts[span], counts[span]
    # Predictions change only with the inputs. Once those have, a mere bound would hide too much.
    leeway = summary.leeway if summary.leeway_is_measured or not inputs_drifted else 0.0
    drifted = bool(histogram.compare(reference, counts, leeway).p[0] < _FALSE_ALARMS_OF_PREDICTIONS)
    shares, sentence = histogram.compare(reference, counts), None
    which = int(shares.differences[:, 0].argmax())
    if drifted:
        condition = histogram.condition(which, 0, shown_number)
        before, after = shares.before[which, 0], shares.after[which, 0]
        sentence = change(f"The prediction {condition}", before, after)
    return Finding(score=float(shares.differences[which, 0]), drifted=drifted, change=sentence)


def _warnings(n_reference: int, n_counted: int, n_watched: int, n_features: int) -> list[Notice]:
    warnings = []
    if min(n_reference, n_counted) < FEWEST_ROWS:
        message = (
            f"Drift cannot be found in fewer than {FEWEST_ROWS} rows, and there are {n_counted} "
            f"to compare with {n_reference} in the reference."
        )
        warnings.append(notice(WarningCode.TOO_FEW_ROWS, message))
    if n_watched < n_features:
        message = f"Only the {n_watched} listed of the {n_features} features are watched for drift."
        warnings.append(notice(WarningCode.UNWATCHED_FEATURES, message))
    return warnings
