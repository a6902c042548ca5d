"""Formatting of names, counts and numbers. The command line imports this module, so it stays light."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_control_characters(text: str) -> str:
    """Replace control characters, which could drive a terminal or break a table, by escape sequences."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_multiline_text(text: str) -> list[str]:
    """Return the lines of `text`, with tabs expanded and control characters escaped."""
    return [escape_control_characters(line) for line in text.expandtabs(4).splitlines()]


def format_significant_digits(value: float) -> str:
    """Format a measurement to three significant digits, without an exponent."""
    return f"{value:,.{min(6, max(0, 2 - int(f'{value:.2e}'.partition('e')[2])))}f}"


def format_p_value(p_value: float) -> str:
    """Format a p-value to three decimals, or as ``<0.001``."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_count(count: int, noun: str) -> str:
    """Format `count` followed by `noun` in the singular or the regular plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_value(value: Any) -> str:
    """Format the value of a parameter, without floating-point noise."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def format_parameters(params: Mapping[str, Any]) -> str:
    """Format parameters as ``name=value, name=value``."""
    return ", ".join(f"{name}={format_value(value)}" for name, value in params.items())


def join_names(names: Iterable[str], max_count: int | None = None) -> str:
    """Join at least one name as ``a, b and c``. Names beyond `max_count` are only counted."""
    items = list(names)
    if max_count is not None and len(items) > max_count + 1:
        items[max_count:] = [f"{len(items) - max_count:,} more"]
    *leading, last = items
    return f"{', '.join(leading)} and {last}" if leading else last


def make_unique_names(names: Iterable[str]) -> list[str]:
    """Append a number to each name that equals an earlier one, ignoring case."""
    used: dict[str, str] = {}
    for name in names:
        candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        unique = next(candidate for candidate in candidates if candidate.casefold() not in used)
        used[unique.casefold()] = unique
    return list(used.values())


def shorten_names(names: Sequence[str], max_length: int) -> list[str]:
    """Abbreviate long names so that they remain distinct.

    Parameters
    ----------
    names : sequence of str
        Distinct names.
    max_length : int
        Longer names keep their beginning and the part that differs from the most similar other name.

    Returns
    -------
    list of str
        One name per element of `names`. A number is appended where abbreviations coincide.
    """

    def truncate_text(text: str) -> str:
        return text if len(text) <= max_length else f"{text[: max_length - 1]}…"

    def shorten_name(name: str) -> str:
        prefixes = (os.path.commonprefix([name, other]) for other in names if other != name)  # noqa: RUF071
        prefix = max(prefixes, key=len, default="")
        if len(name) <= max_length or len(prefix) < max_length - 8:
            return truncate_text(name)
        token_start = max(len(re.sub(r"\w*=?[\w.]*$", "", prefix)), len(prefix) - max_length // 3)
        return truncate_text(f"{name[: max_length // 3]}…{name[token_start:]}")

    return make_unique_names(map(shorten_name, names))
