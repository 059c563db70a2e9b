"""No row is lost or invented, and the header is found."""

import random

import pytest

from tests.svmd_core.readers.files import delimited, notes, ods, read, refusal, workbook, xls

RNG = random.Random(0)
ROWS = [[RNG.choice(["oak", "red pine"]), RNG.randint(10, 900) / 8, "pq"[n % 2]] for n in range(24)]
NAMES = ["wood", "size", "grade"]


def values(parsed):
    return [list(record.values()) for record in parsed.table.records()]


def unquoted(rows, delimiter):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def with_wood(rows, **changes):
    return [[changes.get(f"r{at}", row[0]), *row[1:]] for at, row in enumerate(rows)]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("n_before", [0, 200])
@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({"r3": '"open', "r20": 'a 2"'}, ["ambiguous_quotes"]),
        ({"r3": '"open', "r4": 'a 2"'}, ["ambiguous_quotes"]),
        ({"r3": '"open'}, []),
        ({"r3": '"Oak" he said', "r9": '"elm"'}, []),
    ],
)
def test_stray_quotes_swallow_no_row(delimiter, n_before, changes, codes):
    rows = ROWS * n_before + with_wood(ROWS, **changes)
    text = unquoted([NAMES, *rows], delimiter)
    parsed = read(text)
    assert (values(parsed), list(notes(parsed)), parsed.read_as.quote) == (rows, codes, "none")
    assert read(text, quote="none").warnings == []


def test_a_cell_that_spans_rows_is_named_where_the_file_needs_its_quotes():
    rows = with_wood(ROWS, r1="oak, old", r5="elm,1,p\nash,2,q\nfir")
    text = delimited([NAMES, *rows])
    assert values(read(text)) == rows
    assert "lines 7 to 9" in notes(read(text))["ambiguous_quotes"]
    assert read(text, quote='"').warnings == []


def test_prose_keeps_its_line_breaks_without_a_warning():
    rows = [["Fine", "a"], ["Well, it came\nlate", "b"], ["One\n\ntwo", "a"], ["No", "b"]]
    parsed = read(delimited([["text", "label"], *rows]))
    assert (values(parsed), parsed.warnings) == (rows, [])


def test_a_broken_line_does_not_turn_all_quotes_into_text():
    text = delimited([NAMES, *ROWS], quoting=2).replace('"oak"', '"oak', 1)
    assert refusal(text).line == 2 + [row[0] for row in ROWS].index("oak")


@pytest.mark.parametrize("n_before", [0, 200])
def test_backslashes_escape_quotes_and_nothing_else(n_before):
    rows = ROWS * n_before + with_wood(ROWS, r3='a 2" nail', r7="C:\\new", r20='"x"')
    text = "".join('"{}",{},"{}"\n'.format(w.replace('"', '\\"'), *rest) for w, *rest in rows)
    parsed = read(text)
    assert (values(parsed), parsed.warnings, parsed.read_as.escape) == (rows, [], "\\")


def test_other_marks_can_be_given():
    parsed = read("a,b\n~x,^~y~,1\n", quote="~", escape="^")
    assert (values(parsed), parsed.read_as.quote) == ([["x,~y", 1]], "~")


def test_apostrophes_are_not_quotes():
    rows = with_wood(ROWS, r2="'tis oak", r5="'best'", r9="the Smiths'")
    assert values(read(delimited([NAMES, *rows]))) == rows


@pytest.mark.parametrize(
    ("text", "names", "codes"),
    [
        (unquoted([[f"'{cell}'" for cell in row] for row in ROWS], ";"), ["c1", "c2", "c3"], []),
        ("".join(f'"{w}"   {s}\t{g}\n' for w, s, g in ROWS), ["c1", "c2", "c3"], []),
        (
            unquoted([[*NAMES[:2], "grade,"], *ROWS], ";").replace(".", ",") + ";;,\n,\n",
            NAMES,
            [],
        ),
        (
            "\ufeff" + unquoted([NAMES, *ROWS[:9], ["\ufeffwood", *NAMES[1:]], *ROWS[9:]], ","),
            NAMES,
            ["skipped_lines"],
        ),
        (
            unquoted([NAMES, ["d", "c", "d"], ["meta", "", "class"], *ROWS], "\t"),
            NAMES,
            ["skipped_lines"],
        ),
        (unquoted([NAMES, ["str", "float", "str"], *ROWS], ","), NAMES, ["skipped_lines"]),
        (unquoted([["a", "a_2", "a"], *ROWS], ","), ["a", "a_2", "a_3"], ["repeated_names"]),
        (unquoted([["log", "log", ""], NAMES, *ROWS], ","), ["log wood", "log size", "grade"], []),
        (
            "".join(f"Note {n}\n" for n in range(150)) + unquoted([NAMES, *ROWS * 9], ";"),
            NAMES,
            None,
        ),
    ],
    ids=range(9),
)
def test_layouts(text, names, codes):
    parsed = read(text)
    assert (parsed.table.names, values(parsed)) == (names, ROWS if codes is not None else ROWS * 9)
    assert codes is None or list(notes(parsed)) == codes


