"""A version's fitted parameters."""

from typing import Any

from svmd.results._base import Label, Result


class Machine(Result):
    """f(x) = Σ alphas·signs·k(support_vectors[support], x) + b"""

    positive: Label | None
    negative: Label | None
    support: list[int]
    alphas: list[float]
    signs: list[int]
    b: float
    calibration: dict[str, float] | None = None


class LibsvmRules(Result):
    """The extra values that a model imported from LIBSVM needs to predict as LIBSVM does."""

    labels: list[Label]
    counts_unseen: bool
    density_marks: list[float] | None = None
    noise_scale: float | None = None


class Basis(Result):
    """A network's Gaussians, whose centres are the `support_vectors`."""

    sigmas: list[float]
    normalized: bool


class Range(Result):
    feature: str
    low: Label
    high: Label


class TreeNode(Result):
    """A row goes to `children[1]` if Σ normal·row[columns] > offset. A child below 0 is a cell."""

    columns: list[int]
    normal: list[float]
    offset: float
    children: list[int]


class Cell(Result):
    n_rows: int
    classes: list[Label] | None = None
    absence: list[float] | None = None
    machines: list[int]


class Parameters(Result):
    kernel: dict[str, Any] | None
    basis: Basis | None = None
    preprocess: dict[str, Any]
    support_vectors: list[list[float]] | list[dict[str, float]]
    support_rows: list[int] | None = None
    class_weight: list[float] | None = None
    machines: list[Machine]
    threshold: float | None = None
    ranges: list[Range] | None = None
    libsvm: LibsvmRules | None = None
    sklearn: dict[str, bool] | None = None
    tree: list[TreeNode] | None = None
    cells: list[Cell] | None = None
