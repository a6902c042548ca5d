"""Parses the text of one cell as a number or a missing value."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from benchmlml.errors import InputError

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
MISSING_AMONG_WORDS = frozenset(MISSING) - {"NA"}
"""Among categories, NA is a value: North America, for example."""

_MISSING_AMONG_NUMBERS = frozenset(token.lower() for token in (*MISSING, "none", "-", "--", "–", "—", "."))
_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_QUANTITY = re.compile(r"-?[\d.,]+ ?([^\W\d_]{1,9}|°[CF]?)")
_MAX_VOTES = 50
_CURRENCY = "$€£¥"


@functools.cache
def _compile_number_pattern(mark: str, grouped: bool) -> re.Pattern[str]:
    """Match numbers as spreadsheets show them: `1,234.5`, `12%`, `-$5`, and `(5)` or `5-` for -5."""
    group_mark = ("," if mark == "." else ".") if grouped else ""
    integer = rf"[1-9]\d{{0,2}}(?:[{group_mark}'’ ]\d{{3}})+|\d+"
    return re.compile(
        rf"(?P<open>\()?\+?(?P<minus>[-−])?[{_CURRENCY}]? ?(?P<inner>-)?(?=[{mark}]?\d)"
        rf"(?P<integer>{integer})?(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)? ?"
        rf"(?P<unit>[%{_CURRENCY}]?)(?(open)\)|(?P<after>-)?)"
    )


def _match_number(text: str, mark: str, grouped: bool = True) -> re.Match[str] | None:
    return _compile_number_pattern(mark, grouped).fullmatch(unicodedata.normalize("NFKC", text))


@dataclass(frozen=True)
class NumberFormat:
    """How a file writes numbers.

    Attributes
    ----------
    mark : str
        The decimal mark.
    certain : bool
        Whether the mark is known. Only then may the other mark group thousands.
    """

    mark: str = "."
    certain: bool = False

    def parse_number(self, text: str, unit: str = "") -> float | None:
        """Return the number in `text`, which may end in `unit`; NaN if it is missing; otherwise None."""
        text = text.removesuffix(unit).rstrip() or text
        if is_missing(text):
            return math.nan
        if not (match := _match_number(text, self.mark, self.certain)):
            return float(text) if text.lower() in ("inf", "+inf", "-inf", "infinity", "-infinity") else None
        integer = re.sub(r"\D", "", match["integer"] or "0")
        value = float(f"{integer}.{match['fraction'] or 0}{match['power'] or ''}")
        value = value / 100 if match["unit"] == "%" else value
        return -value if any(match.group("open", "minus", "inner", "after")) else value


def is_missing(text: str) -> bool:
    """Return True if `text` marks a missing number."""
    return text.lower() in _MISSING_AMONG_NUMBERS


def is_numeric(text: str) -> bool:
    """Return True if `text` is a number with either decimal mark."""
    return bool(_PLAIN_NUMBER.fullmatch(text) or _match_number(text, ".") or _match_number(text, ","))


def find_common_unit(texts: Iterable[str]) -> str:
    """Return "kg" if every cell is like ``1.5 kg``, and "" if the cells have no common unit."""
    matches = [_QUANTITY.fullmatch(text) for text in texts if not is_missing(text)]
    units = {match[1] if match else "" for match in matches}
    return units.pop() if len(units) == 1 else ""


def infer_number_format(texts: Iterable[str], decimal: object) -> NumberFormat:
    """Return the format that `decimal` names or, if it is None, the one that more cells require.

    ``1,234`` and ``1.234`` are valid in both formats, and so have no vote.

    Raises
    ------
    InputError
        If `decimal` is neither None, "point" nor "comma".
    """
    if decimal is not None:
        mark = {"comma": ",", "point": "."}.get(str(decimal), str(decimal))
        if mark not in (",", "."):
            raise InputError(f"decimal must be point or comma, not {decimal!r}.")
        return NumberFormat(mark, certain=True)
    marked = (text for text in texts if "," in text or "." in text)
    votes = (bool(_match_number(text, ",")) - bool(_match_number(text, ".")) for text in marked)
    comma_margin = sum(itertools.islice(filter(None, votes), _MAX_VOTES))
    return NumberFormat("," if comma_margin > 0 else ".", certain=comma_margin != 0)
