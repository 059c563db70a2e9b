"""SciPy's sparse matrices, as LIBSVM text or as the rows of a request. SciPy is never imported."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

from svmd._errors import SvmdError


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


@dataclass(frozen=True)
class SparseRows(Sequence[Any]):
    """Rows are made only as they are asked for, so the matrix is never dense as a whole."""

    matrix: Any
    first_index: int | None = None
    """The LIBSVM index of column 0, for rows as dicts. Without it they are lists."""

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        rows = (matrix.reshape(1, -1) if matrix.ndim == 1 else matrix).tocsr().astype("float64")
        rows.sum_duplicates()
        return cls(rows)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @overload
    def __getitem__(self, at: int) -> Any: ...
    @overload
    def __getitem__(self, at: slice) -> list[Any]: ...
    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, int):
            return self[at : at + 1 or None][0]
        part = self.matrix[at]
        if self.first_index is None:
            return part.toarray().tolist()
        indices, values = (part.indices + self.first_index).tolist(), part.data.tolist()
        spans = map(slice, part.indptr[:-1], part.indptr[1:])
        return [dict(zip(indices[span], values[span], strict=True)) for span in spans]


def libsvm_file(rows: SparseRows, labels: Sequence[Any] | None) -> io.BytesIO:
    """Column 0 is the index 1."""
    file = io.BytesIO()
    for number, row in enumerate(SparseRows(rows.matrix, 1)[:]):
        words = [f"{index}:{value!r}" for index, value in row.items()]
        if labels is not None:
            if not isinstance(label := labels[number], int | float):
                raise SvmdError(
                    f"Sparse data needs numbers as labels, and row {number} has {label!r}; "
                    "give numbers, or name the `columns` to store a table."
                )
            words.insert(0, repr(+label))
        file.write(f"{' '.join(words) or '1:0'}\n".encode())
    file.seek(0)
    return file
