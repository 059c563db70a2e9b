"""Triton's raw binary request: no JSON, and a body that is the model's only input."""

import math

from service.settings import Settings
from service.v2.inputs import describe_inputs
from service.v2.messages import JSON_LENGTH_HEADER, Call
from service.v2.tensors import Tensor, cell_bytes, cells_from_bytes
from svmd_core.encoding.schema import InputSchema
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.limits import check_prediction_size


def read_raw_call(body: bytes, schema: InputSchema, settings: Settings) -> Call:
    """The metadata gives the name and datatype, and the body's length the number of rows."""
    wanted, *others = describe_inputs(schema)
    if others:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"With {JSON_LENGTH_HEADER} 0 the body is a model's only input, but this one has "
            f"{listed(schema.names)}; start the body with JSON that names them.",
        )
    name, datatype, row_shape = wanted.name, wanted.datatype, wanted.shape[1:]
    if datatype == "BYTES":
        tensor = Tensor(name, datatype, [1], [_text(body)])
    else:
        row_bytes = math.prod(row_shape) * cell_bytes(datatype)
        n_rows, left_over = divmod(len(body), row_bytes)
        if left_over:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"A row of this model has {row_bytes} bytes of {datatype}, and the raw body has "
                f"{len(body)}; send whole rows.",
            )
        check_prediction_size(n_rows, settings, "split them over several calls")
        shape = [n_rows, *row_shape]
        cells = cells_from_bytes(name, datatype, shape, memoryview(body))
        tensor = Tensor(name, datatype, shape, cells)
    return Call(id=None, inputs=[tensor], outputs={}, binary=True, threshold=None, options={})


def _text(body: bytes) -> str:
    try:
        return body.decode()
    except UnicodeDecodeError as error:
        raise ProblemError(
            Code.INVALID_VALUE, "The raw body is one text, and is not UTF-8; encode it so."
        ) from error
