"""How large an input may be. A message names a limit by its variable, SVMD_<NAME>."""

from pydantic import BaseModel, ConfigDict, PositiveInt

from svmd_core.errors import Code, ProblemError

MIB = 2**20
GIB = 2**30


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_body_bytes: PositiveInt = 256 * MIB
    max_json_depth: PositiveInt = 32
    max_rows: PositiveInt = 50_000_000
    max_columns: PositiveInt = 100_000
    max_dense_cells: PositiveInt = 250_000_000
    max_classes: PositiveInt = 256
    max_one_hot_width: PositiveInt = 100_000
    max_contributions: PositiveInt = 5_000_000
    max_explain_seconds: PositiveInt = 10
    max_grid_size: PositiveInt = 2000
    max_predict_rows: PositiveInt = 100_000
    max_reply_values: PositiveInt = 10_000_000


def check_size(n_rows: int, n_columns: int, limits: Limits) -> None:
    for count, what, limit, variable, remedy in (
        (n_columns, "columns", limits.max_columns, "COLUMNS", "use the LIBSVM format"),
        (n_rows, "rows", limits.max_rows, "ROWS", "send fewer"),
        (n_rows * n_columns, "cells", limits.max_dense_cells, "DENSE_CELLS", "send fewer"),
    ):
        if count > limit:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"The table has at least {count} {what} and the limit is {limit}; "
                f"{remedy}, or raise SVMD_MAX_{variable}.",
            )


def check_prediction_size(n_rows: int, limits: Limits, remedy: str) -> None:
    limit = limits.max_predict_rows
    if n_rows > limit:
        raise ProblemError(
            Code.LIMIT_EXCEEDED, f"The call has {n_rows} rows and the limit is {limit}; {remedy}."
        )


def body_too_large(limit: int, *, adjustable: bool = True) -> ProblemError:
    remedy = "send less, or raise SVMD_MAX_BODY_BYTES" if adjustable else "send less"
    return ProblemError(
        Code.BODY_TOO_LARGE,
        f"The body, uncompressed, exceeds the limit of {limit} bytes; {remedy}.",
    )


def require_class_room(n_classes: int, limits: Limits) -> None:
    if n_classes > limits.max_classes:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The model has {n_classes} classes and the limit is {limits.max_classes}; "
            "raise SVMD_MAX_CLASSES.",
        )
