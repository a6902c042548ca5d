"""Recognises metrics by the names that papers and other programs give them."""

import re
from typing import NamedTuple

# Each metric with its direction, its full names and its abbreviations.
_METRICS = {
    "hamming_loss": (False, "hamming loss|hamming distance", "hl|hloss|hamming"),
    "one_error": (False, "one error", "oe|one err"),
    "ranking_loss": (False, "ranking loss|rank loss", "rl|rloss"),
    "coverage": (False, "coverage", "cov|cv"),
    "macro_average_precision": (True, "macro average precision", "map|macro ap"),
    "average_precision": (True, "average precision|avg precision", "ap|avg prec|ave prec"),
    "subset_accuracy": (True, "subset accuracy|exact match", "sa|subset acc"),
    "micro_f1": (True, "micro f1|f1 micro", "mi f1"),
    "macro_f1": (True, "macro f1|f1 macro", "ma f1"),
    "example_f1": (True, "example f1|example based f1|f1 samples", "eb f1"),
    "macro_auc": (True, "macro auc", ""),
    "top_k_auc": (True, "top k auc", ""),
}
_OTHER_LOSSES = (
    r"(?:fit|tune|predict) seconds|peak (?:gpu )?memory|log loss|error rate|rmse|mse|mae|runtimes?"
)
_LOSS_WORDS = r"loss|errors?|time|seconds|memory|ranks?"
# "1 - Hamming loss" is a complement, but "Table 1 - Hamming loss" is not.
_COMPLEMENT = r"(?:^|[(:] ?)1 ?[-−–]"


class MetricName(NamedTuple):
    """A metric's registered `name`, and whether the scores are 1 minus the metric."""

    name: str
    is_complement: bool


def _normalize_text(text: str) -> str:
    text = re.sub(_COMPLEMENT, " complement ", text.strip())
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).lower()))


def find_metric(text: str, *, is_heading: bool) -> MetricName | None:
    """Find the built-in metric that `text` names.

    Parameters
    ----------
    text : str
        A column heading, a caption or a file name.
    is_heading : bool
        Whether the whole of `text` must be the name. Only then are abbreviations recognised.

    Returns
    -------
    MetricName or None
        None if `text` names no metric, or several.
    """
    text, matches = _normalize_text(text), []
    for name, (_, full_names, abbreviations) in _METRICS.items():
        spellings = "|".join(filter(None, [full_names, abbreviations * is_heading])).replace(" ", " ?")
        pattern = rf"\b(complement )?(?:{spellings})\b"
        if match := (re.fullmatch if is_heading else re.search)(pattern, text):
            matches.append(MetricName(name, bool(match[1])))
            text = text.replace(match[0], "")
    return matches[0] if len(matches) == 1 else None


def infer_direction(text: str, *, is_heading: bool) -> bool | None:
    """Return whether higher is better for the metric that `text` names, or None if it names none.

    A heading may be any loss or time. A caption or a file name, such as ``error_analysis``, must
    contain a full metric name.
    """
    if ("↑" in text) != ("↓" in text):
        return "↑" in text
    if metric := find_metric(text, is_heading=is_heading) or find_metric(text, is_heading=False):
        return _METRICS[metric.name][0] != metric.is_complement
    losses = f"{_OTHER_LOSSES}|{_LOSS_WORDS}" if is_heading else _OTHER_LOSSES
    match = re.search(rf"\b(complement )?(?:{losses})\b", _normalize_text(text))
    return bool(match[1]) if match else None
