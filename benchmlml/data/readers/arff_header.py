"""Divides ARFF text into its relation name, its attributes and its data lines.

Comments are removed and quoted values are percent-encoded first. After that every comma, space and
brace is punctuation, so that numpy can parse many rows at once. As in Weka, a comma is white space.
"""

import functools
import re
from dataclasses import dataclass
from typing import override
from urllib.parse import quote, unquote

from benchmlml.data.reader_options import format_truncated_list
from benchmlml.errors import InputError

_QUOTED_OR_COMMENT = re.compile(
    r"""(?<![^\s,{])(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|%.*)|(?<=\})%.*|(%)"""
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_EMPTY_TOKEN = "%00"
_ATTRIBUTE = re.compile(
    r"@attribute[\s,]+([^\s{]+?)(?:[\s,]*(\{.*\})|[\s,]+(\w+)(?![^\s,])).*", re.IGNORECASE
)
_TYPES = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "date"}


@dataclass(frozen=True)
class Attribute:
    """`type` is "numeric", "string" or "date", or the declared values of a nominal attribute."""

    name: str
    type: str | tuple[str, ...]

    @override
    def __str__(self) -> str:
        declared_type = self.type if isinstance(self.type, str) else f"{{{format_truncated_list(self.type)}}}"
        return f"{self.name!r} {declared_type}"


@dataclass(frozen=True)
class ArffDocument:
    """`rows` holds the data lines with their quoted values percent-encoded."""

    relation: str
    attributes: list[Attribute]
    rows: list[str]
    line_numbers: list[int]


def _encode_quoted_value(match: re.Match[str]) -> str:
    if match.lastindex is None:
        return ""
    value = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), match[match.lastindex])
    return quote(value, safe="+") or _EMPTY_TOKEN


def decode_token(token: str) -> str:
    """Return the value that a percent-encoded token stands for."""
    return "" if token == _EMPTY_TOKEN else unquote(token)


def split_tokens(text: str) -> list[str]:
    """Split `text` as Weka does, at any run of commas and white space."""
    return text.replace(",", " ").split()


def parse_document(text: str) -> ArffDocument:
    """Parse the header of ARFF `text`, and collect its data lines."""
    lines = [
        (
            _QUOTED_OR_COMMENT.sub(_encode_quoted_value, line)
            if "%" in line or "'" in line or '"' in line
            else line
        )
        .strip()
        .strip(", \t")
        for line in text.split("\n")
    ]
    data_index = next((index for index, line in enumerate(lines) if line[:6].lower() == "@data"), len(lines))
    line_numbers = [index + 1 for index in range(data_index + 1, len(lines)) if lines[index]]
    rows = [lines[number - 1] for number in line_numbers]

    @functools.cache
    def parse_nominal_values(declaration: str) -> tuple[str, ...]:
        # Unlike Weka, accept unquoted values with spaces, as in {dark blue, red}, if the rows use them.
        values = [value.strip() for value in declaration.split(",") if value.strip()]
        phrases = [value for value in values if len(value.split()) > 1]
        if len(values) < 2 or not any(phrase in row for phrase in phrases for row in rows):
            values = split_tokens(declaration)
        return tuple(map(decode_token, values))

    relation, attributes = "", []
    for line_number, line in enumerate(lines[:data_index], 1):
        if line[:9].lower() == "@relation":
            relation = decode_token(line[9:].strip())
        elif match := _ATTRIBUTE.fullmatch(line):
            attribute_type = parse_nominal_values(match[2][1:-1]) if match[2] else match[3]
            attributes.append(_build_attribute(decode_token(match[1]), attribute_type, line_number))
        elif line:
            raise InputError(
                f"Line {line_number}: Expected '@attribute NAME TYPE' or '@data', not {unquote(line)!r:.60}."
            )
    if data_index == len(lines):
        raise InputError("The file has no @data line.")
    if not attributes or not rows:
        raise InputError("The file has no rows." if attributes else "The file declares no @attribute.")
    return ArffDocument(relation, attributes, rows, line_numbers)


def _build_attribute(name: str, declared_type: str | tuple[str, ...], line_number: int) -> Attribute:
    if isinstance(declared_type, tuple):
        if not declared_type or len(set(declared_type)) < len(declared_type):
            raise InputError(
                f"Line {line_number}: {name!r} must declare at least one value, and each only once."
            )
        return Attribute(name, declared_type)
    if declared_type.lower() not in _TYPES:
        raise InputError(
            f"Line {line_number}: {name!r} has the type {declared_type!r}. Numeric, nominal, string and date "
            "attributes are supported; a name with a space needs quotes."
        )
    return Attribute(name, _TYPES[declared_type.lower()])
