"""What is particular to an SVM that LIBSVM trained."""

from typing import Any, Literal, TypeAlias

from pydantic import Field

import solver
from svmd_core.damage import are_codes, are_numbers, require_intact
from svmd_core.learners.kernels import KernelSpec
from svmd_core.learners.tasks import Task
from svmd_core.schemas import ClosedReply, Label, Omitted, Reply

LibsvmType: TypeAlias = Literal["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"]


class LibsvmLearner(ClosedReply):
    """All that a LIBSVM model file tells of its learner: it records no C, nu, epsilon or tol."""

    type: LibsvmType
    kernel: KernelSpec
    probability: bool

    @property
    def task(self) -> Task:
        if self.type == "one_class":
            return "one_class"
        return "classification" if self.type in ("c_svc", "nu_svc") else "regression"


class LibsvmRules(Reply):
    """What else a model that LIBSVM trained answers by."""

    labels: list[Label] = Field(description="The classes in the file's order, which settles ties.")
    counts_unseen: bool = Field(
        description="Values at indices outside `features` add to the Gaussian's distance."
    )
    density_marks: Omitted[list[float]] = Field(
        default=None, description="The decision values at which a one-class probability steps up."
    )
    noise_scale: Omitted[float] = Field(
        default=None, description="Of the Laplace distribution of a regressor's residuals."
    )


def dump_libsvm_rules(rules: solver.LibsvmRules) -> dict[str, Any]:
    return {
        "order": rules.order,
        "density_marks": rules.density_marks,
        "noise_scale": rules.noise_scale,
    }


def load_libsvm_rules(entry: dict[str, Any] | None) -> solver.LibsvmRules | None:
    if entry is None:
        return None
    order, marks = tuple(entry["order"]), tuple(entry["density_marks"])
    return solver.LibsvmRules(order, marks, entry["noise_scale"])


def check_libsvm_rules(rules: solver.LibsvmRules, model: solver.Model) -> None:
    order, marks = rules.order, rules.density_marks
    require_intact(model.scheme != "ovr" and model.class_weight is None, "LIBSVM rules")
    require_intact(are_codes(order, model.n_classes), "LIBSVM class order")
    require_intact(len(set(order)) == len(order) == model.n_classes, "LIBSVM class order")
    if marks:
        require_intact(model.scheme == "one_class" and len(marks) == 10, "density marks")
        require_intact(are_numbers(marks) and list(marks) == sorted(marks), "density marks")
    if rules.noise_scale is not None:
        require_intact(
            model.scheme == "regression" and are_numbers([rules.noise_scale]), "noise scale"
        )
