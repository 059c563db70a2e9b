"""A prediction recorded as ONNX's operators, by formulas that read like NumPy's.

Encoders, transforms, kernels and models each state their own formula with these tensors.
Only `exchange/onnx_file.py` needs the onnx package, to write the record out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Matrix, Sparse
from svmd_core.errors import not_exportable

_MOST_CELLS = 250_000_000
"""An ONNX file is one protobuf message, which cannot pass 2 GiB."""

Operand: TypeAlias = "Tensor | float | Sequence[int] | NDArray[Any] | Sparse"
"""A number is a float64 constant, and a list is of indices or axes."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """Its first axis is the rows. Sums and maxima keep their axis, with length 1."""

    graph: "Graph"
    name: int | str
    """The name of an input, or else a number."""

    # Makes NumPy leave `array * tensor` to the tensor.
    __array_ufunc__ = None

    def op(self, operator: str, *others: Operand, **attributes: Any) -> "Tensor":
        return self.graph.op(operator, self, *others, **attributes)

    def __add__(self, other: Operand) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.op("Sub", other)

    def __rsub__(self, other: Operand) -> "Tensor":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> "Tensor":
        return self.op("Div", other)

    def __floordiv__(self, divisor: float) -> "Tensor":
        return (self / divisor).op("Floor")

    def __mod__(self, divisor: float) -> "Tensor":
        return self - self // divisor * divisor

    def __matmul__(self, other: object) -> "Tensor":
        """`other` is a tensor, or a matrix in any of NumPy's and SciPy's layouts."""
        return self.op("MatMul", cast(Operand, other))

    def __gt__(self, other: Operand) -> "Tensor":
        return self.op("Greater", other)

    def __ge__(self, other: Operand) -> "Tensor":
        return self.op("GreaterOrEqual", other)

    def take(self, positions: Operand, axis: int = 1) -> "Tensor":
        return self.op("Gather", positions, axis=axis)

    def sum(self, axis: int = 1) -> "Tensor":
        return self.op("ReduceSum", [axis])

    def max(self, axis: int = 1) -> "Tensor":
        return self.op("ReduceMax", [axis])

    def argmax(self) -> "Tensor":
        """Each row's first largest column: (rows,)."""
        return self.op("ArgMax", axis=1, keepdims=0)

    def choose(self, if_true: Operand, if_false: Operand) -> "Tensor":
        return self.op("Where", if_true, if_false)

    def cast(self, dtype: type = np.float64) -> "Tensor":
        return self.op("Cast", to=np.dtype(dtype))

    def filled(self, fill: Operand) -> "Tensor":
        """With `fill` in place of NaN."""
        return self.op("IsNaN").choose(fill, self)

    def unit_rows(self) -> "Tensor":
        """Each row is first divided by its largest entry, so that its squares stay in range."""
        largest = self.op("Abs").max()
        shrunk = self / (largest > 0).choose(largest, 1)
        return shrunk / (largest > 0).choose((shrunk * shrunk).sum().op("Sqrt"), 1)


@dataclass(frozen=True)
class Node:
    operator: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class LoopBody:
    """Its inputs are the step's number, a condition and the state; its outputs the last two."""

    inputs: Sequence[Tensor]
    nodes: Sequence[Node]
    outputs: Sequence[Tensor]


class Graph:
    def __init__(self, most_cells: int) -> None:
        self.nodes: list[Node] = []
        self.constants: dict[Tensor, NDArray[Any]] = {}
        self._most_cells, self._n_cells = min(most_cells, _MOST_CELLS), 0
        self._numbers = count()

    def column(self, name: str) -> Tensor:
        """An input with one value a row: (rows, 1)."""
        return Tensor(self, name).op("Unsqueeze", [1])

    def vector(self, name: str) -> Tensor:
        """An input with several values a row: (rows, width)."""
        return Tensor(self, name)

    def join(self, blocks: Sequence[Operand], axis: int = 1) -> Tensor:
        return self.op("Concat", *blocks, axis=axis)

    def op(self, operator: str, *inputs: Operand, **attributes: Any) -> Tensor:
        result = self._new()
        self.nodes.append(Node(operator, list(map(self.tensor, inputs)), [result], attributes))
        return result

    def tensor(self, operand: Operand) -> Tensor:
        if isinstance(operand, Tensor):
            return operand
        array: NDArray[Any]
        if isinstance(operand, Sequence):
            array = np.array(operand, np.int64)
        elif isinstance(operand, int | float):
            array = np.array(operand, np.float64)
        else:
            array = self.dense(operand)
        if array.dtype == np.float64:
            # onnxruntime would fold a scalar factor into a MatMul, and round it to float32.
            array = np.atleast_2d(array)
        self._n_cells += array.size
        constant = self._new()
        self.constants[constant] = array
        return constant

    def dense(self, matrix: Matrix) -> Floats:
        """Refuses a matrix that the file has no room for, before any memory is taken."""
        if self._n_cells + np.prod(matrix.shape) > self._most_cells:
            adjustable = self._most_cells < _MOST_CELLS
            raise not_exportable(
                f"With its matrices dense, the file would hold over {self._most_cells} numbers",
                "raise SVMD_MAX_DENSE_CELLS" if adjustable else "train a smaller model",
                is_training=not adjustable,
            )
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

    def repeat(
        self,
        times: int,
        step: Callable[..., Sequence[Tensor]],
        *state: Tensor,
        while_: Callable[..., Tensor] | None = None,
    ) -> Sequence[Tensor]:
        """The float64 `state` after `state = step([i], *state)` for each i below `times`.

        It ends sooner once `while_(*state)`, a boolean with no axes, is false.
        """
        outer, self.nodes = self.nodes, []
        number, going_on, *before = inputs = [self._new() for _ in range(len(state) + 2)]
        after = step(number.op("Unsqueeze", [0]), *before)
        going_on = while_(*after) if while_ else going_on.op("Identity")
        body, self.nodes = LoopBody(inputs, self.nodes, [going_on, *after]), outer
        limits = [self.tensor(np.array(times, np.int64)), self.tensor(np.array(True))]
        results = [self._new() for _ in state]
        self.nodes.append(Node("Loop", [*limits, *state], results, {"body": body}))
        return results

    def _new(self) -> Tensor:
        return Tensor(self, next(self._numbers))
