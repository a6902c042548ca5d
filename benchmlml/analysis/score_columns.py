"""Determines the role of each column of a score table from its heading and its values."""

import re
from collections.abc import Mapping, Sequence

from benchmlml.analysis.score_cells import is_empty, is_text_column, normalize_cell, parse_means
from benchmlml.errors import InputError

QUOTED_SUFFIX = " (quoted)"

_ROLES = {
    "algorithm": r"(?:algorithm|algo|method|model|classifier|clf|estimator|learner)s?(?: name| id)?",
    "dataset": r"(?:data ?sets?|data|task|problem|benchmark)(?: name| id)?",
    "metric": r"(?:metric|measure|criterion)s?(?: name)?",
    "fold": r"(?:cv |outer |random )?(?:fold|repeat|repetition|rep|run|seed|split|trial)"
    r"(?: ?(?:id|no|nr|number|num|index|idx))?",
    "value": r"mean|value|score|result",
    "sd": r"sd|std|stdev|std dev|standard deviation",
    "status": r"status",
    "source": r"source|citation|reference|paper",
}
_ROW_NAMES = re.compile(r"name|id|no\.?|#|index|unnamed: 0|", re.I)
_SUMMARY = re.compile(
    r"(?:(?:average|avg|ave|mean|overall|total|sum|median)[\s._-]*)?(?:rank(?:s|ing)?)?\W*|wins?|w/t/l", re.I
)
_DEVIATION = re.compile(r"(?:(?:^|[\W_])(?:sd|std|stdev)|±)\W*$", re.I)
_STATISTIC = re.compile(
    r"(?:(?:n|no|num|number)(?: of)? ?)?"
    r"(?:instances?|samples?|examples?|rows?|features?|attributes?|labels?|classes|views?|folds|runs|seeds)"
    r"(?: count)?|(?:label )?(?:cardinality|density)|(?:train |test )?size|count|year"
)


def _normalize_heading(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def get_column_role(heading: str) -> str | None:
    """Return "algorithm", "dataset", "metric", "fold", "value", "sd", "status", "source" or None."""
    normalized = _normalize_heading(heading)
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, normalized)), None)


def is_row_name_heading(heading: str) -> bool:
    """Return whether `heading` is usual for a column that names the rows."""
    return bool(_ROW_NAMES.fullmatch(heading)) or get_column_role(heading) in ("dataset", "fold")


def is_summary_name(name: str) -> bool:
    """Return whether a row or column called `name` summarises the others, such as "Average rank"."""
    return any(map(str.isalpha, name)) and _SUMMARY.fullmatch(name) is not None


def get_exclusion_reason(heading: str, cells: Sequence[str]) -> str | None:
    """Return why a column holds no algorithm's scores, or None if it may."""
    if all(map(is_empty, cells)):
        return "it is empty"
    if is_text_column(cells):
        return "it holds no scores"
    # RANK is also the name of an algorithm. Ranks are at least 1, and multiples of 0.5.
    if heading.lower() == "rank" and any(value < 1 or value % 0.5 for value in parse_means(cells)):
        return None
    if is_summary_name(heading) or _DEVIATION.search(heading):
        return "it summarises other scores"
    if _STATISTIC.fullmatch(_normalize_heading(heading)):
        return "it describes the datasets"
    return None


def find_count_columns(columns: Mapping[int, Sequence[str]], header: Sequence[str]) -> list[int]:
    """Find the columns of integers that are counts or row numbers, not scores.

    Parameters
    ----------
    columns : mapping of int to sequence of str
        The cells of each remaining column, by its index in `header`.
    header : sequence of str
        The headings.

    Returns
    -------
    list of int
        The indices of the columns that number the rows, or exceed 1 where all scores are fractions.

    Raises
    ------
    InputError
        If a column of integers lies far outside the range of the scores and could be either.
    """
    means = {index: parse_means(cells) for index, cells in columns.items()}
    integer_indices = [
        index
        for index, cells in columns.items()
        if all(re.fullmatch(r"\d+", normalize_cell(c)) or is_empty(c) for c in cells)
    ]
    scores = [value for index in columns if index not in integer_indices for value in means[index]]
    count_indices = []
    for index in integer_indices if scores else ():
        values = means[index]
        is_counter = len(values) > 2 and values[0] in (0, 1)
        is_counter &= values == [values[0] + step for step in range(len(values))]
        if is_counter or max(scores) <= 1 < max(values):
            count_indices.append(index)
        elif max(scores) > 1 and (max(values) > 100 >= max(scores) or 2 * max(values) < min(scores)):
            raise InputError(
                f"The column {header[index]!r} holds integers outside the range of the other scores, so it "
                "could be a count or an algorithm. Delete it, or write its scores with a decimal point."
            )
    return count_indices
