"""Predicting new rows, however they are given."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from benchmlml import Dataset, InputError, fit_model, load_dataset
from benchmlml.data.readers import table_batches
from benchmlml.modeling.output_validation import round_scores
from tests.helpers.tables import TOPIC_WORDS, make_noise_frame, make_ticket_frame

NEW_TICKETS = make_ticket_frame(30, seed=1)


def compute_dataset_scores(model, data):
    """Score `data` as a run scores its test rows."""
    return round_scores(model.compute_raw_outputs(model.preprocessor.transform(data), data.view_mask)[0])


@pytest.fixture(scope="module")
def model():
    return fit_model("ridge", make_ticket_frame())


@pytest.fixture(scope="module")
def expected_scores(model):
    """The scores of the new tickets as the test rows of one table, which is how a run obtains them."""
    data = load_dataset(pd.concat([make_ticket_frame(), NEW_TICKETS]).drop(columns="ticket_id"))
    return compute_dataset_scores(model, data.take_rows(np.arange(80, 110)))


def test_predictions_are_the_tags_that_the_text_determines():
    model = fit_model("ridge", make_ticket_frame(300))
    predictions = model.predict(NEW_TICKETS.set_axis(range(100, 130)))
    assert (list(predictions), list(predictions.index)) == (list(TOPIC_WORDS), list(range(100, 130)))
    assert (predictions.to_numpy() == NEW_TICKETS["tags"].str.get_dummies(";").to_numpy()).mean() > 0.95


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.iloc[:, ::-1],
        lambda frame: frame.drop(columns=["tags", "ticket_id"]).assign(other=1),
        lambda frame: frame.astype({"opened": "datetime64[s]", "channel": "category", "amount": str}),
        lambda frame: frame.assign(urgent=frame["urgent"] == "yes", channel=frame["channel"].str.upper()),
        lambda frame: frame.set_index("opened"),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.iloc[:, 1:-1].to_numpy(),
        load_dataset,
    ],
    ids=["same", "reordered", "unlabelled", "dtypes", "spellings", "index", "records", "array", "dataset"],
)
def test_rows_in_memory_are_matched_by_name(convert, model, expected_scores):
    assert_allclose(model.predict_scores(convert(NEW_TICKETS)), expected_scores, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("new.csv", lambda frame, path: frame.to_csv(path, index=False)),
        ("new.csv.gz", lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-16")),
        ("new.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("new.parquet", lambda frame, path: frame.to_parquet(path)),
        ("new.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
    ],
)
def test_files_are_read_in_batches(name, save, model, expected_scores, tmp_path, monkeypatch):
    monkeypatch.setattr(table_batches, "BLOCK_SIZE", 1500)
    monkeypatch.setattr("benchmlml.modeling.model._MAX_BATCH_ROWS", 8)
    save(NEW_TICKETS.iloc[:, ::-1], tmp_path / name)
    scores = model.predict_scores(tmp_path / name)
    assert_allclose(scores, expected_scores, atol=1e-6)
    assert list(scores.index) == list(range(30))
    assert max(len(batch.scores) for batch in model.iterate_batches(tmp_path / name)) <= 8


def test_one_row_gets_the_same_scores_as_among_others(model, expected_scores):
    assert_allclose(model.predict_scores(NEW_TICKETS[4:5]), expected_scores[4:5], atol=1e-6)


def test_no_rows_give_an_empty_frame(model):
    assert model.predict(NEW_TICKETS[:0]).shape == (0, 3)


def test_unseen_and_missing_values_get_finite_scores(model):
    rows = NEW_TICKETS[:2].assign(channel=["fax", None], message=["zebra", None], amount=None, opened=None)
    assert np.isfinite(model.predict_scores(rows)).all(axis=None)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda frame: frame.rename(columns={"amount": "Amount"}), "lack the column 'amount'.*mean 'Amount'"),
        (
            lambda frame: frame.assign(amount=["1", "many"] * 15),
            "'amount' must hold numbers, but row 2 has 'many'",
        ),
        (lambda frame: frame.assign(amount=np.inf), "'amount' is infinite in row 1"),
        (lambda frame: frame.assign(urgent="very"), "'urgent' must hold yes or no"),
        (lambda frame: frame.assign(opened=1709251200), "'opened' must hold dates"),
        (lambda frame: frame[[*frame, "amount"]], "several columns named 'amount'"),
        (lambda frame: np.zeros((2, 5)), "needs the column 'opened'"),
    ],
)
def test_invalid_rows_are_rejected_by_column_name(convert, message, model):
    with pytest.raises(InputError, match=message):
        model.predict(convert(NEW_TICKETS))


def test_category_that_looks_like_a_number_keeps_its_spelling(tmp_path):
    frame = pd.DataFrame({"code": ["01", "1", "A"] * 4, "label_a": [1, 0, 0] * 4, "label_b": [0, 1, 0] * 4})
    (tmp_path / "new.csv").write_text("code\n01\n1\n")
    assert fit_model("ridge", load_dataset(frame, keep="code")).predict(
        tmp_path / "new.csv"
    ).to_numpy().tolist() == [[1, 0], [0, 1]]


def test_text_model_takes_a_list_of_strings():
    model = fit_model("ridge", make_ticket_frame()[["message", "tags"]])
    assert_array_equal(model.predict(["my password is locked"]), [[0, 1, 0]])


def test_matrix_of_a_table_with_categories_and_vectors_equals_its_frame():
    vectors = [None, *np.random.default_rng(0).normal(size=(59, 3))]
    frame = make_noise_frame().assign(colour=["red", "green", None, "blue"] * 15, embedding=vectors)
    data = load_dataset(frame)
    model = fit_model("ridge", data)
    for rows in (frame, data.X, sparse.csr_array(data.X), load_dataset(frame.iloc[:, ::-1])):
        assert_allclose(model.predict_scores(rows), compute_dataset_scores(model, data), atol=1e-6)


def test_model_of_arrays_matches_by_position_and_leaves_them_unchanged():
    frame = make_noise_frame()
    X, Y = 10 * frame.iloc[:, :2].to_numpy(), frame.iloc[:, 2:].to_numpy()
    model, original = fit_model("ridge", Dataset([X[:, :1], X[:, 1:]], Y)), X.copy()
    for rows in (X, X.tolist(), [X[:, :1], X[:, 1:]], pd.DataFrame(X).assign(id=range(60))):
        assert_allclose(model.predict_scores(rows), compute_dataset_scores(model, Dataset(X, Y)), atol=1e-6)
    assert_array_equal(X, original)
    with pytest.raises(InputError, match="fitted on 2 features, but the new rows have 1"):
        model.predict(X[:, :1])


def test_file_without_a_header_may_omit_leading_labels(tmp_path):
    frame = make_noise_frame().iloc[:, ::-1]
    frame.to_csv(tmp_path / "train.csv", header=False, index=False)
    frame.iloc[:, 3:].to_csv(tmp_path / "new.csv", header=False, index=False)
    model = fit_model("ridge", tmp_path / "train.csv", labels=3)
    assert_array_equal(
        model.predict_scores(tmp_path / "new.csv"), model.predict_scores(tmp_path / "train.csv")
    )
