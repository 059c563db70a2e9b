"""Which columns are left out, and how each of the others is encoded."""

from svmd_core.choices import amounts, dates, texts, vectors
from svmd_core.choices.draft import ENCODE, Draft, choice
from svmd_core.errors import quoted
from svmd_core.pipeline.features import is_repeated_id, is_row_id
from svmd_core.pipeline.plan import target_column_of
from svmd_core.tables.quoted_numbers import as_numbers
from svmd_core.tables.table import Column

_MOST_CODES = 2
"""With so few values, a quoted number is encoded just as well as a category."""


def choose_columns(draft: Draft) -> Draft:
    request = draft.request
    learner, _ = request.learner.for_target(target_column_of(request, draft.table))
    if draft.table.sparse is not None or learner.takes_kernel_values:
        return draft
    given = request.preprocess.encode or {}
    taken = {request.target, request.weight, *draft.reserved, *(request.exclude or ()), *given}
    listed = None if request.features is None else set(request.features)
    as_sent = {c.name: c for c in draft.table.columns if c.name not in taken}
    columns = [_unquoted(c) for c in as_sent.values() if listed is None or c.name in listed]

    if listed is None:
        useless = {c.name: "is an id" for c in columns if is_repeated_id(c)}
        useless |= {c.name: "is a row id" for c in columns if is_row_id(c, draft.table)}
        counters = {c.name: "only counts the rows" for c in columns if c.counts_rows}
        # With nothing else to train on, a counter is the quantity that was meant.
        if given or len(useless | counters) < len(columns):
            useless = counters | useless
        columns = [column for column in columns if column.name not in useless]
        draft = draft.choosing(
            *(
                choice("exclude", [name], f"Column {quoted(name)} {why}, so it is left out.")
                for name, why in useless.items()
            )
        )
    reason = "The values are numbers that were sent as text."
    unquoted = [column for column in columns if column.type != as_sent[column.name].type]
    draft = draft.choosing(*(choice(ENCODE + each.name, "number", reason) for each in unquoted))
    draft = amounts.choose_logarithms(draft, columns)
    draft = texts.choose_texts(draft, columns, len(columns) + len(given))
    return vectors.choose_vectors(dates.choose_calendars(draft, columns), columns)


def _unquoted(column: Column) -> Column:
    return (len(column.categories) > _MOST_CODES and as_numbers(column)) or column
