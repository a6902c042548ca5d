"""How text, dates, vectors and categories are held in a Dataset."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from benchmlml import InputError, load_dataset
from benchmlml.data.tabular.frames import build_feature_frame
from tests.helpers.tables import load_as_csv, make_noise_frame, make_ticket_frame

VECTORS = np.random.default_rng(0).normal(size=(60, 4)).round(3)


def test_matrix_holds_numbers_and_categories_and_the_table_holds_the_rest(tmp_path):
    frame = make_ticket_frame()
    data = load_as_csv(frame, tmp_path)
    expected = np.column_stack([pd.get_dummies(frame["channel"]), frame["amount"], frame["urgent"] == "yes"])
    assert_array_equal(data.X, expected)
    assert (data.views, data.view_count, data.left_out) == ((5,), 2, ("ticket_id",))
    assert data.table["message"].tolist() == frame["message"].tolist()
    assert data.table["opened"].tolist() == pd.to_datetime(frame["opened"]).tolist()


def test_dataframe_equals_its_csv_file(tmp_path):
    frame = make_ticket_frame()
    typed = frame.astype({"opened": "datetime64[ns]", "channel": "category"}).set_index("ticket_id")
    typed = typed.assign(urgent=typed["urgent"] == "yes", tags=typed["tags"].str.split(";"))
    assert load_dataset(typed).checksum == load_as_csv(frame, tmp_path).checksum


@pytest.mark.parametrize(
    ("column", "value"), [("message", "another short message"), ("opened", "2020-01-01")]
)
def test_checksum_covers_text_and_dates(column, value):
    frame = make_ticket_frame()
    checksum = load_dataset(frame).checksum
    frame.loc[3, column] = value
    assert load_dataset(frame).checksum != checksum


@pytest.mark.parametrize("template", ["The bus was late, {} said", "今天的公共汽车又晚点了{}"])
def test_text_may_be_the_only_feature(template):
    frame = make_noise_frame(12).iloc[:, 2:].set_axis(["rude", "spam", "praise"], axis=1)
    frame.insert(0, "comment", [template.format(letter) for letter in "abcdefghijkl"])
    data = load_dataset(frame)
    assert (data.X.shape, data.view_count, data.label_names) == ((12, 0), 1, ("rude", "spam", "praise"))


def test_text_option_overrides_a_category():
    assert load_dataset(make_ticket_frame(), text="channel").view_count == 3


@pytest.mark.parametrize(
    "format_vector", [lambda row: str(row.tolist()), str, repr, lambda row: " ".join(map(str, row))]
)
def test_vector_column_is_a_view(format_vector, tmp_path):
    frame = make_noise_frame()
    frame.insert(0, "embedding", [format_vector(row) for row in VECTORS])
    data = load_as_csv(frame, tmp_path)
    assert data.views == (2, 4)
    assert_array_equal(data.X[:, 2:], VECTORS)


def test_missing_vector_is_a_missing_view():
    data = load_dataset(make_noise_frame().assign(embedding=[None, *VECTORS[1:]]))
    assert np.argwhere(~data.view_mask).tolist() == [[0, 1]]


@pytest.mark.parametrize("cell", ["[0.5, 0.25]", "[0.5 0.1 ... 0.3 0.2]"])
def test_incomplete_vector_is_rejected(cell):
    with pytest.raises(InputError, match=r"'embedding' holds vectors, but '\[0.5"):
        load_dataset(make_noise_frame().assign(embedding=[*map(str, VECTORS[1:].tolist()), cell]))


def test_feature_frame_has_the_raw_columns_without_hidden_views():
    frame = make_ticket_frame()
    view_mask = np.ones((len(frame), 2), dtype=bool)
    view_mask[0, 0] = view_mask[1, 1] = False
    actual = build_feature_frame(load_dataset(frame).replace_fields(view_mask=view_mask))
    assert list(actual) == ["opened", "channel", "message", "amount", "urgent"]
    assert actual.iloc[0].isna().tolist() == [True, True, False, True, True]
    assert actual["message"].tolist() == [frame["message"][0], "", *frame["message"][2:]]
    assert actual["channel"][1:].tolist() == frame["channel"][1:].tolist()
