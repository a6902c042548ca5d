"""Parses a column whose cells list the labels of each row."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from benchmlml.data.size_limits import check_shape
from benchmlml.data.tabular.cells import MISSING
from benchmlml.data.tabular.table import normalize_token, unify_spellings
from benchmlml.errors import InputError
from benchmlml.kit.arrays import Array

type Tags = dict[str, float]
"""The labels that one cell mentions: 1 if positive, 0 if negative and NaN if missing."""

_BRACKETS = re.compile(r"(?:c|set|frozenset|array|list|tensor)?([\[({].*[\])}])", re.DOTALL)
_EMPTY_CELLS = ("character(0)", "[]", "{}", "()", "set()", "None")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_PYTHON_TOKEN = re.compile(rf"{_QUOTED.pattern}|\b(?:True|False|None|nan|NaN)\b")
_PLAIN_JSON_LIST = re.compile(r'\["[^"\\]*+(?:", "[^"\\]*+)*+"\]')
_ANGLE_TAGS = re.compile(r"(<[^<>]+>[\s,]*)+")
_NAME_KEYS = ("name", "label", "tag", "labels", "choices", "title", "value")
_BITS = {"0": 0, "1": 1, "0.": 0, "1.": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1, "-1": -1, "-1.0": -1}
_SEPARATORS = ",;|\n\t"


def parse_tag_cells(cells: Sequence[str]) -> tuple[Array, list[str]]:
    """Parse the distinct cells of a column of tag lists, multi-hot vectors or dicts of 0/1.

    Parameters
    ----------
    cells : sequence of str

    Returns
    -------
    patterns : ndarray of float32, shape (n_cells + 1, n_labels)
        The labels of each cell, NaN where missing. The last row is that of an empty cell.
    names : list of str

    Raises
    ------
    InputError
        If a cell is ambiguous. The message quotes it.
    """
    observed = [index for index, cell in enumerate(cells) if cell != "?"]
    if (bits := _parse_multi_hot([cells[index] for index in observed])) is not None:
        patterns = np.full((len(cells) + 1, bits.shape[1]), np.nan, dtype=np.float32)
        patterns[observed] = bits
        return patterns, [f"label_{number}" for number in range(1, bits.shape[1] + 1)]
    cell_tags = split_tag_cells([cells[index] for index in observed])
    tag_names = {tag for tags in cell_tags for tag in tags}
    for marker in sorted(tag_names.intersection(MISSING)):
        raise InputError(
            f"the labels include {marker!r}, which could be a tag, no tag or a missing value. Leave the "
            "cell empty for a row without labels, or write ? alone for a row whose labels are unknown"
        )
    names = sorted(tag_names, key=lambda tag: (len(tag) if tag.isdecimal() else np.inf, normalize_token(tag)))
    check_shape(len(cells), 0, len(names))
    indices = {name: index for index, name in enumerate(names)}
    patterns = np.zeros((len(cells) + 1, len(names)), dtype=np.float32)
    # Where negatives are written out, as in spaCy's cats, a label that is not mentioned is unknown.
    lists_negatives = any(0 in tags.values() for tags in cell_tags)
    patterns[slice(None) if lists_negatives else np.delete(np.arange(len(cells)), observed)] = np.nan
    rows = np.repeat(np.array(observed, dtype=np.intp), [len(tags) for tags in cell_tags])
    columns = [indices[tag] for tags in cell_tags for tag in tags]
    patterns[rows, columns] = [value for tags in cell_tags for value in tags.values()]
    return patterns, names


def split_tag_cells(cells: Sequence[str]) -> list[Tags]:
    """Return the tags of each cell, with one spelling per tag.

    Raises
    ------
    InputError
        If a cell has a structure from which no tags can be read.
    """
    parsed = [_parse_structured_cell(cell) for cell in cells]
    plain_cells = [cell for cell, tags in zip(cells, parsed, strict=True) if tags is None]
    # Among structured cells, as Label Studio exports them, a plain cell is one tag.
    has_structure = 3 * sum(map(bool, parsed)) > len(cells)
    plain_tags = iter([[cell] for cell in plain_cells] if has_structure else _split_plain_cells(plain_cells))
    cell_tags = [dict.fromkeys(next(plain_tags), 1.0) if tags is None else tags for tags in parsed]
    # The spelling in most cells names the label.
    counts = Counter(chain.from_iterable(cell_tags))
    names = {tag: tag.strip().removeprefix("__label__") for tag, _ in counts.most_common()}
    spellings = unify_spellings(names.values())
    if all(tag and spellings[name] == tag for tag, name in names.items()):
        return cell_tags
    return [{spellings[names[tag]]: value for tag, value in tags.items() if names[tag]} for tags in cell_tags]


def is_structured(cell: str) -> bool:
    """Return True if `cell` is a list or dict in brackets, or tags in angle brackets."""
    return bool(_BRACKETS.fullmatch(cell) or _ANGLE_TAGS.fullmatch(cell))


def _parse_multi_hot(cells: Sequence[str]) -> Array | None:
    """Return the 0/1 matrix if every cell is a vector such as ``[1, 0, 0]``, ``1 0 0`` or ``100``."""
    rows = []
    is_bit_string = any(cell[:2] in ("00", "01") for cell in cells)
    for cell in cells:
        text = re.sub(r"np\.\w+|,\s*dtype=[\w.]+|array|tensor|^c(?=\()", "", cell).lower()
        tokens = list(text) if is_bit_string else re.findall(r"[^\s,;|\[\](){}'\"]+", text)
        if not all(token in _BITS or token in ("nan", "null", "none", "?") for token in tokens):
            return None
        rows.append([_BITS.get(token, np.nan) for token in tokens])
    lengths = [len(row) for row in rows]
    if len(set(lengths)) == 1 and lengths[0] > 1:
        bits = np.array(rows, dtype=np.float32)
        if (bits == 0).any() and (bits == -1).any():
            raise InputError("the vectors mix -1, 0 and 1. Use 0/1, and nan for a missing label")
        return np.maximum(bits, 0)
    if any(len(set(row)) < len(row) for row in rows):
        length = max(lengths, key=lengths.count)
        cell = next(cell for cell, row in zip(cells, rows, strict=True) if len(row) != length)
        raise InputError(f"most cells are vectors of {length} zeros and ones, but one is {cell!r:.60}")
    return None


def _split_plain_cells(cells: Sequence[str]) -> list[list[str]]:
    text = "".join(cells)
    if separators := sorted((mark for mark in _SEPARATORS if mark in text), key=text.count, reverse=True):
        tag_lists = [cell.split(separators[0]) for cell in cells]
        candidates = separators[1:]
    else:
        tag_lists = [[cell] for cell in cells]
        candidates = [mark for mark in ("/", "+", "&", "#", ":", " and ") if mark in text]
    for mark in candidates:
        # A further mark separates tags if it joins tags that also occur alone.
        tags = {normalize_token(tag).strip(mark[:1]) for tag_list in tag_lists for tag in tag_list}
        if any(mark in tag and tags.issuperset(map(str.strip, tag.split(mark))) for tag in tags):
            tag_lists = [[part for tag in tag_list for part in tag.split(mark)] for tag_list in tag_lists]
            separators.append(mark)
    words = " ".join(cells).split()
    are_words_tags = 3 * len(set(words)) <= 2 * len(words) or text.startswith(("#", "__label__"))
    return [cell.split() for cell in cells] if are_words_tags and not separators else tag_lists


def _parse_structured_cell(cell: str) -> Tags | None:
    if _PLAIN_JSON_LIST.fullmatch(cell):  # The form of every list cell from JSON, Parquet or fastText.
        return dict.fromkeys(cell[2:-2].split('", "'), 1.0)
    if cell in _EMPTY_CELLS:
        return {}
    if cell not in MISSING and _ANGLE_TAGS.fullmatch(cell):
        return dict.fromkeys(re.findall(r"<([^<>]+)>", cell), 1.0)
    if not (match := _BRACKETS.fullmatch(cell)):
        if cell.startswith(("['", '["', '{"', "{'", "[{")):
            raise InputError(f"the cell {cell!r:.60} has no closing bracket")
        return None
    try:
        return _collect_tags(json.loads(_PYTHON_TOKEN.sub(_convert_python_token, match[1])))
    except json.JSONDecodeError:
        # Tuples, sets, and NumPy's, R's and PostgreSQL's arrays.
        quoted = [re.sub(r"\\(.)", r"\1", "".join(pair)) for pair in _QUOTED.findall(match[1])]
        unquoted = _QUOTED.sub("", match[1])
        if cell[0] == "{" and quoted and ":" not in unquoted:
            quoted += [item for item in unquoted[1:-1].split(",") if item.strip()]
        if not (quoted and (":" in unquoted or re.search(r"[\[(].*\d.*[\])],", unquoted))):
            items = re.split(
                r"[,;|]|\]\s*\[" if re.search(r"[,;|\]]", match[1][1:-1]) else r"\s+(?=\d)", match[1][1:-1]
            )
            return dict.fromkeys(quoted or items, 1.0)
    except TypeError, RecursionError:
        pass
    raise InputError(
        f"the cell {cell!r:.60} is neither a list of tags, a list of objects with a 'name', nor an object "
        "that maps each label to 0 or 1"
    )


def _convert_python_token(match: re.Match[str]) -> str:
    if match[1] is not None:
        return json.dumps(re.sub(r"\\(.)", r"\1", match[1]))
    return {"True": "true", "False": "false", "None": "null", "nan": "null", "NaN": "null"}.get(
        match[0], match[0]
    )


def _collect_tags(value: Any, is_item: bool = False) -> Tags:
    """Return the tags in a JSON value. Raise TypeError if it has no unambiguous reading."""
    match value:
        case None:
            return {}
        case str() | int():
            return {str(value): 1.0}
        case float() if value.is_integer():
            return {str(int(value)): 1.0}
        case list() if not (is_item and len({type(item) for item in value}) > 1):
            return {tag: x for item in value for tag, x in _collect_tags(item, is_item=True).items()}
        case dict() if not is_item and all(x in (None, 0, 1, "0", "1", "0.0", "1.0") for x in value.values()):
            return {tag: np.nan if x is None else float(x) for tag, x in value.items()}
        case dict() if keys := [key for key in _NAME_KEYS if isinstance(value.get(key), str | list | dict)]:
            # An object with a score or a flag may not mean that its label applies.
            if not value.keys() & {"score", "confidence", "probability", "selected", "present"}:
                return _collect_tags(value[keys[0]])
        case dict() if len(value) == 1 and isinstance(items := next(iter(value.values())), list):
            return _collect_tags(items)
    raise TypeError(value)
