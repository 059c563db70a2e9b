"""No value is misread in silence, and none draws a false warning."""

import json

import pytest

from tests.svmd_core.readers.files import delimited, notes, parquet, read, refusal


def column(cells, name="x", delimiter=",", **options):
    parsed = read(
        delimited([[name, "k"], *([c, "a"] for c in cells)], delimiter=delimiter), **options
    )
    return parsed.table.columns[0], notes(parsed)


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (
            [" $1,234.50 ", "($2.50)", " $-   ", "-$3", "$ (4)", "NA"],
            [1234.5, -2.5, 0, -3, -4, None],
            "$",
        ),
        (["1.234,50 €", "0,5 €", "7,25- €"], [1234.5, 0.5, -7.25], "€"),
        (["12%", "-0.5 %", "0"], [12, -0.5, 0], "%"),
        (["19kg", "6 kg"], [19, 6], "kg"),
        (["5.5 mg/dL", "7 mg/dL"], [5.5, 7], "mg/dL"),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3], "CHF"),
        (["(2.50)", *["4.25"] * 20], [-2.5, *[4.25] * 20], None),
        (["－１２．５", "３"], [-12.5, 3], None),
    ],
)
def test_amounts_are_numbers_and_their_unit_is_reported(cells, numbers, unit):
    for options in ({}, {"types": "x:number"}):
        found, warnings = column(cells, delimiter=";", **options)
        assert (found.cells(), found.unit) == (numbers, unit)
        assert list(warnings) == ["unit_dropped"] * bool(unit)
        assert unit is None or repr(unit) in warnings["unit_dropped"]


def test_amounts_in_typed_formats():
    for content in (json.dumps([{"x": "$5"}, {"x": "$7.50"}]), parquet({"x": ["$5", "$7.50"]})):
        assert read(content).table.columns[0].cells() == [5, 7.5]


@pytest.mark.parametrize(
    ("cells", "named"),
    [(["5 kg"] * 20 + ["7 lb"], "'kg', 'lb'"), (["$5", "$6", "€7"], "'$', '€'")],
)
def test_mixed_units_are_named(cells, named):
    found, warnings = column(cells)
    assert found.type == "category" and named in warnings["numbers_as_category"]
    found, warnings = column(cells, types="x:number")
    assert found.cells()[-1] is None and named in warnings["stray_cells"]


def test_a_percentage_is_not_put_beside_fractions():
    found, warnings = column(["0.12", "0.5", "12%", "0.3"])
    assert found.type == "category" and "'12%'" in warnings["numbers_as_category"]


@pytest.mark.parametrize(
    "cells",
    [
        ["3A", "4A"],
        ["1st", "21st"],
        ["3 Jan", "4 Jan"],
        ["2009-10", "2010-11"],
        ["-", "-"],
        ["yes", "no"],
    ],
)
def test_codes_stay_text(cells):
    found, warnings = column(cells)
    assert (found.cells(), warnings) == (cells, {})


@pytest.mark.parametrize(
    ("name", "cells", "code", "settled"),
    [
        ("x", ["12.500", "980", "1.234"], "ambiguous_decimal", {"decimal": "."}),
        ("x", ["12.501", "980", "1.234", "75", "3.333"], "ambiguous_decimal", {"decimal": "."}),
        ("x", ["1E02", "2E11"], "codes_as_numbers", {"types": "x:number"}),
        ("ShipDate", ["45300", "44100"], "dates_as_numbers", {"types": "ShipDate:number"}),
        ("x", list(range(45300, 45330, 3)), "dates_as_numbers", {"types": "x:number"}),
        ("x", ["12.500", "980.000", "1.234"], None, {}),
        ("x", ["12.501", "980", "1.23", "75", "3.333"], None, {}),
        ("x", ["0.500", "98", "1.234"], None, {}),
        ("x", ["1E+02", "1e-3", "1e5"], None, {}),
        ("salary", ["45300", "44100", "52000"], None, {}),
        ("candidates", ["45300", "44100"], None, {}),
    ],
)
def test_numbers_that_may_mean_something_else(name, cells, code, settled):
    found, warnings = column(cells, name)
    assert (found.cells(), list(warnings)) == (list(map(float, cells)), [code] * bool(code))
    assert column(cells, name, **settled)[1] == {}


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *(
            (month, "2019-03-01")
            for month in ("2019-03", "2019/03", "03/2019", "Mar 2019", "2019M03")
        ),
        ("Mon, 01 Jan 2024 09:30:00 +0100", "2024-01-01T08:30:00Z"),
        ("Tue, 2 Jan 2024 09:30:00 GMT", "2024-01-02T09:30:00Z"),
        ("Tue, 2 Jan 2024 09:30:00 EST", "2024-01-02T14:30:00Z"),
        ("Wed Oct 10 20:19:24 +0000 2018", "2018-10-10T20:19:24Z"),
        ("Mon Jan  1 09:30:00 2024", "2024-01-01T09:30:00Z"),
        ("10/Oct/2000:13:55:36 -0700", "2000-10-10T20:55:36Z"),
        ("Monday, January 1st, 2024", "2024-01-01"),
        ("20240101T093000Z", "2024-01-01T09:30:00Z"),
        ("２０２４年１月５日", "2024-01-05"),
    ],
)
def test_months_and_stamps(cell, moment):
    found, warnings = column([cell, cell])
    assert (found.type, found.cells()[0], warnings) == ("datetime", moment, {})


def test_numbers_are_dates_when_asked():
    moments = ["2024-01-01", "2024-01-01T18:00:00Z", "2024-02-29"]
    cells = [45292, 45292.75, 20240229]
    assert column(cells, types="x:datetime")[0].cells() == moments
    for content in (json.dumps([{"x": c} for c in cells]), parquet({"x": list(map(float, cells))})):
        assert read(content, types="x:datetime").table.columns[0].cells() == moments


@pytest.mark.parametrize(
    "cells", [["Yes", "no"], ["Y", "n"], ["1", "0"], ["1.0", "0.0"], ["T", "F"]]
)
def test_booleans_when_asked(cells):
    assert column([*cells, "NA"], types="x:boolean")[0].cells() == [True, False, None]


@pytest.mark.parametrize("type_", ["number", "boolean", "datetime"])
def test_a_type_never_empties_a_column(type_):
    for content in ("x\n\nred\n1\nblue\n", parquet({"x": ["red", "1", "blue"]})):
        error = refusal(content, types=f"x:{type_}")
        assert (error.row, error.column) == (0, "x") and "'blue' in row 2" in error.detail
