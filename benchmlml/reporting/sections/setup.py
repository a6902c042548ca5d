"""The experimental setup: the protocol, the datasets and the algorithms."""

from collections import defaultdict

from benchmlml.evaluation.protocol import INNER_FOLDS, Protocol
from benchmlml.reporting.citations import collect_references
from benchmlml.reporting.document import Paragraph, Table, make_number_cell, make_text_cell
from benchmlml.reporting.text_utils import format_count, format_parameters, join_names
from benchmlml.results.summary import Summary

_SPLITS = {
    "stratified": "{folds}-fold cross-validation with iterative stratification",
    "random": "{folds}-fold cross-validation on shuffled rows",
    "modulo": "{folds}-fold cross-validation, row i being tested in fold i mod {folds}",
    "given": "the splits that come with the data",
    "holdout": "a random holdout split into {parts} rows",
    "time": "{folds} expanding time windows, in which every test row is later than all training rows",
}
_SCALES = {
    "auto": "Views with tiny values or values outside [-1, 1] were scaled, using the training rows only.",
    "none": "Features were not scaled beyond each algorithm's own preprocessing.",
    "minmax": "Features were min-max scaled, using the training rows only.",
    "zscore": "Features were standardised, using the training rows only.",
}
_FITTED_ON = "fitted on validation or inner out-of-fold scores"
_THRESHOLDS = {
    "global": f"Every algorithm predicted by one threshold for all labels, {_FITTED_ON}.",
    "per-label": f"Every algorithm predicted by one threshold per label, {_FITTED_ON}.",
    "at-least-one": f"Every algorithm predicted the top label of each row and any above one threshold, "
    f"{_FITTED_ON}.",
    "native": "Each algorithm predicted by its own threshold.",
}


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage without trailing zeros."""
    return f"{100 * fraction:.4g}%"


def describe_split(protocol: Protocol) -> str:
    """Return a noun phrase for the splits of `protocol`, with their repeats and seed."""
    fractions = {"training": protocol.train_fraction, "validation": protocol.validation_fraction}
    fractions["test"] = 1 - sum(fractions.values())
    parts = join_names(f"{format_percentage(value)} {part}" for part, value in fractions.items() if value)
    repeats = f", repeated {protocol.repeats} times" if protocol.repeats > 1 else ""
    return (
        f"{_SPLITS[protocol.split].format(folds=protocol.folds, parts=parts)}{repeats} (seed {protocol.seed})"
    )


def describe_entries(summary: Summary) -> str:
    """Return a clause that counts the algorithms, sweep settings and datasets."""
    algorithm_count = len(summary.algorithms) + len(summary.ablations)
    setting_count = len(summary.algorithm_info) - algorithm_count
    entries = [format_count(algorithm_count, "algorithm")] if algorithm_count or not setting_count else []
    entries += [f"{format_count(setting_count, 'setting')} of a sweep"] if setting_count else []
    base_count = len(summary.group_variants(summary.datasets))
    variants = f" in {len(summary.datasets)} variants" if base_count < len(summary.datasets) else ""
    return f"{' and '.join(entries)} ran on {format_count(base_count, 'dataset')}{variants}"


def _describe_groups(summary: Summary) -> list[str]:
    infos = summary.result_set.datasets
    names = dict.fromkeys(info.variant_of or info.name for info in infos if info.group_count)
    if not names or summary.result_set.protocol.split == "given":
        return []
    return [f"On {join_names(names)}, the rows of each group stayed on one side of every split."]


def _describe_masks(summary: Summary) -> list[str]:
    rates: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for info in summary.result_set.datasets:
        if info.is_incomplete or info.variant_of:
            rates[info.variant_of or info.name]["views"].add(info.missing_views)
            rates[info.variant_of or info.name]["training labels"].add(info.missing_labels)
    datasets = defaultdict(list)
    for name, by_part in rates.items():
        amounts = [
            f"{join_names(map(format_percentage, sorted(values))).replace(' and ', ' or ')} of the {part}"
            for part, values in by_part.items()
            if any(values)
        ]
        clause = f"{' and '.join(amounts)} were hidden at random, with new masks in each repeat"
        datasets[clause if amounts else "the masks that come with the data marked the missing values"].append(
            name
        )
    sentences = [f"On {join_names(names)}, {clause}." for clause, names in datasets.items()]
    erasure = "Hidden values were erased before any preprocessing, and metrics used observed labels only."
    return [*sentences, erasure] if sentences else []


def _describe_threshold(rule: str) -> str:
    if rule in _THRESHOLDS:
        return _THRESHOLDS[rule]
    count = int(rule.removeprefix("top-"))
    return f"Every algorithm predicted the {format_count(count, 'top-scoring label')} of each row."


def get_tuned_algorithms(summary: Summary) -> set[str]:
    """Return the algorithms for which tuning compared candidates. Format 1 recorded only its runtime."""
    tasks = summary.result_set.tasks if summary.result_set.protocol.tune > 1 else ()
    return {t.algorithm for t in tasks if t.candidate_count > 1 or (not t.candidate_count and t.tune_seconds)}


def _describe_tuning(summary: Summary) -> str:
    protocol, tuned = summary.result_set.protocol, get_tuned_algorithms(summary)
    if not tuned:
        return "No parameter was tuned."
    names = [*summary.algorithms, *summary.ablations]
    tuned_labels = [summary.get_label(name) for name in names if name in tuned]
    untuned_labels = [summary.get_label(name) for name in names if name not in tuned]
    subject = join_names(tuned_labels) if tuned_labels and untuned_labels else "every algorithm"
    method = f"by {INNER_FOLDS}-fold cross-validation inside each training part"
    if protocol.split == "holdout" and protocol.validation_fraction:
        method = "on the validation rows"
    elif protocol.split == "time":
        method = "on time windows inside each training part"
    elif protocol.split == "given":
        method = f"on the validation rows where a split has them, and otherwise {method}"
    return (
        f"The parameters of {subject} were chosen for {summary.get_metric_label(protocol.tune_metric)} among "
        f"at most {format_count(protocol.tune, 'candidate')}, {method}."
    ) + (f" Not tuned: {join_names(untuned_labels)}." if untuned_labels else "")


def build_protocol_paragraphs(summary: Summary) -> list[Paragraph]:
    """Return a paragraph for a paper's experiments section, followed by the result set's notes."""
    protocol = summary.result_set.protocol
    sentences = [
        f"{describe_entries(summary)} under {describe_split(protocol)}, all on the same splits.",
        *_describe_groups(summary),
        *_describe_masks(summary),
        _SCALES[protocol.scale],
        _describe_threshold(protocol.threshold),
        _describe_tuning(summary),
    ]
    if len(summary.algorithms) > 1:
        sentences.append("Algorithms are ranked on each dataset by their mean score; ties get the mean rank.")
    return [Paragraph(" ".join(sentences)), *map(Paragraph, summary.result_set.notes)]


def build_dataset_table(summary: Summary) -> Table:
    """Return the table of the datasets' sizes, view dimensions and label statistics."""
    datasets, rows = summary.result_set.datasets, []
    has_views = any(len(info.views) > 1 for info in datasets)
    for info in datasets:
        excluded_counts = {
            task.fold: task.excluded_row_count
            for name in summary.algorithm_info
            for task in summary.fold_results[name, info.name].tasks
            if task.status == "ok" and task.repeat == 0
        }
        rows.append(
            [
                make_text_cell(summary.get_dataset_label(info.name)),
                *map(make_number_cell, (info.row_count, sum(info.views), len(info.views), info.label_count)),
                make_number_cell(info.cardinality, ".3f"),
                make_number_cell(info.density, ".3f"),
                make_number_cell(info.distinct_label_sets),
                make_number_cell(sum(excluded_counts.values()) if excluded_counts else None),
                *[make_text_cell(" / ".join(map(str, info.views)))] * has_views,
            ]
        )
    header = ["Dataset", "Rows", "Features", "Views", "Labels", "Cardinality", "Density", "Label sets"]
    header += ["Left out", *["View dimensions"] * has_views]
    note = "Left out: test rows with no positive or no negative label, which the ranking metrics cannot use."
    keys = collect_references(summary.result_set).dataset_keys
    citations = {summary.get_dataset_label(name): key for name, key in keys.items()}
    return Table("datasets", "The datasets", header, rows, [note], citations=citations)


def build_algorithm_table(summary: Summary) -> list[Table]:
    """Return the table of the algorithms' provenance, versions and parameters."""
    names, rows = [*summary.algorithms, *summary.ablations], []
    for name in names:
        info = summary.algorithm_info[name]
        texts = (summary.get_label(name), info.provenance, info.version, format_parameters(info.params))
        rows.append([make_text_cell(text or "–") for text in texts])
    notes = summary.get_footnotes(names)
    if any(summary.algorithm_info[name].provenance == "original" for name in names):
        notes.append("Original: a method of the package that provides it, not taken from a publication.")
    keys = collect_references(summary.result_set).algorithm_keys
    citations = {summary.get_label(name): keys[name] for name in names if name in keys}
    header = ["Algorithm", "Provenance", "Version", "Parameters set"]
    return [Table("algorithms", "The algorithms", header, rows, notes, citations=citations)] if rows else []
