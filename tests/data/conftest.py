import pytest

import benchmlml


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a new file, and returns its path."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def assert_load_fails():
    """A function that asserts that loading raises an InputError whose message matches a pattern."""

    def check_error(source, pattern, **options):
        with pytest.raises(benchmlml.InputError, match=pattern):
            benchmlml.load_dataset(source, **options)

    return check_error
