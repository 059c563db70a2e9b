"""Why a model answers as it does."""

from collections.abc import Iterator, Sequence

from svmd.results._base import Result
from svmd.results._frames import FrameColumn, Tabular, record_columns


class Explanation(Result):
    features: list[str]
    method: str
    permutations: int | None = None
    reference_decision: list[float]
    target_spread: float | None = None


class Term(Result):
    feature: str
    part: str
    term: str
    contribution: float


class FeatureImportance(Result):
    name: str
    mean: float
    std: float


class Importance(Result, Tabular):
    """As a frame, it has a row per feature, the most important first."""

    model: str
    version: int
    metric: str
    score: float
    n_rows: int
    repeats: int
    features: list[FeatureImportance]

    def _columns(self) -> list[FrameColumn]:
        return record_columns(feature.model_dump() for feature in self.features)


def explanation_columns(
    explanation: Explanation,
    contributions: Sequence[Sequence[Sequence[float]]],
    terms: Sequence[Sequence[Sequence[Term]]] | None,
) -> Iterator[FrameColumn]:
    n_machines = len(explanation.reference_decision)
    suffixes = [""] if n_machines == 1 else [f"_{number}" for number in range(n_machines)]
    for machine, suffix in enumerate(suffixes):
        for at, name in enumerate(explanation.features):
            values = [row[machine][at] for row in contributions]
            yield FrameColumn(f"contributions{suffix}_{name}", values)
    if terms is not None:
        for machine, suffix in enumerate(suffixes):
            cells = [
                "; ".join(f"{each.term} ({each.contribution:+.3g})" for each in row[machine])
                for row in terms
            ]
            yield FrameColumn(f"terms{suffix}", cells)
