"""The file of `svm-scale -s`: an optional section `y` for the target, then `x` for the features.

Each section starts with the bounds to scale to. `y` goes on with the target's least and greatest
value, and `x` with a line `index least greatest` for each feature.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.exchange.libsvm.lines import Line, Lines


class Affine(NamedTuple):
    """Maps x to (x − center)·factor."""

    center: float
    factor: float


DROPPED = Affine(0.0, 0.0)
"""What svm-scale does with a feature that is constant, or that its range file does not list."""


@dataclass(frozen=True)
class RangeFile:
    bounds: tuple[float, float]
    features: dict[int, Affine]
    target: Affine | None


def read_range_file(data: bytes) -> RangeFile:
    lines = Lines("range file", data)
    target = None
    section = _next(lines, "the line `x`")
    if section.text.strip() == "y":
        bounds = _read_bounds(lines)
        line = _next(lines, "the target's range")
        target = _affine(line, bounds, *map(line.real, _tokens(line, "least greatest")))
        section = _next(lines, "the line `x`")
    if section.text.strip() != "x":
        raise section.error(
            f"{quoted(section.text.strip())} stands where `x` belongs; send a file that "
            "svm-scale -s wrote"
        )
    bounds = _read_bounds(lines)
    features = {}
    for line in lines:
        written, *extremes = _tokens(line, "index least greatest")
        if (index := line.whole(written)) in features:
            raise line.error(f"index {index} is listed twice; keep one")
        features[index] = _affine(line, bounds, *map(line.real, extremes))
    return RangeFile(bounds, features, target)


def write_range_file(features: dict[int, Affine]) -> bytes:
    """Any such scaling is that of center ± 1/factor to ±1."""
    lines = ["x\n-1 1\n"]
    for index, (center, factor) in features.items():
        reach = 1 / factor if factor else 0.0
        low, high = center - reach, center + reach
        if not math.isfinite(high - low) or (factor and low == high):
            raise ProblemError(
                Code.NOT_EXPORTABLE,
                f"The scaling of feature {index} is too extreme for a range file; use format=svmd.",
            )
        lines.append(f"{index} {low} {high}\n")
    return "".join(lines).encode()


def _next(lines: Lines, wanted: str) -> Line:
    for line in lines:
        return line
    raise lines.cut_short(wanted)


def _tokens(line: Line, layout: str) -> list[str]:
    count = len(layout.split())
    tokens = line.text.split(maxsplit=count)
    if len(tokens) != count:
        raise line.error(f"it should read `{layout}`; correct it")
    return tokens


def _read_bounds(lines: Lines) -> tuple[float, float]:
    line = _next(lines, "the bounds to scale to")
    lower, upper = map(line.real, _tokens(line, "lower upper"))
    if lower >= upper:
        raise line.error("the lower bound must be below the upper; correct it")
    return lower, upper


def _affine(line: Line, bounds: tuple[float, float], low: float, high: float) -> Affine:
    if low == high:
        return DROPPED
    lower, upper = bounds
    # In this order, so that a zero which stays zero gives a center of exactly 0: rows stay sparse.
    center = low - lower / (upper - lower) * (high - low)
    factor = (upper - lower) / (high - low)
    if not (factor and all(map(math.isfinite, (center, factor, 1 / factor)))):
        raise line.error("the range is too wide or too narrow to scale by; correct it")
    return Affine(center, factor)
