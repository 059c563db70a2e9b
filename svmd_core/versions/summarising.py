"""Giving a pipeline the summary that later rows are held against for drift."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from svmd_core.drift.significance import FEWEST_ROWS
from svmd_core.drift.summary import Summary, sample_rows, sample_size
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import ProblemError
from svmd_core.pipeline.examples import Examples
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.selection.cross_validation import OutOfFold

_MOST_PREDICTED = 1000
"""Predicting more would add noticeably to a short training."""
_DECISIONS_PER_BATCH = 2**20


def with_training_summary(
    pipeline: Pipeline, examples: Examples, held_out: OutOfFold | None = None
) -> Pipeline:
    n_rows = len(examples.rows)
    sample = sample_rows(n_rows, sample_size(pipeline.encoder))
    answered = sample_rows(n_rows, _MOST_PREDICTED, seed=1)
    try:
        predicted = predictions_for(pipeline, examples.inputs.take(answered))
    except ProblemError:  # An answer that overflows is refused when it is asked for.
        predicted, answered = np.empty(0), answered[:0]
    inputs = examples.inputs if len(sample) == n_rows else examples.inputs.take(sample)
    summary = Summary.of(pipeline.encoder, inputs, predicted, pipeline.target.classes)
    summary = summary.allowing(share_of_vectors(pipeline, n_rows), is_measured=False)
    if held_out is not None:
        rows = examples.rows[answered]
        _, here, there = np.intersect1d(rows, held_out.rows, return_indices=True)
        if len(here) >= FEWEST_ROWS:
            gap = _gap(summary, predicted[here], held_out.outcome.predicted[there])
            summary = summary.allowing(gap, is_measured=True)
    return replace(pipeline, summary=summary)


def share_of_vectors(pipeline: Pipeline, n_trained_on: int) -> float:
    """Leaving a row out of training changes its prediction only if it is a support vector."""
    return float(pipeline.model.vectors.shape[0] / n_trained_on)


def predictions_for(pipeline: Pipeline, inputs: Inputs) -> Floats:
    """In batches, since many classes mean very many decision values for each row."""
    n_batches = min(inputs.n_rows, inputs.n_rows * pipeline.model.n_outputs // _DECISIONS_PER_BATCH)
    batches = np.array_split(np.arange(inputs.n_rows), n_batches or 1)
    return np.concatenate([pipeline.predict(pipeline.decision(inputs.take(b))) for b in batches])


def _gap(summary: Summary, fitted: Floats, held_out: Floats) -> float:
    """The most that a share of the same rows' predictions changes when they are held out."""
    histogram = summary.histograms[-1]
    before, after = (histogram.count(each[:, np.newaxis]) for each in (fitted, held_out))
    return float(histogram.compare(before, after).differences.max())
