"""Columns of free text: knowing one, and what to tell a user about it."""

from collections import Counter
from collections.abc import Sequence, Set

from solver.arrays import Ints
from svmd_core.encoding.interface import EncoderOptions
from svmd_core.encoding.schema import InputSchema
from svmd_core.encoding.terms import fold, word_ngrams
from svmd_core.encoding.text import TextOptions
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.table import Column, Table

AS_TEXT = TextOptions(type="text")

_SIZEABLE_ROWS = 20
_DISTINCT_SHARE = 0.75
"""With more distinct values than this share of its cells, a column is no use as categories."""
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 200, 2000
_LEAST_SHARING = 0.05
_REMEDY = 'to learn from its words, give it the encoder "text" in `preprocess.encode`'


def is_free_text(column: Column) -> bool:
    if column.type != "category":
        return False
    n_distinct, n_rows = _sizes(column)
    return n_rows >= _SIZEABLE_ROWS and n_distinct > _DISTINCT_SHARE * n_rows


def left_out(column: Column) -> Notice:
    return _warning(column, f"so it is left out; {_REMEDY}")


def one_hot_coded(table: Table, rows: Ints, names: Set[str]) -> list[Notice]:
    """Warnings for the free text among columns that `features` lists without an encoder."""
    consequence = "and `features` makes each a category, which says nothing about a new text"
    columns = (c.among(rows) for c in table.columns if c.type == "category" and c.name in names)
    return [_warning(each, f"{consequence}; {_REMEDY}") for each in filter(is_free_text, columns)]


def worth_encoding(columns: Sequence[Column]) -> Sequence[Column]:
    """Of free text that is all there is to train on: the prose if there is any, else the codes."""
    return [*filter(words_recur, columns)] or columns


def with_chosen(
    encode: dict[str, EncoderOptions] | None, schema: InputSchema
) -> dict[str, EncoderOptions] | None:
    """A request's `encode`, with the free text that became features without being named."""
    texts = (feature.name for feature in schema.features if feature.encoder == AS_TEXT.type)
    return encode or dict.fromkeys(texts, AS_TEXT) or encode


def useless_words(column: Column, rows: Ints, options: EncoderOptions) -> list[Notice]:
    """A warning for codes or sequences, in which every row has words of its own."""
    if options.type != AS_TEXT.type or dict(options)["chars"]:
        return []
    if not is_free_text(column := column.among(rows)) or words_recur(column):
        return []
    advice = (
        "and hardly any word recurs in them, so its words say little about a new text; give its "
        '`text` encoder `chars`, as in {"type": "text", "chars": [2, 5]}'
    )
    return [_warning(column, advice)]


def words_recur(column: Column) -> bool:
    """Judged on a sample, since this runs while a request waits."""
    codes = column.distinct
    sample = column.texts(codes[:: len(codes) // _SAMPLE_TEXTS + 1])
    heads = (text[:_SAMPLE_CHARACTERS] for text in sample)
    texts = [set(word_ngrams(fold(head), 1, 1)) for head in heads]
    n_texts_with = Counter(word for words in texts for word in words)
    # A word that is in every text, such as the prefix of a code, tells none of them apart.
    telling = {word for word, n in n_texts_with.items() if 1 < n < len(texts)}
    return sum(not telling.isdisjoint(words) for words in texts) >= _LEAST_SHARING * len(texts)


def _sizes(column: Column) -> tuple[int, int]:
    return len(column.distinct), column.n_rows - column.n_missing


def _warning(column: Column, rest: str) -> Notice:
    n_distinct, n_rows = _sizes(column)
    message = (
        f"Column {quoted(column.name)} has {n_distinct} different texts in {n_rows} rows, {rest}."
    )
    return notice(WarningCode.TEXT_COLUMN, message)
