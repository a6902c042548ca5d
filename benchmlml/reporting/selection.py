"""Selects, orders and renames the entries of a result set, and turns its losses into complements."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchmlml.errors import InputError, check_choices
from benchmlml.results.records import DatasetInfo, ResultSet
from benchmlml.results.summary import COMPLEMENT_PREFIX

type Selection = Sequence[str] | Mapping[str, str]


def parse_selection(selection: Selection, names: Sequence[str], noun: str) -> dict[str, str]:
    """Map each selected name to its new text, which is the name itself unless one is given.

    Parameters
    ----------
    selection : sequence of str, or mapping of str to str
        Items ``NAME`` or ``NAME=TEXT``, or a mapping from name to text.
    names : sequence of str
        The valid names, which may themselves contain ``=``.
    noun : str
        What the names are, for error messages.

    Raises
    ------
    InputError
        If a name is unknown or repeated, or a text is empty.
    """
    if isinstance(selection, Mapping):
        check_choices(noun, selection, names)
        selection = [f"{name}={text}" for name, text in selection.items()]
    texts: dict[str, str] = {}
    for item in [selection] if isinstance(selection, str) else selection:
        matches = [name for name in names if item == name or item.startswith(f"{name}=")]
        name = max(matches, key=len, default=item)
        check_choices(noun, [name], names)
        if name in texts:
            raise InputError(f"The {noun} {name!r} is selected twice.")
        texts[name] = name if item == name else item[len(name) + 1 :].strip()
        if not texts[name]:
            raise InputError(f"The {noun} {item!r} has no name after the '='.")
    return texts


def select_results(result_set: ResultSet, algorithms: Selection = (), datasets: Selection = ()) -> ResultSet:
    """Return the results of the given algorithms on the given datasets, in the given order.

    Parameters
    ----------
    result_set : ResultSet
        The results to select from.
    algorithms, datasets : sequence of str, or mapping of str to str
        Items ``NAME`` or ``NAME=NEW NAME``. Empty selects all. The name of a swept algorithm selects
        all its points, and that of a dataset with missing rates all its variants.

    Returns
    -------
    ResultSet
        A renamed algorithm loses its display name.

    Raises
    ------
    InputError
        If a name is unknown or repeated.
    """
    algorithm_names, dataset_names = resolve_entries(result_set, algorithms, datasets)
    algorithm_info = {info.name: info for info in result_set.algorithms}
    dataset_info = {info.name: info for info in result_set.datasets}
    return replace(
        result_set,
        algorithms=[
            algorithm_info[old]
            if old == new
            else replace(algorithm_info[old], name=new, display_name="", latex_name="")
            for old, new in algorithm_names.items()
        ],
        datasets=[_rename_dataset(dataset_info[old], new) for old, new in dataset_names.items()],
        tasks=[
            task
            if names == (task.algorithm, task.dataset)
            else replace(task, algorithm=names[0], dataset=names[1])
            for task in result_set.tasks
            if all(names := (algorithm_names.get(task.algorithm, ""), dataset_names.get(task.dataset, "")))
        ],
    )


def _rename_dataset(info: DatasetInfo, name: str) -> DatasetInfo:
    """A variant that keeps its suffix, such as ``[missing_views=0.5]``, is renamed with its base."""
    suffix = info.name.removeprefix(info.variant_of)
    has_new_base = info.variant_of and suffix.startswith("[") and name.endswith(suffix)
    return replace(info, name=name, variant_of=name.removesuffix(suffix) if has_new_base else info.variant_of)


def resolve_entries(
    result_set: ResultSet, algorithms: Selection, datasets: Selection
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the new name of each algorithm and of each dataset that `select_results` keeps."""

    def resolve_with_parents(selection: Selection, parents: Mapping[str, str], noun: str) -> dict[str, str]:
        if not selection:
            return {name: name for name in parents}
        valid_names = list(dict.fromkeys([*parents, *filter(None, parents.values())]))
        requested = parse_selection(selection, valid_names, noun)
        new_names: dict[str, str] = {}
        for old, new in requested.items():
            children = [name for name, parent in parents.items() if parent == old and name not in requested]
            new_names |= {name: name.replace(old, new, 1) for name in [*[old] * (old in parents), *children]}
        for name, count in Counter(new_names.values()).most_common(1):
            if count > 1:
                raise InputError(f"{count} {noun}s would be called {name!r}. Give each its own name.")
        return new_names

    return (
        resolve_with_parents(
            algorithms, {a.name: a.swept_algorithm for a in result_set.algorithms}, "algorithm"
        ),
        resolve_with_parents(datasets, {d.name: d.variant_of for d in result_set.datasets}, "dataset"),
    )


def complement_losses(result_set: ResultSet) -> ResultSet:
    """Replace each loss whose values lie in [0, 1] by 1 minus it, under the name ``1-NAME``."""
    losses = {
        metric
        for metric, higher_is_better in result_set.metrics.items()
        if not higher_is_better and all(0 <= task.metrics.get(metric, 0) <= 1 for task in result_set.tasks)
    }

    def rename_metric(metric: str) -> str:
        return COMPLEMENT_PREFIX * (metric in losses) + metric

    def convert_values(values: Mapping[str, float]) -> dict[str, float]:
        return {rename_metric(name): 1 - value if name in losses else value for name, value in values.items()}

    return replace(
        result_set,
        metrics={
            rename_metric(name): higher or name in losses for name, higher in result_set.metrics.items()
        },
        displayed_metrics=list(map(rename_metric, result_set.displayed_metrics)),
        datasets=[
            replace(d, frequency_baseline=convert_values(d.frequency_baseline)) for d in result_set.datasets
        ],
        tasks=[replace(task, metrics=convert_values(task.metrics)) for task in result_set.tasks],
    )
