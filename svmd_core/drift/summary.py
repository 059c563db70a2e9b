"""What a version keeps of the rows that it knows: counts, and how to count other rows alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Self, TypeAlias

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.archive import Archive
from svmd_core.damage import are_floats, are_numbers, are_positions, require_intact
from svmd_core.drift.gauges import Gauge, gauge_for
from svmd_core.drift.histograms import N_EDGES, Histogram, Levels, Quantiles
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.schemas import Label

Measured: TypeAlias = list[Floats]
"""Some rows as each gauge measures them, and then their predictions as one column."""

MOST_ROWS = 20_000
_FEWEST_SAMPLED, _SAMPLED_CELLS = 1000, 2**21
_MOST_COUNTED = 2**40


def sample_size(encoder: TableEncoder) -> int:
    """How many rows stand for any more. More would only show changes too small to matter."""
    width = sum(each.width or 1 for each in encoder.schema.features)
    return min(MOST_ROWS, max(_FEWEST_SAMPLED, _SAMPLED_CELLS // width))


def sample_rows(n_rows: int, most: int, seed: int = 0) -> Ints:
    """Ascending."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


@dataclass(frozen=True, eq=False)
class Summary:
    gauges: tuple[Gauge[Any], ...]
    """One for each column encoder."""
    histograms: tuple[Histogram, ...]
    """One for each gauge, and then one for the predictions."""
    counts: Ints
    """Those of the reference rows, one histogram after another."""
    leeway: float
    """How far a share of the predictions may be from that for new rows, since the model may have
    been fitted to the reference rows."""
    leeway_is_measured: bool
    """If not, it is only a bound, and mostly far too large."""
    dataset: str | None = None
    """Set if the reference is not the training rows."""

    @classmethod
    def of(
        cls, encoder: TableEncoder, inputs: Inputs, predicted: Floats, classes: Sequence[Label]
    ) -> Self:
        """With no leeway. `predicted` may be for only some of the rows."""
        gauges, histograms, counts = [], [], []
        for each, values in zip(encoder.encoders, inputs.values, strict=True):
            kind = gauge_for(type(each))
            gauges.append(gauge := kind(each, kind.choose(each, values)))
            measured = gauge.measure(values)
            histograms.append(gauge.histogram(Quantiles.of(measured).edges))
            counts.append(histograms[-1].count(measured))
        column = predicted[:, np.newaxis]
        histograms.append(Levels(classes, is_open=False) if classes else Quantiles.of(column))
        counts.append(histograms[-1].count(column))
        return cls(tuple(gauges), tuple(histograms), np.concatenate(counts), 0.0, True)

    def allowing(self, leeway: float, *, is_measured: bool) -> Self:
        return replace(self, leeway=min(1.0, float(leeway)), leeway_is_measured=is_measured)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each histogram has its counts."""
        ends = accumulate((histogram.size for histogram in self.histograms), initial=0)
        return list(starmap(slice, pairwise(ends)))

    def n_rows(self, counts: Ints) -> int:
        return self.histograms[0].n_rows(counts[self.spans[0]])

    def measure(self, inputs: Inputs, predicted: Floats) -> Measured:
        pairs = zip(self.gauges, inputs.values, strict=True)
        return [*(gauge.measure(values) for gauge, values in pairs), predicted[:, np.newaxis]]

    def count(self, batches: Sequence[Measured]) -> Ints:
        """Like `counts`, for the rows of all the batches."""
        pairs = zip(self.histograms, zip(*batches, strict=True), strict=True)
        return np.concatenate([histogram.count(np.concatenate(own)) for histogram, own in pairs])

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.dump().arrays.values())

    def dump(self) -> Archive:
        arrays: dict[str, Any] = {"counts": self.counts}
        arrays |= {f"{at}/chosen": gauge.chosen for at, gauge in enumerate(self.gauges)}
        for at, histogram in enumerate(self.histograms):
            if isinstance(histogram, Quantiles):
                arrays[f"{at}/edges"] = histogram.edges.ravel()
        fields = ("leeway", "leeway_is_measured", "dataset")
        return Archive({field: getattr(self, field) for field in fields}, arrays)

    @classmethod
    def load(cls, state: Archive, encoder: TableEncoder, classes: Sequence[Label]) -> Self:
        def edges(at: int) -> Floats:
            return state.arrays.get(f"{at}/edges", np.zeros(N_EDGES)).reshape(N_EDGES, -1)

        gauges = tuple(
            gauge_for(type(each))(each, state.arrays[f"{at}/chosen"])
            for at, each in enumerate(encoder.encoders)
        )
        histograms = [gauge.histogram(edges(at)) for at, gauge in enumerate(gauges)]
        last = Levels(classes, is_open=False) if classes else Quantiles(edges(len(gauges)))
        return cls(gauges, (*histograms, last), state.arrays["counts"], **state.manifest)

    def check(self) -> None:
        def require(condition: object) -> None:
            require_intact(condition, "reference for drift")

        require(are_numbers([self.leeway]) and 0 <= self.leeway <= 1)
        require(type(self.leeway_is_measured) is bool and isinstance(self.dataset, str | None))
        for gauge in self.gauges:
            require(are_positions(gauge.chosen, gauge.n_choices))
            require(bool(gauge.chosen.size) == bool(gauge.n_choices))
            require((np.diff(gauge.chosen) > 0).all() and gauge.width <= Gauge.WIDEST)
        widths = [*(gauge.width for gauge in self.gauges), 1]
        for histogram, width in zip(self.histograms, widths, strict=True):
            if isinstance(histogram, Quantiles):
                require(are_floats(histogram.edges.ravel(), N_EDGES * width))
                require((histogram.edges[:-1] <= histogram.edges[1:]).all())
        require(are_positions(self.counts, _MOST_COUNTED))
        require(len(self.counts) == self.spans[-1].stop)
        for histogram, span in zip(self.histograms, self.spans, strict=True):
            require(histogram.could_count(self.counts[span]))
