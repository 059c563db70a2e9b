import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer

from svmd_core.archive import Archive
from svmd_core.encoding import term_counts
from svmd_core.encoding.schema import Feature
from svmd_core.encoding.terms import fold, word_ngrams
from svmd_core.encoding.text import LONGEST_TEXT, TextEncoder, TextOptions
from svmd_core.errors import ProblemError
from tests.svmd_core.texts import messages, table_with


def read(encoder, texts):
    return encoder.read(table_with(text=texts), [])


def unfitted(**options):
    feature = Feature(name="text", type="category", encoder="text")
    return TextEncoder.unfitted((feature,), TextOptions(type="text", **options))


def fitted(texts, weight=1.0, **options):
    encoder = unfitted(**options)
    return encoder.fit(read(encoder, texts), np.full(len(texts), weight), "standard")


def test_a_request_can_ask_for_the_defaults_of_scikit_learn():
    texts = [*messages()[0], "ＷＩＮ win win 東京 हिन्दी 🙂", "?"]
    encoder = fitted(texts, counts="raw", tokens={})
    expected = TfidfVectorizer().fit_transform(texts).toarray()
    assert_allclose(encoder.encode(read(encoder, texts)).toarray(), expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"words": [1, 3], "min_count": 3},
        {"words": [2, 2]},
        {"words": False, "chars": [4, 6]},
        {"words": [1, 2], "chars": [1, 5], "min_count": 2},
    ],
)
def test_the_values_are_those_of_scikit_learn(options, monkeypatch):
    monkeypatch.setattr(term_counts, "_TERMS_PER_BATCH", 100)
    texts = [*messages()[0], "", "two\nlines\tHERE", "again again again", "again again again"]
    train = np.arange(20, len(texts))
    peers = [
        TfidfVectorizer(
            analyzer=analyzer,
            ngram_range=tuple(lengths),
            min_df=options.get("min_count", 1),
            sublinear_tf=True,
        ).fit(texts[20:])
        for analyzer, lengths in [
            ("word", options.get("words", [1, 1])),
            ("char_wb", options.get("chars")),
        ]
        if lengths
    ]
    expected = hstack([peer.transform(texts) for peer in peers]).toarray()

    values = read(unfitted(**options), texts)
    encoder = unfitted(**options).fit(values[train], np.ones(len(train)), "standard")
    assert encoder.terms == [term for peer in peers for term in peer.get_feature_names_out()]
    for rows in (values, read(encoder, texts)):
        assert_allclose(encoder.encode(rows).toarray(), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("我爱北京。好", ["我爱", "爱北", "北京", "好", "我", "爱", "北", "京"]),
        ("ｉPhoneをｶﾞ", ["iphone", "をガ", "を", "ガ"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Привет, МИР", ["привет", "мир"]),
        ("물 주세요", ["물", "주세요"]),
        ("cafe\u0301 I❤\ufe0fit", ["café", "❤", "it"]),
    ],
)
def test_words_are_found_in_any_script(text, terms):
    assert word_ngrams(fold(text), 1, 1) == terms


def test_max_terms_keeps_the_commonest_of_each_part():
    texts = ["bb bb bb cc", "aa cc", "dd"]
    assert fitted(texts, max_terms=2).terms == ["bb", "cc"]
    assert fitted(texts, max_terms=4, chars=[1, 1]).terms == ["bb", "cc", " ", "b"]


def test_weights_that_are_shares_count_like_ones():
    texts, _ = messages()
    assert_allclose(fitted(texts, weight=1 / 64).idf, fitted(texts).idf)


def test_gaps_and_unknown_words_give_zeros():
    encoder = fitted(["why?", "so ? then"], chars=[2, 2])
    assert encoder.encode(read(encoder, [None, "", " ", "?", "qq"])).nnz == 0
    assert encoder.encode(read(encoder, [])).shape == (0, encoder.width)


@pytest.mark.parametrize(
    "options", [{"words": False}, {"words": [2, 1]}, {"chars": [0, 2]}, {"chars": True}]
)
def test_impossible_lengths_are_refused(options):
    with pytest.raises(ValidationError):
        unfitted(**options)


def test_limits_name_the_place(monkeypatch):
    with pytest.raises(ProblemError, match="limit is") as refusal:
        read(unfitted(), ["fine", "fine", "x" * (LONGEST_TEXT + 1)])
    assert refusal.value.place() == {"row": 2, "column": "text"}
    with pytest.raises(ProblemError, match="lower `min_count`"):
        fitted(["aa", "bb"], min_count=2)
    monkeypatch.setattr(term_counts, "MOST_TERMS", 50)
    with pytest.raises(ProblemError, match="more than 50 different terms"):
        fitted(messages()[0])


@pytest.mark.parametrize(
    ("manifest", "arrays"),
    [
        ({"n_words": 3}, {}),
        ({"n_words": 1.0}, {}),
        ({}, {"terms": np.frombuffer(b"aa\naa", np.uint8)}),
        ({}, {"idf": np.array([1.0, 0.0])}),
    ],
)
def test_a_damaged_vocabulary_is_refused(manifest, arrays):
    encoder = fitted(["aa", "bb"])
    state = encoder.dump()
    damaged = Archive(state.manifest | manifest, {**state.arrays, **arrays})
    with pytest.raises(ProblemError, match="damaged"):
        encoder.load(encoder.features, damaged).check()
