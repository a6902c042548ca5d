"""Cells of score tables as papers print them, such as ``0.62±0.01 (2)``."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmlml.errors import InputError

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_SCORE = re.compile(
    rf"(?P<mean>[-+]?{_NUMBER})\s*%?\s*(?:\(?(?:±|\+/?-|\\pm)\s*(?P<sd>{_NUMBER})\s*%?\)?)?"
    rf"\s*(?:[(\[]{_NUMBER}[)\]])?"
)
_DECORATION = re.compile(r"\\(?:textbf|mathbf|underline)|</?(?:u|ins)>|[*$•◦●○†‡↑↓{}]|^'")
_FAILURES = {"failed", "fail", "error", "timeout", "out-of-memory", "oom", "dnf"}
_EMPTY = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_EMPTY |= {"unsupported", "not run", "incomplete"}
_SCORE_PREFIX = re.compile(r"[-+]?\d*[.,]\d|\d+$")
_DECIMAL_COMMA = re.compile(r"(?<!\d)0,\d|\d,(?:\d{1,2}|\d{4,})(?!\d)")


class ParsedScore(NamedTuple):
    """A `mean` of NaN is a failure; an `sd` of NaN was not given."""

    mean: float
    sd: float


@functools.lru_cache(maxsize=4096)
def normalize_cell(text: str) -> str:
    """Return `text` in lower case, without emphasis and footnote marks."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-").strip().lower()


def is_score(text: str) -> bool:
    """Return whether `text` is a number, with or without a deviation and a rank."""
    return _SCORE.fullmatch(normalize_cell(text)) is not None


def is_empty(text: str) -> bool:
    """Return whether `text` stands for a missing score."""
    return normalize_cell(text) in _EMPTY


def is_name(text: str) -> bool:
    """Return whether `text` is neither a score, a failure nor empty."""
    return not is_score(text) and not is_empty(text) and normalize_cell(text) not in _FAILURES


def is_text_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` hold names. Mistyped numbers do not count, so that they cause an error."""
    numeric_count = sum(bool(_SCORE_PREFIX.match(normalize_cell(cell))) for cell in cells)
    return 2 * numeric_count < len(cells) and any(map(is_name, cells))


def parse_means(cells: Iterable[str]) -> list[float]:
    """Return the means of those `cells` that are scores, without validating them."""
    texts = ((text, match) for text in map(normalize_cell, cells) if (match := _SCORE.fullmatch(text)))
    return [float(match["mean"].replace(",", ".")) / (100 if "%" in text else 1) for text, match in texts]


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Return whether a cell such as 0,763 or 76,3 shows that the comma in 1,234 is a decimal one too."""
    return any("," in cell and _DECIMAL_COMMA.search(cell) for cell in cells)


def parse_cell(text: str, location: str, decimal_commas: bool) -> ParsedScore | None:
    """Parse one cell.

    Parameters
    ----------
    text : str
        The cell.
    location : str
        The description of the cell in an error message.
    decimal_commas : bool
        Whether 1,234 is known to have a decimal comma.

    Returns
    -------
    ParsedScore or None
        None if the cell is empty.

    Raises
    ------
    InputError
        If the cell is ambiguous or not a score.
    """
    normalized = normalize_cell(text)
    if normalized in _EMPTY:
        return None
    if normalized in _FAILURES:
        return ParsedScore(math.nan, math.nan)
    if match := _SCORE.fullmatch(normalized):
        if not decimal_commas and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", match["mean"]):
            raise InputError(
                f"{text!r} for {location} is ambiguous. Write a decimal point, and no thousands separator."
            )
        divisor = 100 if "%" in normalized else 1
        mean, sd = (float((match[part] or "nan").replace(",", ".")) / divisor for part in ("mean", "sd"))
        if math.isfinite(mean):
            return ParsedScore(mean, sd)
    raise InputError(f"{text!r} for {location} is not a score such as 0.62, 0.62±0.01 or failed.")
