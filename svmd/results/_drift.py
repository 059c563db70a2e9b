"""Whether rows still look like those that a version knows."""

from datetime import datetime

from svmd.results._base import Notice, Result
from svmd.results._frames import FrameColumn, Tabular, record_columns


class Finding(Result):
    score: float
    drifted: bool
    change: str | None = None


class FeatureFinding(Finding):
    name: str


class DriftReference(Result):
    n_rows: int
    dataset: str | None


class NewReference(DriftReference):
    warnings: list[Notice]


class Drift(Result, Tabular):
    """As a frame, it has a row per feature."""

    model: str
    version: int
    since: datetime | None = None
    n_rows: int
    n_counted: int
    drifted: bool
    features: list[FeatureFinding]
    predictions: Finding
    reference: DriftReference
    warnings: list[Notice]

    @property
    def drifted_features(self) -> list[str]:
        """Their names, the most changed first."""
        ranked = sorted(self.features, key=lambda feature: -feature.score)
        return [feature.name for feature in ranked if feature.drifted]

    def _columns(self) -> list[FrameColumn]:
        return record_columns({"name": each.name} | each.model_dump() for each in self.features)
