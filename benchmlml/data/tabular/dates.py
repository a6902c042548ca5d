"""Recognises and parses dates."""

import re
from collections.abc import Sequence

import numpy as np

from benchmlml.data.tabular.table import Table, decode_cells
from benchmlml.kit.arrays import Array

_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4}|[A-Za-z]{3}, \d\d? [A-Za-z]{3} \d{4}|\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?)"
    r"((T|,? )\d\d?(:\d\d)?.{0,25})?"
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
_TIME = re.compile(r"\d\d?:\d\d")


def is_date(text: str) -> bool:
    """Return True if `text` has the form of a date, a time or both."""
    return bool(_DATE.fullmatch(text))


def infer_day_first(texts: Sequence[str]) -> bool | None:
    """Return True if dates such as 01/02/2024 start with the day, and None if `texts` leave it open."""
    matches = [match for text in texts if (match := _DAY_AND_MONTH.match(text))]
    if any(int(match[1]) > 12 or match[2] == "." for match in matches):
        return True
    return False if not matches or any(int(match[3]) > 12 for match in matches) else None


def parse_dates(texts: Sequence[str], day_first: bool) -> Array:
    """Return `texts` as datetime64[us] in UTC, with NaT for each text that is not a date."""
    import pandas as pd  # Tables of numbers load without it.

    def convert_to_iso(text: str) -> str:
        if match := _DAY_AND_MONTH.match(text):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            century = "" if len(match[4]) == 4 else "20" if int(match[4]) < 69 else "19"
            return f"{century}{match[4]}-{month:0>2}-{day:0>2}{match[5]}"
        # pandas would complete a time with today's date.
        return f"1970-01-01 {text}" if _TIME.match(text) else text

    def parse_texts(candidates: Array, date_format: str) -> Array:
        dates = pd.to_datetime(candidates, format=date_format, errors="coerce", utc=True)
        return dates.tz_localize(None).to_numpy("datetime64[us]", copy=True)

    iso_texts = np.array([convert_to_iso(text) if text[4:5] != "-" else text for text in texts], dtype=object)
    dates = parse_texts(np.where(np.isin(iso_texts, ("now", "today")), "", iso_texts), "ISO8601")
    remaining = [index for index in np.flatnonzero(np.isnat(dates)).tolist() if is_date(texts[index])]
    dates[remaining] = parse_texts(iso_texts[remaining], "mixed")
    return dates


def read_dates(table: Table, index: int, day_first: bool) -> Array:
    """Return the date column `index` of `table` as datetime64[us], with NaT where there is no date."""
    column = table.columns[index]
    dates = parse_dates(column.values, day_first) if column.parsed is None else column.parsed
    return decode_cells(table.get_cells(index), dates, np.datetime64("NaT", "us"))
