"""The way in which a pipeline's Shapley values are found: exactly wherever a formula is known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.shapley.affine import Affine
from solver.shapley.changes import Changes, Method
from solver.shapley.gaussian import GaussianProducts
from solver.shapley.sampling import SampledOrders
from svmd_core.errors import Code, ProblemError, RowError
from svmd_core.pipeline.pipeline import Pipeline

_NANOSECONDS_PER_PRODUCT = 0.1
_PRODUCTS_PER_KERNEL_VALUE = 12
_SPARSE_SLOWDOWN = 4


@dataclass(frozen=True, eq=False)
class Explainer:
    method: Method
    is_exact: bool
    kept: Ints | None = None
    """Set if the method works on just these encoded columns."""

    @classmethod
    def of(cls, pipeline: Pipeline, n_permutations: int) -> Self:
        model, transforms = pipeline.model, pipeline.transforms
        n_machines = model.n_outputs

        def f(x: Matrix) -> Floats:
            return model.decision(transforms.apply(x))

        if model.is_linear and transforms.is_affine:
            return cls(Affine(f, n_machines), is_exact=True)
        if model.is_sum_of_gaussians and transforms.only_selects:
            return cls(GaussianProducts(model.expansion), is_exact=True, kept=transforms.kept)
        sparse = pipeline.encoder.dense_width < pipeline.encoder.width
        # With one or two features, an order and its reverse are all that there are.
        few = len(pipeline.schema.features) + pipeline.schema.keeps_unseen <= 2
        method = SampledOrders(f, n_machines, _cost_of_a_row(pipeline), sparse, n_permutations)
        return cls(method, is_exact=few and not pipeline.encoder.has_text)

    def changes(self, x: Matrix, reference: Floats, players: Ints) -> Changes:
        """For encoded rows. `players` has the player of each encoded column."""
        if self.kept is None:
            return Changes.between(x, reference, players)
        return Changes.between(x[:, self.kept], reference[self.kept], players[self.kept])

    def values(self, changes: Changes) -> Floats:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                values = self.method.values(changes)
        except RowError as error:  # Its row is none of the caller's.
            raise _overflow() from error
        if not np.isfinite(values).all():
            raise _overflow()
        return values


def _cost_of_a_row(pipeline: Pipeline) -> float:
    """About how many nanoseconds the decision values of one encoded row take."""
    model = pipeline.model
    vectors, products = model.vectors, float(pipeline.transforms.n_bytes / 8)
    if not model.is_linear:
        of_all = vectors.size * (1 if isinstance(vectors, np.ndarray) else _SPARSE_SLOWDOWN)
        of_all += _PRODUCTS_PER_KERNEL_VALUE * vectors.shape[0]
        of_all += sum(len(machine.support) for machine in model.machines)
        products += of_all / (model.n_cells or 1)
    return _NANOSECONDS_PER_PRODUCT * products


def _overflow() -> ProblemError:
    return ProblemError(
        Code.KERNEL_OVERFLOW,
        "A mixture of a row and the reference overflows the kernel; check both for values that "
        "are far outside the training data.",
    )
