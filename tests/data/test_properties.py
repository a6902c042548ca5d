import contextlib
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchmlml import InputError, load_dataset
from benchmlml.data.statistics import describe_dataset
from benchmlml.kit import dense
from tests.data.writers import WRITERS, make_random_data

every_format = pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__)
insertions = st.binary(max_size=4) | st.text("\n,;:\"'{}?%@ -.e19", max_size=3).map(str.encode)


@every_format
@settings(max_examples=6)
@given(
    seed=st.integers(0, 2**32), rows=st.integers(40, 70), features=st.integers(1, 8), labels=st.integers(2, 8)
)
def test_a_make_random_dataset_reads_back_the_same_with_no_option(writer, seed, rows, features, labels):
    X, Y = make_random_data(seed, rows, features, labels)
    with tempfile.TemporaryDirectory() as directory:
        data = load_dataset(writer(Path(directory), X, Y))
    assert_allclose(dense(data.X), X, rtol=1e-14)
    assert_array_equal(data.Y, Y)


@every_format
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_a_dataset_or_a_clear_error(writer, tmp_path):
    source = writer(tmp_path, *make_random_data(0, 12, 4, 3))
    originals = {path: path.read_bytes() for path in sorted(tmp_path.iterdir())}

    @settings(max_examples=30)
    @given(st.randoms(use_true_random=True), st.lists(insertions, min_size=1, max_size=3))
    def load_damaged_file(random, pieces):
        path = random.choice(list(originals))
        content = bytearray(originals[path])
        for piece in pieces:
            start = random.randrange(len(content) + 1)
            content[start : start + random.choice([len(piece)] * 5 + [0, 7, len(content)])] = piece
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            assert describe_dataset(load_dataset(source))["rows"] > 0
        path.write_bytes(originals[path])

    load_damaged_file()
