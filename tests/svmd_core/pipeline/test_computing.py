"""Predictions in pieces, the limit on a reply, and cancellation."""

import contextvars
from threading import Event

import numpy as np
import pytest

from svmd_core.cancellation import CancelledWorkError, cancellation
from svmd_core.errors import ProblemError
from svmd_core.limits import Limits
from svmd_core.pipeline import computing
from svmd_core.pipeline.outputs import DECISION, PROBABILITY
from svmd_core.steps import finish
from tests.svmd_core.tables import LIMITS, mixed_table, trained


@pytest.fixture(scope="module")
def pipeline():
    return trained(mixed_table(), target="y", learner={"probability": True}).pipeline


def test_pieces_give_the_numbers_of_the_whole(pipeline, monkeypatch):
    inputs = pipeline.encoder.read(mixed_table(seed=1))
    decision = pipeline.decision(inputs)
    monkeypatch.setattr(computing, "_DECISION_VALUES_AT_ONCE", 20)
    predicted, outputs = finish(
        computing.compute_in_steps(pipeline, inputs, [DECISION, PROBABILITY], None, LIMITS, {})
    )
    assert predicted.tolist() == pipeline.predict(decision).tolist()
    np.testing.assert_allclose(outputs["decision"].values, decision, atol=1e-12)
    probability = pipeline.model.probability(decision)
    np.testing.assert_allclose(outputs["probability"].values, probability, atol=1e-12)


def test_the_limit_on_a_reply_holds_to_the_value(pipeline):
    limits = Limits(max_reply_values=80)
    computing.require_reply_room(pipeline, 10, [DECISION, PROBABILITY], 2, limits)
    with pytest.raises(ProblemError, match=r"11 rows × 8 values .* is 80; send at most 10 rows"):
        computing.require_reply_room(pipeline, 11, [DECISION, PROBABILITY], 2, limits)


def test_a_cancelled_prediction_stops_at_its_next_batch(pipeline, monkeypatch):
    inputs = pipeline.encoder.read(mixed_table()).take(np.arange(30_000) % 60)
    unwanted, n_rows, decide = Event(), [], type(pipeline.model).decision

    def cancel_meanwhile(model, x):
        unwanted.set()
        n_rows.append(x.shape[0])
        return decide(model, x)

    monkeypatch.setattr(type(pipeline.model), "decision", cancel_meanwhile)
    context = contextvars.copy_context()
    context.run(cancellation.set, unwanted)
    with pytest.raises(CancelledWorkError):
        context.run(pipeline.decision, inputs)
    assert sum(n_rows) < 10_000
