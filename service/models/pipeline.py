"""A fitted model with all that prediction needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import solver
from service.preprocessing.encoder import Encoder
from service.preprocessing.inputs import InputSchema
from service.preprocessing.target import Target
from solver.arrays import Floats, Matrix
from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import Label

_CELLS_PER_BATCH = 2**23
"""Bounds the memory that one-hot coding or densifying a large request takes."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    schema: InputSchema
    encoder: Encoder
    target: Target
    model: solver.Model
    record: solver.TrainingRecord | None = None
    """None in format 1, and for a model that LIBSVM trained."""
    gram: Floats | None = None
    """What a least-squares network keeps of its rows, so as to take in more."""

    @cached_property
    def geometry(self) -> solver.Geometry:
        return solver.Geometry(self.model, self.record)

    @cached_property
    def predictor(self) -> solver.Predictor:
        return solver.Predictor(self.model)

    @property
    def n_feature_columns(self) -> int:
        """Of the preprocessed matrix, less the one for unseen indices, which is no feature."""
        return len(self.encoder.source) - self.schema.keeps_unseen

    @property
    def calibrated(self) -> bool:
        rules = self.model.libsvm
        return self.model.machines[0].calibration is not None or bool(rules and rules.density_marks)

    def facts(self) -> dict[str, Any]:
        """The fields of a version's description that its pipeline determines."""
        target = self.target
        return {
            "task": target.task,
            "target": target.name,
            "sparse": self.schema.sparse,
            "features": list(self.schema.features),
            "classes": list(target.classes) if target.task == "classification" else None,
            "positive": None if target.positive is None else target.classes[target.positive],
            "n_support": len(self.model.support_rows),
        }

    def require_room(self, n_rows: int, max_cells: int) -> None:
        """Many classes mean very many machines, each with a value for every row."""
        n_machines = len(self.model.machines)
        if n_rows * n_machines > max_cells:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"{n_rows} rows × {n_machines} machines exceed the limit of {max_cells} decision "
                "values; use fewer rows, or raise SVMD_MAX_DENSE_CELLS.",
            )

    def decision(self, x: Matrix) -> Floats:
        """One value per row of the input matrix and per machine."""
        n_rows = x.shape[0]
        dense = isinstance(x, np.ndarray) or self.encoder.center.any()
        step = max(1, _CELLS_PER_BATCH // len(self.encoder.source) if dense else n_rows)
        decision = np.empty((n_rows, len(self.model.machines)))
        for start in range(0, n_rows, step):
            batch = x if step >= n_rows else x[start : start + step]
            encoded = self.encoder.encode_finite(batch, self.schema, range(start, n_rows))
            decision[start : start + step] = self.predictor.decision(encoded)
        return decision

    def distance(self, decision: Floats) -> Floats:
        """f(x)/‖w‖. The first call takes as long as predicting the support vectors."""
        with np.errstate(all="ignore"):
            if self.model.basis:
                reason = "an rbf_network has no margin"
            elif (norms := self.geometry.w_norms) is None:
                reason = "its kernel is not positive semi-definite, so there is no feature space"
            elif np.isfinite(norms).all() and np.isfinite(distance := decision / norms).all():
                return distance
            else:
                reason = "‖w‖ is 0 or out of range for one of its machines"
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"This version has no `distance`, because {reason}; ask for `decision` instead.",
        )

    def predict(self, decision: Floats, threshold: float | None = None) -> Floats:
        """Codes into `target.classes`, or regression values in the target's units."""
        if threshold is not None:
            return self._predict_by_threshold(decision, threshold)
        return self.target.decode(np.asarray(self.predictor.predict(decision), dtype=np.float64))

    def labels(self, predicted: Floats) -> list[Label]:
        if self.target.task == "regression":
            return list(predicted.tolist())
        return [self.target.classes[code] for code in predicted.astype(np.int64).tolist()]

    def probability(self, decision: Floats) -> Floats:
        if not self.calibrated:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "This version has no probabilities; train a classifier with "
                "`learner.probability` true.",
            )
        return self.predictor.probability(decision)

    def _predict_by_threshold(self, decision: Floats, threshold: float) -> Floats:
        positive = self.target.positive
        if positive is None or not self.calibrated:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`threshold` needs a two-class version trained with `learner.probability`; "
                "remove it, or train one.",
            )
        reached = self.probability(decision)[:, positive] >= threshold
        return np.where(reached, float(positive), float(1 - positive))
