import io

from svmd_core.encoding.schema import Feature, InputSchema
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.limits import Limits
from svmd_core.pipeline.rows import read_rows
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file


def test_unseen_indices_can_count_as_their_norm():
    features = (Feature(name="1", type="number"), Feature(name="3", type="number"))
    encoder = TableEncoder.unfitted(
        InputSchema(features, True, frozenset({"label"}), keeps_unseen=True)
    )
    texts = b"1 1:5 2:3 9:-4\n1 3:7\n", b"1,2,3,9,label\n5,3,0,-4,1\n0,0,7,0,1\n"
    tables = [read_file(io.BytesIO(text), FileOptions(), Limits()).table for text in texts]
    from_json = read_rows(encoder, [{"1": 5, "2": 3, "9": -4}, {"3": 7}], None, ())
    for inputs in (from_json, *map(encoder.read, tables)):
        assert (encoder.encode(inputs).toarray().tolist(), inputs.warnings) == (
            [[5, 0, 5], [0, 7, 0]],
            [],
        )
