"""Each row's first cell says which line of the file, or row of the sheet, it stands on."""

import io

import numpy as np
import pytest
import xlsxwriter

from svmd_core.errors import RowError
from svmd_core.limits import Limits
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.readers.row_lines import RowLines
from svmd_core.readers.source import Expected

WIDE = ",1" * 120


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "Sales of the year")
        sheet.write_row("B4", ["line", "a", "b"])
        for row in (5, 6, 8, 9):
            sheet.write_row(f"B{row}", [row, 1.5, "x"])
    return file.getvalue()


FILES = {
    "plain": b"line,a\n2,x\n3,y\n",
    "no header": b"1,5\n2,6\n3,7\n",
    "title and gaps": b"My report\n\nline,a,b\r\n4,x,1\r\n\r\n6,y,2\r\n7,z,3\r\n\r\n",
    "cells of several lines": b'line,a\n2,"x\ny\nz"\n5,w\n6,"u\nv"\n8,t\n',
    "a short row": b'line,a,b\n2,"x\ny",1\n4,w\n\n6,v,3\n',
    "joined files": b"line,a,b\n2,x,1\n3,y,2\nline,a,b\n5,z,3\n6,w,4\n7,w,4\n",
    "a hint for Excel": b"sep=;\nline;a\n3;x\n4;y\n",
    "wide": f"line{''.join(f',c{n}' for n in range(120))}\n2{WIDE}\n3{WIDE}\n".encode(),
    "libsvm": b"# note\n2 1:1 2:3\n\n4 1:2\n5 2:1\n",
    "arff": b"@relation r\n@attribute line numeric\n@data\n% note\n5\n\n7\n",
    "json lines": b'// note\n{"line": 2}\n\n  {"line": 4}\r\n{"line": 5}',
    "workbook": workbook(),
}


@pytest.mark.parametrize("name", FILES)
def test_rows_know_their_lines(name):
    parsed = read_file(io.BytesIO(FILES[name]), FileOptions(), Limits())
    lines, table = RowLines.from_bytes(parsed.lines.to_bytes()), parsed.table
    assert lines.at(np.arange(table.n_rows)).tolist() == table.columns[0].cells()


@pytest.mark.parametrize(
    "content",
    [
        b"a,b\n\n1,1\n\n\n\nx,2\n",
        b"@relation r\n@attribute a string\n@data\n1\n\n% note\nx\n",
        b'// note\n{"a": 1}\n\n\n\n\n{"a": "x"}\n',
    ],
    ids=["csv", "arff", "jsonl"],
)
def test_a_refused_cell_has_its_line(content):
    expected = Expected(types={"a": "number"}, predicting=True)
    with pytest.raises(RowError) as caught:
        read_file(io.BytesIO(content), FileOptions(), Limits(), expected)
    assert caught.value.place() == {"row": 1, "line": 7, "column": "a"}
