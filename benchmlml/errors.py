"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """Invalid usage or input. The command line prints only the message, and exits with 2."""


class MissingDataError(InputError):
    """A dataset's files are not on this machine and could not be downloaded."""


class UnsupportedDataError(ValueError):
    """Raised by an algorithm that cannot take a dataset. The task is ``unsupported``, not failed."""


def format_suggestion(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence, led by a space, that suggests the closest valid name; "" if none is close."""
    names_by_casefold = {candidate.casefold(): candidate for candidate in valid_names}
    matches = difflib.get_close_matches(name.casefold(), names_by_casefold, n=1, cutoff=0.5)
    return f" Did you mean {names_by_casefold[matches[0]]!r}?" if matches else ""


def check_choices(description: str, values: Iterable[str], choices: Sequence[str]) -> None:
    """Raise InputError for the first of `values` that is not among `choices`."""
    for value in values:
        if value not in choices:
            suggestion = format_suggestion(str(value), choices)
            raise InputError(f"Unknown {description} {value!r}.{suggestion} Known: {', '.join(choices)}.")
