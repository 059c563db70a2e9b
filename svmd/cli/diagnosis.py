"""`svmd diagnose`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from svmd.cli.models import ModelName, Reference
from svmd.cli.remote import Remote
from svmd.cli.terminal import print_fields, print_paragraph, print_table, printable
from svmd.results import ColumnWeight, Diagnostics, MachineDiagnostics, Mercer

_MOST_MACHINES_IN_WORDS = 3
_MOST_WEIGHTS = 12


def diagnose(
    model: ModelName,
    remote: Remote,
    version: Reference = "latest",
    delta: Annotated[
        float | None, typer.Option(help="The chance that the VC bound fails; 0.05 unless given.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(help="How many worst-fitting rows and strongest terms; 10 unless given."),
    ] = None,
) -> None:
    """Say how far a version can be trusted, and which rows may be mislabelled."""
    remote.show(remote.client.models.diagnostics(model, version, delta=delta, top=top), _report)


def _report(found: Diagnostics) -> None:
    print_fields({"model": found.model, "version": found.version, "kernel": _kernel(found.mercer)})
    if len(found.machines) > _MOST_MACHINES_IN_WORDS:
        print()
        _table(found.machines)
        _table_of_terms(found.machines)
    else:
        for machine in found.machines:
            print()
            if figures := {k: v for k, v in _in_words(machine, found) if v is not None}:
                print_fields(figures)
            else:
                print_paragraph("No margin or bound applies; `svmd crossval` measures the error.")
    for note in found.notes:
        print()
        print_paragraph(note)


def _in_words(machine: MachineDiagnostics, found: Diagnostics) -> Iterator[tuple[str, object]]:
    def title(name: str, field: str) -> str:
        return f"{name} (estimate)" if field in found.estimates else name

    is_regression = all(f is None for f in (machine.positive, machine.margin, machine.n_errors))
    edge = "tube's edge" if is_regression else "margin"
    yield "separates", _sides(machine)
    if machine.empirical_risk is not None:
        share = f"{machine.empirical_risk:.1%}"
        yield "training errors", f"{machine.n_errors} of {machine.n_rows} rows ({share})"
    else:
        yield "training errors", machine.n_errors
    if machine.margin is not None:
        yield "margin", f"{machine.margin:.4g} wide in feature space; a wider one is safer"
    if machine.n_free is not None:
        counts = f"{machine.n_free} free, on the {edge}; {machine.n_bounded} bounded, past it"
        yield title("support vectors", "n_free"), counts
    if machine.loo_bound is not None:
        bound = f"errs on at most {machine.loo_bound:.1%} of rows when each is left out in turn"
        yield title("leave-one-out", "loo_bound"), bound
    if machine.vc_dimension is not None:
        yield title("VC dimension", "vc_dimension"), machine.vc_dimension
        yield title("VC bound", "vc_bound"), _vc_bound(machine, found.delta)
    if machine.slack_sum is not None:
        total = f"{machine.slack_sum:.4g}: how far the rows lie past the {edge}, in all"
        yield title("slack", "slack_sum"), total
    if worst := _worst_rows(machine):
        yield "rows to check", f"{printable(worst)} (counted from 0, the worst fit first)"
    if machine.w_original is not None:
        yield "weights per unit", _weights(machine.w_original.weights)
    if machine.strongest_terms:
        for_, against = _directions(machine)
        yield f"terms {for_}", _terms(machine, 1) or None
        yield f"terms {against}", _terms(machine, -1) or None


def _table(machines: list[MachineDiagnostics]) -> None:
    print_table(
        ["separates", "rows", "errors", "margin", "leave-one-out", "VC bound", "rows to check"],
        [
            [
                _sides(machine),
                machine.n_rows,
                machine.n_errors,
                machine.margin,
                _at_most(machine.loo_bound),
                "says nothing" if machine.vc_vacuous else _at_most(machine.vc_bound),
                _worst_rows(machine) or None,
            ]
            for machine in machines
        ],
    )


def _table_of_terms(machines: list[MachineDiagnostics]) -> None:
    if any(machine.strongest_terms for machine in machines):
        print()
        print_table(
            ["separates", "terms for the first", "terms against it"],
            [
                [_sides(each), _terms(each, 1) or None, _terms(each, -1) or None]
                for each in machines
            ],
        )


def _directions(machine: MachineDiagnostics) -> tuple[str, str]:
    if machine.positive is None:
        return "that raise it", "that lower it"
    other = "the rest" if machine.negative is None else printable(machine.negative)
    return f"for {printable(machine.positive)}", f"for {other}"


def _terms(machine: MachineDiagnostics, sign: int) -> list[str]:
    """The strongest first. Quotation marks show the spaces around a run of characters."""
    terms = machine.strongest_terms or []
    several = len({each.feature for each in terms}) > 1
    return [
        f"{each.feature}=" * several
        + (f'"{each.term}"' if each.part == "chars" else f"{each.term}")
        for each in terms[::sign]
        if sign * each.weight > 0
    ]


def _sides(machine: MachineDiagnostics) -> str | None:
    place = None if machine.cell is None else f"in cell {machine.cell}"
    if machine.positive is None:
        return place
    other = "the rest" if machine.negative is None else printable(machine.negative)
    return f"{printable(machine.positive)} from {other}" + (f" {place}" if place else "")


def _vc_bound(machine: MachineDiagnostics, delta: float) -> str | None:
    if machine.vc_bound is None:
        return "none: there are too few rows for that dimension" if machine.vc_vacuous else None
    if machine.vc_vacuous:
        return f"{machine.vc_bound:.0%}, which says nothing"
    confidence = f"{100 * (1 - delta):.10g}%"
    return f"errs on at most {machine.vc_bound:.1%} of new rows, with {confidence} confidence"


def _at_most(rate: float | None) -> str | None:
    return None if rate is None else f"≤ {rate:.1%}"


def _worst_rows(machine: MachineDiagnostics) -> list[int]:
    return [slack.row for slack in machine.largest_slacks or () if slack.row is not None]


def _weights(weights: list[ColumnWeight]) -> list[str]:
    shown = []
    for each in weights[:_MOST_WEIGHTS]:
        value = "missing" if each.missing else each.category
        column = each.feature if value is None else f"{each.feature}={value}"
        column += "" if each.index is None else f"[{each.index}]"
        shown.append(f"{column} {each.weight:+.3g}")
    more = len(weights) - len(shown)
    return [*shown, f"and {more} more in --json"] if more else shown


def _kernel(mercer: Mercer | None) -> str | None:
    if mercer is None:
        return None
    if mercer.positive_semidefinite:
        return "positive semi-definite on the rows sampled, as the theory needs"
    return f"NOT positive semi-definite: it has the eigenvalue {printable(mercer.min_eigenvalue)}"
