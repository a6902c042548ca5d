"""Per-fold encoding of categories, text and dates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmlml import load_dataset
from benchmlml.modeling.preprocessing import text
from benchmlml.modeling.preprocessing.categorical import CategoryEncoder
from benchmlml.modeling.preprocessing.dates import DateEncoder
from benchmlml.modeling.preprocessing.table_encoder import fit_table_encoder
from tests.helpers.tables import make_noise_frame, make_ticket_frame

TRAIN, TEST = np.arange(60), np.arange(60, 80)


@pytest.fixture(autouse=True)
def empty_cache():
    text._cache.clear()


def test_text_features_equal_scikit_learns():
    messages = make_ticket_frame()["message"] + [" Ünï  CODE,\tx!", "", " a\nb", " 今天的公共汽车"] * 20
    vectorizers = [
        TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True),
    ]
    encoder = text.TextEncoder()
    actual = sparse.vstack([encoder.fit_transform(messages[TRAIN]), encoder.transform(messages[TEST])])
    expected = sparse.hstack(
        [vectorizer.fit(messages[TRAIN]).transform(messages) for vectorizer in vectorizers]
    )
    assert_allclose(actual.toarray(), expected.toarray(), atol=1e-14)


@pytest.mark.parametrize("texts", [[None, None], ["", "!"], ["one"]])
def test_text_without_recurring_terms_still_has_columns(texts):
    encoder = text.TextEncoder()
    assert encoder.fit_transform(pd.Series(texts, dtype="str")).shape == (len(texts), 2)
    assert encoder.transform(pd.Series([None], dtype="str")).nnz == 0


def test_rare_and_unseen_categories_share_a_column():
    encoder = CategoryEncoder().fit(pd.Series(["red", "Red", "blue", "blue", "teal", "plum", None]))
    actual = encoder.transform(pd.Series(["BLUE", "red", "teal", "never seen", None]))
    assert actual.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 0, 0]]


def test_third_value_of_a_binary_category_is_missing():
    encoder = CategoryEncoder().fit(pd.Series(["left", "right"]))
    assert_array_equal(encoder.transform(pd.Series(["right", "left", "both"])).ravel(), [1, 0, np.nan])


def test_calendar_features_are_those_that_vary():
    dates = pd.Series(pd.to_datetime(["2024-01-01 00:00", "2024-01-01 06:00", "2025-01-01 12:00", None]))
    # The year, Monday, Wednesday, and the sine and cosine of the time of day.
    expected = [[2024, 1, 0, 0, 1], [2024, 1, 0, 1, 0], [2025, 0, 1, 0, -1], [np.nan] * 5]
    assert_allclose(DateEncoder().fit_transform(dates), expected, atol=1e-15)


def test_table_of_numbers_needs_no_encoder():
    data = load_dataset(make_noise_frame())
    assert fit_table_encoder(data) == (None, data.X)


def fit_on_training_rows(frame, view_mask=None):
    text._cache.clear()
    data = load_dataset(frame).replace_fields(view_mask=view_mask)
    encoder, X = fit_table_encoder(data.take_rows(TRAIN))
    return pickle.dumps(encoder), X.toarray().tobytes()


def test_words_and_categories_of_test_rows_change_no_fitted_state():
    frame = make_ticket_frame().assign(plan=["basic", "pro"] * 40)
    changed = frame.copy()
    changed.loc[TEST, ["channel", "plan", "opened"]] = ["Carrier pigeon", "Enterprise", "1999-12-31"]
    changed.loc[TEST, "message"] += " aardvark zebra"
    assert fit_on_training_rows(changed) == fit_on_training_rows(frame)


def test_hidden_text_changes_no_fitted_state():
    frame = make_ticket_frame()
    view_mask = np.column_stack([np.ones(80, dtype=bool), np.arange(80) % 2 == 0])
    changed = frame.assign(message=frame["message"].where(view_mask[:, 1], "hidden words of any sort"))
    assert fit_on_training_rows(changed, view_mask) == fit_on_training_rows(frame, view_mask)


def test_each_text_column_is_a_view_of_normalised_blocks():
    data = load_dataset(make_ticket_frame().assign(reply=make_ticket_frame(seed=1)["message"]))
    encoder, X = fit_table_encoder(data)
    _, *text_views = np.split(X.toarray(), np.cumsum(encoder.views)[:-1], axis=1)
    assert_allclose([(view**2).sum(axis=1) for view in text_views], np.full((2, 80), 2))
    assert_array_equal(encoder.transform(data).toarray(), X.toarray())


def test_text_of_a_fold_is_tokenised_once_for_ten_algorithms(monkeypatch):
    row_counts, count_tokens = [], text._count_tokens
    monkeypatch.setattr(
        text, "_count_tokens", lambda texts: row_counts.append(len(texts)) or count_tokens(texts)
    )
    data = load_dataset(make_ticket_frame()[["message", "tags"]])
    sums = set()
    for _ in range(10):
        encoder, X_train = fit_table_encoder(data.take_rows(TRAIN))
        X_test = encoder.transform(data.take_rows(TEST))
        sums.add((X_train.sum(), X_test.sum()))
        X_train.data[:], X_test.data[:] = 0, 0  # Scaling overwrites its input.
    assert (row_counts, len(sums)) == ([60, 20], 1)
