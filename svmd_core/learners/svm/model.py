"""A fitted SVM: ours, or one that LIBSVM trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from solver.arrays import Floats, Ints
from solver.theory.mercer import is_semidefinite
from svmd_core.archive import Archive
from svmd_core.damage import require_intact
from svmd_core.errors import not_exportable
from svmd_core.learners.analysis import Analysis, DescribedLearner, History
from svmd_core.learners.kernels import describe_kernel
from svmd_core.learners.machine_checks import check_machines
from svmd_core.learners.model import FittedModel, LibsvmForm, no_distance
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.learners.stored_machines import dump_machines, load_machines
from svmd_core.learners.svm.analysis import SvmAnalysis
from svmd_core.learners.svm.libsvm import (
    LibsvmRules,
    check_libsvm_rules,
    dump_libsvm_rules,
    load_libsvm_rules,
)
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Label


@dataclass(frozen=True, eq=False)
class SvmModel(FittedModel):
    type = "svm"
    vectors_are_rows = True

    @property
    def has_margin(self) -> bool:
        return True

    @property
    def vector_rows(self) -> Ints | None:
        return None if self.expansion.libsvm else self.expansion.support_rows

    def renumbered(self, rows: Ints) -> Self:
        moved = replace(self.expansion, support_rows=rows[self.expansion.support_rows])
        return replace(self, expansion=moved)

    @property
    def calibrated(self) -> bool:
        rules = self.expansion.libsvm
        return super().calibrated or bool(rules and rules.density_marks)

    def distance(self, decision: Floats) -> Floats:
        """The first call takes as long as predicting the support vectors."""
        with np.errstate(all="ignore"), solver_errors_as_problems():
            if (norms := self.geometry.w_norms) is None:
                raise no_distance(
                    "its kernel is not positive semi-definite, so there is no feature space"
                )
            if np.isfinite(norms).all() and np.isfinite(distance := decision / norms).all():
                return distance
        raise no_distance("‖w‖ is 0 or out of range for one of its machines")

    def flaws(self) -> list[Notice]:
        """What a user should know of a model that has just been fitted."""
        warnings = []
        if not self.vectors.shape[0]:
            message = "The model has no support vectors, so it predicts a constant."
            warnings.append(notice(WarningCode.NO_SUPPORT_VECTORS, message))
        eigenvalues = self.record.eigenvalues if self.record else None
        if eigenvalues is not None and not is_semidefinite(self.expansion.kernel, eigenvalues):
            message = (
                f"The kernel matrix has the negative eigenvalue {eigenvalues[-1]:.4g}, so the "
                "model has no margin and may be only a local optimum; consider the rbf kernel."
            )
            warnings.append(notice(WarningCode.INDEFINITE_KERNEL, message))
        return warnings

    def analyse(self, history: History) -> Analysis:
        return SvmAnalysis(self.expansion, self.record, self.geometry, history).result()

    def own_parameters(self, classes: Sequence[Label], counts_unseen: bool) -> dict[str, Any]:
        fields: dict[str, Any] = {"kernel": describe_kernel(self.expansion.kernel)}
        if rules := self.expansion.libsvm:
            fields["libsvm"] = LibsvmRules(
                labels=[classes[code] for code in rules.order],
                counts_unseen=counts_unseen,
                density_marks=list(rules.density_marks) or None,
                noise_scale=rules.noise_scale,
            )
        return fields

    def as_libsvm(self, learner: DescribedLearner) -> LibsvmForm:
        if (kernel := describe_kernel(self.expansion.kernel)).libsvm_name is None:
            raise not_exportable(f"LIBSVM has no {kernel.type} kernel", "train with another")
        if self.expansion.scheme == "ovr":
            raise not_exportable(
                "LIBSVM has no one-vs-rest rule (`ovr`)", "train with `multiclass` ovo"
            )
        if self.calibrated and len(set(self.expansion.class_weight or ())) > 1:
            raise not_exportable(
                "LIBSVM cannot predict by probability × class weight, as this version does",
                "train without `probability` or without `class_weight`",
            )
        return LibsvmForm(
            "c_svc" if learner.type == "hard_margin" else learner.type, self.expansion
        )

    def dump(self) -> Archive:
        state, rules = dump_machines(self.expansion, self.record), self.expansion.libsvm
        return Archive(
            state.manifest | {"libsvm": rules and dump_libsvm_rules(rules)}, state.arrays
        )

    @classmethod
    def load(cls, state: Archive) -> Self:
        model, record = load_machines(state)
        return cls(replace(model, libsvm=load_libsvm_rules(state.manifest.get("libsvm"))), record)

    def check(self, learner: DescribedLearner, n_classes: int, width: int) -> None:
        kernel = getattr(learner, "kernel", None)
        require_intact(kernel is not None and not getattr(learner, "cells", None), "`learner`")
        assert learner.task is not None
        check_machines(self.expansion, self.record, learner.task, n_classes, width)
        require_intact(kernel == describe_kernel(self.expansion.kernel), "kernel")
        if self.expansion.libsvm is not None:
            check_libsvm_rules(self.expansion.libsvm, self.expansion)
