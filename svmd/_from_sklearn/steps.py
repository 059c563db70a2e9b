"""What each preprocessing step does to its columns. An entry in `_STEPS` defines one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from solver.arrays import Floats
from svmd._from_sklearn.columns import Columns
from svmd._from_sklearn.one_hot import one_hot
from svmd._from_sklearn.refusal import kind_of, option_refusal, refusal, require_fitted
from svmd._from_sklearn.sources import Sources
from svmd._from_sklearn.vectorizers import vectorize

_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")


def flattened(step: Any) -> list[Any]:
    """The steps in order, out of any pipelines and searches around them."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return []
    if kind_of(step) in _SEARCHES:
        if not step.refit:
            raise option_refusal(step, "refit", "it keeps no model, so search with refit=True")
        require_fitted(step, "best_estimator_")
        return flattened(step.best_estimator_)
    if kind_of(step) == "Pipeline":
        return [inner for _, each in step.steps for inner in flattened(each)]
    return [step]


def kinds_in(steps: Sequence[Any]) -> Iterator[str]:
    """Those in the branches of a ColumnTransformer or a FeatureUnion too."""
    for step in steps:
        if kind_of(step) in ("ColumnTransformer", "FeatureUnion"):
            for _, branch, _ in _branches(step):
                yield from kinds_in(flattened(branch))
        elif kind_of(step) != "FunctionTransformer":
            yield kind_of(step)


def through(steps: Sequence[Any], columns: Columns, sources: Sources) -> Columns:
    remaining = list(steps)
    while remaining:
        step = remaining.pop(0)
        kinds = [kind_of(each) for each in (step, *remaining[:1])]
        if kinds == ["CountVectorizer", "TfidfTransformer"]:
            columns = vectorize(step, columns, sources, remaining.pop(0))
        elif kinds[0] in _STEPS:
            columns = _STEPS[kinds[0]](step, columns, sources)
        else:
            raise refusal(f"the step {kinds[0]}", _REMEDIES.get(kinds[0], _ANY_OTHER))
    return columns


def _branches(step: Any) -> Iterator[tuple[str, Any, list[int] | None]]:
    """Each one's name, its transformer, and its columns unless it takes them all."""
    if kind_of(step) == "FeatureUnion":
        found = [(name, branch, None) for name, branch in step.transformer_list]
    else:
        require_fitted(step, "transformers_")
        # The public attributes give the columns as they were asked for, in any of six forms.
        taken = step._transformer_to_input_indices
        found = [(name, branch, taken[name]) for name, branch, _ in step.transformers_]
    for name, branch, positions in found:
        if branch != "drop" and (positions is None or len(positions)):
            yield name, branch, positions


def _side_by_side(step: Any, columns: Columns, sources: Sources) -> Columns:
    parts = []
    for name, branch, positions in _branches(step):
        own = columns if positions is None else columns.take(positions)
        part = through(flattened(branch), own, sources)
        if (weight := (step.transformer_weights or {}).get(name)) == 0:
            raise option_refusal(step, "transformer_weights", "use 'drop' for a weight of 0")
        parts.append(part if weight is None else part.scaled(0.0, weight))
    return Columns.joined(parts)


def _doubles(values: Any) -> Floats:
    return np.asarray(values, np.float64)


def _standard(step: Any, columns: Columns, sources: Sources) -> Columns:
    require_fitted(step, "scale_")
    center = _doubles(step.mean_ if step.with_mean else 0)
    return columns.scaled(center, 1 / _doubles(step.scale_ if step.with_std else 1))


def _robust(step: Any, columns: Columns, sources: Sources) -> Columns:
    require_fitted(step, "scale_")
    center = _doubles(step.center_ if step.with_centering else 0)
    return columns.scaled(center, 1 / _doubles(step.scale_ if step.with_scaling else 1))


def _min_max(step: Any, columns: Columns, sources: Sources) -> Columns:
    _require_unclipped(step)
    return columns.scaled(-_doubles(step.min_) / _doubles(step.scale_), _doubles(step.scale_))


def _max_abs(step: Any, columns: Columns, sources: Sources) -> Columns:
    _require_unclipped(step)
    return columns.scaled(0.0, 1 / _doubles(step.scale_))


def _require_unclipped(step: Any) -> None:
    require_fitted(step, "scale_")
    if getattr(step, "clip", False):
        raise option_refusal(step, "clip")


def _is_nan(value: Any) -> bool:
    return isinstance(value, Real) and value != value


def _impute(step: Any, columns: Columns, sources: Sources) -> Columns:
    """It drops a column that had no value to learn from. Encoded columns have no gaps."""
    require_fitted(step, "statistics_")
    if step.add_indicator and len(step.indicator_.features_):
        raise option_refusal(step, "add_indicator")
    mark = step.missing_values
    if not (mark is None or _is_nan(mark) or type(mark).__name__ == "NAType"):
        raise option_refusal(step, "missing_values", "fit on NaN in its place")
    kept = [at for at, value in enumerate(step.statistics_) if not _is_nan(value)]
    columns, fills = columns.take(kept), step.statistics_[kept]
    inputs = dict(columns.inputs)
    for at, fill in enumerate(fills.astype(getattr(step, "_fill_dtype", fills.dtype)).tolist()):
        if (column := inputs.get(at)) and column.fill is None:
            unscaled = column.center + fill / column.factor if column.is_scaled else fill
            inputs[at] = replace(column, fill=unscaled)
    return replace(columns, inputs=inputs)


def _pca(step: Any, columns: Columns, sources: Sources) -> Columns:
    """The mean is projected in the precision of the fit, as scikit-learn does it."""
    require_fitted(step, "components_")
    shift = -_doubles(step.mean_[np.newaxis] @ step.components_.T)[0]
    projected = columns.projected(_doubles(step.components_), shift, sources)
    if not step.whiten:
        return projected
    deviations = np.sqrt(step.explained_variance_)
    return projected.scaled(0.0, 1 / _doubles(deviations.clip(np.finfo(deviations.dtype).eps)))


def _svd(step: Any, columns: Columns, sources: Sources) -> Columns:
    require_fitted(step, "components_")
    return columns.projected(_doubles(step.components_), np.zeros(len(step.components_)), sources)


def _select(step: Any, columns: Columns, sources: Sources) -> Columns:
    require_fitted(step, "n_features_in_")
    return columns.take(step.get_support(indices=True).tolist())


def _function(step: Any, columns: Columns, sources: Sources) -> Columns:
    """Without a function, it is how a fitted ColumnTransformer holds "passthrough"."""
    if step.func is not None:
        raise option_refusal(step, "func", "svmd runs no code of yours, so apply it beforehand")
    return columns


_STEPS: dict[str, Callable[[Any, Columns, Sources], Columns]] = {
    "ColumnTransformer": _side_by_side,
    "FeatureUnion": _side_by_side,
    "FunctionTransformer": _function,
    "StandardScaler": _standard,
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": _max_abs,
    "RobustScaler": _robust,
    "SimpleImputer": _impute,
    "OneHotEncoder": one_hot,
    "TfidfVectorizer": vectorize,
    "CountVectorizer": vectorize,
    "PCA": _pca,
    "TruncatedSVD": _svd,
    **dict.fromkeys(("SelectKBest", "SelectPercentile", "VarianceThreshold"), _select),
}
_REMEDIES = {
    "Normalizer": "it can only come right before the estimator",
    "TfidfTransformer": "it can only come right after a CountVectorizer",
}
_ANY_OTHER = "apply it beforehand, and import the steps after it"
