"""The publications that a result set cites, and their BibTeX keys."""

import re
import unicodedata
from typing import NamedTuple

from benchmlml.registry.records import Citation
from benchmlml.reporting.text_utils import make_unique_names
from benchmlml.results.records import ResultSet


class References(NamedTuple):
    """The distinct `citations` by key, and the key of each algorithm and dataset that has one."""

    citations: dict[str, Citation | str]
    algorithm_keys: dict[str, str]
    dataset_keys: dict[str, str]


def make_citation_key(citation: Citation | str, name: str) -> str:
    """Return a BibTeX key: the first author's surname and the year, or else the `name` of what is cited."""
    if isinstance(citation, Citation) and citation.authors:
        name = "".join(citation.authors[0].partition(",")[0].split()[-1:]) + str(citation.year)
    return re.sub("[^a-z0-9-]", "", unicodedata.normalize("NFKD", name).lower()) or "reference"


def collect_references(result_set: ResultSet) -> References:
    """Give each publication that `result_set` cites a unique key."""
    named = [(info.swept_algorithm or info.name, info.citation) for info in result_set.algorithms]
    named += [(info.name, info.citation) for info in result_set.datasets]
    distinct: dict[str, tuple[Citation | str, str]] = {}
    for name, citation in named:
        if citation:
            distinct.setdefault(str(citation), (citation, name))
    unique_keys = make_unique_names(make_citation_key(*item) for item in distinct.values())
    keys = dict(zip(distinct, unique_keys, strict=True))
    return References(
        {keys[text]: citation for text, (citation, _) in distinct.items()},
        {
            info.swept_algorithm or info.name: keys[str(info.citation)]
            for info in result_set.algorithms
            if info.citation
        },
        {info.name: keys[str(info.citation)] for info in result_set.datasets if info.citation},
    )
