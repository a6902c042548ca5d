"""The `name[key=value,...]` syntax that selects an algorithm or a dataset with options."""

import ast
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmlml.errors import InputError

_CONSTANTS = {"true": True, "false": False, "none": None, "inf": float("inf")}
_TOKEN = re.compile(r"""(?<![^\s=,(\[{:])(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|.""", re.DOTALL)


def parse_value(text: str) -> Any:
    """Parse a Python literal, `true`, `false`, `none` or a power such as `2^-4`; return other text as is."""
    text = text.strip()
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if power := re.fullmatch(r"([1-9]\d?)(?:\^|\*\*)(-?\d\d?)", text):
        return int(power[1]) ** int(power[2])
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return text


def split_commas(text: str) -> list[str]:
    """Split `text` at the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def parse_selection(text: str) -> tuple[str, dict[str, Any]]:
    """Split a selection such as ``name[a=1,views=79,24]`` into its name and its options.

    Parameters
    ----------
    text : str
        The selection. The path of an existing file is never split.

    Returns
    -------
    name : str
        The text before the options.
    options : dict
        The values by option name, each parsed by `parse_value`.

    Raises
    ------
    InputError
        If the brackets are malformed or an option is repeated.
    """
    if "[" not in text or _is_existing_path(text):
        return text, {}
    match = re.fullmatch(r"(.+?)\[\s*((?:\w+\s*=.*)?)\]", text.strip(), re.DOTALL)
    if not match:
        raise InputError(f"Cannot read {text!r}: expected an existing file or name[key=value,key=value].")
    value_texts: dict[str, str] = {}
    key = ""
    for part in filter(str.strip, split_commas(match[2])):
        if option := re.fullmatch(r"\s*(\w+)\s*=(.*)", part, re.DOTALL):
            key = option[1]
            if key in value_texts:
                raise InputError(f"{text!r} sets {key!r} twice.")
            value_texts[key] = option[2]
        else:
            value_texts[key] += f",{part}"
    return match[1].strip(), {key: parse_value(value) for key, value in value_texts.items()}


def format_selection(name: str, options: Mapping[str, Any]) -> str:
    """Return the selection that `parse_selection` splits into `name` and `options`, with sorted keys."""

    def format_value(value: Any) -> str:
        is_bare = (
            isinstance(value, str) and re.fullmatch(r"[\w./*+-]+", value) and parse_value(value) == value
        )
        return value if is_bare else repr(value)

    option_text = ",".join(f"{key}={format_value(value)}" for key, value in sorted(options.items()))
    return f"{name}[{option_text}]" if options else name


def _is_existing_path(text: str) -> bool:
    try:
        return Path(text).exists()
    except OSError:  # Too long to be a path.
        return False
