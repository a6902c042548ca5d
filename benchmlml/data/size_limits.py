"""The sizes that a file may hold or declare. Larger input is rejected before memory is allocated."""

from benchmlml.errors import InputError
from benchmlml.kit.memory import require_memory

MAX_BYTES = 2**34
MAX_ROWS = 10**8
MAX_FEATURES = 2 * 10**7
MAX_LABELS = 10**6
MAX_DEPTH = 32
MAX_EXPANSION = 500
"""The largest compression ratio of a text file or workbook whose content exceeds 128 MB."""


def check_count(count: float, limit: int, quantity: str) -> None:
    """Raise `InputError` if `count` exceeds `limit`. `quantity` is a plural noun, for the message."""
    if count > limit:
        raise InputError(f"The input has or declares {count:,.0f} {quantity}; the limit is {limit:,}.")


def check_bytes(byte_count: float, purpose: str) -> None:
    """Reject an allocation of `byte_count` bytes that exceeds `MAX_BYTES` or the available memory."""
    check_count(byte_count, MAX_BYTES, f"bytes in {purpose}")
    require_memory(byte_count, purpose)


def check_expansion(expanded_size: int, compressed_size: int) -> None:
    """Raise `InputError` if the compression ratio exceeds `MAX_EXPANSION`."""
    if expanded_size > max(2**27, MAX_EXPANSION * compressed_size):
        raise InputError(f"The file expands to over {MAX_EXPANSION} times its size, which is the limit.")


def check_shape(row_count: int, feature_count: int, label_count: int) -> None:
    """Raise `InputError` if a dataset's dimensions exceed the limits."""
    check_count(row_count, MAX_ROWS, "rows")
    check_count(feature_count, MAX_FEATURES, "features")
    check_count(label_count, MAX_LABELS, "labels")
    check_bytes(4 * row_count * label_count, "the label matrix")
