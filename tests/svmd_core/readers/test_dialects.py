"""Random tables with hostile cells, in every dialect that csv, pandas and Polars can write."""

import csv
import random

import pandas as pd
import polars as pl
import pytest

from svmd_core.errors import ProblemError
from tests.svmd_core.readers.files import delimited, notes, read

PLAIN = ["red", "green", "dark blue", "Köln", "no way"]
HOSTILE = [
    *('5" wide', '"open', 'shut"', '"Fine" she said', 'say "hi" now', 'a""b', "it's", "'tis"),
    *("dogs'", "rock 'n' roll", "a,b", "a, b", "a;b", "a|b", "a\tb", "two\nlines", "gap\n\nbelow"),
    *("C:\\dir", "dir\\", 'a\\"b', "a\\,b", "#tag", "=1+1", "x,1,y\nz,2,w", 'a",b', 'a,"b', "é\n"),
]
STYLES = {
    csv.QUOTE_MINIMAL: "necessary",
    csv.QUOTE_ALL: "always",
    csv.QUOTE_NONNUMERIC: "non_numeric",
    csv.QUOTE_NONE: "never",
}
CAUSES = {"ambiguous_delimiter", "ambiguous_quotes", "short_rows"}


def random_table(rng):
    kinds = rng.sample(["text", *rng.choices(["text", "number"], k=4)], rng.randint(2, 5))
    hostile, share = rng.sample(HOSTILE, rng.randint(1, 4)), rng.choice([0.03, 0.2, 0.6])

    def cell(kind):
        if kind == "number":
            return round(rng.uniform(-50, 50), 2)
        return rng.choice(hostile if rng.random() < share else PLAIN)

    rows = [list(map(cell, kinds)) for _ in range(rng.choice([5, 12, 40]))]
    return [f"{kind}_{at}" for at, kind in enumerate(kinds)], rows


def written(rng, writer, names, rows):
    """The text, and the options that read it if it can be read at all."""
    delimiter, quote, end = rng.choice(",;\t| "), rng.choice('""\''), rng.choice(["\n", "\r\n"])
    quoting, doubled = rng.choice(list(STYLES)), rng.random() < 0.6
    escape = "\\" if quoting == csv.QUOTE_NONE or not doubled or rng.random() < 0.1 else None
    options = {"delimiter": delimiter, "quote": quote, "escape": escape or "none"}
    dialect = {"quotechar": quote, "quoting": quoting, "doublequote": doubled}
    dialect |= {"escapechar": escape, "lineterminator": end}
    if writer == "csv":
        return delimited([names, *rows], delimiter=delimiter, **dialect), options
    if writer == "pandas":
        frame = pd.DataFrame(rows, columns=names)
        return frame.to_csv(index=False, sep=delimiter, **dialect), options
    if quoting == csv.QUOTE_NONE and delimiter in " ,":
        # Unprotected, a phrase would be a sentence, and a\,b an escaped comma. No reader can tell.
        delimiter = "\t"
    text = pl.DataFrame(rows, schema=names, orient="row").write_csv(
        separator=delimiter, quote_char=quote, quote_style=STYLES[quoting], line_terminator=end
    )
    return text, None if quoting == csv.QUOTE_NONE else options | {"escape": "none"}


def cases(writer, seeds):
    for seed in seeds:
        rng = random.Random(f"{writer} {seed}")
        names, rows = random_table(rng)
        text, options = written(rng, writer, names, rows)
        tidy = [[cell.strip() if isinstance(cell, str) else cell for cell in row] for row in rows]
        yield text, options, [dict(zip(names, row, strict=True)) for row in tidy]


def outcome(text, records):
    try:
        parsed = read(text)
    except ProblemError as error:
        return "named" if error.line else "wrong"
    if parsed.table.records() == records:
        return "same"
    return "named" if CAUSES & notes(parsed).keys() else "wrong"


@pytest.mark.parametrize("writer", ["csv", "pandas", "polars"])
def test_a_table_is_read_back_or_the_cause_is_named(writer):
    outcomes = []
    for text, options, records in cases(writer, range(120)):
        found = outcome(text, records)
        assert found != "wrong", text
        if options:
            outcomes.append(found)
        if options and found != "same":
            assert read(text, **options).table.records() == records, text
    assert outcomes.count("same") >= 0.9 * len(outcomes)
