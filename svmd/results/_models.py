"""Models, their versions and their aliases."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from svmd.results._base import Label, Notice, Result
from svmd.results._scores import Choice, CrossValidation, StoredThreshold


class Feature(Result):
    name: str
    type: str
    categories: list[str] | None = None
    date_order: str | None = None
    width: int | None = None
    encoder: str | None = None
    unit: str | None = None


class Training(Result):
    """How a fit ended. A network has no duality gap or KKT violation; its objective is its loss."""

    converged: bool
    iterations: int
    objective: float | None = None
    duality_gap: float | None = None
    kkt_violation: float | None = None
    seconds: float


class Version(Result):
    model: str
    version: int
    created_at: datetime
    # An imported model has no job, dataset or training run to describe.
    job: str | None = None
    dataset: str | None = None
    sha256: str | None = None
    imported_from: str | None = None
    svmd_version: str | None = None
    request: dict[str, Any] | None = None
    description: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    task: str
    target: str | None = None
    weight: str | None = None
    learner: dict[str, Any]
    preprocess: dict[str, Any]
    seed: int | None = None
    warm_start: int | None = None
    updated_from: int | None = None
    sparse: bool
    features: list[Feature]
    selected: list[str] | None = None
    classes: list[Label] | None = None
    positive: Label | None = None
    threshold: StoredThreshold | None = None
    n_residuals: int | None = None
    n_rows: int | None = None
    n_support: int
    n_cells: int | None = None
    training: Training | None = None
    cv: CrossValidation | None = None
    choices: list[Choice] | None = None
    spec: dict[str, Any] | None = None
    warnings: list[Notice]


class Model(Result):
    name: str
    description: str | None = None
    tags: dict[str, str] = Field(default_factory=dict)
    latest_version: int
    n_versions: int
    aliases: dict[str, int]
    created_at: datetime
    updated_at: datetime


class Alias(Result):
    model: str
    alias: str
    version: int
    previous_version: int | None


class RecordedMove(Result):
    """One entry of an alias's history."""

    model: str
    alias: str
    action: str
    version: int | None
    previous_version: int | None
    key: str | None
    key_name: str | None
    created_at: datetime


class Comparison(Result):
    """`difference` is the second version's score less the first's, and `interval` is about it."""

    model: str
    dataset: str
    versions: list[int]
    n_rows: int
    metric: str
    positive: Label | None = None
    scores: list[float]
    difference: float
    interval: list[float]
    disagreement: float
    better: int | None
    warnings: list[Notice]


class ModelFile(Result):
    """An exported version. The suffix of `name` tells its kind: .svmd, .onnx, .model or .zip."""

    name: str
    content: bytes = Field(repr=False)

    def save(self, path: str | os.PathLike[str] = ".") -> Path:
        """Write it to a file, or under its own name into a folder, and return the file's path."""
        file = Path(path, self.name) if Path(path).is_dir() else Path(path)
        file.write_bytes(self.content)
        return file
