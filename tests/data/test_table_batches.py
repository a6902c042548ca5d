"""Reading tables in batches and without labels."""

import gzip
import tracemalloc

import pandas as pd
import pytest

from benchmlml import InputError
from benchmlml.data.readers import table_batches
from benchmlml.data.readers.table_batches import iterate_frames

FRAME = pd.DataFrame(
    {
        "x": [row + 0.5 for row in range(200)],
        "code": [f"{row:03}" for row in range(199)] + ["A1"],
        "text": [f'café {row}, "quoted"\nand a second line' for row in range(200)],
    }
)
WRITERS = {
    "t.csv": lambda path: FRAME.to_csv(path, index=False),
    "windows.csv": lambda path: FRAME.to_csv(
        path, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    ),
    "t.tsv.gz": lambda path: path.write_bytes(gzip.compress(FRAME.to_csv(sep="\t").encode("utf-16"))),
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.parquet": FRAME.to_parquet,
    "t.xlsx": FRAME.to_excel,
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(table_batches, "BLOCK_SIZE", 1000)


def read_batches(path, **options):
    return pd.concat([batch.frame for batch in iterate_frames(path, **options)])


@pytest.mark.parametrize("name", WRITERS)
def test_the_batches_hold_every_row_in_order(name, tmp_path):
    WRITERS[name](tmp_path / name)
    frames = [batch.frame for batch in iterate_frames(tmp_path / name, batch_size=7, text_columns=["code"])]
    assert max(map(len, frames)) == 7
    pd.testing.assert_frame_equal(pd.concat(frames)[list(FRAME)], FRAME, check_index_type=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'text\n"one, two"\nthree\n'),
        ("t.txt", "one, two\nthree\n"),
        ("t.test", "__label__a one, two\nthree\n"),
        ("t.arff", "@relation r\n@attribute text string\n@data\n'one, two'\nthree\n"),
    ],
)
def test_text_may_be_the_only_column(name, content, write_file):
    assert read_batches(write_file(name, content), text_columns=["text"])["text"].tolist() == [
        "one, two",
        "three",
    ]


def test_a_row_of_missing_values_is_kept_and_an_empty_line_is_not(write_file):
    assert read_batches(write_file("t.csv", "x,z\n,\n\n1,2\n"))["x"].isna().tolist() == [True, False]


def test_a_key_that_a_later_batch_lacks_is_missing(write_file):
    path = write_file("t.jsonl", '{"x": 1, "z": 2}\n' + '{"x": 1}\n' * 300)
    assert all(list(batch.frame) == ["x", "z"] for batch in iterate_frames(path))


@pytest.mark.parametrize(("row", "message"), [("1", "Expected 2 values"), ('1,"2', "A quotation mark")])
def test_an_error_in_a_later_batch_names_the_line_in_the_file(row, message, write_file):
    with pytest.raises(InputError, match=f"t.csv: Line 602: {message}"):
        read_batches(write_file("t.csv", "x,z\n" + "1,2\n" * 600 + f"{row}\n1,2\n"))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("t.csv", "x,text\n", '1,"{}"\n'), ("t.jsonl", "", '{{"text": "{}"}}\n'), ("t.ft", "", "{}\n")],
)
def test_memory_does_not_grow_with_the_row_count(name, header, row, write_file, monkeypatch):
    monkeypatch.setattr(table_batches, "BLOCK_SIZE", 2**16)
    peaks = []
    for row_count in (400, 400, 4000):  # The first run imports the reader.
        path = write_file(name, header + row.format("word " * 200) * row_count)
        tracemalloc.start()
        assert sum(len(batch.frame) for batch in iterate_frames(path)) == row_count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]
