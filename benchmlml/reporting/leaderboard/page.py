"""Renders the page's template, and writes the site."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from benchmlml.reporting.document import Block, Paragraph
from benchmlml.reporting.formats.html import render_blocks
from benchmlml.reporting.leaderboard.commands import format_run_command, remove_local_paths
from benchmlml.reporting.leaderboard.definition import Omission
from benchmlml.reporting.leaderboard.entries import list_entry_properties
from benchmlml.reporting.leaderboard.rankings import Ranking
from benchmlml.reporting.leaderboard.script_data import build_script_data, get_entry_anchor
from benchmlml.reporting.leaderboard.site_json import format_site_json
from benchmlml.reporting.output_directory import write_files
from benchmlml.reporting.sections import scores, setup
from benchmlml.reporting.text_utils import (
    escape_control_characters,
    escape_multiline_text,
    format_count,
    join_names,
)

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_SCRIPTS = ("statistics.js", "view.js", "elements.js", "tables.js", "charts.js", "page.js")


def write_site(
    rankings: Sequence[Ranking], directory: Path, title: str, description: str = "", *, force: bool = False
) -> Path:
    """Write `index.html` and `leaderboard.json` in `directory`, and return the path of the former."""
    texts = {
        "index.html": _render_page(rankings, title, description),
        "leaderboard.json": format_site_json(rankings, title),
    }
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    write_files(directory, files, "leaderboard", force=force)
    return directory / "index.html"


def _render_page(rankings: Sequence[Ranking], title: str, description: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "blocks": render_blocks,
        "multiline": lambda text: Markup("\n").join(escape_multiline_text(text)),
    }
    return environment.get_template("page.html").render(
        title=title,
        description=description,
        tracks=[_describe_track(ranking, index) for index, ranking in enumerate(rankings)],
        data=build_script_data(rankings),
        style=(_TEMPLATE_DIRECTORY / "page.css").read_text(encoding="utf-8"),
        script="\n".join((_TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8") for name in _SCRIPTS),
    )


def _describe_track(ranking: Ranking, track_index: int) -> dict[str, Any]:
    summary, track = ranking.summary, ranking.track
    result_set = summary.result_set
    counts = {
        "algorithm": summary.algorithms,
        "dataset": summary.datasets,
        "metric": result_set.displayed_metrics,
    }
    credits = defaultdict(list)
    for info in result_set.datasets:
        if info.citation:
            credits[str(info.citation)].append(info.name)
    sources = [pin.source for pin in track.datasets.values()] if track else ranking.dataset_sources.values()
    return {
        "name": ranking.name,
        "title": track.title if track else "",
        "description": track.description if track else "",
        "sizes": [format_count(len(items), noun) for noun, items in counts.items()],
        "static_ranking": _build_static_ranking(ranking),
        "entries": [
            {
                "anchor": get_entry_anchor(track_index, index),
                "label": summary.get_label(name),
                "summary": summary.algorithm_info[name].summary,
                "properties": list_entry_properties(ranking, name),
            }
            for index, name in enumerate(summary.algorithms)
        ],
        "protocol": [
            Paragraph(remove_local_paths(item.text)) for item in setup.build_protocol_paragraphs(summary)
        ],
        "command": format_run_command("ALGORITHM", sources, result_set.protocol),
        "omissions": list(map(_describe_omission, track.omissions if track else ())),
        "dataset_table": [setup.build_dataset_table(summary)],
        "credits": credits,
    }


def _describe_omission(omission: Omission) -> str:
    datasets = f" on {join_names(omission.datasets)}" if omission.datasets else ""
    return f"{join_names(omission.algorithms)}{datasets}: {omission.reason}"


def _build_static_ranking(ranking: Ranking) -> list[Block]:
    summary = ranking.summary
    comparisons = summary.compare_across_metrics()
    tables = [scores.build_overall_table(summary, comparisons)] if comparisons else []
    return [*tables, *map(Paragraph, scores.build_ranking_notes(summary, summary.main_metric))]
