"""The path parameters and headers that several routes take."""

from typing import Annotated, TypeAlias

from fastapi import Header, Path

from service.schemas import NAME_PATTERN

ModelName: TypeAlias = Annotated[str, Path(pattern=NAME_PATTERN, examples=["fruit"])]
Reference: TypeAlias = Annotated[
    str, Path(pattern=NAME_PATTERN, description="A number, an alias or `latest`.", examples=["1"])
]


IdempotencyHeader: TypeAlias = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A retry with the same key and body answers with what the first call made.",
    ),
]
