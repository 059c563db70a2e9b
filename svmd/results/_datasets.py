"""Datasets, and how their files were read."""

from datetime import datetime

from svmd.results._base import Notice, Result


class Column(Result):
    name: str
    type: str
    missing: int
    date_order: str | None = None
    width: int | None = None
    unit: str | None = None


class ReadAs(Result):
    format: str
    compression: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    skip_lines: int | None = None
    delimiter: str | None = None
    quote: str | None = None
    escape: str | None = None
    decimal: str | None = None
    header: bool | None = None


class PredictedBy(Result):
    job: str
    dataset: str
    model: str
    version: int


class Dataset(Result):
    id: str
    name: str | None
    n_rows: int
    columns: list[Column]
    n_features: int | None = None
    extends: str | None = None
    sha256: str | None = None
    predicted: PredictedBy | None = None
    """Set on the result of a batch prediction."""
    read_as: ReadAs
    warnings: list[Notice]
    created_at: datetime