@pytest.mark.parametrize(
    "save", [delimited, lambda rows: workbook(s=rows), lambda rows: xls(s=rows)]
)
def test_a_group_written_once_names_its_repeated_columns(save):
    rows = [[n / 2, n * 3, n % 5, n % 7, "pq"[n % 2]] for n in range(9)]
    header = [[None, "in", None, "out", None, None], ["kind", "x", "y", "x", "y", "note"]]
    parsed = read(save([*header, *(["k", *row] for row in rows)]))
    assert parsed.table.names == ["kind", "in x", "in y", "out x", "out y", "note"]
    assert (parsed.table.n_rows, parsed.warnings) == (9, [])


@pytest.mark.parametrize("gap", ["-", "--", "unknown"])
def test_a_first_row_of_gaps_is_a_row(gap):
    rows = [[gap, gap, "p"], *([size, size, grade] for _, size, grade in ROWS)]
    assert values(read(delimited([["x", "y", "grade"], *rows])))[:2] == [[None, None, "p"], rows[1]]


@pytest.mark.parametrize("label", ["s{}", "{}"])
def test_a_header_that_is_one_short_has_row_labels_below(label):
    parsed = read(unquoted([NAMES, *([label.format(n + 1), *r] for n, r in enumerate(ROWS))], "\t"))
    assert (parsed.table.names, [row[1:] for row in values(parsed)]) == (["c1", *NAMES], ROWS)


def test_declared_discrete_numbers_are_categories():
    rows = [
        ["x", "y"],
        ["continuous", "discrete"],
        ["", "class"],
        *([n / 2, n % 2] for n in range(9)),
    ]
    assert read(unquoted(rows, "\t")).table.find("y").categories == ("0", "1")


def test_joined_files_of_text_alone_lose_their_second_header():
    rows = [[wood, grade] for wood, _, grade in ROWS]
    assert values(read(delimited([["wood", "grade"], *rows] * 2))) == rows * 2


def test_joined_files_with_other_column_orders_are_refused():
    error = refusal(delimited([NAMES, *ROWS, NAMES[::-1], *(row[::-1] for row in ROWS)]))
    assert error.row == len(ROWS) and "another order" in error.detail


@pytest.mark.parametrize(
    ("scale", "last"),
    [
        ([400 + 2.5 * n for n in range(9)], "class"),
        ([4000 - n * n for n in range(300)], "class"),
        ([n / 20 for n in range(1, 15)], None),
    ],
)
def test_a_scale_of_numbers_is_a_header(scale, last):
    rng = random.Random(1)
    rows = [[round(rng.random(), 4) for _ in scale] + [n % 2] * bool(last) for n in range(12)]
    names = [*map(str, scale), *filter(None, [last])]
    parsed = read(delimited([names, *rows]))
    assert (parsed.table.names, values(parsed), parsed.warnings) == (names, rows, [])


def test_rising_rows_are_not_a_scale():
    rows = [[n + at * 1.5 for at in range(12)] for n in (3, 1, 4, 1, 5, 9, 2, 6, 5)]
    assert values(read(delimited(rows))) == rows


def test_merged_cells_count_in_each_row_in_every_workbook():
    rows = [["group", "x"], ["a", 0], [None, 1], [None, 2], ["b", 3]]
    for book in (xls([(1, 2, 0, "a")], s=rows), ods(s=[rows[0], [("a", 2), 0], *rows[2:]])):
        assert read(book).table.find("group").cells() == ["a", "a", None, "b"]


def test_libsvm_data_with_a_line_of_counts_or_without_labels():
    counted = read("2 9 2\n1 3:0.5\n0 9:2\n")
    assert counted.table.records() == [{"label": 1, "3": 0.5}, {"label": 0, "9": 2}]
    assert "'2 9 2'" in notes(counted)["skipped_lines"]
    bare = read("3:0.5\n\n1:1 9:2\n")
    assert bare.table.records() == [{"3": 0.5}, {"1": 1, "9": 2}]
    assert "Line 2" in notes(bare)["skipped_lines"]
    assert read("10:30 11:45\n9:15 12:00\n").read_as.format == "csv"
