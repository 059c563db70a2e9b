"""A version's margins, errors and bounds, from its model and its training record."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from pydantic import ValidationError

import solver
from service.models.pipeline import Pipeline
from service.models.schemas import Version
from service.theory.linear import has_room_for_w, weights_of
from service.theory.schemas import Diagnostics, DiagnosticsQuery, MachineDiagnostics, Mercer, Slack
from solver.arrays import Floats
from solver.theory.bounds import feature_dimension
from solver.theory.mercer import can_be_indefinite
from solver.theory.radius import EXACT_UP_TO
from solver.theory.record import at_bound
from svmd_core.errors import Code, ProblemError

_Figures: TypeAlias = dict[str, Any]
"""Some fields of `MachineDiagnostics`."""
_LIBSVM_TOL = 1e-3


def diagnose(version: Version, pipeline: Pipeline, query: DiagnosticsQuery) -> Diagnostics:
    diagnosis = _Diagnosis(version, pipeline, query)
    try:
        with np.errstate(over="raise", invalid="raise"):
            machines = [diagnosis.machine(index) for index in range(len(pipeline.model.machines))]
            return Diagnostics(
                model=version.model,
                version=version.version,
                delta=query.delta,
                machines=machines,
                mercer=diagnosis.mercer(),
                estimates=diagnosis.estimates(machines),
                notes=diagnosis.notes(machines),
            )
    except (FloatingPointError, ValidationError) as error:
        raise ProblemError(
            Code.KERNEL_OVERFLOW,
            "The version's figures overflow; train it on scaled features, or with a lower C.",
        ) from error


@dataclass(frozen=True, eq=False)
class _Diagnosis:
    version: Version
    pipeline: Pipeline
    query: DiagnosticsQuery

    @property
    def model(self) -> solver.Model:
        return self.pipeline.model

    @property
    def converged(self) -> bool:
        return self.version.training is None or self.version.training.converged

    @property
    def machines_see_all_rows(self) -> bool:
        return self.model.scheme != "ovo" or self.model.n_classes == 2

    @cached_property
    def tolerance(self) -> float:
        """How far a row that is not at its bound may fall short of the margin."""
        training = self.version.training
        violation = (training and training.kkt_violation) or 0.0
        return float(max(getattr(self.version.learner, "tol", _LIBSVM_TOL), violation))

    @cached_property
    def knows_errors(self) -> bool:
        """Whether every row on the wrong side is a support vector.

        Others are within the violation of a margin of 1, which the ν types have only at the end.
        """
        if self.version.learner.type in ("nu_svc", "one_class") and not self.converged:
            return False
        return self.version.training is None or (self.version.training.kkt_violation or 0) < 1

    def machine(self, index: int) -> MachineDiagnostics:
        machine, classes = self.model.machines[index], self.pipeline.target.classes
        m = self._n_rows(index)
        figures = self._of_network(index) if self.model.basis else self._of_svm(index, m)
        if m and figures.get("n_errors") is not None:
            figures["empirical_risk"] = figures["n_errors"] / m
        if m and (h := figures.get("vc_dimension")):
            figures |= _bound(h, m, self.query.delta, figures.get("empirical_risk"))
        return MachineDiagnostics(
            positive=None if machine.positive is None else classes[machine.positive],
            negative=None if machine.negative is None else classes[machine.negative],
            n_rows=m,
            **figures,
        )

    def _n_rows(self, index: int) -> int | None:
        if record := self.pipeline.record:
            return int(record.n_rows[index])
        return self.version.n_rows if self.machines_see_all_rows else None

    def _of_network(self, index: int) -> _Figures:
        """Over fixed centres, an output is a hyperplane in the space of the activations."""
        record, learner = self.pipeline.record, self.version.learner
        if record is None or record.n_errors is None:
            return {}
        learnt = getattr(learner, "learn_centers", False) or getattr(learner, "learn_widths", False)
        normalized = getattr(learner, "normalized", False)  # One activation follows from the rest.
        h = None if learnt else self.version.n_support + 1 - normalized
        return {"n_errors": int(record.n_errors[index]), "vc_dimension": h}

    def _of_svm(self, index: int, m: int | None) -> _Figures:
        geometry, machine = self.pipeline.geometry, self.model.machines[index]
        slacks = geometry.slacks(index, getattr(self.version.learner, "epsilon", None))
        figures = self._margin(index) | self._capacity(index)
        if (n_bounded := self._n_bounded(index, slacks)) is not None:
            figures |= {"n_bounded": n_bounded, "n_free": len(machine.support) - n_bounded}
        if self.knows_errors:
            figures["n_errors"] = geometry.n_errors(index)
            figures |= {} if slacks is None else self._slacks(machine, slacks)
        if m and self.converged and geometry.semidefinite and self.model.scheme != "regression":
            figures["loo_bound"] = len(machine.support) / m
        if isinstance(self.model.kernel, solver.Linear) and has_room_for_w(self.pipeline):
            figures["w"], figures["w_original"] = weights_of(self.pipeline, index)
        return figures

    def _margin(self, index: int) -> _Figures:
        if (norms := self.pipeline.geometry.w_norms) is None:
            return {}
        norm = float(norms[index])
        if not norm or self.model.scheme == "regression":
            return {"w_norm": norm}
        width = -self.model.machines[index].b if self.model.scheme == "one_class" else 2
        return {"w_norm": norm, "margin": width / norm}

    def _capacity(self, index: int) -> _Figures:
        radius, norms = self.pipeline.geometry.radius, self.pipeline.geometry.w_norms
        if radius is None or norms is None:
            return {}
        dimension = feature_dimension(self.model.kernel, self.pipeline.n_feature_columns)
        h = solver.vc_dimension(radius, float(norms[index]), dimension)
        return {"radius": radius, "vc_dimension": h}

    def _slacks(self, machine: solver.Machine, slacks: Floats) -> _Figures:
        beyond = np.flatnonzero(slacks > self.tolerance)
        worst = beyond[np.argsort(-slacks[beyond], kind="stable")[: self.query.top]]
        rows = None if self.model.libsvm else self.model.support_rows
        return {
            "slack_sum": slacks.sum() if len(beyond) else 0.0,
            "largest_slacks": [
                Slack(row=None if rows is None else rows[at], support=at, slack=slack)
                for at, slack in zip(machine.support[worst], slacks[worst], strict=True)
            ],
        }

    def _n_bounded(self, index: int, slacks: Floats | None) -> int | None:
        record, alphas = self.pipeline.record, self.model.machines[index].alphas
        if record and record.n_bounded is not None:
            return int(record.n_bounded[index])
        if self._known_bound is not None:
            return int(at_bound(alphas, self._known_bound).sum())
        if slacks is not None:
            # An alpha with slack is at its bound, and so is any other of just that size.
            return int(np.isin(alphas, alphas[slacks > self.tolerance]).sum())
        # Two alphas can be equal by symmetry, but more only by a bound.
        largest = int((alphas == alphas.max(initial=0)).sum())
        return None if self.version.weight else largest * (largest > 2)

    @cached_property
    def _known_bound(self) -> float | None:
        """On every alpha, if the version's description gives one."""
        learner = self.version.learner
        if learner.type == "hard_margin":
            return math.inf
        if self.version.weight or self.model.class_weight:
            return None
        return 1.0 if learner.type == "one_class" else getattr(learner, "C", None)

    def mercer(self) -> Mercer | None:
        if self.model.basis and not self.model.basis.is_kernel:
            return None
        geometry = self.pipeline.geometry
        return Mercer(
            positive_semidefinite=geometry.semidefinite,
            min_eigenvalue=geometry.eigenvalues[-1] if len(geometry.eigenvalues) else None,
            eigenvalues=geometry.eigenvalues.tolist(),
        )

    def estimates(self, machines: list[MachineDiagnostics]) -> list[str]:
        names = ["vc_dimension", "vc_confidence", "vc_bound"]
        if self.pipeline.record is None:
            names += ["radius"] + (["n_free", "n_bounded"] if self._known_bound is None else [])
        elif not self.machines_see_all_rows or self.pipeline.record.n_rows[0] > EXACT_UP_TO:
            names.append("radius")
        if not self.converged or self.version.learner.type == "nu_svr":
            names += ["slack_sum", "largest_slacks"]
        if self.version.learner.type in ("nu_svc", "one_class"):
            names.append("loo_bound")
        return [name for name in names if any(getattr(m, name) is not None for m in machines)]

    def notes(self, machines: list[MachineDiagnostics]) -> list[str]:
        def among(count: int) -> str:
            return f" for {count} of the {len(machines)} machines" if len(machines) > 1 else ""

        svm, linear = self.model.basis is None, isinstance(self.model.kernel, solver.Linear)
        n_unbounded = sum(bool(m.vc_vacuous) and m.vc_confidence is None for m in machines)
        n_vacuous = sum(bool(m.vc_vacuous) for m in machines) - n_unbounded
        n_flat = sum(m.w_norm == 0 for m in machines)
        notes = {
            f"There is no VC bound{among(n_unbounded)}: the VC dimension is at least the number "
            "of rows. That is no verdict on the model; cross-validate it.": n_unbounded,
            f"The VC bound is vacuous{among(n_vacuous)}: it is 1 or more, as no error rate can "
            "be. That is no verdict on the model; cross-validate it.": n_vacuous,
            "The VC figures are estimates: the theorem fixes the set of machines before the rows "
            "are seen, and here it is measured on them.": any(m.vc_dimension for m in machines),
            "The kernel is not positive semi-definite on these rows, so there is no feature "
            "space: no margin, radius or bound.": not self.pipeline.geometry.semidefinite,
            "The kernel is positive semi-definite on a sample, but need not be on other rows; the "
            "margin and the bounds assume it.": can_be_indefinite(self.model.kernel)
            and self.pipeline.geometry.semidefinite,
            f"w is 0{among(n_flat)}, so the decision is a constant and has no margin.": n_flat,
            "The fit did not converge, so rows other than the support vectors may have slack; "
            "`evaluate` scores the version on any dataset.": svm and not self.converged,
            "The version keeps nothing of its training rows but the support vectors, so the "
            "spectrum and the radius are theirs. The true radius may be larger.": svm
            and self.pipeline.record is None,
            "`w` is left out, since it would be too long; `parameters` has all that it is made "
            "of.": linear and not has_room_for_w(self.pipeline),
        }
        return [note for note, applies in notes.items() if applies]


def _bound(h: int, m: int, delta: float, risk: float | None) -> _Figures:
    if h >= m:
        return {"vc_vacuous": True}
    confidence = solver.vc_confidence(h, m, delta)
    if risk is None:
        return {"vc_confidence": confidence}
    bound = risk + confidence
    return {"vc_confidence": confidence, "vc_bound": bound, "vc_vacuous": bound >= 1}
