"""Annotations, evaluations, comparisons and alias history, laid out for people."""

from collections.abc import Sequence

from svmd.cli.terminal import print_fields, print_paragraph, print_table, printable
from svmd.cli.views import annotations
from svmd.results import Comparison, Evaluation, Model, RecordedMove, Version


def model_annotations(found: Model) -> None:
    print_fields({"model": found.name} | annotations(found))


def version_annotations(found: Version) -> None:
    print_fields({"model": found.model, "version": found.version} | annotations(found))


def evaluations(found: Sequence[Evaluation]) -> None:
    def score(each: Evaluation) -> dict[str, float]:
        return {each.verdict.metric: each.verdict.score} if each.verdict else each.metrics

    print_table(
        ["dataset", "rows", "threshold", "score", "verdict", "created"],
        [
            [e.dataset, e.n_rows, e.threshold, score(e), e.verdict and e.verdict.code, e.created_at]
            for e in found
        ],
    )


def comparison(found: Comparison) -> None:
    print_table(["version", found.metric], list(zip(found.versions, found.scores, strict=True)))
    print()
    low, high = map(printable, found.interval)
    print_fields(
        {
            "rows": found.n_rows,
            "positive": found.positive,
            "difference": f"{found.difference:+.6g} (95% interval {low} to {high})",
            "disagreement": found.disagreement,
        }
    )
    print()
    if found.better is None:
        print_paragraph("Neither version is clearly better: the difference could be luck.")
    else:
        print_paragraph(f"Version {found.better} is better.")


def history(moves: Sequence[RecordedMove]) -> None:
    print_table(
        ["time", "action", "from", "to", "key", "key's name"],
        [[m.created_at, m.action, m.previous_version, m.version, m.key, m.key_name] for m in moves],
    )
