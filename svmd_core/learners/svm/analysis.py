"""An SVM's margins, slacks and capacity, from its machines and its training record."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import solver
from solver.arrays import Floats
from solver.theory.bounds import feature_dimension
from solver.theory.mercer import can_be_indefinite
from solver.theory.radius import EXACT_UP_TO
from solver.theory.record import at_bound
from svmd_core.learners.analysis import Analysis, History, MachineFigures

_LIBSVM_TOL = 1e-3


@dataclass(frozen=True, eq=False)
class SvmAnalysis:
    model: solver.Model
    record: solver.TrainingRecord | None
    geometry: solver.Geometry
    history: History

    def result(self) -> Analysis:
        return Analysis(
            machines=[self._machine(index) for index in range(len(self.model.machines))],
            has_kernel_matrix=True,
            slack_tolerance=self._tolerance,
            estimates=self._estimates(),
            notes=self._notes(),
        )

    @property
    def _converged(self) -> bool:
        return self.history.training is None or self.history.training.converged

    @property
    def _violation(self) -> float:
        return (self.history.training and self.history.training.kkt_violation) or 0.0

    @property
    def _machines_see_all_rows(self) -> bool:
        return self.model.scheme != "ovo" or self.model.n_classes == 2

    @property
    def _has_nu_margin(self) -> bool:
        """These types have a margin of 1 only once they have converged."""
        return self.history.learner.type in ("nu_svc", "one_class")

    @cached_property
    def _tolerance(self) -> float:
        """How far a row that is not at its bound may fall short of the margin."""
        return float(max(getattr(self.history.learner, "tol", _LIBSVM_TOL), self._violation))

    @property
    def _knows_errors(self) -> bool:
        """Whether every row on the wrong side is a support vector.

        The other rows are within the KKT violation of the margin, so it must be below 1.
        """
        return (self._converged or not self._has_nu_margin) and self._violation < 1

    def _machine(self, index: int) -> MachineFigures:
        geometry, n_support = self.geometry, len(self.model.machines[index].support)
        n_rows = self.history.n_rows if self._machines_see_all_rows else None
        if self.record:
            n_rows = int(self.record.n_rows[index])
        slacks = geometry.slacks(index, getattr(self.history.learner, "epsilon", None))
        n_bounded = self._n_bounded(index, slacks)
        norm = None if geometry.w_norms is None else float(geometry.w_norms[index])
        radius = None if norm is None else geometry.radius
        has_loo_bound = self._converged and geometry.semidefinite and self._classifies
        return MachineFigures(
            n_rows=n_rows,
            n_errors=geometry.n_errors(index) if self._knows_errors else None,
            vc_dimension=self._vc_dimension(radius, norm),
            margin=self._margin(index, norm),
            w_norm=norm,
            radius=radius,
            n_free=None if n_bounded is None else n_support - n_bounded,
            n_bounded=n_bounded,
            loo_bound=n_support / n_rows if n_rows and has_loo_bound else None,
            slacks=slacks if self._knows_errors else None,
        )

    @property
    def _classifies(self) -> bool:
        return self.model.scheme != "regression"

    def _margin(self, index: int, norm: float | None) -> float | None:
        if not norm or not self._classifies:
            return None
        return (-self.model.machines[index].b if self.model.scheme == "one_class" else 2) / norm

    def _vc_dimension(self, radius: float | None, norm: float | None) -> int | None:
        if radius is None or norm is None:
            return None
        dimension = feature_dimension(self.model.kernel, self.history.n_columns)
        return solver.vc_dimension(radius, norm, dimension)

    def _n_bounded(self, index: int, slacks: Floats | None) -> int | None:
        alphas = self.model.machines[index].alphas
        if self.record and self.record.n_bounded is not None:
            return int(self.record.n_bounded[index])
        if self._known_bound is not None:
            return int(at_bound(alphas, self._known_bound).sum())
        if slacks is not None:
            # An alpha with slack is at its bound, and so is any other alpha of the same size.
            return int(np.isin(alphas, alphas[slacks > self._tolerance]).sum())
        # Two alphas can be equal by symmetry. If more are equal, they are at a bound.
        largest = int((alphas == alphas.max(initial=0)).sum())
        return None if self.history.weighted else largest * (largest > 2)

    @cached_property
    def _known_bound(self) -> float | None:
        """The upper bound on every alpha, if the learner gives one."""
        learner = self.history.learner
        if learner.type == "hard_margin":
            return math.inf
        if self.history.weighted or self.model.class_weight:
            return None
        return 1.0 if learner.type == "one_class" else getattr(learner, "C", None)

    def _estimates(self) -> list[str]:
        names = []
        if self.record is None:
            names += ["radius"] + (["n_free", "n_bounded"] if self._known_bound is None else [])
        elif not self._machines_see_all_rows or (self.record.n_rows > EXACT_UP_TO).any():
            names.append("radius")
        if not self._converged or self.history.learner.type == "nu_svr":
            names += ["slack_sum", "largest_slacks"]
        return [*names, "loo_bound"] if self._has_nu_margin else names

    def _notes(self) -> list[str]:
        semidefinite = self.geometry.semidefinite
        notes = {
            "The kernel is not positive semi-definite on these rows, so there is no feature "
            "space: no margin, radius or bound.": not semidefinite,
            "The kernel is positive semi-definite on a sample, but need not be on other rows; the "
            "margin and the bounds assume it.": semidefinite
            and can_be_indefinite(self.model.kernel),
            "A precomputed kernel gives no radius, and so no VC bound.": semidefinite
            and isinstance(self.model.kernel, solver.Precomputed)
            and self.model.n_classes > 0,
            "The fit did not converge, so rows other than the support vectors may have slack; "
            "`evaluate` scores the version on any dataset.": not self._converged,
            "The version keeps nothing of its training rows but the support vectors, so the "
            "spectrum and the radius are theirs. The true radius may be larger.": not self.record,
        }
        return [note for note, applies in notes.items() if applies]
