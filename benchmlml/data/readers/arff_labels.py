"""Finds the label attributes of an ARFF file, in Mulan's XML file or in MEKA's `-C` option."""

import re
from pathlib import Path
from xml.parsers import expat

from benchmlml.data import file_io
from benchmlml.data.reader_options import select_columns
from benchmlml.data.tabular.table import Table
from benchmlml.errors import InputError, format_suggestion

_PART_SUFFIX = re.compile(r"[-_.]?(train(ing)?|test(ing)?|tra|tst|fold)[-_.\d]*", re.IGNORECASE)
_DECLARED_ENCODING = re.compile(
    rb"""\s*<\?xml[^>]*?encoding\s*=\s*["'](?!(?i:utf|ucs|(us-)?ascii))([\w.-]+)"""
)


def find_xml_file(path: Path) -> Path | None:
    """Return the XML file beside the ARFF file `path` that has its name, or else `labels.xml`."""
    xml_paths = {entry.name.lower(): entry for entry in sorted(path.parent.glob("*.[xX][mM][lL]"))}
    stem = file_io.get_stem(path)
    for candidate in (stem, _PART_SUFFIX.sub("", stem).strip("-_."), "labels"):
        if (exact_path := path.with_name(f"{candidate}.xml")).is_file():
            return exact_path
        if f"{candidate.lower()}.xml" in xml_paths:
            return xml_paths[f"{candidate.lower()}.xml"]
    return None


def read_legacy_encoding(xml_path: Path | None) -> str:
    """Return the non-Unicode encoding that the XML file declares, or else the default one."""
    if xml_path is None:
        return file_io.DEFAULT_LEGACY_ENCODING
    with file_io.prefix_errors_with_path(xml_path):
        match = _DECLARED_ENCODING.match(file_io.read_bytes(xml_path))
    # Files that declare Latin-1 are often in its superset Windows-1252.
    if not match or match[2].lower() in (b"iso-8859-1", b"latin1", b"latin-1"):
        return file_io.DEFAULT_LEGACY_ENCODING
    return match[2].decode()


def read_xml_labels(path: Path, attribute_names: list[str], legacy_encoding: str) -> list[str]:
    """Return the attributes that the XML file names at any depth, in the order of `attribute_names`."""
    label_names: set[str] = set()

    def collect_label(tag: str, properties: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "label":
            label_names.add(properties.get("name", ""))

    def reject_entity(name: str, *_: object) -> None:
        raise InputError(f"The file declares the XML entity {name!r}; entities are never expanded.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = collect_label, reject_entity
    text = file_io.read_text(path, legacy_encoding)
    with file_io.translate_parse_errors("XML"):
        parser.Parse(text.lstrip(), True)
    for name in sorted(label_names.difference(attribute_names)):
        suggestion = format_suggestion(name, set(attribute_names) - label_names)
        raise InputError(f"The file names the label {name!r}, but there is no such attribute.{suggestion}")
    if not label_names:
        raise InputError('The file has no element such as <label name="..."/>.')
    return [name for name in attribute_names if name in label_names]


def parse_meka_label_count(relation: str, table: Table) -> int | None:
    """Return the count after `-C` or `-c` in `relation`. Raise `InputError` if it appears to be stale."""
    matches = (re.search(rf"(?:^|[\s:])-{flag}\s*(-?\d{{1,18}})(.*)", relation, re.DOTALL) for flag in "Cc")
    if not (match := next(filter(None, matches), None)):
        return None
    count = int(match[1])
    is_declared_end_binary, is_other_end_binary = (
        all(table.columns[index].is_yes_or_no for index in select_columns(end, table.names, "-C"))
        for end in (count, -count)
    )
    if weka_filter := re.search(r"attribute\.(Reorder|Remove)\b", match[2]):
        evidence = f"a Weka {weka_filter[1]} filter has changed the columns since"
    elif (
        is_other_end_binary
        and not is_declared_end_binary
        and not any(table.columns[0 if count > 0 else -1].values)
    ):
        evidence = "the 0/1 attributes are at the other end"
    else:
        return count
    raise InputError(
        f"The header says -C {count}, but {evidence}. Put the XML file of labels beside it, or give "
        f"--labels={abs(count)} for the first columns or --labels={-abs(count)} for the last."
    )
