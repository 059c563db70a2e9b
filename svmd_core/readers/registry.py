"""The file formats. The `format` option, detection and the list in a 415 all follow from here."""

from svmd_core.readers.arff import ARFF
from svmd_core.readers.delimited import CSV
from svmd_core.readers.json_lines import JSON_LINES
from svmd_core.readers.json_rows import JSON
from svmd_core.readers.libsvm import LIBSVM
from svmd_core.readers.npy import NPY
from svmd_core.readers.ods import ODS
from svmd_core.readers.parquet import PARQUET
from svmd_core.readers.xls import XLS
from svmd_core.readers.xlsx import XLSX

_ALL = (CSV, LIBSVM, JSON, JSON_LINES, PARQUET, XLSX, XLS, ODS, ARFF, NPY)
FORMATS = {format_.name: format_ for format_ in _ALL}
"""Detection goes from last to first, so a format is listed after any that would also accept it."""
