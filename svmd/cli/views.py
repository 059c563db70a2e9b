"""Each kind of result, laid out for people."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from svmd.cli.terminal import print_fields, print_table, printable
from svmd.results import (
    Alias,
    Candidate,
    Choice,
    CrossValidation,
    Dataset,
    Evaluation,
    Importance,
    Job,
    Key,
    Label,
    Model,
    Nested,
    StoredThreshold,
    Training,
    Verdict,
    Version,
)

_MOST_NAMES = 12
_MOST_CANDIDATES = 8
_MOST_IMPORTANCES = 40
_MOST_CLASSES_IN_A_MATRIX = 12

_VECTORS = {"rbf_network": "centres", "linear_svc": "machines", "linear_svr": "machines"}
"""What `n_support` counts."""


def datasets(found: Sequence[Dataset]) -> None:
    print_table(
        ["id", "name", "rows", "format", "created"],
        [[d.id, d.name, d.n_rows, d.read_as.format, d.created_at] for d in found],
    )


def dataset(found: Dataset) -> None:
    print_fields(
        {
            "id": found.id,
            "name": found.name,
            "rows": found.n_rows,
            "extends": found.extends,
            "predicted": found.predicted and found.predicted.model_dump(),
            "sparse features": found.n_features,
            "sha256": found.sha256,
            "read as": found.read_as.model_dump(exclude_none=True) | _marks(found),
            "created": found.created_at,
        }
    )
    print()
    rows = [
        [c.name, c.type + (f" ({n})" if (n := c.unit or c.width) else ""), c.missing]
        for c in found.columns
    ]
    print_table(["column", "type", "missing"], rows)


def jobs(found: Sequence[Job]) -> None:
    print_table(
        ["id", "kind", "model", "status", "created", "target", "dataset"],
        [
            [j.id, j.kind, j.model, _status(j), j.created_at, j.target, j.dataset_name]
            for j in found
        ],
    )


def doing(found: Job) -> str:
    message, seconds = found.progress.message, found.progress.seconds_left
    if seconds is None:
        return message
    if seconds < 90:
        return f"{message}, about {max(1, seconds):.0f} s left"
    span = f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
    return f"{message}, about {span} left"


def job(found: Job) -> None:
    print_fields(
        {
            "job": found.id,
            "kind": found.kind,
            "model": found.model,
            "dataset": found.dataset,
            **({} if isinstance(found.result, Version) else annotations(found)),
            "status": _status(found),
            "doing": doing(found) if found.status == "running" else None,
            "error": found.error and f"{found.error.detail} ({found.error.code})",
            "attempts": found.attempts,
            "created": found.created_at,
            "started": found.started_at,
            "finished": found.finished_at,
            "erased": found.erased_at and "what it held of a deleted dataset or version",
        }
    )
    match found.result:
        case Version():
            print()
            version(found.result)
        case CrossValidation():
            print()
            cross_validation(found.result)
        case Importance():
            print()
            importance(found.result)
        case Dataset():
            print()
            dataset(found.result)


def keys(found: Sequence[Key]) -> None:
    print_table(
        ["id", "name", "scope", "created", "revoked"],
        [[k.id, k.name, k.scope, k.created_at, k.revoked_at] for k in found],
    )


def models(found: Sequence[Model]) -> None:
    print_table(
        ["model", "latest", "versions", "aliases", "updated", "tags"],
        [
            [m.name, m.latest_version, m.n_versions, m.aliases or None, m.updated_at, _tags(m)]
            for m in found
        ],
    )


def annotations(found: Model | Version | Job) -> dict[str, object]:
    return {"description": found.description, "tags": _tags(found)}


def _tags(found: Model | Version | Job) -> list[str] | None:
    return [f"{key}:{value}" for key, value in found.tags.items()] or None


def versions(found: Sequence[Version], aliases: Mapping[str, int]) -> None:
    print_table(
        ["version", "aliases", "learner", "support", "converged", "cv", "created", "tags"],
        [
            [
                v.version,
                [name for name, number in aliases.items() if number == v.version] or None,
                v.learner["type"],
                v.n_support,
                v.training and v.training.converged,
                v.cv and {v.cv.metric: v.cv.best.mean},
                v.created_at,
                _tags(v),
            ]
            for v in found
        ],
    )


def version(found: Version) -> None:
    learner = dict(found.learner)
    kernel = learner.pop("kernel", None)
    print_fields(
        {
            "model": found.model,
            "version": found.version,
            **annotations(found),
            "dataset": found.dataset,
            "job": found.job,
            "imported from": found.imported_from,
            "target": found.target,
            "classes": _first_few(found.classes or []),
            "positive": _positive(found),
            "features": _first_few([feature.name for feature in found.features]),
            "weight": found.weight,
            "learner": _call(learner),
            "kernel": kernel and _call(kernel),
            "scale": found.preprocess.get("scale"),
            "steps": found.preprocess.get("steps") or None,
            "select": found.preprocess.get("select"),
            "selected": _first_few(found.selected) if found.selected else None,
            "pca": found.preprocess.get("pca"),
            "rows": found.n_rows,
            "warm start from": found.warm_start,
            "updated from": found.updated_from,
            _VECTORS.get(learner["type"], "support vectors"): found.n_support,
            "cells": found.n_cells,
            "intervals": found.n_residuals and f"from {found.n_residuals} out-of-fold errors",
            "training": found.training and _outcome(found.training),
        }
    )
    if found.choices:
        print()
        _choices(found.choices)
    if found.cv is not None:
        print()
        cross_validation(found.cv)
    elif found.job is not None:
        _close("It was not cross-validated, so there is no verdict; use --folds 5 or --auto.")


def _choices(made: Sequence[Choice]) -> None:
    for each in made:
        print(f"{printable(each.field)} = {printable(each.value) or '-'}")
        print(f"    {printable(each.reason)}")


def _positive(found: Version) -> Label | None:
    if found.task != "one_class":
        return found.positive
    return f"{printable(found.positive)} (the model answers -1 for an anomaly, 1 for a normal row)"


def _close(sentence: str) -> None:
    print(f"\n{printable(sentence)}")


def _verdict(verdict: Verdict | None, positive: Label | None) -> None:
    if verdict is not None:
        named = "" if positive is None else f" The positive class is {printable(positive)}."
        _close(verdict.message + named)


def alias(moved: Alias) -> None:
    print_fields(
        {
            "model": moved.model,
            "alias": moved.alias,
            "version": moved.version,
            "was": moved.previous_version,
        }
    )


def cross_validation(result: CrossValidation) -> None:
    best = result.best
    if result.choices:
        _choices(result.choices)
        print()
    if sum(each.n_rows is None for each in result.candidates) > 1:
        _candidates(result)
        print()
    print_fields(
        {
            result.metric: _summary(best),
            "nested": result.nested and _summary(result.nested),
            "parameters": best.params,
            "folds": _first_few(best.scores),
            "baseline": result.baseline,
            "p-value": result.p_value,
            "out of fold": result.metrics,
            **_threshold(result.threshold),
        }
    )
    _confusion(result.classes, result.confusion)
    _verdict(result.verdict, result.positive)


def _threshold(chosen: StoredThreshold | None) -> dict[str, object]:
    if chosen is None:
        return {}
    goal = printable(chosen.goal.get("costs", chosen.goal))
    return {
        "threshold": f"decision value {printable(chosen.value)}, for {goal}",
        "expect on new rows": chosen.held_out.model_dump(exclude_none=True),
    }


def _summary(scored: Candidate | Nested) -> str:
    if len(scored.scores) == 1:
        return printable(scored.mean)
    return f"{printable(scored.mean)} ± {printable(scored.std)} over {len(scored.scores)} folds"


def _candidates(result: CrossValidation) -> None:
    """Print the best candidate, then the closest of those that ran on every fold."""
    best = result.best

    def rank(each: Candidate) -> tuple[bool, bool, float]:
        return each != best, each.status != "scored", abs((each.mean or 0) - (best.mean or 0))

    whole = (each for each in result.candidates if each.n_rows is None)
    complete = [each for each in whole if len(each.scores) == len(best.scores)]
    leading = sorted(complete, key=rank)[:_MOST_CANDIDATES]
    print_table(
        ["candidate", result.metric, "std", "status"],
        [[each.params, each.mean, each.std, each.status] for each in leading],
    )
    counts = Counter(each.status for each in result.candidates)
    print(f"{len(result.candidates)} candidates: ", end="")
    print(", ".join(f"{count} {printable(status)}" for status, count in counts.items()))


def evaluation(result: Evaluation) -> None:
    print_fields(
        {"model": result.model, "version": result.version, "rows": result.n_rows, **result.metrics}
    )
    _confusion(result.classes, result.confusion)
    _verdict(result.verdict, result.positive)


def importance(result: Importance) -> None:
    about = {"model": result.model, "version": result.version, "rows": result.n_rows}
    print_fields(about | {result.metric: result.score})
    print()
    shown = result.features[:_MOST_IMPORTANCES]
    print_table(["feature", "worse by", "std"], [[f.name, f.mean, f.std] for f in shown])
    if more := len(result.features) - len(shown):
        print(f"… and {more} more; --json has them all.")


def _confusion(classes: list[Label] | None, counts: list[list[int]] | None) -> None:
    if classes is None or counts is None:
        return
    print()
    rows = list(zip(map(printable, classes), counts, strict=True))
    if len(classes) <= _MOST_CLASSES_IN_A_MATRIX:
        print_table(["true \\ predicted", *classes], [[name, *row] for name, row in rows])
    else:
        totals = [[name, sum(row), row[at]] for at, (name, row) in enumerate(rows)]
        print_table(["class", "rows", "correct"], totals)


def _marks(found: Dataset) -> dict[str, str]:
    """Quote the delimiter and the decimal mark, so that a comma or a space is visible."""
    marks = {"delimiter": found.read_as.delimiter, "decimal": found.read_as.decimal}
    return {name: repr(mark) for name, mark in marks.items() if mark}


def _status(found: Job) -> str:
    running = found.status == "running"
    return f"running {found.progress.fraction:.0%}" if running else found.status


def _outcome(training: Training) -> str:
    verdict = "converged" if training.converged else "NOT converged"
    return f"{verdict} after {training.iterations} iterations in {training.seconds:.3g} s"


def _call(spec: Mapping[str, Any]) -> str:
    """Format a learner or a kernel, as in "rbf (gamma=0.5)"."""
    settings = {name: value for name, value in spec.items() if name != "type" and value is not None}
    return f"{spec['type']} ({printable(settings)})" if settings else str(spec["type"])


def _first_few(values: Sequence[object]) -> list[object]:
    more = len(values) - _MOST_NAMES
    return [*values[:_MOST_NAMES], f"and {more} more"] if more > 0 else list(values)
