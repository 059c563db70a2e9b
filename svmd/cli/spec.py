"""The options that `train` and `crossval` share, and the request fields that they become.

An option that is not given is not sent, so the server alone holds the defaults and the rules.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer

from svmd.cli.sources import split_commas

_columns = partial(typer.Option, rich_help_panel="Columns and scaling")
_learner = partial(typer.Option, rich_help_panel="Learner")
_kernel = partial(typer.Option, rich_help_panel="Kernel")
_network = partial(typer.Option, rich_help_panel="RBF network (--learner rbf_network)")
_validation = partial(typer.Option, rich_help_panel="Cross-validation and limits")


@dataclass(frozen=True)
class SpecOptions:
    target: Annotated[
        str | None, _columns("--target", "-t", help="The column to predict; label in LIBSVM data.")
    ] = None
    auto: Annotated[
        bool,
        typer.Option("--auto", help="Settle all that the other options leave open, and say why."),
    ] = False
    features: Annotated[
        list[str] | None, _columns(metavar="COLUMN,…", help="Learn from these only.")
    ] = None
    exclude: Annotated[
        list[str] | None, _columns(metavar="COLUMN,…", help="Learn from all but these.")
    ] = None
    weight: Annotated[str | None, _columns(help="A column of row weights.")] = None
    positive: Annotated[
        str | None,
        _columns(
            help="The class that metrics and thresholds speak of; for one_class, the anomaly."
        ),
    ] = None
    encode: Annotated[
        list[str] | None,
        _columns(
            metavar="COLUMN=TYPE", help="Or COLUMN={JSON}, with options. Repeat it for each column."
        ),
    ] = None
    scale: Annotated[
        str | None, _columns(help="standard, minmax, unit, maxabs or none; or l2, for each row.")
    ] = None
    scale_target: Annotated[
        bool | None,
        _columns("--scale-target/--no-scale-target", help="Standardise a regression target."),
    ] = None
    select: Annotated[int | None, _columns(metavar="K", help="Keep the K best columns.")] = None
    select_method: Annotated[str | None, _columns(help="f_score (default) or rfe.")] = None
    pca: Annotated[int | None, _columns(metavar="N", help="Keep N principal components.")] = None
    whiten: Annotated[bool, _columns("--whiten", help="Give each component variance 1.")] = False

    learner: Annotated[
        str | None,
        _learner(
            help="c_svc, nu_svc, hard_margin, epsilon_svr, nu_svr, one_class or rbf_network. "
            "By default c_svc or epsilon_svr, to suit the target."
        ),
    ] = None
    cost: Annotated[float | None, _learner("--cost", "-C", help="C, the cost of errors.")] = None
    nu: Annotated[float | None, _learner(help="For nu_svc, nu_svr and one_class.")] = None
    epsilon: Annotated[float | None, _learner(help="The half-width of epsilon_svr's tube.")] = None
    multiclass: Annotated[str | None, _learner(help="ovo or ovr.")] = None
    class_weight: Annotated[
        list[str] | None, _learner(metavar="CLASS=FACTOR,…", help="Or the word balanced.")
    ] = None
    probability: Annotated[bool, _learner("--probability", help="Calibrate probabilities.")] = False
    tol: Annotated[float | None, _learner(help="The KKT violation to stop at.")] = None
    cells: Annotated[
        str | None,
        _learner(metavar="ROWS", help="For large data: train cells of so many rows; or auto."),
    ] = None

    kernel: Annotated[
        str | None, _kernel(help="rbf (default), linear, poly, sigmoid or precomputed.")
    ] = None
    gamma: Annotated[str | None, _kernel(help="A number, or scale (default).")] = None
    sigma: Annotated[
        float | None, _kernel(help="For rbf, instead of gamma; or a network's width.")
    ] = None
    degree: Annotated[int | None, _kernel(help="For poly.")] = None
    coef0: Annotated[float | None, _kernel(help="For poly and sigmoid.")] = None

    task: Annotated[str | None, _network(help="classification or regression.")] = None
    n_centers: Annotated[int | None, _network(help="By default 2√rows, up to 512.")] = None
    centers: Annotated[str | None, _network(help="kmeans (default), sample or som.")] = None
    normalized: Annotated[
        bool, _network("--normalized", help="Divide each Gaussian by the sum of all.")
    ] = False
    fit: Annotated[str | None, _network(help="least_squares (default) or delta_rule.")] = None
    ridge: Annotated[float | None, _network(help="The penalty on the output weights.")] = None
    epochs: Annotated[int | None, _network(help="Passes of the delta rule.")] = None
    learning_rate: Annotated[float | None, _network(help="Scales the delta rule's steps.")] = None
    learn_centers: Annotated[
        bool, _network("--learn-centers", help="Move the centres by gradient descent.")
    ] = False
    learn_widths: Annotated[
        bool, _network("--learn-widths", help="Fit each centre's width likewise.")
    ] = False
    steps: Annotated[int | None, _network(help="Of that gradient descent.")] = None

    tune: Annotated[
        bool, _validation("--tune", help="Find good parameters automatically: --grid auto.")
    ] = False
    grid: Annotated[
        list[str] | None,
        _validation(metavar="FIELD=VALUE,…", help="Repeat it for each field; or guide, or auto."),
    ] = None
    folds: Annotated[str | None, _validation(help="How many (5), or loo to leave one out.")] = None
    fold_column: Annotated[str | None, _validation(help="Each of its values is a fold.")] = None
    group_column: Annotated[
        str | None, _validation(help="Rows with the same value stay in one fold.")
    ] = None
    time_column: Annotated[
        str | None, _validation(help="Train on the past and score on the period after it.")
    ] = None
    holdout: Annotated[
        float | None, _validation(metavar="SHARE", help="Instead of folds: hold out this share.")
    ] = None
    repeats: Annotated[int | None, _validation(help="Repeat the folds with other shuffles.")] = None
    permutations: Annotated[
        int | None, _validation(help="Refit on so many shuffled targets, for a p-value.")
    ] = None
    outer_folds: Annotated[
        int | None, _validation(help="Also score the search itself, on this many folds.")
    ] = None
    metric: Annotated[
        str | None,
        _validation(
            help="accuracy, balanced_accuracy, f1, f1_macro, mcc, roc_auc, average_precision, "
            "log_loss or brier; rmse, mae or r2."
        ),
    ] = None
    threshold: Annotated[
        str | None,
        _validation(
            metavar="GOAL",
            help="Choose a threshold for the positive class: recall=0.9, precision=0.8, f1, "
            "the costs false_negative=10,false_positive=1, or a decision value such as value=-0.4.",
        ),
    ] = None
    seed: Annotated[int | None, _validation(help="For folds and calibration.")] = None
    time_limit: Annotated[float | None, _validation(help="Seconds for all the fits.")] = None

    def fields(self) -> dict[str, Any]:
        is_network = self.learner == "rbf_network"
        kernel = _given(
            type=self.kernel,
            gamma=_gamma(self.gamma),
            sigma=None if is_network else self.sigma,
            degree=self.degree,
            coef0=self.coef0,
        )
        learner = _given(
            type=self.learner,
            C=self.cost,
            nu=self.nu,
            epsilon=self.epsilon,
            multiclass=self.multiclass,
            class_weight=_class_weight(split_commas(self.class_weight)),
            probability=self.probability or None,
            tol=self.tol,
            cells=_cells(self.cells),
            kernel=kernel,
            sigma=self.sigma if is_network else None,
            task=self.task,
            n_centers=self.n_centers,
            centers=self.centers,
            normalized=self.normalized or None,
            fit=self.fit,
            ridge=self.ridge,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            learn_centers=self.learn_centers or None,
            learn_widths=self.learn_widths or None,
            steps=self.steps,
        )
        preprocess = _given(
            encode=dict(map(_encoder, self.encode or ())),
            scale=self.scale,
            scale_target=self.scale_target,
            select=_given(k=self.select, method=self.select_method),
            pca=_given(components=self.pca, whiten=self.whiten or None),
        )
        cv = _given(
            grid=_grid((self.grid or []) + ["auto"] * self.tune),
            folds=self.folds and _value(self.folds),
            fold_column=self.fold_column,
            group_column=self.group_column,
            time_column=self.time_column,
            holdout=self.holdout,
            repeats=self.repeats,
            permutations=self.permutations,
            outer_folds=self.outer_folds,
            metric=self.metric,
        )
        return _given(
            target=self.target,
            auto=self.auto or None,
            features=split_commas(self.features),
            exclude=split_commas(self.exclude),
            weight=self.weight,
            positive=self.positive,
            learner=learner,
            preprocess=preprocess,
            cv=cv,
            threshold=_threshold(self.threshold),
            seed=self.seed,
            time_limit=self.time_limit,
        )


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _value(text: str) -> Any:
    """A number, true, false or null where the text spells one, else the text."""
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text)
    return {"true": True, "false": False, "null": None}.get(text, text)


def _encoder(entry: str) -> tuple[str, Any]:
    # A column's name may hold an =, and so may the JSON, but a type cannot.
    column, brace, rest = entry.partition("={")
    if brace:
        try:
            return column, json.loads("{" + rest)
        except ValueError as error:
            message = f"the options of {column} are not JSON: {error}."
            raise typer.BadParameter(message, param_hint="--encode") from None
    column, _, type_ = entry.rpartition("=")
    if not (column and type_):
        raise typer.BadParameter("write COLUMN=TYPE or COLUMN={JSON}.", param_hint="--encode")
    return column, type_


def _grid(entries: list[str]) -> dict[str, list[Any]] | str | None:
    if entries in (["guide"], ["auto"]):
        return entries[0]
    grid: dict[str, list[Any]] = {}
    for entry in entries:
        field, _, values = entry.partition("=")
        if not values:
            message = "write FIELD=VALUE,VALUE; guide, auto and --tune each stand alone."
            raise typer.BadParameter(message, param_hint="--grid")
        grid.setdefault(field, []).extend(_value(value.strip()) for value in values.split(","))
    return grid


def _threshold(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    if text == "f1":
        return {"maximize": text}
    entries = (entry.partition("=") for entry in text.split(","))
    goal = {name.strip(): _value(value.strip()) for name, _, value in entries}
    if "" in goal.values():
        message = "write recall=0.9, precision=0.8, f1 or false_negative=10,false_positive=1."
        raise typer.BadParameter(message, param_hint="--threshold")
    return {"costs": goal} if goal.keys() & {"false_negative", "false_positive"} else goal


def _gamma(text: str | None) -> float | str | None:
    if text is None or text == "scale":
        return text
    try:
        return float(text)
    except ValueError:
        raise typer.BadParameter("give a number or scale.", param_hint="--gamma") from None


def _cells(text: str | None) -> dict[str, int] | str | None:
    if text is None or text == "auto":
        return text
    try:
        return {"max_rows": int(text)}
    except ValueError:
        raise typer.BadParameter("give a number of rows or auto.", param_hint="--cells") from None


def _class_weight(entries: list[str] | None) -> dict[str, float] | str | None:
    if entries is None:
        return None
    if entries == ["balanced"]:
        return "balanced"
    try:
        # Split at the last =, since a class may be named like "<=50K".
        pairs = [entry.rsplit("=", 1) for entry in entries]
        return {label: float(factor) for label, factor in pairs}
    except ValueError:
        message = "write CLASS=FACTOR or balanced."
        raise typer.BadParameter(message, param_hint="--class-weight") from None
