"""Validates the options of the built-in datasets."""

import math

from benchmlml import InputError
from benchmlml.kit import check_number
from benchmlml.kit.memory import require_memory

_MAX_BYTES = 2**34


def check_option(
    name: str, value: object, low: float = 1, high: float = math.inf, *, integer: bool = True
) -> None:
    """Raise `InputError` for an integer outside [`low`, `high`], or a fraction outside (`low`, `high`]."""
    try:
        check_number(name, value, low, high, integer=integer, exclusive=not integer)
    except ValueError as error:
        raise InputError(f"The option {error}") from None


def check_memory(byte_count: float, purpose: str) -> None:
    """Raise `InputError` if generating `purpose` needs more than 16 GB or than the available memory."""
    if byte_count > _MAX_BYTES:
        raise InputError(
            f"About {byte_count / 2**30:,.0f} GB are needed for {purpose}; "
            f"the limit is {_MAX_BYTES >> 30} GB."
        )
    try:
        require_memory(byte_count, purpose)
    except MemoryError as error:
        raise InputError(str(error)) from None
