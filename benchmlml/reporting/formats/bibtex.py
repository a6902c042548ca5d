"""BibTeX for the algorithms and datasets of a result set."""

import re
from collections import defaultdict

from benchmlml.registry.records import Citation
from benchmlml.reporting.citations import collect_references
from benchmlml.reporting.citations import make_citation_key as make_citation_key
from benchmlml.reporting.formats.latex import build_glyph_fallbacks, escape_text
from benchmlml.reporting.text_utils import escape_control_characters
from benchmlml.results.records import ResultSet


def _escape_field(text: str) -> str:
    """BibTeX counts even escaped braces, so those of `text` become commands."""
    return escape_text(text).replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")


def format_entry(citation: Citation | str, key: str) -> str:
    """Return the BibTeX entry of `citation` under `key`. Plain text becomes the note of a ``@misc``."""
    if isinstance(citation, str):
        entry_type, fields = "misc", {"key": key, "note": _escape_field(citation)}
    else:
        entry_type = citation.kind
        fields = {
            "author": " and ".join(
                "others" if name == "et al." else _escape_field(name) for name in citation.authors
            ),
            "title": f"{{{_escape_field(citation.title)}}}",
            "journal" if entry_type == "article" else "booktitle": _escape_field(citation.venue),
            "year": _escape_field(str(citation.year)),
            "doi": re.sub(r"[{}\\\s]", "", citation.doi),
        }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@{entry_type}{{{key},\n{lines}}}"


def format_bibliography(result_set: ResultSet) -> str:
    """Return one entry per publication, under a comment that names what it is cited for."""
    references, names = collect_references(result_set), defaultdict(list)
    for name, key in (*references.algorithm_keys.items(), *references.dataset_keys.items()):
        # BibTeX has no comments: an at sign anywhere would open an entry.
        names[key].append(escape_control_characters(name).replace("@", " at "))
    entries = {key: format_entry(citation, key) for key, citation in references.citations.items()}
    parts = [f"% {', '.join(names[key])}\n{entry}\n" for key, entry in entries.items()]
    if definitions := build_glyph_fallbacks("".join(entries.values())):
        parts.insert(0, f'@preamble{{"{definitions}"}}\n')
    return "\n".join(parts)
