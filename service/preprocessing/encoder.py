"""From the input matrix to the solver's matrix: fill gaps, one-hot code, scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from service.preprocessing.inputs import InputSchema
from service.preprocessing.scaling import Scale, fit_scaler, weighted_median
from solver.arrays import Bools, Floats, Ints, Matrix, csr_array
from svmd_core.errors import Code, ProblemError, quoted

MISSING_CATEGORY = -1.0


@dataclass(frozen=True, eq=False)
class Encoder:
    """Each array has one entry per column of the solver's matrix."""

    source: Ints
    """The feature that the column is made from."""
    category: Floats
    """The category that a one-hot column stands for; NaN in other columns."""
    fill: Floats
    """What a missing value becomes."""
    center: Floats
    factor: Floats

    @cached_property
    def one_hot(self) -> Bools:
        return ~np.isnan(self.category)

    @cached_property
    def _only_scales(self) -> bool:
        return not self.one_hot.any() and np.array_equal(self.source, np.arange(len(self.source)))

    def encode(self, x: Matrix) -> Matrix:
        """Sparse input stays sparse unless the scaling moves its zeros."""
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(x, np.ndarray):
                return self._encode_dense(x)
            if self.center.any():
                return self._encode_dense(x.toarray())
            scaled = x.copy()
            scaled.data = np.nan_to_num(x.data) * self.factor[x.indices]
            scaled.eliminate_zeros()
            return scaled

    def encode_finite(self, x: Matrix, schema: InputSchema, rows: Ints | range) -> Matrix:
        """`encode`, refusing a value whose scaling overflows. `rows` numbers the rows of `x`."""
        if self._only_scales and isinstance(x, np.ndarray) and x.shape[1] == len(self.source):
            with np.errstate(over="ignore", invalid="ignore"):
                scaled = np.subtract(x, self.center, order="C")
                scaled *= self.factor
            # Otherwise there is a gap to fill, or an overflow to report.
            if np.isfinite(scaled).all():
                return scaled
        encoded = self.encode(x)
        if np.isfinite(encoded if isinstance(encoded, np.ndarray) else encoded.data).all():
            return encoded
        entries = csr_array(encoded).tocoo()
        first = np.isfinite(entries.data).argmin()
        row = rows[entries.row[first]]
        name = [*schema.names, "unseen indices"][self.source[entries.col[first]]]
        raise ProblemError(
            Code.INVALID_VALUE,
            f"Row {row}, column {quoted(name)} is too large to scale; correct it.",
        )

    def _encode_dense(self, x: Floats) -> Floats:
        out = x.take(self.source, axis=1)
        np.copyto(out, self.fill, where=np.isnan(out))
        np.copyto(out, out == self.category, where=self.one_hot)
        out -= self.center
        out *= self.factor
        return out


def fit_encoder(schema: InputSchema, x: Matrix, weights: Floats, scale: Scale) -> Encoder:
    """Learn everything from these rows alone: medians, scaling, and which categories exist."""
    n_features = len(schema.features)
    if not isinstance(x, np.ndarray):
        scaler = fit_scaler(scale, x, weights)
        no_category, zeros = np.full(n_features, np.nan), np.zeros(n_features)
        return Encoder(np.arange(n_features), no_category, zeros, scaler.center, scaler.factor)

    fill = np.full(n_features, MISSING_CATEGORY)
    categories: list[Floats] = []
    for position, (feature, values) in enumerate(zip(schema.features, x.T, strict=True)):
        if feature.type == "category":
            categories.append(np.unique(np.nan_to_num(values, nan=MISSING_CATEGORY)))
        else:
            categories.append(np.array([np.nan]))
            fill[position] = weighted_median(values, weights)

    scaler = fit_scaler(scale, np.where(np.isnan(x), fill, x), weights)
    scaled = np.array([feature.type in ("number", "datetime") for feature in schema.features])
    source = np.repeat(np.arange(n_features), [len(levels) for levels in categories])
    return Encoder(
        source=source,
        category=np.concatenate(categories),
        fill=fill[source],
        center=np.where(scaled, scaler.center, 0.0)[source],
        factor=np.where(scaled, scaler.factor, 1.0)[source],
    )
