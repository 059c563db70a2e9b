"""A whole model as an svmd file, checked on the caller's sample."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from svmd._errors import ProblemError, SvmdError
from svmd._from_sklearn.columns import Columns
from svmd._from_sklearn.encoders import Inputs, preprocessing
from svmd._from_sklearn.estimators import learner_of, model_of, target_of
from svmd._from_sklearn.refusal import kind_of, option_refusal, refusal
from svmd._from_sklearn.sample import Sample
from svmd._from_sklearn.sources import Sources
from svmd._from_sklearn.steps import flattened, kinds_in, through
from svmd_core import errors
from svmd_core.encoding.text import TextEncoder
from svmd_core.exchange.svmd_file import UNSTORED, write_svmd_file
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.tables.table import LIBSVM_LABEL
from svmd_core.transforms.chain import Chain
from svmd_core.transforms.interface import Transform
from svmd_core.transforms.unit_length import UnitLength
from svmd_core.versions.description import NewVersion, Preprocess, Version


def svmd_file(
    name: str, fitted: Any, sample: Any, columns: Sequence[str] | None, target: str | None
) -> bytes:
    """The same model always gives the same bytes, which an idempotency key needs."""
    try:
        new = convert(fitted, sample, columns, target)
    except errors.ProblemError as error:
        raise ProblemError(error.code.value, error.detail, **error.place()) from None
    created_at = datetime.fromtimestamp(0, UTC)
    version = Version(model=name, version=UNSTORED, created_at=created_at, **dict(new.content))
    return write_svmd_file(version, dump_pipeline(new.pipeline))


def convert(
    fitted: Any, sample: Any = None, columns: Sequence[str] | None = None, target: str | None = None
) -> NewVersion:
    *steps, estimator = flattened(fitted) or [fitted]
    learner = learner_of(estimator)
    if target is None and learner.task != "one_class":
        target = LIBSVM_LABEL
    rows = None if sample is None else Sample(sample, _width([*steps, estimator][0]))
    inputs = _inputs([*steps, estimator], rows, columns, target)

    normalizes = bool(steps) and kind_of(steps[-1]) == "Normalizer"
    if normalizes and steps[-1].norm != "l2":
        raise option_refusal(steps[-1], "norm", "use 'l2'")
    sources = Sources()
    seen = through(steps[: len(steps) - normalizes], Columns.of_inputs(inputs.names), sources)
    if seen.width != estimator.n_features_in_:
        raise refusal("steps that were not fitted together", "fit the whole pipeline again")
    before = preprocessing(seen, sources, inputs)
    transforms: list[Transform[Any]] = [before.affine] if before.affine else []
    transforms += [UnitLength(before.width)] * normalizes
    pipeline = Pipeline(
        before.encoder,
        target_of(estimator, learner, target),
        model_of(estimator, learner, before),
        Chain(tuple(transforms)),
    )
    if rows is not None:
        # What is checked is the stored form, which is what the server will load.
        rows.require_same(load_pipeline(dump_pipeline(pipeline)), steps, estimator, inputs.names)
    texts = [each for each in before.encoder.encoders if isinstance(each, TextEncoder)]
    stated = Preprocess(
        encode={each.features[0].name: each.options for each in texts} or None,
        scale="sklearn",
        scale_target=False,
        steps=list(kinds_in(steps)),
    )
    return NewVersion.of(
        pipeline, imported_from="sklearn", learner=learner, preprocess=stated, warnings=[]
    )


def _width(first: Any) -> int | None:
    """None for a vectoriser, which takes a list of texts."""
    return getattr(first, "n_features_in_", None)


def _inputs(
    steps: Sequence[Any], sample: Sample | None, columns: Sequence[str] | None, target: str | None
) -> Inputs:
    width, known = _width(steps[0]), getattr(steps[0], "feature_names_in_", None)
    if known is not None and columns is not None and list(known) != list(columns):
        raise SvmdError("The model was fitted on named columns; leave out `columns`.")
    given = columns if known is None else known
    if given is None and sample and len(sample.names or ()) == (width or 1):
        given = sample.names
    if given is None and width is None:
        given = ["text"]
    names = [f"c{at + 1}" for at in range(width or 1)] if given is None else list(map(str, given))
    if len(set(names)) != len(names) or len(names) != (width or 1):
        raise SvmdError(f"The model takes {width or 1} columns; give as many different `columns`.")
    if target in names:
        raise SvmdError(f"{target!r} is one of the model's columns; give another `target`.")
    if sample and known is None:
        sample.rename(names)
    is_too_wide = len(names) > Limits().max_columns
    return Inputs(
        names,
        are_named=given is not None,
        booleans=sample.columns_with(bool, np.bool_) if sample else (),
        has_strings=bool(sample and sample.columns_with(str, np.str_)),
        are_sparse=sample.is_sparse if sample else getattr(steps[-1], "_sparse", is_too_wide),
        target=target,
    )
