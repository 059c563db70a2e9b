"""Whatever the bytes, reading gives a table that survives storage, or a clear refusal."""

import io

from hypothesis import given, settings
from hypothesis import strategies as st

from service.datasets.reading import read_file
from service.datasets.schemas import ReadOptions
from service.datasets.storage_format import dump_table, load_table
from service.errors import ServiceError
from service.settings import Settings

PIECES = [*',;\t| \n\n\n"#:[]{}.-', "1", "0", "2.5", "a", "é", "NA", "true", "1e999", "3:1", "qid:"]
LIMITS = Settings()


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    text=st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    format_=st.sampled_from([None, "csv", "libsvm"]),
)
def test_reading_never_crashes(text, format_):
    try:
        table = read_file(io.BytesIO(text.encode()), ReadOptions(format=format_), LIMITS).table
    except ServiceError as error:
        assert error.status in (415, 422)
    else:
        assert len(table.records()) == table.n_rows > 0
        assert load_table(dump_table(table)).records() == table.records()
