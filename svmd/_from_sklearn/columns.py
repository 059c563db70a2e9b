"""The columns between two steps of a pipeline, each as a formula of the model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.sparse import diags_array, vstack

from solver.arrays import Floats, Matrix, Sparse, csr_array
from svmd._from_sklearn.sources import InputColumn, Sources


@dataclass(frozen=True, eq=False)
class Columns:
    """Column j is `inputs[j]` if that exists, and otherwise weights[j]·encoded + offsets[j].

    An input stays apart until a step shows whether it is a number, a category or a text.
    """

    inputs: dict[int, InputColumn]
    weights: Sparse
    offsets: Floats

    @classmethod
    def of_inputs(cls, names: Sequence[str]) -> Self:
        inputs = dict(enumerate(map(InputColumn, names)))
        return cls(inputs, csr_array((len(names), 0)), np.zeros(len(names)))

    @classmethod
    def of_encoded(cls, start: int, weights: Matrix, offsets: Floats) -> Self:
        """From the encoded columns that begin at `start`."""
        own = csr_array(weights)
        parts = own.data, own.indices + start, own.indptr
        return cls({}, csr_array(parts, shape=(len(offsets), start + own.shape[1])), offsets)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        starts = accumulate((part.width for part in parts), initial=0)
        inputs = {
            start + at: column
            for start, part in zip(starts, parts, strict=False)
            for at, column in part.inputs.items()
        }
        n_encoded = max(part.weights.shape[1] for part in parts)
        weights = csr_array(vstack([part._widened(n_encoded) for part in parts]))
        return cls(inputs, weights, np.concatenate([part.offsets for part in parts]))

    @property
    def width(self) -> int:
        return len(self.offsets)

    def take(self, positions: Sequence[int]) -> Self:
        inputs = {new: self.inputs[at] for new, at in enumerate(positions) if at in self.inputs}
        rows = np.array(positions, np.int64)
        return type(self)(inputs, self.weights[rows], self.offsets[rows])

    def scaled(self, center: Floats | float, factor: Floats | float) -> Self:
        """(column − center)·factor"""
        centers, factors = np.zeros(self.width) + center, np.ones(self.width) * factor
        inputs = {
            at: replace(
                column,
                center=column.center + float(centers[at]) / column.factor,
                factor=column.factor * float(factors[at]),
                is_scaled=True,
            )
            for at, column in self.inputs.items()
        }
        offsets = (self.offsets - centers) * factors
        offsets[list(inputs)] = 0
        return type(self)(inputs, csr_array(diags_array(factors) @ self.weights), offsets)

    def as_numbers(self, sources: Sources) -> Self:
        """With every input that is still apart taken for a number."""
        offsets, weights, encoded = self.offsets.copy(), [], []
        for at, column in self.inputs.items():
            source = sources.number(column)
            offsets[at] = (source.column.center - column.center) * column.factor
            weights.append(column.factor / source.column.factor)
            encoded.append(source.start)
        places = np.array(list(self.inputs), np.int64), np.array(encoded, np.int64)
        added = csr_array((np.array(weights), places), shape=(self.width, sources.width))
        return type(self)({}, csr_array(self._widened(sources.width) + added), offsets)

    def projected(self, axes: Floats, shift: Floats, sources: Sources) -> Self:
        """axes·columns + shift"""
        numbers = self.as_numbers(sources)
        weights = csr_array(csr_array(axes) @ numbers.weights)
        return type(self)({}, weights, axes @ numbers.offsets + shift)

    def _widened(self, n_encoded: int) -> Sparse:
        parts = self.weights.data, self.weights.indices, self.weights.indptr
        return csr_array(parts, shape=(self.width, n_encoded))
